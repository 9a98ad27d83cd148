//! Faults in the size of chunks, and what their cache could have saved.

use rustc_hash::FxHashSet;

use super::files::LOOP;
use super::reuse::needed_capacities;
use super::shapes::volume;
use super::{Case, Fault, Suspicion, overhead};
use crate::analysis::calls::Job;
use crate::analysis::units::{bytes, count, shape};
use crate::schema::ChunkUse;
use crate::trace::Dataset;

const TINY_CHUNK_BYTES: f64 = 4096.0;
const LEAST_TINY_CHUNKS: f64 = 1000.0;
/// A larger cache is no advice to give without knowing the machine.
const LARGEST_CACHE: f64 = (1_u64 << 30) as f64;

/// The bytes of a cache that would avoid most misses of this kind, if there is such a cache.
pub(super) fn cure_by_cache(dataset: &Dataset, miss: ChunkUse) -> Option<f64> {
    let needed = needed_capacities(&dataset.touches, miss);
    let cache = *needed.get(needed.len() * 9 / 10)? as f64 * dataset.bytes_of(&dataset.chunk);
    let is_most = needed.len() as f64 >= dataset.uses[miss as usize] as f64 * 2.0 / 3.0;
    (is_most && cache > dataset.cache_bytes as f64 && cache <= LARGEST_CACHE).then_some(cache)
}

pub(super) fn cache_advice(case: Case, needed: f64) -> (String, String) {
    let advice = format!(
        "The access returns to {} of chunks, and the cache holds {}. Give it more.",
        bytes(needed),
        bytes(case.dataset.cache_bytes as f64)
    );
    (advice, case.file.language.chunk_cache(needed))
}

/// The decoding or encoding that one handle, kept open, would have saved.
#[derive(Default)]
pub(super) struct Reloads {
    pub seconds: f64,
    /// Whether that is most of it.
    pub is_the_cause: bool,
}

pub(super) fn reloads(case: Case) -> Reloads {
    let decoding = decoded_again(case);
    encoded_again(case).filter(|encoding| encoding.seconds > decoding.seconds).unwrap_or(decoding)
}

/// The last handle stores the chunk that is being filled.
fn encoded_again(Case { costs, file, .. }: Case) -> Option<Reloads> {
    let (drops, share) = (costs.job(Job::Close), 1.0 - costs.writes.bytes / costs.encode.bytes);
    (drops.count / file.ranks.max(1) >= LOOP && drops.count >= costs.encode.count / 2 && share >= 0.5)
        .then_some(Reloads { seconds: share * drops.seconds, is_the_cause: true })
}

fn decoded_again(Case { dataset, costs, file, .. }: Case) -> Reloads {
    let lives = dataset.touches.iter().filter(|touch| touch.is_none()).count() as u64;
    if dataset.filters.is_empty() || lives / file.ranks.max(1) < LOOP {
        return Reloads::default();
    }
    let joined = Vec::from_iter(dataset.touches.iter().copied().filter(Option::is_some));
    // A cache that is not switched off keeps one chunk, however large.
    let fitting = (dataset.cache_bytes as f64 / dataset.bytes_of(&dataset.chunk)) as u64;
    let room = fitting.max(dataset.cache_bytes.min(1));
    let kinds = [ChunkUse::Load, ChunkUse::Modify];
    let saved =
        kinds.map(|miss| needed_capacities(&joined, miss).partition_point(|&needed| needed <= room) as f64);
    let share = (saved[0] + saved[1])
        / kinds.map(|miss| dataset.uses[miss as usize] as f64).iter().sum::<f64>().max(1.0);
    // Storing each chunk once was needed in any case.
    let seconds = (costs.chunk_seconds() - costs.needed()).max(0.0).min(share * costs.chunk_seconds());
    Reloads { seconds, is_the_cause: share >= 0.5 }
}

