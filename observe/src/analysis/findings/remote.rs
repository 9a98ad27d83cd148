//! Faults in reading files at URLs, where a request costs a round trip and a byte costs bandwidth.

use std::collections::BTreeMap;

use h5glass_vfd::{Cause, Flavor, Url};

use super::{Blame, Fault, Ledger, Suspicion};
use crate::analysis::units::{bytes, count, percent, rate, seconds};
use crate::schema::{Language, State};
use crate::trace::Kind;

/// Opening a file and finding a dataset in it takes about a third as many.
const MANY_ROUNDS: u64 = 30;
/// The time of a round with fewer bytes is that of the way there and back.
const SMALL_ROUND: f64 = 262_144.0;
/// Rounds with more bytes on average are worth their wait.
const FULL_ROUND: f64 = 4_194_304.0;
/// Fetching so many times the bytes that the program gets is a waste,
const WASTEFUL: f64 = 3.0;
/// from this many bytes on.
const LEAST_BYTES: f64 = 8_388_608.0;

/// Requests that were under way together. With counters alone it is `times` requests, which count as a round each.
struct Round {
    /// Whom its first request was for.
    object: usize,
    is_for_elements: bool,
    times: u64,
    requests: u64,
    bytes: f64,
    seconds: f64,
}

/// The requests of a round follow one another in the trace without a pause.
fn rounds(Ledger { trace, .. }: &Ledger, is_remote: &[bool]) -> Vec<Round> {
    let (mut rounds, mut last_of_lane) = (Vec::<Round>::new(), BTreeMap::new());
    for span in &trace.spans {
        let (Kind::Io(io), Some(object)) = (span.kind, span.object.map(|object| object as usize)) else {
            continue;
        };
        if io.state != State::Read || !is_remote[trace.objects[object].file as usize] {
            continue;
        }
        let follows = |&&(_, end): &&(usize, f64)| trace.counted.is_none() && span.start - end < 1e-9;
        let number = last_of_lane.get(&span.lane).filter(follows).map_or(rounds.len(), |last| last.0);
        if number == rounds.len() {
            let is_for_elements = io.flavor == Flavor::Draw && io.cause != Some(Cause::CacheMiss);
            rounds.push(Round {
                object,
                is_for_elements,
                times: span.count,
                requests: 0,
                bytes: 0.0,
                seconds: 0.0,
            });
        }
        let round = &mut rounds[number];
        round.requests = round.requests.saturating_add(span.count);
        (round.bytes, round.seconds) = (round.bytes + io.len as f64, round.seconds + span.own);
        last_of_lane.insert(span.lane, (number, span.end));
    }
    rounds
}

/// The median time of the small rounds, or else the shortest of all.
fn latency(rounds: &[Round]) -> f64 {
    let each = |round: &Round| round.seconds / round.times as f64;
    let mut small =
        Vec::from_iter(rounds.iter().filter(|it| it.bytes <= SMALL_ROUND * it.times as f64).map(each));
    small.sort_by(f64::total_cmp);
    small.get(small.len() / 2).copied().unwrap_or_else(|| rounds.iter().map(each).fold(f64::MAX, f64::min))
}

/// All remote files are taken together, since the sources of a virtual dataset may have few rounds each.
pub(super) fn examine(ledger: &Ledger) -> Vec<Blame> {
    let trace = ledger.trace;
    let is_remote = Vec::from_iter(trace.files.iter().map(|file| Url::parse(&file.path).is_some()));
    let rounds = if is_remote.contains(&true) { rounds(ledger, &is_remote) } else { Vec::new() };
    let sum = |measure: &dyn Fn(&Round) -> f64| rounds.iter().map(measure).sum::<f64>();
    let (latency, trips) = (latency(&rounds), sum(&|it| it.times as f64));
    let (fetched, time) = (sum(&|it| it.bytes), sum(&|it| it.seconds));
    let waiting = sum(&|it| it.seconds.min(latency * it.times as f64));
    // A local file that stores no elements itself may be a virtual view of remote ones.
    let served =
        ledger.files.iter().zip(&is_remote).filter(|&(costs, &remote)| remote || costs.raw_reads.count == 0);
    let delivered = served.map(|(costs, _)| costs.reads.bytes).sum::<f64>();

    // It falls on the object that has most of `measure`, if that is over half, and else on that object's file.
    let blame = |measure: fn(&Round) -> f64, suspect: &dyn Fn(Language) -> Suspicion| {
        let mut shares = BTreeMap::<usize, f64>::new();
        rounds.iter().for_each(|round| *shares.entry(round.object).or_default() += measure(round));
        let (object, most) = shares.into_iter().max_by(|a, b| a.1.total_cmp(&b.1))?;
        let file = trace.objects[object].file as usize;
        let (object, suspicion) =
            ((2.0 * most > sum(&measure)).then_some(object), suspect(trace.files[file].language));
        Some(Blame { file: Some(file), object, rank: None, suspicion })
    };
    let mut blames = Vec::new();
    if trips >= MANY_ROUNDS as f64 && fetched <= FULL_ROUND * trips && waiting >= time / 2.0 {
        let for_elements = sum(&|it| if it.is_for_elements { it.times as f64 } else { 0.0 }) / trips;
        let turns = match trace.counted {
            Some(_) => String::new(),
            None => format!(" in {} rounds, one after another", count(trips as u64)),
        };
        let evidence = format!(
            "{} requests fetched {}{turns}. A round trip took {}, and {} of them were for elements.",
            count(sum(&|it| it.requests as f64) as u64),
            bytes(fetched),
            seconds(latency),
            percent(for_elements)
        );
        let suspect = |language: Language| {
            let (advice, call) = match for_elements > 0.5 {
                true => (
                    "Select all that is needed of a dataset in one call, whose requests go side by side. Or run nearer to the storage.",
                    language.block(false),
                ),
                false => (
                    "List a group before opening its members, so that they are fetched together, and keep files open. \
                     Or run nearer to the storage.",
                    language.list_once(),
                ),
            };
            Suspicion {
                fault: Fault::RoundTrips,
                evidence: evidence.clone(),
                seconds: waiting,
                advice: advice.into(),
                call,
            }
        };
        blames.extend(blame(|round| round.times as f64, &suspect));
    }
    // What a program reads as stored, or only lists, is not delivered as elements.
    if delivered > 0.0 && fetched >= LEAST_BYTES.max(WASTEFUL * delivered) {
        let suspect = |_| {
            Suspicion {
            fault: Fault::RemoteExcess,
            evidence: format!(
                "{} came from remote storage at {}, to give the program {} of elements.",
                bytes(fetched),
                rate(fetched / time),
                bytes(delivered)
            ),
            seconds: (time - waiting) * (1.0 - delivered / fetched),
            advice: "A filtered chunk comes whole, and gaps under 32 KiB come along. Store the dataset in chunks that are \
                     shaped like the reads. If the same bytes come again, raise page_buffer_size or download the file."
                .into(),
            call: String::new(),
        }
        };
        blames.extend(blame(|round| round.bytes, &suspect));
    }
    blames
}
