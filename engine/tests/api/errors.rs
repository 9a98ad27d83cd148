//! Errors as data.

use std::error::Error as _;
use std::io;

use h5glass::file::PathPolicy;
use h5glass::types::VarLenUnicode;
use h5glass::{Error, ErrorKind, File, Result};

#[track_caller]
fn kind<T>(result: Result<T>) -> ErrorKind {
    result.map(drop).expect_err("it should fail").kind()
}

#[test]
fn each_cause_has_its_kind() -> Result<()> {
    let dir = tempfile::tempdir()?;
    let path = dir.path().join("kinds.h5");
    let file = File::create(&path)?;
    let data = file.new_dataset::<i32>().shape(4).chunk(2).create("data")?;
    file.link_external("other.h5", "/", "outside")?;
    assert_eq!(kind(file.dataset("a/b")), ErrorKind::NotFound);
    assert_eq!(kind(file.attr("a")), ErrorKind::NotFound);
    assert_eq!(kind(file.create_group("data")), ErrorKind::AlreadyExists);
    assert_eq!(kind(file.group("data")), ErrorKind::InvalidInput);
    assert_eq!(kind(data.resize(5)), ErrorKind::InvalidInput);
    assert_eq!(kind(data.read_slice_1d::<i32, _>(3..9)), ErrorKind::InvalidInput);
    assert_eq!(kind(data.read_raw::<VarLenUnicode>()), ErrorKind::Conversion);
    assert_eq!(kind(File::create(&path)), ErrorKind::InUse);
    drop(data);
    file.close()?;

    assert_eq!(kind(File::open(&path)?.create_group("new")), ErrorKind::ReadOnly);
    File::create(dir.path().join("other.h5"))?.close()?;
    let alone = File::with_options().with_fapl(|list| list.path_policy(PathPolicy::Deny)).open(&path)?;
    assert_eq!(kind(alone.group("outside")), ErrorKind::Forbidden);
    assert_eq!(kind(File::from_bytes([7; 100])), ErrorKind::NotHdf5);
    assert_eq!(kind(File::from_bytes(&std::fs::read(&path)?[..200])), ErrorKind::Corrupt);
    Ok(())
}

#[test]
fn the_source_is_the_systems_error() {
    let dir = tempfile::tempdir().unwrap();
    let path = dir.path().join("missing.h5");
    let (error, expected) = (File::open(&path).unwrap_err(), std::fs::File::open(&path).unwrap_err());
    let source = error.source().unwrap().downcast_ref::<io::Error>().unwrap();
    assert_eq!((error.kind(), source.kind()), (ErrorKind::Io, expected.kind()));
    assert_eq!(source.raw_os_error(), expected.raw_os_error());
    assert!(File::from_bytes([7; 100]).unwrap_err().source().is_none());

    fn crosses_threads_and_panics<T: Send + Sync + Clone + std::panic::UnwindSafe>(_: T) {}
    crosses_threads_and_panics(error);
}

#[test]
fn no_name_steers_the_terminal() -> Result<()> {
    let (name, shown) = ("ø\x1b[2J\u{9b}\u{202e}\u{200f}\n", r"ø\u{1b}[2J\u{9b}\u{202e}\u{200f}\n");
    let group = File::in_memory()?.create_group(name)?;
    let errors = [
        File::open(name).unwrap_err(),
        group.attr("missing").unwrap_err(),
        group.as_dataset().unwrap_err(),
        Error::from(name),
    ];
    for error in errors {
        let frames = error.stack().map_or(String::new(), |stack| stack.detail().unwrap());
        let message = format!("{error} {error:?} {frames}");
        assert!(message.contains(shown) && !message.contains(['\x1b', '\u{202e}', '\n']), "{message:?}");
    }
    Ok(())
}

#[test]
fn a_name_that_is_missing_from_dense_storage_leaves_the_file_writable() -> Result<()> {
    let path = tempfile::NamedTempFile::new()?.into_temp_path();
    let file = File::with_options().with_fapl(|list| list.libver_latest()).create(&path)?;
    for number in 0..30 {
        file.new_attr::<u8>().create(format!("a{number}").as_str())?;
        file.create_group(&format!("g{number}"))?;
    }
    assert_eq!(kind(file.delete_attr("none")), ErrorKind::NotFound);
    assert_eq!(kind(file.unlink("none")), ErrorKind::NotFound);
    assert_eq!(kind(file.relink("none", "other")), ErrorKind::NotFound);
    file.attr("a7")?.write_scalar(&7u8)?;
    file.close()?;
    assert_eq!(File::open(&path)?.attr("a7")?.read_scalar::<u8>()?, 7);
    Ok(())
}
