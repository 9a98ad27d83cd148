//! Which other files a file may lead to.

use std::fmt;
use std::path::PathBuf;
use std::str::FromStr;

use crate::{Error, Result};

/// Which other files a file may lead to, through external links, external storage, virtual datasets and references.
///
/// As text, which is how `H5GLASS_PATH_POLICY` takes it, it is `storage-beside`, `any`, `within:DIR` or `deny`.
///
/// ```
/// use h5glass::file::PathPolicy;
///
/// assert_eq!("within:/data".parse::<PathPolicy>()?, PathPolicy::Within("/data".into()));
/// # Ok::<(), h5glass::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum PathPolicy {
    /// Any, as in libhdf5, and any URL. Even so, a file at a URL cannot name a local one.
    Any,
    /// Those inside this directory, once symbolic links are resolved, or below this URL.
    Within(PathBuf),
    /// None. The default for a file that has no path.
    Deny,
    /// Any HDF5 file. External storage, which can be any file of the machine, must be inside the folder of the file
    /// that names it or inside the [prefix](crate::plist::DatasetAccessBuilder::efile_prefix), once symbolic links
    /// are resolved. A name that the program itself gave since it opened the file is exempt. A local file may
    /// name no URL, and a remote one only those of its own bucket or server. The default.
    StorageBeside,
}

impl FromStr for PathPolicy {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        Ok(match (text, text.strip_prefix("within:")) {
            ("any", _) => Self::Any,
            ("deny", _) => Self::Deny,
            ("storage-beside", _) => Self::StorageBeside,
            (_, Some(folder)) if !folder.is_empty() => Self::Within(folder.into()),
            _ => {
                return Err(invalid!(
                    "a path policy is storage-beside, any, within:DIR or deny, not {text:?}"
                ));
            }
        })
    }
}

impl fmt::Display for PathPolicy {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Any => f.write_str("any"),
            Self::Within(folder) => write!(f, "within:{}", h5glass_vfd::Url::shown(folder).display()),
            Self::Deny => f.write_str("deny"),
            Self::StorageBeside => f.write_str("storage-beside"),
        }
    }
}
