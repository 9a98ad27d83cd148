//! Transfers between memory and unfiltered bytes. Spans that lie close together share one request.

use std::mem::MaybeUninit;
use std::ops::Range;

use h5glass_vfd::Cause;
use smallvec::SmallVec;

use super::memory::{Pieces, Sink, Source, Worker};
use super::plan::{Part, Rectangle, Span};
use crate::Result;
use crate::format::Address;
use crate::limits::reserve;
use crate::store::{Overwrite, Scope};

/// Skipping more bytes than this costs more than another request does.
pub(super) const MAX_GAP: u64 = 4096;

/// The most bytes in one merged request, chosen to stay in the processor's cache.
const WINDOW_LEN: u64 = 256 << 10;

/// From this length on, a run that needs no conversion skips the window.
const DIRECT_LEN: u64 = 32 << 10;

/// Runs that follow one another in the file skip the window together, from this mean length on.
const SCATTER_LEN: u64 = 1 << 10;

/// Where unfiltered elements are stored.
pub(super) trait Stored: Sync {
    fn read(&self, at: u64, buffer: &mut [MaybeUninit<u8>], cause: Cause) -> Result<()>;
    /// Appends `len` bytes to `out`.
    fn read_onto(&self, at: u64, len: u64, out: &mut Vec<u8>, cause: Cause) -> Result<()>;
    fn write(&self, at: u64, bytes: &[u8], cause: Cause) -> Result<()>;

    /// Fills `pieces` in turn.
    fn read_scattered(&self, mut at: u64, pieces: Pieces) -> Result<()> {
        pieces.into_iter().try_for_each(|piece| {
            at += piece.len() as u64;
            self.read(at - piece.len() as u64, piece, Cause::UserData)
        })
    }

    /// Its first `len` bytes, if they are in memory already.
    fn lend(&self, _len: u64) -> Option<&[u8]> {
        None
    }
}

/// A contiguous dataset or an unfiltered chunk.
pub(super) struct InFile<'a> {
    pub scope: Scope<'a>,
    pub address: Address,
    pub overwrite: Overwrite,
}

impl Stored for InFile<'_> {
    fn read(&self, at: u64, buffer: &mut [MaybeUninit<u8>], cause: Cause) -> Result<()> {
        self.scope.read_raw(self.address.plus(at), buffer, cause)
    }

    fn read_onto(&self, at: u64, len: u64, out: &mut Vec<u8>, cause: Cause) -> Result<()> {
        self.scope.read_raw_onto(self.address.plus(at), len, out, cause)
    }

    fn write(&self, at: u64, bytes: &[u8], cause: Cause) -> Result<()> {
        self.scope.write_raw(self.address.plus(at), bytes, cause, self.overwrite)
    }

    fn read_scattered(&self, at: u64, pieces: Pieces) -> Result<()> {
        let mut end = self.address.plus(at).0;
        self.scope.read_raw_batch(&mut Vec::from_iter(pieces.into_iter().map(|piece| {
            end += piece.len() as u64;
            (end - piece.len() as u64, piece)
        })))
    }

    fn lend(&self, len: u64) -> Option<&[u8]> {
        self.scope.lend_raw(self.address)?.get(..usize::try_from(len).ok()?)
    }
}

/// The spans of one request.
#[derive(Default)]
struct Batch {
    spans: SmallVec<[Span; 16]>,
    /// In elements.
    range: Range<u64>,
    has_gaps: bool,
}

impl Batch {
    fn count(&self) -> u64 {
        self.spans.iter().map(|span| span.len * span.count).sum()
    }

    /// Whether each span starts where the last ended. Points that repeat leave no gap, but do not.
    fn is_unbroken(&self) -> bool {
        !self.has_gaps && self.spans.windows(2).all(|pair| pair[0].end() == pair[1].file)
    }

    /// Its only span, if that is one run.
    fn single(&self) -> Option<Span> {
        (self.spans.len() == 1 && !self.has_gaps).then(|| self.spans[0])
    }
}

/// Groups the spans of `part` into requests that skip at most `max_gap` bytes at a time. With `direct`, a long
/// run is a request of its own.
fn for_each_batch(
    part: &Part,
    size: u64,
    direct: bool,
    max_gap: u64,
    send: &mut dyn FnMut(&Batch) -> Result<()>,
) -> Result<()> {
    let (window, mut batch) = ((WINDOW_LEN / size).max(1), Batch::default());
    let mut add = |span: Span, alone: bool| {
        let near = span.file.saturating_sub(batch.range.end) * size <= max_gap
            && span.end() - batch.range.start.min(span.file) <= window;
        if !batch.spans.is_empty() && (alone || !near) {
            send(&batch)?;
            batch.spans.clear();
        }
        if batch.spans.is_empty() {
            (batch.range, batch.has_gaps) = (span.file..span.file, false);
        }
        batch.has_gaps |= span.file > batch.range.end || span.count > 1;
        batch.range.end = batch.range.end.max(span.end());
        batch.spans.push(span);
        if alone {
            send(&batch)?;
            batch.spans.clear();
        }
        Ok::<_, crate::Error>(())
    };
    part.for_each_span(&mut |span| {
        let is_long = direct && span.len * size >= DIRECT_LEN;
        if span.count > 1 && (span.stride - span.len) * size <= max_gap && span.stride <= window && !is_long {
            let step = window / span.stride;
            return (0..span.count).step_by(step as usize).try_for_each(|first| {
                let (file, memory) = (span.file + first * span.stride, span.memory + first * span.len);
                add(Span { file, memory, count: step.min(span.count - first), ..span }, false)
            });
        }
        span.pieces().try_for_each(|run| match is_long {
            true => add(run, true),
            false => (0..run.len).step_by(window as usize).try_for_each(|done| {
                add(Span::run(run.file + done, run.memory + done, window.min(run.len - done)), false)
            }),
        })
    })?;
    if batch.spans.is_empty() { Ok(()) } else { send(&batch) }
}

