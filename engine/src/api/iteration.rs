//! The orders in which links and attributes are visited.

use crate::object::Sorting;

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

    pub(super) fn sorting(self) -> Sorting {
        Sorting {
            by_creation: self.index == IndexType::CreationOrder,
            is_native: self.direction == IterationOrder::Native,
            is_reversed: self.direction == IterationOrder::Decreasing,
        }
    }
}

/// A name as text. Bytes that are not UTF-8 become U+FFFD.
pub(super) fn text(name: Vec<u8>) -> String {
    String::from_utf8(name).unwrap_or_else(|error| String::from_utf8_lossy(error.as_bytes()).into_owned())
}
