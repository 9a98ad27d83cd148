//! Writing to storage that has its place already: straight from each rank, or by way of an owner of each block.

use std::collections::BTreeMap;
use std::ops::Range;

use h5glass_observe::ChunkUse;
use h5glass_vfd::Cause;

use super::super::DatasetRef;
use super::super::chunked::Chunks;
use super::super::dataset::{State, Storage};
use super::super::memory::{Source, Worker};
use super::super::plan::Part;
use super::super::sieve::{self, InFile, Old};
use super::piece::{Assembly, assemble};
use super::strips::Strips;
use super::{Fragment, Grid, Patch};
use crate::Result;
use crate::format::datatype::Class;
use crate::format::{Address, Region};
use crate::ranks::{Needs, Peers, Role, Step};
use crate::store::Overwrite;

/// An owner receives about this many bytes in one round: few enough to stay in the processor's cache.
const ROUND_LEN: u64 = 2 << 20;

/// Requests shorter than this cost more than sending their bytes to another rank does.
const SHORT_REQUEST_LEN: u64 = 32 << 10;

/// So few requests are made as they are, however short.
const FEW_REQUESTS: u64 = 8;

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

/// Who writes a block, and when. Each rank owns an equal run of the blocks that the call concerns, and all that the
/// ranks have for one block comes in one round, so that it is written once.
struct Rota {
    first: u64,
    blocks_per_round: u64,
    blocks_per_owner: u64,
}

impl Rota {
    fn new(first: u64, last: u64, block_len: u64, owners: usize) -> Self {
        let blocks_per_owner = (last.saturating_sub(first) + 1).div_ceil(owners as u64);
        Self { first, blocks_per_round: (ROUND_LEN / block_len).max(1), blocks_per_owner }
    }

    fn owner(&self, number: u64) -> usize {
        ((number - self.first) / self.blocks_per_owner) as usize
    }

    fn round(&self, number: u64) -> u64 {
        (number - self.first) % self.blocks_per_owner / self.blocks_per_round
    }

    /// Those of `blocks`, which are sorted by their rounds, that come in `round`.
    fn blocks_in<'b, 'f>(&self, round: u64, blocks: &'b [&'f [Fragment<'f>]]) -> &'b [&'f [Fragment<'f>]] {
        let before = |round: u64| blocks.partition_point(|block| self.round(block[0].number) < round);
        &blocks[before(round)..before(round + 1)]
    }
}

#[derive(Clone)]
enum Layout<'a> {
    Contiguous(Address, Strips),
    Chunked(&'a Chunks, Grid),
}

/// The blocks of a contiguous or unfiltered chunked dataset.
struct Blocks<'a> {
    dataset: DatasetRef<'a>,
    dims: &'a [u64],
    layout: Layout<'a>,
    /// Whether no other rank writes from this one's first block to its last, so that gaps can be written back.
    are_own: bool,
}

impl<'a> Blocks<'a> {
    fn new(dataset: DatasetRef<'a>, state: &'a State, peers: &Peers) -> Self {
        let (dims, size) = (&state.space.dims, dataset.ty.size as u64);
        let strips = |address: Address| {
            let offset = address.get().map_or(0, |address| dataset.scope.base() + address.0);
            Layout::Contiguous(address, Strips::new(offset, state.space.count(), size, peers.stripe))
        };
        let layout = match &state.storage {
            Storage::Chunked(chunks) => Layout::Chunked(chunks, Grid::new(dims, chunks.shape().into())),
            Storage::Contiguous(address) => strips(*address),
            _ => strips(Address::NONE),
        };
        Self { dataset, dims, layout, are_own: false }
    }

    fn element_len(&self) -> u64 {
        self.dataset.ty.size as u64
    }

    fn block_len(&self) -> u64 {
        match &self.layout {
            Layout::Contiguous(_, strips) => strips.len,
            Layout::Chunked(_, grid) => grid.block_count() * self.element_len(),
        }
    }

    /// The bytes of a block in its container, which is the chunk or the whole dataset.
    fn bytes(&self, number: u64) -> Range<u64> {
        match &self.layout {
            Layout::Contiguous(_, strips) => strips.bytes(number),
            Layout::Chunked(..) => 0..self.block_len(),
        }
    }

    /// The address of a block's container.
    fn address(&self, number: u64) -> Result<Option<Address>> {
        match &self.layout {
            Layout::Contiguous(address, _) => Ok(address.get()),
            Layout::Chunked(chunks, grid) => {
                Ok(chunks.look_up(self.dataset.scope, &grid.block(number))?.map(|it| it.address))
            }
        }
    }

    fn placed(&self, number: u64) -> Result<Address> {
        self.address(number)?.ok_or_else(|| {
            invalid!(
                "it has no space there yet, which takes all ranks: write collectively, or open it by name"
            )
        })
    }

