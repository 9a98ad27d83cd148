//! `H5`: the library's life, its version and its memory.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use parking_lot::Mutex;

use crate::abi::Release;
use crate::c::Opaque;
use crate::ids::Predefined;
use crate::prelude::*;
use crate::{h5e, h5fd, h5p, h5t, h5vl};

// The headers call `H5open` unless one of these is set, and the library needs no opening.
#[unsafe(no_mangle)]
#[unsafe(link_section = ".data.ids")]
static H5_libinit_g: bool = true;
#[unsafe(no_mangle)]
#[unsafe(link_section = ".data.ids")]
static H5_libterm_g: bool = false;

type AtClose = unsafe extern "C" fn(Opaque);

static AT_CLOSE: Mutex<Vec<(AtClose, Opaque)>> = Mutex::new(Vec::new());
static CLOSES_AT_EXIT: AtomicBool = AtomicBool::new(true);
static IS_CLOSING: AtomicBool = AtomicBool::new(false);

/// All that the library's globals stand for. This runs once, at the first use of an id.
pub(crate) fn predefined() -> Predefined {
    crate::abi::refuse_older_clients();
    crate::abi::leave_mark();
    // SAFETY: the function lives as long as this library, whose handlers run when it is unloaded.
    unsafe { libc::atexit(at_exit) };
    [h5e::predefined(), h5t::predefined(), h5p::predefined(), h5fd::predefined(), h5vl::predefined()].concat()
}

extern "C" fn at_exit() {
    if CLOSES_AT_EXIT.load(Relaxed) {
        close_files("at exit");
    }
}

pub(crate) fn close_files(when: &str) {
    if let Ok(Err(failure)) = std::panic::catch_unwind(|| close_all(&FILE_KINDS)) {
        eprintln!("h5glass: closing a file {when} failed: {}", failure.0.text);
    }
}

/// What may keep a file open, in the order of closing.
const FILE_KINDS: [Kind; 5] = [Kind::ATTRIBUTE, Kind::DATASET, Kind::GROUP, Kind::DATATYPE, Kind::FILE];

fn close_all(kinds: &[Kind]) -> Result<()> {
    IS_CLOSING.store(true, Relaxed);
    let callbacks = std::mem::take(&mut *AT_CLOSE.lock());
    // SAFETY: the program has registered each for this.
    callbacks.into_iter().rev().for_each(|(callback, context)| unsafe { callback(context) });
    let open = kinds.iter().flat_map(|&kind| ids::all(kind)).filter(|id| !id.is_predefined());
    let closed = open.filter_map(ids::remove).map(Held::close).fold(Ok(()), Result::and);
    IS_CLOSING.store(false, Relaxed);
    closed
}

#[api(Func, CantInit, keeps_errors)]
fn H5open() -> Result<()> {
    // An older client calls this before it reads any global.
    crate::abi::refuse_older_clients();
    Ok(())
}

#[api(Func, CantRelease)]
fn H5close() -> Result<()> {
    let others = [Kind::SELECTION_ITERATOR, Kind::DATASPACE, Kind::LIST, Kind::EVENT_SET, Kind::ERROR_STACK];
    close_all(&[&FILE_KINDS[..], &others].concat())
}

#[api(Func, CantRegister)]
fn H5atclose(callback: Option<AtClose>, context: Opaque) -> Result<()> {
    AT_CLOSE.lock().push((callback.ok_or_else(|| bad_value!("the callback is null"))?, context));
    Ok(())
}

#[api(Func, CantSet, keeps_errors)]
fn H5dont_atexit() -> Result<c_int> {
    Ok(if CLOSES_AT_EXIT.swap(false, Relaxed) { 0 } else { -1 })
}

#[api(Func, CantGet, keeps_errors)]
fn H5is_library_terminating(is_terminating: Out<bool>) -> Result<()> {
    is_terminating.give(IS_CLOSING.load(Relaxed))
}

#[api(Func, CantGet, keeps_errors)]
fn H5is_library_threadsafe(is_threadsafe: Out<bool>) -> Result<()> {
    is_threadsafe.give(true)
}

#[api(Func, CantGet)]
fn H5get_libversion(major: Out<c_uint>, minor: Out<c_uint>, release: Out<c_uint>) -> Result<()> {
    [major, minor, release].iter().zip(Release::of_caller().0).for_each(|(out, number)| out.set(number));
    Ok(())
}

#[api(Func, Version, keeps_errors)]
fn H5check_version(major: c_uint, minor: c_uint, release: c_uint) -> Result<()> {
    if major != 2 && (major, minor) != (1, 14) {
        eprintln!(
            "h5glass: this program was built for HDF5 {major}.{minor}.{release}; only 1.14 and 2.x are served"
        );
        std::process::abort();
    }
    Ok(())
}

// There are no free lists, so nothing is in them.

#[api(Resource, CantGc)]
fn H5garbage_collect() -> Result<()> {
    Ok(())
}

#[api(Resource, CantSet)]
fn H5set_free_list_limits(_: c_int, _: c_int, _: c_int, _: c_int, _: c_int, _: c_int) -> Result<()> {
    Ok(())
}

#[api(Resource, CantGet)]
fn H5get_free_list_sizes(
    plain: Out<usize>,
    array: Out<usize>,
    block: Out<usize>,
    factory: Out<usize>,
) -> Result<()> {
    [plain, array, block, factory].iter().for_each(|size| size.set(0));
    Ok(())
}

#[api(Resource, CantAlloc, keeps_errors)]
fn H5allocate_memory(size: usize, clear: bool) -> Result<*mut c_void> {
    if size == 0 {
        return Ok(std::ptr::null_mut());
    }
    // SAFETY: the calls have no conditions.
    Ok(unsafe { if clear { libc::calloc(size, 1) } else { libc::malloc(size) } })
}

#[api(Resource, CantAlloc, keeps_errors)]
fn H5resize_memory(memory: *mut c_void, size: usize) -> Result<*mut c_void> {
    if size == 0 {
        return H5free_memory(memory).map(|()| std::ptr::null_mut());
    }
    // SAFETY: the caller has it from `malloc`, or it is null.
    Ok(unsafe { libc::realloc(memory, size) })
}

#[api(Resource, CantFree, keeps_errors)]
fn H5free_memory(memory: *mut c_void) -> Result<()> {
    // SAFETY: the caller has it from `malloc`, or it is null.
    unsafe { libc::free(memory) };
    Ok(())
}

unsupported! { "there is no global lock": H5TSmutex_acquire, H5TSmutex_release, H5TSmutex_get_attempt_count }
