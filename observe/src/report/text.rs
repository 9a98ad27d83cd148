//! The report for a terminal.

use std::fmt::{self, Display, Formatter};

use super::tables::Table;
use super::{Report, heat, printable};
use crate::analysis::units::count;

const MOST_ROWS: usize = 15;
const WIDTH: usize = 100;

impl Display for Report<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        if let Some(comparison) = &self.comparison {
            comparison.overview().iter().try_for_each(|line| write_wrapped(f, "", line))?;
            return comparison.tables(MOST_ROWS).iter().try_for_each(|table| write!(f, "\n{table}"));
        }
        let circumstances =
            self.summary.circumstances().into_iter().map(|(name, value)| format!("{name}: {value}"));
        let lines = self.summary.incompleteness().map(String::from).into_iter().chain(circumstances);
        lines.chain(self.summary.overview()).try_for_each(|line| write_wrapped(f, "", &line))?;
        if !self.summary.by_rank.is_empty() && !self.summary.has_only_counters {
            heat::write_maps(self.trace, f)?;
        }
        self.summary.tables(MOST_ROWS).iter().try_for_each(|table| write!(f, "\n{table}"))?;
        if let Some(accounting) = self.accounting() {
            writeln!(f)?;
            write_wrapped(f, "", &accounting)?;
        }
        if self.summary.is_diagnosable() {
            writeln!(f, "\n{}", if self.findings.is_empty() { "No findings." } else { "Findings" })?;
        }
        for (number, finding) in (1..).zip(&self.findings) {
            writeln!(f, "\n{number:>2}. {}: {}", printable(&finding.place()), printable(finding.title))?;
            let paragraphs = finding
                .stake()
                .map(|stake| stake + ".")
                .into_iter()
                .chain([finding.evidence.clone(), finding.advice.clone()]);
            paragraphs.into_iter().try_for_each(|text| write_wrapped(f, "    ", &text))?;
            finding.call_lines().try_for_each(|line| writeln!(f, "        {}", printable(line)))?;
        }
        Ok(())
    }
}

impl Display for Table {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let header: Vec<_> = self.columns.iter().map(|&name| name.to_owned()).collect();
        let rows = self.rows.iter().map(|row| row.iter().map(|cell| printable(&cell.0)).collect());
        let lines: Vec<Vec<String>> = [header].into_iter().chain(rows).collect();
        let width = |column: usize| {
            lines.iter().map(|line| line[column].chars().count()).max().unwrap_or(0).min(WIDTH)
        };
        let widths: Vec<_> = (0..self.columns.len()).map(width).collect();
        writeln!(f, "{}", self.title)?;
        for line in &lines {
            for ((text, &width), first) in line.iter().zip(&widths).zip(&self.rows[0]) {
                if first.1.is_some() { write!(f, "  {text:>width$}")? } else { write!(f, "  {text:width$}")? }
            }
            writeln!(f)?;
        }
        if self.omitted > 0 {
            writeln!(f, "  and {} more", count(self.omitted as u64))?;
        }
        if self.note.is_empty() { Ok(()) } else { write_wrapped(f, "  ", &format!("({})", self.note)) }
    }
}

fn write_wrapped(f: &mut Formatter<'_>, indent: &str, text: &str) -> fmt::Result {
    let mut line = String::new();
    for word in printable(text).split(' ') {
        if !line.is_empty() && indent.len() + line.chars().count() + word.chars().count() > WIDTH {
            writeln!(f, "{indent}{}", std::mem::take(&mut line).trim_end())?;
        }
        line.extend([word, " "]);
    }
    writeln!(f, "{indent}{}", line.trim_end())
}
