//! Deciding which stored values can be trusted, and saying which are missing.

use std::collections::BTreeSet;
use std::ops::Range;

use super::dataset::{Chunk, Dataset};
use super::objects::{Content, Object, Rescue};
use super::reader::Reader;
use super::view::Patches;
use super::{Loss, boxes};
use crate::filter::recycle;
use crate::format::dataspace::product;
use crate::format::layout::Layout;
use crate::format::{Address, Dims};
use crate::inspect::taken::Taken;

const DEFLATE: u16 = 1;
pub(super) const FLETCHER32: u16 = 3;
/// libhdf5 writes into a larger chunk without filters directly, and leaves the rest of it as the file was.
const CACHED_CHUNK_LEN: u64 = 1 << 20;

/// What has become of a dataset's chunks.
#[derive(Default)]
pub(super) struct Verdict {
    /// The places of those that its index lists, but that are not kept.
    pub dropped: Vec<Dims>,
    /// Those in whose bytes another stream starts than the one that the index has the length of.
    pub overwritten: Vec<Dims>,
}

impl Verdict {
    pub fn keep(
        &mut self,
        dataset: &mut Dataset,
        mut keeps: impl FnMut(&Dataset, &Chunk) -> bool,
    ) -> Vec<Chunk> {
        let (kept, others): (Vec<_>, Vec<_>) =
            std::mem::take(&mut dataset.chunks).into_iter().partition(|it| keeps(dataset, it));
        dataset.chunks = kept;
        self.dropped.extend(others.iter().map(|chunk| chunk.place.clone()));
        others
    }
}

impl Rescue<'_> {
    pub fn verify_values(&mut self) {
        let reuses_space = self.origin.is_unfinished() && !self.origin.is_swmr();
        let mut verdicts = Vec::new();
        for (&address, object) in &mut self.objects {
            verdicts.extend(
                object.dataset().map(|dataset| (address, self.reader.decode_chunks(dataset, reuses_space))),
            );
        }
        let disputed = [true, false].map(|is_linked| self.disputed_bytes(is_linked));
        let mut known = self.reader.metadata.clone();
        self.objects
            .values_mut()
            .filter_map(Object::dataset)
            .flat_map(|it| it.stored_bytes())
            .for_each(|it| known.add(it));
        let mut first_hand = verdicts.len();
        while let Some((address, mut verdict)) = verdicts.pop() {
            let is_first_hand = verdicts.len() < first_hand;
            first_hand = first_hand.min(verdicts.len());
            let disputed = &disputed[usize::from(!self.linked.contains(&address))];
            let Some(Object { content: Content::Dataset(dataset), loss, .. }) =
                self.objects.get_mut(&address)
            else {
                continue;
            };
            if dataset.chunking().is_none() {
                self.reader.verify_contiguous(dataset, disputed, loss, &mut self.patches);
                continue;
            }
            let mut doubtful = None;
            if is_first_hand {
                verdict.keep(dataset, |_, chunk| !disputed.meets(&chunk.bytes()));
                doubtful = reuses_space
                    .then(|| self.reader.doubtful_chunks(dataset, &mut verdict, &known))
                    .flatten();
            }
            self.reader.settle_chunks(dataset, verdict, self.origin.is_unfinished(), loss, &mut self.patches);
            if let Some((chunks, why)) = doubtful {
                let copy = self.set_aside(address, chunks, format!("chunks-of-{address}"), why);
                verdicts.extend(copy.map(|copy| (copy, Verdict::default())));
            }
        }
    }

    /// The bytes that two things claim. An object that has a path wins against one that has none.
    fn disputed_bytes(&mut self, are_linked: bool) -> Taken {
        let rivals =
            self.objects.iter_mut().filter(|(address, _)| !are_linked || self.linked.contains(address));
        let mut claims =
            Vec::from_iter(rivals.filter_map(|(_, it)| it.dataset()).flat_map(|it| it.stored_bytes()));
        claims.sort_by_key(|claim| claim.start);
        let (mut disputed, mut reached) = (self.reader.metadata.clone(), 0);
        for Range { start, end } in claims {
            if start < reached {
                disputed.add(start..end.min(reached));
            }
            reached = reached.max(end);
        }
        disputed
    }
}

