//! Where the ranks of a job that has not ended were last seen.

use std::collections::BTreeMap;

use super::Position;
use crate::Trace;
use crate::schema::State;
use crate::trace::{Kind, Span};

/// Each thread that is in a call, and each rank that has none.
pub(super) fn positions(trace: &Trace) -> Vec<Position> {
    if trace.is_complete() {
        return Vec::new();
    }
    let (mut stacks, mut last_calls) = (BTreeMap::<u32, Vec<&Span>>::new(), BTreeMap::new());
    for span in &trace.spans {
        match span.kind {
            Kind::Program => {}
            _ if span.is_unfinished => stacks.entry(span.lane).or_default().push(span),
            Kind::Call { .. } => _ = last_calls.insert(trace.lanes[span.lane as usize].rank, span),
            _ => {}
        }
    }
    let name = |span: &Span| trace.names[span.name as usize].clone();
    let at = |rank: i32, span: Option<&Span>| {
        let object = span.and_then(|span| span.object).map(|object| &trace.objects[object as usize]);
        Position {
            rank: rank.max(0) as u64,
            file: object.map(|object| trace.files[object.file as usize].path.clone()),
            object: object.map(|object| object.path.clone()).filter(|path| !path.is_empty()),
            ..Position::default()
        }
    };
    let mut positions = Vec::new();
    for (lane, mut stack) in stacks {
        stack.sort_by_key(|span| span.depth);
        let is_call = |span: &&Span| matches!(span.kind, Kind::Call { .. });
        let (rank, call) = (trace.lanes[lane as usize].rank, stack.iter().copied().find(is_call));
        // Without a call, a spill is the last thing that a flush or a close does.
        if call.is_some() || !stack.iter().any(|span| matches!(span.kind, Kind::Spill)) {
            let inner = stack.iter().rfind(|span| matches!(span.kind, Kind::Phase { .. } | Kind::Io(_)));
            positions.push(Position {
                call: Some(name(stack[0])),
                phase: inner.map(|span| name(span)),
                is_waiting: inner
                    .is_some_and(|span| matches!(span.kind, Kind::Phase { state: State::Wait, .. })),
                seconds: stack[0].duration(),
                ..at(rank, call)
            });
        }
    }
    let mut idle = trace.unended.clone();
    idle.extend(last_calls.keys());
    positions.iter().for_each(|position| _ = idle.remove(&(position.rank as i32)));
    positions.extend(idle.into_iter().map(|rank| {
        let last = last_calls.get(&rank).copied().filter(|_| trace.counted.is_none());
        let since = last.zip(trace.last_heard.get(&rank)).map(|(last, heard)| (heard - last.end).max(0.0));
        let has_ended = !trace.unended.contains(&rank);
        Position { after: last.map(name), has_ended, seconds: since.unwrap_or(0.0), ..at(rank, last) }
    }));
    positions.sort_by_key(|position| position.rank);
    positions
}
