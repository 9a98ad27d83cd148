//! The trace that a team adds to: locking it, keeping what is in it, and putting that back after a failure.

use std::cell::OnceCell;
use std::io::{self, ErrorKind};
use std::sync::Arc;
use std::time::{Duration, Instant};

use h5glass_vfd::{Access, Core, Driver, Lock, Sec2, Team};

use super::header::{Header, decode_states, encode_states};
use super::run::{Origin, Run};
use super::sort::{Source, sort};
use super::{Stop, agree};
use crate::clog2::{Communicator, FIRST_USER_SOLO_EVENT, Legend, Preamble, Reader, Record, blocks};
use crate::record::folder::Folder;
use crate::record::output::create;
use crate::record::stream::{LABEL, Stream};
use crate::schema::Note;

pub(super) const BLOCK: usize = 64 << 10;
/// How long a team waits for others to finish their merges.
const PATIENCE: Duration = Duration::from_secs(120);
/// A rank keeps more old blocks than this in a scratch file.
const BLOCKS_IN_MEMORY: usize = 32;

/// What a trace holds.
#[derive(Clone, Default)]
struct Contents {
    header: Header,
    threads: u32,
    blocks: u64,
}

pub(super) struct Target<'a> {
    folder: &'a Folder,
    /// The team's first rank holds it.
    lock: Option<Arc<Sec2>>,
    /// Only ranks that read or write open it.
    file: OnceCell<Arc<dyn Driver>>,
    old: Contents,
    new: Contents,
    /// The old blocks from this one on are sorted again.
    first_block: u64,
}

pub(super) fn offset(block: u64) -> u64 {
    Preamble::LEN as u64 + block * BLOCK as u64
}

fn since_1970(time: f64, epoch: i64) -> i64 {
    epoch.saturating_add((time * 1e9).round() as i64)
}

pub(super) fn read_block(file: &dyn Driver, at: u64) -> io::Result<Vec<u8>> {
    let mut bytes = vec![0; BLOCK];
    file.read_at(at, &mut bytes, LABEL).map(|()| bytes)
}

impl<'a> Target<'a> {
    /// Waits for the trace, and finds where events from the time `earliest` on belong in it.
    pub fn claim(team: &Team, folder: &'a Folder, leader: u32, earliest: i64) -> Result<Self, Stop> {
        let started = Instant::now();
        let (old, new) = Default::default();
        let mut target = Self { folder, lock: None, file: OnceCell::new(), old, new, first_block: 0 };
        // The ranks keep talking, so that the wait cannot time the team out.
        loop {
            let locked = if team.rank() == 0 { target.try_lock(leader, earliest, started) } else { Ok(()) };
            let Contents { header, threads, blocks } = &target.old;
            let is_locked = target.lock.is_some().into();
            let facts = [
                is_locked,
                header.epoch as u64,
                header.ranks.into(),
                (*threads).into(),
                *blocks,
                target.first_block,
            ];
            if let ((), [1, epoch, ranks, threads, blocks, first_block]) = agree(team, locked, facts)? {
                let mut states = Vec::new();
                encode_states(&header.states, &mut states);
                let states = decode_states(&team.broadcast(0, states)?).collect();
                let header = Header { epoch: epoch as i64, ranks: ranks as u32, states };
                return Ok(Self {
                    old: Contents { header, threads: threads as u32, blocks },
                    first_block,
                    ..target
                });
            }
            std::thread::sleep(Duration::from_millis(1));
        }
    }

    fn try_lock(&mut self, leader: u32, earliest: i64, started: Instant) -> io::Result<()> {
        let file = Arc::new(Sec2::open(self.folder.trace(), Access::Create)?);
        let locked = file.lock(Lock::Exclusive);
        let contents = Reader::new(Stream::new(file.clone())).ok().map(|reader| {
            let Preamble { threads, table_offset, .. } = *reader.preamble();
            let blocks = table_offset.saturating_sub(offset(0)) / BLOCK as u64;
            Header::read(reader.map_while(Result::ok)).map(|header| Contents { header, threads, blocks })
        });
        match locked {
            Err(error) if error.kind() == ErrorKind::WouldBlock => {
                // A header may be seen half rewritten, but not for long.
                let patience = if matches!(contents, Some(None)) { PATIENCE / 60 } else { PATIENCE };
                let is_hopeless = started.elapsed() > patience;
                return if is_hopeless {
                    Err(io::Error::other("another process is writing it"))
                } else {
                    Ok(())
                };
            }
            Err(_) if leader != 0 => {
                return Err(io::Error::other(
                    "the file system has no locks, so only a team that rank 0 leads may",
                ));
            }
            _ => self.old = contents.flatten().unwrap_or_default(),
        }
        // Bisects for the last block that begins no later than the first new event.
        let mut end = self.old.blocks;
        while self.first_block + 1 < end {
            let (middle, mut bytes) = (self.first_block.midpoint(end), [0; 256]);
            file.read_at(offset(middle), &mut bytes, LABEL)?;
            match Record::decode(&bytes)
                .is_some_and(|first| since_1970(first.time, self.old.header.epoch) <= earliest)
            {
                true => self.first_block = middle,
                false => end = middle,
            }
        }
        self.lock = Some(file);
        Ok(())
    }

