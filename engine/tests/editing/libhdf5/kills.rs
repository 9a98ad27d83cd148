//! A real writer is killed at a random moment, and libhdf5 must find all that it had flushed.

use std::io::{BufRead, BufReader, Write};
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Duration;

use h5glass::types::VarLenUnicode;
use h5glass::{Dataset, File, Group, Result};
use ndarray::s;

use super::{output_of, python};
use crate::settings::Settings;
use crate::steps::Choice;
use crate::variable;

const VICTIM: &str = "H5GLASS_TEST_VICTIM";

/// Appends to three datasets at each step, may add a group, counts the step in an attribute, and flushes.
pub struct Logger {
    file: File,
    numbers: [Dataset; 2],
    text: Dataset,
    steps: Option<Group>,
}

impl Logger {
    pub fn new(file: File, adds_groups: bool) -> Result<Self> {
        let plain = file.new_dataset::<u64>().shape((0.., 8)).chunk((4, 8)).create("plain")?;
        let packed = file.new_dataset::<u64>().shape((0.., 8)).chunk((16, 8)).deflate(1).create("packed")?;
        let text = file.new_dataset::<VarLenUnicode>().shape(0..).chunk(8).create("text")?;
        let steps = adds_groups.then(|| file.create_group("steps")).transpose()?;
        Ok(Self { file, numbers: [plain, packed], text, steps })
    }

    pub fn log(&self, step: usize) -> Result<()> {
        for dataset in &self.numbers {
            dataset.resize((step + 1, 8))?;
            dataset.write_slice(&[step as u64; 8], s![step, ..])?;
        }
        self.text.append(&[format!("step {step}").parse::<VarLenUnicode>().expect("text")])?;
        if let Some(steps) = &self.steps {
            steps.create_group(&step.to_string())?.set_attr("step", &[step as u64])?;
        }
        self.file.set_attr("last", &[step as u64])?;
        self.file.flush()
    }
}

/// Prints each step's number once it is flushed, until it is killed.
fn write_for_ever(path: &Path, low_bound: usize) -> Result<()> {
    let logger = Logger::new(Settings { low_bound, ..Settings::default() }.builder().create(path)?, true)?;
    for step in 0..100_000 {
        logger.log(step)?;
        writeln!(std::io::stdout(), "flushed {step}")?;
    }
    Ok(())
}

/// Has libhdf5 judge files, recovered and untouched, and returns how many of the latter it refused. A line of `trials`
/// has the last step that was flushed, and the recovered file's path.
pub fn refusals(trials: &str) -> Result<usize> {
    let mut judge = python("sharing.py").arg("judge_kills").spawn()?;
    judge.stdin.take().expect("a pipe").write_all(trials.as_bytes())?;
    Ok(output_of(judge).trim().parse().expect("a count"))
}

#[test]
fn a_killed_process_loses_nothing_that_it_flushed() -> Result<()> {
    if let Ok(job) = std::env::var(VICTIM) {
        let (low_bound, path) = job.split_once(' ').expect("a bound and a path");
        return write_for_ever(Path::new(path), low_bound.parse().expect("a number"));
    }
    let (folder, mut random, mut trials) =
        (tempfile::tempdir()?, Choice(variable("H5GLASS_TEST_SEED", 1)), String::new());
    let (count, mut replayed) = (50 * variable("H5GLASS_TEST_SCALE", 1), 0);
    for trial in 0..count {
        let path = folder.path().join(format!("{trial}.h5"));
        let mut victim = Command::new(std::env::current_exe()?)
            .args([
                "--exact",
                "libhdf5::kills::a_killed_process_loses_nothing_that_it_flushed",
                "--nocapture",
            ])
            .env(VICTIM, format!("{} {}", [0, 1, 5][trial as usize % 3], path.display()))
            .stdout(Stdio::piped())
            .spawn()?;
        let lines =
            BufReader::new(victim.stdout.take().expect("a pipe")).lines().map_while(std::io::Result::ok);
        let mut flushed = lines.filter_map(|line| line.split_once("flushed ")?.1.parse::<u64>().ok());
        let first = flushed.next().expect("a first flush");
        std::thread::sleep(Duration::from_micros(random.below(30_000) as u64));
        victim.kill()?;
        victim.wait()?;
        std::fs::copy(&path, path.with_extension("untouched"))?;
        replayed += u64::from(File::recover(&path)?.replayed);
        trials += &format!("{} {}\n", flushed.last().unwrap_or(first), path.display());
    }
    println!(
        "{count} kills, {replayed} with a redo record; libhdf5 refused {} before recover",
        refusals(&trials)?
    );
    Ok(())
}
