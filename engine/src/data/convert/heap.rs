//! The global heap as conversion sees it, and the stored slots that point into it.

use std::sync::Arc;

use rustc_hash::FxHashSet;

use crate::format::datatype::{Class, ReferenceForm, Type};
use crate::format::{Address, Bounds, HeapId, Sizes, reference};
use crate::{Result, limits};

/// How often the sequences within one element may lead to an object that it has already used. Writers never
/// share such objects, and a few kilobytes that did could unfold into terabytes.
const MAX_REPEATS: usize = 1 << 12;

pub(crate) trait HeapReader {
    fn sizes(&self) -> Sizes;
    fn object(&mut self, id: HeapId) -> Result<&[u8]>;

    /// The file's absolute path, if it has one: see [`reference::Reference::home`].
    fn home(&self) -> Option<Arc<[u8]>> {
        None
    }
}

pub(crate) trait HeapWriter: HeapReader {
    fn bounds(&self) -> Bounds;
    fn insert(&mut self, bytes: &[u8]) -> Result<HeapId>;
    fn remove(&mut self, id: HeapId) -> Result<()>;
}

/// A buffer whose size may come from a file.
pub(crate) fn zeroed(count: usize, size: usize) -> Result<Vec<u8>> {
    limits::zeros((count as u64).saturating_mul(size as u64))
}

#[inline]
fn is_zero(slot: &[u8]) -> bool {
    match <[u8; 16]>::try_from(slot) {
        Ok(usual) => usual == [0; 16],
        Err(_) => slot.iter().all(|&byte| byte == 0),
    }
}

/// A stored address of any width.
#[inline]
pub(super) fn decode_address(field: &[u8]) -> Address {
    match field.first_chunk() {
        Some(low) => Address(u64::from_le_bytes(*low)),
        None => {
            Address::from_field(field.iter().rfold(0, |sum, &byte| sum << 8 | u64::from(byte)), field.len())
        }
    }
}

#[inline]
pub(super) fn encode_address(address: Address, field: &mut [u8]) {
    if let Ok(field) = <&mut [u8; 8]>::try_from(&mut *field) {
        *field = address.0.to_le_bytes();
        return;
    }
    field.fill(if address.is_none() { 0xff } else { 0 });
    field.iter_mut().zip(address.0.to_le_bytes()).for_each(|(to, byte)| *to = byte);
}

/// A stored heap ID; `None` if it is null.
#[inline]
pub(super) fn decode_id(field: &[u8]) -> Option<HeapId> {
    let (address, index) = field.split_last_chunk()?;
    let collection = decode_address(address).get().filter(|address| address.0 != 0)?;
    Some(HeapId { collection, index: u32::from_le_bytes(*index) })
}

#[inline]
pub(super) fn encode_id(id: HeapId, field: &mut [u8]) {
    if let Some((address, index)) = field.split_last_chunk_mut() {
        encode_address(id.collection, address);
        *index = id.index.to_le_bytes();
    }
}

/// A stored slot of variable-length data: a count of elements and their heap object.
#[derive(Clone, Copy)]
pub(super) struct Stored {
    pub len: usize,
    pub id: HeapId,
}

impl Stored {
    /// `None` if the slot is null.
    #[inline]
    pub fn decode(slot: &[u8]) -> Option<Self> {
        let (len, id) = slot.split_first_chunk()?;
        Some(Self { len: u32::from_le_bytes(*len) as usize, id: decode_id(id)? })
    }

    /// The elements, of `size` bytes each.
    #[inline]
    pub fn bytes(self, size: usize, heap: &mut (impl HeapReader + ?Sized)) -> Result<&[u8]> {
        if self.len == 0 {
            return Ok(&[]);
        }
        let (object, Self { len, id }) = (heap.object(self.id)?, self);
        if len.checked_mul(size) != Some(object.len()) {
            return Err(corrupt!(
                "object {} of the global heap at {} has {} bytes, not {len} elements of {size}",
                id.index,
                id.collection,
                object.len()
            ));
        }
        Ok(object)
    }
}

/// Counts the heap objects that one element reaches more than once.
#[derive(Default)]
pub(super) struct Nesting {
    depth: usize,
    seen: FxHashSet<(Address, u32)>,
    repeats: usize,
}

