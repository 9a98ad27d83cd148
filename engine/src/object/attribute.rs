//! An object's attributes. Committed datatypes' link counts are the caller's concern.

use std::borrow::Cow;
use std::sync::Arc;

use super::header::Slot;
use super::table::Table;
use super::{Header, Ordered, Sorting, quoted, shared};
use crate::format::attribute::{AttributeMessage, Part};
use crate::format::link::StorageInfo;
use crate::format::message::{Body, Message, MessageFlags, MessageRef, MessageType, Shared};
use crate::format::{Address, Release, Space, Type};
use crate::store::Scope;
use crate::{Result, limits};

const TABLE: Table = Table::Attributes;

/// The creation order of an attribute whose object does not track that.
const UNORDERED: u16 = u16::MAX;

const LONGEST_DESCRIPTION: usize = 1024;

#[derive(Clone, Debug)]
pub(crate) struct Attribute {
    pub name: Vec<u8>,
    pub utf8: bool,
    /// Its place in the order of creation, where the object tracks that.
    pub order: Option<u16>,
    pub ty: Arc<Type>,
    /// The header of `ty`, if that is committed.
    pub committed: Option<Address>,
    pub space: Space,
    /// The elements as the file stores them. A new attribute without any holds zeros.
    pub data: Body,
    /// The message up to its elements, by which it can be recognised. Empty if it is shared or long.
    pub description: Body,
}

/// What a listing tells of an attribute.
#[derive(Clone, Debug)]
pub(crate) struct Listed<More = ()> {
    pub name: Vec<u8>,
    pub order: Option<u16>,
    pub more: More,
}

fn order_in(header: &Header, message: MessageRef) -> Option<u16> {
    (header.attribute_order() > Ordered::No).then_some(message.order)
}

fn part_as_message(kind: MessageType, part: Part<'_>) -> MessageRef<'_> {
    let flags = if part.shared { MessageFlags::SHARED } else { MessageFlags::empty() };
    Message { flags, ..Message::new(kind, part.body) }
}

#[inline]
fn part_body<'p>(scope: Scope, kind: MessageType, part: Part<'p>) -> Result<Cow<'p, [u8]>> {
    if part.shared {
        shared::fetch(scope, kind, Shared::decode(part.body, scope.sizes())?).map(Cow::Owned)
    } else {
        Ok(part.body.into())
    }
}

/// What precedes the last `rest` bytes of a message, unless it is long, or it or a part of it may be shared. A
/// shared part is only an address, at which another may be later.
pub(crate) fn description_in(scope: Scope, body: &[u8], rest: usize) -> Body {
    let (len, is_shared) =
        (body.len() - rest, scope.shared_table().is_some() || AttributeMessage::has_shared_parts(body));
    Body::from_slice(if !is_shared && len <= LONGEST_DESCRIPTION { &body[..len] } else { &[] })
}

impl Attribute {
    /// One that holds zeros.
    pub fn new(name: &[u8], ty: Arc<Type>, space: Space) -> Self {
        let (data, description) = Default::default();
        Self { name: name.into(), utf8: false, order: None, ty, committed: None, space, data, description }
    }

