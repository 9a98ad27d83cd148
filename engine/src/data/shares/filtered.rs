//! Writing filtered chunks: each has one owner, which encodes it, and all ranks allocate for all chunks.

use std::collections::BTreeMap;

use h5glass_observe::ChunkUse;
use h5glass_vfd::Cause;
use smallvec::SmallVec;

use super::super::DatasetRef;
use super::super::chunked::{Chunks, Encoded};
use super::super::memory::Worker;
use super::piece::{Assembly, assemble};
use super::{Fragment, Grid};
use crate::Result;
use crate::ranks::{Peers, Role, Step, words};
use crate::store::Overwrite;

/// What one rank has for one chunk.
pub(super) enum Share<'a> {
    Selected(&'a [Fragment<'a>]),
    Packed(Vec<u8>),
}

/// One chunk of a round.
#[derive(Clone, Copy)]
struct Assignment {
    number: u64,
    owner: usize,
    is_shared: bool,
}

/// Gives each chunk to a rank that has all of it, or else to the least busy that has some. In a round, a rank
/// owns at most `batch` chunks. `claims` are by rank: pairs of a chunk's number and whether the rank has all of it.
fn schedule(claims: &[Vec<u8>], batch: usize) -> Vec<Vec<Assignment>> {
    let mut claimants = BTreeMap::<u64, SmallVec<[(usize, bool); 1]>>::new();
    for (rank, claims) in claims.iter().enumerate() {
        let mut claims = words::decode(claims);
        while let Some((number, has_all)) = claims.next().zip(claims.next()) {
            claimants.entry(number).or_default().push((rank, has_all != 0));
        }
    }
    let (mut loads, mut rounds) = (vec![0; claims.len()], Vec::new());
    for (number, ranks) in claimants {
        let best = ranks.iter().min_by_key(|&&(rank, has_all)| (!has_all, loads[rank]));
        let owner = best.map_or(0, |&(rank, _)| rank);
        rounds.resize(rounds.len().max(loads[owner] / batch + 1), Vec::new());
        rounds[loads[owner] / batch].push(Assignment { number, owner, is_shared: ranks.len() > 1 });
        loads[owner] += 1;
    }
    rounds
}

/// One collective write to a filtered dataset.
pub(super) struct Writing<'a> {
    pub dataset: DatasetRef<'a>,
    pub peers: &'a Peers,
    pub chunks: &'a mut Chunks,
    pub grid: &'a Grid,
    /// This rank's, by the number of the chunk.
    pub shares: BTreeMap<u64, Share<'a>>,
}

