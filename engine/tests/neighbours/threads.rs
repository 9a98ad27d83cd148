//! Threads in files that lead to each other.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::thread;

use h5glass::{File, Result};

use crate::{map_whole, write_source};

const ROUNDS: i32 = 1500;

/// One thread calls `write` on each file with each round's number, while one flushes each.
fn write_and_flush(files: &[File; 2], write: impl Fn(&File, i32) -> Result<()> + Sync) {
    let writers = AtomicUsize::new(files.len());
    thread::scope(|scope| {
        for file in files {
            scope.spawn(|| {
                let written = (1..=ROUNDS).try_for_each(|round| write(file, round));
                writers.fetch_sub(1, Relaxed);
                written.unwrap();
            });
            scope.spawn(|| {
                while writers.load(Relaxed) > 0 {
                    file.flush().unwrap();
                    thread::yield_now();
                }
            });
        }
    });
}

#[test]
fn files_that_point_into_each_other_do_not_deadlock() -> Result<()> {
    let folder = tempfile::tempdir()?;
    let make = |own: &str, other: &str| -> Result<File> {
        let file = File::create(folder.path().join(own))?;
        for name in ["data", "own", "shared"] {
            file.new_dataset::<i32>().shape(1).create(name)?;
        }
        map_whole(&file, "theirs", other, 1)?;
        let both = file.new_dataset::<i32>().shape(2).virtual_map(".", "own", 1, .., 2, ..1);
        both.virtual_map(other, "shared", 1, .., 2, 1..).create("both")?;
        file.link_external(other, "/", "there").map(|()| file)
    };
    let files = [make("a.h5", "b.h5")?, make("b.h5", "a.h5")?];
    write_and_flush(&files, |file, round| {
        file.dataset("theirs")?.write_raw(&[round])?;
        file.dataset("both")?.write_raw(&[round; 2])?;
        file.create_group("there/new")?;
        file.unlink("there/new")
    });
    for file in &files {
        assert_eq!(
            [file.dataset("data")?.read_raw::<i32>()?[0], file.dataset("shared")?.read_raw::<i32>()?[0]],
            [ROUNDS; 2]
        );
    }
    files.into_iter().try_for_each(File::close)?;
    // Neither has kept the other open.
    ["a.h5", "b.h5"].into_iter().try_for_each(|name| File::create(folder.path().join(name))?.close())
}

#[test]
fn two_files_share_a_source_that_each_flush_closes() -> Result<()> {
    let folder = tempfile::tempdir()?;
    write_source(folder.path().join("source.h5"), &[0, 0])?;
    let make = |at: usize| -> Result<File> {
        let file = File::create(folder.path().join(format!("{at}.h5")))?;
        let name = ["source.h5", "./source.h5"][at];
        file.new_dataset::<i32>().shape(1).virtual_map(name, "data", 2, at..at + 1, 1, ..).create("one")?;
        Ok(file)
    };
    let files = [make(0)?, make(1)?];
    write_and_flush(&files, |file, round| {
        let one = file.dataset("one")?;
        assert_eq!(one.read_raw::<i32>()?, [round - 1]);
        one.write_raw(&[round])
    });
    files.into_iter().try_for_each(File::close)?;
    assert_eq!(File::open(folder.path().join("source.h5"))?.dataset("data")?.read_raw::<i32>()?, [ROUNDS; 2]);
    Ok(())
}
