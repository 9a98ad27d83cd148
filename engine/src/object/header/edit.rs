//! Creating an object header, and changing its messages.

use super::{Header, HeaderSpec, Ordered, Slot, kind_of};
use crate::Result;
use crate::format::header::{ChunkPlace, Framing, HeaderChunk, HeaderFlags, PhaseChange, Prefix};
use crate::format::message::{Extent, LinkCount, Message, MessageFlags, MessageRef, MessageType, Modified};
use crate::format::message_list::MessageList;
use crate::format::{Address, Length, Release, Sizes, Structure, parse, to_bytes, width_of};
use crate::object::shared;
use crate::store::{Kind, Store};

/// In a header of more chunks than this, a new one has spare room for a quarter of what they hold.
const FEW_CHUNKS: usize = 8;
/// The limit of that room.
const MOST_SPARE: usize = 16 << 10;
/// No chunk grows in place beyond this, since removing a message moves all later ones.
const LONGEST_GROWN: usize = 16 << 10;

fn continuation_len(framing: Framing, sizes: Sizes) -> usize {
    framing.framed_len(sizes.offset() + sizes.length())
}

/// Room for messages of `len` bytes. A long one that had to make way for a pointer would leave a hole as long.
fn with_pointer_if_long(len: usize, framing: Framing, sizes: Sizes) -> usize {
    if len > 256 { len + continuation_len(framing, sizes) } else { len }
}

/// The bytes that a message takes, if it is short enough for a header.
#[inline]
fn checked_len(framing: Framing, message: MessageRef) -> Result<usize> {
    match message.body.len() {
        len if len > framing.max_body_len() => {
            Err(invalid!("the object header message is too large: {len} bytes are more than 64 KiB"))
        }
        len => Ok(framing.framed_len(len)),
    }
}

/// A version 2 header says in its flags how many bytes the length of its first chunk takes.
#[inline]
fn with_width_for(capacity: usize, mut framing: Framing) -> Framing {
    if framing.version == 2 {
        let width = width_of(capacity as u64).next_power_of_two().ilog2();
        framing.flags = (framing.flags - HeaderFlags::WIDTH) | HeaderFlags::from_bits_retain(width as u8);
    }
    framing
}

#[inline]
fn new_chunk<'m>(
    framing: Framing,
    capacity: usize,
    all: impl Iterator<Item = MessageRef<'m>>,
) -> HeaderChunk {
    let mut messages = MessageList::with_capacity(capacity);
    all.for_each(|message| messages.push(message));
    HeaderChunk { framing, prefix: None, capacity, messages, stored_nulls: None }
}

impl<'a> Header<'a> {
    /// Creates a header with one link, `messages`, and at least `spare` bytes for more. It is of version 2 if
    /// the version bounds, `spec` or `checksummed` ask for that.
    pub fn create(
        store: &'a Store,
        spec: HeaderSpec,
        checksummed: bool,
        messages: &[Message],
        spare: usize,
    ) -> Result<Address> {
        let tracked = spec.attribute_order > Ordered::No || shared::shares_attributes(store.global())?;
        let mut flags = HeaderFlags::empty();
        flags.set(HeaderFlags::TRACKS_ORDER, tracked);
        flags.set(HeaderFlags::INDEXES_ORDER, spec.attribute_order == Ordered::Indexed);
        flags.set(HeaderFlags::PHASE_CHANGE, spec.attribute_phase != PhaseChange::default());
        let mut framing = Framing { version: 1, flags };
        let time = if spec.track_times { store.writers().now() } else { 0 };
        if store.bounds().low >= Release::V18 || checksummed || !flags.is_empty() {
            framing.version = 2;
            framing.flags.set(HeaderFlags::TIMES, spec.track_times);
        }
        let first = messages.first().map(|first| first.kind);
        let series = match first {
            Some(MessageType::LINK_INFO | MessageType::SYMBOL_TABLE) => Some(0),
            Some(MessageType::DATASPACE) => Some(1),
            _ => None,
        };
        // As in libhdf5, only a dataset has a time there. Programs that want the same bytes each run turn off no other.
        let is_dataset = first == Some(MessageType::DATASPACE);
        let modified = (framing.version == 1 && spec.track_times && is_dataset)
            .then(|| Message::new(MessageType::MODIFIED, to_bytes(&Modified(time), ())));
        let all = || messages.iter().chain(&modified).map(Message::view);
        let used = all().map(|message| checked_len(framing, message)).sum::<Result<usize>>()?;
        let expected = series.map_or(0, |series| store.series()[series].expected_room());
        let expected = expected.min(crate::selection::index(store.sizes().max_length() / 4));
        let spare = spare.max(with_pointer_if_long(expected, framing, store.sizes()));
        let capacity = (used + spare).max(continuation_len(framing, store.sizes())).next_multiple_of(8);
        let mut chunk = new_chunk(with_width_for(capacity, framing), capacity, all());
        let message_count = if framing.version == 1 { chunk.stored_count() as u16 } else { 0 };
        let attribute_phase = spec.attribute_phase;
        chunk.prefix = Some(Prefix { message_count, links: 1, times: [time; 4], attribute_phase });
        let address = store.allocate(chunk.image_len(store.sizes()) as u64, Kind::ObjectHeader.flavor())?;
        series.inspect(|&series| store.series()[series].created(address));
        store.of(address).put(Kind::ObjectHeader, address, chunk).map(|()| address)
    }

