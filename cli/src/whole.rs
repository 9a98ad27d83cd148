//! Whole files as bytes: by name, through a pipe or from a URL.

use std::fs;
use std::io::{self, Read, Write, stderr, stdin, stdout};
use std::path::Path;

use h5glass::vfd::Url;

use crate::draft::Draft;
use crate::report::{About, Result};
use crate::walk::shown;

pub fn is_pipe(path: &Path) -> bool {
    path == Path::new("-")
}

/// Where words go, so that they do not mix with a file's bytes.
pub fn remarks(output: &Path) -> Box<dyn Write> {
    if is_pipe(output) { Box::new(stderr()) } else { Box::new(stdout()) }
}

pub fn read(input: &Path) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    open(input)?.read_to_end(&mut bytes).about(shown(input))?;
    Ok(bytes)
}

pub fn write(output: &Path, bytes: &[u8]) -> Result {
    if is_pipe(output) {
        return Ok(stdout().write_all(bytes).and_then(|()| stdout().flush())?);
    }
    let draft = Draft::of(output)?;
    fs::write(draft.path(), bytes).about(output.display())?;
    draft.finish()
}

/// A device or a pipe may never end, so only `-` asks for one.
pub fn open(path: &Path) -> Result<Box<dyn Read>> {
    if is_pipe(path) {
        return Ok(Box::new(stdin()));
    }
    if let Some(url) = Url::parse(path) {
        return Ok(Box::new(download(&url).about(url)?));
    }
    let opened = fs::metadata(path).and_then(|found| match found.is_file() {
        true => fs::File::open(path),
        false => Err(io::Error::other("it is not a regular file")),
    });
    Ok(Box::new(opened.about(path.display())?))
}

#[cfg(feature = "remote")]
fn download(url: &Url) -> io::Result<fs::File> {
    use io::Seek;

    use h5glass::vfd::{Cause, Driver, Flavor, Label, Prefetch, Remote};
    let (object, mut copy) =
        (Prefetch::new(std::sync::Arc::new(Remote::open(url, &[])?)), tempfile::tempfile()?);
    for at in (0..object.len()?).step_by(object.batch_len() as usize) {
        let mut bytes = vec![0; (object.len()? - at).min(object.batch_len()) as usize];
        object.read_at(at, &mut bytes, Label::new(Flavor::Default, None, Cause::UserData))?;
        copy.write_all(&bytes)?;
    }
    copy.rewind().map(|()| copy)
}

#[cfg(not(feature = "remote"))]
fn download(_: &Url) -> io::Result<fs::File> {
    Err(io::Error::other("this build of h5glass cannot open a URL: it lacks the feature \"remote\""))
}
