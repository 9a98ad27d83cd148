//! Ranks that could move their elements at the same time, and do so one after another.

use super::super::{Fault, Suspicion};
use super::{Blame, Shared};
use crate::analysis::units::{count, percent, seconds};
use crate::trace::{Role, Span};

/// Shorter transfers than this miss each other by chance.
const LEAST_SECONDS: f64 = 0.02;
/// Ranks take turns if the time in which they overlap is below this share of theirs,
const MOST_OVERLAP: f64 = 0.1;
/// and the turns fill this share of the time from the first to the last.
const LEAST_DENSITY: f64 = 0.3;

/// Calls of one rank, with none of another's between them.
struct Turn {
    rank: i32,
    start: f64,
    end: f64,
}

pub(super) fn examine(file: &Shared) -> Option<Blame> {
    let is_alone = |span: &&Span| {
        span.role().is_some_and(|(role, bytes)| bytes > 0 && matches!(role, Role::Local | Role::Independent))
    };
    let mut calls = Vec::from_iter(file.spans.values().flatten().copied().filter(is_alone));
    calls.sort_by(|a, b| a.start.total_cmp(&b.start));
    let same_rank = |a: &&Span, b: &&Span| file.rank(a) == file.rank(b);
    let turns = Vec::from_iter(calls.chunk_by(same_rank).map(|calls| Turn {
        rank: file.rank(calls[0]),
        start: calls[0].start,
        end: calls.iter().map(|call| call.end).fold(f64::MIN, f64::max),
    }));
    let (mut covered, mut reached) = (0.0, turns.first()?.start);
    for turn in &turns {
        covered += (turn.end - turn.start.max(reached)).max(0.0);
        reached = reached.max(turn.end);
    }
    let by_rank = file.sum(&calls, |span| Some((span.role()?.1, span.duration())));
    let (all, ranks, (_, most)) = (by_rank.total(), by_rank.0.len(), by_rank.most(|sum| sum.bytes)?);
    let in_turns: f64 = turns.iter().map(|turn| turn.end - turn.start).sum();
    // Ranks that share cores also alternate, but in no order.
    let in_order = turns.windows(2).filter(|pair| pair[1].rank == pair[0].rank + 1).count();
    let is_orderly = in_order as f64 >= 0.9 * (turns.len() - turns.len().div_ceil(ranks)) as f64;
    let is_even = ranks > 1 && most.bytes <= 1.5 * all.bytes / ranks as f64;
    let is_apart = in_turns - covered <= MOST_OVERLAP * in_turns
        && covered >= LEAST_DENSITY * (reached - turns[0].start);
    if !(is_orderly && is_even && is_apart) || all.seconds < LEAST_SECONDS.max(LEAST_DENSITY * covered) {
        return None;
    }
    let (language, is_shared) = (file.facts.language, file.facts.team > 1);
    let suspicion = Suspicion {
        fault: Fault::Turns,
        evidence: format!(
            "{ranks} ranks moved their elements in {} turns, one rank after another, which took {}. They overlapped for {} of that.",
            count(turns.len() as u64),
            seconds(covered),
            percent(1.0 - covered / in_turns),
        ),
        seconds: covered * (ranks - 1) as f64,
        advice: match is_shared {
            true => "Remove the barriers or messages that order them: ranks may move different elements at the same time.",
            false => "Open the file with all ranks together, and let them move their elements at the same time.",
        }
        .into(),
        call: if is_shared { language.block(true) } else { language.shared_file() },
    };
    let object = calls.iter().max_by(|a, b| a.duration().total_cmp(&b.duration()))?.object?;
    Some(Blame { rank: None, ..file.blame(object as usize, 0, suspicion) })
}
