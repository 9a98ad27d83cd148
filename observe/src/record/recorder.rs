//! The lanes of all threads, and when they are written.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::fmt;
use std::path::{Path, PathBuf};
use std::ptr::NonNull;
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicU64, AtomicUsize, Ordering::Relaxed, Ordering::SeqCst};
use std::sync::mpsc::SyncSender;
use std::sync::{Arc, OnceLock};

use h5glass_vfd::Process;
use parking_lot::Mutex;
use rustc_hash::FxHashMap;

use super::clock::Clock;
use super::folder::Folder;
use super::lane::{BLOCK_EVENTS, Block, Event, Lane, Site, What};
use super::lane_lock::LaneLock;
use super::output::{Occasion, Output, Part};
use super::states::Sites;
use super::{registry, spiller, surroundings};
use crate::clog2::{Cargo, Packer, fitting};
use crate::schema::{Note, State};

const BUFFERED_BLOCKS: usize = 128;
/// With this many full blocks, a thread of the recorder's own starts to spill, so that the program need not.
const EARLY_BLOCKS: usize = 16;
/// How many blocks are kept for reuse while no file is open.
const IDLE_BLOCKS: usize = 2;

const LONGEST_TEXT: usize = 4096;

thread_local! {
    /// This thread's lane in each recorder that it has used, by the recorder's id.
    static LANES: RefCell<Lanes> = const { RefCell::new(Lanes(Vec::new())) };
    /// The one of those that it used last.
    static LATEST: Cell<Option<(u64, NonNull<LaneLock<Lane>>)>> = const { Cell::new(None) };
}

struct Lanes(Vec<(u64, Arc<LaneLock<Lane>>)>);

impl Drop for Lanes {
    fn drop(&mut self) {
        LATEST.set(None);
    }
}

/// Collects timed events from any number of threads into `trace.clog2` in a folder.
///
/// It buffers at most 128 blocks of 64 KiB, and spills them to the file as they fill. It also writes them
/// every second, after each flush, whenever the last traced HDF5 file has closed, and at exit, and each time leaves
/// a finished CLOG2 file. If it cannot, it warns once on standard error and carries on without the file.
///
/// If `H5GLASS_TRACE_COUNTERS` is `1`, the file has only totals, and does not grow with the number of calls.
#[derive(Clone)]
pub struct Recorder(pub(super) Arc<Shared>);

pub(super) struct Shared {
    id: u64,
    pub folder: Arc<Folder>,
    pub clock: Clock,
    /// Those of the other ranks in this process, where ranks are threads.
    pub other_ranks: Mutex<BTreeMap<u32, Recorder>>,
    process: Process,
    /// Wakes the thread that spills.
    spiller: SyncSender<()>,
    /// By thread number. A lane that no thread holds goes to the next new thread.
    lanes: Mutex<Vec<Arc<LaneLock<Lane>>>>,
    sites: Mutex<Sites>,
    spare_blocks: Mutex<Vec<Block>>,
    used_blocks: AtomicUsize,
    full_blocks: AtomicUsize,
    /// Locked before any of the others.
    pub output: Mutex<Output>,
    open_files: AtomicUsize,
    pub open_parallel_files: AtomicUsize,
    next_file: AtomicU32,
    /// With counters alone, all opens of a path have one number.
    file_numbers: Option<Mutex<FxHashMap<String, u32>>>,
    has_ended: AtomicBool,
}

impl Recorder {
    /// The recorder of the folder `dir`, which is made if it is missing.
    ///
    /// The first call for a folder replaces the trace of any earlier run. Later calls in the same process
    /// add to the same trace.
    pub fn new(dir: impl AsRef<Path>) -> Self {
        let only_counts = std::env::var_os("H5GLASS_TRACE_COUNTERS").is_some_and(|value| value == "1");
        registry::recorder_of(dir.as_ref(), only_counts)
    }

    /// The same with counters alone, if this is the folder's first use in the process.
    pub fn counting(dir: impl AsRef<Path>) -> Self {
        registry::recorder_of(dir.as_ref(), true)
    }

    /// The recorder of the folder that `H5GLASS_TRACE` names. The variable is read once.
    pub fn from_environment() -> Option<Self> {
        static CHOSEN: OnceLock<Option<Recorder>> = OnceLock::new();
        let choose = || std::env::var_os("H5GLASS_TRACE").filter(|dir| !dir.is_empty()).map(Self::new);
        CHOSEN.get_or_init(choose).clone()
    }

