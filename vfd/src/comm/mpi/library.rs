//! The one way into MPI: a lock, the checks on who may call, and what has to be settled before MPI ends.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::ffi::{c_int, c_void};
use std::io;
use std::ptr::null_mut;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::time::{Duration, Instant};

use ::mpi::ffi::{self, MPI_Comm, MPI_File};
use parking_lot::{Mutex, MutexGuard};

use super::channel::Channel;
use super::error::check;

/// A probe may need several calls to notice a message that has arrived.
const FEWEST_POLLS: u32 = 4;
/// Longer than a message takes between two running ranks.
const SPINNING: Duration = Duration::from_micros(4);
const YIELDING: Duration = Duration::from_millis(2);
/// A yield that takes this long went to a process that does not yield back,
const SLOW_YIELD: Duration = Duration::from_micros(500);
/// which is then taken to be there for so long.
const CROWDED: Duration = Duration::from_millis(20);
const LONGEST_SLEEP: Duration = Duration::from_millis(1);

static LIBRARY: Mutex<Library> =
    Mutex::new(Library { started: None, channels: BTreeMap::new(), next_channel: 0, unclosed: Vec::new() });

pub(super) struct Library {
    started: Option<Started>,
    channels: BTreeMap<u64, Channel>,
    next_channel: u64,
    /// Files that were dropped on a thread that may not call MPI.
    unclosed: Vec<MPI_File>,
}

#[derive(Clone, Copy)]
struct Started {
    any_thread_may_call: bool,
    /// That of the attribute which notices when the program frees a communicator.
    watch_key: c_int,
}

// SAFETY: handles belong to the process, and `enter` lets only the permitted threads use them.
unsafe impl Send for Library {}

impl Library {
    /// MPI may be called for as long as the guard lives.
    pub fn enter() -> io::Result<MutexGuard<'static, Self>> {
        let mut library = LIBRARY.lock();
        library.admit().map(|()| library)
    }

    fn admit(&mut self) -> io::Result<()> {
        let refuse = |why: &str| Err(io::Error::new(io::ErrorKind::Unsupported, why));
        let ask = |question: unsafe extern "C" fn(*mut c_int) -> c_int| {
            let mut answer = 0;
            // SAFETY: any thread may ask these, and the pointer is to a local.
            check(unsafe { question(&mut answer) }).map(|()| answer)
        };
        if ask(ffi::MPI_Finalized)? != 0 {
            return refuse("MPI has been finalized; close parallel files before that");
        }
        let any_thread_may_call = match self.started {
            Some(started) => started.any_thread_may_call,
            None if ask(ffi::MPI_Initialized)? == 0 => return refuse("MPI has not been initialized"),
            // SAFETY: a constant.
            None => ask(ffi::MPI_Query_thread)? >= unsafe { ffi::RSMPI_THREAD_SERIALIZED },
        };
        if !any_thread_may_call && ask(ffi::MPI_Is_thread_main)? == 0 {
            return refuse(
                "only the thread that initialized MPI may call it; \
                 for other threads, initialize it with MPI_THREAD_SERIALIZED or MPI_THREAD_MULTIPLE",
            );
        }
        if self.started.is_none() {
            // SAFETY: this thread may call MPI, which deletes the attributes of MPI_COMM_SELF first when it ends.
            check(unsafe { ffi::MPI_Comm_set_attr(ffi::RSMPI_COMM_SELF, new_key(settle)?, null_mut()) })?;
            self.started = Some(Started { any_thread_may_call, watch_key: new_key(mark_freed)? });
        }
        Ok(())
    }

    /// Returns a flag that is set when `comm` is freed.
    ///
    /// # Safety
    ///
    /// `comm` must be valid.
    pub unsafe fn watch(&mut self, comm: MPI_Comm) -> io::Result<Arc<AtomicBool>> {
        let key = self.started.ok_or(io::ErrorKind::Unsupported)?.watch_key;
        let (mut flag, mut is_set) = (std::ptr::null::<AtomicBool>(), 0);
        // SAFETY: an attribute with this key holds one count of an `Arc<AtomicBool>`.
        unsafe {
            check(ffi::MPI_Comm_get_attr(comm, key, (&raw mut flag).cast(), &mut is_set))?;
            if is_set == 0 {
                flag = Arc::into_raw(Arc::default());
                check(ffi::MPI_Comm_set_attr(comm, key, flag.cast_mut().cast()))?;
            }
            Arc::increment_strong_count(flag);
            Ok(Arc::from_raw(flag))
        }
    }

    pub fn add(&mut self, channel: Channel) -> u64 {
        self.next_channel += 1;
        self.channels.insert(self.next_channel, channel);
        self.next_channel
    }

    pub fn channel(&mut self, number: u64) -> io::Result<&mut Channel> {
        self.channels
            .get_mut(&number)
            .filter(|channel| !channel.was_freed())
            .ok_or_else(|| io::Error::new(io::ErrorKind::InvalidInput, "the MPI communicator has been freed"))
    }

    /// Nobody will use the channel again. Any thread may say so, at any time.
    pub fn retire(number: u64) {
        let mut library = LIBRARY.lock();
        library.channels.entry(number).and_modify(|channel| channel.is_retired = true);
        if library.admit().is_ok() {
            library.sweep();
        }
    }

    /// Closes a file now, or as soon as a thread may.
    pub fn discard(file: MPI_File) {
        let mut library = LIBRARY.lock();
        library.unclosed.push(file);
        if library.admit().is_ok() {
            library.sweep();
        }
    }

    /// Releases what can be released without waiting.
    pub fn sweep(&mut self) {
        for mut file in self.unclosed.drain(..) {
            // SAFETY: the file is open, and nothing else has its handle.
            unsafe { ffi::MPI_File_close(&mut file) };
        }
        self.channels.retain(|_, channel| !(channel.is_retired && channel.wind_up().unwrap_or(false)));
    }
}

