//! The layer in which small writes wait for their neighbours.

mod batch;
mod courier;
mod streams;

use std::io;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use self::batch::Batch;
use self::courier::Courier;
use self::streams::Streams;
use crate::{
    BufferCounter, Cause, Driver, Extent, Flavor, Layer, Process, ReadRequest, Request, WriteRequest,
};

/// Each read is compared with so many writes at most.
const MOST_WRITES: usize = 1024;
/// How many full batches may be on their way.
const MOST_BEHIND: usize = 3;
/// A longer write would leave the processor's cache before another thread had it.
const LONGEST_EVICTION: usize = 1 << 20;
/// A caller that gives more bytes does little else, and writes them quicker from its own cache than another core does.
const COPIED_PER_NANOSECOND: u64 = 6;

/// A layer that holds small writes which [may wait](WriteRequest::may_wait), and sends them as one batch in order of
/// address, so that neighbours form [runs](crate::runs).
///
/// It sends them when it is full, before any other access to their bytes, and before anything that must follow
/// them. So a later call may be the one to report a full disk. The bytes are then lost, and every further call fails.
///
/// ```
/// use h5glass_vfd::{Access, Cause, Driver, Flavor, Gather, Label, Sec2, WriteRequest};
/// use std::sync::Arc;
///
/// # let path = tempfile::NamedTempFile::new()?.into_temp_path();
/// let file = Gather::new(Arc::new(Sec2::open(&path, Access::Create)?));
/// let label = Label::new(Flavor::Draw, None, Cause::UserData);
/// file.write_batch(&[WriteRequest::unhurried(2, b"cd", label)])?;
/// file.write_batch(&[WriteRequest::unhurried(0, b"ab", label)])?;
/// assert_eq!(std::fs::read(&path)?, b"");
/// file.flush()?;
/// assert_eq!(std::fs::read(&path)?, b"abcd");
/// # Ok::<(), std::io::Error>(())
/// ```
#[derive(Debug)]
pub struct Gather {
    // First, so that the batches on their way are written before the driver goes.
    waiting: Mutex<Waiting>,
    below: Arc<dyn Driver>,
    /// Copying a longer write costs more than its own request does.
    longest_write: usize,
    /// The same for one that joins its neighbours, since the kernel takes long runs in larger pages.
    longest_in_stream: usize,
    streams: Streams,
    capacity: usize,
    holds_raw_data: bool,
    writes_behind: bool,
    counter: BufferCounter,
    owner: Process,
    /// While no write waits and none is lost, other I/O takes no lock.
    is_in_use: AtomicBool,
}

#[derive(Debug, Default)]
struct Waiting {
    batch: Batch,
    /// Has the earlier batches that may not be written yet.
    courier: Courier,
    /// When the caller went on after the last full batch.
    last_full: Option<Instant>,
    /// Why some were lost.
    failure: Option<io::Error>,
}

impl Gather {
    /// Holds writes of up to twice the [cost of a request](crate::Capabilities::request_cost) to `below`, or 16 times
    /// if they start where a recent one ended. It holds 64 times that cost in all.
    pub fn new(below: Arc<dyn Driver>) -> Self {
        let cost = below.capabilities().request_cost.min(1 << 20) as usize;
        Self {
            below,
            longest_write: 2 * cost,
            longest_in_stream: 16 * cost,
            streams: Streams::default(),
            capacity: 64 * cost,
            holds_raw_data: true,
            writes_behind: false,
            counter: BufferCounter::default(),
            owner: Process::current(),
            waiting: Mutex::default(),
            is_in_use: false.into(),
        }
    }

    /// Sends the writes whenever so many bytes wait.
    pub fn with_capacity(self, capacity: usize) -> Self {
        Self { capacity, ..self }
    }

    /// Lets raw data pass at once, for a file in which other processes look for it.
    pub fn only_metadata(self) -> Self {
        Self { holds_raw_data: false, ..self }
    }

    /// Lets another thread write a full batch while the caller goes on, if there is another core and the caller
    /// has other work than copying. What a cache [evicts](Cause::Eviction) then waits too, up to 1 MiB at a time,
    /// and three batches may be on their way.
    pub fn writing_behind(self) -> Self {
        Self { writes_behind: !self.below.capabilities().caller_thread_only, ..self }
    }

    /// Counts what it does.
    pub fn with_counter(self, counter: BufferCounter) -> Self {
        Self { counter, ..self }
    }

    fn uses_thread(&self) -> bool {
        self.writes_behind && courier::has_another_core()
    }

    fn holds(&self, request: &WriteRequest<'_>) -> bool {
        let (len, is_evicted) = (request.buf.len(), request.label.cause == Cause::Eviction);
        request.may_wait
            && (self.holds_raw_data || request.label.flavor != Flavor::Draw)
            && (len <= self.longest_write
                || len <= self.longest_in_stream && self.streams.goes_on(request.extent())
                || is_evicted && len <= LONGEST_EVICTION && self.uses_thread())
    }

