//! Where a recorder's events go: into the folder's trace, or for a rank into parts that are merged later.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::{fs, io, mem};

use h5glass_vfd::{Access, Driver, Sec2};
use parking_lot::Mutex;

use super::clock::{Clock, Moment, Scale};
use super::folder::{Folder, emptied, launched_rank};
use super::lane::{Block, Event, Site, What};
use super::merger::{Merger, Unfinished};
use super::pages::Pages;
use super::states::Sites;
use super::stream::{LABEL, Stream};
use crate::clog2::{Cargo, Legend};
use crate::schema::State;

pub(super) struct Output {
    folder: Arc<Folder>,
    /// None while the process runs by itself.
    rank: Option<u32>,
    path: PathBuf,
    parts: u32,
    pub only_counts: bool,
    /// Whether the totals have changed since they were written.
    pub is_behind: bool,
    epoch: i64,
    /// When it was last written.
    written: Moment,
    stage: Stage,
    /// A part that begins now is about to be merged, so it needs no file.
    pub may_stay_in_memory: bool,
    /// Where the rank's next part may begin in the merged trace, in nanoseconds since 1970.
    pub free_from: i64,
}

/// Why the events are written.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Occasion {
    /// One that may come very often.
    Routine,
    Asked,
    /// Nothing will be added to this file.
    Last,
}

enum Stage {
    /// A rank has nothing for its next part yet, which will begin at this time and in these states.
    Between(f64, Unfinished),
    Writing(Box<Merger>, Arc<dyn Driver>, Place),
    Failed,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Place {
    Disk,
    Memory,
}

/// A stretch of one rank's events, as a complete CLOG2 file on the rank's own clock.
pub(super) struct Part {
    pub file: Arc<dyn Driver>,
    /// Each with its start event.
    pub states: Vec<(i32, Legend)>,
    pub threads: usize,
    /// The time of its last event.
    pub end: f64,
    path: PathBuf,
    place: Place,
}

impl Output {
    pub fn create(folder: Arc<Folder>, clock: &Clock, only_counts: bool) -> Self {
        if let Some(rank) = launched_rank() {
            folder.join_as_launched(rank);
            return Self::of_rank(folder, clock, rank, only_counts);
        }
        let (path, file) = folder.create_whole();
        let mut output = Self { rank: None, path, ..Self::of_rank(folder, clock, 0, only_counts) };
        let started = file.and_then(|file| output.start(Arc::new(file), Place::Disk));
        output.check(started);
        output
    }

    pub fn of_rank(folder: Arc<Folder>, clock: &Clock, rank: u32, only_counts: bool) -> Self {
        Self {
            path: folder.part(rank, 0),
            folder,
            rank: Some(rank),
            parts: 0,
            only_counts,
            is_behind: false,
            epoch: clock.epoch,
            written: clock.moment(),
            stage: Stage::Between(0.0, Vec::new()),
            may_stay_in_memory: false,
            free_from: 0,
        }
    }

    /// Makes what is written so far a rank's first part, and returns that rank. The default is the one it has, or 0.
    pub fn become_rank(&mut self, rank: Option<u32>) -> u32 {
        let rank = rank.or(self.rank).unwrap_or(0);
        if self.rank.replace(rank) != Some(rank) {
            self.folder.join_late();
            let old_path = mem::replace(&mut self.path, self.folder.part(rank, self.parts));
            if let Stage::Writing(..) = self.stage {
                self.check(fs::rename(old_path, &self.path));
            }
        }
        rank
    }

    pub fn was_deleted(&self) -> bool {
        (matches!(self.stage, Stage::Writing(..)) && !self.path.exists())
            || self.folder.job_lock_was_deleted()
    }

    /// Appends the blocks of each thread, and completes the file as of `now`. Returns blocks that can be used again.
    pub fn write(
        &mut self,
        lanes: &mut [Vec<Block>],
        sites: &Mutex<Sites>,
        now: Moment,
        occasion: Occasion,
        open_files: usize,
    ) -> Vec<Block> {
        let mut spare = Vec::new();
        let scale = Scale::between(mem::replace(&mut self.written, now), now);
        let result = self.begin_part(lanes, sites, scale).and_then(|()| {
            let Stage::Writing(merger, _, place) = &mut self.stage else { return Ok(()) };
            merger
                .merge(lanes, sites, scale, |block| spare.extend((*place == Place::Disk).then_some(block)))?;
            self.is_behind = occasion == Occasion::Routine && !merger.is_worth_a_checkpoint();
            let open_files = (occasion != Occasion::Last).then_some(open_files);
            if self.is_behind { Ok(()) } else { merger.checkpoint(now.seconds, open_files) }
        });
        self.check(result);
        spare.extend(lanes.iter_mut().flat_map(mem::take));
        spare
    }

