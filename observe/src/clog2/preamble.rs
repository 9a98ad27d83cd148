//! The text at the start of a file.

use std::io;

use super::codec::{HEADER_LEN, LONGEST_RECORD};
use super::invalid;

const VERSION: &str = "CLOG-02.44";
const GIB: u64 = 1 << 30;

/// The first 1,024 bytes of a file.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Preamble {
    /// The byte order of the records. Only MPE's spill files can be little-endian.
    pub big_endian: bool,
    /// False in MPE's spill files, whose times are not yet corrected.
    pub finalized: bool,
    /// The bytes in a block.
    pub block_size: usize,
    /// How many blocks the logger held in memory.
    pub buffered_blocks: u32,
    /// The number of ranks.
    pub ranks: u32,
    /// The most threads that a rank had.
    pub threads: u32,
    /// How many states the program defined.
    pub user_states: u32,
    /// How many solo events MPE defined.
    pub known_solo_events: u32,
    /// How many solo events the program defined.
    pub user_solo_events: u32,
    /// Where the table of communicators is, or 0 before it is written.
    pub table_offset: u64,
}

impl Default for Preamble {
    fn default() -> Self {
        Self {
            big_endian: true,
            finalized: true,
            block_size: 64 << 10,
            buffered_blocks: 128,
            ranks: 1,
            threads: 1,
            user_states: 0,
            known_solo_events: 0,
            user_solo_events: 0,
            table_offset: 0,
        }
    }
}

impl Preamble {
    /// Its size in a file.
    pub const LEN: usize = 1024;

    /// Its bytes.
    pub fn encode(&self) -> Vec<u8> {
        let flag = |value| if value { "TRUE " } else { "FALSE" };
        // MPE's own spelling, which its readers expect.
        let text = format!(
            "{VERSION}|is_big_endian=|{}|is_finalzed=|{}|block_size=|{}|num_buffered_blocks=|{}|\
             max_comm_world_size=|{}|max_thread_count=|{}|known_eventID_start=|0|user_eventID_start=|600|\
             known_solo_eventID_start=|-10|user_solo_eventID_start=|5000|known_stateID_count=|300|\
             user_stateID_count=|{}|known_solo_eventID_count=|{}|user_solo_eventID_count=|{}|\
             commtable_fptr=|{}|{GIB}|{}|",
            flag(self.big_endian),
            flag(self.finalized),
            self.block_size,
            self.buffered_blocks,
            self.ranks,
            self.threads,
            self.user_states,
            self.known_solo_events,
            self.user_solo_events,
            self.table_offset / GIB,
            self.table_offset % GIB,
        );
        let mut bytes = text.replace('|', "\0").into_bytes();
        bytes.resize(Self::LEN, 0);
        bytes
    }

    /// Reads the start of a file.
    pub fn decode(bytes: &[u8]) -> io::Result<Self> {
        let Some(bytes) = bytes.get(..Self::LEN) else {
            return Err(invalid(format!("it ends inside the CLOG2 preamble, after {} bytes", bytes.len())));
        };
        let text = String::from_utf8_lossy(bytes);
        let words: Vec<_> = text.split('\0').collect();
        if words[0] != VERSION {
            return Err(invalid(format!("it does not start with {VERSION}")));
        }
        let damaged =
            |index: usize| invalid(format!("string {} of the CLOG2 preamble is damaged", index + 1));
        let flag = |index: usize| match words.get(index).map(|word| word.trim()) {
            Some("TRUE") => Ok(true),
            Some("FALSE") => Ok(false),
            _ => Err(damaged(index)),
        };
        let number = |index: usize| {
            words.get(index).and_then(|word| word.parse::<u32>().ok()).ok_or_else(|| damaged(index))
        };
        let preamble = Self {
            big_endian: flag(2)?,
            finalized: flag(4)?,
            block_size: number(6)? as usize,
            buffered_blocks: number(8)?,
            ranks: number(10)?,
            threads: number(12)?,
            user_states: number(24)?,
            known_solo_events: number(26)?,
            user_solo_events: number(28)?,
            table_offset: u64::from(number(30)?) * GIB + u64::from(number(32)?),
        };
        preamble.check_block_size().map(|()| preamble)
    }

    pub(super) fn check_block_size(&self) -> io::Result<()> {
        if (LONGEST_RECORD + HEADER_LEN..=GIB as usize).contains(&self.block_size) {
            return Ok(());
        }
        Err(invalid(format!("a CLOG2 block cannot have {} bytes", self.block_size)))
    }
}
