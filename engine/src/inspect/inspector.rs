//! Starting a map or a check.

use std::path::Path;
use std::sync::Arc;

use h5glass_vfd::{Access, Core, Driver, Sec2, Url};

use super::survey::{self, Purpose};
use super::{Map, Report};
use crate::{Limits, Result};

/// Maps and checks files under limits of your choice.
///
/// What would pass a limit is left out, with the warning [`Code::OverLimit`](super::Code::OverLimit). The default
/// has limits that grow with the file's length, as [`map`](super::map()) and [`check`](super::check()) do.
///
/// ```
/// use h5glass::Limits;
/// use h5glass::inspect::Inspector;
///
/// # let dir = tempfile::tempdir()?;
/// # let path = dir.path().join("zeros.h5");
/// let file = h5glass::File::create(&path)?;
/// file.new_dataset_builder().with_data(&vec![0u8; 2 << 20]).chunk(2 << 20).deflate(1).create("zeros")?;
/// file.close()?;
/// assert!(Inspector::with_limits(Limits::untrusted()).check(&path)?.is_complete());
/// assert!(!Inspector::with_limits(Limits::fuzzing()).check(&path)?.is_complete());
/// # Ok::<(), h5glass::Error>(())
/// ```
#[derive(Clone, Copy, Debug, Default)]
pub struct Inspector {
    limits: Option<Limits>,
}

impl Inspector {
    /// The limits apply to each whole map or check. [`Limits::objects`] counts the objects that links lead to, and
    /// [`Limits::work`] the KiB that are decoded or read a second time.
    pub fn with_limits(limits: Limits) -> Self {
        Self { limits: Some(limits) }
    }

    /// See [`map`](super::map()).
    pub fn map(&self, path: impl AsRef<Path>) -> Result<Map> {
        on_path(path.as_ref(), |driver| self.map_driver(driver))
    }

    /// See [`map_bytes`](super::map_bytes).
    pub fn map_bytes(&self, bytes: &[u8]) -> Result<Map> {
        self.map_driver(Arc::new(Core::from_bytes(bytes.to_vec())))
    }

    /// See [`check`](super::check()).
    pub fn check(&self, path: impl AsRef<Path>) -> Result<Report> {
        on_path(path.as_ref(), |driver| self.check_driver(driver))
    }

    /// See [`check_bytes`](super::check_bytes).
    pub fn check_bytes(&self, bytes: &[u8]) -> Result<Report> {
        self.check_driver(Arc::new(Core::from_bytes(bytes.to_vec())))
    }

    pub(crate) fn map_driver(&self, driver: Arc<dyn Driver>) -> Result<Map> {
        survey::run(driver, Purpose::Map, self.limits).map(|(map, _)| map)
    }

    fn check_driver(&self, driver: Arc<dyn Driver>) -> Result<Report> {
        survey::run(driver, Purpose::Check, self.limits).map(|(map, report)| report.finish(map))
    }
}

fn on_path<T>(path: &Path, run: impl FnOnce(Arc<dyn Driver>) -> Result<T>) -> Result<T> {
    let open = || match Url::parse(path) {
        Some(url) => run(crate::open::open_url(&url, &[])?),
        None => run(Arc::new(Sec2::open(path, Access::ReadOnly)?)),
    };
    open().map_err(|error| error.within(Url::shown(path).display()))
}
