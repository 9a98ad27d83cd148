//! File names as MPI reads them: what precedes a colon is the kind of file system.

use std::ffi::{CString, OsStr};
use std::fs::File;
use std::hash::{BuildHasher, RandomState};
use std::io;
use std::path::Path;

use crate::Access;

/// The file systems that ROMIO has a prefix for. It takes them in lower or in upper case.
const PREFIXES: [&str; 11] =
    ["ufs", "nfs", "xfs", "lustre", "gpfs", "panfs", "pvfs2", "daos", "ime", "quobyte", "testfs"];

/// The prefix in lower case, if there is one, and the path that the operating system knows.
pub(super) fn split_prefix(path: &Path) -> (Option<&'static str>, &Path) {
    let bytes = path.as_os_str().as_encoded_bytes();
    let split = bytes.iter().position(|&byte| byte == b':').and_then(|colon| {
        let prefix =
            PREFIXES.into_iter().find(|known| known.as_bytes().eq_ignore_ascii_case(&bytes[..colon]))?;
        // SAFETY: the bytes are cut just after an ASCII character.
        Some((Some(prefix), Path::new(unsafe { OsStr::from_encoded_bytes_unchecked(&bytes[colon + 1..]) })))
    });
    split.unwrap_or((None, path))
}

/// A name under which MPI finds a file.
pub(super) struct Name {
    pub text: CString,
    /// The open file that the name stands for, if MPI would misread its real one.
    pub alias: Option<File>,
}

impl Name {
    /// `create` has MPI make an empty file of a name. It is called if that cannot be left to the open.
    pub fn of(
        path: &Path,
        access: Access,
        create: impl FnOnce(CString) -> io::Result<()>,
    ) -> io::Result<Self> {
        let bytes = path.as_os_str().as_encoded_bytes();
        if !bytes.contains(&b':') || split_prefix(path).0.is_some() {
            return Ok(Self { text: CString::new(bytes)?, alias: None });
        }
        if !cfg!(target_os = "linux") {
            let problem = "MPI-IO opens a path with a colon in it only after a prefix such as `ufs:`";
            return Err(io::Error::new(io::ErrorKind::InvalidFilename, problem));
        }
        if matches!(access, Access::Create | Access::CreateNew) {
            match create_beside(path, create) {
                Err(error) if error.kind() == io::ErrorKind::AlreadyExists && access == Access::Create => {}
                created => created?,
            }
        }
        let rest = if access == Access::CreateNew { Access::ReadWrite } else { access };
        let file = crate::sec2::open_options(rest).open(path)?;
        Ok(Self { text: CString::new(alias(&file))?, alias: Some(file) })
    }
}

/// Striping is fixed when a file is created, so MPI makes one under another name. A link never replaces the file that
/// another rank has just made and opened.
fn create_beside(path: &Path, create: impl FnOnce(CString) -> io::Result<()>) -> io::Result<()> {
    if path.try_exists()? {
        return Err(io::ErrorKind::AlreadyExists.into());
    }
    let folder = File::open(std::path::absolute(path)?.parent().unwrap_or(Path::new("/")))?;
    let made = format!("{}/.h5glass-{:x}", alias(&folder), RandomState::new().hash_one(path));
    create(CString::new(made.as_str())?)?;
    std::fs::hard_link(&made, path).and(std::fs::remove_file(&made))
}

/// The other name that Linux has for any open file or folder.
fn alias(file: &File) -> String {
    format!("/proc/self/fd/{}", std::os::fd::AsRawFd::as_raw_fd(file))
}
