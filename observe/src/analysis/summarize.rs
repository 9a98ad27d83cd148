//! Adds a trace up.

use std::collections::{BTreeMap, BTreeSet};
use std::time::{Duration, SystemTime};

use h5glass_vfd::Flavor;

use super::positions::positions;
use super::subjects;
use super::summary::*;
use crate::Trace;
use crate::schema::State;
use crate::trace::{Io, Kind, Source};

pub(crate) fn summarize(trace: &Trace) -> Summary {
    let (source, limits) = describe(trace.source);
    let mut summary = Summary {
        source,
        limits,
        problems: trace.problems.clone(),
        events: trace.events,
        ranks: trace.lanes.iter().map(|lane| lane.rank).collect::<BTreeSet<_>>().len() as u64,
        threads: trace.lanes.len() as u64,
        elapsed_seconds: elapsed(trace),
        is_incomplete: !trace.is_complete(),
        positions: positions(trace),
        has_only_counters: trace.counted.is_some(),
        command: trace.command.clone(),
        started: trace.epoch.filter(|&epoch| epoch > 0).map(date),
        hosts: BTreeSet::from_iter(trace.hosts.values().cloned()).into_iter().collect(),
        total: subjects::total(trace),
        by_rank: subjects::ranks(trace),
        files: subjects::files(trace),
        objects: subjects::objects(trace),
        groups: subjects::groups(trace),
        ..Summary::default()
    };
    add_states(trace, &mut summary);
    add_requests(trace, &mut summary);
    add_cache_log(trace, &mut summary);
    summary
}

fn describe(source: Source) -> (&'static str, Option<&'static str>) {
    match source {
        Source::H5glass => ("h5glass", None),
        Source::Mpe => (
            "mpe",
            Some(
                "This CLOG2 file is not from h5glass: it has states, events and messages, but no objects or I/O to diagnose.",
            ),
        ),
        Source::DriverLog => (
            "libhdf5_io_log",
            Some(
                "An I/O log has requests, but no calls, objects, phases or causes. Only tiny requests and metadata that is read again can be diagnosed.",
            ),
        ),
        Source::UntimedDriverLog => (
            "libhdf5_io_log",
            Some(
                "This I/O log has requests, but no calls, objects or causes, and without H5FD_LOG_TIME_IO no times. Only tiny requests and metadata that is read again can be diagnosed.",
            ),
        ),
        Source::CacheLog => (
            "libhdf5_cache_log",
            Some(
                "A cache log has operations and entries, but no hits, misses, I/O or usable times. The bytes of all entries are a cache size that would never evict.",
            ),
        ),
    }
}

fn date(epoch: i64) -> String {
    humantime::format_rfc3339_seconds(SystemTime::UNIX_EPOCH + Duration::from_nanos(epoch as u64)).to_string()
}

fn elapsed(trace: &Trace) -> Option<f64> {
    let (start, end) = trace.extent()?;
    (trace.source != Source::UntimedDriverLog).then_some(end - start)
}

impl Trace {
    /// The ranks in order, and where each lane's is among them.
    pub(crate) fn ranks(&self) -> (Vec<i32>, Vec<usize>) {
        let ranks = Vec::from_iter(self.lanes.iter().map(|lane| lane.rank).collect::<BTreeSet<_>>());
        let places = self.lanes.iter().map(|lane| ranks.partition_point(|&rank| rank < lane.rank)).collect();
        (ranks, places)
    }

    /// The first and the last time.
    pub(crate) fn extent(&self) -> Option<(f64, f64)> {
        if self.counted.is_some() {
            return self.counted;
        }
        let spans = self.spans.iter().map(|span| (span.start, span.end));
        let points = self
            .marks
            .iter()
            .map(|mark| mark.time)
            .chain(self.messages.iter().flat_map(|one| [one.sent.0, one.received.0]));
        spans.chain(points.map(|time| (time, time))).reduce(|all, one| (all.0.min(one.0), all.1.max(one.1)))
    }
}

