//! Stopping a sequence at every write: the file must then be as the model was between two steps.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use h5glass::file::Durability;
use h5glass::inspect::{Code, Problem};
use h5glass::{FileBuilder, Result};

use crate::disk::{Disk, Event};
use crate::engine::Session;
use crate::for_sequences;
use crate::model::{Entry, Model, View};
use crate::settings::Settings;
use crate::soundness::assert_valid_but_for;
use crate::steps::{Choice, Step, Value};

/// The model between two steps.
pub struct Moment {
    pub view: View,
    in_place: BTreeMap<String, usize>,
    /// How many events the disk had seen.
    events: usize,
    is_flushed: bool,
    pub holds_unlinked: bool,
}

/// What stops the writer.
#[derive(Clone, Copy, PartialEq)]
pub enum Crash {
    /// A kill, on storage that may tear a write at any byte.
    Kill,
    /// A kill, on a local file. The writer flushes often, so that many commits need no mark.
    KillBetweenPages,
    PowerFailure,
}

pub struct Run {
    settings: Settings,
    crash: Crash,
    disk: Arc<Disk>,
    moments: Vec<Moment>,
    result: Result<()>,
}

fn on(disk: &Arc<Disk>, settings: Settings, crash: Crash) -> FileBuilder {
    let mut builder = settings.builder();
    builder.fapl().custom_driver(disk.clone()).durability(if crash == Crash::PowerFailure {
        Durability::Power
    } else {
        Durability::Process
    });
    builder
}

impl Run {
    /// Runs a sequence up to its first error. With `failing`, that many events succeed after the first flush.
    pub fn new(
        settings: Settings,
        crash: Crash,
        choices: &[Choice],
        folder: &Path,
        failing: Option<usize>,
    ) -> Self {
        let (disk, mut model, mut moments) = (Disk::holding(Vec::new()), Model::new(folder), Vec::new());
        disk.state().has_pages = crash == Crash::KillBetweenPages;
        let builder = on(&disk, settings, crash);
        let mut session = Some(Session::start(builder.create("disk").expect("creation"), &mut model));
        let mut result = Ok(());
        for number in 0..choices.len() + 2 {
            let step = match number.checked_sub(1) {
                None => Step::Flush,
                Some(number)
                    if crash == Crash::KillBetweenPages && number % 2 == 1 && number < choices.len() =>
                {
                    Step::Flush
                }
                Some(number) => choices.get(number).map_or(Step::Reopen, |choice| choice.step(&model)),
            };
            model.apply(&step);
            result = (|| {
                let mut open =
                    session.take().map_or_else(|| builder.open_rw("disk").map(Session::new), Ok)?;
                match open.apply(&step) {
                    Ok(()) if matches!(step, Step::Reopen) => open.close(),
                    applied => applied.map(|()| session = Some(open)),
                }
            })();
            let holds_unlinked = failing.is_none() && session.as_ref().is_some_and(Session::holds_unlinked);
            let (is_flushed, events) =
                (result.is_ok() && matches!(step, Step::Flush | Step::Reopen), disk.state().events.len());
            moments.push(Moment {
                view: model.view(),
                in_place: model.overwritten_in_place(),
                events,
                is_flushed,
                holds_unlinked,
            });
            disk.state().failing = failing.map(|count| moments[0].events + count);
            if result.is_err() {
                break;
            }
        }
        Self { settings, crash, disk, moments, result }
    }

    /// The moments that a crash during event `number` may leave: from the last flush to the end of its step.
    fn allowed(&self, number: usize) -> &[Moment] {
        let current =
            self.moments.iter().position(|moment| moment.events > number).unwrap_or(self.moments.len() - 1);
        let flushed =
            self.moments[..=current].iter().rposition(|moment| moment.is_flushed && moment.events <= number);
        &self.moments[flushed.unwrap_or(0)..=current]
    }

