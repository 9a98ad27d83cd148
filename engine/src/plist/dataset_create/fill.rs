//! The value of elements that were never written.

use std::sync::Arc;

use super::{DatasetCreate, DatasetCreateBuilder, FillValue};
use crate::data::convert::{HeapReader, HeapWriter, ReadPlan, WritePlan, zeroed};
use crate::format::{Address, Bounds, HeapId, Sizes, Type};
use crate::types::{OwnedDynValue, TypeDescriptor};
use crate::values::Values;
use crate::{Datatype, H5Type, Result};

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Fill {
    Undefined,
    Zero,
    Set(Arc<Element>),
    /// Why the value that a builder was given cannot be one.
    Refused(String),
}

/// One element as a file would store it, so that the engine's conversions apply to it.
#[derive(Debug, PartialEq)]
pub(crate) struct Element {
    ty: Type,
    bytes: Vec<u8>,
    heap: Vec<Vec<u8>>,
}

/// Any address but 0 and "none" would do.
const COLLECTION: Address = Address(1);

struct ListHeap<Objects>(Objects);

impl<Objects: AsRef<[Vec<u8>]>> HeapReader for ListHeap<Objects> {
    fn sizes(&self) -> Sizes {
        Sizes::WIDE
    }

    fn object(&mut self, id: HeapId) -> Result<&[u8]> {
        let found = self.0.as_ref().get((id.index as usize).wrapping_sub(1));
        found.map(Vec::as_slice).ok_or_else(|| not_found!("the fill value has no part {}", id.index))
    }
}

impl HeapWriter for ListHeap<Vec<Vec<u8>>> {
    fn bounds(&self) -> Bounds {
        Bounds::default()
    }

    fn insert(&mut self, bytes: &[u8]) -> Result<HeapId> {
        self.0.push(bytes.to_vec());
        Ok(HeapId { collection: COLLECTION, index: self.0.len() as u32 })
    }

    fn remove(&mut self, _: HeapId) -> Result<()> {
        Ok(())
    }
}

impl Fill {
    /// # Safety
    /// `source` points at one valid element for the plan that `plan` makes.
    unsafe fn store(
        ty: &Type,
        plan: impl FnOnce(&Type) -> Result<WritePlan>,
        source: *const u8,
    ) -> Result<Self> {
        let ty = ty.for_file(Sizes::WIDE)?;
        let (mut bytes, mut heap) = (zeroed(1, ty.size)?, ListHeap(Vec::new()));
        // SAFETY: the caller's promise.
        unsafe { plan(&ty)?.run(source, &mut bytes, 1, &mut heap)? };
        Ok(Self::Set(Arc::new(Element { ty, bytes, heap: heap.0 })))
    }

    fn from_value(value: &OwnedDynValue) -> Result<Self> {
        let memory = Type::from_descriptor(value.type_descriptor())?;
        // SAFETY: the buffer is one valid value of its descriptor, and is only read.
        unsafe { Self::store(&memory, |file| WritePlan::new(&memory, file), value.get_buf().as_ptr()) }
    }

    pub fn from_values(values: &Values) -> Result<Self> {
        if values.len() != 1 {
            return Err(invalid!("a fill value is one element, not {}", values.len()));
        }
        // SAFETY: the plan is for these values, of which there is one.
        unsafe { Self::store(values.datatype().ty(), |file| values.write_plan(file), values.as_ptr()) }
    }

    /// The value converted to `datatype`.
    pub fn to_values(&self, datatype: &Datatype) -> Result<Option<Values>> {
        let mut values = Values::zeroed(datatype, 1)?;
        if let Self::Set(element) = self {
            let plan = values.read_plan(&element.ty).map_err(|error| error.within("the fill value"))?;
            // SAFETY: the plan is for these values, whose one element owns nothing yet.
            unsafe { plan.run(&element.bytes, values.as_mut_ptr(), 1, &mut ListHeap(&element.heap))? };
        }
        Ok(matches!(self, Self::Set(_) | Self::Zero).then_some(values))
    }

