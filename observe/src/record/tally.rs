//! Counters in place of events. A total is written as one event of its kind, after a note that says how many it stands for.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use super::lane::{Event, Site, What};
use super::merger::{ending, message_body, note_body};
use super::states::Numbered;
use crate::clog2::{Body, Cargo};
use crate::schema::{BLOCK_BYTES, Note, State, flag};

/// Where most cargoes have the object and the file, the first and the second number, and what follows those.
const SUBJECT: std::ops::Range<usize> = 0..12;
const FIRST: usize = 12;
const SECOND: usize = 20;
const REST: usize = 28;
/// So many totals take less time to write than to decide about.
const FEW: usize = 256;
const MOST_FAILURES: usize = 64;

/// Events that are added up.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
struct Key {
    thread: usize,
    /// That of a state's start, or negative for a solo event.
    event: i32,
    /// With the numbers that vary zeroed, or cut to their highest bit.
    cargo: [u8; 32],
    flags: u16,
}

#[derive(Clone)]
struct Total {
    count: u64,
    /// The sums of the cargo's two numbers.
    numbers: [u64; 2],
    own: f64,
    all: f64,
    busy: f64,
    sample: Sample,
}

#[derive(Clone)]
enum Sample {
    /// With the notes on the last one's selection.
    State(Numbered, Notes),
    Note(Note),
    Message(bool),
}

type Notes = Vec<(Note, Cargo)>;
type States = Vec<(Numbered, Cargo)>;

struct Frame {
    site: Site,
    state: Numbered,
    cargo: Cargo,
    start: f64,
    inner: f64,
    inner_busy: f64,
    flags: u16,
    /// The last object that was opened in it, and how many were.
    opened: (Cargo, u32),
    selection: Notes,
}

#[derive(Default)]
struct Thread {
    stack: Vec<Frame>,
    text: Notes,
}

#[derive(Default)]
pub(super) struct Tally {
    threads: Vec<Thread>,
    totals: FxHashMap<Key, Total>,
    /// The latest notes on each thing, each with its thread, in the order in which the things came up.
    facts: Vec<(usize, Notes)>,
    fact_numbers: FxHashMap<(Note, [u8; 32]), usize>,
    /// The states around each failure, and its notes.
    failures: Vec<(usize, States, Notes)>,
    /// By file: where the last read and write ended, and the bytes of a stripe.
    ends: FxHashMap<(u32, bool), u64>,
    stripes: FxHashMap<u32, u64>,
    language: Option<Cargo>,
    news: usize,
    has_started: bool,
}

fn number(cargo: &Cargo, at: usize) -> u64 {
    cargo.0[at..].first_chunk().map_or(0, |&bytes| u64::from_be_bytes(bytes))
}

fn file_at(cargo: &Cargo, at: usize) -> u32 {
    (number(cargo, at) >> 32) as u32
}

fn with_numbers(mut cargo: [u8; 32], numbers: [u64; 2]) -> [u8; 32] {
    cargo[FIRST..REST].copy_from_slice(numbers.map(u64::to_be_bytes).as_flattened());
    cargo
}

fn only_start(cargo: &Cargo, len: usize) -> [u8; 32] {
    std::array::from_fn(|at| if at < len { cargo.0[at] } else { 0 })
}

/// What sizes from more than half of a power of two up to that power have in common.
fn size_class(bytes: u64) -> u64 {
    if bytes == 0 { 0 } else { bytes.checked_next_power_of_two().unwrap_or(u64::MAX) }
}

impl Tally {
    fn thread(&mut self, number: usize) -> &mut Thread {
        self.threads.resize_with(self.threads.len().max(number + 1), Thread::default);
        &mut self.threads[number]
    }

    fn innermost_call(&mut self, thread: usize) -> Option<&mut Frame> {
        let is_call =
            |frame: &&mut Frame| frame.state.has_cargo && usize::from(frame.site.0) >= State::ALL.len();
        self.thread(thread).stack.iter_mut().rfind(is_call)
    }

    /// True the first time.
    pub fn is_starting(&mut self) -> bool {
        !std::mem::replace(&mut self.has_started, true)
    }

    /// The one event that keeps its time.
    pub fn start() -> Body {
        total_note(0, 0, [0.0; 3], 0)
    }

    pub fn has_enough_news(&self) -> bool {
        self.totals.len() + self.facts.len() <= FEW.max(self.news)
    }

    pub fn begin(&mut self, thread: usize, site: Site, state: Numbered, cargo: Cargo, start: f64) {
        let (inner, inner_busy, flags, opened, selection) = Default::default();
        let frame = Frame { site, state, cargo, start, inner, inner_busy, flags, opened, selection };
        self.thread(thread).stack.push(frame);
    }

