//! Rounds that travel while the program works.
//!
//! Their threads never touch the layer's state: a reader takes the bytes in when it first needs them. So the requests
//! do not depend on timing, and a `fork` finds no lock of this layer held.

use std::sync::{Arc, mpsc};

use parking_lot::MutexGuard;

use super::{Prefetch, Round, State, fetch};
use crate::{Extent, Process};

impl Prefetch {
    /// Starts a round for bytes that will be read next, in that order, and does not wait for it. It takes up to
    /// [`batch_len`](Self::batch_len) of them. A failure is left for the read to meet.
    pub fn fetch_ahead(&self, extents: impl IntoIterator<Item = Extent>) {
        let state = &mut self.state.lock();
        // The caller knows better than the addresses what comes next.
        state.stream = None;
        let started = self.start(state, extents);
        self.add_credit(state, -(Self::credit_for(started) as i64));
    }

    /// Keeps ahead of a program that is going through the file, and has just read `last`.
    pub(super) fn follow(&self, state: &mut MutexGuard<'_, State>, last: Extent) {
        let Some(stream) = state.stream.clone().filter(|it| it.start < last.end() && last.end() <= it.end)
        else {
            return;
        };
        let (ahead, half) = (stream.end - last.end(), self.batch_len() / 2);
        let len = half.min(state.credit.max(0) as u64);
        if len >= ahead.max(self.request_cost) {
            state.stream = Some(last.end()..stream.end.saturating_add(len));
            let started = self.start(state, [Extent { at: stream.end, len, ..last }]);
            self.add_credit(state, -(started as i64));
        }
    }

    /// Returns how many bytes it has asked for.
    fn start(&self, state: &mut MutexGuard<'_, State>, extents: impl IntoIterator<Item = Extent>) -> u64 {
        let (Ok(len), false) = (self.below.len(), self.below.capabilities().caller_thread_only) else {
            return 0;
        };
        let extents = Vec::from_iter(extents);
        let (requests, total) = loop {
            let requests = self.plan_ahead(state, &extents, len);
            let total = requests.iter().map(|request| request.len).sum::<u64>();
            if total == 0 {
                return 0;
            }
            match state.obstacle(&requests, self.batch_len().saturating_sub(total)) {
                None => break (Arc::<[Extent]>::from(requests), total),
                Some(round) if self.take_in(state, round) => state.held.shrink_to(self.capacity),
                Some(_) => return 0,
            }
        };
        let ((sender, receiver), below, asked) = (mpsc::channel(), self.below.clone(), requests.clone());
        let work = move || fetch(&below, &asked).map(|blocks| _ = sender.send(blocks));
        if std::thread::Builder::new().name("h5glass-ahead".into()).spawn(work).is_err() {
            return 0;
        }
        state.under_way.push(Round { process: Process::current(), requests, arrival: Some(receiver) });
        total
    }

    /// Waits for the round at `place` and keeps its bytes, unless it is another reader's to wait for.
    pub(super) fn take_in(&self, state: &mut MutexGuard<'_, State>, place: usize) -> bool {
        let Round { requests, arrival, .. } = &mut state.under_way[place];
        let (requests, Some(arrival)) = (requests.clone(), arrival.take()) else { return false };
        let blocks = MutexGuard::unlocked(state, || arrival.recv().unwrap_or_default());
        self.end_round(state, &requests, blocks);
        true
    }

    /// Waits until no thread of this layer uses the storage.
    pub(super) fn take_all_in(&self, state: &mut MutexGuard<'_, State>) {
        state.disown_inherited();
        while let Some(place) = state.under_way.iter().position(|round| round.arrival.is_some()) {
            self.take_in(state, place);
        }
    }
}