/// Whether there are gaps between the rows, and all are worth reading too.
fn fit_one_window(rows: Span, size: u64) -> bool {
    rows.count > 1
        && (1..=MAX_GAP).contains(&((rows.stride - rows.len) * size))
        && (rows.end() - rows.file) * size <= WINDOW_LEN
}

pub(super) fn read(stored: &dyn Stored, part: &Part, sink: Sink, worker: &mut Worker) -> Result<()> {
    let (size, direct) = (sink.plan.file_size() as u64, sink.plan.is_copy());
    if let Some(container) = stored.lend(part.container_count().saturating_mul(size)) {
        return sink.take_part(part, container, worker);
    }
    if let Some(run) = part.as_whole_container().filter(|_| direct) {
        return sink.read_directly(run, |buffer| stored.read(0, buffer, Cause::UserData));
    }
    if let Some(rectangle @ Rectangle { rows, .. }) =
        part.as_rectangle().filter(|it| direct && fit_one_window(it.rows, size))
    {
        worker.window.clear();
        stored.read_onto(
            rows.file * size,
            (rows.end() - rows.file) * size,
            &mut worker.window,
            Cause::UserData,
        )?;
        sink.copy(rectangle, &worker.window, rows.file);
        return Ok(());
    }
    let mut window = std::mem::take(&mut worker.window);
    let result = for_each_batch(part, size, direct, MAX_GAP, &mut |batch| {
        let Range { start, end } = batch.range;
        if let Some(run) = batch.single().filter(|_| direct) {
            return sink.read_directly(run, |buffer| stored.read(start * size, buffer, Cause::UserData));
        }
        if direct && (end - start) * size >= SCATTER_LEN * batch.spans.len() as u64 && batch.is_unbroken() {
            return sink.read_scattered(&batch.spans, |pieces| stored.read_scattered(start * size, pieces));
        }
        window.clear();
        stored.read_onto(start * size, (end - start) * size, &mut window, Cause::UserData)?;
        let _phase = sink.converting(worker.heap.scope, || batch.count());
        batch.spans.iter().try_for_each(|&span| sink.take(span, &window, start, worker))
    });
    worker.window = window;
    result
}

/// What a write must know of the elements that it replaces.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Old {
    /// Nothing.
    Ignored,
    /// That they own nothing, whatever their bytes say.
    Absent,
    /// Their bytes, since they keep some members or own heap objects.
    Needed,
    /// That the members which they keep may be another rank's to write, and must not be touched.
    Shared,
}

pub(super) fn write(
    stored: &dyn Stored,
    part: &Part,
    source: Source,
    old: Old,
    worker: &mut Worker,
) -> Result<()> {
    if let Some(bytes) = part.as_whole_container().and_then(|run| source.direct(run)) {
        return stored.write(0, bytes, Cause::UserData);
    }
    let size = source.plan.file_size() as u64;
    let mask = if old == Old::Shared { source.mask(worker)? } else { Vec::new() };
    let mut window = std::mem::take(&mut worker.window);
    // In a parallel file, the elements in a gap may be another rank's.
    let max_gap = if worker.heap.scope.peers().is_some() { 0 } else { MAX_GAP };
    let result = for_each_batch(part, size, source.plan.is_copy(), max_gap, &mut |batch| {
        let Range { start, end } = batch.range;
        if let Some(bytes) = batch.single().and_then(|run| source.direct(run)) {
            return stored.write(start * size, bytes, Cause::UserData);
        }
        let (len, merges) = ((end - start) * size, batch.has_gaps || old == Old::Needed);
        window.truncate(if merges || old == Old::Absent { 0 } else { len as usize });
        if merges {
            stored.read_onto(start * size, len, &mut window, Cause::ReadModifyWrite)?;
        } else {
            let missing = len - window.len() as u64;
            reserve(&mut window, missing)?;
            window.resize(len as usize, 0);
        }
        let phase = source.converting(worker.heap.scope, || batch.count());
        if merges && old == Old::Absent {
            let bytes =
                |run: Span| ((run.file - start) * size) as usize..((run.end() - start) * size) as usize;
            batch.spans.iter().flat_map(|span| span.pieces()).for_each(|run| window[bytes(run)].fill(0));
        }
        batch.spans.iter().try_for_each(|&span| source.give(span, &mut window, start, worker))?;
        drop(phase);
        if mask.is_empty() {
            stored.write(start * size, &window, Cause::UserData)
        } else {
            write_masked(stored, start * size, &window, &mask)
        }
    });
    worker.window = window;
    result
}

/// Writes those bytes of each element that `mask` has a 1 for.
fn write_masked(stored: &dyn Stored, at: u64, elements: &[u8], mask: &[u8]) -> Result<()> {
    let mut done = 0;
    for run in mask.chunk_by(|a, b| a == b).cycle() {
        let Some(bytes) = elements.get(done..done + run.len()) else { break };
        if run[0] != 0 {
            stored.write(at + done as u64, bytes, Cause::UserData)?;
        }
        done += run.len();
    }
    Ok(())
}
