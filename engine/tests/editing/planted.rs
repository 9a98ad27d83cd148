//! The validator finds a fault of every code, where it was planted.

use std::collections::BTreeSet;

use h5glass::inspect::{self, Code, Inspector, Kind, Map, Report};
use h5glass::plist::group_create::LinkCreationOrder;
use h5glass::types::VarLenUnicode;
use h5glass::{File, Limits, ObjectReference1, Result};

use crate::disk::Disk;
use crate::settings::Settings;

const DATASPACE: u16 = 1;
const FILL: u16 = 5;
const LAYOUT: u16 = 8;
const PIPELINE: u16 = 11;
const CONTINUATION: u16 = 16;

/// A good file, and its map from before any change.
#[derive(Clone)]
struct Sample {
    bytes: Vec<u8>,
    map: Map,
}

fn fill(file: &File) -> Result<()> {
    let numbers = Vec::from_iter(0..40u32);
    for name in ["plain", "other"] {
        file.new_dataset_builder().with_data(&numbers).create(name)?;
    }
    for name in ["packed", "twin"] {
        file.new_dataset_builder().with_data(&numbers).chunk(2).deflate(1).create(name)?;
    }
    file.new_dataset::<u8>().shape((2.., 2..)).chunk((1, 1)).create("grid")?.write_raw(&[1, 2, 3, 4])?;
    let long = file.new_dataset::<u8>().shape(140_000..).chunk(1).create("long")?;
    [0, 10, 139_999].into_iter().try_for_each(|at| long.write_slice(&[1u8], at..at + 1))?;
    file.new_dataset::<u8>().shape(3000).chunk(1).create("paged")?.write_slice(&[1u8], 2000..2001)?;
    file.new_dataset::<VarLenUnicode>().shape(2).create("text")?.write_strings(&["one", "two"])?;
    file.new_dataset::<u32>().shape(40).virtual_map(".", "plain", 40, .., 40, ..).create("virtual")?;
    let reference = file.reference::<ObjectReference1>("plain")?;
    file.new_dataset_builder().with_data(&[reference]).create("pointer")?;
    let committed = h5glass::Datatype::from_type::<i16>()?;
    file.commit_datatype("type", &committed)?;
    file.new_dataset_builder().empty_as(&file.committed_datatype("type")?).create("user")?;
    let mut builder = file.create_group_builder();
    builder.gcpl().link_creation_order(LinkCreationOrder::Indexed);
    let wide = builder.create("wide")?;
    (0..100).try_for_each(|number| wide.link_soft("/plain", &format!("link {number:03}")))?;
    ["first", "final"].into_iter().try_for_each(|name| file.set_attr(name, &[1u8]).map(drop))?;
    file.new_dataset_builder().with_data(&[1u8; 5000]).create("gone")?;
    file.new_dataset_builder().with_data(&[1u8; 5000]).create("last")?;
    file.unlink("gone")
}

impl Sample {
    fn new(settings: Settings) -> Self {
        let (disk, mut builder) = (Disk::holding(Vec::new()), Settings { strategy: 1, ..settings }.builder());
        builder.fapl().custom_driver(disk.clone());
        let file = builder.create("disk").unwrap();
        fill(&file).unwrap();
        file.close().unwrap();
        let bytes = disk.state().bytes.clone();
        assert_eq!(inspect::check_bytes(&bytes).unwrap().problems(), []);
        Self { map: inspect::map_bytes(&bytes).unwrap(), bytes }
    }

    fn old() -> Self {
        Self::new(Settings { small_nodes: true, ..Settings::default() })
    }

    fn recent() -> Self {
        Self::new(Settings { low_bound: 5, ..Settings::default() })
    }

    fn sharing() -> Self {
        Self::new(Settings { low_bound: 5, shared_messages: true, user_block: true, ..Settings::default() })
    }

