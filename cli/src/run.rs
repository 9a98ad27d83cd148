//! `h5glass run`.

use std::ffi::OsString;
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode, ExitStatus};

use nix::sys::signal::{SigSet, Signal, kill, raise};
use nix::sys::signalfd::{SfdFlags, SignalFd};
use nix::unistd::Pid;

use crate::report::{About, Failure, Result};

const LIBRARY: &str = "libh5glass_capi.so";

const PASSED_ON: [Signal; 7] = [
    Signal::SIGHUP,
    Signal::SIGINT,
    Signal::SIGQUIT,
    Signal::SIGTERM,
    Signal::SIGUSR1,
    Signal::SIGUSR2,
    Signal::SIGALRM,
];

/// Run a program that links libhdf5 on h5glass instead.
#[derive(clap::Args)]
#[command(after_help = "\
The library is the one that H5GLASS_LIBRARY names, or else is beside this program or in ../lib.
The exit status is the command's.

Examples:
  h5glass run -- python analysis.py
  h5glass run --trace out -- ./simulation")]
pub struct Arguments {
    /// Write a trace for `h5glass report` into this folder
    #[arg(long, value_name = "DIR")]
    trace: Option<PathBuf>,
    /// Keep only totals in the trace, so that it stays small however long the job runs
    #[arg(long, requires = "trace")]
    counters: bool,
    /// The program and its arguments
    #[arg(required = true, trailing_var_arg = true, allow_hyphen_values = true)]
    command: Vec<OsString>,
}

fn find_library() -> Result<PathBuf> {
    let places = match std::env::var_os("H5GLASS_LIBRARY").filter(|path| !path.is_empty()) {
        Some(path) => vec![path.into()],
        None => {
            let program = std::env::current_exe()?;
            vec![program.with_file_name(LIBRARY), program.with_file_name("../lib").join(LIBRARY)]
        }
    };
    places.iter().find_map(|place| place.canonicalize().ok()).ok_or_else(|| {
        let advice = "`cargo build --release -p h5glass-capi` makes it, and H5GLASS_LIBRARY can name it";
        Failure::Other(format!("the library is not at {places:?}; {advice}"))
    })
}

/// `library` in front of what the loader's `variable` lists already.
fn in_front_of(variable: &str, library: &Path) -> OsString {
    let others = std::env::var_os(variable).filter(|list| !list.is_empty());
    Vec::from_iter([library.into()].into_iter().chain(others)).join(":".as_ref())
}

/// Waits for the command, and passes on the signals that other processes send. A terminal's reach it by themselves.
fn supervise(command: &mut Command) -> Result<ExitStatus> {
    let program = command.get_program().to_owned();
    let mut child = command.spawn().about(format_args!("running {program:?}"))?;
    let watched = SigSet::from_iter(PASSED_ON) | Signal::SIGCHLD;
    watched.thread_block().map_err(std::io::Error::from)?;
    let signals = SignalFd::with_flags(&watched, SfdFlags::SFD_CLOEXEC).map_err(std::io::Error::from)?;
    loop {
        if let Some(status) = child.try_wait()? {
            return Ok(status);
        }
        if let Ok(Some(received)) = signals.read_signal()
            && received.ssi_code <= 0
        {
            let _ = kill(Pid::from_raw(child.id() as i32), Signal::try_from(received.ssi_signo as i32).ok());
        }
    }
}

pub fn run(arguments: &Arguments) -> Result<ExitCode> {
    let (folder, mut library) = (tempfile::tempdir()?, find_library()?);
    // The loader's lists have no way to quote these.
    if library.as_os_str().as_encoded_bytes().iter().any(|byte| b" :".contains(byte)) {
        let link = folder.path().join(LIBRARY);
        std::os::unix::fs::symlink(std::mem::replace(&mut library, link.clone()), link)?;
    }
    // The library removes it when it is first used.
    let mark = folder.path().join("unused");
    std::fs::write(&mark, "")?;
    let mut command = Command::new(&arguments.command[0]);
    command.args(&arguments.command[1..]).env("H5GLASS_RUN_MARK", &mark);
    command.envs(["LD_PRELOAD", "LD_AUDIT"].map(|variable| (variable, in_front_of(variable, &library))));
    if let Some(trace) = &arguments.trace {
        command.env("H5GLASS_TRACE", std::path::absolute(trace)?);
    }
    if arguments.counters {
        command.env("H5GLASS_TRACE_COUNTERS", "1");
    }
    let status = supervise(&mut command)?;
    if mark.exists() {
        eprintln!(
            "h5glass: the command never used the library. It may use no HDF5, or have libhdf5 linked in statically."
        );
    }
    drop(folder);
    if let Some(signal) = status.signal().and_then(|number| Signal::try_from(number).ok()) {
        let _ = SigSet::from(signal).thread_unblock().and_then(|()| raise(signal));
    }
    Ok(ExitCode::from(status.code().or(status.signal().map(|number| 128 + number)).unwrap_or(1) as u8))
}
