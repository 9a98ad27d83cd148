//! Batches that a thread writes while the program goes on.
//!
//! Whoever first needs a batch to be written does so, the thread or a caller, and each goes through them in order. So
//! nobody waits for the thread to wake. It takes no lock of the layer, which a `fork` could find held.

use std::collections::VecDeque;
use std::io;
use std::sync::{Arc, LazyLock, OnceLock, Weak, mpsc};
use std::time::Duration;

use super::batch::Batch;
use crate::{Driver, Process};

/// After so long without a batch, the thread ends.
const PATIENCE: Duration = Duration::from_millis(200);

pub(super) fn has_another_core() -> bool {
    static HAS: LazyLock<bool> =
        LazyLock::new(|| std::thread::available_parallelism().is_ok_and(|cores| cores.get() > 1));
    *HAS
}

#[derive(Debug)]
struct Job {
    batch: Batch,
    /// The thread must not keep the file open.
    driver: Weak<dyn Driver>,
    outcome: OnceLock<io::Result<()>>,
}

impl Job {
    fn finish(&self) -> &io::Result<()> {
        self.outcome.get_or_init(|| self.driver.upgrade().map_or(Ok(()), |it| self.batch.write_to(&*it)))
    }
}

#[derive(Debug, Default)]
pub(super) struct Courier {
    /// The oldest comes first.
    jobs: VecDeque<Arc<Job>>,
    thread: Option<(Process, mpsc::Sender<Arc<Job>>)>,
    /// An empty batch, for its memory.
    spare: Batch,
}

impl Courier {
    pub fn batches(&self) -> impl Iterator<Item = &Batch> {
        self.jobs.iter().map(|job| &job.batch)
    }

    /// Takes `batch` on, and leaves an empty one.
    pub fn post(&mut self, batch: &mut Batch, driver: &Arc<dyn Driver>) {
        let batch = std::mem::replace(batch, std::mem::take(&mut self.spare));
        let job = Arc::new(Job { batch, driver: Arc::downgrade(driver), outcome: OnceLock::new() });
        self.jobs.push_back(job.clone());
        if self.thread.as_ref().is_some_and(|(_, sender)| sender.send(job).is_ok()) {
            return;
        }
        let (sender, receiver) = mpsc::channel::<Arc<Job>>();
        // The last thread may have ended just as a job came.
        self.jobs.iter().for_each(|job| _ = sender.send(job.clone()));
        let work = move || {
            std::iter::from_fn(|| receiver.recv_timeout(PATIENCE).ok()).for_each(|job| _ = job.finish())
        };
        let started = std::thread::Builder::new().name("h5glass-behind".into()).spawn(work);
        self.thread = started.ok().map(|_| (Process::current(), sender));
    }

    /// Forgets the batches that are written, and finishes the oldest until at most `most` are left. After a failure
    /// none is.
    pub fn reduce_to(&mut self, most: usize) -> io::Result<()> {
        while let Some(oldest) =
            self.jobs.front().filter(|it| self.jobs.len() > most || it.outcome.get().is_some())
        {
            if let Err(error) = oldest.finish() {
                let error = super::copy_of(error);
                self.jobs.drain(..).for_each(|job| _ = job.finish());
                return Err(error);
            }
            if let Some(Job { batch, .. }) = self.jobs.pop_front().and_then(Arc::into_inner) {
                self.spare = batch;
                self.spare.clear();
            }
        }
        Ok(())
    }
}

impl Drop for Courier {
    fn drop(&mut self) {
        match self.thread.take() {
            Some((process, _)) if process.is_current() => _ = self.reduce_to(0),
            // A forked child's copy of the channel may be locked for ever.
            inherited => std::mem::forget(inherited),
        }
    }
}
