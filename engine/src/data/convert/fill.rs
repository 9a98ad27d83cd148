//! Converting the fill value of a creation list, which is in no file.

use std::sync::Arc;

use super::{Buffer, HeapReader, HeapWriter, ReadPlan, WritePlan, zeroed};
use crate::Result;
use crate::format::{Address, Bounds, HeapId, Sizes, Type};
use crate::plist::dataset_create::{Element, Fill};
use crate::types::{OwnedDynValue, TypeDescriptor};

/// Any address but 0 and "none" would do.
const COLLECTION: Address = Address(1);

/// A heap in memory, for elements that are in no file.
pub(crate) struct ListHeap<Objects>(pub Objects);

impl<Objects: AsRef<[Vec<u8>]>> HeapReader for ListHeap<Objects> {
    fn sizes(&self) -> Sizes {
        Sizes::WIDE
    }

    fn object(&mut self, id: HeapId) -> Result<&[u8]> {
        let found = self.0.as_ref().get((id.index as usize).wrapping_sub(1));
        found.map(Vec::as_slice).ok_or_else(|| not_found!("the value has no part {}", id.index))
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
    fn store(ty: &Type, encode: impl FnOnce(&Type, &mut dyn HeapWriter) -> Result<Vec<u8>>) -> Result<Self> {
        let (ty, mut heap) = (ty.for_file(Sizes::WIDE)?, ListHeap(Vec::new()));
        Ok(Self::Set(Arc::new(Element { bytes: encode(&ty, &mut heap)?, ty, heap: heap.0 })))
    }

    pub fn from_value(value: &OwnedDynValue) -> Result<Self> {
        let memory = Type::from_descriptor(value.type_descriptor())?;
        Self::store(&memory, |file, heap| {
            let (plan, mut bytes) = (WritePlan::new(&memory, file)?, zeroed(1, file.size)?);
            // SAFETY: the buffer is one valid value of its descriptor, and is only read.
            unsafe { plan.run(value.get_buf().as_ptr(), &mut bytes, 1, heap) }.map(|()| bytes)
        })
    }

    pub fn from_buffer(buffer: &Buffer) -> Result<Self> {
        if buffer.len() != 1 {
            return Err(invalid!("a fill value is one element, not {}", buffer.len()));
        }
        Self::store(buffer.ty(), |file, heap| buffer.encode(file, heap))
    }

    /// The value converted to `ty`.
    pub fn to_buffer(&self, ty: &Arc<Type>) -> Result<Option<Buffer>> {
        let converted = match self {
            Self::Undefined | Self::Refused(_) => return Ok(None),
            Self::Zero => Buffer::zeroed(ty, 1),
            Self::Set(element) => {
                Buffer::decode(ty, &element.ty, &element.bytes, &mut ListHeap(&element.heap))
            }
        };
        converted.map(Some).map_err(|error| error.within("the fill value"))
    }

    pub fn to_value(&self, descriptor: &TypeDescriptor) -> Result<Option<OwnedDynValue>> {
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
}
