//! What the data path tells the trace, beyond its phases.

use std::hash::{Hash, Hasher};

use h5glass_observe::{ChunkUse, DatasetFacts, Elements, Guard, Pattern, Phase, Selected};
use rustc_hash::FxHasher;

use super::dataset::{State, Storage};
use super::memory::{Sink, Source};
use super::plan::{Line, Plan, Span, coords_in, offset_in};
use super::{Access, DatasetRef};
use crate::format::datatype::Class;
use crate::format::layout::Chunking;
use crate::format::pipeline::Stage;
use crate::format::{Dims, Region, Space, Type};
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

#[inline]
pub(super) fn trace_dataset(scope: Scope, ty: &Type, state: &State, stages: &[Stage]) {
    /// Deflate and Zstandard, whose first parameter is their level.
    const LEVELLED: [u16; 2] = [1, 32015];
    if scope.probe().recorder().is_none() {
        return;
    }
    let level =
        stages.iter().find(|stage| LEVELLED.contains(&stage.id)).and_then(|stage| stage.params.first());
    let facts = DatasetFacts {
        element_bytes: ty.size as u32,
        elements: match ty.class {
            Class::Integer { .. } | Class::Float(_) => Elements::Numbers,
            _ if ty.uses_heap() => Elements::VariableLength,
            _ => Elements::Other,
        },
        level: level.map_or(0, |&level| level as i16),
        shape: &state.space.dims,
        is_chunked: matches!(state.storage, Storage::Chunked(_)),
    };
    scope.probe().described(scope.owner.0, facts);
}

/// A call that says nothing of its selection has selected everything.
#[inline(always)]
pub(super) fn trace_selection(scope: Scope, region: Option<&Region>, plan: &Plan, space: &Space) {
    if scope.probe().recorder().is_some() && !matches!(region, Some(Region::All)) {
        record_selection(scope, region, plan, &space.dims);
    }
}

#[cold]
fn record_region(scope: Scope, region: &Region, space: &Space) {
    if let Ok(Some(plan)) = Plan::new(region, space) {
        trace_selection(scope, Some(region), &plan, space);
    }
}

#[cold]
fn record_selection(scope: Scope, region: Option<&Region>, plan: &Plan, dims: &[u64]) {
    let (mut part, mut digest) =
        (Selected { pieces: 1, series: 1, ..Selected::default() }, FxHasher::default());
    let has_offsets = crate::format::dataspace::product(dims).is_some();
    let (start, sides): (Dims, Dims) = match plan {
        Plan::Regular(lines) if !has_offsets || !matches!(region, Some(Region::Blocks { .. })) => {
            let side = |line: &Line| line.bounds().end - line.bounds().start;
            lines.iter().for_each(|line| (line.bounds(), line.total).hash(&mut digest));
            if lines.iter().any(|line| side(line) > line.total) {
                part.pattern = Pattern::Strided;
            }
            lines.iter().map(|line| (line.bounds().start, side(line))).unzip()
        }
        _ => {
            let is_points = matches!(region, Some(Region::Points { .. }));
            let runs = &runs_of(plan, dims, is_points);
            runs.iter().for_each(|run| (run.file, run.len).hash(&mut digest));
            let turns = |three: &&[Span]| {
                three[1].file.wrapping_sub(three[0].file) != three[2].file.wrapping_sub(three[1].file)
            };
            part.pattern = if is_points { Pattern::Points } else { Pattern::Blocks };
            (part.pieces, part.series) =
                (runs.len() as u32, runs.windows(3).filter(turns).count() as u32 / 2 + 1);
            box_around(runs, dims)
        }
    };
    part.first = if has_offsets { offset_in(dims, start.iter().copied()) } else { 0 };
    part.digest = digest.finish();
    part.aligned_axes = start
        .iter()
        .zip(&sides)
        .fold(0, |bits, (start, &side)| bits << 1 | u8::from(start.is_multiple_of(side)));
    scope.probe().selected(&sides, part);
}

/// In the order of memory. The trace tells of points as they were listed, although the plan joins them.
fn runs_of(plan: &Plan, dims: &[u64], is_points: bool) -> Vec<Span> {
    let mut runs = Vec::new();
    let mut add = |span: Span| {
        let points = |run: Span| (0..run.len).map(move |at| Span::run(run.file + at, run.memory + at, 1));
        if is_points {
            runs.extend(span.pieces().flat_map(points))
        } else {
            runs.extend(span.pieces())
        }
        Ok(())
    };
    _ = match plan {
        Plan::Runs(spans) => spans.iter().copied().try_for_each(add),
        Plan::Regular(_) => plan.within(dims, None).for_each_span(&mut add),
    };
    runs
}

/// The first corner and the sides of the box around the ends of the runs, or of a sample of many.
fn box_around(runs: &[Span], dims: &[u64]) -> (Dims, Dims) {
    const SAMPLE: usize = 1000;
    let (mut low, mut high) = (Dims::from_slice(dims), Dims::from_elem(0, dims.len()));
    for run in runs.iter().step_by(runs.len() / SAMPLE + 1).chain(runs.last()) {
        for corner in [run.file, run.file + run.len - 1].map(|offset| coords_in(dims, offset)) {
            for (axis, &at) in corner.iter().enumerate() {
                (low[axis], high[axis]) = (low[axis].min(at), high[axis].max(at));
            }
        }
    }
    let sides = low.iter().zip(&high).map(|(low, high)| high - low + 1).collect();
    (low, sides)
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
        if read >= NOTABLE_CONVERSION
            && let (Class::Compound(stored), Class::Compound(wanted)) = (&self.ty.class, &memory.class)
            && wanted.len() < stored.len()
        {
            let is_unused = |name| wanted.iter().all(|member| &member.name != name);
            let unused = stored.iter().filter(|member| is_unused(&member.name)).map(|member| member.ty.size);
            probe.left_out(self.scope.owner.0, (counts.0 * unused.sum::<usize>()) as u64);
        }
        if !is_copy
            && read.max(written) >= NOTABLE_CONVERSION
            && !self.ty.has_addresses()
            && !self.ty.same_as(memory)
        {
            probe.converts(self.scope.owner.0, &self.ty, memory);
        }
    }

    /// Tells the selection of a transfer that needs no plan.
    #[inline(always)]
    pub(super) fn trace_region(self, region: &Region, space: &Space) {
        if self.scope.probe().recorder().is_some() {
            record_region(self.scope, region, space);
        }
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
