//! Changing a chunked dataset's shape, and giving all its chunks space at once.

use std::ops::Range;
use std::sync::Arc;

use h5glass_vfd::{Cause, Flavor};

use super::super::convert::free_heap_objects;
use super::super::plan::{for_each_in, offset_in};
use super::super::shares::Filling;
use super::super::{Dataset, DatasetRef};
use super::cache::CachedChunk;
use super::{Chunks, StoredChunk};
use crate::format::dataspace::product;
use crate::format::fill::Allocate;
use crate::format::layout::IndexKind;
use crate::format::{Address, Dims, Space};
use crate::heap::GlobalHeap;
use crate::ranks::{Peers, Role, Step};
use crate::store::{Overwrite, Scope};
use crate::{Result, limits};

/// Up to this many chunks are looked up one by one. For more, the index is walked.
const MAX_LOOK_UPS: u64 = 1 << 14;

type Boxes = Vec<Vec<Range<u64>>>;

/// Disjoint boxes that together hold what is inside `outer` and outside `inner`.
fn between(inner: &[u64], outer: &[u64]) -> Boxes {
    let slab = |split: usize| {
        let range = |axis: usize| match axis.cmp(&split) {
            std::cmp::Ordering::Less => 0..inner[axis].min(outer[axis]),
            std::cmp::Ordering::Equal => inner[axis]..outer[axis],
            std::cmp::Ordering::Greater => 0..outer[axis],
        };
        (0..outer.len()).map(range).collect()
    };
    (0..outer.len()).filter(|&axis| inner[axis] < outer[axis]).map(slab).collect()
}

fn is_in(boxes: &Boxes, chunk: &[u64]) -> bool {
    boxes.iter().any(|ranges| ranges.iter().zip(chunk).all(|(range, at)| range.contains(at)))
}

impl Chunks {
    pub(super) fn grid(&self, dims: &[u64]) -> Dims {
        dims.iter().zip(self.shape()).map(|(dim, chunk)| dim.div_ceil(*chunk)).collect()
    }

    pub(super) fn is_implicit(&self) -> bool {
        self.index.chunking.index == IndexKind::Implicit
    }

    /// The stored chunks inside `boxes`.
    fn stored_in(&self, scope: Scope, boxes: &Boxes) -> Result<Vec<(Dims, StoredChunk)>> {
        let volume =
            |ranges: &Vec<Range<u64>>| product(&ranges.iter().map(|it| it.end - it.start).collect::<Dims>());
        let (_hold, mut found) = (scope.read()?, Vec::new());
        if boxes.iter().all(|ranges| volume(ranges).is_some_and(|count| count <= MAX_LOOK_UPS)) {
            let look_up = &mut |chunk: &[u64]| {
                self.index.get(scope, chunk).map(|it| found.extend(it.map(|it| (chunk.into(), it))))
            };
            boxes.iter().try_for_each(|ranges| for_each_in(ranges, look_up))?;
        } else {
            let mut listing = limits::Listing::of("chunks");
            let mut note = |chunk: &[u64], stored| {
                listing.add(size_of::<(Dims, StoredChunk)>())?;
                found.extend(is_in(boxes, chunk).then(|| (chunk.into(), stored)));
                Ok(())
            };
            self.index.walk(scope, &mut note, &mut |_, _, _| Ok(()))?;
        }
        Ok(found)
    }

    #[inline]
    pub fn resize(&mut self, dataset: DatasetRef, space: &Space, dims: &[u64]) -> Result<()> {
        let grows_freely = self.edges_are_clean
            && dataset.fill.allocate != Allocate::AtCreation
            && !self.index.chunking.raw_edges
            && !self.is_implicit()
            && dataset.scope.writers().may_act_alone();
        if grows_freely && dims.iter().zip(&space.dims).all(|(new, old)| new >= old) {
            return Ok(());
        }
        self.change_chunks_for(dataset, space, dims)
    }

