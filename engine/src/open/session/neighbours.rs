//! Opening the files that a file names.

use std::path::Path;
use std::sync::Arc;

use h5glass_vfd::{Access, Driver, Sec2, Url};

use super::stack::Traffic;
use super::{Session, driver, open_url};
use crate::open::OpenFile;
use crate::plist::file_access::{DriverChoice, FileCloseDegree, FileDriver, Settings};
use crate::{OpenMode, Result};

impl Session {
    /// The other file inherits the settings and the driver logs, but neither the cache's logs nor a driver that is
    /// tied to this one.
    pub(super) fn neighbours_list(&self) -> Settings {
        let mut access = self.access.clone();
        access.path_policy = self.policy.is_chosen.then(|| self.policy.rule.clone());
        access.fclose_degree = FileCloseDegree::Weak;
        (access.mdc_log_options.is_enabled, access.mdc_config.open_trace_file) = (false, false);
        (access.cache_logs, access.cache_sinks) = Default::default();
        if !self.has_path()
            || self.writers.rank().is_some()
            || access.driver == DriverChoice::Mapped
            || matches!(access.driver, DriverChoice::Named(FileDriver::Core(_)))
        {
            access.driver = DriverChoice::Named(FileDriver::Sec2);
        }
        access
    }

    pub(in crate::open) fn opens_like(&self, other: &Self) -> bool {
        self.swmr_read == other.swmr_read && self.neighbours_list() == other.neighbours_list()
    }

    /// Whether the other file is the one at its path, and is read from there.
    pub(in crate::open) fn opens_plain_files(&self) -> bool {
        use FileDriver::{Core, Family, Multi, Split};
        match &self.access.driver {
            DriverChoice::Unset => {
                !matches!(FileDriver::from_environment(), Ok(Core(_) | Family(_) | Multi(_) | Split(_)))
            }
            choice => !matches!(choice, DriverChoice::Named(Family(_) | Multi(_) | Split(_))),
        }
    }

    pub(in crate::open) fn open_hdf5(&self, path: &Path, writable: bool) -> Result<Arc<OpenFile>> {
        let reading = if self.swmr_read { OpenMode::ReadSWMR } else { OpenMode::Read };
        Self::open(
            path,
            if writable { OpenMode::ReadWrite } else { reading },
            self.neighbours_list(),
            None,
            false,
        )
    }

    pub(in crate::open) fn open_remote(&self, url: &Url) -> Result<Arc<OpenFile>> {
        let open =
            |url: &Url| Self::open(url.revealed().as_ref(), OpenMode::Read, self.list_for(url), None, false);
        self.open_pinned(url, open, |file| file.identity)
    }

    pub(in crate::open) fn open_raw(&self, path: &Path, writable: bool) -> Result<Arc<dyn Driver>> {
        let opened = match Url::parse(path) {
            Some(url) if writable => return Err(unsupported!("{url} can only be read")),
            Some(url) => {
                let open = |url: &Url| open_url(url, &self.list_for(url).remote_options);
                driver::timed(&self.access, || {
                    Ok(self.open_pinned(&url, open, |it| it.capabilities().identity)?)
                })?
            }
            None => {
                let rights = if writable { Access::Create } else { Access::ReadOnly };
                driver::timed(&self.access, || Ok(Arc::new(Sec2::open(path, rights)?)))?
            }
        };
        self.stack(opened, &Url::shown(path), Traffic::Elements).map(|(stack, _)| stack)
    }
}
