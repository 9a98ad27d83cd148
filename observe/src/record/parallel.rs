//! What the engine calls for a file that several ranks have open.

use std::fmt::Display;
use std::io;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use h5glass_vfd::{Reduction, Team};

use super::lane::What;
use super::merge::{self, ClockReading};
use super::probe::MOVED;
use super::{Probe, Recorder};
use crate::clog2::Cargo;
use crate::schema::{Note, Transfer, mark};

/// The seconds that a message between processes takes even if nobody is late.
const LATENCY: f64 = 3e-6;

/// One rank's place among those that have a file open.
#[derive(Debug)]
pub(super) struct Member {
    /// The trace's number for each of the team's ranks.
    pub ranks: Vec<u32>,
    pub clock_at_open: ClockReading,
    /// In ticks. A shorter wait is left out, and so counts as its call's work.
    pub shortest_wait: u64,
    has_merged: AtomicBool,
}

impl Member {
    #[inline]
    pub fn has_merged(&self) -> bool {
        self.has_merged.load(Relaxed)
    }
}

/// Parallel files.
impl Probe {
    /// Starts on a file that `team` is about to open, and synchronises the clocks. All ranks must call it.
    ///
    /// If any rank has a recorder, all record, into the folder of the lowest such rank.
    pub fn for_rank(recorder: Option<&Recorder>, path: impl Display, team: &Team) -> io::Result<Self> {
        let mut wishes = recorder.map_or([0; 2], |it| [!(team.rank() as u64), it.0.only_counts().into()]);
        team.reduce(&mut wishes, Reduction::Max)?;
        let [lowest, only_counts] = wishes;
        if lowest == 0 {
            return Ok(Self::default());
        }
        let name = |recorder: &Recorder| recorder.dir().to_string_lossy().into_owned().into_bytes();
        let dir = team.broadcast(!lowest as usize, recorder.map(name).unwrap_or_default())?;
        let recorder = recorder.filter(|recorder| name(recorder) == dir).cloned();
        let dir = &*String::from_utf8_lossy(&dir);
        let start = || if only_counts == 1 { Recorder::counting(dir) } else { Recorder::new(dir) };
        let recorder = recorder.unwrap_or_else(start);

        let process_rank = team.comm().process_rank();
        let rank = process_rank.unwrap_or(team.rank()) as u32;
        let recorder = recorder.of_rank(rank, process_rank.is_some());
        let ranks = team.all_gather(rank.to_le_bytes().into())?.concat();
        let member = Member {
            ranks: ranks.as_chunks().0.iter().copied().map(u32::from_le_bytes).collect(),
            clock_at_open: ClockReading::take(&recorder.0.clock, team)?,
            shortest_wait: process_rank.map_or(0, |_| recorder.0.clock.ticks_in(LATENCY)),
            has_merged: false.into(),
        };
        let probe = Self::start(recorder, path, Some(member));
        probe.note(|file, pen| {
            pen.push(
                What::Note(Note::Parallel),
                Cargo::pack().u32(file.number).u32(team.size() as u32).finish(),
            );
        });
        Ok(probe)
    }

    /// Merges all that the ranks have recorded into the folder's trace. All ranks must call it, as their last
    /// use of `team`. States that are still open end here, and nothing more of this file is recorded.
    ///
    /// A failure is only a warning. Each rank's events then stay in a file of its own, which reports also read.
    pub fn merge(&self, team: &Team) {
        if let Some(file) = &self.0
            && let Some(member) = &file.member
            && !member.has_merged.swap(true, Relaxed)
        {
            merge::merge(&file.recorder.0, member, team);
        }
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
        self.note(|file, pen| {
            let Some(&peer) = file.member.as_ref().and_then(|member| member.ranks.get(peer)) else { return };
            let cargo = Cargo::pack().u32(peer).i32(bytes.try_into().unwrap_or(i32::MAX));
            pen.push(What::Message { is_sent }, cargo.finish());
        });
    }

    /// The current call changes the file's structure, on all ranks together.
    pub fn collective_metadata(&self) {
        self.mark_call(|marks| marks | mark::COLLECTIVE_METADATA);
    }

    #[inline]
    fn mark_call(&self, change: impl FnOnce(u16) -> u16) {
        if self.0.is_some() {
            MOVED.with(|moved| moved.update(|(read, written, marks)| (read, written, change(marks))));
        }
    }

    /// The same for the call that closes the file, whose end comes after the merge.
    pub fn collective_close(&self) {
        self.note(|file, pen| pen.note(Note::Collective, Cargo::pack().u32(file.number).finish()));
    }

    /// The current call reads or writes a dataset in this way.
    pub fn transferred(&self, object: u64, transfer: Transfer<'_>) {
        let how = match transfer {
            Transfer::Independent => 0,
            Transfer::Collective => 1,
            Transfer::FellBack(why) => {
                self.note(|file, pen| {
                    pen.note_with_text(Note::Transfer, file.about(Some(object)).i16(2), why)
                });
                2
            }
        };
        self.mark_call(|marks| marks & !mark::TRANSFER | (marks & mark::TRANSFER).max(how + 1));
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
