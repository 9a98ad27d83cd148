//! Writing to storage that has its place already: straight from each rank, or by way of an owner of each block.

use std::collections::BTreeMap;

use h5glass_observe::ChunkUse;
use h5glass_vfd::Cause;

use super::super::DatasetRef;
use super::super::dataset::{State, Storage};
use super::super::memory::{Source, Worker};
use super::super::plan::{Part, Plan, offset_in};
use super::super::sieve::{self, InFile, Old};
use super::Grid;
use super::piece::{Packer, assemble};
use crate::Result;
use crate::format::datatype::Class;
use crate::format::{Address, Dims, Region};
use crate::ranks::{Needs, Peers, Role};
use crate::store::Overwrite;

/// A contiguous dataset is shared out in blocks of about this many bytes.
const BLOCK_LEN: u64 = 1 << 20;

/// A rank sends about this many bytes in one round: few enough to stay in the processor's cache.
const ROUND_LEN: usize = 2 << 20;

/// Requests shorter than this cost more than sending their bytes to another rank does.
const SHORT_REQUEST_LEN: u64 = 32 << 10;

/// So few requests are made as they are, however short.
const FEW_REQUESTS: u64 = 8;

/// The shape of about `count` elements that follow one another in an array of shape `dims`.
fn slab(dims: &[u64], mut count: u64) -> Dims {
    let mut shape = Dims::from_slice(dims);
    for side in shape.iter_mut().rev() {
        let dim = (*side).max(1);
        (*side, count) = (dim.min(count.max(1)), count / dim);
    }
    shape
}

/// How many runs of adjacent elements `part` has.
fn requests(part: &Part) -> Result<u64> {
    let (mut count, mut end) = (0, None);
    part.for_each_span(&mut |span| {
        count += span.count - u64::from(end == Some(span.file));
        end = Some(span.end());
        Ok(())
    })?;
    Ok(count)
}

/// The blocks of a contiguous or unfiltered chunked dataset.
struct Blocks<'a> {
    dataset: DatasetRef<'a>,
    state: &'a State,
    grid: Grid,
}

impl<'a> Blocks<'a> {
    fn new(dataset: DatasetRef<'a>, state: &'a State) -> Self {
        let dims = &state.space.dims;
        let shape = match &state.storage {
            Storage::Chunked(chunks) => chunks.shape().into(),
            _ => slab(dims, BLOCK_LEN / dataset.ty.size as u64),
        };
        Self { dataset, state, grid: Grid::new(dims, shape) }
    }

    fn address(&self, number: u64) -> Result<Option<Address>> {
        let (block, dims) = (self.grid.block(number), &self.state.space.dims);
        match &self.state.storage {
            Storage::Chunked(chunks) => Ok(chunks.look_up(self.dataset.scope, &block)?.map(|it| it.address)),
            Storage::Contiguous(address) => {
                let first = offset_in(dims, block.iter().zip(&self.grid.shape).map(|(at, side)| at * side));
                Ok(address.get().map(|address| address.plus(first * self.dataset.ty.size as u64)))
            }
            _ => Ok(None),
        }
    }

    fn placed(&self, number: u64) -> Result<Address> {
        self.address(number)?.ok_or_else(|| {
            invalid!(
                "it has no space there yet, which takes all ranks: write collectively, or open it by name"
            )
        })
    }

    fn lack_any(&self, parts: &[(u64, Part)]) -> Result<bool> {
        parts.iter().try_fold(false, |lacks, (number, _)| Ok(lacks || self.address(*number)?.is_none()))
    }

    /// Whether `parts` would take many short requests.
    fn are_scattered(&self, parts: &[(u64, Part)]) -> Result<bool> {
        let (mut extra, mut count) = (0, 0);
        for (_, part) in parts.iter().filter(|(_, part)| part.count() < self.grid.block_count()) {
            (extra, count) = (extra + requests(part)? - 1, count + part.count());
        }
        Ok(extra > FEW_REQUESTS && count * self.dataset.ty.size as u64 / extra < SHORT_REQUEST_LEN)
    }

