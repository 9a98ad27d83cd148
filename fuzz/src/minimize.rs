//! Shrinking a file that makes a program fail.

use std::ops::Range;
use std::sync::Arc;

use h5glass::inspect::{self, Code, Kind};
use h5glass::plist::{LinkCreate, ObjectCopy};
use h5glass::vfd::Core;
use h5glass::{IndexType, IterationOrder, LinkTarget, Result};

use crate::edit::{Editor, Holder, Table, confined};
use crate::fix_checksums;

/// Bytes are zeroed in blocks no smaller than a file's length over this.
const MOST_BLOCKS: usize = 512;

/// Returns the smallest file that it finds for which `fails` still holds, as it must for `file`.
///
/// It removes objects and attributes, halves shapes, rewrites the file without its unused space, cuts it short, and
/// zeroes bytes. Every file that `fails` gets has right checksums and no more [errors](inspect::check) than `file`,
/// so a valid one stays valid.
///
/// ```
/// use h5glass::File;
///
/// let file = File::in_memory()?;
/// file.new_dataset_builder().with_data(&[7_u64; 5000]).create("noise")?;
/// file.new_dataset_builder().with_data(&[-1, 2, 3, 4]).create("counts")?;
/// let has_negative_count = |bytes: &[u8]| {
///     let counts = File::from_bytes(bytes).and_then(|file| file.dataset("counts")?.read_raw::<i32>());
///     counts.is_ok_and(|counts| counts.iter().any(|&count| count < 0))
/// };
/// let small = h5glass_fuzz::minimize(&file.to_bytes()?, has_negative_count);
/// assert!(small.len() < 2000);
/// assert_eq!(File::from_bytes(small)?.dataset("counts")?.shape(), [1]);
/// # Ok::<(), h5glass::Error>(())
/// ```
pub fn minimize(file: &[u8], mut fails: impl FnMut(&[u8]) -> bool) -> Vec<u8> {
    let errors = inspect::check_bytes(file).map_or(u64::MAX, |report| report.error_count());
    let mut search = Search { best: file.into(), errors, fails: &mut fails };
    loop {
        let before = search.best.len();
        search.remove_parts();
        search.halve_shapes();
        search.offer_smaller(rewritten(&search.best));
        search.cut();
        if search.best.len() >= before {
            break;
        }
    }
    search.zero();
    search.cut();
    // An edit of a damaged file may take more room than it frees.
    if search.best.len() > file.len() { file.into() } else { search.best }
}

struct Search<'a> {
    best: Vec<u8>,
    errors: u64,
    fails: &'a mut dyn FnMut(&[u8]) -> bool,
}

impl Search<'_> {
    /// Whether it is the best one now.
    fn offer(&mut self, candidate: Result<Vec<u8>>) -> bool {
        let is_sound = |bytes: &Vec<u8>| {
            inspect::check_bytes(bytes).is_ok_and(|report| {
                report.error_count() <= self.errors
                    && report.problems().iter().all(|it| it.code != Code::BadChecksum)
            })
        };
        let taken =
            candidate.ok().filter(|bytes| *bytes != self.best && is_sound(bytes) && (self.fails)(bytes));
        taken.map(|bytes| self.best = bytes).is_some()
    }

    fn offer_smaller(&mut self, candidate: Result<Vec<u8>>) {
        if candidate.as_ref().is_ok_and(|bytes| bytes.len() < self.best.len()) {
            self.offer(candidate);
        }
    }

    fn edited(&self, edit: impl FnOnce(&mut Editor) -> Result<()>) -> Result<Vec<u8>> {
        let mut editor = Editor::open(&self.best)?;
        edit(&mut editor)?;
        editor.finish()
    }

    /// Tries long runs of the objects and attributes first, and then ever shorter ones.
    fn remove_parts(&mut self) {
        let count_of = |file: &[u8]| Editor::open(file).map_or(0, |editor| parts(&editor).len());
        let mut count = count_of(&self.best);
        for len in halves(count, 1) {
            let mut start = 0;
            while start < count {
                let run = start..count.min(start + len);
                let candidate = self.edited(|editor| editor.remove(&parts(editor)[run]));
                let left = if self.offer(candidate) { count_of(&self.best) } else { count };
                (start, count) = (if left < count { start } else { start + len }, left);
            }
        }
    }

    fn halve_shapes(&mut self) {
        let ranks = Editor::open(&self.best).map(|editor| {
            let rank = |holder| Some((editor.container(&holder).ok()?.ndim(), holder));
            Vec::from_iter(editor.holders().into_iter().filter_map(rank))
        });
        for (rank, holder) in ranks.unwrap_or_default() {
            for axis in 0..rank {
                while self.offer(self.edited(|editor| halve(editor, &holder, axis))) {}
            }
        }
    }

    /// Tries the ends of the structures, by bisection.
    fn cut(&mut self) {
        let Ok(map) = inspect::map_bytes(&self.best) else { return };
        let regions = map.regions().iter().filter(|region| region.kind() != Kind::UserBlock);
        let mut ends = Vec::from_iter(regions.map(|region| region.range().end as usize));
        ends.retain(|&end| end < self.best.len());
        ends.sort_unstable();
        let (mut ends, base, width) = (&ends[..], map.base() as usize, map.address_width());
        while let Some(&end) = ends.get(ends.len() / 2) {
            let is_taken = self.offer(cut_to(&self.best[..end], base, width));
            ends = if is_taken { &ends[..ends.len() / 2] } else { &ends[ends.len() / 2 + 1..] };
        }
    }

    /// What nothing leads to goes first, since it may hold what the user has not meant to share.
    fn zero(&mut self) {
        let Ok(map) = inspect::map_bytes(&self.best) else { return };
        let ranges = |is_wanted: fn(Kind) -> bool| {
            let regions = map.regions().iter().filter(move |region| is_wanted(region.kind()));
            regions.map(|region| region.range().start as usize..region.range().end as usize)
        };
        ranges(|kind| !kind.is_metadata() && !kind.is_raw_data()).for_each(|range| self.zero_range(range));
        // Zeros in a valid file's metadata would only make it odd.
        let targets = ranges(if self.errors == 0 { Kind::is_raw_data } else { |_| true });
        let (targets, least) = (Vec::from_iter(targets), (self.best.len() / MOST_BLOCKS).max(4));
        for target in targets {
            for len in halves(target.len(), least) {
                target
                    .clone()
                    .step_by(len)
                    .for_each(|start| self.zero_range(start..target.end.min(start + len)));
            }
        }
    }

    fn zero_range(&mut self, range: Range<usize>) {
        if self.best.get(range.clone()).is_some_and(|bytes| bytes.iter().any(|&byte| byte != 0)) {
            let mut candidate = self.best.clone();
            candidate[range].fill(0);
            self.offer(fix_checksums(&mut candidate).map(|_| candidate));
        }
    }
}

