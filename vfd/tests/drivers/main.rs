//! The drivers, through their public interface.

#![cfg(test)]

mod layers;
mod log_lines;
mod log_truth;
mod read_ahead;
mod scattered;
mod storage;
mod team;
mod teamwork;

use std::io::{self, Write};
use std::sync::{Arc, Mutex};

use h5glass_vfd::{Cause, Flavor, Label};
use proptest::test_runner::{Config, RngSeed};

const HEADER: Label = Label::new(Flavor::OHdr, None, Cause::CacheMiss);
const DATA: Label = Label::new(Flavor::Draw, None, Cause::UserData);

fn seeded() -> Config {
    Config { cases: 100, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}

/// A log's destination that the test can look into.
#[derive(Clone, Default)]
struct Text(Arc<Mutex<Vec<u8>>>);

impl Text {
    fn get(&self) -> String {
        String::from_utf8(self.0.lock().unwrap().clone()).unwrap()
    }
}

impl Write for Text {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.lock().unwrap().write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
