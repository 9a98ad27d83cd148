//! The ranks of a team sort their parts into the folder's trace, each doing its share.
//!
//! The trace may hold the events of earlier merges, by this team or others. Its blocks from the time of the
//! first new event on are sorted again with the parts, and those before stay as they are.

mod clocks;
mod header;
mod sort;
mod target;

use std::io;

use h5glass_vfd::{Reduction, Team};
use rustc_hash::FxHashMap;

pub(super) use self::clocks::ClockReading;
use self::clocks::Correction;
use self::sort::{Item, Key};
use self::target::Target;
use super::output::Part;
use super::parallel::Member;
use super::recorder::Shared;
use super::stream::Stream;
use crate::clog2::{Body, FIRST_USER_SOLO_EVENT, Reader, Record};

/// Why a merge stops. All ranks stop together, and one of them has the error.
enum Stop {
    Here(io::Error),
    Elsewhere,
    Team(io::Error),
}

impl From<io::Error> for Stop {
    fn from(error: io::Error) -> Self {
        Self::Team(error)
    }
}

/// Finds the largest of each of `values`, and whether all ranks have succeeded.
fn agree<T, const N: usize>(
    team: &Team,
    result: io::Result<T>,
    values: [u64; N],
) -> Result<(T, [u64; N]), Stop> {
    let failure = if result.is_err() { team.rank() as u64 + 1 } else { 0 };
    let mut all = [&values[..], &[failure]].concat();
    team.reduce(&mut all, Reduction::Max)?;
    match result {
        Ok(value) if all[N] == 0 => Ok((value, std::array::from_fn(|at| all[at]))),
        Err(error) if all[N] == failure => Err(Stop::Here(error)),
        _ => Err(Stop::Elsewhere),
    }
}

pub(super) fn merge(recorder: &Shared, member: &Member, team: &Team) {
    let at_close = ClockReading::take(&recorder.clock, team);
    // Another team may be merging this rank's next or last part, so each takes its stretch of time as it is cut.
    let (part, correction) = {
        let mut output = recorder.output.lock();
        let part = recorder.cut(&mut output);
        let end = part.as_ref().map_or(0.0, |part| part.end);
        let reserve =
            |at_close| Correction::reserve(member.clock_at_open, at_close, end, &mut output.free_from);
        (part, at_close.map(reserve))
    };
    let merged =
        correction.map_err(Stop::Team).and_then(|it| merge_part(recorder, member, team, part.as_ref(), it));
    let warning = match merged {
        Ok(()) => return part.map_or((), Part::discard),
        Err(Stop::Here(error)) => Some(error),
        Err(Stop::Team(error)) if team.rank() == 0 => Some(error),
        Err(_) => None,
    };
    // If this fails too, it is most likely for the reason that one rank is giving.
    _ = part.map(Part::keep);
    warning.iter().for_each(|error| recorder.folder.warn("merge", &recorder.folder.trace(), error));
}

fn merge_part(
    recorder: &Shared,
    member: &Member,
    team: &Team,
    part: Option<&Part>,
    mut correction: Correction,
) -> Result<(), Stop> {
    let rank = member.ranks[team.rank()];
    let (reader, opened) = match part.map(|part| Reader::new(Stream::new(part.file.clone()))).transpose() {
        Ok(reader) => (reader, Ok(())),
        Err(error) => (None, Err(error)),
    };
    let mut events =
        reader.into_iter().flatten().filter(|record| record.as_ref().map_or(true, is_event)).peekable();
    let first = events.peek().map(|first| correction.apply(first.as_ref().map_or(0.0, |first| first.time)));
    let facts =
        [first.map_or(0, |time| !(time as u64)), part.map_or(0, |part| part.threads as u64), rank.into()];
    let ((), [earliest, threads, highest_rank]) = agree(team, opened, facts)?;
    if earliest == 0 {
        return Ok(());
    }

    let earliest = !earliest as i64;
    let mut target = Target::claim(team, &recorder.folder, member.ranks[0], earliest)?;
    let states = part.map_or(&[][..], |part| &part.states);
    let numbers = target.make_room(team, earliest, highest_rank as u32, threads as u32, states)?;
    let own = events.zip(0..).filter_map(|(record, number)| {
        let to_item = |record: Record| {
            let key = Key::of_new(correction.apply(record.time), team.rank(), number);
            Some(Item {
                key,
                record: Record { rank: rank as i32, body: renumber(record.body, &numbers)?, ..record },
            })
        };
        record.map(to_item).transpose()
    });
    target.add(team, rank, own)
}

fn is_event(record: &Record) -> bool {
    matches!(record.body, Body::Bare { .. } | Body::Cargo { .. } | Body::Message { .. })
}

/// None for a state that the trace has no number left for.
fn renumber(mut body: Body, starts: &FxHashMap<i32, i32>) -> Option<Body> {
    if let Body::Bare { event } | Body::Cargo { event, .. } = &mut body
        && *event < FIRST_USER_SOLO_EVENT
    {
        *event = starts.get(&(*event & !1))? | (*event & 1);
    }
    Some(body)
}
