//! Each rank's own chunks, as they are to be stored.

use std::collections::BTreeMap;

use h5glass_vfd::Cause;

use super::super::DatasetRef;
use super::super::dataset::State;
use super::super::plan::offset_in;
use super::Grid;
use crate::Result;
use crate::ranks::{Peers, Role, Step, words};
use crate::store::Overwrite;

/// A chunk's first element, its stored bytes, and the filters that they skip.
pub(crate) type GivenChunk<'a> = (&'a [u64], &'a [u8], u32);

impl DatasetRef<'_> {
    /// Enters all ranks' chunks in the index, and writes this rank's. All ranks call it.
    pub fn write_own_chunks(self, peers: &Peers, given: &[GivenChunk]) -> Result<()> {
        if self.overwrite != Overwrite::InPlace {
            return Err(unsupported!(
                "ranks cannot write their own chunks of variable-length elements or references"
            ));
        }
        self.host.call(&mut || {
            let (scope, State { space, storage, .. }) = (self.scope, &mut *self.state.write());
            let chunks = storage.chunks_mut()?;
            let (grid, mut own) = (Grid::new(&space.dims, chunks.shape().into()), BTreeMap::new());
            for &(origin, bytes, mask) in given {
                let chunk = chunks.check_given(&self, origin, bytes, &space.dims)?;
                own.insert(offset_in(&grid.counts, chunk), (bytes, mask));
            }
            let claims =
                own.iter().flat_map(|(&number, &(bytes, mask))| [number, bytes.len() as u64, mask.into()]);
            let mut all = BTreeMap::new();
            for (rank, claims) in peers.gather(words::encode(claims))?.iter().enumerate() {
                for &[number, len, mask] in Vec::from_iter(words::decode(claims)).as_chunks().0 {
                    if let Some((other, chunk, ..)) =
                        all.insert(number, (rank, grid.block(number), len, mask as u32))
                    {
                        let origin =
                            Vec::from_iter(chunk.iter().zip(&grid.shape).map(|(at, side)| at * side));
                        return Err(invalid!("ranks {other} and {rank} both write the chunk at {origin:?}"));
                    }
                }
            }
            let entries = Vec::from_iter(all.values().map(|(_, chunk, len, mask)| (&chunk[..], *len, *mask)));
            let places = chunks.place_given(scope, &entries)?;
            scope.count_all_as_written();
            let _own = peers.take_role(Role::Own);
            // Rank 0 may have written metadata to space that was then freed for these chunks.
            let written = peers.reach(Step::Written).and_then(|()| {
                let mut own =
                    all.keys().zip(places).filter_map(|(number, place)| Some((own.get(number)?.0, place)));
                own.try_for_each(|(bytes, place)| {
                    scope.write_raw(place.address, bytes, Cause::UserData, Overwrite::InPlace)
                })
            });
            // The index already points at the new space.
            written.map_err(|error| scope.poison(error))
        })
    }
}
