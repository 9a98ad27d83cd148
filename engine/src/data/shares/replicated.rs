//! Each rank's own values for elements that are or point to metadata. All ranks hear all of them, and write them alike.

use std::collections::HashSet;
use std::sync::Arc;

use super::super::DatasetRef;
use super::super::convert::{Buffer, zeroed};
use super::super::memory::Source;
use super::super::transfer::plan_of;
use super::travelling::{TravellingHeap, garbled};
use crate::Result;
use crate::format::datatype::{Class, Member};
use crate::format::{Axis, Region, Type};
use crate::ranks::{Peers, digest, words};

/// `stored` without the members that `memory` lacks, which a write leaves as they are.
fn written_part(stored: &Type, memory: &Type) -> Type {
    let mut part = stored.clone();
    match (&mut part.class, &memory.class) {
        (Class::Compound(members), Class::Compound(given)) => {
            members.retain_mut(|Member { name, ty, .. }| {
                given.iter().find(|it| it.name == *name).map(|it| *ty = written_part(ty, &it.ty)).is_some()
            })
        }
        (Class::Array { base, .. }, Class::Array { base: given, .. }) => **base = written_part(base, given),
        _ => {}
    }
    part
}

fn encode_region(region: &Region) -> Vec<u8> {
    let listed =
        |kind, rank: usize, list: &[u64]| words::encode([kind, rank as u64].iter().chain(list).copied());
    match region {
        Region::None => listed(0, 0, &[]),
        Region::All => listed(1, 0, &[]),
        Region::Points { rank, coords } => listed(2, *rank, coords),
        Region::Blocks { rank, corners } => listed(3, *rank, corners),
        Region::Regular(axes) => listed(
            4,
            0,
            &Vec::from_iter(axes.iter().flat_map(|it| [it.start, it.stride, it.count, it.block])),
        ),
    }
}

fn decode_region(bytes: &[u8]) -> Result<Region> {
    let axis = |&[start, stride, count, block]: &[u64; 4]| Axis { start, stride, count, block };
    Ok(match &Vec::from_iter(words::decode(bytes))[..] {
        [0, _] => Region::None,
        [1, _] => Region::All,
        [2, rank, coords @ ..] => Region::Points { rank: *rank as usize, coords: coords.into() },
        [3, rank, corners @ ..] => Region::Blocks { rank: *rank as usize, corners: corners.into() },
        [4, _, axes @ ..] => Region::Regular(axes.as_chunks().0.iter().map(axis).collect()),
        _ => return Err(garbled()),
    })
}

impl DatasetRef<'_> {
    /// Writes every rank's `boxes`, in the order of the ranks. All ranks call it.
    pub fn write_replicated(self, peers: &Peers, boxes: &[(&Region, Source)], memory: &Type) -> Result<()> {
        let own = self.pack_values(boxes, memory)?;
        // What a later rank writes again need not travel.
        let digests = peers.gather(words::encode([digest(&own)]))?;
        let later = HashSet::<&Vec<u8>>::from_iter(&digests[peers.rank() + 1..]);
        let parcels = peers.gather(if later.contains(&digests[peers.rank()]) { Vec::new() } else { own })?;
        for parcel in parcels.into_iter().filter(|parcel| !parcel.is_empty()) {
            self.write_parcel(&parcel)?;
        }
        Ok(())
    }

    /// The fields are the type if only some members are set, the boxes, and then each heap object.
    fn pack_values(self, boxes: &[(&Region, Source)], memory: &Type) -> Result<Vec<u8>> {
        let (space, mut packed) = (self.space()?, Vec::new());
        let mut heap = TravellingHeap { store: &self.scope, objects: Vec::<Vec<u8>>::new() };
        for (region, source) in boxes {
            if plan_of(self.scope, region, &space, source.len())?.is_some() {
                let mut stored = zeroed(source.len(), self.ty.size)?;
                source.convert(0, source.len(), &mut stored, &mut heap)?;
                words::put_field(&mut packed, &encode_region(region));
                words::put_field(&mut packed, &stored);
            }
        }
        let mut parcel = Vec::new();
        if packed.is_empty() {
            return Ok(parcel);
        }
        let is_partial = boxes.iter().any(|(_, source)| source.plan.needs_background());
        let part = is_partial.then(|| {
            Arc::new(written_part(&self.ty, memory)).encode_shared(self.scope.bounds()).map(|it| it.to_vec())
        });
        words::put_field(&mut parcel, &part.transpose()?.unwrap_or_default());
        words::put_field(&mut parcel, &packed);
        heap.objects.iter().for_each(|object| words::put_field(&mut parcel, object));
        Ok(parcel)
    }

    fn write_parcel(self, parcel: &[u8]) -> Result<()> {
        let mut fields = words::fields(parcel);
        let (part, packed) = fields.next().zip(fields.next()).ok_or_else(garbled)?;
        let ty =
            if part.is_empty() { self.ty.clone() } else { Type::decode_shared(part, self.scope.sizes())? };
        let mut heap = TravellingHeap { store: &self.scope, objects: fields.collect() };
        let mut boxes = words::fields(packed);
        while let Some((region, stored)) = boxes.next().zip(boxes.next()) {
            let values = Buffer::decode(&ty, &ty, stored, &mut heap)?;
            let plan = values.write_plan(&self.ty)?;
            // SAFETY: the plan is for these elements.
            let source = unsafe { Source::new(&plan, values.bytes().as_ptr(), values.len()) }?;
            self.write(&decode_region(region)?, source, values.layout())?;
        }
        Ok(())
    }
}
