//! The layer in which small writes wait for their neighbours.

use std::io;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use parking_lot::Mutex;

use crate::{BufferCounter, Driver, Flavor, Label, Layer, Process, ReadRequest, Request, WriteRequest};

/// Each read is compared with so many writes at most.
const MOST_WRITES: usize = 1024;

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
    below: Arc<dyn Driver>,
    /// Copying a longer write costs more than its own request does.
    longest_write: usize,
    capacity: usize,
    holds_raw_data: bool,
    counter: BufferCounter,
    owner: Process,
    waiting: Mutex<Waiting>,
    /// While no write waits and none is lost, other I/O takes no lock.
    is_in_use: AtomicBool,
}

#[derive(Debug, Default)]
struct Waiting {
    writes: Vec<Write>,
    bytes: Vec<u8>,
    /// All writes lie inside this.
    bounds: Range<u64>,
    /// Why some were lost.
    failure: Option<io::Error>,
}

#[derive(Debug)]
struct Write {
    at: Range<u64>,
    /// Where its bytes start among all.
    offset: usize,
    label: Label,
}

impl Gather {
    /// Holds writes of up to twice the [cost of a request](crate::Capabilities::request_cost) to `below`, and 64
    /// times that cost in all.
    pub fn new(below: Arc<dyn Driver>) -> Self {
        let cost = below.capabilities().request_cost.min(1 << 20) as usize;
        Self {
            below,
            longest_write: 2 * cost,
            capacity: 64 * cost,
            holds_raw_data: true,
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

    /// Counts what it does.
    pub fn with_counter(self, counter: BufferCounter) -> Self {
        Self { counter, ..self }
    }

    fn holds(&self, request: &WriteRequest<'_>) -> bool {
        request.may_wait
            && request.buf.len() <= self.longest_write
            && (self.holds_raw_data || request.label.flavor != Flavor::Draw)
    }

    #[inline]
    fn send_if(&self, is_needed: impl FnOnce(&Waiting) -> bool) -> io::Result<()> {
        if !self.is_in_use.load(Acquire) {
            return Ok(());
        }
        let mut waiting = self.waiting.lock();
        waiting.check()?;
        if is_needed(&waiting) { self.send(&mut waiting) } else { Ok(()) }
    }

    fn send_all(&self) -> io::Result<()> {
        self.send_if(|_| true)
    }

    /// By address, unless some overlap.
    fn send(&self, waiting: &mut Waiting) -> io::Result<()> {
        if !self.owner.is_current() {
            return Err(io::Error::other("these bytes were not flushed when this process was forked"));
        }
        let Waiting { writes, bytes, failure, .. } = waiting;
        self.counter.add(|it| &mut it.evictions, writes.iter().map(|write| write.label));
        writes.sort_by_key(|write| write.at.start);
        if writes.windows(2).any(|pair| pair[0].at.end > pair[1].at.start) {
            writes.sort_by_key(|write| write.offset);
        }
        let request = |Write { at, offset, label }| {
            WriteRequest::unhurried(at.start, &bytes[offset..][..(at.end - at.start) as usize], label)
        };
        *failure = self.below.write_batch(&writes.drain(..).map(request).collect::<Vec<_>>()).err();
        bytes.clear();
        self.is_in_use.store(failure.is_some(), Release);
        waiting.check()
    }
}

impl Waiting {
    #[inline]
    fn check(&self) -> io::Result<()> {
        let Some(failure) = &self.failure else { return Ok(()) };
        Err(match failure.raw_os_error() {
            Some(code) => io::Error::from_raw_os_error(code),
            None => io::Error::new(failure.kind(), failure.to_string()),
        })
    }

    fn add(&mut self, request: &WriteRequest<'_>) -> io::Result<()> {
        let at = request.at
            ..request.at.checked_add(request.buf.len() as u64).ok_or(io::ErrorKind::FileTooLarge)?;
        self.bounds = match self.writes.is_empty() {
            true => at.clone(),
            false => self.bounds.start.min(at.start)..self.bounds.end.max(at.end),
        };
        self.writes.push(Write { at, offset: self.bytes.len(), label: request.label });
        self.bytes.extend_from_slice(request.buf);
        Ok(())
    }

    fn meets(&self, request: &impl Request) -> bool {
        let extent = request.extent();
        let overlaps = |range: &Range<u64>| range.start < extent.end() && extent.at < range.end;
        overlaps(&self.bounds) && self.writes.iter().any(|write| overlaps(&write.at))
    }
}

impl Layer for Gather {
    fn below(&self) -> &dyn Driver {
        &*self.below
    }

    fn read_batch(&self, batch: &[ReadRequest<'_>]) -> io::Result<()> {
        self.send_if(|waiting| batch.iter().any(|request| waiting.meets(request)))?;
        self.counter.add(|it| &mut it.bypasses, batch.iter().map(|request| request.extent().label));
        self.below.read_batch(batch)
    }

    fn write_batch(&self, batch: &[WriteRequest<'_>]) -> io::Result<()> {
        if !batch.iter().all(|request| self.holds(request)) {
            self.send_if(|waiting| batch.iter().any(|request| !request.may_wait || waiting.meets(request)))?;
            self.counter.add(|it| &mut it.bypasses, batch.iter().map(|request| request.label));
            return self.below.write_batch(batch);
        }
        self.counter.add(|it| &mut it.hits, batch.iter().map(|request| request.label));
        let mut waiting = self.waiting.lock();
        waiting.check()?;
        for request in batch.iter().filter(|request| !request.buf.is_empty()) {
            waiting.add(request)?;
            self.is_in_use.store(true, Relaxed);
            if waiting.writes.len() >= MOST_WRITES || waiting.bytes.len() >= self.capacity {
                self.send(&mut waiting)?;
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
