//! Writes to a parallel file, in which each rank has elements of its own.

mod fill;
mod filtered;
mod piece;
mod replicated;
mod stored;
mod strips;
mod travelling;
mod unfiltered;
mod values;

use std::collections::BTreeMap;

pub(super) use self::fill::Filling;
use self::filtered::{Share, Writing};
use self::piece::Packer;
pub(crate) use self::stored::GivenChunk;
pub(crate) use self::travelling::Parcel;
use super::dataset::{State, Storage};
use super::memory::{Source, Worker};
use super::plan::{Part, Plan, coords_in, offset_in};
use super::transfer::plan_of;
use super::{Dataset, DatasetRef};
use crate::Result;
use crate::format::fill::Allocate;
use crate::format::{Dims, Region, Type};
use crate::ranks::Peers;
use crate::store::Overwrite;

/// How the ranks can write to a dataset.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Sharing {
    Contiguous,
    Chunked,
    Filtered,
    External,
    /// Only all together, and by way of all, since the elements are or point to metadata.
    Replicated,
    /// Not at all.
    Virtual,
}

/// One of the selections that a rank writes in a call, with its elements.
struct Patch<'a> {
    plan: Plan,
    packer: Packer<'a>,
}

/// What a patch has in one block.
struct Fragment<'a> {
    number: u64,
    part: Part<'a>,
    packer: &'a Packer<'a>,
}

/// A dataset, cut into numbered blocks of one shape.
#[derive(Clone)]
struct Grid {
    dims: Dims,
    shape: Dims,
    /// How many blocks there are along each axis.
    counts: Dims,
}

impl Grid {
    fn new(dims: &[u64], shape: Dims) -> Self {
        let counts = dims.iter().zip(&shape).map(|(dim, side)| dim.div_ceil(*side)).collect();
        Self { dims: dims.into(), shape, counts }
    }

    /// A block's place in the grid.
    fn block(&self, number: u64) -> Dims {
        coords_in(&self.counts, number)
    }

    /// The number of elements in a block.
    fn block_count(&self) -> u64 {
        self.shape.iter().product()
    }

    /// How many of them are inside the dataset.
    fn count_inside(&self, block: &[u64]) -> u64 {
        (0..block.len())
            .map(|axis| self.shape[axis].min(self.dims[axis] - block[axis] * self.shape[axis]))
            .product()
    }

    /// What `patches` have in each block, by ascending number and then in their own order.
    fn fragments<'a>(&'a self, patches: &'a [Patch<'a>]) -> Result<Vec<Fragment<'a>>> {
        let mut fragments = Vec::new();
        for Patch { plan, packer } in patches {
            plan.for_each_chunk(&self.dims, &self.shape, &mut |block, part| {
                fragments.push(Fragment {
                    number: offset_in(&self.counts, block.iter().copied()),
                    part,
                    packer,
                });
                Ok(())
            })?;
        }
        fragments.sort_by_key(|fragment| fragment.number);
        Ok(fragments)
    }
}

impl Dataset {
    pub fn sharing(&self) -> Sharing {
        self.sharing_of(&self.state.read())
    }

    fn sharing_of(&self, state: &State) -> Sharing {
        match state.storage {
            Storage::Virtual(_) => Sharing::Virtual,
            _ if self.overwrite == Overwrite::AtCommit => Sharing::Replicated,
            Storage::Compact(_) => Sharing::Replicated,
            Storage::External(_) => Sharing::External,
            Storage::Contiguous(_) => Sharing::Contiguous,
            Storage::Chunked(_) if self.stages.is_empty() => Sharing::Chunked,
            Storage::Chunked(_) => Sharing::Filtered,
        }
    }

    /// Whether the ranks write straight to its storage, which must therefore have its place beforehand.
    pub(super) fn is_written_in_place(&self) -> bool {
        self.stages.is_empty() && self.overwrite == Overwrite::InPlace
    }
}

