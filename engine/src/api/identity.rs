//! What tells objects and files apart, and the bookkeeping of objects that few programs need.

use super::site::Trail;
use crate::format::Address;
use crate::object::usage::{self, HeaderUsage, IndexUsage};
use crate::{Location, LocationToken, LocationType, Result};

impl LocationToken {
    /// The token of the object whose header is at `address`.
    pub fn from_address(address: u64) -> Self {
        Self(Address(address))
    }
}

impl Location {
    /// What tells the object from the others in its file. Unlike [`loc_info`](Self::loc_info), it reads nothing.
    pub fn token(&self) -> LocationToken {
        LocationToken(self.node().address)
    }

    /// A number that all handles into one open file share.
    pub fn file_number(&self) -> u64 {
        self.site().session().number
    }

    /// The path that the object's file was opened by.
    pub fn file_path(&self) -> &std::path::Path {
        &self.site().file().path
    }

    /// The system's handle of the object's file, if that is one local file. Writing through it would damage the file.
    pub fn system_file(&self) -> Option<&std::fs::File> {
        self.site().file().store.driver().capabilities().file
    }

    /// A number that handles share which derive from one call that opened a file or followed an external link.
    pub fn opening(&self) -> u64 {
        self.site().trail.opening
    }

    /// A trail for an object that is reached from this one without a path.
    pub(super) fn nameless(&self) -> Trail {
        Trail::nameless(self.opening())
    }

    /// Forgets what is cached of the object in a read-only file, to see what a SWMR writer has added.
    pub fn reload(&self) -> Result<()> {
        let store = &self.site().file().store;
        self.call("refresh", || {
            if store.is_writable() { Ok(()) } else { store.of(self.node().address).forget_owned() }
        })
    }

    /// Counts one link more or fewer than there are, for a program that refers to objects in a way of its own.
    pub fn count_link(&self, is_added: bool) -> Result<()> {
        self.change("count_link", None, &|arguments| _ = arguments.add("adds", &is_added), || {
            self.node().count_link(is_added)
        })
    }

    /// What the object's header is made of.
    pub fn header_usage(&self) -> Result<HeaderUsage> {
        self.call("header_usage", || self.node().with_header(|header| Ok(header.usage())))
    }

    /// What it takes to find the object's links or chunks, and its attributes.
    pub fn index_usage(&self) -> Result<(IndexUsage, IndexUsage)> {
        self.call("index_usage", || {
            let own = match self.loc_type()? {
                LocationType::Dataset => self.node().dataset()?.index_usage()?,
                _ => self.node().with_header(usage::of_links)?,
            };
            Ok((own, self.node().with_header(usage::of_attributes)?))
        })
    }
}
