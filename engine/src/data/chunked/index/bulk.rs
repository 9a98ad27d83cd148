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

impl ChunkIndex {
    /// Looks up each chunk. The caller holds the structure lock.
    pub fn get_all<'c>(
        &self,
        scope: Scope,
        chunks: impl Iterator<Item = &'c [u64]>,
    ) -> impl Iterator<Item = Result<Option<StoredChunk>>> {
        let mut finger = None::<Finger>;
        chunks.map(move |chunk| {
            if self.chunking.index != IndexKind::BTree1 || self.chunking.address.is_none() {
                return self.get(scope, chunk);
            }
            let coords = self.key_coords(chunk, 0);
            if let Some(Finger { leaf, .. }) = finger.as_ref().filter(|finger| finger.covers(&coords)) {
                return Ok(self.found_in(leaf, locate(&coords, leaf)?, &coords));
            }
            let mut is_at_end = true;
            let found = self.btree1(scope).find(&mut |node| {
                locate(&coords, node).inspect(|&index| is_at_end &= index + 1 == node.children.len())
            })?;
            Ok(found.and_then(|(leaf, index)| {
                self.found_in(&finger.insert(Finger { leaf, is_at_end }).leaf, index, &coords)
            }))
        })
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
                self.set_in_leaf(leaf, index, chunk, Some(stored));
                let (mut last, grows) = (chunk, leaf.right.is_none() && leaf.children.len() > count);
                let is_last = compare(&coords, &leaf.key(leaf.children.len() - 1)[8..]).is_eq();
                // What follows the tree's last chunk goes into the same leaf, while that has room.
                while grows
                    && is_last
                    && leaf.children.len() < leaf.shape.capacity
                    && let Some(&(next, stored)) = entries.next_if(|next| next.0 > last)
                {
                    self.set_in_leaf(leaf, leaf.children.len() - 1, next, Some(stored));
                    last = next;
                }
                Ok(())
            })?;
        }
        Ok(())
    }
}