impl Nesting {
    /// Notes a sequence whose elements lead to further objects.
    pub fn enter(&mut self, id: HeapId) -> Result<()> {
        if self.depth == 0 {
            self.seen.clear();
            self.repeats = 0;
        } else if !self.seen.insert((id.collection, id.index)) {
            self.repeats += 1;
            if self.repeats > MAX_REPEATS {
                return Err(over_limit!("nested sequences use the same heap objects over and over"));
            }
        }
        self.depth += 1;
        Ok(())
    }

    pub fn leave(&mut self) {
        self.depth -= 1;
    }
}

enum Heap<'a> {
    Reading(&'a mut dyn HeapReader),
    Writing(&'a mut dyn HeapWriter),
    /// Converting elements that have no slots.
    Unused,
    /// Trying a write without changing anything.
    Rehearsing,
}

/// What a running program may use besides its elements.
pub(super) struct Context<'a> {
    heap: Heap<'a>,
    pub nesting: Nesting,
}

impl<'a> Context<'a> {
    fn new(heap: Heap<'a>) -> Self {
        Self { heap, nesting: Nesting::default() }
    }

    pub fn reading(heap: &'a mut dyn HeapReader) -> Self {
        Self::new(Heap::Reading(heap))
    }

    pub fn writing(heap: &'a mut dyn HeapWriter) -> Self {
        Self::new(Heap::Writing(heap))
    }

    pub fn without_heap() -> Self {
        Self::new(Heap::Unused)
    }

    pub fn rehearsing() -> Self {
        Self::new(Heap::Rehearsing)
    }

    pub fn is_rehearsal(&self) -> bool {
        matches!(self.heap, Heap::Rehearsing)
    }

    #[inline]
    pub fn reader(&mut self) -> Result<&mut dyn HeapReader> {
        match &mut self.heap {
            Heap::Reading(heap) => Ok(*heap),
            Heap::Writing(heap) => Ok(*heap),
            Heap::Unused | Heap::Rehearsing => Err(invalid!("this conversion has no heap to read")),
        }
    }

    pub fn home(&mut self) -> Option<Arc<[u8]>> {
        if self.is_rehearsal() { None } else { self.reader().ok()?.home() }
    }

    /// The width of an address in a field that has room for `room` bytes of one.
    pub fn address_width(&mut self, room: usize) -> usize {
        if self.is_rehearsal() {
            room
        } else {
            self.reader().map_or(room, |heap| heap.sizes().offset().min(room))
        }
    }

    pub fn bounds(&self) -> Bounds {
        if let Heap::Writing(heap) = &self.heap { heap.bounds() } else { Bounds::default() }
    }

    /// Removes the objects that a stored slot of the type `ty` owns, and makes it null.
    #[inline]
    pub fn clear(&mut self, ty: &Type, slot: &mut [u8]) -> Result<()> {
        if let Heap::Writing(heap) = &mut self.heap
            && !is_zero(slot)
        {
            free_heap_objects(ty, slot, *heap)?;
            slot.fill(0);
        }
        Ok(())
    }

    /// Stores `object`, and puts its ID in `field`.
    #[inline]
    pub fn insert(&mut self, object: &[u8], field: &mut [u8]) -> Result<()> {
        if let Heap::Writing(heap) = &mut self.heap {
            encode_id(heap.insert(object)?, field);
        }
        Ok(())
    }

    /// Stores the `len` elements in `object`, and points `slot` at them.
    #[inline]
    pub fn store(&mut self, len: usize, object: &[u8], slot: &mut [u8]) -> Result<()> {
        let len = u32::try_from(len)
            .map_err(|_| invalid!("a variable-length value has {len} elements; 2^32 - 1 fit"))?;
        slot[..4].copy_from_slice(&len.to_le_bytes());
        self.insert(object, &mut slot[4..])
    }
}

/// Calls `visit` with the type and the offset of each slot in `len` bytes of stored elements that holds a heap
/// ID or a reference.
pub(super) fn for_each_slot(
    ty: &Type,
    (start, len): (usize, usize),
    visit: &mut dyn FnMut(&Type, usize) -> Result<()>,
) -> Result<()> {
    (0..len / ty.size).map(|index| start + index * ty.size).try_for_each(|at| match &ty.class {
        Class::Compound(members) => {
            let mut members = members.iter().filter(|member| member.ty.has_addresses());
            members
                .try_for_each(|member| for_each_slot(&member.ty, (at + member.offset, member.ty.size), visit))
        }
        Class::Array { base, .. } => for_each_slot(base, (at, ty.size), visit),
        Class::Sequence(_) | Class::VarString(_) | Class::Reference(_) => visit(ty, at),
        _ => Ok(()),
    })
}

