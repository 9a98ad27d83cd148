//! Pairs the events of a CLOG2 file into spans.

mod notes;
mod spans;

use std::collections::VecDeque;
use std::io::Read;

use rustc_hash::FxHashMap;

use self::spans::{Frame, Total};
use super::subjects::Subjects;
use super::{Lane, Mark, Message, Source, Trace};
use crate::clog2::{Body, Cargo, FIRST_USER_SOLO_EVENT, Legend, RECEIVE, Reader, Record, SEND, Unpacker};
use crate::schema::{
    CALL_FORMAT, Definition, EPOCH_NAMES, FIRST_CALL_FORMAT, Language, Note, State, VERSION, VERSION_NAME,
    take_epoch_half,
};

/// More would only repeat that the file is badly damaged.
const MOST_PROBLEMS: usize = 5;
/// Deeper nesting comes only from damage, and would make pairing slow.
const DEEPEST: usize = 256;
/// Larger counts of bytes come only from damage, and would overflow their sums.
const MOST_BYTES: u64 = 1 << 44;

#[derive(Clone, Copy, Default)]
enum Class {
    Call,
    Function,
    Known(State),
    #[default]
    Program,
}

#[derive(Clone, Copy)]
enum Meaning {
    Start { name: u32, class: Class },
    End { start: i32 },
    Note(Note),
    Mark { name: u32 },
}

#[derive(Default)]
struct Thread {
    stack: Vec<Frame>,
    text: Vec<u8>,
    /// What its next event stands for.
    total: Option<Total>,
    /// The spans of C functions that wait for the next call, to count for its object.
    preparing: Vec<usize>,
    last_slot: Option<u32>,
}

#[derive(Default)]
pub(super) struct Loader {
    trace: Trace,
    subjects: Subjects,
    meanings: FxHashMap<i32, Meaning>,
    names: FxHashMap<String, u32>,
    world_ranks: FxHashMap<(i32, i32), i32>,
    lanes: FxHashMap<(i32, i32), u32>,
    threads: Vec<Thread>,
    /// Sends and receives that wait for each other, by event type, source, destination and tag.
    in_flight: FxHashMap<[i32; 4], VecDeque<(f64, u32)>>,
    time: f64,
    unpaired: u64,
    errors: usize,
    files_read: usize,
    version: i32,
    languages: FxHashMap<i32, Language>,
}

impl Loader {
    /// Adds a file to the timeline. `rank` is given for one that a rank wrote by itself.
    pub fn read(&mut self, reader: Reader<impl Read>, rank: Option<i32>) {
        let (is_corrected, mut shift, mut epoch) = (reader.preamble().finalized, 0.0, 0);
        for record in reader {
            match record {
                Ok(Record { body: Body::TimeShift { shift: new }, .. })
                    if !is_corrected && new.abs() < 1e8 =>
                {
                    shift = new
                }
                Ok(record) => {
                    if let Body::ConstDef { name, value } = &record.body {
                        take_epoch_half(&mut epoch, name, *value);
                        if name == EPOCH_NAMES[1] {
                            shift = epoch.saturating_sub(*self.trace.epoch.get_or_insert(epoch)) as f64 / 1e9;
                        }
                    }
                    self.take(Record {
                        time: record.time + shift,
                        rank: rank.unwrap_or(record.rank),
                        ..record
                    });
                }
                Err(error) => self.complain(error),
            }
        }
        self.end_open_states();
        self.meanings.clear();
        self.world_ranks.clear();
        self.files_read += 1;
    }

    pub fn complain(&mut self, problem: impl ToString) {
        self.errors += 1;
        if self.errors <= MOST_PROBLEMS {
            self.trace.problems.push(problem.to_string());
        }
    }

