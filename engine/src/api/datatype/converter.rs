//! Conversion from memory to memory, and between [`Values`] and C's layout.

use super::Datatype;
use crate::Result;
use crate::data::convert::{Buffer, ListHeap, ReadPlan, WritePlan, zeroed};
use crate::format::Sizes;
use crate::values::Values;

/// Converts elements in memory, by the rules of [`Reader::read_untyped`](crate::Reader::read_untyped).
///
/// ```
/// use h5glass::datatype::{Converter, Datatype};
///
/// let converter = Converter::new(&Datatype::from_type::<i8>()?, &Datatype::from_type::<u8>()?)?;
/// assert_eq!(converter.convert(&[7, -7_i8 as u8])?, [7, 0]);
/// # Ok::<(), h5glass::Error>(())
/// ```
pub struct Converter {
    /// Elements with pointers are first stored as a file would store them.
    store: Option<WritePlan>,
    load: ReadPlan,
}

impl Converter {
    /// Fails if there is no conversion.
    pub fn new(from: &Datatype, to: &Datatype) -> Result<Self> {
        let stored = from.for_file(Sizes::WIDE)?;
        let store = from.ty().has_addresses().then(|| WritePlan::untyped(from.ty(), &stored)).transpose()?;
        Ok(Self { store, load: ReadPlan::untyped(&stored, to.ty())? })
    }

    /// Converts whole elements between two types that have no variable-length data and no references.
    pub fn convert(&self, elements: &[u8]) -> Result<Vec<u8>> {
        if self.store.is_some()
            || self.load.owns_memory()
            || !elements.len().is_multiple_of(self.load.file_size())
        {
            return Err(invalid!("only whole elements without pointers can be converted as bytes"));
        }
        let count = elements.len() / self.load.file_size();
        let mut converted = zeroed(count, self.load.memory_size())?;
        // SAFETY: both have been measured, and any bytes are valid.
        unsafe { self.convert_untyped(elements.as_ptr(), converted.as_mut_ptr(), count) }.map(|()| converted)
    }

    /// Converts `count` elements in C's layout. The results have their own copies of what the sources point at.
    ///
    /// # Safety
    /// `from` points at that many valid elements, and `to` at room for as many, apart from them.
    pub unsafe fn convert_untyped(&self, from: *const u8, to: *mut u8, count: usize) -> Result<()> {
        let mut heap = ListHeap(Vec::new());
        // SAFETY: the caller's promise.
        unsafe {
            let Some(store) = &self.store else {
                let from = std::slice::from_raw_parts(from, count * self.load.file_size());
                return load(&self.load, from, to, &mut heap);
            };
            let mut stored = zeroed(count, store.file_size())?;
            store.run(from, &mut stored, count, &mut heap)?;
            load(&self.load, &stored, to, &mut heap)
        }
    }
}

/// # Safety
/// `to` has room for as many elements as are `stored`.
unsafe fn load(plan: &ReadPlan, stored: &[u8], to: *mut u8, heap: &mut ListHeap<Vec<Vec<u8>>>) -> Result<()> {
    let count = stored.len() / plan.file_size();
    crate::limits::start_read();
    // SAFETY: the caller's promise. After a failure each slot is zero or was set by the plan.
    unsafe {
        if plan.owns_memory() {
            to.write_bytes(0, count * plan.memory_size());
        }
        plan.run(stored, to, count, heap).inspect_err(|_| plan.release(to, count))
    }
}

impl Values {
    /// A copy of `count` elements in C's layout.
    ///
    /// # Safety
    /// `first` points at that many valid elements of `datatype`.
    pub unsafe fn from_untyped(datatype: &Datatype, first: *const u8, count: usize) -> Result<Self> {
        let (ty, mut heap) = (datatype.for_file(Sizes::WIDE)?, ListHeap(Vec::new()));
        let mut stored = zeroed(count, ty.size)?;
        // SAFETY: the caller's promise.
        unsafe { WritePlan::untyped(datatype.ty(), &ty)?.run(first, &mut stored, count, &mut heap) }?;
        Ok(Self {
            datatype: datatype.transient(),
            buffer: Buffer::decode(datatype.ty(), &ty, &stored, &mut heap)?,
        })
    }

    /// Copies the elements to `first` in C's layout. What they point at there is the caller's to free.
    ///
    /// # Safety
    /// `first` has room for them.
    pub unsafe fn to_untyped(&self, first: *mut u8) -> Result<()> {
        let (ty, mut heap) = (self.datatype.for_file(Sizes::WIDE)?, ListHeap(Vec::new()));
        let stored = self.buffer.encode(&ty, &mut heap)?;
        // SAFETY: the caller's promise.
        unsafe { load(&ReadPlan::untyped(&ty, self.datatype.ty())?, &stored, first, &mut heap) }
    }
}
