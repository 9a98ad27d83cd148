//! Finding the files that a file names, by libhdf5's rules. A place may be a URL, and those of a remote file all are.

use std::borrow::Cow;
use std::fs::Metadata;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use h5glass_vfd::{Driver, Url};

use super::OpenFile;
use super::kept::{self, Lease, Stamp};
use crate::object::quoted;
use crate::{Error, Result};

/// At the start of a prefix, stands for the folder of the file that names the other.
const ORIGIN: &[u8] = b"${ORIGIN}";

/// Why a file is looked for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Purpose {
    /// For a handle, through which the program may write.
    Link,
    /// For a handle that it only reads through.
    Reference,
    ReadSource,
    WriteSource,
}

impl Purpose {
    pub fn is_source(self) -> bool {
        matches!(self, Self::ReadSource | Self::WriteSource)
    }

    pub fn may_write(self) -> bool {
        matches!(self, Self::Link | Self::WriteSource)
    }
}

#[cfg(unix)]
fn path_of(name: &[u8]) -> PathBuf {
    <std::ffi::OsStr as std::os::unix::ffi::OsStrExt>::from_bytes(name).into()
}

#[cfg(not(unix))]
fn path_of(name: &[u8]) -> PathBuf {
    String::from_utf8_lossy(name).into_owned().into()
}

fn is_missing(error: &Error) -> bool {
    matches!(error.io_kind(), Some(ErrorKind::NotFound | ErrorKind::NotADirectory))
}

#[cfg_attr(not(unix), expect(unused_variables))]
fn check_not_pipe(path: &Path, found: &Metadata) -> Result<()> {
    #[cfg(unix)]
    if std::os::unix::fs::FileTypeExt::is_fifo(&found.file_type()) {
        return Err(failure!(File, CantOpenFile, "{} is a pipe, which would never open", path.display()));
    }
    Ok(())
}

/// What `name` stands for in `folder`.
fn inside(folder: &Path, name: &Path) -> PathBuf {
    match Url::parse(folder).filter(|_| name.is_relative()) {
        _ if Url::parse(name).is_some() => name.to_owned(),
        Some(folder) => folder.to_folder().join(name.as_os_str().as_encoded_bytes()).revealed().into(),
        None => folder.join(name),
    }
}

fn required(name: &[u8], found: Result<Option<Lease>>) -> Result<Lease> {
    let given = path_of(name);
    let shown = Url::shown(&given);
    let name = shown.as_os_str().as_encoded_bytes();
    let found = found.map_err(|error| error.within(format_args!("external file {}", quoted(name))))?;
    found.ok_or_else(|| not_found!("unable to open the external file {}: it was not found", quoted(name)))
}

