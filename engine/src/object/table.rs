//! An object's links or attributes by name, whether they are messages in its header or dense.

use super::dense::Dense;
use super::header::Slot;
use super::{Header, shared};
use crate::Result;
use crate::format::attribute::AttributeMessage;
use crate::format::header::PhaseChange;
use crate::format::link::{GroupInfo, Link, StorageInfo};
use crate::format::message::{Message, MessageRef, MessageType};
use crate::format::{Address, lookup3};
use crate::store::Scope;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Table {
    Links,
    Attributes,
}

impl Table {
    pub fn item_type(self) -> MessageType {
        if self == Self::Links { MessageType::LINK } else { MessageType::ATTRIBUTE }
    }

    /// The info message's type and name, and the width of its creation order.
    pub fn info_form(self) -> (MessageType, &'static str, usize) {
        match self {
            Self::Links => (MessageType::LINK_INFO, "link info", 8),
            Self::Attributes => (MessageType::ATTRIBUTE_INFO, "attribute info", 2),
        }
    }

    /// Without one, as for the attributes of a version 1 header, storage is always compact.
    #[inline]
    pub fn info(self, header: &Header) -> Result<Option<StorageInfo>> {
        let (kind, what, width) = self.info_form();
        header.decode(kind, what, |body| StorageInfo::decode(body, width, header.scope.sizes()))
    }

    pub fn set_info(self, header: &mut Header, info: StorageInfo) -> Result<()> {
        let (kind, _, width) = self.info_form();
        header.set(kind, &info.encode(width, header.scope.sizes()))
    }

    /// The info, if storage is dense.
    #[inline]
    fn dense_info(self, header: &Header) -> Result<Option<StorageInfo>> {
        Ok(self.info(header)?.filter(StorageInfo::is_dense))
    }

