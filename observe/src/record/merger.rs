//! Merges the lanes of one process by time, and keeps the result a well-formed CLOG2 file.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::io;

use parking_lot::Mutex;

use super::clock::Scale;
use super::lane::{Block, Event, Site, What};
use super::states::{Numbered, Numbering, Sites};
use super::stream::Stream;
use super::tally::Tally;
use crate::clog2::{Body, Cargo, FIRST_USER_SOLO_EVENT, Legend, RECEIVE, Record, SEND, Writer};
use crate::schema::{Definition, EPOCH_NAMES, Note, State, VERSION, VERSION_NAME};

/// The states that have begun and not ended, by thread, innermost last.
pub(super) type Unfinished = Vec<Vec<(Site, Cargo)>>;

/// A state that has begun on some thread.
struct Open {
    site: Site,
    /// None if the state is left out.
    state: Option<Numbered>,
    /// What was known at its start.
    cargo: Cargo,
}

pub(super) struct Merger {
    writer: Writer<Stream>,
    /// The states in the file, each with its start event.
    pub states: Vec<(i32, Legend)>,
    numbering: Numbering,
    /// By thread, innermost last.
    stacks: Vec<Vec<Open>>,
    /// That of the last record, in seconds.
    time: f64,
    /// That of the last solo event.
    note_time: f64,
    /// That of the last record of the last checkpoint.
    pub ended_at: f64,
    /// With counters alone, it takes the events, and the file ends in its totals.
    tally: Option<Tally>,
}

impl Merger {
    pub fn start(file: Stream, epoch: i64, only_counts: bool) -> io::Result<Self> {
        let mut merger = Self {
            writer: Writer::new(file),
            states: Vec::new(),
            numbering: Numbering::default(),
            stacks: Vec::new(),
            time: 0.0,
            note_time: 0.0,
            ended_at: 0.0,
            tally: only_counts.then(Tally::default),
        };
        merger.writer.write_world(1)?;
        common_definitions(epoch).try_for_each(|body| merger.put(0, body))?;
        for &state in State::ALL {
            merger.define(state.into(), state.definition())?;
        }
        merger.checkpoint(0.0, None).map(|()| merger)
    }

    /// Begins the states again that the previous file had to end at `time`.
    pub fn resume(&mut self, time: f64, unfinished: &Unfinished, sites: &Mutex<Sites>) -> io::Result<()> {
        self.time = time;
        self.stacks.resize_with(unfinished.len(), Vec::new);
        for (thread, stack) in unfinished.iter().enumerate() {
            stack.iter().try_for_each(|&(site, cargo)| self.begin(thread, site, cargo, sites))?;
        }
        Ok(())
    }

    pub fn unfinished(&self) -> Unfinished {
        self.stacks.iter().map(|stack| stack.iter().map(|open| (open.site, open.cargo)).collect()).collect()
    }

    /// Empties the lanes, and hands each block to `done` as soon as its events are written.
    pub fn merge(
        &mut self,
        lanes: &mut [Vec<Block>],
        sites: &Mutex<Sites>,
        scale: Scale,
        mut done: impl FnMut(Block),
    ) -> io::Result<()> {
        self.stacks.resize_with(lanes.len(), Vec::new);
        // The time of each lane's next event, and where that is in its first block.
        let mut heads = BinaryHeap::from_iter((0..lanes.len()).map(|thread| Reverse((0, thread, 0))));
        while let Some(Reverse((_, thread, mut next))) = heads.pop() {
            let until = heads.peek().map_or(u64::MAX, |Reverse((time, ..))| *time);
            let Some(block) = lanes[thread].first() else { continue };
            for event in block[next..].iter().take_while(|event| event.time <= until) {
                next += 1;
                self.advance(scale.seconds(event.time));
                if self.tally.as_mut().is_some_and(Tally::is_starting) {
                    self.put(thread, Tally::start())?;
                }
                self.event(thread, event, sites)?;
            }
            heads.push(Reverse(match block.get(next) {
                Some(event) => (event.time, thread, next),
                None => {
                    done(lanes[thread].remove(0));
                    (0, thread, 0)
                }
            }));
        }
        Ok(())
    }

    #[inline(always)]
    fn advance(&mut self, time: f64) {
        if time > self.time {
            self.time = time;
        }
    }

    #[inline(always)]
    fn event(&mut self, thread: usize, event: &Event, sites: &Mutex<Sites>) -> io::Result<()> {
        match event.what {
            What::Note(_) | What::Message { .. } if let Some(tally) = &mut self.tally => {
                tally.add_event(thread, event);
                Ok(())
            }
            What::Begin(site) => self.begin(thread, site, event.cargo, sites),
            What::End(site) => self.end(thread, site, event.cargo, sites),
            What::Note(note) => {
                self.advance(after(self.note_time));
                self.note_time = self.time;
                self.writer.write_event(self.time, thread as u32, note_event(note), Some(&event.cargo))
            }
            What::Message { is_sent } => self.put(thread, message_body(is_sent, event.cargo)),
        }
    }

    #[inline(always)]
    fn begin(&mut self, thread: usize, site: Site, cargo: Cargo, sites: &Mutex<Sites>) -> io::Result<()> {
        let depth = self.stacks[thread].iter().filter(|open| open.site == site).count();
        let mut state = self.numbering.get(site, depth);
        if state.is_none() {
            let definition = sites.lock().definitions[usize::from(site.0)];
            state = self.define(site, definition)?;
        }
        self.stacks[thread].push(Open { site, state, cargo });
        match (state, &mut self.tally) {
            (Some(state), Some(tally)) => tally.begin(thread, site, state, cargo, self.time),
            (Some(state), None) => {
                return self.writer.write_event(self.time, thread as u32, state.start, None);
            }
            (None, _) => {}
        }
        Ok(())
    }

