use h5glass_observe::{Fault, Finding, Report, Trace};
use ndarray::{Array2, s};

use crate::programs::EXAMPLES;
use crate::traced;

/// Which fault comes first depends on times, and a busy machine can stall any one run.
const ATTEMPTS: usize = 8;

fn findings(name: &str, mended: bool) -> Vec<Finding> {
    let dir = tempfile::tempdir().unwrap();
    EXAMPLES.iter().find(|example| example.name == name).unwrap().trace(dir.path(), mended).unwrap();
    // The report must not need it.
    std::fs::remove_file(dir.path().join("example.h5")).unwrap();
    Report::new(&Trace::load(&dir).unwrap()).findings
}

/// `call` is what the mended twin does.
fn check(name: &str, fault: Fault, object: Option<&str>, call: &str) {
    let first = (0..ATTEMPTS)
        .find_map(|_| findings(name, false).into_iter().next().filter(|first| first.fault == fault));
    let first = first.unwrap_or_else(|| panic!("{fault:?} is not first in {:#?}", findings(name, false)));
    assert_eq!(first.object.as_deref(), object);
    assert!(first.file.ends_with("example.h5") && first.call.contains(call), "{first:#?}");
    assert_eq!(findings(name, true), []);
}

macro_rules! examples {
    ($($test:ident $fault:ident $object:expr, $call:literal;)+) => {
        $(#[test]
        fn $test() {
            check(&stringify!($test).replace('_', "-"), Fault::$fault, $object, $call);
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
    tiny_writes TinyRequests Some("/table"), ".chunk_min_kb(256)";
    tiny_reads TinyRequests Some("/table"), "p.core()";
    useless_filter UselessFilter Some("/keys"), ".clear_filters()";
    conversion Conversion Some("/counts"), "new_dataset::<u32>()";
    wasted_fill WastedFill Some("/frames"), ".fill_time(FillTime::Never)";
    metadata_cache MetadataCache None, "MetadataCacheConfig::fixed(1 << 20)";
    flush_loop FlushLoop None, "step % 1000 == 0";
    reopen_file ReopenLoop None, "File::open(";
    reopen_dataset ReopenLoop Some("/table"), "file.dataset(\"/table\")";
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
    for (number, run) in runs.into_iter().enumerate() {
        let dir = tempfile::tempdir().unwrap();
        run(&traced(&dir).create(dir.path().join("a.h5")).unwrap()).unwrap();
        assert_eq!(Report::new(&Trace::load(&dir).unwrap()).findings, [], "run {number}");
    }
}
