//! The memory that elements own: variable-length data and revised references.
//!
//! Variable-length data has libhdf5's layout and comes from `malloc`, as in hdf5-metno, so that hand-written
//! `H5Type` implementations keep working. A slot of all zeros owns nothing. Slots may be unaligned.

use std::ffi::CStr;
use std::ptr;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use crate::Result;
use crate::format::datatype::{Class, ReferenceForm, Type};
use crate::format::reference::Reference;

/// What `malloc` aligns to.
pub(super) const ALIGNMENT: usize = 2 * size_of::<usize>();

/// The slot of a sequence. A string whose slot has this size is held this way too, and so may contain NULs.
#[derive(Clone, Copy)]
#[repr(C)]
pub(crate) struct RawSequence {
    pub len: usize,
    pub data: *mut u8,
}

/// The slot of a revised reference starts with this.
pub(crate) type RawReference = *mut Reference;

impl RawSequence {
    pub const NULL: Self = Self { len: 0, data: ptr::null_mut() };

    /// # Safety
    /// `slot` is a sequence's slot.
    #[inline]
    pub unsafe fn at(slot: *const u8) -> Self {
        // SAFETY: the caller's promise.
        let raw = unsafe { slot.cast::<Self>().read_unaligned() };
        if raw.data.is_null() { Self::NULL } else { raw }
    }

    /// # Safety
    /// The sequence holds `len` elements of `size` initialised bytes, and lives for `'a`.
    #[inline]
    pub unsafe fn bytes<'a>(self, size: usize) -> &'a [u8] {
        if self.data.is_null() {
            return &[];
        }
        // SAFETY: the caller's promise.
        unsafe { std::slice::from_raw_parts(self.data, self.len * size) }
    }
}

/// Memory for `count` elements. Never null, even for none.
#[inline]
pub(crate) fn allocate(count: usize, size: usize, zeroed: bool) -> Result<*mut u8> {
    let len = count.saturating_mul(size).max(1);
    // SAFETY: both accept any size, and return null if they cannot provide it.
    let data = unsafe { if zeroed { libc::calloc(len, 1) } else { libc::malloc(len) } };
    if data.is_null() {
        return Err(over_limit!("there is no memory for {count} elements of {size} bytes"));
    }
    Ok(data.cast())
}

static HAD_HUGE_TEXT: AtomicBool = AtomicBool::new(false);

/// Whether any string may be too long for a file. Otherwise a write need not measure them all beforehand.
pub(crate) fn may_have_huge_text() -> bool {
    HAD_HUGE_TEXT.load(Relaxed)
}

/// A copy of `text` with a NUL after it.
#[inline]
pub(crate) fn allocate_text(text: &[u8]) -> Result<*mut u8> {
    if u32::try_from(text.len()).is_err() {
        HAD_HUGE_TEXT.store(true, Relaxed);
    }
    let data = allocate(text.len() + 1, 1, false)?;
    // SAFETY: `data` is new, and one byte longer than `text`.
    unsafe {
        ptr::copy_nonoverlapping(text.as_ptr(), data, text.len());
        data.add(text.len()).write(0);
    }
    Ok(data)
}

/// For constructors and `clone`, which cannot return an error.
#[inline]
pub(crate) fn or_abort<T>(allocated: Result<T>) -> T {
    allocated.unwrap_or_else(|_| std::alloc::handle_alloc_error(std::alloc::Layout::new::<u8>()))
}

/// # Safety
/// `data` is null or from [`allocate`], and is not used again.
#[inline]
pub(crate) unsafe fn free(data: *mut u8) {
    // SAFETY: the caller's promise.
    unsafe { libc::free(data.cast()) }
}

/// The bytes before the NUL; `None` for a null pointer.
///
/// # Safety
/// `text` is null, or NUL-terminated and alive for `'a`.
#[inline]
pub(crate) unsafe fn c_text<'a>(text: *const u8) -> Option<&'a [u8]> {
    // SAFETY: the caller's promise.
    (!text.is_null()).then(|| unsafe { CStr::from_ptr(text.cast()) }.to_bytes())
}