impl Writing<'_> {
    pub fn run(mut self) -> Result<()> {
        let (scope, peers) = (self.dataset.scope, self.peers);
        self.chunks.prepare_change(scope)?;
        let claims = self.shares.iter().flat_map(|(&number, share)| [number, self.has_all(share).into()]);
        let rounds = schedule(&peers.gather(words::encode(claims))?, self.chunks.batch_len());
        let shared = rounds.iter().flatten().filter(|it| it.is_shared && it.owner == peers.rank());
        scope.probe().shared_chunks(scope.owner.0, shared.count() as u64);
        let _own = peers.take_role(Role::Own);
        rounds.iter().try_for_each(|round| self.encode(round).and_then(|encoded| self.store(round, &encoded)))
    }

    fn has_all(&self, share: &Share) -> bool {
        matches!(share, Share::Selected([Fragment { part, packer, .. }])
            if part.covers(&self.grid.dims) && !packer.source.plan.needs_background())
    }

    /// Sends this rank's shares to their owners, and encodes the chunks that it owns.
    fn encode(&mut self, round: &[Assignment]) -> Result<Vec<Encoded>> {
        let (scope, size) = (self.dataset.scope, self.dataset.ty.size);
        let (mut worker, mut parcels) = (Worker::new(scope), BTreeMap::<usize, Vec<u8>>::new());
        for &Assignment { number, owner, is_shared } in round {
            // A whole chunk that is this rank's alone stays where it is.
            if self.shares.get(&number).is_some_and(|share| is_shared || !self.has_all(share))
                && let Some(share) = self.shares.remove(&number)
            {
                let parcel = parcels.entry(owner).or_default();
                match share {
                    Share::Selected(fragments) => fragments
                        .iter()
                        .try_for_each(|it| it.packer.pack(number, &it.part, parcel, &mut worker))?,
                    Share::Packed(mut pieces) => parcel.append(&mut pieces),
                }
            }
        }
        let received = self.peers.exchange(parcels.into_iter().collect())?;
        let (assemblies, mut bytes) = (assemble(&received, (0, &[]), size), Vec::new());
        let owned = round.iter().filter(|it| it.owner == self.peers.rank());
        let encode = |&Assignment { number, .. }: &Assignment| {
            let chunk = self.grid.block(number);
            match (self.shares.get(&number), assemblies.get(&number)) {
                (Some(Share::Selected([Fragment { part, packer, .. }])), _) => {
                    self.dataset.touched(&chunk, ChunkUse::Direct);
                    if bytes.is_empty() || part.count() < self.grid.block_count() {
                        self.dataset.new_elements(scope, self.grid.block_count(), &mut bytes)?;
                    }
                    packer.source.give_part(part, &mut bytes, &mut worker)?;
                }
                (_, Some(assembly)) => bytes = self.merged(&chunk, assembly, &mut worker)?,
                _ => return Err(failure!(Internal, Mpi, "no rank sent the elements of chunk {number}")),
            }
            self.chunks.encode(scope, &chunk, &bytes, &self.grid.dims)
        };
        owned.map(encode).collect()
    }

    /// The chunk's old elements, as far as any are left, under the new ones.
    fn merged(&self, chunk: &[u64], assembly: &Assembly, worker: &mut Worker) -> Result<Vec<u8>> {
        let (scope, keeps_some) = (self.dataset.scope, assembly.extent()?.1 < self.grid.count_inside(chunk));
        let stored = if keeps_some { self.chunks.look_up(scope, chunk)? } else { None };
        self.dataset.touched(chunk, if stored.is_some() { ChunkUse::Modify } else { ChunkUse::Direct });
        let mut bytes = match stored {
            Some(stored) => {
                self.chunks.load(scope, chunk, stored, &self.grid.dims, Cause::ReadModifyWrite)?
            }
            None => self.chunks.new_chunk(scope, &self.dataset)?,
        };
        assembly.apply(&mut bytes, 0, worker).map(|()| bytes)
    }

    /// Enters all of the round's chunks in the index, and writes this rank's.
    fn store(&mut self, round: &[Assignment], encoded: &[Encoded]) -> Result<()> {
        let (scope, peers) = (self.dataset.scope, self.peers);
        let sizes =
            peers.gather(words::encode(encoded.iter().flat_map(|it| [it.0.len() as u64, it.1.into()])))?;
        let mut sizes: Vec<_> = sizes.iter().map(|bytes| words::decode(bytes)).collect();
        let chunks: Vec<_> = round.iter().map(|it| self.grid.block(it.number)).collect();
        let entries = round.iter().zip(&chunks).map(|(it, chunk)| {
            let sizes = &mut sizes[it.owner];
            (&chunk[..], sizes.next().unwrap_or(0), sizes.next().unwrap_or(0) as u32)
        });
        let places = self.chunks.place(scope, &entries.collect::<Vec<_>>())?;
        scope.count_all_as_written();
        let own = round.iter().zip(places).filter(|(it, _)| it.owner == peers.rank());
        // Rank 0 may have written metadata to space that was then freed for these chunks.
        let written = peers.reach(Step::Written).and_then(|()| {
            own.zip(encoded).try_for_each(|((_, (stored, _)), (bytes, _))| {
                scope.write_raw(stored.address, bytes, Cause::UserData, Overwrite::InPlace)
            })
        });
        // The index already points at the new space.
        written.map_err(|error| scope.poison(error))
    }
}