    /// The offsets of an object's regions of a kind. The path "" stands for the file's own.
    fn all(&self, path: &str, kind: Kind) -> Vec<usize> {
        let regions = self.map.regions().iter().filter(|region| {
            let owner = region.object().and_then(|object| self.map.path_of(object));
            region.kind() == kind && owner.unwrap_or_default() == path.as_bytes()
        });
        regions.map(|region| region.range().start as usize).collect()
    }

    fn at(&self, path: &str, kind: Kind) -> usize {
        self.all(path, kind)[0]
    }

    /// The offsets of a message's frame and body.
    fn message(&self, path: &str, type_number: u16) -> (usize, usize) {
        let header = self.at(path, Kind::ObjectHeader) as u64;
        let message =
            self.map.messages().iter().find(|it| it.offset > header && it.type_number == type_number);
        message.map(|it| (it.offset as usize, it.body.start as usize)).unwrap()
    }

    fn find(&self, text: &str) -> usize {
        self.bytes.windows(text.len()).position(|window| window == text.as_bytes()).unwrap()
    }

    /// A copy with other bytes at `at`, and right checksums.
    fn with(&self, at: usize, bytes: &[u8]) -> Self {
        let mut copy = self.clone();
        copy.bytes[at..at + bytes.len()].copy_from_slice(bytes);
        for checksum in self.map.checksums() {
            checksum.repair(&mut copy.bytes[checksum.span().start as usize..checksum.span().end as usize]);
        }
        copy
    }

    fn with_word(&self, at: usize, word: usize) -> Self {
        self.with(at, &(word as u64).to_le_bytes())
    }

    /// A copy in which the `len` bytes at `at` and the `len` after them have changed places.
    fn with_swapped(&self, at: usize, len: usize) -> Self {
        self.with(at, &[&self.bytes[at + len..at + 2 * len], &self.bytes[at..at + len]].concat())
    }

    fn check(&self) -> Report {
        inspect::check_bytes(&self.bytes).unwrap()
    }
}

#[track_caller]
fn assert_found(bytes: &[u8], code: Code, offset: usize) {
    let report = inspect::check_bytes(bytes).unwrap();
    let is_there = report.problems().iter().any(|it| (it.code, it.offset) == (code, offset as u64));
    assert!(is_there, "no {code} at {offset} among {:#?}", report.problems());
}

/// A file whose writer died between writing the redo record and removing it, and where the record starts.
fn interrupted_commit() -> (Vec<u8>, usize) {
    let (disk, mut bytes) = (Disk::holding(Vec::new()), Vec::new());
    let file =
        File::with_options().with_fapl(|list| list.custom_driver(disk.clone())).create("disk").unwrap();
    file.create_group("new").unwrap();
    file.close().unwrap();
    let events = disk.state().events.clone();
    let mut states = events.iter().map(|event| {
        event.apply(&mut bytes);
        bytes.clone()
    });
    let has_group =
        |bytes: &Vec<u8>| File::from_bytes(bytes.clone()).is_ok_and(|file| file.link_exists("new"));
    (states.find(has_group).unwrap(), disk.state().bytes.len())
}

fn first_of_a_family() -> Vec<u8> {
    let folder = tempfile::tempdir().unwrap();
    let mut builder = File::with_options();
    builder.fapl().family_options(1 << 20).libver_earliest();
    builder.create(folder.path().join("part%d.h5")).unwrap().close().unwrap();
    std::fs::read(folder.path().join("part0.h5")).unwrap()
}

#[test]
fn a_continuation_that_is_marked_as_shared_is_reported_and_still_followed() {
    let old = Sample::old();
    let frame = old.message("/", CONTINUATION).0;
    let marked = old.with(frame + 4, &[2]).bytes;
    assert_found(&marked, Code::BadMessage, frame);
    assert_eq!(File::from_bytes(marked).unwrap().attr_names().unwrap(), ["final", "first"]);
}

