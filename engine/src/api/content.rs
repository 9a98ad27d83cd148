//! The elements that a caller gives to be written, whatever their type.

use std::any::TypeId;
use std::marker::PhantomData;
use std::sync::Arc;

use ndarray::ArrayView;

use super::plans;
use crate::data::Source;
use crate::format::Type;
use crate::ranks::Arguments;
use crate::store::Store;
use crate::values::Values;
use crate::{Conversion, DatasetType, Datatype, H5Type, Result};

/// A borrowed run of Rust values, with their type erased.
#[derive(Clone, Copy)]
pub(crate) struct Elements<'a> {
    pub(super) first: *const u8,
    pub(super) count: usize,
    pub(super) type_id: TypeId,
    pub(super) memory_type: fn() -> Result<Type>,
    values: PhantomData<&'a [u8]>,
}

impl<'a> Elements<'a> {
    pub fn new<T: H5Type>(values: &'a [T]) -> Self {
        let (first, count) = (values.as_ptr().cast(), values.len());
        Self { first, count, type_id: TypeId::of::<T>(), memory_type: Type::of::<T>, values: PhantomData }
    }

    pub fn of<T: H5Type, D: ndarray::Dimension>(array: &ArrayView<'a, T, D>) -> Result<Self> {
        let values = array.to_slice().map(Self::new);
        values.ok_or_else(|| rejected!("the array is not in standard layout; `as_standard_layout` copies it"))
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
    Values(&'a Values),
}

impl Content<'_> {
    pub fn len(self) -> usize {
        match self {
            Self::Elements(elements) => elements.count,
            Self::Values(values) => values.len(),
        }
    }

    /// Checks that all of it can be `stored`, and hands it to `write` with its type in memory.
    #[inline]
    pub fn as_source<R>(
        self,
        stored: &Arc<Type>,
        limit: Conversion,
        write: impl FnOnce(Source, &Type) -> Result<R>,
    ) -> Result<R> {
        let (writing, own_plan);
        let (plan, memory, first) = match self {
            Self::Elements(elements) => {
                writing = plans::writing(elements, stored, limit)?;
                (&writing.plan, &writing.memory, elements.first)
            }
            Self::Values(values) => {
                if limit < Conversion::Soft {
                    values.datatype().ensure_convertible(&Datatype::new(Arc::clone(stored)), limit)?;
                }
                own_plan = values.buffer.write_plan(stored)?;
                (&own_plan, values.buffer.layout(), values.buffer.bytes().as_ptr())
            }
        };
        // SAFETY: the plan is for these elements.
        write(unsafe { Source::new(plan, first, self.len()) }?, memory)
    }

    /// Makes it an argument that all ranks must share. What cannot be stored is refused by the call itself.
    pub fn add_to(self, arguments: &mut Arguments, stored: &Arc<Type>, store: &Store) {
        let digest = self.as_source(stored, Conversion::Soft, |source, _| source.digest(store));
        arguments.add_digest("values", digest.unwrap_or(0));
    }
}
