//! The chunked layout.

mod ahead;
mod cache;
pub(crate) mod index;
mod listing;
mod places;
mod raw;
mod read;
mod resize;
mod streak;
mod tally;
mod whole;
mod write;

use h5glass_observe::Phase;
use h5glass_vfd::{Cause, Flavor};
use parking_lot::Mutex;

use self::cache::ChunkCache;
use self::index::ChunkIndex;
pub(crate) use self::index::StoredChunk;
pub(crate) use self::listing::FirstChunks;
pub(super) use self::write::Encoded;
use super::convert::free_heap_objects;
use super::{Access, Dataset, LayoutSpec};
use crate::filter::{Chain, spare};
use crate::format::array::Growth;
use crate::format::dataspace::product;
use crate::format::fill::Allocate;
use crate::format::layout::{Chunking, IndexKind};
use crate::format::pipeline::Stage;
use crate::format::{Address, Dims, Release, Space, Type, UNLIMITED};
use crate::heap::GlobalHeap;
use crate::store::{Overwrite, Scope, Store};
use crate::{Result, limits};

/// A transfer looks up, and holds in memory, at most this many chunks and bytes at a time.
const BATCH: (usize, u64) = (1024, 32 << 20);

/// Filtering a byte counts as copying this many.
const FILTER_COST: u64 = 16;
/// Some filters take at least so many times as long to encode.
const SLOW_ENCODING: u64 = 4;

/// A fixed array with more elements would mostly be wasted address space.
const MAX_FIXED_CHUNKS: u64 = 1 << 36;

const FIXED_ARRAY: IndexKind = IndexKind::FixedArray { page_bits: 10 };

pub(super) struct Chunks {
    index: ChunkIndex,
    known: Mutex<listing::Known>,
    tally: Mutex<Option<tally::Tally>>,
    chain: Option<Chain>,
    /// Why chunks cannot be written, if so.
    unwritable: Option<crate::Error>,
    cache: Mutex<ChunkCache>,
    places: Mutex<places::Places>,
    streak: Mutex<streak::Streak>,
    /// Whether edge chunks are known to hold the fill value beyond the dataset's shape. A writer that
    /// died may have left elements there.
    edges_are_clean: bool,
    /// Whether a call has written whole chunks.
    has_written_whole: bool,
    /// The whole chunks that were lately cached only to be compressed together. Some may have left since.
    company: Vec<Dims>,
}

/// Checks a chunk shape, and chooses the index and layout version that libhdf5 would.
pub(super) fn choose(
    store: &Store,
    space: &Space,
    element_len: usize,
    dims: &[u64],
    raw_edges: bool,
    filtered: bool,
    allocate: Allocate,
) -> Result<Chunking> {
    if dims.is_empty() || dims.len() != space.dims.len() || dims.contains(&0) {
        return Err(invalid!("chunks of shape {dims:?} do not suit a dataset of shape {:?}", space.dims));
    }
    if (0..dims.len()).any(|axis| space.dims[axis] > 0 && dims[axis] > space.max[axis]) {
        return Err(invalid!("chunks of shape {dims:?} exceed the dataset's maximum shape {:?}", space.max));
    }
    let len = product(dims)
        .and_then(|count| count.checked_mul(element_len as u64))
        .filter(|&len| len <= isize::MAX as u64);
    let len = len.ok_or_else(|| invalid!("chunks of shape {dims:?} are impossibly large"))?;
    let mut release = store.bounds().low.min(if filtered { Release::V200 } else { Release::V110 });
    for (applies, needed, feature) in [
        (raw_edges, Release::V110, "unfiltered edge chunks"),
        (len > u32::MAX.into(), Release::V200, "a chunk of 4 GiB"),
    ] {
        if applies {
            store.bounds().require(needed, feature)?;
            release = release.max(needed);
        }
    }
    let grid = product(&space.max.iter().zip(dims).map(|(max, dim)| max.div_ceil(*dim)).collect::<Dims>());
    let fits_array = grid.is_some_and(|count| count <= MAX_FIXED_CHUNKS.min(store.sizes().max_length()));
    let index = match space.max.iter().filter(|&&max| max == UNLIMITED).count() {
        _ if release < Release::V110 => IndexKind::BTree1,
        0 if space.dims == space.max && *dims == *space.dims => IndexKind::Single(filtered.then_some((0, 0))),
        0 if !filtered && allocate == Allocate::AtCreation && grid != Some(0) => IndexKind::Implicit,
        0 if fits_array => FIXED_ARRAY,
        // libhdf5 does not recognise an unlimited dimension in a narrower field, and then refuses the array.
        1 if store.sizes().length >= 8 => IndexKind::ExtensibleArray(Growth::DEFAULT),
        _ => IndexKind::BTree2 { node_len: 2048, split_percent: 100, merge_percent: 40 },
    };
    let version = 3 + u8::from(release >= Release::V110) + u8::from(release >= Release::V200);
    Ok(Chunking {
        version,
        dims: dims.into(),
        element_len: element_len as u64,
        raw_edges,
        index,
        address: Address::NONE,
    })
}

