//! The rules, on traces whose times come from a fake clock.

use h5glass::{File, FileBuilder, Result};
use h5glass_observe::{Fault, Finding, Language, Recorder, Report};
use h5glass_vfd::{Comm, Threads};
use ndarray::{Array2, s};

use crate::fake_clock::retimed;
use crate::programs::EXAMPLES;
use crate::traced;

fn findings(name: &str, mended: bool) -> Vec<Finding> {
    let dir = tempfile::tempdir().unwrap();
    EXAMPLES.iter().find(|example| example.name == name).unwrap().trace(dir.path(), mended).unwrap();
    // What these examples spend on sleeping and at their barriers.
    let pause = |rank: i32, call: &str| match (name, call, mended) {
        ("straggler", "write", true) => 0.01,
        ("straggler", "write", false) => [0.002, 0.002, 0.034, 0.002][rank as usize],
        ("turns", "write", false) => 0.0105 * f64::from(rank),
        _ => 0.0,
    };
    Report::new(&retimed(dir.path(), &pause)).findings
}

/// `call` is what the mended twin does.
fn check(name: &str, fault: Fault, object: Option<&str>, call: &str, rank: Option<u64>) {
    let all = findings(name, false);
    let first = all.first().unwrap();
    // Any of several like objects may be the one that is named.
    let stem = |path: &str| path.trim_end_matches(|it: char| it.is_ascii_digit()).to_owned();
    assert_eq!(
        (first.fault, first.object.as_deref().map(stem), first.rank),
        (fault, object.map(stem), rank),
        "{all:#?}"
    );
    assert!(first.file.ends_with("example.h5") && first.call.contains(call), "{first:#?}");
    assert_eq!(findings(name, true), []);
}

fn findings_of(program: impl FnOnce(&FileBuilder, &std::path::Path) -> Result<()>) -> Vec<Finding> {
    let dir = tempfile::tempdir().unwrap();
    program(traced(&dir).with_fapl(|p| p.threads(1)), &dir.path().join("a.h5")).unwrap();
    Report::new(&retimed(dir.path(), &|_, _| 0.0)).findings
}

fn faults(findings: &[Finding]) -> Vec<Fault> {
    findings.iter().map(|finding| finding.fault).collect()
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
    chunk_shape ChunkShape Some("/field"), "let block = ";
    chunk_cache ChunkCache Some("/field"), "p.chunk_cache(8191, 3 << 20, 0.75)";
    read_modify_write ReadModifyWrite Some("/field"), "p.chunk_cache(8191, 3 << 20, 0.75)";
    tiny_chunks TinyChunks Some("/series"), ".chunk(32768)";
    tiny_writes TinyRequests Some("/table"), "write_slice(&block";
    tiny_reads TinyRequests Some("/table"), "let block = ";
    useless_filter UselessFilter Some("/keys"), ".clear_filters()";
    conversion Conversion Some("/counts"), "new_dataset::<u32>()";
    wasted_fill WastedFill Some("/frames"), ".fill_time(FillTime::Never)";
    unused_fill UnusedFill Some("/frames"), "dataset.resize((step + 1";
    recoded_copy RecodedCopy Some("/copy"), "source.copy_to(";
    metadata_cache MetadataCache None, "MetadataCacheConfig::fixed(1 << 20)";
    flush_loop FlushLoop None, "step % 1000 == 0";
    reopen_file ReopenLoop None, "File::open(";
    reopen_dataset ReopenLoop Some("/table"), "file.dataset(\"/table\")";
    across_layout AcrossLayout Some("/table"), "let block = ";
    steps_then_series ChunkShape Some("/cube"), ".chunk([128, 128, 2])";
    cached_series AcrossLayout Some("/cube"), "let block = ";
    small_calls SmallCalls Some("/log"), "write_slice(&block";
    listed_elements ListedElements Some("/field"), "read_slice(";
    repeated_reads RepeatedReads Some("/field"), "before the loop";
    repeated_writes RepeatedWrites Some("/history"), "start..end";
    costly_filter CostlyFilter Some("/counts"), ".shuffle().deflate(1)";
    variable_length VariableLength Some("/labels"), "FixedUnicode";
    unused_members UnusedMembers Some("/particles"), ".shape([records])";
    oversized_chunks OversizedChunks Some("/series_0"), ".chunk(500)";
    many_objects ManyObjects None, ".shape([items, count])";
    many_files ManyFiles None, ".shape([files, count])";
    metadata_loop MetadataLoop Some("/run"), ".shape([steps, count])";
    read_by_every_rank ReadByEveryRank Some("/field"), "broadcast";
    turns Turns Some("/field"), "write_slice";
    straggler Straggler Some("/energy"), "rank * items / size", 2;
    unequal_bytes UnequalBytes Some("/field"), "rank * rows / size", 0;
    shared_chunks SharedChunks Some("/field"), ".chunk([1024, 256])", 0;
    small_independent_writes SmallIndependentWrites Some("/table"), "MpioTransferMode::Collective", 0;
    collective_fallback CollectiveFallback Some("/table"), ".layout(Layout::Contiguous)", 0;
    off_stripe OffStripe Some("/frames"), "p.alignment(65536, 1048576)", 1;
    collective_metadata CollectiveMetadata Some("/probes_0"), ".shape([steps, size, count])", 0;
}