    pub fn end(&mut self, thread: usize, mut cargo: Cargo, time: f64) {
        let Some(mut frame) = self.thread(thread).stack.pop() else { return };
        let [own, all, busy] = frame.seconds(time);
        if let Some(outer) = self.threads[thread].stack.last_mut() {
            (outer.inner, outer.inner_busy) = (outer.inner + all, outer.inner_busy + busy);
        }
        let numbers = [FIRST, SECOND].map(|at| number(&cargo, at));
        let classes = match State::ALL.get(usize::from(frame.site.0)) {
            Some(&state @ (State::Read | State::Write)) => {
                frame.flags = self.place_request(file_at(&cargo, 8), state == State::Write, numbers);
                [0, size_class(numbers[1])]
            }
            Some(_) => [0; 2],
            None => numbers.map(size_class),
        };
        if let (opened, 1) = frame.opened {
            cargo.0[SUBJECT].copy_from_slice(&opened.0[SUBJECT]);
        }
        let key = Key {
            thread,
            event: frame.state.start,
            cargo: with_numbers(cargo.0, classes),
            flags: frame.flags,
        };
        let total = self.add(key, numbers, Sample::State(frame.state, frame.selection));
        (total.own, total.all, total.busy) = (total.own + own, total.all + all, total.busy + busy);
    }

    fn place_request(&mut self, file: u32, is_write: bool, [at, len]: [u64; 2]) -> u16 {
        let is_sequential = self.ends.insert((file, is_write), at.saturating_add(len)) == Some(at);
        let is_aligned = at.is_multiple_of(self.stripes.get(&file).copied().unwrap_or(BLOCK_BYTES));
        u16::from(is_sequential) * flag::SEQUENTIAL + u16::from(is_aligned) * flag::ALIGNED
    }

    fn add(&mut self, key: Key, numbers: [u64; 2], sample: Sample) -> &mut Total {
        self.news += 1;
        let empty = || Total {
            count: 0,
            numbers: [0; 2],
            own: 0.0,
            all: 0.0,
            busy: 0.0,
            sample: Sample::Message(false),
        };
        let total = self.totals.entry(key).or_insert_with(empty);
        (total.count, total.sample) = (total.count + 1, sample);
        total.numbers = [0, 1].map(|at| total.numbers[at].wrapping_add(numbers[at]));
        total
    }

    /// Takes a solo event or a message.
    pub fn add_event(&mut self, thread: usize, &Event { what, cargo, .. }: &Event) {
        match what {
            What::Note(note) => self.add_note(thread, note, cargo),
            What::Message { is_sent } => {
                // One total for all threads, so that the send and the receive still make a pair.
                let key = Key {
                    thread: 0,
                    event: i32::MIN + i32::from(is_sent),
                    cargo: only_start(&cargo, 4),
                    flags: 0,
                };
                self.add(key, [0, file_at(&cargo, 4).into()], Sample::Message(is_sent));
            }
            What::Begin(_) | What::End(_) => {}
        }
    }

