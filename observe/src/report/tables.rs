//! The summary as sentences and tables, which the text and the page share.

use serde::Serialize;

use crate::Finding;
use crate::analysis::units::{bytes, count, percent, plural, seconds, shape};
use crate::analysis::{CacheUse, ObjectRow, RankRow, StateRow, Summary, Traffic, TrafficRow, Usage};

/// What is shown, and for a number what it sorts by.
#[derive(Serialize)]
pub(super) struct Cell(pub String, pub Option<f64>);

#[derive(Serialize)]
pub(super) struct Table {
    pub title: &'static str,
    pub columns: Vec<&'static str>,
    pub rows: Vec<Vec<Cell>>,
    /// How many more rows there are.
    pub omitted: usize,
}

fn words(text: impl Into<String>) -> Cell {
    Cell(text.into(), None)
}

fn number(value: u64) -> Cell {
    Cell(count(value), Some(value as f64))
}

fn size(value: u64) -> Cell {
    Cell(bytes(value as f64), Some(value as f64))
}

fn time(value: f64) -> Cell {
    Cell(seconds(value), Some(value))
}

fn share(value: Option<f64>) -> Cell {
    Cell(value.map_or("-".into(), percent), Some(value.unwrap_or(-1.0)))
}

fn hit_rate(cache: &Option<CacheUse>) -> Cell {
    share(cache.as_ref().map(|cache| cache.hit_rate))
}

impl Finding {
    pub(super) fn place(&self) -> String {
        let place =
            self.object.as_ref().map_or(self.file.clone(), |object| format!("{object} in {}", self.file));
        place + &self.rank.map(|rank| format!(", rank {rank}")).unwrap_or_default()
    }

    /// None if the source has no times.
    pub(super) fn stake(&self) -> Option<String> {
        (self.seconds > 0.0).then(|| {
            format!("{} at stake, {} of the library's time", seconds(self.seconds), percent(self.share))
        })
    }
}

impl Summary {
    pub(super) fn overview(&self) -> Vec<String> {
        let mut first = plural(self.events, "event");
        if let Some(elapsed) = self.elapsed_seconds {
            first += &format!(
                " in {}, on {} and {}",
                seconds(elapsed),
                plural(self.ranks, "rank"),
                plural(self.threads, "thread")
            );
        }
        let mut lines = vec![first + "."];
        if self.total.seconds > 0.0 {
            let spill = format!(", and writing the trace took {}", seconds(self.spill_seconds));
            let spill = if self.spill_seconds > 0.0 { &spill } else { "" };
            lines.push(format!(
                "The library worked for {}, summed over threads{spill}.",
                seconds(self.total.seconds)
            ));
        }
        if self.wait_seconds > 0.01 * self.total.seconds {
            let others = if self.by_rank.is_empty() { "threads" } else { "ranks or threads" };
            lines.push(format!("Calls also waited {} for other {others}.", seconds(self.wait_seconds)));
        }
        let traffic = |traffic: &Traffic, noun| {
            format!("{} in {}", bytes(traffic.bytes as f64), plural(traffic.requests, noun))
        };
        if !self.files.is_empty() {
            lines.push(format!(
                "The driver moved {} and {}.",
                traffic(&self.total.read, "read"),
                traffic(&self.total.written, "write")
            ));
        }
        let Usage { read, written, asked_read, asked_written, .. } = &self.total;
        if (asked_read.requests, asked_written.requests) != (read.requests, written.requests) {
            lines.push(format!(
                "Before read-ahead and gathering, the engine asked for {} and {}.",
                traffic(asked_read, "read"),
                traffic(asked_written, "write")
            ));
        }
        if self.messages.requests > 0 {
            lines.push(format!("The ranks exchanged {}.", traffic(&self.messages, "message")));
        }
        lines.extend(self.limits.map(String::from));
        lines
    }

    /// Whether the source is one that could have findings.
    pub(super) fn is_diagnosable(&self) -> bool {
        !self.files.is_empty()
    }

