//! Choosing what to change.

use std::ops::Range;

use h5glass::inspect::{HeaderMessage, Kind, Region};

use super::Mutator;

/// The signature of a superblock, without which no reader starts.
const SIGNATURE_LEN: usize = 8;

/// The version and sizes of a superblock that could not be mapped lie in this many bytes.
const SUPERBLOCK_LEN: usize = 96;

/// A structure, a chunk or one header message.
pub(super) struct Target<'a> {
    pub kind: Kind,
    pub bytes: Range<usize>,
    /// The part of `bytes` that holds fields: no signature, no checksum at the end and no unused room.
    pub fields: Range<usize>,
    /// The header of the object that it belongs to.
    pub object: Option<u64>,
    pub message: Option<&'a HeaderMessage>,
}

pub(super) fn indexes(range: Range<u64>) -> Range<usize> {
    range.start as usize..range.end as usize
}

/// How often a kind is chosen, however many of it the file has. A rare structure is as good a target as a
/// common one, and a reader does little with plain elements.
fn weight(kind: Kind) -> usize {
    match kind {
        Kind::Chunk => 8,
        Kind::GlobalHeap | Kind::FractalHeapDirect => 6,
        Kind::Contiguous | Kind::ImplicitChunks | Kind::Superblock => 1,
        _ if kind.is_metadata() => 2,
        _ => 0,
    }
}

impl<'a> Mutator<'a> {
    pub(super) fn target(&mut self) -> Option<Target<'a>> {
        // Most of a reader's decoding is of messages.
        if !self.map.messages().is_empty() && self.random.one_in(2) {
            return self.message();
        }
        let mut kinds = Vec::with_capacity(Kind::ALL.len());
        for region in self.map.regions() {
            if !kinds.contains(&region.kind()) {
                kinds.push(region.kind());
            }
        }
        let weighted = kinds.iter().flat_map(|&kind| std::iter::repeat_n(kind, weight(kind)));
        let Some(kind) = self.random.one_of(weighted) else {
            let start = self.map.base() as usize;
            let bytes = start..self.file.len().min(start + SUPERBLOCK_LEN);
            let fields = start + SIGNATURE_LEN..bytes.end;
            return Some(Target { kind: Kind::Superblock, bytes, fields, object: None, message: None });
        };
        let region = self.region_of(kind)?;
        let (bytes, fields) = (indexes(region.range()), self.fields_of(region));
        Some(Target { kind, bytes, fields, object: region.object(), message: None })
    }

    pub(super) fn region_of(&mut self, kind: Kind) -> Option<&'a Region> {
        self.random.one_of(self.map.regions().iter().filter(|region| region.kind() == kind))
    }

    fn message(&mut self) -> Option<Target<'a>> {
        let (messages, regions) = (self.map.messages(), self.map.regions());
        // A null message is padding.
        let message = self.random.one_of(messages.iter().filter(|message| message.type_number != 0))?;
        let region =
            &regions[regions.partition_point(|it| it.range().start <= message.offset).checked_sub(1)?];
        let (bytes, body) = (indexes(message.offset..message.body.end), indexes(message.body.clone()));
        let fields =
            if body.is_empty() || self.random.one_in(8) { bytes.start..body.start } else { self.used(body) };
        Some(Target { kind: region.kind(), bytes, fields, object: region.object(), message: Some(message) })
    }

    fn fields_of(&self, region: &Region) -> Range<usize> {
        let Range { mut start, mut end } = indexes(region.range());
        if let Some(checksum) = region.checksum().filter(|it| it.covers().start as usize == start) {
            end = checksum.covers().end as usize;
        }
        let is_signed =
            self.file[start..end].first_chunk::<4>().is_some_and(|it| it.iter().all(u8::is_ascii_uppercase));
        match region.kind() {
            Kind::Superblock => start += SIGNATURE_LEN,
            // Its messages are targets of their own.
            Kind::ObjectHeader => {
                let messages = self.map.messages();
                let first = messages.get(messages.partition_point(|it| it.offset < start as u64));
                end = first.map_or(end, |first| end.min(first.offset as usize));
            }
            _ => {}
        }
        self.used(start + if is_signed && region.kind().is_metadata() { 4 } else { 0 }..end)
    }

    /// Leaves out the zeros or undefined addresses that end `range`, but for a field's worth.
    fn used(&self, range: Range<usize>) -> Range<usize> {
        let Some(bytes @ &[.., filler @ (0 | 0xff)]) = self.file.get(range.clone()) else { return range };
        let len = bytes.iter().rposition(|&byte| byte != filler).map_or(0, |last| last + 1);
        range.start..range.end.min(range.start + len + 16)
    }
}
