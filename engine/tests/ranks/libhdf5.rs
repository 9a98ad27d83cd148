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

/// What the strict checker finds in the merged trace of `size` ranks in `folder`.
pub fn checked_trace(folder: &Path, size: usize) -> serde_json::Value {
    let shared = std::env::var_os("H5GLASS_SHARED").expect("H5GLASS_SHARED names the folder that has tools/");
    let (checker, trace) = (Path::new(&shared).join("tools/check_clog2.py"), folder.join("trace.clog2"));
    let facts: serde_json::Value =
        serde_json::from_str(&python(&[checker.as_ref(), trace.as_ref(), "--json".as_ref()])).unwrap();
    assert!(facts["valid"] == true && facts["states"].as_object().unwrap().len() == size);
    facts
}

#[test]
fn reads_the_file_of_256_ranks_and_the_checker_their_trace() {
    let folder = tempfile::tempdir().unwrap();
    crate::scale::run(folder.path(), 256, Some(folder.path()));
    let facts = checked_trace(folder.path(), 256);
    assert!(facts["states"].as_object().unwrap().values().all(|states| states["write"] == 4));
    assert_eq!(facts["messages"]["sends"], 255);
    let script = "import h5py, sys; f = h5py.File(sys.argv[1]); \
                  print(sum((f[name][()] == [at // 16 for at in range(4096)]).all() for name in f if name not in ('group', 'more')))";
    assert_eq!(
        python(&["-c".as_ref(), script.as_ref(), folder.path().join("shared.h5").as_ref()]).trim(),
        "3"
    );
}
