//! What the validator and the byte map say of the files that we write.

use std::cell::Cell;

use h5glass::inspect::{self, Code, Kind, Map, Problem};

use crate::disk::Disk;
use crate::engine::Session;
use crate::for_sequences;
use crate::model::Model;
use crate::settings::Settings;
use crate::steps::{Choice, Step};

/// No errors, and no warnings but those that a file has while it is open or after a crash.
#[track_caller]
pub fn assert_valid(bytes: &[u8], what: &dyn std::fmt::Debug) {
    assert_valid_but_for(|_| false, bytes, what);
}

#[track_caller]
pub fn assert_valid_but_for(
    is_expected: impl Fn(&Problem) -> bool,
    bytes: &[u8],
    what: &dyn std::fmt::Debug,
) {
    let report = inspect::check_bytes(bytes).unwrap();
    let is_harmless =
        |it: &Problem| matches!(it.code, Code::TrailingBytes | Code::UnfinishedCommit) || is_expected(it);
    let problems = Vec::from_iter(report.problems().iter().filter(|problem| !is_harmless(problem)));
    assert!(problems.is_empty(), "{what:?}: {problems:#?}");
}

/// Fails unless each byte is in exactly one region.
fn tiled_map(bytes: &[u8]) -> Map {
    let (map, mut reached) = (inspect::map_bytes(bytes).unwrap(), 0);
    for region in map.regions() {
        assert_eq!(region.range().start, reached, "{region:?}");
        reached = region.range().end;
    }
    assert!(reached == bytes.len() as u64 && map.overlaps().is_empty() && map.is_complete());
    map
}

/// Runs a sequence, and lets `change` have the file's bytes each time that it is closed.
fn at_each_close(settings: Settings, choices: &[Choice], change: impl Fn(&mut [u8])) {
    let (folder, disk) = (tempfile::tempdir().unwrap(), Disk::holding(Vec::new()));
    let (mut builder, mut model) = (settings.builder(), Model::new(folder.path()));
    builder.fapl().custom_driver(disk.clone());
    let mut session = Session::start(builder.create("disk").unwrap(), &mut model);
    for choice in choices.iter().map(Some).chain([None]) {
        let step = choice.map_or(Step::Reopen, |choice| choice.step(&model));
        session.apply(&step).unwrap();
        model.apply(&step);
        if let Step::Reopen = step {
            session.close().unwrap();
            change(&mut disk.state().bytes);
            session = Session::new(builder.open_rw("disk").unwrap());
            model.view().assert_same(&session.view().unwrap(), &"reopened");
        }
    }
}

#[test]
fn nothing_that_is_in_use_is_missing_from_the_map() {
    let wiped = std::cell::Cell::new(0);
    for_sequences(30, 50, |settings, choices| {
        at_each_close(settings, choices, |bytes| {
            for region in tiled_map(bytes).regions() {
                assert_ne!(region.kind(), Kind::Trailing);
                if let Kind::Gap | Kind::Free | Kind::Reserved = region.kind() {
                    bytes[region.range().start as usize..region.range().end as usize].fill(0xaa);
                    wiped.set(wiped.get() + 1);
                }
            }
        });
    });
    assert!(wiped.get() > 0);
}

/// A gap there would be space that is lost for ever.
#[test]
fn a_file_that_records_its_free_space_has_no_gaps() {
    for_sequences(30, 50, |settings, choices| {
        at_each_close(Settings { strategy: 1, ..settings }, choices, |bytes| {
            for gap in tiled_map(bytes).regions().iter().filter(|region| region.kind() == Kind::Gap) {
                // As in libhdf5, the object of an empty string is never freed, and so neither is its heap.
                assert!(bytes[gap.range().start as usize..].starts_with(b"GCOL"), "{gap:?}");
            }
        });
    });
}

/// libhdf5 fails to change a list that is shorter than its space, if that just fills it or happens during a flush.
#[test]
fn a_files_free_list_has_no_room_to_spare_and_a_heaps_has_plenty() {
    let count = Cell::new(0);
    for_sequences(20, 40, |settings, choices| {
        at_each_close(settings, choices, |bytes| {
            for header in tiled_map(bytes).regions().iter().filter(|it| it.kind() == Kind::FreeSpaceHeader) {
                // Both lengths precede the checksum.
                let header = &bytes[header.range().start as usize..header.range().end as usize];
                let field =
                    |back: usize| u64::from_le_bytes(*header[header.len() - back..].first_chunk().unwrap());
                let (slack, is_of_file) = (field(12) - field(20), header[5] == 1);
                assert!(if is_of_file { slack == 0 } else { slack >= 32 }, "{header:?}");
                count.set(count.get() + 1);
            }
        });
    });
    assert!(count.get() > 20);
}

/// The 256th section makes the count of each length a byte wider.
#[test]
fn a_heaps_free_list_has_room_for_wider_counts() -> h5glass::Result<()> {
    let file = h5glass::File::with_options().with_fapl(|list| list.core_filebacked(false)).create("wide")?;
    let names = Vec::from_iter((0..520).map(|at| format!("{at:04}{}", "x".repeat(at / 2))));
    names.iter().try_for_each(|name| file.link_soft("/", name))?;
    for name in names.iter().step_by(2).take(240) {
        file.unlink(name)?;
        let bytes = file.to_bytes()?;
        let map = tiled_map(&bytes);
        let header = map.regions().iter().find(|it| it.kind() == Kind::FreeSpaceHeader).unwrap().range();
        let field =
            |at: u64| u64::from_le_bytes(*bytes[(header.start + at) as usize..].first_chunk().unwrap());
        let (sections, len, space) = (field(14), field(62), field(70));
        // After 17 bytes of its own, a list has 5 for each section and 4 for each length.
        let lengths = (len - 17 - 5 * sections) / 4;
        assert!(
            sections < 256 && space - len > lengths + 10,
            "{sections} sections in {len} of {space} bytes"
        );
    }
    Ok(())
}
