//! Values that several lists share.

use std::fmt;
use std::panic::{RefUnwindSafe, UnwindSafe};
use std::sync::Arc;

use crate::Result;

macro_rules! phase_change {
    ($name:ident, $items:literal) => {
        #[doc = concat!("When ", $items, " move between the object's header and a heap with an index.")]
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub struct $name {
            /// The most that stay in the header. At most 65,535; the default is 8.
            pub max_compact: u32,
            /// The fewest that stay in the heap. At most `max_compact`; the default is 6.
            pub min_dense: u32,
        }

        impl Default for $name {
            fn default() -> Self {
                Self { max_compact: 8, min_dense: 6 }
            }
        }

        impl $name {
            pub(super) fn check(self) -> Result<()> {
                let Self { max_compact, min_dense } = self;
                require!(
                    min_dense <= max_compact && max_compact <= u16::MAX.into(),
                    "the phase change of {} needs min_dense ({min_dense}) <= max_compact ({max_compact}) <= 65535",
                    $items
                );
                Ok(())
            }
        }
    };
}

phase_change!(AttrPhaseChange, "attributes");
phase_change!(LinkPhaseChange, "links");

macro_rules! creation_order {
    ($name:ident, $items:literal) => {
        #[doc = concat!("Whether an object remembers the order in which its ", $items, " were made.")]
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
        pub enum $name {
            /// It does not.
            #[default]
            Untracked,
            /// Each is numbered.
            Tracked,
            /// Each is numbered, and the numbers are indexed.
            Indexed,
        }

        /// libhdf5's `H5P_CRT_ORDER_*` flags.
        impl From<$name> for u32 {
            fn from(order: $name) -> Self {
                match order {
                    $name::Untracked => 0,
                    $name::Tracked => 1,
                    $name::Indexed => 3,
                }
            }
        }
    };
}

creation_order!(AttrCreationOrder, "attributes");
creation_order!(LinkCreationOrder, "links");

/// Something of the user's inside a list. Two are equal if they are the same one.
pub(crate) struct Supplied<T: ?Sized>(pub Arc<T>);

// A list never calls into it, so it is as safe to unwind through as hdf5-metno's plain values.
impl<T: ?Sized> UnwindSafe for Supplied<T> {}
impl<T: ?Sized> RefUnwindSafe for Supplied<T> {}

impl<T: ?Sized> Clone for Supplied<T> {
    fn clone(&self) -> Self {
        Self(Arc::clone(&self.0))
    }
}

impl<T: ?Sized> PartialEq for Supplied<T> {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

impl<T: ?Sized> Eq for Supplied<T> {}

impl<T: ?Sized> fmt::Debug for Supplied<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(std::any::type_name::<T>())
    }
}

/// Refuses text that a file, which ends its strings with NUL, could not give back.
pub(crate) fn check_no_nul(text: impl AsRef<[u8]>, what: &str) -> Result<()> {
    let text = text.as_ref();
    if text.contains(&0) {
        Err(rejected!("{what} \"{}\" contains a null byte", text.escape_ascii()))
    } else {
        Ok(())
    }
}
