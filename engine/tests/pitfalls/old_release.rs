//! libhdf5 1.8 edits our files. `H5GLASS_LIBHDF5_18` names the folder that it is installed in.

use std::path::{Path, PathBuf};
use std::process::Command;

use h5glass::{File, Result};

fn add_group_with_1_8(file: &Path, name: &str) -> Result<()> {
    let folder = PathBuf::from(std::env::var_os("H5GLASS_LIBHDF5_18").expect("H5GLASS_LIBHDF5_18 is set"));
    let output = Command::new(folder.join("bin/h5mkgrp")).arg(file).arg(name).output()?;
    assert!(output.status.success(), "{name}: {}", String::from_utf8_lossy(&output.stderr));
    File::open(file)?.group(name)?;
    let report = h5glass::inspect::check_bytes(&std::fs::read(file)?)?;
    assert_eq!(report.error_count(), 0, "{name}: {:?}", report.problems());
    Ok(())
}

#[test]
fn both_take_turns_at_a_crowded_group() -> Result<()> {
    let folder = tempfile::tempdir()?;
    let (path, mut links) = (folder.path().join("crowded.h5"), Vec::new());
    File::create(&path)?.close()?;
    for (turn, count) in [9, 1, 40, 0, 900, 2].into_iter().enumerate() {
        let file = File::open_rw(&path)?;
        for number in 0..count {
            links.push(format!("{turn}.{number}{}", "-".repeat(number % 7)));
            file.link_soft("/", &links[links.len() - 1])?;
        }
        // Holes of many lengths, and several of each.
        for name in links.extract_if(.., |name| turn > 1 && name.contains(&format!("{turn}-"))) {
            file.unlink(&name)?;
        }
        file.close()?;
        add_group_with_1_8(&path, &format!("/theirs {turn}"))?;
        assert_eq!(File::open(&path)?.len() as usize, links.len() + turn + 1);
    }
    Ok(())
}

#[test]
fn an_edit_mends_a_group_of_the_first_release() -> Result<()> {
    let path = tempfile::NamedTempFile::new()?.into_temp_path();
    std::fs::write(&path, include_bytes!("../stored/releases/12e534c/superblock2.h5"))?;
    let file = File::open_rw(&path)?;
    file.link_soft("/", "crowded/ours")?;
    file.unlink("ordered/m0")?;
    file.close()?;
    ["/crowded/theirs", "/ordered/theirs"].into_iter().try_for_each(|name| add_group_with_1_8(&path, name))
}
