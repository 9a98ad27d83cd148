//! Writing elements.

use std::any::TypeId;
use std::marker::PhantomData;

use ndarray::{ArrayView, ArrayView1};

use super::container::Wanted;
use crate::format::Type;
use crate::plist::DatasetTransfer;
use crate::values::Values;
use crate::{Container, Conversion, DatasetType, Error, H5Type, Result, Selection};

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
    pub fn check_convertible(&self, stored: &DatasetType, limit: Conversion) -> Result<()> {
        if limit == Conversion::Soft {
            Ok(())
        } else {
            limit.permit(&(self.memory_type)()?, stored.as_given()?.ty())
        }
    }
}

/// Writes a dataset or attribute, with a limit on conversions.
#[derive(Debug)]
pub struct Writer<'a> {
    target: &'a Container,
    conversion: Conversion,
}

impl<'a> Writer<'a> {
    /// A writer that allows any conversion.
    pub fn new(obj: &'a Container) -> Self {
        Self { target: obj, conversion: Conversion::Soft }
    }

    /// Uses a transfer list, which changes nothing in a serial file.
    pub fn transfer(self, _plist: &DatasetTransfer) -> Self {
        self
    }

    /// The loosest conversion to allow.
    pub fn conversion(self, conv: Conversion) -> Self {
        Self { conversion: conv, ..self }
    }

    /// Allows no conversion.
    pub fn no_convert(self) -> Self {
        self.conversion(Conversion::NoOp)
    }

    /// Writes `elements` to `selection`, if `fits` agrees that they have its shape.
    fn store(
        &self,
        elements: Elements<'_>,
        selection: Option<&Selection>,
        shape: &[usize],
        fits: fn(&[usize], &Wanted) -> bool,
    ) -> Result<()> {
        self.target.call("write", || {
            let wanted = self.target.want(selection, None)?;
            if !fits(shape, &wanted) || elements.count != wanted.count {
                return Err(rejected!(
                    "shape mismatch when writing: memory = {shape:?}, destination = {:?} ({} elements)",
                    wanted.shape,
                    wanted.count
                ));
            }
            self.target.write_elements(&wanted, elements, self.conversion)
        })
    }

    /// Replaces everything with an array of the same shape.
    pub fn write<'b, A, T, D>(&self, arr: A) -> Result<()>
    where
        A: Into<ArrayView<'b, T, D>>,
        T: H5Type,
        D: ndarray::Dimension,
    {
        let array = arr.into();
        self.store(Elements::of(&array)?, None, array.shape(), |shape, wanted| *shape == *wanted.shape)
    }

    /// Replaces everything with as many elements in row-major order.
    pub fn write_raw<'b, A, T>(&self, arr: A) -> Result<()>
    where
        A: Into<ArrayView1<'b, T>>,
        T: H5Type,
    {
        let array = arr.into();
        self.store(Elements::of(&array)?, None, array.shape(), |_, _| true)
    }

    /// Replaces the one element of a scalar.
    pub fn write_scalar<T: H5Type>(&self, val: &T) -> Result<()> {
        self.store(Elements::new(std::slice::from_ref(val)), None, &[], |_, wanted| wanted.shape.is_empty())
    }

    /// Replaces part of a dataset with an array of that part's shape.
    pub fn write_slice<'b, A, T, S, D>(&self, arr: A, selection: S) -> Result<()>
    where
        A: Into<ArrayView<'b, T, D>>,
        T: H5Type,
        S: TryInto<Selection>,
        Error: From<S::Error>,
        D: ndarray::Dimension,
    {
        let (array, selection) = (arr.into(), selection.try_into()?);
        // Of an array with a static rank, hdf5-metno asks only the same rank and number of elements.
        self.store(Elements::of(&array)?, Some(&selection), array.shape(), |shape, wanted| match D::NDIM {
            Some(rank) => rank == wanted.shape.len(),
            None => *shape == *wanted.shape,
        })
    }

    /// Replaces the selected elements with as many of any type. `..` selects all of a dataset or attribute.
    pub fn write_values<S>(&self, values: &Values, selection: S) -> Result<()>
    where
        S: TryInto<Selection>,
        Error: From<S::Error>,
    {
        let selection = selection.try_into()?;
        self.target.call("write", || {
            if self.conversion < Conversion::Soft {
                values.datatype().ensure_convertible(&self.target.plain_dtype(), self.conversion)?;
            }
            let wanted = self.target.want(Some(&selection).filter(|selection| !selection.is_all()), None)?;
            if values.len() != wanted.count {
                return Err(rejected!("{} values cannot fill {} elements", values.len(), wanted.count));
            }
            let plan = values.write_plan(self.target.stored_type())?;
            // SAFETY: the plan is for these values, which are as many as are wanted.
            unsafe { self.target.write_from(&wanted, &plan, values.layout(), values.as_ptr()) }
        })
    }
}

/// Writing, with any conversion allowed.
impl Container {
    /// See [`Writer::write`].
    pub fn write<'b, A, T, D>(&self, arr: A) -> Result<()>
    where
        A: Into<ArrayView<'b, T, D>>,
        T: H5Type,
        D: ndarray::Dimension,
    {
        Writer::new(self).write(arr)
    }

    /// See [`Writer::write_raw`].
    pub fn write_raw<'b, A, T>(&self, arr: A) -> Result<()>
    where
        A: Into<ArrayView1<'b, T>>,
        T: H5Type,
    {
        Writer::new(self).write_raw(arr)
    }

    /// See [`Writer::write_scalar`].
    pub fn write_scalar<T: H5Type>(&self, val: &T) -> Result<()> {
        Writer::new(self).write_scalar(val)
    }

    /// See [`Writer::write_slice`].
    pub fn write_slice<'b, A, T, S, D>(&self, arr: A, selection: S) -> Result<()>
    where
        A: Into<ArrayView<'b, T, D>>,
        T: H5Type,
        S: TryInto<Selection>,
        Error: From<S::Error>,
        D: ndarray::Dimension,
    {
        Writer::new(self).write_slice(arr, selection)
    }

    /// See [`Writer::write_values`].
    pub fn write_values<S>(&self, values: &Values, selection: S) -> Result<()>
    where
        S: TryInto<Selection>,
        Error: From<S::Error>,
    {
        Writer::new(self).write_values(values, selection)
    }
}