    /// Its elements, which may be many, stay in `body`. They are cut short if that lacks its last `unread` bytes.
    #[inline(always)]
    fn decode<'b>(scope: Scope, body: &'b [u8], unread: u64, order: Option<u16>) -> Result<(Self, &'b [u8])> {
        let AttributeMessage { name, utf8, datatype, dataspace, data } = AttributeMessage::decode(body)?;
        let ty = Type::decode_shared(&part_body(scope, MessageType::DATATYPE, datatype)?, scope.sizes())?;
        let space = Space::decode(&part_body(scope, MessageType::DATASPACE, dataspace)?, scope.sizes())?;
        let committed = match datatype.shared {
            true => shared::committed(scope, part_as_message(MessageType::DATATYPE, datatype))?,
            false => None,
        };
        let (len, description) = (space.byte_len(ty.size)?, description_in(scope, body, data.len()));
        let held = data.len() as u64 + unread;
        if held < len {
            return Err(corrupt!("it holds {held} of its {len} bytes"));
        }
        Ok((
            Self { name: name.to_vec(), utf8, order, ty, committed, space, data: Body::new(), description },
            data.get(..len as usize).unwrap_or(data),
        ))
    }

    pub fn data_len(&self) -> u64 {
        self.space.count() * self.ty.size as u64
    }

    pub fn encode(&self, scope: Scope) -> Result<Message> {
        let (sizes, bounds) = (scope.sizes(), scope.bounds());
        let datatype = match self.committed {
            Some(address) => Shared::Committed(address).encode(sizes).into(),
            None => self.ty.encode_shared(bounds)?,
        };
        let message = AttributeMessage {
            name: &self.name,
            utf8: self.utf8 && (bounds.low >= Release::V18 || !self.name.is_ascii()),
            datatype: Part { shared: self.committed.is_some(), body: &datatype },
            dataspace: Part { shared: false, body: &self.space.encode(sizes, bounds)? },
            data: &self.data,
        };
        let body = message.encode(bounds, self.space.byte_len(self.ty.size)?)?;
        sizes.check_length(body.len() as u64, "an attribute")?;
        Ok(Message { order: self.order.unwrap_or(UNORDERED), ..Message::new(MessageType::ATTRIBUTE, body) })
    }

    /// A copy in the shared heap would own one set of heap objects and links for many users, so
    /// attributes that have any stay where they are.
    fn shared(&self, scope: Scope, message: Message) -> Result<Message> {
        if scope.shared_table().is_none() || self.committed.is_some() || self.ty.uses_heap() {
            Ok(message)
        } else {
            shared::share(scope, message)
        }
    }
}

pub(crate) fn missing(name: &[u8]) -> crate::Error {
    failure!(Attr, NotFound, "there is no attribute {}", quoted(name))
}

/// As in libhdf5, a version 2 header without an attribute info message counts none, whatever it holds.
pub(crate) fn count(header: &Header) -> Result<u64> {
    if header.framing().version > 1 && TABLE.info(header)?.is_none() {
        return Ok(0);
    }
    TABLE.count(header)
}

pub(crate) fn exists(header: &Header, name: &[u8]) -> Result<bool> {
    TABLE.contains(header, name)
}

pub(crate) fn list_one(header: &Header, name: &[u8]) -> Result<Option<Listed>> {
    TABLE.find_outline(header, name, |message, _| {
        Ok(Listed { name: name.to_vec(), order: order_in(header, message), more: () })
    })
}

pub(crate) fn get(header: &Header, name: &[u8]) -> Result<Attribute> {
    get_with(header, name, |attribute, elements| Attribute { data: Body::from_slice(elements), ..attribute })
}

/// Lends `keep` an attribute without its `data`, and the elements.
#[inline]
pub(crate) fn get_with<R>(
    header: &Header,
    name: &[u8],
    keep: impl FnOnce(Attribute, &[u8]) -> R,
) -> Result<R> {
    required(name, TABLE.find(header, name, |message| decode_with(header, message, 0, keep)))
}

/// The same, but `keep` may get only the first of many elements.
#[inline]
pub(crate) fn outline_with<R>(
    header: &Header,
    name: &[u8],
    keep: impl FnOnce(Attribute, &[u8]) -> R,
) -> Result<R> {
    required(
        name,
        TABLE.find_outline(header, name, |message, unread| decode_with(header, message, unread, keep)),
    )
}

#[inline]
fn decode_with<R>(
    header: &Header,
    message: MessageRef,
    unread: u64,
    keep: impl FnOnce(Attribute, &[u8]) -> R,
) -> Result<R> {
    let body = shared::resolve(header.scope, message)?;
    let (attribute, elements) = Attribute::decode(header.scope, &body, unread, order_in(header, message))?;
    Ok(keep(attribute, elements))
}

#[inline]
fn required<R>(name: &[u8], found: Result<Option<R>>) -> Result<R> {
    found
        .map_err(|error| error.within(format_args!("attribute {}", quoted(name))))?
        .ok_or_else(|| missing(name))
}

/// The `len` bytes of elements of the attribute that `description` describes, if it is a message of the header.
pub(crate) fn described<'h>(header: &'h Header, description: &[u8], len: usize) -> Option<(Slot, &'h [u8])> {
    let is_it = |it: MessageRef| {
        it.flags.is_empty() && it.body.len() >= description.len() + len && it.body.starts_with(description)
    };
    let (slot, message) =
        header.find_where(MessageType::ATTRIBUTE, is_it).filter(|_| !description.is_empty())?;
    Some((slot, &message.body[description.len()..][..len]))
}

