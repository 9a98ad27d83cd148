//! A driver in memory that records what reaches it, and can fail on cue.

use std::io;
use std::sync::{Arc, Mutex, MutexGuard};

use h5glass::vfd::{Capabilities, Driver, Label};

/// A damaged file may ask for any amount of space.
const CAPACITY: usize = 32 << 20;

pub const PAGE: usize = 4096;

#[derive(Clone, Debug)]
pub enum Event {
    Write(usize, Vec<u8>),
    SetLen(usize),
    Sync,
}

impl Event {
    pub fn apply(&self, bytes: &mut Vec<u8>) {
        match self {
            Self::Write(at, data) => {
                bytes.resize(bytes.len().max(at + data.len()), 0);
                bytes[*at..][..data.len()].copy_from_slice(data);
            }
            Self::SetLen(len) => bytes.resize(*len, 0),
            Self::Sync => {}
        }
    }

    /// A part of a write: `cut` chooses where it stops.
    pub fn torn(&self, cut: usize) -> Self {
        match self {
            Self::Write(at, data) => Self::Write(*at, data[..cut % data.len().max(1)].to_vec()),
            _ => Self::Sync,
        }
    }

    /// The same for a killed process, which stops only between pages.
    pub fn torn_between_pages(&self, cut: usize) -> Self {
        match self {
            Self::Write(at, data) => {
                let ends = Vec::from_iter((1..data.len()).filter(|len| (at + len).is_multiple_of(PAGE)));
                self.torn(ends.get(cut % ends.len().max(1)).copied().unwrap_or(0))
            }
            _ => Self::Sync,
        }
    }
}

#[derive(Debug, Default)]
pub struct State {
    pub bytes: Vec<u8>,
    pub events: Vec<Event>,
    /// The number of the event that is torn and fails. Later ones work again.
    pub failing: Option<usize>,
    /// Whether it cannot grow.
    pub is_full: bool,
    /// Whether it promises, as a local file does, that a page is written whole.
    pub has_pages: bool,
}

#[derive(Debug, Default)]
pub struct Disk(Mutex<State>);

impl Disk {
    pub fn holding(bytes: Vec<u8>) -> Arc<Self> {
        Arc::new(Self(Mutex::new(State { bytes, ..State::default() })))
    }

    pub fn state(&self) -> MutexGuard<'_, State> {
        self.0.lock().expect("no panic while it was locked")
    }

    fn record(&self, event: Event) -> io::Result<()> {
        if matches!(event, Event::Write(at, _) | Event::SetLen(at) if at > CAPACITY) {
            return Err(io::ErrorKind::FileTooLarge.into());
        }
        let state = &mut *self.state();
        let len = state.bytes.len();
        if state.is_full && matches!(&event, Event::Write(at, data) if at + data.len() > len) {
            return Err(io::ErrorKind::StorageFull.into());
        }
        let fails = state.failing == Some(state.events.len());
        let event = if fails { event.torn(state.events.len()) } else { event };
        event.apply(&mut state.bytes);
        state.events.push(event);
        if fails { Err(io::ErrorKind::TimedOut.into()) } else { Ok(()) }
    }
}

impl Driver for Disk {
    fn read_at(&self, at: u64, buffer: &mut [u8], _: Label) -> io::Result<()> {
        let state = self.state();
        let stored = state.bytes.get(at as usize..).unwrap_or_default();
        let (known, beyond) = buffer.split_at_mut(stored.len().min(buffer.len()));
        known.copy_from_slice(&stored[..known.len()]);
        beyond.fill(0);
        Ok(())
    }

    fn write_at(&self, at: u64, bytes: &[u8], _: Label) -> io::Result<()> {
        self.record(Event::Write(at as usize, bytes.to_vec()))
    }

    fn len(&self) -> io::Result<u64> {
        Ok(self.state().bytes.len() as u64)
    }

    fn set_len(&self, len: u64) -> io::Result<()> {
        self.record(Event::SetLen(len as usize))
    }

    fn capabilities(&self) -> Capabilities<'_> {
        let mut capabilities = Capabilities::default();
        capabilities.atomic_page = self.state().has_pages.then_some(PAGE as u64);
        capabilities
    }

    fn sync(&self) -> io::Result<()> {
        self.record(Event::Sync)
    }
}
