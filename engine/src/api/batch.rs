//! Reads and writes of several datasets, made as one transfer.

use std::sync::Arc;

use ndarray::{ArrayView, ArrayViewMut};

use super::container::Wanted;
use super::content::{Content, Elements};
use super::plans;
use super::selected::check_same_shape;
use crate::plist::DatasetTransfer;
use crate::{Conversion, Dataset, H5Type, Reader, Result, Selection, Writer};

enum Stage<'a> {
    Check,
    Run(Option<&'a DatasetTransfer>),
}

struct Step<'a> {
    dataset: &'a Dataset,
    writes: bool,
    take: Box<dyn FnMut(Stage) -> Result<()> + 'a>,
}

/// Reads and writes of datasets in one file, which are made in order.
///
/// All are checked before any is made, and no commit comes between them. In a parallel file each is checked in
/// its turn, so that all ranks hear of a mistake.
///
/// ```
/// use h5glass::Batch;
///
/// # let file = h5glass::File::in_memory()?;
/// let (x, y) = (file.new_dataset::<f64>().shape(4).create("x")?, file.new_dataset::<u8>().shape(4).create("y")?);
/// Batch::new().write(&x, &[0.5, 1.5], 2..).write(&y, &[7, 8], 2..).run()?;
///
/// let (mut xs, mut ys) = ([0.0; 2], [0; 2]);
/// Batch::new().read(&x, 2.., &mut xs).read(&y, 2.., &mut ys).run()?;
/// assert_eq!((xs, ys), ([0.5, 1.5], [7, 8]));
/// # Ok::<(), h5glass::Error>(())
/// ```
#[derive(Default)]
#[must_use = "a batch does nothing until it is run"]
pub struct Batch<'a> {
    steps: Vec<Step<'a>>,
    list: Option<DatasetTransfer>,
}

fn check_fits(dataset: &Dataset, selection: &Selection, shape: &[usize]) -> Result<()> {
    let mut wanted = Wanted::NOTHING;
    dataset.want(Some(selection), None, &mut wanted).and_then(|()| check_same_shape(shape, &wanted))
}

impl<'a> Batch<'a> {
    /// A batch with nothing to do.
    pub fn new() -> Self {
        Self::default()
    }

    /// Uses a transfer list, which says whether the ranks of a parallel file make the transfers together.
    pub fn transfer(self, plist: &DatasetTransfer) -> Self {
        Self { list: Some(plist.clone()), ..self }
    }

    /// Adds a [`Reader::read_into_view`].
    pub fn read<T: H5Type, D: ndarray::Dimension + 'a>(
        mut self,
        dataset: &'a Dataset,
        selection: impl Into<Selection>,
        view: impl Into<ArrayViewMut<'a, T, D>>,
    ) -> Self {
        let (selection, mut view) = (selection.into(), view.into());
        let take = move |stage: Stage| match stage {
            Stage::Check => dataset.call("read", || {
                check_fits(dataset, &selection, view.shape())?;
                plans::reading::<T>(dataset.stored_type(), Conversion::Soft).map(drop)
            }),
            Stage::Run(list) => list
                .into_iter()
                .fold(dataset.as_reader(), Reader::transfer)
                .read_into_view(&selection, view.view_mut()),
        };
        self.steps.push(Step { dataset, writes: false, take: Box::new(take) });
        self
    }

    /// Adds a [`Writer::write_slice`].
    pub fn write<T: H5Type, D: ndarray::Dimension + 'a>(
        mut self,
        dataset: &'a Dataset,
        view: impl Into<ArrayView<'a, T, D>>,
        selection: impl Into<Selection>,
    ) -> Self {
        let (selection, view) = (selection.into(), view.into().into_dyn());
        let take = move |stage: Stage| match stage {
            Stage::Check => dataset.call("write", || {
                check_fits(dataset, &selection, view.shape())?;
                Content::Elements(Elements::of(&view)).as_source(
                    dataset.stored_type(),
                    Conversion::Soft,
                    |_, _| Ok(()),
                )
            }),
            Stage::Run(list) => {
                list.into_iter().fold(dataset.as_writer(), Writer::transfer).write_slice(&view, &selection)
            }
        };
        self.steps.push(Step { dataset, writes: true, take: Box::new(take) });
        self
    }

    /// Makes the transfers.
    pub fn run(mut self) -> Result<()> {
        let Some(first) = self.steps.first().map(|step| step.dataset) else { return Ok(()) };
        let (file, is_serial) = (first.site().file(), first.sharing().is_none());
        if self.steps.iter().any(|step| !Arc::ptr_eq(step.dataset.site().file(), file)) {
            return Err(rejected!("the datasets of a batch must be in one file"));
        }
        if is_serial {
            self.steps.iter_mut().try_for_each(|step| (step.take)(Stage::Check))?;
        }
        let is_one_change = is_serial && self.steps.iter().any(|step| step.writes);
        let mut run =
            || self.steps.iter_mut().try_for_each(|step| (step.take)(Stage::Run(self.list.as_ref())));
        if is_one_change { file.call(run) } else { run() }
    }
}
