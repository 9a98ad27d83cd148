use std::ops::RangeInclusive;
use std::sync::Mutex;

use h5glass_observe::{Fault, Finding, Report, Trace};
use h5glass_vfd::{Comm, Threads};
use ndarray::{Array2, s};

use crate::programs::EXAMPLES;
use crate::traced;

/// Counts decide whether a fault is there, but times decide whether it matters and which comes first. A busy
/// machine can stall any one run, while a wrong rule is wrong in all of them.
const ATTEMPTS: usize = 40;

/// The findings of the first run that is as expected.
fn sooner_or_later(run: impl Fn() -> Vec<Finding>, is_expected: impl Fn(&[Finding]) -> bool) -> Vec<Finding> {
    // These tests would otherwise keep each other's machine busy.
    static TURN: Mutex<()> = Mutex::new(());
    let (_turn, mut findings) = (TURN.lock(), run());
    for attempt in 1..ATTEMPTS {
        if is_expected(&findings) {
            break;
        }
        println!("attempt {attempt} gave {:?}", findings.iter().map(|one| one.fault).collect::<Vec<_>>());
        findings = run();
    }
    assert!(is_expected(&findings), "{findings:#?}");
    findings
}

fn findings(name: &str, mended: bool) -> Vec<Finding> {
    let dir = tempfile::tempdir().unwrap();
    EXAMPLES.iter().find(|example| example.name == name).unwrap().trace(dir.path(), mended).unwrap();
    // The report must not need it.
    std::fs::remove_file(dir.path().join("example.h5")).unwrap();
    Report::new(&Trace::load(&dir).unwrap()).findings
}

/// `call` is what the mended twin does.
fn check(name: &str, fault: Fault, object: Option<&str>, call: &str, rank: Option<RangeInclusive<u64>>) {
    let is_planted = |first: &Finding| {
        let has_rank = rank
            .as_ref()
            .map_or(first.rank.is_none(), |ranks| first.rank.is_some_and(|it| ranks.contains(&it)));
        first.fault == fault && first.object.as_deref() == object && has_rank
    };
    let first = &sooner_or_later(|| findings(name, false), |all| all.first().is_some_and(is_planted))[0];
    assert!(first.file.ends_with("example.h5") && first.call.contains(call), "{first:#?}");
    sooner_or_later(|| findings(name, true), <[_]>::is_empty);
}

macro_rules! examples {
    ($($test:ident $fault:ident $object:expr, $call:literal $(, $rank:expr)?;)+) => {
        $(#[test]
        fn $test() {
            check(&stringify!($test).replace('_', "-"), Fault::$fault, $object, $call, None$(.or(Some($rank)))?);
        })+

        #[test]
        fn every_example_is_tested() {
            assert_eq!([$(stringify!($test)),+].len(), EXAMPLES.len());
        }
    };
}

examples! {
    chunk_shape ChunkShape Some("/field"), ".chunk([2048, 1])";
    chunk_cache ChunkCache Some("/field"), "p.chunk_cache(8191, 3 << 20, 0.75)";
    read_modify_write ReadModifyWrite Some("/field"), "p.chunk_cache(8191, 3 << 20, 0.75)";
    tiny_chunks TinyChunks Some("/series"), ".chunk(32768)";
    tiny_writes TinyRequests Some("/table"), "p.core_filebacked(true)";
    tiny_reads TinyRequests Some("/table"), "p.core()";
    useless_filter UselessFilter Some("/keys"), ".clear_filters()";
    conversion Conversion Some("/counts"), "new_dataset::<u32>()";
    wasted_fill WastedFill Some("/frames"), ".fill_time(FillTime::Never)";
    metadata_cache MetadataCache None, "MetadataCacheConfig::fixed(1 << 20)";
    flush_loop FlushLoop None, "step % 1000 == 0";
    reopen_file ReopenLoop None, "File::open(";
    reopen_dataset ReopenLoop Some("/table"), "file.dataset(\"/table\")";
    straggler Straggler Some("/energy"), "rank * items / size", 2..=2;
    unequal_bytes UnequalBytes Some("/field"), "rank * rows / size", 0..=0;
    shared_chunks SharedChunks Some("/field"), ".chunk([1024, 256])", 0..=0;
    small_independent_writes SmallIndependentWrites Some("/table"), "MpioTransferMode::Collective", 0..=0;
    collective_fallback CollectiveFallback Some("/table"), ".layout(Layout::Contiguous)", 0..=0;
    off_stripe OffStripe Some("/frames"), "p.alignment(65536, 1048576)", 1..=1;
    collective_metadata CollectiveMetadata Some("/probes_0"), ".shape([steps, size, count])", 0..=3;
}

