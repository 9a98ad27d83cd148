//! How h5glass alone does with more data, more objects and more threads.

use crate::measure::{Measured, measure};
use crate::rows::{Row, Timed};
use crate::{Arguments, Result};

/// The best run of each of `steps`, after `write` has made their file if they do not write it themselves.
fn best<const N: usize>(
    arguments: &Arguments,
    write: Option<&str>,
    steps: [(&str, &str); N],
    scale: f64,
) -> Result<[Measured; N]> {
    let folder = tempfile::tempdir_in(&arguments.folder)?;
    let (path, mut runs) = (folder.path().join("file"), [const { Vec::new() }; N]);
    write.map(|write| measure("h5glass", write, &path, scale)).transpose()?;
    for turn in (0..N * arguments.runs.max(1)).map(|turn| turn % N) {
        if write.is_none() && path.exists() {
            std::fs::remove_file(&path)?;
        }
        runs[turn].push(measure(steps[turn].0, steps[turn].1, &path, scale)?);
    }
    Ok(runs.map(|runs| runs.into_iter().min_by(|a, b| a.wall.total_cmp(&b.wall)).expect("there was a run")))
}

pub fn report(arguments: &Arguments, rows: &[Row]) -> Result<()> {
    let larger = "At ten times the size";
    println!("| Workload | ms | {larger} | Time per item, large over small | MiB | {larger} |");
    println!("|---|{}", "--:|".repeat(5));
    for row in rows {
        let (write, step) =
            if row.timed == Timed::Write { (None, row.write) } else { (Some(row.write), row.read) };
        let at = |times: f64| best(arguments, write, [(row.ours, step)], times * arguments.scale);
        let ([small], [large]) = (at(1.0)?, at(10.0)?);
        let (times, growth) =
            (format!("{:.0} | {:.0}", small.wall, large.wall), large.wall / small.wall / 10.0);
        println!("| {} | {times} | {growth:.2} | {:.0} | {:.0} |", row.name, small.memory, large.memory);
    }
    if !arguments.rows.is_empty() {
        return Ok(());
    }
    let (folder, scale) = (tempfile::tempdir_in(&arguments.folder)?, 25.0 * arguments.scale);
    for step in ["create_objects", "walk_objects"] {
        let Measured { wall, memory, .. } = measure("h5glass", step, &folder.path().join("file"), scale)?;
        println!("\n{step}, {} groups and as many datasets: {wall:.0} ms, {memory:.0} MiB", 20_000.0 * scale);
    }
    let steps = [("no-pool", "read_halves"), ("no-pool", "read_on_two_threads")];
    let [one, two] = best(arguments, Some("write_halves"), steps, arguments.scale)?;
    println!("\nWith `threads(1)`, two threads do {:.2} times the work of one.", one.wall / two.wall);
    Ok(())
}
