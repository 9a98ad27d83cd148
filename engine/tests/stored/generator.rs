//! Writes the files of a release:
//!
//! ```sh
//! RELEASE=$(git rev-parse --short HEAD) cargo test -p h5glass --test stored -- --ignored
//! ```

use std::io;
use std::sync::{Arc, Mutex};

use h5glass::file::{FileSpaceStrategy, LibraryVersion};
use h5glass::vfd::{Core, Driver, Label};
use h5glass::{File, FileBuilder, Result};

use crate::contents;

/// Keeps the file as it was after each write.
#[derive(Debug, Default)]
struct History {
    file: Core,
    states: Mutex<Vec<Vec<u8>>>,
}

impl Driver for History {
    fn read_at(&self, at: u64, buffer: &mut [u8], label: Label) -> io::Result<()> {
        self.file.read_at(at, buffer, label)
    }

    fn write_at(&self, at: u64, bytes: &[u8], label: Label) -> io::Result<()> {
        self.file.write_at(at, bytes, label)?;
        self.states.lock().unwrap().push(self.file.to_bytes());
        Ok(())
    }

    fn len(&self) -> io::Result<u64> {
        self.file.len()
    }

    fn set_len(&self, len: u64) -> io::Result<()> {
        self.file.set_len(len)
    }
}

pub fn ends_in_redo_record(file: &[u8]) -> bool {
    file[file.len() - 28..].starts_with(b"\x89H5GREDO")
}

fn builder(low: LibraryVersion) -> FileBuilder {
    let mut builder = File::with_options();
    builder.fapl().libver_bounds(low, LibraryVersion::V200);
    builder
}

/// The file at the first, the middle and the last write of one commit that left a whole redo record.
fn crashes(low: LibraryVersion) -> Result<[Vec<u8>; 3]> {
    let (history, mut builder) = (Arc::new(History::default()), builder(low));
    builder.fapl().custom_driver(history.clone());
    let file = builder.create("journal.h5")?;
    for done in 0..2 {
        contents::extend_journal(&file, done)?;
        history.states.lock().unwrap().clear();
        file.flush()?;
    }
    let mut states = std::mem::take(&mut *history.states.lock().unwrap());
    states.retain(|state| ends_in_redo_record(state));
    Ok([0, states.len() / 2, states.len() - 1].map(|write| states[write].clone()))
}

#[test]
#[ignore = "it adds a release's files to the repository"]
fn write_files() -> Result<()> {
    let folder = format!("tests/stored/releases/{}", std::env::var("RELEASE").unwrap());
    std::fs::create_dir_all(&folder)?;
    std::env::set_current_dir(folder)?;
    for (version, low) in [(0, LibraryVersion::Earliest), (2, LibraryVersion::V18), (3, LibraryVersion::V200)]
    {
        let mut builder = builder(low);
        if version == 3 {
            let persists = FileSpaceStrategy::FreeSpaceManager { paged: false, persist: true, threshold: 1 };
            builder.fcpl().file_space_strategy(persists);
        }
        let file = builder.create_excl(format!("superblock{version}.h5"))?;
        contents::write(&file, &format!("external{version}.raw"))?;
        file.close()?;
        for (moment, bytes) in ["before", "during", "after"].iter().zip(crashes(low)?) {
            std::fs::write(format!("crash{version}-{moment}-apply.h5"), bytes)?;
        }
    }
    Ok(())
}
