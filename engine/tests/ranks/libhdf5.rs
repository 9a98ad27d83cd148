//! libhdf5 as the judge of what the ranks wrote.

use std::path::Path;
use std::process::Command;

use crate::job::on_threads_in;
use crate::program::{play_both, seeds};

fn python(arguments: &[&std::ffi::OsStr]) -> String {
    let python = std::env::var_os("H5GLASS_PYTHON").expect("H5GLASS_PYTHON names a Python with h5py");
    let output = Command::new(python).args(arguments).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&[output.stdout, output.stderr].concat()));
    String::from_utf8(output.stdout).unwrap()
}

/// Compares each of `count` files `parallel *.h5` in `folder` with its serial twin.
pub fn assert_twins(folder: &Path, count: usize) {
    let script = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/scripts/twins.py");
    assert_eq!(python(&[script.as_ref(), folder.as_ref()]).trim(), format!("{count} equal"));
}

#[test]
fn reads_a_parallel_file_as_its_serial_twin() {
    let folder = tempfile::tempdir().unwrap();
    let jobs: Vec<_> = (1..=4).flat_map(|size| seeds(size, 3).map(move |seed| (size, seed))).collect();
    for &(size, seed) in &jobs {
        on_threads_in(folder.path(), size, |rank| play_both(&rank, seed, rank.builder()));
    }
    assert_twins(folder.path(), jobs.len());
}
