//! What ranks do together that costs too much, and what they do alone that they should do together.

use std::collections::{BTreeMap, BTreeSet};

use super::super::{Fault, Suspicion, overhead};
use super::{Blame, Shared};
use crate::analysis::units::{bytes, count, percent, plural, seconds, shape};
use crate::schema::State;
use crate::trace::{Kind, Role, Span};

/// Shared chunks matter when there are this many,
const LEAST_SHARED: u64 = 4;
/// with this share of the bytes.
const LEAST_SHARED_BYTES: f64 = 0.25;
const SMALL_WRITE: u64 = 4096;
const LEAST_SMALL_WRITES: u64 = 1000;
/// From this many changes of structure on, they are in a loop.
const LOOP: u64 = 100;
/// A change of structure that serves more bytes than this on each rank is worth its cost.
const WORTHWHILE_BYTES: f64 = 262_144.0;

pub(super) fn shared_chunks(file: &Shared, object: usize, spans: &[&Span]) -> Option<Blame> {
    let chunks = file.trace.objects[object].dataset.as_deref().filter(|chunks| !chunks.chunk.is_empty())?;
    let (&rank, &most) = chunks.shared.iter().rev().max_by_key(|&(_, &count)| count)?;
    let shared = chunks.shared.values().fold(0, |sum: u64, &count| sum.saturating_add(count));
    let writes = file.sum(spans, |span| match span.kind {
        Kind::Call { read: 0, written, role: Role::Collective | Role::Independent, .. } => {
            Some((written, span.duration()))
        }
        _ => None,
    });
    let writes = writes.total();
    let share = (shared as f64 * chunks.bytes_of(&chunks.chunk) / writes.bytes).min(1.0);
    if shared < LEAST_SHARED || share < LEAST_SHARED_BYTES {
        return None;
    }
    let needed = spans
        .iter()
        .filter(|span| matches!(span.kind, Kind::Io(_) | Kind::Phase { state: State::Encode, .. }));
    let seconds = (writes.seconds - needed.map(|span| span.own).sum::<f64>()) * share;
    let language = file.facts.language;
    let selection = shape(&language.axes(&chunks.usual_box(true)?));
    let evidence = format!(
        "{} chunks with {} of the bytes were written by several ranks, which had to send their elements to one owner. \
         Rank {rank} owned {}. Ranks select boxes of {selection}, and chunks are {}.",
        count(shared),
        percent(share),
        count(most),
        shape(&language.axes(&chunks.chunk)),
    );
    let (advice, call) = match chunks.dividing_selections() {
        Some(sides) => {
            ("Create the dataset with chunks that divide each rank's box.", language.chunk(&sides))
        }
        None => (
            "Split the dataset among the ranks at the boundaries of its chunks.",
            language.split_at_multiple(chunks.chunk[0]),
        ),
    };
    let suspicion = Suspicion { fault: Fault::SharedChunks, evidence, seconds, advice: advice.into(), call };
    Some(file.blame(object, rank, suspicion))
}

pub(super) fn small_writes(file: &Shared, object: usize, spans: &[&Span]) -> Option<Blame> {
    let calls = file.sum(spans, |span| match span.kind {
        Kind::Call { written: written @ 1.., role: Role::Independent, .. } => Some((written, span.busy)),
        _ => None,
    });
    // All ranks must make each collective call.
    let is_in_step = calls.0.len() as u64 == file.facts.team
        && calls.0.values().map(|sum| sum.count).collect::<BTreeSet<_>>().len() == 1;
    let calls = calls.total();
    let ranks = file.sum(spans, |span| {
        span.raw_write().filter(|io| io.len / span.count < SMALL_WRITE).map(|io| (io.len, span.own))
    });
    let (small, (rank, most)) = (ranks.total(), ranks.most(|sum| sum.count as f64)?);
    // A filtered chunk is one request however well it compresses.
    let is_filtered =
        file.trace.objects[object].dataset.as_ref().is_some_and(|chunks| !chunks.filters.is_empty());
    if small.count < LEAST_SMALL_WRITES || calls.bytes < small.bytes / 2.0 || is_filtered {
        return None;
    }
    let evidence = format!(
        "{} independent calls made {} writes of {} on average, {} of them on rank {rank}.",
        count(calls.count),
        count(small.count),
        bytes(small.mean_bytes()),
        count(most.count),
    );
    // A C program also builds a selection for each call.
    let around: f64 =
        spans.iter().filter(|span| matches!(span.kind, Kind::Function)).map(|span| span.own).sum();
    let (language, is_scattered) = (file.facts.language, small.count / 2 > calls.count);
    let (advice, call) = match (is_scattered, is_in_step) {
        (true, true) => (
            "Write collectively, so that the ranks join their pieces into long requests.",
            language.collective(),
        ),
        (true, false) => (
            "Give each rank whole rows. The ranks make different numbers of calls, so those cannot be collective as they are.",
            language.even_split("rows"),
        ),
        (false, _) => {
            ("Gather each rank's elements in memory, and write them in one call.", language.block(true))
        }
    };
    let suspicion = Suspicion {
        fault: Fault::SmallIndependentWrites,
        evidence,
        seconds: overhead(calls.seconds + around, calls.bytes),
        advice: advice.into(),
        call,
    };
    Some(file.blame(object, rank, suspicion))
}