fn add_states(trace: &Trace, summary: &mut Summary) {
    let [mut phases, mut calls, mut functions, mut states] =
        [(); 4].map(|()| BTreeMap::<&str, (u64, f64)>::new());
    let jobs = trace.jobs();
    for span in &trace.spans {
        let add = |(count, sum): &mut (u64, f64), seconds| {
            (*count, *sum) = (count.saturating_add(span.count), *sum + seconds)
        };
        let name = trace.names[span.name as usize].as_str();
        match span.kind {
            Kind::Call { .. } => add(calls.entry(name).or_default(), span.end - span.start),
            Kind::Function => add(functions.entry(name).or_default(), span.end - span.start),
            Kind::Program => add(states.entry(name).or_default(), span.end - span.start),
            Kind::Phase { state: State::Wait, .. } => summary.wait_seconds += span.own,
            Kind::Spill => summary.spill_seconds += span.own,
            _ => {}
        }
        if let Some(name) = span.phase(&jobs) {
            add(phases.entry(name).or_default(), span.own);
        }
    }
    [summary.phases, summary.calls, summary.functions, summary.states] = [phases, calls, functions, states]
        .map(|table| {
            let row = |(name, (count, seconds)): (&str, _)| StateRow { name: name.into(), count, seconds };
            let mut rows: Vec<_> = table.into_iter().map(row).collect();
            rows.sort_by(|a, b| b.seconds.total_cmp(&a.seconds));
            rows
        });
    for mark in &trace.marks {
        *summary.solo_events.entry(trace.names[mark.name as usize].clone()).or_default() += 1;
    }
    for message in &trace.messages {
        summary.messages.add(message.count, message.bytes, (message.received.0 - message.sent.0).max(0.0));
    }
}

pub(crate) fn flavor_name(flavor: Flavor) -> &'static str {
    match flavor {
        Flavor::Default => "mixed",
        Flavor::Super => "superblock",
        Flavor::BTree => "B-tree",
        Flavor::Draw => "raw data",
        Flavor::GHeap => "global heap",
        Flavor::LHeap => "heap or array block",
        Flavor::OHdr => "header",
    }
}

fn add_requests(trace: &Trace, summary: &mut Summary) {
    let [mut causes, mut flavors] = [(); 2].map(|()| BTreeMap::<&str, [Traffic; 2]>::new());
    let mut sizes = BTreeMap::<u32, [u64; 2]>::new();
    for span in &trace.spans {
        let Kind::Io(io @ Io { state: State::Read | State::Write, .. }) = span.kind else { continue };
        let direction = usize::from(io.state == State::Write);
        flavors.entry(flavor_name(io.flavor)).or_default()[direction].add(span.count, io.len, span.own);
        if let Some(cause) = io.cause {
            causes.entry(cause.name()).or_default()[direction].add(span.count, io.len, span.own);
        }
        let of_size =
            &mut sizes.entry(io.len.div_ceil(span.count).next_power_of_two().ilog2()).or_default()[direction];
        *of_size = of_size.saturating_add(span.count);
    }
    [summary.causes, summary.flavors] = [causes, flavors].map(|table| {
        let mut rows: Vec<_> =
            table.into_iter().map(|(name, [read, written])| TrafficRow { name, read, written }).collect();
        rows.sort_by(|a, b| {
            (b.read.seconds + b.written.seconds).total_cmp(&(a.read.seconds + a.written.seconds))
        });
        rows
    });
    if let (Some(&first), Some(&last)) = (sizes.keys().next(), sizes.keys().last()) {
        summary.request_sizes.extend((first..=last).map(|bits| {
            let [reads, writes] = sizes.get(&bits).copied().unwrap_or_default();
            SizeRow { up_to_bytes: 1 << bits, reads, writes }
        }));
    }
}

fn add_cache_log(trace: &Trace, summary: &mut Summary) {
    let mut structures = BTreeMap::<&str, (BTreeMap<u64, u64>, u64)>::new();
    for line in &trace.cache_log {
        *summary.cache_actions.entry(line.action).or_default() += 1;
        if let (Some(structure), Some(address), Some(size)) = (line.structure, line.address, line.size) {
            let (sizes, protects) = structures.entry(structure).or_default();
            let largest = sizes.entry(address).or_default();
            *largest = size.max(*largest);
            *protects += u64::from(line.action == "protect");
        }
    }
    summary.cache_structures.extend(structures.into_iter().map(|(name, (sizes, protects))| StructureRow {
        name,
        entries: sizes.len() as u64,
        bytes: sizes.into_values().fold(0, u64::saturating_add),
        protects,
    }));
    summary.cache_structures.sort_by_key(|row| std::cmp::Reverse(row.protects));
}
