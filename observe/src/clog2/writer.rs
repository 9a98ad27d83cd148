//! Packs records into blocks.

use std::io::{self, Seek, SeekFrom, Write};

use super::blocks::{encode_table, end_block, end_log};
use super::codec::{END_TIME, HEADER_LEN};
use super::encoded::{HEAD_LEN, put_event};
use super::{Body, Cargo, Communicator, FIRST_USER_EVENT, FIRST_USER_SOLO_EVENT, Preamble, Record};

/// Few enough bytes to stay in the processor's cache.
const WRITE_LEN: usize = 256 << 10;

/// Writes a CLOG2 file. The counts in the preamble follow from the records.
///
/// Jumpshot needs [`write_world`](Self::write_world) first, a definition for every event, and states that
/// nest and all end. A state must not nest in itself.
#[derive(Debug)]
pub struct Writer<W> {
    out: W,
    preamble: Preamble,
    /// The preamble that is in the file, if the table is too.
    completed: Option<Preamble>,
    table: Vec<Communicator>,
    /// Bytes that belong at `offset`.
    pending: Vec<u8>,
    offset: u64,
    block_end: u64,
    time: f64,
}

impl<W: Write + Seek> Writer<W> {
    /// Starts a file with blocks of 64 KiB in `out`, which must be empty.
    pub fn new(out: W) -> Self {
        Self::start(out, Preamble::default())
    }

    /// The same with another size of block, from 160 bytes to 1 GiB.
    pub fn with_block_size(out: W, block_size: usize) -> io::Result<Self> {
        let preamble = Preamble { block_size, ..Preamble::default() };
        preamble.check_block_size().map(|()| Self::start(out, preamble))
    }

    fn start(out: W, preamble: Preamble) -> Self {
        Self {
            out,
            pending: preamble.encode(),
            offset: 0,
            block_end: (Preamble::LEN + preamble.block_size) as u64,
            preamble,
            completed: None,
            table: vec![Communicator::WORLD],
            time: -END_TIME,
        }
    }

    /// Introduces the world's ranks, at time 0.
    pub fn write_world(&mut self, ranks: i32) -> io::Result<()> {
        (0..ranks).try_for_each(|rank| self.write(&Record::world_member(rank)))
    }

    /// Adds an entry to the table, after the world's, and returns its index.
    pub fn add_communicator(&mut self, id: [u8; 32], kind: i32) -> i32 {
        let index = self.table.len() as i32;
        self.table.push(Communicator { id, index, kind });
        self.completed = None;
        index
    }

    /// Adds a record. It is refused if it is earlier than the one before, or its time is 10<sup>8</sup> s or more.
    pub fn write(&mut self, record: &Record) -> io::Result<()> {
        self.append(record)?;
        if self.pending.len() >= WRITE_LEN { self.write_pending() } else { Ok(()) }
    }

    /// The same for an event of a thread of the world's first rank.
    #[inline(always)]
    pub(crate) fn write_event(
        &mut self,
        time: f64,
        thread: u32,
        event: i32,
        cargo: Option<&Cargo>,
    ) -> io::Result<()> {
        if !(self.time..END_TIME).contains(&time) {
            return Err(refusal(time, self.time));
        }
        self.time = time;
        self.preamble.threads = self.preamble.threads.max(thread + 1);
        if self.position() + (2 * HEAD_LEN + HEADER_LEN) as u64 > self.block_end {
            self.end_block();
            if self.pending.len() >= WRITE_LEN {
                self.write_pending()?;
            }
        }
        put_event(&mut self.pending, time, thread as i32, event, cargo);
        Ok(())
    }

    /// Makes the file complete, as if it ended with the records `ending`, such as the ends of open states.
    /// Later records take their place. The cost does not depend on how much was written before.
    pub fn checkpoint(&mut self, ending: &[Record]) -> io::Result<()> {
        let (resume_at, block_end, time) = (self.position(), self.block_end, self.time);
        let result = self.write_ending(ending);
        match resume_at.checked_sub(self.offset) {
            Some(unwritten) => self.pending.truncate(unwritten as usize),
            None => self.offset = resume_at,
        }
        (self.block_end, self.time) = (block_end, time);
        result
    }

    /// Completes the file, and returns it.
    pub fn finish(mut self) -> io::Result<W> {
        self.write_ending(&[]).map(|()| self.out)
    }

    #[inline(always)]
    fn position(&self) -> u64 {
        self.offset + self.pending.len() as u64
    }

    fn append(&mut self, record: &Record) -> io::Result<()> {
        let known_communicator = (record.communicator as usize) < self.table.len();
        if !((self.time..END_TIME).contains(&record.time)
            && known_communicator
            && (record.rank | record.thread) >= 0)
        {
            return Err(refusal(record.time, self.time));
        }
        self.time = record.time;
        self.count(record);
        if self.position() + (record.encoded_len() + HEADER_LEN) as u64 > self.block_end {
            self.end_block();
        }
        record.encode(&mut self.pending);
        Ok(())
    }

    fn count(&mut self, record: &Record) {
        let cover = |count: &mut u32, index: i32| *count = (index as u32 + 1).max(*count);
        cover(&mut self.preamble.ranks, record.rank);
        cover(&mut self.preamble.threads, record.thread);
        match record.body {
            Body::StateDef { start: start @ FIRST_USER_EVENT..FIRST_USER_SOLO_EVENT, .. } => {
                cover(&mut self.preamble.user_states, (start - FIRST_USER_EVENT) / 2);
            }
            Body::EventDef { event: event @ FIRST_USER_SOLO_EVENT.., .. } => {
                cover(&mut self.preamble.user_solo_events, event - FIRST_USER_SOLO_EVENT);
            }
            _ => {}
        }
    }

    #[cold]
    fn end_block(&mut self) {
        end_block(&mut self.pending, self.time);
        self.pending.resize((self.block_end - self.offset) as usize, 0);
        self.block_end += self.preamble.block_size as u64;
    }

    fn write_ending(&mut self, ending: &[Record]) -> io::Result<()> {
        ending.iter().try_for_each(|record| self.append(record))?;
        // The file cannot shrink, so it is filled to where an earlier, longer ending reached.
        while self.block_end < self.preamble.table_offset {
            self.end_block();
        }
        end_log(&mut self.pending);
        self.write_pending()?;
        self.preamble.table_offset = self.block_end;
        if self.completed.as_ref() != Some(&self.preamble) {
            write_at(&mut self.out, self.block_end, &encode_table(&self.table))?;
            write_at(&mut self.out, 0, &self.preamble.encode())?;
            self.completed = Some(self.preamble.clone());
        }
        self.out.flush()
    }

    fn write_pending(&mut self) -> io::Result<()> {
        write_at(&mut self.out, self.offset, &self.pending)?;
        self.offset = self.position();
        self.pending.clear();
        Ok(())
    }
}

fn write_at(out: &mut (impl Write + Seek), offset: u64, bytes: &[u8]) -> io::Result<()> {
    out.seek(SeekFrom::Start(offset))?;
    out.write_all(bytes)
}

#[cold]
fn refusal(time: f64, previous: f64) -> io::Error {
    let problem = match (previous..END_TIME).contains(&time) {
        true => "a record's communicator, rank or thread is out of range".into(),
        false => format!("a record's time, {time}, is not from {previous} up to {END_TIME}"),
    };
    io::Error::new(io::ErrorKind::InvalidInput, problem)
}
