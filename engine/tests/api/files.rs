use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use h5glass::cache::{Record, Style};
use h5glass::file::{FileCloseDegree, LogFlags};
use h5glass::vfd::LogStyle;
use h5glass::{File, IdType, MinorErrorCode, OpenMode, Result};

use crate::assert_fails;

#[test]
fn each_mode_treats_an_existing_file_as_it_says() -> Result<()> {
    let dir = tempfile::tempdir()?;
    let path = dir.path().join("modes.h5");
    assert_eq!(File::open(&path).unwrap_err().io_kind(), Some(std::io::ErrorKind::NotFound));
    assert_fails!(File::open_rw(&path), "modes.h5");
    File::append(&path)?.create_group("kept")?;
    assert_eq!(File::append(&path)?.member_names()?, ["kept"]);
    assert!(File::create_excl(&path).unwrap_err().contains_minor(MinorErrorCode::FileExists));
    assert_fails!(File::open(&path)?.create_group("more"), "read-only");
    assert!(File::create(&path)?.is_empty());

    std::fs::write(&path, "some other format")?;
    assert!(File::append(&path).unwrap_err().contains_minor(MinorErrorCode::NotHdf5));
    assert_eq!(std::fs::read(&path)?, b"some other format");
    Ok(())
}

#[test]
fn a_second_open_shares_the_first() -> Result<()> {
    let dir = tempfile::tempdir()?;
    let path = dir.path().join("twice.h5");
    let (writer, reader) = (File::create(&path)?, File::open(&path)?);
    writer.create_group("unflushed")?;
    assert!(reader.link_exists("unflushed"));
    assert_eq!(writer.loc_info()?.fileno, reader.loc_info()?.fileno);
    assert_ne!(writer.id(), reader.id());
    assert!(File::create(&path).is_err());
    drop((writer, reader));
    let _reader = File::open(&path)?;
    assert!(File::open_rw(&path).is_err());
    Ok(())
}

#[test]
fn a_swmr_reader_may_come_before_its_own_process_starts_swmr() -> Result<()> {
    let dir = tempfile::tempdir()?;
    let path = dir.path().join("live.h5");
    let writer = File::with_options().with_fapl(|it| it.libver_v110()).create(&path)?;
    let written = writer.new_dataset::<i32>().shape(0..).create("data")?;
    let early = File::open_as(&path, OpenMode::ReadSWMR)?.dataset("data")?;
    writer.start_swmr()?;
    let late = File::open_as(&path, OpenMode::ReadSWMR)?.dataset("data")?;
    written.append(&[7])?;
    writer.flush()?;
    for followed in [early, late] {
        followed.refresh()?;
        assert_eq!(followed.read_raw::<i32>()?, [7]);
    }
    Ok(())
}

#[test]
fn the_close_degree_decides_what_happens_to_open_objects() -> Result<()> {
    let dir = tempfile::tempdir()?;
    for degree in [FileCloseDegree::Weak, FileCloseDegree::Semi, FileCloseDegree::Strong] {
        let path = dir.path().join(format!("{degree:?}.h5"));
        let file = File::with_options().with_fapl(|access| access.fclose_degree(degree)).create(&path)?;
        let group = file.create_group("open")?;
        assert_eq!(file.close().is_err(), degree == FileCloseDegree::Semi);
        let lives = degree != FileCloseDegree::Strong;
        assert_eq!((group.is_valid(), group.create_group("later").is_ok()), (lives, lives));
        drop(group);
        assert_eq!(File::open(&path)?.link_exists("open/later"), lives);
    }
    Ok(())
}

#[test]
fn handles_know_what_they_are() -> Result<()> {
    fn shareable<T: Send + Sync + std::panic::UnwindSafe>(_: &T) {}
    let file = File::in_memory()?;
    let dataset = file.new_dataset::<u8>().create("a/b")?;
    let clone = dataset.clone();
    shareable(&dataset);
    assert_eq!((clone.id(), clone.refcount(), clone.id_type()), (dataset.id(), 2, IdType::H5I_DATASET));
    assert_ne!(file.dataset("a/b")?.id(), dataset.id());
    assert!(dataset.as_container().is_ok() && dataset.as_group().is_err() && file.as_group().is_ok());
    assert!(file.group("/")?.as_file().is_err() && dataset.file()?.as_file().is_ok());
    assert_eq!(format!("{:?}", file.group("a")?), "<HDF5 group: \"/a\" (1 member)>");
    assert_eq!(h5glass::sync::sync(|| h5glass::sync::sync(|| 7)), 7);
    Ok(())
}