    pub fn set_link_count(&mut self, count: u32) -> Result<()> {
        self.scope.tie(self.scope.owner);
        if self.framing().version == 1 {
            self.edit_chunk(0, |chunk| chunk.prefix.iter_mut().for_each(|prefix| prefix.links = count))?;
            return self.touch();
        }
        match count {
            1 => self.remove_first(MessageType::LINK_COUNT).map(drop),
            _ => self.set(MessageType::LINK_COUNT, &to_bytes(&LinkCount(count), ())),
        }
    }

    #[inline]
    fn edit_chunk<R>(&mut self, index: usize, change: impl FnOnce(&mut HeaderChunk) -> R) -> Result<R> {
        let (address, chunk) = &mut self.chunks.to_mut()[index];
        let len = || chunk.image_len(self.scope.sizes()) as u64;
        let place =
            if index == 0 { ChunkPlace::First } else { ChunkPlace::Continuation(chunk.framing, len()) };
        self.scope.update((kind_of(index), *address, place), chunk, |content| {
            content.stored_nulls = None;
            change(content)
        })
    }

    /// Overwrites some bytes of a message.
    pub fn patch(&mut self, slot: Slot, at: usize, bytes: &[u8]) -> Result<()> {
        self.edit_chunk(slot.chunk, |chunk| {
            chunk.messages.body_mut(slot.index)[at..][..bytes.len()].copy_from_slice(bytes)
        })?;
        self.touch()
    }

    /// Brings what describes the whole header up to date: its times, its count of messages, and the
    /// marks on unknown messages that ask for one.
    pub fn touch(&mut self) -> Result<()> {
        if self.chunks.iter().any(|(_, chunk)| chunk.messages.may_have_unknown()) {
            self.mark_unknown()?;
        }
        match self.framing() {
            Framing { version: 1, .. } => self.touch_version_1(),
            Framing { flags, .. } if flags.contains(HeaderFlags::TIMES) => {
                let (now, mut prefix) = (self.scope.writers().now(), self.prefix());
                if (prefix.times[0], prefix.times[2]) == (now, now) {
                    return Ok(());
                }
                (prefix.times[0], prefix.times[2]) = (now, now);
                self.edit_chunk(0, |chunk| chunk.prefix = Some(prefix))
            }
            _ => Ok(()),
        }
    }

    #[cold]
    fn mark_unknown(&mut self) -> Result<()> {
        let wants_mark = |(_, message): &(Slot, MessageRef)| {
            let marks = message.flags & (MessageFlags::MARK_IF_UNKNOWN | MessageFlags::WAS_UNKNOWN);
            marks == MessageFlags::MARK_IF_UNKNOWN && !message.kind.is_known()
        };
        let slots: Vec<_> = self.messages().filter(wants_mark).map(|(slot, _)| slot).collect();
        slots.into_iter().try_for_each(|Slot { chunk, index }| {
            self.edit_chunk(chunk, |chunk| chunk.messages.add_flags(index, MessageFlags::WAS_UNKNOWN))
        })
    }

