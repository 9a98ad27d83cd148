//! Shapes, and the parts of them that a transfer touches.

#![forbid(unsafe_code)]

/// Calls `$each!` for the tuples of one to twelve elements, as `(Type index)` pairs.
macro_rules! for_tuples {
    ($each:ident) => {
        for_tuples!(@next $each [] (A 0) (B 1) (C 2) (D 3) (E 4) (F 5) (G 6) (H 7) (I 8) (J 9) (K 10) (L 11));
    };
    (@next $each:ident [$($done:tt)*]) => {};
    (@next $each:ident [$($done:tt)*] $next:tt $($rest:tt)*) => {
        $each!($($done)* $next);
        for_tuples!(@next $each [$($done)* $next] $($rest)*);
    };
}

mod bands;
mod combine;
mod dataspace;
mod dimension;
mod examine;
mod extents;
mod hyperslab;
mod select;
mod slice;

use std::fmt;

pub use crate::format::Axis as Pattern;
pub(crate) use bands::Set;
pub use combine::SetOperation;
pub use dataspace::{Block, Dataspace};
pub use dimension::{Dimension, Ix};
pub use examine::Selected;
pub use extents::{Extent, Extents, SimpleExtents};
pub use hyperslab::Hyperslab;
pub use select::Selection;
pub(crate) use select::{Resolved, Shape};
pub use slice::SliceOrIndex;

/// The most axes that a dataspace can have.
pub(crate) const MAX_RANK: usize = 32;

/// Writes `items` as Rust writes a tuple.
fn write_tuple(f: &mut fmt::Formatter<'_>, items: &[impl fmt::Display]) -> fmt::Result {
    let items: Vec<_> = items.iter().map(ToString::to_string).collect();
    write!(f, "({}{})", items.join(", "), if items.len() == 1 { "," } else { "" })
}

/// A size from a file as an index. Where `usize` is narrow, one too large for memory saturates.
pub(crate) fn index(size: u64) -> Ix {
    Ix::try_from(size).unwrap_or(Ix::MAX)
}
