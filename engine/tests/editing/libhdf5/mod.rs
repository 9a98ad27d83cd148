//! The checks that libhdf5 judges.

mod corpus;
mod cuts;
mod kills;
mod processes;
mod turns;

use std::process::{Child, Command, Stdio};

/// Runs one of `tests/scripts`, with all three streams piped.
fn python(script: &str) -> Command {
    let mut command =
        Command::new(std::env::var_os("H5GLASS_PYTHON").expect("H5GLASS_PYTHON names a Python with h5py"));
    command.arg(format!("{}/tests/scripts/{script}", env!("CARGO_MANIFEST_DIR")));
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    command
}

/// Waits for a script that must succeed.
fn output_of(child: Child) -> String {
    let output = child.wait_with_output().expect("Python ends");
    assert!(
        output.status.success(),
        "libhdf5: {}: {}",
        output.status,
        String::from_utf8_lossy(&output.stderr)
    );
    String::from_utf8(output.stdout).expect("text")
}