/// Lets `change` alter those bytes of an attribute in dense storage. Returns whether it is there, as described.
pub(crate) fn rewrite_dense(
    header: &mut Header,
    attribute: &Attribute,
    len: usize,
    change: impl FnOnce(&mut [u8]) -> Result<()>,
) -> Result<bool> {
    let description = &attribute.description[..];
    TABLE.rewrite_dense(header, &attribute.name, |body| {
        let is_it = !description.is_empty() && body.starts_with(description);
        let elements = body.get_mut(description.len()..description.len() + len).filter(|_| is_it);
        elements.map_or(Ok(false), |elements| change(elements).map(|()| true))
    })
}

/// An attribute's name, and more.
type Described<More> = (Vec<u8>, More);

/// Turns a message that lacks so many bytes into what a listing tells.
pub(crate) type Describe<More> = fn(&Header, MessageRef, u64) -> Result<Described<More>>;

/// It decodes nothing else.
pub(crate) fn name_of(header: &Header, message: MessageRef, _unread: u64) -> Result<(Vec<u8>, ())> {
    Ok((TABLE.with_name(header.scope, message, <[u8]>::to_vec)?, ()))
}

/// The name, and what is made of the attribute without its `data`.
pub(crate) fn description_of<More: for<'a> From<&'a Attribute>>(
    header: &Header,
    message: MessageRef,
    unread: u64,
) -> Result<(Vec<u8>, More)> {
    match decode_with(header, message, unread, |it, _| (More::from(&it), it.name)) {
        Ok((more, name)) => Ok((name, more)),
        Err(error) => TABLE.with_name(header.scope, message, |name| required(name, Err(error)))?,
    }
}

/// The attributes in the order of their index, or else of their messages. None is decoded.
pub(crate) fn list(header: &Header) -> Result<Vec<Listed>> {
    list_by(header, name_of)
}

fn list_by<More>(header: &Header, describe: Describe<More>) -> Result<Vec<Listed<More>>> {
    let (mut all, mut listing) = (Vec::new(), limits::Listing::of("attributes"));
    TABLE.for_each_outline(header, &mut |message, unread| {
        let (name, more) = describe(header, message, unread)?;
        listing.add(size_of::<Listed<More>>() + name.len())?;
        all.push(Listed { name, order: order_in(header, message), more });
        Ok(())
    })?;
    TABLE.sort_as_indexed(header, &mut all, |listed| &listed.name)?;
    Ok(all)
}

/// An object that does not track creation order gives the order of storage for it, as in libhdf5.
pub(crate) fn sorted<More>(
    header: &Header,
    sorting: Sorting,
    describe: Describe<More>,
) -> Result<Vec<Described<More>>> {
    let mut listed = list_by(header, describe)?;
    match sorting {
        Sorting { by_creation: true, .. } => listed.sort_by_key(|attribute| attribute.order),
        Sorting { is_native: true, .. } => {}
        _ => listed.sort_unstable_by(|a, b| a.name.cmp(&b.name)),
    }
    if sorting.is_reversed {
        listed.reverse();
    }
    Ok(listed.into_iter().map(|it| (it.name, it.more)).collect())
}

/// The one of those at `position` and the fetches that it took, as far as [`Sorting::one_of`] gives it.
pub(crate) fn at<More>(
    header: &Header,
    sorting: Sorting,
    (position, spent): (u64, u64),
    describe: Describe<More>,
) -> Result<Option<(Described<More>, u64)>> {
    sorting.one_of(TABLE, header, position, spent, |message, unread| describe(header, message, unread))
}

/// Fails unless an attribute of this name can be added.
pub(crate) fn check_vacant(header: &Header, name: &[u8]) -> Result<()> {
    if name.is_empty() || name.contains(&0) || name.len() >= u16::MAX.into() {
        return Err(invalid!("an attribute's name must have 1 to 65,534 bytes, none of them NUL"));
    }
    if exists(header, name)? {
        return Err(failure!(Attr, AlreadyExists, "the attribute {} already exists", quoted(name)));
    }
    Ok(())
}

/// Fails if the attribute's shape cannot be stored, or no creation order is left for it.
pub(crate) fn check_new(header: &Header, attribute: &Attribute) -> Result<()> {
    attribute.space.validate(header.scope.sizes())?;
    if attribute.order.is_none()
        && TABLE.info(header)?.is_some_and(|info| info.next_order == Some(UNORDERED.into()))
    {
        return Err(over_limit!("an object that tracks creation order can be given only 65,535 attributes"));
    }
    Ok(())
}