    fn take(&mut self, record: Record) {
        self.trace.events += 1;
        match record.body {
            Body::Bare { event } => self.event(&record, event, None),
            Body::Cargo { event, cargo } => self.event(&record, event, Some(cargo)),
            Body::StateDef { start, end, legend, .. } => self.define_state(start, end, &legend),
            Body::EventDef { event, legend } => {
                let note = Note::ALL.iter().find(|note| self.is_ours(note.definition(), &legend));
                let meaning = match note {
                    Some(&note) => Meaning::Note(note),
                    None => Meaning::Mark { name: self.name_of(event, &legend.name) },
                };
                self.meanings.insert(event, meaning);
            }
            Body::ConstDef { name, value } if name == VERSION_NAME => {
                (self.trace.source, self.version) = (Source::H5glass, value);
                if value > VERSION {
                    let problem =
                        format!("the trace has version {value}, and only what version {VERSION} has is used");
                    self.trace.problems.push(problem);
                }
            }
            Body::Communicator { communicator, rank, world_rank, .. } => {
                self.world_ranks.entry((communicator, rank)).or_insert(world_rank);
            }
            Body::Message { event, communicator, rank, tag, size } => {
                self.message(&record, event, self.world_rank(communicator, rank), tag, size);
            }
            _ => {}
        }
    }

    fn is_ours(&self, definition: Definition, legend: &Legend) -> bool {
        self.trace.source == Source::H5glass
            && definition.name == legend.name
            && definition.format == legend.format
    }

    fn define_state(&mut self, start: i32, end: i32, legend: &Legend) {
        let class = match State::ALL.iter().find(|state| self.is_ours(state.definition(), legend)) {
            Some(&state) => Class::Known(state),
            None if self.trace.source == Source::H5glass
                && [CALL_FORMAT, FIRST_CALL_FORMAT].contains(&&*legend.format) =>
            {
                Class::Call
            }
            None if self.trace.source == Source::H5glass && is_function(&legend.name) => Class::Function,
            None => Class::Program,
        };
        let name = self.name_of(start, &legend.name);
        self.meanings.extend([(start, Meaning::Start { name, class }), (end, Meaning::End { start })]);
    }

    /// A definition may follow its uses, and then replaces the name that they were given.
    fn name_of(&mut self, event: i32, name: &str) -> u32 {
        if let Some(number) = self.names.remove(&placeholder(event)) {
            self.trace.names[number as usize] = name.into();
            return number;
        }
        *self.names.entry(name.into()).or_insert_with(|| {
            self.trace.names.push(name.into());
            self.trace.names.len() as u32 - 1
        })
    }

    fn meaning(&mut self, event: i32) -> Meaning {
        if !self.meanings.contains_key(&event) {
            if (0..FIRST_USER_SOLO_EVENT).contains(&event) {
                self.define_state(event & !1, event | 1, &Legend::new(&placeholder(event & !1), "", ""));
            } else {
                let name = self.name_of(event, &placeholder(event));
                self.meanings.insert(event, Meaning::Mark { name });
            }
        }
        self.meanings[&event]
    }

    fn world_rank(&self, communicator: i32, rank: i32) -> i32 {
        self.world_ranks.get(&(communicator, rank)).copied().unwrap_or(rank)
    }

    fn lane(&mut self, record: &Record) -> u32 {
        let (rank, thread) = (self.world_rank(record.communicator, record.rank), record.thread);
        *self.lanes.entry((rank, thread)).or_insert_with(|| {
            self.trace.lanes.push(Lane { rank, thread, name: String::new() });
            self.threads.push(Thread::default());
            self.threads.len() as u32 - 1
        })
    }

    fn event(&mut self, record: &Record, event: i32, cargo: Option<Cargo>) {
        let lane = self.lane(record);
        self.time = record.time;
        let meaning = self.meaning(event);
        let Thread { stack, total, .. } = &mut self.threads[lane as usize];
        let total = total.take();
        match meaning {
            Meaning::Start { .. } if stack.len() >= DEEPEST => self.unpaired += 1,
            Meaning::Start { name, class } => stack.push(Frame::new(event, name, class, record.time, total)),
            Meaning::End { start } => match stack.iter().rposition(|frame| frame.event == start) {
                Some(depth) => self.end(lane, depth, cargo),
                None => self.unpaired += 1,
            },
            Meaning::Note(note) => _ = self.note(lane, note, &cargo.unwrap_or_default(), total),
            Meaning::Mark { name } => self.trace.marks.push(Mark { time: record.time, lane, name }),
        }
    }

