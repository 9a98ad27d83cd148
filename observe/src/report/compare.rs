//! What changed between two runs.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;

use super::Report;
use super::tables::{Table, Tables, object_name, optional, words};
use crate::Finding;
use crate::analysis::units::{bytes, count, rate, seconds, shape};
use crate::analysis::{Summary, like_name};

/// The differences from one run, the first, to a second.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Comparison {
    /// What each run was.
    pub titles: [String; 2],
    /// Figures of the whole runs.
    pub totals: Vec<Change<f64>>,
    /// The library's seconds for each path, in whichever file. Paths that differ only in their numbers count as one.
    /// The largest change is first.
    pub objects: Vec<Change<f64>>,
    /// The same for phases.
    pub phases: Vec<Change<f64>>,
    /// The circumstances, chunks and filters that differ.
    pub settings: Vec<Change<String>>,
    /// The findings that only the first run has,
    pub mended: Vec<Finding>,
    /// those of the second that the first has too,
    pub remaining: Vec<Finding>,
    /// and those that only the second has.
    pub new: Vec<Finding>,
}

/// One thing in two runs.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Change<T> {
    /// The thing.
    pub name: String,
    /// Its value in the first run, if it has one there.
    pub first: Option<T>,
    /// That in the second.
    pub second: Option<T>,
}

