//! The space allocator: which bytes of the file are free, and where a new structure goes.

use std::collections::BTreeMap;
use std::ops::Range;

use h5glass_vfd::Flavor;

use super::free_list::{FreeList, join_neighbours};
use crate::Result;
use crate::format::free_space::{SpaceInfo, Strategy};

/// Where allocations go, beyond what the file's strategy says.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Placement {
    /// Allocations of at least `alignment_threshold` bytes start at a multiple of this.
    pub alignment: u64,
    pub alignment_threshold: u64,
    /// Small allocations come from blocks of these sizes, which keeps like with like.
    pub metadata_block: u64,
    pub raw_block: u64,
}

impl Default for Placement {
    fn default() -> Self {
        Self { alignment: 1, alignment_threshold: 1, metadata_block: 2048, raw_block: 2048 }
    }
}

/// Metadata and raw data never share a block or a page.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Usage {
    Metadata = 0,
    Raw = 1,
}

impl From<Flavor> for Usage {
    fn from(flavor: Flavor) -> Self {
        if matches!(flavor, Flavor::Draw | Flavor::GHeap) { Self::Raw } else { Self::Metadata }
    }
}

#[derive(Debug)]
pub(super) struct Allocator {
    pub info: SpaceInfo,
    placement: Placement,
    /// The end of allocation.
    pub end: u64,
    pub limit: u64,
    /// In a paged file, whole pages only.
    pub free: FreeList,
    /// In a paged file, the free parts of pages, by usage.
    pub in_pages: [FreeList; 2],
    /// What is left of the current block, by usage.
    blocks: [Range<u64>; 2],
    /// From here on, the raw block lay past the end of the file when it was allocated.
    untouched_from: u64,
    /// The latest allocation, if it came from there.
    untouched: Range<u64>,
    /// Freed, but still part of the last commit.
    waiting: Vec<(Range<u64>, Flavor)>,
    /// How many of those have been looked through, and the start of each by its end. Few programs ask.
    searched: (usize, BTreeMap<u64, u64>),
}

impl Allocator {
    pub fn new(info: SpaceInfo, placement: Placement, end: u64, limit: u64) -> Self {
        let (free, in_pages, blocks, untouched, waiting, searched) = Default::default();
        Self {
            info,
            placement,
            end,
            limit,
            free,
            in_pages,
            blocks,
            untouched_from: u64::MAX,
            untouched,
            waiting,
            searched,
        }
    }

    pub fn page_len(&self) -> Option<u64> {
        (self.info.strategy == Strategy::Pages).then_some(self.info.page_len)
    }

    /// Returns the address, and whether the end of allocation moved for this structure alone. Nothing has been
    /// written from `physical_end` on.
    pub fn allocate(&mut self, len: u64, usage: Usage, physical_end: u64) -> Result<(u64, bool)> {
        self.untouched = 0..0;
        if let Some(page) = self.page_len() {
            return self.allocate_in_pages(len, usage, page).map(|start| (start, len >= page));
        }
        let Placement { alignment, alignment_threshold, metadata_block, raw_block } = self.placement;
        let alignment = if len >= alignment_threshold { alignment } else { 1 };
        if let Some(start) = self.free.take(len, alignment) {
            return Ok((start, false));
        }
        let block_len = if usage == Usage::Raw { raw_block } else { metadata_block };
        let rest = &self.blocks[usage as usize];
        // A new block would leave the rest of this one, which may never suit anything.
        let spares_block = rest.end != self.end && (block_len / 8..len).contains(&(rest.end - rest.start));
        // The superblock comes first, and gets its own label in the log.
        if len >= block_len
            || spares_block
            || alignment > 1
            || self.info.strategy == Strategy::EndOfFile
            || self.end == 0
        {
            // The rest of a block that ends the file might never be used.
            let rest = &mut self.blocks[Usage::Raw as usize];
            if usage == Usage::Raw && rest.end == self.end && !rest.is_empty() {
                self.end = std::mem::take(rest).start;
            }
            return self.extend(len, alignment).map(|start| (start, true));
        }
        let mut block = self.blocks[usage as usize].clone();
        if block.end - block.start < len {
            let start = self.extend(block_len.min(self.limit.saturating_sub(self.end)).max(len), 1)?;
            if start != block.end {
                self.release(std::mem::replace(&mut block, start..start), usage)?;
            }
            block.end = self.end;
            if usage == Usage::Raw {
                self.untouched_from = start.max(physical_end);
            }
        }
        if usage == Usage::Raw && block.start >= self.untouched_from {
            self.untouched = block.start..block.start + len;
        }
        self.blocks[usage as usize] = block.start + len..block.end;
        Ok((block.start, false))
    }

