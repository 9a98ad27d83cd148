//! Which other files a file may lead to.

use std::path::Path;

use crate::Result;
use crate::plist::file_access::PathPolicy;

impl PathPolicy {
    pub(crate) fn is_as_strict_as(&self, other: &Self) -> bool {
        self == other || *self == Self::Deny || *other == Self::Any
    }

    pub(crate) fn check(&self, path: &Path) -> Result<()> {
        let allowed = match self {
            Self::Any | Self::StorageBeside => true,
            Self::Deny => false,
            Self::Within(directory) => {
                // A file that is about to be created is judged by its directory. A dangling symbolic link is not.
                let real = match path.symlink_metadata() {
                    Ok(_) => path.canonicalize(),
                    Err(_) => std::path::absolute(path)?.parent().unwrap_or(path).canonicalize(),
                };
                real?.starts_with(directory.canonicalize()?)
            }
        };
        if allowed && is_pipe(path) {
            return Err(failure!(File, CantOpenFile, "{} is a pipe, which would never open", path.display()));
        }
        if allowed {
            return Ok(());
        }
        Err(failure!(File, Path, "the path policy {self:?} does not allow opening {}", path.display()))
    }
}

#[cfg(unix)]
fn is_pipe(path: &Path) -> bool {
    path.metadata().is_ok_and(|found| std::os::unix::fs::FileTypeExt::is_fifo(&found.file_type()))
}

#[cfg(not(unix))]
fn is_pipe(_: &Path) -> bool {
    false
}
