//! Finishing a commit that a crash interrupted.

use std::sync::atomic::Ordering::Relaxed;

use super::apply::{REDO, Superblocks};
use super::device::Device;
use super::kind::Content;
use super::mark::{self, Mark};
use super::order::Write;
use super::overlay::Overlay;
use crate::format::redo::{self, Patch};
use crate::format::superblock::Status;
use crate::format::trailer::Trailer;
use crate::{Result, limits};

/// A search for a record reads this much at a time.
const SEARCH_LEN: usize = 1 << 20;

/// A whole redo record.
struct Found {
    patches: Vec<Patch>,
    trailer: Trailer,
    end: u64,
}

/// Whether the first bytes of a superblock say that a SWMR writer has the file. That holds no lock, and may be in the
/// middle of a commit.
pub(super) fn shows_swmr_writer(superblock: &[u8]) -> bool {
    superblock[mark::AT] == 3 && Status::from_bits_retain(superblock[11].into()).contains(Status::SWMR_WRITE)
}

impl Device {
    fn superblock_start(&self) -> Result<[u8; 12]> {
        let mut start = [0; 12];
        self.read_stored(0, &mut start, REDO).map(|()| start)
    }

    pub(super) fn has_swmr_writer(&self) -> Result<bool> {
        self.superblock_start().map(|start| shows_swmr_writer(&start))
    }

    pub(super) fn mark(&self) -> Result<Option<Mark>> {
        self.superblock_start().map(|start| Mark::of(start[mark::AT]))
    }

    /// Replays the file's redo record, into the file if it is `writable` and else into the overlay.
    /// Returns whether there was one.
    pub(super) fn recover(&self, writable: bool, syncs: bool) -> Result<bool> {
        let found = self.find_record(self.physical_end.load(Relaxed));
        let Some(Found { mut patches, end, .. }) = found.map_err(|error| error.within("the redo record"))?
        else {
            return Ok(false);
        };
        if !writable {
            self.hold(&patches);
            return Ok(true);
        }
        let superblock = patches.pop_if(|it| it.address == 0 && it.committed().len() > mark::AT);
        let writes =
            patches.iter().map(|it| Write { address: it.address, bytes: it.committed(), label: REDO });
        let writes = Vec::from_iter(writes);
        match superblock.as_ref().map(|patch| &patch.images[..]) {
            Some([.., during, after] | [during @ after]) => {
                let superblocks = Superblocks { found: None, during, after, label: REDO };
                self.apply(superblocks, &writes, Some(0..writes.len()), syncs)?
            }
            _ => self.write_all(&writes).and_then(|()| self.barrier(syncs))?,
        }
        self.erase_trailer(end)?;
        // What is written next must not reach the disk while the record still counts.
        self.barrier(syncs).map(|()| true)
    }

    fn hold(&self, patches: &[Patch]) {
        let overlay = &mut self.uncommitted.write().overlay;
        patches.iter().for_each(|it| overlay.write(it.address, it.committed(), REDO, Content::Unknown));
        self.holds_raw.store(true, Relaxed);
    }

    /// Lets a SWMR reader see the commit that a writer, dead or alive, is in the middle of.
    pub(super) fn follow_record(&self) -> Result<()> {
        self.forget_finished_record()?;
        let (mut followed, len) = (self.followed.lock(), self.driver.len()?.saturating_sub(self.base));
        if followed.is_some() {
            return Ok(());
        }
        match self.find_record(len) {
            Ok(found) => {
                *followed = found.inspect(|it| self.hold(&it.patches)).map(|it| (it.trailer, it.end))
            }
            // A live writer may have gone on to its next commit since the record was read.
            Err(_) if self.has_swmr_writer()? => {}
            Err(error) => return Err(error.within("the redo record")),
        }
        Ok(())
    }

    /// Once its writer has finished a record, the file has all of it, and may soon have newer bytes.
    pub(super) fn forget_finished_record(&self) -> Result<()> {
        let mut followed = self.followed.lock();
        if let Some((trailer, end)) = *followed
            && self.trailer(end, &redo::SIGNATURE)? != Some(trailer)
        {
            (*followed, self.uncommitted.write().overlay) = (None, Overlay::default());
        }
        Ok(())
    }