    /// Returns the events of the recovery.
    fn check(&self, bytes: Vec<u8>, allowed: &[Moment], what: &str, writable: bool) -> Vec<Event> {
        // A crash leaks an unlinked dataset that was open, and with it its share of any shared message.
        let leak = |problem: &Problem| {
            problem.code == Code::LinkCountHigh && allowed.iter().any(|moment| moment.holds_unlinked)
        };
        if writable {
            assert_valid_but_for(leak, &bytes, &what);
        }
        let disk = Disk::holding(bytes);
        let builder = on(&disk, self.settings, self.crash);
        let opened = if writable { builder.open_rw("disk") } else { builder.open("disk") };
        let mut session = Session::new(opened.unwrap_or_else(|error| panic!("{what}: {error}")));
        let recovery = disk.state().events.clone();
        let found = session.view().unwrap_or_else(|error| panic!("{what}: {error}"));
        let Some(moment) = (0..allowed.len()).find(|&at| explains(&allowed[at..], &found)) else {
            allowed[0].view.assert_same(&found, &what);
            unreachable!("the views differ");
        };
        if writable {
            check_growth(&mut session, &found, what);
            assert!(
                allowed[moment].view.0.keys().all(|path| path.is_empty() || session.file.link_exists(path))
            );
            session.close().unwrap_or_else(|error| panic!("{what}: {error}"));
            assert_valid_but_for(leak, &disk.state().bytes, &what);
        }
        recovery
    }

    fn torn(&self, event: &Event, random: &mut Choice) -> Event {
        match self.crash {
            Crash::KillBetweenPages => event.torn_between_pages(random.below(1 << 30)),
            _ => event.torn(random.below(1 << 30)),
        }
    }

    /// Shows `visit` each distinct file that a kill leaves, and the moments that it may hold.
    pub fn for_each_kill(&self, mut visit: impl FnMut(&[u8], &[Moment])) {
        self.result.clone().expect("the sequence runs");
        let (mut bytes, mut random) = (Vec::new(), Choice(7));
        for (number, event) in self.disk.state().events.iter().enumerate() {
            let mut torn = bytes.clone();
            self.torn(event, &mut random).apply(&mut torn);
            if number >= self.moments[0].events {
                visit(&bytes, self.allowed(number));
                if torn != bytes {
                    visit(&torn, self.allowed(number));
                }
            }
            event.apply(&mut bytes);
        }
    }

    /// Checks a crash at every event, and returns how many states that made.
    fn check_every_crash(&self) -> usize {
        let (events, mut random) = (self.disk.state().events.clone(), Choice(7));
        let (mut bytes, mut synced, mut unsynced, mut count) = (Vec::new(), Vec::new(), 0, 0);
        for (number, event) in events.iter().enumerate() {
            if number >= self.moments[0].events {
                let mut torn = bytes.clone();
                self.torn(event, &mut random).apply(&mut torn);
                let mut states = vec![("before", bytes.clone()), ("torn", torn)];
                if self.crash == Crash::PowerFailure {
                    states[0] =
                        ("without power at", lose_some(&synced, &events[unsynced..=number], &mut random));
                }
                for (how, state) in states {
                    let (what, allowed) = (format!("{how} event {number}"), self.allowed(number));
                    let recovery = self.check(state.clone(), allowed, &what, random.below(4) == 0);
                    count += 1;
                    // A crash while the record is being replayed.
                    if let Some(stop) = recovery.len().checked_sub(1).map(|last| random.below(last + 1)) {
                        let mut state = state;
                        recovery[..stop]
                            .iter()
                            .chain([&recovery[stop].torn(random.below(1 << 30))])
                            .for_each(|event| event.apply(&mut state));
                        self.check(
                            state,
                            allowed,
                            &format!("{what}, then event {stop} of the recovery"),
                            false,
                        );
                        count += 1;
                    }
                }
            }
            event.apply(&mut bytes);
            if let Event::Sync = event {
                (synced, unsynced) = (bytes.clone(), number + 1);
            }
        }
        count
    }
}

/// What a power failure may leave: any of the unsynced events, whole or torn, in any order.
fn lose_some(synced: &[u8], unsynced: &[Event], random: &mut Choice) -> Vec<u8> {
    let (mut bytes, mut kept) = (synced.to_vec(), Vec::new());
    for event in unsynced {
        match random.below(5) {
            0 | 1 => {}
            2 => kept.insert(random.below(kept.len() + 1), event.torn(random.below(1 << 30))),
            _ => kept.insert(random.below(kept.len() + 1), event.clone()),
        }
    }
    kept.iter().for_each(|event| event.apply(&mut bytes));
    bytes
}

pub fn number_at(entry: &Entry, row: usize, column: usize) -> Option<[u8; 4]> {
    match entry.elements.get(row * entry.shape[1] + column).filter(|_| column < entry.shape[1])? {
        Value::Number(number) => Some(number.to_le_bytes()),
        _ => None,
    }
}

