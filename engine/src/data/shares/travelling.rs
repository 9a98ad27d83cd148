//! Elements that are on their way between ranks, with the heap objects that they own.

use std::sync::Arc;

use super::super::convert::{Buffer, HeapReader, HeapWriter, zeroed};
use super::super::memory::{Sink, Source};
use crate::Result;
use crate::format::{Address, Bounds, HeapId, Sizes, Type};
use crate::ranks::words;
use crate::store::Store;

pub(super) struct TravellingHeap<'a, Object> {
    pub store: &'a Store,
    pub objects: Vec<Object>,
}

impl<Object: AsRef<[u8]>> HeapReader for TravellingHeap<'_, Object> {
    fn sizes(&self) -> Sizes {
        self.store.sizes()
    }

    fn object(&mut self, id: HeapId) -> Result<&[u8]> {
        self.objects.get((id.index as usize).wrapping_sub(1)).map(AsRef::as_ref).ok_or_else(garbled)
    }

    fn home(&self) -> Option<Arc<[u8]>> {
        self.store.home().clone()
    }
}

impl HeapWriter for TravellingHeap<'_, Vec<u8>> {
    fn bounds(&self) -> Bounds {
        self.store.bounds()
    }

    fn insert(&mut self, bytes: &[u8]) -> Result<HeapId> {
        self.objects.push(bytes.into());
        let index =
            self.objects.len().try_into().map_err(|_| over_limit!("a rank writes over 2^32 values"))?;
        Ok(HeapId { collection: Address(1), index })
    }

    fn remove(&mut self, _: HeapId) -> Result<()> {
        Ok(())
    }
}

pub(super) fn garbled() -> crate::Error {
    failure!(Internal, Mpi, "a rank has sent elements that cannot be understood")
}

/// All the elements of an attribute. The fields are their stored form, and then each heap object.
#[derive(Clone, Copy)]
pub(crate) struct Parcel<'a>(pub &'a [u8]);

impl<'a> Parcel<'a> {
    /// `old` gives the elements that `source` overwrites, if it sets only some of their members.
    pub fn pack(
        store: &Store,
        ty: &Type,
        source: Source,
        old: impl FnOnce() -> Result<Buffer>,
    ) -> Result<Vec<u8>> {
        let (mut heap, mut parcel) = (TravellingHeap { store, objects: Vec::new() }, Vec::new());
        let mut stored = match source.plan.needs_background() {
            true => old()?.encode(ty, &mut heap)?,
            false => zeroed(source.len(), ty.size)?,
        };
        if !source.is_empty() {
            source.convert(0, source.len(), &mut stored, &mut heap)?;
        }
        [&stored].into_iter().chain(&heap.objects).for_each(|field| words::put_field(&mut parcel, field));
        Ok(parcel)
    }

    fn open(self, store: &'a Store) -> Result<(&'a [u8], TravellingHeap<'a, &'a [u8]>)> {
        let mut fields = words::fields(self.0);
        Ok((fields.next().ok_or_else(garbled)?, TravellingHeap { store, objects: fields.collect() }))
    }

    pub fn decode(self, store: &'a Store, ty: &Arc<Type>) -> Result<Buffer> {
        self.open(store).and_then(|(stored, mut heap)| Buffer::decode(ty, ty, stored, &mut heap))
    }

    pub fn read(self, store: &'a Store, sink: Sink) -> Result<()> {
        self.open(store).and_then(|(stored, mut heap)| sink.take_all_from(stored, &mut heap))
    }
}