#[test]
fn a_file_goes_to_bytes_and_back() -> Result<()> {
    let file = File::with_options()
        .with_fapl(|access| access.core())
        .with_fcpl(|new| new.userblock(512))
        .create("x")?;
    file.write_userblock(b"#!/bin/sh\n")?;
    assert_fails!(file.write_userblock(&[0; 513]), "512");
    file.new_dataset_builder().with_data(&[1, 2, 3]).create("data")?;
    let bytes = file.to_bytes()?;
    assert!(bytes.starts_with(b"#!/bin/sh\n"));

    let streamed = File::from_reader(std::io::Cursor::new(bytes.clone()))?;
    assert_eq!(streamed.dataset("data")?.read_raw::<i32>()?, [1, 2, 3]);
    assert_eq!(streamed.read_userblock()?, bytes[..512]);
    assert!(streamed.is_read_only());
    let copy = File::from_bytes(bytes)?;
    copy.unlink("data")?;
    assert!(copy.is_empty() && !file.is_empty());
    Ok(())
}

#[test]
fn a_file_from_bytes_names_no_other_file() -> Result<()> {
    let dir = tempfile::tempdir()?;
    let target = dir.path().join("secret.h5");
    File::create(&target)?.create_group("inside")?;
    let file = File::create(dir.path().join("links.h5"))?;
    file.link_external(&target.to_string_lossy(), "/inside", "out")?;
    assert!(file.group("out")?.filename().ends_with("secret.h5"));
    assert!(File::from_bytes(file.to_bytes()?)?.group("out").is_err());
    Ok(())
}

#[test]
fn logs_are_written_and_can_be_paused() -> Result<()> {
    let dir = tempfile::tempdir()?;
    let at = |name: &str| dir.path().join(name);
    let events = Arc::new(AtomicUsize::new(0));
    let counter = Arc::clone(&events);
    let mut builder = File::with_options();
    builder.fapl().core().driver_log(at("io.log"), LogFlags::LOC_WRITE, LogStyle::Compatible);
    builder.fapl().cache_log(at("cache.trace"), Style::Trace);
    builder.fapl().mdc_log_options(true, &at("cache.json").to_string_lossy(), false);
    builder.fapl().cache_sink(move |_: &Record<'_>| _ = counter.fetch_add(1, Ordering::Relaxed));
    let file = builder.create("logged")?;
    let inserts =
        || Ok::<_, std::io::Error>(std::fs::read_to_string(at("cache.json"))?.matches("\"insert\"").count());

    file.create_group("before")?;
    file.start_mdc_logging()?;
    file.create_group("during")?;
    file.stop_mdc_logging()?;
    let during = inserts()?;
    file.create_group("after")?;
    assert_fails!(file.stop_mdc_logging(), "not running");
    assert!(!file.cache_dump().to_string().is_empty());
    file.close()?;

    assert_eq!((during, inserts()?), (1, 1));
    assert!(std::fs::read_to_string(at("cache.trace"))?.matches("H5AC_insert_entry").count() >= 4);
    assert!(std::fs::read_to_string(at("io.log"))?.contains("(H5FD_MEM_OHDR) Written"));
    assert!(events.load(Ordering::Relaxed) > 4);
    Ok(())
}

#[test]
fn the_low_bound_follows_the_file_on_request() -> Result<()> {
    let dir = tempfile::tempdir()?;
    let path = dir.path().join("live.h5");
    File::with_options().with_fapl(|it| it.libver_v110()).create(&path)?.close()?;
    assert_fails!(File::open_rw(&path)?.start_swmr(), "low version bound");
    File::with_options().with_fapl(|it| it.libver_follows_file(true)).open_rw(&path)?.start_swmr()
}

#[test]
fn only_datasets_have_times_in_the_earliest_format() -> Result<()> {
    let file =
        File::with_options().with_fapl(|it| it.core_filebacked(false).libver_earliest()).create("times")?;
    file.new_dataset::<u8>().obj_track_times(true).create("parent/data")?;
    file.create_group("group")?;
    for (path, has_time) in [("/", false), ("group", false), ("parent", false), ("parent/data", true)] {
        let info = file.object_info(path)?;
        assert_eq!(info.mtime.max(info.ctime) > 0, has_time, "{path}");
    }
    Ok(())
}
