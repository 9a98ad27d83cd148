//! Elements that hold pointers. Nothing else leads to the global heaps.

use rustc_hash::FxHashMap;

use super::{READ_COST, Survey};
use crate::data::convert::{HeapUse, Pointer, for_each_pointer};
use crate::format::global_heap::Collection;
use crate::format::{Address, HeapId, Type};
use crate::inspect::{Code, Kind};

/// How many objects' places are remembered.
const MEMORY: usize = 4 << 20;

/// Following a heap ID counts as reading this many bytes.
const SLOT_COST: u64 = 32;

/// An object's index, and its offset and length in its collection.
type Place = (u16, u32, u32);

#[derive(Default)]
pub(super) struct Collections {
    /// By index. `None` for what is no collection.
    places: FxHashMap<Address, Option<Box<[Place]>>>,
    remembered: usize,
}

impl Survey<'_> {
    /// Reads a collection. Unless `is_needed`, it is no problem if there is none.
    fn collection(&mut self, address: Address, is_needed: bool) -> Option<Box<[Place]>> {
        let load = |survey: &mut Self| survey.load::<Collection>(Kind::GlobalHeap, address, ());
        let collection = if self.claimed.contains(&(address, Kind::GlobalHeap)) {
            self.peeking(load)?
        } else {
            if !is_needed {
                self.peeking(load)?;
            }
            self.as_owner(Address::NONE, load)?
        };
        Some(
            collection
                .places()
                .map(|(index, bytes)| (index, bytes.start as u32, bytes.len() as u32))
                .collect(),
        )
    }

    /// The address and length of an object that the structure at `at` names. Reports `missing` if
    /// there is none.
    pub(super) fn global_object(&mut self, id: HeapId, at: Address, missing: Code) -> Option<(Address, u64)> {
        let is_needed = missing != Code::DanglingReference;
        if !self.collections.places.contains_key(&id.collection) {
            let places = self.collection(id.collection, is_needed);
            let known = &mut self.collections;
            known.remembered += 1 + places.as_ref().map_or(0, |places| places.len());
            if known.remembered > MEMORY {
                (known.places, known.remembered) = Default::default();
            }
            known.places.insert(id.collection, places);
        }
        let places = self.collections.places[&id.collection].as_deref().unwrap_or_default();
        if let Ok(found) = places.binary_search_by_key(&id.index, |place| place.0.into()) {
            let (_, offset, len) = places[found];
            return Some((id.collection.plus(offset.into()), len.into()));
        }
        let details = format_args!("no global heap at {} has an object {}", id.collection, id.index);
        self.note(missing, at, details);
        None
    }

    /// Follows `elements`, which the structure at `at` holds, into the heap and to other objects.
    pub(super) fn elements(&mut self, ty: &Type, elements: &[u8], at: Address, missing: Code) {
        // It fails only where the visitor does.
        _ = for_each_pointer(ty, elements, self.sizes, &mut |pointer| {
            self.spend(SLOT_COST, at).ok_or_else(|| over_limit!("no work is left"))?;
            match pointer {
                Pointer::Object(address) => self.refer_to(address, at),
                Pointer::Heap(used) => _ = self.heap_use(used, at, missing),
            }
            Ok(())
        });
    }

    fn heap_use(&mut self, HeapUse { id, len, nested }: HeapUse, at: Address, missing: Code) -> Option<()> {
        let Some(expected @ 1..) = len else {
            // libhdf5 reads these elements without looking for their objects.
            return self.global_object(id, at, Code::DanglingReference).map(drop);
        };
        let (address, len) = self.global_object(id, at, missing)?;
        if len != expected {
            let HeapId { collection, index } = id;
            let details = format_args!(
                "object {index} of the global heap at {collection} has {len} bytes, not {expected}"
            );
            self.note(missing, at, details);
            return None;
        }
        let (base, count) = nested?;
        self.spend(len.max(READ_COST), at)?;
        let object = self.read(address, len)?;
        self.elements(base, object.get(..count * base.size)?, at, missing);
        Some(())
    }
}
