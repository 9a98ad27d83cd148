//! Where the time and the bytes went. Seconds are summed over threads.

use std::collections::BTreeMap;

use serde::Serialize;

macro_rules! tables {
    ($($(#[$doc:meta])* $name:ident { $($(#[$about:meta])* $field:ident: $ty:ty,)+ })+) => {$(
        $(#[$doc])*
        #[derive(Clone, Debug, Default, PartialEq, Serialize)]
        #[non_exhaustive]
        pub struct $name {
            $($(#[$about])* pub $field: $ty,)+
        }
    )+};
}

tables! {
    /// The totals of a trace. Lists of times have the largest first.
    Summary {
        /// `h5glass`, `mpe`, `libhdf5_io_log` or `libhdf5_cache_log`.
        source: &'static str,
        /// What such a source cannot tell.
        limits: Option<&'static str>,
        /// What was cut off or damaged.
        problems: Vec<String>,
        /// Whether the program is still running, or was killed.
        is_incomplete: bool,
        /// If so, where each rank was when it last wrote its trace.
        positions: Vec<Position>,
        /// Whether the trace has only totals, and no timeline.
        has_only_counters: bool,
        /// The program and its arguments.
        command: Option<String>,
        /// When recording began, as in RFC 3339.
        started: Option<String>,
        /// The names of the machines.
        hosts: Vec<String>,
        /// Records or lines.
        events: u64,
        /// How many ranks have events.
        ranks: u64,
        /// How many threads have events, on all ranks together.
        threads: u64,
        /// From the first event to the last, if the source has times.
        elapsed_seconds: Option<f64>,
        /// How long calls waited for other threads or ranks.
        wait_seconds: f64,
        /// How long writing the trace took, mostly on a thread of its own.
        spill_seconds: f64,
        /// The whole run.
        total: Usage,
        /// By rank, in order, if a trace of h5glass has several.
        by_rank: Vec<RankRow>,
        /// By file.
        files: Vec<FileRow>,
        /// By dataset or other object.
        objects: Vec<ObjectRow>,
        /// By set of objects whose files and paths differ only in their numbers.
        groups: Vec<GroupRow>,
        /// By phase and kind of driver request, and for the rest of the calls' time by what they do.
        phases: Vec<StateRow>,
        /// By API call.
        calls: Vec<StateRow>,
        /// By function of the C library.
        functions: Vec<StateRow>,
        /// By state of the program's own.
        states: Vec<StateRow>,
        /// How often each of the program's solo events happened.
        solo_events: BTreeMap<String, u64>,
        /// Messages between ranks.
        messages: Traffic,
        /// Driver requests by cause.
        causes: Vec<TrafficRow>,
        /// Driver requests by class of structure.
        flavors: Vec<TrafficRow>,
        /// Driver requests by size, from the smallest.
        request_sizes: Vec<SizeRow>,
        /// How often a cache log has each action.
        cache_actions: BTreeMap<&'static str, u64>,
        /// A cache log's entries by structure.
        cache_structures: Vec<StructureRow>,
    }

    /// Requests in one direction.
    Traffic {
        /// How many.
        requests: u64,
        /// Their bytes.
        bytes: u64,
        /// Their time.
        seconds: f64,
    }

    /// What the library did for some part of the run.
    Usage {
        /// Its work, without waiting and tracing.
        seconds: f64,
        /// API calls.
        calls: u64,
        /// The bytes of the elements that the program read, at their size in the file.
        user_bytes_read: u64,
        /// The same for writing.
        user_bytes_written: u64,
        /// The reads that reached the storage. One that serves several objects counts for the file.
        read: Traffic,
        /// The same for writes.
        written: Traffic,
        /// The reads that the engine asked for, some of which read-ahead absorbed. They have no time.
        asked_read: Traffic,
        /// The writes that the engine asked for, some of which were gathered into one.
        asked_written: Traffic,
        /// Bytes of elements a second, over the time that the slowest thread spent reading, waiting included.
        read_rate: Option<f64>,
        /// The same over the rest of that time.
        write_rate: Option<f64>,
        /// The reads and writes of a parallel file's datasets that all ranks made together.
        collective_calls: u64,
        /// Those that a rank made by itself.
        independent_calls: u64,
        /// The requests to the storage that began where the last one in their direction ended.
        sequential_requests: u64,
        /// Those that began on the boundary of a stripe, or without `striping_unit` of 4 KiB.
        aligned_requests: u64,
        /// The bytes of the chunks that passed through filters,
        filtered_bytes: u64,
        /// and what those take in the file.
        filtered_bytes_stored: u64,
    }

    /// Where a thread or rank is.
    Position {
        /// The rank.
        rank: u64,
        /// The call that it is in, or none outside the library.
        call: Option<String>,
        /// The phase of that call.
        phase: Option<String>,
        /// Whether the call waits for other ranks or threads.
        is_waiting: bool,
        /// Outside the library, its last call.
        after: Option<String>,
        /// Whether its process has ended normally.
        has_ended: bool,
        /// The file of that call.
        file: Option<String>,
        /// Its object.
        object: Option<String>,
        /// How long it had been there.
        seconds: f64,
    }

    /// Several objects of one kind.
    GroupRow {
        /// The path of their files, with `#` for each number that differs.
        file: String,
        /// Their own path, likewise.
        path: String,
        /// How many they are.
        members: u64,
        /// What they cost together.
        #[serde(flatten)]
        usage: Usage,
    }

    /// How well a cache did.
    CacheUse {
        /// Lookups that found their entry.
        hits: u64,
        /// Lookups that had to read it.
        misses: u64,
        /// The share of hits, from 0 to 1.
        hit_rate: f64,
        /// The bytes that it could hold.
        capacity: u64,
    }

    /// One rank, with all its threads.
    RankRow {
        /// Its number in the whole job.
        rank: u64,
        /// Its machine.
        host: Option<String>,
        /// What the library did on it.
        #[serde(flatten)]
        usage: Usage,
        /// How long its calls waited for other ranks or threads.
        wait_seconds: f64,
        /// The elements that it sent to other ranks.
        sent: Traffic,
        /// Those that it received.
        received: Traffic,
    }

    /// One file, over all its opens.
    FileRow {
        /// As the program first gave it.
        path: String,
        /// The type of its file system.
        file_system: Option<String>,
        /// Its hints for MPI-IO, as `key=value`.
        hints: Vec<String>,
        /// The interface through which the program used it.
        language: &'static str,
        /// How often it was opened.
        opens: u64,
        /// What it cost.
        #[serde(flatten)]
        usage: Usage,
        /// Its metadata cache, if that was used.
        metadata_cache: Option<CacheUse>,
    }

    /// One object, with its attributes.
    ObjectRow {
        /// Its file's path.
        file: String,
        /// Its path, or nothing for the structures of the file itself.
        path: String,
        /// What it cost.
        #[serde(flatten)]
        usage: Usage,
        /// Those seconds by phase.
        phases: BTreeMap<&'static str, f64>,
        /// A dataset's shape.
        shape: Vec<u64>,
        /// The shape of its chunks.
        chunk: Vec<u64>,
        /// Its filters.
        filters: Vec<String>,
        /// The level of its compressor.
        level: Option<i16>,
        /// How many times smaller its filters make a chunk.
        compression_ratio: Option<f64>,
        /// Its chunk cache, if that was used.
        chunk_cache: Option<CacheUse>,
    }

    /// All stays in one state.
    StateRow {
        /// The state.
        name: String,
        /// How many.
        count: u64,
        /// Their time. A phase's leaves out the states inside it, and the others include them.
        seconds: f64,
    }

    /// Driver requests of one kind.
    TrafficRow {
        /// The kind.
        name: &'static str,
        /// The reads.
        read: Traffic,
        /// The writes.
        written: Traffic,
    }

    /// Driver requests with more than half of `up_to_bytes`, and no more than all.
    SizeRow {
        /// A power of two.
        up_to_bytes: u64,
        /// How many reads.
        reads: u64,
        /// How many writes.
        writes: u64,
    }

    /// The cache entries of one kind of structure.
    StructureRow {
        /// The kind.
        name: &'static str,
        /// How many addresses had one.
        entries: u64,
        /// The sum of their largest sizes.
        bytes: u64,
        /// How often they were taken into use.
        protects: u64,
    }
}

impl Traffic {
    pub(crate) fn add(&mut self, count: u64, bytes: u64, seconds: f64) {
        self.requests = self.requests.saturating_add(count);
        self.bytes = self.bytes.saturating_add(bytes);
        self.seconds += seconds;
    }
}

impl CacheUse {
    pub(crate) fn new(hits: u64, misses: u64, capacity: u64) -> Option<Self> {
        let lookups = hits as f64 + misses as f64;
        (lookups > 0.0).then(|| Self { hits, misses, hit_rate: hits as f64 / lookups, capacity })
    }
}
