//! Writes to a parallel file, in which each rank has elements of its own.

mod filtered;
mod piece;
mod unfiltered;
mod values;

use std::collections::BTreeMap;

use self::filtered::{Share, Writing};
use self::piece::Packer;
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
    /// Only all together and with the same values, since the elements are or point to metadata.
    Replicated,
    /// Not at all.
    Virtual,
}

/// A dataset, cut into numbered blocks of one shape.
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

    /// What `plan` has in each block, by ascending number.
    fn parts<'a>(&'a self, plan: Option<&'a Plan>) -> Result<Vec<(u64, Part<'a>)>> {
        let mut parts = Vec::new();
        let mut add = |block: &Dims, part| {
            parts.push((offset_in(&self.counts, block.iter().copied()), part));
            Ok(())
        };
        plan.map_or(Ok(()), |plan| plan.for_each_chunk(&self.dims, &self.shape, &mut add)).map(|()| parts)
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

    /// Writes this rank's elements of `region`: alone, or `together` with all others inside a collective call.
    pub fn write_share(
        self,
        peers: &Peers,
        region: &Region,
        (source, memory): (Source, &Type),
        together: bool,
    ) -> Result<()> {
        self.trace_transfer((0, source.len()), source.plan.is_copy(), memory);
        self.host.call(&mut || {
            let state = &mut *self.state.write();
            let plan = plan_of(self.scope, region, &state.space, source.len())?;
            plan.iter().for_each(|plan| self.trace_selection(plan, &state.space));
            self.scope.poisoning_on_panic(|| match (self.sharing_of(state), &plan) {
                (Sharing::Filtered, _) => self.write_filtered(peers, state, plan.as_ref(), source, together),
                (Sharing::Contiguous | Sharing::Chunked, _) if together => {
                    self.write_unfiltered_together(peers, state, plan.as_ref(), source)
                }
                (Sharing::Virtual, _) => {
                    Err(unsupported!("in a parallel file, write to its sources instead"))
                }
                (_, None) => Ok(()),
                (Sharing::Contiguous | Sharing::Chunked, Some(plan)) => {
                    self.write_unfiltered_alone(state, plan, source)
                }
                (Sharing::External | Sharing::Replicated, Some(plan)) => {
                    self.write_stored(state, plan, source)
                }
            })
        })
    }

    fn write_filtered(
        self,
        peers: &Peers,
        state: &mut State,
        plan: Option<&Plan>,
        source: Source,
        together: bool,
    ) -> Result<()> {
        let (Storage::Chunked(chunks), mut worker) = (&mut state.storage, Worker::new(self.scope)) else {
            return Ok(());
        };
        let grid = &Grid::new(&state.space.dims, chunks.shape().into());
        let (parts, packer) = (grid.parts(plan)?, Packer::new(source, &mut worker)?);
        if together {
            let shares = parts.into_iter().map(|(number, part)| (number, Share::Selected(part, &packer)));
            return Writing { dataset: self, peers, chunks, grid, shares: shares.collect() }.run();
        }
        chunks.prepare_change(self.scope)?;
        peers.held.lock().check_room(source.len().saturating_mul(self.ty.size))?;
        let mut pieces = BTreeMap::new();
        for (number, part) in &parts {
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
