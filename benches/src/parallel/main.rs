//! Runs the same parallel workloads on h5glass and on libhdf5, interleaved, and checks that their files agree.

mod on_h5glass {
    use h5glass as hdf5;
    include!("workloads.rs");
}

mod on_libhdf5 {
    use hdf5_metno as hdf5;
    include!("workloads.rs");
}

mod simulations;

use std::error::Error;
use std::ffi::OsString;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use clap::Parser;
use h5glass::vfd::mpi::topology::SimpleCommunicator;
use h5glass::vfd::mpi::traits::{AsRaw, Communicator, CommunicatorCollectives};
use h5glass_vfd::{Mpi, Team};
use ndarray::Array3;

type Result<T> = std::result::Result<T, Box<dyn Error>>;

const SIDE: usize = 256;

#[derive(Clone, Copy)]
enum Workload {
    Particles,
    /// Split along this axis.
    Field {
        axis: usize,
        chunked: bool,
        deflated: bool,
    },
    SmallDatasets,
}

/// A name, a workload, and the target for libhdf5's time over ours.
const ROWS: [(&str, Workload, f64); 7] = [
    ("particles", Workload::Particles, 0.95),
    ("field, in slabs", Workload::Field { axis: 0, chunked: false, deflated: false }, 1.0),
    ("field, interleaved", Workload::Field { axis: 2, chunked: false, deflated: false }, 1.0),
    ("chunked field, in slabs", Workload::Field { axis: 0, chunked: true, deflated: false }, 1.4),
    ("chunked field, interleaved", Workload::Field { axis: 2, chunked: true, deflated: false }, 1.4),
    ("deflated field", Workload::Field { axis: 0, chunked: true, deflated: true }, 3.0),
    ("small datasets", Workload::SmallDatasets, 4.0),
];

/// What one rank writes.
struct Share {
    rank: usize,
    size: usize,
    particles: Vec<f32>,
    field: Array3<f64>,
}

impl Share {
    fn new(world: &SimpleCommunicator, workload: Workload) -> Self {
        let (rank, size) = (world.rank() as usize, world.size() as usize);
        let (mut particles, mut field) = (Vec::new(), Array3::zeros((0, 0, 0)));
        match workload {
            Workload::Particles => particles.extend((0..4 << 20).map(|id| (id * size + rank) as f32)),
            Workload::Field { axis, .. } => {
                let (mut shape, mut origin) = ([SIDE; 3], [0; 3]);
                origin[axis] = SIDE * rank / size;
                shape[axis] = SIDE * (rank + 1) / size - origin[axis];
                field = Array3::from_shape_fn(shape, |(z, y, x)| {
                    let [z, y, x] = [z + origin[0], y + origin[1], x + origin[2]].map(|at| at as f64);
                    280.0 + 20.0 * (x / 200.0).sin() * (y / 150.0).cos() + 5.0 * ((x + y + z) / 37.0).sin()
                });
            }
            Workload::SmallDatasets => {}
        }
        Self { rank, size, particles, field }
    }
}

#[derive(Parser)]
struct Arguments {
    /// Runs only the rows whose names contain one of these.
    rows: Vec<String>,
    /// Where the files go.
    #[arg(long, default_value = "/dev/shm")]
    folder: PathBuf,
    /// The best of this many runs counts.
    #[arg(long, default_value_t = 5)]
    runs: usize,
    /// `cargo bench` passes this.
    #[arg(long = "bench", hide = true)]
    _bench: bool,
}

/// All values and attributes, as libhdf5 reads them.
fn digest(path: &Path) -> Result<u64> {
    let mut hasher = DefaultHasher::new();
    let mut datasets = hdf5_metno::File::open(path)?.datasets()?;
    datasets.sort_by_cached_key(|dataset| dataset.name());
    for dataset in datasets {
        dataset.read_raw::<f64>()?.iter().for_each(|value| hasher.write_u64(value.to_bits()));
        for name in dataset.attr_names()? {
            dataset.attr(&name)?.read_scalar::<f64>()?.to_bits().hash(&mut hasher);
        }
    }
    Ok(hasher.finish())
}