    /// The folder, as an absolute path.
    pub fn dir(&self) -> &Path {
        &self.0.folder.dir
    }

    /// Writes all that has been recorded. States that are still open end here for now.
    pub fn flush(&self) {
        if !self.0.is_in_its_process() {
            return;
        }
        self.0.write(&mut self.0.output.lock(), Occasion::Asked);
        self.0.other_ranks.lock().values().for_each(Self::flush);
    }

    /// The recorder for one rank of a parallel file. If `is_process`, or else for rank 0, that is this one.
    pub(super) fn of_rank(&self, rank: u32, is_process: bool) -> Self {
        if self.0.output.lock().become_rank(is_process.then_some(rank)) == rank {
            return self.clone();
        }
        let output = |folder, clock: &Clock| Output::of_rank(folder, clock, rank, self.0.only_counts());
        let start = || Self::start_with(self.0.folder.clone(), output);
        self.0.other_ranks.lock().entry(rank).or_insert_with(start).clone()
    }

    pub(super) fn start(dir: PathBuf, only_counts: bool) -> Self {
        Self::start_with(Arc::new(Folder::new(dir)), |folder, clock| {
            Output::create(folder, clock, only_counts)
        })
    }

    fn start_with(folder: Arc<Folder>, output: impl FnOnce(Arc<Folder>, &Clock) -> Output) -> Self {
        static NEXT_ID: AtomicU64 = AtomicU64::new(0);
        let clock = Clock::start();
        let output = output(folder.clone(), &clock);
        Self(Arc::new_cyclic(|this| Shared {
            id: NEXT_ID.fetch_add(1, Relaxed),
            file_numbers: output.only_counts.then(Mutex::default),
            output: Mutex::new(output),
            folder,
            clock,
            other_ranks: Mutex::default(),
            process: Process::current(),
            spiller: spiller::start(this.clone()),
            lanes: Mutex::default(),
            sites: Mutex::default(),
            spare_blocks: Mutex::default(),
            used_blocks: 0.into(),
            full_blocks: 0.into(),
            open_files: 0.into(),
            open_parallel_files: 0.into(),
            next_file: 0.into(),
            has_ended: false.into(),
        }))
    }
}

impl fmt::Debug for Recorder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Recorder").field(&self.dir()).finish()
    }
}

/// Adds events to the calling thread's lane.
pub(super) struct Pen<'a> {
    shared: &'a Shared,
    lane: &'a mut Lane,
    took_block: bool,
}

impl Pen<'_> {
    #[inline]
    pub fn now(&self) -> u64 {
        self.shared.clock.ticks()
    }

    /// Adds an event at the present time, and returns that time.
    #[inline(always)]
    pub fn push(&mut self, what: What, cargo: Cargo) -> u64 {
        let time = self.now();
        self.push_at(time, what, cargo);
        time
    }

    /// Ends a state, or takes it back if it is empty and has lasted under `shortest` ticks.
    #[inline(always)]
    pub fn end(&mut self, site: Site, cargo: Cargo, shortest: u64) {
        let now = self.now();
        let is_brief = |last: &mut Event| {
            now.wrapping_sub(last.time) < shortest && matches!(last.what, What::Begin(begun) if begun == site)
        };
        if shortest == 0 || self.lane.current.pop_if(is_brief).is_none() {
            self.push_at(now, What::End(site), cargo);
        }
    }

    /// Takes the last event back, if it is this note.
    #[inline]
    pub fn take_back(&mut self, note: Note, cargo: &Cargo) -> bool {
        let is_it =
            |last: &mut Event| matches!(last.what, What::Note(it) if it == note) && last.cargo == *cargo;
        self.lane.current.pop_if(is_it).is_some()
    }

    /// Adds a note whose time says nothing, and so need not be read.
    #[inline(always)]
    pub fn note(&mut self, note: Note, cargo: Cargo) {
        let time = self.lane.current.last().map_or_else(|| self.now(), |last| last.time);
        self.push_at(time, What::Note(note), cargo);
    }

    #[inline(always)]
    pub fn push_at(&mut self, time: u64, what: What, cargo: Cargo) {
        if self.lane.current.len() == self.lane.current.capacity() {
            self.take_block();
        }
        self.lane.current.push(Event { time, what, cargo });
    }

    /// Adds a note whose cargo ends in `text`, which may be longer than a cargo.
    pub fn note_with_text(&mut self, note: Note, numbers: Packer, text: &str) {
        let (time, mut rest) = (self.now(), fitting(text, LONGEST_TEXT));
        while rest.len() > numbers.room_for_text() {
            let part = fitting(rest, 30);
            self.push_at(time, What::Note(Note::Text), Cargo::pack().text(part).finish());
            rest = &rest[part.len()..];
        }
        self.push_at(time, What::Note(note), numbers.text(rest).finish());
    }

    #[inline]
    pub fn site(&mut self, name: &'static str, is_call: bool) -> Site {
        let key = (name.as_ptr().addr(), 2 * name.len() + usize::from(is_call));
        self.lane.sites.get(&key).copied().unwrap_or_else(|| {
            std::hint::cold_path();
            *self.lane.sites.entry(key).or_insert(self.shared.sites.lock().number(name, is_call))
        })
    }

    #[cold]
    fn take_block(&mut self) {
        let spare = self.shared.spare_blocks.lock().pop().map(|mut block| {
            // The spilling thread read it last. One sweep brings it to this core faster than event after event.
            // SAFETY: the block is empty, so all of its capacity is spare.
            unsafe { block.as_mut_ptr().write_bytes(0, block.capacity()) };
            block
        });
        let fresh = spare.unwrap_or_else(|| Vec::with_capacity(BLOCK_EVENTS));
        let full = std::mem::replace(&mut self.lane.current, fresh);
        if !full.is_empty() {
            self.lane.full.push(full);
            self.shared.full_blocks.fetch_add(1, Relaxed);
        }
        self.shared.used_blocks.fetch_add(1, Relaxed);
        self.took_block = true;
    }
}

