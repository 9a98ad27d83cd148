//! Adds a trace up by file, object, set of like objects and rank.

use rustc_hash::FxHashMap;

use super::summary::*;
use crate::Trace;
use crate::schema::{ChunkUse, Language, State};
use crate::trace::{Asked, Dataset, Io, Kind, Message, Role, Source, Span};

/// A [`Usage`] that is being added up.
#[derive(Clone, Default)]
struct Meter {
    usage: Usage,
    lanes: FxHashMap<u32, Times>,
}

#[derive(Clone, Copy, Default)]
struct Times {
    reading: f64,
    writing: f64,
    all: f64,
}

fn add(sum: &mut u64, more: u64) {
    *sum = sum.saturating_add(more);
}

impl Meter {
    fn add(&mut self, span: &Span) {
        let (usage, times, count) = (&mut self.usage, self.lanes.entry(span.lane).or_default(), span.count);
        usage.seconds += if span.kind.is_work() { span.own } else { 0.0 };
        times.all += if matches!(span.kind, Kind::Spill | Kind::Program) { 0.0 } else { span.own };
        match span.kind {
            Kind::Call { read, written, role, .. } => {
                add(&mut usage.calls, count);
                add(&mut usage.user_bytes_read, read);
                add(&mut usage.user_bytes_written, written);
                match role {
                    Role::Collective => add(&mut usage.collective_calls, count),
                    Role::Independent | Role::FellBack => add(&mut usage.independent_calls, count),
                    Role::Local | Role::Metadata => {}
                }
                times.reading += if read > 0 { span.duration() } else { 0.0 };
                times.writing += if written > 0 { span.duration() } else { 0.0 };
            }
            Kind::Io(io @ Io { state: State::Read | State::Write, .. }) => {
                if io.state == State::Read { &mut usage.read } else { &mut usage.written }
                    .add(count, io.len, span.own);
                add(&mut usage.sequential_requests, count * u64::from(io.is_sequential));
                add(&mut usage.aligned_requests, count * u64::from(io.is_aligned));
            }
            Kind::Phase { state: State::Encode | State::Decode, bytes, stored } => {
                add(&mut usage.filtered_bytes, bytes);
                add(&mut usage.filtered_bytes_stored, stored);
            }
            _ => {}
        }
    }

    fn add_asked(&mut self, &Asked { io, count, .. }: &Asked) {
        let Usage { asked_read, asked_written, .. } = &mut self.usage;
        if io.state == State::Read { asked_read } else { asked_written }.add(count, io.len, 0.0);
    }

    fn finish(self) -> Usage {
        let rate = |bytes: u64, time: fn(&Times) -> f64| {
            let longest = self.lanes.values().map(time).fold(0.0, f64::max);
            (bytes > 0 && longest > 0.0).then(|| bytes as f64 / longest)
        };
        // What a call writes may reach the file only when that is flushed or closed.
        let writing = |it: &Times| if it.writing > 0.0 { it.writing.max(it.all - it.reading) } else { 0.0 };
        let (read_rate, write_rate) =
            (rate(self.usage.user_bytes_read, |it| it.reading), rate(self.usage.user_bytes_written, writing));
        Usage { read_rate, write_rate, ..self.usage }
    }
}

/// The usage of each of `count` things, where `pick` says whose a lane's work on an object is.
fn usages(trace: &Trace, count: usize, pick: impl Fn(u32, Option<u32>) -> Option<usize>) -> Vec<Usage> {
    let mut meters = vec![Meter::default(); count];
    for span in &trace.spans {
        pick(span.lane, span.object).into_iter().for_each(|at| meters[at].add(span));
    }
    for asked in &trace.asked {
        pick(asked.lane, Some(asked.object)).into_iter().for_each(|at| meters[at].add_asked(asked));
    }
    meters.into_iter().map(Meter::finish).collect()
}

pub(super) fn total(trace: &Trace) -> Usage {
    usages(trace, 1, |_, _| Some(0)).remove(0)
}

fn by_time<T>(mut rows: Vec<T>, usage: fn(&T) -> &Usage) -> Vec<T> {
    rows.sort_by(|a, b| usage(b).seconds.total_cmp(&usage(a).seconds));
    rows
}

pub(super) fn files(trace: &Trace) -> Vec<FileRow> {
    let usages =
        usages(trace, trace.files.len(), |_, object| Some(trace.objects[object? as usize].file as usize));
    let rows = trace.files.iter().zip(usages).map(|(file, usage)| FileRow {
        path: file.path.clone(),
        file_system: Some(file.file_system.clone()).filter(|kind| !kind.is_empty()),
        hints: file.hints.clone(),
        language: Language::ALL[file.language as usize].1,
        opens: file.opens,
        usage,
        metadata_cache: CacheUse::new(file.cache_hits, file.cache_misses, file.cache_capacity),
    });
    by_time(rows.collect(), |row| &row.usage)
}

