//! Conversion in place, at the program's request.

use std::sync::Arc;

use h5glass::Conversion;

use super::memory::{Elements, zeros};
use super::path::{CONVERT, Function, H5T_cdata_t, Job, Path, Step};
use super::{Type, registry, transfer};
use crate::h5p::{self, Transfer};
use crate::prelude::*;

fn path(from: Id, to: Id) -> Result<Arc<Path>> {
    let (from, to) = (ids::get::<Type>(from)?.checked()?, ids::get::<Type>(to)?.checked()?);
    registry::find(&from, &to)
}

/// A buffer whose elements start `stride` bytes apart, or lie end to end if that is 0.
#[derive(Clone, Copy)]
struct Strided {
    first: *mut u8,
    stride: usize,
}

impl Strided {
    /// Pairs each piece of `dense` with its place in this buffer.
    fn pieces(self, dense: &mut [u8], size: usize) -> impl Iterator<Item = (&mut [u8], *mut u8)> {
        let len = if self.stride == 0 { dense.len() } else { size };
        dense.chunks_exact_mut(len).zip((0..).map(move |index| self.first.wrapping_add(index * self.stride)))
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
    let (mut sources, mut targets) = (zeros(count, path.from.size())?, zeros(count, path.to.size())?);
    // SAFETY: as the caller promises.
    unsafe {
        let load = |(piece, place): (&mut [u8], *mut u8)| place.copy_to(piece.as_mut_ptr(), piece.len());
        buffer.pieces(&mut sources, path.from.size()).for_each(load);
        if !background.first.is_null() && path.needs_background() {
            background.pieces(&mut targets, path.to.size()).for_each(load);
        }
        path.run(&sources, &mut targets, &Job { list, transfer: &transfer, consumes: false })?;
        if transfer.allocate.is_some() {
            let converted =
                super::native::checked(&transfer::common(path.to.definition(), path.from.definition()))?;
            transfer::hand_over(Elements::dense(&converted, &mut targets), &transfer, None)?;
        }
        for (piece, place) in buffer.pieces(&mut targets, path.to.size()) {
            place.copy_from(piece.as_ptr(), piece.len());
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
    let [buffer, background] = [buffer, background].map(|first| Strided { first, stride: 0 });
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