/// `len`, its half, and so on while they are over `least`.
fn halves(len: usize, least: usize) -> impl Iterator<Item = usize> {
    std::iter::successors(Some(len).filter(|&len| len > 0), move |&len| {
        (len > least).then(|| len.div_ceil(2))
    })
}

/// The objects but the root, and then the attributes.
fn parts(editor: &Editor) -> Vec<Holder> {
    let objects = (1..editor.objects.len()).map(|object| Holder { object, attribute: None });
    objects.chain(editor.holders().into_iter().filter(|holder| holder.attribute.is_some())).collect()
}

fn halve(editor: &mut Editor, holder: &Holder, axis: usize) -> Result<()> {
    editor.objects.get(holder.object).ok_or("it is gone")?;
    let source = editor.container(holder)?;
    let mut shape = source.shape();
    *shape.get_mut(axis).filter(|dim| **dim > 1).ok_or("it is short enough")? /= 2;
    let corner = Vec::from_iter(shape.iter().map(|&dim| h5glass::SliceOrIndex::from(0..dim)));
    let table =
        Table { values: source.read_values(h5glass::Hyperslab::from(corner))?, extents: shape.into() };
    drop(source);
    editor.replace(holder, table)
}

/// A new file with copies of what the root holds.
fn rewritten(file: &[u8]) -> Result<Vec<u8>> {
    let (editor, bytes) = (Editor::open(file)?, Arc::new(Core::new()));
    let mut options = confined(&bytes, file.len());
    options.fcpl().obj_track_times(false);
    let (old, new, settings) = (&editor.file, options.create("")?, LinkCreate::build().finish()?);
    for link in old.stored_links(IndexType::Name, IterationOrder::Increasing)? {
        match link.target {
            LinkTarget::Hard(token) => old.open_by_token(token)?.copy_with(
                &new,
                &link.name,
                &ObjectCopy::build().finish()?,
                &settings,
            )?,
            ref other => new.create_link(&link.name, other, &settings)?,
        }
    }
    for name in &editor.objects[0].attributes {
        let attribute = old.attr_bytes(name)?;
        let mut values = attribute.read_values(..)?;
        values.update_references(|reference| *reference = None);
        new.set_attr_values(name, attribute.space()?.extents()?, &values)?;
    }
    new.close()?;
    Editor::open(&bytes.to_bytes())?.finish()
}

/// The bytes, with a superblock that says that the file ends where they do.
fn cut_to(bytes: &[u8], base: usize, width: usize) -> Result<Vec<u8>> {
    let addresses = match bytes.get(base + 8) {
        Some(0) => 24,
        Some(1) => 28,
        _ => 12,
    };
    let mut file = bytes.to_vec();
    let end = file.get_mut(base + addresses + 2 * width..).and_then(|rest| rest.get_mut(..width.min(16)));
    end.ok_or("it has no superblock")?.copy_from_slice(&(bytes.len() as u128).to_le_bytes()[..width.min(16)]);
    fix_checksums(&mut file).map(|_| file)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Generator, mutate};

    #[test]
    fn damage_survives_in_a_smaller_file_with_right_checksums() {
        let (mut before, mut after) = (0, 0);
        for seed in 0..30 {
            let mut file = Generator::new().max_objects(8).generate(seed).unwrap();
            mutate(&mut file, seed).unwrap();
            let codes = |bytes: &[u8]| {
                Vec::from_iter(inspect::check_bytes(bytes).unwrap().problems().iter().map(|it| it.code))
            };
            let Some(&code) = codes(&file).first().filter(|_| file.len() < 8000) else { continue };
            let small = minimize(&file, |bytes| {
                assert!(!codes(bytes).contains(&Code::BadChecksum));
                codes(bytes).contains(&code)
            });
            assert!(codes(&small).contains(&code) && small.len() <= file.len(), "{seed}");
            let weight = |bytes: &[u8]| bytes.iter().filter(|&&byte| byte != 0).count();
            (before, after) = (before + weight(&file), after + weight(&small));
        }
        assert!(after > 0 && 3 * after < 2 * before, "{after} of {before}");
    }
}
