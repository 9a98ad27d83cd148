//! Which files a file may name.

use std::fs;
use std::path::Path;

use h5glass::file::PathPolicy;
use h5glass::plist::DatasetAccess;
use h5glass::{Dataset, ErrorKind, File, Result};

use crate::{assert_fails, map_whole};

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
    judge(open(&path, &PathPolicy::Any)?, [true, true]);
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

/// Adds `data`, whose bytes are in the plain file `raw`.
fn name_storage(file: &File, raw: impl AsRef<Path>) -> Result<Dataset> {
    file.new_dataset::<i32>().shape(1).external(raw.as_ref().to_str().unwrap(), 0, 4).create("data")
}

#[track_caller]
fn assert_refused(dataset: Result<Dataset>) {
    let dataset = dataset.unwrap();
    for error in [dataset.read_raw::<i32>().unwrap_err(), dataset.write_raw(&[0]).unwrap_err()] {
        assert!(error.kind() == ErrorKind::Forbidden && error.to_string().contains("path_policy"), "{error}");
    }
}

#[test]
fn by_default_only_the_program_may_name_storage_outside_the_folder() -> Result<()> {
    let outer = tempfile::tempdir()?;
    let (inner, secret) = (outer.path().join("inner"), outer.path().join("secret"));
    fs::create_dir(&inner)?;
    let file = File::create(inner.join("named.h5"))?;
    name_storage(&file, &secret)?.write_raw(&[7])?;
    assert_eq!(file.dataset("data")?.read_raw::<i32>()?, [7]);
    file.close()?;
    assert_eq!(name_storage(&File::in_memory()?, &secret)?.read_raw::<i32>()?, [7]);

    // The file that leads there lies in the folder of the secret, which is no help.
    let main = File::create(outer.path().join("main.h5"))?;
    main.link_external("inner/named.h5", "data", "link")?;
    assert_refused(main.dataset("link"));
    assert_refused(map_whole(&main, "virtual", "inner/named.h5", 1));

    let (named, copy) = (File::open_rw(inner.join("named.h5"))?, File::create(inner.join("copy.h5"))?);
    let data = named.dataset("data")?;
    assert_refused(named.dataset("data"));
    data.copy_to(&copy, "copied")?;
    assert_refused(copy.dataset("copied"));
    assert_refused(copy.new_dataset::<i32>().set_dcpl(&data.dcpl()?).shape(1).create("alike"));
    drop(data);

    let prefix = DatasetAccess::build().efile_prefix(outer.path().to_str().unwrap()).finish()?;
    assert_eq!(named.dataset_with("data", &prefix)?.read_raw::<i32>()?, [7]);
    main.close()?;
    named.close()?;
    assert_eq!(
        open(&outer.path().join("main.h5"), &PathPolicy::Any)?.dataset("virtual")?.read_raw::<i32>()?,
        [7]
    );
    Ok(())
}

#[cfg(unix)]
#[test]
fn no_spelling_of_a_name_leads_out_of_the_folder_or_the_prefix() -> Result<()> {
    let outer = tempfile::tempdir()?;
    let inner = outer.path().join("inner");
    fs::create_dir_all(inner.join("below"))?;
    fs::create_dir(outer.path().join("inner2"))?;
    for name in ["secret", "inner2/secret", "inner/below/raw"] {
        fs::write(outer.path().join(name), 7_i32.to_ne_bytes())?;
    }
    for (link, target) in
        [("up", ".."), ("alias", "../secret"), ("dangling", "../new"), ("near", "below/raw")]
    {
        std::os::unix::fs::symlink(target, inner.join(link))?;
    }
    let list = DatasetAccess::build().efile_prefix("${ORIGIN}").finish()?;
    let named = |name: &str| {
        name_storage(&File::create(inner.join("main.h5"))?, name)?;
        File::open_rw(inner.join("main.h5"))?.dataset_with("data", &list)
    };
    for name in [
        "../secret",
        "../new",
        "../inner2/secret",
        "below/../../secret",
        "up/secret",
        "up/new",
        "alias",
        "dangling",
        "none/../../secret",
    ] {
        assert_refused(named(name));
    }
    assert!(!outer.path().join("new").exists());
    for name in ["below/raw", "near", "up/inner/below/raw"] {
        assert_eq!(named(name)?.read_raw::<i32>()?, [7]);
    }
    named("below/new")?.write_raw(&[1])
}

#[test]
fn a_refusal_never_turns_into_fill_values() -> Result<()> {
    let outer = tempfile::tempdir()?;
    make(outer.path())?;
    let (inner, path) = (outer.path().join("inner"), outer.path().join("inner/main.h5"));
    let file = File::open_rw(&path)?;
    map_whole(&file, "absolute", outer.path().join("out.h5").to_str().unwrap(), 1)?;
    map_whole(&file, "moved", "/no/such/folder/in.h5", 1)?;
    map_whole(&file, "by-prefix", "out.h5", 1)?;
    map_whole(&file, "absent", "../none.h5", 1)?;
    file.close()?;
    let read = |within: &Path, name, prefix| {
        let list = DatasetAccess::build().virtual_prefix(prefix).finish()?;
        open(&path, &PathPolicy::Within(within.into()))?.dataset_with(name, &list)?.read_raw::<i32>()
    };
    assert_eq!(read(&inner, "moved", "")?, [7]);
    assert_fails!(read(&inner, "out-virtual", "${ORIGIN}/empty"), "path policy");
    assert_fails!(read(&inner, "by-prefix", "${ORIGIN}.."), "path policy");
    assert_fails!(read(&inner, "absent", ""), "path policy");
    assert_fails!(read(&inner.join("misspelt"), "in-virtual", ""), "path policy");
    // Neither does it turn into the values of a namesake.
    fs::copy(inner.join("in.h5"), inner.join("out.h5"))?;
    assert_fails!(read(&inner, "absolute", ""), "path policy");
    Ok(())
}

#[cfg(unix)]
#[test]
fn the_environment_sets_the_policy_unless_the_list_does() -> Result<()> {
    let path = Path::new("inner/main.h5");
    let outside = |file: File| read(&file, "out").map(|result| result.is_ok());
    for (text, allowed) in [
        ("", [true, true, false]),
        ("any", [true; 3]),
        ("within:.", [true; 3]),
        ("within:inner", [false; 3]),
        ("deny", [false; 3]),
    ] {
        crate::alone(&format!("export H5GLASS_PATH_POLICY={text}"), || {
            make(&std::env::current_dir()?)?;
            assert_eq!(outside(File::open(path)?), allowed);
            assert_eq!(outside(open(path, &PathPolicy::Any)?), [true; 3]);
            assert_eq!(outside(File::from_bytes(fs::read(path)?)?), [false; 3]);
            Ok(())
        })?;
    }
    let refuses = || {
        assert_fails!(File::create("new.h5"), "H5GLASS_PATH_POLICY", "within:DIR");
        Ok(())
    };
    crate::alone("export H5GLASS_PATH_POLICY=all", refuses).map(drop)
}
