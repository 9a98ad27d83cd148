//! Where inspecting meets open files.

use crate::inspect::{Inspector, Map};
use crate::{File, Result};

impl Inspector {
    /// Like [`map`](Self::map), for what the storage of an open file holds, whatever its driver.
    pub fn map_file(&self, file: &File) -> Result<Map> {
        self.map_driver(file.site().file().store.driver().clone())
    }
}
