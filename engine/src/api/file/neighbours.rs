//! Opening the files that a file names.

use std::path::Path;
use std::sync::Arc;

use h5glass_vfd::{Access, Driver, Sec2};

use super::stack::Traffic;
use super::{Session, driver};
use crate::open::{Neighbours, OpenFile};
use crate::plist::file_access::{DriverChoice, FileCloseDegree, FileDriver, PathPolicy};
use crate::{OpenMode, Result};

impl Session {
    pub(super) fn policy(&self) -> PathPolicy {
        let default = if self.has_path() { PathPolicy::Any } else { PathPolicy::Deny };
        self.access.path_policy.clone().unwrap_or(default)
    }
}

impl Neighbours for Session {
    /// The other file inherits the settings, and the driver logs, but neither the cache's logs nor a driver that is tied to this one.
    fn open_hdf5(&self, path: &Path, writable: bool) -> Result<Arc<OpenFile>> {
        self.policy().check(path)?;
        let mut access = self.access.clone();
        access.path_policy = Some(self.policy());
        access.fclose_degree = FileCloseDegree::Weak;
        (access.mdc_log_options.is_enabled, access.mdc_config.open_trace_file) = (false, false);
        (access.cache_logs, access.cache_sinks) = Default::default();
        if !self.has_path()
            || self.peers.is_some()
            || access.driver == DriverChoice::Mapped
            || matches!(access.driver, DriverChoice::Named(FileDriver::Core(_)))
        {
            access.driver = DriverChoice::Named(FileDriver::Sec2);
        }
        let reading = if self.swmr_read { OpenMode::ReadSWMR } else { OpenMode::Read };
        Self::open(path, if writable { OpenMode::ReadWrite } else { reading }, access, None, false)
    }

    fn open_raw(&self, path: &Path, writable: bool) -> Result<Arc<dyn Driver>> {
        self.policy().check(path)?;
        let rights = if writable { Access::Create } else { Access::ReadOnly };
        let opened = driver::timed(&self.access, || Ok(Arc::new(Sec2::open(path, rights)?)))?;
        self.stack(opened, path, Traffic::Elements)
    }
}
