//! Which other files a file may lead to.

use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use h5glass_vfd::Url;

use crate::plist::file_access::PathPolicy;
use crate::{Error, Result};

const VARIABLE: &str = "H5GLASS_PATH_POLICY";

/// The path policy of one open file.
#[derive(Clone, Debug)]
pub(crate) struct Policy {
    pub rule: PathPolicy,
    /// Whether the program or the environment asked for it.
    pub is_chosen: bool,
    /// Where the file is, if it is remote.
    pub url: Option<Url>,
}

impl Policy {
    /// The policy of the access list, or else the environment's, or else the default.
    pub fn new(listed: Option<&PathPolicy>, path: Option<&Path>) -> Result<Self> {
        let has_path = path.is_some();
        let from_environment = || match std::env::var_os(VARIABLE).filter(|text| has_path && !text.is_empty())
        {
            Some(text) => {
                text.to_string_lossy().parse().map(Some).map_err(|error: Error| error.within(VARIABLE))
            }
            None => Ok(None),
        };
        let chosen = listed.map_or_else(from_environment, |listed| Ok(Some(listed.clone())))?;
        let is_chosen = chosen.is_some();
        let rule = match chosen {
            // The working directory may change while the file is open.
            Some(PathPolicy::Within(folder)) if Url::parse(&folder).is_none() => {
                PathPolicy::Within(std::path::absolute(Path::new(".").join(folder))?)
            }
            Some(rule) => rule,
            None if has_path => PathPolicy::StorageBeside,
            None => PathPolicy::Deny,
        };
        Ok(Self { rule, is_chosen, url: path.and_then(Url::parse) })
    }

    /// Whether a file that is open under this policy will do for a caller who asks for `other`.
    pub fn satisfies(&self, other: &Self) -> bool {
        !other.is_chosen
            || self.rule == other.rule
            || self.rule == PathPolicy::Deny
            || other.rule == PathPolicy::Any
    }

    /// Checks a link's target, a virtual source, or the file of a reference. It need not exist.
    pub(super) fn check_hdf5(&self, path: &Path) -> Result<()> {
        self.check_not_local(path)?;
        match &self.rule {
            PathPolicy::StorageBeside
                if let Some(url) = Url::parse(path)
                    && !self.url.as_ref().is_some_and(|own| own.has_origin_of(&url)) =>
            {
                Err(failure!(
                    File,
                    Path,
                    "the path policy does not allow a request for {url}; if you trust the file, set path_policy \
                     (--path-policy, {VARIABLE}) to \"any\" or \"within:URL\""
                ))
            }
            PathPolicy::Any | PathPolicy::StorageBeside => Ok(()),
            PathPolicy::Within(folder) if is_inside(path, folder) => Ok(()),
            _ => Err(failure!(
                File,
                Path,
                "the path policy \"{}\" does not allow opening {}",
                self.rule,
                Url::shown(path).display()
            )),
        }
    }

    fn check_not_local(&self, path: &Path) -> Result<()> {
        match self.url.is_some() && Url::parse(path).is_none() {
            true => Err(failure!(File, Path, "a remote file cannot name the local file {}", path.display())),
            false => Ok(()),
        }
    }

    /// Checks a file of external storage. `folders` are those of the file that names it, and the user's prefix.
    pub(super) fn check_storage(
        &self,
        path: &Path,
        mut folders: impl Iterator<Item = PathBuf>,
        is_named_by_program: bool,
    ) -> Result<()> {
        self.check_not_local(path)?;
        let is_confined = self.rule == PathPolicy::StorageBeside;
        match () {
            () if is_named_by_program && (is_confined || !self.is_chosen) => Ok(()),
            () if !is_confined => self.check_hdf5(path),
            () if folders.any(|folder| is_inside(path, &folder)) => Ok(()),
            () => Err(failure!(
                File,
                Path,
                "the path policy does not allow {}, which is outside the HDF5 file's folder; if you trust the file, \
                 set path_policy (--path-policy, {VARIABLE}) to \"any\" or \"within:DIR\"; to look for the name in a \
                 folder, set efile_prefix (HDF5_EXTFILE_PREFIX), where ${{ORIGIN}} is the file's own",
                match Url::parse(path) {
                    Some(url) => url.to_string(),
                    None => std::path::absolute(path).as_deref().unwrap_or(path).display().to_string(),
                }
            )),
        }
    }
}

fn is_inside(path: &Path, folder: &Path) -> bool {
    match (Url::parse(path), Url::parse(folder)) {
        (None, None) => is_really_inside(path, folder).unwrap_or(false),
        (url, folder) => url.zip(folder).is_some_and(|(url, folder)| url.is_inside(&folder)),
    }
}

fn is_really_inside(path: &Path, folder: &Path) -> io::Result<bool> {
    let (path, folder) = (std::path::absolute(path)?, std::path::absolute(folder)?);
    // Each read of external storage asks, and resolving both paths takes a system call for each of their parts.
    let is_entry = path.file_name().is_some()
        && path.parent() == Some(&folder)
        && path.symlink_metadata().is_ok_and(|found| found.is_file());
    Ok(is_entry || real_path(&path)?.starts_with(real_path(&folder)?))
}

/// An absolute path with its symbolic links resolved, as far as it exists. A dangling link is an error, since
/// creating a file there would follow it.
fn real_path(path: &Path) -> io::Result<PathBuf> {
    let is_missing = |part: &&Path| {
        part.symlink_metadata()
            .is_err_and(|error| matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory))
    };
    let existing =
        path.ancestors().find(|part| !is_missing(part) || part.file_name().is_none()).unwrap_or(path);
    Ok(existing.canonicalize()?.join(path.strip_prefix(existing).map_err(io::Error::other)?))
}
