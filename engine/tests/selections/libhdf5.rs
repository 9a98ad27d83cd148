//! h5py judges the files, and the blocks of combined selections.

use std::fmt::Write as _;
use std::path::Path;
use std::process::Command;

use h5glass::{File, Result};

use crate::model::{Dice, combined};
use crate::transfers::{LAYOUTS, exercise};

/// Runs a function of `scripts/selections.py` on `cases`, and returns how many it has checked.
fn judge(function: &str, folder: &Path, cases: &str) -> Result<usize> {
    std::fs::write(folder.join("cases"), cases)?;
    let python = std::env::var_os("H5GLASS_PYTHON").expect("H5GLASS_PYTHON names a Python with h5py");
    let script = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/scripts/selections.py");
    let output = Command::new(python).arg(script).arg(function).current_dir(folder).output()?;
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    Ok(String::from_utf8_lossy(&output.stdout).trim().parse().expect("a count"))
}

#[test]
fn h5py_reads_what_the_model_has() -> Result<()> {
    let (folder, mut cases) = (tempfile::tempdir()?, String::new());
    let file = File::create(folder.path().join("selections.h5"))?;
    for seed in 1000..1000 + 10 * LAYOUTS as u64 {
        writeln!(cases, "[{seed}, {:?}]", exercise::<i32, f64>(&file, folder.path(), seed)?).unwrap();
    }
    file.close()?;
    assert_eq!(judge("check_values", folder.path(), &cases)?, 10 * LAYOUTS);
    Ok(())
}

#[test]
fn libhdf5_lists_the_same_blocks() -> Result<()> {
    let mut cases = String::new();
    for mut dice in (0..500).map(Dice) {
        let shape = dice.shape();
        let steps = dice.steps(&shape);
        let (space, offsets) = combined(&shape, &steps);
        let steps = steps.iter().map(|(operation, axes)| {
            let axes = Vec::from_iter(axes.iter().map(|it| [it.start, it.stride, it.count, it.block]));
            (format!("{operation:?}"), axes)
        });
        let blocks = (0..).map_while(|number| space.block(number)).map(|block| [block.first, block.last]);
        let case = (shape, Vec::from_iter(steps), offsets, Vec::from_iter(blocks), space.encode()?);
        writeln!(cases, "{case:?}").unwrap();
    }
    assert_eq!(judge("check_blocks", tempfile::tempdir()?.path(), &cases)?, 500);
    Ok(())
}