#[test]
fn a_fault_of_each_code_is_found_at_its_offset() {
    let (old, new, sharing) = (Sample::old(), Sample::recent(), Sample::sharing());
    let (len, plain, text) =
        (old.bytes.len(), old.at("/plain", Kind::ObjectHeader), old.at("/text", Kind::Contiguous));
    let (data, free) = (old.at("/plain", Kind::Contiguous), old.at("", Kind::Free));
    let address_of = |path| old.message(path, LAYOUT).1 + if path == "/twin" { 3 } else { 2 };
    let of_level_0 = |path, kind| {
        let is_fit = |&at: &usize| old.bytes[at + 5] == 0 && old.bytes[at + 6] >= 2;
        old.all(path, kind).into_iter().find(is_fit).unwrap()
    };
    let (chunk_leaf, name_leaf) =
        (of_level_0("/packed", Kind::BTree1Chunks), of_level_0("/", Kind::BTree1Group));
    let names = old.all("/", Kind::SymbolNode).into_iter().find(|&at| old.bytes[at + 6] == 2).unwrap();
    let tree = u64::from_le_bytes(*old.bytes[old.message("/packed", LAYOUT).1 + 3..].first_chunk().unwrap())
        as usize;
    let (chunks, heap) = (old.all("/packed", Kind::Chunk), old.at("/", Kind::LocalHeapHeader));
    let first_chunk = File::from_bytes(old.bytes.clone()).unwrap().dataset("packed").unwrap().chunk_info(0);
    let first_chunk = first_chunk.unwrap().addr as usize;
    let leaves = new.all("/wide", Kind::BTree2Leaf);
    let leaf_of_type = |record_type| *leaves.iter().find(|&&at| new.bytes[at + 5] == record_type).unwrap();
    let (by_name, by_order, grid) = (leaf_of_type(5), leaf_of_type(6), new.at("/grid", Kind::BTree2Leaf));
    let (grid_tree, array) = (new.at("/grid", Kind::BTree2Header), new.at("/packed", Kind::FixedData));
    let (block, links) = (new.at("/wide", Kind::FractalHeapDirect), new.at("/wide", Kind::FractalHeapHeader));
    let (shared, manager) = (sharing.at("", Kind::BTree2Leaf), old.at("", Kind::FreeSpaceHeader));
    let (pointer, committed) = (old.at("/pointer", Kind::Contiguous), old.at("/type", Kind::ObjectHeader));
    let attribute =
        |name| old.map.messages().iter().rfind(|it| it.offset < old.find(name) as u64).unwrap().offset;
    let mut flipped = new.bytes.clone();
    flipped[block + 30] ^= 1;
    let (interrupted, record) = interrupted_commit();

    let cases = [
        (Code::CannotOpen, 0, old.with(8, &[9]).bytes),
        (Code::Truncated, len - 1, old.bytes[..len - 1].to_vec()),
        (Code::WriteFlag, 0, new.with(11, &[1]).bytes),
        (Code::SeveralFiles, 96, first_of_a_family()),
        (Code::OutOfBounds, len - 8, old.with_word(address_of("/plain"), len - 8).bytes),
        (Code::OutOfBounds, names, old.with_word(names + 16, len).bytes),
        (Code::BadChecksum, block, flipped),
        (Code::BadStructure, names, old.with(names, b"SNOW").bytes),
        (
            Code::BadMessage,
            old.message("/plain", DATASPACE).0,
            old.with(old.message("/plain", DATASPACE).1, &[9]).bytes,
        ),
        (Code::BadMessage, names, old.with_word(names + 8, 0).bytes),
        (Code::BadObject, plain, old.with(old.message("/plain", LAYOUT).0, &[0]).bytes),
        (Code::BadObject, plain, old.with_word(address_of("/plain") + 8, 1).bytes),
        (Code::TwoParents, tree, old.with_word(address_of("/twin"), tree).bytes),
        (Code::WrongPointer, name_leaf, old.with_word(name_leaf + 8, 1).bytes),
        (Code::WrongPointer, array, new.with_word(array + 6, 1).bytes),
        (Code::WrongPointer, block, new.with_word(block + 5, 1).bytes),
        (Code::KeyOrder, names, old.with_swapped(names + 8, 40).bytes),
        (Code::KeyOrder, name_leaf, old.with_word(name_leaf + 40, 0).bytes),
        (Code::KeyOrder, chunk_leaf, old.with_swapped(chunk_leaf + 24, 32).bytes),
        (Code::KeyOrder, by_name, new.with_swapped(by_name + 6, 11).bytes),
        (Code::KeyOrder, by_order, new.with_swapped(by_order + 6, 15).bytes),
        (Code::KeyOrder, grid, new.with_swapped(grid + 6, 24).bytes),
        (Code::KeyOrder, shared, sharing.with_swapped(shared + 6, 17).bytes),
        (Code::WrongHash, by_name, new.with(by_name + 6, &[new.bytes[by_name + 6] ^ 1]).bytes),
        (Code::WrongHash, shared, sharing.with(shared + 7, &[sharing.bytes[shared + 7] ^ 1]).bytes),
        (Code::WrongCount, grid_tree, new.with_word(grid_tree + 26, 5).bytes),
        (Code::WrongCount, by_order, new.with(by_order + 15, &[0xff]).bytes),
        (Code::DuplicateName, attribute("final") as usize, old.with(old.find("final"), b"first").bytes),
        (Code::DuplicateName, names, old.with(names + 48, &old.bytes[names + 8..][..8]).bytes),
        (Code::LinkCountLow, plain, old.with(plain + 4, &[0]).bytes),
        (Code::LinkCountLow, shared, sharing.with(shared + 11, &[0]).bytes),
        (Code::Overlap, data + 4, old.with_word(address_of("/other"), data + 4).bytes),
        (Code::Overlap, links, new.with(by_name + 21, &new.bytes[by_name + 10..][..7]).bytes),
        (Code::FreeSpaceInUse, free, old.with_word(address_of("/plain"), free).bytes),
        (Code::BadStructure, heap, old.with_word(heap + 16, 1 << 20).bytes),
        (Code::BadHeapObject, text, old.with(text + 12, &[99]).bytes),
        (Code::BadHeapObject, text, old.with(text, &[4]).bytes),
        (Code::BadHeapObject, by_name, new.with(by_name + 10, &[0x30]).bytes),
        (Code::BadChunk, chunks[3], old.with(chunks[3], &[0xff; 4]).bytes),
        (Code::LinkCountHigh, plain, old.with(plain + 4, &[2]).bytes),
        (Code::UncountedUsers, committed, old.with(committed + 4, &[1]).bytes),
        (Code::BadFreeList, old.at("", Kind::FreeSpaceList), old.with(manager + 22, &[200]).bytes),
        (Code::StaleStatistic, plain, old.with(plain + 2, &[99]).bytes),
        (Code::StrayChunk, chunks[19], old.with(old.message("/packed", DATASPACE).1 + 8, &[0]).bytes),
        (Code::DanglingReference, pointer, old.with_word(pointer, data).bytes),
        (
            Code::UnknownMessage,
            old.message("/plain", FILL).0,
            old.with(old.message("/plain", FILL).0, &[200]).bytes,
        ),
        (Code::UnknownFilter, first_chunk, old.with(old.message("/packed", PIPELINE).1 + 8, &[200]).bytes),
        (Code::UnfinishedCommit, record, interrupted),
        (Code::TrailingBytes, len, [&old.bytes[..], b"more"].concat()),
        (
            Code::OverLimit,
            first_chunk,
            old.with(old.message("/packed", LAYOUT).1 + 11, &[0, 0, 0, 0x10]).bytes,
        ),
    ];
    for (code, offset, bytes) in &cases {
        assert_found(bytes, *code, *offset);
    }
    assert_eq!(Vec::from_iter(BTreeSet::from_iter(cases.iter().map(|case| case.0))), Code::ALL);
}

