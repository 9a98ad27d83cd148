//! The elements that a caller gives to be written, whatever their type.

use std::any::TypeId;
use std::sync::Arc;

use ndarray::ArrayView;

use super::plans;
use crate::data::{Memory, Placement, Source};
use crate::format::Type;
use crate::ranks::Arguments;
use crate::store::Store;
use crate::values::Values;
use crate::{Conversion, DatasetType, Datatype, H5Type, Result};

/// Borrowed Rust values, with their type erased.
#[derive(Clone, Copy)]
pub(crate) struct Elements<'a> {
    pub(super) first: *const u8,
    pub(super) count: usize,
    pub(super) type_id: TypeId,
    pub(super) memory_type: fn() -> Result<Type>,
    /// The shape and strides of values that do not lie end to end.
    spread: Option<(&'a [usize], &'a [isize])>,
}

impl<'a> Elements<'a> {
    pub fn new<T: H5Type>(values: &'a [T]) -> Self {
        let (first, count) = (values.as_ptr().cast(), values.len());
        Self { first, count, type_id: TypeId::of::<T>(), memory_type: Type::of::<T>, spread: None }
    }

    /// In row-major order, whatever the array's strides.
    #[inline]
    pub fn of<T: H5Type, D: ndarray::Dimension>(array: &'a ArrayView<T, D>) -> Self {
        array.as_slice().map(Self::new).unwrap_or_else(|| Self {
            first: array.as_ptr().cast(),
            count: array.len(),
            spread: (!array.is_empty()).then(|| (array.shape(), array.strides())),
            ..Self::new::<T>(&[])
        })
    }

    /// Checks a limit on conversions, before there is anything to write to.
    pub fn convertible(self, stored: &DatasetType, limit: Conversion) -> Result<Self> {
        if limit != Conversion::Soft {
            limit.permit(&(self.memory_type)()?, stored.as_given()?.ty())?;
        }
        Ok(self)
    }
}

#[derive(Clone, Copy)]
pub(super) enum Content<'a> {
    Elements(Elements<'a>),
    /// Some of those elements.
    Among(Elements<'a>, Memory<'a>),
    Values(&'a Values),
    /// Whoever makes this vouches that the elements are of that type.
    Untyped(&'a Datatype, Memory<'a>),
}

impl Content<'_> {
    pub fn len(&self) -> usize {
        match self {
            Self::Elements(elements) => elements.count,
            Self::Values(values) => values.len(),
            Self::Among(_, memory) | Self::Untyped(_, memory) => memory.len(),
        }
    }

    /// Checks that all of it can be `stored`, and hands it to `write` with its type in memory.
    #[inline]
    pub fn as_source<R>(
        &self,
        stored: &Arc<Type>,
        limit: Conversion,
        write: impl FnOnce(Source, &Type) -> Result<R>,
    ) -> Result<R> {
        let (writing, own_plan, placement);
        let (plan, layout, memory) = match *self {
            Self::Elements(elements) => {
                writing = plans::writing(elements, stored, limit)?;
                let memory = match elements.spread {
                    None => Memory::dense(elements.first, elements.count),
                    Some((shape, strides)) => {
                        placement = Placement::of_view(shape, strides);
                        Memory::placed(elements.first, &placement, writing.memory.size)
                    }
                };
                (&writing.plan, &writing.memory, memory)
            }
            Self::Among(elements, memory) => {
                writing = plans::writing(elements, stored, limit)?;
                (&writing.plan, &writing.memory, memory)
            }
            Self::Untyped(datatype, memory) => {
                writing = plans::writing_untyped(datatype, stored, limit)?;
                (&writing.plan, &writing.memory, memory)
            }
            Self::Values(values) => {
                if limit < Conversion::Soft {
                    values.datatype().ensure_convertible(&Datatype::new(Arc::clone(stored)), limit)?;
                }
                own_plan = values.buffer.write_plan(stored)?;
                (
                    &own_plan,
                    values.buffer.layout(),
                    Memory::dense(values.buffer.bytes().as_ptr(), values.len()),
                )
            }
        };
        // SAFETY: the plan is for these elements.
        write(unsafe { Source::placed(plan, memory) }?, layout)
    }

    /// Makes it an argument that all ranks must share. What cannot be stored is refused by the call itself.
    pub fn add_to(self, arguments: &mut Arguments, stored: &Arc<Type>, store: &Store) {
        let digest = self.as_source(stored, Conversion::Soft, |source, _| source.digest(store));
        arguments.add_digest("values", digest.unwrap_or(0));
    }
}
