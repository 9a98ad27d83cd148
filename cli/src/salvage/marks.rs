//! The attributes that say what a rescued object lacks.

use std::collections::BTreeSet;
use std::ops::Range;

use h5glass::inspect::Salvage;
use h5glass::{Dataset, Location};
use ndarray::Array3;

use crate::report::Report;
use crate::slab::Slab;
use crate::text::Quoted;

const MISSING: &str = "salvage_missing";
const NOTE: &str = "salvage_note";

pub struct Record {
    pub path: String,
    pub notes: Vec<String>,
    pub missing: Vec<Vec<Range<u64>>>,
}

pub struct Marks<'a> {
    salvage: &'a Salvage,
    records: Vec<Record>,
    /// What the copy of the current dataset has had to leave out, besides what the search found missing.
    unread: Vec<Vec<Range<u64>>>,
}

impl<'a> Marks<'a> {
    pub fn new(salvage: &'a Salvage) -> Self {
        Self { salvage, records: Vec::new(), unread: Vec::new() }
    }

    /// The rows before those that are cut off, if any are. Those may be many more than any disk holds.
    pub fn rows_before_the_cut(&self, dataset: &Dataset) -> Option<Slab> {
        let (mut rows, last) =
            (Slab::whole(&dataset.shape()), self.salvage.loss(dataset.token())?.missing.last()?);
        let ends_all = |(range, span): (&Range<u64>, &crate::slab::Span)| range.end == span.count as u64;
        (last.iter().zip(&rows.0).all(ends_all) && last.iter().skip(1).all(|range| range.start == 0))
            .then_some(())?;
        rows.0.first_mut()?.count = last.first()?.start as usize;
        Some(rows)
    }

    pub fn add_unread(&mut self, part: &Slab) {
        let part =
            Vec::from_iter(part.0.iter().map(|span| span.start as u64..(span.start + span.count) as u64));
        if let Some(last) = self.unread.last_mut()
            && let [axis] = Vec::from_iter((0..part.len()).filter(|&axis| last[axis] != part[axis]))[..]
            && last[axis].end == part[axis].start
        {
            last[axis].end = part[axis].end;
        } else {
            self.unread.push(part);
        }
    }

    /// Marks a finished copy with what the search found and with the warnings that `report` holds for it.
    pub fn mark(
        &mut self,
        path: &str,
        original: &Location,
        copy: &Location,
        report: &mut Report,
    ) -> h5glass::Result<()> {
        let loss = self.salvage.loss(original.token()).cloned().unwrap_or_default();
        let (mut notes, mut missing) = (loss.notes, loss.missing);
        missing.append(&mut self.unread);
        notes.extend(self.notes_on_sources(original));
        for (subject, warning) in report.take_warnings() {
            if subject == path { notes.push(warning) } else { self.add_warning(subject, warning) }
        }
        if notes.is_empty() && missing.is_empty() {
            return Ok(());
        }
        // A file that was rescued before still lacks what it lacked then.
        let mut lines = Vec::from_iter(copy.attr(NOTE).and_then(|earlier| earlier.read_string()));
        lines.extend(notes.iter().cloned());
        if let Some(rank) = missing.first().map(Vec::len) {
            let mut bounds =
                copy.attr(MISSING).and_then(|earlier| earlier.read_raw::<u64>()).unwrap_or_default();
            let count = missing.len() + bounds.len().checked_div(2 * rank).unwrap_or(0);
            bounds.truncate((count - missing.len()) * 2 * rank);
            bounds.extend(missing.iter().flatten().flat_map(|range| [range.start, range.end]));
            copy.set_attr(MISSING, &Array3::from_shape_vec((count, rank, 2), bounds)?)?;
            lines.push(format!("the boxes in {MISSING} read as the fill value"));
        }
        copy.set_attr_str(NOTE, &lines.join("\n"))?;
        self.records.push(Record { path: path.into(), notes, missing });
        Ok(())
    }

    /// A virtual dataset has no loss of its own, but shows that of its sources in the same file.
    fn notes_on_sources(&self, object: &Location) -> Vec<String> {
        let sources = object.as_dataset().and_then(|it| it.dcpl()).map(|it| it.virtual_sources());
        let own = sources.unwrap_or_default().into_iter().filter(|it| it.file == b".").map(|it| it.dataset);
        let note = |name: Vec<u8>| {
            let trouble = match object.file().and_then(|file| file.object(&name)) {
                Ok(source) if self.salvage.loss(source.token())?.missing.is_empty() => return None,
                Ok(_) => "lacks values",
                // That is the pattern of a series, and no name.
                Err(_) if name.contains(&b'%') => return None,
                Err(_) => "is not there",
            };
            Some(format!("its source {} {trouble}", Quoted(&name)))
        };
        BTreeSet::from_iter(own).into_iter().filter_map(note).collect()
    }

    fn add_warning(&mut self, path: String, warning: String) {
        self.records.push(Record {
            path,
            notes: vec![format!("it is left out: {warning}")],
            missing: Vec::new(),
        });
    }

    pub fn finish(mut self, report: &mut Report) -> Vec<Record> {
        report.take_warnings().into_iter().for_each(|(path, warning)| self.add_warning(path, warning));
        self.records.sort_by(|a, b| a.path.cmp(&b.path));
        self.records
    }
}
