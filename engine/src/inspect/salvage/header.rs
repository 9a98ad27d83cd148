//! Object headers, as far as they can be read.

use super::reader::Reader;
use crate::format::header::{ChunkPlace, Framing, HeaderChunk, HeaderFlags};
use crate::format::message::{Extent, Message, MessageType};
use crate::format::{Address, Decoder, Seal, parse};

#[derive(Clone, Default)]
pub(super) struct Header {
    pub flags: HeaderFlags,
    /// All but those of padding and continuation.
    pub messages: Vec<Message>,
    /// The length of its first chunk.
    pub room: u64,
    pub is_whole: bool,
    pub has_many_links: bool,
    /// Whether a message is lost from before the layout, where writers put the filters and the external files.
    pub lacks_early_message: bool,
}

impl Header {
    pub fn find(&self, kind: MessageType) -> Option<&Message> {
        self.messages.iter().find(|message| message.kind == kind)
    }

    /// Takes out the messages of a type.
    pub fn take(&mut self, kind: MessageType) -> Vec<Message> {
        self.messages.extract_if(.., |message| message.kind == kind).collect()
    }
}

/// A header that is being read.
struct Reading {
    framing: Framing,
    header: Header,
    /// Each with whether it stands before the layout.
    continuations: Vec<(Option<Extent>, bool)>,
    /// How many messages there were, and where two empty ones followed each other.
    count: usize,
    blank: Option<Address>,
}

impl Reader<'_> {
    pub fn header(&mut self, address: Address) -> Option<Header> {
        let Some(image) = self.image::<HeaderChunk>(address, ChunkPlace::First) else {
            return self.lost(address);
        };
        let (framing, prefix, _) = HeaderChunk::decode_prefix(&mut Decoder::new(&image)).ok()?;
        let header =
            Header { flags: framing.flags, room: image.len() as u64, is_whole: true, ..Header::default() };
        let mut reading = Reading { framing, header, continuations: Vec::new(), count: 0, blank: None };
        self.take_messages(&mut reading, address, &image, true)?;
        while let Some((extent, is_early)) = reading.continuations.pop() {
            let taken = extent.and_then(|Extent { address, len }| {
                let image = self.image::<HeaderChunk>(address, ChunkPlace::Continuation(framing, len.0));
                image
                    // Zeros pass for empty messages, and their number may happen to be right.
                    .filter(|image| image.len() < 16 || image.iter().any(|&byte| byte != 0))
                    .and_then(|image| self.take_messages(&mut reading, address, &image, false))
                    .or_else(|| self.lost(address))
            });
            reading.header.is_whole &= taken.is_some();
            reading.header.lacks_early_message |= taken.is_none() && is_early;
        }
        // Without a checksum, erased messages look like many empty ones.
        if let Some(blank) =
            reading.blank.filter(|_| framing.version == 1 && reading.count as u16 != prefix.message_count)
        {
            self.lost::<()>(blank);
            reading.header.is_whole = false;
        }
        reading.header.has_many_links =
            prefix.links > 1 || !reading.header.take(MessageType::LINK_COUNT).is_empty();
        Some(reading.header)
    }

    fn take_messages(
        &mut self,
        reading: &mut Reading,
        address: Address,
        image: &[u8],
        is_first: bool,
    ) -> Option<()> {
        let framing = reading.framing;
        let end = image.len().checked_sub(if framing.version == 1 { 0 } else { 4 })?;
        let capacity = image.len().checked_sub(framing.overhead(is_first))?;
        let (mut fields, mut found) = (Decoder::new(&image[end - capacity..end]), Vec::new());
        while fields.rest().len() >= framing.message_header_len() {
            let at = address.plus((end - fields.rest().len()) as u64);
            reading.blank = reading.blank.or(fields.rest().starts_with(&[0; 16]).then_some(at));
            found.push((at, framing.take_message(&mut fields).ok()?));
        }
        self.claim(address, image.len() as u64).then_some(())?;
        reading.count += found.len();
        for (at, message) in found {
            let (header, len) = (&mut reading.header, framing.framed_len(message.body.len()) as u64);
            match message.kind {
                MessageType::NULL => {}
                _ if framing.version == 1 && self.is_erased(at, len) => header.is_whole = false,
                MessageType::CONTINUATION => {
                    let is_early = header.find(MessageType::LAYOUT).is_none();
                    reading.continuations.push((parse(message.body, (self.sizes,)).ok(), is_early));
                }
                kind if kind.is_known() => header.messages.push(message.to_owned()),
                _ => {}
            }
        }
        Some(())
    }

    /// The messages of a continuation whose header is lost. Only its checksum says where it ends.
    pub fn stray_messages(&mut self, address: Address) -> Option<Vec<Message>> {
        /// A group with more links keeps them in a heap.
        const MOST_MESSAGES: usize = 64;
        let mut image = self.read_at_most(address, 4096)?;
        [HeaderFlags::empty(), HeaderFlags::TRACKS_ORDER].into_iter().find_map(|flags| {
            let (framing, mut end, mut messages) = (Framing { version: 2, flags }, 4, Vec::new());
            while messages.len() < MOST_MESSAGES {
                let message = framing.take_message(&mut Decoder::new(&image[end..])).ok()?.to_owned();
                end += framing.framed_len(message.body.len());
                messages.push(message);
                let mut ends = end + 4..end + 4 + framing.message_header_len();
                if ends.any(|end| image.get_mut(..end).is_some_and(|image| Seal::Last.verify(image).is_ok()))
                {
                    return Some(messages);
                }
            }
            None
        })
    }
}
