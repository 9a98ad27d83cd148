//! The thread that writes a recorder's events: when its blocks fill, and every second.

use std::sync::Weak;
use std::sync::mpsc::{RecvTimeoutError, SyncSender, sync_channel};
use std::time::Duration;

use super::recorder::Shared;

const HEARTBEAT: Duration = Duration::from_secs(1);

/// Returns what wakes it. It ends with the recorder. If it cannot start, the program's threads spill by themselves.
pub(super) fn start(recorder: Weak<Shared>) -> SyncSender<()> {
    let (wake, woken) = sync_channel(1);
    let work = move || {
        leave_signals_to_the_program();
        loop {
            match (woken.recv_timeout(HEARTBEAT), recorder.upgrade()) {
                (Ok(()), Some(recorder)) => recorder.spill_early(),
                (Err(RecvTimeoutError::Timeout), Some(recorder)) => recorder.beat(),
                (Err(RecvTimeoutError::Timeout), None) => {}
                _ => return,
            }
        }
    };
    _ = std::thread::Builder::new().name("h5glass-trace".into()).spawn(work);
    wake
}

fn leave_signals_to_the_program() {
    // SAFETY: the set is plain bits, and the pointers are to a local or may be null.
    #[cfg(unix)]
    unsafe {
        let mut all = std::mem::zeroed();
        libc::sigfillset(&raw mut all);
        libc::pthread_sigmask(libc::SIG_BLOCK, &raw const all, std::ptr::null_mut());
    }
}
