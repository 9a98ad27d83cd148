//! Conversion in place, at the program's request.

use std::sync::Arc;

use h5glass::Conversion;

use super::memory::{Elements, zeros};
use super::path::{CONVERT, Function, H5T_cdata_t, Job, Path, Step};
use super::{checked, registry, transfer};
use crate::h5p::{self, Transfer};
use crate::prelude::*;

/// About how many bytes are converted at a time, where the program cannot tell.
const STRIP_LEN: usize = 16 << 10;

fn path(from: Id, to: Id) -> Result<Arc<Path>> {
    registry::find(&checked(from)?, &checked(to)?)
}

/// A buffer whose elements start `stride` bytes apart, or lie end to end if that is 0.
#[derive(Clone, Copy)]
struct Strided {
    first: *mut u8,
    stride: usize,
}

impl Strided {
    fn dense(first: *mut u8) -> Self {
        Self { first, stride: 0 }
    }

    /// Pairs each piece of `dense` with its place in this buffer, from element `first` on.
    fn pieces(
        self,
        first: usize,
        dense: &mut [u8],
        size: usize,
    ) -> impl Iterator<Item = (&mut [u8], *mut u8)> {
        let (len, step) = if self.stride == 0 { (dense.len(), size) } else { (size, self.stride) };
        dense.chunks_exact_mut(len).zip((first..).map(move |index| self.first.wrapping_add(index * step)))
    }
}

/// # Safety
/// `buffer` has `count` valid sources and room for as many targets. `background` is null or has as many targets.
unsafe fn convert(path: &Path, count: usize, buffer: Strided, background: Strided, list: Id) -> Result<()> {
    let transfer = h5p::read::<Transfer>(list)?;
    if count == 0 || matches!(path.step, Step::Copy) {
        return Ok(());
    }
    if buffer.first.is_null() {
        return Err(bad_value!("the buffer is null"));
    }
    let is_plain = !path.any(&|path| path.calls_back(&transfer));
    let strip = if is_plain { STRIP_LEN.div_ceil(path.from.size().max(path.to.size())) } else { count };
    let job = &Job { list, transfer: &transfer, consumes: false };
    // SAFETY: as the caller promises.
    unsafe { convert_strips(path, (count, strip), [buffer, background], job) }
}

/// Converts what a read has put at the start of the program's buffer.
///
/// # Safety
/// `buffer` starts with as many valid sources as it has room for targets.
pub(super) unsafe fn convert_read(path: &Path, buffer: &mut [u8], job: &Job) -> Result<()> {
    let (count, buffers) = (buffer.len() / path.to.size(), [buffer.as_mut_ptr(), std::ptr::null_mut()]);
    // SAFETY: as the caller promises.
    unsafe {
        match path.function_in_place().filter(|_| count > 0) {
            Some(function) => path.call(function, count, buffers, job.list),
            None => convert_strips(path, (count, path.strip_count()), buffers.map(Strided::dense), job),
        }
    }
}

/// Converts `count` elements, `strip` at a time.
///
/// # Safety
/// As for [`convert`].
unsafe fn convert_strips(
    path: &Path,
    (count, strip): (usize, usize),
    [buffer, background]: [Strided; 2],
    job: &Job,
) -> Result<()> {
    let (from_size, to_size) = (path.from.size(), path.to.size());
    let (mut room, strips) = (zeros(strip.min(count), from_size + to_size)?, count.div_ceil(strip));
    for turn in 0..strips {
        // Elements that grow are converted from the end, so that none is overwritten before its turn.
        let first = strip * if to_size > from_size { strips - 1 - turn } else { turn };
        let count = strip.min(count - first);
        let (sources, targets) = room[..count * (from_size + to_size)].split_at_mut(count * from_size);
        // SAFETY: as the caller promises.
        unsafe {
            let load = |(piece, place): (&mut [u8], *mut u8)| place.copy_to(piece.as_mut_ptr(), piece.len());
            buffer.pieces(first, sources, from_size).for_each(load);
            match (path.needs_background(), background.first.is_null()) {
                (true, false) => background.pieces(first, targets, to_size).for_each(load),
                (true, true) => targets.fill(0),
                (false, _) => {}
            }
            path.run(sources, targets, job)?;
            if job.transfer.allocate.is_some() {
                let converted =
                    super::native::checked(&transfer::common(path.to.definition(), path.from.definition()))?;
                transfer::hand_over(Elements::dense(&converted, targets), job.transfer, None)?;
            }
            for (piece, place) in buffer.pieces(first, targets, to_size) {
                place.copy_from(piece.as_ptr(), piece.len());
            }
        }
    }
    Ok(())
}

#[api(Datatype, CantConvert)]
pub(crate) fn H5Tconvert(
    from: Id,
    to: Id,
    count: usize,
    buffer: *mut u8,
    background: *mut u8,
    list: Id,
) -> Result<()> {
    let [buffer, background] = [buffer, background].map(Strided::dense);
    // SAFETY: the caller passes such buffers.
    unsafe { convert(&*path(from, to)?, count, buffer, background, list) }
}

/// The [`Function`] of every path that is not the program's.
unsafe extern "C" fn own_function(
    from: Id,
    to: Id,
    data: *mut H5T_cdata_t,
    count: usize,
    stride: usize,
    background_stride: usize,
    buffer: *mut u8,
    background: *mut u8,
    list: Id,
) -> c_int {
    use crate::error::{Major, Minor};
    static FUNCTION: crate::guard::Function = crate::guard::Function {
        name: "H5T_conv_t",
        codes: (Major::Datatype, Minor::CantConvert),
        keeps_errors: false,
    };
    let buffer = Strided { first: buffer, stride };
    let background = Strided { first: background, stride: if stride == 0 { 0 } else { background_stride } };
    // SAFETY: the caller passes a path's data, and such buffers.
    FUNCTION.run(|| unsafe {
        match data.as_ref().map_or(CONVERT, |data| data.command) {
            CONVERT => convert(&*path(from, to)?, count, buffer, background, list),
            _ => Ok(()),
        }
    })
}

#[api(Datatype, NotFound)]
fn H5Tfind(from: Id, to: Id, data: Out<*mut H5T_cdata_t>) -> Result<*mut c_void> {
    let path = path(from, to)?;
    data.give(path.data.get())?;
    let function: Function =
        if let Step::Registered { function, .. } = path.step { function } else { own_function };
    Ok(function as *mut c_void)
}

#[api(Datatype, NotFound)]
fn H5Tcompiler_conv(from: Id, to: Id) -> Result<bool> {
    let path = path(from, to)?;
    Ok(match path.step {
        Step::Registered { is_hard, .. } => is_hard,
        _ => path.from.conv_path(&path.to) == Some(Conversion::Hard),
    })
}
