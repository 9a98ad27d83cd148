//! Bounds on what a file can make one call do.
//!
//! A call puts its file's limits in force on its thread. Code at any depth then asks the functions here, so
//! a decoder or a buffer needs no file at hand, and a call that crosses into other files keeps one budget.

use std::cell::Cell;

use crate::format::datatype::MAX_DEPTH;
use crate::{Error, Result};

/// Bounds on what a file can make one call do. A small valid file can ask for terabytes or for years.
///
/// A call that would go past one fails with an error that names it, and that has the codes
/// [`Resource`](crate::MajorErrorCode::Resource) and [`NoSpace`](crate::MinorErrorCode::NoSpace). If a change
/// to the file was then half made, the file is poisoned and keeps its last commit.
///
/// ```
/// use h5glass::{File, Limits};
///
/// let mut limits = Limits::default();
/// limits.memory = 1 << 20;
/// # let dir = tempfile::tempdir()?;
/// # let path = dir.path().join("large.h5");
/// let file = File::with_options().with_fapl(|access| access.limits(limits)).create(path)?;
/// let dataset = file.new_dataset::<u8>().shape(1 << 30).create("large")?;
/// assert!(dataset.read_raw::<u8>().unwrap_err().to_string().contains("Limits::memory"));
/// assert_eq!(dataset.read_slice_1d::<u8, _>(..100)?.len(), 100);
/// # Ok::<(), h5glass::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Limits {
    /// The most bytes in one buffer: the result of a read, its variable-length data, a structure, a stored
    /// chunk, a listing, or a file that grows in memory. The default is 1 TiB.
    pub memory: u64,
    /// The most bytes that one chunk or heap block may decode to. The default is 8 GiB.
    pub decoded_size: u64,
    /// How deep datatypes may nest. The default, 64, is also the most. Below 16, it also bounds the soft and
    /// external links on one path and the virtual datasets that are each other's sources.
    pub depth: usize,
    /// The most links, attributes or chunks that one call may list, and objects that it may copy. The
    /// default is 2^30.
    pub objects: u64,
    /// The most steps in one call. A step is a structure loaded, a chunk visited, or 1 KiB loaded, decoded or
    /// filled. Opening a virtual source is 1,024, doubled at each level. The default is 2^32.
    pub work: u64,
}

impl Default for Limits {
    fn default() -> Self {
        Self::DEFAULT
    }
}

impl Limits {
    const DEFAULT: Self =
        Self { memory: 1 << 40, decoded_size: 8 << 30, depth: MAX_DEPTH, objects: 1 << 30, work: 1 << 32 };

    /// For files from strangers: 256 MiB of memory, 64 MiB decoded, a depth of 16, 2^20 objects and 2^20 steps.
    pub const fn untrusted() -> Self {
        Self { memory: 256 << 20, decoded_size: 64 << 20, depth: 16, objects: 1 << 20, work: 1 << 20 }
    }

    /// For a fuzzer's small inputs: 4 MiB of memory, 1 MiB decoded, a depth of 16, 2^12 objects and 2^14 steps.
    pub const fn fuzzing() -> Self {
        Self { memory: 4 << 20, decoded_size: 1 << 20, depth: 16, objects: 1 << 12, work: 1 << 14 }
    }

    pub(crate) fn check(&self) -> Result<()> {
        if self.depth > MAX_DEPTH {
            return Err(failure!(Args, BadRange, "Limits::depth is at most {MAX_DEPTH}, not {}", self.depth));
        }
        Ok(())
    }

    pub(crate) fn are_within(&self, other: &Self) -> bool {
        let all = |it: &Self| [it.memory, it.decoded_size, it.depth as u64, it.objects, it.work];
        all(self).into_iter().zip(all(other)).all(|(own, other)| own <= other)
    }

    /// Runs one call under these limits.
    #[inline]
    pub(crate) fn enforce<R>(&self, call: impl FnOnce() -> R) -> R {
        Meter { limits: *self, used: Used::NOTHING }.run(call)
    }

    /// Runs a commit or a clean-up, which must not be given up just for being long.
    pub(crate) fn enforce_sizes<R>(&self, call: impl FnOnce() -> R) -> R {
        Self { objects: u64::MAX, work: u64::MAX, ..*self }.enforce(call)
    }
}

/// What a call has used up.
#[derive(Clone, Copy)]
pub(crate) struct Used {
    steps: u64,
    /// The variable-length data that the current transfer has handed out.
    heap_bytes: u64,
}

impl Used {
    const NOTHING: Self = Self { steps: 0, heap_bytes: 0 };

    /// Adds what a helping thread used to this thread's call.
    pub fn charge(self) -> Result<()> {
        spend(self.steps).and_then(|()| hand_out(self.heap_bytes))
    }
}

/// A call's limits and its account.
#[derive(Clone, Copy)]
pub(crate) struct Meter {
    limits: Limits,
    used: Used,
}

struct InForce {
    limits: Cell<Limits>,
    used: Cell<Used>,
}

thread_local! {
    /// Outside a call nothing starts the account afresh, so it has no end.
    static IN_FORCE: InForce = const {
        InForce {
            limits: Cell::new(Limits { memory: u64::MAX, work: u64::MAX, ..Limits::DEFAULT }),
            used: Cell::new(Used::NOTHING),
        }
    };
}

/// Puts the outer call's meter back, after a panic too.
struct Restore(Meter);

