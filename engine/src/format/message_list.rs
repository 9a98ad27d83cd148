//! The messages of one chunk of an object header, in one buffer. Specification: IV.A.1.

use std::ops::Range;

use smallvec::SmallVec;

use super::Decoder;
use super::header::Framing;
use super::message::{Message, MessageFlags, MessageRef, MessageType};
use crate::Result;

#[derive(Clone, Copy, Debug)]
struct Entry {
    kind: MessageType,
    flags: MessageFlags,
    order: u16,
    len: u16,
    start: u32,
}

impl Entry {
    #[inline]
    fn new(MessageRef { kind, flags, order, body }: MessageRef, start: usize) -> Self {
        let len = body.len().try_into().expect("a message's length is checked before it is stored");
        Self { kind, flags, order, len, start: start as u32 }
    }

    #[inline]
    fn range(&self) -> Range<usize> {
        self.start as usize..self.start as usize + usize::from(self.len)
    }
}

/// A set of message types, in which all unknown ones count as one.
#[derive(Clone, Copy, Debug, Default)]
struct Types(u32);

impl Types {
    const UNKNOWN: Self = Self(1 << 31);

    #[inline]
    fn of(kind: MessageType) -> Self {
        if kind.is_known() { Self(1 << kind.0) } else { Self::UNKNOWN }
    }
}

#[derive(Clone, Debug, Default)]
pub(crate) struct MessageList {
    /// The bodies in their order. There may be other bytes between them.
    bytes: Vec<u8>,
    entries: SmallVec<[Entry; 8]>,
    /// Those that it has, or has had.
    types: Types,
}

impl MessageList {
    pub fn with_capacity(bytes: usize) -> Self {
        Self { bytes: Vec::with_capacity(bytes), ..Self::default() }
    }

    /// Returns the messages in `stored`, and how many null ones it has left out.
    pub fn decode(stored: &[u8], framing: Framing) -> Result<(Self, usize)> {
        if stored.len() > i32::MAX as usize {
            return Err(unsupported!(
                "a chunk of a header has {} bytes, which is 2 GiB or more",
                stored.len()
            ));
        }
        let (mut list, mut nulls, mut fields) = (Self::default(), 0, Decoder::new(stored));
        while fields.rest().len() >= framing.message_header_len() {
            match framing.take_message(&mut fields)? {
                MessageRef { kind: MessageType::NULL, .. } => nulls += 1,
                message => list.note(message, stored.len() - fields.rest().len() - message.body.len()),
            }
        }
        list.bytes = stored[..list.entries.last().map_or(0, |last| last.range().end)].to_vec();
        Ok((list, nulls))
    }

    #[inline]
    fn note(&mut self, message: MessageRef, start: usize) {
        self.types.0 |= Types::of(message.kind).0;
        self.entries.push(Entry::new(message, start));
    }

    #[inline]
    pub fn len(&self) -> usize {
        self.entries.len()
    }

    pub fn is_empty(&self) -> bool {
        self.entries.is_empty()
    }

    /// The bytes that the messages take in the file.
    #[inline]
    pub fn framed_len(&self, framing: Framing) -> usize {
        self.entries.iter().map(|entry| framing.framed_len(entry.len.into())).sum()
    }

    /// False only if it has no message of this type.
    #[inline]
    pub fn may_have(&self, kind: MessageType) -> bool {
        self.types.0 & Types::of(kind).0 != 0
    }

    #[inline]
    pub fn may_have_unknown(&self) -> bool {
        self.types.0 & Types::UNKNOWN.0 != 0
    }

    #[inline]
    fn view(&self, entry: &Entry) -> MessageRef<'_> {
        Message { kind: entry.kind, flags: entry.flags, order: entry.order, body: &self.bytes[entry.range()] }
    }

    #[inline]
    pub fn get(&self, index: usize) -> MessageRef<'_> {
        self.view(&self.entries[index])
    }

    #[inline]
    pub fn iter(&self) -> impl Iterator<Item = MessageRef<'_>> {
        self.entries.iter().map(|entry| self.view(entry))
    }

    /// The messages of one type, each with its index.
    #[inline]
    pub fn of_type(&self, kind: MessageType) -> impl Iterator<Item = (usize, MessageRef<'_>)> {
        let entries = if self.may_have(kind) { &self.entries[..] } else { &[] };
        entries.iter().enumerate().filter(move |(_, it)| it.kind == kind).map(|(at, it)| (at, self.view(it)))
    }

    pub fn body_mut(&mut self, index: usize) -> &mut [u8] {
        &mut self.bytes[self.entries[index].range()]
    }

    pub fn add_flags(&mut self, index: usize, flags: MessageFlags) {
        self.entries[index].flags |= flags;
    }

    #[inline]
    pub fn push(&mut self, message: MessageRef) {
        self.note(message, self.bytes.len());
        self.bytes.extend_from_slice(message.body);
    }

    pub fn replace(&mut self, index: usize, message: MessageRef) {
        let old = self.entries[index];
        self.types.0 |= Types::of(message.kind).0;
        self.entries[index] = Entry::new(message, old.start as usize);
        if message.body.len() == old.range().len() {
            return self.bytes[old.range()].copy_from_slice(message.body);
        }
        self.bytes.splice(old.range(), message.body.iter().copied());
        for later in &mut self.entries[index + 1..] {
            later.start = later.start - u32::from(old.len) + message.body.len() as u32;
        }
    }

    pub fn remove(&mut self, index: usize) -> Message {
        let removed = self.get(index).to_owned();
        self.replace(index, Message::new(removed.kind, &[]));
        self.entries.remove(index);
        removed
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn behaves_like_a_vector_of_messages(
            steps in prop::collection::vec((0..4, 0..20usize, 1..40u16, prop::collection::vec(any::<u8>(), 0..6)), 0..40)
        ) {
            let (mut list, mut model) = (MessageList::default(), Vec::<Message>::new());
            for (action, index, kind, body) in steps {
                let message = Message::new(MessageType(kind), body);
                match (action, index.checked_rem(model.len())) {
                    (0, Some(index)) => prop_assert_eq!(list.remove(index), model.remove(index)),
                    (1, Some(index)) => {
                        list.replace(index, message.view());
                        model[index] = message;
                    }
                    _ => {
                        list.push(message.view());
                        model.push(message);
                    }
                }
                prop_assert!(list.iter().eq(model.iter().map(Message::view)));
                let alike = model.iter().map(Message::view).enumerate().filter(|(_, it)| it.kind.0 == kind);
                prop_assert!(list.of_type(MessageType(kind)).eq(alike));
            }
        }
    }
}