    /// The record of a file of `len` bytes.
    fn find_record(&self, len: u64) -> Result<Option<Found>> {
        if self.mark()? != Some(Mark::RecordInside) {
            return self.record_ending_at(len);
        }
        // Nothing can point to it, since there was no room for that either.
        let (mut found, mut window) = (None, vec![0; len.min(SEARCH_LEN as u64) as usize + Trailer::LEN]);
        for start in (0..len).step_by(SEARCH_LEN) {
            limits::spend(limits::steps_for(window.len() as u64))?;
            self.read_stored(start, &mut window, REDO)?;
            let places = window.windows(redo::SIGNATURE.len()).take(SEARCH_LEN).zip(start..);
            for (_, at) in places.filter(|(bytes, _)| *bytes == redo::SIGNATURE) {
                match self.record_ending_at(at + Trailer::LEN as u64) {
                    Ok(Some(_)) if found.is_some() => return Err(corrupt!("the file holds two")),
                    Ok(record) => found = found.or(record),
                    Err(error) if error.io_kind().is_some() => return Err(error),
                    // It is left from a commit that never began.
                    Err(_) => {}
                }
            }
        }
        Ok(found)
    }

    fn record_ending_at(&self, end: u64) -> Result<Option<Found>> {
        let Some(trailer) = self.trailer(end, &redo::SIGNATURE)? else { return Ok(None) };
        let read = |start, len| {
            let mut bytes = limits::zeros(len)?;
            self.read_stored(start, &mut bytes, REDO).map(|()| bytes)
        };
        let body = read(trailer.start, end - Trailer::LEN as u64 - trailer.start)?;
        let Some(patches) = redo::decode(&body, trailer)? else { return Ok(None) };
        for patch in &patches {
            let len = patch.committed().len() as u64;
            let is_before = patch.address + len <= trailer.start;
            let is_after = patch.address >= end && self.bounded(patch.address, len).is_ok();
            if !(is_before || is_after || self.end_aside(patch.address).is_some()) {
                return Err(corrupt!("its patch at {:#x} overlaps the record", patch.address));
            }
            if patch.images.len() > 1 && !patch.explains(&read(patch.address, len)?) {
                return Err(corrupt!(
                    "the bytes at {:#x} are neither what it found nor what it wrote, so another program has \
                     changed the file since the crash; the record starts at {:#x}",
                    patch.address,
                    trailer.start
                ));
            }
        }
        Ok(Some(Found { patches, trailer, end }))
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use h5glass_vfd::Driver;

    use super::*;

    /// The addresses from here on belong to a side file.
    const SIDE: u64 = 1 << 40;

    #[derive(Debug)]
    struct Split([h5glass_vfd::Core; 2]);

    impl Driver for Split {
        fn read_at(&self, at: u64, buffer: &mut [u8], label: h5glass_vfd::Label) -> std::io::Result<()> {
            self.0[usize::from(at >= SIDE)].read_at(at % SIDE, buffer, label)
        }

        fn write_at(&self, at: u64, bytes: &[u8], label: h5glass_vfd::Label) -> std::io::Result<()> {
            self.0[usize::from(at >= SIDE)].write_at(at % SIDE, bytes, label)
        }

        fn len(&self) -> std::io::Result<u64> {
            self.0[0].len()
        }

        fn set_len(&self, len: u64) -> std::io::Result<()> {
            self.0[0].set_len(len)
        }

        fn capabilities(&self) -> h5glass_vfd::Capabilities<'_> {
            let mut capabilities = h5glass_vfd::Capabilities::default();
            capabilities.members = Some(self);
            capabilities
        }
    }

    impl h5glass_vfd::Members for Split {
        fn info(&self) -> h5glass_vfd::DriverInfo {
            h5glass_vfd::DriverInfo::new(*b"testsplt", Vec::new())
        }

        fn load_info(&self, _: &h5glass_vfd::DriverInfo) -> std::io::Result<()> {
            Ok(())
        }

        fn end_aside(&self, at: u64) -> Option<u64> {
            (at >= SIDE).then_some(SIDE + 3)
        }
    }

    fn recover_with(address: u64, found: &[u8]) -> Result<Vec<u8>> {
        let mut record = redo::Record::default();
        record.add(address, &[b"old", b"new"]);
        let main = record.placed_at(16, |record| [&[0; 16], record].concat());
        let len = main.len() as u64;
        let driver = Arc::new(Split([main, found.to_vec()].map(h5glass_vfd::Core::from_bytes)));
        assert!(Device::new(driver.clone(), 0, len, false).recover(true, false)?);
        let mut bytes = vec![0; 3];
        driver.read_at(SIDE, &mut bytes, REDO)?;
        Ok(bytes)
    }

    #[test]
    fn replays_into_a_side_file_and_refuses_what_it_cannot_explain() {
        assert_eq!(recover_with(SIDE, b"nld").unwrap(), b"new");
        assert!(recover_with(SIDE, b"odd").unwrap_err().to_string().contains("another program"));
        assert!(recover_with(15, b"old").unwrap_err().to_string().contains("overlaps the record"));
    }
}
