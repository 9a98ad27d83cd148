//! `h5glass minimize`.

use std::ffi::OsString;
use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus, Stdio};
use std::time::Duration;

use wait_timeout::ChildExt;

use crate::progress::Progress;
use crate::report::{About, Failure, Result};
use crate::walk::shown;
use crate::whole::{read, remarks, write};

/// Shrink a file that makes a program fail, and keep its checksums right.
#[derive(clap::Args)]
#[command(after_help = "\
It keeps each change after which COMMAND ends as it does on IN: by the same signal, with the same exit status, or not
in time. An argument @@ stands for the file; without one, the file is standard input. A valid file stays valid.

Example:
  h5glass minimize crash.h5 small.h5 --expect overflow -- ./reader @@")]
pub struct Arguments {
    /// The file that makes the program fail, or - for standard input
    #[arg(value_name = "IN")]
    input: PathBuf,
    /// The file to write, or - for standard output
    #[arg(value_name = "OUT")]
    output: PathBuf,
    /// Text that the program must print, to tell this failure from others
    #[arg(long, value_name = "TEXT")]
    expect: Option<String>,
    /// How long one run may take
    #[arg(long, value_name = "SECONDS", default_value_t = 10, value_parser = clap::value_parser!(u32).range(1..))]
    timeout: u32,
    /// The program and its arguments
    #[arg(last = true, required = true)]
    command: Vec<OsString>,
}

#[derive(PartialEq)]
struct Outcome {
    /// `None` if it took too long.
    status: Option<ExitStatus>,
    has_text: bool,
}

impl Arguments {
    fn outcome(&self, bytes: &[u8], folder: &Path) -> io::Result<Outcome> {
        // A program may go by the ending of the name.
        let name = self.input.file_name().filter(|_| self.input.is_file()).unwrap_or("input.h5".as_ref());
        let (file, mut log) = (folder.join(name), tempfile::tempfile()?);
        fs::write(&file, bytes)?;
        let mut command = Command::new(&self.command[0]);
        command.args(self.command[1..].iter().map(|it| if it == "@@" { file.as_os_str() } else { it }));
        command.stdin(if self.command.iter().any(|it| it == "@@") {
            Stdio::null()
        } else {
            fs::File::open(&file)?.into()
        });
        let mut child = command.stdout(log.try_clone()?).stderr(log.try_clone()?).spawn()?;
        let status = child.wait_timeout(Duration::from_secs(self.timeout.into()))?;
        if status.is_none() {
            child.kill().and_then(|()| child.wait())?;
        }
        let mut printed = Vec::new();
        if self.expect.is_some() {
            io::Seek::rewind(&mut log)?;
            io::copy(&mut log, &mut printed)?;
        }
        let has_text =
            self.expect.as_ref().is_none_or(|text| String::from_utf8_lossy(&printed).contains(text));
        Ok(Outcome { status, has_text })
    }
}

pub fn run(arguments: &Arguments) -> Result {
    let (original, folder) = (read(&arguments.input)?, tempfile::tempdir()?);
    h5glass::inspect::map_bytes(&original).about(shown(&arguments.input))?;
    let (program, input) = (arguments.command[0].display(), shown(&arguments.input));
    let wanted = arguments.outcome(&original, folder.path()).about(&program)?;
    if !wanted.has_text {
        return Err(Failure::Other(format!("{program} does not print the expected text on {input}")));
    }
    if arguments.expect.is_none() && wanted.status.is_some_and(|status| status.success()) {
        return Err(Failure::Other(format!("{program} does not fail on {input}")));
    }
    let (progress, mut runs, mut trouble) = (Progress::new(true), 1, None);
    let small = h5glass_fuzz::minimize(&original, |candidate| {
        runs += 1;
        progress.show("shrinking", original.len().saturating_sub(candidate.len()), original.len());
        trouble.is_none()
            && arguments
                .outcome(candidate, folder.path())
                .map_err(|error| trouble = Some(error))
                .is_ok_and(|it| it == wanted)
    });
    drop(progress);
    trouble.map_or(Ok(()), Err).about(&program)?;
    write(&arguments.output, &small)?;
    let ending = wanted.status.map_or("does not end in time".into(), |status| format!("ends with {status}"));
    let [before, after] = [&original, &small].map(|bytes| {
        format!("{} bytes ({} not zero)", bytes.len(), bytes.iter().filter(|&&byte| byte != 0).count())
    });
    Ok(writeln!(remarks(&arguments.output), "From {before} to {after}, in {runs} runs; {program} {ending}.")?)
}
