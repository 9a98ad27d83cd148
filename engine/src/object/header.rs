//! An object header: all its chunks, seen as one list of messages.

use std::borrow::Cow;

use smallvec::SmallVec;

use super::shared;
use crate::Result;
use crate::format::header::{ChunkPlace, Framing, HeaderChunk, HeaderFlags, PhaseChange, Prefix};
use crate::format::message::{Extent, LinkCount, Message, MessageFlags, MessageRef, MessageType, Modified};
use crate::format::message_list::MessageList;
use crate::format::{Address, Decoder, Length, Release, Sizes, Structure, parse, to_bytes, width_of};
use crate::index::Visited;
use crate::index::btree2::NodeVisitor;
use crate::store::{Kind, Mut, Ref, Scope, Store};

/// A new continuation chunk is as long as the header so far, within these limits.
const GROWTH: (usize, usize) = (128, 16 << 10);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum ObjectKind {
    Group,
    Dataset,
    Datatype,
}

/// What is kept of the order in which links or attributes were created.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Ordered {
    #[default]
    No,
    Tracked,
    Indexed,
}

impl Ordered {
    pub fn from_flags(tracked: bool, indexed: bool) -> Self {
        match (tracked, indexed) {
            (false, _) => Self::No,
            (true, false) => Self::Tracked,
            (true, true) => Self::Indexed,
        }
    }
}

/// The creation settings that all objects have.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct HeaderSpec {
    pub track_times: bool,
    pub attribute_order: Ordered,
    pub attribute_phase: PhaseChange,
}

/// Where a message is. Valid until the header changes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Slot {
    chunk: usize,
    index: usize,
}

pub(crate) struct Header<'a> {
    /// Its owner is the header's address.
    pub scope: Scope<'a>,
    chunks: SmallVec<[(Address, Ref<HeaderChunk>); 2]>,
}

fn continuation_len(framing: Framing, sizes: Sizes) -> usize {
    framing.framed_len(sizes.offset() + sizes.length())
}