/// Adds an attribute, which [`Attribute::encode`] has turned into `message`. One without a creation order gets the next.
pub(crate) fn insert(header: &mut Header, attribute: &Attribute, mut message: Message) -> Result<()> {
    if header.framing().version == 1
        && (!Table::fits(header, message.view()) || attribute.ty.needs_checksum())
    {
        let others = header.upgrade()?;
        TABLE.set_info(header, StorageInfo::default())?;
        for other in others {
            TABLE.insert(
                header,
                &TABLE.with_name(header.scope, other.view(), <[u8]>::to_vec)?,
                other.view(),
            )?;
        }
    }
    let mut stored = TABLE.info(header)?;
    if header.framing().version > 1 {
        let order = header.attribute_order();
        let mut info = stored.unwrap_or(StorageInfo::new(order > Ordered::No, order == Ordered::Indexed));
        if let (Some(next), None) = (&mut info.next_order, attribute.order) {
            message.order = *next as u16;
            *next += 1;
        }
        if stored.replace(info) != Some(info) {
            TABLE.set_info(header, info)?;
        }
    }
    TABLE.insert_by(stored, header, &attribute.name, attribute.shared(header.scope, message)?.view())
}

/// Lets go of what a removed message shared. Returns the attribute if this was its last copy and its
/// elements own heap objects, which the caller frees.
fn release(scope: Scope, message: MessageRef, unused: &mut Vec<Address>) -> Result<Option<Attribute>> {
    let Some(body) = shared::release(scope, message, unused)? else { return Ok(None) };
    let (stored, decoded) = (AttributeMessage::decode(&body)?, Attribute::decode(scope, &body, 0, None).ok());
    let owner = decoded.filter(|(attribute, _)| attribute.ty.uses_heap());
    let attribute =
        owner.map(|(attribute, elements)| Attribute { data: Body::from_slice(elements), ..attribute });
    for (kind, part) in [(MessageType::DATATYPE, stored.datatype), (MessageType::DATASPACE, stored.dataspace)]
    {
        if part.shared {
            shared::release(scope, part_as_message(kind, part), unused)?;
        }
    }
    Ok(attribute)
}

/// Stores new elements for an attribute. Committed types that lose a user are added to `unused`, and
/// the new version is a user of its own.
pub(crate) fn replace(header: &mut Header, attribute: &Attribute, unused: &mut Vec<Address>) -> Result<()> {
    let scope = header.scope;
    let message = attribute.encode(scope)?;
    if header.framing().version == 1 && !Table::fits(header, message.view()) {
        remove(header, &attribute.name, unused)?;
        return insert(header, attribute, message);
    }
    let old = TABLE.replace(header, &attribute.name, attribute.shared(scope, message)?.view())?;
    release(scope, old.ok_or_else(|| missing(&attribute.name))?.view(), unused).map(drop)
}

/// Removes an attribute, and returns it if it was the last copy and owns heap objects.
pub(crate) fn remove(
    header: &mut Header,
    name: &[u8],
    unused: &mut Vec<Address>,
) -> Result<Option<Attribute>> {
    // A search that removes counts as a change, after which an error would stop all writing to the file.
    if !exists(header, name)? {
        return Err(missing(name));
    }
    let removed = TABLE.remove(header, name)?.ok_or_else(|| missing(name))?;
    release(header.scope, removed.view(), unused)
}

/// libhdf5 starts the creation order anew once no attribute is left.
pub(crate) fn tidy(header: &mut Header) -> Result<()> {
    if count(header)? == 0 {
        TABLE.delete(header)?;
        header.remove_first(MessageType::ATTRIBUTE_INFO)?;
    }
    Ok(())
}

/// Frees the attributes of an object that is being deleted, showing `visit` each last copy that owns heap objects.
pub(crate) fn delete_all(
    header: &Header,
    unused: &mut Vec<Address>,
    visit: &mut dyn FnMut(Attribute) -> Result<()>,
) -> Result<()> {
    TABLE.for_each(header, &mut |message| {
        release(header.scope, message, unused)?.map_or(Ok(()), &mut *visit)
    })?;
    TABLE.delete(header)
}
