//! Chunks as they are stored: reading and writing them past the filters.

use h5glass_observe::Phase;
use h5glass_vfd::Cause;

use super::super::convert::visit_heap_objects;
use super::super::dataset::{State, Storage};
use super::super::{Dataset, DatasetRef, GivenChunk};
use super::write::Encoded;
use super::{Chunks, StoredChunk};
use crate::Result;
use crate::format::layout::IndexKind;
use crate::format::{Dims, HeapId};
use crate::heap::GlobalHeap;
use crate::store::Scope;

/// About how many bytes of chunks a copy holds at a time.
const COPIED_LEN: u64 = 1 << 20;

fn not_chunked() -> crate::Error {
    failure!(Args, BadType, "the dataset is not chunked")
}

pub(super) fn chunks_of(state: &State) -> Result<&Chunks> {
    if let Storage::Chunked(chunks) = &state.storage { Ok(chunks) } else { Err(not_chunked()) }
}

impl Storage {
    pub(in crate::data) fn chunks_mut(&mut self) -> Result<&mut Chunks> {
        if let Self::Chunked(chunks) = self { Ok(chunks) } else { Err(not_chunked()) }
    }
}

impl Chunks {
    /// The chunk at `origin`, if a caller's `bytes` can be stored as it.
    pub fn check_given(&self, dataset: &Dataset, origin: &[u64], bytes: &[u8], dims: &[u64]) -> Result<Dims> {
        let (chunk, len) = (self.starting_at(origin, dims)?, self.index.chunk_len);
        if dataset.uses_heap {
            return Err(invalid!(
                "chunks of variable-length elements point into their own file, and cannot be written directly"
            ));
        }
        if bytes.is_empty() || (self.chain_for(&chunk, dims).is_none() && bytes.len() as u64 != len) {
            return Err(invalid!("{} bytes cannot be a chunk that holds {len}", bytes.len()));
        }
        Ok(chunk)
    }

    /// [Places](Self::place) chunks whose stored bytes a caller gives.
    pub fn place_given(&mut self, scope: Scope, chunks: &[(&[u64], u64, u32)]) -> Result<Vec<StoredChunk>> {
        let places = self.place(scope, chunks)?;
        chunks.iter().for_each(|&(chunk, ..)| _ = self.cache.get_mut().remove(&chunk.into()));
        // The caller's bytes beyond the dataset's edge may be anything.
        self.edges_are_clean &= chunks.is_empty();
        Ok(places.into_iter().map(|(stored, _)| stored).collect())
    }

    /// The chunk whose first element is `origin`.
    fn starting_at(&self, origin: &[u64], dims: &[u64]) -> Result<Dims> {
        let is_good =
            |axis: usize| origin[axis] < dims[axis] && origin[axis].is_multiple_of(self.shape()[axis]);
        if origin.len() != dims.len() || !(0..dims.len()).all(is_good) {
            return Err(invalid!(
                "no chunk of shape {:?} starts at {origin:?} in a dataset of shape {dims:?}",
                self.shape()
            ));
        }
        Ok(origin.iter().zip(self.shape()).map(|(at, dim)| at / dim).collect())
    }
}

impl Dataset {
    /// Visits the heap objects that stored chunks lead to. `spend` is told of each read first.
    pub fn visit_heap_objects_of_chunks(
        &self,
        scope: Scope,
        spend: &mut impl FnMut(u64) -> Result<()>,
        visit: &mut impl FnMut(HeapId),
    ) -> Result<()> {
        let State { space, storage: Storage::Chunked(chunks), .. } = &*self.state.read() else {
            return Ok(());
        };
        let mut heap = GlobalHeap::new(scope);
        let mut search = |chunk: &[u64], stored| {
            spend(chunks.index.chunk_len.max(256))?;
            if !chunks.starts_inside(chunk, &space.dims) {
                return Ok(());
            }
            let elements = chunks.load(scope, chunk, stored, &space.dims, Cause::ReadModifyWrite)?;
            visit_heap_objects(&self.ty, &elements, &mut heap, |id| spend(16).map(|()| visit(id)))
        };
        chunks.index.walk(scope, &mut search, &mut |_, _, _| Ok(()))
    }
}