/// Whether `found` is the first of `moments`, but for bytes that a later one overwrote in place.
fn explains(moments: &[Moment], found: &View) -> bool {
    let is_old_or_new = |path: &String, expected: &Entry, found: &Entry| {
        let Some(holder) = moments[0].in_place.get(path) else { return false };
        let versions = moments.iter().filter_map(|it| {
            it.in_place.iter().find(|(_, id)| *id == holder).map(|(path, _)| &it.view.0[path])
        });
        let versions: Vec<&Entry> = versions.collect();
        Entry { elements: found.elements.clone(), ..expected.clone() } == *found
            && (0..found.elements.len()).all(|at| {
                let (row, column) = (at / found.shape[1], at % found.shape[1]);
                let had = |index: usize, byte: u8| {
                    versions
                        .iter()
                        .any(|entry| number_at(entry, row, column).is_some_and(|it| it[index] == byte))
                };
                number_at(found, row, column)
                    .is_some_and(|bytes| (0..4).all(|index| had(index, bytes[index])))
            })
    };
    let expected = &moments[0].view.0;
    expected.keys().eq(found.0.keys())
        && expected
            .iter()
            .zip(found.0.values())
            .all(|((path, expected), found)| expected == found || is_old_or_new(path, expected, found))
}

/// What the dead writer put beyond a dataset's edge must not show when the dataset grows.
fn check_growth(session: &mut Session, found: &View, what: &str) {
    for (path, entry) in found.0.iter().filter(|(_, entry)| entry.kind == "dataset" && entry.link_count == 1)
    {
        let dataset = session.file.dataset(path).expect("it was just read");
        let Ok(old) = dataset.read_2d::<i32>() else { continue };
        let max = dataset.space().expect("a shape").maxdims();
        let shape = [0, 1].map(|axis| max[axis].unwrap_or(usize::MAX).min(entry.shape[axis] + 6));
        if dataset.is_chunked() {
            dataset.resize(shape).unwrap_or_else(|error| panic!("{what}: {error}"));
            for (at, &value) in dataset.read_2d::<i32>().expect("it can be read").indexed_iter() {
                assert!(
                    old.get(at).map_or([0, -7].contains(&value), |&old| old == value),
                    "{what}: {path} shows {value} at {at:?}"
                );
            }
        }
    }
}

fn crash_everywhere(crash: Crash) {
    let count = Cell::new(0);
    for_sequences(5, 24, |settings, choices| {
        let folder = tempfile::tempdir().expect("a folder");
        let run = Run::new(settings, crash, choices, folder.path(), None);
        run.result.clone().expect("the sequence runs");
        count.set(count.get() + run.check_every_crash());
    });
    println!("{} crash points", count.get());
    assert!(count.get() > 100);
}

#[test]
fn a_killed_writer_leaves_a_flushed_state() {
    crash_everywhere(Crash::Kill);
}

#[test]
fn so_does_one_whose_commits_are_ordered() {
    crash_everywhere(Crash::KillBetweenPages);
}

#[test]
fn a_power_failure_leaves_a_flushed_state() {
    crash_everywhere(Crash::PowerFailure);
}

#[test]
fn a_failed_write_is_reported_and_leaves_a_flushed_state() {
    let count = Cell::new(0);
    for_sequences(4, 12, |settings, choices| {
        let folder = tempfile::tempdir().unwrap();
        let whole = Run::new(settings, Crash::PowerFailure, choices, folder.path(), None);
        let (first, total) = (whole.moments[0].events, whole.disk.state().events.len());
        for number in first..total {
            let run = Run::new(settings, Crash::PowerFailure, choices, folder.path(), Some(number - first));
            // Only the whole run looks for unlinked objects. With a tiny cache, that can cost it a write more.
            if run.disk.state().events.len() <= number {
                continue;
            }
            let error = run.result.clone().expect_err("a call or close reports the failure");
            assert_eq!(error.io_kind(), Some(std::io::ErrorKind::TimedOut), "{error}");
            let (bytes, last_flush) =
                (run.disk.state().bytes.clone(), run.moments.iter().rposition(|it| it.is_flushed).unwrap());
            run.check(bytes, &run.moments[last_flush..], &format!("an error at event {number}"), false);
        }
        count.set(count.get() + total - first);
    });
    println!("{} failed writes", count.get());
    assert!(count.get() > 20);
}
