//! Writing a file so that a failure leaves the old one as it was.

use std::fs;
use std::path::{Path, PathBuf};

use h5glass::vfd::Url;
use tempfile::TempPath;

use crate::report::{About, Result};

/// A file that takes the place of another once it is finished, and is otherwise removed.
pub struct Draft<'a> {
    output: &'a Path,
    destination: PathBuf,
    file: TempPath,
}

impl<'a> Draft<'a> {
    pub fn of(output: &'a Path) -> Result<Self> {
        if let Some(url) = Url::parse(output) {
            return Err("a file at a URL can only be read").about(url);
        }
        // Through a symbolic link, it is the file at the other end that is replaced.
        let destination = fs::canonicalize(output).unwrap_or_else(|_| output.into());
        let file = draft_beside(&destination).about(output.display())?;
        remove_if_interrupted(file.to_path_buf());
        Ok(Self { output, destination, file })
    }

    pub fn path(&self) -> &Path {
        &self.file
    }

    pub fn finish(self) -> Result {
        // Without this, a power cut could leave the name on a file whose bytes never arrived.
        // Windows syncs only a handle that may write.
        fs::File::options()
            .write(true)
            .open(&self.file)
            .and_then(|draft| draft.sync_all())
            .about(self.output.display())?;
        self.file.persist(&self.destination).about(self.output.display())
    }
}

pub fn folder_of(file: &Path) -> &Path {
    file.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

pub fn is_same_file(input: &Path, output: &Path) -> bool {
    // That opens both, which would wait on a pipe.
    input.is_file() && output.is_file() && same_file::is_same_file(input, output).unwrap_or(false)
}

/// An empty file on the same file system, which is removed unless it is persisted.
fn draft_beside(destination: &Path) -> std::io::Result<TempPath> {
    let existing = fs::metadata(destination).ok();
    if existing.as_ref().is_some_and(|existing| !existing.is_file()) {
        return Err(std::io::Error::other("it exists and is not a regular file"));
    }
    // Made as any new file is, since a temporary one would be private to its owner.
    let draft = tempfile::Builder::new()
        .prefix(".h5glass-")
        .make_in(folder_of(destination), |path| fs::File::create_new(path))?;
    if let Some(existing) = existing.filter(|existing| !existing.permissions().readonly()) {
        draft.as_file().set_permissions(existing.permissions())?;
    }
    Ok(draft.into_temp_path())
}

fn remove_if_interrupted(draft: PathBuf) {
    /// What shells report for a program that Ctrl-C ended.
    const INTERRUPTED: i32 = 130;
    // This declines where a signal is already ignored, as under `nohup`. A draft may then be left behind.
    let _ = ctrlc::try_set_handler(move || {
        let _ = fs::remove_file(&draft);
        std::process::exit(INTERRUPTED);
    });
}