#[test]
fn every_checksum_is_verified_and_can_be_repaired() {
    let mut kinds = BTreeSet::new();
    for sample in [Sample::recent(), Sample::sharing()] {
        let regions = sample.map.regions().iter();
        kinds.extend(regions.filter(|region| region.checksum().is_some()).map(|region| region.kind()));
        for checksum in sample.map.checksums() {
            let mut bytes = sample.bytes.clone();
            bytes[checksum.offset() as usize] ^= 1;
            let report = inspect::check_bytes(&bytes).unwrap();
            let found = Vec::from_iter(report.problems().iter().map(|it| (it.code, it.offset)));
            assert_eq!(found, [(Code::BadChecksum, checksum.covers().start)]);
            assert!(
                checksum.repair(&mut bytes[checksum.span().start as usize..checksum.span().end as usize])
            );
            assert!(bytes == sample.bytes);
        }
    }
    assert!(kinds.len() >= 18, "{kinds:?}");
}

#[test]
fn damage_hides_only_what_lies_below_it() {
    for (sample, path, kind) in [
        (Sample::old(), "/packed", Kind::BTree1Chunks),
        (Sample::old(), "/", Kind::SymbolNode),
        (Sample::recent(), "/wide", Kind::BTree2Leaf),
        (Sample::recent(), "/wide", Kind::FractalHeapDirect),
        (Sample::recent(), "/long", Kind::ExtensibleData),
    ] {
        let is_no_parent = |&at: &usize| kind != Kind::BTree1Chunks || sample.bytes[at + 5] == 0;
        let places = Vec::from_iter(sample.all(path, kind).into_iter().filter(is_no_parent));
        let damaged = sample.with(places[0], b"????").with(places[1], b"????");
        let found =
            BTreeSet::from_iter(damaged.check().problems().iter().map(|it| (it.code, it.offset as usize)));
        assert_eq!(found, [places[0], places[1]].map(|at| (Code::BadStructure, at)).into(), "{kind}");
        let damaged = Sample { map: inspect::map_bytes(&damaged.bytes).unwrap(), ..damaged };
        assert!(!damaged.map.is_complete() && damaged.all(path, kind) == sample.all(path, kind), "{kind}");
    }
}

