//! The summary as tables, which the text and the page share.

use serde::Serialize;

use crate::analysis::units::{bytes, count, percent, rate, seconds, shape};
use crate::analysis::{CacheUse, ObjectRow, StateRow, Summary, TrafficRow, Usage};

/// What a cell shows if it has no value.
const NONE: &str = "-";
const WORK: &str = "Time is the library's work, summed over threads and ranks, without waiting.";
const WORK_AND_RATES: &str = "Time is the library's work, summed over threads and ranks, without waiting. Reading and \
    Writing are elements a second of the slowest thread, with waiting. Read and Written reached the storage.";
const STORAGE: &str = "Time is that of the storage, summed over threads and ranks.";
const INCLUSIVE: &str =
    "Time is from start to end, with waiting and all that is inside, summed over threads and ranks.";

/// What is shown, and for a number what it sorts by.
#[derive(Serialize)]
pub(super) struct Cell(pub String, pub Option<f64>);

#[derive(Serialize)]
pub(super) struct Table {
    pub title: &'static str,
    /// What its figures include.
    pub note: &'static str,
    pub columns: Vec<&'static str>,
    pub rows: Vec<Vec<Cell>>,
    /// How many more rows there are.
    pub omitted: usize,
}

/// Each cell with the name of its column.
pub(super) type Row = Vec<(&'static str, Cell)>;

pub(super) fn words(text: impl Into<String>) -> Cell {
    Cell(Some(text.into()).filter(|text| !text.is_empty()).unwrap_or(NONE.into()), None)
}

pub(super) fn optional(value: Option<f64>, show: impl Fn(f64) -> String) -> Cell {
    Cell(value.map_or(NONE.into(), show), Some(value.unwrap_or(-1.0)))
}

fn number(value: u64) -> Cell {
    Cell(count(value), Some(value as f64))
}

fn size(value: u64) -> Cell {
    optional(Some(value as f64), bytes)
}

fn time(value: f64) -> Cell {
    optional(Some(value), seconds)
}

fn hit_rate(cache: &Option<CacheUse>) -> Cell {
    optional(cache.as_ref().map(|cache| cache.hit_rate), percent)
}

/// It sorts by its number of elements.
fn extent(sides: &[u64]) -> Cell {
    optional((!sides.is_empty()).then(|| sides.iter().map(|&side| side as f64).product()), |_| shape(sides))
}

impl Usage {
    pub(super) fn elements(&self) -> u64 {
        self.user_bytes_read.saturating_add(self.user_bytes_written)
    }

    pub(super) fn requests(&self) -> u64 {
        self.read.requests.saturating_add(self.written.requests)
    }

    /// `start`, and then the columns on bytes.
    fn row(&self, mut start: Row) -> Row {
        start.extend([
            ("Elements", size(self.elements())),
            ("Reading", optional(self.read_rate, rate)),
            ("Writing", optional(self.write_rate, rate)),
            ("Read", size(self.read.bytes)),
            ("Written", size(self.written.bytes)),
        ]);
        start
    }

    /// `start`, and then the columns on how elements move.
    fn pattern(&self, mut start: Row) -> Row {
        let share = |part: u64| {
            optional((self.requests() > 0).then(|| part as f64 / self.requests() as f64), percent)
        };
        let is_parallel = self.collective_calls > 0 || self.independent_calls > 0;
        let calls = |calls: u64| optional(is_parallel.then_some(calls as f64), |_| count(calls));
        start.extend([
            ("Collective", calls(self.collective_calls)),
            ("Independent", calls(self.independent_calls)),
            ("Requests", number(self.requests())),
            ("Sequential", share(self.sequential_requests)),
            ("Aligned", share(self.aligned_requests)),
        ]);
        start
    }
}

impl Summary {
    /// The tables that have rows, each cut to `most_rows`.
    pub(super) fn tables(&self, most_rows: usize) -> Vec<Table> {
        let mut tables = Tables { tables: Vec::new(), most_rows };
        self.add_ranks(&mut tables);
        if self.source == "h5glass" {
            self.add_subjects(&mut tables);
            self.add_patterns(&mut tables);
        }
        let state = |name| {
            move |row: &StateRow| {
                vec![(name, words(&row.name)), ("Count", number(row.count)), ("Time", time(row.seconds))]
            }
        };
        let note = "Time is each phase's own, summed over threads and ranks, without waiting.";
        tables.add("Phases", note, &self.phases, |row| {
            let part = (self.total.seconds > 0.0).then(|| row.seconds / self.total.seconds);
            state("Phase")(row).into_iter().chain([("Share", optional(part, percent))]).collect()
        });
        let traffic = |column| {
            move |TrafficRow { name, read, written }: &TrafficRow| {
                vec![
                    (column, words(name.replace("read_modify_write", "read-modify-write").replace('_', " "))),
                    ("Reads", number(read.requests)),
                    ("Read", size(read.bytes)),
                    ("Writes", number(written.requests)),
                    ("Written", size(written.bytes)),
                    ("Time", time(read.seconds + written.seconds)),
                ]
            }
        };
        tables.add("I/O by cause", STORAGE, &self.causes, traffic("Cause"));
        tables.add("I/O by flavor", STORAGE, &self.flavors, traffic("Flavor"));
        tables.add("API calls", INCLUSIVE, &self.calls, state("Call"));
        tables.add("C functions", INCLUSIVE, &self.functions, state("Function"));
        tables.add("The program's states", INCLUSIVE, &self.states, state("State"));
        tables.add("The program's events", "", &self.solo_events, |(name, &count)| {
            vec![("Event", words(name)), ("Count", number(count))]
        });
        tables.add("Cache operations", "", &self.cache_actions, |(&name, &count)| {
            vec![("Action", words(name)), ("Count", number(count))]
        });
        tables.add("Cache entries", "", &self.cache_structures, |row| {
            vec![
                ("Structure", words(row.name)),
                ("Entries", number(row.entries)),
                ("Bytes", size(row.bytes)),
                ("Protects", number(row.protects)),
            ]
        });
        tables.tables
    }

    fn add_ranks(&self, tables: &mut Tables) {
        let rank = |rank: u64| ("Rank", Cell(rank.to_string(), Some(rank as f64)));
        let mut positions = Vec::from_iter(&self.positions);
        if positions.len() > tables.most_rows {
            positions.sort_by_key(|position| position.is_waiting);
        }
        tables.add("Where each rank is", "As of the last time that it wrote its trace.", positions, |it| {
            let object = it
                .file
                .as_ref()
                .map(|file| object_name(file, it.object.as_deref().unwrap_or_default(), usize::MAX));
            vec![
                rank(it.rank),
                ("Where", words(it.describe())),
                ("Phase", words(it.phase.clone().unwrap_or_default())),
                ("For", time(it.seconds)),
                ("Object", words(object.unwrap_or_default())),
            ]
        });
        let mut rows = Vec::from_iter(&self.by_rank);
        let is_cut = rows.len() > tables.most_rows;
        if is_cut {
            rows.sort_by(|a, b| a.wait_seconds.total_cmp(&b.wait_seconds));
        }
        let note = "Work leaves out Waiting, and both are summed over the rank's threads. Reading and Writing are \
                    elements a second, with waiting.";
        tables.add(if is_cut { "The ranks that waited least" } else { "Ranks" }, note, rows, |row| {
            let host = ("Host", words(row.host.clone().filter(|_| self.hosts.len() > 1).unwrap_or_default()));
            let times = [("Work", time(row.usage.seconds)), ("Waiting", time(row.wait_seconds))];
            let mut cells = row.usage.row(
                [rank(row.rank), host]
                    .into_iter()
                    .chain(times)
                    .chain([("Calls", number(row.usage.calls))])
                    .collect(),
            );
            cells.extend([("Sent", size(row.sent.bytes)), ("Received", size(row.received.bytes))]);
            cells
        });
    }

    fn add_subjects(&self, tables: &mut Tables) {
        tables.add("Files", WORK_AND_RATES, &self.files, |row| {
            let mut cells = row.usage.row(vec![
                ("File", words(&row.path)),
                ("Opens", number(row.opens)),
                ("Time", time(row.usage.seconds)),
            ]);
            cells.push(("Metadata cache hits", hit_rate(&row.metadata_cache)));
            cells
        });
        tables.add("Like objects", WORK, &self.groups, |row| {
            let name = ("Objects", words(object_name(&row.file, &row.path, self.files.len())));
            row.usage.row(vec![
                name,
                ("Count", number(row.members)),
                ("Time", time(row.usage.seconds)),
                ("Calls", number(row.usage.calls)),
            ])
        });
        tables.add("Datasets and other objects", WORK, &self.objects, |row| {
            let mostly = row.phases.iter().max_by(|a, b| a.1.total_cmp(b.1)).map_or("", |(name, _)| name);
            row.usage.row(vec![
                ("Object", self.name_of(row)),
                ("Time", time(row.usage.seconds)),
                ("Mostly", words(mostly)),
                ("Calls", number(row.usage.calls)),
            ])
        });
        let chunked = Vec::from_iter(self.objects.iter().filter(|row| !row.chunk.is_empty()));
        tables.add(
            "Chunks and filters",
            "Ratio is how many times smaller the chunks that were used are in the file.",
            chunked,
            |row| {
                vec![
                    ("Dataset", self.name_of(row)),
                    ("Shape", extent(&row.shape)),
                    ("Chunk", extent(&row.chunk)),
                    ("Filters", words(row.pipeline())),
                    ("Ratio", optional(row.compression_ratio, |ratio| format!("{ratio:.2}"))),
                    ("Chunk cache hits", hit_rate(&row.chunk_cache)),
                ]
            },
        );
    }

    fn add_patterns(&self, tables: &mut Tables) {
        let note = "Collective and Independent count calls, summed over ranks. A sequential request starts where the \
                    last ended, and an aligned one on a stripe, or else on a multiple of 4 KiB.";
        tables.add("Access by file", note, &self.files, |row| {
            row.usage.pattern(vec![("File", words(&row.path))])
        });
        let datasets = Vec::from_iter(self.objects.iter().filter(|row| row.usage.elements() > 0));
        tables.add("Access by dataset", "", datasets, |row| {
            row.usage.pattern(vec![("Dataset", self.name_of(row))])
        });
    }

    fn name_of(&self, row: &ObjectRow) -> Cell {
        words(object_name(&row.file, &row.path, self.files.len()))
    }
}

impl ObjectRow {
    pub(super) fn pipeline(&self) -> String {
        self.filters.join(", ") + &self.level.map(|level| format!(" (level {level})")).unwrap_or_default()
    }
}

/// Names the file too where there are several.
pub(super) fn object_name(file: &str, path: &str, files: usize) -> String {
    let path = if path.is_empty() { "(the file itself)" } else { path };
    if files > 1 { format!("{path} in {file}") } else { path.into() }
}

pub(super) struct Tables {
    pub tables: Vec<Table>,
    pub most_rows: usize,
}

impl Tables {
    /// Leaves out columns without values, and a table without rows.
    pub fn add<T>(
        &mut self,
        title: &'static str,
        note: &'static str,
        items: impl IntoIterator<Item = T, IntoIter: ExactSizeIterator>,
        row: impl Fn(T) -> Row,
    ) {
        let items = items.into_iter();
        let omitted = items.len().saturating_sub(self.most_rows);
        let rows = Vec::from_iter(items.take(self.most_rows).map(row));
        let Some(first) = rows.first() else { return };
        let is_used = |column: usize| column == 0 || rows.iter().any(|row| row[column].1.0 != NONE);
        let columns =
            Vec::from_iter((0..first.len()).filter(|&column| is_used(column)).map(|column| first[column].0));
        let cells = |row: Row| {
            row.into_iter().filter(|(name, _)| columns.contains(name)).map(|(_, cell)| cell).collect()
        };
        self.tables.push(Table {
            title,
            note,
            rows: rows.into_iter().map(cells).collect(),
            columns,
            omitted,
        });
    }
}
