//! Finding the files that a file names, by libhdf5's rules.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use h5glass_vfd::Driver;

use super::OpenFile;
use crate::Result;
use crate::object::quoted;

/// In a prefix, stands for the folder of the file that names the other.
const ORIGIN: &str = "${ORIGIN}";

#[cfg(unix)]
fn path_of(name: &[u8]) -> PathBuf {
    <std::ffi::OsStr as std::os::unix::ffi::OsStrExt>::from_bytes(name).into()
}

#[cfg(not(unix))]
fn path_of(name: &[u8]) -> PathBuf {
    String::from_utf8_lossy(name).into_owned().into()
}

impl OpenFile {
    fn expand(&self, prefix: PathBuf) -> PathBuf {
        match (prefix.strip_prefix(ORIGIN), &self.folder) {
            (Ok(rest), Some(folder)) => folder.join(rest),
            _ => prefix,
        }
    }

    /// The places to try, in order.
    fn candidates(&self, name: &[u8], variable: &str, prefix: &[u8]) -> Vec<PathBuf> {
        let given = path_of(name);
        let relative =
            if given.is_absolute() { given.file_name().map_or(Path::new(""), Path::new) } else { &given };
        let listed =
            std::env::var_os(variable).map_or(Vec::new(), |list| std::env::split_paths(&list).collect());
        let prefixes =
            listed.into_iter().chain([path_of(prefix)]).filter(|prefix| !prefix.as_os_str().is_empty());
        let resolved = self
            .path
            .file_name()
            .zip(self.folder.as_ref())
            .and_then(|(name, folder)| folder.join(name).read_link().ok().map(|_| folder.join(name)));
        let real_folder = resolved.and_then(|link| Some(link.canonicalize().ok()?.parent()?.to_owned()));
        let folders = prefixes
            .map(|prefix| self.expand(prefix))
            .chain(self.folder.clone())
            .chain([PathBuf::new()])
            .chain(real_folder);
        given
            .is_absolute()
            .then(|| given.clone())
            .into_iter()
            .chain(folders.map(|folder| folder.join(relative)))
            .collect()
    }

    /// `None` if no candidate exists. A file that exists and will not open is an error, never "missing".
    fn search(
        &self,
        candidates: Vec<PathBuf>,
        open: impl Fn(&Path) -> Result<Arc<Self>>,
    ) -> Result<Option<Arc<Self>>> {
        let (mut first_failure, mut was_missing) = (None, false);
        for path in candidates {
            match open(&path) {
                Ok(file) => return Ok(Some(file)),
                Err(error)
                    if matches!(error.io_kind(), Some(ErrorKind::NotFound | ErrorKind::NotADirectory)) =>
                {
                    was_missing = true
                }
                // It is not where the policy lets us look, and the later places are only guesses.
                Err(error) if was_missing && error.kind() == crate::ErrorKind::Forbidden => {}
                Err(error) => first_failure = first_failure.or(Some(error)),
            }
        }
        first_failure.map_or(Ok(None), Err)
    }

    /// Opens for writing where that is possible, so that a later write finds the file open for it.
    fn open_like_self(&self, path: &Path, must_write: bool) -> Result<Arc<Self>> {
        // Each rank opens the file for itself, so none may write to it.
        let writable = self.store.writable && self.store.peers().is_none();
        match self.neighbours.open_hdf5(path, writable) {
            Err(_) if writable && !must_write => self.neighbours.open_hdf5(path, false),
            opened => opened,
        }
    }

    /// The file that an external link names.
    pub(super) fn find_linked(&self, name: &[u8]) -> Result<Arc<Self>> {
        let found = self
            .search(self.candidates(name, "HDF5_EXT_PREFIX", b""), |path| self.open_like_self(path, false));
        let found = found.map_err(|error| error.within(format_args!("external file {}", quoted(name))))?;
        found.ok_or_else(|| not_found!("unable to open the external file {}: it was not found", quoted(name)))
    }

    /// The file that a virtual dataset names.
    pub(super) fn find_source(
        &self,
        name: &[u8],
        prefix: &[u8],
        writable: bool,
    ) -> Result<Option<Arc<Self>>> {
        self.search(self.candidates(name, "HDF5_VDS_PREFIX", prefix), |path| {
            self.open_like_self(path, writable)
        })
    }

    /// External storage is not searched for: it is under the prefix, or else the working directory.
    pub(super) fn open_external_storage(
        &self,
        name: &[u8],
        prefix: &[u8],
        writable: bool,
    ) -> Result<Arc<dyn Driver>> {
        let prefix = std::env::var_os("HDF5_EXTFILE_PREFIX")
            .filter(|it| !it.is_empty())
            .map_or_else(|| path_of(prefix), Into::into);
        self.neighbours.open_raw(&self.expand(prefix).join(path_of(name)), writable)
    }
}