/// The milliseconds of each run of h5glass, of h5glass with a trace, and of libhdf5.
fn compare(
    world: &SimpleCommunicator,
    folder: &Path,
    workload: Workload,
    runs: usize,
) -> Result<[Vec<f64>; 3]> {
    let (share, mut times) = (Share::new(world, workload), [const { Vec::new() }; 3]);
    let paths = ["plain", "traced", "libhdf5"].map(|name| folder.join(name));
    // What ran before matters by a few percent, so the first two sides swap places.
    for (run, side) in (0..runs.max(1)).flat_map(|run| [run % 2, 1 - run % 2, 2].map(|side| (run, side))) {
        let (path, trace) = (&paths[side], folder.join(format!("trace {run}")));
        if share.rank == 0 && path.exists() {
            std::fs::remove_file(path)?;
        }
        world.barrier();
        let start = Instant::now();
        if side < 2 {
            let mut builder = h5glass::File::with_options();
            (side == 1).then(|| builder.fapl().trace(trace));
            on_h5glass::write(
                builder.with_fapl(|list| list.mpio(world.as_raw(), None)).create(path)?,
                workload,
                &share,
            )?;
        } else {
            let mut builder = hdf5_metno::File::with_options();
            on_libhdf5::write(
                builder.with_fapl(|list| list.mpio(world.as_raw(), None)).create(path)?,
                workload,
                &share,
            )?;
        }
        world.barrier();
        times[side].push(start.elapsed().as_secs_f64() * 1e3);
    }
    if share.rank == 0 && [digest(&paths[0])?, digest(&paths[1])?] != [digest(&paths[2])?; 2] {
        return Err("the engines' files differ".into());
    }
    Ok(times)
}

/// The percent that a trace adds: the median of the runs, and how far that may be off at 95% confidence.
fn tracing_cost(plain: &[f64], traced: &[f64]) -> (f64, f64) {
    let mut costs: Vec<_> =
        plain.iter().zip(traced).map(|(plain, traced)| 100.0 * (traced / plain - 1.0)).collect();
    costs.sort_by(f64::total_cmp);
    let (middle, reach) = (costs.len() / 2, (costs.len() as f64).sqrt().ceil() as usize);
    (
        costs[middle],
        (costs[(middle + reach).min(costs.len() - 1)] - costs[middle.saturating_sub(reach)]) / 2.0,
    )
}

fn run(world: &SimpleCommunicator, arguments: &Arguments) -> Result<()> {
    let leads = world.rank() == 0;
    let scratch = leads.then(|| tempfile::tempdir_in(&arguments.folder)).transpose()?;
    let name = scratch.as_ref().map(|folder| folder.path().as_os_str().as_bytes().to_vec());
    let name =
        Team::new(&Mpi::new(world), Duration::from_secs(60))?.broadcast(0, name.unwrap_or_default())?;
    let folder = PathBuf::from(OsString::from_vec(name));
    if leads {
        println!(
            "| Workload | h5glass ms | Traced | libhdf5 ms | File size | Ratio | Target |\n|---|{}",
            "--:|".repeat(6)
        );
    }
    let is_wanted =
        |name: &str| arguments.rows.is_empty() || arguments.rows.iter().any(|part| name.contains(part));
    for (number, (name, workload, target)) in ROWS.into_iter().enumerate().filter(|(_, row)| is_wanted(row.0))
    {
        let folder = folder.join(number.to_string());
        std::fs::create_dir_all(&folder)?;
        let [ours, traced, theirs] = compare(world, &folder, workload, arguments.runs)?;
        if leads {
            let size = 100.0 * folder.join("plain").metadata()?.len() as f64
                / folder.join("libhdf5").metadata()?.len() as f64;
            let (cost, doubt) = tracing_cost(&ours, &traced);
            let [ours, theirs] = [ours, theirs].map(|times| times.into_iter().fold(f64::INFINITY, f64::min));
            let ratio = theirs / ours;
            let verdict = if ratio < target { ", missed" } else { "" };
            println!(
                "| {name} | {ours:.0} | {cost:+.1}% ± {doubt:.1} | {theirs:.0} | {size:.0}% | {ratio:.2} | {target}{verdict} |"
            );
            std::fs::remove_dir_all(&folder)?;
        }
    }
    if leads {
        println!(
            "\n| Workload | h5glass ms | Added MiB | libhdf5 ms | Added MiB | Ratio | Of one slab |\n|---|{}",
            "--:|".repeat(6)
        );
    }
    let (mut slab, is_any_wanted) = (None, simulations::ROWS.iter().any(|row| is_wanted(row.0)));
    for (number, (name, mesh, reads)) in simulations::ROWS.into_iter().enumerate() {
        if is_wanted(name) || (number == 0 && is_any_wanted) {
            let [[ours, our_memory], [theirs, their_memory]] =
                simulations::compare(world, &folder, mesh, reads, arguments.runs)?;
            let (ratio, slabs) = (theirs / ours, ours / *slab.get_or_insert(ours));
            if leads {
                println!(
                    "| {name} | {ours:.0} | {our_memory:.1} | {theirs:.0} | {their_memory:.1} | {ratio:.2} | {slabs:.2} |"
                );
            }
        }
    }
    world.barrier();
    Ok(())
}

fn main() {
    let (arguments, universe) =
        (Arguments::parse(), h5glass::vfd::mpi::initialize().expect("MPI starts once"));
    if let Err(error) = run(&universe.world(), &arguments) {
        eprintln!("{error}");
        universe.world().abort(1);
    }
}