type OnDelete = unsafe extern "C" fn(MPI_Comm, c_int, *mut c_void, *mut c_void) -> c_int;

fn new_key(on_delete: OnDelete) -> io::Result<c_int> {
    extern "C" fn never_copy(
        _: MPI_Comm,
        _: c_int,
        _: *mut c_void,
        _: *mut c_void,
        _: *mut c_void,
        is_copied: *mut c_int,
    ) -> c_int {
        // SAFETY: MPI passes a valid pointer.
        unsafe { is_copied.write(0) };
        0
    }
    let mut key = 0;
    // SAFETY: the caller has been admitted, and the functions have the types that MPI expects.
    check(unsafe { ffi::MPI_Comm_create_keyval(Some(never_copy), Some(on_delete), &mut key, null_mut()) })?;
    Ok(key)
}

unsafe extern "C" fn mark_freed(_: MPI_Comm, _: c_int, flag: *mut c_void, _: *mut c_void) -> c_int {
    // SAFETY: `watch` made the pointer, and MPI deletes an attribute once.
    unsafe { Arc::<AtomicBool>::from_raw(flag.cast()) }.store(true, SeqCst);
    0
}

/// Runs at the start of `MPI_Finalize`, which must find no message under way.
extern "C" fn settle(_: MPI_Comm, _: c_int, _: *mut c_void, _: *mut c_void) -> c_int {
    let (mut library, started) = (LIBRARY.lock(), Instant::now());
    library.channels.values_mut().for_each(|channel| channel.is_retired = true);
    _ = poll(Duration::MAX, || {
        library.sweep();
        let waited = started.elapsed();
        Ok(library.channels.values().all(|channel| waited > channel.patience_at_exit()).then_some(()))
    });
    0
}

/// Repeats `attempt` until it gives something. MPI's own waits spin, which starves ranks that share a core.
pub(super) fn poll<T>(
    patience: Duration,
    mut attempt: impl FnMut() -> io::Result<Option<T>>,
) -> io::Result<T> {
    let mut started = None;
    loop {
        for _ in 0..FEWEST_POLLS {
            if let Some(result) = attempt()? {
                return Ok(result);
            }
        }
        match started.get_or_insert_with(Instant::now).elapsed() {
            waited if waited >= patience => return Err(io::ErrorKind::TimedOut.into()),
            waited if waited < SPINNING => {}
            waited if waited < YIELDING && has_yielded() => {}
            waited => std::thread::sleep((waited / 64).min(LONGEST_SLEEP)),
        }
    }
}

/// Yields, unless a busy process shares the core. That would keep it for a whole time slice, while a sleeper
/// gets it back when it wakes.
fn has_yielded() -> bool {
    thread_local! {
        static LAST_SLOW_YIELD: Cell<Option<Instant>> = const { Cell::new(None) };
    }
    let before = Instant::now();
    if LAST_SLOW_YIELD.get().is_some_and(|slow| before - slow < CROWDED) {
        return false;
    }
    std::thread::yield_now();
    if before.elapsed() > SLOW_YIELD {
        LAST_SLOW_YIELD.set(Some(Instant::now()));
    }
    true
}
