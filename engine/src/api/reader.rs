//! Reading elements.

use std::mem::MaybeUninit;

use ndarray::{Array, Array1, Array2, ArrayD};

use super::container::Wanted;
use crate::data::Memory;
use crate::plist::DatasetTransfer;
use crate::selection::Shape;
use crate::values::Values;
use crate::{Container, Conversion, Datatype, Error, H5Type, Result, Selection};

/// Reads a dataset or attribute, with a limit on conversions.
#[derive(Debug)]
pub struct Reader<'a> {
    pub(super) source: &'a Container,
    pub(super) conversion: Conversion,
    pub(super) list: Option<DatasetTransfer>,
}

impl<'a> Reader<'a> {
    /// A reader that allows any conversion.
    pub fn new(obj: &'a Container) -> Self {
        Self { source: obj, conversion: Conversion::Soft, list: None }
    }

    /// Uses a transfer list, which says whether the ranks of a parallel file make the transfer together.
    pub fn transfer(self, plist: &DatasetTransfer) -> Self {
        Self { list: Some(plist.clone()), ..self }
    }

    /// The loosest conversion to allow.
    pub fn conversion(self, conv: Conversion) -> Self {
        Self { conversion: conv, ..self }
    }

    /// Allows no conversion.
    pub fn no_convert(self) -> Self {
        self.conversion(Conversion::NoOp)
    }

    /// If that fails, the read does, on all ranks that make it together.
    pub(super) fn converted<S: TryInto<Selection>>(&self, selection: S) -> Result<Selection>
    where
        Error: From<S::Error>,
    {
        selection.try_into().or_else(|error| self.source.read_call(self.list.as_ref(), || Err(error.into())))
    }

    /// Reads `selection` into a new vector, if the result has `rank` axes.
    fn fetch<T: H5Type>(
        &self,
        selection: Option<&Selection>,
        rank: Option<usize>,
    ) -> Result<(Shape, Vec<T>)> {
        self.source.read_call(self.list.as_ref(), || {
            let mut wanted = Wanted::NOTHING;
            self.source.want(selection, rank, &mut wanted)?;
            let elements = self.collect(&wanted)?;
            Ok((wanted.selected.shape, elements))
        })
    }

    #[inline]
    pub(super) fn collect<T: H5Type>(&self, wanted: &Wanted) -> Result<Vec<T>> {
        let mut elements = super::buffer::with_room(wanted.count)?;
        self.fill(wanted, &mut elements.spare_capacity_mut()[..wanted.count])?;
        // SAFETY: `fill` has initialised that many.
        unsafe { elements.set_len(wanted.count) };
        Ok(elements)
    }

    /// Initialises all of `buffer`. After an error it holds anything, but owns nothing.
    fn fill<T: H5Type>(&self, wanted: &Wanted, buffer: &mut [MaybeUninit<T>]) -> Result<()> {
        // SAFETY: the buffer is ours.
        unsafe { self.fill_memory::<T>(wanted, Memory::dense(buffer.as_mut_ptr().cast(), buffer.len())) }
    }

    /// # Safety
    /// `memory` is valid for writes of `T`s, and after an error may hold anything.
    #[inline]
    pub(super) unsafe fn fill_memory<T: H5Type>(&self, wanted: &Wanted, memory: Memory) -> Result<()> {
        assert_eq!(memory.len(), wanted.count);
        let plan = super::plans::reading::<T>(self.source.stored_type(), self.conversion)?;
        // SAFETY: the plan yields `T`s, and there is room for as many as are wanted.
        unsafe { self.source.read_into(wanted, &plan, memory) }
    }

    fn fetch_array<T: H5Type, D: ndarray::Dimension>(
        &self,
        selection: Option<&Selection>,
    ) -> Result<Array<T, D>> {
        let (shape, elements) = self.fetch(selection, D::NDIM)?;
        let mut dim = D::zeros(shape.len());
        shape.iter().enumerate().for_each(|(axis, &size)| dim[axis] = size);
        Ok(Array::from_shape_vec(dim, elements)?)
    }

    /// Reads into memory that holds valid values now, and must still do so after an error.
    fn fill_existing<T: H5Type + Copy>(
        &self,
        selection: Option<&Selection>,
        buffer: &mut [T],
    ) -> Result<usize> {
        self.source.read_call(self.list.as_ref(), || {
            let mut wanted = Wanted::NOTHING;
            self.source.want(selection, None, &mut wanted)?;
            let (count, room) = (wanted.count, buffer.len());
            let buffer = buffer
                .get_mut(..count)
                .ok_or_else(|| rejected!("{count} elements do not fit a buffer of {room}"))?;
            if super::buffer::takes_any_bytes(&T::type_descriptor()) {
                // SAFETY: the engine writes only initialised bytes, and any of them make a `T`.
                self.fill(&wanted, unsafe { &mut *(std::ptr::from_mut(buffer) as *mut [MaybeUninit<T>]) })?;
            } else {
                buffer.copy_from_slice(&self.collect(&wanted)?);
            }
            Ok(count)
        })
    }

    /// Everything, as an array with `D`'s number of axes.
    pub fn read<T: H5Type, D: ndarray::Dimension>(&self) -> Result<Array<T, D>> {
        self.fetch_array(None)
    }

    /// Everything, in row-major order.
    pub fn read_raw<T: H5Type>(&self) -> Result<Vec<T>> {
        Ok(self.fetch(None, None)?.1)
    }

