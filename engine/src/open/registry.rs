//! The files that this process has open, so that a second open shares the first, and their locks.

use std::io::ErrorKind;
use std::sync::{Arc, Weak};

use h5glass_vfd::{Driver, FileId, Lock, PerProcess};
use parking_lot::{Condvar, Mutex};
use rustc_hash::FxHashMap;

use super::{Locking, Mode, OpenFile, Opening};
use crate::Result;

/// An entry that cannot be upgraded is a file that is being opened or closed.
static OPEN: PerProcess<Mutex<FxHashMap<FileId, Weak<OpenFile>>>> = PerProcess::new(Mutex::default);
static CHANGED: PerProcess<Condvar> = PerProcess::new(Condvar::new);

/// Removes its entry unless the open succeeds.
struct Claim(Option<FileId>);

impl Drop for Claim {
    fn drop(&mut self) {
        forget(self.0);
    }
}

/// Opens a file that no later open will share.
fn start_alone(opening: Opening, mode: Mode) -> Result<Arc<OpenFile>> {
    OpenFile::start(Opening { identity: None, ..opening }, mode).map(Arc::new)
}

pub(super) fn open(opening: Opening, mode: Mode) -> Result<Arc<OpenFile>> {
    let Some(identity) = opening.identity else { return start_alone(opening, mode) };
    let follows = opening.settings.swmr_read;
    let mut open = OPEN.lock();
    while let Some(known) = open.get(&identity) {
        let Some(file) = known.upgrade() else {
            CHANGED.wait(&mut open);
            continue;
        };
        drop(open);
        // A SWMR reader follows the file itself, unless a writer's lock would keep it out.
        if follows && (!file.store.is_writable() || file.store.is_swmr_writer()) {
            return start_alone(opening, mode);
        }
        if !file.stop_being_kept() {
            // It was open only in case it was needed again. Nothing may find it while it closes.
            OPEN.lock().entry(identity).and_modify(|known| *known = Weak::new());
            drop(file);
            open = OPEN.lock();
            continue;
        }
        return match mode {
            Mode::Create(_) => {
                Err(failure!(File, FileOpen, "unable to truncate a file which is already open"))
            }
            Mode::Write(_) if !file.store.is_writable() => {
                Err(failure!(File, FileOpen, "the file is already open for read-only"))
            }
            Mode::Write(_) if opening.settings.syncs && !file.store.syncs() => {
                Err(failure!(File, FileOpen, "the file is already open with a weaker durability"))
            }
            _ => Ok(file),
        };
    }
    if follows {
        drop(open);
        return start_alone(opening, mode);
    }
    open.insert(identity, Weak::new());
    drop(open);
    let mut claim = Claim(Some(identity));
    let file = Arc::new(OpenFile::start(opening, mode)?);
    claim.0 = None;
    OPEN.lock().insert(identity, Arc::downgrade(&file));
    CHANGED.notify_all();
    Ok(file)
}

pub(super) fn forget(identity: Option<FileId>) {
    if let Some(identity) = identity {
        OPEN.lock().remove(&identity);
        CHANGED.notify_all();
    }
}

pub(super) fn lock(driver: &dyn Driver, exclusive: bool, locking: Locking) -> Result<()> {
    match (locking != Locking::Off)
        .then(|| driver.lock(if exclusive { Lock::Exclusive } else { Lock::Shared }))
    {
        Some(Err(error)) if error.kind() != ErrorKind::Unsupported || locking == Locking::Required => {
            let hint = if error.kind() == ErrorKind::WouldBlock {
                ", since another process has it open"
            } else {
                ""
            };
            Err(crate::Error::from(error).within(format_args!("unable to lock file{hint}")))
        }
        _ => Ok(()),
    }
}
