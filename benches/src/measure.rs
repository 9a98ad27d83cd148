//! Running one step of one engine, in a process of its own so that none inherits warm memory.

use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Duration;

use crate::data::Run;
use crate::{Result, others};

mod on_h5glass {
    use h5glass as hdf5;
    include!("workloads.rs");
    mod pipelines {
        use h5glass as hdf5;
        include!("pipelines.rs");
    }

    fn open(run: &Run) -> Result<File> {
        let mut builder = File::with_options();
        match &run.engine[..] {
            "h5glass" => return File::open(&run.path),
            // SAFETY: nothing else uses the benchmark's file.
            "mmap" => unsafe { builder.fapl().mmap() },
            _ => builder.fapl().threads(1),
        };
        builder.open(&run.path)
    }
}

mod on_libhdf5 {
    use hdf5_metno as hdf5;
    include!("workloads.rs");
    mod pipelines {
        use hdf5_metno as hdf5;
        include!("pipelines.rs");
    }

    fn open(run: &Run) -> Result<File> {
        File::open(&run.path)
    }
}

/// In milliseconds and MiB.
#[derive(Clone, Copy)]
pub struct Measured {
    pub wall: f64,
    pub cpu: f64,
    /// How much the process grew, with what a read returns.
    pub memory: f64,
    pub digest: u64,
}

/// Prints the figures, or nothing if the engine cannot do the step.
pub fn run_here(engine: &str, step: &str, path: &str, scale: f64) -> Result<()> {
    let (wall, cpu) = (Duration::ZERO, Duration::ZERO);
    let mut run = Run { engine: engine.into(), path: path.into(), scale, wall, cpu, growth: 0 };
    let digest = match engine {
        "h5glass" | "mmap" | "no-pool" => Some(on_h5glass::step(step, &mut run)?),
        "libhdf5" => Some(on_libhdf5::step(step, &mut run)?),
        "C" => others::c_api::step(step, &mut run),
        "rust-hdf5" => others::rust_hdf5::step(step, &mut run)?,
        "hdf5-pure" => others::hdf5_pure::step(step, &mut run)?,
        "floor" => others::floor::step(step, &mut run)?,
        _ => return Err(format!("there is no engine {engine}").into()),
    };
    digest.inspect(|digest| {
        println!("{} {} {} {digest}", run.wall.as_micros(), run.cpu.as_micros(), run.growth)
    });
    Ok(())
}

/// `None` if the engine cannot do the step.
pub fn try_measure(engine: &str, step: &str, path: &Path, scale: f64) -> Result<Option<Measured>> {
    let mut command = Command::new(std::env::current_exe()?);
    command.args(["--scale", &scale.to_string(), "--step", engine, step]).arg(path);
    let output = command.stderr(Stdio::inherit()).output()?;
    let numbers = String::from_utf8(output.stdout)?.split_whitespace().map(str::parse).collect::<Vec<_>>();
    match (output.status.success(), &numbers[..]) {
        (true, []) => Ok(None),
        (true, &[Ok(wall), Ok(cpu), Ok(memory), Ok(digest)]) => {
            let [wall, cpu] = [wall, cpu].map(|micros: u64| micros as f64 / 1e3);
            Ok(Some(Measured { wall, cpu, memory: memory as f64 / 1024.0, digest }))
        }
        _ => Err(format!("{step} failed on {engine}").into()),
    }
}

pub fn measure(engine: &str, step: &str, path: &Path, scale: f64) -> Result<Measured> {
    Ok(try_measure(engine, step, path, scale)?.ok_or_else(|| format!("{engine} cannot do {step}"))?)
}