impl OpenFile {
    /// The folder that this file is in, or the URL of that.
    fn home_folder(&self) -> Option<Cow<'_, Path>> {
        let remote = self.session.url().map(|url| Cow::Owned(url.join(b".").revealed().into()));
        remote.or(self.folder.as_deref().map(Cow::Borrowed))
    }

    fn expand(&self, prefix: PathBuf) -> PathBuf {
        match (prefix.as_os_str().as_encoded_bytes().strip_prefix(ORIGIN), self.home_folder()) {
            (Some(rest), Some(folder)) => inside(&folder, &path_of(&[b"./", rest].concat())),
            _ => prefix,
        }
    }

    /// The folder that this file really is in, if it was opened through a symbolic link.
    fn real_folder(&self) -> Option<PathBuf> {
        let link = self.folder.as_ref()?.join(self.path.file_name()?);
        Some(link.read_link().and_then(|_| link.canonicalize()).ok()?.parent()?.to_owned())
    }

    /// The places to try, in order.
    fn candidates(&self, given: &Path, variable: &str, prefix: &[u8]) -> impl Iterator<Item = PathBuf> {
        let relative =
            if given.is_absolute() { Path::new(given.file_name().unwrap_or_default()) } else { given };
        let listed = match std::env::var_os(variable) {
            // Its colon separates nothing.
            Some(url) if Url::parse(&url).is_some() => vec![url.into()],
            list => list.map_or(Vec::new(), |list| std::env::split_paths(&list).collect()),
        };
        let prefixes =
            listed.into_iter().chain([path_of(prefix)]).filter(|prefix| !prefix.as_os_str().is_empty());
        let folders = prefixes
            .map(|prefix| Cow::Owned(self.expand(prefix)))
            .chain(self.home_folder())
            .chain([Cow::Borrowed(Path::new(""))])
            .chain(std::iter::once_with(|| self.real_folder()).flatten().map(Cow::Owned));
        given
            .is_absolute()
            .then(|| given.to_owned())
            .into_iter()
            .chain(folders.map(move |it| inside(&it, relative)))
            .take(if Url::parse(given).is_some() { 1 } else { usize::MAX })
    }

    /// Opens the first candidate that exists, if any does. What is wrong with that one is the search's error,
    /// since a later one of the same name would hold other values.
    fn search(
        &self,
        given: &Path,
        candidates: impl Iterator<Item = PathBuf>,
        purpose: Purpose,
    ) -> Result<Option<Lease>> {
        let mut hidden = Ok(None);
        for path in candidates {
            if let Some(url) = Url::parse(&path) {
                match self.open_remote(&url, purpose) {
                    Err(error) if is_missing(&error) => continue,
                    opened => return opened.map(Some),
                }
            } else if self.session.url().is_some() {
                // Under the user's own prefix it is the file that was meant, so no other may stand in for it.
                if path != given && Some(path.as_os_str()) != given.file_name() && path.exists() {
                    self.session.policy.check_hdf5(&path)?;
                }
                continue;
            }
            let allowed = self.session.policy.check_hdf5(&path);
            if let Some(lease) = allowed.is_ok().then(|| self.take_kept(&path, purpose)).flatten() {
                return Ok(Some(lease));
            }
            match path.metadata().map_err(Error::from) {
                Ok(found) => {
                    allowed.and_then(|()| check_not_pipe(&path, &found))?;
                    return self.open_found(&path, purpose, Some(&found)).map(Some);
                }
                // A file that was copied along still has the name that it had on its first machine.
                Err(error) if !is_missing(&error) && path == given && given.is_absolute() => {
                    hidden = Err(error)
                }
                Err(error) if !is_missing(&error) => return allowed.and(Err(error)),
                Err(_) if self.session.opens_plain_files() => {}
                Err(_) => match allowed.and_then(|()| self.open_found(&path, purpose, None)) {
                    Err(error) if is_missing(&error) => {}
                    opened => return opened.map(Some),
                },
            }
        }
        if Url::parse(given).is_some() || self.session.url().is_some() && given.is_relative() {
            return Ok(None);
        }
        // A name that leads where it may not is refused, whether or not anything is there.
        self.session
            .policy
            .check_hdf5(&self.folder.as_ref().map_or(given.into(), |folder| folder.join(given)))
            .and(hidden)
    }

    fn open_remote(&self, url: &Url, purpose: Purpose) -> Result<Lease> {
        let path = PathBuf::from(url.revealed());
        self.session.policy.check_hdf5(&path)?;
        match self.take_kept(&path, purpose) {
            Some(lease) => Ok(lease),
            None => Ok(self.keep(
                self.session.open_remote(url)?,
                purpose,
                Some(Stamp::of_url(url, &self.session)),
            )),
        }
    }

    /// Whether other files are opened for writing where that is possible, so that a later write finds them open
    /// for it. Each rank of a parallel file opens them for itself, so none may write.
    pub(super) fn opens_writable(&self, purpose: Purpose) -> bool {
        self.store.is_writable() && self.store.writers().may_act_alone() && purpose != Purpose::Reference
    }

    fn open_found(&self, path: &Path, purpose: Purpose, found: Option<&Metadata>) -> Result<Lease> {
        let stamp = found.filter(|_| self.session.opens_plain_files()).map(Stamp::of);
        // An empty file has lost its content. It must not pass for a new one.
        let writable = self.opens_writable(purpose) && found.is_none_or(|found| found.len() > 0);
        let opened = match self.session.open_hdf5(path, writable) {
            Err(_) if writable && purpose != Purpose::WriteSource => self.session.open_hdf5(path, false),
            opened => opened,
        };
        Ok(self.keep(opened.map_err(|error| error.within(path.display()))?, purpose, stamp))
    }

    /// The file that an external link names.
    pub(super) fn find_linked(&self, name: &[u8], purpose: Purpose) -> Result<Lease> {
        let given = path_of(name);
        required(name, self.search(&given, self.candidates(&given, "HDF5_EXT_PREFIX", b""), purpose))
    }

    /// Where that is, for a caller who opens it in a way of its own.
    pub fn locate_linked(&self, name: &[u8], prefix: &[u8]) -> Result<PathBuf> {
        let given = path_of(name);
        let places = Vec::from_iter(self.candidates(&given, "HDF5_EXT_PREFIX", prefix));
        // Only a request tells whether an object is there.
        if places.iter().any(|place| Url::parse(place).is_some()) {
            let found = required(name, self.search(&given, places.into_iter(), Purpose::Reference))?;
            return Ok(found.session.url().map_or_else(|| found.path.clone(), |url| url.revealed().into()));
        }
        let mut places = places.into_iter();
        let Some((path, found)) = places.find_map(|path| Some((path.clone(), path.metadata().ok()?))) else {
            return Err(not_found!("unable to open the external file {}: it was not found", quoted(name)));
        };
        self.session.policy.check_hdf5(&path).and(check_not_pipe(&path, &found)).map(|()| path)
    }

    /// The file that a reference names. It is looked for under its name, and then beside this one.
    pub fn find_referenced(&self, name: &[u8]) -> Result<Lease> {
        let given = path_of(name);
        let beside =
            self.home_folder().zip(given.file_name()).map(|(folder, name)| inside(&folder, name.as_ref()));
        required(name, self.search(&given, [given.clone()].into_iter().chain(beside), Purpose::Reference))
    }

    /// The file that a virtual dataset names.
    pub(super) fn find_source(&self, name: &[u8], prefix: &[u8], purpose: Purpose) -> Result<Option<Lease>> {
        let given = path_of(name);
        self.search(&given, self.candidates(&given, "HDF5_VDS_PREFIX", prefix), purpose)
    }

    /// Notes that the program itself has given this name to external storage.
    pub fn trust_storage(&self, name: &[u8]) {
        self.trusted_storage.lock().insert(name.into());
    }

    /// External storage is not searched for: it is under the prefix, or else the working directory.
    pub(super) fn open_external_storage(
        &self,
        name: &[u8],
        prefix: &[u8],
        writable: bool,
    ) -> Result<Arc<dyn Driver>> {
        let set = std::env::var_os("HDF5_EXTFILE_PREFIX").filter(|it| !it.is_empty());
        let prefix = self.expand(set.map_or_else(|| path_of(prefix), Into::into));
        let prefix = match self.home_folder() {
            Some(folder) if self.session.url().is_some() && ["", "."].map(Path::new).contains(&&*prefix) => {
                folder.into_owned()
            }
            _ => prefix,
        };
        let path = inside(&prefix, &path_of(name));
        let real_folder = std::iter::once_with(|| self.real_folder()).flatten();
        let folders = self.home_folder().map(Cow::into_owned).into_iter().chain([prefix]).chain(real_folder);
        self.session.policy.check_storage(&path, folders, self.trusted_storage.lock().contains(name))?;
        path.metadata().map_or(Ok(()), |found| check_not_pipe(&path, &found))?;
        kept::making_room(|| self.session.open_raw(&path, writable))
    }
}
