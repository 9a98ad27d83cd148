//! A group's links, in whichever form it stores them. Link counts are the caller's concern.

use super::sorting::{FETCHES_PER_POSITION, Sorting, is_long};
use super::symbol_table::Symbols;
use super::table::Table;
use super::{Header, HeaderSpec, Ordered, quoted};
use crate::format::link::{GroupInfo, Link, StorageInfo, Target};
use crate::format::message::{Message, MessageType};
use crate::format::pipeline::{self, Stage};
use crate::format::symbol_table::{Scratch, SymbolTable};
use crate::format::{Address, Release, Type, parse, to_bytes};
use crate::store::Store;
use crate::{Result, filter, limits};

/// A group's creation settings.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct GroupSpec {
    pub header: HeaderSpec,
    pub info: GroupInfo,
    pub link_order: Ordered,
    /// The first size of a symbol table's heap, or 0 to follow `info`.
    pub heap_hint: u64,
    /// Filters for the heap of dense links.
    pub stages: Vec<Stage>,
}

/// How a group stores its links now.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Storage {
    SymbolTable,
    Compact,
    Dense,
}

/// Creates an empty group.
pub(crate) fn create(store: &Store, spec: &GroupSpec) -> Result<Address> {
    let (bounds, sizes, info) = (store.bounds(), store.sizes(), spec.info);
    let (links, name_len) = (usize::from(info.expected_links), usize::from(info.expected_name_len));
    let is_plain = spec.link_order == Ordered::No && spec.stages.is_empty();
    if bounds.low < Release::V18 && is_plain {
        let heap_len = if spec.heap_hint > 0 {
            spec.heap_hint
        } else {
            (8 + links * (name_len + 1).next_multiple_of(8)) as u64
        };
        sizes.check_length(heap_len.saturating_add(72), "a local heap")?;
        // The header comes first, so that the table's structures are labelled with its address.
        let placeholder = SymbolTable { tree: Address::NONE, heap: Address::NONE };
        let message = Message::new(MessageType::SYMBOL_TABLE, to_bytes(&placeholder, (sizes,)));
        let scope = store.of(Header::create(store, spec.header, false, &[message], 0)?);
        let table = Symbols::create(scope, heap_len)?;
        return Header::open(scope)?
            .set(MessageType::SYMBOL_TABLE, &to_bytes(&table, (sizes,)))
            .map(|()| scope.owner);
    }
    let storage = StorageInfo::new(spec.link_order > Ordered::No, spec.link_order == Ordered::Indexed);
    let mut messages = vec![
        Message::new(MessageType::LINK_INFO, storage.encode(8, sizes)),
        Message::constant(MessageType::GROUP_INFO, info.encode()),
    ];
    if !spec.stages.is_empty() {
        let mut stages = spec.stages.clone();
        filter::prepare(&mut stages, store.codecs(), &Type::integer(1, false), &[512], None)?;
        messages.push(Message::constant(MessageType::PIPELINE, pipeline::encode(&stages, bounds)?));
    }
    let spare = (links.min(info.phase.max_compact.into()) * (name_len + 8 + sizes.offset())).min(16 << 10);
    Header::create(store, spec.header, false, &messages, spare)
}

pub(crate) fn spec(header: &Header) -> Result<GroupSpec> {
    let storage = Table::Links.info(header)?.unwrap_or_default();
    Ok(GroupSpec {
        header: header.spec(),
        info: header.decode(MessageType::GROUP_INFO, "group info", GroupInfo::decode)?.unwrap_or_default(),
        link_order: Ordered::from_flags(storage.next_order.is_some(), storage.by_order.is_some()),
        heap_hint: 0,
        stages: header
            .decode(MessageType::PIPELINE, "filter pipeline", pipeline::decode)?
            .unwrap_or_default(),
    })
}