    /// Extends the header to the new events, and returns the new start events of this rank's `states`, by half of their old ones.
    pub fn make_room(
        &mut self,
        team: &Team,
        earliest: i64,
        highest_rank: u32,
        threads: u32,
        states: &[(i32, Legend)],
    ) -> io::Result<Vec<Option<i32>>> {
        self.new = self.old.clone();
        self.new.threads = self.old.threads.max(threads);
        let header = &mut self.new.header;
        header.epoch = if self.old.blocks == 0 { earliest } else { header.epoch.min(earliest) };
        header.ranks = header.ranks.max(highest_rank + 1);
        let numbers = header.unite_states(team, states)?;
        if *header != self.old.header {
            self.first_block = 0;
        }
        Ok((0..FIRST_USER_SOLO_EVENT).step_by(2).map(|start| numbers.get(&start).copied()).collect())
    }

    /// Sorts the ranks' events into the trace. After a failure it is as it was, if it can still be written.
    pub fn add(self, team: &Team, rank: u32, events: Source<'_>) -> Result<(), Stop> {
        // Dealt out in turn, so that every rank has some of each stretch of time.
        let share: Vec<_> =
            (self.first_block..self.old.blocks).skip(team.rank()).step_by(team.size()).collect();
        let (copy, []) = agree(team, self.copy_blocks(team, rank, &share), [])?;
        let read_copy = |at: usize| read_block(&*copy, (at * BLOCK) as u64);
        let mut latest = 0;
        let old =
            share.iter().enumerate().map(|(at, &block)| Ok(self.old_run(block, read_copy(at)?, &mut latest)));
        let (epoch, mut header) = (self.new.header.epoch, Vec::new());
        if team.rank() == 0 && self.first_block == 0 {
            self.new.header.records().for_each(|record| record.encode(&mut header));
        }
        let mut known = std::iter::once(Ok(Run::new(header, Origin::Header, |_| Some(epoch)))).chain(old);

        let write = |block, bytes: &[u8]| self.file(team)?.write_at(offset(block), bytes, LABEL);
        let result = sort(team, [&mut known, events], epoch, self.first_block, write)
            .and_then(|blocks| agree(team, self.complete(team, &self.new, blocks), []));
        if result.is_err() {
            _ = share.iter().enumerate().try_for_each(|(at, &block)| write(block, &read_copy(at)?));
            _ = self.complete(team, &self.old, self.old.blocks);
            // The lock must outlast every rank's writes.
            _ = team.barrier();
        }
        result.map(drop)
    }

    fn file(&self, team: &Team) -> io::Result<&Arc<dyn Driver>> {
        if let Some(file) = self.file.get() {
            return Ok(file);
        }
        let file = team.comm().open(&self.folder.trace(), Access::ReadWrite, &[])?;
        Ok(self.file.get_or_init(|| file))
    }

    fn copy_blocks(&self, team: &Team, rank: u32, blocks: &[u64]) -> io::Result<Arc<dyn Driver>> {
        let mut copy: Arc<dyn Driver> = Arc::new(Core::new());
        if blocks.len() > BLOCKS_IN_MEMORY {
            let path = self.folder.part(rank, 0).with_extension("scratch");
            copy = create(&path)?;
            _ = std::fs::remove_file(path);
        }
        for (at, &block) in blocks.iter().enumerate() {
            let bytes = read_block(&**self.file(team)?, offset(block))?;
            copy.write_at((at * BLOCK) as u64, &bytes, LABEL)?;
        }
        Ok(copy)
    }

    /// No time is before the `latest`, which only damage can cause.
    fn old_run(&self, block: u64, bytes: Vec<u8>, latest: &mut i64) -> Run {
        Run::new(bytes, Origin::Old { block }, |record| {
            *latest = since_1970(record.time(), self.old.header.epoch).max(*latest);
            (self.first_block > 0 || record.is_event()).then_some(*latest)
        })
    }

    /// The first rank writes what goes before and after the blocks.
    fn complete(&self, team: &Team, contents: &Contents, blocks: u64) -> io::Result<()> {
        let Some(lock) = &self.lock else { return Ok(()) };
        if blocks == 0 {
            return lock.set_len(0);
        }
        let preamble = Preamble {
            block_size: BLOCK,
            ranks: contents.header.ranks,
            threads: contents.threads,
            user_states: contents.header.states.len() as u32,
            user_solo_events: Note::ALL.len() as u32,
            table_offset: offset(blocks),
            ..Preamble::default()
        };
        let (file, table) = (self.file(team)?, blocks::encode_table(&[Communicator::WORLD]));
        file.write_at(offset(blocks), &table, LABEL)?;
        file.write_at(0, &preamble.encode(), LABEL)?;
        file.set_len(offset(blocks) + table.len() as u64)
    }
}
