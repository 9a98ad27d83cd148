//! References as C programs hold the original forms: the bytes that the file stores, padded.

use std::sync::Arc;

use crate::data::convert::Buffer;
use crate::format::datatype::{Class, ReferenceForm, Type};
use crate::heap::GlobalHeap;
use crate::values::{Reference, ReferenceKind};
use crate::{Location, Result};

/// References in their original forms, which mean something only in their own file.
impl Location {
    /// `reference` as an element of an untyped buffer: 8 bytes for an object, and 12 for a region. A region is
    /// stored in this file at once.
    pub fn encode_original_reference(&self, reference: &Reference) -> Result<Vec<u8>> {
        let is_region = reference.kind() == ReferenceKind::Region;
        let form = if is_region { ReferenceForm::Region } else { ReferenceForm::Object };
        let (file, ty) = (self.site().file(), Arc::new(Type::memory_slot(Class::Reference(form))));
        let encode = || {
            let mut buffer = Buffer::zeroed(&ty, 1)?;
            buffer.update_references(&mut |slot| *slot = Some(reference.0.clone()));
            let mut heap = GlobalHeap::new(file.store.of(self.node().address));
            let mut bytes = buffer.encode(&ty.for_file(file.store.sizes())?, &mut heap)?;
            bytes.resize(ty.size, 0);
            Ok(bytes)
        };
        let region =
            |arguments: &mut crate::ranks::Arguments| _ = arguments.add_debug("region", &reference.0.part);
        match is_region {
            true => self.change("reference", None, &region, || file.call(|| file.store.edit(encode))),
            false => self.call("reference", encode),
        }
    }

    /// The inverse of [`encode_original_reference`](Self::encode_original_reference). `None` if it is unset.
    pub fn decode_original_reference(&self, bytes: &[u8]) -> Result<Option<Reference>> {
        self.call("dereference", || {
            let form = [ReferenceForm::Object, ReferenceForm::Region]
                .into_iter()
                .find(|form| form.memory_size() == bytes.len())
                .ok_or_else(|| invalid!("{} bytes are no reference", bytes.len()))?;
            let (store, ty) =
                (&self.site().file().store, Arc::new(Type::memory_slot(Class::Reference(form))));
            let (stored, mut bytes, mut found) = (ty.for_file(store.sizes())?, bytes.to_vec(), None);
            bytes.resize(stored.size, 0);
            let _hold = store.read()?;
            Buffer::decode(&ty, &stored, &bytes, &mut GlobalHeap::new(store.of(self.node().address)))?
                .update_references(&mut |slot| found = slot.take());
            Ok(found.map(Reference))
        })
    }
}