impl Chunks {
    pub fn new(
        scope: Scope,
        chunking: Chunking,
        space: &Space,
        ty: &Type,
        stages: &[Stage],
        access: &Access,
    ) -> Result<Self> {
        if chunking.dims.len() != space.dims.len() || chunking.element_len != ty.size as u64 {
            return Err(corrupt!(
                "chunks of {:?} {}-byte elements do not suit {:?} {}-byte elements",
                chunking.dims,
                chunking.element_len,
                space.dims,
                ty.size
            ));
        }
        super::probes::trace_chunked(scope, &chunking, space, stages, access);
        let codecs = scope.codecs();
        let missing = stages
            .iter()
            .find(|stage| scope.is_writable() && !stage.optional && !codecs.can_encode(stage.id));
        Ok(Self {
            index: ChunkIndex::new(chunking, space, !stages.is_empty(), scope.sizes())?,
            known: Mutex::default(),
            tally: Mutex::default(),
            chain: (!stages.is_empty()).then(|| Chain::new(stages, codecs)),
            unwritable: missing.map(|stage| {
                unsupported!("filter {} ({}) cannot be written", stage.id, crate::object::quoted(&stage.name))
            }),
            cache: ChunkCache::new(access.cache_bytes, !stages.is_empty()).into(),
            places: Mutex::default(),
            streak: Mutex::default(),
            edges_are_clean: false,
            has_written_whole: false,
            company: Vec::new(),
        })
    }

    pub fn shape(&self) -> &[u64] {
        &self.index.chunking.dims
    }

    pub fn layout(&self) -> LayoutSpec {
        LayoutSpec::Chunked { dims: self.shape().into(), raw_edges: self.index.chunking.raw_edges }
    }

    pub fn has_only_known_filters(&self) -> bool {
        self.chain.as_ref().is_none_or(Chain::is_lossless)
    }

    pub fn batch_len(&self) -> usize {
        (BATCH.1 / self.index.chunk_len).clamp(1, BATCH.0 as u64) as usize
    }

    /// Fails if chunks cannot be written. In a parallel file, which changes them only past the cache, empties that.
    pub fn prepare_change(&mut self, scope: Scope) -> Result<()> {
        self.forget_if_shared(scope);
        self.unwritable.clone().map_or(Ok(()), Err)
    }

    #[inline]
    fn forget_if_shared(&mut self, scope: Scope) {
        if scope.writers().share_elements() {
            self.cache.get_mut().clear();
        }
    }

    /// Whether a changed chunk may wait in the cache. The ranks' caches differ, and their allocation must not.
    fn defers_writes(&mut self, scope: Scope) -> bool {
        scope.writers().may_act_alone() && self.cache.get_mut().capacity(self.index.chunk_len) > 0
    }

    /// The work of filtering or copying `chunks` whole chunks.
    fn cost(&self, chunks: usize) -> u64 {
        self.index
            .chunk_len
            .saturating_mul(chunks as u64 * if self.chain.is_some() { FILTER_COST } else { 1 })
    }

    /// The same for storing them.
    fn encoding_cost(&self, chunks: usize) -> u64 {
        let is_slow = self.chain.as_ref().is_some_and(Chain::encodes_slowly);
        self.cost(chunks).saturating_mul(if is_slow { SLOW_ENCODING } else { 1 })
    }

    fn with_helpers<R>(&self, scope: Scope, filter: impl FnOnce() -> R) -> R {
        crate::pool::allowing(super::threads::most_helpers(scope, self.cost(1)), filter)
    }

    /// The filters that `chunk` is stored with while the dataset has the shape `dims`.
    fn chain_for(&self, chunk: &[u64], dims: &[u64]) -> Option<&Chain> {
        let is_edge = || (0..dims.len()).any(|axis| chunk[axis] >= dims[axis] / self.shape()[axis]);
        self.chain.as_ref().filter(|_| !(self.index.chunking.raw_edges && is_edge()))
    }

