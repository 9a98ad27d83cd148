//! Writing dirty entries back, in the order that their dependencies demand.

use std::io;

use rustc_hash::FxHashSet;

use super::State;
use crate::{Error, Event, Key, Reason, Result};

/// More than this is given back after a flush or a write, so that one burst does not cost for ever.
const SPARE_DIRTY_ADDRESSES: usize = 256;
const SPARE_SCRATCH_BYTES: usize = 1 << 20;

fn write_error(key: Key, error: io::Error) -> Error {
    Error::WriteBack { address: key.address, kind: key.kind.name(), error }
}

impl State {
    pub fn flush(&mut self) -> Result<()> {
        let is_last = |address| self.table.peek(address).is_some_and(|slot| slot.flush_last);
        let mut order: Vec<_> = self.dirty.iter().map(|&address| (is_last(address), address)).collect();
        order.sort_unstable();
        let mut visited = FxHashSet::default();
        for (_, address) in order {
            self.write_after_children(address, Reason::Flush, &mut visited)?;
        }
        self.dirty.shrink_to(SPARE_DIRTY_ADDRESSES);
        Ok(())
    }

    /// Cleans an entry and everything below it.
    ///
    /// `visited` holds the parents that earlier calls have finished, and is of no use after an error.
    pub(super) fn write_after_children(
        &mut self,
        address: u64,
        reason: Reason,
        visited: &mut FxHashSet<u64>,
    ) -> Result<()> {
        enum Step {
            Descend(u64),
            Write(u64),
        }
        let mut pending = Vec::new();
        let mut next = Some(Step::Descend(address));
        while let Some(step) = next {
            match step {
                Step::Write(address) => self.write(address, reason)?,
                Step::Descend(address) => {
                    let slot = self.table.require(address)?;
                    if slot.children().next().is_none() {
                        self.write(address, reason)?;
                    } else if visited.insert(address) {
                        pending.push(Step::Write(address));
                        pending.extend(slot.children().rev().map(Step::Descend));
                    }
                }
            }
            next = pending.pop();
        }
        Ok(())
    }

    /// Cleans one entry, whatever its children are.
    pub(super) fn write(&mut self, address: u64, reason: Reason) -> Result<()> {
        let slot = self.table.require(address)?;
        // Even a clean entry may be changing under its write guard, so its parents have to wait.
        let value = slot.value.as_ref().ok_or(Error::Protected(address))?;
        if !slot.dirty {
            return Ok(());
        }
        let key = slot.key;
        self.scratch.clear();
        let serialized = if slot.image.is_some() { Ok(()) } else { value.serialize(&mut self.scratch) };
        let image = slot.image.as_deref().unwrap_or(&self.scratch);
        let size = image.len();
        let result = serialized.and_then(|()| self.backing.write_back(key, image, reason));
        if result.is_ok() {
            slot.make_clean(&mut self.dirty, &mut self.stats);
            let counters = self.stats.counters(slot.row);
            counters.flushes += 1;
            counters.bytes_written += size as u64;
            counters.pinned_flushes += u64::from(slot.pins > 0);
        }
        if size > SPARE_SCRATCH_BYTES {
            self.scratch = Vec::new();
        }
        self.sinks.report(result.is_ok(), || Event::WriteBack { key, size, reason });
        result.map_err(|error| write_error(key, error))
    }

    pub fn prepare_image(&mut self, address: u64) -> Result<()> {
        let slot = self.table.require(address)?;
        let value = slot.value.as_ref().ok_or(Error::Protected(address))?;
        let mut image = Vec::new();
        value.serialize(&mut image).map_err(|error| write_error(slot.key, error))?;
        slot.image = Some(image.into());
        Ok(())
    }
}
