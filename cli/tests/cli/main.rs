//! Runs the program as a user would.

#![allow(clippy::unwrap_used)]

mod bad_input;
mod diff;
mod dump;
mod everyday;
mod fuzzing;
mod inspect;
mod neighbours;
mod recover;
mod repack;
mod salvage;

use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::Value as Json;
use tempfile::TempDir;

struct Output {
    status: i32,
    out: String,
    err: String,
}

/// A folder to run the program in.
struct Folder(TempDir);

impl Folder {
    fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    fn with_demo() -> Self {
        let folder = Self::new();
        folder.ok("demo .");
        folder
    }

    fn path(&self, name: impl AsRef<Path>) -> PathBuf {
        self.0.path().join(name)
    }

    fn create(&self, name: &str) -> h5glass::File {
        h5glass::File::create(self.path(name)).unwrap()
    }

    fn open(&self, name: &str) -> h5glass::File {
        h5glass::File::open(self.path(name)).unwrap()
    }

    fn command(&self, arguments: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_h5glass"));
        command.args(arguments.split_whitespace()).current_dir(self.0.path());
        command
    }

    fn run(&self, arguments: &str) -> Output {
        let output = self.command(arguments).output().unwrap();
        let [out, err] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        Output { status: output.status.code().unwrap(), out, err }
    }

    fn ok(&self, arguments: &str) -> String {
        let Output { status, out, err } = self.run(arguments);
        assert_eq!((status, &*err), (0, ""), "{arguments}");
        out
    }

    /// Expects an exit status and some words on standard error.
    fn fails(&self, arguments: &str, status: i32, words: &str) -> String {
        let output = self.run(arguments);
        assert!(
            output.status == status && output.err.contains(words),
            "{arguments}: {} {}",
            output.status,
            output.err
        );
        output.out
    }

    fn records(&self, arguments: &str) -> Vec<Json> {
        parse(&self.ok(&format!("dump --json {arguments}")))
    }

    /// The records of a file, less how its datasets are stored.
    fn content(&self, name: &str) -> Vec<Json> {
        let mut records = self.records(name);
        for record in &mut records {
            record
                .as_object_mut()
                .unwrap()
                .retain(|key, _| !matches!(&**key, "layout" | "chunks" | "filters"));
        }
        records
    }
}

fn parse(lines: &str) -> Vec<Json> {
    lines.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

#[test]
fn the_demo_leaves_a_file_and_its_logs() {
    let folder = Folder::new();
    let said = folder.ok("demo new/out");
    for (name, word) in
        [("demo.h5", "HDF"), ("vfd.log", "Written"), ("cache.json.log", "insert"), ("cache.trace", "H5AC_")]
    {
        let content = std::fs::read(folder.path("new/out").join(name)).unwrap();
        assert!(said.contains(name) && String::from_utf8_lossy(&content).contains(word), "{name}");
    }
    assert_eq!(folder.ok("demo new/out").lines().count(), said.lines().count());
}

#[test]
fn every_help_page_has_an_example() {
    for command in [
        "",
        "demo",
        "ls",
        "dump",
        "stat",
        "diff",
        "export",
        "copy",
        "repack",
        "map",
        "check",
        "mutate",
        "minimize",
        "salvage",
        "fix-checksums",
    ] {
        assert!(Folder::new().ok(&format!("{command} --help")).contains("\n  h5glass "), "{command}");
    }
}
