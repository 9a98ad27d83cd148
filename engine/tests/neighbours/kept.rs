//! Sources and link targets stay open, and nothing but speed shows it.

use std::fs;
use std::time::Duration;

use h5glass::{File, OpenMode, Result};
use ndarray::s;

use crate::{alone, assert_fails, map_series, map_whole, write_source};

/// A file that has only just changed is not kept, since its times might not show the next change.
fn let_times_settle() {
    std::thread::sleep(Duration::from_millis(60));
}

/// The names of the HDF5 files that this process has descriptors for.
fn open_files() -> Vec<String> {
    let paths =
        fs::read_dir("/proc/self/fd").unwrap().filter_map(|entry| entry.ok()?.path().read_link().ok());
    let mut names: Vec<_> = paths.filter_map(|path| Some(path.file_name()?.to_str()?.to_owned())).collect();
    names.retain(|name| name.ends_with(".h5"));
    names.sort();
    names
}

/// A source whose value is among its metadata, where a stale cache would show.
fn image(value: i32) -> Result<Vec<u8>> {
    let new = File::in_memory()?;
    new.new_dataset_builder().with_data(&[value]).layout(h5glass::dataset::Layout::Compact).create("data")?;
    new.to_bytes()
}

fn reads_so_far() -> u64 {
    let counts = fs::read_to_string("/proc/self/io").unwrap();
    counts.lines().find_map(|line| line.strip_prefix("syscr: ")).unwrap().parse().unwrap()
}

/// Whether another process could open it for writing.
fn is_unlocked(path: &str) -> bool {
    fs::File::open(path).unwrap().try_lock().is_ok()
}

#[test]
fn a_source_stays_open_with_its_chunks() -> Result<()> {
    let test = || {
        let values: Vec<_> = (0..1000).collect();
        let main = File::create("main.h5")?;
        for file in [&File::create("source.h5")?, &main] {
            file.new_dataset_builder().with_data(&values).chunk(1000).deflate(1).create("data")?;
        }
        map_whole(&main, "other", "source.h5", 1000)?;
        map_whole(&main, "own", ".", 1000)?;
        File::create("linked.h5")?.link_external("source.h5", "data", "data")?;
        map_whole(&main, "linked", "linked.h5", 1000)?;
        main.close()?;
        let_times_settle();
        let main = File::open("main.h5")?;
        for name in ["other", "own", "linked"] {
            let dataset = main.dataset(name)?;
            dataset.read_slice_1d::<i32, _>(..1)?;
            let (first, before) = (reads_so_far(), reads_so_far());
            for at in 0..1000 {
                assert_eq!(dataset.read_slice_1d::<i32, _>(at..at + 1)?[0], at as i32);
            }
            assert!(reads_so_far() - before <= before - first + 1, "{name}");
        }
        assert_eq!(open_files(), ["linked.h5", "main.h5", "source.h5"]);
        drop(main);
        assert!(open_files().is_empty());
        Ok(())
    };
    alone(":", test).map(drop)
}

#[test]
fn a_kept_source_is_never_stale_and_never_in_the_way() -> Result<()> {
    let test = || {
        map_whole(&File::create("main.h5")?, "virtual", "source.h5", 1)?;
        for mode in [OpenMode::Read, OpenMode::ReadWrite, OpenMode::ReadSWMR] {
            let dataset = File::open_as("main.h5", mode)?.dataset("virtual")?;
            let expect = |value: i32| -> Result<()> {
                assert_eq!(dataset.read_raw::<i32>()?, [value]);
                let_times_settle();
                assert_eq!(dataset.read_raw::<i32>()?, [value]);
                assert!(value == -1 || open_files() == ["main.h5", "source.h5"] && is_unlocked("source.h5"));
                Ok(())
            };
            expect(-1)?;
            write_source("source.h5", &[1])?;
            expect(1)?;
            File::open_rw("source.h5")?.dataset("data")?.write_raw(&[2])?;
            expect(2)?;
            write_source("./source.h5", &[3])?;
            expect(3)?;
            write_source("new.h5", &[4])?;
            fs::rename("new.h5", "source.h5")?;
            expect(4)?;
            // What another process does.
            for value in [5, 6] {
                let new = File::in_memory()?;
                new.new_dataset_builder().with_data(&vec![0_u8; value * 1000]).create("padding")?;
                new.new_dataset_builder().with_data(&[value as i32]).create("data")?;
                fs::write("source.h5", new.to_bytes()?)?;
                expect(value as i32)?;
                assert_eq!(fs::read("source.h5")?, new.to_bytes()?);
            }
            let writer = fs::File::open("source.h5")?;
            writer.lock()?;
            if mode != OpenMode::ReadSWMR {
                assert_fails!(dataset.read_raw::<i32>(), "unable to lock");
            }
            drop(writer);
            expect(6)?;
            fs::remove_file("source.h5")?;
            expect(-1)?;
        }
        Ok(())
    };
    alone(":", test).map(drop)
}

