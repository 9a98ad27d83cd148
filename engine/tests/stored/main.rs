//! What users stored with a release opens whole in every later one.
//!
//! Each folder of `releases/` holds what `generator.rs` wrote with the commit of its name. They never change.

#![cfg(test)]

mod contents;
mod generator;

use std::path::{Path, PathBuf};

use h5glass::inspect::{self, Code};
use h5glass::{File, Result};

/// Copies of the stored files whose names start with `prefix`, in a folder that also has their neighbours.
fn copies(prefix: &str) -> (tempfile::TempDir, Vec<PathBuf>) {
    let (scratch, mut chosen) = (tempfile::tempdir().unwrap(), Vec::new());
    for release in Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/stored/releases").read_dir().unwrap() {
        let release = release.unwrap();
        let folder = scratch.path().join(release.file_name());
        std::fs::create_dir(&folder).unwrap();
        for file in release.path().read_dir().unwrap().map(Result::unwrap) {
            let copy = folder.join(file.file_name());
            std::fs::write(&copy, std::fs::read(file.path()).unwrap()).unwrap();
            chosen.extend(file.file_name().to_str().unwrap().starts_with(prefix).then_some(copy));
        }
    }
    assert!(!chosen.is_empty());
    (scratch, chosen)
}

#[track_caller]
fn assert_valid(path: &Path) {
    let report = inspect::check_bytes(&std::fs::read(path).unwrap()).unwrap();
    let problems = Vec::from_iter(report.problems().iter().filter(|it| it.code != Code::TrailingBytes));
    assert!(problems.is_empty(), "{path:?}: {problems:#?}");
}

#[test]
fn files_read_as_they_were_written() -> Result<()> {
    let (_scratch, paths) = copies("superblock");
    for path in paths {
        let before = std::fs::read(&path)?;
        assert_valid(&path);
        contents::check(&File::open(&path)?, false)?;
        assert!(std::fs::read(&path)? == before, "{path:?} changed");
    }
    Ok(())
}

#[test]
fn files_can_be_edited() -> Result<()> {
    let (_scratch, paths) = copies("superblock");
    for path in paths {
        let file = File::open_rw(&path)?;
        contents::edit(&file)?;
        file.close()?;
        assert_valid(&path);
        contents::check(&File::open(&path)?, true)?;
    }
    Ok(())
}

#[test]
fn a_reader_sees_the_commit_in_a_redo_record() -> Result<()> {
    let (_scratch, paths) = copies("crash");
    for path in paths {
        let before = std::fs::read(&path)?;
        assert!(generator::ends_in_redo_record(&before));
        contents::check_journal(&File::open(&path)?, 2)?;
        assert!(std::fs::read(&path)? == before, "{path:?} changed");
    }
    Ok(())
}

#[test]
fn recovery_finishes_the_commit() -> Result<()> {
    let (_scratch, paths) = copies("crash");
    for path in paths {
        File::recover(&path)?;
        assert!(!generator::ends_in_redo_record(&std::fs::read(&path)?));
        assert_valid(&path);
        contents::check_journal(&File::open(&path)?, 2)?;
    }
    Ok(())
}

#[test]
fn a_writer_goes_on_after_a_crash() -> Result<()> {
    let (_scratch, paths) = copies("crash");
    for path in paths {
        let file = File::open_rw(&path)?;
        contents::extend_journal(&file, 2)?;
        file.close()?;
        assert_valid(&path);
        contents::check_journal(&File::open(&path)?, 3)?;
    }
    Ok(())
}
