//! The driver for an ordinary file.

#[cfg(target_os = "linux")]
mod cold;
#[cfg_attr(unix, path = "unix.rs")]
#[cfg_attr(windows, path = "windows.rs")]
pub(crate) mod os;
#[cfg(target_os = "linux")]
mod scattered;

use std::fs::{File, OpenOptions, TryLockError};
use std::io;
use std::path::{Path, PathBuf};

use parking_lot::Mutex;

use crate::{Access, Capabilities, Driver, FileId, Label, Lock, ReadRequest, Request, WriteRequest};

/// An ordinary file, with one positional system call for each [run](crate::runs) and no buffer.
///
/// On Linux, a read-only one that keeps getting batches of many short reads serves up to 1,024 of them in one call.
/// When short accesses wait for the disk, it asks the kernel to fetch the bytes of the next ones.
#[derive(Debug)]
pub struct Sec2 {
    file: File,
    identity: FileId,
    is_writable: bool,
    new_name: NewName,
    #[cfg(target_os = "linux")]
    scattered: scattered::ScatteredReads,
    #[cfg(target_os = "linux")]
    waits: cold::Waits,
}

impl Sec2 {
    /// Opens or creates the file at `path`. It is neither locked nor truncated.
    ///
    /// # Errors
    ///
    /// Those of the operating system.
    pub fn open(path: impl AsRef<Path>, access: Access) -> io::Result<Self> {
        Self::open_with(path.as_ref(), access, &open_options(access))
    }

    pub(crate) fn open_with(path: &Path, access: Access, options: &OpenOptions) -> io::Result<Self> {
        let file = options.open(path)?;
        let (identity, new_name) = (os::identity(&file)?, NewName::of(path, access)?);
        Ok(Self {
            file,
            identity,
            is_writable: access != Access::ReadOnly,
            new_name,
            #[cfg(target_os = "linux")]
            scattered: Default::default(),
            #[cfg(target_os = "linux")]
            waits: Default::default(),
        })
    }

    pub(crate) fn file(&self) -> &File {
        &self.file
    }

    #[inline]
    fn for_each_run<R: Request>(
        &self,
        batch: &[R],
        access: impl FnMut(&[R]) -> io::Result<()>,
    ) -> io::Result<()> {
        #[cfg(target_os = "linux")]
        return self.waits.watch(&self.file, batch, access);
        #[cfg(not(target_os = "linux"))]
        crate::runs(batch).try_for_each(access)
    }
}

pub(crate) fn open_options(access: Access) -> OpenOptions {
    let mut options = OpenOptions::new();
    options
        .read(true)
        .write(access != Access::ReadOnly)
        .create(access == Access::Create)
        .create_new(access == Access::CreateNew)
        .truncate(false);
    options
}

/// The path of a file that may be new. A loss of power can take its name until its folder has been synced.
#[derive(Debug)]
pub(crate) struct NewName(Mutex<Option<PathBuf>>);

impl NewName {
    pub fn of(path: &Path, access: Access) -> io::Result<Self> {
        let creates = matches!(access, Access::Create | Access::CreateNew);
        Ok(Self(creates.then(|| std::path::absolute(path)).transpose()?.into()))
    }

    pub fn sync(&self) -> io::Result<()> {
        let mut unsynced = self.0.lock();
        if let Some(path) = &*unsynced {
            // The path may be a symbolic link, or the program may have renamed the file since.
            let real = path.canonicalize().unwrap_or_else(|_| path.clone());
            real.parent().map_or(Ok(()), os::sync_folder)?;
        }
        *unsynced = None;
        Ok(())
    }
}

/// Operating systems refuse offsets that no file can reach, where a driver has to return zeros.
fn is_reachable(run: &[impl Request]) -> bool {
    run.last().is_some_and(|last| i64::try_from(last.extent().end()).is_ok())
}

impl Driver for Sec2 {
    fn read_at(&self, at: u64, buf: &mut [u8], label: Label) -> io::Result<()> {
        self.read_batch(&[ReadRequest::new(at, buf, label)])
    }

    fn write_at(&self, at: u64, buf: &[u8], label: Label) -> io::Result<()> {
        self.write_batch(&[WriteRequest::new(at, buf, label)])
    }

    fn len(&self) -> io::Result<u64> {
        Ok(self.file.metadata()?.len())
    }

    fn set_len(&self, len: u64) -> io::Result<()> {
        self.file.set_len(len)
    }

    fn read_batch(&self, batch: &[ReadRequest<'_>]) -> io::Result<()> {
        #[cfg(target_os = "linux")]
        if !self.is_writable && crate::request::is_scattered(batch) {
            self.scattered.try_fill(&self.file, batch);
            if batch.iter().all(ReadRequest::is_filled) {
                return Ok(());
            }
        }
        self.for_each_run(batch, |run| {
            if is_reachable(run) {
                return os::read_run(&self.file, run);
            }
            run.iter().for_each(ReadRequest::put_zeros);
            Ok(())
        })
    }

    fn write_batch(&self, batch: &[WriteRequest<'_>]) -> io::Result<()> {
        self.for_each_run(batch, |run| match is_reachable(run) {
            true => os::write_run(&self.file, run),
            false => Err(io::ErrorKind::FileTooLarge.into()),
        })
    }

    fn sync(&self) -> io::Result<()> {
        // Windows refuses to sync a file that is read-only.
        if self.is_writable { self.file.sync_data().and_then(|()| self.new_name.sync()) } else { Ok(()) }
    }

    fn close(&self) -> io::Result<()> {
        if self.is_writable { os::check_close(&self.file) } else { Ok(()) }
    }

    fn lock(&self, lock: Lock) -> io::Result<()> {
        let locked = match lock {
            Lock::Released => self.file.unlock().map_err(TryLockError::Error),
            Lock::Shared => self.file.try_lock_shared(),
            Lock::Exclusive => self.file.try_lock(),
        };
        locked.map_err(|error| match io::Error::from(error) {
            error if error.raw_os_error().is_some_and(|code| os::NO_LOCKS.contains(&code)) => {
                io::Error::new(io::ErrorKind::Unsupported, error)
            }
            error => error,
        })
    }

    #[cfg(target_os = "linux")]
    fn notice(&self, notice: crate::Notice) {
        if notice == crate::Notice::Changed {
            self.scattered.forget();
        }
    }

    fn capabilities(&self) -> Capabilities<'_> {
        Capabilities {
            identity: Some(self.identity),
            file: Some(&self.file),
            atomic_page: os::ATOMIC_PAGE,
            ..Capabilities::default()
        }
    }
}