#[test]
fn a_change_right_after_a_read_is_seen() -> Result<()> {
    let test = || {
        let dataset = map_whole(&File::create("main.h5")?, "virtual", "source.h5", 1)?;
        let images = [image(0)?, image(1)?];
        for round in 0..200 {
            fs::write("source.h5", &images[round % 2])?;
            assert_eq!(dataset.read_raw::<usize>()?, [round % 2]);
        }
        Ok(())
    };
    alone(":", test).map(drop)
}

#[test]
fn threads_that_find_a_source_changed_all_read_the_new_one() -> Result<()> {
    let test = || {
        map_whole(&File::create("main.h5")?, "virtual", "source.h5", 1)?;
        let (dataset, start) = (File::open("main.h5")?.dataset("virtual")?, std::sync::Barrier::new(4));
        for value in 0..100 {
            fs::write("source.h5", image(value)?)?;
            let read = || {
                start.wait();
                assert_eq!(dataset.read_raw::<i32>().unwrap(), [value]);
            };
            std::thread::scope(|scope| (0..4).for_each(|_| _ = scope.spawn(read)));
        }
        Ok(())
    };
    alone(":", test).map(drop)
}

#[test]
fn a_written_source_gives_way_too() -> Result<()> {
    let test = || {
        write_source("source.h5", &[0])?;
        let main = File::create("main.h5")?;
        let dataset = map_whole(&main, "virtual", "source.h5", 1)?;
        dataset.write_raw(&[1])?;
        assert!(!is_unlocked("source.h5"));
        let source = File::open("source.h5")?;
        assert!(source.is_read_only() && source.dataset("data")?.read_raw::<i32>()? == [1]);
        drop(source);
        dataset.write_raw(&[2])?;
        main.flush()?;
        assert_eq!(open_files(), ["main.h5"]);

        // One that the program has open closes when the program says so.
        let source = File::open_rw("source.h5")?;
        dataset.write_raw(&[3])?;
        source.close()?;
        assert_eq!((open_files(), dataset.read_raw::<i32>()?), (vec!["main.h5".to_owned()], vec![3]));
        Ok(())
    };
    alone(":", test).map(drop)
}

#[test]
fn an_idle_source_follows_changes_to_its_dataset() -> Result<()> {
    let file = File::in_memory()?;
    let make =
        |values: &[i32]| file.new_dataset_builder().with_data(values).chunk(2).deflate(1).create("data");
    let dataset = map_whole(&file, "virtual", ".", 2)?;
    let first = || dataset.read_slice_1d::<i32, _>(..1).map(|one| one[0]);
    make(&[1, 1])?;
    assert_eq!(first()?, 1);
    file.dataset("data")?.write_raw(&[2, 2])?;
    assert_eq!(first()?, 2);
    file.unlink("data")?;
    assert_eq!(first()?, -1);
    make(&[3, 3])?;
    assert_eq!(first()?, 3);
    Ok(())
}

