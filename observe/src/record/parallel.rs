//! What the engine calls for a file that several ranks have open.

use std::fmt::Display;
use std::io;

use h5glass_vfd::Team;

use super::lane::What;
use super::{Probe, Recorder};
use crate::clog2::Cargo;
use crate::schema::{Note, Transfer};

/// Parallel files.
impl Probe {
    /// Starts on a file that `team` is about to open. All ranks must call it.
    pub fn for_rank(recorder: Option<&Recorder>, path: impl Display, team: &Team) -> io::Result<Self> {
        let probe = Self::new(recorder, path);
        probe.note(|file, pen| {
            pen.push(
                What::Note(Note::Parallel),
                Cargo::pack().u32(file.number).u32(team.size() as u32).finish(),
            );
        });
        Ok(probe)
    }

    /// Ends the recording of the file. All ranks must call it, as their last use of `team`.
    pub fn merge(&self, _team: &Team) {
        self.close();
    }

    /// This rank has sent `bytes` of elements to the team's rank `to`.
    pub fn sent(&self, to: usize, bytes: u64) {
        self.message(true, to, bytes);
    }

    /// This rank has received what the team's rank `from` sent.
    pub fn received(&self, from: usize, bytes: u64) {
        self.message(false, from, bytes);
    }

    fn message(&self, is_sent: bool, peer: usize, bytes: u64) {
        self.note(|_, pen| {
            let cargo = Cargo::pack().i32(peer as i32).i32(bytes.try_into().unwrap_or(i32::MAX));
            pen.push(What::Message { is_sent }, cargo.finish());
        });
    }

    /// The current call changes the file's structure, on all ranks together.
    pub fn collective_metadata(&self) {
        self.note(|file, pen| {
            _ = pen.push(What::Note(Note::Collective), Cargo::pack().u32(file.number).finish())
        });
    }

    /// The current call reads or writes a dataset in this way.
    pub fn transferred(&self, object: u64, transfer: Transfer<'_>) {
        self.note(|file, pen| {
            let (how, why) = match transfer {
                Transfer::Independent => (0, ""),
                Transfer::Collective => (1, ""),
                Transfer::FellBack(reason) => (2, reason),
            };
            pen.note_with_text(Note::Transfer, file.about(Some(object)).i16(how), why);
        });
    }

    /// In the current call, other ranks also wrote to `count` of the chunks that this rank stores.
    pub fn shared_chunks(&self, object: u64, count: u64) {
        self.note(|file, pen| {
            _ = pen.push(What::Note(Note::Shared), file.about(Some(object)).u64(count).finish())
        });
    }

    /// The file system spreads the file in stripes of this size, as the hint `striping_unit` says.
    pub fn striped(&self, bytes: u64) {
        self.note(|file, pen| {
            pen.push(What::Note(Note::Striped), Cargo::pack().u32(file.number).u64(bytes).finish());
        });
    }
}
