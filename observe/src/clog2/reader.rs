//! Reads records block by block, and carries on after damage.

use std::io::{self, Read};

use super::codec::{Decoded, Decoder, END_TIME};
use super::{Communicator, Preamble, Record, invalid};

/// Iterates over the records of a CLOG2 file, which may be one of MPE's spill files.
///
/// Damage costs the rest of its block: the iterator gives one error and goes on with the next block.
/// A file that is cut off ends with an error.
#[derive(Debug)]
pub struct Reader<R> {
    input: R,
    preamble: Preamble,
    block: Vec<u8>,
    block_offset: u64,
    /// Where the next record is in the block, unless the block is used up.
    position: Option<usize>,
    ended: bool,
    table: Vec<Communicator>,
}

impl<R: Read> Reader<R> {
    /// Reads the preamble.
    pub fn new(mut input: R) -> io::Result<Self> {
        let mut start = Vec::new();
        input.by_ref().take(Preamble::LEN as u64).read_to_end(&mut start)?;
        Ok(Self::with_preamble(input, Preamble::decode(&start)?))
    }

    /// Reads `input` from its first block, as `preamble` describes it.
    pub(crate) fn with_preamble(input: R, preamble: Preamble) -> Self {
        let block_offset = Preamble::LEN as u64;
        Self {
            input,
            preamble,
            block: Vec::new(),
            block_offset,
            position: None,
            ended: false,
            table: Vec::new(),
        }
    }

    /// The preamble.
    pub fn preamble(&self) -> &Preamble {
        &self.preamble
    }

    /// The table of communicators. It is empty until the iterator has ended.
    pub fn communicators(&self) -> &[Communicator] {
        &self.table
    }

    fn read_block(&mut self) -> io::Result<()> {
        self.block_offset += self.block.len() as u64;
        self.block.clear();
        let read = self.input.by_ref().take(self.preamble.block_size as u64).read_to_end(&mut self.block);
        read.map(drop).inspect_err(|_| self.ended = true)
    }

    fn read_table(&mut self) -> io::Result<()> {
        let mut bytes = Vec::new();
        self.input.read_to_end(&mut bytes)?;
        let mut decoder = Decoder::new(&bytes, self.preamble.big_endian);
        let table = decoder.int().and_then(|count| (0..count).map(|_| decoder.communicator()).collect());
        self.table = table.ok_or_else(|| invalid("the file is cut off after its last record"))?;
        Ok(())
    }

    fn next_record(&mut self) -> io::Result<Option<Record>> {
        while !self.ended {
            let position = match self.position.take() {
                Some(position) => position,
                None => self.read_block().map(|()| 0)?,
            };
            let block_end = self.block_offset + self.preamble.block_size as u64;
            match Decoder::new(&self.block[position..], self.preamble.big_endian).record() {
                Some(Decoded::Record(record)) if record.time.abs() < END_TIME => {
                    self.position = Some(position + record.encoded_len());
                    return Ok(Some(record));
                }
                Some(Decoded::EndBlock) => {}
                // Zeros look like the end of the log, and only a spill file gives that a real time.
                Some(Decoded::EndLog { time })
                    if time == END_TIME
                        || (!self.preamble.finalized && block_end == self.preamble.table_offset) =>
                {
                    self.ended = true;
                    self.read_table()?;
                }
                _ => return Err(self.damage_at(position)),
            }
        }
        Ok(None)
    }

    fn damage_at(&mut self, position: usize) -> io::Error {
        let offset = self.block_offset + position as u64;
        self.ended = self.block.len() < self.preamble.block_size;
        invalid(match self.ended {
            true => format!("the log is cut off at byte {offset}"),
            false => format!("the record at byte {offset} is damaged, and the rest of its block is lost"),
        })
    }
}

impl<R: Read> Iterator for Reader<R> {
    type Item = io::Result<Record>;

    fn next(&mut self) -> Option<Self::Item> {
        self.next_record().transpose()
    }
}
