use std::collections::BTreeSet;

use arbitrary::{Arbitrary, Unstructured};
use h5glass::inspect::{self, Code, Inspector, Kind, Map};
use h5glass::{File, Limits, Result};
use h5glass_fuzz::{Features, GeneratedFile, Generator, generate};

const DATASPACE: u16 = 1;
const DATATYPE: u16 = 3;
const FILL: u16 = 5;
const LAYOUT: u16 = 8;
const PIPELINE: u16 = 11;
const ATTRIBUTE: u16 = 12;
const MODIFIED: u16 = 18;

fn seeds() -> u64 {
    std::env::var("H5GLASS_GENERATED").ok().and_then(|count| count.parse().ok()).unwrap_or(700)
}

/// Everything that some files hold.
#[derive(Default)]
struct Census {
    kinds: BTreeSet<Kind>,
    superblocks: BTreeSet<u8>,
    tree_records: BTreeSet<u8>,
    /// The type and first byte of each message that is not shared.
    messages: BTreeSet<(u16, u8)>,
    filters: BTreeSet<i32>,
}

impl Census {
    fn add(&mut self, bytes: &[u8]) -> Result<()> {
        let (report, map) = (inspect::check_bytes(bytes)?, inspect::map_bytes(bytes)?);
        assert!(report.problems().is_empty(), "{:?}", report.problems());
        self.add_structures(bytes, &map);
        let file = File::from_bytes(bytes)?;
        for header in map.regions().iter().filter(|region| region.kind() == Kind::ObjectHeader) {
            let Some(path) = map.path_of(header.range().start) else { continue };
            let object = file.object(path)?;
            assert_eq!(object.loc_info()?.ctime, 0);
            self.filters.extend(object.as_dataset().iter().flat_map(|it| it.filters()).map(|it| it.id()));
        }
        Ok(())
    }

    fn add_structures(&mut self, bytes: &[u8], map: &Map) {
        self.superblocks.insert(bytes[map.base() as usize + 8]);
        for region in map.regions() {
            self.kinds.insert(region.kind());
            if region.kind() == Kind::BTree2Header {
                self.tree_records.insert(bytes[region.range().start as usize + 5]);
            }
        }
        for message in map.messages().iter().filter(|message| !message.body.is_empty()) {
            let flags = message.offset + if message.body.start - message.offset == 8 { 4 } else { 3 };
            if bytes[flags as usize] & 2 == 0 {
                self.messages.insert((message.type_number, bytes[message.body.start as usize]));
            }
        }
    }

    fn of(generator: Generator, seeds: u64) -> Result<Self> {
        let mut census = Self::default();
        (0..seeds).try_for_each(|seed| census.add(&generator.generate(seed)?)).map(|()| census)
    }

    fn first_bytes(&self, message: u16, part: fn(u8) -> u8) -> Vec<u8> {
        let bytes = self.messages.iter().filter(|found| found.0 == message).map(|found| part(found.1));
        bytes.collect::<BTreeSet<_>>().into_iter().collect()
    }
}

#[test]
fn together_the_files_hold_all_that_we_write() -> Result<()> {
    let census = Census::of(Generator::new(), seeds())?;
    // Only a set of files has the first, and h5glass never writes the others.
    let missing: Vec<_> = Kind::ALL.iter().copied().filter(|kind| !census.kinds.contains(kind)).collect();
    assert_eq!(missing, [Kind::DriverInfo, Kind::CacheImage, Kind::Trailing]);
    assert_eq!(census.superblocks, [0, 1, 2, 3].into());
    assert!(census.tree_records.is_superset(&[1, 5, 6, 7, 8, 9, 10, 11].into()), "{:?}", census.tree_records);
    assert_eq!(census.filters, [1, 2, 3, 4, 5, 6, 307, 32000, 32001, 32004, 32008, 32013, 32015].into());
    let versions =
        [DATASPACE, FILL, LAYOUT, PIPELINE, ATTRIBUTE].map(|kind| census.first_bytes(kind, |it| it));
    assert_eq!(versions, [&[1, 2][..], &[2, 3], &[3, 4, 5], &[1, 2], &[1, 2, 3]]);
    assert_eq!(census.first_bytes(DATATYPE, |byte| byte >> 4), [1, 2, 3, 4, 5]);
    // Class 2 is time, which only a copy from another file can have.
    assert_eq!(census.first_bytes(DATATYPE, |byte| byte & 15), [0, 1, 3, 4, 5, 6, 7, 8, 9, 10, 11]);
    assert_eq!(census.first_bytes(MODIFIED, |byte| byte), [0_u8; 0]);
    Ok(())
}

