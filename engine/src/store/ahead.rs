//! Telling distant storage what will be needed, so that it is fetched in one round. For a local file, all of this
//! does nothing.

use std::cell::Cell;

use h5glass_vfd::{Cause, Extent, Flavor, Label, Prefetch};

use super::{Scope, Store};
use crate::Result;
use crate::format::Address;
use crate::limits::Meter;

/// No structure lies deeper, unless it is a chain. The real look-up then follows it.
const MOST_ROUNDS: usize = 16;

thread_local! {
    /// During a rehearsal, whether the current step has met bytes that are not there yet.
    static STALLED: Cell<Option<bool>> = const { Cell::new(None) };
}

struct Rehearsal;

impl Drop for Rehearsal {
    fn drop(&mut self) {
        STALLED.set(None);
    }
}

/// In a rehearsal, a read that would wait is announced instead, and fails.
pub(super) fn stall_if_rehearsing(prefetch: &Prefetch, extent: Extent) -> Result<()> {
    if STALLED.get().is_none() || prefetch.holds(extent.at..extent.end()) {
        return Ok(());
    }
    prefetch.announce([extent]);
    STALLED.set(Some(true));
    Err(invalid!("it has not been fetched yet"))
}

impl Store {
    /// Whether requests are slow enough for announcements to pay.
    #[inline]
    pub fn is_distant(&self) -> bool {
        self.device.prefetch.is_some()
    }

    /// The bytes that are kept of distant storage.
    pub fn prefetched_len(&self) -> usize {
        self.device.prefetch.as_ref().map_or(0, |prefetch| prefetch.held_len() as usize)
    }

    /// Fetches what was announced now, and not with the next read that misses. Returns how many bytes that took.
    pub fn fetch_announced(&self) -> Result<u64> {
        Ok(self.device.prefetch.as_ref().map_or(Ok(0), |prefetch| prefetch.fetch_announced())?)
    }

    /// Fetches the structures that `step` reads for each item, a level at a time for all of them together.
    ///
    /// Each step runs until it meets a structure that is not there, and again when those of all steps have come. So it
    /// must change nothing. Its errors are left for the real look-up to find. The caller holds the structure lock.
    #[inline]
    pub fn rehearse<T>(&self, items: &[T], mut step: impl FnMut(&T) -> Result<()>) -> Result<()> {
        match self.is_distant() && items.len() > 1 {
            true => self.run_rehearsal(items.len(), &mut |index| step(&items[index])),
            false => Ok(()),
        }
    }

    fn run_rehearsal(&self, count: usize, step: &mut dyn FnMut(usize) -> Result<()>) -> Result<()> {
        if STALLED.get().is_some() {
            // It is a part of another's step, and shares that one's rounds.
            (0..count).for_each(|index| _ = step(index));
            return Ok(());
        }
        let (_rehearsal, mut stalled, mut fetched) = (Rehearsal, Vec::from_iter(0..count), 0);
        for _ in 0..MOST_ROUNDS {
            stalled.retain(|&index| {
                STALLED.set(Some(false));
                // The work is charged to the call that really does it.
                let _ = Meter::current().help(|| _ = step(index));
                STALLED.get() == Some(true)
            });
            // More would push the first bytes out before they are used.
            if stalled.is_empty() || fetched >= self.device.batch_len {
                break;
            }
            fetched += self.fetch_announced()?;
        }
        Ok(())
    }
}

impl Scope<'_> {
    /// Says that the bytes at each address and length will soon be read. They come with the next read that misses.
    #[inline]
    pub fn announce(self, flavor: Flavor, extents: impl IntoIterator<Item = (Address, u64)>) {
        if let Some(prefetch) = &self.device.prefetch {
            prefetch.announce(extents.into_iter().map(|place| self.extent(flavor, place)));
        }
    }

    /// Starts to fetch bytes that will be read next, and does not wait for them.
    pub fn fetch_ahead(self, extents: Vec<Extent>) {
        if let Some(prefetch) = self.device.prefetch.as_ref().filter(|_| !extents.is_empty()) {
            prefetch.fetch_ahead(extents);
        }
    }

    /// Bytes of the owner, as the storage knows them.
    pub fn extent(self, flavor: Flavor, (at, len): (Address, u64)) -> Extent {
        let cause = if flavor == Flavor::Draw { Cause::UserData } else { Cause::CacheMiss };
        Extent {
            at: at.plus(self.base()).0,
            len,
            label: Label::new(flavor, self.owner.get().map(|it| it.0), cause),
        }
    }
}
