//! A dataset of bytes as a stream.

use std::io::{self, SeekFrom};

use crate::{Container, Conversion, Datatype, Result};

/// Reads a dataset of one axis of `u8` through [`io::Read`] and [`io::Seek`].
#[derive(Clone, Debug)]
pub struct ByteReader {
    source: Container,
    len: u64,
    position: u64,
}

impl ByteReader {
    /// A reader at the start of the dataset, which ends where the dataset ends now.
    pub fn new(obj: &Container) -> Result<Self> {
        obj.dtype()?.ensure_convertible(&Datatype::from_type::<u8>()?, Conversion::NoOp)?;
        match obj.get_shape()?[..] {
            [len] if obj.as_dataset().is_ok() => {
                Ok(Self { source: obj.clone(), len: len as u64, position: 0 })
            }
            _ => Err(rejected!("only a dataset of one axis can be read as a stream")),
        }
    }

    /// Whether nothing is left to read.
    pub fn is_empty(&self) -> bool {
        self.position >= self.len
    }
}

impl io::Read for ByteReader {
    fn read(&mut self, buf: &mut [u8]) -> io::Result<usize> {
        let start = self.position.min(self.len) as usize;
        let end = start.saturating_add(buf.len()).min(self.len as usize);
        let count = self.source.read_slice_into(start..end, buf)?;
        self.position += count as u64;
        Ok(count)
    }
}

impl io::Seek for ByteReader {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        let target = match to {
            SeekFrom::Start(position) => Some(position),
            SeekFrom::End(offset) => self.len.checked_add_signed(offset),
            SeekFrom::Current(offset) => self.position.checked_add_signed(offset),
        };
        let outside = || io::Error::new(io::ErrorKind::InvalidInput, "a position lies from 0 to 2^64");
        self.position = target.ok_or_else(outside)?;
        Ok(self.position)
    }
}
