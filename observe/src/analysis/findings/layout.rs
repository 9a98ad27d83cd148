//! Far more bytes or requests than the elements that were delivered, because of how those are laid out.

use super::chunks::{cache_advice, cure_by_cache};
use super::habits::Habit;
use super::{Case, Fault, Suspicion, overhead};
use crate::analysis::calls::Job;
use crate::analysis::units::{bytes, count, plural, shape};
use crate::schema::{ChunkUse, SELECTION_AXES};

/// Passing this many times the delivered bytes through filters is a fault,
const FILTERED_WASTE: f64 = 3.0;
/// and so is moving this many times as many without filters,
const PLAIN_WASTE: f64 = 6.0;
/// or making this many tiny requests.
const LEAST_TINY_REQUESTS: u64 = 1000;
/// Fewer wasted bytes than this show no pattern.
const LEAST_WASTED_BYTES: f64 = 4.0 * 1_048_576.0;
/// Other chunks are worth the change if they divide the cost by this,
const LEAST_GAIN: f64 = 3.0;
/// and multiply that of the other direction by no more than this.
const MOST_HARM: f64 = 2.0;
/// A writer may be asked for a cache this large, to fill chunks that suit the readers.
const WRITERS_CACHE: f64 = (256 << 20) as f64;

/// What to do, and by how much that divides the cost.
struct Cure {
    gain: f64,
    advice: String,
    call: String,
}

/// One direction of a dataset.
#[derive(Clone, Copy)]
struct Flow<'a> {
    case: Case<'a>,
    is_write: bool,
    usual: &'a Habit,
    habits: &'a [Habit],
}

pub(super) fn examine(case: Case, is_write: bool) -> Option<Suspicion> {
    let Case { dataset, costs, .. } = case;
    let (calls, asked) = (costs.calls(is_write), costs.asked[usize::from(is_write)]);
    let tiny = if is_write { costs.tiny_writes } else { costs.tiny_reads };
    let handled = match (dataset.filters.is_empty(), is_write) {
        (true, _) => asked.bytes,
        (false, true) => costs.encode.bytes,
        (false, false) => dataset.uses[ChunkUse::Load as usize] as f64 * dataset.bytes_of(&dataset.chunk),
    };
    let least = if dataset.filters.is_empty() { PLAIN_WASTE } else { FILTERED_WASTE };
    let is_wasteful = handled >= least * calls.bytes && handled >= LEAST_WASTED_BYTES;
    let is_scattered =
        dataset.filters.is_empty() && tiny.count >= LEAST_TINY_REQUESTS.max(calls.count.saturating_mul(4));
    // The rule on small independent writes speaks for the ranks.
    let is_for_ranks = is_write && case.file.team > 1 && dataset.filters.is_empty();
    if !(is_wasteful || is_scattered) || is_for_ranks {
        return None;
    }
    if dataset.shape.is_empty() || dataset.shape.len() > SELECTION_AXES {
        return is_scattered.then(|| super::transfers::tiny_requests(tiny, case.file.language, is_write));
    }
    let habits = &dataset.habits(is_write);
    let flow = Flow { case, is_write, usual: habits.first()?, habits };
    match dataset.filters.is_empty() {
        true => flow.unfiltered(is_wasteful),
        false => flow.filtered(handled),
    }
}

/// The advice and the code of the cure that gains more, with the other as a second way.
fn better(chunks: Option<Cure>, blocks: Option<Cure>) -> Option<(String, String)> {
    let mut cures = Vec::from_iter(chunks.into_iter().chain(blocks));
    cures.sort_by(|a, b| a.gain.total_cmp(&b.gain));
    let Cure { mut advice, call, .. } = cures.pop()?;
    if let Some(other) = cures.pop() {
        advice +=
            &format!(" Another way: {} That is `{}`.", other.advice, other.call.replace('\n', "` and `"));
    }
    Some((advice, call))
}