    #[inline(never)]
    fn touch_version_1(&mut self) -> Result<()> {
        if let Some((slot, old)) = self.find(MessageType::MODIFIED).filter(|it| it.1.body.len() >= 8) {
            let now = to_bytes(&Modified(self.scope.writers().now()), ());
            if old.body != &now[..] {
                let message = old.with_body(now);
                self.edit_chunk(slot.chunk, |chunk| chunk.messages.replace(slot.index, message.view()))?;
            }
        }
        let others: usize = self.chunks[1..].iter().map(|(_, chunk)| chunk.stored_count()).sum();
        if usize::from(self.prefix().message_count) == self.chunks[0].1.stored_count() + others {
            return Ok(());
        }
        self.edit_chunk(0, |chunk| {
            let message_count = (chunk.stored_count() + others) as u16;
            chunk.prefix = chunk.prefix.map(|prefix| Prefix { message_count, ..prefix });
        })
    }

    pub fn add(&mut self, message: MessageRef) -> Result<()> {
        let len = checked_len(self.framing(), message)?;
        self.scope.series().iter().for_each(|series| series.grew(self.scope.owner, len));
        match self.chunks.iter().position(|(_, chunk)| chunk.room() >= len) {
            Some(index) => self.edit_chunk(index, |chunk| chunk.messages.push(message))?,
            None => match self.grow_in_place(len)? {
                Some(index) => self.edit_chunk(index, |chunk| chunk.messages.push(message))?,
                None => self.continue_with(message)?,
            },
        }
        self.touch()
    }

    /// Makes room for a message of `len` bytes in the last chunk, if the space behind that is to be had. Returns its index.
    #[inline(never)]
    fn grow_in_place(&mut self, len: usize) -> Result<Option<usize>> {
        let (index, sizes) = (self.chunks.len() - 1, self.scope.sizes());
        let (address, ref chunk) = self.chunks[index];
        let capacity = (chunk.capacity + with_pointer_if_long(len, chunk.framing, sizes) - chunk.room())
            .next_multiple_of(8);
        // All chunks share the flags that say how wide the length of the first is.
        let framing = if index == 0 { with_width_for(capacity, chunk.framing) } else { chunk.framing };
        let (old, new) = (chunk.image_len(sizes), capacity + framing.overhead(index == 0));
        let may_grow = (old..=LONGEST_GROWN).contains(&new) && (new as u64) < sizes.max_length();
        let flavor = kind_of(index).flavor();
        if !may_grow || !self.scope.grow_in_place(address, old as u64, (new - old) as u64, flavor)? {
            return Ok(None);
        }
        self.edit_chunk(index, |chunk| (chunk.framing, chunk.capacity) = (framing, capacity))?;
        if let Some(pointer) = self.pointer_to(address) {
            self.patch(pointer, 0, &to_bytes(&Extent { address, len: Length(new as u64) }, (sizes,)))?;
        }
        Ok(Some(index))
    }

    /// The message that leads to the chunk at `address`.
    fn pointer_to(&self, address: Address) -> Option<Slot> {
        let leads_there =
            |body: &[u8]| parse::<Extent>(body, (self.scope.sizes(),)).is_ok_and(|it| it.address == address);
        self.find_where(MessageType::CONTINUATION, |message| leads_there(message.body)).map(|(slot, _)| slot)
    }

    /// Starts a new chunk. Messages move there if that is the only way to make room for its pointer.
    #[inline(never)]
    fn continue_with(&mut self, message: MessageRef) -> Result<()> {
        let (scope, framing) = (self.scope, self.framing());
        let pointer_len = continuation_len(framing, scope.sizes());
        let roomy = self.chunks.iter().rposition(|(_, chunk)| chunk.room() >= pointer_len);
        let host = roomy.or_else(|| self.chunks.iter().rposition(|(_, chunk)| chunk.capacity >= pointer_len));
        let host =
            host.ok_or_else(|| corrupt!("the object header at {} is too short to continue", scope.owner))?;
        let mut messages = vec![message.to_owned()];
        self.edit_chunk(host, |chunk| {
            while chunk.room() < pointer_len {
                messages.insert(0, chunk.messages.remove(chunk.messages.len() - 1));
            }
        })?;
        let used: usize = messages.iter().map(|message| framing.framed_len(message.body.len())).sum();
        let so_far: usize = self.chunks.iter().map(|(_, chunk)| chunk.capacity).sum();
        let spare = if self.chunks.len() > FEW_CHUNKS { (so_far / 4).min(MOST_SPARE) } else { 0 };
        // The next messages are likely to be as long as this one.
        let len = framing.framed_len(message.body.len());
        let capacity = (used + pointer_len + spare / len * len).next_multiple_of(8);
        let chunk = new_chunk(framing, capacity, messages.iter().map(Message::view));
        let len = Length(chunk.image_len(scope.sizes()) as u64);
        scope.sizes().check_length(len.0, "an object header")?;
        let extent = Extent { address: scope.create(Kind::HeaderContinuation, chunk)?, len };
        let pointer = Message::new(MessageType::CONTINUATION, to_bytes(&extent, (scope.sizes(),)));
        self.edit_chunk(host, |chunk| chunk.messages.push(pointer.view()))?;
        *self = Self::open(scope)?;
        Ok(())
    }