    fn add_note(&mut self, thread: usize, note: Note, cargo: Cargo) {
        let mut notes = std::mem::take(&mut self.thread(thread).text);
        let key = |cargo| Key { thread, event: -1 - note as i32, cargo, flags: 0 };
        // How many of the cargo's first bytes say what the note is about.
        let subject = match note {
            Note::Text => {
                notes.push((note, cargo));
                return self.threads[thread].text = notes;
            }
            Note::AskedRead | Note::AskedWrite => {
                let len = number(&cargo, SECOND);
                self.add(key(with_numbers(cargo.0, [0, size_class(len)])), [0, len], Sample::Note(note));
                return;
            }
            Note::Chunk | Note::Shared | Note::LeftOut => {
                let mut kind = cargo.0;
                kind[FIRST..SECOND].fill(0);
                let amount = if note == Note::Chunk { 0 } else { number(&cargo, FIRST) };
                self.add(key(kind), [amount, 0], Sample::Note(note));
                return;
            }
            Note::Box | Note::Selection | Note::Part => {
                if let Some(call) = self.innermost_call(thread) {
                    call.selection.retain(|_| note == Note::Part);
                    call.selection.push((note, cargo));
                }
                return;
            }
            Note::Collective => {
                _ = self.innermost_call(thread).map(|call| call.flags |= flag::COLLECTIVE_METADATA);
                return;
            }
            Note::Failed => {
                notes.push((note, cargo));
                let around = self.threads[thread].stack.iter().map(|frame| (frame.state, frame.cargo));
                let is_routine = cargo.0[1] != 0;
                if !is_routine && self.failures.len() < MOST_FAILURES {
                    self.failures.push((thread, around.collect(), notes));
                }
                return;
            }
            Note::Object => {
                _ = self
                    .innermost_call(thread)
                    .map(|call| call.opened = (cargo, call.opened.1.saturating_add(1)));
                FIRST
            }
            Note::Striped => {
                self.stripes.insert(file_at(&cargo, 0), number(&cargo, 4).max(1));
                4
            }
            Note::Language => return self.language = Some(cargo),
            Note::File => {
                notes.splice(..0, self.language.map(|language| (Note::Language, language)));
                4
            }
            Note::Deleted | Note::Unfinished | Note::Total => return,
            Note::Command | Note::Host => 0,
            Note::InMemory | Note::Cache | Note::Parallel | Note::Place => 4,
            Note::Link | Note::Chunked | Note::Conversion | Note::Dataset => FIRST,
            Note::Axis | Note::Transfer => FIRST + 2,
            Note::Filter => FIRST + 4,
            Note::Thread | Note::Hint => cargo.0.len(),
        };
        notes.push((note, cargo));
        let number =
            *self.fact_numbers.entry((note, only_start(&cargo, subject))).or_insert(self.facts.len());
        match self.facts.get_mut(number) {
            Some(fact) => *fact = (thread, notes),
            None => self.facts.push((thread, notes)),
        }
    }

    /// All that is known, each with its thread. The states that are open at `time` begin, and do not end.
    pub fn events(&mut self, time: f64) -> Vec<(usize, Body)> {
        self.news = 0;
        let mut events = Vec::new();
        let bodies =
            |notes: &Notes| Vec::from_iter(notes.iter().map(|&(note, cargo)| note_body(note, cargo)));
        let mut put =
            |thread, bodies: Vec<Body>| events.extend(bodies.into_iter().map(|body| (thread, body)));
        self.facts.iter().for_each(|(thread, notes)| put(*thread, bodies(notes)));
        for (thread, around, notes) in &self.failures {
            // These are in the totals too, so here they count for nothing.
            around.iter().for_each(|&(state, _)| put(*thread, begin(state, total_note(0, 0, [0.0; 3], 0))));
            put(*thread, bodies(notes));
            put(*thread, around.iter().rev().map(|&(state, cargo)| ending(state, cargo)).collect());
        }
        for (key, total) in BTreeMap::from_iter(&self.totals) {
            let note =
                total_note(total.count, total.numbers[1], [total.own, total.all, total.busy], key.flags);
            let cargo = Cargo(with_numbers(key.cargo, total.numbers));
            put(
                key.thread,
                match &total.sample {
                    Sample::State(state, selection) => {
                        [begin(*state, note), bodies(selection), vec![ending(*state, cargo)]].concat()
                    }
                    Sample::Note(Note::Chunk) => vec![note, note_body(Note::Chunk, Cargo(key.cargo))],
                    Sample::Note(kind) => vec![note, note_body(*kind, cargo)],
                    Sample::Message(is_sent) => vec![note, message_body(*is_sent, Cargo(key.cargo))],
                },
            );
        }
        for (thread, Thread { stack, .. }) in self.threads.iter().enumerate() {
            for (depth, frame) in stack.iter().enumerate() {
                let [own, all, busy] = frame.seconds(time);
                let inside = stack.get(depth + 1).map_or(0.0, |inner| time - inner.start);
                put(thread, begin(frame.state, total_note(1, 0, [own - inside, all, busy], frame.flags)));
            }
        }
        events
    }
}

impl Frame {
    /// Its own time, all of it, and the library's work in it.
    fn seconds(&self, end: f64) -> [f64; 3] {
        let (all, is_work) =
            (end - self.start, ![State::Wait, State::Spill].map(Site::from).contains(&self.site));
        let own = (all - self.inner).max(0.0);
        [own, all, self.inner_busy + if is_work { own } else { 0.0 }]
    }
}

fn begin(state: Numbered, total: Body) -> Vec<Body> {
    vec![total, Body::Bare { event: state.start }]
}

fn total_note(count: u64, bytes: u64, seconds: [f64; 3], flags: u16) -> Body {
    let cargo =
        seconds.iter().fold(Cargo::pack().u64(count).u64(bytes), |cargo, &time| cargo.f32(time as f32));
    note_body(Note::Total, cargo.i16(flags as i16).finish())
}
