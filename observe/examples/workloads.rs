//! Leaves traces of several kinds, with the program's own spans on the same timeline.
//!
//! ```text
//! H5GLASS_TRACE=run cargo run --release -p h5glass-observe --example workloads -- run/out.h5 THREADS STEPS [exit|abort]
//! ```
//!
//! Each thread appends to a compressed dataset of its own. With `exit` or `abort`, the process ends in that
//! way while the file is still open.

use h5glass::{File, Result};
use h5glass_observe::{Recorder, layer};
use tracing::info_span;
use tracing_subscriber::prelude::*;

fn main() -> Result<()> {
    let arguments: Vec<_> = std::env::args().skip(1).collect();
    let number = |at: usize, default| arguments.get(at).and_then(|text| text.parse().ok()).unwrap_or(default);
    let (threads, steps) = (number(1, 2), number(2, 1000));
    if let Some(recorder) = Recorder::from_environment() {
        tracing_subscriber::registry().with(layer(&recorder)).init();
    }

    let _run = info_span!("run").entered();
    let file = File::create(arguments.first().map_or("out.h5", String::as_str))?;
    std::thread::scope(|scope| {
        let file = &file;
        let others: Vec<_> =
            (1..threads).map(|thread| scope.spawn(move || simulate(file, thread, steps))).collect();
        simulate(file, 0, steps)?;
        others.into_iter().try_for_each(|other| other.join().expect("no thread panics"))
    })?;
    match arguments.get(3).map(String::as_str) {
        Some("exit") => std::process::exit(0),
        Some("abort") => std::process::abort(),
        _ => file.close(),
    }
}

fn simulate(file: &File, thread: usize, steps: usize) -> Result<()> {
    let series = file
        .new_dataset::<f32>()
        .shape(0..)
        .chunk(16_384)
        .deflate(1)
        .create(format!("series_{thread}").as_str())?;
    for step in 0..steps {
        let values = info_span!("solve").in_scope(|| [(step as f32 / 100.0).sin(); 64]);
        series.append(&values)?;
    }
    Ok(())
}
