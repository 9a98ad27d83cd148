//! Has libhdf5 write the program's input and judge its output.

use std::process::Command;

#[allow(clippy::unwrap_used)]
fn run(script: &str) {
    let python = std::env::var_os("H5GLASS_PYTHON").expect("H5GLASS_PYTHON is not set");
    let folder = tempfile::tempdir().unwrap();
    let mut command = Command::new(python);
    command.arg(format!("{}/tests/scripts/{script}", env!("CARGO_MANIFEST_DIR")));
    assert!(
        command.arg(env!("CARGO_BIN_EXE_h5glass")).current_dir(folder.path()).status().unwrap().success()
    );
}

#[test]
fn libhdf5_reads_the_same_from_every_repack() {
    run("test_repack.py");
}

#[test]
fn h5py_and_numpy_agree_with_the_everyday_commands() {
    run("test_everyday.py");
}
