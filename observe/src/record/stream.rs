//! A driver as a stream, in which seeking costs no system call.

use std::io::{self, Read, Seek, SeekFrom, Write};
use std::sync::Arc;

use h5glass_vfd::{Cause, Driver, Flavor, Label};

/// For the accesses to a trace.
pub(super) const LABEL: Label = Label::new(Flavor::Default, None, Cause::Flush);

pub(super) struct Stream {
    file: Arc<dyn Driver>,
    position: u64,
}

impl Stream {
    pub fn new(file: Arc<dyn Driver>) -> Self {
        Self { file, position: 0 }
    }
}

impl Read for Stream {
    fn read(&mut self, buf: &mut [u8]) -> io::Result<usize> {
        let len = self.file.len()?.saturating_sub(self.position).min(buf.len() as u64);
        self.file.read_at(self.position, &mut buf[..len as usize], LABEL)?;
        self.position += len;
        Ok(len as usize)
    }
}

impl Write for Stream {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.file.write_at(self.position, bytes, LABEL)?;
        self.position += bytes.len() as u64;
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Seek for Stream {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        let SeekFrom::Start(position) = to else { return Err(io::ErrorKind::Unsupported.into()) };
        self.position = position;
        Ok(position)
    }
}
