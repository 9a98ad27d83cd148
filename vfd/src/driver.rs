//! The trait that every driver implements.

use std::fmt::Debug;
use std::io;

use crate::request::{read_joined, write_joined};
use crate::{Flavor, Label, Members, ReadRequest, WriteRequest, runs};

/// How a file is opened.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Access {
    /// An existing file, for reading.
    ReadOnly,
    /// An existing file, for reading and writing.
    ReadWrite,
    /// A file that is created if it is missing.
    ///
    /// An existing file is not truncated, since another process may be using it. Take the
    /// [lock](Driver::lock), then [set the length](Driver::set_len) to 0.
    Create,
    /// A file that must not exist yet.
    CreateNew,
}

/// Tells whether two drivers have the same file open.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct FileId {
    device: u64,
    inode: u64,
}

impl FileId {
    /// Identifies a file by its device and its number on that device.
    pub const fn new(device: u64, inode: u64) -> Self {
        Self { device, inode }
    }
}

/// Which other processes are kept out of a file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Lock {
    /// None.
    Released,
    /// Writers.
    Shared,
    /// All.
    Exclusive,
}

/// Something that the engine tells a driver, which is free to ignore it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
#[expect(missing_docs, reason = "each variant explains its fields")]
pub enum Notice {
    /// The allocated space has grown by `len` bytes at `at`. Opening a file announces its whole extent so.
    Allocated { at: u64, len: u64, flavor: Flavor },
    /// The allocated space has shrunk by `len` bytes, to `at`.
    Freed { at: u64, len: u64, flavor: Flavor },
    /// Free space inside the file has been allocated again.
    Reused { at: u64, len: u64, flavor: Flavor },
    /// Another process may have changed the storage, so whatever was read ahead is out of date.
    Changed,
}

/// When the other processes that have a file open see what one of them writes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Coherence {
    /// At once, as POSIX promises.
    #[default]
    Promised,
    /// At once, though the interface promises it only after a sync. The ranks sync in `flush`.
    Usual,
    /// Once the writer has [synced](Driver::sync) or closed, and then the reader has synced. The ranks do so whenever
    /// they meet.
    AfterSync,
}

/// What a driver's storage is like. The default describes a disk of which nothing more is known.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Capabilities<'a> {
    /// Whether the bytes are in this process's memory, and so count against its limit.
    pub in_memory: bool,
    /// How many bytes could be moved in the time that it takes to make a request.
    ///
    /// It sizes [read-ahead](crate::ReadAhead) and [gathering](crate::Gather). With 0, a file has neither.
    pub request_cost: u64,
    /// How many [runs] of a batch the driver serves at the same time.
    pub concurrency: usize,
    /// Whether only the thread that called the engine may use the driver.
    pub caller_thread_only: bool,
    /// A write within one aligned page of this size happens wholly or not at all if the process is killed.
    pub atomic_page: Option<u64>,
    /// What the ranks of a parallel file must do to see each other's writes.
    pub coherence: Coherence,
    /// Which file this is, where another driver could have the same one open.
    pub identity: Option<FileId>,
    /// The system's handle, if the bytes are in one local file.
    pub file: Option<&'a std::fs::File>,
    /// The bytes from address 0, if they are in memory and never change. Taking elements from there is no request.
    pub bytes: Option<&'a [u8]>,
    /// There if the bytes are spread over several files.
    pub members: Option<&'a dyn Members>,
}

impl Default for Capabilities<'_> {
    fn default() -> Self {
        Self {
            in_memory: false,
            request_cost: 4 << 10,
            concurrency: 1,
            caller_thread_only: false,
            atomic_page: None,
            coherence: Coherence::Promised,
            identity: None,
            file: None,
            bytes: None,
            members: None,
        }
    }
}