    /// The tables that have rows, each cut to `most_rows`.
    pub(super) fn tables(&self, most_rows: usize) -> Vec<Table> {
        let mut tables = Tables { tables: Vec::new(), most_rows };
        self.add_ranks(&mut tables);
        self.add_subjects(&mut tables);
        let state = |row: &StateRow| vec![words(&row.name), number(row.count), time(row.seconds)];
        let phase = |row: &StateRow| {
            let part = (self.total.seconds > 0.0).then(|| row.seconds / self.total.seconds);
            state(row).into_iter().chain([share(part)]).collect()
        };
        tables.add("Phases", &["Phase", "Count", "Time", "Share"], self.phases.iter(), phase);
        let traffic = |TrafficRow { name, read, written }: &TrafficRow| {
            let both = [read, written].into_iter().flat_map(|one| [number(one.requests), size(one.bytes)]);
            [words(name.replace("read_modify_write", "read-modify-write").replace('_', " "))]
                .into_iter()
                .chain(both)
                .chain([time(read.seconds + written.seconds)])
                .collect()
        };
        tables.add(
            "I/O by cause",
            &["Cause", "Reads", "Read", "Writes", "Written", "Time"],
            self.causes.iter(),
            traffic,
        );
        tables.add(
            "I/O by flavor",
            &["Flavor", "Reads", "Read", "Writes", "Written", "Time"],
            self.flavors.iter(),
            traffic,
        );
        tables.add("API calls", &["Call", "Count", "Time"], self.calls.iter(), state);
        tables.add("The program's states", &["State", "Count", "Time"], self.states.iter(), state);
        tables.add("The program's events", &["Event", "Count"], self.solo_events.iter(), |(name, &count)| {
            vec![words(name), number(count)]
        });
        tables.add("Cache operations", &["Action", "Count"], self.cache_actions.iter(), |(&name, &count)| {
            vec![words(name), number(count)]
        });
        tables.add(
            "Cache entries",
            &["Structure", "Entries", "Bytes", "Protects"],
            self.cache_structures.iter(),
            |row| vec![words(row.name), number(row.entries), size(row.bytes), number(row.protects)],
        );
        tables.tables
    }

    fn add_ranks(&self, tables: &mut Tables) {
        let mut rows: Vec<_> = self.by_rank.iter().collect();
        let is_cut = rows.len() > tables.most_rows;
        if is_cut {
            rows.sort_by(|a, b| a.wait_seconds.total_cmp(&b.wait_seconds));
        }
        let title = if is_cut { "The ranks that waited least" } else { "Ranks" };
        let columns = ["Rank", "Work", "Waiting", "Calls", "Elements", "Read", "Written", "Sent", "Received"];
        tables.add(
            title,
            &columns,
            rows.into_iter(),
            |RankRow { rank, usage, wait_seconds, sent, received }| {
                let elements = usage.user_bytes_read.saturating_add(usage.user_bytes_written);
                let sizes =
                    [elements, usage.read.bytes, usage.written.bytes, sent.bytes, received.bytes].map(size);
                let rank = Cell(rank.to_string(), Some(*rank as f64));
                [rank, time(usage.seconds), time(*wait_seconds), number(usage.calls)]
                    .into_iter()
                    .chain(sizes)
                    .collect()
            },
        );
    }

    fn add_subjects(&self, tables: &mut Tables) {
        if self.source != "h5glass" {
            return;
        }
        let columns = ["File", "Opens", "Time", "Read", "Written", "Metadata cache hits"];
        tables.add("Files", &columns, self.files.iter(), |row| {
            let (usage, hits) = (&row.usage, hit_rate(&row.metadata_cache));
            vec![
                words(&row.path),
                number(row.opens),
                time(usage.seconds),
                size(usage.read.bytes),
                size(usage.written.bytes),
                hits,
            ]
        });
        let columns =
            ["Object", "Time", "Mostly", "Calls", "Elements", "Read", "Written", "Chunk", "Chunk cache hits"];
        tables.add("Datasets and other objects", &columns, self.objects.iter(), |row| {
            let (usage, mostly) = (&row.usage, row.phases.iter().max_by(|a, b| a.1.total_cmp(b.1)));
            vec![
                words(self.object_name(row)),
                time(usage.seconds),
                words(mostly.map_or("", |(name, _)| name)),
                number(usage.calls),
                size(usage.user_bytes_read.saturating_add(usage.user_bytes_written)),
                size(usage.read.bytes),
                size(usage.written.bytes),
                words(shape(&row.chunk)),
                hit_rate(&row.chunk_cache),
            ]
        });
    }

    fn object_name(&self, row: &ObjectRow) -> String {
        object_name(&row.file, &row.path, self.files.len())
    }
}

/// Names the file too where there are several.
pub(super) fn object_name(file: &str, path: &str, files: usize) -> String {
    let path = if path.is_empty() { "(the file itself)" } else { path };
    if files > 1 { format!("{path} in {file}") } else { path.into() }
}

struct Tables {
    tables: Vec<Table>,
    most_rows: usize,
}

impl Tables {
    fn add<T>(
        &mut self,
        title: &'static str,
        columns: &[&'static str],
        items: impl ExactSizeIterator<Item = T>,
        row: impl Fn(T) -> Vec<Cell>,
    ) {
        if items.len() > 0 {
            let omitted = items.len().saturating_sub(self.most_rows);
            self.tables.push(Table {
                title,
                columns: columns.into(),
                rows: items.take(self.most_rows).map(row).collect(),
                omitted,
            });
        }
    }
}
