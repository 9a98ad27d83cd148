//! The facts that our solo events carry.

use super::{Class, Frame, Loader, bytes, io, plausible, small};
use crate::clog2::{Cargo, Unpacker};
use crate::schema::{ChunkUse, Note, State};
use crate::trace::{Asked, Role, Sides};

const CHUNK_USES: [ChunkUse; 4] = [ChunkUse::Hit, ChunkUse::Load, ChunkUse::Modify, ChunkUse::Direct];
const TRANSFERS: [Role; 3] = [Role::Independent, Role::Collective, Role::FellBack];
/// HDF5's limit.
const MOST_AXES: usize = 32;

impl Loader {
    /// None if the cargo is damaged.
    pub(super) fn note(&mut self, lane: u32, note: Note, cargo: &Cargo) -> Option<()> {
        let rest = &mut Unpacker(&cargo.0);
        match note {
            Note::Text => self.threads[lane as usize].text.extend(rest.text()?),
            Note::Thread => self.trace.lanes[lane as usize].name = self.text(lane, rest)?,
            Note::File => {
                let (number, path) = (u32::from_be_bytes(rest.take()?), self.text(lane, rest)?);
                self.subjects.name_open(self.trace.lanes[lane as usize].rank, number, path);
            }
            Note::InMemory => {
                let open = self.open(lane, rest)?;
                self.subjects.keep_in_memory(open);
            }
            Note::Cache => {
                let open = self.open(lane, rest)?;
                self.subjects.count_cache(open, [bytes(rest)?, bytes(rest)?, bytes(rest)?]);
            }
            Note::Selection => {
                let sides: Sides = std::array::from_fn(|_| rest.take().map_or(0, u32::from_be_bytes));
                self.innermost_call(lane)?.selection = Some(sides);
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
                self.subjects.share(open, u32::from_be_bytes(rest.take()?).into());
            }
            Note::Striped => {
                let open = self.open(lane, rest)?;
                self.subjects.stripe(open, bytes(rest)?);
            }
            Note::AskedRead | Note::AskedWrite => {
                let (open, address) = self.subject(lane, rest)?;
                let state = if note == Note::AskedRead { State::Read } else { State::Write };
                let io = io(state, open, (u64::from_be_bytes(rest.take()?), bytes(rest)?), rest)?;
                self.trace.asked.push(Asked { lane, object: self.subjects.slot(open, address), io });
            }
            Note::Collective => {
                // Creating a dataset may also write it, and that says more.
                self.innermost_call(lane).filter(|call| call.role == Role::Local)?.role = Role::Metadata;
            }
            Note::Chunked
            | Note::Axis
            | Note::Filter
            | Note::Conversion
            | Note::Chunk
            | Note::Transfer
            | Note::Shared => {
                let (open, address) = self.subject(lane, rest)?;
                let slot = self.subjects.slot(open, address);
                self.dataset_note(lane, slot, note, rest)?;
            }
        }
        Some(())
    }

    fn dataset_note(&mut self, lane: u32, slot: u32, note: Note, rest: &mut Unpacker<'_>) -> Option<()> {
        match note {
            Note::Chunked => {
                let chunks = self.subjects.chunks(slot);
                (chunks.element_bytes, chunks.cache_bytes) = (bytes(rest)?, u64::from_be_bytes(rest.take()?));
                chunks.filters.clear();
                chunks.touches.push(None);
            }
            Note::Axis => {
                let axis = small(rest).filter(|&axis| axis < MOST_AXES)?;
                let (dim, side) = (u64::from_be_bytes(rest.take()?), bytes(rest)?);
                let chunks = self.subjects.chunks(slot);
                for (values, value) in [(&mut chunks.shape, dim), (&mut chunks.chunk, side.max(1))] {
                    values.resize(axis, 1);
                    values.push(value);
                }
            }
            Note::Filter => {
                let filter = (u32::from_be_bytes(rest.take()?) as u16, self.text(lane, rest)?);
                self.subjects.chunks(slot).filters.push(filter);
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
                if role != Role::Independent || call.role == Role::Local {
                    call.role = role;
                }
            }
            Note::Shared => {
                let (rank, count) = (self.trace.lanes[lane as usize].rank, bytes(rest)?);
                let shared = self.subjects.chunks(slot).shared.entry(rank).or_default();
                *shared = plausible(*shared + count);
            }
            _ => {
                let touch = (u64::from_be_bytes(rest.take()?), *CHUNK_USES.get(small(rest)?)?);
                self.subjects.chunks(slot).touches.push(Some(touch));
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