    /// What `patches` have in each block, by ascending number and then in their own order.
    fn fragments<'p>(&'p self, patches: &'p [Patch<'p>]) -> Result<Vec<Fragment<'p>>> {
        let strips = match &self.layout {
            Layout::Contiguous(_, strips) => strips,
            Layout::Chunked(_, grid) => return grid.fragments(patches),
        };
        let mut fragments = Vec::new();
        for Patch { plan, packer } in patches {
            let cut = strips.cut(&plan.within(self.dims, None))?.into_iter();
            fragments.extend(cut.map(|(number, spans)| Fragment {
                number,
                part: Part::Runs(spans.into()),
                packer,
            }));
        }
        fragments.sort_by_key(|fragment| fragment.number);
        Ok(fragments)
    }

    /// Whether all that this rank has for one block is a single part, which fills it exactly.
    fn is_whole(&self, block: &[Fragment]) -> bool {
        let [Fragment { number, part, packer }] = block else { return false };
        let bytes = self.bytes(*number);
        part.count() * self.element_len() == bytes.end - bytes.start && !packer.source.plan.needs_background()
    }

    /// Whether `blocks` would take many short requests.
    fn are_scattered(&self, blocks: &[&[Fragment]]) -> Result<bool> {
        let (mut extra, mut count) = (0, 0);
        for block in blocks.iter().filter(|block| !self.is_whole(block)) {
            for Fragment { part, .. } in *block {
                (extra, count) = (extra + requests(part)?, count + part.count());
            }
            extra -= 1;
        }
        Ok(extra > FEW_REQUESTS && count * self.element_len() / extra < SHORT_REQUEST_LEN)
    }

    fn write_part(&self, address: Address, part: &Part, source: Source, worker: &mut Worker) -> Result<()> {
        let (max_gap, kept) = if self.are_own { (SHORT_REQUEST_LEN, Old::Needed) } else { (0, Old::Shared) };
        let old = if source.plan.needs_background() { kept } else { Old::Ignored };
        let stored = InFile { scope: self.dataset.scope, address, overwrite: Overwrite::InPlace };
        sieve::write_across(max_gap, &stored, part, source, old, worker)
    }

    fn write_directly<'p>(&self, fragments: impl Iterator<Item = &'p Fragment<'p>>) -> Result<()> {
        let mut worker = Worker::new(self.dataset.scope);
        let placed = fragments.map(|fragment| Ok((self.placed(fragment.number)?, fragment)));
        for (address, Fragment { number, part, packer }) in placed.collect::<Result<Vec<_>>>()? {
            if let Layout::Chunked(_, grid) = &self.layout {
                self.dataset.touched(&grid.block(*number), ChunkUse::Direct);
            }
            self.write_part(address, part, packer.source, &mut worker)?;
        }
        Ok(())
    }

    /// Writes all of a rank's selection, with the longest requests that it allows.
    fn write_patches(&self, patches: &[Patch]) -> Result<()> {
        if let Layout::Chunked(_, grid) = &self.layout {
            return self.write_directly(grid.fragments(patches)?.iter());
        }
        let mut worker = Worker::new(self.dataset.scope);
        patches.iter().try_for_each(|Patch { plan, packer }| {
            self.write_part(self.placed(0)?, &plan.within(self.dims, None), packer.source, &mut worker)
        })
    }

    /// Sends `blocks` to their owners, each of which writes a block in one request.
    fn write_by_owners(&self, peers: &Peers, rota: &Rota, mut blocks: Vec<&[Fragment]>) -> Result<()> {
        let (scope, mut window) = (self.dataset.scope, Vec::new());
        let round_of = |block: &[Fragment]| rota.round(block[0].number);
        blocks.sort_by_key(|block| round_of(block));
        let (own, foreign): (Vec<_>, Vec<_>) =
            blocks.iter().partition(|it| rota.owner(it[0].number) == peers.rank());
        let mut rounds = blocks.iter().map(|block| round_of(block)).peekable();
        let pack = |round: Option<u64>| {
            let (mut parcels, mut worker) = (BTreeMap::<usize, Vec<u8>>::new(), Worker::new(scope));
            for it in round.map_or(&[][..], |round| rota.blocks_in(round, &foreign)).iter().copied().flatten()
            {
                it.packer.pack(
                    it.number,
                    &it.part,
                    parcels.entry(rota.owner(it.number)).or_default(),
                    &mut worker,
                )?;
            }
            Ok::<_, crate::Error>(Vec::from_iter(parcels))
        };
        let mut next = peers.least(rounds.peek().copied())?;
        let mut parcels = pack(next)?;
        while let Some(round) = next {
            while rounds.next_if_eq(&round).is_some() {}
            next = peers.least(rounds.peek().copied())?;
            let received = peers.exchange(parcels)?;
            // Writers of one file wait for each other, so half of them prepare the next round first.
            let early = peers.rank().is_multiple_of(2).then(|| pack(next)).transpose()?;
            let own = (peers.rank(), rota.blocks_in(round, &own));
            for (number, assembly) in assemble(&received, own, self.dataset.ty.size) {
                self.write_assembled(number, &assembly, &mut window)?;
            }
            drop(received);
            parcels = early.map_or_else(|| pack(next), Ok)?;
        }
        Ok(())
    }

    fn write_assembled(&self, number: u64, assembly: &Assembly, window: &mut Vec<u8>) -> Result<()> {
        let (scope, container, (range, replaced)) =
            (self.dataset.scope, self.placed(number)?, assembly.extent()?);
        let (start, end) = (range.start * self.element_len(), range.end * self.element_len());
        if replaced == range.end - range.start {
            window.resize((end - start) as usize, 0);
        } else {
            window.clear();
            scope.read_raw_onto(container.plus(start), end - start, window, Cause::ReadModifyWrite)?;
        }
        assembly.apply(window, range.start, &mut Worker::new(scope))?;
        let own = self.bytes(number);
        let own = own.start.max(start)..own.end.min(end);
        let bytes = &window[(own.start - start) as usize..(own.end - start) as usize];
        scope.write_raw(container.plus(own.start), bytes, Cause::UserData, Overwrite::InPlace)
    }

    /// Votes on how to write, and does so. Returns `false`, with nothing written, if any rank lacks space.
    fn write_after_vote(&self, peers: &Peers, patches: &[Patch]) -> Result<bool> {
        let fragments = self.fragments(patches)?;
        let blocks: Vec<_> = fragments.chunk_by(|a, b| a.number == b.number).collect();
        let mut lacks_space = false;
        for block in &blocks {
            lacks_space = lacks_space || self.address(block[0].number)?.is_none();
        }
        // Ranks that set different members of the same elements must take turns too.
        let needs_owners = patches.iter().any(|it| it.packer.source.plan.needs_background())
            || self.are_scattered(&blocks)?;
        let reach =
            blocks.first().zip(blocks.last()).map(|(first, last)| first[0].number..last[0].number + 1);
        let (whole, partial): (Vec<_>, Vec<_>) = blocks.into_iter().partition(|block| self.is_whole(block));
        let (first, last) = (partial.first(), partial.last());
        let (first, last) = (first.map_or(u64::MAX, |it| it[0].number), last.map_or(0, |it| it[0].number));
        let mut votes = [lacks_space.into(), needs_owners.into(), 0, !first, last];
        if peers.any(lacks_space || needs_owners)? {
            let taken = peers.most_below(reach.as_ref().map_or(0, |reach| reach.end))?;
            votes[2] = reach.is_some_and(|reach| reach.start < taken).into();
            peers.most(&mut votes)?;
        }
        let _own = peers.take_role(Role::Own);
        match votes {
            [1, ..] => return Ok(false),
            [_, 0, ..] if matches!(self.layout, Layout::Chunked(..)) => {
                self.write_directly(fragments.iter())?
            }
            [_, 0, ..] => self.write_patches(patches)?,
            // The ranks' blocks follow one another. Stripes are better written once, by way of owners.
            [_, _, 0, ..] if peers.stripe.is_none() => {
                Self { are_own: true, layout: self.layout.clone(), ..*self }.write_patches(patches)?
            }
            [.., not_first, last] => {
                // Whole blocks go first, so that no owner reads one while it is written.
                self.write_directly(whole.into_iter().flatten())?;
                let rota = Rota::new(!not_first, last, self.block_len(), peers.size());
                self.write_by_owners(peers, &rota, partial)?;
            }
        }
        Ok(true)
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

    pub(super) fn write_unfiltered_alone(
        self,
        peers: &Peers,
        state: &State,
        patches: &[Patch],
    ) -> Result<()> {
        Blocks::new(self, state, peers).write_patches(patches)
    }

    pub(super) fn write_unfiltered_together(
        self,
        peers: &Peers,
        state: &mut State,
        patches: &[Patch],
    ) -> Result<()> {
        if peers.needs() == Needs::Nothing {
            let _own = peers.take_role(Role::Own);
            return self.write_unfiltered_alone(peers, state, patches);
        }
        if Blocks::new(self, state, peers).write_after_vote(peers, patches)? {
            return Ok(());
        }
        self.allocate_storage(state)?;
        peers.reach(Step::Written)?;
        let is_written = Blocks::new(self, state, peers).write_after_vote(peers, patches)?;
        if is_written { Ok(()) } else { Err(corrupt!("some of its elements can be given no space")) }
    }
}