    /// Ends the part that was last written.
    pub fn cut(&mut self) -> Option<Part> {
        self.may_stay_in_memory = false;
        let Stage::Writing(merger, file, place) = &mut self.stage else { return None };
        self.parts += 1;
        let (path, unfinished) = (self.folder.part(self.rank?, self.parts), merger.unfinished());
        let part = Part {
            file: file.clone(),
            states: mem::take(&mut merger.states),
            threads: unfinished.len(),
            end: merger.ended_at,
            path: mem::replace(&mut self.path, path),
            place: *place,
        };
        self.stage = Stage::Between(part.end, unfinished);
        Some(part)
    }

    /// Begins a part, unless the events only wind up what the last one had to cut short.
    fn begin_part(&mut self, lanes: &mut [Vec<Block>], sites: &Mutex<Sites>, scale: Scale) -> io::Result<()> {
        let Stage::Between(time, unfinished) = &mut self.stage else { return Ok(()) };
        let is_idle = |event: &Event| match event.what {
            What::Begin(site) => site == State::Spill.into(),
            What::End(_) => event.cargo == Cargo::default(),
            What::Note(_) | What::Message { .. } => false,
        };
        // A call that moved nothing is in the last part already. Its ending now would count it twice.
        for (blocks, stack) in lanes.iter_mut().zip(&mut *unfinished) {
            let mut is_winding_up = true;
            let stays = |event: &Event| {
                if matches!(event.what, What::Begin(site) | What::End(site) if site == State::Spill.into()) {
                    return true;
                }
                is_winding_up = is_winding_up && !is_idle(event) && finish(stack, event);
                !is_winding_up
            };
            if let Some(block) = blocks.first_mut() {
                block.retain(stays);
            }
        }
        if lanes.iter().flatten().flatten().all(is_idle) {
            // The merge's own state is dropped here, so the states around it go on only after it.
            let ends_spill =
                |event: &&Event| matches!(event.what, What::End(site) if site == State::Spill.into());
            let ends = lanes.iter().flatten().flatten().filter(ends_spill);
            *time = ends.map(|event| scale.seconds(event.time)).fold(*time, f64::max);
            for (blocks, stack) in lanes.iter().zip(unfinished) {
                blocks.iter().flatten().for_each(|event| _ = finish(stack, event));
            }
            return Ok(());
        }
        let (time, unfinished) = (*time, mem::take(unfinished));
        match self.may_stay_in_memory {
            true => self.start(Arc::new(Pages::default()), Place::Memory)?,
            false => self.start(create(&self.path)?, Place::Disk)?,
        }
        let Stage::Writing(merger, ..) = &mut self.stage else { return Ok(()) };
        merger.resume(time, &unfinished, sites)
    }

    fn start(&mut self, file: Arc<dyn Driver>, place: Place) -> io::Result<()> {
        let merger = Merger::start(Stream::new(file.clone()), self.epoch, self.only_counts)?;
        self.stage = Stage::Writing(Box::new(merger), file, place);
        Ok(())
    }

    fn check(&mut self, result: io::Result<()>) {
        if let Err(error) = result {
            self.folder.warn("write", &self.path, &error);
            self.stage = Stage::Failed;
        }
    }
}

/// Removes the state that `event` ends, if it has learnt nothing since it began.
fn finish(stack: &mut Vec<(Site, Cargo)>, event: &Event) -> bool {
    let What::End(site) = event.what else { return false };
    stack.iter().rposition(|&open| open == (site, event.cargo)).map(|at| stack.remove(at)).is_some()
}

pub(super) fn create(path: &Path) -> io::Result<Arc<dyn Driver>> {
    Ok(Arc::new(emptied(Sec2::open(path, Access::Create)?)?))
}

impl Part {
    /// Its events are in the merged trace.
    pub fn discard(self) {
        drop(self.file);
        if self.place == Place::Disk {
            _ = fs::remove_file(self.path);
        }
    }

    /// Leaves it in the folder, where reports will find it.
    pub fn keep(self) -> io::Result<()> {
        if self.place == Place::Memory {
            let mut bytes = vec![0; self.file.len()? as usize];
            self.file.read_at(0, &mut bytes, LABEL)?;
            fs::write(self.path, bytes)?;
        }
        Ok(())
    }
}
