//! Unfiltered bytes, in which spans that lie close together share one request, and writing to them.

use std::mem::MaybeUninit;
use std::ops::Range;

use h5glass_vfd::Cause;
use smallvec::SmallVec;

use super::memory::{Source, Worker};
use super::plan::{Order, Part, Rectangle, Span};
use crate::Result;
use crate::format::Address;
use crate::limits::reserve;
use crate::store::{Overwrite, Scope};

/// What a short request takes, in bytes to copy.
pub(super) const REQUEST_COST: u64 = 4096;

/// Skipping more bytes than this costs more than another request does.
pub(super) const MAX_GAP: u64 = REQUEST_COST;

/// The most bytes in one merged request, chosen to stay in the processor's cache.
pub(super) const WINDOW_LEN: u64 = 256 << 10;

/// From this length on, a run that needs no conversion skips the window.
const DIRECT_LEN: u64 = 32 << 10;

/// Runs that follow one another in the file skip the window together, from this mean length on.
pub(super) const SCATTER_LEN: u64 = 1 << 10;

/// Where unfiltered elements are stored.
pub(super) trait Stored: Sync {
    fn read(&self, at: u64, buffer: &mut [MaybeUninit<u8>], cause: Cause) -> Result<()>;
    /// Appends `len` bytes to `out`.
    fn read_onto(&self, at: u64, len: u64, out: &mut Vec<u8>, cause: Cause) -> Result<()>;
    fn write(&self, at: u64, bytes: &[u8], cause: Cause) -> Result<()>;

    /// Fills each buffer from its offset.
    fn read_batch(&self, parts: &mut [(u64, &mut [MaybeUninit<u8>])]) -> Result<()> {
        parts.iter_mut().try_for_each(|(at, buffer)| self.read(*at, buffer, Cause::UserData))
    }

    /// `len` of its bytes, if they are in memory already.
    fn lend(&self, _at: u64, _len: u64) -> Option<&[u8]> {
        None
    }
}

/// The file from some address on: a contiguous dataset, or unfiltered chunks.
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

    fn read_batch(&self, parts: &mut [(u64, &mut [MaybeUninit<u8>])]) -> Result<()> {
        parts.iter_mut().for_each(|(at, _)| *at = self.address.plus(*at).0);
        self.scope.read_raw_batch(parts, Cause::UserData)
    }

    fn lend(&self, at: u64, len: u64) -> Option<&[u8]> {
        self.scope.lend_raw(self.address.plus(at))?.get(..usize::try_from(len).ok()?)
    }
}

/// About what the requests for `part` and its gaps add to copying its elements, in bytes to copy.
#[inline]
pub(super) fn overhead_of(part: &Part, size: u64) -> u64 {
    let (skipped, rows) = part.skipped_and_rows();
    skipped.saturating_mul(size).min((rows - 1).saturating_mul(REQUEST_COST)).saturating_add(REQUEST_COST)
}

/// The elements of one request.
#[derive(Default)]
pub(super) struct Request {
    pub pieces: SmallVec<[Rectangle; 16]>,
    /// In elements.
    pub range: Range<u64>,
    has_gaps: bool,
}

impl Request {
    fn count(&self) -> u64 {
        self.pieces.iter().map(|it| it.rows.len * it.rows.count).sum()
    }

    /// Whether each piece is one run, which starts where the last ended. Points that repeat leave no gap, but do not.
    pub fn is_unbroken(&self) -> bool {
        self.pieces.iter().all(|it| it.rows.count == 1)
            && self.pieces.windows(2).all(|pair| pair[0].rows.end() == pair[1].rows.file)
    }

    /// Its only piece, if that is one run.
    fn single(&self) -> Option<Span> {
        (self.pieces.len() == 1 && self.is_unbroken()).then(|| self.pieces[0].rows)
    }
}

