//! The trait that every driver implements.

use std::fmt::Debug;
use std::io;
use std::mem::MaybeUninit;

use crate::{Flavor, Label};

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

/// What a superblock records about the driver that wrote it.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct DriverInfo {
    /// Names the driver.
    pub id: [u8; 8],
    /// Whatever that driver needs. Its length must not change while a file is open.
    pub data: Vec<u8>,
}

impl DriverInfo {
    pub(crate) const FAMILY: [u8; 8] = *b"NCSAfami";
    pub(crate) const MULTI: [u8; 8] = *b"NCSAmult";

    /// Takes the fields.
    pub fn new(id: [u8; 8], data: Vec<u8>) -> Self {
        Self { id, data }
    }

    pub(crate) fn refuse_other_drivers(&self) -> io::Result<()> {
        let needed = match self.id {
            Self::FAMILY => "family",
            Self::MULTI => "multi or split",
            _ => return Ok(()),
        };
        let problem = format!("it is one of several files, which only the {needed} driver can open");
        Err(io::Error::new(io::ErrorKind::InvalidInput, problem))
    }
}

/// One read of a batch.
#[derive(Debug)]
#[non_exhaustive]
pub struct ReadRequest<'a> {
    /// The address of the first byte.
    pub at: u64,
    /// Where the bytes go.
    pub buf: &'a mut [u8],
    /// What they are for.
    pub label: Label,
}

impl<'a> ReadRequest<'a> {
    /// Makes a request.
    pub fn new(at: u64, buf: &'a mut [u8], label: Label) -> Self {
        Self { at, buf, label }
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
}

impl<'a> WriteRequest<'a> {
    /// Makes a request.
    pub fn new(at: u64, buf: &'a [u8], label: Label) -> Self {
        Self { at, buf, label }
    }
}

/// The parts of memory that one read goes to. They need not be initialised.
pub type Pieces<'a> = Vec<&'a mut [MaybeUninit<u8>]>;

pub(crate) fn scatter_from_buffer<'a>(
    driver: &(impl Driver + ?Sized),
    at: u64,
    pieces: Pieces<'a>,
    label: Label,
) -> io::Result<Vec<&'a mut [u8]>> {
    let mut buffer = Box::new_uninit_slice(pieces.iter().map(|piece| piece.len()).sum());
    let mut bytes = &*driver.read_uninit(at, &mut buffer, label)?;
    let fill = |piece: &'a mut [MaybeUninit<u8>]| {
        let own = bytes.split_off(..piece.len()).ok_or(io::ErrorKind::UnexpectedEof)?;
        Ok(piece.write_copy_of_slice(own))
    };
    pieces.into_iter().map(fill).collect()
}

/// Storage for the bytes of one HDF5 file.
///
/// Addresses count from the first byte of the storage, so they include any user block. Calls may come from
/// several threads at once. Only the first four methods are required.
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

    /// Like [`read_at`](Self::read_at), into memory that need not be initialised. Returns all of `buf`.
    ///
    /// A caller that goes on to treat `buf` as initialised must first check that the returned slice has the
    /// same address and length.
    fn read_uninit<'a>(
        &self,
        at: u64,
        buf: &'a mut [MaybeUninit<u8>],
        label: Label,
    ) -> io::Result<&'a mut [u8]> {
        let buf = zeroed(buf);
        self.read_at(at, buf, label)?;
        Ok(buf)
    }

    /// Does one read from address `at` on, which fills `pieces` in turn. Returns all of them, and a caller checks
    /// that as for [`read_uninit`](Self::read_uninit).
    fn read_scattered<'a>(&self, at: u64, pieces: Pieces<'a>, label: Label) -> io::Result<Vec<&'a mut [u8]>> {
        scatter_from_buffer(self, at, pieces, label)
    }

    /// The storage's bytes from address 0, if they are in memory and never change. A caller may then take them
    /// from there, so a layer that must see each read leaves this as it is.
    fn bytes(&self) -> Option<&[u8]> {
        None
    }

    /// Does several reads, in any order.
    fn read_batch(&self, requests: &mut [ReadRequest<'_>]) -> io::Result<()> {
        requests.iter_mut().try_for_each(|request| self.read_at(request.at, request.buf, request.label))
    }

    /// Does several writes, in the order given.
    fn write_batch(&self, requests: &[WriteRequest<'_>]) -> io::Result<()> {
        requests.iter().try_for_each(|request| self.write_at(request.at, request.buf, request.label))
    }

    /// Hands all buffered writes to the operating system, so that they outlive the process.
    fn flush(&self) -> io::Result<()> {
        Ok(())
    }

    /// Forgets what it has read ahead, since another process may have changed that.
    fn refresh(&self) {}

    /// Makes all earlier writes outlive a loss of power.
    fn sync(&self) -> io::Result<()> {
        self.flush()
    }

    /// The last call before the driver is dropped, and so its last chance to report an error.
    fn close(&self) -> io::Result<()> {
        self.flush()
    }

    /// Notice that the end of the allocated space has grown to cover `len` bytes at `at`.
    ///
    /// Opening a file announces its whole extent in this way.
    fn allocated(&self, _at: u64, _len: u64, _flavor: Flavor) {}

    /// Notice that the end of the allocated space has shrunk by `len` bytes, to `at`.
    fn freed(&self, _at: u64, _len: u64, _flavor: Flavor) {}

    /// Notice that free space inside the file has been allocated again.
    fn reused(&self, _at: u64, _len: u64, _flavor: Flavor) {}

    /// Which file this is, where another driver could have the same one open.
    fn identity(&self) -> Option<FileId> {
        None
    }

    /// Locks the file against other processes, without waiting.
    ///
    /// The error's kind is [`WouldBlock`](io::ErrorKind::WouldBlock) if a conflicting lock is held, and
    /// [`Unsupported`](io::ErrorKind::Unsupported) if the file system has no locks.
    fn lock(&self, _exclusive: bool) -> io::Result<()> {
        Ok(())
    }

    /// Releases the lock. Dropping the driver also does.
    fn unlock(&self) -> io::Result<()> {
        Ok(())
    }

    /// What the superblock has to record for a driver that spreads the bytes over several files.
    fn info(&self) -> Option<DriverInfo> {
        None
    }

    /// Takes what the superblock recorded, and refuses a file that needs another driver.
    fn load_info(&self, info: &DriverInfo) -> io::Result<()> {
        info.refuse_other_drivers()
    }

    /// Allocates `len` bytes in a side file, if this driver keeps `flavor` in one, and returns their address.
    ///
    /// Side files have addresses of their own, beyond [`len`](Self::len). Their space is never freed.
    fn allocate_aside(&self, _len: u64, _flavor: Flavor) -> io::Result<Option<u64>> {
        Ok(None)
    }

    /// If the address `at` belongs to a side file, the end of that file's allocated space.
    fn end_aside(&self, _at: u64) -> Option<u64> {
        None
    }
}

/// Initialises `buf` with zeros.
pub(crate) fn zeroed(buf: &mut [MaybeUninit<u8>]) -> &mut [u8] {
    buf.fill(MaybeUninit::new(0));
    // SAFETY: every byte has just been written.
    unsafe { assume_init(buf) }
}

/// # Safety
///
/// Every byte of `buf` must be initialised.
pub(crate) unsafe fn assume_init(buf: &mut [MaybeUninit<u8>]) -> &mut [u8] {
    // SAFETY: the two types have one layout, and the caller vouches for the contents.
    unsafe { std::slice::from_raw_parts_mut(buf.as_mut_ptr().cast(), buf.len()) }
}
