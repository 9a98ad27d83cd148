//! Compares the values of two datasets of one shape, and reads no more than it must.

use std::collections::BTreeMap;

use h5glass::dataset::ChunkInfo;
use h5glass::datatype::TypeClass;
use h5glass::values::Values;
use h5glass::{Dataset, Result};

use super::types::{Likeness, likeness};
use super::values::Tally;
use super::{Diff, both};
use crate::report;
use crate::slab::{self, Slab, volume};
use crate::tiling::{self, Stage};

impl Diff<'_> {
    pub(super) fn datasets(&mut self, path: &str, [a, b]: [&Dataset; 2], tally: &mut Tally) -> Result<()> {
        for (file, source) in [a.absent_sources()?, b.absent_sources()?].concat() {
            report::warn(&format!(
                "{path}: the source {source:?} in {file:?} is absent, and reads as the fill value"
            ));
        }
        let (shape, budget) = (a.shape(), slab::budget(&a.dtype()?).min(slab::budget(&b.dtype()?)));
        let is_stored_alike = are_stored_alike(a, b)?;
        let parts = match is_stored_alike {
            true => Some(self.unequal_chunks(path, [a, b])?),
            false => tiling::stored_parts(a)?.zip(tiling::stored_parts(b)?).map(|(a, b)| [a, b].concat()),
        };
        // Large pieces are decoded on all cores, which beats leaving out a few chunks.
        let parts =
            parts.filter(|parts| is_stored_alike && parts.is_empty() || tiling::total(parts) <= a.size() / 2);
        let (mut stage, parts) = (None, parts.as_deref());
        let unit = match tiling::common_unit(a, b, budget) {
            Some(unit) => unit,
            None => {
                let [ours, theirs] = [a, b].map(|dataset| tiling::unit_of(dataset, budget));
                let to =
                    &stage.insert(Stage::new(a, &shape, [&ours, &theirs], &std::env::temp_dir())?).dataset;
                let (mut pieces, total) =
                    tiling::pieces(&shape, &ours, tiling::stored_parts(a)?.as_deref(), budget);
                pieces.try_fold(0, |done, piece| {
                    self.progress.show(path, done, total);
                    to.write_values(&a.read_values(piece.selection())?, piece.selection())
                        .map(|()| done + piece.len())
                })?;
                theirs
            }
        };
        let sides = [stage.as_ref().map_or(a, |stage| &stage.dataset), b];
        let (pieces, total) = tiling::pieces(&shape, &unit, parts, budget);
        let (mut done, mut failure) = (0, Ok(()));
        for piece in pieces.take_while(|_| a.size() > 0) {
            match read(sides, &piece) {
                Ok(values) => self.comparer.compare(&piece, &values, tally),
                Err(error) => failure = failure.and(Err(error)),
            }
            done += piece.len();
            self.progress.show(path, done, total);
        }
        if let Some(parts) = parts.filter(|_| !is_stored_alike && total < a.size()) {
            // Neither stores the rest, so one element of it stands for all.
            let mut compared = tiling::touched(&shape, &unit, parts).into_iter();
            let mut all = Slab::whole(&shape).in_units(&unit, 1);
            let rest = all.find(|tile| Some(tile) != compared.next().as_ref());
            if let Some(element) = rest.and_then(|tile| tile.in_units(&vec![1; shape.len()], 1).next()) {
                let before = tally.count;
                self.comparer.compare(&element, &read([a, b], &element)?, tally);
                tally.count += (tally.count - before) * (volume(&shape) - total - 1);
            }
        }
        failure
    }

    /// The chunks whose stored bytes differ, or that only one side stores.
    fn unequal_chunks(&mut self, path: &str, sides: [&Dataset; 2]) -> Result<Vec<Slab>> {
        let mut stored = BTreeMap::<_, [Option<(u64, u32)>; 2]>::new();
        for (side, dataset) in sides.into_iter().enumerate() {
            for ChunkInfo { offset, size, filter_mask, .. } in dataset.stored_chunks()? {
                stored.entry(offset).or_default()[side] = Some((size, filter_mask));
            }
        }
        let (shape, chunk, mut unequal) =
            (sides[0].shape(), sides[0].chunk().unwrap_or_default(), Vec::new());
        for (done, (offset, [ours, theirs])) in stored.iter().enumerate() {
            if ours != theirs || sides[0].read_chunk(offset)? != sides[1].read_chunk(offset)? {
                unequal.push(Slab::chunk(offset, &chunk, &shape));
            }
            self.progress.show(path, done, stored.len());
        }
        Ok(unequal)
    }
}

/// Whether the same stored bytes of a chunk, or the lack of any, mean the same values in both.
fn are_stored_alike(a: &Dataset, b: &Dataset) -> Result<bool> {
    let (datatype, settings) = (a.dtype()?, [a.dcpl()?, b.dcpl()?]);
    if !settings[0].has_filters() || datatype.definition().has_addresses() || datatype != b.dtype()? {
        return Ok(false);
    }
    let [ours, theirs] = both(settings.map(|list| {
        let fill = list.fill_values(&datatype)?.and_then(|fill| fill.as_bytes().map(<[u8]>::to_vec));
        // With zeros for a fill value, it makes no difference when that is written.
        let fill =
            fill.filter(|bytes| bytes.iter().any(|&byte| byte != 0)).map(|bytes| (bytes, list.fill_time()));
        let pipeline =
            Vec::from_iter(list.raw_filters().into_iter().map(|filter| (filter.id, filter.params)));
        Ok((list.chunk(), list.chunk_opts(), pipeline, fill))
    }))?;
    Ok(ours == theirs)
}

/// Numbers that differ only in their layout are read in one, so that their bytes can be compared.
fn read([a, b]: [&Dataset; 2], piece: &Slab) -> Result<[Values; 2]> {
    let (ours, theirs) = (a.read_values(piece.selection())?, b.dtype()?);
    let datatype = ours.datatype();
    let is_only_swapped = matches!(datatype.class(), TypeClass::Integer | TypeClass::Float)
        && likeness(datatype.definition(), theirs.definition()) == Likeness::Same
        && theirs.with_byte_order(datatype.byte_order()).is_ok_and(|swapped| swapped == *datatype);
    let theirs =
        b.as_reader().read_values_as(piece.selection(), if is_only_swapped { datatype } else { &theirs })?;
    Ok([ours, theirs])
}
