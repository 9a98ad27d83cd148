//! One thread's events.

use rustc_hash::FxHashMap;

use crate::clog2::Cargo;
use crate::schema::{Note, State};

pub(super) const BLOCK_BYTES: usize = 64 << 10;
pub(super) const BLOCK_EVENTS: usize = BLOCK_BYTES / size_of::<Event>();

/// A kind of state: a [`State`], or after those a name that the recorder has numbered.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Site(pub u16);

impl From<State> for Site {
    fn from(state: State) -> Self {
        Self(state as u16)
    }
}

#[derive(Clone, Copy, Debug)]
pub(super) enum What {
    Begin(Site),
    End(Site),
    Note(Note),
    /// The cargo has the other rank and the size.
    Message {
        is_sent: bool,
    },
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Event {
    /// In ticks of the recorder's clock.
    pub time: u64,
    pub what: What,
    pub cargo: Cargo,
}

pub(super) type Block = Vec<Event>;

#[derive(Debug, Default)]
pub(super) struct Lane {
    pub full: Vec<Block>,
    /// Without capacity until the thread has an event for it.
    pub current: Block,
    /// The sites that this thread has met, by the address of their names, and twice their length plus 1 for a call.
    pub sites: FxHashMap<(usize, usize), Site>,
}

impl Lane {
    /// The end of the last spill is no news.
    pub fn has_news(&self) -> bool {
        let is_news = |event: &Event| !matches!(event.what, What::End(site) if site == State::Spill.into());
        !self.full.is_empty() || self.current.iter().any(is_news)
    }

    pub fn take_blocks(&mut self) -> Vec<Block> {
        let mut blocks = std::mem::take(&mut self.full);
        if self.current.capacity() > 0 {
            blocks.push(std::mem::take(&mut self.current));
        }
        blocks
    }
}
