//! The layer that reads distant storage in few round trips.

mod background;
mod held;
mod plan;

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::{Arc, mpsc};
use std::{fmt, io};

use parking_lot::{Condvar, Mutex, MutexGuard};

use self::held::Held;
use crate::{Capabilities, Driver, Extent, Layer, Notice, Process, ReadRequest, Request, WriteRequest};

const DEFAULT_CAPACITY: u64 = 64 << 20;
const LEAST_CAPACITY: u64 = 2 << 20;
/// Later announcements are ignored.
const MOST_ANNOUNCED: usize = 1 << 16;

/// Requests that are under way together.
struct Round {
    process: Process,
    requests: Arc<[Extent]>,
    /// There if it runs in the background, until a reader waits for it.
    arrival: Option<mpsc::Receiver<Vec<Vec<u8>>>>,
}

#[derive(Default)]
struct State {
    held: Held,
    announced: BTreeMap<u64, Extent>,
    under_way: Vec<Round>,
    /// The latest guess, and what is left of those before it. A read in there shows that they are right.
    stream: Option<Range<u64>>,
    /// How many bytes may be fetched on a guess.
    credit: i64,
}

impl State {
    /// A forked child must not wait for its parent's rounds, whose channels are not even safe to drop.
    fn disown_inherited(&mut self) {
        self.under_way.extract_if(.., |round| !round.process.is_current()).for_each(std::mem::forget);
    }

    /// The round that must end before `requests` start: one that shares a byte, or the oldest if all exceed `room`.
    fn obstacle(&mut self, requests: &[Extent], room: u64) -> Option<usize> {
        self.disown_inherited();
        let meets = |other: &Extent| {
            let first = requests.partition_point(|own| own.end() <= other.at);
            requests.get(first).is_some_and(|own| own.at < other.end())
        };
        let others = self.under_way.iter().flat_map(|round| round.requests.iter());
        let is_crowded = others.map(|other| other.len).sum::<u64>() > room;
        self.under_way.iter().position(|round| round.requests.iter().any(meets)).or(is_crowded.then_some(0))
    }
}

fn fetch(storage: &Arc<dyn Driver>, requests: &[Extent]) -> io::Result<Vec<Vec<u8>>> {
    let mut blocks = Vec::from_iter(requests.iter().map(|request| vec![0; request.len as usize]));
    let batch = requests.iter().zip(&mut blocks).map(|(it, bytes)| ReadRequest::new(it.at, bytes, it.label));
    storage.fill(&Vec::from_iter(batch)).map(|()| blocks)
}

/// A layer for read-only storage whose requests are slow, and can be made side by side.
///
/// A read that misses starts a round of requests: for the batch that it is in, and for all that was
/// [announced](Self::announce). Near ranges merge, and long ones are split. When a program goes through the file, what
/// follows is fetched while it works. Such guesses waste at most half as many bytes as were read.
///
/// ```
/// use h5glass_vfd::{Cause, Core, Driver, Extent, Flavor, Label, Prefetch};
/// use std::sync::Arc;
///
/// let label = Label::new(Flavor::OHdr, None, Cause::CacheMiss);
/// let file = Prefetch::new(Arc::new(Core::from_bytes(vec![7; 1 << 20])));
/// file.announce([Extent { at: 900_000, len: 512, label }]);
/// file.read_at(0, &mut [0; 8], label)?;
/// assert!(file.holds(900_000..900_512));
/// # Ok::<(), std::io::Error>(())
/// ```
pub struct Prefetch {
    below: Arc<dyn Driver>,
    request_cost: u64,
    concurrency: usize,
    capacity: u64,
    state: Mutex<State>,
    round_ended: Condvar,
}

impl Prefetch {
    /// Whether storage is distant: it serves several requests at once, and each costs 64 KiB or more.
    pub fn suits(storage: &Capabilities<'_>) -> bool {
        storage.concurrency > 1 && storage.request_cost >= 64 << 10
    }

    /// Keeps up to 64 MiB.
    pub fn new(below: Arc<dyn Driver>) -> Self {
        let Capabilities { request_cost, concurrency, .. } = below.capabilities();
        Self {
            below,
            request_cost: request_cost.min(LEAST_CAPACITY / 2),
            concurrency: concurrency.max(1),
            capacity: DEFAULT_CAPACITY,
            state: Mutex::default(),
            round_ended: Condvar::new(),
        }
    }

    /// Keeps up to so many bytes, and at least 2 MiB.
    #[must_use]
    pub fn with_capacity(self, capacity: usize) -> Self {
        Self { capacity: (capacity as u64).clamp(LEAST_CAPACITY, 1 << 40), ..self }
    }

    /// About the most bytes that one round fetches.
    pub fn batch_len(&self) -> u64 {
        self.capacity / 2
    }

    /// The bytes that it keeps now.
    pub fn held_len(&self) -> u64 {
        self.state.lock().held.len
    }

    /// Whether a read of `range` would make no request.
    pub fn holds(&self, range: Range<u64>) -> bool {
        self.state.lock().held.holes(range).next().is_none()
    }