/// Groups the pieces of `part` into requests that skip at most `max_gap` bytes at a time. With `direct`, a long
/// run is a request of its own.
pub(super) fn for_each_request(
    part: &Part,
    size: u64,
    direct: bool,
    max_gap: u64,
    send: &mut dyn FnMut(&Request) -> Result<()>,
) -> Result<()> {
    let (window, mut request) = ((WINDOW_LEN / size).max(1), Request::default());
    // Columns that lie close together fill each other's gaps.
    let filled = part.listed_columns().map(|count| (count, part.row_span().saturating_mul(size)));
    let filled = filled.filter(|&(count, row)| row <= (count * max_gap / 2).min(WINDOW_LEN / 4));
    let max_gap = max_gap + filled.map_or(0, |(_, row)| row);
    let mut add = |piece: Rectangle, alone: bool| {
        let span = piece.rows;
        let near = span.file.saturating_sub(request.range.end) * size <= max_gap
            && span.file >= request.range.start
            && span.end() - request.range.start <= window;
        if !request.pieces.is_empty() && (alone || !near) {
            send(&request)?;
            request.pieces.clear();
        }
        if request.pieces.is_empty() {
            (request.range, request.has_gaps) = (span.file..span.file, false);
        }
        request.has_gaps |= span.file > request.range.end || span.stride > span.len;
        request.range.end = request.range.end.max(span.end());
        request.pieces.push(piece);
        if alone {
            send(&request)?;
            request.pieces.clear();
        }
        Ok::<_, crate::Error>(())
    };
    part.for_each_rectangle_in(
        Order::Columns { row_len: (max_gap / size).min(window), band_len: window },
        |rectangle| {
            let Span { len, count, stride, .. } = rectangle.rows;
            let is_long = direct && len * size >= DIRECT_LEN;
            let stays_together = if stride == len { len * size < SCATTER_LEN } else { !is_long };
            if count > 1 && (stride - len) * size <= max_gap && stride <= window && stays_together {
                let step = window / stride;
                return (0..count)
                    .step_by(step as usize)
                    .try_for_each(|first| add(rectangle.some(first, step), false));
            }
            rectangle.runs().try_for_each(|run| match is_long {
                true => add(run.into(), true),
                false => (0..len).step_by(window as usize).try_for_each(|done| {
                    add(Span::run(run.file + done, run.memory + done, window.min(len - done)).into(), false)
                }),
            })
        },
    )?;
    if request.pieces.is_empty() { Ok(()) } else { send(&request) }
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

#[inline]
pub(super) fn write(
    stored: &dyn Stored,
    part: &Part,
    source: Source,
    old: Old,
    worker: &mut Worker,
) -> Result<()> {
    let max_gap = match worker.heap.scope.writers().share_elements() {
        // The elements in a gap may be another rank's.
        true => 0,
        // A write costs more than a read. Short ones are likely to be joined with those of later calls, though.
        false => (part.first_row_run().min(MAX_GAP) * source.plan.file_size() as u64 * 10)
            .clamp(MAX_GAP + MAX_GAP / 4, 2 * MAX_GAP),
    };
    write_across(max_gap, stored, part, source, old, worker)
}

/// Reads and writes back the gaps of up to `max_gap` bytes.
pub(super) fn write_across(
    max_gap: u64,
    stored: &dyn Stored,
    part: &Part,
    source: Source,
    old: Old,
    worker: &mut Worker,
) -> Result<()> {
    let size = source.plan.file_size() as u64;
    if let Some(Rectangle { rows: run @ Span { count: 1, .. }, .. }) = part.as_rectangle()
        && let Some(bytes) = source.direct(run)
    {
        return stored.write(run.file * size, bytes, Cause::UserData);
    }
    let mask = if old == Old::Shared { source.mask(worker)? } else { Vec::new() };
    let mut window = std::mem::take(&mut worker.window);
    let result = for_each_request(part, size, source.is_direct(), max_gap, &mut |request| {
        let Range { start, end } = request.range;
        if let Some(bytes) = request.single().and_then(|run| source.direct(run)) {
            return stored.write(start * size, bytes, Cause::UserData);
        }
        let (len, merges) = ((end - start) * size, request.has_gaps || old == Old::Needed);
        window.truncate(if merges || old == Old::Absent { 0 } else { len as usize });
        if merges {
            stored.read_onto(start * size, len, &mut window, Cause::ReadModifyWrite)?;
        } else {
            let missing = len - window.len() as u64;
            reserve(&mut window, missing)?;
            window.resize(len as usize, 0);
        }
        let phase = source.converting(worker.heap.scope, || request.count());
        if merges && old == Old::Absent {
            let bytes =
                |run: Span| ((run.file - start) * size) as usize..((run.end() - start) * size) as usize;
            request.pieces.iter().flat_map(|piece| piece.runs()).for_each(|run| window[bytes(run)].fill(0));
        }
        request.pieces.iter().try_for_each(|&piece| source.give(piece, &mut window, start, worker))?;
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