    /// Everything, into the start of `buff`. Returns the number of elements.
    pub fn read_into_raw<T: H5Type + Copy>(&self, buff: &mut [T]) -> Result<usize> {
        self.fill_existing(None, buff)
    }

    /// All of an array of one axis.
    pub fn read_1d<T: H5Type>(&self) -> Result<Array1<T>> {
        self.read()
    }

    /// All of an array of two axes.
    pub fn read_2d<T: H5Type>(&self) -> Result<Array2<T>> {
        self.read()
    }

    /// All of an array of any number of axes.
    pub fn read_dyn<T: H5Type>(&self) -> Result<ArrayD<T>> {
        self.read()
    }

    /// The one element of a scalar.
    pub fn read_scalar<T: H5Type>(&self) -> Result<T> {
        self.source.read_call(self.list.as_ref(), || {
            let mut wanted = Wanted::NOTHING;
            self.source.want(None, Some(0), &mut wanted)?;
            if wanted.count != 1 {
                return Err(rejected!("a null dataspace holds no value"));
            }
            let mut value = MaybeUninit::uninit();
            self.fill(&wanted, std::slice::from_mut(&mut value))?;
            // SAFETY: `fill` has initialised it.
            Ok(unsafe { value.assume_init() })
        })
    }

    /// Part of a dataset. An axis that is selected by a single index is left out of the result.
    pub fn read_slice<T, S, D>(&self, selection: S) -> Result<Array<T, D>>
    where
        T: H5Type,
        S: TryInto<Selection>,
        Error: From<S::Error>,
        D: ndarray::Dimension,
    {
        self.fetch_array(Some(&self.converted(selection)?))
    }

    /// A part of a dataset that has one axis.
    pub fn read_slice_1d<T, S>(&self, selection: S) -> Result<Array1<T>>
    where
        T: H5Type,
        S: TryInto<Selection>,
        Error: From<S::Error>,
    {
        self.read_slice(selection)
    }

    /// A part of a dataset that has two axes.
    pub fn read_slice_2d<T, S>(&self, selection: S) -> Result<Array2<T>>
    where
        T: H5Type,
        S: TryInto<Selection>,
        Error: From<S::Error>,
    {
        self.read_slice(selection)
    }

    /// Part of a dataset, into the start of `buffer` in row-major order. Returns the number of elements.
    pub fn read_slice_into<T, S>(&self, selection: S, buffer: &mut [T]) -> Result<usize>
    where
        T: H5Type + Copy,
        S: TryInto<Selection>,
        Error: From<S::Error>,
    {
        self.fill_existing(Some(&self.converted(selection)?), buffer)
    }

    /// Elements of any type, exactly as they are stored. `..` selects all of a dataset or attribute.
    pub fn read_values<S>(&self, selection: S) -> Result<Values>
    where
        S: TryInto<Selection>,
        Error: From<S::Error>,
    {
        self.read_values_as(selection, &self.source.plain_dtype())
    }

    /// Elements converted to a type that is chosen at run time.
    pub fn read_values_as<S>(&self, selection: S, datatype: &Datatype) -> Result<Values>
    where
        S: TryInto<Selection>,
        Error: From<S::Error>,
    {
        let selection = self.converted(selection)?;
        self.source.read_call(self.list.as_ref(), || {
            if self.conversion < Conversion::Soft {
                self.source.plain_dtype().ensure_convertible(datatype, self.conversion)?;
            }
            let mut wanted = Wanted::NOTHING;
            self.source.want(Some(&selection).filter(|selection| !selection.is_all()), None, &mut wanted)?;
            let mut values = Values::zeroed(datatype, wanted.count)?;
            let plan = values.buffer.read_plan(self.source.stored_type())?;
            // SAFETY: the plan is for these values, which are as many as are wanted and own nothing yet.
            unsafe {
                self.source.read_into(
                    &wanted,
                    &plan,
                    Memory::dense(values.buffer.as_mut_ptr(), wanted.count),
                )?
            };
            Ok(values)
        })
    }
}

macro_rules! read_shorthands {
    ($($name:ident[$($generics:tt)*]($($arg:ident: $ty:ty),*) -> $output:ty $(where $selection:ident)?;)+) => {
        /// Reading, with any conversion allowed.
        impl Container {$(
            #[doc = concat!("See [`Reader::", stringify!($name), "`].")]
            pub fn $name<$($generics)*>(&self, $($arg: $ty),*) -> Result<$output>
            $(where $selection: TryInto<Selection>, Error: From<$selection::Error>)?
            {
                Reader::new(self).$name($($arg),*)
            }
        )+}
    };
}

read_shorthands! {
    read[T: H5Type, D: ndarray::Dimension]() -> Array<T, D>;
    read_raw[T: H5Type]() -> Vec<T>;
    read_into_raw[T: H5Type + Copy](buffer: &mut [T]) -> usize;
    read_1d[T: H5Type]() -> Array1<T>;
    read_2d[T: H5Type]() -> Array2<T>;
    read_dyn[T: H5Type]() -> ArrayD<T>;
    read_scalar[T: H5Type]() -> T;
    read_slice[T: H5Type, S, D: ndarray::Dimension](selection: S) -> Array<T, D> where S;
    read_slice_1d[T: H5Type, S](selection: S) -> Array1<T> where S;
    read_slice_2d[T: H5Type, S](selection: S) -> Array2<T> where S;
    read_slice_into[T: H5Type + Copy, S](selection: S, buffer: &mut [T]) -> usize where S;
    read_values[S](selection: S) -> Values where S;
    read_values_as[S](selection: S, datatype: &Datatype) -> Values where S;
}
