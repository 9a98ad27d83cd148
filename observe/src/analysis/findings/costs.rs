//! The sums that the findings are made from.

use h5glass_vfd::{Cause, Flavor};
use rustc_hash::FxHashSet;

use crate::Trace;
use crate::schema::State;
use crate::trace::{Asked, Io, Kind, Span};

/// A raw request below this many bytes is mostly the cost of a system call.
pub(super) const TINY_REQUEST: u64 = 1024;

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Sum {
    pub count: u64,
    pub bytes: f64,
    /// For filters, the bytes in the file.
    pub stored: f64,
    pub seconds: f64,
}

impl Sum {
    pub fn add(&mut self, bytes: u64, stored: u64, seconds: f64) {
        *self = *self + Self { count: 1, bytes: bytes as f64, stored: stored as f64, seconds };
    }

    pub fn mean_bytes(self) -> f64 {
        self.bytes / self.count.max(1) as f64
    }
}

impl std::ops::Add for Sum {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self {
            count: self.count + other.count,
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
    /// Calls that open an object.
    pub opens: Sum,
    /// Calls that open or close the file.
    pub file_opens: Sum,
    pub flushes: Sum,
    pub syncs: Sum,
    pub encode: Sum,
    pub decode: Sum,
    pub convert: Sum,
    pub load: Sum,
    /// Driver requests for elements, other than fill values.
    pub raw_reads: Sum,
    pub raw_writes: Sum,
    pub tiny_reads: Sum,
    pub tiny_writes: Sum,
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
        for span in &trace.spans {
            let Some(object) = span.object.map(|object| object as usize) else { continue };
            let (name, file) = (&trace.names[span.name as usize], trace.objects[object].file as usize);
            objects[object].add(name, span);
            files[file].add(name, span);
            if matches!(span.kind, Kind::Io(io) if io.state == State::Read && is_metadata(io)) {
                files[file].metadata_reads.seconds += span.own;
            }
        }
        for &Asked { object, io, .. } in trace.asked.iter().filter(|asked| is_metadata(asked.io)) {
            let file = trace.objects[object as usize].file as usize;
            if seen_in_file.insert((file, io.address)) {
                files[file].metadata_bytes += io.len as f64;
            }
            let is_repeated = !seen_in_open.insert((file, io.open, io.address));
            if io.state == State::Read {
                files[file].metadata_reads.add(io.len, 0, 0.0);
                if is_repeated {
                    files[file].metadata_rereads.add(io.len, 0, 0.0);
                }
            }
        }
        (objects, files)
    }

    fn add(&mut self, name: &str, span: &Span) {
        self.seconds += if span.kind.is_work() { span.own } else { 0.0 };
        match span.kind {
            Kind::Call { read: bytes @ 1.., .. } => self.reads.add(bytes, 0, span.busy),
            Kind::Call { written: bytes @ 1.., .. } => self.writes.add(bytes, 0, span.busy),
            Kind::Call { .. } if name == "flush" => self.flushes.add(0, 0, span.busy),
            Kind::Call { .. } if matches!(name, "open_file" | "create_file" | "close_file") => {
                self.file_opens.add(0, 0, span.busy);
            }
            Kind::Call { opens_object: true, .. } => self.opens.add(0, 0, span.busy),
            Kind::Phase { state: State::Encode, bytes, stored } => self.encode.add(bytes, stored, span.own),
            Kind::Phase { state: State::Decode, bytes, stored } => self.decode.add(bytes, stored, span.own),
            Kind::Phase { state: State::Convert, bytes, .. } => self.convert.add(bytes, 0, span.own),
            Kind::Phase { state: State::Load, .. } => self.load.add(0, 0, span.own),
            Kind::Io(io) => self.add_request(io, span.own),
            _ => {}
        }
    }

    fn add_request(&mut self, io: Io, seconds: f64) {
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
        for sum in tiny.filter(|_| io.len < TINY_REQUEST).into_iter().chain([all]) {
            sum.add(io.len, 0, seconds);
        }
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