/// The storage form, and the creation order that the next link gets.
pub(crate) fn storage(header: &Header) -> Result<(Storage, u64)> {
    Ok(match Table::Links.info(header)? {
        Some(info) => {
            (if info.is_dense() { Storage::Dense } else { Storage::Compact }, info.next_order.unwrap_or(0))
        }
        None => (Storage::SymbolTable, 0),
    })
}

/// The symbol table message, if the group is in the original format.
pub(crate) fn symbol_table(header: &Header) -> Result<Option<SymbolTable>> {
    if header.find(MessageType::LINK_INFO).is_some() {
        return Ok(None);
    }
    let table = header
        .decode(MessageType::SYMBOL_TABLE, "symbol table", |body| parse(body, (header.scope.sizes(),)))?;
    table.map(Some).ok_or_else(|| failure!(SymbolTable, BadType, "it is not a group"))
}

#[inline]
fn symbols<'a>(header: &Header<'a>) -> Result<Option<Symbols<'a>>> {
    symbol_table(header)?.map(|table| Symbols::open(header.scope, table)).transpose()
}

pub(crate) fn count(header: &Header) -> Result<u64> {
    symbols(header)?.map_or_else(|| Table::Links.count(header), |symbols| symbols.count())
}

pub(crate) fn find(header: &Header, name: &[u8]) -> Result<Option<Link>> {
    match symbols(header)? {
        Some(symbols) => symbols.find(name),
        None => Table::Links.find(header, name, |message| Link::decode(message.body, header.scope.sizes())),
    }
}

/// Where the link `name` leads.
pub(crate) fn target(header: &Header, name: &[u8]) -> Result<Option<Target>> {
    let (scope, is_compact) = (header.scope, is_compact(header));
    if !is_compact && let Some(address) = scope.known_link(name) {
        return Ok(Some(Target::Hard(address)));
    }
    let target = match header.find(MessageType::LINK_INFO) {
        None => find(header, name)?.map(|link| link.target),
        _ => {
            Table::Links.find(header, name, |message| Ok(Link::view(message.body, scope.sizes())?.target))?
        }
    };
    if !is_compact && let Some(Target::Hard(address)) = target {
        scope.note_link(name, address);
    }
    Ok(target)
}

/// Hears that the program is given `links`, which it may then follow in their order.
pub(crate) fn listed(header: &Header, links: &[Link]) {
    if !is_compact(header) && !links.is_empty() {
        header.scope.note_listed_links(links.iter().filter_map(|link| match link.target {
            Target::Hard(address) => Some((&link.name[..], address)),
            _ => None,
        }));
    }
}

/// Whether it has links in its header, where they are found as quickly as among the known ones.
#[inline]
fn is_compact(header: &Header) -> bool {
    header.find(MessageType::LINK).is_some()
}

/// Visits the links in the order of storage.
pub(crate) fn for_each(header: &Header, visit: &mut dyn FnMut(Link) -> Result<()>) -> Result<()> {
    let mut listing = limits::Listing::of("links");
    let visit = &mut |link: Link| listing.add(link.memory_len()).and_then(|()| visit(link));
    match symbols(header)? {
        Some(symbols) => symbols.for_each(visit),
        None => Table::Links
            .for_each(header, &mut |message| visit(Link::decode(message.body, header.scope.sizes())?)),
    }
}

/// The link at `position` and the fetches that it took, as far as [`Sorting::one_of`] would give it.
pub(crate) fn link_at(
    header: &Header,
    sorting: Sorting,
    position: u64,
    spent: u64,
) -> Result<Option<(Link, u64)>> {
    if let Some(symbols) = symbols(header)? {
        let is_in_order = !sorting.by_creation && !sorting.is_reversed;
        let found =
            if is_in_order && is_long(symbols.likely_count(), spent) { symbols.nth(position)? } else { None };
        return Ok(found.map(|(link, leaves)| (link, FETCHES_PER_POSITION + leaves)));
    }
    sorting.one_of(Table::Links, header, position, spent, |message, _| {
        Link::decode(message.body, header.scope.sizes())
    })
}

