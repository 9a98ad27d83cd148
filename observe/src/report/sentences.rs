//! The summary as sentences, which the text and the page share.

use std::collections::BTreeSet;

use super::tables::object_name;
use crate::analysis::units::{bytes, count, percent, plural, seconds};
use crate::analysis::{Summary, Traffic, Usage};
use crate::{Fault, Finding, Report};

impl Finding {
    pub(super) fn place(&self) -> String {
        let place =
            self.object.as_ref().map_or(self.file.clone(), |object| format!("{object} in {}", self.file));
        let others = (self.others > 0).then(|| format!(" and {} more", count(self.others)));
        place
            + &others.unwrap_or_default()
            + &self.rank.map(|rank| format!(", rank {rank}")).unwrap_or_default()
    }

    /// Names in it are quoted, so its line breaks are its own.
    pub(super) fn call_lines(&self) -> impl Iterator<Item = &str> {
        self.call.lines()
    }

    /// None if the source has no times, or time is not the point.
    pub(super) fn stake(&self) -> Option<String> {
        (self.seconds > 0.0 && !matches!(self.fault, Fault::FailedCall | Fault::Stuck)).then(|| {
            format!("{} at stake, {} of the library's time", seconds(self.seconds), percent(self.share))
        })
    }
}

impl Summary {
    /// The program and the time, which tell one run from another.
    pub(super) fn title(&self) -> String {
        const LONGEST: usize = 60;
        let words = self.command.iter().flat_map(|command| command.split(' '));
        let words = Vec::from_iter(words.map(|word| word.rsplit('/').next().unwrap_or(word)));
        let what = match (words.is_empty(), self.files.first()) {
            (false, _) => words.join(" "),
            (true, Some(file)) if self.source == "h5glass" => file.path.clone(),
            (true, _) => format!("{} of {}", plural(self.events, "event"), self.source.replace('_', " ")),
        };
        let when = self.started.as_ref().map(|date| format!(", {date}")).unwrap_or_default();
        what.chars().take(LONGEST).chain(when.chars()).collect()
    }

    pub(super) fn incompleteness(&self) -> Option<&'static str> {
        self.is_incomplete.then_some(
            "This trace is incomplete: the program is still running, or was killed. It may lack the last second.",
        )
    }

    /// What ran, when and where.
    pub(super) fn circumstances(&self) -> Vec<(&'static str, String)> {
        const MOST: usize = 8;
        let list = |names: BTreeSet<&str>| {
            let more =
                names.len().checked_sub(MOST).filter(|&more| more > 0).map(|more| format!("and {more} more"));
            Vec::from_iter(names.into_iter().take(MOST).map(String::from).chain(more)).join(", ")
        };
        let files = || self.files.iter().filter(|_| self.source == "h5glass");
        let facts = [
            ("Command", self.command.clone().unwrap_or_default()),
            ("Started", self.started.clone().unwrap_or_default()),
            ("Hosts", list(self.hosts.iter().map(String::as_str).collect())),
            ("Interface", list(files().map(|file| file.language).collect())),
            ("File system", list(files().filter_map(|file| file.file_system.as_deref()).collect())),
            ("MPI-IO hints", list(files().flat_map(|file| &file.hints).map(String::as_str).collect())),
        ];
        facts.into_iter().filter(|(_, value)| !value.is_empty()).collect()
    }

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
        if self.has_only_counters {
            lines.push(
                "The trace has counters alone: no timeline, and no findings that need the order of events."
                    .into(),
            );
        }
        lines.extend(self.limits.map(String::from));
        lines
    }

    /// Whether the source is one that could have findings.
    pub(super) fn is_diagnosable(&self) -> bool {
        !self.files.is_empty()
    }
}

impl Report<'_> {
    /// Where the library's work went. None if the source has no calls.
    pub(super) fn accounting(&self) -> Option<String> {
        let (account, work) = (&self.account, self.summary.total.seconds);
        let part = |time: f64| format!("{} ({})", seconds(time), percent(time / work));
        let mut text = format!(
            "Of the library's work, the elements themselves had to cost {}, findings explain {}, and {} is upkeep or has no explanation.",
            part(account.needed),
            part(account.explained),
            part(account.unexplained)
        );
        if let Some((file, path)) = &account.mostly_in {
            let row = self.summary.objects.iter().find(|row| (&row.file, &row.path) == (file, path))?;
            let (phase, _) = row.phases.iter().max_by(|a, b| a.1.total_cmp(b.1))?;
            let name = object_name(file, path, self.summary.files.len());
            text += &format!(
                " That is much, and no rule knows why. Look first at {name}, whose time is mostly \"{phase}\"."
            );
        }
        (self.summary.source == "h5glass" && work > 0.0).then_some(text)
    }
}
