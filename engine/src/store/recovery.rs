//! Finishing a commit that a crash interrupted.

use std::sync::atomic::Ordering::Relaxed;

use super::commit::redo_label;
use super::device::Device;
use crate::Result;
use crate::format::redo::{Patch, Trailer};
use crate::format::superblock::Status;

/// Replays the file's redo record, into the file if it is `writable` and else into the overlay.
/// Returns whether there was one.
pub(super) fn recover(device: &Device, writable: bool, syncs: bool) -> Result<bool> {
    let Some(patches) = find(device).map_err(|error| error.within("the redo record"))? else {
        return Ok(false);
    };
    if writable {
        let patches: Vec<_> = patches.into_iter().map(|patch| (patch, redo_label())).collect();
        device.apply(&patches, syncs)?;
        // What is written next must not reach the disk while the record still counts.
        if syncs {
            device.driver.sync()?;
        }
    } else {
        let overlay = &mut device.uncommitted.write().overlay;
        patches.iter().for_each(|patch| overlay.write(patch.address, patch.committed(), redo_label(), 0));
        device.holds_raw.store(true, Relaxed);
    }
    Ok(true)
}

/// Whether the superblock says that a SWMR writer has the file. That holds no lock, and may be in the
/// middle of the commit whose record this is.
pub(super) fn has_swmr_writer(device: &Device) -> Result<bool> {
    let mut start = [0; 12];
    device.driver.read_at(device.base, &mut start, redo_label())?;
    Ok(start[8] >= 3 && Status::from_bits_retain(start[11].into()).contains(Status::SWMR_WRITE))
}

fn find(device: &Device) -> Result<Option<Vec<Patch>>> {
    let Some(body_end) = device.physical_end.load(Relaxed).checked_sub(Trailer::LEN as u64) else {
        return Ok(None);
    };
    let read = |start, len| {
        let mut bytes = Vec::new();
        device.read_onto(start, len, &mut bytes, redo_label()).map(|()| bytes)
    };
    let mut trailer = [0; Trailer::LEN];
    device.driver.read_at(device.base + body_end, &mut trailer, redo_label())?;
    let Some(trailer) = Trailer::decode(trailer)?.filter(|trailer| trailer.start <= body_end) else {
        return Ok(None);
    };
    let Some(patches) = trailer.decode_body(&read(trailer.start, body_end - trailer.start)?)? else {
        return Ok(None);
    };
    for patch in &patches {
        let end = patch.address + patch.committed().len() as u64;
        if end > device.end_aside(patch.address).map_or(trailer.start, |_| u64::MAX) {
            return Err(corrupt!("its patch at {:#x} overlaps the record", patch.address));
        }
        if patch.images.len() == 1 {
            continue;
        }
        if !patch.explains(&read(patch.address, patch.committed().len() as u64)?) {
            return Err(corrupt!(
                "the bytes at {:#x} are neither what it found nor what it wrote, so another program has \
                 changed the file since the crash; the record starts at {:#x}",
                patch.address,
                trailer.start
            ));
        }
    }
    Ok(Some(patches))
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use h5glass_vfd::Driver;

    use super::*;
    use crate::format::redo;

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
        let patch = Patch { address, images: vec![b"old".to_vec(), b"new".to_vec()] };
        let main = [vec![0; 16], redo::encode([&patch].into_iter(), |_| 16).1].concat();
        let len = main.len() as u64;
        let driver = Arc::new(Split([main, found.to_vec()].map(h5glass_vfd::Core::from_bytes)));
        assert!(recover(&Device::new(driver.clone(), 0, len, false), true, false)?);
        let mut bytes = vec![0; 3];
        driver.read_at(SIDE, &mut bytes, redo_label())?;
        Ok(bytes)
    }

    #[test]
    fn replays_into_a_side_file_and_refuses_what_it_cannot_explain() {
        assert_eq!(recover_with(SIDE, b"nld").unwrap(), b"new");
        assert!(recover_with(SIDE, b"odd").unwrap_err().to_string().contains("another program"));
        assert!(recover_with(15, b"old").unwrap_err().to_string().contains("overlaps the record"));
    }
}
