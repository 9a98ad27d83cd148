//! Copies a dataset's values.

use h5glass::filters::{self, Filter};
use h5glass::{Dataset, ErrorKind};

use super::objects::Repack;
use super::storage::Transfer;
use crate::describe;
use crate::report::{About, Result};
use crate::slab::{self, Slab};
use crate::tiling::{self, Stage};

/// About how many bytes of stored chunks are copied at a time.
const BATCH_LEN: u64 = 1 << 20;

/// One pass over a dataset.
struct Pass<'a> {
    path: &'a str,
    from: &'a Dataset,
    to: &'a Dataset,
    /// Pieces are made of whole boxes of this shape.
    unit: &'a [usize],
}

impl Repack<'_, '_> {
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
        self.report.absent_sources(path, original);
        let parts = self.report.readable(path, tiling::stored_parts(original)).unwrap_or(Some(Vec::new()));
        let parts = parts.or_else(|| Some(vec![self.marks.as_ref()?.rows_before_the_cut(original)?]));
        let (parts, budget) = (parts.as_deref(), slab::budget(&original.dtype()?));
        if let Some(unit) = &tiling::common_unit(original, copy, budget) {
            return self.copy_values(&Pass { path, from: original, to: copy, unit }, parts);
        }
        let [read, written] = [original, copy].map(|dataset| tiling::unit_of(dataset, budget));
        let stage =
            Stage::new(original, &original.shape(), [&read, &written], self.options.folder).about(path)?;
        self.copy_values(&Pass { path, from: original, to: &stage.dataset, unit: &read }, parts)?;
        self.copy_values(&Pass { path, from: &stage.dataset, to: copy, unit: &written }, parts)
    }

    fn copy_values(&mut self, pass: &Pass, parts: Option<&[Slab]>) -> Result {
        let budget = slab::budget(&pass.from.dtype()?);
        let (pieces, total) = tiling::pieces(&pass.from.shape(), pass.unit, parts, budget);
        let (mut done, mut has_warned) = (0, false);
        for piece in pieces {
            if self.copy_piece(pass, &piece)?.is_some() {
                // Save what can be saved: one bad chunk should not take its neighbours with it.
                let parts = match pass.from.chunk() {
                    Some(chunk) => piece.cut_along(&chunk),
                    None => vec![piece.clone()],
                };
                for part in parts {
                    if let Some(error) = self.copy_readable(pass, part)?.filter(|_| !has_warned) {
                        self.warn_of_unwritten(pass.path, &error);
                        has_warned = true;
                    }
                }
            }
            done += piece.len();
            self.progress.show(pass.path, done, total);
        }
        Ok(())
    }

    /// Like `copy_piece`. In a rescued file, where single elements may lack their heaps, it halves what it cannot read.
    fn copy_readable(&mut self, pass: &Pass, part: Slab) -> Result<Option<h5glass::Error>> {
        let (mut waiting, mut first_error) = (vec![part], None);
        while let Some(part) = waiting.pop() {
            let Some(error) = self.copy_piece(pass, &part)? else { continue };
            let is_halved =
                error.kind() == ErrorKind::Corrupt && pass.from.dtype()?.definition().has_addresses();
            match (&mut self.marks, part.halves().filter(|_| is_halved)) {
                (Some(_), Some([first, second])) => waiting.extend([second, first]),
                (Some(marks), None) => marks.add_unread(&part),
                (None, _) => {}
            }
            first_error = first_error.or(Some(error));
        }
        Ok(first_error)
    }

    fn warn_of_unwritten(&mut self, path: &str, error: &h5glass::Error) {
        self.report.unreadable(path, format_args!("{error}; what is unreadable is left unwritten"));
    }

    /// Failing to write is fatal. Failing to read is not, so that error is the value.
    fn copy_piece(&mut self, pass: &Pass, piece: &Slab) -> Result<Option<h5glass::Error>> {
        match pass.from.read_values(piece.selection()) {
            Ok(mut values) => {
                self.retarget(&mut values);
                pass.to.write_values(&values, piece.selection()).about(pass.path).map(|()| None)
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
        let settings = original.dcpl()?;
        let (shape, chunk, own) =
            (original.shape(), settings.chunk().unwrap_or_default(), settings.filters());
        let stored = self.report.readable(path, original.stored_chunks()).unwrap_or_default();
        let longest = stored.iter().map(|chunk| chunk.size).max().unwrap_or(0);
        let (mut done, mut has_warned) = (0, false);
        for batch in stored.chunks((BATCH_LEN / longest.max(1 << 10)).max(1) as usize) {
            let offsets = Vec::from_iter(batch.iter().map(|chunk| &chunk.offset[..]));
            // After an error, each chunk is read by itself.
            let mut together = original.read_chunks(&offsets).into_iter().flatten();
            let mut sound = Vec::new();
            for offset in offsets {
                let read =
                    together.next().map_or_else(|| original.read_chunk(offset), Ok).and_then(|found| {
                        match &found {
                            // The read has the last word: an edge chunk may have skipped the filters, and its error names the chunk.
                            Some((bytes, mask)) if !has_sound_checksum(bytes, *mask, &own) => original
                                .read_values(Slab::chunk(offset, &chunk, &shape).selection())
                                .map(|_| found),
                            _ => Ok(found),
                        }
                    });
                if let (Err(_), Some(marks)) = (&read, &mut self.marks) {
                    marks.add_unread(&Slab::chunk(offset, &chunk, &shape));
                }
                match read {
                    Ok(Some((bytes, mask))) => sound.push((offset, bytes, mask)),
                    Err(error) if !std::mem::replace(&mut has_warned, true) => {
                        self.warn_of_unwritten(path, &error)
                    }
                    _ => {}
                }
            }
            let given = sound.iter().map(|(offset, bytes, mask)| (*offset, &bytes[..], *mask));
            copy.write_own_chunks(&Vec::from_iter(given)).about(path)?;
            done += batch.len();
            self.progress.show(path, done, stored.len());
        }
        Ok(())
    }
}

/// False if the stored bytes end with a Fletcher-32 checksum that is wrong. That takes no decompression to see.
fn has_sound_checksum(bytes: &[u8], mask: u32, pipeline: &[Filter]) -> bool {
    let is_sealed = pipeline.last() == Some(&Filter::Fletcher32) && mask >> (pipeline.len() - 1) & 1 == 0;
    let codec = is_sealed.then(|| filters::built_in(describe::FLETCHER32)).flatten();
    codec.is_none_or(|codec| codec.decode(&[], bytes, bytes.len(), &mut Vec::new()).is_ok())
}
