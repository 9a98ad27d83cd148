//! What the data path tells the trace, beyond its phases.

use h5glass_observe::{ChunkUse, Guard, Phase};

use super::memory::{Sink, Source};
use super::plan::Plan;
use super::{Access, DatasetRef};
use crate::format::layout::Chunking;
use crate::format::pipeline::Stage;
use crate::format::{Dims, Space, Type};
use crate::store::Scope;

/// Converting fewer bytes takes less time than saying so.
const NOTABLE_CONVERSION: u64 = 4096;

/// The filters that libhdf5 has built in, from number 1. A file does not store their names.
const FILTER_NAMES: [&str; 6] = ["deflate", "shuffle", "fletcher32", "szip", "nbit", "scaleoffset"];

pub(super) fn trace_chunked(
    scope: Scope,
    chunking: &Chunking,
    space: &Space,
    stages: &[Stage],
    access: &Access,
) {
    let (probe, object) = (scope.probe(), scope.owner.0);
    if probe.recorder().is_none() {
        return;
    }
    probe.chunked(object, chunking.element_len, access.cache_bytes as u64);
    probe.shaped(object, &space.dims, &chunking.dims);
    for stage in stages {
        // A stored name may go on with "; see" and an address.
        let stored = String::from_utf8_lossy(&stage.name);
        let name = FILTER_NAMES
            .get(usize::from(stage.id).wrapping_sub(1))
            .copied()
            .or(stored.split([';', '\0']).next());
        probe.filtered(
            object,
            stage.id,
            &name.filter(|name| !name.is_empty()).map_or(format!("filter {}", stage.id), Into::into),
        );
    }
}

impl DatasetRef<'_> {
    /// `counts` are the elements that are read and written.
    #[inline(always)]
    pub(super) fn trace_transfer(self, counts: (usize, usize), is_copy: bool, memory: &Type) {
        if self.scope.probe().recorder().is_some() {
            self.record_transfer(counts, is_copy, memory);
        }
    }

    #[cold]
    fn record_transfer(self, counts: (usize, usize), is_copy: bool, memory: &Type) {
        let probe = self.scope.probe();
        let [read, written] = [counts.0, counts.1].map(|count| count.saturating_mul(self.ty.size) as u64);
        probe.moved(read, written);
        if !is_copy
            && read.max(written) >= NOTABLE_CONVERSION
            && !self.ty.has_addresses()
            && !self.ty.same_as(memory)
        {
            probe.converts(self.scope.owner.0, &self.ty, memory);
        }
    }

    #[inline(always)]
    pub(super) fn trace_selection(self, plan: &Plan, space: &Space) {
        if self.scope.probe().recorder().is_some() {
            self.record_selection(plan, space);
        }
    }

    /// Points and irregular blocks count as single elements.
    #[cold]
    fn record_selection(self, plan: &Plan, space: &Space) {
        let sides: Dims = match plan {
            Plan::Regular(lines) => {
                lines.iter().map(|line| line.coordinate(line.total - 1) - line.coordinate(0) + 1).collect()
            }
            Plan::Runs(_) => Dims::from_elem(1, space.dims.len()),
        };
        self.scope.probe().selected(&sides);
    }

    #[inline]
    pub(super) fn touched(self, chunk: &[u64], how: ChunkUse) {
        self.scope.probe().touched(self.scope.owner.0, chunk, how);
    }
}

fn converting<'a>(scope: Scope<'a>, count: u64, stored_size: usize) -> Guard<'a> {
    let (mut phase, bytes) = (scope.phase(Phase::Convert), count.saturating_mul(stored_size as u64));
    phase.count(bytes, bytes);
    phase
}

impl Sink<'_> {
    /// Times the conversion of `count` elements, if they need one.
    #[inline]
    pub(super) fn converting<'a>(self, scope: Scope<'a>, count: impl FnOnce() -> u64) -> Option<Guard<'a>> {
        (!self.plan.is_copy()).then(|| converting(scope, count(), self.plan.file_size()))
    }
}

impl Source<'_> {
    /// See [`Sink::converting`].
    #[inline]
    pub(super) fn converting<'a>(self, scope: Scope<'a>, count: impl FnOnce() -> u64) -> Option<Guard<'a>> {
        (!self.plan.is_copy()).then(|| converting(scope, count(), self.plan.file_size()))
    }
}
