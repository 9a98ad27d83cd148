//! Adds a trace up.

use std::collections::{BTreeMap, BTreeSet};

use h5glass_vfd::Flavor;

use super::summary::*;
use crate::Trace;
use crate::schema::{ChunkUse, State};
use crate::trace::{Asked, Chunks, Io, Kind, Message, Source, Span};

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
        ..Summary::default()
    };
    add_subjects(trace, &mut summary);
    add_ranks(trace, &mut summary);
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
        let spans = self.spans.iter().map(|span| (span.start, span.end));
        let points = self
            .marks
            .iter()
            .map(|mark| mark.time)
            .chain(self.messages.iter().flat_map(|one| [one.sent.0, one.received.0]));
        spans.chain(points.map(|time| (time, time))).reduce(|all, one| (all.0.min(one.0), all.1.max(one.1)))
    }
}

impl Usage {
    fn add(&mut self, span: &Span) {
        self.seconds += if span.kind.is_work() { span.own } else { 0.0 };
        match span.kind {
            Kind::Call { read, written, .. } => {
                self.calls += 1;
                self.user_bytes_read = self.user_bytes_read.saturating_add(read);
                self.user_bytes_written = self.user_bytes_written.saturating_add(written);
            }
            Kind::Io(Io { state: State::Read, len, .. }) => self.read.add(len, span.own),
            Kind::Io(Io { state: State::Write, len, .. }) => self.written.add(len, span.own),
            _ => {}
        }
    }

    fn add_asked(&mut self, io: Io) {
        if io.state == State::Read { &mut self.asked_read } else { &mut self.asked_written }.add(io.len, 0.0);
    }
}

fn phase_name(span: &Span) -> Option<&'static str> {
    match span.kind {
        _ if !span.kind.is_work() => None,
        Kind::Phase { state, .. } | Kind::Io(Io { state, .. }) => Some(state.definition().name),
        _ => Some("other"),
    }
}

fn add_subjects(trace: &Trace, summary: &mut Summary) {
    summary.files.extend(trace.files.iter().map(|file| FileRow {
        path: file.path.clone(),
        opens: file.opens,
        usage: Usage::default(),
        metadata_cache: CacheUse::new(file.cache_hits, file.cache_misses, file.cache_capacity),
    }));
    summary.objects.extend(trace.objects.iter().map(|object| {
        let (file, path) = (trace.files[object.file as usize].path.clone(), object.path.clone());
        ObjectRow { file, path, ..object.chunks.as_deref().map(chunked_row).unwrap_or_default() }
    }));
    for span in &trace.spans {
        summary.total.add(span);
        let Some(object) = span.object.map(|object| object as usize) else { continue };
        summary.files[trace.objects[object].file as usize].usage.add(span);
        summary.objects[object].usage.add(span);
        if let Some(name) = phase_name(span) {
            *summary.objects[object].phases.entry(name).or_default() += span.own;
        }
    }
    for &Asked { object, io, .. } in &trace.asked {
        summary.total.add_asked(io);
        summary.files[trace.objects[object as usize].file as usize].usage.add_asked(io);
        summary.objects[object as usize].usage.add_asked(io);
    }
    summary.files.sort_by(|a, b| b.usage.seconds.total_cmp(&a.usage.seconds));
    summary.objects.sort_by(|a, b| b.usage.seconds.total_cmp(&a.usage.seconds));
}

fn add_ranks(trace: &Trace, summary: &mut Summary) {
    if trace.source != Source::H5glass || summary.ranks < 2 {
        return;
    }
    let (ranks, row_of_lane) = trace.ranks();
    let rows = &mut summary.by_rank;
    rows.extend(ranks.iter().map(|&rank| RankRow { rank: rank.max(0) as u64, ..RankRow::default() }));
    for span in &trace.spans {
        let row = &mut rows[row_of_lane[span.lane as usize]];
        row.usage.add(span);
        if let Kind::Phase { state: State::Wait, .. } = span.kind {
            row.wait_seconds += span.own;
        }
    }
    trace.asked.iter().for_each(|asked| rows[row_of_lane[asked.lane as usize]].usage.add_asked(asked.io));
    for Message { sent, received, bytes } in &trace.messages {
        let seconds = (received.0 - sent.0).max(0.0);
        rows[row_of_lane[sent.1 as usize]].sent.add(*bytes, seconds);
        rows[row_of_lane[received.1 as usize]].received.add(*bytes, seconds);
    }
}

fn chunked_row(chunks: &Chunks) -> ObjectRow {
    let count = |uses: &[ChunkUse]| {
        chunks.touches.iter().flatten().filter(|(_, how)| uses.contains(how)).count() as u64
    };
    ObjectRow {
        shape: chunks.shape.clone(),
        chunk: chunks.chunk.clone(),
        filters: chunks.filters.iter().map(|(_, name)| name.clone()).collect(),
        chunk_cache: CacheUse::new(
            count(&[ChunkUse::Hit]),
            count(&[ChunkUse::Load, ChunkUse::Modify]),
            chunks.cache_bytes,
        ),
        ..ObjectRow::default()
    }
}

fn add_states(trace: &Trace, summary: &mut Summary) {
    let [mut phases, mut calls, mut states] = [(); 3].map(|()| BTreeMap::<&str, (u64, f64)>::new());
    let add = |(count, sum): &mut (u64, f64), seconds| (*count, *sum) = (*count + 1, *sum + seconds);
    for span in &trace.spans {
        let name = trace.names[span.name as usize].as_str();
        match span.kind {
            Kind::Call { .. } => add(calls.entry(name).or_default(), span.end - span.start),
            Kind::Program => add(states.entry(name).or_default(), span.end - span.start),
            Kind::Phase { state: State::Wait, .. } => summary.wait_seconds += span.own,
            Kind::Spill => summary.spill_seconds += span.own,
            _ => {}
        }
        if let Some(name) = phase_name(span) {
            add(phases.entry(name).or_default(), span.own);
        }
    }
    [summary.phases, summary.calls, summary.states] = [phases, calls, states].map(|table| {
        let row = |(name, (count, seconds)): (&str, _)| StateRow { name: name.into(), count, seconds };
        let mut rows: Vec<_> = table.into_iter().map(row).collect();
        rows.sort_by(|a, b| b.seconds.total_cmp(&a.seconds));
        rows
    });
    for mark in &trace.marks {
        *summary.solo_events.entry(trace.names[mark.name as usize].clone()).or_default() += 1;
    }
    for message in &trace.messages {
        summary.messages.add(message.bytes, (message.received.0 - message.sent.0).max(0.0));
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
        flavors.entry(flavor_name(io.flavor)).or_default()[direction].add(io.len, span.own);
        if let Some(cause) = io.cause {
            causes.entry(cause.name()).or_default()[direction].add(io.len, span.own);
        }
        sizes.entry(io.len.next_power_of_two().ilog2()).or_default()[direction] += 1;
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