    fn change_chunks_for(&mut self, dataset: DatasetRef, space: &Space, dims: &[u64]) -> Result<()> {
        self.forget_if_shared(dataset.scope);
        let writers = dataset.scope.writers();
        // A rank that has opened the dataset again knows less than one that has kept it open.
        self.edges_are_clean = writers.any(self.edges_are_clean)?;
        let mut allocates = dataset.fill.allocate == Allocate::AtCreation
            || (writers.share_elements() && dataset.is_written_in_place());
        if allocates {
            self.unwritable.clone().map_or(Ok(()), Err)?;
        }
        allocates |= self.is_implicit();
        if allocates {
            self.spend_on_allocation(&dataset, dims, Some(&space.dims))?;
        }
        if let (IndexKind::Single(_), 0) = (self.index.chunking.index, space.count()) {
            // The header may still have the address of a chunk that libhdf5 has freed.
            dataset.scope.tie(dataset.scope.owner);
            dataset.scope.edit(|| self.store_layout(dataset.scope))?;
        }
        let shrinks = dims.iter().zip(&space.dims).any(|(new, old)| new < old);
        if shrinks || (self.index.chunking.raw_edges && self.chain.is_some()) {
            dataset.scope.tie(dataset.scope.owner);
        }
        // Only bytes that are overwritten in place can be ahead of the last commit.
        let may_be_stale =
            !self.edges_are_clean && self.chain.is_none() && dataset.overwrite == Overwrite::InPlace;
        if shrinks || may_be_stale || (self.index.chunking.raw_edges && self.chain.is_some()) {
            self.reshape_edges(dataset, space, dims, may_be_stale)?;
            self.edges_are_clean = true;
        }
        if let Some(peers) = writers.peers().filter(|_| dataset.is_written_in_place()) {
            self.move_edges(dataset, peers, &space.dims, dims)
                .map_err(|error| dataset.scope.poison(error))?;
        }
        if allocates {
            self.allocate_all(dataset, dims, Some(&space.dims))
                .map_err(|error| dataset.scope.poison(error))?;
        }
        Ok(())
    }

    /// Ranks write straight to the storage. So that a crash leaves nothing beyond the shape of the last commit, the
    /// chunks of that commit which growing from `old` to `dims` opens up move first. The ranks share the copying.
    fn move_edges(&mut self, dataset: DatasetRef, peers: &Peers, old: &[u64], dims: &[u64]) -> Result<()> {
        let (scope, len) = (dataset.scope, self.index.chunk_len);
        if dims.iter().zip(old).all(|(new, old)| new <= old) {
            return Ok(());
        }
        if self.is_implicit() {
            self.list_chunks_in_array(scope, old, dims)?;
        }
        let kept_grid = self.grid(&dims.iter().zip(old).map(|(new, old)| *new.min(old)).collect::<Dims>());
        let closed = |axis: usize| {
            if dims[axis] > old[axis] { old[axis] / self.shape()[axis] } else { kept_grid[axis] }
        };
        let mut edges =
            self.stored_in(scope, &between(&Dims::from_iter((0..dims.len()).map(closed)), &kept_grid))?;
        edges.retain(|(_, stored)| !scope.is_fresh(stored.address, len));
        if edges.is_empty() {
            return Ok(());
        }
        let moves = self.edit_index(scope, |this| {
            let moved = |(chunk, stored): &(Dims, StoredChunk)| {
                let address = scope.allocate(len, Flavor::Draw)?;
                this.index.set(scope, chunk, Some(StoredChunk { address, ..*stored }))?;
                Ok((stored.address, address))
            };
            edges.iter().map(moved).collect::<Result<Vec<_>>>()
        })?;
        scope.count_all_as_written();
        // Rank 0 may have written metadata to space that was then freed for these chunks.
        peers.reach(Step::Written)?;
        let own = peers.take_role(Role::Own);
        for &(from, to) in moves.iter().skip(peers.rank()).step_by(peers.size()) {
            let bytes = scope.read_raw_vec(from, len, Cause::ReadModifyWrite)?;
            scope.write_raw(to, &bytes, Cause::ReadModifyWrite, Overwrite::InPlace)?;
        }
        drop(own);
        peers.reach(Step::Written)?;
        scope.edit(|| moves.iter().try_for_each(|&(from, _)| scope.free(from, len, Flavor::Draw)))
    }

    /// Gives up an implicit index, whose chunks cannot move, and the space of those that are not in both shapes.
    fn list_chunks_in_array(&mut self, scope: Scope, old: &[u64], dims: &[u64]) -> Result<()> {
        let mut all = Vec::new();
        let mut note = |chunk: &[u64], stored| {
            all.push((Dims::from_slice(chunk), stored));
            Ok(())
        };
        self.index.walk(scope, &mut note, &mut |_, _, _| Ok(()))?;
        scope.tie(scope.owner);
        self.edit_index(scope, |this| {
            (this.index.chunking.index, this.index.chunking.address) = (super::FIXED_ARRAY, Address::NONE);
            all.into_iter().try_for_each(|(chunk, stored)| {
                match this.starts_inside(&chunk, old) && this.starts_inside(&chunk, dims) {
                    true => this.index.set(scope, &chunk, Some(stored)),
                    false => scope.free(stored.address, stored.len, Flavor::Draw),
                }
            })
        })
    }

