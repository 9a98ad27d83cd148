//! Elements that hold pointers. Nothing else leads to the global heaps.

use rustc_hash::FxHashMap;

use super::{READ_COST, Survey, code_for};
use crate::Result;
use crate::data::convert::{Content, HeapUse, Pointer, for_each_pointer};
use crate::format::global_heap::Collection;
use crate::format::reference::Reference;
use crate::format::{Address, HeapId, Type};
use crate::inspect::{Code, Kind};

/// How many objects' places are remembered.
const MEMORY: usize = 2 << 20;

/// Following a heap ID counts as reading this many bytes.
const SLOT_COST: u64 = 32;

/// An object's index, and its offset and length in its collection.
type Place = (u16, usize, usize);

#[derive(Default)]
pub(super) struct Collections {
    /// By index. `None` for what is no collection.
    places: FxHashMap<Address, Option<Box<[Place]>>>,
    remembered: usize,
}

impl Survey<'_> {
    /// Reads a collection. Unless `is_needed`, it is no problem if there is none.
    fn collection(&mut self, address: Address, is_needed: bool) -> Option<Box<[Place]>> {
        let load = |survey: &mut Self| survey.load::<Collection>(Kind::GlobalHeap, address, 0);
        let collection = if self.claimed.contains(&(address, Kind::GlobalHeap)) {
            self.peeking(load)?
        } else {
            if !is_needed {
                self.peeking(load)?;
            }
            self.as_owner(Address::NONE, load)?
        };
        Some(collection.places().map(|(index, bytes)| (index, bytes.start, bytes.len())).collect())
    }

    /// The address and length of an object that the structure at `at` names. Reports `missing` if
    /// there is none.
    pub(super) fn global_object(&mut self, id: HeapId, at: Address, missing: Code) -> Option<(Address, u64)> {
        let (is_needed, errors) = (missing != Code::DanglingReference, self.errors);
        let is_claimed = |survey: &Self| survey.claimed.contains(&(id.collection, Kind::GlobalHeap));
        let known = self.collections.places.get(&id.collection);
        if known.is_none_or(|places| places.is_none() && is_needed && !is_claimed(self)) {
            let refusals = self.refusals;
            let places = self.collection(id.collection, is_needed);
            if self.refusals > refusals {
                self.claimed.insert((id.collection, Kind::GlobalHeap));
                self.collections.places.insert(id.collection, None);
                return None;
            }
            let known = &mut self.collections;
            known.remembered += 1 + places.as_ref().map_or(0, |places| places.len());
            if known.remembered > MEMORY {
                (known.places, known.remembered) = Default::default();
            }
            known.places.insert(id.collection, places);
        }
        let places = match self.collections.places[&id.collection].as_deref() {
            // Of all that leads to a collection that cannot be read, only the first is reported.
            None if is_claimed(self) && self.errors == errors => return None,
            places => places.unwrap_or_default(),
        };
        if let Ok(found) = places.binary_search_by_key(&id.index, |place| place.0.into()) {
            let (_, offset, len) = places[found];
            return Some((id.collection.plus(offset as u64), len as u64));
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
                Pointer::Reference(decoded) => self.reference(decoded, at, missing),
                Pointer::Heap(used) => _ = self.heap_use(used, at, missing),
            }
            Ok(())
        });
    }

    fn heap_use(&mut self, used: HeapUse, at: Address, missing: Code) -> Option<()> {
        // libhdf5 reads an empty value or an old region reference without looking for its object.
        let missing = if matches!(used.len, None | Some(0)) { Code::DanglingReference } else { missing };
        let (address, len) = self.global_object(used.id, at, missing)?;
        if let Some(expected) = used.len.filter(|&expected| expected > 0 && expected != len) {
            let HeapId { collection, index } = used.id;
            let details = format_args!(
                "object {index} of the global heap at {collection} has {len} bytes, not {expected}"
            );
            self.note(missing, at, details);
            return None;
        }
        let content = used.content?;
        self.spend(len.max(READ_COST), at)?;
        let object = self.read(address, len)?;
        match content {
            Content::Elements(base, count) => {
                self.elements(base, object.get(..count * base.size)?, at, missing)
            }
            Content::OldRegion => {
                self.reference(Reference::decode_region(&object, self.sizes.offset()), at, missing)
            }
            Content::Revised(head) => self.reference(Reference::decode_revised(head, &object), at, missing),
        }
        Some(())
    }

    fn reference(&mut self, decoded: Result<Reference>, at: Address, bad: Code) {
        match decoded {
            Ok(Reference { address, file: None, .. }) => self.refer_to(address, at),
            Ok(_) => {}
            Err(error) => self.note(code_for(&error, bad), at, format_args!("a reference: {error}")),
        }
    }
}
