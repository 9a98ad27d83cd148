//! libhdf5's environment variables. Each test runs itself again in a process that has them set.

use std::path::{Path, PathBuf};
use std::process::Command;

use h5glass::{File, Result};

const DIRECTORY: &str = "H5GLASS_TEST_DIRECTORY";

/// The parent's directory, if this is the child.
fn as_child() -> Option<PathBuf> {
    std::env::var_os(DIRECTORY).map(PathBuf::from)
}

fn child_passes(test: &str, directory: &Path, variables: &[(&str, &str)]) -> Result<bool> {
    let mut child = Command::new(std::env::current_exe()?);
    child.args(["--exact", &format!("environment::{test}")]).env(DIRECTORY, directory);
    let output = child.envs(variables.iter().copied()).output()?;
    assert!(String::from_utf8_lossy(&output.stdout).contains("running 1 test"));
    Ok(output.status.success())
}

#[test]
fn driver() -> Result<()> {
    if let Some(directory) = as_child() {
        return File::create(directory.join("new.h5"))?.close();
    }
    for (name, made) in [("split", "new.h5.meta"), ("family", "new-000000.h5"), ("core", "new.h5")] {
        let dir = tempfile::tempdir()?;
        assert!(child_passes("driver", dir.path(), &[("HDF5_DRIVER", name)])?);
        assert!(dir.path().join(made).exists(), "{name}");
        assert!(!child_passes("driver", dir.path(), &[("HDF5_DRIVER", "unheard-of")])?);
    }
    Ok(())
}

#[test]
fn locking() -> Result<()> {
    if let Some(directory) = as_child() {
        return File::open(directory.join("held.h5")).map(drop);
    }
    let dir = tempfile::tempdir()?;
    let _writer = File::create(dir.path().join("held.h5"))?;
    assert!(!child_passes("locking", dir.path(), &[("HDF5_USE_FILE_LOCKING", "TRUE")])?);
    assert!(child_passes("locking", dir.path(), &[("HDF5_USE_FILE_LOCKING", "FALSE")])?);
    Ok(())
}

#[test]
fn prefixes() -> Result<()> {
    if let Some(directory) = as_child() {
        let file = File::open(directory.join("main.h5"))?;
        for name in ["linked", "external", "virtual"] {
            assert_eq!(file.dataset(name)?.read_raw::<u8>()?, [1, 2, 3]);
        }
        return Ok(());
    }
    let dir = tempfile::tempdir()?;
    let away = dir.path().join("away");
    std::fs::create_dir(&away)?;
    std::fs::write(away.join("bytes.bin"), [1, 2, 3])?;
    File::create(away.join("source.h5"))?.new_dataset_builder().with_data(&[1u8, 2, 3]).create("data")?;
    let file = File::create(dir.path().join("main.h5"))?;
    file.link_external("source.h5", "data", "linked")?;
    file.new_dataset::<u8>().shape(3).external("bytes.bin", 0, 3).create("external")?;
    file.new_dataset::<u8>().shape(3).virtual_map("source.h5", "data", 3, .., 3, ..).create("virtual")?;
    file.close()?;

    let away = away.to_string_lossy();
    let all =
        [("HDF5_EXT_PREFIX", &*away), ("HDF5_EXTFILE_PREFIX", &away), ("HDF5_VDS_PREFIX", "${ORIGIN}/away")];
    assert!(child_passes("prefixes", dir.path(), &all)?);
    for left_out in all {
        let rest: Vec<_> = all.into_iter().filter(|&variable| variable != left_out).collect();
        assert!(!child_passes("prefixes", dir.path(), &rest)?, "{left_out:?}");
    }
    Ok(())
}
