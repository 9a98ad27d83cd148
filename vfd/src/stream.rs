//! The driver for anything that reads and seeks.

use std::fmt;
use std::io::{self, Read, Seek, SeekFrom};

use parking_lot::Mutex;

use crate::{Driver, Label};

/// A read-only file in any reader that can seek, such as a member of an archive. Reads take turns.
pub struct Stream<R> {
    reader: Mutex<R>,
}

impl<R: Read + Seek + Send> Stream<R> {
    /// Address 0 is the reader's start, wherever it stands now.
    pub fn new(reader: R) -> Self {
        Self { reader: Mutex::new(reader) }
    }
}

impl<R: Read + Seek + Send> Driver for Stream<R> {
    fn read_at(&self, at: u64, mut buf: &mut [u8], _: Label) -> io::Result<()> {
        let mut reader = self.reader.lock();
        reader.seek(SeekFrom::Start(at))?;
        while !buf.is_empty() {
            match reader.read(buf) {
                Ok(0) => break,
                Ok(count) => buf = &mut buf[count..],
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                Err(error) => return Err(error),
            }
        }
        buf.fill(0);
        Ok(())
    }

    fn write_at(&self, _: u64, _: &[u8], _: Label) -> io::Result<()> {
        Err(io::ErrorKind::ReadOnlyFilesystem.into())
    }

    fn len(&self) -> io::Result<u64> {
        self.reader.lock().seek(SeekFrom::End(0))
    }

    fn set_len(&self, _: u64) -> io::Result<()> {
        Err(io::ErrorKind::ReadOnlyFilesystem.into())
    }
}

impl<R> fmt::Debug for Stream<R> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Stream").finish_non_exhaustive()
    }
}
