//! Has libhdf5 write the program's input and judge its output.

use std::process::Command;

#[test]
fn libhdf5_reads_the_same_from_every_repack() {
    let python = std::env::var_os("H5GLASS_PYTHON").expect("H5GLASS_PYTHON is not set");
    let folder = tempfile::tempdir().unwrap();
    let mut script = Command::new(python);
    script.arg(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/scripts/test_repack.py"));
    assert!(script.arg(env!("CARGO_BIN_EXE_h5glass")).current_dir(folder.path()).status().unwrap().success());
}
