//! An object header: all its chunks, seen as one list of messages.

mod edit;

use std::borrow::Cow;

use smallvec::SmallVec;

use super::shared;
use crate::Result;
use crate::format::header::{ChunkPlace, Framing, HeaderChunk, HeaderFlags, PhaseChange, Prefix};
use crate::format::message::{LinkCount, MessageFlags, MessageRef, MessageType, Modified};
use crate::format::{Address, Decoder, Structure, parse};
use crate::index::Visited;
use crate::index::btree2::NodeVisitor;
use crate::store::{Kind, Ref, Scope};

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

type Chunks = SmallVec<[(Address, Ref<HeaderChunk>); 3]>;

pub(crate) struct Header<'a> {
    /// Its owner is the header's address.
    pub scope: Scope<'a>,
    chunks: Cow<'a, Chunks>,
}

/// A header as it once was, which spares the cache its look-ups for as long as nothing in the file changes.
pub(crate) struct KeptHeader {
    generation: u64,
    chunks: Chunks,
}

impl KeptHeader {
    /// What is kept counts against no cache, so a longer header is not.
    const LONGEST: usize = 4096;

    /// The caller holds the structure lock.
    #[inline]
    pub fn if_current<'a>(&'a self, scope: Scope<'a>) -> Option<Header<'a>> {
        (self.generation == scope.generation())
            .then_some(Header { scope, chunks: Cow::Borrowed(&self.chunks) })
    }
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
    #[inline]
    pub fn open(scope: Scope<'a>) -> Result<Self> {
        let first = Self::first_chunk(scope)?;
        let is_all = is_self_contained(&first);
        let mut header = Self { scope, chunks: Cow::Owned(Chunks::new()) };
        header.chunks.to_mut().push((scope.owner, first));
        if !is_all {
            header.fetch_the_rest()?;
        }
        Ok(header)
    }

    #[inline]
    pub fn keep(self) -> Option<KeptHeader> {
        let is_short =
            self.chunks.iter().map(|(_, chunk)| chunk.capacity).sum::<usize>() <= KeptHeader::LONGEST;
        is_short.then(|| KeptHeader { generation: self.scope.generation(), chunks: self.chunks.into_owned() })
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
                let (address, len) = (fields.address(scope.sizes())?, fields.length(scope.sizes())?);
                visited.enter(address)?;
                let place = ChunkPlace::Continuation(framing, len);
                self.chunks.to_mut().push((address, scope.get(Kind::HeaderContinuation, address, place)?));
            }
        }
        Ok(())
    }

    fn check_unknown(&self, message: MessageRef) -> Result<()> {
        let needed_to = match message.flags {
            flags if flags.contains(MessageFlags::NEEDED_TO_READ) => "read",
            flags if flags.contains(MessageFlags::NEEDED_TO_WRITE) && self.scope.is_writable() => "write",
            _ => return Ok(()),
        };
        Err(unsupported!(
            "the object header at {} has a message of the unknown type {}, which one must know to {needed_to} it",
            self.scope.owner,
            message.kind.0
        ))
    }

    #[inline]
    pub fn usage(&self) -> super::usage::HeaderUsage {
        let (Framing { version, flags }, chunks) =
            (self.framing(), || self.chunks.iter().map(|(_, chunk)| chunk));
        let bits = |is_counted: &dyn Fn(&MessageRef) -> bool| {
            let counted = self.messages().map(|(_, message)| message).filter(is_counted);
            counted.fold(0, |bits, message| bits | 1u64.checked_shl(message.kind.0.into()).unwrap_or(0))
        };
        let bodies = self.messages().filter(|(_, message)| message.kind != MessageType::CONTINUATION);
        super::usage::HeaderUsage {
            version,
            flags: flags.bits(),
            messages: chunks().map(|chunk| chunk.stored_count()).sum(),
            chunks: self.chunks.len(),
            total: chunks().map(|chunk| chunk.image_len(self.scope.sizes()) as u64).sum(),
            in_messages: bodies.map(|(_, message)| message.body.len() as u64).sum(),
            free: chunks().map(|chunk| chunk.room() as u64).sum(),
            present: bits(&|_| true),
            shared: bits(&|message| message.is_shared()),
        }
    }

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
        mut is_wanted: impl FnMut(MessageRef) -> bool,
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

    pub fn walk(&self, visit: &mut NodeVisitor) -> Result<()> {
        let mut chunks = self.chunks.iter().enumerate();
        chunks.try_for_each(|(index, (address, chunk))| {
            visit(kind_of(index), *address, chunk.image_len(self.scope.sizes()))
        })
    }

    /// Frees the header itself. What its messages refer to is the caller's to release.
    pub fn delete(self) -> Result<()> {
        self.scope.forget_all_listings();
        self.walk(&mut |kind, address, len| self.scope.delete(kind, address, len))
    }
}
