//! Freeing the heap objects that chunks have let go of.
//!
//! libhdf5 can copy a chunk as it is stored, and then two elements point at one heap object. Nothing in the file
//! says so. Such an object is therefore freed only once a search has found no other chunk that points at it.

use rustc_hash::FxHashSet;

use super::OpenFile;
use crate::Result;
use crate::data::{Access, Dataset};
use crate::format::link::Target;
use crate::format::message::MessageType;
use crate::format::{HeapId, Type};
use crate::heap::GlobalHeap;
use crate::object::{Header, ObjectKind, group};

/// A search may read this much, and [`BUDGET_PER_BYTE`] more for each byte that it could free.
const BUDGET: u64 = 8 << 20;
const BUDGET_PER_BYTE: u64 = 8;
/// The next search waits until it could free so many bytes for each that this one has cost.
const BYTES_PER_COST: u64 = 4;
/// What looking at a link and its object counts as.
const LINK_COST: u64 = 1 << 10;

impl OpenFile {
    /// Frees the released objects that no chunk points at. They wait for a later sweep if the search is too long,
    /// or meets something that it cannot read.
    #[cold]
    pub(super) fn sweep(&self) -> Result<()> {
        let _drained = self.store.drain()?;
        let (mut released, bytes) = self.store.released().take();
        if released.is_empty() {
            return Ok(());
        }
        self.flush_datasets()?;
        released.sort_unstable();
        released.dedup();
        let Ok((in_use, cost)) = self.find_users(&released, BUDGET + BUDGET_PER_BYTE * bytes) else {
            self.store.released().postpone(released, bytes);
            return Ok(());
        };
        self.store.released().wait_for(cost * BYTES_PER_COST);
        self.store.edit(|| {
            let mut heap = GlobalHeap::new(self.store.global());
            released.into_iter().filter(|id| !in_use.contains(id)).try_for_each(|id| heap.delete(id))
        })
    }

    /// Those of the sorted `objects` that a linked or open dataset's chunks point at, and what the search cost.
    fn find_users(&self, objects: &[HeapId], budget: u64) -> Result<(FxHashSet<HeapId>, u64)> {
        let mut spent = 0_u64;
        let mut spend = |cost: u64| {
            spent = spent.saturating_add(cost);
            if spent > budget { Err(over_limit!("the search is too long")) } else { Ok(()) }
        };
        let _hold = self.store.read()?;
        let mut waiting = Vec::from_iter(self.objects.lock().slots.keys().copied().chain([self.root]));
        let (mut seen, mut in_use) = (FxHashSet::default(), FxHashSet::default());
        while let Some(address) = waiting.pop() {
            if !seen.insert(address) {
                continue;
            }
            let header = Header::open(self.store.of(address))?;
            let uses_heap = |body: &[u8]| Ok(Type::decode_shared(body, self.store.sizes())?.uses_heap());
            match header.kind()? {
                ObjectKind::Group => group::for_each(&header, &mut |link| {
                    if let Target::Hard(address) = link.target {
                        waiting.push(address);
                    }
                    spend(LINK_COST)
                })?,
                ObjectKind::Dataset
                    if header.decode(MessageType::DATATYPE, "datatype", uses_heap)? == Some(true) =>
                {
                    let mut note = |id| _ = objects.binary_search(&id).map(|_| in_use.insert(id));
                    let dataset = Dataset::open(&header, &Access::default())?;
                    dataset.visit_heap_objects_of_chunks(header.scope, &mut spend, &mut note)?;
                }
                _ => {}
            }
        }
        Ok((in_use, spent))
    }
}
