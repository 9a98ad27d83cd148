//! Independent writes to filtered datasets and to attributes, which wait in memory until all ranks can store them.

use std::collections::BTreeMap;
use std::sync::Arc;

use crate::Result;
use crate::format::Address;

/// Packed pieces, by the number of their chunk.
type Pieces = BTreeMap<u64, Vec<u8>>;

#[derive(Debug)]
pub(crate) struct HeldWrites {
    datasets: BTreeMap<Address, Pieces>,
    /// Packed elements, by object and name.
    pub attributes: BTreeMap<(Address, Vec<u8>), Arc<[u8]>>,
    len: usize,
    limit: usize,
}

impl HeldWrites {
    pub fn new(limit: usize) -> Self {
        Self { datasets: BTreeMap::new(), attributes: BTreeMap::new(), len: 0, limit }
    }

    pub fn is_empty(&self) -> bool {
        self.datasets.is_empty() && self.attributes.is_empty()
    }

    pub fn datasets(&self) -> impl Iterator<Item = Address> {
        self.datasets.keys().copied()
    }

    /// Fails unless `len` more bytes may be held.
    pub fn check_room(&self, len: usize) -> Result<()> {
        match self.limit {
            0 => Err(unsupported!(
                "one rank cannot write filtered chunks alone: pass a transfer list with \
                 `mpio(MpioTransferMode::Collective)`, or set `hold_filtered_writes` on the access list"
            )),
            limit if len > limit - self.len => Err(over_limit!(
                "holding {len} more bytes would pass the {limit} of `hold_filtered_writes`; \
                 any collective call, such as `flush`, stores those that are held"
            )),
            _ => Ok(()),
        }
    }

    pub fn add(&mut self, dataset: Address, pieces: Pieces) -> Result<()> {
        let len = pieces.values().map(Vec::len).sum();
        self.check_room(len)?;
        self.len += len;
        let held = self.datasets.entry(dataset).or_default();
        pieces.into_iter().for_each(|(chunk, mut piece)| held.entry(chunk).or_default().append(&mut piece));
        Ok(())
    }

    pub fn take(&mut self, dataset: Address) -> Pieces {
        let pieces = self.datasets.remove(&dataset).unwrap_or_default();
        self.len -= pieces.values().map(Vec::len).sum::<usize>();
        pieces
    }

    /// A read would miss the rank's own writes.
    pub fn check_readable(&self, dataset: Address) -> Result<()> {
        if self.datasets.contains_key(&dataset) {
            return Err(invalid!("this rank holds writes to it: read it collectively, or `flush` first"));
        }
        Ok(())
    }
}
