//! Faults in the shape and size of chunks, and in their cache.

use rustc_hash::FxHashSet;

use super::costs::Costs;
use super::reuse::needed_capacities;
use super::shapes::{chunk_call, volume};
use super::{Fault, Suspicion, overhead, size_in_code};
use crate::analysis::units::{bytes, count, shape};
use crate::schema::ChunkUse;
use crate::trace::{Chunks, Object};

/// Fewer decoded chunks than this show no pattern.
const LEAST_LOADS: u64 = 16;
/// The same for chunks of which only a part moves.
const LEAST_TOUCHES: u64 = 1000;
/// Handling this many times the bytes that the program asked for is a fault.
const WASTE: f64 = 3.0;
const TINY_CHUNK_BYTES: f64 = 4096.0;
/// A larger cache is no advice to give without knowing the machine.
const LARGEST_CACHE: f64 = (1_u64 << 30) as f64;

struct Dataset<'a> {
    chunks: &'a Chunks,
    costs: &'a Costs,
    chunk_bytes: f64,
    selection: Vec<u64>,
}

/// The first fault that explains how the dataset's chunks were used.
pub(super) fn examine(object: &Object, costs: &Costs) -> Option<Suspicion> {
    let chunks =
        object.chunks.as_deref().filter(|chunks| !chunks.chunk.is_empty() && costs.transfers().count > 0)?;
    let dataset = Dataset {
        chunks,
        costs,
        chunk_bytes: chunks.bytes_of(&chunks.chunk),
        selection: chunks.usual_selection()?,
    };
    dataset
        .rewritten()
        .or_else(|| dataset.decoded_again())
        .or_else(|| dataset.misshapen())
        .or_else(|| dataset.tiny())
}