    pub(super) fn dense<'a>(self, header: &Header<'a>) -> Result<Option<Dense<'a>>> {
        self.dense_info(header)?.map(|info| Dense::open(header.scope, self, &info)).transpose()
    }

    fn phase(self, header: &Header) -> Result<PhaseChange> {
        Ok(match self {
            Self::Links => {
                header
                    .decode(MessageType::GROUP_INFO, "group info", GroupInfo::decode)?
                    .unwrap_or_default()
                    .phase
            }
            Self::Attributes => header.attribute_phase(),
        })
    }

    #[inline]
    pub fn with_name<R>(self, scope: Scope, message: MessageRef, read: impl FnOnce(&[u8]) -> R) -> Result<R> {
        let body = shared::resolve(scope, message)?;
        Ok(read(if self == Self::Links { Link::name_in(&body)? } else { AttributeMessage::name_in(&body)? }))
    }

    fn slot<'h>(self, header: &'h Header, name: &[u8]) -> Result<Option<(Slot, MessageRef<'h>)>> {
        let mut failure = None;
        let found = header.find_where(self.item_type(), |message| {
            let is_other = self == Self::Attributes
                && !message.is_shared()
                && AttributeMessage::cannot_be_named(message.body, name);
            !is_other
                && self.with_name(header.scope, message, |other| other == name).unwrap_or_else(|error| {
                    failure = Some(error);
                    true
                })
        });
        failure.map_or(Ok(found), Err)
    }

    pub fn count(self, header: &Header) -> Result<u64> {
        Ok(self
            .dense(header)?
            .map_or_else(|| header.all(self.item_type()).count() as u64, |dense| dense.count()))
    }

    pub fn contains(self, header: &Header, name: &[u8]) -> Result<bool> {
        Ok(match self.dense_info(header)? {
            Some(info) => Dense::open(header.scope, self, &info)?.record_of(name)?.is_some(),
            None => self.slot(header, name)?.is_some(),
        })
    }

    pub fn find<R>(
        self,
        header: &Header,
        name: &[u8],
        read: impl FnOnce(MessageRef) -> Result<R>,
    ) -> Result<Option<R>> {
        match self.dense_info(header)? {
            Some(info) => {
                Dense::open(header.scope, self, &info)?.find(name)?.map(|it| read(it.view())).transpose()
            }
            None => self.slot(header, name)?.map(|(_, message)| read(message)).transpose(),
        }
    }

    /// The same, but the message may lack the end of an attribute's elements. `read` is told how many bytes.
    pub fn find_outline<R>(
        self,
        header: &Header,
        name: &[u8],
        read: impl FnOnce(MessageRef, u64) -> Result<R>,
    ) -> Result<Option<R>> {
        match self.dense_info(header)? {
            Some(info) => {
                let found = Dense::open(header.scope, self, &info)?.find_outline(name)?;
                found.map(|it| read(it.message.view(), it.unread)).transpose()
            }
            None => self.slot(header, name)?.map(|(_, message)| read(message, 0)).transpose(),
        }
    }

    pub fn for_each_outline(
        self,
        header: &Header,
        visit: &mut dyn FnMut(MessageRef, u64) -> Result<()>,
    ) -> Result<()> {
        match self.dense(header)? {
            Some(mut dense) => dense.for_each_outline(visit),
            None => self.for_each(header, &mut |message| visit(message, 0)),
        }
    }

    pub fn for_each(self, header: &Header, visit: &mut dyn FnMut(MessageRef) -> Result<()>) -> Result<()> {
        match self.dense(header)? {
            Some(mut dense) => dense.for_each(visit),
            None => header.all(self.item_type()).try_for_each(|(_, message)| visit(message)),
        }
    }

    /// Puts what `for_each` gave into the order of the name index, if there is one.
    pub fn sort_as_indexed<T>(
        self,
        header: &Header,
        items: &mut [T],
        name: impl Fn(&T) -> &[u8],
    ) -> Result<()> {
        if self.dense_info(header)?.is_some() {
            let hash = |item: &T| lookup3(name(item), 0);
            items.sort_by_cached_key(hash);
            items
                .chunk_by_mut(|a, b| hash(a) == hash(b))
                .for_each(|alike| alike.sort_by(|a, b| name(a).cmp(name(b))));
        }
        Ok(())
    }

    /// Adds an item whose name is not taken.
    pub fn insert(self, header: &mut Header, name: &[u8], message: MessageRef) -> Result<()> {
        self.insert_by(self.info(header)?, header, name, message)
    }

    /// The same for a caller that has the [`info`](Self::info).
    pub fn insert_by(
        self,
        info: Option<StorageInfo>,
        header: &mut Header,
        name: &[u8],
        message: MessageRef,
    ) -> Result<()> {
        header.scope.forget_listings(self.item_type());
        let Some(info) = info else { return header.add(message) };
        if info.is_dense() {
            Dense::open(header.scope, self, &info)?.insert(name, message)?;
            return header.touch();
        }
        let has_room = header.all(self.item_type()).count() < self.phase(header)?.max_compact.into();
        if has_room && Self::fits(header, message) {
            return header.add(message);
        }
        self.make_dense(header, info, name, message)
    }

    #[inline(never)]
    fn make_dense(
        self,
        header: &mut Header,
        mut info: StorageInfo,
        name: &[u8],
        message: MessageRef,
    ) -> Result<()> {
        let pipeline =
            if self == Self::Links { header.body(MessageType::PIPELINE)?.map(Into::into) } else { None };
        let mut dense = Dense::create(header.scope, self, &mut info, pipeline)?;
        while let Some(moved) = header.remove_first(self.item_type())? {
            dense.insert(&self.with_name(header.scope, moved.view(), <[u8]>::to_vec)?, moved.view())?;
        }
        dense.insert(name, message)?;
        self.set_info(header, info)
    }

    /// With 2-byte lengths, the chunk that holds the message must be short enough too.
    pub fn fits(header: &Header, message: MessageRef) -> bool {
        message.body.len() <= header.framing().max_body_len()
            && (message.body.len() as u64) < header.scope.sizes().max_length() / 2
    }

    /// See [`Dense::rewrite`]. False if storage is not dense.
    pub fn rewrite_dense(
        self,
        header: &mut Header,
        name: &[u8],
        change: impl FnOnce(&mut [u8]) -> Result<bool>,
    ) -> Result<bool> {
        let is_done = self.dense(header)?.map_or(Ok(false), |mut dense| dense.rewrite(name, change))?;
        if is_done { header.touch().map(|()| true) } else { Ok(false) }
    }

    /// Swaps an item for one of the same name and creation order, and returns the old one.
    pub fn replace(self, header: &mut Header, name: &[u8], message: MessageRef) -> Result<Option<Message>> {
        if let Some(mut dense) = self.dense(header)? {
            let old = dense.remove(name)?;
            dense.insert(name, message)?;
            return header.touch().map(|()| old);
        }
        header.scope.forget_listings(self.item_type());
        let Some((slot, old)) = self.slot(header, name)? else { return Ok(None) };
        if Self::fits(header, message) {
            let old = old.to_owned();
            return header.replace(slot, message).map(|()| Some(old));
        }
        let old = header.remove(slot)?;
        self.insert(header, name, message).map(|()| Some(old))
    }

    pub fn remove(self, header: &mut Header, name: &[u8]) -> Result<Option<Message>> {
        header.scope.strike_from_listings(self.item_type(), name);
        let Some(info) = self.dense_info(header)? else {
            return self
                .slot(header, name)?
                .map(|(slot, _)| slot)
                .map(|slot| header.remove(slot))
                .transpose();
        };
        let mut dense = Dense::open(header.scope, self, &info)?;
        let Some(removed) = dense.remove(name)? else { return Ok(None) };
        if dense.count() < self.phase(header)?.min_dense.max(1).into()
            && !dense.has_item_over(header.framing().max_body_len())
        {
            let mut rest = Vec::new();
            dense.for_each(&mut |message| {
                rest.push(message.to_owned());
                Ok(())
            })?;
            if rest.iter().all(|message| Self::fits(header, message.view())) {
                header.scope.forget_listings(self.item_type());
                dense.delete()?;
                let by_order = info.by_order.map(|_| Address::NONE);
                self.set_info(
                    header,
                    StorageInfo { next_order: info.next_order, by_order, ..Default::default() },
                )?;
                rest.iter().try_for_each(|message| header.add(message.view()))?;
            }
        }
        header.touch().map(|()| Some(removed))
    }

    /// Frees dense storage, for an object that is being deleted.
    pub fn delete(self, header: &Header) -> Result<()> {
        self.dense(header)?.map_or(Ok(()), Dense::delete)
    }
}
