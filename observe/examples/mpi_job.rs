//! An MPI job with files of every kind, which all end up on one timeline.
//!
//! ```text
//! cargo build --release -p h5glass-observe --features mpi-example --example mpi_job
//! H5GLASS_TRACE=run mpiexec -n 4 target/release/examples/mpi_job run STEPS [abort]
//! ```
//!
//! Each rank writes a log of its own before, between and after two parallel files: one of all ranks, and one
//! of the even or the odd ranks. With `abort`, the job ends in that way before it closes the first.

use std::path::Path;

use h5glass::dataset::{DatasetTransfer, MpioTransferMode};
use h5glass::vfd::mpi::topology::{Color, SimpleCommunicator};
use h5glass::vfd::mpi::{self, traits::*};
use h5glass::{File, Result};
use h5glass_observe::{Recorder, layer};
use ndarray::s;
use tracing::info_span;
use tracing_subscriber::prelude::*;

fn main() -> Result<()> {
    let arguments: Vec<_> = std::env::args().skip(1).collect();
    let dir = Path::new(arguments.first().map_or(".", String::as_str));
    let steps = arguments.get(1).and_then(|text| text.parse().ok()).unwrap_or(100);
    tracing_subscriber::registry().with(Recorder::from_environment().map(|recorder| layer(&recorder))).init();
    let universe = mpi::initialize().expect("MPI starts once");
    let (world, _run) = (universe.world(), info_span!("run").entered());
    let log = |when: &str| File::create(dir.join(format!("{when}-{}.h5", world.rank())))?.close();

    log("before")?;
    let all = simulate(&world, &dir.join("all.h5"), steps)?;
    if arguments.get(2).is_some_and(|word| word == "abort") {
        world.barrier();
        world.abort(1);
    }
    all.close()?;
    log("between")?;
    let half = world.split_by_color(Color::with_value(world.rank() % 2)).expect("every rank has a colour");
    simulate(&half, &dir.join(format!("half-{}.h5", world.rank() % 2)), steps)?.close()?;
    log("after")
}

fn simulate(comm: &SimpleCommunicator, path: &Path, steps: usize) -> Result<File> {
    let (rank, size) = (comm.rank() as usize, comm.size() as usize);
    let file = File::with_options().with_fapl(|access| access.mpi(comm)).create(path)?;
    let series = file.new_dataset::<f32>().shape([size, steps, 64]).create("series")?;
    for step in 0..steps {
        let values = info_span!("solve").in_scope(|| [(step as f32 / 100.0).sin(); 64]);
        series.write_slice(&values, s![rank, step, ..])?;
    }
    let totals = file.new_dataset::<u64>().shape(size).chunk(size).deflate(1).create("totals")?;
    let collective = DatasetTransfer::build().mpio(MpioTransferMode::Collective).finish()?;
    totals.as_writer().transfer(&collective).write_slice(&[steps as u64], rank..=rank)?;
    Ok(file)
}
