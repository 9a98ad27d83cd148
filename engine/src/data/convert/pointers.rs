//! What stored elements lead to, whether or not they own it.

use super::heap::{Stored, decode_address, decode_id, encode_address, for_each_slot, owned_object};
use crate::Result;
use crate::format::datatype::{Class, ReferenceForm, Type};
use crate::format::reference::{Head, Part, Reference, is_inline};
use crate::format::{Address, HeapId, Sizes};

pub(crate) enum Pointer<'t> {
    /// A reference that is all in its element.
    Reference(Result<Reference>),
    Heap(HeapUse<'t>),
}

pub(crate) struct HeapUse<'t> {
    pub id: HeapId,
    /// The bytes that the element expects. An old region reference does not say.
    pub len: Option<u64>,
    /// What it holds, if that leads further.
    pub content: Option<Content<'t>>,
}

#[derive(Clone, Copy)]
pub(crate) enum Content<'t> {
    /// So many of this type.
    Elements(&'t Type, usize),
    OldRegion,
    Revised(Head),
}

/// Visits the pointers in stored elements that are not null.
pub(crate) fn for_each_pointer(
    ty: &Type,
    elements: &[u8],
    sizes: Sizes,
    visit: &mut dyn FnMut(Pointer) -> Result<()>,
) -> Result<()> {
    for_each_slot(ty, (0, elements.len()), &mut |ty, at| {
        pointer(ty, &elements[at..][..ty.size], sizes).map_or(Ok(()), &mut *visit)
    })
}

/// Points the object references in stored elements that [use no heap](Type::uses_heap) where `update` says, or nowhere.
pub(crate) fn update_addresses(
    ty: &Type,
    elements: &mut [u8],
    sizes: Sizes,
    mut update: impl FnMut(Address) -> Result<Option<Address>>,
) -> Result<()> {
    for_each_slot(ty, (0, elements.len()), &mut |ty, at| {
        let slot = &mut elements[at..][..ty.size];
        let new = object_in(slot, sizes).map(&mut update).transpose()?.flatten();
        encode_address(new.unwrap_or(Address(0)), slot);
        Ok(())
    })
}

#[inline]
fn object_in(slot: &[u8], sizes: Sizes) -> Option<Address> {
    decode_address(&slot[..sizes.offset().min(slot.len())]).get().filter(|it| it.0 != 0)
}

fn pointer<'t>(ty: &'t Type, slot: &[u8], sizes: Sizes) -> Option<Pointer<'t>> {
    let heap = |id, len, content| Some(Pointer::Heap(HeapUse { id, len, content }));
    if let Some((Stored { len, id }, size)) = owned_object(ty, slot) {
        let content = match &ty.class {
            Class::Reference(_) => Some(Content::Revised(*slot.first_chunk()?)),
            Class::Sequence(base) if base.has_addresses() => Some(Content::Elements(base, len)),
            _ => None,
        };
        return heap(id, Some((len as u64).saturating_mul(size as u64)), content);
    }
    match ty.class {
        Class::Reference(ReferenceForm::Region) => {
            heap(decode_id(slot.get(..sizes.offset() + 4)?)?, None, Some(Content::OldRegion))
        }
        Class::Reference(ReferenceForm::Object) => {
            Some(Pointer::Reference(Ok(Reference::new(object_in(slot, sizes)?, Part::Object))))
        }
        Class::Reference(ReferenceForm::Revised) => {
            let (head, body) = slot.split_first_chunk().filter(|(head, _)| is_inline(**head))?;
            Some(Pointer::Reference(Reference::decode_revised(*head, body)))
        }
        // An empty string has an object too.
        _ => heap(Stored::decode(slot)?.id, Some(0), None),
    }
}
