//! The order of a commit's writes, and which of them libhdf5 must not see half done.
//!
//! A commit that only adds can be written from the leaves up: each write leaves a sound file, in which every object is
//! old or new. That takes storage on which a killed process writes all or nothing of a page.

use std::cmp::Reverse;
use std::ops::Range;

use h5glass_vfd::Label;

use super::kind::{Content, Kind};
use crate::format::btree1::Indexes;
use crate::format::btree2::RecordType;

/// Changes this far apart in one structure become separate patches.
const PATCH_GAP: usize = 512;

/// The signature, type, level and count that start a node of a version 1 B-tree.
const NODE_PREFIX_LEN: usize = 8;

/// A structure or some raw data that the commit overwrites.
pub(super) struct Change {
    pub address: u64,
    /// Raw data is not read first.
    pub old: Option<Vec<u8>>,
    pub new: Vec<u8>,
    pub label: Label,
    pub content: Content,
}

/// One write of a commit.
#[derive(Clone, Copy)]
pub(super) struct Write<'a> {
    pub address: u64,
    pub bytes: &'a [u8],
    pub label: Label,
}

impl Change {
    /// The ranges in which the images differ.
    pub fn differences(&self) -> Vec<Range<usize>> {
        let Some(old) = &self.old else { return Vec::from_iter(Some(0..self.new.len())) };
        let mut ranges: Vec<Range<usize>> = Vec::new();
        let blocks = old.chunks(32).zip(self.new.chunks(32)).enumerate();
        for (block, _) in blocks.filter(|(_, (old, new))| old != new) {
            let changed = block * 32..self.new.len().min(block * 32 + 32);
            match ranges.last_mut() {
                Some(previous) if changed.start - previous.end < PATCH_GAP => previous.end = changed.end,
                _ => ranges.push(changed),
            }
        }
        ranges.iter_mut().for_each(|range| *range = self.changed_within(range.clone()));
        ranges
    }

    /// From the first to the last byte of `range` that changes.
    fn changed_within(&self, range: Range<usize>) -> Range<usize> {
        let Some(old) = &self.old else { return range };
        let (old_words, new_words) =
            (old[range.clone()].as_chunks::<8>().0, self.new[range.clone()].as_chunks::<8>().0);
        let start =
            range.start + 8 * old_words.iter().zip(new_words).take_while(|(old, new)| old == new).count();
        let (old_words, new_words) =
            (old[start..range.end].as_rchunks::<8>().1, self.new[start..range.end].as_rchunks::<8>().1);
        let end =
            range.end - 8 * old_words.iter().zip(new_words).rev().take_while(|(old, new)| old == new).count();
        let (range, differs) = (start..end, |at: &usize| old[*at] != self.new[*at]);
        range
            .clone()
            .find(differs)
            .zip(range.rev().find(differs))
            .map_or(0..0, |(first, last)| first..last + 1)
    }

    /// A node of a chunk B-tree has no checksum, so new entries can precede their count. Neither has a local heap, in
    /// which a new name and the block that it was cut from may be far apart.
    fn writes(&self, is_ordered: bool) -> impl Iterator<Item = Write<'_>> {
        let len = self.new.len();
        let parts = match self.content {
            Content::Structure(Kind::BTree1) if is_ordered && self.new[4] == Indexes::Chunks as u8 => {
                [NODE_PREFIX_LEN..len, 0..NODE_PREFIX_LEN].map(|part| self.changed_within(part)).into()
            }
            Content::Structure(Kind::LocalHeapData) if is_ordered => self.differences(),
            _ => vec![self.changed_within(0..len)],
        };
        parts.into_iter().filter(|part| !part.is_empty()).map(|part| Write {
            address: self.address + part.start as u64,
            bytes: &self.new[part],
            label: self.label,
        })
    }

    fn is_header(&self) -> bool {
        matches!(self.content, Content::Structure(Kind::ObjectHeader | Kind::HeaderContinuation))
    }

    /// Whether an addition to it can reach the file before or after all others.
    fn stands_alone(&self) -> bool {
        const SOLE_INDEXES: [RecordType; 4] = [
            RecordType::LinkByName,
            RecordType::AttributeByName,
            RecordType::Chunk,
            RecordType::FilteredChunk,
        ];
        match self.content {
            Content::Structure(Kind::BTree2Header) => SOLE_INDEXES.iter().any(|&it| it as u8 == self.new[5]),
            content => content.stands_alone(),
        }
    }

    /// What is pointed at precedes its pointer. But a B-tree's parent widens its keys before its child fills them,
    /// and the headers of `resized` datasets precede the others, whose attributes may count their rows.
    fn place_in_order(&self, is_resized: &dyn Fn(u64) -> bool) -> impl Ord + use<> {
        let level = if self.content == Content::Structure(Kind::BTree1) { self.new[5] } else { 0 };
        let owner = self.label.object.filter(|_| self.is_header());
        (owner.map(|owner| (!is_resized(owner), Reverse(owner))), self.content.height(), Reverse(level))
    }
}

pub(super) fn sort(changes: &mut [Change], is_resized: impl Fn(u64) -> bool) {
    changes.sort_by_cached_key(|change| change.place_in_order(&is_resized));
}

/// The writes of a commit, but for the superblock's.
pub(super) struct Sequence<'a> {
    pub writes: Vec<Write<'a>>,
    /// The writes that need the mark. If that is `None`, none does.
    pub marked: Option<Range<usize>>,
    /// Whether a kill leaves all of the commit or none, so that it needs no record.
    pub is_atomic: bool,
}

impl<'a> Sequence<'a> {
    /// `changes` are sorted. `is_tied` says that some make sense only together. `is_whole` tells whether a write of a
    /// range is done wholly or not at all.
    pub fn of(changes: &'a [Change], is_tied: bool, is_whole: impl Fn(Range<u64>) -> bool) -> Self {
        let is_ordered = !is_tied && changes.iter().all(Change::stands_alone);
        let is_whole = |write: &Write| is_whole(write.address..write.address + write.bytes.len() as u64);
        let (mut writes, mut marked) = (Vec::new(), None::<Range<usize>>);
        let same_header =
            |a: &Change, b: &Change| a.is_header() && b.is_header() && a.label.object == b.label.object;
        for group in changes.chunk_by(same_header) {
            let first = writes.len();
            writes.extend(group.iter().flat_map(|change| change.writes(is_ordered && changes.len() > 1)));
            let may_tear = group[0].content == Content::Appended;
            if !is_ordered || group.len() > 1 || !(may_tear || writes[first..].iter().all(is_whole)) {
                marked = Some(marked.map_or(first, |earlier| earlier.start)..writes.len());
            }
        }
        let is_atomic = writes.len() <= 1 && writes.iter().all(is_whole);
        Self { marked: marked.filter(|_| !is_atomic), writes, is_atomic }
    }

    pub fn mark_all(&mut self) {
        (self.marked, self.is_atomic) = (Some(0..self.writes.len()), false);
    }
}