#[test]
fn an_object_that_only_a_reference_leads_to_is_mapped() {
    let sample = Sample::old();
    let header = sample.at("/plain", Kind::ObjectHeader);
    let address = (header as u64).to_le_bytes();
    let mut entries = sample.all("/", Kind::SymbolNode).into_iter().flat_map(|node| [node + 16, node + 56]);
    let link = entries.find(|&at| sample.bytes[at..at + 8] == address).unwrap();
    let map =
        inspect::map_bytes(&sample.with_word(link, sample.at("/other", Kind::ObjectHeader)).bytes).unwrap();
    assert_eq!((map.regions(), map.path_of(header as u64)), (sample.map.regions(), None));
}

#[test]
fn each_limit_leaves_something_out_and_is_named() {
    let sample = Sample::recent();
    let check = |limits| Inspector::with_limits(limits).check_bytes(&sample.bytes).unwrap();
    assert_eq!(check(Limits::untrusted()).problems(), []);
    for name in ["memory", "decoded_size", "objects", "work"] {
        let mut limits = Limits::untrusted();
        match name {
            "memory" => limits.memory = 1000,
            "decoded_size" => limits.decoded_size = 7,
            "objects" => limits.objects = 3,
            _ => limits.work = 1,
        }
        let report = check(limits);
        assert!(!report.is_complete() && report.error_count() == 0, "{name}: {:#?}", report.problems());
        let mut left_out = report.problems().iter().filter(|problem| problem.code == Code::OverLimit);
        assert!(left_out.any(|problem| problem.message.contains(&format!("Limits::{name}"))), "{name}");
    }
}
