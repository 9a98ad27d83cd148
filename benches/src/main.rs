//! Runs the same workloads on h5glass and on libhdf5, interleaved, and checks that their results agree.

mod data;

mod on_h5glass {
    use h5glass as hdf5;
    include!("workloads.rs");
}

mod on_libhdf5 {
    use hdf5_metno as hdf5;
    include!("workloads.rs");
}

use std::error::Error;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Duration;

use clap::Parser;

use crate::data::Run;

type Result<T> = std::result::Result<T, Box<dyn Error>>;

const ENGINES: [&str; 2] = ["h5glass", "libhdf5"];

/// Which of a row's two steps is timed. Either way libhdf5 does the other, so it is the judge.
#[derive(Clone, Copy, PartialEq)]
enum Timed {
    Write,
    Read,
}

/// A name, the steps that write and read a file, and the target for libhdf5's time over ours.
const ROWS: [(&str, &str, &str, Timed, f64); 19] = [
    ("contiguous write", "write_contiguous", "read_f64", Timed::Write, 0.95),
    ("contiguous read", "write_contiguous", "read_f64", Timed::Read, 2.5),
    ("chunked write", "write_chunked", "read_f64", Timed::Write, 1.5),
    ("chunked read", "write_chunked", "read_f64", Timed::Read, 3.0),
    ("deflate write", "write_noisy", "read_f32", Timed::Write, 6.0),
    ("deflate write, rounded", "write_rounded", "read_f32", Timed::Write, 2.2),
    ("deflate read", "write_noisy", "read_f32", Timed::Read, 3.5),
    ("create objects", "create_objects", "walk_objects", Timed::Write, 12.0),
    ("walk objects", "create_objects", "walk_objects", Timed::Read, 12.0),
    ("append", "append", "read_f64", Timed::Write, 15.0),
    ("append and flush", "append_flushing", "read_f64", Timed::Write, 1.0),
    ("windows", "write_small_chunks", "read_windows", Timed::Read, 6.0),
    ("columns", "write_contiguous", "read_columns", Timed::Read, 4.0),
    ("strided read", "write_contiguous", "read_strided", Timed::Read, 2.0),
    ("write strings", "write_strings", "read_strings", Timed::Write, 2.5),
    ("read strings", "write_strings", "read_strings", Timed::Read, 2.5),
    ("compound members", "write_records", "read_members", Timed::Read, 2.5),
    ("two threads", "write_halves", "read_on_two_threads", Timed::Read, 3.5),
    ("open and close", "write_tiny", "reopen", Timed::Read, 6.0),
];

#[derive(Parser)]
struct Arguments {
    /// Runs only the rows whose names contain one of these.
    rows: Vec<String>,
    /// Where the files go.
    #[arg(long, default_value = "/dev/shm")]
    folder: PathBuf,
    /// The best of this many runs counts.
    #[arg(long, default_value_t = 3)]
    runs: usize,
    /// Multiplies each workload's size.
    #[arg(long, default_value_t = 1.0)]
    scale: f64,
    /// Runs one step in this process, as for a profiler.
    #[arg(long, num_args = 3, value_names = ["ENGINE", "STEP", "FILE"])]
    step: Vec<String>,
    /// `cargo bench` passes this.
    #[arg(long = "bench", hide = true)]
    _bench: bool,
}

/// In milliseconds and MiB. The memory includes the workload's own arrays.
#[derive(Clone, Copy)]
struct Measured {
    wall: f64,
    cpu: f64,
    memory: f64,
    digest: u64,
}

fn run_here(engine: &str, step: &str, path: &str, scale: f64) -> Result<()> {
    let mut run = Run { path: path.into(), scale, wall: Duration::ZERO, cpu: Duration::ZERO };
    let digest = if engine == ENGINES[0] {
        on_h5glass::step(step, &mut run)?
    } else {
        on_libhdf5::step(step, &mut run)?
    };
    let status = std::fs::read_to_string("/proc/self/status")?;
    let peak = status.lines().find_map(|line| line.strip_prefix("VmHWM:")?.split_whitespace().next());
    println!("{} {} {} {digest}", run.wall.as_micros(), run.cpu.as_micros(), peak.ok_or("no peak memory")?);
    Ok(())
}

