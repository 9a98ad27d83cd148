//! Property lists: every setting of every layer, as typed values.
//!
//! A list is made by its builder, whose `finish` checks the values. Most code never names a list,
//! since the builders of files, groups and datasets have the same setters.
//!
//! ```
//! use h5glass::plist::DatasetCreate;
//!
//! let compressed = DatasetCreate::build().chunk((64, 64)).shuffle().deflate(4).finish()?;
//! assert_eq!(compressed.filters().len(), 2);
//! assert!(DatasetCreate::build().chunk(64).deflate(10).finish().is_err());
//! # Ok::<(), h5glass::Error>(())
//! ```

#[macro_use]
mod macros;

pub mod attribute_create;
pub(crate) mod common;
pub mod dataset_access;
pub mod dataset_create;
pub mod dataset_transfer;
pub mod file_access;
pub mod file_create;
pub(crate) mod filters;
pub mod group_create;
pub mod link_create;
pub(crate) mod list;
pub(crate) mod object_copy;

pub use attribute_create::{AttributeCreate, AttributeCreateBuilder};
pub use dataset_access::{DatasetAccess, DatasetAccessBuilder};
pub use dataset_create::{DatasetCreate, DatasetCreateBuilder};
pub use dataset_transfer::{DatasetTransfer, DatasetTransferBuilder};
pub use file_access::{FileAccess, FileAccessBuilder};
pub use file_create::{FileCreate, FileCreateBuilder};
pub use group_create::{GroupCreate, GroupCreateBuilder};
pub use link_create::{CharEncoding, LinkCreate, LinkCreateBuilder};
pub use list::{PropertyList, PropertyListClass};
pub use object_copy::{ObjectCopy, ObjectCopyBuilder};
