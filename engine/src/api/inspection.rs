//! Where inspecting meets open files.

use h5glass_vfd::Url;

use crate::file::PathPolicy;
use crate::inspect::{Inspector, Map, Salvage};
use crate::{File, Result};

impl Salvage {
    /// Opens what was rescued, for reading. Objects have the [tokens](crate::Location::token) that they had.
    pub fn open(&self) -> Result<File> {
        let mut options = File::with_options();
        // A local one may name what the file at its path may. The shape of a virtual dataset can depend on its sources.
        let policy =
            if Url::parse(&self.path).is_some() { PathPolicy::Deny } else { PathPolicy::StorageBeside };
        options.fapl().custom_driver(self.view.clone()).path_policy(policy);
        options.open(&self.path)
    }
}

impl Inspector {
    /// Like [`map`](Self::map), for what the storage of an open file holds, whatever its driver.
    pub fn map_file(&self, file: &File) -> Result<Map> {
        self.map_driver(file.site().file().store.driver().clone())
    }
}