pub(super) fn objects(trace: &Trace) -> Vec<ObjectRow> {
    let usages = usages(trace, trace.objects.len(), |_, object| Some(object? as usize));
    let rows = trace.objects.iter().zip(usages).map(|(object, usage)| ObjectRow {
        file: trace.files[object.file as usize].path.clone(),
        path: object.path.clone(),
        compression_ratio: usage.compression_ratio(),
        usage,
        ..object.dataset.as_deref().map(dataset_row).unwrap_or_default()
    });
    let (mut rows, jobs) = (Vec::from_iter(rows), trace.jobs());
    for span in &trace.spans {
        if let Some((object, phase)) = span.object.zip(span.phase(&jobs)) {
            *rows[object as usize].phases.entry(phase).or_default() += span.own;
        }
    }
    by_time(rows, |row| &row.usage)
}

impl Usage {
    pub(crate) fn compression_ratio(&self) -> Option<f64> {
        (self.filtered_bytes_stored > 0)
            .then(|| self.filtered_bytes as f64 / self.filtered_bytes_stored as f64)
    }
}

fn dataset_row(dataset: &Dataset) -> ObjectRow {
    let [hits, loads, changes] =
        [ChunkUse::Hit, ChunkUse::Load, ChunkUse::Modify].map(|how| dataset.uses[how as usize]);
    ObjectRow {
        shape: dataset.shape.clone(),
        chunk: dataset.chunk.clone(),
        filters: dataset.filters.iter().map(|(_, name)| name.clone()).collect(),
        level: Some(dataset.level).filter(|&level| level != 0),
        chunk_cache: CacheUse::new(hits, loads.saturating_add(changes), dataset.cache_bytes),
        ..ObjectRow::default()
    }
}

/// The numbers in a name, and the runs of other characters.
fn pieces(name: &str) -> impl Iterator<Item = &[u8]> {
    let mut rest = name.as_bytes();
    std::iter::from_fn(move || {
        let len = match rest.strip_prefix(b"0x") {
            Some(digits) => 2 + digits.iter().take_while(|byte| byte.is_ascii_hexdigit()).count(),
            None => rest.chunk_by(|a, b| a.is_ascii_digit() == b.is_ascii_digit()).next()?.len(),
        };
        rest.split_off(..len)
    })
}

fn joined<'a>(pieces: impl Iterator<Item = &'a [u8]>) -> String {
    String::from_utf8_lossy(&Vec::from_iter(pieces).concat()).into_owned()
}

/// The same for names that differ only in their numbers.
pub(crate) fn like_name(name: &str) -> String {
    joined(pieces(name).map(|piece| if piece[0].is_ascii_digit() { b"#" } else { piece }))
}

/// Of two like names, or of one and an earlier result.
fn common_name(known: &str, other: &str) -> String {
    // A `#` would join the text around it, so until the end it is a number that no name has.
    joined(pieces(known).zip(pieces(other)).map(|(a, b)| if a == b { a } else { DIFFERS.as_bytes() }))
}

const DIFFERS: &str = "0000000000000000000000000000000000000000";

pub(super) fn groups(trace: &Trace) -> Vec<GroupRow> {
    let (mut rows, mut numbers) = (Vec::<GroupRow>::new(), FxHashMap::default());
    let like_files = Vec::from_iter(trace.files.iter().map(|file| like_name(&file.path)));
    let group_of = Vec::from_iter(trace.objects.iter().map(|object| {
        let (file, path) = (&trace.files[object.file as usize].path, &object.path);
        let number =
            *numbers.entry((&like_files[object.file as usize], like_name(path))).or_insert(rows.len());
        match rows.get_mut(number) {
            Some(row) => (row.file, row.path) = (common_name(&row.file, file), common_name(&row.path, path)),
            None => rows.push(GroupRow { file: file.clone(), path: path.clone(), ..GroupRow::default() }),
        }
        rows[number].members += 1;
        number
    }));
    let usages = usages(trace, rows.len(), |_, object| Some(group_of[object? as usize]));
    let rows = rows.into_iter().zip(usages).filter(|(row, _)| row.members > 1).map(|(row, usage)| {
        let [file, path] = [&row.file, &row.path].map(|name| name.replace(DIFFERS, "#"));
        GroupRow { file, path, usage, ..row }
    });
    by_time(rows.collect(), |row| &row.usage)
}

pub(super) fn ranks(trace: &Trace) -> Vec<RankRow> {
    let (ranks, row_of_lane) = trace.ranks();
    if trace.source != Source::H5glass || ranks.len() < 2 {
        return Vec::new();
    }
    let usages = usages(trace, ranks.len(), |lane, _| Some(row_of_lane[lane as usize]));
    let mut rows = Vec::from_iter(ranks.iter().zip(usages).map(|(rank, usage)| RankRow {
        rank: (*rank).max(0) as u64,
        host: trace.hosts.get(rank).cloned(),
        usage,
        ..RankRow::default()
    }));
    for span in trace.spans.iter().filter(|span| matches!(span.kind, Kind::Phase { state: State::Wait, .. }))
    {
        rows[row_of_lane[span.lane as usize]].wait_seconds += span.own;
    }
    for &Message { sent, received, bytes, count } in &trace.messages {
        let seconds = (received.0 - sent.0).max(0.0);
        rows[row_of_lane[sent.1 as usize]].sent.add(count, bytes, seconds);
        rows[row_of_lane[received.1 as usize]].received.add(count, bytes, seconds);
    }
    rows
}

#[test]
fn names_that_differ_in_numbers_are_alike() {
    assert_eq!(like_name("/run17/512x512/(object at 0x12ad0)"), "/run#/#x#/(object at #)");
}
