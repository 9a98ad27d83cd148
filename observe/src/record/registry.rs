//! The process's recorders: one for each folder, and all of them written at exit.

use std::path::Path;
use std::sync::{Arc, Once};
use std::time::Duration;

use parking_lot::Mutex;

use super::Recorder;

/// How many recorders that nobody uses stay ready to go on. Each holds a file open.
const IDLE_RECORDERS: usize = 32;
/// A thread may be stopped for good while it holds a lock, and must not keep the process from ending.
const PATIENCE_AT_EXIT: Duration = Duration::from_secs(5);

static RECORDERS: Mutex<Vec<Recorder>> = Mutex::new(Vec::new());

pub(super) fn recorder_of(dir: &Path, only_counts: bool) -> Recorder {
    static HOOK: Once = Once::new();
    // SAFETY: the function takes no arguments, and cannot unwind into C.
    HOOK.call_once(|| _ = unsafe { libc::atexit(write_all) });

    // A failure here is reported when the trace cannot be created.
    let resolved =
        dir.canonicalize().or_else(|_| std::fs::create_dir_all(dir).and_then(|()| dir.canonicalize()));
    let dir = resolved.unwrap_or_else(|_| dir.to_owned());
    let mut recorders = RECORDERS.lock();
    // Those of the process that forked this one are not even safe to drop.
    recorders.extract_if(.., |recorder| !recorder.0.is_in_its_process()).for_each(std::mem::forget);
    let known = recorders.iter().position(|recorder| recorder.dir() == dir).map(|at| recorders.remove(at));
    let recorder = known
        .filter(|known| !known.0.output.lock().was_deleted())
        .unwrap_or_else(|| Recorder::start(dir, only_counts));
    recorders.push(recorder.clone());

    let is_idle = |recorder: &Recorder| Arc::strong_count(&recorder.0) == 1;
    if recorders.iter().filter(|recorder| is_idle(recorder)).count() > IDLE_RECORDERS
        && let Some(oldest) = recorders.iter().position(is_idle)
    {
        end(&recorders.remove(oldest));
    }
    recorder
}

extern "C" fn write_all() {
    RECORDERS.try_lock_for(PATIENCE_AT_EXIT).iter().flat_map(|all| all.iter()).for_each(end);
}

fn end(Recorder(shared): &Recorder) {
    if !shared.is_in_its_process() {
        return;
    }
    if let Some(mut output) = shared.output.try_lock_for(PATIENCE_AT_EXIT) {
        shared.end(&mut output);
    }
    shared.other_ranks.try_lock_for(PATIENCE_AT_EXIT).iter().flat_map(|all| all.values()).for_each(end);
}
