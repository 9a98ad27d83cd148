//! The sums that the findings are made from.

use h5glass_vfd::{Cause, Flavor};
use rustc_hash::FxHashSet;

use crate::Trace;
use crate::analysis::calls::Job;
use crate::schema::State;
use crate::trace::{Asked, Io, Kind, Role, Span};

/// A raw request below this many bytes is mostly the cost of a system call.
pub(super) const TINY_REQUEST: u64 = 1024;

/// Copying into memory that is new to the process may be this slow.
const COPIED_BYTES_PER_SECOND: f64 = 5e8;

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Sum {
    pub count: u64,
    pub bytes: f64,
    /// For filters, the bytes in the file.
    pub stored: f64,
    pub seconds: f64,
}

impl Sum {
    pub fn add(&mut self, count: u64, bytes: u64, seconds: f64) {
        *self = *self + Self { count, bytes: bytes as f64, stored: 0.0, seconds };
    }

    pub fn mean_bytes(self) -> f64 {
        self.bytes / self.count.max(1) as f64
    }
}

impl std::ops::Add for Sum {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self {
            count: self.count.saturating_add(other.count),
            bytes: self.bytes + other.bytes,
            stored: self.stored + other.stored,
            seconds: self.seconds + other.seconds,
        }
    }
}

/// Of one object or one file.
#[derive(Clone, Debug, Default)]
pub(super) struct Costs {
    pub seconds: f64,
    /// Calls that read elements.
    pub reads: Sum,
    pub writes: Sum,
    /// How many of those two kinds moved 16 KiB or more.
    pub large_calls: [u64; 2],
    /// All calls by [`Job`], with the time of what is inside them. C functions have only their own.
    jobs: [Sum; Job::COUNT],
    /// The time of transfers outside their phases.
    pub copying: f64,
    pub select: Sum,
    /// Finding and placing chunks.
    pub index: Sum,
    pub syncs: Sum,
    pub encode: Sum,
    pub decode: Sum,
    pub convert: Sum,
    pub load: Sum,
    /// Driver requests for elements, other than fill values.
    pub raw_reads: Sum,
    pub raw_writes: Sum,
    /// The engine's requests for elements, for reading and for writing. Those for writing include reads.
    pub asked: [Sum; 2],
    pub tiny_reads: Sum,
    pub tiny_writes: Sum,
    /// The calls in which a rank of a parallel file writes by itself.
    pub independent_writes: Sum,
    pub fill: Sum,
    /// Those that the engine asked for, with the time of those that reached the storage.
    pub metadata_reads: Sum,
    /// Those of an address that the same open had read or written before.
    pub metadata_rereads: Sum,
    /// The bytes of metadata at distinct addresses.
    pub metadata_bytes: f64,
    pub evictions: Sum,
}

/// Leaves out the superblock, which opening reads in several tries.
fn is_metadata(io: Io) -> bool {
    !matches!(io.flavor, Flavor::Draw | Flavor::Super)
}

impl Costs {
    /// Those of each object, and those of each file.
    pub fn of(trace: &Trace) -> (Vec<Self>, Vec<Self>) {
        let (mut objects, mut files) =
            (vec![Self::default(); trace.objects.len()], vec![Self::default(); trace.files.len()]);
        let (mut seen_in_open, mut seen_in_file) = (FxHashSet::default(), FxHashSet::default());
        let jobs = trace.jobs();
        for span in &trace.spans {
            let Some(object) = span.object.map(|object| object as usize) else { continue };
            let (job, file) = (jobs[span.name as usize], trace.objects[object].file as usize);
            objects[object].add(job, span);
            files[file].add(job, span);
            if matches!(span.kind, Kind::Io(io) if io.state == State::Read && is_metadata(io)) {
                files[file].metadata_reads.seconds += span.own;
            }
        }
        for &Asked { object, io, count, .. } in &trace.asked {
            if io.flavor == Flavor::Draw
                && !matches!(io.cause, Some(Cause::CacheMiss | Cause::Fill | Cause::Redo))
            {
                let is_writing = io.state == State::Write || io.cause == Some(Cause::ReadModifyWrite);
                objects[object as usize].asked[usize::from(is_writing)].add(count, io.len, 0.0);
            }
            // Totals have no addresses.
            if !is_metadata(io) || trace.counted.is_some() {
                continue;
            }
            let file = trace.objects[object as usize].file as usize;
            if seen_in_file.insert((file, io.address)) {
                files[file].metadata_bytes += io.len as f64;
            }
            let is_repeated = !seen_in_open.insert((file, io.open, io.address));
            if io.state == State::Read {
                files[file].metadata_reads.add(1, io.len, 0.0);
                if is_repeated {
                    files[file].metadata_rereads.add(1, io.len, 0.0);
                }
            }
        }
        (objects, files)
    }