/// The object that holds a slot's value, and its room for each element. As in libhdf5, an empty one is left alone.
/// Old region references have theirs in another form.
pub(super) fn owned_object(ty: &Type, slot: &[u8]) -> Option<(Stored, usize)> {
    let (stored, size) = match &ty.class {
        Class::Reference(ReferenceForm::Object | ReferenceForm::Region) => return None,
        Class::Reference(_) if reference::is_inline(*slot.first_chunk()?) => return None,
        Class::Reference(_) => (Stored::decode(&slot[2..])?, 1),
        Class::Sequence(base) => (Stored::decode(slot)?, base.room_in_sequence()),
        _ => (Stored::decode(slot)?, 1),
    };
    (stored.len > 0).then_some((stored, size))
}

fn nested_base(ty: &Type) -> Option<&Type> {
    ty.children().next().filter(|base| base.uses_heap())
}

/// Removes the heap objects that stored elements own.
pub(crate) fn free_heap_objects(ty: &Type, elements: &[u8], heap: &mut dyn HeapWriter) -> Result<()> {
    for_each_owned(ty, elements, heap, &mut Nesting::default(), &mut |heap, id| heap.remove(id))
}

/// Visits the heap objects that [`free_heap_objects`] would remove.
pub(crate) fn visit_heap_objects(
    ty: &Type,
    elements: &[u8],
    heap: &mut impl HeapReader,
    mut visit: impl FnMut(HeapId) -> Result<()>,
) -> Result<()> {
    if matches!(ty.class, Class::VarString(_) | Class::Sequence(_)) && nested_base(ty).is_none() {
        let mut owned = elements.chunks_exact(ty.size).filter_map(Stored::decode).filter(|it| it.len > 0);
        return owned.try_for_each(|stored| visit(stored.id));
    }
    for_each_owned(ty, elements, heap, &mut Nesting::default(), &mut |_, id| visit(id))
}

/// References own nothing: libhdf5 copies them bit for bit with their dataset or attribute.
fn for_each_owned<Heap: HeapReader + ?Sized>(
    ty: &Type,
    elements: &[u8],
    heap: &mut Heap,
    nesting: &mut Nesting,
    visit: &mut dyn FnMut(&mut Heap, HeapId) -> Result<()>,
) -> Result<()> {
    for_each_slot(ty, (0, if ty.uses_heap() { elements.len() } else { 0 }), &mut |ty, at| {
        let owned = owned_object(ty, &elements[at..][..ty.size]);
        let Some((stored, size)) = owned.filter(|_| !matches!(ty.class, Class::Reference(_))) else {
            return Ok(());
        };
        let Some(base) = nested_base(ty) else { return visit(heap, stored.id) };
        let inner = stored.bytes(size, heap)?.to_vec();
        visit(heap, stored.id)?;
        nesting.enter(stored.id)?;
        for_each_owned(base, &inner[..stored.len * base.size], heap, nesting, visit).map(|()| nesting.leave())
    })
}

/// Gives each stored element its own copies of the heap objects that it points at.
pub(crate) fn copy_heap_objects(ty: &Type, elements: &mut [u8], heap: &mut dyn HeapWriter) -> Result<()> {
    if ty.uses_heap() { copy(ty, elements, heap, &mut Nesting::default()) } else { Ok(()) }
}

fn copy(ty: &Type, elements: &mut [u8], heap: &mut dyn HeapWriter, nesting: &mut Nesting) -> Result<()> {
    for_each_slot(ty, (0, elements.len()), &mut |ty, at| {
        let slot = &mut elements[at..][..ty.size];
        let Some((stored, size)) = owned_object(ty, slot) else { return Ok(()) };
        let mut object = stored.bytes(size, heap)?.to_vec();
        limits::spend(limits::steps_for(object.len() as u64))?;
        if let Some(base) = nested_base(ty) {
            nesting.enter(stored.id)?;
            copy(base, &mut object[..stored.len * base.size], heap, nesting)?;
            nesting.leave();
        }
        let id_at = slot.len() - heap.sizes().offset() - 4;
        encode_id(heap.insert(&object)?, &mut slot[id_at..]);
        Ok(())
    })
}