    fn to_value(&self, descriptor: &TypeDescriptor) -> Result<Option<OwnedDynValue>> {
        let memory = Type::from_descriptor(descriptor)?;
        let zero;
        let element = match self {
            Self::Undefined | Self::Refused(_) => return Ok(None),
            Self::Set(element) => &**element,
            // Zeros go through the conversion too, since they are not valid for every enum.
            Self::Zero => {
                let ty = memory.for_file(Sizes::WIDE)?;
                zero = Element { bytes: zeroed(1, ty.size)?, ty, heap: Vec::new() };
                &zero
            }
        };
        let (plan, mut bytes) = (ReadPlan::new(&element.ty, &memory)?, zeroed(1, memory.size)?);
        // SAFETY: `bytes` is one zeroed element of `memory`. It is released if the conversion fails, and
        // otherwise is a valid value that nothing else owns.
        unsafe {
            let converted = plan.run(&element.bytes, bytes.as_mut_ptr(), 1, &mut ListHeap(&element.heap));
            converted.inspect_err(|_| plan.release(bytes.as_mut_ptr(), 1))?;
            Ok(Some(OwnedDynValue::from_raw(descriptor.clone(), bytes.into_boxed_slice())))
        }
    }

    pub(super) fn check(&self) -> Result<()> {
        if let Self::Refused(why) = self { Err(invalid!("the fill value: {why}")) } else { Ok(()) }
    }
}

impl DatasetCreate {
    /// What kind of fill value there is.
    pub fn fill_value_defined(&self) -> FillValue {
        match self.settings().fill_value {
            Fill::Undefined | Fill::Refused(_) => FillValue::Undefined,
            Fill::Zero => FillValue::Default,
            Fill::Set(_) => FillValue::UserDefined,
        }
    }

    /// The fill value converted to `tp`, if there is one and it converts.
    pub fn fill_value(&self, tp: &TypeDescriptor) -> Option<OwnedDynValue> {
        self.get_fill_value(tp).ok()?
    }

    /// The fill value converted to `T`, if there is one and it converts.
    pub fn fill_value_as<T: H5Type>(&self) -> Option<T> {
        self.get_fill_value_as().ok()?
    }

    /// The fill value as one element of any datatype, if there is one.
    pub fn fill_values(&self, datatype: &Datatype) -> Result<Option<Values>> {
        self.settings().fill_value.to_values(datatype)
    }

    #[doc(hidden)]
    pub fn get_fill_value(&self, tp: &TypeDescriptor) -> Result<Option<OwnedDynValue>> {
        self.settings().fill_value.to_value(tp)
    }

    #[doc(hidden)]
    pub fn get_fill_value_as<T: H5Type>(&self) -> Result<Option<T>> {
        let value = self.get_fill_value(&T::type_descriptor())?.map(OwnedDynValue::cast).transpose();
        value.map_err(|_| rejected!("{} does not match its descriptor", std::any::type_name::<T>()))
    }

    fallible_getters! { get_fill_value_defined = fill_value_defined -> FillValue; }
}

impl DatasetCreateBuilder {
    /// The value of elements that were never written. It is converted to the dataset's type.
    pub fn fill_value<T: Into<OwnedDynValue>>(&mut self, fill_value: T) -> &mut Self {
        self.set_fill(Fill::from_value(&fill_value.into()))
    }

    /// The same from exactly one element of any datatype.
    pub fn fill_values(&mut self, fill_value: &Values) -> &mut Self {
        self.set_fill(Fill::from_values(fill_value))
    }

    /// Takes back this builder's fill value.
    pub fn no_fill_value(&mut self) -> &mut Self {
        self.fill_value = None;
        self
    }

    fn set_fill(&mut self, fill: Result<Fill>) -> &mut Self {
        self.fill_value = Some(fill.unwrap_or_else(|error| Fill::Refused(error.to_string())));
        self
    }
}
