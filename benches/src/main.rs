//! Runs the same workloads on h5glass, on libhdf5 and on others, interleaved, and checks that their results agree.

mod data;
mod measure;
mod others;
mod rows;
mod scaling;

use std::error::Error;
use std::path::PathBuf;

use clap::Parser;

use crate::measure::{Measured, measure, try_measure};
use crate::rows::{PIPELINE_ROWS, ROWS, Row, Timed};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

/// Beside h5glass. The first must do every step, and the last has no results.
const OTHERS: [&str; 5] = ["libhdf5", "C", "rust-hdf5", "hdf5-pure", "floor"];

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
    /// Runs the rows from users' pipelines. libhdf5 needs hdf5plugin's filters in HDF5_PLUGIN_PATH.
    #[arg(long)]
    pipelines: bool,
    /// Leaves out all engines but h5glass and libhdf5.
    #[arg(long)]
    pair: bool,
    /// Runs h5glass alone: at ten times the size, with a million objects, and on two threads.
    #[arg(long)]
    scaling: bool,
    /// Runs one step in this process, as for a profiler.
    #[arg(long, num_args = 3, value_names = ["ENGINE", "STEP", "FILE"])]
    step: Vec<String>,
    /// `cargo bench` passes this.
    #[arg(long = "bench", hide = true)]
    _bench: bool,
}

/// The best run of h5glass and then of each of the others, with the size of its file.
fn compare(arguments: &Arguments, row: Row) -> Result<Vec<Option<(Measured, u64)>>> {
    let (folder, scale, writes) =
        (tempfile::tempdir_in(&arguments.folder)?, arguments.scale, row.timed == Timed::Write);
    let engines: Vec<_> =
        [row.ours].into_iter().chain(OTHERS).take(if arguments.pair { 2 } else { 6 }).collect();
    let (path, mut best) = (folder.path().join("file"), vec![None::<(Measured, u64)>; 1 + OTHERS.len()]);
    if !writes {
        measure("libhdf5", row.write, &path, scale)?;
    }
    let mut agreed = None;
    for (run, (side, &engine)) in
        (0..arguments.runs).flat_map(|run| engines.iter().enumerate().map(move |it| (run, it)))
    {
        if writes && path.exists() {
            std::fs::remove_file(&path)?;
        }
        let Some(measured) = try_measure(engine, if writes { row.write } else { row.read }, &path, scale)?
        else {
            continue;
        };
        if engine != "floor" && (run == 0 || !writes) {
            let digest = if writes { measure("libhdf5", row.read, &path, scale)? } else { measured }.digest;
            if *agreed.get_or_insert(digest) != digest {
                return Err(format!("{}: the results of {engine} and h5glass differ", row.name).into());
            }
        }
        let len = path.metadata().map_or(0, |file| file.len());
        best[side] = best[side].filter(|best| best.0.wall < measured.wall).or(Some((measured, len)));
    }
    Ok(best)
}

fn main() -> Result<()> {
    let arguments = Arguments::parse();
    if let [engine, step, path] = &arguments.step[..] {
        return measure::run_here(engine, step, path, arguments.scale);
    }
    let is_wanted =
        |row: &Row| arguments.rows.is_empty() || arguments.rows.iter().any(|it| row.name.contains(it));
    let rows: Vec<_> = if arguments.pipelines { &PIPELINE_ROWS[..] } else { &ROWS }
        .iter()
        .copied()
        .filter(is_wanted)
        .collect();
    if arguments.scaling {
        return scaling::report(&arguments, &rows);
    }
    let others = OTHERS[1..].join(" | ");
    println!(
        "| Workload | h5glass ms | CPU | MiB | libhdf5 ms | CPU | MiB | {others} | File size | Ratio | Target |"
    );
    println!("|---|{}", "--:|".repeat(13));
    let mut logarithms = Vec::new();
    for row in rows {
        let best = compare(&arguments, row)?;
        let [Some((ours, our_len)), Some((theirs, their_len)), others @ ..] = &best[..] else {
            return Err("there were no runs".into());
        };
        let full = [ours, theirs].map(|it| format!("{:.0} | {:.0} | {:.0}", it.wall, it.cpu, it.memory));
        let short = others.iter().map(|other| other.map_or(String::new(), |it| format!("{:.0}", it.0.wall)));
        let size = (row.timed == Timed::Write)
            .then(|| format!("{:.0}%", 100.0 * *our_len as f64 / *their_len as f64));
        let cells: Vec<_> = full.into_iter().chain(short).chain([size.unwrap_or_default()]).collect();
        let ratio = theirs.wall / ours.wall;
        let verdict = if ratio < row.target { ", missed" } else { "" };
        println!("| {} | {} | {ratio:.2} | {}{verdict} |", row.name, cells.join(" | "), row.target);
        logarithms.extend((row.ours == "h5glass").then(|| ratio.ln()));
    }
    let mean = (logarithms.iter().sum::<f64>() / logarithms.len() as f64).exp();
    println!("\nGeometric mean with default settings: {mean:.2}");
    Ok(())
}