/// Calls that each take a few elements from many chunks, all of which are cached.
pub(super) fn slivers(Case { dataset, costs, file, .. }: Case, is_write: bool) -> Option<Suspicion> {
    const LEAST_VISITS: f64 = 10_000.0;
    const SLIVER_BYTES: f64 = 64.0;
    let (calls, visits) = (costs.calls(is_write), dataset.uses[ChunkUse::Hit as usize] as f64);
    let misses: f64 = dataset.uses[1..].iter().map(|&uses| uses as f64).sum();
    if visits < LEAST_VISITS.max(16.0 * misses).max(16.0 * costs.transfers().count as f64)
        || costs.transfers().bytes > SLIVER_BYTES * visits
        || calls.count <= costs.transfers().count / 2
    {
        return None;
    }
    Some(Suspicion {
        fault: Fault::AcrossLayout,
        evidence: format!(
            "Calls select boxes of {}, and chunks are {}. The chunks stay cached, but {} calls came back to one {} times, \
             for {} each time.",
            shape(&file.language.axes(&dataset.usual_box(is_write)?)),
            shape(&file.language.axes(&dataset.chunk)),
            count(calls.count),
            count(visits as u64),
            bytes(calls.bytes / visits),
        ),
        seconds: overhead(costs.copying, calls.bytes),
        advice: match is_write {
            true => "Gather the elements in memory, and write blocks of whole chunks.",
            false => "Read blocks of whole chunks, and pick the elements from those in memory.",
        }
        .into(),
        call: file.language.block(is_write),
    })
}

pub(super) fn tiny(Case { dataset, costs, file, .. }: Case) -> Option<Suspicion> {
    let (transfers, chunk_bytes) = (costs.transfers(), dataset.bytes_of(&dataset.chunk));
    let misses: f64 = dataset.uses[1..].iter().map(|&uses| uses as f64).sum();
    if dataset.chunk.is_empty() || chunk_bytes >= TINY_CHUNK_BYTES || misses < LEAST_TINY_CHUNKS {
        return None;
    }
    let all = volume(&dataset.shape) / volume(&dataset.chunk);
    let distinct = match FxHashSet::from_iter(dataset.touches.iter().flatten().map(|touch| touch.0)).len() {
        0 => misses.min(all),
        known => known as f64,
    };
    let larger = dataset.enlarged_for(&dataset.usual_box(costs.writes.count >= costs.reads.count)?);
    // Tiny chunks suit a program that picks a few of them at random.
    let has_many_per_call = misses >= 8.0 * transfers.count as f64;
    let is_bulk = has_many_per_call || distinct >= 0.9 * all;
    if distinct < LEAST_TINY_CHUNKS || !is_bulk || dataset.bytes_of(&larger) < 8.0 * chunk_bytes {
        return None;
    }
    let upkeep = match has_many_per_call {
        true => costs.seconds - costs.convert.seconds,
        false => costs.chunk_seconds() + costs.index.seconds,
    };
    Some(Suspicion {
        fault: Fault::TinyChunks,
        evidence: format!(
            "Chunks are {} ({}). Moving {} took {} of them, each with its own index entry and request.",
            shape(&file.language.axes(&dataset.chunk)),
            bytes(chunk_bytes),
            bytes(transfers.bytes),
            count(misses as u64)
        ),
        seconds: overhead(upkeep, transfers.bytes),
        advice: format!("Create the dataset with chunks of {}.", bytes(dataset.bytes_of(&larger))),
        call: file.language.chunk(&larger),
    })
}

/// A chunk is stored whole, however little of it the dataset covers.
pub(super) fn oversized(Case { dataset, costs, file, .. }: Case) -> Option<Suspicion> {
    const LEAST_BYTES: f64 = 262_144.0;
    const PADDING: f64 = 8.0;
    let (chunk_bytes, size) = (dataset.bytes_of(&dataset.chunk), dataset.size().max(costs.writes.bytes));
    let handled = (costs.encode + costs.decode).bytes.max((costs.raw_writes + costs.fill).bytes);
    if dataset.chunk.is_empty() || chunk_bytes.min(handled) < LEAST_BYTES.max(PADDING * size) {
        return None;
    }
    let fitted =
        Vec::from_iter(dataset.chunk.iter().zip(&dataset.shape).map(|(&side, &dim)| side.min(dim).max(1)));
    Some(Suspicion {
        fault: Fault::OversizedChunks,
        evidence: format!(
            "The dataset has {}, and a chunk of {} has {}.",
            bytes(size),
            shape(&file.language.axes(&dataset.chunk)),
            bytes(chunk_bytes)
        ),
        seconds: (costs.chunk_seconds() + costs.fill.seconds + costs.copying) * (1.0 - size / chunk_bytes),
        advice: "Unless it is going to grow that much, create it with chunks of its own size.".into(),
        call: file.language.chunk(&fitted),
    })
}