impl Flow<'_> {
    fn layout(self) -> String {
        let Case { dataset, file, .. } = self.case;
        let shape = |sides: &[u64]| shape(&file.language.axes(sides));
        let stored = match &dataset.chunk[..] {
            [] => format!("the dataset of {} is contiguous", shape(&dataset.shape)),
            chunk => format!("chunks are {} ({})", shape(chunk), bytes(dataset.bytes_of(chunk))),
        };
        format!(
            "{} select boxes of {}, and {stored}.",
            if self.is_write { "Writes" } else { "Reads" },
            shape(&self.usual.sides)
        )
    }

    fn filtered(self, handled: f64) -> Option<Suspicion> {
        let (Self { case, is_write, .. }, Case { dataset, costs, file_costs, .. }) = (self, self.case);
        let (miss, delivered) =
            (if is_write { ChunkUse::Modify } else { ChunkUse::Load }, costs.calls(is_write).bytes);
        let misses = dataset.uses[miss as usize];
        // Each flush stores the chunks that are being filled, whatever their shape.
        if is_write
            && misses < costs.encode.count / 2
            && file_costs.job(Job::Flush).count >= 2 * super::files::LOOP
        {
            return None;
        }
        let (cache, shaped) = (cure_by_cache(dataset, miss), self.better_chunks());
        // A cache for most of the dataset would only hide that its chunks lie the wrong way.
        let by_cache = cache.filter(|&needed| is_write || needed <= dataset.size() / 2.0 || shaped.is_none());
        let (fault, (mut advice, call)) = match (by_cache, shaped) {
            (Some(needed), _) => (Fault::ChunkCache, cache_advice(case, needed)),
            (None, shaped) => (Fault::ChunkShape, better(shaped, self.in_blocks(handled))?),
        };
        if let Some(needed) = cache.filter(|_| by_cache.is_none()) {
            advice += &format!(
                " If the file must stay as it is, `{}` avoids most of the decoding.",
                cache_advice(case, needed).1
            );
        }
        let (waste, layout) = (handled / delivered, self.layout());
        let (fault, evidence, at_stake) = match is_write {
            true => (
                if misses >= costs.encode.count / 2 { Fault::ReadModifyWrite } else { fault },
                format!(
                    "{layout} To write {}, chunks were encoded {} times, {} times after reading them back: {}, {waste:.0} times as much.",
                    bytes(delivered),
                    count(costs.encode.count),
                    count(misses),
                    bytes(handled),
                ),
                costs.seconds_of(true).max(costs.chunk_seconds() - costs.seconds_of(false)),
            ),
            false => (
                fault,
                format!(
                    "{layout} To read {}, {} decoded a chunk {} times: {}, {waste:.0} times as much.",
                    bytes(delivered),
                    plural(costs.reads.count, "call"),
                    count(misses),
                    bytes(handled),
                ),
                costs.seconds_of(false),
            ),
        };
        Some(Suspicion { fault, evidence, seconds: at_stake * (1.0 - 1.0 / waste), advice, call })
    }

    fn unfiltered(self, is_wasteful: bool) -> Option<Suspicion> {
        let Case { dataset, costs, .. } = self.case;
        let (calls, asked) = (costs.calls(self.is_write), costs.asked[usize::from(self.is_write)]);
        // One pass that skips little is as quick as the dataset allows, and whole chunks can only be too small.
        let is_one_pass = asked.bytes < 2.0 * dataset.size() && asked.bytes < 5.0 * PLAIN_WASTE * calls.bytes;
        let takes_whole_chunks = !dataset.chunk.is_empty()
            && dataset.chunk.iter().zip(&self.usual.sides).all(|(chunk, side)| chunk <= side);
        if (is_wasteful && is_one_pass) || takes_whole_chunks {
            return None;
        }
        // A request costs about as much as a page.
        let (advice, call) =
            better(self.better_chunks(), self.in_blocks(asked.bytes + 4096.0 * asked.count as f64))?;
        let fault = match (dataset.chunk.is_empty(), is_wasteful) {
            (false, _) => Fault::ChunkShape,
            (true, true) => Fault::AcrossLayout,
            (true, false) => Fault::TinyRequests,
        };
        let evidence = format!(
            "{} To {} {}, {} calls made {} requests of {} on average, {} in all.",
            self.layout(),
            if self.is_write { "write" } else { "read" },
            bytes(calls.bytes),
            count(calls.count),
            count(asked.count),
            bytes(asked.mean_bytes()),
            bytes(asked.bytes),
        );
        Some(Suspicion {
            fault,
            evidence,
            seconds: overhead(costs.seconds_of(self.is_write), calls.bytes),
            advice,
            call,
        })
    }

    /// It helps if more was `handled` than the whole dataset.
    fn in_blocks(self, handled: f64) -> Option<Cure> {
        let unit = if self.case.dataset.chunk.is_empty() { "rows" } else { "chunks" };
        let advice = match self.is_write {
            true => format!("Gather the elements in memory, and write blocks of whole {unit}."),
            false => format!("Read blocks of whole {unit}, and pick the elements from those in memory."),
        };
        let gain = handled / self.case.dataset.size();
        (gain >= 2.0).then(|| Cure { gain, advice, call: self.case.file.language.block(self.is_write) })
    }

    /// Chunks that make this direction much quicker, and the other not much slower.
    fn better_chunks(self) -> Option<Cure> {
        let (Self { is_write, habits, .. }, Case { dataset, costs, file, file_costs, .. }) =
            (self, self.case);
        let mut others = dataset.habits(!is_write);
        let is_presumed = others.is_empty() && !is_write;
        others.extend(is_presumed.then(|| dataset.presumed_writer()));
        let total = |habits: &[Habit], is_write, chunk: &[u64], cache| {
            habits.iter().map(|habit| dataset.cost(habit, is_write, chunk, cache)).sum::<f64>()
        };
        // Chunks cannot wait in a cache that is emptied after every few writes, or that ranks do not have.
        let emptied = file_costs.job(Job::Flush).count.max(file.opens).max(costs.job(Job::Open).count);
        let can_wait =
            file.team <= 1 && (costs.writes.count == 0 || emptied < (costs.writes.count / 8).max(3));
        let (present, cache) = match dataset.chunk.is_empty() {
            true => (Vec::from_iter(dataset.shape.iter().map(|&dim| dim.max(1))), f64::from(8 << 20)),
            false => (dataset.chunk.clone(), dataset.cache_bytes as f64),
        };
        let cache = if can_wait { cache } else { 0.0 };
        let present_cache = if dataset.chunk.is_empty() { 0.0 } else { cache };
        let now = match is_write || dataset.filters.is_empty() {
            true => total(habits, is_write, &present, present_cache),
            false => dataset.uses[ChunkUse::Load as usize] as f64 * dataset.cost_of_decoding(&present),
        };
        let allowed = MOST_HARM * total(&others, !is_write, &present, present_cache);
        let weight = if is_presumed { 0.1 } else { 1.0 };
        let search = |cache| {
            let found = dataset.cheapest_chunk(&[habits, &others].concat(), |chunk| {
                let other = total(&others, !is_write, chunk, cache);
                if other <= allowed {
                    total(habits, is_write, chunk, cache) + weight * other
                } else {
                    f64::INFINITY
                }
            });
            found
                .map(|(chunk, _)| (now / total(habits, is_write, &chunk, cache), chunk))
                .filter(|it| it.0 >= LEAST_GAIN)
        };
        let plain = search(cache);
        let least = plain.as_ref().map_or(0.0, |(gain, _)| LEAST_GAIN * gain);
        let roomy = (can_wait && !is_write && !is_presumed)
            .then(|| search(WRITERS_CACHE))
            .flatten()
            .filter(|it| it.0 >= least);
        let (gain, chunk) = roomy.as_ref().or(plain.as_ref())?;

        let mut call = file.language.chunk(chunk);
        let mut advice = format!(
            "Create the dataset with chunks that suit these {}",
            if is_write { "writes" } else { "reads" }
        );
        advice += match (others.is_empty(), is_presumed) {
            (true, _) => ".",
            (_, true) => {
                ". The trace does not show its writer: these still suit one that follows the present layout."
            }
            _ => " and its other calls too.",
        };
        if let Some(writer) = others.first().filter(|_| roomy.is_some()) {
            let needed = dataset.touched(writer, chunk) * dataset.bytes_of(chunk);
            advice += &format!(
                " The writer needs a chunk cache of {} to fill them, and is very slow without.",
                bytes(needed)
            );
            call = format!("{}\n{call}", file.language.chunk_cache(needed));
        }
        Some(Cure { gain: *gain, advice, call })
    }
}