#[test]
fn a_swmr_reader_sees_its_sources_grow() -> Result<()> {
    let test = || {
        let create = |name| File::with_options().with_fapl(|it| it.libver_latest()).create(name);
        let (main, other) = (create("main.h5")?, create("other.h5")?);
        let endless = h5glass::Dataspace::try_new(1..)?.select_unlimited(0.., 0)?;
        for (file, name, source) in [(&main, "own", "."), (&other, "other", "other.h5")] {
            file.new_dataset::<i32>().shape(0..).chunk(8).deflate(1).create("data")?;
            let mut list = h5glass::plist::DatasetCreate::build();
            crate::create(
                &main,
                name,
                0..,
                &list.virtual_map_spaces(source, "data", &endless, &endless).finish()?,
            )?;
        }
        main.start_swmr().and(other.start_swmr())?;
        let reader = File::open_as("main.h5", OpenMode::ReadSWMR)?;
        for (file, dataset) in [(&main, reader.dataset("own")?), (&other, reader.dataset("other")?)] {
            for len in 1..4 {
                file.dataset("data")?.append(&[len])?;
                file.flush()?;
                let_times_settle();
                dataset.refresh()?;
                assert_eq!(dataset.read_raw::<i32>()?, Vec::from_iter(1..=len));
            }
        }
        Ok(())
    };
    alone(":", test).map(drop)
}

#[test]
fn two_thousand_sources_fit_a_thousand_descriptors() -> Result<()> {
    const SOURCES: usize = 2000;
    let test = || {
        (0..SOURCES).try_for_each(|number| write_source(format!("{number}.h5"), &[number as i32]))?;
        let make = |number: usize| {
            std::os::unix::fs::symlink(".", format!("way{number}"))?;
            map_series(&File::create(format!("main{number}.h5"))?, &format!("way{number}/%b.h5"), 1)
        };
        let all = (0..5).map(make).collect::<Result<Vec<_>>>()?;
        for (number, series) in all.iter().enumerate() {
            for row in number * 400..(number + 1) * 400 {
                assert_eq!(series.read_slice_1d::<usize, _>(s![row, ..])?[0], row);
            }
        }
        all[0].write_raw(&Vec::from_iter((0..SOURCES).rev()))?;
        assert_eq!(all[1].read_raw::<usize>()?, Vec::from_iter((0..SOURCES).rev()));
        assert_eq!(open_files().len(), 256 + all.len());
        // They give way when the program needs their descriptors.
        (0..990).map(|number| File::open(format!("{number}.h5"))).collect::<Result<Vec<_>>>().map(drop)
    };
    alone("ulimit -n 1024", test).map(drop)
}

#[test]
fn as_many_link_targets_are_kept_as_the_list_says() -> Result<()> {
    let test = || {
        for name in ["a.h5", "b.h5", "c.h5"] {
            write_source(name, &[1])?;
            File::append("main.h5")?.link_external(name, "data", name)?;
        }
        let_times_settle();
        for (size, kept) in [(0, &["main.h5"][..]), (2, &["b.h5", "c.h5", "main.h5"])] {
            let main = File::with_options().with_fapl(|it| it.elink_file_cache_size(size)).open("main.h5")?;
            main.member_names()?.iter().try_for_each(|name| main.dataset(name).map(drop))?;
            assert!(open_files() == kept && is_unlocked("c.h5"));
            let handle = main.dataset("c.h5")?;
            drop(main);
            assert!(open_files() == ["c.h5"] && !is_unlocked("c.h5"));
            assert_eq!(handle.read_raw::<i32>()?, [1]);
        }
        Ok(())
    };
    alone(":", test).map(drop)
}

#[test]
fn files_that_name_each_other_close_with_the_first() -> Result<()> {
    let test = || {
        for (own, next) in [("a.h5", "b.h5"), ("b.h5", "c.h5"), ("c.h5", "b.h5")] {
            map_whole(&File::create(own)?, "data", next, 1)?;
        }
        let_times_settle();
        assert_fails!(File::open("a.h5")?.dataset("data")?.read_raw::<i32>(), "each other's sources");
        assert!(open_files().is_empty());
        Ok(())
    };
    alone(":", test).map(drop)
}
