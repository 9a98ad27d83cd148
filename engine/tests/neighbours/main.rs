//! Files that name other files: virtual datasets, external links and external storage.

#![allow(clippy::unwrap_used)]

#[cfg(unix)]
mod failures;
#[cfg(target_os = "linux")]
mod kept;
mod mappings;
mod policy;
#[cfg(unix)]
mod search;
mod threads;

use std::path::Path;
use std::process::Command;

use h5glass::plist::{DatasetCreate, LinkCreate};
use h5glass::{Dataset, Dataspace, Datatype, Extents, File, Result};

/// Asserts that a call fails with a message that contains every one of the given parts.
#[macro_export]
macro_rules! assert_fails {
    ($call:expr, $($part:expr),+) => {{
        let message = $call.map(drop).expect_err(stringify!($call)).to_string();
        $(assert!(message.contains($part), "{message:?} lacks {:?}", $part);)+
    }};
}

/// Makes a file whose dataset `data` has these values.
fn write_source(path: impl AsRef<Path>, values: &[i32]) -> Result<()> {
    let file = File::create(path)?;
    file.new_dataset_builder().with_data(values).create("data")?;
    file.close()
}

/// Adds `series`, each of whose rows of `len` is `data` in the file that `pattern` gives that number.
fn map_series(file: &File, pattern: &str, len: usize) -> Result<Dataset> {
    let rows = Dataspace::try_new((0.., len))?.select_unlimited((0.., ..), 0)?;
    let mut list = DatasetCreate::build();
    list.fill_value(-1).virtual_map_spaces(pattern, "data", &Dataspace::try_new(len)?, &rows);
    create(file, "series", (0.., len), &list.finish()?)
}

fn create(file: &File, name: &str, shape: impl Into<Extents>, list: &DatasetCreate) -> Result<Dataset> {
    let dataset = file.create_dataset_exact(&Datatype::from_type::<i32>()?, shape, list)?;
    file.link_object(&dataset, name.as_bytes(), &LinkCreate::try_new()?).map(|()| dataset)
}

/// Adds `name`, which is all of `data` in `source`.
fn map_whole(file: &File, name: &str, source: &str, len: usize) -> Result<Dataset> {
    file.new_dataset::<i32>()
        .shape(len)
        .fill_value(-1)
        .virtual_map(source, "data", len, .., len, ..)
        .create(name)
}

/// Runs the current test again in a process of its own, in an empty folder and after the shell commands `setup`.
/// Only there does it run `test`. Returns what that process wrote to standard error.
#[cfg(unix)]
fn alone(setup: &str, test: impl FnOnce() -> Result<()>) -> Result<String> {
    const MARK: &str = "H5GLASS_TEST_ALONE";
    if let Some(running) = std::env::var_os(MARK) {
        if running == setup {
            test()?;
            std::process::exit(42);
        }
        return Ok(String::new());
    }
    let (folder, mut shell) = (tempfile::tempdir()?, Command::new("sh"));
    shell.args(["-ec", &format!("{setup}\nexec \"$@\""), "sh"]).arg(std::env::current_exe()?);
    shell.args(["--nocapture", "--exact", std::thread::current().name().unwrap()]);
    let output = shell.env(MARK, setup).current_dir(folder.path()).output()?;
    let said = String::from_utf8_lossy(&output.stderr).into_owned();
    assert_eq!(output.status.code(), Some(42), "{setup}: {said}");
    Ok(said)
}
