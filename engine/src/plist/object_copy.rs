//! What a copy of an object includes.

use crate::Result;

property_list! {
    /// What [`Location::copy_to_with_props`](crate::Location::copy_to_with_props) includes.
    /// Every setting is off by default.
    ObjectCopy, ObjectCopyBuilder, class ObjectCopy;
    plain {
        /// Leaves attributes out.
        copy_without_attr: bool = false, |enable: bool| enable;
        /// Copies a group's own members, but not the members of those.
        shallow_hierarchy: bool = false, |enable: bool| enable;
        /// Copies what a soft link leads to, in place of the link.
        expand_soft_links: bool = false, |enable: bool| enable;
        /// Copies what an external link leads to, in place of the link.
        expand_ext_links: bool = false, |enable: bool| enable;
        /// Copies what references point at. Otherwise a copy in another file has its references unset.
        expand_references: bool = false, |enable: bool| enable;
    }
}

no_checks!();

impl ObjectCopy {
    #[doc(hidden)]
    pub fn get_flags(&self) -> Result<u32> {
        Ok(u32::from(self.shallow_hierarchy())
            | u32::from(self.expand_soft_links()) << 1
            | u32::from(self.expand_ext_links()) << 2
            | u32::from(self.expand_references()) << 3
            | u32::from(self.copy_without_attr()) << 4)
    }
}
