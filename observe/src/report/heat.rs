//! What each rank was doing when: for the page's heat map, and as maps of characters for a terminal.

use std::fmt::{self, Formatter};

use crate::Trace;
use crate::analysis::units::seconds;
use crate::schema::State;
use crate::trace::{Kind, Span};

const COLUMNS: usize = 72;
/// More ranks than this share rows.
const MOST_ROWS: usize = 16;
const SHADES: [char; 5] = ['·', '░', '▒', '▓', '█'];

/// The page's script knows these by their numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Activity {
    Outside,
    Work,
    Io,
    Wait,
}

/// Each span, with what its thread was doing around it and what it does in it.
pub(super) fn activities(trace: &Trace) -> impl Iterator<Item = (&Span, [Activity; 2])> {
    // Going backwards, a span comes after those around it.
    let mut stacks = vec![Vec::new(); trace.lanes.len()];
    trace.spans.iter().rev().map(move |span| {
        let own = match span.kind {
            Kind::Program | Kind::Spill => Activity::Outside,
            Kind::Phase { state: State::Wait, .. } => Activity::Wait,
            Kind::Io(_) => Activity::Io,
            Kind::Call { .. } | Kind::Function | Kind::Phase { .. } => Activity::Work,
        };
        let stack = &mut stacks[span.lane as usize];
        stack.resize(span.depth as usize, Activity::Outside);
        let around = stack.last().copied().unwrap_or(Activity::Outside);
        stack.push(own);
        (span, [around, own])
    })
}

pub(super) fn write_maps(trace: &Trace, f: &mut Formatter<'_>) -> fmt::Result {
    let Some((start, end)) = trace.extent().filter(|(start, end)| start < end) else { return Ok(()) };
    let ((ranks, rank_of_lane), width) = (trace.ranks(), (end - start) / COLUMNS as f64);
    let per_row = ranks.len().div_ceil(MOST_ROWS);
    let maps = [("Working", &[Activity::Work, Activity::Io][..]), ("Waiting", &[Activity::Wait])];
    for (title, shown) in maps {
        let mut rows = vec![[0.0; COLUMNS]; ranks.len().div_ceil(per_row)];
        for (span, [around, own]) in activities(trace) {
            let sign = f64::from(i8::from(shown.contains(&own)) - i8::from(shown.contains(&around)));
            let (from, to) = ((span.start - start) / width, (span.end - start) / width);
            let cells = rows[rank_of_lane[span.lane as usize] / per_row].iter_mut().enumerate();
            for (column, cell) in cells.take(to as usize + 1).skip(from as usize) {
                *cell += sign * (to.min(column as f64 + 1.0) - from.max(column as f64));
            }
        }
        writeln!(
            f,
            "\n{title}, by rank over {} ({} never, {} all the time)",
            seconds(end - start),
            SHADES[0],
            SHADES[4]
        )?;
        for (row, ranks) in rows.iter().zip(ranks.chunks(per_row)) {
            let shade = |cell: &f64| SHADES[((cell / ranks.len() as f64 * 4.0 - 0.1).ceil() as usize).min(4)];
            let name = match ranks {
                [first, .., last] => format!("{first}-{last}"),
                _ => ranks[0].to_string(),
            };
            writeln!(f, "  {name:>11}  {}", row.iter().map(shade).collect::<String>())?;
        }
    }
    Ok(())
}
