//! Writes a simulation's checkpoint from any number of MPI ranks. The content does not depend on that number.
//!
//! ```text
//! cargo build --release -p h5glass --features mpio --example parallel_write
//! mpiexec -n 4 target/release/examples/parallel_write checkpoint.h5
//! ```

use std::ops::Range;
use std::process::ExitCode;

use h5glass::dataset::{DatasetTransfer, MpioTransferMode};
use h5glass::vfd::mpi::{self, topology::SimpleCommunicator, traits::Communicator};
use h5glass::{File, Result};
use ndarray::{Array1, Array3, s};

const PARTICLES: usize = 1_000_003;
const SIDE: usize = 128;

/// Part `index` of `0..total`, cut into `parts` that are as equal as can be.
fn share(total: usize, index: usize, parts: usize) -> Range<usize> {
    total * index / parts..total * (index + 1) / parts
}

/// The block of the field that `rank` has, in a grid of `size` blocks that is as near a cube as can be.
fn block(rank: usize, size: usize) -> [Range<usize>; 3] {
    let (mut rank, mut left) = (rank, size);
    [3, 2, 1].map(|axes_left| {
        let parts = (1..left).find(|parts| left % parts == 0 && parts.pow(axes_left) >= left).unwrap_or(left);
        let own = share(SIDE, rank % parts, parts);
        (rank, left) = (rank / parts, left / parts);
        own
    })
}

fn write_checkpoint(world: &SimpleCommunicator, path: &str) -> Result<()> {
    let (rank, size) = (world.rank() as usize, world.size() as usize);
    let collective = DatasetTransfer::build().mpio(MpioTransferMode::Collective).finish()?;

    // All ranks make the calls that change the file's structure, with the same arguments.
    let file = File::with_options().with_fapl(|access| access.mpi(world)).create(path)?;
    file.set_attr_str("title", "A checkpoint")?;
    file.new_attr::<u64>().create("step")?.write_scalar(&1200)?;

    // Each has elements of its own.
    let own = share(PARTICLES, rank, size);
    for (name, frequency) in [("x", 0.001), ("y", 0.002), ("z", 0.003)] {
        let positions: Array1<f64> = own.clone().map(|id| (id as f64 * frequency).sin()).collect();
        let dataset =
            file.new_dataset::<f64>().shape(PARTICLES).create(format!("particles/{name}").as_str())?;
        dataset.as_writer().transfer(&collective).write_slice(&positions, own.clone())?;
    }

    let [zs, ys, xs] = block(rank, size);
    let density = Array3::from_shape_fn((zs.len(), ys.len(), xs.len()), |(z, y, x)| {
        let [z, y, x] = [zs.start + z, ys.start + y, xs.start + x].map(|at| at as f64 / SIDE as f64 - 0.5);
        (-8.0 * (x * x + y * y + z * z)).exp()
    });
    let (field, own) = (|| file.new_dataset::<f32>().shape([SIDE; 3]), s![zs, ys, xs]);
    field().create("fields/density")?.as_writer().transfer(&collective).write_slice(&density, own)?;

    let compressed = field().chunk([32; 3]).shuffle().deflate(4).create("fields/temperature")?;
    compressed.as_writer().transfer(&collective).write_slice(&(280.0 + 20.0 * density), own)?;
    file.close()
}

fn main() -> ExitCode {
    let (Some(path), Some(universe)) = (std::env::args().nth(1), mpi::initialize()) else {
        eprintln!("usage: mpiexec -n N parallel_write OUT.h5");
        return ExitCode::from(2);
    };
    let world = universe.world();
    let written = write_checkpoint(&world, &path);
    match &written {
        Ok(()) if world.rank() == 0 => println!("{} ranks wrote {path}", world.size()),
        Ok(()) => {}
        Err(error) => eprintln!("rank {}: {error}", world.rank()),
    }
    ExitCode::from(u8::from(written.is_err()))
}
