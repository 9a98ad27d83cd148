//! A trace folder, and how processes share it.
//!
//! The ranks of a job hold a shared lock on a file in it for as long as they live. Whoever gets that lock for
//! itself knows that what the folder holds is from an earlier run.

use std::fs;
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::{Duration, Instant};

use h5glass_vfd::{Access, Driver, Lock, Sec2};

use super::stream::LABEL;
use crate::TRACE_FILE;
use crate::marker::Marker;
use crate::part_name::PartName;

const LOCK_FILE: &str = "trace.lock";
/// How long a rank waits for another to clear the folder.
const PATIENCE: Duration = Duration::from_secs(10);
/// The variables in which MPICH's launcher, Open MPI's and Slurm's give the rank and the size of the job.
const LAUNCHERS: [[&str; 2]; 3] = [
    ["PMI_RANK", "PMI_SIZE"],
    ["OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"],
    ["SLURM_PROCID", "SLURM_STEP_NUM_TASKS"],
];

#[derive(Debug)]
pub(super) struct Folder {
    pub dir: PathBuf,
    job_lock: OnceLock<Option<Sec2>>,
    marker: OnceLock<PathBuf>,
    has_warned: AtomicBool,
}

/// This process's rank, if a launcher started it as one of several.
pub(super) fn launched_rank() -> Option<u32> {
    let number = |name| std::env::var(name).ok()?.parse::<u32>().ok();
    let (rank, size) = LAUNCHERS.iter().find_map(|&[rank, size]| number(rank).zip(number(size)))?;
    (size > 1 && rank < size).then_some(rank)
}

/// Opens a file for this process alone. On a file system without locks, everybody gets it.
fn open_locked(path: &Path, access: Access) -> io::Result<Sec2> {
    let file = Sec2::open(path, access)?;
    match file.lock(Lock::Exclusive) {
        Err(error) if error.kind() == ErrorKind::WouldBlock => Err(error),
        _ => Ok(file),
    }
}

/// ext4 writes a file out when it is closed after a truncation, so one that is new is left as it is.
pub(super) fn emptied(file: Sec2) -> io::Result<Sec2> {
    if file.len()? > 0 {
        file.set_len(0)?;
    }
    Ok(file)
}

impl Folder {
    pub fn new(dir: PathBuf) -> Self {
        Self { dir, job_lock: OnceLock::new(), marker: OnceLock::new(), has_warned: false.into() }
    }

    pub fn trace(&self) -> PathBuf {
        self.dir.join(TRACE_FILE)
    }

    pub fn part(&self, rank: u32, number: u32) -> PathBuf {
        self.dir.join(PartName { rank, process: std::process::id(), number }.to_string())
    }

    /// Takes the folder's trace for a process that runs by itself, or else a file of its own beside it.
    pub fn create_whole(&self) -> (PathBuf, io::Result<Sec2>) {
        let create = |path: &Path| open_locked(path, Access::Create).and_then(emptied);
        match self.clear_after_job().and_then(|()| create(&self.trace())) {
            Err(error) if error.kind() == ErrorKind::WouldBlock => {
                let path = self.dir.join(format!("trace.{}.clog2", std::process::id()));
                let file = create(&path);
                (path, file)
            }
            file => {
                self.remove_markers(|_| true);
                self.mark_running(0);
                (self.trace(), file)
            }
        }
    }

    fn mark_running(&self, rank: u32) {
        let name = Marker { rank, process: std::process::id() }.to_string();
        // If the folder cannot be written, the trace will say so.
        _ = fs::File::create(self.marker.get_or_init(|| self.dir.join(name)));
    }

    pub fn mark_ended(&self) {
        _ = self.marker.get().map(fs::remove_file);
    }

    fn remove_markers(&self, chosen: impl Fn(u32) -> bool) {
        for marker in Marker::all_in(&self.dir).filter(|marker| chosen(marker.rank)) {
            _ = fs::remove_file(self.dir.join(marker.to_string()));
        }
    }

    /// Removes what the ranks of a job have left, unless they are still running.
    fn clear_after_job(&self) -> io::Result<()> {
        match open_locked(&self.dir.join(LOCK_FILE), Access::ReadWrite) {
            Err(error) if error.kind() == ErrorKind::WouldBlock => return Err(error),
            Err(_) => {}
            Ok(_lock) => {
                self.remove_parts(|_| true);
                _ = fs::remove_file(self.dir.join(LOCK_FILE));
            }
        }
        Ok(())
    }

    /// Joins the job that uses the folder. The first rank to come removes the traces of earlier runs.
    pub fn join_as_launched(&self, rank: u32) {
        self.join(|lock| match lock.lock(Lock::Exclusive) {
            Err(error) if error.kind() == ErrorKind::WouldBlock => {}
            Err(_) => self.clear(|owner| owner == rank),
            Ok(()) => {
                // A rank may first trace after all others have ended. They had the same parent.
                let mut last_launcher = [0; 4];
                _ = lock.read_at(0, &mut last_launcher, LABEL);
                if launcher().is_none_or(|launcher| launcher != last_launcher) {
                    self.clear(|_| true);
                    _ = lock.write_at(0, &launcher().unwrap_or_default(), LABEL);
                }
            }
        });
        self.mark_running(rank);
    }

    /// The same for a process that turns out to be a rank after it has begun by itself.
    pub fn join_late(&self) {
        self.join(|_| ());
    }

    fn join(&self, prepare: impl FnOnce(&Sec2)) {
        self.job_lock.get_or_init(|| {
            let lock = Sec2::open(self.dir.join(LOCK_FILE), Access::Create).ok()?;
            prepare(&lock);
            let is_held =
                || lock.lock(Lock::Shared).is_err_and(|error| error.kind() == ErrorKind::WouldBlock);
            let started = Instant::now();
            while is_held() && started.elapsed() < PATIENCE {
                std::thread::sleep(started.elapsed() / 8);
            }
            Some(lock)
        });
    }

    pub fn job_lock_was_deleted(&self) -> bool {
        self.job_lock.get().is_some_and(Option::is_some) && !self.dir.join(LOCK_FILE).exists()
    }

    /// Removes the files of the ranks that are `chosen`. The merged trace counts as rank 0's.
    fn clear(&self, chosen: impl Fn(u32) -> bool) {
        if chosen(0) && open_locked(&self.trace(), Access::ReadWrite).is_ok() {
            _ = fs::remove_file(self.trace());
        }
        self.remove_markers(&chosen);
        self.remove_parts(chosen);
    }

    fn remove_parts(&self, chosen: impl Fn(u32) -> bool) {
        for part in PartName::all_in(&self.dir).into_iter().filter(|part| chosen(part.rank)) {
            _ = fs::remove_file(self.dir.join(part.to_string()));
        }
    }

    /// Only the first warning is shown.
    pub fn warn(&self, action: &str, path: &Path, error: &io::Error) {
        if !self.has_warned.swap(true, Relaxed) {
            // The program must go on even without a standard error.
            _ = writeln!(
                io::stderr(),
                "h5glass: warning: cannot {action} the trace {}: {error}",
                crate::Escaped(path.as_os_str().as_encoded_bytes())
            );
        }
    }
}

fn launcher() -> Option<[u8; 4]> {
    #[cfg(unix)]
    return Some(std::os::unix::process::parent_id().to_le_bytes());
    #[cfg(not(unix))]
    None
}