impl DatasetRef<'_> {
    pub fn index_usage(self) -> Result<crate::IndexUsage> {
        self.settle()?;
        let (state, mut usage) = (self.state.read(), crate::IndexUsage::default());
        if let Storage::Chunked(chunks) = &state.storage {
            let _hold = self.scope.read()?;
            usage.index = chunks.index.stored_len(self.scope)?;
        }
        Ok(usage)
    }

    pub fn find_chunk(self, origin: &[u64]) -> Result<Option<StoredChunk>> {
        self.settle()?;
        self.check_no_held_writes()?;
        let state = self.state.read();
        let chunks = chunks_of(&state)?;
        chunks.look_up(self.scope, &chunks.starting_at(origin, &state.space.dims)?)
    }

    pub fn index_kind(self) -> Result<IndexKind> {
        Ok(chunks_of(&self.state.read())?.index.chunking.index)
    }

    /// A chunk's stored bytes and the filters that they skipped. `None` if it has no space.
    pub fn read_chunk(self, origin: &[u64]) -> Result<Option<(Vec<u8>, u32)>> {
        self.settle()?;
        self.check_no_held_writes()?;
        let state = self.state.read();
        let chunks = chunks_of(&state)?;
        let stored = chunks.look_up(self.scope, &chunks.starting_at(origin, &state.space.dims)?)?;
        stored
            .map(|it| Ok((self.scope.read_raw_vec(it.address, it.len, Cause::UserData)?, it.mask)))
            .transpose()
    }

    pub fn read_chunks(self, origins: &[&[u64]]) -> Result<Vec<Option<Encoded>>> {
        self.settle()?;
        self.check_no_held_writes()?;
        let (scope, state) = (self.scope, self.state.read());
        let (chunks, hold) = (chunks_of(&state)?, (scope.read()?, scope.phase(Phase::Index)));
        let wanted = origins.iter().map(|origin| chunks.starting_at(origin, &state.space.dims));
        let wanted = wanted.collect::<Result<Vec<_>>>()?;
        scope.rehearse(&wanted, |chunk| chunks.index.get(scope, chunk).map(drop))?;
        let mut finder = chunks.index.finder(scope);
        let stored = wanted.iter().map(|chunk| finder.get(chunk)).collect::<Result<Vec<_>>>()?;
        drop((finder, hold));
        let mut extents = stored.iter().flatten().map(|it| (it.address, it.len));
        let all = extents.clone();
        extents.try_for_each(|(address, len)| scope.check_range(address, len))?;
        let mut images = scope.read_raw_vecs(all)?.into_iter();
        Ok(stored.iter().map(|stored| stored.and_then(|it| Some((images.next()?, it.mask)))).collect())
    }

    /// Copies the stored bytes of `chunks` to a dataset with the same filters.
    pub fn copy_chunks(self, chunks: &[(Dims, StoredChunk)], to: DatasetRef) -> Result<()> {
        let longest = chunks.iter().map(|(_, stored)| stored.len).max().unwrap_or(0);
        chunks.chunks((COPIED_LEN / longest.max(1 << 10)).max(1) as usize).try_for_each(|batch| {
            let origins = Vec::from_iter(batch.iter().map(|(origin, _)| &origin[..]));
            let read = self.read_chunks(&origins)?;
            let given =
                origins.iter().zip(&read).filter_map(|(&at, it)| it.as_ref().map(|it| (at, &it.0[..], it.1)));
            to.write_chunks(&Vec::from_iter(given))
        })
    }

    pub fn write_chunk(self, origin: &[u64], bytes: &[u8], mask: u32) -> Result<()> {
        self.write_chunks(&[(origin, bytes, mask)])
    }

    pub fn write_chunks(self, given: &[GivenChunk]) -> Result<()> {
        self.host.call(&mut || {
            let State { space, storage, .. } = &mut *self.state.write();
            let chunks = storage.chunks_mut()?;
            let check =
                |&(origin, bytes, _): &GivenChunk| chunks.check_given(&self, origin, bytes, &space.dims);
            let checked = given.iter().map(check).collect::<Result<Vec<_>>>()?;
            let all = Vec::from_iter(checked.iter().zip(given));
            // A chunk that comes twice would lose its first place before that is written.
            all.chunk_by(|one, next| one.0 < next.0).try_for_each(|distinct| {
                let sizes =
                    distinct.iter().map(|&(chunk, &(_, bytes, mask))| (&chunk[..], bytes.len() as u64, mask));
                let places = chunks.place_given(self.scope, &Vec::from_iter(sizes))?;
                distinct.iter().zip(places).try_for_each(|(&(chunk, &(_, bytes, _)), stored)| {
                    let overwrite = chunks.overwrite(self.scope, &self, chunk, &space.dims);
                    self.scope.write_raw(stored.address, bytes, Cause::UserData, overwrite)
                })
            })
        })
    }
}
