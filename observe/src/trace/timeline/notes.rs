//! The facts that our solo events carry.

use std::hash::BuildHasher;

use rustc_hash::FxBuildHasher;

use super::spans::{Frame, TRANSFERS, Total, io, with_transfer};
use super::{Class, Loader, bytes, plausible, small};
use crate::clog2::{Cargo, Unpacker};
use crate::schema::{ChunkUse, Elements, Language, Note, Pattern, Selected, State};
use crate::trace::{Asked, Role, Sides};

const CHUNK_USES: [ChunkUse; 4] = [ChunkUse::Hit, ChunkUse::Load, ChunkUse::Modify, ChunkUse::Direct];
const ELEMENTS: [Elements; 3] = [Elements::Other, Elements::Numbers, Elements::VariableLength];
const PATTERNS: [Pattern; 4] = [Pattern::Box, Pattern::Strided, Pattern::Points, Pattern::Blocks];
/// HDF5's limit.
const MOST_AXES: usize = 32;

impl Loader {
    /// None if the cargo is damaged.
    pub(super) fn note(&mut self, lane: u32, note: Note, cargo: &Cargo, total: Option<Total>) -> Option<()> {
        let (rest, rank) = (&mut Unpacker(&cargo.0), self.trace.lanes[lane as usize].rank);
        match note {
            Note::Text => self.threads[lane as usize].text.extend(rest.text()?),
            Note::Thread => self.trace.lanes[lane as usize].name = self.text(lane, rest)?,
            Note::File => {
                let (number, path) = (u32::from_be_bytes(rest.take()?), self.text(lane, rest)?);
                self.subjects.name_open(
                    rank,
                    number,
                    path,
                    self.languages.get(&rank).copied().unwrap_or_default(),
                );
            }
            Note::InMemory => {
                let open = self.open(lane, rest)?;
                self.subjects.of_open(open).in_memory = true;
            }
            Note::Cache => {
                let open = self.open(lane, rest)?;
                self.subjects.of_open(open).cache = [bytes(rest)?, bytes(rest)?, bytes(rest)?];
            }
            Note::Selection => {
                let sides: Sides = std::array::from_fn(|_| rest.take().map_or(0, u32::from_be_bytes));
                self.innermost_call(lane)?.sides = Some(sides);
            }
            Note::Part => {
                let (first, pieces, series) = (rest.take()?, rest.take()?, rest.take()?);
                self.innermost_call(lane)?.part = Some(Selected {
                    first: u64::from_be_bytes(first),
                    pieces: u32::from_be_bytes(pieces),
                    series: u32::from_be_bytes(series),
                    digest: u64::from_be_bytes(rest.take()?),
                    pattern: *PATTERNS.get(small(rest)?)?,
                    aligned_axes: small(rest)? as u8,
                });
            }
            Note::Box => {
                let (first, aligned_axes) = (u64::from_be_bytes(rest.take()?), small(rest)? as u8);
                let sides: Sides = std::array::from_fn(|_| rest.take().map_or(0, u32::from_be_bytes));
                let (call, digest) = (self.innermost_call(lane)?, FxBuildHasher.hash_one((first, sides)));
                call.sides = Some(sides);
                call.part = Some(Selected {
                    pattern: Pattern::Box,
                    first,
                    pieces: 1,
                    series: 1,
                    digest,
                    aligned_axes,
                });
            }
            Note::Command => {
                let command = self.text(lane, rest)?;
                self.trace.command.get_or_insert(command);
            }
            Note::Host => {
                let host = self.text(lane, rest).filter(|host| !host.is_empty())?;
                self.trace.hosts.insert(rank, host);
            }
            Note::Language => _ = self.languages.insert(rank, Language::ALL.get(small(rest)?)?.0),
            Note::Place => {
                let (open, text) = (self.open(lane, rest)?, self.text(lane, rest)?);
                let (path, kind) = text.rsplit_once('\n')?;
                self.subjects.of_open(open).place = Some((path.into(), kind.into()));
            }
            Note::Hint => {
                let (open, hint) = (self.open(lane, rest)?, self.text(lane, rest)?);
                self.subjects.of_open(open).hints.push(hint);
            }
            Note::Failed => {
                let failure = (small(rest)? != 0, self.text(lane, rest)?);
                self.threads[lane as usize].stack.iter_mut().rfind(|frame| frame.can_fail())?.failure =
                    Some(failure);
            }
            Note::Unfinished => {
                self.trace.last_heard.insert(rank, self.time);
                self.trace.unended.extend((u32::from_be_bytes(rest.take()?) > 0).then_some(rank));
                // Only the states of the file that is being read are open.
                let threads = self.threads.iter_mut().flat_map(|thread| &mut thread.stack);
                threads.for_each(|frame| frame.is_unfinished = true);
            }
            Note::Total => {
                let (count, bytes) = (bytes(rest)?, bytes(rest)?);
                let mut time =
                    || rest.take().map(f32::from_be_bytes).filter(|time| (0.0..1e12).contains(time));
                let seconds = [time(), time(), time()].map(|time| time.map_or(0.0, f64::from));
                self.threads[lane as usize].total =
                    Some(Total { count, bytes, seconds, flags: small(rest)? as u16 });
                let (first, last) = self.trace.counted.unwrap_or((self.time, self.time));
                self.trace.counted = Some((first.min(self.time), last.max(self.time)));
            }
            Note::Object => {
                let (open, address) = self.subject(lane, rest)?;
                let path = self.text(lane, rest)?;
                let slot = self.subjects.name_slot(open, address, path);
                let call = self.innermost_call(lane)?;
                call.opened = Some((slot, call.opened.map_or(1, |(_, count)| count.saturating_add(1))));
            }
            Note::Link => {
                let (open, address) = self.subject(lane, rest)?;
                let (group, name) = (u64::from_be_bytes(rest.take()?), self.text(lane, rest)?);
                self.subjects.link(open, group, &name, address);
            }
            Note::Deleted => {
                let (open, address) = self.subject(lane, rest)?;
                self.subjects.forget(open, address);
            }
            Note::Parallel => {
                let open = self.open(lane, rest)?;
                self.subjects.of_open(open).team = u32::from_be_bytes(rest.take()?).into();
            }
            Note::Striped => {
                let open = self.open(lane, rest)?;
                self.subjects.of_open(open).stripe = bytes(rest)?;
            }
            Note::AskedRead | Note::AskedWrite => {
                let (open, address) = self.subject(lane, rest)?;
                let state = if note == Note::AskedRead { State::Read } else { State::Write };
                let (io, _) = io(state, open, (u64::from_be_bytes(rest.take()?), bytes(rest)?), rest)?;
                self.trace.asked.push(Asked {
                    lane,
                    object: self.subjects.slot(open, address),
                    io,
                    count: total.map_or(1, |total| total.count),
                });
            }
            Note::Collective => {
                // Creating a dataset may also write it, and that says more.
                self.innermost_call(lane).filter(|call| call.role == Role::Local)?.role = Role::Metadata;
            }
            Note::Chunked
            | Note::Dataset
            | Note::Axis
            | Note::Filter
            | Note::Conversion
            | Note::Chunk
            | Note::Transfer
            | Note::LeftOut
            | Note::Shared => {
                let (open, address) = self.subject(lane, rest)?;
                let slot = self.subjects.slot(open, address);
                self.dataset_note(lane, slot, note, rest, total)?;
            }
        }
        Some(())
    }