/// Each step has a process of its own, so that none inherits warm memory.
fn measure(engine: &str, step: &str, path: &Path, scale: f64) -> Result<Measured> {
    let mut command = Command::new(std::env::current_exe()?);
    command.args(["--scale", &scale.to_string(), "--step", engine, step]).arg(path);
    let output = String::from_utf8(command.stderr(Stdio::inherit()).output()?.stdout)?;
    match output.split_whitespace().map(str::parse).collect::<std::result::Result<Vec<u64>, _>>()?[..] {
        [wall, cpu, memory, digest] => Ok(Measured {
            wall: wall as f64 / 1e3,
            cpu: cpu as f64 / 1e3,
            memory: memory as f64 / 1024.0,
            digest,
        }),
        _ => Err(format!("{step} failed on {engine}").into()),
    }
}

/// Each engine's best run, and the size of its file.
fn compare(arguments: &Arguments, write: &str, read: &str, timed: Timed) -> Result<[(Measured, u64); 2]> {
    let (folder, scale) = (tempfile::tempdir_in(&arguments.folder)?, arguments.scale);
    let paths =
        ENGINES.map(|engine| folder.path().join(if timed == Timed::Write { engine } else { "input" }));
    if timed == Timed::Read {
        measure(ENGINES[1], write, &paths[0], scale)?;
    }
    let mut best: [Option<Measured>; 2] = [None; 2];
    for side in (0..2 * arguments.runs).map(|turn| turn % 2) {
        if timed == Timed::Write && paths[side].exists() {
            std::fs::remove_file(&paths[side])?;
        }
        let run =
            measure(ENGINES[side], if timed == Timed::Write { write } else { read }, &paths[side], scale)?;
        best[side] = best[side].filter(|best| best.wall < run.wall).or(Some(run));
    }
    let finish = |side: usize| -> Result<_> {
        let mut best = best[side].ok_or("no runs")?;
        if timed == Timed::Write {
            best.digest = measure(ENGINES[1], read, &paths[side], scale)?.digest;
        }
        Ok((best, paths[side].metadata()?.len()))
    };
    Ok([finish(0)?, finish(1)?])
}

fn main() -> Result<()> {
    let arguments = Arguments::parse();
    if let [engine, step, path] = &arguments.step[..] {
        return run_here(engine, step, path, arguments.scale);
    }
    println!(
        "| Workload | h5glass ms | CPU ms | MiB | libhdf5 ms | CPU ms | MiB | File size | Ratio | Target |"
    );
    println!("|---|{}", "--:|".repeat(9));
    let mut logarithms = Vec::new();
    for (name, write, read, timed, target) in ROWS {
        if !arguments.rows.is_empty() && !arguments.rows.iter().any(|part| name.contains(part)) {
            continue;
        }
        let [(ours, our_len), (theirs, their_len)] = compare(&arguments, write, read, timed)?;
        if ours.digest != theirs.digest {
            return Err(format!("{name}: the engines' results differ").into());
        }
        let cells = |it: Measured| format!("{:.0} | {:.0} | {:.0}", it.wall, it.cpu, it.memory);
        let size = if timed == Timed::Write {
            format!("{:.0}%", 100.0 * our_len as f64 / their_len as f64)
        } else {
            String::new()
        };
        let ratio = theirs.wall / ours.wall;
        let verdict = if ratio < target { ", missed" } else { "" };
        println!(
            "| {name} | {} | {} | {size} | {ratio:.2} | {target}{verdict} |",
            cells(ours),
            cells(theirs)
        );
        logarithms.push(ratio.ln());
    }
    println!("\nGeometric mean: {:.2}", (logarithms.iter().sum::<f64>() / logarithms.len() as f64).exp());
    Ok(())
}
