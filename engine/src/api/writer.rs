//! Writing elements.

use ndarray::{ArrayView, ArrayView1};

use super::container::Wanted;
use super::content::{Content, Elements};
use crate::format::Region;
use crate::plist::DatasetTransfer;
use crate::values::Values;
use crate::{Container, Conversion, Error, H5Type, Result, Selection};

/// Writes a dataset or attribute, with a limit on conversions.
#[derive(Debug)]
pub struct Writer<'a> {
    pub(super) target: &'a Container,
    pub(super) conversion: Conversion,
    pub(super) list: Option<DatasetTransfer>,
}

impl<'a> Writer<'a> {
    /// A writer that allows any conversion.
    pub fn new(obj: &'a Container) -> Self {
        Self { target: obj, conversion: Conversion::Soft, list: None }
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

    /// Writes `content`, which has `shape`, to `selection`, if `fits` agrees that this is the right shape.
    fn store(
        &self,
        content: &Content<'_>,
        selection: Result<Option<&Selection>>,
        shape: &[usize],
        fits: fn(&[usize], &Wanted) -> bool,
    ) -> Result<()> {
        let target = self.target;
        target.call("write", || {
            let mut wanted = Wanted::NOTHING;
            let checked = selection.and_then(|selection| {
                target.want(selection, None, &mut wanted)?;
                if fits(shape, &wanted) && content.len() == wanted.count {
                    return Ok(());
                }
                Err(rejected!(
                    "shape mismatch when writing: memory = {shape:?}, destination = {:?} ({} elements)",
                    wanted.shape,
                    wanted.count
                ))
            });
            self.store_checked(checked.map(|()| (content, &wanted.region)))
        })
    }

    /// Writes, or reports a mistake in the arguments, of which the other ranks of a parallel file must hear.
    #[inline]
    pub(super) fn store_checked(&self, checked: Result<(&Content, &Region)>) -> Result<()> {
        let (target, list) = (self.target, self.list.as_ref());
        match target.sharing() {
            Some(sharing) => {
                let checked = checked.map(|(content, region)| (*content, region));
                target.write_as_rank(list, sharing, self.conversion, checked)
            }
            None => {
                target.announce(list, None);
                checked.and_then(|(content, region)| target.write_alike(content, self.conversion, region))
            }
        }
    }

    /// Replaces everything with an array of the same shape.
    pub fn write<'b, A, T, D>(&self, arr: A) -> Result<()>
    where
        A: Into<ArrayView<'b, T, D>>,
        T: H5Type,
        D: ndarray::Dimension,
    {
        let array = arr.into();
        self.store(&Content::Elements(Elements::of(&array)), Ok(None), array.shape(), |shape, wanted| {
            *shape == *wanted.shape
        })
    }

    /// Replaces everything with as many elements in row-major order.
    pub fn write_raw<'b, A, T>(&self, arr: A) -> Result<()>
    where
        A: Into<ArrayView1<'b, T>>,
        T: H5Type,
    {
        let array = arr.into();
        self.store(&Content::Elements(Elements::of(&array)), Ok(None), array.shape(), |_, _| true)
    }

    /// Replaces the one element of a scalar.
    pub fn write_scalar<T: H5Type>(&self, val: &T) -> Result<()> {
        self.store(
            &Content::Elements(Elements::new(std::slice::from_ref(val))),
            Ok(None),
            &[],
            |_, wanted| wanted.shape.is_empty(),
        )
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
        let (array, selection) = (arr.into(), selection.try_into().map_err(Error::from));
        let (content, selection) =
            (Content::Elements(Elements::of(&array)), selection.as_ref().map_err(Error::clone));
        // Of an array with a static rank, hdf5-metno asks only the same rank and number of elements.
        self.store(&content, selection.map(Some), array.shape(), |shape, wanted| match D::NDIM {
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
        let selection = selection.try_into().map_err(Error::from);
        let selection = selection.as_ref().map(|it| Some(it).filter(|it| !it.is_all())).map_err(Error::clone);
        self.store(&Content::Values(values), selection, &[values.len()], |_, _| true)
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
