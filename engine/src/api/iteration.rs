//! The orders in which links and attributes are visited.

use std::collections::VecDeque;

use crate::Result;
use crate::store::Named;

/// What links or attributes are sorted by.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum IndexType {
    /// The bytes of their names.
    #[default]
    Name,
    /// When they were made, which the object must track.
    CreationOrder,
}

/// The direction of an iteration.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum IterationOrder {
    /// Smallest first.
    Increasing,
    /// Largest first.
    Decreasing,
    /// By name, the order of storage: mostly that of creation in a small group, and of hashes in a large
    /// one. By creation order, the same as `Increasing`.
    #[default]
    Native,
}

/// A place in an iteration, from which it can go on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct IterationCursor {
    index: IndexType,
    direction: IterationOrder,
    passed: u64,
}

impl IterationCursor {
    /// Before the first item.
    pub const fn start(index_type: IndexType, iteration_order: IterationOrder) -> Self {
        Self { index: index_type, direction: iteration_order, passed: 0 }
    }

    /// This many items further on.
    #[must_use]
    pub const fn skip(mut self, items: u64) -> Self {
        self.passed = self.passed.saturating_add(items);
        self
    }

    /// What the items are sorted by.
    pub const fn index_type(self) -> IndexType {
        self.index
    }

    /// The direction.
    pub const fn iteration_order(self) -> IterationOrder {
        self.direction
    }

    /// How many items lie before it.
    pub const fn position(self) -> u64 {
        self.passed
    }

    /// Visits a snapshot of sorted items, so that `visit` may use the file freely.
    pub(super) fn visit<T: Named, Info, B>(
        self,
        items: &VecDeque<T>,
        info_of: impl Fn(&T) -> Info,
        mut visit: impl FnMut(&str, Info) -> Result<Option<B>>,
    ) -> Result<Option<(B, Self)>> {
        let rest = items.range(self.passed.min(items.len() as u64) as usize..);
        for (item, count) in rest.zip(1..) {
            if let Some(found) = visit(&String::from_utf8_lossy(item.name()), info_of(item))? {
                return Ok(Some((found, self.skip(count))));
            }
        }
        Ok(None)
    }
}

/// A name as text. Bytes that are not UTF-8 become U+FFFD.
pub(super) fn text(name: Vec<u8>) -> String {
    String::from_utf8(name).unwrap_or_else(|error| String::from_utf8_lossy(error.as_bytes()).into_owned())
}
