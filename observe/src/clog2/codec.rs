//! Records as bytes.

use super::cargo::Unpacker;
use super::{Body, Cargo, Communicator, Legend, Record, fitting};

pub(super) const END_LOG: i32 = 0;
pub(super) const END_BLOCK: i32 = 1;
pub(super) const HEADER_LEN: usize = 24;
pub(super) const LONGEST_RECORD: usize = 136;
/// The time of the record that ends a finished log. Every real time is less.
pub(super) const END_TIME: f64 = 1e8;
const CONSTANT: i32 = -201;

pub(super) const BARE: i32 = 5;
pub(super) const CARGO: i32 = 6;
pub(super) const MESSAGE: i32 = 7;
/// By type, with 0 for the two that end a block.
pub(super) const RECORD_LENS: [usize; 12] = [0, 0, LONGEST_RECORD, 128, 64, 32, 64, 48, 40, 72, 72, 32];

impl Body {
    #[inline]
    fn type_and_len(&self) -> (i32, usize) {
        let kind = match self {
            Self::StateDef { .. } => 2,
            Self::EventDef { .. } => 3,
            Self::ConstDef { .. } => 4,
            Self::Bare { .. } => BARE,
            Self::Cargo { .. } => CARGO,
            Self::Message { .. } => MESSAGE,
            Self::Collective { .. } => 8,
            Self::Communicator { .. } => 9,
            Self::SourceLocation { .. } => 10,
            Self::TimeShift { .. } => 11,
        };
        (kind, RECORD_LENS[kind as usize])
    }
}

/// Appends big-endian fields.
pub(super) struct Encoder<'a>(pub &'a mut Vec<u8>);

impl Encoder<'_> {
    #[inline(always)]
    pub fn ints<const N: usize>(&mut self, values: [i32; N]) -> &mut Self {
        self.bytes(values.map(i32::to_be_bytes).as_flattened())
    }

    #[inline(always)]
    pub fn bytes(&mut self, bytes: &[u8]) -> &mut Self {
        self.0.extend_from_slice(bytes);
        self
    }

    fn text(&mut self, text: &str, len: usize) -> &mut Self {
        let end = self.0.len() + len;
        self.bytes(fitting(text, len - 1).as_bytes()).0.resize(end, 0);
        self
    }

    fn legend(&mut self, legend: &Legend) -> &mut Self {
        self.text(&legend.color, 24).text(&legend.name, 32).text(&legend.format, 40)
    }
}

impl Record {
    /// How many bytes the record takes in a block.
    #[inline]
    pub fn encoded_len(&self) -> usize {
        self.body.type_and_len().1
    }

    /// The record that `bytes` start with, as [`encode`](Self::encode) wrote it.
    pub(crate) fn decode(bytes: &[u8]) -> Option<Self> {
        match Decoder::new(bytes, true).record()? {
            Decoded::Record(record) => Some(record),
            Decoded::EndBlock | Decoded::EndLog { .. } => None,
        }
    }

    /// Appends the record's bytes.
    pub fn encode(&self, out: &mut Vec<u8>) {
        let mut out = Encoder(out);
        let kind = self.body.type_and_len().0;
        out.bytes(&self.time.to_be_bytes()).ints([self.communicator, self.rank, self.thread, kind]);
        match self.body {
            Body::StateDef { state, start, end, ref legend } => {
                out.ints([state, start, end, 0]).legend(legend)
            }
            Body::EventDef { event, ref legend } => out.ints([event, 0]).legend(legend),
            Body::ConstDef { ref name, value } => out.ints([CONSTANT, value]).text(name, 32),
            Body::Bare { event } => out.ints([event, 0]),
            Body::Cargo { event, ref cargo } => out.ints([event, 0]).bytes(&cargo.0),
            Body::Message { event, communicator, rank, tag, size } => {
                out.ints([event, communicator, rank, tag, size, 0])
            }
            Body::Collective { event, root, size } => out.ints([event, root, size, 0]),
            Body::Communicator { kind, communicator, rank, world_rank, ref id } => {
                out.ints([kind, communicator, rank, world_rank]).bytes(id)
            }
            Body::SourceLocation { location, line, ref file } => out.ints([location, line]).text(file, 40),
            Body::TimeShift { shift } => out.bytes(&shift.to_be_bytes()),
        };
    }
}

/// What starts at some byte of a block.
pub(super) enum Decoded {
    Record(Record),
    EndBlock,
    EndLog { time: f64 },
}

/// Takes fields in a file's byte order.
pub(super) struct Decoder<'a> {
    rest: Unpacker<'a>,
    big_endian: bool,
}

impl<'a> Decoder<'a> {
    pub fn new(bytes: &'a [u8], big_endian: bool) -> Self {
        Self { rest: Unpacker(bytes), big_endian }
    }

    pub fn int(&mut self) -> Option<i32> {
        self.rest.take().map(if self.big_endian { i32::from_be_bytes } else { i32::from_le_bytes })
    }

    fn float(&mut self) -> Option<f64> {
        self.rest.take().map(if self.big_endian { f64::from_be_bytes } else { f64::from_le_bytes })
    }

    fn padded_int(&mut self) -> Option<i32> {
        let value = self.int()?;
        self.int().map(|_| value)
    }

    fn text<const N: usize>(&mut self) -> Option<String> {
        let bytes = self.rest.take::<N>()?;
        Some(String::from_utf8_lossy(bytes.split(|&byte| byte == 0).next()?).into_owned())
    }

    fn legend(&mut self) -> Option<Legend> {
        Some(Legend { color: self.text::<24>()?, name: self.text::<32>()?, format: self.text::<40>()? })
    }

    pub fn communicator(&mut self) -> Option<Communicator> {
        Some(Communicator { id: self.rest.take()?, index: self.int()?, kind: self.int()? })
    }

    /// None if the type is unknown or the bytes run out.
    pub fn record(&mut self) -> Option<Decoded> {
        let (time, communicator, rank, thread) = (self.float()?, self.int()?, self.int()?, self.int()?);
        let body = match self.int()? {
            END_LOG => return Some(Decoded::EndLog { time }),
            END_BLOCK => return Some(Decoded::EndBlock),
            2 => Body::StateDef {
                state: self.int()?,
                start: self.int()?,
                end: self.padded_int()?,
                legend: self.legend()?,
            },
            3 => Body::EventDef { event: self.padded_int()?, legend: self.legend()? },
            4 => Body::ConstDef { value: self.int().and(self.int())?, name: self.text::<32>()? },
            BARE => Body::Bare { event: self.padded_int()? },
            CARGO => Body::Cargo { event: self.padded_int()?, cargo: Cargo(self.rest.take()?) },
            MESSAGE => Body::Message {
                event: self.int()?,
                communicator: self.int()?,
                rank: self.int()?,
                tag: self.int()?,
                size: self.padded_int()?,
            },
            8 => Body::Collective { event: self.int()?, root: self.int()?, size: self.padded_int()? },
            9 => Body::Communicator {
                kind: self.int()?,
                communicator: self.int()?,
                rank: self.int()?,
                world_rank: self.int()?,
                id: self.rest.take()?,
            },
            10 => Body::SourceLocation { location: self.int()?, line: self.int()?, file: self.text::<40>()? },
            11 => Body::TimeShift { shift: self.float()? },
            _ => return None,
        };
        Some(Decoded::Record(Record { time, communicator, rank, thread, body }))
    }
}
