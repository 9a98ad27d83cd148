//! Transfers of Rust values by a dataspace's selection, by a list of indices, and to or from a part of memory.

use ndarray::{Array, ArrayView, ArrayViewMut, Axis};

use super::buffer::{takes_any_bytes, with_room};
use super::container::Wanted;
use super::content::{Content, Elements};
use super::untyped::with_memory;
use crate::data::{Listed, Memory, Placement};
use crate::selection::index;
use crate::{Dataspace, Error, H5Type, Ix, Reader, Result, Selected, Selection, Writer};

fn check_holds(len: usize, in_memory: &Dataspace) -> Result<()> {
    if len != in_memory.size() {
        return Err(rejected!("a buffer of {len} elements does not have the shape {:?}", in_memory.shape()));
    }
    Ok(())
}

pub(super) fn check_same_shape(view: &[usize], wanted: &Wanted) -> Result<()> {
    if *view != *wanted.shape || view.iter().product::<usize>() != wanted.count {
        return Err(rejected!("shape mismatch: the view has {view:?}, and the selection {:?}", wanted.shape));
    }
    Ok(())
}

impl Reader<'_> {
    /// The elements that a dataspace selects, in its order: row-major, or that of its points.
    ///
    /// ```
    /// # let file = h5glass::File::in_memory()?;
    /// let dataset = file.new_dataset_builder().with_data(&[0, 1, 2, 3, 4, 5]).create("numbers")?;
    /// let ends = dataset.space()?.select_union([4..6, 0..1])?;
    /// assert_eq!(dataset.as_reader().read_selected::<i32>(&ends)?, [0, 4, 5]);
    /// # Ok::<(), h5glass::Error>(())
    /// ```
    pub fn read_selected<T: H5Type>(&self, in_file: &Dataspace) -> Result<Vec<T>> {
        self.source.read_call(self.list.as_ref(), || {
            let mut wanted = Wanted::NOTHING;
            self.source.want_selected(Some(in_file), &mut wanted)?;
            self.collect(&wanted)
        })
    }

    /// Reads part of a dataset into a view of that part's shape, whatever its strides.
    ///
    /// Numbers, and arrays and compounds of them, go straight to their places, and an error may leave some changed.
    /// Other elements are checked in a buffer of their own first.
    ///
    /// ```
    /// use ndarray::{Array2, arr2, s};
    ///
    /// # let file = h5glass::File::in_memory()?;
    /// let dataset = file.new_dataset_builder().with_data(&arr2(&[[1, 2], [3, 4]])).create("state")?;
    /// let mut with_ghosts = Array2::<f64>::zeros((4, 4));
    /// dataset.as_reader().read_into_view(.., with_ghosts.slice_mut(s![1..3, 1..3]))?;
    /// assert_eq!(with_ghosts.row(2).to_vec(), [0.0, 3.0, 4.0, 0.0]);
    /// # Ok::<(), h5glass::Error>(())
    /// ```
    pub fn read_into_view<'b, T, S, D>(
        &self,
        selection: S,
        view: impl Into<ArrayViewMut<'b, T, D>>,
    ) -> Result<()>
    where
        T: H5Type,
        S: TryInto<Selection>,
        Error: From<S::Error>,
        D: ndarray::Dimension,
    {
        let (selection, mut view) = (self.converted(selection)?, view.into());
        self.source.read_call(self.list.as_ref(), || {
            let mut wanted = Wanted::NOTHING;
            self.source.want(Some(&selection).filter(|selection| !selection.is_all()), None, &mut wanted)?;
            check_same_shape(view.shape(), &wanted)?;
            if view.is_empty() || !takes_any_bytes(&T::type_descriptor()) {
                let new = self.collect(&wanted)?;
                view.iter_mut().zip(new).for_each(|(place, value)| *place = value);
                return Ok(());
            }
            let placement = Placement::of_view(view.shape(), view.strides());
            // SAFETY: the view's elements are distinct and ours to change, and any bytes make a `T`.
            unsafe {
                self.fill_memory::<T>(
                    &wanted,
                    Memory::placed(view.as_mut_ptr().cast(), &placement, size_of::<T>()),
                )
            }
        })
    }

    /// Reads the elements that `in_file` selects to those that `in_memory` selects from `buffer`, pairing them in
    /// order. `buffer` has the shape of `in_memory`, in row-major order.
    pub fn read_scattered<T: H5Type>(
        &self,
        in_file: &Dataspace,
        buffer: &mut [T],
        in_memory: &Dataspace,
    ) -> Result<()> {
        self.source.read_call(self.list.as_ref(), || {
            let mut wanted = Wanted::NOTHING;
            self.source.want_selected(Some(in_file), &mut wanted)?;
            check_holds(buffer.len(), in_memory)?;
            let may_repeat = matches!(in_memory.selected(), Selected::Points(_));
            with_memory(buffer.as_mut_ptr().cast(), size_of::<T>(), Some(in_memory), wanted.count, |memory| {
                if takes_any_bytes(&T::type_descriptor()) && !may_repeat {
                    // SAFETY: the elements are distinct and inside the buffer, and any bytes make a `T`.
                    return unsafe { self.fill_memory::<T>(&wanted, memory) };
                }
                let places = in_memory.runs()?.flatten().map(index);
                let new = self.collect(&wanted)?;
                places.zip(new).for_each(|(place, value)| buffer[place] = value);
                Ok(())
            })
        })
    }

    /// The given indices along one axis and all of the others, as ndarray's `select` takes them: in any order, and
    /// with repeats. Each chunk is decoded once.
    ///
    /// ```
    /// use ndarray::{Array2, Axis, arr2};
    ///
    /// # let file = h5glass::File::in_memory()?;
    /// let samples = file.new_dataset_builder().with_data(&arr2(&[[1, 2], [3, 4], [5, 6]])).create("samples")?;
    /// let batch: Array2<i32> = samples.as_reader().read_along(Axis(0), &[2, 0, 2])?;
    /// assert_eq!(batch, arr2(&[[5, 6], [1, 2], [5, 6]]));
    /// # Ok::<(), h5glass::Error>(())
    /// ```
    pub fn read_along<T: H5Type, D: ndarray::Dimension>(
        &self,
        Axis(axis): Axis,
        indices: &[Ix],
    ) -> Result<Array<T, D>> {
        self.source.read_call(self.list.as_ref(), || {
            let dataset = self.source.as_dataset()?;
            let dataset = dataset.node().dataset()?;
            let dims = dataset.space()?.dims;
            let size = *dims.get(axis).ok_or_else(|| rejected!("the shape {dims:?} has no axis {axis}"))?;
            if let Some(beyond) = indices.iter().find(|&&at| at as u64 >= size) {
                return Err(rejected!(
                    "the index {beyond} is out of bounds for axis {axis} with size {size}"
                ));
            }
            let mut shape = Vec::from_iter(dims.iter().copied().map(index));
            shape[axis] = indices.len();
            let count = shape.iter().copied().fold(1, usize::saturating_mul);
            let plan = super::plans::reading::<T>(self.source.stored_type(), self.conversion)?;
            let mut elements = with_room::<T>(count)?;
            if count > 0 {
                let memory = Memory::dense(elements.as_mut_ptr().cast(), count);
                // SAFETY: the plan yields `T`s, and there is room for all that the read then initialises.
                unsafe {
                    dataset.read_listed(&Listed { dims: &dims, axis, indices }, &plan, memory)?;
                    elements.set_len(count);
                }
            }
            Ok(Array::from_shape_vec(shape, elements)?.into_dimensionality()?)
        })
    }
}

