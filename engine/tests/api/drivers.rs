use std::sync::Arc;

use h5glass::plist::FileAccessBuilder;
use h5glass::vfd::Core;
use h5glass::{File, FileBuilder, Result};

use crate::assert_fails;

fn with(choose: impl Fn(&mut FileAccessBuilder) -> &mut FileAccessBuilder) -> FileBuilder {
    File::with_options().with_fapl(choose).clone()
}

/// Creates, edits and reads a file, and returns the names and sizes of what that left on disk.
fn exercise(builder: &FileBuilder, name: &str) -> Result<Vec<(String, u64)>> {
    let dir = tempfile::tempdir()?;
    let path = dir.path().join(name);
    let numbers = Vec::from_iter(0..5000u32);
    builder.create(&path)?.new_dataset_builder().with_data(&[0u8; 90_000]).create("replaced")?;
    let file = builder.create(&path)?;
    file.new_dataset_builder().with_data(&numbers).create("flat")?.set_attr_str("note", "heap")?;
    file.close()?;
    let file = builder.open_rw(&path)?;
    file.new_dataset_builder().with_data(&numbers).chunk(700).deflate(1).create("more/chunked")?;
    file.flush()?;
    file.dataset("more/chunked")?.write_slice(&[9], 0..1)?;
    file.new_dataset_builder().with_data(&numbers).create("gone")?;
    file.unlink("gone")?;
    file.close()?;

    let file = builder.open(&path)?;
    assert_eq!(file.member_names()?, ["flat", "more"]);
    assert_eq!(file.dataset("flat")?.read_raw::<u32>()?, numbers);
    assert_eq!(file.dataset("flat")?.attr("note")?.read_string()?, "heap");
    assert_eq!(file.dataset("more/chunked")?.read_raw::<u32>()?, [&[9], &numbers[1..]].concat());
    let mut found = Vec::new();
    for entry in std::fs::read_dir(&dir)? {
        let entry = entry?;
        found.push((entry.file_name().to_string_lossy().into_owned(), entry.metadata()?.len()));
    }
    found.sort();
    Ok(found)
}

#[test]
fn single_file_drivers_write_files_of_one_size() -> Result<()> {
    let expected = exercise(&with(|access| access.sec2()), "one.h5")?;
    assert_eq!(exercise(&with(|access| access.stdio()), "one.h5")?, expected);
    assert_eq!(exercise(&with(|access| access.core_filebacked(true)), "one.h5")?, expected);
    assert_eq!(exercise(&with(|access| access.direct_options(4096, 4096, 8192)), "one.h5")?, expected);
    Ok(())
}

#[test]
fn a_family_has_full_members_and_a_last() -> Result<()> {
    let members = exercise(&with(|access| access.family_options(4096)), "part-%03d.h5")?;
    let (last, full) = members.split_last().unwrap();
    assert!(full.len() > 5 && full.iter().all(|member| member.1 == 4096) && last.1 <= 4096, "{members:?}");
    assert_eq!(full[0].0, "part-000.h5");

    let dir = tempfile::tempdir()?;
    let pattern = dir.path().join("f%d.h5");
    with(|access| access.family_options(1024)).create(&pattern)?.set_attr("big", &[1u8; 3000])?;
    assert_eq!(with(|access| access.family()).open(&pattern)?.attr("big")?.size(), 3000);
    assert_fails!(with(|access| access.family_options(2048)).open(&pattern), "1024");
    assert!(File::open(dir.path().join("f0.h5")).is_err());
    assert_fails!(with(|access| access.family()).create(dir.path().join("plain.h5")), "number field");
    Ok(())
}

#[test]
fn split_and_multi_keep_raw_data_apart() -> Result<()> {
    let split = exercise(&with(|access| access.split()), "set")?;
    assert_eq!((split[0].0.as_str(), split[1].0.as_str()), ("set.meta", "set.raw"));
    assert!(split[0].1 < 10_000 && split[1].1 > 20_000, "{split:?}");
    let multi = exercise(&with(|access| access.multi()), "set")?;
    assert_eq!((multi.len(), multi[4].0.as_str()), (6, "set-r.h5"));
    assert!(multi[4].1 > 20_000 && multi[5].1 < 1000, "{multi:?}");
    Ok(())
}

#[test]
fn a_users_driver_gets_all_the_bytes() -> Result<()> {
    let memory = Arc::new(Core::new());
    with(|access| access.custom_driver(memory.clone())).create("label")?.create_group("mine")?;
    let image = with(|access| access.core_image(memory.to_bytes()));
    assert_eq!(image.open("label")?.member_names()?, ["mine"]);
    Ok(())
}
