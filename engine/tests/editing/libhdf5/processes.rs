//! File locks, SWMR and dead writers, with libhdf5 in another process.

use std::io::{BufRead, BufReader, Write};
use std::path::Path;
use std::process::Child;
use std::time::{Duration, Instant};

use h5glass::{File, OpenMode, Result};
use ndarray::Array2;

use super::{output_of, python};
use crate::settings::Settings;

/// As in the script.
const ROWS: usize = 1500;
const GROWING: [&str; 3] = ["array", "filtered", "tree"];

/// Starts a function of the script, and waits until it says that it has the file.
fn start(function: &str, path: &Path, mode: &str) -> Result<Child> {
    let mut child = python("sharing.py").arg(function).arg(path).arg(mode).spawn()?;
    let mut line = String::new();
    BufReader::new(child.stdout.as_mut().expect("a pipe")).read_line(&mut line)?;
    assert_eq!(line.trim(), "ready", "{}", output_of(child));
    Ok(child)
}

fn opens(path: &Path, mode: &str) -> Result<bool> {
    Ok(output_of(python("sharing.py").arg("opens").arg(path).arg(mode).spawn()?).trim() == "True")
}

#[test]
fn each_respects_the_locks_of_the_other() -> Result<()> {
    let path = tempfile::NamedTempFile::new()?.into_temp_path();
    let writer = File::create(&path)?;
    assert_eq!((opens(&path, "r")?, opens(&path, "r+")?), (false, false));
    writer.close()?;
    let reader = File::open(&path)?;
    assert_eq!((opens(&path, "r")?, opens(&path, "r+")?), (true, false));
    reader.close()?;
    for (mode, may_read) in [("r", true), ("r+", false)] {
        let (holder, before) = (start("hold", &path, mode)?, std::fs::read(&path)?);
        assert_eq!(File::open(&path).is_ok(), may_read);
        assert!(File::open_rw(&path).is_err() && File::create(&path).is_err());
        assert_eq!(std::fs::read(&path)?, before, "a refused create must not truncate");
        output_of(holder);
    }
    Ok(())
}

#[test]
fn recover_clears_a_dead_writers_mark_and_leaves_a_healthy_file_alone() -> Result<()> {
    let path = tempfile::NamedTempFile::new()?.into_temp_path();
    let mut writer = start("hold", &path, "w")?;
    writer.kill()?;
    writer.wait()?;
    assert!(!opens(&path, "r")?);
    assert!(File::open(&path).expect_err("it is marked").to_string().contains("h5glass recover"));
    assert!(File::recover(&path)?.cleared_write_flag);
    assert!(opens(&path, "r+")?);
    assert_eq!(File::open(&path)?.dataset("flushed")?.read_raw::<i64>()?, [1, 2, 3]);
    let healthy = [std::fs::read(&path)?, b"bytes past the end".to_vec()].concat();
    std::fs::write(&path, &healthy)?;
    let recovery = File::recover(&path)?;
    assert!(!recovery.cleared_write_flag && !recovery.replayed);
    assert_eq!(std::fs::read(&path)?, healthy);
    Ok(())
}

#[test]
fn libhdf5_reads_while_we_append() -> Result<()> {
    let path = tempfile::NamedTempFile::new()?.into_temp_path();
    let file = Settings { low_bound: 5, ..Settings::default() }.builder().create(&path)?;
    let new = || file.new_dataset::<i64>().chunk((2, 3));
    let datasets = [
        new().shape((0.., 3)).create("array")?,
        new().deflate(1).shape((0.., 3)).create("filtered")?,
        new().shape((0.., 3..)).create("tree")?,
    ];
    file.start_swmr()?;
    let reader = start("follow", &path, "")?;
    for row in 0..ROWS {
        datasets.iter().try_for_each(|dataset| dataset.append(&Array2::from_elem((1, 3), row as i64 + 1)))?;
        file.flush()?;
    }
    let looks: usize = output_of(reader).trim().parse().expect("a count");
    assert!(looks > 0);
    drop(datasets);
    file.close()?;
    assert!(opens(&path, "r+")?);
    Ok(())
}

#[test]
fn we_read_while_libhdf5_appends() -> Result<()> {
    let path = tempfile::NamedTempFile::new()?.into_temp_path();
    let mut writer = start("append", &path, "")?;
    assert!(File::open(&path).is_err());
    let file = File::open_as(&path, OpenMode::ReadSWMR)?;
    let datasets = GROWING.map(|name| file.dataset(name).expect("it was there before SWMR started"));
    writeln!(writer.stdin.as_mut().expect("a pipe"), "go")?;
    let deadline = Instant::now() + Duration::from_secs(300);
    while datasets.iter().any(|dataset| dataset.shape()[0] < ROWS) {
        for dataset in &datasets {
            dataset.refresh()?;
            let rows = dataset.read_2d::<i64>()?;
            assert!(
                rows.indexed_iter().all(|((row, _), &value)| value == row as i64 + 1),
                "{}: {rows}",
                dataset.name()
            );
        }
        assert!(Instant::now() < deadline && writer.try_wait()?.is_none(), "{}", output_of(writer));
    }
    output_of(writer);
    Ok(())
}