    /// Takes `len` bytes of metadata at `start`, if the file ends there, or the current block goes on there and has them or can grow.
    pub fn allocate_at(&mut self, start: u64, len: u64) -> bool {
        let Range { start: next, end } = self.blocks[Usage::Metadata as usize];
        if start == self.end && start != next && self.page_len().is_none() && self.can_extend(len) {
            self.end += len;
            return true;
        }
        let is_there = next == start && (len <= end - start || end == self.end && self.can_extend(len));
        if is_there {
            self.blocks[Usage::Metadata as usize] = start + len..end.max(start + len);
            self.end = self.end.max(start + len);
        }
        is_there
    }

    pub fn allocate_alone(&mut self, len: u64) -> Result<u64> {
        match self.page_len() {
            Some(page) => self.allocate_in_pages(len, Usage::Metadata, page),
            None => self.free.take(len, 1).map_or_else(|| self.extend(len, 1), Ok),
        }
    }

    /// The end of allocation if `len` bytes go there, with the page or block around them and their alignment.
    pub fn furthest_end_after(&self, len: u64) -> u64 {
        let Placement { alignment, alignment_threshold, metadata_block, raw_block } = self.placement;
        let padded = |number: u64, unit| number.checked_next_multiple_of(unit).unwrap_or(u64::MAX);
        match self.page_len() {
            Some(page) => padded(self.end, page).saturating_add(padded(len, page)),
            None => padded(self.end, if len >= alignment_threshold { alignment } else { 1 })
                .saturating_add(len.max(metadata_block).max(raw_block)),
        }
    }

    /// Whether `range` was just allocated, and is known to hold zeros. Says so once.
    pub fn take_untouched(&mut self, range: Range<u64>) -> bool {
        std::mem::take(&mut self.untouched) == range
    }

    fn allocate_in_pages(&mut self, len: u64, usage: Usage, page: u64) -> Result<u64> {
        if let Some(start) = self.in_pages[usage as usize].take(len, 1) {
            return Ok(start);
        }
        let pages = len.checked_next_multiple_of(page).unwrap_or(u64::MAX);
        let start = self.free.take(pages, page).map_or_else(|| self.extend(pages, page), Ok)?;
        if len < page {
            self.release(start + len..start + page, usage)?;
        }
        Ok(start)
    }

    /// Takes `len` bytes at the end for the caller to release soon, or none if they would then be lost.
    pub fn hold_back(&mut self, len: u64) -> Range<u64> {
        let is_tracked = self.info.strategy == Strategy::FreeLists && len >= self.info.threshold;
        let start = self.end;
        self.end += if is_tracked && self.can_extend(len) { len } else { 0 };
        start..self.end
    }

    pub fn can_extend(&self, len: u64) -> bool {
        self.furthest_end_after(len) <= self.limit
    }

    /// Allocates at the end of the file.
    pub fn extend(&mut self, len: u64, alignment: u64) -> Result<u64> {
        let start = self.end.checked_next_multiple_of(alignment);
        let end = start.and_then(|start| start.checked_add(len)).filter(|&end| end <= self.limit);
        let end = end.ok_or_else(|| {
            over_limit!(
                "{len} more bytes would take the file past {:#x}, the last address it can hold",
                self.limit
            )
        })?;
        let gap = std::mem::replace(&mut self.end, end)..end - len;
        self.release(gap, Usage::Metadata)?;
        Ok(end - len)
    }

