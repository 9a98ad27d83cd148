//! Finishing a commit that a crash interrupted.

use std::sync::atomic::Ordering::Relaxed;

use super::commit::redo_label;
use super::device::Device;
use crate::Result;
use crate::format::redo::{Patch, Trailer};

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