impl Shared {
    /// A forked child records nothing: it shares the file, and the thread that spills may have held any lock.
    #[inline]
    pub fn is_in_its_process(&self) -> bool {
        self.process.is_current()
    }

    pub fn only_counts(&self) -> bool {
        self.file_numbers.is_some()
    }

    /// Records events, and spills if they took the last block.
    #[inline(always)]
    pub fn record<R>(&self, events: impl FnOnce(&mut Pen<'_>) -> R) -> R {
        let (result, took_block) = self.with_pen(|pen| (events(pen), pen.took_block));
        if took_block {
            self.make_room();
        }
        result
    }

    /// Times are read under the lane's lock, so whoever empties all lanes has every event up to then.
    #[inline(always)]
    fn with_pen<R>(&self, events: impl FnOnce(&mut Pen<'_>) -> R) -> R {
        let found;
        let lane = match LATEST.get() {
            // SAFETY: no other recorder has this id, and a recorder keeps all of its lanes.
            Some((id, lane)) if id == self.id => unsafe { lane.as_ref() },
            _ => {
                found = self.own_lane();
                &*found
            }
        };
        events(&mut Pen { shared: self, lane: &mut lane.lock(), took_block: false })
    }

    #[cold]
    fn own_lane(&self) -> Arc<LaneLock<Lane>> {
        let find = |lanes: &RefCell<Lanes>| {
            let lanes = &mut lanes.borrow_mut().0;
            let known = lanes.iter().find(|(id, _)| *id == self.id).map(|(_, lane)| lane.clone());
            let lane = known.unwrap_or_else(|| self.join(lanes));
            LATEST.set(Some((self.id, NonNull::from(&*lane))));
            lane
        };
        // That fails if the thread is ending, and a destructor is closing a file.
        LANES.try_with(find).unwrap_or_else(|_| self.free_lane())
    }

    fn join(&self, lanes: &mut Vec<(u64, Arc<LaneLock<Lane>>)>) -> Arc<LaneLock<Lane>> {
        lanes.retain(|(_, lane)| Arc::strong_count(lane) > 1);
        let lane = self.free_lane();
        if let Some(name) = std::thread::current().name() {
            let mut pen = Pen { shared: self, lane: &mut lane.lock(), took_block: false };
            pen.note_with_text(Note::Thread, Cargo::pack(), name);
        }
        lanes.push((self.id, lane.clone()));
        lane
    }

    #[cold]
    fn free_lane(&self) -> Arc<LaneLock<Lane>> {
        let mut lanes = self.lanes.lock();
        lanes.iter().find(|lane| Arc::strong_count(lane) == 1).cloned().unwrap_or_else(|| {
            let lane = Arc::default();
            lanes.push(Arc::clone(&lane));
            lane
        })
    }

    fn is_full(&self) -> bool {
        self.used_blocks.load(Relaxed) >= BUFFERED_BLOCKS
    }

    /// A rank seldom has a core to spare, and all others would wait while the thread that spills takes its own.
    fn is_filling(&self) -> bool {
        self.full_blocks.load(Relaxed) >= EARLY_BLOCKS && self.open_parallel_files.load(Relaxed) == 0
    }

    /// Once all blocks are used, every thread that takes one waits here, which bounds the memory.
    #[cold]
    fn make_room(&self) {
        if self.is_full() {
            self.spill_if(Self::is_full);
        } else if self.is_filling() {
            _ = self.spiller.try_send(());
        }
    }

    pub fn spill_early(&self) {
        if self.is_filling() {
            self.spill_if(Self::is_filling);
        }
    }

    /// With a file open it writes even without new events, so that a call that hangs is seen to last.
    pub fn beat(&self) {
        // This is how a rank's blocks mostly leave, so it shows in the trace as a spill.
        if self.full_blocks.load(Relaxed) > 0 && self.open_parallel_files.load(Relaxed) > 0 {
            return self.as_spill(|output| self.write(output, Occasion::Asked));
        }
        let output = &mut *self.output.lock();
        let has_news = || self.lanes.lock().iter().any(|lane| lane.lock().has_news());
        if self.open_files.load(SeqCst) > 0 || output.is_behind || has_news() {
            self.write(output, Occasion::Asked);
        }
    }

    /// Another thread may have spilled by the time that this one has the file.
    fn spill_if(&self, is_needed: fn(&Self) -> bool) {
        self.as_spill(|output| {
            if is_needed(self) {
                self.write(output, Occasion::Routine);
            }
        });
    }

    fn as_spill(&self, work: impl FnOnce(&mut Output)) {
        self.with_pen(|pen| pen.push(What::Begin(State::Spill.into()), Cargo::default()));
        work(&mut self.output.lock());
        self.with_pen(|pen| pen.push(What::End(State::Spill.into()), Cargo::default()));
    }

    /// Ends the rank's present part of the trace, and returns it.
    pub fn cut(&self, output: &mut Output) -> Option<Part> {
        output.may_stay_in_memory = true;
        self.write(output, Occasion::Last);
        output.cut()
    }

    /// The process ends, or has no more use for the recorder.
    pub fn end(&self, output: &mut Output) {
        // The other ranks cannot close such a file either, as after `MPI_Abort`.
        let is_normal = self.open_parallel_files.load(SeqCst) == 0;
        self.has_ended.store(is_normal, Relaxed);
        self.write(output, Occasion::Asked);
        if is_normal {
            self.folder.mark_ended();
        }
    }

    fn write(&self, output: &mut Output, occasion: Occasion) {
        let occasion = if self.has_ended.load(Relaxed) { Occasion::Last } else { occasion };
        let (mut blocks, now) = {
            let lanes = self.lanes.lock();
            let mut locked: Vec<_> = lanes.iter().map(|lane| lane.lock()).collect();
            self.full_blocks.store(0, Relaxed);
            (locked.iter_mut().map(|lane| lane.take_blocks()).collect::<Vec<_>>(), self.clock.moment())
        };
        let taken = blocks.iter().map(Vec::len).sum();
        let mut spare = output.write(&mut blocks, &self.sites, now, occasion, self.open_files.load(SeqCst));
        spare.iter_mut().for_each(Vec::clear);
        self.spare_blocks.lock().append(&mut spare);
        self.used_blocks.fetch_sub(taken, Relaxed);
    }

    /// Returns the number of this open.
    pub fn file_opened(&self, path: &str) -> u32 {
        self.open_files.fetch_add(1, SeqCst);
        let number = self.next_file.fetch_add(1, Relaxed);
        if number == 0 {
            let facts = [(Note::Command, surroundings::command()), (Note::Host, surroundings::host())];
            self.record(|pen| {
                facts.iter().for_each(|(note, text)| pen.note_with_text(*note, Cargo::pack(), text))
            });
        }
        self.file_numbers.as_ref().map_or(number, |known| *known.lock().entry(path.into()).or_insert(number))
    }

    /// Writes what the program must not lose if it is killed next.
    #[cold]
    pub fn spill(&self) {
        self.as_spill(|output| self.write(output, Occasion::Routine));
    }

    pub fn file_closed(&self) {
        if self.open_files.fetch_sub(1, SeqCst) == 1 && self.is_in_its_process() {
            self.spill();
            self.spare_blocks.lock().truncate(IDLE_BLOCKS);
        }
    }
}
