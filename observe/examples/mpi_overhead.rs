//! Measures what tracing costs the ranks of an MPI job, with the merge. Files go to `DIR`.
//!
//! ```text
//! cargo build --release -p h5glass-observe --features mpi-example --example mpi_overhead
//! mpiexec -n 2 target/release/examples/mpi_overhead DIR
//! ```

use std::path::{Path, PathBuf};
use std::time::Instant;

use h5glass::dataset::{DatasetTransfer, MpioTransferMode};
use h5glass::vfd::mpi::{self, topology::SimpleCommunicator, traits::*};
use h5glass::{File, FileBuilder, Result};
use ndarray::s;

const ROUNDS: usize = 21;

fn main() -> Result<()> {
    let dir = PathBuf::from(std::env::args_os().nth(1).unwrap_or(".".into()));
    let universe = mpi::initialize().expect("MPI starts once");
    let (world, path) = (universe.world(), dir.join("file.h5"));
    for mode in [MpioTransferMode::Independent, MpioTransferMode::Collective] {
        let mut pairs = Vec::new();
        for round in 0..ROUNDS {
            let mut seconds = [0.0; 2];
            for traced in [round % 2, 1 - round % 2] {
                let mut options = File::with_options();
                options.fapl().mpi(&world);
                if traced == 1 {
                    options.fapl().trace(dir.join(format!("{mode:?} {round}")));
                }
                if world.rank() == 0 {
                    _ = std::fs::remove_file(&path);
                }
                world.barrier();
                let start = Instant::now();
                small_datasets(&world, &options, &path, mode)?;
                seconds[traced] = start.elapsed().as_secs_f64();
            }
            pairs.push(seconds);
        }
        pairs.sort_by(|a, b| (a[1] / a[0]).total_cmp(&(b[1] / b[0])));
        let [off, on] = pairs[ROUNDS / 2].map(|seconds| seconds * 1e3);
        if world.rank() == 0 {
            println!(
                "| 2,000 small datasets, {mode:?} | {off:.1} | {on:.1} | {:+.1}% |",
                100.0 * (on / off - 1.0)
            );
        }
    }
    Ok(())
}

fn small_datasets(
    world: &SimpleCommunicator,
    options: &FileBuilder,
    path: &Path,
    mode: MpioTransferMode,
) -> Result<()> {
    let (file, transfer) = (options.create(path)?, DatasetTransfer::build().mpio(mode).finish()?);
    for number in 0..2000 {
        let dataset = file
            .new_dataset::<f64>()
            .shape([world.size() as usize, 16])
            .create(&*format!("probe_{number}"))?;
        dataset
            .as_writer()
            .transfer(&transfer)
            .write_slice(&[f64::from(number); 16], s![world.rank() as usize, ..])?;
    }
    file.close()
}
