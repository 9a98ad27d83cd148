//! What stored elements lead to, whether or not they own it.

use super::heap::{Stored, decode_address, decode_id, for_each_slot, owned_object};
use crate::Result;
use crate::format::datatype::{Class, ReferenceForm, Type};
use crate::format::reference::Reference;
use crate::format::{Address, HeapId, Sizes};

pub(crate) enum Pointer<'t> {
    /// A reference to a whole object of this file.
    Object(Address),
    Heap(HeapUse<'t>),
}

pub(crate) struct HeapUse<'t> {
    pub id: HeapId,
    /// The bytes that the element expects. An old region reference does not say.
    pub len: Option<u64>,
    /// The type and number of the elements in it, if those lead further.
    pub nested: Option<(&'t Type, usize)>,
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

fn pointer<'t>(ty: &'t Type, slot: &[u8], sizes: Sizes) -> Option<Pointer<'t>> {
    let heap = |id, len, nested| Some(Pointer::Heap(HeapUse { id, len, nested }));
    if let Some((Stored { len, id }, size)) = owned_object(ty, slot) {
        let nested = ty.children().next().filter(|base| base.has_addresses()).map(|base| (base, len));
        return heap(id, Some((len as u64).saturating_mul(size as u64)), nested);
    }
    let address = match ty.class {
        Class::Reference(ReferenceForm::Region) => {
            return heap(decode_id(slot.get(..sizes.offset() + 4)?)?, None, None);
        }
        Class::Reference(ReferenceForm::Object) => decode_address(&slot[..sizes.offset().min(slot.len())]),
        Class::Reference(ReferenceForm::Revised) => {
            let (head, body) = slot.split_first_chunk().filter(|(head, _)| **head != [0; 2])?;
            Reference::decode_revised(*head, body).ok()?.plain_address().ok()?
        }
        // An empty string has an object too.
        _ => return heap(Stored::decode(slot)?.id, Some(0), None),
    };
    address.get().filter(|address| address.0 != 0).map(Pointer::Object)
}
