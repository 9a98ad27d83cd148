//! What the engine tells the trace, beyond its states.

use std::fmt::Display;
use std::path::Path;

use super::lane::What;
use super::probe::MOVED;
use super::{Probe, surroundings};
use crate::clog2::{Cargo, Packer};
use crate::schema::{BOX_AXES, ChunkUse, DatasetFacts, NO_OBJECT, Note, Pattern, SELECTION_AXES, Selected};

/// Facts that the report needs.
impl Probe {
    /// The current call has read and written this many more bytes of elements for the program.
    #[inline]
    pub fn moved(&self, read: u64, written: u64) {
        if self.0.is_some() {
            MOVED.with(|moved| {
                moved.update(|it| (it.0.saturating_add(read), it.1.saturating_add(written), it.2))
            });
        }
    }

    /// The driver keeps the file in memory.
    pub fn in_memory(&self) {
        self.note(|file, pen| {
            _ = pen.push(What::Note(Note::InMemory), Cargo::pack().u32(file.number).finish())
        });
    }

    /// The file is open, and has this path in the file system.
    pub fn located(&self, path: &Path) {
        if let Some((real, kind)) = self.recording().and_then(|_| surroundings::place(path)) {
            let place = format!("{}\n{kind}", real.display());
            self.note(|file, pen| pen.note_with_text(Note::Place, Cargo::pack().u32(file.number), &place));
        }
    }

    /// The file was opened with this hint for MPI-IO.
    pub fn hinted(&self, key: &str, value: &str) {
        self.note(|file, pen| {
            pen.note_with_text(Note::Hint, Cargo::pack().u32(file.number), &format!("{key}={value}"))
        });
    }

    /// The engine has reached an object by this path from the root, and the program has no handle of it.
    #[inline]
    pub fn reached(&self, object: u64, path: &[u8]) {
        self.listed(NO_OBJECT, path, object);
    }

    /// A dataset has been opened.
    #[inline]
    pub fn described(&self, object: u64, facts: DatasetFacts<'_>) {
        self.note(|file, pen| {
            let shape = if facts.is_chunked { &[] } else { facts.shape };
            let row = if let [_, row] = *shape { i32::try_from(row).unwrap_or(0) } else { 0 };
            // The first axis follows from the others.
            for (axis, &dim) in shape.iter().enumerate().skip(1).filter(|_| row == 0) {
                pen.push(What::Note(Note::Axis), file.about(Some(object)).i16(axis as i16).u64(dim).finish());
            }
            let count = facts.shape.iter().fold(1, |count: u64, &dim| count.saturating_mul(dim));
            let cargo = file.about(Some(object)).u32(facts.element_bytes).i16(facts.elements as i16);
            pen.push(What::Note(Note::Dataset), cargo.i16(facts.level).u64(count).i32(row).finish());
        });
    }

    /// The current call has opened or created an object.
    #[inline]
    pub fn opened(&self, object: u64, path: &[u8]) {
        self.note(|file, pen| {
            pen.note_with_text(Note::Object, file.about(Some(object)), &String::from_utf8_lossy(path));
        });
    }

    /// A listing of `group` has a hard link to `object`.
    #[inline]
    pub fn listed(&self, group: u64, name: &[u8], object: u64) {
        self.note(|file, pen| {
            pen.note_with_text(
                Note::Link,
                file.about(Some(object)).u64(group),
                &String::from_utf8_lossy(name),
            );
        });
    }

    /// An object is gone, and another may get its address.
    #[inline]
    pub fn deleted(&self, object: u64) {
        self.note(|file, pen| _ = pen.push(What::Note(Note::Deleted), file.about(Some(object)).finish()));
    }

    /// A chunked dataset starts with an empty cache of `cache_bytes`.
    #[inline]
    pub fn chunked(&self, object: u64, element_bytes: u64, cache_bytes: u64) {
        self.note(|file, pen| {
            pen.push(
                What::Note(Note::Chunked),
                file.about(Some(object)).u64(element_bytes).u64(cache_bytes).finish(),
            );
        });
    }

    /// A chunked dataset's present shape, and that of its chunks.
    #[inline]
    pub fn shaped(&self, object: u64, shape: &[u64], chunk: &[u64]) {
        self.note(|file, pen| {
            for (axis, (&dim, &chunk)) in shape.iter().zip(chunk).enumerate() {
                let cargo = file.about(Some(object)).i16(axis as i16).u64(dim).u64(chunk).finish();
                pen.note(Note::Axis, cargo);
            }
        });
    }

    /// One filter of a dataset.
    #[inline]
    pub fn filtered(&self, object: u64, id: u16, name: &str) {
        self.note(|file, pen| {
            pen.note_with_text(Note::Filter, file.about(Some(object)).i32(id.into()), name)
        });
    }

    /// A dataset's elements are converted, where a program with the file's type would need no conversion.
    #[inline]
    pub fn converts(&self, object: u64, stored: &dyn Display, in_memory: &dyn Display) {
        if self.0.is_some() {
            let types = format!("{stored}\n{in_memory}");
            self.note(|file, pen| pen.note_with_text(Note::Conversion, file.about(Some(object)), &types));
        }
    }

    /// So many of the bytes that the current call reads are in members of a compound that the program does not take.
    pub fn left_out(&self, object: u64, bytes: u64) {
        self.note(|file, pen| {
            _ = pen.push(What::Note(Note::LeftOut), file.about(Some(object)).u64(bytes).finish())
        });
    }

    /// The current call selects a part of its dataset, in a box with these sides.
    #[inline]
    pub fn selected(&self, sides: &[u64], part: Selected) {
        self.note(|_, pen| {
            let with_sides = |cargo: Packer| {
                let last = sides[sides.len().saturating_sub(SELECTION_AXES)..].iter();
                last.fold(cargo, |cargo, &side| cargo.i32(side.try_into().unwrap_or(i32::MAX))).finish()
            };
            if part.pattern == Pattern::Box && sides.len() <= BOX_AXES {
                return pen.note(
                    Note::Box,
                    with_sides(Cargo::pack().u64(part.first).i16(part.aligned_axes.into())),
                );
            }
            pen.note(Note::Selection, with_sides(Cargo::pack()));
            let cargo = Cargo::pack().u64(part.first).u32(part.pieces).u32(part.series).u64(part.digest);
            let cargo = cargo.i16(part.pattern as i16).i16(part.aligned_axes.into());
            pen.note(Note::Part, cargo.finish());
        });
    }

    /// A transfer touched the chunk with these coordinates.
    #[inline]
    pub fn touched(&self, object: u64, chunk: &[u64], how: ChunkUse) {
        self.note(|file, pen| {
            let chunk = chunk
                .iter()
                .fold(0, |number: u64, &at| number.wrapping_mul(0x9e37_79b9_7f4a_7c15).wrapping_add(at));
            pen.push(What::Note(Note::Chunk), file.about(Some(object)).u64(chunk).i16(how as i16).finish());
        });
    }

    /// The metadata cache's counts since the file was opened, and its capacity in bytes.
    #[inline]
    pub fn cache_counted(&self, hits: u64, misses: u64, capacity: u64) {
        self.note(|file, pen| {
            pen.push(
                What::Note(Note::Cache),
                Cargo::pack().u32(file.number).u64(hits).u64(misses).u64(capacity).finish(),
            );
        });
    }
}