/// Whether elements of this type in memory hold pointers.
pub(crate) fn owns_memory(ty: &Type) -> bool {
    ty.any(&|ty| {
        matches!(
            ty.class,
            Class::Sequence(_) | Class::VarString(_) | Class::Reference(ReferenceForm::Revised)
        )
    })
}

/// Calls `visit` on each slot that holds a pointer, in `count` elements that are `stride` bytes apart.
/// It does not look inside sequences.
pub(crate) fn for_each_slot(
    ty: &Type,
    first: *mut u8,
    (count, stride): (usize, usize),
    visit: &mut dyn FnMut(&Type, *mut u8),
) {
    if !owns_memory(ty) {
        return;
    }
    let elements = (0..count).map(|index| first.wrapping_add(index * stride));
    match &ty.class {
        Class::Compound(members) => {
            for member in members {
                for_each_slot(&member.ty, first.wrapping_add(member.offset), (count, stride), visit);
            }
        }
        Class::Array { base, .. } => {
            let len = ty.size.checked_div(base.size).unwrap_or(0);
            elements.for_each(|array| for_each_slot(base, array, (len, base.size), visit));
        }
        _ => elements.for_each(|slot| visit(ty, slot)),
    }
}

/// The size of the elements that a slot points at, if it is a [`RawSequence`].
fn element_size(slot: &Type) -> Option<usize> {
    match &slot.class {
        Class::Sequence(base) => Some(base.size),
        Class::VarString(_) if slot.size == size_of::<RawSequence>() => Some(1),
        _ => None,
    }
}

/// Frees what `count` elements own, and zeroes those slots.
///
/// # Safety
/// `first` points at that many elements of `ty`, each of whose slots is valid or zero.
pub(crate) unsafe fn release(ty: &Type, first: *mut u8, count: usize) {
    // SAFETY: each slot is of the kind that its type says, and is zeroed so that nothing is freed twice.
    for_each_slot(ty, first, (count, ty.size), &mut |ty, slot| unsafe {
        if element_size(ty).is_some() {
            let sequence = RawSequence::at(slot);
            if let Class::Sequence(base) = &ty.class {
                release(base, sequence.data, sequence.len);
            }
            free(sequence.data);
        } else if let Class::VarString(_) = ty.class {
            free(slot.cast::<*mut u8>().read_unaligned());
        } else {
            drop(slot.cast::<Option<Box<Reference>>>().read_unaligned());
        }
        slot.write_bytes(0, ty.size);
    });
}

/// Gives `count` elements that were copied bit for bit their own copies of what they point at.
///
/// # Safety
/// `first` points at that many valid elements of `ty`.
pub(crate) unsafe fn duplicate(ty: &Type, first: *mut u8, count: usize) {
    // SAFETY: each slot is of the kind that its type says. The originals are only read.
    for_each_slot(ty, first, (count, ty.size), &mut |ty, slot| unsafe {
        if let Some(size) = element_size(ty) {
            let RawSequence { len, data: original } = RawSequence::at(slot);
            if !original.is_null() {
                let data = or_abort(allocate(len, size, false));
                ptr::copy_nonoverlapping(original, data, len * size);
                if let Class::Sequence(base) = &ty.class {
                    duplicate(base, data, len);
                }
                slot.cast::<RawSequence>().write_unaligned(RawSequence { len, data });
            }
        } else if let Class::VarString(_) = ty.class {
            if let Some(text) = c_text(slot.cast::<*const u8>().read_unaligned()) {
                slot.cast::<*mut u8>().write_unaligned(or_abort(allocate_text(text)));
            }
        } else if let Some(reference) = slot.cast::<RawReference>().read_unaligned().as_ref() {
            slot.cast::<RawReference>().write_unaligned(Box::into_raw(Box::new(reference.clone())));
        }
    });
}
