//! Reading a list of indices along one axis.

use std::ops::Range;

use super::convert::ReadPlan;
use super::memory::Sink;
use super::placement::Memory;
use super::plan::{Line, Plan, Span, whole};
use super::transfer::Direction;
use super::{DatasetRef, LayoutSpec};
use crate::format::Space;
use crate::format::dataspace::check_countable;
use crate::{Result, limits};

/// About how many runs one plan has, unless a row of chunks has more.
const RUNS_PER_PLAN: u64 = 1 << 16;

/// Indices along an axis of a dataset of shape `dims`, in any order and with repeats. All are inside it.
pub(crate) struct Listed<'a> {
    pub dims: &'a [u64],
    pub axis: usize,
    pub indices: &'a [usize],
}

impl Listed<'_> {
    /// Whether the elements are wanted in the dataset's order, and from several rows.
    fn is_product(&self) -> bool {
        self.axis > 0 && self.indices.is_sorted_by(|a, b| a < b)
    }

    /// The elements at these offsets among the earlier axes. A product is wanted at all of them.
    fn plan(&self, outer: Range<u64>, now: &Space) -> Result<Plan> {
        if now.dims[1..] != self.dims[1..] || now.dims[0] < self.dims[0] {
            return Err(invalid!("the dataset changed its shape during the read"));
        }
        if self.is_product() {
            let range = |run: &[usize]| run[0] as u64..(run[0] + run.len()) as u64;
            let mut lines = whole(self.dims);
            lines[self.axis] =
                Line::of_ranges(&Vec::from_iter(self.indices.chunk_by(|a, b| a + 1 == *b).map(range)));
            return Ok(Plan::Regular(lines));
        }
        check_countable(self.dims, "a list of indices")?;
        let (inner, mut runs) = (self.dims[self.axis + 1..].iter().product::<u64>(), Vec::new());
        limits::check_memory((outer.end - outer.start) * self.indices.len() as u64, size_of::<Span>())?;
        let mut done = 0;
        for outer in outer {
            for run in self.indices.chunk_by(|a, b| a + 1 == *b) {
                let len = run.len() as u64 * inner;
                runs.push(Span::run((outer * self.dims[self.axis] + run[0] as u64) * inner, done, len));
                done += len;
            }
        }
        Ok(Plan::Runs(runs))
    }
}

impl DatasetRef<'_> {
    /// A plan's runs are sorted into their chunks, and no two plans share a chunk. So each is decoded once.
    ///
    /// # Safety
    /// `memory` is valid for writes of the listed elements, of which there are some, as the plan's memory type.
    pub unsafe fn read_listed(self, listed: &Listed, conversion: &ReadPlan, memory: Memory) -> Result<()> {
        self.scope.check_usable()?;
        self.trace_transfer((memory.len(), 0), conversion.is_copy(), conversion.memory_type());
        let earlier = &listed.dims[..listed.axis];
        let (all, per_row) = (earlier.iter().product::<u64>(), earlier.iter().skip(1).product::<u64>());
        let side = if let LayoutSpec::Chunked { dims, .. } = self.layout() { dims[0] } else { 1 };
        let rows = (RUNS_PER_PLAN / (per_row * listed.indices.len() as u64)).max(1).next_multiple_of(side);
        let step = if listed.is_product() { all } else { rows.saturating_mul(per_row).min(all) };
        let per_outer = memory.len() as u64 / all;
        let read = |sink: Sink| {
            (0..all).step_by(step as usize).try_for_each(|start| {
                let end = all.min(start + step);
                let part = sink.part(&(start * per_outer..end * per_outer));
                let plan = |now: &_| {
                    let plan = listed.plan(start..end, now)?;
                    super::probes::trace_selection(self.scope, None, &plan, now);
                    Ok(Some(plan))
                };
                self.transfer(0, &plan, Direction::Read(part))
            })
        };
        // SAFETY: as the caller promises.
        unsafe { Sink::fill(conversion, memory, read) }
    }
}
