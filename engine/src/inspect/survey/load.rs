//! Claiming bytes for the map, and reading a structure from them.

use super::Survey;
use crate::format::{Address, Decoder, Seal, Structure};
use crate::inspect::{Checksum, Code, Kind, Region};

impl Survey<'_> {
    /// Enters `len` bytes in the map, as far as they exist. `None` unless all of them do.
    pub(super) fn claim(&mut self, kind: Kind, address: Address, len: u64) -> Option<()> {
        let (end, physical_end) = (address.plus(len).0, self.store.end());
        if !self.is_peeking && len > 0 && address.0 < physical_end {
            let range = self.offset(address)..self.offset(Address(end.min(physical_end)));
            let region = Region::new(kind, range, self.object());
            self.map.regions.push(Region { is_damaged: end > physical_end, ..region });
        }
        if address.is_none() {
            return self.give_up(Code::OutOfBounds, address, format_args!("the {kind} has no address"));
        }
        if end > physical_end.min(self.end) {
            let last = self.offset(Address(physical_end.min(self.end)));
            let details = format_args!("the {kind} of {len} bytes passes the end of the file at {last:#x}");
            if end > physical_end {
                return self.give_up(Code::OutOfBounds, address, details);
            }
            self.note(Code::OutOfBounds, address, details);
        }
        Some(())
    }

    /// Like `claim`, for a structure that is about to be read. Overlapping ones could make that quadratic.
    pub(super) fn claim_to_read(&mut self, kind: Kind, address: Address, len: u64) -> Option<()> {
        self.claim(kind, address, len)?;
        if self.is_peeking {
            return self.spend(len, address);
        }
        let Some(room) = self.room.checked_sub(len) else {
            return self.give_up(
                Code::OverLimit,
                address,
                "the structures take four times the file's length",
            );
        };
        self.room = room;
        Some(())
    }

    /// Fails if a structure of this kind was met at `address` before.
    pub(super) fn first_visit(&mut self, kind: Kind, address: Address) -> Option<()> {
        if self.is_peeking || address.is_none() || self.claimed.insert((address, kind)) {
            return Some(());
        }
        self.give_up(Code::TwoParents, address, format_args!("a second pointer leads to this {kind}"))
    }

    /// Bytes that are known to exist.
    pub(super) fn read(&mut self, address: Address, len: u64) -> Option<Vec<u8>> {
        if len > self.limits.memory {
            self.spend(len, address)?;
        }
        if self.failure.is_some() {
            return None;
        }
        match self.store.read_uncached(address, len) {
            Err(error) if error.io_kind().is_some() => self.failure = Some(error),
            read => return self.expect(read, Code::OutOfBounds, address, "reading"),
        }
        None
    }

    /// Claims, verifies and decodes a structure. A wrong checksum does not stop that.
    pub(super) fn load<T: Structure>(&mut self, kind: Kind, address: Address, args: T::Args) -> Option<T> {
        let image = self.image::<T>(kind, address, args)?;
        self.decode(kind, address, image, args)
    }

    /// The first half of `load`.
    pub(super) fn image<T: Structure>(
        &mut self,
        kind: Kind,
        address: Address,
        args: T::Args,
    ) -> Option<Vec<u8>> {
        self.first_visit(kind, address)?;
        let (sizes, available) = (self.sizes, self.store.end().saturating_sub(address.0));
        let mut len = T::first_len(args, sizes);
        // Only a short first read can be one that finds the length out.
        let mut image = Vec::new();
        if available > 0 && len <= 4096 && (T::GUESSES_LEN || len <= available) {
            image = self.read(address, len.min(available))?;
            len = self.expect(T::full_len(&image, args, sizes), Code::BadStructure, address, kind)?;
        }
        self.claim_to_read(kind, address, len)?;
        if len > image.len() as u64 {
            image = self.read(address, len)?;
        }
        image.truncate(len as usize);
        let seal = T::seal(&image, args, sizes);
        // Without its signature it is something else, in which a repair of the checksum would do harm.
        if image.starts_with(kind.signature()) {
            let checksum = self.verify(seal, &mut image, address, kind.name());
            if let Some(region) = self.region_at(kind, address) {
                region.checksum = checksum.map(Box::new);
            }
        }
        Some(image)
    }

    /// The second half of `load`.
    pub(super) fn decode<T: Structure>(
        &mut self,
        kind: Kind,
        address: Address,
        image: Vec<u8>,
        args: T::Args,
    ) -> Option<T> {
        let decoded = T::decode(image, args, self.sizes);
        if let (Err(_), Some(region)) = (&decoded, self.region_at(kind, address)) {
            region.is_damaged = true;
        }
        self.expect(decoded, Code::BadStructure, address, kind)
    }

    /// The region that was just claimed, if it was.
    pub(super) fn region_at(&mut self, kind: Kind, address: Address) -> Option<&mut Region> {
        let (offset, is_claimed) = (self.offset(address), !self.is_peeking);
        self.map.regions.last_mut().filter(|it| is_claimed && (it.kind, it.range.start) == (kind, offset))
    }

    /// Where the bytes that are read at `address` really are.
    pub(super) fn stored_at(&self, address: Address) -> Address {
        self.relocated.get(&address).copied().unwrap_or(address)
    }

    pub(super) fn verify(
        &mut self,
        seal: Seal,
        image: &mut [u8],
        address: Address,
        what: &str,
    ) -> Option<Checksum> {
        let verdict = seal.verify(image);
        if let Err(error) = &verdict {
            self.note(Code::BadChecksum, address, format_args!("{what}: {error}"));
        }
        let start = self.offset(self.stored_at(address));
        Checksum::of_seal(seal, start, image.len(), verdict.is_ok())
            .filter(|it| it.span().end <= self.map.file_len)
    }

    /// Checks the address with which `fields` start, by which a block names the header it belongs to.
    pub(super) fn check_back_pointer(&mut self, fields: &[u8], header: Address, kind: Kind, at: Address) {
        if let Ok(named) = Decoder::new(fields).address(self.sizes)
            && named != header
        {
            let details = format_args!("the {kind} names {named} as its header, which is at {header}");
            self.note(Code::WrongPointer, at, details);
        }
    }
}
