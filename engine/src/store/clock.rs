//! The time of day, which each change to an object's header asks for.

use std::time::{SystemTime, UNIX_EPOCH};

pub(crate) fn seconds_since_1970() -> u32 {
    coarse().unwrap_or_else(|| {
        SystemTime::now().duration_since(UNIX_EPOCH).map_or(0, |since| since.as_secs() as u32)
    })
}

/// The clock of the last timer tick is five times as quick to read, and right unless the second is about to end.
#[cfg(target_os = "linux")]
fn coarse() -> Option<u32> {
    let mut time = std::mem::MaybeUninit::uninit();
    // SAFETY: the pointer is to a local, which a call that succeeds has filled.
    let time = unsafe {
        (libc::clock_gettime(libc::CLOCK_REALTIME_COARSE, time.as_mut_ptr()) == 0).then(|| time.assume_init())
    }?;
    u32::try_from(time.tv_sec).ok().filter(|_| time.tv_nsec < 900_000_000)
}

#[cfg(not(target_os = "linux"))]
fn coarse() -> Option<u32> {
    None
}
