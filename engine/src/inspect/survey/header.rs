//! Object headers.

use rustc_hash::FxHashSet;

use super::Survey;
use crate::Result;
use crate::format::header::{ChunkPlace, Framing, HeaderChunk, Prefix};
use crate::format::message::{Extent, LinkCount, Message, MessageFlags, MessageType};
use crate::format::{Address, Decoder, parse};
use crate::inspect::{Code, HeaderMessage, Kind};

/// The messages of a header, as far as it could be read.
pub(super) struct Messages {
    pub framing: Framing,
    pub prefix: Prefix,
    /// Each with its address. Null ones are left out.
    pub all: Vec<(Address, Message)>,
    /// How many there are with the null ones.
    count: usize,
}

impl Messages {
    pub fn of(&self, kind: MessageType) -> impl Iterator<Item = &(Address, Message)> {
        self.all.iter().filter(move |(_, message)| message.kind == kind)
    }

    pub fn find(&self, kind: MessageType) -> Option<&Message> {
        self.of(kind).next().map(|(_, message)| message)
    }

    pub fn has(&self, kind: MessageType) -> bool {
        self.find(kind).is_some()
    }
}

/// Names a message type in a problem.
pub(super) fn name_of(kind: MessageType) -> &'static str {
    match kind {
        MessageType::DATASPACE => "dataspace",
        MessageType::LINK_INFO => "link info",
        MessageType::DATATYPE => "datatype",
        MessageType::OLD_FILL | MessageType::FILL => "fill value",
        MessageType::EXTERNAL_FILES => "external files",
        MessageType::LAYOUT => "layout",
        MessageType::GROUP_INFO => "group info",
        MessageType::PIPELINE => "filter pipeline",
        MessageType::ATTRIBUTE => "attribute",
        MessageType::SHARED_TABLE => "shared message table",
        MessageType::SYMBOL_TABLE => "symbol table",
        MessageType::ATTRIBUTE_INFO => "attribute info",
        MessageType::LINK_COUNT => "link count",
        MessageType::SPACE_INFO => "file space info",
        MessageType::FAN_OUTS => "B-tree fan-outs",
        MessageType::DRIVER_INFO => "driver info",
        MessageType::CACHE_IMAGE => "cache image",
        _ => "message",
    }
}

