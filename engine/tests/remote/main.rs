//! Files at URLs, on servers that the tests start on loopback.

#![allow(clippy::unwrap_used)]

mod callers;
mod credentials;
mod faults;
mod neighbours;
mod server;

use h5glass::{File, Result};

/// Asserts that a call fails with a message that contains every one of the given parts, and returns the error.
#[macro_export]
macro_rules! assert_fails {
    ($call:expr, $($part:expr),+) => {{
        let error = $call.map(drop).expect_err(stringify!($call));
        $(assert!(error.to_string().contains($part), "{error} lacks {:?}", $part);)+
        error
    }};
}

/// More than the request that opens a file gets.
const COUNT: i32 = 100_000;

fn values(first: i32) -> Vec<i32> {
    (first..first + COUNT).collect()
}

fn image(fill: impl FnOnce(&File) -> Result<()>) -> Vec<u8> {
    let file = File::in_memory().unwrap();
    fill(&file).and_then(|()| file.to_bytes()).unwrap()
}

/// A file whose dataset `data` counts from `first`.
fn counting(first: i32) -> Vec<u8> {
    image(|file| file.new_dataset_builder().with_data(&values(first)).create("data").map(drop))
}

fn open(url: &str, options: &[(&str, &str)]) -> Result<File> {
    let mut builder = File::with_options();
    options.iter().for_each(|(name, value)| _ = builder.fapl().remote_option(name, value));
    builder.open(url)
}

fn data(file: &File) -> Result<Vec<i32>> {
    file.dataset("data")?.read_raw()
}

fn read(url: &str, options: &[(&str, &str)]) -> Result<Vec<i32>> {
    data(&open(url, options)?)
}