    /// How changes reach a stored chunk without filters. Elements beyond the shape of the last commit wait for the next,
    /// or whoever grows the dataset after a crash would find them.
    fn overwrite(&self, scope: Scope, dataset: &Dataset, chunk: &[u64], dims: &[u64]) -> Overwrite {
        let reaches_past = |committed: Dims| {
            (0..dims.len()).any(|axis| {
                dims[axis] > committed[axis] && chunk[axis] >= committed[axis] / self.shape()[axis]
            })
        };
        match dataset.overwrite {
            Overwrite::InPlace
                if scope.writers().may_act_alone() && scope.committed_shape().is_some_and(reaches_past) =>
            {
                Overwrite::Appended
            }
            overwrite => overwrite,
        }
    }

    /// Names `chunk` in an error.
    fn blame(&self, chunk: &[u64], error: crate::Error) -> crate::Error {
        error.within(format_args!("chunk at {:?}", self.origin(chunk)))
    }

    /// The coordinates of a chunk's first element.
    fn origin(&self, chunk: &[u64]) -> Dims {
        chunk.iter().zip(self.shape()).map(|(at, dim)| at.saturating_mul(*dim)).collect()
    }

    pub fn look_up(&self, scope: Scope, chunk: &[u64]) -> Result<Option<StoredChunk>> {
        let _phase = scope.phase(Phase::Index);
        let _hold = scope.read()?;
        self.index.get(scope, chunk)
    }

    /// Counts a whole chunk that is about to be in memory.
    fn spend_on_chunk(&self) -> Result<()> {
        limits::check_decoded(self.index.chunk_len)?;
        limits::spend(limits::steps_for(self.index.chunk_len))
    }

    /// Reads and decodes a whole chunk.
    pub fn load(
        &self,
        scope: Scope,
        chunk: &[u64],
        stored: StoredChunk,
        dims: &[u64],
        cause: Cause,
    ) -> Result<Vec<u8>> {
        self.spend_on_chunk().map_err(|error| self.blame(chunk, error))?;
        let loaded = match self.chain_for(chunk, dims) {
            Some(_) => scope
                .read_raw_vec(stored.address, stored.len, cause)
                .and_then(|image| self.decode(scope, image, stored)),
            None => {
                let mut bytes = spare(self.index.chunk_len as usize);
                scope.read_raw_onto(stored.address, self.index.chunk_len, &mut bytes, cause).map(|()| bytes)
            }
        };
        loaded.map_err(|error| self.blame(chunk, error))
    }

    fn decode(&self, scope: Scope, image: Vec<u8>, stored: StoredChunk) -> Result<Vec<u8>> {
        let Some(chain) = &self.chain else { return Ok(image) };
        let mut phase = scope.phase(Phase::Decode);
        phase.count(self.index.chunk_len, stored.len);
        self.with_helpers(scope, || chain.decode(image, stored.mask, self.index.chunk_len as usize))
    }

    /// Whether a chunk has elements inside the shape `dims`.
    #[inline]
    fn starts_inside(&self, chunk: &[u64], dims: &[u64]) -> bool {
        chunk.iter().zip(self.shape()).zip(dims).all(|((at, side), dim)| at.saturating_mul(*side) < *dim)
    }

    /// Frees a chunk's space, and the heap objects that it owns if it can be decoded.
    fn free_chunk(
        &self,
        scope: Scope,
        dataset: &Dataset,
        chunk: &[u64],
        stored: StoredChunk,
        dims: &[u64],
    ) -> Result<()> {
        if dataset.uses_heap
            && let Ok(elements) = self.load(scope, chunk, stored, dims, Cause::ReadModifyWrite)
        {
            free_heap_objects(&dataset.ty, &elements, &mut GlobalHeap::of_chunks(scope))?;
        }
        scope.free(stored.address, stored.len, Flavor::Draw)
    }

    pub fn delete(&mut self, scope: Scope, dataset: &Dataset, space: &Space) -> Result<()> {
        // An implicit index has space for the maximum shape, and beyond the current one that holds anything.
        let free = &mut |chunk: &[u64], stored: StoredChunk| match self.starts_inside(chunk, &space.dims) {
            true => self.free_chunk(scope, dataset, chunk, stored, &space.dims),
            false => scope.free(stored.address, stored.len, Flavor::Draw),
        };
        self.index.walk(scope, free, &mut |kind, address, len| scope.delete(kind, address, len))
    }
}