/// Storage for the bytes of one HDF5 file.
///
/// Addresses count from the first byte of the storage, so they include any user block. Calls may come from
/// several threads at once. Only the first four methods are required. To wrap another driver, implement
/// [`Layer`](crate::Layer) instead.
///
/// A driver that is dropped without [`close`](Self::close) must leave the storage and its lock alone, since it may
/// be a forked child's copy.
///
/// # Errors
///
/// Each method passes on the errors of the storage. After one that changes the storage has failed, the engine
/// commits nothing more.
///
/// ```
/// use h5glass_vfd::{Driver, Label};
/// use std::io;
///
/// /// A file that is compiled into the program.
/// #[derive(Debug)]
/// struct Embedded(&'static [u8]);
///
/// impl Driver for Embedded {
///     fn read_at(&self, at: u64, buf: &mut [u8], _: Label) -> io::Result<()> {
///         let rest = usize::try_from(at).ok().and_then(|at| self.0.get(at..)).unwrap_or_default();
///         let (present, past_end) = buf.split_at_mut(rest.len().min(buf.len()));
///         present.copy_from_slice(&rest[..present.len()]);
///         past_end.fill(0);
///         Ok(())
///     }
///     fn write_at(&self, _: u64, _: &[u8], _: Label) -> io::Result<()> {
///         Err(io::ErrorKind::ReadOnlyFilesystem.into())
///     }
///     fn len(&self) -> io::Result<u64> {
///         Ok(self.0.len() as u64)
///     }
///     fn set_len(&self, _: u64) -> io::Result<()> {
///         Err(io::ErrorKind::ReadOnlyFilesystem.into())
///     }
/// }
/// ```
#[expect(clippy::len_without_is_empty, reason = "a file's length, as in `std::fs::Metadata`")]
pub trait Driver: Send + Sync + Debug {
    /// Fills all of `buf` from address `at`. Bytes past the end read as zeros.
    fn read_at(&self, at: u64, buf: &mut [u8], label: Label) -> io::Result<()>;

    /// Writes all of `buf` at address `at`. The storage grows as needed, and a gap reads as zeros.
    fn write_at(&self, at: u64, buf: &[u8], label: Label) -> io::Result<()>;

    /// The length of the storage in bytes.
    fn len(&self) -> io::Result<u64>;

    /// Cuts the storage to `len` bytes, or extends it with zeros.
    fn set_len(&self, len: u64) -> io::Result<()>;

    /// Fills each request, in any order. By default each [run](runs) is one [`read_at`](Self::read_at).
    fn read_batch(&self, batch: &[ReadRequest<'_>]) -> io::Result<()> {
        runs(batch).try_for_each(|run| read_joined(run, |at, buf, label| self.read_at(at, buf, label)))
    }

    /// Does the writes in the order given. By default each [run](runs) is one [`write_at`](Self::write_at).
    fn write_batch(&self, batch: &[WriteRequest<'_>]) -> io::Result<()> {
        runs(batch).try_for_each(|run| write_joined(run, |at, buf, label| self.write_at(at, buf, label)))
    }

    /// Makes all earlier writes outlive the process.
    fn flush(&self) -> io::Result<()> {
        Ok(())
    }

    /// Makes all earlier writes outlive a loss of power.
    fn sync(&self) -> io::Result<()> {
        self.flush()
    }

    /// The last access, and so the last chance to report an error.
    fn close(&self) -> io::Result<()> {
        self.flush()
    }

    /// Takes or releases a lock, without waiting.
    ///
    /// # Errors
    ///
    /// [`WouldBlock`](io::ErrorKind::WouldBlock) if a conflicting lock is held, and
    /// [`Unsupported`](io::ErrorKind::Unsupported) if the file system has no locks.
    fn lock(&self, _lock: Lock) -> io::Result<()> {
        Ok(())
    }

    /// What the storage is like.
    fn capabilities(&self) -> Capabilities<'_> {
        Capabilities::default()
    }

    /// Hears of something that is no request.
    fn notice(&self, _notice: Notice) {}
}

impl dyn Driver {
    /// [`read_batch`](Driver::read_batch), after which the caller may rely on the memory being initialised.
    ///
    /// # Errors
    ///
    /// Also if the driver claims success without having filled every request.
    #[inline]
    pub fn fill(&self, batch: &[ReadRequest<'_>]) -> io::Result<()> {
        self.read_batch(batch)?;
        if batch.iter().all(ReadRequest::is_filled) {
            return Ok(());
        }
        Err(io::Error::new(io::ErrorKind::UnexpectedEof, "the driver left a read unfilled"))
    }

    /// Appends `len` bytes from address `at` to `out`.
    ///
    /// # Errors
    ///
    /// Also if there is no memory for them.
    #[inline]
    pub fn read_onto(&self, at: u64, len: usize, out: &mut Vec<u8>, label: Label) -> io::Result<()> {
        crate::huge_pages::reserve(out, len)?;
        self.fill(&[ReadRequest::uninit(at, &mut out.spare_capacity_mut()[..len], label)])?;
        // SAFETY: `fill` has initialised so many spare bytes.
        unsafe { out.set_len(out.len() + len) };
        Ok(())
    }
}