impl DatasetRef<'_> {
    /// Whether a serial writer has left some of the space unallocated that the ranks need.
    pub fn lacks_storage(self) -> Result<bool> {
        let state = self.state.read();
        match &state.storage {
            _ if !self.is_written_in_place() || state.space.count() == 0 => Ok(false),
            Storage::Contiguous(address) => Ok(address.is_none()),
            Storage::Chunked(chunks) if self.fill.allocate != Allocate::AtCreation => {
                let needed: u64 = Grid::new(&state.space.dims, chunks.shape().into()).counts.iter().product();
                drop(state);
                Ok((self.chunks()?.len() as u64) < needed)
            }
            _ => Ok(false),
        }
    }

    /// Allocates that space. All ranks call it.
    pub fn complete_storage(self) -> Result<()> {
        self.host.call(&mut || self.allocate_storage(&mut self.state.write()))
    }

    fn allocate_storage(self, State { space, storage, .. }: &mut State) -> Result<()> {
        match storage {
            Storage::Contiguous(address) if address.is_none() => {
                self.allocate_contiguous(address, space, true)
            }
            Storage::Chunked(chunks) => chunks.allocate_missing(self, &space.dims),
            _ => Ok(()),
        }
    }

    /// Writes this rank's elements to their regions: alone, or `together` with all others inside a collective call.
    /// `memory` is their type.
    pub fn write_share(
        self,
        peers: &Peers,
        boxes: &[(&Region, Source)],
        memory: &Type,
        together: bool,
    ) -> Result<()> {
        match self.sharing() {
            Sharing::Replicated if together => {
                return self.host.call(&mut || self.write_replicated(peers, boxes, memory));
            }
            Sharing::Replicated => {
                return Err(invalid!("one rank cannot write to it alone: pass a collective transfer list"));
            }
            _ => {}
        }
        let count = boxes.iter().map(|(_, source)| source.len()).sum();
        self.trace_transfer((0, count), boxes.iter().all(|(_, source)| source.plan.is_copy()), memory);
        self.host.call(&mut || {
            let state = &mut *self.state.write();
            let (mut patches, mut worker) = (Vec::with_capacity(boxes.len()), Worker::new(self.scope));
            for &(region, source) in boxes {
                if let Some(plan) = plan_of(self.scope, region, &state.space, source.len())? {
                    patches.push(Patch { plan, packer: Packer::new(source, &mut worker)? });
                }
            }
            self.scope.poisoning_on_panic(|| match self.sharing_of(state) {
                Sharing::Filtered => self.write_filtered(peers, state, &patches, together),
                Sharing::Contiguous | Sharing::Chunked if together => {
                    self.write_unfiltered_together(peers, state, &patches)
                }
                Sharing::Contiguous | Sharing::Chunked => self.write_unfiltered_alone(peers, state, &patches),
                Sharing::Virtual => Err(unsupported!("in a parallel file, write to its sources instead")),
                Sharing::External | Sharing::Replicated => {
                    patches.iter().try_for_each(|it| self.write_stored(state, &it.plan, it.packer.source))
                }
            })
        })
    }

    fn write_filtered(
        self,
        peers: &Peers,
        state: &mut State,
        patches: &[Patch],
        together: bool,
    ) -> Result<()> {
        let (Storage::Chunked(chunks), mut worker) = (&mut state.storage, Worker::new(self.scope)) else {
            return Ok(());
        };
        let grid = &Grid::new(&state.space.dims, chunks.shape().into());
        let fragments = grid.fragments(patches)?;
        if together {
            let shares =
                fragments.chunk_by(|a, b| a.number == b.number).map(|it| (it[0].number, Share::Selected(it)));
            return Writing { dataset: self, peers, chunks, grid, shares: shares.collect() }.run();
        }
        chunks.prepare_change(self.scope)?;
        let count: usize = patches.iter().map(|it| it.packer.source.len()).sum();
        peers.held.lock().check_room(count.saturating_mul(self.ty.size))?;
        let mut pieces = BTreeMap::new();
        for Fragment { number, part, packer } in &fragments {
            packer.pack(*number, part, pieces.entry(*number).or_default(), &mut worker)?;
        }
        if pieces.is_empty() { Ok(()) } else { peers.held.lock().add(self.scope.owner, pieces) }
    }

    #[inline]
    pub(super) fn check_no_held_writes(self) -> Result<()> {
        self.scope.writers().check_may_read(self.scope.owner)
    }

    /// Stores what any rank holds for this dataset. All ranks call it.
    pub fn store_held(self, peers: &Peers) -> Result<()> {
        self.host.call(&mut || {
            let State { space, storage: Storage::Chunked(chunks), .. } = &mut *self.state.write() else {
                return Ok(());
            };
            let held = peers.held.lock().take(self.scope.owner);
            let shares = held.into_iter().map(|(number, pieces)| (number, Share::Packed(pieces))).collect();
            let grid = &Grid::new(&space.dims, chunks.shape().into());
            Writing { dataset: self, peers, chunks, grid, shares }.run()
        })
    }
}