impl Survey<'_> {
    pub(super) fn messages(&mut self, address: Address) -> Option<Messages> {
        let image = self.image::<HeaderChunk>(Kind::ObjectHeader, address, ChunkPlace::First)?;
        let (framing, prefix, _) = HeaderChunk::decode_prefix(&mut Decoder::new(&image)).ok()?;
        let mut messages = Messages { framing, prefix, all: Vec::with_capacity(8), count: 0 };
        self.take_messages(&mut messages, Kind::ObjectHeader, address, &image);
        // These end a cycle while nothing is claimed.
        let (mut seen, mut left) = (FxHashSet::default(), self.store.end());
        for index in 0.. {
            let Some((at, message)) = messages.all.get(index) else { break };
            if message.kind != MessageType::CONTINUATION {
                continue;
            }
            // Where attributes are shared, libhdf5 can leave an old message's flags on it.
            if message.flags.intersects(MessageFlags::SHARED | MessageFlags::SHAREABLE) {
                let text = "a continuation is marked as shared, which libhdf5 refuses; `repack` mends that";
                self.note(Code::BadMessage, *at, text);
            }
            let extent = parse::<Extent>(&message.body, (self.sizes,));
            let Some(Extent { address, len }) = self.expect(extent, Code::BadMessage, *at, "continuation")
            else {
                continue;
            };
            if self.is_peeking {
                left = left.checked_sub(len.0).filter(|_| seen.insert(address))?;
            }
            let (kind, place) = (Kind::HeaderContinuation, ChunkPlace::Continuation(framing, len.0));
            if let Some(image) = self.image::<HeaderChunk>(kind, address, place) {
                self.take_messages(&mut messages, kind, address, &image);
            }
        }
        Some(messages)
    }

    /// Adds the messages of one chunk, up to the first whose frame is damaged.
    fn take_messages(
        &mut self,
        messages: &mut Messages,
        kind: Kind,
        address: Address,
        image: &[u8],
    ) -> Option<()> {
        let framing = messages.framing;
        let end = image.len().saturating_sub(if framing.version == 1 { 0 } else { 4 });
        let capacity = image.len().checked_sub(framing.overhead(kind == Kind::ObjectHeader));
        let Some(capacity) = capacity.filter(|_| framing.version == 1 || image.starts_with(kind.signature()))
        else {
            self.region_at(kind, address).into_iter().for_each(|region| region.is_damaged = true);
            return self.give_up(Code::BadStructure, address, format_args!("the {kind} has no signature"));
        };
        let mut fields = Decoder::new(&image[end - capacity..end]);
        while fields.rest().len() >= framing.message_header_len() {
            let start = (end - fields.rest().len()) as u64;
            let (at, taken) = (address.plus(start), framing.take_message(&mut fields));
            let Message { kind, flags, order, body } = self.expect(taken, Code::BadStructure, at, kind)?;
            if !self.is_checking() && !self.is_peeking {
                let offset = self.offset(self.stored_at(address)) + start;
                let first = offset + framing.message_header_len() as u64;
                let body = first..first + body.len() as u64;
                let fits = body.end <= self.map.file_len;
                self.map.messages.extend(fits.then_some(HeaderMessage { type_number: kind.0, offset, body }));
            }
            if !kind.is_known() {
                let is_needed = flags.contains(MessageFlags::NEEDED_TO_READ);
                let (code, may) =
                    if is_needed { (Code::BadMessage, "may not") } else { (Code::UnknownMessage, "may") };
                self.note(
                    code,
                    at,
                    format_args!("message type {} is unknown, and readers {may} skip it", kind.0),
                );
            }
            messages.count += 1;
            if kind != MessageType::NULL {
                messages.all.push((at, Message { kind, flags, order, body: body.into() }));
            }
        }
        Some(())
    }

    /// Decodes the first message of a type, from wherever it is shared.
    pub(super) fn decoded<T>(
        &mut self,
        messages: &Messages,
        kind: MessageType,
        decode: impl FnOnce(&[u8]) -> Result<T>,
    ) -> Option<T> {
        let (at, message) = messages.of(kind).next()?;
        let decoded = match message.is_shared() {
            true => decode(&self.shared_body(kind, &message.body, *at)?),
            false => decode(&message.body),
        };
        self.expect(decoded, Code::BadMessage, *at, name_of(kind))
    }

    /// Visits the object that is the owner.
    pub(super) fn visit_object(&mut self, is_root: bool) -> Option<()> {
        let (address, errors) = (self.owner, self.errors);
        let messages = self.messages(address)?;
        let (is_whole, is_old) = (self.errors == errors, messages.framing.version == 1);
        let stored = match messages.has(MessageType::LINK_COUNT) {
            _ if is_old => Some(messages.prefix.links),
            true => self.decoded(&messages, MessageType::LINK_COUNT, |it| {
                parse(it, ()).map(|LinkCount(count)| count)
            }),
            false => is_whole.then_some(1),
        };
        self.objects.entry(address).or_default().stored = stored;
        if is_old && is_whole && messages.count as u16 != messages.prefix.message_count {
            let (stored, found) = (messages.prefix.message_count, messages.count);
            self.note(
                Code::StaleStatistic,
                address,
                format_args!("the header counts {stored} of its {found} messages"),
            );
        }
        for (_, message) in &messages.all {
            if message.is_shared() && message.kind.is_known() && message.kind != MessageType::ATTRIBUTE {
                self.count_user(message.kind, &message.body);
            } else if self.is_checking() && message.flags.contains(MessageFlags::SHAREABLE) {
                self.count_keeper(message);
            }
        }
        if messages.has(MessageType::LINK_INFO) || messages.has(MessageType::SYMBOL_TABLE) {
            self.group(&messages);
        } else if is_root || !messages.has(MessageType::DATATYPE) {
            let what = if is_root { "the root is no group" } else { "it is no group, dataset or datatype" };
            if is_whole {
                self.give_up::<()>(Code::BadObject, address, what);
            }
        } else if messages.has(MessageType::DATASPACE) {
            self.dataset(&messages, errors);
        } else {
            self.datatype_in(&messages);
        }
        self.attributes(&messages);
        Some(())
    }
}