    /// Drops the chunks that fall outside `dims`, and erases what falls outside in those that stay.
    fn reshape_edges(
        &mut self,
        dataset: DatasetRef,
        space: &Space,
        dims: &[u64],
        all_edges: bool,
    ) -> Result<()> {
        let (scope, old) = (dataset.scope, &space.dims[..]);
        // Only the chunks as they are now say which heap objects go with them.
        if dataset.uses_heap {
            self.flush(scope, &dataset, space).map_err(|error| scope.poison(error))?;
        }
        let kept: Dims = dims.iter().zip(old).map(|(new, old)| *new.min(old)).collect();
        let kept_grid = self.grid(&kept);
        let whole_grid = |axis: usize| {
            if all_edges || dims[axis] != old[axis] {
                kept[axis] / self.shape()[axis]
            } else {
                kept_grid[axis]
            }
        };
        let along_edges = between(&(0..dims.len()).map(whole_grid).collect::<Dims>(), &kept_grid);
        let cached_edges =
            Vec::from_iter(self.cache.get_mut().chunks().filter(|chunk| is_in(&along_edges, chunk)).cloned());
        let mut edges = self.stored_in(scope, &along_edges)?;
        edges.retain(|(chunk, _)| !self.cache.get_mut().contains(chunk));
        let dropped = if self.is_implicit() {
            Vec::new()
        } else {
            self.stored_in(scope, &between(&kept_grid, &self.grid(old)))?
        };
        // A chunk that cannot be decoded or encoded must stop the call before anything has changed.
        if self.chain.is_some() && edges.len() + cached_edges.len() > 0 {
            self.unwritable.clone().map_or(Ok(()), Err)?;
            edges.iter().try_for_each(|(chunk, stored)| {
                self.load(scope, chunk, *stored, old, Cause::ReadModifyWrite).map(drop)
            })?;
        }
        let trim = |this: &mut Self, chunk: &Dims, mut cached: CachedChunk| {
            let used = if cached.is_trimmed { this.part_inside(chunk, old) } else { this.shape().into() };
            let cut = between(&this.part_inside(chunk, &kept), &used);
            let erased = this.erase(dataset, cut, Arc::make_mut(&mut cached.bytes).as_mut_slice())?;
            cached.is_trimmed = true;
            let is_recoded = this.chain_for(chunk, old).is_some() != this.chain_for(chunk, dims).is_some();
            if let Some(changed) = if is_recoded { Some(0..cached.bytes.len()) } else { erased } {
                cached.mark_dirty(changed);
                cached.overwrite = Overwrite::AtCommit;
            }
            let is_kept = cached.dirty.is_some() || this.chain.is_some();
            if is_kept { this.keep(scope, &dataset, dims, chunk, cached) } else { Ok(()) }
        };
        let change = || -> Result<()> {
            self.cache.get_mut().drop_outside(&kept_grid);
            if *kept != *old {
                self.edit_index(scope, |this| {
                    dropped.iter().try_for_each(|(chunk, stored)| {
                        this.free_chunk(scope, &dataset, chunk, *stored, old)?;
                        this.index.set(scope, chunk, None)
                    })
                })?;
            }
            // All come out first, or making room for one could store another as it was.
            let taken =
                cached_edges.iter().filter_map(|chunk| Some((chunk, self.cache.get_mut().remove(chunk)?)));
            Vec::from_iter(taken).into_iter().try_for_each(|(chunk, cached)| trim(self, chunk, cached))?;
            edges.into_iter().try_for_each(|(chunk, stored)| {
                let bytes = self.load(scope, &chunk, stored, old, Cause::ReadModifyWrite)?;
                trim(self, &chunk, CachedChunk::clean(Arc::new(bytes)))
            })
        };
        change().map_err(|error| scope.poison(error))
    }

    /// The shape of what a chunk has inside `dims`.
    fn part_inside(&self, chunk: &[u64], dims: &[u64]) -> Dims {
        let axes = self.origin(chunk).into_iter().zip(dims).zip(self.shape());
        axes.map(|((origin, dim), side)| dim.saturating_sub(origin).min(*side)).collect()
    }