#[test]
fn healthy_runs_get_no_finding() {
    let data = Array2::from_shape_fn((1024, 1024), |(row, column)| ((row + column) % 50) as f32);
    type Run<'a> = &'a dyn Fn(&h5glass::File) -> h5glass::Result<()>;
    let runs: [Run; 8] = [
        &|file| {
            let frames = file.new_dataset::<u8>().shape([2000, 16_384]).create("frames")?;
            let logs =
                ["a", "b", "c"].map(|name| file.new_dataset::<f64>().shape(0..).chunk(1024).create(name));
            (0..2000).try_for_each(|step| {
                logs.iter().try_for_each(|log| log.clone()?.append(&[1.5]).map(drop))?;
                frames.write_slice(&[1_u8; 16_384], s![step, ..])
            })
        },
        &|file| file.new_dataset_builder().with_data(&data).create("a")?.read_2d::<f32>().map(drop),
        &|file| {
            let dataset =
                file.new_dataset_builder().with_data(&data).chunk([256, 256]).deflate(1).create("a")?;
            dataset.read_2d::<f32>()?;
            (0..1024).try_for_each(|row| dataset.read_slice_1d::<f32, _>(s![row, ..]).map(drop))
        },
        &|file| {
            file.new_dataset_builder().with_data(&data).chunk([256, 256]).fletcher32().create("a").map(drop)
        },
        &|file| {
            let dataset = file.new_dataset::<f64>().shape(0..).chunk(16_384).deflate(1).create("a")?;
            (0..500).try_for_each(|step| dataset.append(&[f64::from(step); 1024]).map(drop))
        },
        &|file| {
            (0..500).try_for_each(|number| {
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
        assert_eq!(findings_of(|options, path| run(&options.create(path)?)), []);
    }
}

/// Written by step and read as series, with a flush after each step if `flushes`.
fn cube(flushes: bool) -> Finding {
    let mut findings = findings_of(|options, path| {
        let file = options.create(path)?;
        let cube =
            file.new_dataset::<u8>().shape([64, 512, 512]).chunk([1, 512, 512]).deflate(1).create("cube")?;
        for step in 0..64 {
            cube.write_slice(&Array2::<u8>::zeros((512, 512)), s![step, .., ..])?;
            flushes.then(|| file.flush()).transpose()?;
        }
        (0..16).try_for_each(|at| cube.read_slice_1d::<u8, _>(s![.., at * 32, at]).map(drop))
    });
    findings.remove(0)
}

#[test]
fn chunks_for_the_readers_must_suit_the_writer() {
    let (free, flushed) = (cube(false), cube(true));
    assert!(free.evidence.starts_with("Reads select boxes of 64×1×1"), "{free:#?}");
    assert!(free.call.contains(".chunk([32, "), "{free:#?}");
    // A chunk of several steps would be encoded again at each flush.
    assert!(flushed.call.contains(".chunk([1, "), "{flushed:#?}");
}

#[test]
fn a_dataset_that_is_opened_for_each_large_sample_is_not_blamed_on_its_chunks() {
    let found = findings_of(|options, path| {
        let samples = Array2::<u8>::zeros((64, 320 << 10));
        File::create(path)?
            .new_dataset_builder()
            .with_data(&samples)
            .chunk([16, 320 << 10])
            // With this filter, no chunk outlives the last handle.
            .nbit()
            .deflate(1)
            .create("a")?;
        let file = options.clone().with_fapl(|p| p.chunk_cache(521, 1 << 20, 0.75)).open(path)?;
        (0..64).try_for_each(|sample| {
            file.object("a")?.as_dataset()?.read_slice_1d::<u8, _>(s![sample, ..]).map(drop)
        })
    });
    assert_eq!(faults(&found), [Fault::ReopenLoop]);
}

#[test]
fn a_file_that_is_saved_anew_repeats_only_if_it_grows() {
    for (grows, expected) in [(true, &[Fault::RepeatedWrites][..]), (false, &[])] {
        let found = findings_of(|options, path| {
            (1..=30).try_for_each(|step| {
                let values = vec![1_u8; if grows { step << 17 } else { 1 << 21 }];
                options.create(path)?.new_dataset_builder().with_data(&values).create("a").map(drop)
            })
        });
        assert_eq!(faults(&found), expected);
    }
}

#[test]
fn a_fault_that_many_objects_share_is_one_finding() {
    let found = findings_of(|options, path| {
        let file = options.create(path)?;
        ('a'..='t').try_for_each(|name| {
            file.new_dataset_builder().with_data(&[0_u32; 4000]).chunk(4).create(&*name.to_string()).map(drop)
        })
    });
    assert_eq!((faults(&found), found[0].others), (vec![Fault::TinyChunks], 19));
}

#[test]
fn advice_is_in_the_programs_language() {
    for (language, call) in [
        (Language::Rust, "new_dataset::<T>().chunk([8, 8192])"),
        (Language::C, "H5Pset_chunk(dcpl, 2, (hsize_t[]){8, 8192})"),
        (Language::Fortran, "call h5pset_chunk_f(dcpl, 2, [integer(hsize_t) :: 8192, 8], error)"),
        (Language::H5py, "create_dataset(..., chunks=(8, 8192))"),
        (Language::NetcdfC, "nc_def_var_chunking(ncid, varid, NC_CHUNKED, (size_t[]){8, 8192})"),
        (Language::NetcdfFortran, "nf90_def_var_chunking(ncid, varid, NF90_CHUNKED, [8192, 8])"),
        (Language::NetcdfPython, "createVariable(..., chunksizes=(8, 8192))  # nc_def_var_chunking"),
    ] {
        let found = findings_of(|options, path| {
            Recorder::new(path.parent().unwrap()).speaks(language);
            let values = Array2::<f32>::zeros((8, 8192));
            options.create(path)?.new_dataset_builder().with_data(&values).chunk([1, 8]).create("a").map(drop)
        });
        assert_eq!(found[0].call, call);
    }
}

#[test]
fn ranks_with_different_numbers_of_calls_are_not_told_to_write_collectively() {
    let found = findings_of(|options, path| {
        let as_rank = |comm: Threads| {
            let rank = comm.rank();
            let file = options.clone().with_fapl(|p| p.communicator(comm.clone())).create(path)?;
            let table = file.new_dataset::<f32>().shape([1000, 8]).create("a")?;
            (0..=rank).try_for_each(|call| table.write_slice(&[1.5_f32; 1000], s![.., 4 * rank + call]))?;
            file.close()
        };
        std::thread::scope(|scope| {
            Threads::group(2).into_iter().for_each(|comm| _ = scope.spawn(|| as_rank(comm).unwrap()))
        });
        Ok(())
    });
    assert_eq!(found[0].fault, Fault::SmallIndependentWrites);
    assert!(!found[0].call.contains("Collective") && found[0].advice.contains("different numbers of calls"));
}

#[test]
fn objects_with_one_cure_make_one_finding_that_names_them() {
    let found = findings_of(|options, path| {
        let (file, values) = (options.create(path)?, vec![1.5; 30_000]);
        let create = |name| file.new_dataset_builder().with_data(&values).chunk(4).create(name).map(drop);
        ["salt", "heat", "wind"].into_iter().try_for_each(create)
    });
    assert_eq!((faults(&found), found[0].others), (vec![Fault::TinyChunks], 2));
    let said = format!("{:?} {}", found[0].object, found[0].evidence);
    assert!(["/salt", "/heat", "/wind"].iter().all(|name| said.contains(name)), "{said}");
}

#[test]
fn much_time_without_an_explanation_is_said_to_have_none() {
    let dir = tempfile::tempdir().unwrap();
    traced(&dir)
        .create(dir.path().join("a.h5"))
        .unwrap()
        .new_dataset_builder()
        .with_data(&[1; 1000])
        .chunk(1000)
        .create("a")
        .unwrap();
    // The pause falls inside the call that creates the dataset.
    let trace = retimed(dir.path(), &|_, state| if state == "allocate" { 1.0 } else { 0.0 });
    let report = Report::new(&trace);
    assert!(report.findings.is_empty() && report.account.unexplained > 0.99, "{:?}", report.account);
    assert!(
        report
            .to_string()
            .replace('\n', " ")
            .contains("no rule knows why. Look first at /a, whose time is mostly \"create objects\"")
    );
    assert!(!Report::new(&retimed(dir.path(), &|_, _| 0.0)).to_string().contains("no rule knows"));
}

/// What each rank does once is no loop, however many ranks there are.
#[test]
fn many_ranks_that_do_little_get_no_finding() {
    const RANKS: usize = 128;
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
    let trace = retimed(dir.path(), &|_, _| 0.0);
    let report = Report::new(&trace);
    let rows = report.summary.by_rank.iter().map(|row| (row.rank, row.usage.user_bytes_written));
    assert!(rows.eq((0..RANKS as u64).map(|rank| (rank, 1))));
    assert!(report.to_string().contains("  120-127  "));
    assert_eq!(report.findings, []);
}