pub(super) fn fallback(file: &Shared, object: usize, spans: &[&Span]) -> Option<Blame> {
    let reason = file.trace.objects[object].fallback.as_deref()?;
    let ranks =
        file.sum(spans, |span| span.role().filter(|it| it.0 == Role::FellBack).map(|it| (it.1, span.busy)));
    let (calls, (rank, most)) = (ranks.total(), ranks.most(|sum| sum.bytes)?);
    let requests = spans
        .iter()
        .filter(|span| matches!(span.kind, Kind::Io(_)))
        .map(|span| span.count)
        .fold(0, u64::saturating_add);
    let evidence = format!(
        "The dataset has {reason}, so each rank moved its part of {} by itself, with {} in all. Rank {rank} moved {}.",
        bytes(calls.bytes),
        plural(requests, "request"),
        bytes(most.bytes),
    );
    let suspicion = Suspicion {
        fault: Fault::CollectiveFallback,
        evidence,
        seconds: overhead(calls.seconds, calls.bytes),
        advice: "Keep its elements in the file itself, contiguous or in chunks, with a type of fixed size."
            .into(),
        call: file.facts.language.contiguous(),
    };
    Some(file.blame(object, rank, suspicion))
}

pub(super) fn metadata(file: &Shared) -> Option<Blame> {
    let name = |span: &Span| file.trace.names[span.name as usize].as_str();
    let is_change = |span: &&Span| {
        matches!(span.role(), Some((Role::Metadata, _)))
            && !matches!(name(span), "create_file" | "open_file" | "flush" | "close_file")
    };
    let spans = || file.spans.values().flatten().copied();
    let changes: Vec<_> = spans().filter(is_change).collect();
    let all = file.sum(&changes, |span| Some((0, span.duration()))).total();
    let moved: f64 = spans().filter_map(Span::role).map(|(_, bytes)| bytes as f64).sum();
    let (calls, each) = (all.count / file.facts.ranks.max(1), moved / all.count as f64);
    if calls < LOOP || each > WORTHWHILE_BYTES {
        return None;
    }
    let mut kinds = BTreeMap::<_, (u64, BTreeMap<_, u64>)>::new();
    for span in &changes {
        let (count, objects) = kinds.entry(name(span)).or_default();
        *count = count.saturating_add(span.count);
        let own = objects.entry(span.object).or_default();
        *own = own.saturating_add(span.count);
    }
    let (&usual, (usual_count, objects)) = kinds.iter().max_by_key(|(_, (count, _))| count)?;
    let (&object, _) = objects.iter().rev().max_by_key(|&(_, count)| count)?;
    let (rank, most) = file.sum(&changes, |span| Some((0, span.busy))).most(|sum| sum.seconds)?;
    let evidence = format!(
        "All ranks met for {} changes of structure, one for every {} that a rank moved. {} were calls of {usual}, on {}. \
         Rank {rank} worked longest in them, for {}.",
        count(calls),
        bytes(each),
        count(usual_count / file.facts.ranks.max(1)),
        if objects.len() > 1 { "this object and others" } else { "this object" },
        seconds(most.seconds),
    );
    let (advice, call) = match usual {
        "resize" => (
            "Grow the dataset in large steps, and shrink it to fit at the end.",
            file.facts.language.grow_ahead(),
        ),
        _ => (
            "Keep the steps or the ranks along an axis of one dataset, in place of an object or an attribute for each.",
            file.facts.language.one_dataset(&["steps", "size", "count"]),
        ),
    };
    let suspicion = Suspicion {
        fault: Fault::CollectiveMetadata,
        evidence,
        seconds: all.seconds,
        advice: advice.into(),
        call,
    };
    Some(file.blame(object? as usize, rank, suspicion))
}
