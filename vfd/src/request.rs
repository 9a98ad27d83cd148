//! The reads and writes of a batch, and how neighbours among them form runs.

use std::cell::Cell;
use std::io;
use std::marker::PhantomData;
use std::mem::MaybeUninit;

use crate::{Flavor, Label};

/// `IOV_MAX` on Linux, macOS and the BSDs.
const MOST_JOINED: usize = 1024;
/// Bounds the copy that joins a run for a driver without vectored I/O.
const LONGEST_JOINED: u64 = 1 << 20;

const LONGEST_SHORT_READ: u64 = 1 << 10;
/// From so many runs of short reads on, a driver may serve them at once.
const FEWEST_SCATTERED: usize = 32;

/// Some bytes of the storage, and what they are for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Extent {
    /// The address of the first byte.
    pub at: u64,
    /// How many there are.
    pub len: u64,
    /// What they are for.
    pub label: Label,
}

impl Extent {
    /// The address after the last byte.
    pub fn end(&self) -> u64 {
        self.at.saturating_add(self.len)
    }

    /// All of a [run](runs). It has a flavor or an object only if all its requests have the same.
    ///
    /// # Panics
    ///
    /// If `run` is empty.
    pub fn of_run(run: &[impl Request]) -> Self {
        run[1..].iter().map(Request::extent).fold(run[0].extent(), |mut whole, Self { len, label, .. }| {
            whole.len += len;
            whole.label.object = whole.label.object.filter(|_| whole.label.object == label.object);
            if whole.label.flavor != label.flavor {
                whole.label.flavor = Flavor::Default;
            }
            whole
        })
    }
}

/// A [`ReadRequest`] or a [`WriteRequest`].
pub trait Request {
    /// What it reads or writes.
    fn extent(&self) -> Extent;

    /// Whether it may share an access with its neighbours.
    fn may_join(&self) -> bool;

    /// Whether it reads so little that a system call would cost more than its bytes.
    fn is_short_read(&self) -> bool {
        false
    }
}

/// Cuts a batch into runs: requests that follow one another both in the batch and in the storage.
///
/// A run is one access to the storage. The drivers make one system call for it, and the log and the trace show it
/// as one request. A run of several has at most 1,024 requests and 1 MiB.
pub fn runs<R: Request>(batch: &[R]) -> impl Iterator<Item = &[R]> {
    let (mut count, mut len) = (0, 0);
    batch.chunk_by(move |last, next| {
        let (before, after) = (last.extent(), next.extent());
        (count, len) = (count + 1, len + before.len);
        let joins = before.at.checked_add(before.len) == Some(after.at)
            && last.may_join()
            && next.may_join()
            && count < MOST_JOINED
            && len + after.len <= LONGEST_JOINED;
        if !joins {
            (count, len) = (0, 0);
        }
        joins
    })
}

#[inline]
pub(crate) fn is_scattered(batch: &[impl Request]) -> bool {
    batch.len() >= FEWEST_SCATTERED
        && batch.iter().all(Request::is_short_read)
        && runs(batch).nth(FEWEST_SCATTERED - 1).is_some()
}

/// Cuts a batch into the parts that a driver with this [concurrency](crate::Capabilities::concurrency) serves one
/// after another anyway, so that an instrument can time each without changing anything. Many scattered short reads stay
/// together, since [`Sec2`](crate::Sec2) may serve them so.
pub fn turns<R: Request>(batch: &[R], concurrency: usize) -> impl Iterator<Item = &[R]> {
    let (singly, together) =
        if concurrency > 1 || is_scattered(batch) { (&batch[..0], batch) } else { (batch, &batch[..0]) };
    runs(singly).chain((!together.is_empty()).then_some(together))
}

/// One read of a batch, with the memory that it goes to.
///
/// A driver can only add bytes to that memory, from its start on. So it neither sees what was there, nor can it
/// leave the memory uninitialised without the caller knowing.
///
/// ```
/// use h5glass_vfd::{Cause, Flavor, Label, ReadRequest};
///
/// let mut bytes = [9; 5];
/// let request = ReadRequest::new(0, &mut bytes, Label::new(Flavor::Draw, None, Cause::UserData));
/// request.put(b"abc");
/// assert!(!request.is_filled());
/// request.put_zeros();
/// assert_eq!(&bytes, b"abc\0\0");
/// ```
#[derive(Debug)]
pub struct ReadRequest<'a> {
    extent: Extent,
    /// Has room for all of the extent.
    memory: *mut u8,
    filled: Cell<usize>,
    borrow: PhantomData<&'a mut [MaybeUninit<u8>]>,
}

impl<'a> ReadRequest<'a> {
    /// A request to fill `buf` from address `at`.
    #[inline]
    pub fn new(at: u64, buf: &'a mut [u8], label: Label) -> Self {
        // SAFETY: the two types have one layout, and a request stores only initialised bytes.
        Self::uninit(at, unsafe { &mut *(std::ptr::from_mut(buf) as *mut [MaybeUninit<u8>]) }, label)
    }

    /// The same for memory that is not initialised until the request [is filled](Self::is_filled).
    #[inline]
    pub fn uninit(at: u64, buf: &'a mut [MaybeUninit<u8>], label: Label) -> Self {
        let extent = Extent { at, len: buf.len() as u64, label };
        Self { extent, memory: buf.as_mut_ptr().cast(), filled: Cell::new(0), borrow: PhantomData }
    }

    /// Whether it has all its bytes.
    #[inline]
    pub fn is_filled(&self) -> bool {
        self.unfilled().is_empty()
    }