    /// The open and the address that a cargo starts with.
    fn subject(&mut self, lane: u32, rest: &mut Unpacker<'_>) -> Option<(u32, u64)> {
        let address = u64::from_be_bytes(rest.take()?);
        Some((self.open(lane, rest)?, address))
    }

    fn open(&mut self, lane: u32, rest: &mut Unpacker<'_>) -> Option<u32> {
        Some(self.subjects.open(self.trace.lanes[lane as usize].rank, u32::from_be_bytes(rest.take()?)))
    }

    fn message(&mut self, record: &Record, event: i32, peer: i32, tag: i32, size: i32) {
        let here = (record.time, self.lane(record));
        let rank = self.trace.lanes[here.1 as usize].rank;
        let (other, from, to) = if event == SEND { (RECEIVE, rank, peer) } else { (SEND, peer, rank) };
        if let Some(Total { count, bytes, .. }) = self.threads[here.1 as usize].total.take() {
            // Without times there is nothing to pair.
            let lanes =
                [from, to].map(|rank| self.lane(&Record { rank, ..Record::new(0.0, Body::Bare { event }) }));
            let [sent, received] = lanes.map(|lane| (record.time, lane));
            return self.trace.messages.extend((event == SEND).then_some(Message {
                sent,
                received,
                bytes,
                count,
            }));
        }
        match self.in_flight.get_mut(&[other, from, to, tag]).and_then(VecDeque::pop_front) {
            Some(there) => {
                let (sent, received) = if event == SEND { (here, there) } else { (there, here) };
                self.trace.messages.push(Message { sent, received, bytes: size.max(0) as u64, count: 1 });
            }
            None => self.in_flight.entry([event, from, to, tag]).or_default().push_back(here),
        }
    }

    fn end_open_states(&mut self) {
        for lane in 0..self.threads.len() {
            for depth in (0..self.threads[lane].stack.len()).rev() {
                self.unpaired += 1;
                self.end(lane as u32, depth, None);
            }
        }
    }

    pub fn finish(self) -> Trace {
        let mut trace = self.trace;
        if self.errors > MOST_PROBLEMS {
            trace.problems.push(format!("{} more blocks are damaged", self.errors - MOST_PROBLEMS));
        }
        if self.files_read > 1 {
            trace.spans.sort_by(|a, b| a.end.total_cmp(&b.end));
        }
        if self.unpaired > 0 {
            trace.problems.push(format!("states that lack their start or their end: {}", self.unpaired));
        }
        let object_of_slot;
        (trace.files, trace.objects, object_of_slot) = self.subjects.finish();
        for span in &mut trace.spans {
            span.object = span.object.map(|slot| object_of_slot[slot as usize]);
        }
        for failure in &mut trace.failures {
            failure.object = failure.object.map(|slot| object_of_slot[slot as usize]);
        }
        trace.asked.iter_mut().for_each(|asked| asked.object = object_of_slot[asked.object as usize]);
        if self.version == 1 {
            trace.take_accesses_as_asked();
        }
        trace
    }
}

/// Those that call the program back are left to count as the program's.
fn is_function(name: &str) -> bool {
    name.starts_with("H5") && !["iter", "visit", "walk"].iter().any(|part| name.contains(part))
}

fn placeholder(event: i32) -> String {
    format!("(undefined event {event})")
}

fn plausible(bytes: u64) -> u64 {
    if bytes <= MOST_BYTES { bytes } else { 0 }
}

fn bytes(rest: &mut Unpacker<'_>) -> Option<u64> {
    rest.take().map(u64::from_be_bytes).map(plausible)
}

fn small(rest: &mut Unpacker<'_>) -> Option<usize> {
    rest.take().map(u16::from_be_bytes).map(usize::from)
}
