//! One chunk of an object header, versions 1 and 2. Specification: IV.A.1.

use super::message::{MessageFlags, MessageRef, MessageType};
use super::message_list::MessageList;
use super::{Decoder, Encoder, Seal, Sizes, Structure};
use crate::Result;

bitflags::bitflags! {
    /// The flags of a version 2 header. The low two bits give the width of the first chunk's length.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub(crate) struct HeaderFlags: u8 {
        const WIDTH = 0x03;
        const TRACKS_ORDER = 0x04;
        const INDEXES_ORDER = 0x08;
        const PHASE_CHANGE = 0x10;
        const TIMES = 0x20;
    }
}

/// When links or attributes move between messages in the header and a heap.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct PhaseChange {
    pub max_compact: u16,
    pub min_dense: u16,
}

impl Default for PhaseChange {
    fn default() -> Self {
        Self { max_compact: 8, min_dense: 6 }
    }
}

/// How a header frames its messages.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Framing {
    pub version: u8,
    pub flags: HeaderFlags,
}

impl Framing {
    #[inline]
    pub fn message_header_len(self) -> usize {
        match self.version {
            1 => 8,
            _ if self.flags.contains(HeaderFlags::TRACKS_ORDER) => 6,
            _ => 4,
        }
    }

    /// The bytes that a message with a body of `len` takes.
    #[inline]
    pub fn framed_len(self, len: usize) -> usize {
        self.message_header_len() + if self.version == 1 { len.next_multiple_of(8) } else { len }
    }

    #[inline]
    pub fn max_body_len(self) -> usize {
        if self.version == 1 { 0xfff8 } else { 0xffff }
    }

    #[inline(always)]
    pub fn take_message<'a>(self, fields: &mut Decoder<'a>) -> Result<MessageRef<'a>> {
        let kind = MessageType(if self.version == 1 { fields.u16()? } else { fields.u8()?.into() });
        let (len, flags) = (usize::from(fields.u16()?), MessageFlags::from_bits_retain(fields.u8()?));
        let order = match self.message_header_len() {
            8 if !len.is_multiple_of(8) => {
                return Err(corrupt!("a message of {len} bytes is not aligned"));
            }
            8 => fields.take(3).map(|_| 0)?,
            6 => fields.u16()?,
            _ => 0,
        };
        Ok(MessageRef { kind, flags, order, body: fields.take(len)? })
    }

    /// Appends a message, with its body padded to at least `len` bytes.
    #[inline]
    fn put_message(self, MessageRef { kind, flags, order, body }: MessageRef, len: usize, out: &mut Vec<u8>) {
        let padded = self.framed_len(len) - self.message_header_len();
        let ([kind, kind_high], [len, len_high]) = (kind.0.to_le_bytes(), (padded as u16).to_le_bytes());
        match self.message_header_len() {
            8 => out.bytes(&[kind, kind_high, len, len_high, flags.bits(), 0, 0, 0]),
            6 => out.bytes(&[kind, len, len_high, flags.bits()]).u16(order),
            _ => out.bytes(&[kind, len, len_high, flags.bits()]),
        };
        out.bytes(body).zeros(padded - body.len());
    }

    fn length_width(self) -> usize {
        1 << (self.flags & HeaderFlags::WIDTH).bits()
    }

    /// The bytes of a chunk that are not messages.
    #[inline]
    pub fn overhead(self, first: bool) -> usize {
        let optional = |flag, len| if self.flags.contains(flag) { len } else { 0 };
        match (self.version, first) {
            (1, true) => 16,
            (1, false) => 0,
            (_, false) => 8,
            _ => {
                10 + optional(HeaderFlags::TIMES, 16)
                    + optional(HeaderFlags::PHASE_CHANGE, 4)
                    + self.length_width()
            }
        }
    }
}

/// The fields that only a header's first chunk has.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Prefix {
    /// Version 1 only: the messages in all chunks, null ones included.
    pub message_count: u16,
    /// Version 1 only.
    pub links: u32,
    /// Access, modification, change and birth, in Unix seconds.
    pub times: [u32; 4],
    pub attribute_phase: PhaseChange,
}

#[derive(Clone, Debug)]
pub(crate) struct HeaderChunk {
    pub framing: Framing,
    pub prefix: Option<Prefix>,
    /// The bytes for messages. Null messages fill what `messages` leaves.
    pub capacity: usize,
    pub messages: MessageList,
    /// How many null messages the file holds, until the chunk changes.
    pub stored_nulls: Option<usize>,
}

/// Which chunk of a header to read.
#[derive(Clone, Copy, Debug)]
pub(crate) enum ChunkPlace {
    First,
    Continuation(Framing, u64),
}

impl HeaderChunk {
    #[inline]
    pub fn room(&self) -> usize {
        self.capacity.saturating_sub(self.messages.framed_len(self.framing))
    }

    /// The body lengths of the null messages that fill the chunk.
    fn nulls(&self) -> impl Iterator<Item = usize> {
        let (mut room, framing) = (self.room(), self.framing);
        if framing.version == 1 {
            // Messages are aligned there, but a damaged chunk's length need not be.
            room -= room % 8;
        }
        std::iter::from_fn(move || {
            let most = room.checked_sub(framing.message_header_len())?;
            // A gap may not follow a null message, so a split leaves room for another.
            let len = if most > framing.max_body_len() { 0xff00 } else { most };
            room = most - len;
            Some(len)
        })
    }

