//! How many bytes an object's header, indexes and heaps take.

use super::dense::Dense;
use super::symbol_table::Symbols;
use super::table::Table;
use super::{Header, ObjectKind, group};
use crate::Result;
use crate::store::Kind;

/// What an object's header is made of.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct HeaderUsage {
    /// 1 or 2.
    pub version: u8,
    /// As stored.
    pub flags: u8,
    /// How many messages it has, null ones included.
    pub messages: usize,
    /// How many pieces it is in.
    pub chunks: usize,
    /// The bytes of all of them.
    pub total: u64,
    /// Those in the bodies of messages.
    pub in_messages: u64,
    /// Those that further messages could take.
    pub free: u64,
    /// A bit for each type of message that it has.
    pub present: u64,
    /// A bit for each type of which it has a shared one.
    pub shared: u64,
}

/// The bytes that an object's links, attributes or chunks take to be found.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct IndexUsage {
    /// In B-trees and arrays.
    pub index: u64,
    /// In heaps.
    pub heap: u64,
}

impl IndexUsage {
    pub(super) fn count(&mut self, kind: Kind, len: usize) -> Result<()> {
        use Kind::*;
        let is_heap = matches!(
            kind,
            LocalHeapHeader
                | LocalHeapData
                | FractalHeapHeader
                | FractalHeapDirect
                | FractalHeapIndirect
                | FreeSpaceHeader
                | FreeSpaceList
        );
        *(if is_heap { &mut self.heap } else { &mut self.index }) += len as u64;
        Ok(())
    }
}

pub(crate) fn of_attributes(header: &Header) -> Result<IndexUsage> {
    of_table(header, Table::Attributes)
}

pub(crate) fn of_links(header: &Header) -> Result<IndexUsage> {
    let mut usage = IndexUsage::default();
    match (header.kind()? == ObjectKind::Group).then(|| group::symbol_table(header)).transpose()?.flatten() {
        Some(table) => Symbols::open(header.scope, table)?
            .walk(&mut |kind, _, len| usage.count(kind, len))
            .map(|()| usage),
        None => of_table(header, Table::Links),
    }
}

fn of_table(header: &Header, table: Table) -> Result<IndexUsage> {
    let dense = table.info(header)?.filter(|info| info.is_dense());
    dense.map_or(Ok(IndexUsage::default()), |info| Dense::open(header.scope, table, &info)?.usage())
}
