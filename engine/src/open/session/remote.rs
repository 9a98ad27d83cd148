//! Opening what a URL names.

use std::io::ErrorKind;
use std::sync::Arc;

use h5glass_vfd::{Driver, FileId, Url};

use super::Session;
use crate::plist::file_access::{RemoteOption, Settings};
use crate::{Error, Result};

/// The driver for `url`, which can only be read.
pub(crate) fn open_url(url: &Url, options: &[RemoteOption]) -> Result<Arc<dyn Driver>> {
    #[cfg(feature = "remote")]
    {
        let options = Vec::from_iter(options.iter().map(|option| (&*option.name, &*option.value)));
        Ok(Arc::new(h5glass_vfd::Remote::open(url, &options)?))
    }
    #[cfg(not(feature = "remote"))]
    {
        let _ = (url, options);
        Err(unsupported!("this build of h5glass cannot open a URL: it lacks the feature \"remote\""))
    }
}

impl Session {
    /// The list for an object that this file names. Keys for S3 must not go to another HTTP server than its own.
    pub(super) fn list_for(&self, url: &Url) -> Settings {
        let mut list = self.neighbours_list();
        if !self.url().is_some_and(|own| own.has_origin_of(url)) {
            list.remote_options
                .push(RemoteOption { name: "H5GLASS_REMOTE_SIGN_HTTP".into(), value: "0".into() });
        }
        list
    }

    /// Opens an object that this file names. It must be the version that it was the first time.
    pub(super) fn open_pinned<T>(
        &self,
        url: &Url,
        open: impl Fn(&Url) -> Result<T>,
        identity: impl FnOnce(&T) -> Option<FileId>,
    ) -> Result<T> {
        // A query that was passed on from this file's URL may be a signature for this file alone.
        let bare = url.without_query().filter(|_| self.url().is_some_and(|own| url.has_query_from(own)));
        let opened = open(url).or_else(|error| match bare {
            Some(bare) if error.io_kind() == Some(ErrorKind::PermissionDenied) => {
                open(&bare).map_err(|_| error)
            }
            _ => Err(error),
        });
        let mut pinned = self.pinned.lock();
        let is_same = match &opened {
            Ok(opened) => identity(opened).is_none_or(|now| *pinned.entry(url.clone()).or_insert(now) == now),
            Err(error) => error.io_kind() != Some(ErrorKind::NotFound) || !pinned.contains_key(url),
        };
        let stale = || {
            std::io::Error::new(
                ErrorKind::StaleNetworkFileHandle,
                "the object has changed since it was first read",
            )
        };
        if is_same { opened } else { Err(Error::from(stale())) }.map_err(|error| error.within(url))
    }
}