    /// Gives `boxes` of a chunk's elements the fill value. Returns a range around the bytes that changed.
    fn erase(&self, dataset: DatasetRef, boxes: Boxes, bytes: &mut [u8]) -> Result<Option<Range<usize>>> {
        let (scope, shape, size) = (dataset.scope, self.shape(), dataset.ty.size);
        let (last, mut changed, mut fill) = (shape.len() - 1, None::<Range<usize>>, Vec::new());
        for mut ranges in boxes {
            let count = ranges[last].end - ranges[last].start;
            ranges[last].end = ranges[last].start + count.min(1);
            for_each_in(&ranges, &mut |first| {
                let start = offset_in(shape, first.iter().copied()) as usize * size;
                let (end, row) =
                    (start + count as usize * size, &mut bytes[start..][..count as usize * size]);
                if dataset.uses_heap || fill.len() != row.len() {
                    free_heap_objects(&dataset.ty, row, &mut GlobalHeap::of_chunks(scope))?;
                    dataset.new_elements(scope, count, &mut fill)?;
                }
                if *row != *fill {
                    row.copy_from_slice(&fill);
                    changed =
                        Some(changed.take().map_or(start..end, |it| it.start.min(start)..it.end.max(end)));
                }
                Ok(())
            })?;
        }
        Ok(changed)
    }

    pub fn finish_creation(&mut self, dataset: DatasetRef, space: &Space, allocate: bool) -> Result<()> {
        self.edges_are_clean = true;
        if !allocate {
            return Ok(());
        }
        self.spend_on_allocation(&dataset, &space.dims, None)?;
        self.allocate_all(dataset, &space.dims, None)
    }

    /// Counts the work of [`allocate_all`](Self::allocate_all) before any of it is done.
    pub(super) fn spend_on_allocation(
        &self,
        dataset: &Dataset,
        dims: &[u64],
        old: Option<&[u64]>,
    ) -> Result<()> {
        let count = |dims: &[u64]| product(&self.grid(dims)).unwrap_or(u64::MAX);
        let kept = old
            .map_or(0, |old| count(&dims.iter().zip(old).map(|(new, old)| *new.min(old)).collect::<Dims>()));
        let bytes = if dataset.fill_element().is_some() { self.index.chunk_len } else { 1 };
        limits::spend((count(dims) - kept).saturating_mul(limits::steps_for(bytes)))
    }

    /// Gives the chunks that have none space and the fill value.
    pub fn allocate_missing(&mut self, dataset: DatasetRef, dims: &[u64]) -> Result<()> {
        if self.is_implicit() && !self.index.chunking.address.is_none() {
            return Ok(());
        }
        self.spend_on_allocation(&dataset, dims, None)?;
        self.allocate_all(dataset, dims, None)
    }

    /// Gives each chunk of the shape `dims` space and the fill value, except those of the shape `old`.
    pub(super) fn allocate_all(
        &mut self,
        dataset: DatasetRef,
        dims: &[u64],
        old: Option<&[u64]>,
    ) -> Result<()> {
        let (scope, len) = (dataset.scope, self.index.chunk_len);
        let old_grid = old.map_or(Dims::from_elem(0, dims.len()), |old| self.grid(old));
        let is_new = self.index.chunking.address.is_none();
        if self.is_implicit() {
            self.edit_index(scope, |this| this.index.create(scope))?;
        }
        let (grid, mut encoded, mut filling) = (self.grid(dims), None, Filling::new(&dataset, &scope));
        let mut allocate = |chunk: &[u64]| match self.look_up(scope, chunk)? {
            Some(stored) if self.is_implicit() && !is_new => {
                // A shrink cannot drop such a chunk, so it may still hold elements, here and in the cache.
                self.cache.get_mut().remove(&chunk.into());
                scope.write_raw(
                    stored.address,
                    &self.new_chunk(scope, &dataset)?,
                    Cause::Fill,
                    Overwrite::AtCommit,
                )
            }
            Some(_) if !self.is_implicit() => Ok(()),
            _ if self.chain.is_none() => {
                let (stored, _) = self.place(scope, &[(chunk, len, 0)])?[0];
                filling.add(stored.address, len / dataset.ty.size as u64)
            }
            _ => {
                // One encoding serves all chunks, unless each owns heap objects or edges are special.
                let reusable =
                    encoded.take().filter(|_| !dataset.uses_heap && !self.index.chunking.raw_edges);
                let bytes = reusable
                    .map_or_else(|| self.encode(scope, chunk, &self.new_chunk(scope, &dataset)?, dims), Ok)?;
                self.store_encoded(scope, vec![(chunk, encoded.insert(bytes))], Cause::Fill)
            }
        };
        between(&old_grid, &grid).iter().try_for_each(|ranges| for_each_in(ranges, &mut allocate))?;
        filling.finish()
    }
}
