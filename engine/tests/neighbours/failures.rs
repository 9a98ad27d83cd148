//! A write that fails in another file is an error of the file that the program holds.

use h5glass::{File, Result};

use crate::{alone, assert_fails, map_whole};

/// No file can grow past 64 KiB or 128 KiB, depending on the shell.
const FULL_DISK: &str = "trap '' XFSZ; ulimit -f 128";
const LEN: usize = 48 << 10;

/// Makes `main.h5`, which leads to `source.h5` in all ways. The disk has no room for its chunks, each of which is so
/// small that it is not written at once.
fn make(elink_file_cache_size: u32) -> Result<File> {
    File::create("source.h5")?.new_dataset::<i32>().shape(LEN).chunk(1024).create("data")?;
    let middle = File::create("middle.h5")?;
    map_whole(&middle, "data", "source.h5", LEN)?;
    middle.link_external("source.h5", "data", "link")?;
    middle.close()?;
    let main = File::with_options()
        .with_fapl(|it| it.elink_file_cache_size(elink_file_cache_size))
        .create("main.h5")?;
    map_whole(&main, "virtual", "source.h5", LEN)?;
    map_whole(&main, "virtual twice", "middle.h5", LEN)?;
    main.link_external("source.h5", "data", "link")?;
    main.link_external("middle.h5", "link", "link twice")?;
    main.link_external("middle.h5", "data", "link to virtual")?;
    Ok(main)
}

const WAYS: [&str; 5] = ["virtual", "virtual twice", "link", "link twice", "link to virtual"];

#[test]
fn flush_and_close_return_the_failure_of_a_neighbours_commit() -> Result<()> {
    let test = || {
        for (way, case) in WAYS.into_iter().flat_map(|way| (0..8).map(move |case| (way, case))) {
            let [keeps_handle, keeps_links, flushes] = [1, 2, 4].map(|bit| case & bit != 0);
            let main = make(keeps_links.into())?;
            let dataset = main.dataset(way)?;
            (0..LEN).step_by(1024).try_for_each(|at| dataset.write_slice(&[7; 1024], at..at + 1024))?;
            let _handle = keeps_handle.then_some(dataset);
            for _ in 0..if flushes { 2 } else { 0 } {
                assert_fails!(main.flush(), "source.h5", "too large");
            }
            assert_fails!(main.close(), "source.h5", "too large");
            drop(_handle);
            assert_eq!(File::open("main.h5")?.member_names()?.len(), WAYS.len());
        }
        Ok(())
    };
    alone(FULL_DISK, test).map(drop)
}

#[test]
fn flush_commits_what_was_written_through_the_file() -> Result<()> {
    let test = || {
        for (way, value) in WAYS.into_iter().zip(1..) {
            let main = make(1)?;
            let dataset = main.dataset(way)?;
            dataset.write_slice(&[value], 5..6)?;
            main.flush()?;
            // A copy has only what a crash would leave.
            std::fs::copy("source.h5", "copy.h5")?;
            assert_eq!(File::open("copy.h5")?.dataset("data")?.read_raw::<i32>()?[5], value);
        }
        Ok(())
    };
    alone(":", test).map(drop)
}

#[test]
fn a_failed_write_to_external_storage_poisons_the_file() -> Result<()> {
    let test = || {
        let file = File::create("main.h5")?;
        let new = file.new_dataset::<i32>().shape(LEN);
        let dataset = new.external("first.raw", 0, 4).external("second.raw", 0, 4 * LEN).create("data")?;
        assert_fails!(dataset.write_raw(&vec![7; LEN]), "second.raw", "too large");
        assert_fails!(file.flush(), "second.raw");
        drop(dataset);
        assert_fails!(file.close(), "second.raw");
        Ok(())
    };
    alone(FULL_DISK, test).map(drop)
}

#[test]
fn external_storage_is_synced_and_closed_before_a_durable_flush_returns() -> Result<()> {
    use h5glass::file::Durability;
    let test = || {
        // The device takes any write, and cannot be synced.
        let write = |durability| {
            let file = File::with_options().with_fapl(|it| it.durability(durability)).create("main.h5")?;
            file.new_dataset_builder().with_data(&[7]).external("/dev/null", 0, 4).create("data")?;
            file.close()
        };
        write(Durability::Process)?;
        assert_fails!(write(Durability::Power), "/dev/null");
        Ok(())
    };
    alone(":", test).map(drop)
}