    #[inline]
    fn send_if(&self, is_needed: impl FnOnce(&Waiting) -> bool) -> io::Result<()> {
        if !self.is_in_use.load(Acquire) {
            return Ok(());
        }
        let mut waiting = self.waiting.lock();
        waiting.check()?;
        if is_needed(&waiting) { self.send(&mut waiting, false) } else { Ok(()) }
    }

    fn send_all(&self) -> io::Result<()> {
        self.send_if(|_| true)
    }

    fn send_full(&self, waiting: &mut Waiting) -> io::Result<()> {
        if !self.uses_thread() {
            return self.send(waiting, false);
        }
        let copying = Duration::from_nanos(waiting.batch.byte_len() as u64 / COPIED_PER_NANOSECOND);
        self.send(waiting, waiting.last_full.is_none_or(|then| then.elapsed() > copying))?;
        waiting.last_full = Some(Instant::now());
        Ok(())
    }

    /// Unless they `may_lag`, all writes so far have then reached the driver.
    fn send(&self, waiting: &mut Waiting, may_lag: bool) -> io::Result<()> {
        if !self.owner.is_current() {
            return Err(io::Error::other("these bytes were not flushed when this process was forked"));
        }
        let Waiting { batch, courier, failure, .. } = waiting;
        self.counter.add(|it| &mut it.evictions, batch.labels());
        *failure = match may_lag {
            true => courier.reduce_to(MOST_BEHIND - 1).map(|()| courier.post(batch, &self.below)),
            false => courier.reduce_to(0).and_then(|()| batch.write_to(&*self.below)),
        }
        .err();
        batch.clear();
        self.is_in_use.store(may_lag || failure.is_some(), Release);
        waiting.check()
    }

    /// A forked child cannot know which writes its parent has made since, so it reads its own copies of them.
    #[cold]
    fn read_inherited(&self, batch: &[ReadRequest<'_>]) -> io::Result<()> {
        self.send_if(|_| false)?;
        batch.iter().try_for_each(|request| {
            let (at, label) = (request.next_address(), request.extent().label);
            request.put_with(|bytes| {
                self.below.read_at(at, bytes, label)?;
                self.waiting.lock().batches().for_each(|batch| batch.apply_to(at, bytes));
                Ok(())
            })
        })
    }
}

fn copy_of(error: &io::Error) -> io::Error {
    match error.raw_os_error() {
        Some(code) => io::Error::from_raw_os_error(code),
        None => io::Error::new(error.kind(), error.to_string()),
    }
}

impl Waiting {
    #[inline]
    fn check(&self) -> io::Result<()> {
        self.failure.as_ref().map_or(Ok(()), |failure| Err(copy_of(failure)))
    }

    /// From the oldest on.
    fn batches(&self) -> impl Iterator<Item = &Batch> {
        self.courier.batches().chain([&self.batch])
    }

    fn meets(&self, extent: Extent) -> bool {
        self.batches().any(|batch| batch.meets(extent))
    }
}

impl Layer for Gather {
    fn below(&self) -> &dyn Driver {
        &*self.below
    }

    fn read_batch(&self, batch: &[ReadRequest<'_>]) -> io::Result<()> {
        if self.is_in_use.load(Acquire) && !self.owner.is_current() {
            return self.read_inherited(batch);
        }
        self.send_if(|waiting| batch.iter().any(|request| waiting.meets(request.extent())))?;
        self.counter.add(|it| &mut it.bypasses, batch.iter().map(|request| request.extent().label));
        self.below.read_batch(batch)
    }

    fn write_batch(&self, batch: &[WriteRequest<'_>]) -> io::Result<()> {
        if !batch.iter().all(|request| self.holds(request)) {
            self.send_if(|waiting| batch.iter().any(|it| !it.may_wait || waiting.meets(it.extent())))?;
            self.counter.add(|it| &mut it.bypasses, batch.iter().map(|request| request.label));
            return self.below.write_batch(batch);
        }
        self.counter.add(|it| &mut it.hits, batch.iter().map(|request| request.label));
        let mut waiting = self.waiting.lock();
        waiting.check()?;
        for request in batch.iter().filter(|request| !request.buf.is_empty()) {
            waiting.batch.add(request)?;
            self.is_in_use.store(true, Relaxed);
            if waiting.batch.count() >= MOST_WRITES || waiting.batch.byte_len() >= self.capacity {
                self.send_full(&mut waiting)?;
            }
        }
        Ok(())
    }

    fn len(&self) -> io::Result<u64> {
        self.send_all().and_then(|()| self.below.len())
    }

    fn set_len(&self, len: u64) -> io::Result<()> {
        self.send_all().and_then(|()| self.below.set_len(len))
    }

    fn flush(&self) -> io::Result<()> {
        self.send_all().and_then(|()| self.below.flush())
    }

    fn sync(&self) -> io::Result<()> {
        self.send_all().and_then(|()| self.below.sync())
    }

    fn close(&self) -> io::Result<()> {
        self.send_all().and(self.below.close())
    }
}
