//! The access list's settings for files that a URL names.

use std::fmt;

use super::FileAccessBuilder;

#[derive(Clone, PartialEq)]
pub(crate) struct RemoteOption {
    pub name: String,
    pub value: String,
}

/// The value may be a secret.
impl fmt::Debug for RemoteOption {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}=...", self.name)
    }
}

impl FileAccessBuilder {
    /// Gives a credential, an endpoint or a limit for a file whose name is a URL, in place of the environment's
    /// variable `name`. `docs/remote.md` lists the names, and opening a URL fails on any other. It needs the feature
    /// `remote`.
    ///
    /// ```no_run
    /// let mut options = h5glass::File::with_options();
    /// options.fapl().remote_option("AWS_REGION", "eu-west-1").remote_option("H5GLASS_REMOTE_TIMEOUT", "5");
    /// let file = options.open("s3://bucket/run.h5")?;
    /// # Ok::<(), h5glass::Error>(())
    /// ```
    pub fn remote_option(&mut self, name: &str, value: &str) -> &mut Self {
        self.remote_options.push(RemoteOption { name: name.to_owned(), value: value.to_owned() });
        self
    }
}
