//! Elements that point at one heap object, as some of libhdf5's copies do.

use h5glass::types::VarLenUnicode;
use h5glass::{File, RegionReference, Result};

use crate::libhdf5;

const WORDS: [&str; 4] = ["alpha", "beta", "gamma", "delta"];

/// Makes a change to a file with copies, and then puts other objects wherever there is room.
fn after(change: impl FnOnce(&File) -> Result<()>, check: impl Fn(&File) -> Result<()>) -> Result<()> {
    let path = tempfile::NamedTempFile::new()?.into_temp_path();
    libhdf5("shared_heap_objects", &[&path], "");
    let mut change = Some(change);
    for turn in ["first", "second"] {
        let file = File::open_rw(&path)?;
        change.take().map_or(Ok(()), |change| change(&file))?;
        file.flush()?;
        file.new_dataset::<VarLenUnicode>().shape(40).create(turn)?.write_strings(&["wrong"; 40])?;
        check(&file)?;
        file.close()?;
    }
    assert_eq!(h5glass::inspect::check_bytes(&std::fs::read(&path)?)?.error_count(), 0);
    check(&File::open(&path)?)
}

fn check_copy(file: &File) -> Result<()> {
    assert_eq!(file.dataset("group/copy")?.read_strings()?, WORDS);
    Ok(())
}

/// Releases so much that a sweep is due before the file closes.
fn churn(file: &File) -> Result<()> {
    let churn = file.new_dataset::<VarLenUnicode>().shape(1).chunk(1).create(None)?;
    (0..4).try_for_each(|_| churn.write_str(&"x".repeat(200_000)))
}

#[test]
fn a_copied_chunk_outlives_every_change_to_its_original() -> Result<()> {
    after(|file| file.unlink("text"), check_copy)?;
    after(|file| file.dataset("text")?.resize(1), check_copy)?;
    after(|file| file.dataset("text")?.write_strings(&["other"; 4]).and_then(|()| churn(file)), check_copy)
}

#[test]
fn a_copy_that_is_only_open_counts() -> Result<()> {
    let change = |file: &File| {
        let group = file.group("group")?;
        ["group", "text"].into_iter().try_for_each(|name| file.unlink(name))?;
        churn(file)?;
        file.link_object(&group, "group", &h5glass::plist::LinkCreate::try_new()?)
    };
    after(change, check_copy)
}

#[test]
fn both_users_can_go() -> Result<()> {
    after(|file| ["group", "text"].into_iter().try_for_each(|name| file.unlink(name)), |_| Ok(()))
}

#[test]
fn a_dataset_may_repeat_its_own_chunk_of_nested_sequences() -> Result<()> {
    let check = |file: &File| {
        assert_eq!(
            format!("{:?}", file.dataset("nested")?.read_values(..)?),
            "[VarLen([VarLen([Integer(1), Integer(2), Integer(3)]), VarLen([Integer(4), Integer(5)])])]"
        );
        Ok(())
    };
    after(|file| file.dataset("nested")?.resize(1), check)
}

#[test]
fn a_copied_region_reference_outlives_its_original() -> Result<()> {
    let check = |file: &File| {
        let region = file.dataset("regions copy")?.read_scalar::<RegionReference>()?;
        assert_eq!(region.dereference(file)?.1.selection_size(), 2);
        Ok(())
    };
    after(|file| file.unlink("regions"), check)?;
    after(|file| file.dataset("regions")?.write_scalar(&file.dataset("text")?.region_reference(..3)?), check)
}

#[test]
fn strings_that_no_other_chunk_has_are_freed() -> Result<()> {
    let (path, strings) = (tempfile::NamedTempFile::new()?.into_temp_path(), vec!["x".repeat(100); 100]);
    File::create(&path)?.new_dataset::<VarLenUnicode>().shape(100).chunk(10).create("text")?;
    for _ in 0..50 {
        File::open_rw(&path)?.dataset("text")?.write_strings(&strings)?;
    }
    let file = File::open_rw(&path)?;
    assert!(file.size() < 50_000, "{} bytes after 50 opens", file.size());
    (0..300).try_for_each(|_| file.dataset("text")?.write_strings(&strings))?;
    assert!(file.size() < 600_000, "{} bytes after 3 MB of strings", file.size());
    Ok(())
}

#[test]
fn a_deleted_dataset_s_chunked_strings_are_freed() -> Result<()> {
    let (path, strings) = (tempfile::NamedTempFile::new()?.into_temp_path(), vec!["x".repeat(100); 100]);
    for turn in 0..200 {
        let file = if turn == 0 { File::create(&path)? } else { File::open_rw(&path)? };
        (turn > 0).then(|| file.unlink("text")).transpose()?;
        file.new_dataset::<VarLenUnicode>().shape(100).chunk(10).create("text")?.write_strings(&strings)?;
        file.close()?;
        assert!(path.metadata()?.len() < 60_000, "{} bytes in turn {turn}", path.metadata()?.len());
    }
    Ok(())
}
