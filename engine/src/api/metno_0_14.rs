//! The items that hdf5-metno 0.14 has in another form than 0.15. Only its shim turns them on.

use std::ops::BitOr;

use crate::plist::group_create::AttrCreationOrder;
use crate::{Attribute, Datatype, Group, IndexType, IterationOrder, LinkInfo, Location, Result};

impl Group {
    /// Calls `op` with each link and with `val` until it returns false, and then returns `val`.
    pub fn iter_visit<F, G>(
        &self,
        iteration_order: IterationOrder,
        traversal_order: IndexType,
        mut val: G,
        op: F,
    ) -> Result<G>
    where
        F: Fn(&Self, &str, LinkInfo, &mut G) -> bool,
    {
        let stop = |name: &str, info| Ok((!op(self, name, info, &mut val)).then_some(()));
        self.find_link(traversal_order, iteration_order, stop)?;
        Ok(val)
    }

    /// [`iter_visit`](Self::iter_visit) in the order of storage.
    pub fn iter_visit_default<F, G>(&self, val: G, op: F) -> Result<G>
    where
        F: Fn(&Self, &str, LinkInfo, &mut G) -> bool,
    {
        self.iter_visit(IterationOrder::Native, IndexType::Name, val, op)
    }

    /// Opens the members that are committed datatypes.
    pub fn named_datatypes(&self) -> Result<Vec<Datatype>> {
        Ok(self.committed_datatypes()?.iter().map(|committed| committed.as_datatype().clone()).collect())
    }
}

impl Attribute {
    /// The same as [`Location::attr_names`].
    pub fn attr_names(obj: &Location) -> Result<Vec<String>> {
        obj.attr_names()
    }
}

impl AttrCreationOrder {
    /// [`Tracked`](Self::Tracked), as a flag.
    pub const TRACKED: Self = Self::Tracked;
    /// [`Indexed`](Self::Indexed), as a flag.
    pub const INDEXED: Self = Self::Indexed;

    /// [`Untracked`](Self::Untracked), as no flags.
    pub const fn empty() -> Self {
        Self::Untracked
    }

    /// Whether this keeps all that `other` does.
    pub fn contains(self, other: Self) -> bool {
        self | other == self
    }
}

impl BitOr for AttrCreationOrder {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        if u32::from(self) < u32::from(other) { other } else { self }
    }
}