    fn dataset_note(
        &mut self,
        lane: u32,
        slot: u32,
        note: Note,
        rest: &mut Unpacker<'_>,
        total: Option<Total>,
    ) -> Option<()> {
        match note {
            Note::Chunked => {
                let dataset = self.subjects.dataset(slot);
                (dataset.element_bytes, dataset.cache_bytes) =
                    (bytes(rest)?, u64::from_be_bytes(rest.take()?));
                dataset.filters.clear();
                dataset.touches.push(None);
            }
            Note::Dataset => {
                let dataset = self.subjects.dataset(slot);
                (dataset.is_described, dataset.element_bytes) =
                    (true, u32::from_be_bytes(rest.take()?).into());
                (dataset.elements, dataset.level) = (*ELEMENTS.get(small(rest)?)?, small(rest)? as i16);
                if dataset.chunk.is_empty() {
                    let count = u64::from_be_bytes(rest.take()?);
                    if let row @ 1.. = u32::from_be_bytes(rest.take()?) {
                        dataset.shape = vec![0, row.into()];
                    }
                    let row = dataset.shape.iter().skip(1).fold(1, |row: u64, &dim| row.saturating_mul(dim));
                    dataset.shape.resize(dataset.shape.len().max(1), 0);
                    dataset.shape[0] = count / row.max(1);
                }
            }
            Note::Axis => {
                let axis = small(rest).filter(|&axis| axis < MOST_AXES)?;
                let (dim, side) = (u64::from_be_bytes(rest.take()?), bytes(rest)?);
                let dataset = self.subjects.dataset(slot);
                for (values, value) in [(&mut dataset.shape, dim), (&mut dataset.chunk, side)] {
                    values.resize(axis, 1);
                    values.push(value);
                }
                if side == 0 {
                    dataset.chunk.clear();
                }
            }
            Note::Filter => {
                let filter = (u32::from_be_bytes(rest.take()?) as u16, self.text(lane, rest)?);
                self.subjects.dataset(slot).filters.push(filter);
            }
            Note::LeftOut => {
                let all = &mut self.subjects.facts(slot).left_out_bytes;
                *all = all.saturating_add(bytes(rest)?);
            }
            Note::Conversion => {
                let types = self.text(lane, rest)?;
                let (stored, in_memory) = types.split_once('\n')?;
                self.subjects.facts(slot).conversion = Some(Box::new((stored.into(), in_memory.into())));
            }
            Note::Transfer => {
                let (role, why) = (*TRANSFERS.get(small(rest)?)?, self.text(lane, rest)?);
                if role == Role::FellBack {
                    self.subjects.facts(slot).fallback = Some(why.into());
                }
                let call = self.innermost_call(lane)?;
                call.role = with_transfer(call.role, role);
            }
            Note::Shared => {
                let (rank, count) = (self.trace.lanes[lane as usize].rank, bytes(rest)?);
                let shared = self.subjects.dataset(slot).shared.entry(rank).or_default();
                *shared = plausible(*shared + count);
            }
            _ => {
                let touch = (u64::from_be_bytes(rest.take()?), *CHUNK_USES.get(small(rest)?)?);
                let dataset = self.subjects.dataset(slot);
                let uses = &mut dataset.uses[touch.1 as usize];
                *uses = plausible(*uses + total.map_or(1, |total| total.count));
                dataset.touches.extend(total.is_none().then_some(Some(touch)));
            }
        }
        Some(())
    }

    /// The text that ends a cargo, after the parts that came ahead of it.
    fn text(&mut self, lane: u32, rest: &mut Unpacker<'_>) -> Option<String> {
        let mut text = std::mem::take(&mut self.threads[lane as usize].text);
        text.extend(rest.text()?);
        Some(String::from_utf8_lossy(&text).into_owned())
    }

    fn innermost_call(&mut self, lane: u32) -> Option<&mut Frame> {
        self.threads[lane as usize].stack.iter_mut().rfind(|frame| matches!(frame.class, Class::Call))
    }
}