impl Dataset<'_> {
    fn touches(&self, how: ChunkUse) -> u64 {
        self.chunks.touches.iter().flatten().filter(|touch| touch.1 == how).count() as u64
    }

    fn misses(&self) -> u64 {
        self.chunks.touches.iter().flatten().count() as u64 - self.touches(ChunkUse::Hit)
    }

    fn distinct(&self) -> u64 {
        self.chunks.touches.iter().flatten().map(|touch| touch.0).collect::<FxHashSet<_>>().len() as u64
    }

    /// The bytes of a cache that would avoid most misses of this kind, if there is such a cache.
    fn cure_by_cache(&self, miss: ChunkUse) -> Option<f64> {
        let needed = needed_capacities(&self.chunks.touches, miss);
        let cache = *needed.get(needed.len() * 9 / 10)? as f64 * self.chunk_bytes;
        let is_most = needed.len() as u64 * 3 >= self.touches(miss) * 2;
        (is_most && cache > self.chunks.cache_bytes as f64 && cache <= LARGEST_CACHE).then_some(cache)
    }

    fn layout(&self) -> String {
        let (selection, chunk) = (shape(&self.selection), shape(&self.chunks.chunk));
        format!("Calls select boxes of {selection}, and chunks are {chunk} ({}).", bytes(self.chunk_bytes))
    }

    fn cache_advice(&self, needed: f64) -> (String, String) {
        let advice = format!(
            "The access returns to {} of chunks, and the cache holds {}. Give it more.",
            bytes(needed),
            bytes(self.chunks.cache_bytes as f64)
        );
        (advice, cache_call(needed))
    }

    fn rewritten(&self) -> Option<Suspicion> {
        let (rewrites, written) = (self.touches(ChunkUse::Modify), self.costs.writes.bytes);
        let waste = rewrites as f64 * self.chunk_bytes / written;
        if rewrites < LEAST_LOADS || waste < WASTE {
            return None;
        }
        let (advice, call) = match self.cure_by_cache(ChunkUse::Modify) {
            Some(needed) => self.cache_advice(needed),
            None => {
                let advice = "Write whole chunks, or create the dataset with chunks that one write fills.";
                (advice.into(), chunk_call(&self.chunks.fitted_to(&self.selection)))
            }
        };
        let evidence = format!(
            "{} times a chunk was read, decoded, changed and encoded again: {} of chunks to write {}. {}",
            count(rewrites),
            bytes(rewrites as f64 * self.chunk_bytes),
            bytes(written),
            self.layout()
        );
        let seconds = self.costs.chunk_seconds() * (1.0 - 1.0 / waste);
        Some(Suspicion { fault: Fault::ReadModifyWrite, evidence, seconds, advice, call })
    }

    fn decoded_again(&self) -> Option<Suspicion> {
        let loads = self.touches(ChunkUse::Load);
        let decoded = loads as f64 * self.chunk_bytes;
        if loads < LEAST_LOADS || decoded < WASTE * self.costs.reads.bytes {
            return None;
        }
        let needed = self.cure_by_cache(ChunkUse::Load)?;
        // A cache for most of the dataset would only hide that its chunks lie the wrong way.
        if needed > self.chunks.bytes_of(&self.chunks.shape) / 2.0
            && self.chunks.is_crosswise(&self.selection)
        {
            return self.misshapen().or_else(|| Some(self.small_cache(loads, needed)));
        }
        Some(self.small_cache(loads, needed))
    }

    fn small_cache(&self, loads: u64, needed: f64) -> Suspicion {
        let (distinct, (advice, call)) = (self.distinct().min(loads), self.cache_advice(needed));
        let evidence = format!(
            "{} chunks were decoded {} times: {} to read {}. {}",
            count(distinct),
            count(loads),
            bytes(loads as f64 * self.chunk_bytes),
            bytes(self.costs.reads.bytes),
            self.layout()
        );
        let repeated = needed_capacities(&self.chunks.touches, ChunkUse::Load).len() as f64 / loads as f64;
        let seconds = (self.costs.decode + self.costs.raw_reads).seconds * repeated;
        Suspicion { fault: Fault::ChunkCache, evidence, seconds, advice, call }
    }

    fn misshapen(&self) -> Option<Suspicion> {
        let (loads, is_filtered) = (self.touches(ChunkUse::Load), !self.chunks.filters.is_empty());
        // Part of an unfiltered chunk can move alone, so there it is only the number of chunks that costs.
        let (touched, transfers, is_costly) = match is_filtered {
            true => (loads, self.costs.reads, loads >= LEAST_LOADS),
            false => (
                self.misses(),
                self.costs.transfers(),
                self.misses() >= LEAST_TOUCHES && self.chunks.is_crosswise(&self.selection),
            ),
        };
        let waste = touched as f64 * self.chunk_bytes / transfers.bytes;
        let fitted = self.chunks.fitted_to(&self.selection);
        let waste_if_fitted = self.chunks.bytes_to_cover(&self.selection, &fitted) / transfers.mean_bytes();
        if !(is_costly && waste >= WASTE && waste >= WASTE * waste_if_fitted) {
            return None;
        }
        let evidence = format!(
            "{} To move {}, {} calls went through {} chunks that hold {}, {waste:.0} times as much.",
            self.layout(),
            bytes(transfers.bytes),
            count(transfers.count),
            count(touched),
            bytes(touched as f64 * self.chunk_bytes),
        );
        let mut advice = String::from("Create the dataset with chunks shaped like the access.");
        if let Some(needed) = self.cure_by_cache(ChunkUse::Load) {
            advice +=
                &format!(" If it must stay as it is, {} avoids most of the decoding.", cache_call(needed));
        }
        let at_stake =
            if is_filtered { (self.costs.decode + self.costs.raw_reads).seconds } else { self.costs.seconds };
        let seconds = at_stake * (1.0 - waste_if_fitted / waste);
        Some(Suspicion { fault: Fault::ChunkShape, evidence, seconds, advice, call: chunk_call(&fitted) })
    }

    fn tiny(&self) -> Option<Suspicion> {
        let (transfers, larger) = (self.costs.transfers(), self.chunks.enlarged_for(&self.selection));
        // Tiny chunks suit a program that picks a few of them at random.
        let is_bulk = self.misses() >= 8 * transfers.count
            || self.distinct() as f64 * volume(&self.chunks.chunk) >= 0.9 * volume(&self.chunks.shape);
        let can_grow = self.chunks.bytes_of(&larger) >= 8.0 * self.chunk_bytes;
        if !(self.chunk_bytes < TINY_CHUNK_BYTES && self.distinct() >= LEAST_TOUCHES && is_bulk && can_grow) {
            return None;
        }
        Some(Suspicion {
            fault: Fault::TinyChunks,
            evidence: format!(
                "{} Moving {} took {} chunks, each with its own index entry and request.",
                self.layout(),
                bytes(transfers.bytes),
                count(self.misses())
            ),
            seconds: overhead(self.costs.seconds - self.costs.convert.seconds, transfers.bytes),
            advice: format!("Create the dataset with chunks of {}.", bytes(self.chunks.bytes_of(&larger))),
            call: chunk_call(&larger),
        })
    }
}

fn cache_call(needed: f64) -> String {
    format!("File::with_options().with_fapl(|p| p.chunk_cache(8191, {}, 0.75))", size_in_code(needed * 1.25))
}
