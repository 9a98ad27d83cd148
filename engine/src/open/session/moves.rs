//! The links that were removed or moved, after which the path of an open object may be stale.

use std::collections::VecDeque;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{AcqRel, Acquire};

use parking_lot::Mutex;

/// A handle that has missed more has to search the file for its path.
const REMEMBERED: usize = 64;

struct Move {
    /// How many links had been removed before it.
    number: u64,
    from: Box<[u8]>,
    to: Box<[u8]>,
}

#[derive(Default)]
pub(crate) struct Moves {
    removed: AtomicU64,
    latest: Mutex<VecDeque<Move>>,
}

impl Moves {
    /// Counts unlinks and moves.
    pub fn removed_links(&self) -> u64 {
        self.removed.load(Acquire)
    }

    pub fn link_removed(&self) -> u64 {
        self.removed.fetch_add(1, AcqRel)
    }

    /// Both paths are absolute, and have no empty components.
    pub fn link_moved(&self, from: &[u8], to: &[u8]) {
        let mut latest = self.latest.lock();
        if latest.len() == REMEMBERED {
            latest.pop_front();
        }
        latest.push_back(Move { number: self.link_removed(), from: from.into(), to: to.into() });
    }

    /// What has probably become of a path that was right after so many `removed_links`, if it has moved.
    pub fn follow(&self, path: &[u8], removed_links: u64) -> Option<Vec<u8>> {
        let latest = self.latest.lock();
        let later = latest.range(latest.partition_point(|it| it.number < removed_links)..);
        later.fold(None, |moved: Option<Vec<u8>>, Move { from, to, .. }| {
            match moved.as_deref().unwrap_or(path).strip_prefix(&**from) {
                Some(rest @ ([] | [b'/', ..])) => Some([to, rest].concat()),
                _ => moved,
            }
        })
    }
}
