//! The faults that a trace can show.
//!
//! Whether a fault is present follows from counts of bytes, chunks and calls, which are the same in every
//! run. Times only say whether it matters.

mod chunks;
mod costs;
mod files;
mod ranks;
mod reuse;
mod shapes;
mod transfers;

use serde::Serialize;

use self::costs::Costs;
use super::Summary;
use crate::Trace;
use crate::trace::Source;

/// A fault must put this share of the library's time at stake,
const LEAST_SHARE: f64 = 0.1;
/// this share of the whole run,
const LEAST_SHARE_OF_RUN: f64 = 0.01;
/// and this many seconds.
const LEAST_SECONDS: f64 = 0.001;
/// Even a program that has nothing wrong moves no more bytes than this in a second.
const BYTES_PER_SECOND: f64 = 2e9;

/// A kind of fault.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Fault {
    /// The chunks' shape is at odds with the access.
    ChunkShape,
    /// The chunk cache is too small, so chunks are decoded again.
    ChunkCache,
    /// Filtered chunks are read, changed and written again and again.
    ReadModifyWrite,
    /// The chunks are so small that their upkeep dominates.
    TinyChunks,
    /// Elements move in very small driver requests.
    TinyRequests,
    /// A filter costs much and saves little.
    UselessFilter,
    /// Type conversion dominates.
    Conversion,
    /// Fill values are written and then overwritten.
    WastedFill,
    /// The metadata cache is too small, so structures are read again.
    MetadataCache,
    /// The file is flushed in a loop.
    FlushLoop,
    /// A file or an object is opened in a loop.
    ReopenLoop,
    /// The ranks keep waiting for one of them.
    Straggler,
    /// One rank moves far more than its share of the bytes.
    UnequalBytes,
    /// Several ranks write to the same filtered chunks, and have to exchange them.
    SharedChunks,
    /// Ranks write many small pieces, each by itself.
    SmallIndependentWrites,
    /// A collective transfer was done independently.
    CollectiveFallback,
    /// Ranks write to the same stripes of the file system.
    OffStripe,
    /// The time goes into changes of structure, in which all ranks take part.
    CollectiveMetadata,
}

/// A fault that cost a run time, and how to mend it.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Finding {
    /// Its kind.
    pub fault: Fault,
    /// One line that says what is wrong.
    pub title: &'static str,
    /// The path of the file.
    pub file: String,
    /// The path of the object, unless the fault is the whole file's.
    pub object: Option<String>,
    /// The rank that it concerns most, for a fault among ranks.
    pub rank: Option<u64>,
    /// The counts that show it.
    pub evidence: String,
    /// The time at stake, summed over threads.
    pub seconds: f64,
    /// That time's share of all the library's work, from 0 to 1. With parallel files, waiting counts too.
    pub share: f64,
    /// What to do.
    pub advice: String,
    /// The call that does it.
    pub call: String,
}

/// A finding that has yet to be weighed.
struct Suspicion {
    fault: Fault,
    evidence: String,
    seconds: f64,
    advice: String,
    call: String,
}

impl Fault {
    fn title(self) -> &'static str {
        match self {
            Self::ChunkShape => "The chunk shape is at odds with the access",
            Self::ChunkCache => "The chunk cache is too small",
            Self::ReadModifyWrite => "Filtered chunks are rewritten again and again",
            Self::TinyChunks => "The chunks are tiny",
            Self::TinyRequests => "Data moves in tiny requests",
            Self::UselessFilter => "A filter costs much and saves little",
            Self::Conversion => "Type conversion dominates",
            Self::WastedFill => "Fill values are written and then overwritten",
            Self::MetadataCache => "The metadata cache thrashes",
            Self::FlushLoop => "The file is flushed in a loop",
            Self::ReopenLoop => "It is opened in a loop",
            Self::Straggler => "The other ranks wait for this one",
            Self::UnequalBytes => "One rank moves far more than its share",
            Self::SharedChunks => "Ranks write to the same chunks",
            Self::SmallIndependentWrites => "Ranks make many small independent writes",
            Self::CollectiveFallback => "A collective transfer fell back to independent ones",
            Self::OffStripe => "Writes are off the stripe boundaries",
            Self::CollectiveMetadata => "The time goes into collective metadata",
        }
    }
}

/// The findings, with the most costly first.
pub(crate) fn find(trace: &Trace, summary: &Summary) -> Vec<Finding> {
    let (of_objects, of_files) = Costs::of(trace);
    let total = summary.total.seconds;
    let least = match summary.elapsed_seconds {
        Some(elapsed) => LEAST_SECONDS.max(LEAST_SHARE * total).max(LEAST_SHARE_OF_RUN * elapsed),
        None => 0.0,
    };
    let is_ours = trace.source == Source::H5glass;
    let has_teams = trace.files.iter().any(|file| file.team > 1);
    let total = if has_teams { total + summary.wait_seconds } else { total };
    let mut findings = Vec::new();
    let mut weigh = |file: usize,
                     object: Option<&str>,
                     rank: Option<i32>,
                     Suspicion { fault, evidence, seconds, advice, call }| {
        if seconds >= least {
            let (file, object) =
                (trace.files[file].path.clone(), object.filter(|path| !path.is_empty()).map(String::from));
            let share = if total > 0.0 { (seconds / total).min(1.0) } else { 0.0 };
            findings.push(Finding {
                fault,
                title: fault.title(),
                file,
                object,
                rank: rank.map(|rank| rank.max(0) as u64),
                evidence,
                seconds,
                share,
                advice,
                call,
            });
        }
    };
    for (object, costs) in trace.objects.iter().zip(&of_objects).filter(|(_, costs)| costs.seconds >= least) {
        let file = &trace.files[object.file as usize];
        let reopened = files::object_reopened(object, costs, file);
        let is_parallel_write = file.team > 1 && costs.tiny_writes.count >= costs.tiny_reads.count;
        // Each of these would explain the symptoms of the next.
        let access = reopened.or_else(|| chunks::examine(object, costs)).or_else(|| {
            transfers::tiny_requests(object, file, costs, is_ours)
                .filter(|_| !file.in_memory && !is_parallel_write)
        });
        let others = [
            transfers::useless_filter(object, costs),
            transfers::conversion(object, costs),
            transfers::wasted_fill(costs),
        ];
        for suspicion in others.into_iter().chain([access]).flatten() {
            weigh(object.file as usize, Some(&object.path), None, suspicion);
        }
    }
    for (number, (file, costs)) in trace.files.iter().zip(&of_files).enumerate() {
        let suspicions = [
            files::metadata_cache(file, costs, is_ours),
            files::flush_loop(file, costs),
            files::file_reopened(file, costs),
        ];
        suspicions.into_iter().flatten().for_each(|suspicion| weigh(number, None, None, suspicion));
    }
    for ranks::Blame { file, object, rank, suspicion } in ranks::examine(trace) {
        weigh(file, object.map(|object| trace.objects[object].path.as_str()), Some(rank), suspicion);
    }
    findings.sort_by(|a, b| b.seconds.total_cmp(&a.seconds));
    findings
}

/// A size in bytes as a program would spell it, rounded up.
fn size_in_code(bytes: f64) -> String {
    format!("{} << 20", (bytes / f64::from(1 << 20)).ceil().max(1.0))
}

/// The part of `seconds` that moving `bytes` does not account for.
fn overhead(seconds: f64, bytes: f64) -> f64 {
    (seconds - bytes / BYTES_PER_SECOND).max(seconds / 2.0)
}
