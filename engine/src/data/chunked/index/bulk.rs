//! Many chunks at once. Neighbours share a leaf of the version 1 B-tree, so most need no way down from its root.

use super::{ChunkIndex, StoredChunk, compare, locate};
use crate::Result;
use crate::format::btree1::Node;
use crate::format::layout::IndexKind;
use crate::store::{Ref, Scope};

/// The leaf that the last search came to.
struct Finger {
    leaf: Ref<Node>,
    /// Whether the search took the last child of every node.
    is_at_end: bool,
}

impl Finger {
    /// Whether a search for `coords` would come here too. The key after the last child is not trusted for that.
    fn covers(&self, coords: &[u64]) -> bool {
        let order = |index: usize| compare(coords, &self.leaf.key(index)[8..]);
        order(0).is_ge() && (self.is_at_end || order(self.leaf.children.len() - 1).is_le())
    }
}

/// Looks up chunks for a caller who holds the structure lock, and does not change the index meanwhile.
pub(crate) struct Finder<'a> {
    index: &'a ChunkIndex,
    scope: Scope<'a>,
    finger: Option<Finger>,
}

impl Finder<'_> {
    #[inline]
    pub fn get(&mut self, chunk: &[u64]) -> Result<Option<StoredChunk>> {
        let Self { index, scope, .. } = *self;
        if !matches!(index.chunking.index, IndexKind::BTree1) || index.chunking.address.is_none() {
            return index.get(scope, chunk);
        }
        let coords = &index.key_coords(chunk, 0)[..];
        if let Some(Finger { leaf, .. }) = self.finger.as_ref().filter(|finger| finger.covers(coords)) {
            return Ok(index.found_in(leaf, locate(coords, leaf)?, coords));
        }
        let mut is_at_end = true;
        let found = index.btree1(scope).find(&mut |node| {
            locate(coords, node).inspect(|&child| is_at_end &= child + 1 == node.children.len())
        })?;
        let Some((leaf, child)) = found else { return Ok(None) };
        Ok(index.found_in(&self.finger.insert(Finger { leaf, is_at_end }).leaf, child, coords))
    }
}

impl ChunkIndex {
    #[inline]
    pub fn finder<'a>(&'a self, scope: Scope<'a>) -> Finder<'a> {
        Finder { index: self, scope, finger: None }
    }

    /// Enters each chunk. The caller stores `chunking` if that changes.
    pub fn set_all(&mut self, scope: Scope, entries: &[(&[u64], StoredChunk)]) -> Result<()> {
        if self.chunking.index != IndexKind::BTree1 {
            return entries.iter().try_for_each(|&(chunk, stored)| self.set(scope, chunk, Some(stored)));
        }
        let mut entries = entries.iter().peekable();
        while let Some(&(chunk, stored)) = entries.next() {
            self.create(scope)?;
            let coords = self.key_coords(chunk, 0);
            self.btree1(scope).edit(&mut |node| locate(&coords, node), &mut |leaf, index| {
                let count = leaf.children.len();
                self.set_in_leaf(leaf, index, (chunk, &coords), Some(stored));
                let (mut last, grows) = (chunk, leaf.right.is_none() && leaf.children.len() > count);
                let is_last = compare(&coords, &leaf.key(leaf.children.len() - 1)[8..]).is_eq();
                // What follows the tree's last chunk goes into the same leaf, while that has room.
                while grows
                    && is_last
                    && leaf.children.len() < leaf.shape.capacity
                    && let Some(&(next, stored)) = entries.next_if(|next| next.0 > last)
                {
                    self.set_in_leaf(
                        leaf,
                        leaf.children.len() - 1,
                        (next, &self.key_coords(next, 0)),
                        Some(stored),
                    );
                    last = next;
                }
                Ok(())
            })?;
        }
        Ok(())
    }
}
