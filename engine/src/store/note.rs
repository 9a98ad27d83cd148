//! Free space that outlives a close in a file that has no managers for it.
//!
//! The note lies in space that nothing refers to. libhdf5 reuses only what it has freed itself, so whatever it does to
//! the file, the ranges in a note stay free.

use std::ops::Range;

use h5glass_vfd::{Cause, Flavor, Label};

use super::space::{Placement, Usage};
use super::{FreeList, Store};
use crate::Result;
use crate::format::free_space::{SpaceInfo, Strategy};
use crate::format::space_note::{self, MOST_ENTRIES, Vacancy};
use crate::format::trailer::Trailer;

const LABEL: Label = Label::new(Flavor::Default, None, Cause::Flush);

pub(crate) struct Note {
    /// Its own bytes.
    pub range: Range<u64>,
    pub vacancies: Vec<Vacancy>,
}

impl Store {
    /// The note that ends at `end`. One that is damaged or of a later version only costs its space.
    pub fn note_ending_at(&self, end: u64) -> Result<Option<Note>> {
        let trailer = self.device.trailer(end, &space_note::SIGNATURE)?;
        let is_usable = |it: &Trailer| {
            it.version == space_note::VERSION && end - it.start <= space_note::len_for(MOST_ENTRIES)
        };
        let Some(trailer) = trailer.filter(is_usable) else { return Ok(None) };
        let mut body = vec![0; (end - trailer.start) as usize - Trailer::LEN];
        self.device.read_stored(trailer.start, &mut body, Label::new(Flavor::Default, None, Cause::Open))?;
        let vacancies = space_note::decode(&body, trailer.start).filter(|_| trailer.ends(&body));
        Ok(vacancies.map(|vacancies| Note { range: trailer.start..end, vacancies }))
    }

    /// Frees the note and all that it lists, for use at once, since the last commit refers to none of it.
    pub fn adopt_note(&self) -> Result<()> {
        let Some(Note { range, mut vacancies }) = self.note_ending_at(self.end())? else { return Ok(()) };
        self.note_change();
        // A later writer could otherwise free its way back to it.
        self.device.erase_trailer(range.end)?;
        let mut allocator = self.allocator.lock();
        let page = allocator.page_len().unwrap_or(1);
        let SpaceInfo { strategy, threshold, .. } = allocator.info;
        if strategy == Strategy::FreeLists && threshold <= 1 && allocator.free.count() == 0 {
            let ranges = vacancies.drain(..).map(|it| it.range).filter(|it| !it.is_empty());
            allocator.free = FreeList::of_ordered(ranges.collect());
        }
        allocator.release(range.start / page * page..range.end, Usage::Metadata)?;
        for Vacancy { range, is_raw } in vacancies.into_iter().rev() {
            allocator.release(range, if is_raw { Usage::Raw } else { Usage::Metadata })?;
        }
        self.publish_end(allocator.end, Flavor::Default);
        Ok(())
    }

    /// Writes a note right after a commit, if that saves more than it takes. The next commit makes it count.
    pub fn leave_note(&self) -> Result<()> {
        let mut allocator = self.allocator.lock();
        let [metadata, raw] = &allocator.in_pages;
        let lists = [(&allocator.free, false), (metadata, false), (raw, true)];
        let longest = lists.into_iter().flat_map(|(list, is_raw)| {
            list.ranges().rev().take(MOST_ENTRIES).map(move |range| Vacancy { range, is_raw })
        });
        let mut vacancies = Vec::from_iter(longest);
        vacancies.sort_by_key(|it| std::cmp::Reverse(it.range.end - it.range.start));
        vacancies.truncate(MOST_ENTRIES);
        vacancies.sort_unstable_by_key(|it| it.range.start);
        let (len, page) = (space_note::len_for(vacancies.len()), allocator.page_len().unwrap_or(1));
        let space = len.next_multiple_of(page);
        // The next writer gets the note's space back. But a new file may have none, so the ends of its last blocks or
        // pages do not earn it a note.
        let Placement { metadata_block, raw_block, .. } = self.settings.placement;
        let least = if self.is_new {
            (metadata_block + raw_block).max(2 * page) + space
        } else {
            len.max(space / 16)
        };
        let is_worthwhile = vacancies.iter().map(|it| it.range.end - it.range.start).sum::<u64>() > least;
        if !is_worthwhile || !allocator.can_extend(space) || self.check_growth(&allocator, space).is_err() {
            return Ok(());
        }
        let start = allocator.end.next_multiple_of(page) + space - len;
        let note = space_note::encode(&vacancies, start);
        // A full disk is no reason to fail a close that has stored everything.
        let has_failed = self.device.write_if_room(start, &note, LABEL)?.is_err();
        if !self.writers().any(has_failed)? {
            allocator.extend(space, page)?;
            self.note_change();
            self.publish_end(allocator.end, Flavor::Default);
        }
        Ok(())
    }
}
