//! What a reader that knows nothing of redo records finds after a kill: the mark, or a sound file.

use std::cell::Cell;

use h5glass::inspect::{Code, Problem};
use h5glass::{File, OpenMode, Result};

use crate::crashes::{Crash, Moment, Run, number_at};
use crate::disk::Disk;
use crate::engine::Session;
use crate::for_sequences;
use crate::model::{Entry, View};
use crate::settings::Settings;
use crate::soundness::{assert_valid, assert_valid_but_for};

pub fn is_marked(bytes: &[u8], settings: Settings) -> bool {
    bytes[if settings.user_block { 4096 } else { 0 } + 8] > 3
}

pub fn has_record(bytes: &[u8]) -> bool {
    bytes[bytes.len() - 28..].starts_with(b"\x89H5GREDO")
}

/// Fails unless each link, attribute, shape and element is as at one of `moments`, and none that all have is missing.
pub fn assert_between(moments: &[Moment], found: &View) {
    let in_all = |has: &dyn Fn(&View) -> bool| moments.iter().all(|moment| has(&moment.view));
    for (path, entry) in &moments[0].view.0 {
        assert!(found.0.contains_key(path) || !in_all(&|view| view.0.contains_key(path)), "{path} is lost");
        for name in entry.attributes.keys() {
            let has = |view: &View| view.0.get(path).is_some_and(|it| it.attributes.contains_key(name));
            assert!(has(found) || !in_all(&has), "{path} has lost {name}");
        }
    }
    for (path, entry) in &found.0 {
        let versions = Vec::from_iter(moments.iter().filter_map(|moment| moment.view.0.get(path)));
        let was = |same: &dyn Fn(&Entry) -> bool| versions.iter().any(|version| same(version));
        assert!(
            was(&|it| (&it.kind, &it.shape, it.link_count) == (&entry.kind, &entry.shape, entry.link_count)),
            "{path}"
        );
        for (name, value) in &entry.attributes {
            assert!(was(&|it| it.attributes.get(name) == Some(value)), "{path} has {value:?} as {name}");
        }
        for (at, value) in entry.elements.iter().enumerate() {
            let (row, column) = (at / entry.shape[1], at % entry.shape[1]);
            let had_byte = |(index, byte): (usize, u8)| {
                was(&|it| number_at(it, row, column).is_some_and(|bytes| bytes[index] == byte))
            };
            let is_known = match number_at(entry, row, column) {
                Some(bytes) => bytes.into_iter().enumerate().all(had_byte),
                None => was(&|it| {
                    column < it.shape[1] && it.elements.get(row * it.shape[1] + column) == Some(value)
                }),
            };
            assert!(is_known, "{path} has {value:?} at {row}, {column}");
        }
    }
}

#[test]
fn a_half_applied_commit_is_marked_or_sound_without_its_record() {
    let count = Cell::new(0);
    for_sequences(8, 60, |settings, choices| {
        let folder = tempfile::tempdir().unwrap();
        let run = Run::new(settings, Crash::KillBetweenPages, choices, folder.path(), None);
        run.for_each_kill(|bytes, moments| {
            if has_record(bytes) && !is_marked(bytes, settings) {
                let (path, without_record) = (folder.path().join("cut.h5"), &bytes[..bytes.len() - 1]);
                // A heap counts an object before its index lists it, and chunks precede the count and the shape that cover them.
                // An unlinked dataset that is open keeps its share of a shared message.
                let is_early = |problem: &Problem| match problem.code {
                    Code::StaleStatistic => problem.message.starts_with("the heap counts"),
                    Code::WrongCount => problem.message.contains("and has set number"),
                    Code::LinkCountHigh => moments.iter().any(|moment| moment.holds_unlinked),
                    code => code == Code::StrayChunk,
                };
                assert_valid_but_for(is_early, without_record, &"without its record");
                std::fs::write(&path, without_record).unwrap();
                assert_between(
                    moments,
                    &Session::new(settings.builder().open(&path).unwrap()).view().unwrap(),
                );
                count.set(count.get() + 1);
            }
        });
    });
    println!("{} unmarked states with a record", count.get());
    assert!(count.get() > 20);
}

/// Until the superblock's extension is written, the file lists as free what the commit has begun to use.
#[test]
fn taking_over_stored_free_space_needs_the_mark() -> Result<()> {
    for strategy in [1, 2] {
        let (settings, disk) = (Settings { strategy, ..Settings::default() }, Disk::holding(Vec::new()));
        disk.state().has_pages = true;
        let mut builder = settings.builder();
        builder.fapl().custom_driver(disk.clone());
        let file = builder.create("disk")?;
        ["gone", "kept"].iter().try_for_each(|name| file.create_group(name).map(drop))?;
        file.unlink("gone")?;
        file.close()?;
        let mut bytes = disk.state().bytes.clone();
        let file = builder.open_rw("disk")?;
        disk.state().events.clear();
        file.link_soft("/kept", &"a name that makes the heap move ".repeat(4))?;
        file.flush()?;
        let mut unmarked = 0;
        for event in &disk.state().events {
            event.apply(&mut bytes);
            if has_record(&bytes) && !is_marked(&bytes, settings) {
                assert_valid(&bytes[..bytes.len() - 1], &"without its record");
                unmarked += 1;
            }
        }
        assert!(unmarked > 0);
    }
    Ok(())
}

#[test]
fn a_swmr_reader_honours_the_record_and_a_cut_off_one_is_named() {
    let count = Cell::new(0);
    for_sequences(2, 20, |settings, choices| {
        let folder = tempfile::tempdir().unwrap();
        let (run, path) =
            (Run::new(settings, Crash::Kill, choices, folder.path(), None), folder.path().join("cut.h5"));
        run.for_each_kill(|bytes, moments| {
            if is_marked(bytes, settings) {
                std::fs::write(&path, bytes).unwrap();
                let reader = Session::new(settings.builder().open_as(&path, OpenMode::ReadSWMR).unwrap());
                moments[moments.len() - 1].view.assert_same(&reader.view().unwrap(), &"a marked commit");
                let error = File::from_bytes(&bytes[..bytes.len() - 1]).unwrap_err().to_string();
                assert!(error.contains("has been cut off"), "{error}");
                count.set(count.get() + 1);
            }
        });
    });
    assert!(count.get() > 5);
}

/// The chunk at the edge is in the file already, so appending to it in place would leave the rows there.
#[test]
fn appended_rows_reach_a_committed_chunk_only_with_the_commit() -> Result<()> {
    let row = 0x5a5a_5a5a_u32;
    let has_row = |path: &std::path::Path| {
        Ok::<_, h5glass::Error>(std::fs::read(path)?.windows(4).any(|it| it == row.to_le_bytes()))
    };
    for (width, chunk_cache) in [(3, 0), (3, 1 << 20), (50_000, 0), (50_000, 8 << 20)] {
        let path = tempfile::NamedTempFile::new()?.into_temp_path();
        let file = File::with_options().with_fapl(|it| it.chunk_cache(7, chunk_cache, 0.75)).create(&path)?;
        file.new_dataset::<u32>()
            .shape((0.., width))
            .chunk((4, width))
            .create("d")?
            .append(&vec![1u32; width])?;
        file.flush()?;
        for _ in 0..3 {
            file.dataset("d")?.append(&vec![row; width])?;
            assert_eq!(file.dataset("d")?.read_raw::<u32>()?.last(), Some(&row));
            assert!(!has_row(&path)?);
        }
        file.flush()?;
        assert!(has_row(&path)?);
    }
    Ok(())
}