/// Puts what [`for_each`] gave into an order.
pub(crate) fn sort(header: &Header, sorting: Sorting, links: &mut [Link]) -> Result<()> {
    match sorting {
        Sorting { by_creation: true, .. } => links.sort_by_key(|link| link.order),
        Sorting { is_native: true, .. } => Table::Links.sort_as_indexed(header, links, |link| &link.name)?,
        _ => links.sort_unstable_by(|a, b| a.name.cmp(&b.name)),
    }
    if sorting.is_reversed {
        links.reverse();
    }
    Ok(())
}

/// Fails unless a link of this name can be added.
pub(crate) fn check_vacant(header: &Header, name: &[u8]) -> Result<()> {
    if name.is_empty() || name == b"." || name.contains(&b'/') || name.contains(&0) {
        return Err(invalid!("{} cannot be the name of a link", quoted(name)));
    }
    match target(header, name)? {
        Some(_) => Err(exists!("{}: that name already exists", quoted(name))),
        None => Ok(()),
    }
}

/// Adds a link that passed [`check_vacant`], and gives it its creation order.
pub(crate) fn insert(header: &mut Header, link: Link<&[u8]>) -> Result<()> {
    let (name, hard) =
        (link.name, if let Target::Hard(address) = link.target { Some(address) } else { None });
    store_link(header, link)?;
    hard.filter(|_| !is_compact(header)).inspect(|&address| header.scope.note_link(name, address));
    Ok(())
}

fn store_link(header: &mut Header, mut link: Link<&[u8]>) -> Result<()> {
    if let Some(symbols) = symbols(header)? {
        // The mark of UTF-8 says nothing about an ASCII name, and is not worth leaving the format for.
        if matches!(link.target, Target::Hard(_) | Target::Soft(_)) && (!link.utf8 || link.name.is_ascii()) {
            return symbols.insert(&link).and_then(|()| header.touch());
        }
        leave_symbol_table(header, symbols)?;
    }
    let mut info = Table::Links.info(header)?.unwrap_or_default();
    link.order = info.next_order;
    if let Some(next) = &mut info.next_order {
        *next = next.saturating_add(1);
        Table::Links.set_info(header, info)?;
    }
    let body = link.encode(header.scope.sizes());
    Table::Links.insert_by(Some(info), header, link.name, Message::new(MessageType::LINK, &body))
}

fn leave_symbol_table(header: &mut Header, symbols: Symbols) -> Result<()> {
    header.scope.forget_listings(MessageType::LINK);
    header.remove_first(MessageType::SYMBOL_TABLE)?;
    Table::Links.set_info(header, StorageInfo::default())?;
    header.add(Message::constant(MessageType::GROUP_INFO, &GroupInfo::default().encode()))?;
    symbols.for_each(&mut |link| store_link(header, link.borrowed()))?;
    if header.scope.superblock()?.root == header.scope.owner {
        header.scope.modify_superblock()?.root_scratch = Scratch::Empty;
    }
    symbols.delete()
}

/// Removes a link that exists.
pub(crate) fn remove(header: &mut Header, name: &[u8]) -> Result<()> {
    header.scope.tie(header.scope.owner);
    header.scope.forget_link(name);
    if let Some(symbols) = symbols(header)? {
        return symbols.remove(name).and_then(|()| header.touch());
    }
    Table::Links.remove(header, name)?;
    match Table::Links.info(header)? {
        Some(info @ StorageInfo { next_order: Some(1..), .. }) if count(header)? == 0 => {
            Table::Links.set_info(header, StorageInfo { next_order: Some(0), ..info })
        }
        _ => Ok(()),
    }
}

/// Frees the storage of a group that is being deleted, and adds what it linked to to `unused`.
pub(crate) fn delete(header: &Header, unused: &mut Vec<Address>) -> Result<()> {
    header.scope.forget_links();
    for_each(header, &mut |link| {
        if let Target::Hard(address) = link.target {
            unused.push(address);
        }
        Ok(())
    })?;
    symbols(header)?.map_or_else(|| Table::Links.delete(header), Symbols::delete)
}
