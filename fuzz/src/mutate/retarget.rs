//! Making an address lead elsewhere.

use std::ops::Range;

use h5glass::inspect::Region;

use super::Mutator;
use super::target::Target;

/// Addresses are sought in at most this many bytes.
const WINDOW_LEN: usize = 1024;

impl<'a> Mutator<'a> {
    pub(super) fn retarget(&mut self, target: &Target) -> Option<Range<usize>> {
        let (base, width, regions) = (self.map.base(), self.map.address_width().min(8), self.map.regions());
        let first = target.fields.start + self.random.below(target.fields.len().saturating_sub(WINDOW_LEN));
        let last = target.fields.end.min(first + WINDOW_LEN).checked_sub(width)?;
        let addresses =
            Vec::from_iter((first..=last).filter_map(|at| Some((at, self.leads_to(at..at + width)?))));
        let &(at, old) = self.random.one_of(addresses.iter())?;
        let offset = match self.random.below(10) {
            0..4 => self.region_of(old?.kind())?.range().start,
            // A cycle: to this structure, to one above it or to its object.
            4 => target.bytes.start as u64,
            5 => self.random.one_of(regions.iter().filter(|it| it.object() == target.object))?.range().start,
            6 => target.object?,
            7 => self.random.one_of(regions.iter())?.range().start,
            8 => (self.file.len() - self.random.below(self.file.len().min(16))) as u64,
            _ if old.is_some() => return Some(self.set(at..at + width, u64::MAX)),
            _ => self.region_of(target.kind)?.range().start,
        };
        Some(self.set(at..at + width, offset.saturating_sub(base)))
    }

    /// If the field looks like an address, the region that starts there, or `None` if it is undefined.
    fn leads_to(&self, field: Range<usize>) -> Option<Option<&'a Region>> {
        let (address, regions) = (self.get(field.clone()), self.map.regions());
        if address == u64::MAX >> (64 - 8 * field.len()) {
            // Only the first of a run is sure to be aligned.
            return (self.file[field.start.checked_sub(1)?] != 0xff).then_some(None);
        }
        let offset =
            address.checked_add(self.map.base()).filter(|&it| address > 0 && it < self.map.file_len())?;
        regions.binary_search_by_key(&offset, |it| it.range().start).ok().map(|index| Some(&regions[index]))
    }
}
