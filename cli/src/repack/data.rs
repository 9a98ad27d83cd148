//! Copies a dataset's values.

use h5glass::Dataset;
use h5glass::dataset::ChunkInfo;
use h5glass::plist::dataset_create::Layout;

use super::objects::Repack;
use super::storage::Transfer;
use crate::report::{About, Result};
use crate::slab::{self, Slab, volume};

/// One dataset on its way.
struct Job<'a> {
    path: &'a str,
    original: &'a Dataset,
    copy: &'a Dataset,
    /// Pieces are made of whole boxes of this shape.
    unit: Vec<usize>,
    budget: usize,
    done: usize,
    total: usize,
    has_warned: bool,
}

impl Repack<'_> {
    pub(super) fn copy_data(
        &mut self,
        path: &str,
        original: &Dataset,
        copy: &Dataset,
        transfer: Transfer,
    ) -> Result {
        match transfer {
            Transfer::Nothing => return Ok(()),
            Transfer::Chunks | Transfer::UnknownChunks(_) => {
                return self.copy_chunks(path, original, copy, transfer);
            }
            Transfer::Values => {}
        }
        for (file, source) in self.report.readable(path, original.absent_sources()).unwrap_or_default() {
            let cause = format_args!(
                "{path}: the source {source:?} in {file:?} is absent, and the copy has the fill value for it"
            );
            self.report.unreadable(path, cause);
        }
        let (shape, settings, budget) =
            (original.shape(), original.dcpl()?, slab::budget(&original.dtype()?));
        let is_here = settings.layout() == Layout::Contiguous && settings.external().is_empty();
        if original.space()?.is_null() || is_here && original.storage_size() == 0 {
            return Ok(());
        }
        // Only an unfiltered chunk can be read or written in parts at no extra cost.
        let whole_chunk = |dataset: &Dataset| {
            dataset.chunk().filter(|chunk| volume(chunk) <= budget || !dataset.filters().is_empty())
        };
        let unit =
            whole_chunk(copy).or_else(|| whole_chunk(original)).unwrap_or_else(|| vec![1; shape.len()]);
        let mut job =
            Job { path, original, copy, unit, budget, done: 0, total: volume(&shape), has_warned: false };
        let Some(chunk) = settings.chunk() else { return self.copy_slab(&mut job, &Slab::whole(&shape)) };

        let stored = self.report.readable(path, original.stored_chunks()).unwrap_or_default();
        let mut slabs = stored.iter().map(|info| Slab::chunk(&info.offset, &chunk, &shape));
        let covered = slabs.clone().fold(0_usize, |covered, slab| covered.saturating_add(slab.len()));
        if covered == job.total {
            return self.copy_slab(&mut job, &Slab::whole(&shape));
        }
        job.total = covered;
        slabs.try_for_each(|slab| self.copy_slab(&mut job, &slab))
    }

    fn copy_slab(&mut self, job: &mut Job, slab: &Slab) -> Result {
        for piece in slab.in_units(&job.unit, job.budget) {
            if self.copy_piece(job, &piece)?.is_some() {
                // Save what can be saved: one bad chunk should not take its neighbours with it.
                let parts = job.original.chunk().unwrap_or_else(|| piece.shape());
                for part in piece.in_units(&parts, 1) {
                    if let Some(error) = self.copy_piece(job, &part)?.filter(|_| !job.has_warned) {
                        self.report.unreadable(
                            job.path,
                            format_args!("{error}; what is unreadable is left unwritten"),
                        );
                        job.has_warned = true;
                    }
                }
            }
            job.done += piece.len();
            self.progress.show(job.path, job.done, job.total);
        }
        Ok(())
    }

    /// Failing to write is fatal. Failing to read is not, so that error is the value.
    fn copy_piece(&mut self, job: &Job, piece: &Slab) -> Result<Option<h5glass::Error>> {
        match job.original.read_values(piece.selection()) {
            Ok(mut values) => {
                self.retarget(&mut values);
                job.copy.write_values(&values, piece.selection()).about(job.path).map(|()| None)
            }
            Err(error) => Ok(Some(error)),
        }
    }

    fn copy_chunks(&mut self, path: &str, original: &Dataset, copy: &Dataset, transfer: Transfer) -> Result {
        if let Transfer::UnknownChunks(id) = transfer {
            self.report.unreadable(
                path,
                format_args!("filter {id} is unknown, so its chunks are copied as they are"),
            );
        }
        let (shape, chunk) = (original.shape(), original.chunk().unwrap_or_default());
        let stored = self.report.readable(path, original.stored_chunks()).unwrap_or_default();
        for (done, ChunkInfo { offset, .. }) in stored.iter().enumerate() {
            if Slab::chunk(offset, &chunk, &shape).len() > 0
                && let Some(Some((bytes, mask))) = self.report.readable(path, original.read_chunk(offset))
            {
                copy.write_chunk(offset, &bytes, mask).about(path)?;
            }
            self.progress.show(path, done, stored.len());
        }
        Ok(())
    }
}
