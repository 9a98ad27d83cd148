//! Chunks whose space a writer may have given to others before it died.
//!
//! libhdf5 moves a filtered chunk whose length changes, and uses its space again at once. Until the next flush the
//! index in the file still leads there. If the new occupant has the same length, nothing in its bytes gives it away.

use std::collections::BTreeSet;

use super::dataset::{Chunk, Dataset};
use super::reader::Reader;
use super::verify::{FLETCHER32, Verdict};
use crate::format::Address;
use crate::inspect::taken::Taken;

const WINDOW_LEN: u64 = 8 << 20;

/// Whether a filter's output has no byte to spare: all but szip, n-bit, scale-offset, ZFP and those that change nothing.
pub(super) fn has_exact_length(filter: u16) -> bool {
    ![4, 5, 6, 32013, 32022, 32023].contains(&filter)
}

/// The axis along which a writer most likely went on.
pub(super) fn main_axis(dataset: &Dataset) -> usize {
    dataset.space.dims.iter().zip(&dataset.space.max).position(|(dim, max)| dim < max).unwrap_or(0)
}

/// Whether no chunk follows along the main axis. The dataset's chunks are in order.
pub(super) fn is_last(dataset: &Dataset, chunk: &Chunk) -> bool {
    let mut next = chunk.place.clone();
    next[main_axis(dataset)] += 1;
    dataset.chunks.binary_search_by(|other| other.place.cmp(&next)).is_err()
}

/// A chunk's runs of elements that have one index along `axis`, each with that index.
fn slices<'e>(
    dataset: &Dataset,
    elements: &'e [u8],
    axis: usize,
) -> impl Iterator<Item = (u64, &'e [u8])> + use<'e> {
    let sides = dataset.chunking().map_or(&[][..], |chunking| &chunking.dims);
    let run_len = sides[axis + 1..].iter().product::<u64>() as usize * dataset.ty.size;
    (0..sides[axis]).cycle().zip(elements.chunks(run_len))
}

/// How far along `axis` a chunk has other values than the fill value.
pub(super) fn reach(dataset: &Dataset, elements: &[u8], axis: usize) -> u64 {
    let is_written = |run: &[u8]| run.chunks(dataset.fill.len()).any(|part| part != dataset.fill);
    slices(dataset, elements, axis).filter(|(_, run)| is_written(run)).map(|(at, _)| at + 1).fold(0, u64::max)
}

/// A chunk that was still being filled.
struct Open {
    chunk: Chunk,
    reach: u64,
    digest: u64,
    /// Whether it holds more than the dataset's shape has room for.
    is_too_full: bool,
    is_confirmed: bool,
}

fn digest(dataset: &Dataset, elements: &[u8], axis: usize, reach: u64) -> u64 {
    use std::hash::Hasher;
    let mut hasher = std::hash::DefaultHasher::new();
    slices(dataset, elements, axis).filter(|(at, _)| *at < reach).for_each(|(_, run)| hasher.write(run));
    hasher.finish()
}

impl Reader<'_> {
    /// Takes out the chunks that may be others, and says why. `known` are the bytes that have an owner.
    pub fn doubtful_chunks(
        &mut self,
        dataset: &mut Dataset,
        verdict: &mut Verdict,
        known: &Taken,
    ) -> Option<(Vec<Chunk>, &'static str)> {
        let axis = main_axis(dataset);
        let last = dataset.chunks.iter().map(|chunk| chunk.place[axis]).max()?;
        let layers = BTreeSet::from_iter(
            verdict.overwritten.iter().map(|place| place[axis]).filter(|&layer| layer < last),
        );
        let (doubtful, why) = if layers.len() > 1 {
            let doubtful = verdict.keep(dataset, |dataset, chunk| dataset.applied(chunk).next().is_none());
            (
                doubtful,
                "its writer died while it was rewriting chunks, so any of these may hold another chunk's values",
            )
        } else {
            let places = self.displaced_chunks(dataset, axis, known);
            let doubtful = verdict.keep(dataset, |_, chunk| !places.contains(&chunk.place[..]));
            (
                doubtful,
                "its writer died while it was filling these chunks, so they may hold another chunk's values",
            )
        };
        (!doubtful.is_empty()).then_some((doubtful, why))
    }

    /// The places of the chunks that were being filled and may have moved. One that has moved and has not been
    /// overwritten agrees with its full copy, which lies in bytes that have no owner.
    fn displaced_chunks(&mut self, dataset: &Dataset, axis: usize, known: &Taken) -> BTreeSet<Vec<u64>> {
        let Some(index) = dataset.index(self.sizes).filter(|it| it.filtered && it.chunking.dims[axis] > 1)
        else {
            return BTreeSet::new();
        };
        let (side, mut open) = (index.chunking.dims[axis], Vec::new());
        for chunk in dataset.chunks.iter().filter(|chunk| is_last(dataset, chunk)) {
            let Some(elements) = self.elements_of(dataset, chunk) else { continue };
            let (reach, room) = (
                reach(dataset, &elements, axis),
                dataset.space.dims[axis].saturating_sub(chunk.place[axis] * side),
            );
            if reach < side || (1..side).contains(&room) {
                let (digest, is_too_full) =
                    (digest(dataset, &elements, axis, reach), room > 0 && reach > room);
                open.push(Open { chunk: chunk.clone(), reach, digest, is_too_full, is_confirmed: false });
            }
        }
        let Some(signature) = open.first().and_then(|it| self.read(it.chunk.stored.address, 2)) else {
            return BTreeSet::new();
        };
        // Where a stream ends is not known, so a checksum after it cannot be found.
        let mask = (0..32)
            .zip(&dataset.stages)
            .filter(|(_, stage)| stage.id == FLETCHER32)
            .fold(0, |mask, (bit, _)| mask | 1 << bit);
        let (chain, mut has_full_strays) = (dataset.chain(self), false);
        let window_len = WINDOW_LEN.max(index.chunk_len);
        for gap in known.gaps(self.len) {
            for start in gap.clone().step_by(window_len as usize) {
                let bytes = self
                    .read(Address(start), (gap.end - start).min(window_len.saturating_mul(3)))
                    .unwrap_or_default();
                let starts = bytes
                    .windows(2)
                    .take(window_len as usize)
                    .enumerate()
                    .filter(|(_, it)| it[0] == signature[0] && it[1] == signature[1]);
                for elements in starts.filter_map(|(at, _)| {
                    chain.decode_any(bytes[at..].into(), mask, index.chunk_len as usize).ok()
                }) {
                    has_full_strays |= reach(dataset, &elements, axis) == side;
                    let reaches = BTreeSet::from_iter(open.iter().map(|it| it.reach));
                    let digests = BTreeSet::from_iter(
                        reaches.into_iter().map(|reach| (reach, digest(dataset, &elements, axis, reach))),
                    );
                    open.iter_mut()
                        .for_each(|it| it.is_confirmed |= digests.contains(&(it.reach, it.digest)));
                }
            }
        }
        let doubtful = open.into_iter().filter(|it| !it.is_confirmed && (has_full_strays || it.is_too_full));
        doubtful.map(|it| it.chunk.place.to_vec()).collect()
    }
}
