//! Choosing the requests of one round trip.

use std::ops::Range;

use super::{Prefetch, State};
use crate::{Extent, Flavor, Label};

/// Structures that were written together lie within about this many bytes.
const NEIGHBOURHOOD: u64 = 4 << 10;
/// A shorter request is not worth splitting, and would form a [run](crate::runs) with the next.
const SHORTEST_PIECE: u64 = 1 << 20;

pub(super) struct Plan {
    /// By address. Each starts and ends outside what is held, or where the next does.
    pub requests: Vec<Extent>,
    /// How many of the announcements it settles.
    pub settled: usize,
    /// What it takes from the credit.
    pub charge: u64,
    /// What it fetches since the program seems to go through the file.
    pub guess: Option<Range<u64>>,
}

fn common(range: &Range<u64>, within: &Range<u64>, label: Label) -> Extent {
    let at = range.start.max(within.start);
    Extent { at, len: range.end.min(within.end).saturating_sub(at), label }
}

fn total(extents: &[Extent]) -> u64 {
    extents.iter().map(|extent| extent.len).sum()
}

/// The length of `part`, with the gap that joins it to the last of `wanted`.
fn added_by(part: Extent, wanted: &[Extent], max_gap: u64) -> u64 {
    let joined = wanted.last().map(Extent::end).filter(|&end| end.abs_diff(part.at) <= max_gap);
    part.end().saturating_sub(joined.unwrap_or(part.at))
}

impl Prefetch {
    /// The start of what is `demanded`, which is in order, then what was announced, and then what may come next.
    pub(super) fn plan(
        &self,
        state: &State,
        demanded: impl ExactSizeIterator<Item = Extent>,
        len: u64,
    ) -> Plan {
        let (wave, max_gap, demands) = (self.batch_len(), self.request_cost / 2, demanded.len());
        let is_alone = demands + state.announced.len() == 1;
        let (mut wanted, mut room, mut needed, mut taken) = (Vec::<Extent>::new(), wave, 0, 0usize);
        for extent in demanded.chain(state.announced.values().copied()) {
            if room == 0 {
                break;
            }
            let range = extent.at.min(len)..extent.end().min(extent.at.saturating_add(room)).min(len);
            let padded = match extent.label.flavor {
                _ if is_alone => padded(&range, max_gap, len),
                Flavor::Draw => range.clone(),
                _ => padded(&range, NEIGHBOURHOOD, len),
            };
            for hole in state.held.holes(range.clone()) {
                let part = common(&padded, &hole, extent.label);
                room = room.saturating_sub(added_by(part, &wanted, max_gap));
                needed += common(&range, &hole, extent.label).len;
                wanted.push(part);
            }
            taken += 1;
        }
        let mut requests = merged(wanted, max_gap);
        // A round that is this full gains nothing from guesses, so it earns none.
        let mut charge = if needed >= wave / 2 { Self::credit_for(needed) } else { needed };
        let mut guess = None;
        // A program that has used the bytes before these is going through the file.
        if let Some(&Extent { at, label, .. }) =
            requests.first().filter(|_| needed < wave / 2 && state.credit > 0)
            && let Some(from) = state.held.end_of_used_before(at, max_gap)
        {
            let (before, reach) = (total(&requests), needed + state.credit.unsigned_abs().min(room));
            let ahead = from..from.saturating_add(reach).min(len);
            requests.extend(state.held.holes(ahead.clone()).map(|hole| common(&ahead, &hole, label)));
            requests = merged(requests, max_gap);
            charge += total(&requests) - before;
            guess = Some(ahead);
        }
        Plan { requests: self.side_by_side(requests), settled: taken.saturating_sub(demands), charge, guess }
    }

    /// The requests for the start of `extents`, as far as they are not held.
    pub(super) fn plan_ahead(&self, state: &State, extents: &[Extent], len: u64) -> Vec<Extent> {
        let (mut wanted, mut room, max_gap) = (Vec::<Extent>::new(), self.batch_len(), self.request_cost / 2);
        for extent in extents {
            let range = extent.at.min(len)..extent.end().min(extent.at.saturating_add(room)).min(len);
            for hole in state.held.holes(range.clone()) {
                let part = common(&range, &hole, extent.label);
                room = room.saturating_sub(added_by(part, &wanted, max_gap));
                wanted.push(part);
            }
        }
        self.side_by_side(merged(wanted, max_gap))
    }

    fn side_by_side(&self, requests: Vec<Extent>) -> Vec<Extent> {
        let piece_len = (total(&requests) / self.concurrency as u64).max(SHORTEST_PIECE);
        requests.into_iter().flat_map(|whole| pieces(whole, piece_len)).collect()
    }
}

/// A short range with its neighbourhood, and at least `ahead` bytes from its start.
fn padded(range: &Range<u64>, ahead: u64, len: u64) -> Range<u64> {
    match range.end - range.start < ahead {
        true => range.start.saturating_sub(NEIGHBOURHOOD / 2)..range.start.saturating_add(ahead).min(len),
        false => range.clone(),
    }
}

fn merged(mut extents: Vec<Extent>, max_gap: u64) -> Vec<Extent> {
    extents.sort_by_key(|extent| extent.at);
    extents.dedup_by(|next, last| {
        let is_near = next.at.saturating_sub(last.end()) <= max_gap;
        if is_near {
            last.len = last.len.max(next.end() - last.at);
            last.label.object = last.label.object.filter(|_| last.label.object == next.label.object);
        }
        is_near
    });
    extents
}

/// Cuts an extent into equal parts of `least` bytes or more, which travel side by side.
fn pieces(whole: Extent, least: u64) -> impl Iterator<Item = Extent> {
    let step = whole.len.div_ceil((whole.len / least).max(1));
    (whole.at..whole.end()).step_by(step as usize).map(move |at| Extent {
        at,
        len: step.min(whole.end() - at),
        ..whole
    })
}
