//! A forked child works with files of its own, and leaves its parent's alone.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;

use h5glass::{ErrorKind, File, Result};

/// Runs the test `name` again in a process without other tests, whose threads might hold locks at a fork.
fn alone(name: &str, test: impl FnOnce(&Path) -> Result<()>) -> Result<()> {
    if std::env::var_os("H5GLASS_TEST_VICTIM").is_some() {
        return test(&tempfile::tempdir()?.path().join("forked.h5"));
    }
    let mut command = std::process::Command::new(std::env::current_exe()?);
    let output =
        command.args(["--exact", &format!("forks::{name}")]).env("H5GLASS_TEST_VICTIM", "").output()?;
    let said = String::from_utf8_lossy(&output.stdout);
    assert!(output.status.success() && said.contains("1 passed"), "{said}");
    Ok(())
}

/// Gives `held` to `work` in a child, and back to the parent once that has succeeded.
fn in_child<T>(held: T, work: impl FnOnce(T) -> Result<()>) -> T {
    // SAFETY: no other thread holds a lock that the child takes, and the child never returns.
    unsafe {
        let child = libc::fork();
        if child == 0 {
            libc::alarm(60);
            libc::_exit(!matches!(catch_unwind(AssertUnwindSafe(|| work(held))), Ok(Ok(()))) as i32);
        }
        let mut status = -1;
        libc::waitpid(child, &mut status, 0);
        assert_eq!(status, 0, "the child failed or hung");
    }
    held
}

fn is_locked(path: &Path) -> Result<bool> {
    Ok(std::fs::File::open(path)?.try_lock().is_err())
}

#[test]
fn a_child_makes_large_transfers_after_its_parent() -> Result<()> {
    alone("a_child_makes_large_transfers_after_its_parent", |path| {
        let data = Vec::from_iter(0..1u32 << 18);
        File::create(path)?.new_dataset_builder().with_data(&data).chunk(1 << 14).deflate(1).create("d")?;
        let check = |file: &File| file.dataset("d")?.read_raw::<u32>().map(|found| assert!(found == data));
        let file = File::open(path)?;
        check(&file)?;
        let file = in_child(file, |inherited| check(&inherited).and(check(&File::open(path)?)));
        assert!(is_locked(path)?);
        check(&file)
    })
}

#[test]
fn a_child_leaves_an_inherited_writer_alone() -> Result<()> {
    alone("a_child_leaves_an_inherited_writer_alone", |path| {
        let file = File::create(path)?;
        let rows = file.new_dataset::<u8>().shape(0..).chunk(100).create("rows")?;
        rows.append(&[1; 150])?;
        file.flush()?;
        rows.append(&[2; 10])?;
        file.new_dataset_builder().with_data(&[3u8; 50_000]).create("large")?;
        file.new_dataset_builder().with_data(&[4u8; 5]).create("small")?;
        let before = std::fs::read(path)?;
        let held = in_child((file, rows), |(file, rows)| {
            assert_eq!(rows.read_raw::<u8>()?, [&[1; 150][..], &[2; 10]].concat());
            assert_eq!(file.dataset("small")?.read_raw::<u8>()?, [4; 5]);
            for refused in [rows.append(&[9]), file.unlink("large"), file.flush()] {
                assert_eq!(refused.unwrap_err().kind(), ErrorKind::ReadOnly);
            }
            assert_eq!(File::open_rw(path).unwrap_err().kind(), ErrorKind::InUse);
            Ok(())
        });
        let (file, rows) = in_child(held, |(file, _)| file.close());
        assert!(is_locked(path)? && std::fs::read(path)? == before);
        drop(rows);
        file.close()?;
        assert_eq!(File::open(path)?.dataset("large")?.read_raw::<u8>()?, [3; 50_000]);
        Ok(())
    })
}

#[test]
fn a_child_reads_the_chunks_that_were_on_their_way() -> Result<()> {
    alone("a_child_reads_the_chunks_that_were_on_their_way", |path| {
        let data = Vec::from_iter(0..1u32 << 20);
        let mut rows = File::create(path)?.new_dataset::<u32>().shape(0..).chunk(1 << 15).create("rows")?;
        for (part, count) in data.chunks(data.len() / 16).zip(1..) {
            part.chunks(1 << 12).try_for_each(|row| rows.append(row))?;
            let written = &data[..count * part.len()];
            rows = in_child(rows, |rows| rows.read_raw::<u32>().map(|found| assert!(found == written)));
        }
        drop(rows);
        assert!(File::open(path)?.dataset("rows")?.read_raw::<u32>()? == data);
        Ok(())
    })
}

#[test]
fn a_file_in_memory_is_the_childs_own() -> Result<()> {
    alone("a_file_in_memory_is_the_childs_own", |_| {
        let file = in_child(File::in_memory()?, |file| file.create_group("own").and_then(|_| file.flush()));
        assert!(!file.link_exists("own"));
        Ok(())
    })
}