    /// Notes bytes that will soon be read. They come with the next round.
    pub fn announce(&self, extents: impl IntoIterator<Item = Extent>) {
        let state = &mut *self.state.lock();
        for extent in extents {
            if state.announced.len() < MOST_ANNOUNCED
                && state.held.holes(extent.at..extent.end()).next().is_some()
            {
                let known = state.announced.entry(extent.at).or_insert(extent);
                known.len = known.len.max(extent.len);
            }
        }
    }

    /// Starts that round now, and returns how many bytes it has fetched.
    ///
    /// # Errors
    ///
    /// Those of the storage.
    pub fn fetch_announced(&self) -> io::Result<u64> {
        let (len, mut state) = (self.below.len()?, self.state.lock());
        loop {
            if let Some(fetched) = self.round(&mut state, &[], len)? {
                state.held.shrink_to(self.capacity);
                return Ok(fetched);
            }
        }
    }

    /// What reading so many bytes earns: themselves, and half as many on a guess.
    fn credit_for(len: u64) -> u64 {
        len + len / 2
    }

    fn add_credit(&self, state: &mut State, change: i64) {
        state.credit =
            state.credit.saturating_add(change).clamp(-(self.capacity as i64), self.capacity as i64);
    }

    /// Fetches at least the next byte of the first of `lacking`, and returns how many it has. If other rounds are in
    /// the way, it only waits for one of them.
    fn round(
        &self,
        state: &mut MutexGuard<'_, State>,
        lacking: &[&ReadRequest<'_>],
        len: u64,
    ) -> io::Result<Option<u64>> {
        let rest = |request: &&ReadRequest<'_>| Extent {
            at: request.next_address(),
            len: request.unfilled().len() as u64,
            ..request.extent()
        };
        let plan = self.plan(state, lacking.iter().map(rest), len);
        if let Some(other) = state.obstacle(&plan.requests, self.batch_len()) {
            if !self.take_in(state, other) {
                self.round_ended.wait(state);
            }
            return Ok(None);
        }
        (0..plan.settled).for_each(|_| _ = state.announced.pop_first());
        self.add_credit(state, -(plan.charge as i64));
        let requests = Arc::<[Extent]>::from(plan.requests);
        state.stream = plan.guess.or(state.stream.clone());
        state.under_way.push(Round {
            process: Process::current(),
            requests: requests.clone(),
            arrival: None,
        });
        // Others wait for this round, so it must end even if the driver panics.
        let fetch = std::panic::AssertUnwindSafe(|| fetch(&self.below, &requests));
        let mut fetched = MutexGuard::unlocked(state, || std::panic::catch_unwind(fetch));
        let blocks = if let Ok(Ok(blocks)) = &mut fetched { std::mem::take(blocks) } else { Vec::new() };
        self.end_round(state, &requests, blocks);
        fetched.unwrap_or_else(|panic| std::panic::resume_unwind(panic))?;
        Ok(Some(requests.iter().map(|request| request.len).sum()))
    }

    /// A round that has failed has no blocks.
    fn end_round(&self, state: &mut State, requests: &Arc<[Extent]>, blocks: Vec<Vec<u8>>) {
        state.under_way.retain(|other| !Arc::ptr_eq(&other.requests, requests));
        requests.iter().zip(blocks).for_each(|(request, bytes)| state.held.insert(request.at, bytes));
        self.round_ended.notify_all();
    }

    fn forget(&self) {
        let mut state = self.state.lock();
        self.take_all_in(&mut state);
        (state.held, state.announced, state.stream) = Default::default();
    }
}

impl Layer for Prefetch {
    fn below(&self) -> &dyn Driver {
        &*self.below
    }

    fn read_batch(&self, batch: &[ReadRequest<'_>]) -> io::Result<()> {
        let (len, mut lacking) = (self.below.len()?, Vec::from_iter(batch));
        lacking.sort_by_key(|request| request.next_address());
        let (last, mut state) = (lacking.last().map(|request| request.extent()), self.state.lock());
        loop {
            lacking.retain(|request| {
                let served = state.held.serve(request);
                self.add_credit(&mut state, Self::credit_for(served) as i64);
                if request.next_address() >= len {
                    request.put_zeros();
                }
                !request.is_filled()
            });
            state.held.shrink_to(self.capacity);
            if lacking.is_empty() {
                last.inspect(|&last| self.follow(&mut state, last));
                return Ok(());
            }
            self.round(&mut state, &lacking, len)?;
        }
    }

    fn write_batch(&self, _: &[WriteRequest<'_>]) -> io::Result<()> {
        Err(io::ErrorKind::ReadOnlyFilesystem.into())
    }

    fn set_len(&self, _: u64) -> io::Result<()> {
        Err(io::ErrorKind::ReadOnlyFilesystem.into())
    }

    fn close(&self) -> io::Result<()> {
        self.forget();
        self.below.close()
    }

    fn notice(&self, notice: Notice) {
        if notice == Notice::Changed {
            self.forget();
        }
        self.below.notice(notice);
    }
}

impl fmt::Debug for Prefetch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Prefetch").field(&self.below).finish()
    }
}