impl Reader<'_> {
    /// A chunk's elements. The caller has seen to it that one without filters has all its bytes.
    pub fn elements_of(&mut self, dataset: &Dataset, chunk: &Chunk) -> Option<Vec<u8>> {
        let bytes = self.read(chunk.stored.address, chunk.stored.len)?;
        dataset
            .chain(self)
            .decode(bytes, chunk.stored.mask, dataset.index(self.sizes)?.chunk_len as usize)
            .ok()
    }

    /// Keeps the chunks that are there and that decode.
    fn decode_chunks(&mut self, dataset: &mut Dataset, reuses_space: bool) -> Verdict {
        let (mut verdict, mut overwritten) = (Verdict::default(), Vec::new());
        let Some(index) = dataset.index(self.sizes) else { return verdict };
        let (chain, len, sides) = (dataset.chain(self), index.chunk_len as usize, &index.chunking.dims);
        let mut chunks = std::mem::take(&mut dataset.chunks);
        chunks.retain(|chunk| dataset.is_within(chunk, &dataset.space.max));
        for chunk in chunks.iter_mut().filter(|_| index.chunking.raw_edges && index.filtered) {
            let mut axes = chunk.place.iter().zip(sides).zip(&dataset.space.dims);
            if axes.any(|((at, side), &dim)| (at + 1).saturating_mul(*side) > dim) {
                chunk.stored.mask = u32::MAX;
            }
        }
        chunks.sort_by_key(|chunk| (chunk.stored.address, chunk.place.clone()));
        chunks.dedup();
        dataset.chunks = chunks;
        verdict.keep(dataset, |dataset, chunk| {
            let (stored, ids) = (chunk.stored, Vec::from_iter(dataset.applied(chunk).map(|stage| stage.id)));
            if dataset.is_unreadable || ids.is_empty() {
                return !dataset.is_unreadable
                    && stored.len == index.chunk_len
                    && stored.address.0 < self.len;
            }
            let has_checksum = ids.contains(&DEFLATE) || ids.contains(&FLETCHER32);
            let Some(bytes) =
                self.read(stored.address, stored.len).filter(|it| u32::try_from(it.len()).is_ok())
            else {
                return false;
            };
            if !has_checksum && self.is_erased(stored.address, stored.len) {
                return false;
            }
            if !ids.iter().all(|&id| self.store.codecs().is_available(id)) {
                return true;
            }
            let decodes = |bytes: &[u8]| {
                chain.decode_any(bytes.into(), stored.mask, len).map(|it| recycle(it.into_owned())).is_ok()
            };
            let is_sound = decodes(&bytes);
            if !is_sound {
                self.lost::<()>(stored.address);
                self.lost::<()>(stored.address.plus(stored.len.saturating_sub(8)));
            }
            if reuses_space && ids.last().is_some_and(|&id| super::reuse::has_exact_length(id)) {
                // Decoders stop at the end of a stream, so a shorter one in this place would pass.
                let other = if is_sound {
                    Some(bytes[..bytes.len().saturating_sub(1)].to_vec())
                } else {
                    self.read_at_most(stored.address, 2 * index.chunk_len)
                };
                if other.is_some_and(|other| decodes(&other)) {
                    overwritten.push(chunk.place.clone());
                    return false;
                }
            }
            is_sound
        });
        // Leaves of different ages may list one place twice.
        dataset.chunks.sort_by(|a, b| a.place.cmp(&b.place));
        let twice = BTreeSet::from_iter(
            dataset.chunks.windows(2).filter(|it| it[0].place == it[1].place).map(|it| it[0].place.clone()),
        );
        verdict.keep(dataset, |_, chunk| !twice.contains(&chunk.place));
        Verdict { overwritten, ..verdict }
    }

    /// Lays the fill value over the elements that are cut off or erased, and returns their numbers.
    fn blank(&self, dataset: &Dataset, bytes: Range<u64>, patches: &mut Patches) -> Vec<Range<u64>> {
        let (size, mut runs) = (dataset.ty.size as u64, Taken::default());
        let cut_off = Some(self.len.max(bytes.start)..bytes.end).filter(|it| !it.is_empty());
        for part in self.erased_parts(&bytes).chain(cut_off) {
            runs.add((part.start - bytes.start) / size..(part.end - bytes.start).div_ceil(size));
        }
        let runs = Vec::from_iter(runs.meeting(&(0..u64::MAX)));
        runs.iter().for_each(|run| {
            patches.repeat(bytes.start + run.start * size..bytes.start + run.end * size, dataset.fill.clone())
        });
        runs
    }

    fn verify_contiguous(
        &self,
        dataset: &mut Dataset,
        disputed: &Taken,
        loss: &mut Loss,
        patches: &mut Patches,
    ) {
        let Layout::Contiguous { address, len } = dataset.layout else { return };
        if address.is_none() || dataset.is_external || dataset.space.count() == 0 {
            return;
        }
        // The view needs an address for each element, even of a part that is cut off.
        let is_possible =
            |bytes: &Range<u64>| bytes.start < self.len && bytes.end < self.sizes.max_length().min(1 << 60);
        let runs = match dataset.contiguous().filter(|bytes| is_possible(bytes) && !disputed.meets(bytes)) {
            Some(bytes) => self.blank(dataset, bytes, patches),
            None => {
                dataset.layout = Layout::Contiguous { address: Address::NONE, len };
                std::iter::once(0..dataset.space.count()).collect()
            }
        };
        loss.missing.extend(runs.into_iter().flat_map(|run| boxes::of_run(run, &dataset.space.dims)));
    }

    /// Gives a dataset the shape that its chunks need, and lists what is missing within that.
    fn settle_chunks(
        &mut self,
        dataset: &mut Dataset,
        verdict: Verdict,
        is_unfinished: bool,
        loss: &mut Loss,
        patches: &mut Patches,
    ) {
        let (recorded, sides) =
            (dataset.space.dims.clone(), dataset.chunking().map(|it| it.dims.clone()).unwrap_or_default());
        let within = dataset.chunks.iter().filter(|chunk| dataset.is_within(chunk, &recorded)).count();
        let cells = Dims::from_iter(recorded.iter().zip(&sides).map(|(dim, side)| dim.div_ceil(*side)));
        // Early writers numbered the chunks of some arrays otherwise, so that they seem to lie beyond the shape
        // and leave holes within it.
        if is_unfinished || product(&cells) == Some(within as u64) {
            (0..recorded.len()).for_each(|axis| self.grow(dataset, axis, &sides));
        }
        if product(&dataset.space.dims)
            .and_then(|count| count.checked_mul(2 * dataset.ty.size as u64))
            .is_none()
        {
            dataset.space.dims = recorded.clone();
        }
        let (shape, mut chunks) = (dataset.space.dims.clone(), std::mem::take(&mut dataset.chunks));
        let beyond = chunks.extract_if(.., |chunk| !dataset.is_within(chunk, &shape)).count();
        dataset.chunks = chunks;
        let notes = [
            (dataset.is_unreadable, "the part of its header that is lost may have named filters".into()),
            (dataset.had_gaps && !dataset.has_gaps, "its index of chunks is rebuilt".into()),
            (dataset.had_gaps && dataset.has_gaps, "a part of its index of chunks is lost".into()),
            (beyond > 0, format!("chunks that its index lists beyond its shape are left out: {beyond}")),
            (shape != recorded, format!("it recorded the shape {recorded:?}, and has chunks for {shape:?}")),
        ];
        loss.notes.extend(notes.into_iter().filter_map(|(applies, note)| applies.then_some(note)));

        let grid = Dims::from_iter(shape.iter().zip(&sides).map(|(dim, side)| dim.div_ceil(*side)));
        let (mut absent, mut present) = (Taken::default(), Taken::default());
        let single = |place: &Dims| boxes::number(place, &grid)..boxes::number(place, &grid) + 1;
        dataset.chunks.iter().for_each(|chunk| present.add(single(&chunk.place)));
        // After a writer died, a chunk that the index lacks may still have been written.
        if dataset.has_gaps || is_unfinished || shape != recorded {
            present.gaps(product(&grid).unwrap_or(0)).into_iter().for_each(|run| absent.add(run));
        }
        let dropped =
            verdict.dropped.iter().filter(|place| place.iter().zip(&grid).all(|(at, end)| at < end));
        dropped.map(single).filter(|run| !present.meets(run)).for_each(|run| absent.add(run));
        for cells in Vec::from_iter(absent.meeting(&(0..u64::MAX)))
            .into_iter()
            .flat_map(|run| boxes::of_run(run, &grid))
        {
            let scaled = cells
                .into_iter()
                .zip(&sides)
                .map(|(run, side)| run.start * side..run.end.saturating_mul(*side));
            loss.missing.extend(boxes::clipped(scaled, &shape));
        }

        let axis = super::reuse::main_axis(dataset);
        for chunk in &dataset.chunks {
            let runs = if dataset.applied(chunk).next().is_none() {
                self.blank(dataset, chunk.bytes(), patches)
            } else {
                Vec::new()
            };
            let mut parts = Vec::from_iter(runs.into_iter().flat_map(|run| boxes::of_run(run, &sides)));
            // A chunk that was being filled may be older than the shape.
            let was_last = (chunk.place[axis] + 1).saturating_mul(sides[axis]) > recorded[axis];
            if (is_unfinished || shape != recorded)
                && sides[axis] > 1
                && (was_last || super::reuse::is_last(dataset, chunk))
            {
                let reach = self
                    .elements_of(dataset, chunk)
                    .map_or(sides[axis], |it| super::reuse::reach(dataset, &it, axis));
                parts.push(
                    sides
                        .iter()
                        .enumerate()
                        .map(|(at, &side)| if at == axis { reach..side } else { 0..side })
                        .collect(),
                );
            }
            for part in parts {
                let origins = chunk.place.iter().zip(&sides).map(|(at, side)| at * side);
                let placed = part
                    .into_iter()
                    .zip(origins)
                    .map(|(it, origin)| origin.saturating_add(it.start)..origin.saturating_add(it.end));
                loss.missing.extend(boxes::clipped(placed, &shape));
            }
        }
        loss.missing.sort_by_cached_key(|part| Vec::from_iter(part.iter().map(|range| range.start)));
    }

    /// Extends an axis to the last value in the chunks that lie wholly beyond its end. A dataset that shrinks loses those.
    fn grow(&mut self, dataset: &mut Dataset, axis: usize, sides: &[u64]) {
        let (side, last) = (sides[axis], dataset.chunks.iter().map(|chunk| chunk.place[axis]).max());
        let Some(last) = last.filter(|last| last * side >= dataset.space.dims[axis]) else { return };
        let is_padded = dataset.is_prefilled
            || !dataset.stages.is_empty()
            || dataset.chunks[0].stored.len <= CACHED_CHUNK_LEN;
        let reach =
            |chunk| self.elements_of(dataset, chunk).map_or(0, |it| super::reuse::reach(dataset, &it, axis));
        let reach = match side {
            1 => 1,
            _ if is_padded => {
                dataset.chunks.iter().filter(|chunk| chunk.place[axis] == last).map(reach).fold(1, u64::max)
            }
            _ => 0,
        };
        dataset.space.dims[axis] = (last * side).saturating_add(reach).min(dataset.space.max[axis]);
    }
}
