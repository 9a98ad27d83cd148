//! The ranks of a team sort their parts into the folder's trace, each doing its share.
//!
//! The trace may hold the events of earlier merges, by this team or others. Its blocks from the time of the
//! first new event on are sorted again with the parts, and those before stay as they are.

mod clocks;
mod header;
mod run;
mod sort;
mod target;

use std::io;

use h5glass_vfd::{Reduction, Team};

pub(super) use self::clocks::ClockReading;
use self::clocks::Correction;
use self::run::{Origin, Run};
use self::target::{BLOCK, Target, offset, read_block};
use super::lane::What;
use super::output::Part;
use super::parallel::Member;
use super::recorder::Shared;
use super::stream::Stream;
use crate::clog2::encoded::Encoded;
use crate::clog2::{Body, Cargo, Reader, Record};
use crate::schema::State;

/// In a block.
const MOST_SOLO_EVENTS: u64 = BLOCK as u64 / 64;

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
        let (end, records) = part
            .as_ref()
            .map_or((0.0, 0), |part| (part.end, blocks_of(part).unwrap_or(0) * MOST_SOLO_EVENTS));
        let reserve = |at_close| {
            Correction::reserve(member.clock_at_open, at_close, end, records, &mut output.free_from)
        };
        (part, at_close.map(reserve))
    };
    let started = recorder.clock.ticks();
    let merged =
        correction.map_err(Stop::Team).and_then(|it| merge_part(recorder, member, team, part.as_ref(), it));
    // The time would otherwise count as the work of the C function that closes the file.
    recorder.record(|pen| {
        pen.push_at(started, What::Begin(State::Spill.into()), Cargo::default());
        pen.push(What::End(State::Spill.into()), Cargo::default());
    });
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
    let found = part.map(|part| Ok((first_time(part)?, blocks_of(part)?))).transpose();
    let (first, blocks) = found.as_ref().ok().copied().flatten().unwrap_or_default();
    let first = first.map(|time| correction.apply(time, false));
    let facts =
        [first.map_or(0, |time| !(time as u64)), part.map_or(0, |part| part.threads as u64), rank.into()];
    let ((), [earliest, threads, highest_rank]) = agree(team, found.map(drop), facts)?;
    if earliest == 0 {
        return Ok(());
    }

    let earliest = !earliest as i64;
    let mut target = Target::claim(team, &recorder.folder, member.ranks[0], earliest)?;
    let states = part.map_or(&[][..], |part| &part.states);
    let numbers = target.make_room(team, earliest, highest_rank as u32, threads as u32, states)?;
    let mut time = |record: &mut Encoded| {
        if let Some(event) = record.state_event() {
            // The trace may have no number left for a state.
            record.set_event((*numbers.get(event as usize / 2)?)? | (event & 1));
        }
        record.is_event().then(|| {
            record.set_rank(rank as i32);
            correction.apply(record.time(), record.is_solo())
        })
    };
    let run = |block| {
        let bytes = read_block(&*part?.file, offset(block));
        Some(bytes.map(|bytes| Run::new(bytes, Origin::New { rank: team.rank(), block }, &mut time)))
    };
    target.add(team, rank, &mut (0..blocks).map_while(run))
}

fn blocks_of(part: &Part) -> io::Result<u64> {
    Ok(part.file.len()?.saturating_sub(offset(0)) / BLOCK as u64)
}

fn first_time(part: &Part) -> io::Result<Option<f64>> {
    let mut records = Reader::new(Stream::new(part.file.clone()))?;
    Ok(records.find(|record| record.as_ref().map_or(true, is_event)).transpose()?.map(|first| first.time))
}

fn is_event(record: &Record) -> bool {
    matches!(record.body, Body::Bare { .. } | Body::Cargo { .. } | Body::Message { .. })
}
