//! Elements of any datatype, for programs that have no Rust type for them.

mod number;
mod reference;
mod view;

use std::{fmt, slice};

pub use number::{Float, Integer};
pub use reference::{Reference, ReferenceKind};
pub use view::{Elements, EnumValue, Members, Value};

use super::datatype::Datatype;
use crate::data::convert::{ReadPlan, WritePlan};
use crate::format::datatype::{Charset, Class, Padding, ReferenceForm, Type};
use crate::types::owned::{self, RawReference, RawSequence};
use crate::{Result, limits};

/// A flat list of elements of one datatype, which loses nothing that a file stores.
///
/// Variable-length data and references are held in memory, apart from any file. Everything else keeps its
/// stored bytes and is not validated.
///
/// ```
/// use h5glass::datatype::{ByteOrder, Datatype};
/// use h5glass::values::{Value, Values};
///
/// let datatype = Datatype::from_type::<i16>()?.with_byte_order(ByteOrder::BigEndian)?;
/// let values = Values::from_bytes(&datatype, vec![0x01, 0x00, 0xff, 0xfe])?;
/// assert!(matches!(values.get(1), Some(Value::Integer(n)) if n.to_i128() == Some(-2)));
/// # Ok::<(), h5glass::Error>(())
/// ```
pub struct Values {
    datatype: Datatype,
    /// The layout of `bytes`, where it is not the datatype's.
    layout: Option<Type>,
    bytes: Vec<u8>,
}

/// Strings carry their length, so that they keep any NULs, and every reference is a pointer.
fn slot(Type { class, .. }: Type) -> Type {
    match class {
        Class::Reference(_) => {
            Type { size: size_of::<RawReference>(), class: Class::Reference(ReferenceForm::Revised) }
        }
        _ => Type { size: size_of::<RawSequence>(), class },
    }
}

impl Values {
    /// `len` elements that are all zeros, empty or unset.
    pub fn zeroed(datatype: &Datatype, len: usize) -> Result<Self> {
        let layout = datatype.ty().has_addresses().then(|| datatype.ty().with_slots(&slot)).transpose()?;
        let size = layout.as_ref().map_or(datatype.size(), |layout| layout.size);
        limits::check_memory(len as u64, size)?;
        let bytes = zeroed_bytes(len.saturating_mul(size))
            .ok_or_else(|| over_limit!("there is no memory for {len} elements of {size} bytes"))?;
        Ok(Self { datatype: datatype.clone(), layout, bytes })
    }

    /// Elements from the bytes that a file would store. The type must have no variable-length data and no
    /// references, whose bytes mean nothing outside their file.
    pub fn from_bytes(datatype: &Datatype, bytes: Vec<u8>) -> Result<Self> {
        if datatype.ty().has_addresses() {
            return Err(invalid!(
                "elements of {datatype} point into a file, so they cannot be made from bytes"
            ));
        }
        if !bytes.len().is_multiple_of(datatype.size()) {
            return Err(invalid!(
                "{} bytes are not whole elements of {} bytes",
                bytes.len(),
                datatype.size()
            ));
        }
        Ok(Self { datatype: datatype.clone(), layout: None, bytes })
    }

    /// Elements of any string type. Text that the type cannot hold in full is an error.
    pub fn from_strings<S: AsRef<str>>(datatype: &Datatype, strings: &[S]) -> Result<Self> {
        let (Class::String(text) | Class::VarString(text)) = datatype.ty().class else {
            return Err(invalid!("{datatype} is not a string type"));
        };
        let mut values = Self::zeroed(datatype, strings.len())?;
        let (size, is_fixed) = (values.layout().size, values.layout.is_none());
        let room =
            if is_fixed { size - usize::from(text.padding == Padding::NulTerminated) } else { usize::MAX };
        for (element, string) in values.bytes.chunks_exact_mut(size).zip(strings) {
            let string = string.as_ref();
            if string.len() > room
                || string.contains('\0')
                || text.charset == Charset::Ascii && !string.is_ascii()
            {
                return Err(invalid!("{string:?} cannot be held in {datatype}"));
            }
            if is_fixed {
                element.fill(if text.padding == Padding::Space { b' ' } else { 0 });
                element[..string.len()].copy_from_slice(string.as_bytes());
            } else {
                let raw = RawSequence { len: string.len(), data: owned::allocate_text(string.as_bytes())? };
                // SAFETY: the element is a counted string's slot, which was empty.
                unsafe { element.as_mut_ptr().cast::<RawSequence>().write_unaligned(raw) };
            }
        }
        Ok(values)
    }

    /// The type of the elements.
    pub fn datatype(&self) -> &Datatype {
        &self.datatype
    }

