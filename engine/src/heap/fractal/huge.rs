//! Huge objects, which have space of their own and a record in a B-tree.

use std::borrow::Cow;

use h5glass_vfd::{Cause, Flavor};

use super::{FractalHeap, adjust};
use crate::Result;
use crate::format::btree2::RecordType;
use crate::format::{Address, Decoder, Encoder, uint};
use crate::index::btree2::{Sizing, Tree};
use crate::store::Overwrite;

#[derive(Clone, Copy)]
pub(crate) struct HugePlace {
    pub address: Address,
    pub stored_len: u64,
    pub mask: u32,
    pub len: u64,
}

impl<'a> FractalHeap<'a> {
    fn place_len(&self) -> usize {
        let sizes = self.scope.sizes();
        sizes.offset() + sizes.length() + if self.chain.is_some() { 4 + sizes.length() } else { 0 }
    }

    /// Whether an ID holds the place itself, rather than a number to look up.
    fn ids_are_places(&self) -> bool {
        self.id_len() > self.place_len()
    }

    pub(crate) fn record_form(&self) -> (RecordType, usize) {
        let record_type = match (self.ids_are_places(), self.chain.is_some()) {
            (false, false) => RecordType::HugeById,
            (false, true) => RecordType::FilteredHugeById,
            (true, false) => RecordType::HugeByAddress,
            (true, true) => RecordType::FilteredHugeByAddress,
        };
        (record_type, self.place_len() + if self.ids_are_places() { 0 } else { self.scope.sizes().length() })
    }

    fn huge_tree(&self) -> Result<Option<Tree<'a>>> {
        let (record_type, len) = self.record_form();
        self.header
            .huge_tree
            .get()
            .map(|address| Tree::open(self.scope, address, record_type, len))
            .transpose()
    }

    pub(crate) fn decode_place(&self, bytes: &[u8]) -> Result<HugePlace> {
        let (mut fields, sizes) = (Decoder::new(bytes), self.scope.sizes());
        let (address, stored_len) = (fields.address(sizes)?, fields.length(sizes)?);
        let (mask, len) =
            if self.chain.is_some() { (fields.u32()?, fields.length(sizes)?) } else { (0, stored_len) };
        Ok(HugePlace { address, stored_len, mask, len })
    }

    /// What the tree sorts a record by.
    pub(crate) fn record_key(&self, record: &[u8]) -> u64 {
        uint(if self.ids_are_places() {
            &record[..self.scope.sizes().offset()]
        } else {
            &record[self.place_len()..]
        })
    }

    fn id_key(&self, id: &[u8]) -> Result<u64> {
        let width =
            if self.ids_are_places() { self.scope.sizes().offset() } else { (self.id_len() - 1).min(8) };
        Decoder::new(&id[1..]).uint(width)
    }

    fn missing(&self) -> crate::Error {
        corrupt!("the fractal heap at {} has lost a huge object", self.address)
    }

    pub(super) fn huge_place(&self, id: &[u8]) -> Result<HugePlace> {
        if self.ids_are_places() {
            return self.decode_place(&id[1..]);
        }
        let (key, tree) = (self.id_key(id)?, self.huge_tree()?.ok_or_else(|| self.missing())?);
        let found = tree
            .find(&mut |record| Ok(key.cmp(&self.record_key(record))), |record| self.decode_place(record));
        found?.ok_or_else(|| self.missing())
    }

    /// Appends the rest of the ID to `id`.
    pub(super) fn insert_huge(&mut self, object: &[u8], id: &mut Vec<u8>) -> Result<()> {
        let (scope, sizes) = (self.scope, self.scope.sizes());
        sizes.check_length(object.len() as u64, "a link or attribute")?;
        let (stored, mask) = match &self.chain {
            Some(chain) => chain.encode(object).map(|(stored, mask)| (Cow::Owned(stored), mask))?,
            None => (Cow::Borrowed(object), 0),
        };
        let address = scope.allocate(stored.len() as u64, Flavor::Draw)?;
        scope.write_raw(address, &stored, Cause::UserData, Overwrite::InPlace)?;
        let mut record = Vec::new();
        record.address(address, sizes).length(stored.len() as u64, sizes);
        if self.chain.is_some() {
            record.u32(mask).length(object.len() as u64, sizes);
        }
        if self.ids_are_places() {
            id.bytes(&record);
        } else {
            adjust(&mut self.header.last_huge_id, 1);
            record.length(self.header.last_huge_id.0, sizes);
            id.u64(self.header.last_huge_id.0);
        }
        let ((record_type, len), key) = (self.record_form(), self.record_key(&record));
        let mut tree =
            self.huge_tree()?.map_or_else(|| Tree::create(scope, record_type, len, Sizing::SMALL), Ok)?;
        if tree.put(&mut |other| Ok(key.cmp(&self.record_key(other))), &record)?.is_some() {
            return Err(corrupt!("the fractal heap at {} gives two huge objects one ID", self.address));
        }
        self.header.huge_tree = tree.address;
        adjust(&mut self.header.huge_count, 1);
        adjust(&mut self.header.huge_bytes, object.len() as i64);
        Ok(())
    }

    /// False if the last commit has the old bytes, which it must keep.
    pub(super) fn overwrite_huge(&self, id: &[u8], object: &[u8]) -> Result<bool> {
        let HugePlace { address, stored_len, .. } = self.huge_place(id)?;
        if !self.scope.is_fresh(address, stored_len) {
            return Ok(false);
        }
        self.scope.write_raw(address, object, Cause::UserData, Overwrite::InPlace)?;
        // Handles learn that what they keep is out of date only from a change to a structure.
        self.save_header().map(|()| true)
    }

    pub(super) fn remove_huge(&mut self, id: &[u8]) -> Result<()> {
        let (key, mut tree) = (self.id_key(id)?, self.huge_tree()?.ok_or_else(|| self.missing())?);
        let record = tree.remove(&mut |record| Ok(key.cmp(&self.record_key(record))))?;
        let place = self.decode_place(&record.ok_or_else(|| self.missing())?)?;
        adjust(&mut self.header.huge_count, -1);
        adjust(&mut self.header.huge_bytes, (place.len as i64).wrapping_neg());
        if tree.count() == 0 {
            tree.delete(|_| Ok(()))?;
            (self.header.huge_tree, self.header.last_huge_id.0) = (Address::NONE, 0);
        }
        self.scope.free(place.address, place.stored_len, Flavor::Draw)
    }

    pub(super) fn delete_huge_objects(&self) -> Result<()> {
        let Some(tree) = self.huge_tree()? else { return Ok(()) };
        tree.delete(|record| {
            self.decode_place(record)
                .and_then(|place| self.scope.free(place.address, place.stored_len, Flavor::Draw))
        })
    }
}
