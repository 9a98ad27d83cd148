//! What a state was, once it has ended.

use h5glass_vfd::Flavor;

use super::{Class, Loader, bytes, plausible, small};
use crate::clog2::{Cargo, Unpacker};
use crate::schema::{AS_ASKED, BLOCK_BYTES, CAUSES, Selected, State, flag, mark};
use crate::trace::{Access, Asked, Failure, Io, Kind, Role, Sides, Source, Span};

pub(super) const TRANSFERS: [Role; 3] = [Role::Independent, Role::Collective, Role::FellBack];

/// A call that creates a dataset and writes it independently stays collective.
pub(super) fn with_transfer(role: Role, transfer: Role) -> Role {
    if transfer == Role::Independent && role != Role::Local { role } else { transfer }
}

/// The events that one stands for, with counters alone.
#[derive(Clone, Copy)]
pub(super) struct Total {
    pub count: u64,
    pub bytes: u64,
    /// Their own, all of them, and the library's work.
    pub seconds: [f64; 3],
    pub flags: u16,
}

/// A state that has begun.
#[derive(Default)]
pub(super) struct Frame {
    pub event: i32,
    name: u32,
    pub class: Class,
    start: f64,
    total: Option<Total>,
    inner: f64,
    inner_busy: f64,
    /// The slot of the last call inside it.
    inner_slot: Option<u32>,
    /// The slot of the last object that was opened in it, and how many were.
    pub opened: Option<(u32, u32)>,
    pub sides: Option<Sides>,
    pub part: Option<Selected>,
    pub role: Role,
    /// Whether it is routine, and why.
    pub failure: Option<(bool, String)>,
    /// It counts only if this state fails too.
    inner_failure: Option<Box<Failure>>,
    pub is_unfinished: bool,
}

impl Frame {
    pub fn new(event: i32, name: u32, class: Class, start: f64, total: Option<Total>) -> Self {
        let is_metadata = total.is_some_and(|total| total.flags & flag::COLLECTIVE_METADATA != 0);
        let role = if is_metadata { Role::Metadata } else { Role::Local };
        Self { event, name, class, start, total, role, ..Self::default() }
    }

    pub fn can_fail(&self) -> bool {
        matches!(self.class, Class::Call | Class::Function)
    }

    fn count(&self) -> u64 {
        self.total.map_or(1, |total| total.count)
    }

    fn has(&self, flag: u16) -> bool {
        self.total.is_some_and(|total| total.flags & flag != 0)
    }
}

impl Loader {
    pub(super) fn end(&mut self, lane: u32, depth: usize, cargo: Option<Cargo>) {
        let stack = &mut self.threads[lane as usize].stack;
        // MPE lets states overlap. Ours nest, so the ends of the inner ones were lost.
        if self.trace.source == Source::H5glass {
            self.unpaired += stack.drain(depth + 1..).len() as u64;
        }
        let frame = stack.remove(depth);
        let (kind, object) = self.describe(lane, &frame, cargo);
        let [own, duration, busy] = frame.total.map_or_else(
            || {
                let duration = (self.time - frame.start).max(0.0);
                let own = (duration - frame.inner).max(0.0);
                [own, duration, frame.inner_busy + if kind.is_work() { own } else { 0.0 }]
            },
            |total| total.seconds,
        );
        if let Some(parent) = self.threads[lane as usize].stack[..depth].last_mut() {
            parent.inner += duration;
            parent.inner_busy += busy;
            parent.inner_slot = object.filter(|_| frame.can_fail()).or(parent.inner_slot);
        }
        let Frame { name, is_unfinished, .. } = frame;
        let (start, count) =
            (if frame.total.is_some() { self.time - duration } else { frame.start }, frame.count());
        let mut span = Span {
            start,
            end: start + duration,
            own,
            busy,
            lane,
            depth: depth as u32,
            name,
            object,
            kind,
            count,
            is_unfinished,
        };
        if frame.total.is_none() {
            self.attribute_functions(&mut span, frame.inner_slot);
        }
        self.take_failure(frame, &span);
        if count > 0 {
            self.trace.spans.push(span);
        }
    }

    /// A C function counts for the object of the call inside it. Without one, closing counts for the last call's
    /// object, and anything else for the next call's.
    fn attribute_functions(&mut self, span: &mut Span, inner_slot: Option<u32>) {
        let thread = &mut self.threads[span.lane as usize];
        match span.kind {
            Kind::Call { .. } => {
                thread.preparing.drain(..).for_each(|at| self.trace.spans[at].object = span.object);
                thread.last_slot = span.object;
            }
            Kind::Function => {
                span.object = inner_slot.or(thread.last_slot);
                let name = &self.trace.names[span.name as usize];
                if inner_slot.is_none() && !name.ends_with("close") && !name.ends_with("dec_ref") {
                    thread.preparing.push(self.trace.spans.len());
                }
            }
            _ => {}
        }
    }

