//! Elements in a program's memory, and what they point at.

use std::ffi::CStr;
use std::ops::Range;

use h5glass::datatype::definition::{Class, Definition, ReferenceForm};
use h5glass::{Dataspace, Datatype};

use crate::h5p::{self, Transfer};
use crate::h5r::H5R_ref_t;
use crate::prelude::*;
use crate::{h5s, location};

#[derive(Clone, Copy)]
#[repr(C)]
pub(super) struct hvl_t {
    pub len: usize,
    pub p: *mut u8,
}

/// Where an element points at something that it owns.
pub(super) enum Slot {
    /// A pointer to so many bytes, which is not null.
    Block(*mut *mut u8, usize),
    Reference(*mut H5R_ref_t),
}

/// Elements in a program's memory.
#[derive(Clone, Copy)]
pub(crate) struct Elements<'a> {
    pub datatype: &'a Datatype,
    pub buffer: *mut u8,
    /// Without a selection they lie end to end.
    pub selected: Option<&'a Dataspace>,
    pub count: usize,
}

fn with_room(count: usize, size: usize) -> Result<Vec<u8>> {
    let (len, mut bytes) = (count.saturating_mul(size), Vec::new());
    bytes.try_reserve_exact(len).map(|()| bytes).map_err(|_| no_memory(len))
}

pub(super) fn zeros(count: usize, size: usize) -> Result<Vec<u8>> {
    let mut bytes = with_room(count, size)?;
    bytes.resize(count * size, 0);
    Ok(bytes)
}

pub(super) fn no_memory(len: usize) -> crate::error::Failure {
    failure!(Resource, NoSpace, "there is no memory for {len} bytes")
}

impl<'a> Elements<'a> {
    pub(super) fn dense(datatype: &'a Datatype, bytes: &mut [u8]) -> Self {
        Self { datatype, buffer: bytes.as_mut_ptr(), selected: None, count: bytes.len() / datatype.size() }
    }

    /// Gives `each` the start of each run, and the numbers of its elements.
    fn for_each_run(self, mut each: impl FnMut(*mut u8, Range<usize>) -> Result<()>) -> Result<()> {
        let Some(selected) = self.selected else {
            return if self.count == 0 { Ok(()) } else { each(self.buffer, 0..self.count) };
        };
        if selected.selection_size() != self.count {
            let in_memory = selected.selection_size();
            return Err(bad_value!(
                "{in_memory} elements are selected in memory, and {} in the file",
                self.count
            ));
        }
        let mut done = 0;
        selected.runs()?.try_for_each(|run| {
            let numbers = done..done + (run.end - run.start) as usize;
            done = numbers.end;
            each(self.buffer.wrapping_add(run.start as usize * self.datatype.size()), numbers)
        })
    }

    /// Their bytes, if there are any and they lie end to end.
    pub(crate) fn as_run(self) -> Result<Option<*mut [u8]>> {
        let first = match self.selected {
            Some(selected) if selected.selection_size() == self.count => selected.runs()?.next(),
            Some(_) => None,
            None => Some(0..self.count as u64),
        };
        let (size, whole) =
            (self.datatype.size(), first.filter(|run| run.end - run.start == self.count as u64));
        let bytes = |run: Range<u64>| self.buffer.wrapping_add(run.start as usize * size);
        Ok(whole
            .filter(|_| self.count > 0)
            .map(|run| std::ptr::slice_from_raw_parts_mut(bytes(run), self.count * size)))
    }

    /// # Safety
    /// The elements may be read.
    pub(crate) unsafe fn gather(self) -> Result<Vec<u8>> {
        let size = self.datatype.size();
        let mut dense = with_room(self.count, size)?;
        self.for_each_run(|run, numbers| {
            // SAFETY: as the caller promises.
            dense.extend_from_slice(unsafe { std::slice::from_raw_parts(run, numbers.len() * size) });
            Ok(())
        })?;
        Ok(dense)
    }

    /// Copies the bytes `parts` of each element.
    ///
    /// # Safety
    /// The elements may be written.
    pub(crate) unsafe fn scatter(self, dense: &[u8], parts: &[Range<usize>]) -> Result<()> {
        let size = self.datatype.size();
        self.for_each_run(|run, numbers| {
            let elements = &dense[numbers.start * size..numbers.end * size];
            if parts.contains(&(0..size)) {
                // SAFETY: as the caller promises.
                unsafe { run.copy_from_nonoverlapping(elements.as_ptr(), elements.len()) };
                return Ok(());
            }
            for (index, element) in elements.chunks_exact(size).enumerate() {
                for part in parts {
                    let bytes = &element[part.clone()];
                    // SAFETY: as the caller promises.
                    unsafe {
                        run.add(index * size + part.start)
                            .copy_from_nonoverlapping(bytes.as_ptr(), bytes.len())
                    };
                }
            }
            Ok(())
        })
    }

    /// # Safety
    /// The elements are valid.
    pub(super) unsafe fn for_each_slot(self, each: &mut dyn FnMut(Slot) -> Result<()>) -> Result<()> {
        let ty = self.datatype.definition();
        // SAFETY: as the caller promises.
        self.for_each_run(|run, numbers| unsafe { for_each_slot(ty, run, (numbers.len(), ty.size), each) })
    }