    /// Takes a message out. What it refers to is the caller's to release.
    pub fn remove(&mut self, slot: Slot) -> Result<Message> {
        let message = self.edit_chunk(slot.chunk, |chunk| chunk.messages.remove(slot.index))?;
        if slot.chunk > 0 && self.chunks[slot.chunk].1.messages.is_empty() {
            let ((address, chunk), sizes) = (self.chunks.to_mut().remove(slot.chunk), self.scope.sizes());
            self.scope.delete(Kind::HeaderContinuation, address, chunk.image_len(sizes))?;
            self.pointer_to(address).map(|pointer| self.remove(pointer)).transpose()?;
        }
        self.touch().map(|()| message)
    }

    pub fn remove_first(&mut self, kind: MessageType) -> Result<Option<Message>> {
        self.find(kind).map(|(slot, _)| slot).map(|slot| self.remove(slot)).transpose()
    }

    /// Puts `message` in the place of another if it fits there, and else wherever it does.
    pub fn replace(&mut self, slot: Slot, message: MessageRef) -> Result<()> {
        let (framing, chunk) = (self.framing(), &self.chunks[slot.chunk].1);
        let old_len = framing.framed_len(chunk.messages.get(slot.index).body.len());
        let len = checked_len(framing, message)?;
        if len > old_len && len > old_len + chunk.room() {
            self.remove(slot)?;
            return self.add(message);
        }
        self.edit_chunk(slot.chunk, |chunk| chunk.messages.replace(slot.index, message))?;
        self.touch()
    }

    /// Makes `body` the only message of a type that is never shared.
    pub fn set(&mut self, kind: MessageType, body: &[u8]) -> Result<()> {
        match self.find(kind) {
            Some((slot, old)) => self.replace(slot, Message { flags: old.flags, ..Message::new(kind, body) }),
            None => self.add(Message::new(kind, body)),
        }
    }

    /// Rewrites a version 1 header as version 2 at the same address, and returns its attributes,
    /// which the caller must add again.
    pub fn upgrade(&mut self) -> Result<Vec<Message>> {
        let (scope, links, times) = (self.scope, self.link_count()?, self.times());
        let len = self.chunks[0].1.image_len(scope.sizes());
        let messages: Vec<Message> = self.messages().map(|(_, message)| message.to_owned()).collect();
        for (address, chunk) in self.chunks.to_mut().drain(1..) {
            scope.delete(Kind::HeaderContinuation, address, chunk.image_len(scope.sizes()))?;
        }
        let mut framing = Framing { version: 2, flags: HeaderFlags::from_bits_retain(2) };
        framing.flags.set(HeaderFlags::TIMES, times.is_some() && len >= 64);
        let prefix = Some(Prefix { times: times.unwrap_or_default(), ..Prefix::default() });
        let capacity = len - framing.overhead(true);
        self.edit_chunk(0, |chunk| {
            *chunk = HeaderChunk {
                framing,
                prefix,
                capacity,
                messages: MessageList::default(),
                stored_nulls: None,
            }
        })?;
        let (attributes, others) = messages.into_iter().partition(|it| it.kind == MessageType::ATTRIBUTE);
        for message in others as Vec<Message> {
            if ![MessageType::CONTINUATION, MessageType::MODIFIED].contains(&message.kind) {
                self.add(message.view())?;
            }
        }
        self.set_link_count(links).map(|()| attributes)
    }
}