    /// Frees space once the next commit no longer refers to it.
    pub fn release_later(&mut self, range: Range<u64>, flavor: Flavor) {
        self.waiting.push((range, flavor));
    }

    pub fn waiting_count(&self) -> usize {
        self.waiting.len()
    }

    /// The raw data that has begun to wait since `count` ranges did.
    pub fn elements_since(&self, count: usize) -> impl Iterator<Item = Range<u64>> {
        self.waiting[count..]
            .iter()
            .filter(|(_, flavor)| *flavor == Flavor::Draw)
            .map(|(range, _)| range.clone())
    }

    /// Frees space for immediate reuse.
    pub fn release(&mut self, range: Range<u64>, usage: Usage) -> Result<()> {
        let range = match self.page_len() {
            Some(page) if !range.is_empty() => self.whole_pages_freed_by(range, usage, page)?,
            _ => range,
        };
        if range.is_empty() {
            return Ok(());
        }
        let merged = self.free.insert(range)?;
        let tracked = matches!(self.info.strategy, Strategy::FreeLists | Strategy::Pages);
        if let Some(start) = self.free.take_tail(self.end) {
            self.end = start;
        } else if !tracked || merged.end - merged.start < self.info.threshold {
            self.free.remove(merged.end);
        }
        Ok(())
    }

    fn whole_pages_freed_by(&mut self, range: Range<u64>, usage: Usage, page: u64) -> Result<Range<u64>> {
        let first = range.start / page * page;
        if range.end - range.start >= page || range.end > first + page {
            // Nothing else lives in the last page of a large structure.
            let end =
                if first == range.start { range.end.next_multiple_of(page) } else { range.end / page * page };
            return Ok(range.start.next_multiple_of(page)..end.min(self.end / page * page));
        }
        let list = &mut self.in_pages[usage as usize];
        let merged = list.insert_within(range, first..first + page)?;
        if merged != (first..first + page) {
            return Ok(0..0);
        }
        list.remove(merged.end);
        Ok(merged)
    }

    /// Frees all that waited for a commit, and what is left of the blocks.
    pub fn settle(&mut self) -> Result<()> {
        let mut ranges = std::mem::take(&mut self.waiting);
        self.searched = Default::default();
        ranges.extend(std::mem::take(&mut self.blocks).into_iter().zip([Flavor::Default, Flavor::Draw]));
        // From the end backwards, so that a free tail goes even where free space is not tracked.
        ranges.sort_unstable_by_key(|(range, _)| std::cmp::Reverse(range.start));
        ranges.into_iter().try_for_each(|(range, flavor)| self.release(range, flavor.into()))
    }

    /// Whether `at` is known to be free, or to wait for that.
    pub fn is_free(&mut self, at: u64) -> bool {
        let (count, by_end) = &mut self.searched;
        let new = &self.waiting[std::mem::replace(count, self.waiting.len())..];
        by_end.extend(new.iter().map(|(range, _)| (range.end, range.start)));
        by_end.range(at.saturating_add(1)..).next().is_some_and(|(_, &start)| start <= at)
            || self.in_pages.iter().chain([&self.free]).any(|list| list.contains(at))
            || self.blocks.iter().any(|range| range.contains(&at))
    }

    /// The sum of the [`sections`](Self::sections).
    pub fn free_bytes(&self) -> u64 {
        let waiting = self.waiting.iter().map(|(range, _)| range.end - range.start);
        self.in_pages.iter().chain([&self.free]).map(FreeList::bytes).chain(waiting).sum()
    }

    /// All free ranges, those that wait for a commit included, by address.
    pub fn sections(&self) -> Vec<Range<u64>> {
        let listed = self.in_pages.iter().chain([&self.free]).flat_map(FreeList::ranges);
        let mut ranges: Vec<_> = listed.chain(self.waiting.iter().map(|(range, _)| range.clone())).collect();
        ranges.sort_unstable_by_key(|range| range.start);
        join_neighbours(&mut ranges);
        ranges
    }
}