#[test]
fn healthy_runs_get_no_finding() {
    let data = Array2::from_shape_fn((1024, 1024), |(row, column)| ((row + column) % 50) as f32);
    type Run<'a> = &'a dyn Fn(&h5glass::File) -> h5glass::Result<()>;
    let runs: [Run; 7] = [
        &|file| file.new_dataset_builder().with_data(&data).create("a")?.read_2d::<f32>().map(drop),
        &|file| {
            let dataset =
                file.new_dataset_builder().with_data(&data).chunk([256, 256]).deflate(1).create("a")?;
            (0..4).try_for_each(|_| dataset.read_2d::<f32>().map(drop))?;
            (0..1024).try_for_each(|row| dataset.read_slice_1d::<f32, _>(s![row, ..]).map(drop))
        },
        &|file| {
            file.new_dataset_builder().with_data(&data).chunk([256, 256]).fletcher32().create("a").map(drop)
        },
        &|file| {
            let dataset = file.new_dataset::<f64>().shape(0..).chunk(16_384).deflate(1).create("a")?;
            (0..5000).try_for_each(|step| dataset.append(&[f64::from(step); 16]).map(drop))
        },
        &|file| {
            (0..2000).try_for_each(|number| {
                file.new_dataset_builder().with_data(&[1.0; 16]).create(&*format!("{number}")).map(drop)
            })
        },
        &|file| {
            let dataset = file.new_dataset_builder().with_data(&data).chunk([64, 64]).create("a")?;
            (0..2000).try_for_each(|at| {
                dataset
                    .read_slice_2d::<f32, _>(s![at * 37 % 1000..at * 37 % 1000 + 16, at % 999..at % 999 + 16])
                    .map(drop)
            })
        },
        &|file| {
            let frames =
                file.new_dataset::<f32>().shape((120, 128, 1024)).chunk((1, 128, 1024)).create("a")?;
            (0..120).try_for_each(|step| {
                frames.write_slice(data.slice(s![..128, ..]), s![step, .., ..]).and_then(|()| file.flush())
            })
        },
    ];
    for run in runs {
        let findings = || {
            let dir = tempfile::tempdir().unwrap();
            run(&traced(&dir).create(dir.path().join("a.h5")).unwrap()).unwrap();
            Report::new(&Trace::load(&dir).unwrap()).findings
        };
        sooner_or_later(findings, <[_]>::is_empty);
    }
}

/// What each rank does once is no loop, however many ranks there are.
#[test]
fn many_ranks_that_do_little_get_no_finding() {
    const RANKS: usize = 128;
    let findings = || {
        let dir = tempfile::tempdir().unwrap();
        let as_rank = |comm: Threads| {
            let rank = comm.rank();
            let file =
                traced(&dir).with_fapl(|p| p.communicator(comm.clone())).create(dir.path().join("a.h5"))?;
            file.new_dataset::<u8>().shape(RANKS).create("a")?.write_slice(&[1_u8], rank..=rank)?;
            file.flush().and_then(|()| file.close())
        };
        std::thread::scope(|scope| {
            Threads::group(RANKS).into_iter().for_each(|comm| _ = scope.spawn(|| as_rank(comm).unwrap()));
        });
        let trace = Trace::load(&dir).unwrap();
        let report = Report::new(&trace);
        let rows = report.summary.by_rank.iter().map(|row| (row.rank, row.usage.user_bytes_written));
        assert!(rows.eq((0..RANKS as u64).map(|rank| (rank, 1))));
        assert!(report.to_string().contains("  120-127  "));
        report.findings
    };
    sooner_or_later(findings, <[_]>::is_empty);
}
