//! Checking that a tree's items ascend, and lie between the keys that lead to them.

/// Sees keys and items as an in-order walk meets them. After a fault it starts afresh, so that one
/// misplaced item is one problem.
pub(super) struct Ascending<T> {
    /// Whether an item may equal the key on its right, as a name does. A chunk may equal that on its left.
    is_closed_on_right: bool,
    item: Option<T>,
    /// The highest key since `item`.
    key: Option<T>,
}

impl<T: Ord> Ascending<T> {
    pub fn new(is_closed_on_right: bool) -> Self {
        Self { is_closed_on_right, item: None, key: None }
    }

    pub fn last(&self) -> Option<&T> {
        self.item.as_ref()
    }

    /// Whether the key is in order.
    pub fn key(&mut self, key: T) -> bool {
        let is_fine = self
            .item
            .as_ref()
            .is_none_or(|item| if self.is_closed_on_right { *item <= key } else { *item < key });
        if !is_fine {
            self.item = None;
        }
        self.key = self.key.take().max(Some(key));
        is_fine
    }

    /// Whether the item is in order.
    pub fn item(&mut self, item: T) -> bool {
        let follows_key =
            self.key.take().is_none_or(|key| if self.is_closed_on_right { key < item } else { key <= item });
        let follows_item = self.item.as_ref().is_none_or(|last| *last < item);
        self.item = Some(item);
        follows_key && follows_item
    }
}
