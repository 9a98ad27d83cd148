//! Sharing out the fill values and zeros that new space needs.

use h5glass_vfd::Cause;

use super::super::Dataset;
use super::super::fill::repeat;
use crate::Result;
use crate::format::Address;
use crate::ranks::{Peers, Role, Step, words};
use crate::store::{Overwrite, Scope};

/// How much is written at a time. Up to this much is left to rank 0, which needs no word with the others.
const PIECE_LEN: u64 = 1 << 20;

/// New space of a dataset, which is filled at once or, by ranks, at the [end](Self::finish).
pub(in crate::data) struct Filling<'a> {
    dataset: &'a Dataset,
    scope: Scope<'a>,
    peers: Option<&'a Peers>,
    /// The bytes of all the new space, which is the same on all ranks.
    total: u64,
    /// The address and length of what must be written. Only rank 0 knows where the file may hold old bytes.
    ranges: Vec<[u64; 2]>,
}

impl<'a> Filling<'a> {
    pub fn new(dataset: &'a Dataset, scope: &'a Scope<'a>) -> Self {
        let writers = scope.writers();
        let peers =
            writers.peers().filter(|_| writers.act_alike() && dataset.overwrite == Overwrite::InPlace);
        Self { dataset, scope: *scope, peers, total: 0, ranges: Vec::new() }
    }

    /// Adds `count` elements that have just been allocated.
    pub fn add(&mut self, address: Address, count: u64) -> Result<()> {
        if self.peers.is_none() {
            return self.dataset.fill_new_space(self.scope, address, count);
        }
        let len = count * self.dataset.ty.size as u64;
        self.total += len;
        let len =
            if self.dataset.fill_element().is_some() { len } else { self.scope.used_before(address, len) };
        match self.ranges.last_mut() {
            Some([start, so_far]) if *start + *so_far == address.0 => *so_far += len,
            _ => self.ranges.extend((len > 0).then_some([address.0, len])),
        }
        Ok(())
    }

    pub fn finish(self) -> Result<()> {
        let Some(peers) = self.peers else { return Ok(()) };
        // The space has its owner already, so the file must not be committed with it unfilled.
        self.share_out(peers).map_err(|error| self.scope.poison(error))
    }

    fn share_out(&self, peers: &Peers) -> Result<()> {
        if self.total <= PIECE_LEN {
            return self.write(&self.ranges, 0, 1);
        }
        let told = peers.share_of_leader(|| Ok(words::encode(self.ranges.iter().flatten().copied())))?;
        if told.is_empty() {
            return Ok(());
        }
        let _own = peers.take_role(Role::Own);
        self.write(Vec::from_iter(words::decode(&told)).as_chunks().0, peers.rank(), peers.size())?;
        self.scope.count_all_as_written();
        peers.reach(Step::Written)
    }

    /// Writes the share number `own` of so many equal `shares`.
    fn write(&self, ranges: &[[u64; 2]], own: usize, shares: usize) -> Result<()> {
        let element = self.dataset.fill_element();
        let unit = element.map_or(1, <[u8]>::len) as u64;
        let share =
            ranges.iter().map(|[_, len]| len).sum::<u64>().div_ceil(shares as u64).next_multiple_of(unit);
        let (from, step, mut pattern) = (share * own as u64, PIECE_LEN.next_multiple_of(unit), Vec::new());
        repeat(element, unit as usize, step.min(share) / unit, &mut pattern)?;
        let mut before = 0;
        for &[start, len] in ranges {
            let end = (from + share).saturating_sub(before).min(len);
            for at in (from.saturating_sub(before)..end).step_by(step as usize) {
                let bytes = &pattern[..step.min(end - at) as usize];
                self.scope.write_raw(Address(start + at), bytes, Cause::Fill, Overwrite::InPlace)?;
            }
            before += len;
        }
        Ok(())
    }
}
