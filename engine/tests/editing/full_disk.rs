//! Deleting works on a disk that has no room for a redo record, and survives a crash there too.

use std::sync::Arc;

use h5glass::{File, FileBuilder, Result};

use crate::disk::{Disk, State};
use crate::settings::Settings;
use crate::soundness::assert_valid;

const LEN: usize = 20_000;

fn on(disk: &Arc<Disk>, low_bound: usize) -> FileBuilder {
    let mut builder = Settings { low_bound, ..Settings::default() }.builder();
    builder.fapl().custom_driver(disk.clone());
    builder
}

fn assert_holds(file: &File, numbers: impl Iterator<Item = u8>) -> Result<()> {
    for number in numbers {
        assert_eq!(file.dataset(&number.to_string())?.read_raw::<u8>()?, [number; LEN]);
    }
    Ok(())
}

fn delete_one(low_bound: usize, count: u8, victim: u8, has_pages: bool) -> Result<()> {
    let disk = Disk::holding(Vec::new());
    let file = on(&disk, low_bound).create("disk")?;
    for number in 0..count {
        file.new_dataset_builder()
            .with_data(&[number; LEN])
            .create(&*number.to_string())?
            .set_attr_str("unit", "m")?;
    }
    file.close()?;
    let (before, others) = (disk.state().bytes.clone(), || (0..count).filter(|&number| number != victim));

    let disk = Disk::holding(before.clone());
    disk.state().is_full = true;
    disk.state().has_pages = has_pages;
    let file = on(&disk, low_bound).open_rw("disk")?;
    file.unlink(&victim.to_string())?;
    file.flush()?;
    file.new_dataset_builder().with_data(&[7u8; LEN / 2]).create("in its place")?;
    file.unlink("in its place")?;
    file.close()?;
    let State { bytes: after, events, .. } = std::mem::take(&mut *disk.state());
    assert_valid(&after, &"after deleting");
    assert!(
        (count, victim) != (3, 2) || after.len() < before.len() - LEN / 2,
        "{} bytes are left",
        after.len()
    );
    assert!(!File::from_bytes(after)?.link_exists(&victim.to_string()));

    let mut bytes = before;
    for event in events {
        let mut torn = bytes.clone();
        if has_pages { event.torn_between_pages(1) } else { event.torn(11) }.apply(&mut torn);
        event.apply(&mut bytes);
        for state in [torn, bytes.clone()] {
            let file = File::from_bytes(state)?;
            assert_holds(&file, others())?;
            if file.dataset(&victim.to_string()).is_ok() {
                assert_holds(&file, [victim].into_iter())?;
            }
        }
    }
    Ok(())
}

#[test]
fn deleting_a_dataset_frees_space_on_a_full_disk() {
    for low_bound in [0, 1, 5] {
        for (count, victim) in [(3, 0), (3, 2), (30, 7), (30, 29)] {
            for has_pages in [false, true] {
                let deleted = delete_one(low_bound, count, victim, has_pages);
                deleted
                    .unwrap_or_else(|error| panic!("{:?}: {error}", (low_bound, count, victim, has_pages)));
            }
        }
    }
}

#[test]
fn adding_fails_there_and_leaves_the_last_commit() -> Result<()> {
    let disk = Disk::holding(Vec::new());
    let file = on(&disk, 1).create("disk")?;
    file.new_dataset_builder().with_data(&[0u8; LEN]).create("0")?;
    file.close()?;
    disk.state().is_full = true;
    let file = on(&disk, 1).open_rw("disk")?;
    file.set_attr("small", &[1])?;
    assert_eq!(file.close().unwrap_err().io_kind(), Some(std::io::ErrorKind::StorageFull));
    let file = File::from_bytes(disk.state().bytes.clone())?;
    assert!(file.attr_names()?.is_empty());
    assert_holds(&file, 0..1)
}

#[test]
fn a_failed_write_to_the_user_block_poisons_the_file() -> Result<()> {
    let disk = Disk::holding(Vec::new());
    let file = on(&disk, 1).with_fcpl(|it| it.userblock(512)).create("disk")?;
    let next = disk.state().events.len();
    disk.state().failing = Some(next);
    assert!(file.write_userblock(b"header").is_err() && file.close().is_err());
    Ok(())
}

#[test]
fn a_drop_that_loses_changes_says_so_on_standard_error() -> Result<()> {
    const NAME: &str = "full_disk::a_drop_that_loses_changes_says_so_on_standard_error";
    if std::env::var_os("H5GLASS_TEST_VICTIM").is_some() {
        let disk = Disk::holding(Vec::new());
        let file = on(&disk, 1).create("run\u{1b}.h5")?;
        disk.state().is_full = true;
        return file.create_group("lost").map(drop);
    }
    let mut victim = std::process::Command::new(std::env::current_exe()?);
    let output = victim.args(["--exact", NAME]).env("H5GLASS_TEST_VICTIM", "").output()?;
    let said = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.success() && said.starts_with("h5glass: closing \"run"), "{said}");
    assert!(said.contains("no storage space") && !said.contains('\u{1b}'), "{said}");
    Ok(())
}