    fn add(&mut self, job: Job, span: &Span) {
        let &Span { count, own, busy, kind, .. } = span;
        self.seconds += if kind.is_work() { own } else { 0.0 };
        match kind {
            Kind::Call { read, written, role, .. } => {
                self.jobs[job as usize].add(count, 0, busy);
                if written > 0 && role == Role::Independent {
                    self.independent_writes.add(count, written, busy);
                }
                if read + written > 0 {
                    if read > 0 { &mut self.reads } else { &mut self.writes }.add(
                        count,
                        read + written,
                        busy,
                    );
                    self.copying += own;
                    let large = &mut self.large_calls[usize::from(read == 0)];
                    *large = large.saturating_add(if read + written >= count.saturating_mul(16 << 10) {
                        count
                    } else {
                        0
                    });
                }
            }
            Kind::Function => self.jobs[job as usize].add(count, 0, own),
            Kind::Phase { state, bytes, stored } => {
                let sum = match state {
                    State::Encode => &mut self.encode,
                    State::Decode => &mut self.decode,
                    State::Convert => &mut self.convert,
                    State::Load => &mut self.load,
                    State::Select => &mut self.select,
                    State::Index | State::Allocate => &mut self.index,
                    _ => return,
                };
                sum.add(count, bytes, own);
                sum.stored += stored as f64;
            }
            Kind::Io(io) => self.add_request(count, io, own),
            Kind::Spill | Kind::Program => {}
        }
    }

    fn add_request(&mut self, count: u64, io: Io, seconds: f64) {
        let (all, tiny) = match (io.state, io.flavor, io.cause) {
            (State::Sync, ..) => (&mut self.syncs, None),
            (State::Write, _, Some(Cause::Fill)) => (&mut self.fill, None),
            (State::Write, flavor, Some(Cause::Eviction)) if flavor != Flavor::Draw => {
                (&mut self.evictions, None)
            }
            // The global heap shows as raw data.
            (_, _, Some(Cause::CacheMiss)) => return,
            (State::Read, Flavor::Draw, _) => (&mut self.raw_reads, Some(&mut self.tiny_reads)),
            (State::Write, Flavor::Draw, _) => (&mut self.raw_writes, Some(&mut self.tiny_writes)),
            _ => return,
        };
        for sum in tiny.filter(|_| io.len / count < TINY_REQUEST).into_iter().chain([all]) {
            sum.add(count, io.len, seconds);
        }
    }

    pub fn job(&self, job: Job) -> Sum {
        self.jobs[job as usize]
    }

    pub fn calls(&self, is_write: bool) -> Sum {
        if is_write { self.writes } else { self.reads }
    }

    /// The time of reading or of writing, on all threads. Chunks may be stored long after the call that wrote them.
    pub fn seconds_of(&self, is_write: bool) -> f64 {
        let parts = if is_write { self.encode + self.raw_writes } else { self.decode + self.raw_reads };
        let calls = self.calls(is_write);
        calls.seconds.max(if calls.count > 0 { parts.seconds } else { 0.0 })
    }

    /// The time that the elements had to cost: passing once through the filters and the storage, as fast as those
    /// were for large requests in this run, and being copied once.
    pub fn needed(&self) -> f64 {
        let delivered = self.transfers().bytes;
        let once =
            |sum: Sum| if sum.bytes > 0.0 { sum.seconds * (delivered / sum.bytes).min(1.0) } else { 0.0 };
        let (raw, tiny) = (self.raw_reads + self.raw_writes, self.tiny_reads + self.tiny_writes);
        let large = Sum { bytes: raw.bytes - tiny.bytes, seconds: raw.seconds - tiny.seconds, ..raw };
        let copy = (self.copying + self.convert.seconds).min(delivered / COPIED_BYTES_PER_SECOND);
        (once(self.encode + self.decode) + once(large) + copy + self.syncs.seconds).min(self.seconds)
    }

    /// The calls that moved elements.
    pub fn transfers(&self) -> Sum {
        self.reads + self.writes
    }

    /// The time that went into reading, decoding, encoding and writing chunks.
    pub fn chunk_seconds(&self) -> f64 {
        (self.decode + self.encode + self.raw_reads + self.raw_writes).seconds
    }
}