impl Drop for Restore {
    #[inline]
    fn drop(&mut self) {
        self.0.install();
    }
}

impl Meter {
    #[inline]
    pub fn current() -> Self {
        IN_FORCE.with(|now| Self { limits: now.limits.get(), used: now.used.get() })
    }

    #[inline]
    fn install(self) {
        IN_FORCE.with(|now| (now.limits.set(self.limits), now.used.set(self.used)));
    }

    #[inline]
    fn run<R>(self, call: impl FnOnce() -> R) -> R {
        let _outer = Restore(Self::current());
        self.install();
        call()
    }

    /// Does a part of this meter's call on another thread, and returns what that part used.
    pub fn help(self, part: impl FnOnce()) -> Used {
        self.run(|| {
            part();
            let (before, after) = (self.used, Self::current().used);
            Used {
                steps: after.steps - before.steps,
                heap_bytes: after.heap_bytes.saturating_sub(before.heap_bytes),
            }
        })
    }
}

#[inline]
fn in_force() -> Limits {
    IN_FORCE.with(|now| now.limits.get())
}

#[cold]
fn refusal(what: std::fmt::Arguments<'_>, name: &str, limit: u64) -> Error {
    over_limit!("{what}, which is past the limit of {limit} (Limits::{name})")
}

/// Fails unless one buffer may hold `count` items of `size` bytes.
#[inline]
pub(crate) fn check_memory(count: u64, size: usize) -> Result<()> {
    let (limit, bytes) = (in_force().memory, u128::from(count) * size as u128);
    if bytes > limit.into() {
        return Err(refusal(format_args!("it needs {bytes} bytes of memory"), "memory", limit));
    }
    Ok(())
}

/// Makes room for `len` more bytes, or says that there is not that much memory.
#[inline]
pub(crate) fn reserve(buffer: &mut Vec<u8>, len: u64) -> Result<usize> {
    // So few bytes are no likelier to be refused than any other allocation, and this way is quicker.
    const FEW: u64 = 16 << 10;
    check_memory(len, 1)?;
    if buffer.is_empty() && (buffer.capacity() as u64 + 1..=FEW).contains(&len) {
        *buffer = Vec::with_capacity(len as usize);
    }
    let reserved =
        usize::try_from(len).ok().filter(|&len| h5glass_vfd::huge_pages::reserve(buffer, len).is_ok());
    reserved.ok_or_else(|| over_limit!("cannot allocate {len} bytes of memory"))
}

/// A buffer of zeros, whose length may come from a file.
#[inline]
pub(crate) fn zeros(len: u64) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    let len = reserve(&mut bytes, len)?;
    bytes.resize(len, 0);
    Ok(bytes)
}

/// Fails unless a chunk or a heap block may have `len` bytes once it is decoded.
#[inline]
pub(crate) fn check_decoded(len: u64) -> Result<()> {
    match in_force().decoded_size {
        limit if len > limit => {
            Err(refusal(format_args!("it decodes to {len} bytes"), "decoded_size", limit))
        }
        _ => Ok(()),
    }
}

/// Fails unless `what` may nest `depth` deep.
#[inline]
pub(crate) fn check_depth(depth: usize, what: &str) -> Result<()> {
    match in_force().depth {
        limit if depth > limit => {
            Err(refusal(format_args!("{what} nest {depth} deep"), "depth", limit as u64))
        }
        _ => Ok(()),
    }
}

/// Counts the items of one listing, and about how much memory they take.
pub(crate) struct Listing {
    what: &'static str,
    count: u64,
    bytes: u64,
}

impl Listing {
    pub fn of(what: &'static str) -> Self {
        Self { what, count: 0, bytes: 0 }
    }

    #[inline]
    pub fn add(&mut self, bytes: usize) -> Result<()> {
        (self.count, self.bytes) = (self.count + 1, self.bytes.saturating_add(bytes as u64));
        match in_force().objects {
            limit if self.count > limit => {
                Err(refusal(format_args!("there are {} {} or more", self.count, self.what), "objects", limit))
            }
            _ => check_memory(self.bytes, 1),
        }
    }
}

/// Counts `steps` of work that are about to be done.
#[inline]
pub(crate) fn spend(steps: u64) -> Result<()> {
    let (limit, steps) = IN_FORCE.with(|now| {
        let mut used = now.used.get();
        used.steps = used.steps.saturating_add(steps);
        now.used.set(used);
        (now.limits.get().work, used.steps)
    });
    if steps > limit {
        return Err(refusal(format_args!("the call takes {steps} steps or more"), "work", limit));
    }
    Ok(())
}

/// The steps that it takes to go through `bytes`.
pub(crate) fn steps_for(bytes: u64) -> u64 {
    bytes.div_ceil(1 << 10)
}

/// Starts a read's account of variable-length data.
#[inline]
pub(crate) fn start_read() {
    IN_FORCE.with(|now| now.used.set(Used { heap_bytes: 0, ..now.used.get() }));
}

/// Counts variable-length data that a read is about to allocate. Many elements may name one large object.
#[inline]
pub(crate) fn hand_out(bytes: u64) -> Result<()> {
    let total = IN_FORCE.with(|now| {
        let mut used = now.used.get();
        used.heap_bytes = used.heap_bytes.saturating_add(bytes);
        now.used.set(used);
        used.heap_bytes
    });
    check_memory(total, 1)
}