    fn write_directly<'p>(
        &self,
        parts: impl IntoIterator<Item = &'p (u64, Part<'p>)>,
        source: Source,
    ) -> Result<()> {
        let (scope, mut worker) = (self.dataset.scope, Worker::new(self.dataset.scope));
        let old = if source.plan.needs_background() { Old::Shared } else { Old::Ignored };
        let placed = parts.into_iter().map(|(number, part)| Ok((*number, self.placed(*number)?, part)));
        for (number, address, part) in placed.collect::<Result<Vec<_>>>()? {
            if let Storage::Chunked(_) = self.state.storage {
                self.dataset.touched(&self.grid.block(number), ChunkUse::Direct);
            }
            let stored = InFile { scope, address, overwrite: Overwrite::InPlace };
            sieve::write(&stored, part, source, old, &mut worker)?;
        }
        Ok(())
    }

    /// Writes all of a rank's selection, with the longest requests that it allows.
    fn write_plan(&self, plan: &Plan, parts: &[(u64, Part)], source: Source) -> Result<()> {
        match self.state.storage {
            Storage::Contiguous(_) => {
                self.write_directly([&(0, plan.within(&self.state.space.dims, None))], source)
            }
            _ => self.write_directly(parts, source),
        }
    }

    /// Sends `parts` to the owners of their blocks, each of which writes a block in one request.
    fn write_by_owners(&self, peers: &Peers, parts: &[&(u64, Part)], source: Source) -> Result<()> {
        let (scope, size) = (self.dataset.scope, self.dataset.ty.size);
        let (mut worker, mut window) = (Worker::new(scope), Vec::new());
        let (packer, mut rest) = (Packer::new(source, &mut worker)?, parts.iter().peekable());
        while peers.any(rest.peek().is_some())? {
            let (mut parcels, mut sent) = (BTreeMap::<usize, Vec<u8>>::new(), 0);
            while let Some((number, part)) = rest.next_if(|_| sent < ROUND_LEN) {
                let parcel = parcels.entry((number % peers.size() as u64) as usize).or_default();
                let before = parcel.len();
                packer.pack(*number, part, parcel, &mut worker)?;
                sent += parcel.len() - before;
            }
            let received = peers.exchange(parcels.into_iter().collect())?;
            for (number, assembly) in assemble(&received, size) {
                let (range, replaced) = assembly.extent();
                let start = self.placed(number)?.plus(range.start * size as u64);
                let len = (range.end - range.start) * size as u64;
                if replaced == range.end - range.start {
                    window.resize(len as usize, 0);
                } else {
                    window.clear();
                    scope.read_raw_onto(start, len, &mut window, Cause::ReadModifyWrite)?;
                }
                assembly.apply(&mut window, range.start);
                scope.write_raw(start, &window, Cause::UserData, Overwrite::InPlace)?;
            }
        }
        Ok(())
    }
}

impl DatasetRef<'_> {
    /// Whether a glance shows that this rank can write `region` straight, and so needs no vote on that.
    pub fn is_plain_share(self, region: &Region) -> bool {
        let is_few_runs = match region {
            Region::None | Region::All => true,
            Region::Regular(axes) => {
                let rows = axes.iter().rev().skip(1).fold(1, |rows, axis| axis.block.saturating_mul(rows));
                rows <= FEW_REQUESTS && axes.iter().all(|axis| axis.count == 1)
            }
            Region::Points { .. } | Region::Blocks { .. } => false,
        };
        is_few_runs
            && matches!(self.ty.class, Class::Integer { .. } | Class::Float(_))
            && matches!(self.state.read().storage, Storage::Contiguous(address) if !address.is_none())
    }

    pub(super) fn write_unfiltered_alone(self, state: &State, plan: &Plan, source: Source) -> Result<()> {
        let blocks = Blocks::new(self, state);
        blocks.write_plan(plan, &blocks.grid.parts(Some(plan))?, source)
    }

    pub(super) fn write_unfiltered_together(
        self,
        peers: &Peers,
        state: &mut State,
        plan: Option<&Plan>,
        source: Source,
    ) -> Result<()> {
        if peers.needs() == Needs::Nothing {
            let _own = peers.take_role(Role::Own);
            return plan.map_or(Ok(()), |plan| Blocks::new(self, state).write_plan(plan, &[], source));
        }
        let Blocks { grid, .. } = Blocks::new(self, state);
        let (parts, blocks) = (grid.parts(plan)?, Blocks::new(self, state));
        // Ranks that set different members of the same elements must take turns too.
        let needs_owners = source.plan.needs_background() || blocks.are_scattered(&parts)?;
        let own = [blocks.lack_any(&parts)?, needs_owners];
        let votes = if peers.any(own.contains(&true))? { peers.any_of(own)? } else { own.into() };
        if votes[0] {
            self.allocate_storage(state)?;
            peers.reach(crate::ranks::Step::Written)?;
        }
        let (blocks, _own) = (Blocks::new(self, state), peers.take_role(Role::Own));
        if !votes[1] {
            return plan.map_or(Ok(()), |plan| blocks.write_plan(plan, &parts, source));
        }
        // Whole blocks go first, so that no owner reads one while it is written.
        let is_whole =
            |(_, part): &&(u64, Part)| part.count() == grid.block_count() && !source.plan.needs_background();
        let (whole, partial): (Vec<_>, Vec<_>) = parts.iter().partition(is_whole);
        blocks.write_directly(whole, source)?;
        blocks.write_by_owners(peers, &partial, source)
    }
}