    /// The number of elements.
    pub fn len(&self) -> usize {
        self.bytes.len() / self.layout().size
    }

    /// Whether there are no elements.
    pub fn is_empty(&self) -> bool {
        self.bytes.is_empty()
    }

    /// The bytes that a file would store, unless the type has variable-length data or references.
    pub fn as_bytes(&self) -> Option<&[u8]> {
        self.layout.is_none().then_some(&self.bytes)
    }

    /// The element at `index`.
    pub fn get(&self, index: usize) -> Option<Value<'_>> {
        self.iter().nth(index)
    }

    /// The elements in order.
    pub fn iter(&self) -> Elements<'_> {
        // SAFETY: we own what the elements point at.
        unsafe { Elements::new(self.layout(), &self.bytes) }
    }

    /// Lets `update` change or unset each reference, however deeply it is nested, and set those that are unset.
    pub fn update_references(&mut self, mut update: impl FnMut(&mut Option<Reference>)) {
        let len = self.len();
        if let Some(layout) = &self.layout {
            // SAFETY: the bytes are `len` elements, which we own.
            unsafe { update_references(layout, self.bytes.as_mut_ptr(), len, &mut update) }
        }
    }

    pub(crate) fn layout(&self) -> &Type {
        self.layout.as_ref().unwrap_or(self.datatype.ty())
    }

    /// A plan that fills [`as_mut_ptr`](Self::as_mut_ptr) from elements stored as `file`.
    pub(crate) fn read_plan(&self, file: &Type) -> Result<ReadPlan> {
        ReadPlan::verbatim(file, self.layout())
    }

    /// A plan that stores [`as_ptr`](Self::as_ptr) as `file`.
    pub(crate) fn write_plan(&self, file: &Type) -> Result<WritePlan> {
        WritePlan::verbatim(self.layout(), file)
    }

    pub(crate) fn as_ptr(&self) -> *const u8 {
        self.bytes.as_ptr()
    }

    pub(crate) fn as_mut_ptr(&mut self) -> *mut u8 {
        self.bytes.as_mut_ptr()
    }
}

/// Unlike `resize`, this leaves a large buffer's pages untouched until they are read into.
fn zeroed_bytes(len: usize) -> Option<Vec<u8>> {
    if len == 0 {
        return Some(Vec::new());
    }
    let layout = std::alloc::Layout::array::<u8>(len).ok()?;
    // SAFETY: the layout is not empty, and is the one that a `Vec` of `len` bytes frees.
    unsafe {
        let data = std::alloc::alloc_zeroed(layout);
        (!data.is_null()).then(|| Vec::from_raw_parts(data, len, len))
    }
}

/// # Safety
/// `first` points at `count` valid elements of `layout`, which nothing else uses.
unsafe fn update_references(
    layout: &Type,
    first: *mut u8,
    count: usize,
    update: &mut dyn FnMut(&mut Option<Reference>),
) {
    if !layout.any(&|ty| matches!(ty.class, Class::Reference(_))) {
        return;
    }
    // SAFETY: each slot is of the kind that its type says. A reference's is null while `update` runs.
    owned::for_each_slot(layout, first, (count, layout.size), &mut |ty, slot| unsafe {
        match &ty.class {
            Class::Sequence(base) => {
                let RawSequence { len, data } = RawSequence::at(slot);
                update_references(base, data, len, update);
            }
            Class::Reference(_) => {
                let mut reference =
                    slot.cast::<Option<Box<Reference>>>().read_unaligned().map(|boxed| *boxed);
                slice::from_raw_parts_mut(slot, ty.size).fill(0);
                update(&mut reference);
                slot.cast::<Option<Box<Reference>>>().write_unaligned(reference.map(Box::new));
            }
            _ => {}
        }
    });
}

impl Drop for Values {
    fn drop(&mut self) {
        let len = self.len();
        if let Some(layout) = &self.layout {
            // SAFETY: each slot is zero or ours.
            unsafe { owned::release(layout, self.bytes.as_mut_ptr(), len) }
        }
    }
}

impl Clone for Values {
    fn clone(&self) -> Self {
        let mut bytes = self.bytes.clone();
        // SAFETY: the bytes are a copy of our elements.
        unsafe { owned::duplicate(self.layout(), bytes.as_mut_ptr(), self.len()) };
        Self { datatype: self.datatype.clone(), layout: self.layout.clone(), bytes }
    }
}

impl fmt::Debug for Values {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.iter().fmt(f)
    }
}

impl<'a> IntoIterator for &'a Values {
    type Item = Value<'a>;
    type IntoIter = Elements<'a>;

    fn into_iter(self) -> Elements<'a> {
        self.iter()
    }
}
