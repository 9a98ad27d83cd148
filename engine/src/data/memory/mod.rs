//! The memory end of a transfer: the caller's buffer, and the conversion on the way.

mod sink;
mod source;

use std::ops::Range;
use std::sync::Arc;

pub(crate) use self::sink::Sink;
pub(crate) use self::source::Source;
use super::convert::{HeapReader, HeapWriter};
use super::plan::Span;
use crate::Result;
use crate::format::{Bounds, HeapId, Sizes};
use crate::heap::GlobalHeap;
use crate::store::Scope;

/// How many bytes to gather or repeat before converting them.
const STRIP_LEN: usize = 32 << 10;

impl HeapReader for GlobalHeap<'_> {
    fn sizes(&self) -> Sizes {
        self.scope.sizes()
    }

    fn object(&mut self, id: HeapId) -> Result<&[u8]> {
        self.get(id)
    }

    fn home(&self) -> Option<Arc<[u8]>> {
        self.scope.home().clone()
    }
}

impl HeapWriter for GlobalHeap<'_> {
    fn bounds(&self) -> Bounds {
        self.scope.bounds()
    }

    fn insert(&mut self, bytes: &[u8]) -> Result<HeapId> {
        self.add(bytes)
    }

    fn remove(&mut self, id: HeapId) -> Result<()> {
        self.delete(id)
    }
}

/// What one thread needs during a transfer.
pub(crate) struct Worker<'a> {
    pub heap: GlobalHeap<'a>,
    strip: Vec<u8>,
    /// For stored bytes on their way to or from the driver.
    pub window: Vec<u8>,
}

impl<'a> Worker<'a> {
    pub fn new(scope: Scope<'a>) -> Self {
        Self { heap: GlobalHeap::new(scope), strip: Vec::new(), window: Vec::new() }
    }
}

/// Splits a strided span into spans of at most about `STRIP_LEN` bytes.
fn strips(span: Span, size: usize) -> impl Iterator<Item = Span> {
    let step = (STRIP_LEN / (span.len as usize * size)).max(1);
    (0..span.count).step_by(step).map(move |first| span.some(first, step as u64))
}

/// The bytes of `span` in a container whose first element is number `first`.
fn bytes_of(span: Span, first: u64, size: usize) -> Range<usize> {
    (span.file - first) as usize * size..(span.end() - first) as usize * size
}
