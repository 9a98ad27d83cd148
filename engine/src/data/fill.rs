//! Giving new space a dataset's fill value.

use h5glass_vfd::Cause;

use super::Dataset;
use super::convert::copy_heap_objects;
use crate::Result;
use crate::format::Address;
use crate::format::fill::{FillValue, WriteFill};
use crate::heap::GlobalHeap;
use crate::limits::reserve;
use crate::store::{Overwrite, Scope};

/// How much of a fill pattern to write at a time.
const PATTERN_LEN: usize = 1 << 20;

/// Makes `out` hold `count` copies of `element`, or zeros.
pub(super) fn repeat(element: Option<&[u8]>, size: usize, count: u64, out: &mut Vec<u8>) -> Result<()> {
    out.clear();
    let len = reserve(out, count.saturating_mul(size as u64))?;
    match element.filter(|_| len > 0) {
        Some(element) => {
            out.extend_from_slice(element);
            while out.len() < len {
                out.extend_from_within(..out.len().min(len - out.len()));
            }
        }
        None => out.resize(len, 0),
    }
    Ok(())
}

impl Dataset {
    /// The stored value of an element that was never written, unless that is zero.
    pub(super) fn fill_element(&self) -> Option<&[u8]> {
        match &self.fill.value {
            FillValue::Set(element) if self.fill.write != WriteFill::Never => {
                element.iter().any(|&byte| byte != 0).then_some(element)
            }
            _ => None,
        }
    }

    /// Makes `out` hold `count` new elements. Where those own heap objects, this changes the file.
    pub(super) fn new_elements(&self, scope: Scope, count: u64, out: &mut Vec<u8>) -> Result<()> {
        repeat(self.fill_element(), self.ty.size, count, out)?;
        if self.uses_heap && self.fill_element().is_some() {
            scope.edit(|| copy_heap_objects(&self.ty, out, &mut GlobalHeap::new(scope)))?;
        }
        Ok(())
    }

    /// Fills `count` elements of newly allocated space.
    pub(super) fn fill_new_space(&self, scope: Scope, address: Address, count: u64) -> Result<()> {
        let size = self.ty.size as u64;
        if self.fill_element().is_none() {
            return scope.zero_raw(address, count * size);
        }
        let (step, mut pattern) = ((PATTERN_LEN / self.ty.size).max(1), Vec::new());
        for done in (0..count).step_by(step) {
            self.new_elements(scope, (count - done).min(step as u64), &mut pattern)?;
            scope.write_raw(address.plus(done * size), &pattern, Cause::Fill, Overwrite::InPlace)?;
        }
        Ok(())
    }
}