    /// Frees what the elements own, with the allocator of `transfer`.
    ///
    /// # Safety
    /// The elements are valid, and what they point at came from there.
    pub(super) unsafe fn release(self, transfer: &Transfer) -> Result<()> {
        // SAFETY: as the caller promises.
        unsafe {
            self.for_each_slot(&mut |slot| {
                match (slot, transfer.free) {
                    (Slot::Block(block, _), Some(free)) => {
                        free(block.read_unaligned().cast(), transfer.free_context)
                    }
                    (Slot::Block(block, _), None) => libc::free(block.read_unaligned().cast()),
                    (Slot::Reference(reference), _) => drop(H5R_ref_t::take(reference)),
                }
                Ok(())
            })
        }
    }
}

/// Moves a block of `len` bytes from `malloc`'s memory to that of the allocator of `transfer`, if it has one.
///
/// # Safety
/// `block` holds the only pointer to it.
pub(super) unsafe fn reallocate(block: *mut *mut u8, len: usize, transfer: &Transfer) -> Result<()> {
    let Some(allocate) = transfer.allocate else { return Ok(()) };
    // SAFETY: as the caller promises; the program's allocator returns null or that much room.
    unsafe {
        let (old, new) = (block.read_unaligned(), allocate(len, transfer.allocate_context).cast::<u8>());
        if new.is_null() {
            return Err(no_memory(len));
        }
        new.copy_from_nonoverlapping(old, len);
        libc::free(old.cast());
        block.write_unaligned(new);
    }
    Ok(())
}

/// Visits the slots of `count` elements that are `stride` bytes apart, those inside a sequence before its own.
///
/// # Safety
/// The elements are valid.
unsafe fn for_each_slot(
    ty: &Definition,
    first: *mut u8,
    (count, stride): (usize, usize),
    each: &mut dyn FnMut(Slot) -> Result<()>,
) -> Result<()> {
    let mut elements = (0..count).map(|index| first.wrapping_add(index * stride));
    // SAFETY: each slot is of the kind that its type says.
    unsafe {
        match &ty.class {
            Class::Compound(members) => members.iter().try_for_each(|member| {
                for_each_slot(&member.ty, first.add(member.offset), (count, stride), each)
            }),
            Class::Array { base, .. } if base.has_addresses() => elements
                .try_for_each(|array| for_each_slot(base, array, (ty.size / base.size, base.size), each)),
            Class::Sequence(base) => elements.map(<*mut u8>::cast::<hvl_t>).try_for_each(|slot| {
                let hvl_t { len, p } = slot.read_unaligned();
                if len == 0 || p.is_null() {
                    return Ok(());
                }
                for_each_slot(base, p, (len, base.size), each)?;
                each(Slot::Block(&raw mut (*slot).p, len * base.size))
            }),
            Class::VarString(_) => elements.map(<*mut u8>::cast::<*mut u8>).try_for_each(|slot| {
                let text = slot.read_unaligned();
                if text.is_null() {
                    Ok(())
                } else {
                    each(Slot::Block(slot, CStr::from_ptr(text.cast()).count_bytes() + 1))
                }
            }),
            Class::Reference(ReferenceForm::Revised) => {
                elements.try_for_each(|slot| each(Slot::Reference(slot.cast())))
            }
            _ => Ok(()),
        }
    }
}

#[api(Datatype, CantFree)]
fn H5Treclaim(datatype: Id, space: Id, list: Id, buffer: *mut u8) -> Result<()> {
    let (datatype, space, transfer) = (super::get(datatype)?, h5s::get(space)?, h5p::read::<Transfer>(list)?);
    if buffer.is_null() {
        return Err(bad_value!("the buffer is null"));
    }
    let elements =
        Elements { datatype: &datatype, buffer, selected: Some(&space), count: space.selection_size() };
    // SAFETY: the caller passes the elements that it has read.
    unsafe { elements.release(&transfer) }
}

#[api(Dataset, CantFree)]
fn H5Dvlen_reclaim(datatype: Id, space: Id, list: Id, buffer: *mut u8) -> Result<()> {
    H5Treclaim(datatype, space, list, buffer)
}

#[api(Dataset, CantGet)]
fn H5Dvlen_get_buf_size(dataset: Id, datatype: Id, space: Id, size: Out<u64>) -> Result<()> {
    let (dataset, datatype, space) =
        (location::get(dataset)?.as_dataset()?, super::get(datatype)?, h5s::get(space)?);
    let (mut bytes, mut total) = (zeros(space.selection_size(), datatype.size())?, 0);
    let elements = Elements::dense(&datatype, &mut bytes);
    // SAFETY: the elements are ours, and as many as are selected.
    unsafe {
        super::read_into(&dataset, elements, Id::DEFAULT, |into| {
            dataset.as_reader().read_untyped(into.datatype, into.buffer, None, Some(&space))
        })?;
        elements.for_each_slot(&mut |slot| {
            total += if let Slot::Block(_, len) = slot { len as u64 } else { 0 };
            Ok(())
        })?;
        elements.release(&Transfer::default())?;
    }
    size.give(total)
}
