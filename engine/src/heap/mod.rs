//! The heaps: local (names), global (variable-length data) and fractal (links, attributes, shared messages).

#![forbid(unsafe_code)]

mod fractal;
mod global;
mod local;

pub(crate) use fractal::{FractalHeap, HeapBlock, HeapShape};
pub(crate) use global::GlobalHeap;
pub(crate) use local::LocalHeap;
