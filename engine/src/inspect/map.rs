//! The byte map.

use std::ops::Range;

use super::paths::Paths;
use super::{Checksum, Kind};
use crate::format::{Address, Sizes};

/// A range of bytes, and what it holds.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Region {
    pub(super) range: Range<u64>,
    pub(super) kind: Kind,
    pub(super) object: Option<u64>,
    pub(super) checksum: Option<Box<Checksum>>,
    pub(super) is_damaged: bool,
}

impl Region {
    pub(super) fn new(kind: Kind, range: Range<u64>, object: Option<u64>) -> Self {
        Self { range, kind, object, checksum: None, is_damaged: false }
    }

    /// Its bytes. The range is never empty, and never passes the end of the file.
    pub fn range(&self) -> Range<u64> {
        self.range.clone()
    }

    /// What it holds.
    pub fn kind(&self) -> Kind {
        self.kind
    }

    /// The offset of the header of the object that it belongs to. See [`Map::path_of`].
    pub fn object(&self) -> Option<u64> {
        self.object
    }

    /// Its checksum. That of a structure in a cache image lies in the image.
    pub fn checksum(&self) -> Option<&Checksum> {
        self.checksum.as_deref()
    }

    /// Whether the end of the file cuts it off, or it is not what its parent says.
    pub fn is_damaged(&self) -> bool {
        self.is_damaged
    }
}

/// A message in an object header.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct HeaderMessage {
    /// Its type, as the specification numbers them.
    pub type_number: u16,
    /// The offset of the fields that give its type, length and flags.
    pub offset: u64,
    /// The bytes after those fields.
    pub body: Range<u64>,
}

/// Bytes that two regions share.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Overlap {
    /// The shared bytes.
    pub range: Range<u64>,
    /// The two, as indexes into [`Map::regions`].
    pub regions: [usize; 2],
}

/// What every byte of a file holds.
#[derive(Clone, Debug)]
pub struct Map {
    pub(super) file_len: u64,
    pub(super) base: u64,
    pub(super) sizes: Sizes,
    pub(super) regions: Vec<Region>,
    pub(super) messages: Vec<HeaderMessage>,
    /// Those of heap objects, which are no regions.
    pub(super) inner_checksums: Vec<Checksum>,
    pub(super) overlaps: Vec<Overlap>,
    pub(super) paths: Paths,
    pub(super) is_complete: bool,
    /// Where a pointer has led to no sound structure.
    pub(super) unreadable: Vec<Address>,
}

impl Map {
    pub(super) fn new(file_len: u64, base: u64, sizes: Sizes) -> Self {
        let (mut regions, messages, inner_checksums, overlaps, paths): (Vec<_>, _, _, _, _) =
            Default::default();
        regions.extend((base > 0).then(|| Region::new(Kind::UserBlock, 0..base, None)));
        let (is_complete, unreadable) = (true, Vec::new());
        Self {
            file_len,
            base,
            sizes,
            regions,
            messages,
            inner_checksums,
            overlaps,
            paths,
            is_complete,
            unreadable,
        }
    }

    /// Sorts the regions, and adds the gaps and overlaps. `end` is what the superblock records.
    pub(super) fn finish(&mut self, end: u64) {
        let end = end.min(self.file_len);
        self.regions.sort_by_key(|region| (region.range.start, region.range.end));
        let (mut unclaimed, mut reached) = (Vec::new(), 0);
        for next in
            self.regions.iter().map(Region::range).chain(std::iter::once(self.file_len..self.file_len))
        {
            let parts =
                [(Kind::Gap, reached..next.start.min(end)), (Kind::Trailing, reached.max(end)..next.start)];
            let parts = parts.into_iter().filter(|(_, range)| !range.is_empty());
            unclaimed.extend(parts.map(|(kind, range)| Region::new(kind, range, None)));
            reached = reached.max(next.end);
        }
        self.regions.append(&mut unclaimed);
        self.regions.sort_by_key(|region| (region.range.start, region.range.end));
        self.messages.sort_by_key(|message| message.offset);
        self.inner_checksums.sort_by_key(Checksum::offset);
        self.inner_checksums.dedup();

        let mut furthest = 0;
        for (index, region) in self.regions.iter().enumerate().skip(1) {
            let reached = self.regions[furthest].range.end;
            if region.range.start < reached {
                let range = region.range.start..region.range.end.min(reached);
                self.overlaps.push(Overlap { range, regions: [furthest, index] });
            }
            if region.range.end > reached {
                furthest = index;
            }
        }
    }

    /// The length of the file.
    pub fn file_len(&self) -> u64 {
        self.file_len
    }

    /// The offset of the superblock. The addresses that the file stores count from there.
    pub fn base(&self) -> u64 {
        self.base
    }

    /// The bytes of a stored address.
    pub fn address_width(&self) -> usize {
        self.sizes.offset()
    }

    /// The bytes of a stored length.
    pub fn length_width(&self) -> usize {
        self.sizes.length()
    }

    /// The regions, by offset. Together they cover the file.
    pub fn regions(&self) -> &[Region] {
        &self.regions
    }

    /// Each region that starts inside an earlier one, with the earlier one that reaches furthest.
    pub fn overlaps(&self) -> &[Overlap] {
        &self.overlaps
    }

    /// The messages of all object headers, by offset.
    pub fn messages(&self) -> &[HeaderMessage] {
        &self.messages
    }

    /// The checksums that lie in `range` and belong to no region: those of virtual datasets' mappings.
    pub fn checksums_within(&self, range: Range<u64>) -> &[Checksum] {
        let index_of = |offset| self.inner_checksums.partition_point(|it| it.offset() < offset);
        self.inner_checksums.get(index_of(range.start)..index_of(range.end)).unwrap_or_default()
    }

    /// Every checksum in the file.
    pub fn checksums(&self) -> impl Iterator<Item = &Checksum> {
        self.inner_checksums.iter().chain(self.regions.iter().filter_map(Region::checksum))
    }

    /// One path of the object whose header is at `object`, if a link leads there. Three dots stand for
    /// what is left out of a path of over 4,096 bytes.
    pub fn path_of(&self, object: u64) -> Option<Vec<u8>> {
        self.paths.of(object)
    }

    /// Whether every pointer was followed. If not, gaps may hold what is in use, and [`check`](super::check)
    /// says why.
    pub fn is_complete(&self) -> bool {
        self.is_complete
    }
}
