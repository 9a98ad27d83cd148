use std::fs;
use std::path::Path;

use h5glass::file::PathPolicy;
use h5glass::{File, Result};

use crate::assert_fails;

/// Makes `inner/main.h5`, which names the files of each of the two folders in all three ways.
fn make(outer: &Path) -> Result<()> {
    let inner = outer.join("inner");
    fs::create_dir(&inner)?;
    let main = File::create(inner.join("main.h5"))?;
    for (place, folder, relative) in [("in", &*inner, "in.h5"), ("out", outer, "../out.h5")] {
        File::create(inner.join(relative))?.new_dataset_builder().with_data(&[7_u8]).create("data")?;
        let raw = folder.join("data.raw");
        fs::write(&raw, [7])?;
        main.link_external(relative, "data", &format!("{place}-link"))?;
        let new = || main.new_dataset::<u8>().shape(1);
        new().virtual_map(relative, "data", 1, .., 1, ..).create(&*format!("{place}-virtual"))?;
        new().external(&raw.to_string_lossy(), 0, 1).create(&*format!("{place}-raw"))?;
    }
    main.new_dataset::<u8>()
        .shape(1)
        .fill_value(9_u8)
        .virtual_map("none.h5", "data", 1, .., 1, ..)
        .create("lost")?;
    main.close()
}

fn read(file: &File, place: &str) -> [Result<Vec<u8>>; 3] {
    ["link", "virtual", "raw"].map(|way| file.dataset(&format!("{place}-{way}"))?.read_raw())
}

fn open(path: &Path, policy: &PathPolicy) -> Result<File> {
    File::with_options().with_fapl(|access| access.path_policy(policy.clone())).open(path)
}

#[test]
fn the_policy_decides_which_files_may_be_named() -> Result<()> {
    let outer = tempfile::tempdir()?;
    make(outer.path())?;
    let path = outer.path().join("inner/main.h5");
    let within = PathPolicy::Within(outer.path().join("inner"));
    let judge = |file: File, allowed: [bool; 2]| {
        for (place, is_allowed) in ["in", "out"].into_iter().zip(allowed) {
            for result in read(&file, place) {
                match is_allowed {
                    true => assert_eq!(result.unwrap(), [7]),
                    false => assert_fails!(result, "path policy"),
                }
            }
        }
    };
    judge(File::open(&path)?, [true, true]);
    judge(open(&path, &within)?, [true, false]);
    judge(open(&path, &PathPolicy::Deny)?, [false, false]);
    judge(File::from_bytes(fs::read(&path)?)?, [false, false]);
    judge(File::from_reader(fs::File::open(&path)?)?, [false, false]);
    assert_eq!(open(&path, &within)?.dataset("lost")?.read_raw::<u8>()?, [9]);
    let _first = File::open(&path)?;
    assert_fails!(open(&path, &within), "already open with another path policy");
    Ok(())
}

#[cfg(unix)]
#[test]
fn a_symbolic_link_does_not_lead_out_and_a_pipe_is_not_opened() -> Result<()> {
    let outer = tempfile::tempdir()?;
    make(outer.path())?;
    let inner = outer.path().join("inner");
    for (name, target) in [("in.h5", "../out.h5"), ("data.raw", "../data.raw")] {
        fs::remove_file(inner.join(name))?;
        std::os::unix::fs::symlink(target, inner.join(name))?;
        fs::remove_file(inner.join(target))?;
        assert!(std::process::Command::new("mkfifo").arg(inner.join(target)).status()?.success());
    }
    for (policy, words) in
        [(PathPolicy::Within(inner.clone()), "path policy"), (PathPolicy::Any, "is a pipe")]
    {
        for result in read(&open(&inner.join("main.h5"), &policy)?, "in") {
            assert_fails!(result, words);
        }
    }
    Ok(())
}
