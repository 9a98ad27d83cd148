//! Running a function on several ranks.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Duration;

use h5glass::dataset::{DatasetTransfer, MpioTransferMode};
use h5glass::vfd::{Access, Comm, Driver, Threads};
use h5glass::{File, FileBuilder};

pub type Wrap = Arc<dyn Fn(Arc<dyn Driver>) -> Arc<dyn Driver> + Send + Sync>;

/// A communicator that counts what it sends, and can have its clock and its files changed.
#[derive(Clone)]
pub struct Rigged {
    inner: Arc<dyn Comm>,
    pub sent: Arc<[AtomicU64; 2]>,
    pub skew: f64,
    pub wrap: Option<Wrap>,
}

impl std::fmt::Debug for Rigged {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.inner.fmt(f)
    }
}

impl Comm for Rigged {
    fn rank(&self) -> usize {
        self.inner.rank()
    }

    fn size(&self) -> usize {
        self.inner.size()
    }

    fn duplicate(&self, patience: Duration) -> io::Result<Arc<dyn Comm>> {
        Ok(Arc::new(Self { inner: self.inner.duplicate(patience)?, ..self.clone() }))
    }

    fn send(&self, to: usize, tag: u32, bytes: Vec<u8>) -> io::Result<()> {
        self.sent[0].fetch_add(1, Relaxed);
        self.sent[1].fetch_add(bytes.len() as u64, Relaxed);
        self.inner.send(to, tag, bytes)
    }

    fn receive(&self, from: Option<usize>, tag: u32, patience: Duration) -> io::Result<(usize, Vec<u8>)> {
        self.inner.receive(from, tag, patience)
    }

    fn open(&self, path: &Path, access: Access, hints: &[(String, String)]) -> io::Result<Arc<dyn Driver>> {
        let driver = self.inner.open(path, access, hints)?;
        Ok(match &self.wrap {
            Some(wrap) => wrap(driver),
            None => driver,
        })
    }

    fn local_path<'a>(&self, path: &'a Path) -> &'a Path {
        self.inner.local_path(path)
    }

    fn abort(&self) {
        self.inner.abort();
    }

    fn finish_sending(&self, patience: Duration) -> io::Result<()> {
        self.inner.finish_sending(patience)
    }

    fn clock(&self) -> f64 {
        self.inner.clock() + self.skew
    }

    fn process_rank(&self) -> Option<usize> {
        self.inner.process_rank()
    }
}

/// One rank, and the folder that all share.
pub struct Rank {
    pub comm: Rigged,
    pub number: usize,
    pub size: usize,
    pub folder: PathBuf,
}

impl Rank {
    pub fn new(comm: impl Comm + 'static, folder: &Path) -> Self {
        let (number, size) = (comm.rank(), comm.size());
        let comm = Rigged { inner: Arc::new(comm), sent: Arc::default(), skew: 0.0, wrap: None };
        Self { comm, number, size, folder: folder.into() }
    }

    pub fn path(&self) -> PathBuf {
        self.folder.join("shared.h5")
    }

    pub fn builder(&self) -> FileBuilder {
        let mut builder = File::with_options();
        builder.fapl().communicator(self.comm.clone()).rank_timeout(Duration::from_secs(300));
        builder
    }

    pub fn create(&self) -> File {
        self.builder().create(self.path()).unwrap()
    }

    pub fn is_last(&self) -> bool {
        self.number + 1 == self.size
    }

    /// Waits for all ranks, without a call on any file.
    pub fn barrier(&self) {
        h5glass_vfd::Team::new(&self.comm, Duration::from_secs(300)).unwrap().barrier().unwrap();
    }
}

pub fn collective() -> DatasetTransfer {
    DatasetTransfer::build().mpio(MpioTransferMode::Collective).finish().unwrap()
}

pub fn on_threads_in<R: Send>(folder: &Path, size: usize, job: impl Fn(Rank) -> R + Sync) -> Vec<R> {
    std::thread::scope(|threads| {
        let start = |comm| threads.spawn(|| job(Rank::new(comm, folder)));
        let ranks: Vec<_> = Threads::group(size).into_iter().map(start).collect();
        ranks.into_iter().map(|rank| rank.join().unwrap()).collect()
    })
}

pub fn on_threads(size: usize, job: impl Fn(Rank) + Sync) {
    on_threads_in(tempfile::tempdir().unwrap().path(), size, job);
}

/// Makes a test on threads of each job, and lists the jobs for `mpiexec`.
macro_rules! jobs {
    ($($job:ident),+ $(,)?) => {
        #[cfg(feature = "mpio")]
        pub const JOBS: &[(&str, fn(crate::job::Rank))] = &[$((stringify!($job), $job)),+];

        mod on_threads {
            $(#[test]
            fn $job() {
                crate::job::on_threads(3, super::$job);
            })+
        }
    };
}
pub(crate) use jobs;

#[track_caller]
pub fn assert_fails<T>(result: h5glass::Result<T>, parts: &[&str]) -> h5glass::Error {
    let error = result.err().expect("the call fails");
    assert!(parts.iter().all(|part| error.to_string().contains(part)), "{error} should have {parts:?}");
    error
}