/// The bytes that a message takes, if it is short enough for a header.
#[inline]
fn checked_len(framing: Framing, message: MessageRef) -> Result<usize> {
    match message.body.len() {
        len if len > framing.max_body_len() => {
            Err(invalid!("a header message of {len} bytes is longer than 64 KiB"))
        }
        len => Ok(framing.framed_len(len)),
    }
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

/// Whether opening a header needs no look at this chunk's messages.
#[inline]
fn is_self_contained(chunk: &HeaderChunk) -> bool {
    !chunk.messages.may_have(MessageType::CONTINUATION) && !chunk.messages.may_have_unknown()
}

fn kind_of(chunk: usize) -> Kind {
    if chunk == 0 { Kind::ObjectHeader } else { Kind::HeaderContinuation }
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
        let time = if spec.track_times { store.now() } else { 0 };
        if store.bounds().low >= Release::V18 || checksummed || !flags.is_empty() {
            framing.version = 2;
            framing.flags.set(HeaderFlags::TIMES, spec.track_times);
        }
        let modified = (framing.version == 1 && spec.track_times)
            .then(|| Message::new(MessageType::MODIFIED, to_bytes(&Modified(time), ())));
        let all = || messages.iter().chain(&modified).map(Message::view);
        let used = all().map(|message| checked_len(framing, message)).sum::<Result<usize>>()?;
        let firsts = [MessageType::LINK_INFO, MessageType::DATASPACE];
        let series = firsts.iter().position(|&kind| messages.first().is_some_and(|first| first.kind == kind));
        let spare = series.map_or(spare, |series| spare.max(store.series.lock()[series].expected_room()));
        let capacity = (used + spare).max(continuation_len(framing, store.sizes)).next_multiple_of(8);
        if framing.version == 2 {
            let width = width_of(capacity as u64).next_power_of_two().ilog2();
            framing.flags |= HeaderFlags::from_bits_retain(width as u8);
        }
        let mut chunk = new_chunk(framing, capacity, all());
        let message_count = if framing.version == 1 { chunk.stored_count() as u16 } else { 0 };
        let attribute_phase = spec.attribute_phase;
        chunk.prefix = Some(Prefix { message_count, links: 1, times: [time; 4], attribute_phase });
        let address = store.allocate(chunk.image_len(store.sizes) as u64, Kind::ObjectHeader.flavor())?;
        series.inspect(|&series| store.series.lock()[series].created(address));
        store.of(address).put(Kind::ObjectHeader, address, chunk).map(|()| address)
    }

    #[inline]
    pub fn open(scope: Scope<'a>) -> Result<Self> {
        let first = Self::first_chunk(scope)?;
        let is_all = is_self_contained(&first);
        let mut header = Self { scope, chunks: SmallVec::new() };
        header.chunks.push((scope.owner, first));
        if !is_all {
            header.fetch_the_rest()?;
        }
        Ok(header)
    }

    fn first_chunk(scope: Scope) -> Result<Ref<HeaderChunk>> {
        scope.get(Kind::ObjectHeader, scope.owner, ChunkPlace::First)
    }

    fn fetch_the_rest(&mut self) -> Result<()> {
        let (scope, framing, mut visited, mut next) = (self.scope, self.framing(), Visited::default(), 0);
        while let Some((_, chunk)) = self.chunks.get(next) {
            next += 1;
            if is_self_contained(chunk) {
                continue;
            }
            let chunk = Ref::clone(chunk);
            if chunk.messages.may_have_unknown() {
                chunk
                    .messages
                    .iter()
                    .filter(|it| !it.kind.is_known())
                    .try_for_each(|it| self.check_unknown(it))?;
            }
            for (_, pointer) in chunk.messages.of_type(MessageType::CONTINUATION) {
                let mut fields = Decoder::new(pointer.body);
                let (address, len) = (fields.address(scope.sizes)?, fields.length(scope.sizes)?);
                visited.enter(address)?;
                let place = ChunkPlace::Continuation(framing, len);
                self.chunks.push((address, scope.get(Kind::HeaderContinuation, address, place)?));
            }
        }
        Ok(())
    }

    fn check_unknown(&self, message: MessageRef) -> Result<()> {
        let needed_to = match message.flags {
            flags if flags.contains(MessageFlags::NEEDED_TO_READ) => "read",
            flags if flags.contains(MessageFlags::NEEDED_TO_WRITE) && self.scope.writable => "write",
            _ => return Ok(()),
        };
        Err(unsupported!(
            "the object header at {} has a message of the unknown type {}, which one must know to {needed_to} it",
            self.scope.owner,
            message.kind.0
        ))
    }

    #[inline]
    pub fn framing(&self) -> Framing {
        self.chunks[0].1.framing
    }

    fn prefix(&self) -> Prefix {
        self.chunks[0].1.prefix.unwrap_or_default()
    }

    pub fn spec(&self) -> HeaderSpec {
        HeaderSpec {
            track_times: self.times().is_some(),
            attribute_order: self.attribute_order(),
            attribute_phase: self.attribute_phase(),
        }
    }

    #[inline]
    pub fn attribute_order(&self) -> Ordered {
        let has = |flag| self.framing().flags.contains(flag);
        Ordered::from_flags(has(HeaderFlags::TRACKS_ORDER), has(HeaderFlags::INDEXES_ORDER))
    }

    pub fn attribute_phase(&self) -> PhaseChange {
        self.prefix().attribute_phase
    }

    pub fn kind(&self) -> Result<ObjectKind> {
        let has = |kind| self.find(kind).is_some();
        if has(MessageType::LINK_INFO) || has(MessageType::SYMBOL_TABLE) {
            return Ok(ObjectKind::Group);
        }
        match (has(MessageType::DATATYPE), has(MessageType::DATASPACE)) {
            (true, true) => Ok(ObjectKind::Dataset),
            (true, false) => Ok(ObjectKind::Datatype),
            _ => Err(corrupt!("the object at {} is no group, dataset or datatype", self.scope.owner)),
        }
    }

    /// Access, modification, change and birth, in Unix seconds. Version 1 knows the change alone.
    pub fn times(&self) -> Option<[u32; 4]> {
        if self.framing().flags.contains(HeaderFlags::TIMES) {
            return Some(self.prefix().times);
        }
        let modified = match self.find(MessageType::MODIFIED) {
            Some((_, message)) => parse(message.body, ()).ok(),
            None => Modified::decode_old(self.find(MessageType::OLD_MODIFIED)?.1.body),
        };
        modified.map(|Modified(time)| [0, 0, time, 0])
    }

    pub fn messages(&self) -> impl Iterator<Item = (Slot, MessageRef<'_>)> {
        self.chunks.iter().enumerate().flat_map(|(chunk, (_, content))| {
            content.messages.iter().enumerate().map(move |(index, message)| (Slot { chunk, index }, message))
        })
    }

    #[inline]
    pub fn all(&self, kind: MessageType) -> impl Iterator<Item = (Slot, MessageRef<'_>)> {
        self.chunks.iter().enumerate().flat_map(move |(chunk, (_, content))| {
            content.messages.of_type(kind).map(move |(index, message)| (Slot { chunk, index }, message))
        })
    }

    #[inline]
    pub fn find(&self, kind: MessageType) -> Option<(Slot, MessageRef<'_>)> {
        self.find_where(kind, |_| true)
    }

    #[inline(always)]
    pub fn find_where(
        &self,
        kind: MessageType,
        is_wanted: impl Fn(MessageRef) -> bool,
    ) -> Option<(Slot, MessageRef<'_>)> {
        for (chunk, (_, content)) in self.chunks.iter().enumerate() {
            if let Some((index, message)) = content.messages.of_type(kind).find(|(_, it)| is_wanted(*it)) {
                return Some((Slot { chunk, index }, message));
            }
        }
        None
    }

    /// The body of the first message of a type, fetched from wherever it is shared.
    pub fn body(&self, kind: MessageType) -> Result<Option<Cow<'_, [u8]>>> {
        self.find(kind).map(|(_, message)| shared::resolve(self.scope, message)).transpose()
    }

    /// Decodes the first message of a type, naming it as `what` in errors.
    #[inline]
    pub fn decode<T>(
        &self,
        kind: MessageType,
        what: &str,
        decode: impl FnOnce(&[u8]) -> Result<T>,
    ) -> Result<Option<T>> {
        let decoded = match self.find(kind) {
            None => return Ok(None),
            Some((_, message)) if !message.is_shared() => decode(message.body),
            Some((_, message)) => shared::resolve(self.scope, message).and_then(|body| decode(&body)),
        };
        decoded.map(Some).map_err(|error| {
            error.within(format_args!("{what} message of the object header at {}", self.scope.owner))
        })
    }

    pub fn link_count(&self) -> Result<u32> {
        if self.framing().version == 1 {
            return Ok(self.prefix().links);
        }
        let count =
            self.decode(MessageType::LINK_COUNT, "link count", |body| parse::<LinkCount>(body, ()))?;
        Ok(count.map_or(1, |count| count.0))
    }

    pub fn set_link_count(&mut self, count: u32) -> Result<()> {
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
        let (address, mut chunk) = self.take_chunk(index)?;
        let content = &mut *chunk;
        content.stored_nulls = None;
        let result = change(content);
        self.put_back(index, address, chunk);
        Ok(result)
    }

    /// Letting go of the chunk first spares the cache a copy. The last chunk has its place until it is put back.
    fn take_chunk(&mut self, index: usize) -> Result<(Address, Mut<'a, HeaderChunk>)> {
        let (address, chunk) = self.chunks.swap_remove(index);
        let len = || chunk.image_len(self.scope.sizes) as u64;
        let place =
            if index == 0 { ChunkPlace::First } else { ChunkPlace::Continuation(chunk.framing, len()) };
        drop(chunk);
        Ok((address, self.scope.modify(kind_of(index), address, place)?))
    }

    fn put_back(&mut self, index: usize, address: Address, chunk: Mut<HeaderChunk>) {
        let last = self.chunks.len();
        self.chunks.push((address, chunk.into_ref()));
        self.chunks.swap(index, last);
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
                let (now, mut prefix) = (self.scope.now(), self.prefix());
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
            let message = old.with_body(to_bytes(&Modified(self.scope.now()), ()));
            self.edit_chunk(slot.chunk, |chunk| chunk.messages.replace(slot.index, message.view()))?;
        }
        let others: usize = self.chunks[1..].iter().map(|(_, chunk)| chunk.stored_count()).sum();
        self.edit_chunk(0, |chunk| {
            let message_count = (chunk.stored_count() + others) as u16;
            chunk.prefix = chunk.prefix.map(|prefix| Prefix { message_count, ..prefix });
        })
    }

    pub fn add(&mut self, message: MessageRef) -> Result<()> {
        let len = checked_len(self.framing(), message)?;
        self.scope.series.lock().iter_mut().for_each(|series| series.grew(self.scope.owner, len));
        match self.chunks.iter().position(|(_, chunk)| chunk.room() >= len) {
            Some(index) => self.edit_chunk(index, |chunk| chunk.messages.push(message))?,
            None => self.continue_with(message)?,
        }
        self.touch()
    }

    /// Starts a new chunk. Messages move there if that is the only way to make room for its pointer.
    #[inline(never)]
    fn continue_with(&mut self, message: MessageRef) -> Result<()> {
        let (scope, framing) = (self.scope, self.framing());
        let pointer_len = continuation_len(framing, scope.sizes);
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
        let capacity = (used + pointer_len).max(so_far.clamp(GROWTH.0, GROWTH.1)).next_multiple_of(8);
        let chunk = new_chunk(framing, capacity, messages.iter().map(Message::view));
        let len = Length(chunk.image_len(scope.sizes) as u64);
        scope.sizes.check_length(len.0, "an object header")?;
        let extent = Extent { address: scope.create(Kind::HeaderContinuation, chunk)?, len };
        let pointer = Message::new(MessageType::CONTINUATION, to_bytes(&extent, (scope.sizes,)));
        self.edit_chunk(host, |chunk| chunk.messages.push(pointer.view()))?;
        *self = Self::open(scope)?;
        Ok(())
    }

    /// Takes a message out. What it refers to is the caller's to release.
    pub fn remove(&mut self, slot: Slot) -> Result<Message> {
        let message = self.edit_chunk(slot.chunk, |chunk| chunk.messages.remove(slot.index))?;
        if slot.chunk > 0 && self.chunks[slot.chunk].1.messages.is_empty() {
            let ((address, chunk), sizes) = (self.chunks.remove(slot.chunk), self.scope.sizes);
            self.scope.delete(Kind::HeaderContinuation, address, chunk.image_len(sizes))?;
            let leads_here =
                |body: &[u8]| parse::<Extent>(body, (sizes,)).is_ok_and(|it| it.address == address);
            let pointer =
                self.all(MessageType::CONTINUATION).find(|(_, it)| leads_here(it.body)).map(|it| it.0);
            pointer.map(|pointer| self.remove(pointer)).transpose()?;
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
        let len = self.chunks[0].1.image_len(scope.sizes);
        let messages: Vec<Message> = self.messages().map(|(_, message)| message.to_owned()).collect();
        for (address, chunk) in self.chunks.drain(1..) {
            scope.delete(Kind::HeaderContinuation, address, chunk.image_len(scope.sizes))?;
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

    pub fn walk(&self, visit: &mut NodeVisitor) -> Result<()> {
        let mut chunks = self.chunks.iter().enumerate();
        chunks.try_for_each(|(index, (address, chunk))| {
            visit(kind_of(index), *address, chunk.image_len(self.scope.sizes))
        })
    }

    /// Frees the header itself. What its messages refer to is the caller's to release.
    pub fn delete(self) -> Result<()> {
        self.walk(&mut |kind, address, len| self.scope.delete(kind, address, len))
    }
}