    /// How many messages the chunk has in the file, null ones included.
    pub fn stored_count(&self) -> usize {
        self.messages.len() + self.stored_nulls.unwrap_or_else(|| self.nulls().count())
    }

    #[inline]
    pub fn decode_prefix(fields: &mut Decoder) -> Result<(Framing, Prefix, u64)> {
        let mut prefix = Prefix::default();
        if !fields.rest().starts_with(b"OHDR") {
            if fields.u16()? as u8 != 1 {
                return Err(corrupt!("it starts with neither a signature nor version 1"));
            }
            (prefix.message_count, prefix.links) = (fields.u16()?, fields.u32()?);
            let capacity = u64::from(fields.u64()? as u32);
            return Ok((Framing { version: 1, flags: HeaderFlags::empty() }, prefix, capacity));
        }
        fields.take(4)?;
        let (version, flags) = (fields.version(2..=2)?, fields.u8()?);
        let flags = HeaderFlags::from_bits(flags).ok_or_else(|| corrupt!("flags {flags:#x} are unknown"))?;
        if flags.contains(HeaderFlags::TIMES) {
            prefix.times = [fields.u32()?, fields.u32()?, fields.u32()?, fields.u32()?];
        }
        if flags.contains(HeaderFlags::PHASE_CHANGE) {
            prefix.attribute_phase = PhaseChange { max_compact: fields.u16()?, min_dense: fields.u16()? };
        }
        let framing = Framing { version, flags };
        Ok((framing, prefix, fields.uint(framing.length_width())?))
    }

    fn encode_prefix(&self, prefix: &Prefix, out: &mut Vec<u8>) {
        let Framing { version, flags } = self.framing;
        if version == 1 {
            out.u16(1).u16(prefix.message_count).u32(prefix.links).u64(self.capacity as u64);
            return;
        }
        out.bytes(b"OHDR").u8(version).u8(flags.bits());
        if flags.contains(HeaderFlags::TIMES) {
            out.bytes(prefix.times.map(u32::to_le_bytes).as_flattened());
        }
        if flags.contains(HeaderFlags::PHASE_CHANGE) {
            out.u16(prefix.attribute_phase.max_compact).u16(prefix.attribute_phase.min_dense);
        }
        out.uint(self.capacity as u64, self.framing.length_width());
    }
}

impl Structure for HeaderChunk {
    type Args = ChunkPlace;
    const GUESSES_LEN: bool = true;

    fn first_len(place: ChunkPlace, _: Sizes) -> u64 {
        if let ChunkPlace::Continuation(_, len) = place { len } else { 512 }
    }

    fn full_len(first: &[u8], place: ChunkPlace, _: Sizes) -> Result<u64> {
        if let ChunkPlace::Continuation(_, len) = place {
            return Ok(len);
        }
        let (framing, _, capacity) = Self::decode_prefix(&mut Decoder::new(first))?;
        Ok(capacity.saturating_add(framing.overhead(true) as u64))
    }

    fn seal(image: &[u8], place: ChunkPlace, _: Sizes) -> Seal {
        match place {
            ChunkPlace::First if image.starts_with(b"OHDR") => Seal::Last,
            ChunkPlace::Continuation(Framing { version: 2, .. }, _) => Seal::Last,
            _ => Seal::None,
        }
    }

    fn decode(image: Vec<u8>, place: ChunkPlace, _: Sizes) -> Result<Self> {
        let mut fields = Decoder::new(&image);
        let (framing, prefix) = match place {
            ChunkPlace::First => {
                Self::decode_prefix(&mut fields).map(|(framing, prefix, _)| (framing, Some(prefix)))?
            }
            ChunkPlace::Continuation(framing, _) => (framing, None),
        };
        if framing.version == 2 && prefix.is_none() {
            fields.signature(b"OCHK")?;
        }
        let capacity = image.len().checked_sub(framing.overhead(prefix.is_some()));
        let capacity = capacity.ok_or_else(|| corrupt!("{} bytes are too few for a chunk", image.len()))?;
        let (messages, nulls) = MessageList::decode(fields.take(capacity)?, framing)?;
        Ok(Self { framing, prefix, capacity, messages, stored_nulls: Some(nulls) })
    }

    #[inline]
    fn fits(&self, place: ChunkPlace) -> bool {
        match place {
            ChunkPlace::First => self.prefix.is_some(),
            ChunkPlace::Continuation(framing, len) => {
                self.prefix.is_none() && self.framing == framing && self.image_len(Sizes::WIDE) as u64 == len
            }
        }
    }

    #[inline]
    fn image_len(&self, _: Sizes) -> usize {
        self.capacity + self.framing.overhead(self.prefix.is_some())
    }

    fn encode(&self, _: Sizes, out: &mut Vec<u8>) -> Seal {
        let framing = self.framing;
        match &self.prefix {
            Some(prefix) => self.encode_prefix(prefix, out),
            None if framing.version == 2 => out.extend_from_slice(b"OCHK"),
            None => {}
        }
        for message in self.messages.iter() {
            framing.put_message(message, message.body.len(), out);
        }
        self.nulls().for_each(|len| framing.put_message(MessageRef::new(MessageType::NULL, &[]), len, out));
        if framing.version == 1 { Seal::None } else { Seal::Last }
    }
}
