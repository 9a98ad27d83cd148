//! What the engine has to know of a driver that spreads one file over several.

use std::fmt::Debug;
use std::io;

use crate::Flavor;

/// The part of a [`Family`](crate::Family) or a [`Multi`](crate::Multi) that other drivers lack.
pub trait Members: Send + Sync + Debug {
    /// What the superblock has to record.
    fn info(&self) -> DriverInfo;

    /// Takes what the superblock recorded.
    ///
    /// # Errors
    ///
    /// If the file needs another driver, or other settings of this one.
    fn load_info(&self, info: &DriverInfo) -> io::Result<()>;

    /// Allocates `len` bytes in a side file, if `flavor` is kept in one, and returns their address.
    ///
    /// Side files have addresses of their own, beyond [`len`](crate::Driver::len). Their space is never freed.
    ///
    /// # Errors
    ///
    /// If the side file has no addresses left.
    fn allocate_aside(&self, _len: u64, _flavor: Flavor) -> io::Result<Option<u64>> {
        Ok(None)
    }

    /// If the address `at` belongs to a side file, the end of that file's allocated space.
    fn end_aside(&self, _at: u64) -> Option<u64> {
        None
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

    /// For a driver that did not write this.
    ///
    /// # Errors
    ///
    /// If the file is one of several, and so cannot be read without the driver that did.
    pub fn refuse_other_drivers(&self) -> io::Result<()> {
        let needed = match self.id {
            Self::FAMILY => "family",
            Self::MULTI => "multi or split",
            _ => return Ok(()),
        };
        let problem = format!("it is one of several files, which only the {needed} driver can open");
        Err(io::Error::new(io::ErrorKind::InvalidInput, problem))
    }
}