type Figure = (&'static str, fn(&Summary) -> Option<f64>, fn(f64) -> String);

const FIGURES: [Figure; 13] = [
    ("Elapsed", |it| it.elapsed_seconds, seconds),
    ("Work", |it| Some(it.total.seconds), seconds),
    ("Waiting", |it| Some(it.wait_seconds), seconds),
    ("Ranks", |it| Some(it.ranks as f64), whole),
    ("Files", |it| Some(it.files.len() as f64), whole),
    ("Objects", |it| Some(it.objects.iter().filter(|row| !row.path.is_empty()).count() as f64), whole),
    ("Calls", |it| Some(it.total.calls as f64), whole),
    ("Elements", |it| Some(it.total.elements() as f64), bytes),
    ("Reading", |it| it.total.read_rate, rate),
    ("Writing", |it| it.total.write_rate, rate),
    ("Requests", |it| Some(it.total.requests() as f64), whole),
    ("Read", |it| Some(it.total.read.bytes as f64), bytes),
    ("Written", |it| Some(it.total.written.bytes as f64), bytes),
];

fn whole(number: f64) -> String {
    count(number as u64)
}

fn changes<T: Clone>([first, second]: [BTreeMap<String, T>; 2]) -> Vec<Change<T>> {
    let change = |name: &String| Change {
        name: name.clone(),
        first: first.get(name).cloned(),
        second: second.get(name).cloned(),
    };
    BTreeSet::from_iter(first.keys().chain(second.keys())).into_iter().map(change).collect()
}

fn changes_of_time(times: [impl Iterator<Item = (String, f64)>; 2]) -> Vec<Change<f64>> {
    let mut changes = changes(times.map(|times| {
        let mut sums = BTreeMap::new();
        times.for_each(|(name, seconds)| *sums.entry(name).or_default() += seconds);
        sums
    }));
    let size = |it: &Change<f64>| (it.second.unwrap_or(0.0) - it.first.unwrap_or(0.0)).abs();
    changes.sort_by(|a, b| size(b).total_cmp(&size(a)));
    changes
}

fn settings(summary: &Summary) -> BTreeMap<String, String> {
    let circumstances = summary.circumstances().into_iter().filter(|(name, _)| *name != "Started");
    // The costliest of like objects comes last, and so speaks for them.
    let datasets = summary.objects.iter().rev().filter(|row| !row.shape.is_empty()).flat_map(|row| {
        let or = |text: String, none: &str| if text.is_empty() { none.into() } else { text };
        let facts = [
            ("Shape", shape(&row.shape)),
            ("Chunk", or(shape(&row.chunk), "contiguous")),
            ("Filters", or(row.pipeline(), "none")),
        ];
        let cache = row.chunk_cache.as_ref().map(|cache| ("Chunk cache", bytes(cache.capacity as f64)));
        facts
            .into_iter()
            .chain(cache)
            .map(|(what, value)| (format!("{what} of {}", like_name(&row.path)), value))
    });
    circumstances.map(|(name, value)| (name.into(), value)).chain(datasets).collect()
}

impl Comparison {
    pub(super) fn new(first: &Report, second: &Report) -> Self {
        let summaries = [&first.summary, &second.summary];
        let total = |(name, figure, _): &Figure| Change {
            name: (*name).into(),
            first: figure(summaries[0]),
            second: figure(summaries[1]),
        };
        let is_in = |finding: &Finding, report: &Report| {
            let key = |it: &Finding| (it.fault, it.object.as_deref().map(like_name));
            report.findings.iter().any(|other| key(other) == key(finding))
        };
        let (remaining, new) = second.findings.iter().cloned().partition(|it| is_in(it, first));
        // A dataset that only one run has is among the objects.
        let differs = |it: &Change<String>| {
            it.first != it.second && (it.first.is_some() == it.second.is_some() || !it.name.contains(" of "))
        };
        Self {
            titles: summaries.map(Summary::title),
            totals: FIGURES.iter().map(total).collect(),
            objects: changes_of_time(summaries.map(|it| {
                it.objects.iter().map(|row| (object_name("", &like_name(&row.path), 1), row.usage.seconds))
            })),
            phases: changes_of_time(
                summaries.map(|it| it.phases.iter().map(|row| (row.name.clone(), row.seconds))),
            ),
            settings: changes(summaries.map(settings)).into_iter().filter(differs).collect(),
            mended: first.findings.iter().filter(|it| !is_in(it, second)).cloned().collect(),
            remaining,
            new,
        }
    }

    pub(super) fn overview(&self) -> Vec<String> {
        let mut lines = vec![format!("First: {}.", self.titles[0]), format!("Second: {}.", self.titles[1])];
        if let Some(Change { first: Some(first), second: Some(second), .. }) =
            self.totals.iter().find(|it| it.name == "Work")
        {
            lines.push(format!(
                "The library's work went from {} to {}: {}.",
                seconds(*first),
                seconds(*second),
                factor(second / first)
            ));
        }
        lines
    }

    pub(super) fn tables(&self, most_rows: usize) -> Vec<Table> {
        let mut tables = Tables { tables: Vec::new(), most_rows };
        let row = |column, it: &Change<f64>, show: fn(f64) -> String| {
            let ratio = it
                .first
                .zip(it.second)
                .filter(|&(first, _)| first > 0.0)
                .map(|(first, second)| second / first);
            vec![
                (column, words(&it.name)),
                ("First", optional(it.first, show)),
                ("Second", optional(it.second, show)),
                ("Change", optional(ratio, factor)),
            ]
        };
        let note = "Time is the library's work, summed over threads and ranks, without waiting.";
        let totals = self.totals.iter().zip(FIGURES);
        tables.add(
            "Changes in the totals",
            "Work and Waiting are summed over threads and ranks.",
            totals,
            |(it, figure)| row("Figure", it, figure.2),
        );
        tables.add("Changes in the settings", "", &self.settings, |it| {
            let [first, second] =
                [&it.first, &it.second].map(|value| words(value.clone().unwrap_or_default()));
            vec![("Setting", words(&it.name)), ("First", first), ("Second", second)]
        });
        tables.add("Changes in time, by object", note, &self.objects, |it| row("Object", it, seconds));
        tables.add("Changes in time, by phase", note, &self.phases, |it| row("Phase", it, seconds));
        let findings = [("mended", &self.mended), ("remains", &self.remaining), ("new", &self.new)];
        let findings =
            Vec::from_iter(findings.into_iter().flat_map(|(fate, all)| all.iter().map(move |it| (fate, it))));
        tables.add("Changes in the findings", "", findings, |(fate, it)| {
            vec![
                ("Finding", words(it.title)),
                ("Where", words(it.place())),
                ("Fate", words(fate)),
                ("At stake", optional(Some(it.seconds), seconds)),
            ]
        });
        tables.tables
    }
}

fn factor(ratio: f64) -> String {
    match ratio {
        0.0 => "to nothing".into(),
        ..=0.5 => format!("{:.1} times less", 1.0 / ratio),
        2.0.. => format!("{ratio:.1} times more"),
        _ => format!("{:+.0}%", 100.0 * (ratio - 1.0)),
    }
}