impl Writer<'_> {
    /// Replaces the elements that a dataspace selects with as many of a view, in row-major order.
    pub fn write_selected<'b, T: H5Type, D: ndarray::Dimension>(
        &self,
        view: impl Into<ArrayView<'b, T, D>>,
        in_file: &Dataspace,
    ) -> Result<()> {
        let view = view.into();
        self.target.call("write", || {
            let (mut wanted, content) = (Wanted::NOTHING, Content::Elements(Elements::of(&view)));
            let checked =
                self.target.want_selected(Some(in_file), &mut wanted).and_then(|()| match wanted.count {
                    count if count == view.len() => Ok((&content, &wanted.region)),
                    count => {
                        Err(rejected!("the view has {} elements, and the selection {count}", view.len()))
                    }
                });
            self.store_checked(checked)
        })
    }

    /// The inverse of [`Reader::read_scattered`].
    pub fn write_gathered<T: H5Type>(
        &self,
        buffer: &[T],
        in_memory: &Dataspace,
        in_file: &Dataspace,
    ) -> Result<()> {
        self.target.call("write", || {
            let mut wanted = Wanted::NOTHING;
            let checked = check_holds(buffer.len(), in_memory).and_then(|()| {
                self.target.want_selected(Some(in_file), &mut wanted)?;
                with_memory(buffer.as_ptr().cast(), size_of::<T>(), Some(in_memory), wanted.count, |memory| {
                    Ok(self
                        .store_checked(Ok((&Content::Among(Elements::new(buffer), memory), &wanted.region))))
                })
            });
            checked.unwrap_or_else(|mistake| self.store_checked(Err(mistake)))
        })
    }
}