    /// A failure counts if it reaches the program.
    fn take_failure(&mut self, frame: Frame, span: &Span) {
        let Span { end: time, lane, name, object, .. } = *span;
        let seconds = span.end - span.start;
        let failure = match (frame.failure, frame.inner_failure) {
            (Some((is_routine, _)), Some(inner)) => {
                Failure { is_routine: is_routine && inner.is_routine, name, ..*inner }
            }
            (None, Some(inner)) if frame.is_unfinished => *inner,
            (Some((is_routine, why)), None) if !(is_routine && matches!(span.kind, Kind::Function)) => {
                Failure { time, seconds, lane, name, object, is_routine, why }
            }
            _ => return,
        };
        let outer = self.threads[lane as usize].stack.iter_mut().rfind(|outer| outer.can_fail());
        match outer.filter(|_| frame.total.is_none()) {
            Some(outer) => outer.inner_failure = Some(Box::new(failure)),
            None => self.trace.failures.push(failure),
        }
    }

    fn describe(&mut self, lane: u32, frame: &Frame, cargo: Option<Cargo>) -> (Kind, Option<u32>) {
        let described = cargo.and_then(|cargo| self.decode(lane, frame, &cargo));
        described.map(|(kind, slot)| (kind, Some(slot))).unwrap_or(match frame.class {
            Class::Call => (Kind::Call { read: 0, written: 0, role: frame.role }, None),
            Class::Function => (Kind::Function, None),
            Class::Known(State::Spill) => (Kind::Spill, None),
            Class::Known(state) => (Kind::Phase { state, bytes: 0, stored: 0 }, None),
            Class::Program => (Kind::Program, None),
        })
    }

    fn decode(&mut self, lane: u32, frame: &Frame, cargo: &Cargo) -> Option<(Kind, u32)> {
        if matches!(frame.class, Class::Program | Class::Function | Class::Known(State::Spill)) {
            return None;
        }
        let mut rest = Unpacker(&cargo.0);
        let (open, address) = self.subject(lane, &mut rest)?;
        let mut slot = self.subjects.slot(open, address);
        let (first, second) = (u64::from_be_bytes(rest.take()?), bytes(&mut rest)?);
        let kind = match frame.class {
            Class::Known(state @ (State::Read | State::Write)) => {
                let (io, is_as_asked) = io(state, open, (first, second), &mut rest)?;
                let asked = Asked { lane, object: slot, io, count: frame.count() };
                self.trace.asked.extend((is_as_asked && asked.count > 0).then_some(asked));
                Kind::Io(self.placed(frame, io))
            }
            Class::Known(state @ (State::Truncate | State::Sync)) => {
                Kind::Io(io(state, open, (first, second), &mut rest)?.0)
            }
            Class::Known(state) => Kind::Phase { state, bytes: plausible(first), stored: second },
            _ => {
                // A call that opens one object is that object's, and not its parent's.
                let opened = frame.opened.filter(|&(_, count)| count == 1);
                slot = opened.map_or(slot, |(opened, _)| opened);
                let (read, written) = (plausible(first), second);
                self.count_call(lane, frame, (open, slot), [read, written]);
                let marks = u16::from_be_bytes(rest.take()?);
                let role = if marks & mark::COLLECTIVE_METADATA != 0 { Role::Metadata } else { frame.role };
                let transfer = usize::from(marks & mark::TRANSFER).checked_sub(1);
                Kind::Call {
                    read,
                    written,
                    role: transfer.map_or(role, |how| with_transfer(role, TRANSFERS[how])),
                }
            }
        };
        Some((kind, slot))
    }

    fn count_call(&mut self, lane: u32, frame: &Frame, (open, slot): (u32, u32), [read, written]: [u64; 2]) {
        let (name, count) = (self.trace.names[frame.name as usize].as_str(), frame.count());
        if matches!(name, "create_file" | "open_file") && frame.total.is_some() {
            self.subjects.of_open(open).count += count;
        }
        self.subjects.of_open(open).creates |= name == "create_file" && frame.failure.is_none();
        if read + written > 0 && count > 0 {
            let (rank, Frame { sides, part, .. }) = (self.trace.lanes[lane as usize].rank, frame);
            let access = Access {
                rank,
                is_write: written > 0,
                count,
                bytes: read + written,
                sides: *sides,
                part: *part,
            };
            self.subjects.dataset(slot).accesses.push(access);
        }
    }

    fn placed(&mut self, frame: &Frame, io: Io) -> Io {
        if frame.total.is_some() {
            return Io {
                is_sequential: frame.has(flag::SEQUENTIAL),
                is_aligned: frame.has(flag::ALIGNED),
                ..io
            };
        }
        let open = self.subjects.of_open(io.open);
        let end = open.ends[usize::from(io.state == State::Write)].replace(io.address.saturating_add(io.len));
        let boundary = if open.stripe > 0 { open.stripe } else { BLOCK_BYTES };
        Io { is_sequential: end == Some(io.address), is_aligned: io.address.is_multiple_of(boundary), ..io }
    }
}

/// `rest` is what follows the address and the length in a cargo. Also says whether it is [`AS_ASKED`].
pub(super) fn io(
    state: State,
    open: u32,
    (address, len): (u64, u64),
    rest: &mut Unpacker<'_>,
) -> Option<(Io, bool)> {
    let flavor = Flavor::ALL.get(small(rest)?).copied().unwrap_or_default();
    let why = u16::from_be_bytes(rest.take()?);
    let cause = CAUSES.get(usize::from(why & !AS_ASKED)).copied();
    let io = Io { state, address, len, flavor, cause, open, is_sequential: false, is_aligned: false };
    Some((io, cause.is_some() && why & AS_ASKED != 0))
}