    #[inline(always)]
    fn end(&mut self, thread: usize, site: Site, cargo: Cargo, sites: &Mutex<Sites>) -> io::Result<()> {
        match self.stacks[thread].pop_if(|open| open.site == site) {
            Some(Open { state: Some(_), .. }) if let Some(tally) = &mut self.tally => {
                tally.end(thread, cargo, self.time);
                Ok(())
            }
            Some(Open { state: Some(state), .. }) => self.writer.write_event(
                self.time,
                thread as u32,
                state.start + 1,
                state.has_cargo.then_some(&cargo),
            ),
            Some(_) => Ok(()),
            None => self.end_out_of_turn(thread, site, cargo, sites),
        }
    }

    /// A program may leave its spans in any order, but states must nest: the inner ones end and begin again.
    #[cold]
    fn end_out_of_turn(
        &mut self,
        thread: usize,
        site: Site,
        cargo: Cargo,
        sites: &Mutex<Sites>,
    ) -> io::Result<()> {
        let Some(at) = self.stacks[thread].iter().rposition(|open| open.site == site) else { return Ok(()) };
        let inner: Vec<_> =
            self.stacks[thread][at + 1..].iter().map(|open| (open.site, open.cargo)).collect();
        for &(site, cargo) in inner.iter().rev().chain([&(site, cargo)]) {
            self.end(thread, site, cargo, sites)?;
        }
        inner.into_iter().try_for_each(|(site, cargo)| self.begin(thread, site, cargo, sites))
    }

    #[cold]
    fn define(&mut self, site: Site, definition: Definition) -> io::Result<Option<Numbered>> {
        let state = self.numbering.add(site, definition);
        if let Some(Numbered { start, .. }) = state {
            self.states.push((start, legend(definition)));
            self.put(0, state_definition(start, legend(definition)))?;
        }
        Ok(state)
    }

    fn put(&mut self, thread: usize, body: Body) -> io::Result<()> {
        self.writer.write(&record(self.time, thread, body))
    }

    /// All totals are written each time, which must not take longer than counting did.
    pub fn is_worth_a_checkpoint(&self) -> bool {
        self.tally.as_ref().is_none_or(Tally::has_enough_news)
    }

    /// Completes the file as of `time`. `open_files` is given if the process goes on.
    pub fn checkpoint(&mut self, time: f64, open_files: Option<usize>) -> io::Result<()> {
        let mut time = time.max(self.time);
        let mut bodies = self.tally.as_mut().map_or(Vec::new(), |tally| tally.events(time));
        if let Some(files) =
            open_files.filter(|&files| files > 0 || self.stacks.iter().any(|it| !it.is_empty()))
        {
            bodies.push((0, note_body(Note::Unfinished, Cargo::pack().u32(files as u32).finish())));
        }
        for (thread, stack) in self.stacks.iter().enumerate() {
            bodies.extend(
                stack.iter().rev().filter_map(|open| Some((thread, ending(open.state?, open.cargo)))),
            );
        }
        let stamp = |(thread, body)| {
            if let Body::Cargo { event: FIRST_USER_SOLO_EVENT.., .. } = body {
                time = after(time);
            }
            record(time, thread, body)
        };
        self.writer.checkpoint(&Vec::from_iter(bodies.into_iter().map(stamp)))?;
        self.ended_at = time;
        Ok(())
    }
}

fn record(time: f64, thread: usize, body: Body) -> Record {
    Record { thread: thread as i32, ..Record::new(time, body) }
}

pub(super) fn ending(state: Numbered, cargo: Cargo) -> Body {
    let event = state.start + 1;
    if state.has_cargo { Body::Cargo { event, cargo } } else { Body::Bare { event } }
}

/// The time for a solo event after one at `time`. Jumpshot's converter takes two of one thread and time for the same.
#[inline(always)]
fn after(time: f64) -> f64 {
    time + (1e-9 + time * f64::EPSILON)
}

pub(super) fn note_body(note: Note, cargo: Cargo) -> Body {
    Body::Cargo { event: note_event(note), cargo }
}

pub(super) fn message_body(is_sent: bool, cargo: Cargo) -> Body {
    let number = |at: usize| i32::from_be_bytes(cargo.0.as_chunks().0[at]);
    let event = if is_sent { SEND } else { RECEIVE };
    Body::Message { event, communicator: 0, rank: number(0), tag: 0, size: number(1) }
}

fn note_event(note: Note) -> i32 {
    FIRST_USER_SOLO_EVENT + note as i32
}

pub(super) fn legend(definition: Definition) -> Legend {
    Legend::new(definition.name, definition.color, definition.format)
}

/// What every trace of ours defines first. `epoch` is its time 0, in nanoseconds since 1970.
pub(super) fn common_definitions(epoch: i64) -> impl Iterator<Item = Body> {
    let values = [VERSION, (epoch >> 32) as i32, epoch as i32];
    let constants = [VERSION_NAME, EPOCH_NAMES[0], EPOCH_NAMES[1]].into_iter().zip(values);
    let event = |&note: &Note| Body::EventDef { event: note_event(note), legend: legend(note.definition()) };
    constants
        .map(|(name, value)| Body::ConstDef { name: name.into(), value })
        .chain(Note::ALL.iter().map(event))
}

pub(super) fn state_definition(start: i32, legend: Legend) -> Body {
    Body::StateDef { state: start / 2, start, end: start + 1, legend }
}