#[test]
fn features_narrow_the_files() -> Result<()> {
    let plain = Census::of(Generator::new().features(Features::empty()), 30)?;
    let old =
        [Kind::Superblock, Kind::ObjectHeader, Kind::BTree1Group, Kind::SymbolNode, Kind::LocalHeapHeader];
    let other = [Kind::LocalHeapData, Kind::Contiguous, Kind::Gap];
    assert!(plain.kinds.iter().all(|kind| old.contains(kind) || other.contains(kind)), "{:?}", plain.kinds);
    assert_eq!(plain.first_bytes(DATATYPE, |byte| byte), [0x10]);

    let without = |features| Census::of(Generator::new().features(Features::all() - features), 60);
    assert!(without(Features::PLUGIN_FILTERS)?.filters.iter().all(|&id| id <= 6));
    let earliest = without(Features::FORMAT_V18)?;
    assert!(earliest.superblocks.iter().all(|&version| version < 2) && earliest.tree_records.is_empty());
    assert_eq!(without(Features::FORMAT_V110)?.first_bytes(LAYOUT, |version| version), [3]);
    for feature in Features::all() {
        Census::of(Generator::new().features(feature | Features::CHUNKS), 4)?;
        Census::of(Generator::new().features(Features::all() - feature), 2)?;
    }
    Ok(())
}

/// With so few features, filters and odd types meet often.
#[test]
fn every_filter_gets_a_type_that_it_takes() -> Result<()> {
    let filtered = Features::FORMAT_V18 | Features::CHUNKS | Features::FILTERS;
    let generator =
        Generator::new().features(filtered | Features::FLOATS | Features::ODD_TYPES | Features::COMPOSITES);
    (0..600).try_for_each(|seed| generator.generate(seed).map(drop))
}

#[test]
fn a_seed_decides_the_bytes_and_they_are_few() -> Result<()> {
    let files = (0..40).map(generate).collect::<Result<Vec<_>>>()?;
    assert!(files == (0..40).map(generate).collect::<Result<Vec<_>>>()?);
    assert_eq!(files.iter().collect::<BTreeSet<_>>().len(), 40);
    assert!(files.iter().map(Vec::len).sum::<usize>() < 40 * 12_000);
    Ok(())
}

#[test]
fn any_bytes_describe_a_valid_file() -> Result<()> {
    let patterned = (0..=255_u8).step_by(5).map(|step| (0..step).map(|at| at.wrapping_mul(step)).collect());
    for input in [vec![0; 300], vec![255; 300], vec![7; 300]].into_iter().chain(patterned) {
        let file = GeneratedFile::arbitrary(&mut Unstructured::new(&input)).unwrap();
        Census::default().add(file.as_ref())?;
    }
    Ok(())
}

#[test]
fn no_limit_makes_an_error_of_a_valid_file() -> Result<()> {
    let mut incomplete = 0;
    for seed in 0..400 {
        let file = generate(seed)?;
        for step in 0..12 {
            let (mut limits, few) = (Limits::fuzzing(), (seed + step) % 4);
            match step {
                0 => limits.depth = few as usize,
                1 => limits.objects = few,
                2 | 3 => limits.work = few,
                4 => limits.decoded_size = 8 << few,
                _ => limits.memory = (20 + seed % 20) << (step - 5),
            }
            let report = Inspector::with_limits(limits).check_bytes(&file)?;
            let others = Vec::from_iter(report.problems().iter().filter(|it| it.code != Code::OverLimit));
            assert!(others.is_empty(), "seed {seed}, {limits:?}: {others:?}");
            assert_eq!(report.is_complete(), report.problems().is_empty());
            incomplete += usize::from(!report.is_complete());
        }
    }
    assert!(incomplete > 2000, "{incomplete}");
    Ok(())
}
