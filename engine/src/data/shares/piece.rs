//! The elements that one rank has for one block, packed for the rank that owns the block.

use std::collections::BTreeMap;
use std::ops::Range;

use super::super::memory::{Source, Worker};
use super::super::plan::{Part, Span};
use super::Fragment;
use crate::Result;
use crate::limits::reserve;

/// Packs the parts of one write.
pub(in crate::data) struct Packer<'a> {
    pub source: Source<'a>,
    mask: Vec<u8>,
}

impl<'a> Packer<'a> {
    pub fn new(source: Source<'a>, worker: &mut Worker) -> Result<Self> {
        Ok(Self { source, mask: source.mask(worker)? })
    }

    /// Appends the piece that has `part` of block `number`.
    pub fn pack(&self, number: u64, part: &Part, out: &mut Vec<u8>, worker: &mut Worker) -> Result<()> {
        let (size, _phase) =
            (self.source.plan.file_size(), self.source.converting(worker.heap.scope, || part.count()));
        let put =
            |out: &mut Vec<u8>, words: &[u64]| out.extend(words.iter().flat_map(|word| word.to_le_bytes()));
        let len = part.count().saturating_mul(size as u64);
        if ((out.capacity() - out.len()) as u64) < len {
            reserve(out, len.max(out.len() as u64).saturating_add(len / 16))?;
        }
        put(out, &[number, self.mask.len() as u64, 0]);
        let len_at = out.len() - 8;
        out.extend_from_slice(&self.mask);
        let first_span = out.len();
        part.for_each_span(&mut |span| {
            put(out, &[span.file, span.len, span.count, span.stride]);
            let (start, run) = (out.len(), Span::run(0, span.memory, span.len * span.count));
            if let Some(stored) = self.source.direct(run) {
                out.extend_from_slice(stored);
                return Ok(());
            }
            out.resize(start + run.len as usize * size, 0);
            self.source.give(run.into(), &mut out[start..], 0, worker)
        })?;
        let len = (out.len() - first_span) as u64;
        out[len_at..len_at + 8].copy_from_slice(&len.to_le_bytes());
        Ok(())
    }
}

#[derive(Clone, Copy)]
enum Piece<'a> {
    /// Each of the spans is followed by its elements.
    Packed { mask: &'a [u8], spans: &'a [u8] },
    /// The owner's own, still in the program's memory.
    Own(&'a Fragment<'a>),
}

fn take_words<const N: usize>(bytes: &mut &[u8]) -> Option<[u64; N]> {
    let words = bytes.split_off(..8 * N)?.as_chunks().0;
    Some(std::array::from_fn(|index| u64::from_le_bytes(words[index])))
}

/// The pieces in `parcel`, each with the number of its block.
fn unpack(mut parcel: &[u8]) -> impl Iterator<Item = (u64, Piece<'_>)> {
    std::iter::from_fn(move || {
        let [number, mask_len, len] = take_words(&mut parcel)?;
        let mask = parcel.split_off(..mask_len as usize)?;
        Some((number, Piece::Packed { mask, spans: parcel.split_off(..len as usize)? }))
    })
}

/// Each span of a packed piece, with its elements of `size` bytes.
fn spans_in(mut spans: &[u8], size: usize) -> impl Iterator<Item = (Span, &[u8])> {
    std::iter::from_fn(move || {
        let [file, len, count, stride] = take_words(&mut spans)?;
        let elements = spans.split_off(..(len * count) as usize * size)?;
        Some((Span { file, memory: 0, len, count, stride }, elements))
    })
}

/// All that the ranks write to one block. Where pieces overlap, the later counts.
pub(in crate::data) struct Assembly<'a> {
    pieces: Vec<Piece<'a>>,
    element_len: usize,
}

impl Assembly<'_> {
    /// Visits each span, with whether it replaces its elements whole.
    fn for_each_span(&self, mut visit: impl FnMut(Span, bool)) -> Result<()> {
        for piece in &self.pieces {
            match piece {
                Piece::Packed { mask, spans } => {
                    spans_in(spans, self.element_len).for_each(|(span, _)| visit(span, mask.is_empty()))
                }
                Piece::Own(Fragment { part, packer, .. }) => part.for_each_span(&mut |span| {
                    visit(span, packer.mask.is_empty());
                    Ok(())
                })?,
            }
        }
        Ok(())
    }

    /// The range of elements that holds all the pieces, and how many in it they replace whole.
    pub fn extent(&self) -> Result<(Range<u64>, u64)> {
        let (mut start, mut end) = (u64::MAX, 0);
        self.for_each_span(|span, _| (start, end) = (start.min(span.file), end.max(span.end())))?;
        let start = start.min(end);
        let mut replaced = vec![0; (end - start).div_ceil(64) as usize];
        self.for_each_span(|span, is_whole| {
            span.pieces()
                .filter(|_| is_whole)
                .for_each(|run| set_bits(&mut replaced, run.file - start, run.len))
        })?;
        Ok((start..end, replaced.iter().map(|bits| u64::from(bits.count_ones())).sum()))
    }

    /// Puts the pieces into `container`, whose first element is number `first`.
    pub fn apply(&self, container: &mut [u8], first: u64, worker: &mut Worker) -> Result<()> {
        for piece in &self.pieces {
            match piece {
                Piece::Packed { mask, spans } => {
                    spans_in(spans, self.element_len).for_each(|span| self.put(span, mask, container, first))
                }
                Piece::Own(Fragment { part, packer: Packer { source, .. }, .. }) => {
                    let _phase = source.converting(worker.heap.scope, || part.count());
                    part.for_each_rectangle(|rectangle| source.give(rectangle, container, first, worker))?
                }
            }
        }
        Ok(())
    }

    fn put(&self, (span, elements): (Span, &[u8]), mask: &[u8], container: &mut [u8], first: u64) {
        let size = self.element_len;
        for (at, run) in span.pieces().zip(elements.chunks_exact(span.len as usize * size)) {
            let place = &mut container[(at.file - first) as usize * size..][..run.len()];
            if mask.is_empty() {
                place.copy_from_slice(run);
                continue;
            }
            let bytes = place.iter_mut().zip(run).zip(mask.iter().cycle());
            bytes.filter(|(_, is_set)| **is_set != 0).for_each(|((old, new), _)| *old = *new);
        }
    }
}

fn set_bits(words: &mut [u64], mut first: u64, count: u64) {
    let end = first + count;
    while first < end {
        let here = (64 - first % 64).min(end - first);
        words[(first / 64) as usize] |= u64::MAX >> (64 - here) << (first % 64);
        first += here;
    }
}

/// Sorts by their block the pieces of `parcels`, and those that this `rank` has kept for itself.
pub(super) fn assemble<'a>(
    parcels: &'a [(usize, Vec<u8>)],
    (rank, own): (usize, &[&'a [Fragment<'a>]]),
    element_len: usize,
) -> BTreeMap<u64, Assembly<'a>> {
    let (before, after) = parcels.split_at(parcels.partition_point(|(sender, _)| *sender < rank));
    let [before, after] =
        [before, after].map(|parcels| parcels.iter().flat_map(|(_, parcel)| unpack(parcel)));
    let own = own.iter().copied().flatten().map(|fragment| (fragment.number, Piece::Own(fragment)));
    let mut blocks = BTreeMap::new();
    for (number, piece) in before.chain(own).chain(after) {
        blocks.entry(number).or_insert(Assembly { pieces: Vec::new(), element_len }).pieces.push(piece);
    }
    blocks
}