    /// Adds the next bytes.
    ///
    /// # Panics
    ///
    /// If they are more than it lacks.
    #[inline]
    pub fn put(&self, bytes: &[u8]) {
        let rest = self.unfilled();
        assert!(bytes.len() <= rest.len(), "more bytes than the read asked for");
        // SAFETY: there is room, and no reference to the unfilled part exists.
        unsafe {
            rest.cast::<u8>().copy_from_nonoverlapping(bytes.as_ptr(), bytes.len());
            self.advance(bytes.len());
        }
    }

    /// Fills the rest with zeros, as for bytes past the end of the storage.
    #[inline]
    pub fn put_zeros(&self) {
        let rest = self.unfilled();
        // SAFETY: no reference to the unfilled part exists.
        unsafe {
            rest.cast::<u8>().write_bytes(0, rest.len());
            self.advance(rest.len());
        }
    }

    /// Fills the rest with zeros, and lets `read` overwrite them.
    ///
    /// # Errors
    ///
    /// That of `read`, after which the request lacks as much as before.
    #[inline]
    pub fn put_with(&self, read: impl FnOnce(&mut [u8]) -> io::Result<()>) -> io::Result<()> {
        let (rest, filled) = (self.unfilled(), self.filled.get());
        self.put_zeros();
        // SAFETY: the bytes are initialised. They count as filled meanwhile, so nothing else hands them out.
        read(unsafe { &mut *rest }).inspect_err(|_| self.filled.set(filled))
    }

    /// The memory that has no bytes yet, for a system call to write to.
    #[inline]
    pub fn unfilled(&self) -> *mut [u8] {
        let filled = self.filled.get();
        std::ptr::slice_from_raw_parts_mut(
            self.memory.wrapping_add(filled),
            self.extent.len as usize - filled,
        )
    }

    /// Counts the start of the [unfilled](Self::unfilled) memory as filled.
    ///
    /// # Safety
    ///
    /// That memory has at least `count` bytes, and so many have been written.
    #[inline]
    pub unsafe fn advance(&self, count: usize) {
        self.filled.set(self.filled.get() + count);
    }

    /// The address of the first byte that it lacks.
    #[inline]
    pub fn next_address(&self) -> u64 {
        self.extent.at.saturating_add(self.filled.get() as u64)
    }

    /// Fills it from `storage`, which holds all bytes from address 0.
    #[inline]
    pub(crate) fn copy_from(&self, storage: &[u8]) {
        let rest =
            usize::try_from(self.next_address()).ok().and_then(|at| storage.get(at..)).unwrap_or_default();
        self.put(&rest[..rest.len().min(self.unfilled().len())]);
        if !self.is_filled() {
            self.put_zeros();
        }
    }
}

impl Request for ReadRequest<'_> {
    #[inline]
    fn extent(&self) -> Extent {
        self.extent
    }

    #[inline]
    fn may_join(&self) -> bool {
        true
    }

    #[inline]
    fn is_short_read(&self) -> bool {
        self.extent.len <= LONGEST_SHORT_READ
    }
}

/// One write of a batch.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct WriteRequest<'a> {
    /// The address of the first byte.
    pub at: u64,
    /// The bytes.
    pub buf: &'a [u8],
    /// What they are for.
    pub label: Label,
    /// Whether it may stay in memory for now, and change places with others of its kind.
    ///
    /// One that may not wait reaches the storage after all earlier writes and before all later ones, in an access
    /// of its own. A file survives a crash because of that order.
    pub may_wait: bool,
}

impl<'a> WriteRequest<'a> {
    /// A request that [may not wait](Self::may_wait).
    #[inline]
    pub fn new(at: u64, buf: &'a [u8], label: Label) -> Self {
        Self { at, buf, label, may_wait: false }
    }

    /// A request that [may wait](Self::may_wait).
    #[inline]
    pub fn unhurried(at: u64, buf: &'a [u8], label: Label) -> Self {
        Self { at, buf, label, may_wait: true }
    }
}

impl Request for WriteRequest<'_> {
    #[inline]
    fn extent(&self) -> Extent {
        Extent { at: self.at, len: self.buf.len() as u64, label: self.label }
    }

    #[inline]
    fn may_join(&self) -> bool {
        self.may_wait
    }
}

/// Serves a run by one call of `read_at`.
pub(crate) fn read_joined(
    run: &[ReadRequest<'_>],
    read_at: impl FnOnce(u64, &mut [u8], Label) -> io::Result<()>,
) -> io::Result<()> {
    let Extent { at, len, label } = Extent::of_run(run);
    if let [only] = run {
        let at = only.next_address();
        return only.put_with(|buf| read_at(at, buf, label));
    }
    let mut joined = vec![0; len as usize];
    read_at(at, &mut joined, label)?;
    for request in run {
        request.put(&joined[(request.next_address() - at) as usize..][..request.unfilled().len()]);
    }
    Ok(())
}

/// Serves a run by one call of `write_at`.
pub(crate) fn write_joined(
    run: &[WriteRequest<'_>],
    write_at: impl FnOnce(u64, &[u8], Label) -> io::Result<()>,
) -> io::Result<()> {
    let Extent { at, len, label } = Extent::of_run(run);
    if let [only] = run {
        return write_at(at, only.buf, label);
    }
    let mut joined = Vec::with_capacity(len as usize);
    run.iter().for_each(|request| joined.extend_from_slice(request.buf));
    write_at(at, &joined, label)
}
