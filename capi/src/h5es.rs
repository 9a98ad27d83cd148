//! `H5ES`: event sets. Each operation completes, or fails, before its call returns, so a set never holds one.

use crate::prelude::*;

struct EventSet;

impl Held for EventSet {
    fn what() -> &'static str {
        "an event set"
    }

    fn kind(&self) -> Kind {
        Kind::EVENT_SET
    }
}

fn check(set: Id) -> Result<()> {
    if set == Id::DEFAULT { Ok(()) } else { ids::get::<EventSet>(set).map(drop) }
}

/// The body of each `_async` function. libhdf5 looks at the set only to add to it, and its Fortran library passes -1.
pub(crate) fn at_once<T>(_set: Id, operation: impl FnOnce() -> Result<T>) -> Result<T> {
    operation()
}

#[api(EventSet, CantCreate)]
fn H5EScreate() -> Result<Id> {
    Ok(ids::register(EventSet))
}

#[api(EventSet, CantDec)]
fn H5ESclose(set: Id) -> Result<()> {
    if set == Id::DEFAULT { Ok(()) } else { ids::close::<EventSet>(set) }
}

#[api(EventSet, CantWait)]
fn H5ESwait(set: Id, _timeout: u64, in_progress: Out<usize>, has_failed: Out<bool>) -> Result<()> {
    H5EScancel(set, in_progress, has_failed)
}

#[api(EventSet, CantCancel)]
fn H5EScancel(set: Id, not_cancelled: Out<usize>, has_failed: Out<bool>) -> Result<()> {
    check(set).and(not_cancelled.give(0)).and(has_failed.give(false))
}

#[api(EventSet, CantGet)]
fn H5ESget_count(set: Id, count: Out<usize>) -> Result<()> {
    check(set).map(|()| count.set(0))
}

#[api(EventSet, CantGet)]
fn H5ESget_op_counter(set: Id, counter: Out<u64>) -> Result<()> {
    check(set).map(|()| counter.set(0))
}

#[api(EventSet, CantGet)]
fn H5ESget_err_status(set: Id, has_failed: Out<bool>) -> Result<()> {
    check(set).map(|()| has_failed.set(false))
}

#[api(EventSet, CantGet)]
fn H5ESget_err_count(set: Id, count: Out<usize>) -> Result<()> {
    H5ESget_count(set, count)
}

#[api(EventSet, CantGet)]
fn H5ESget_err_info(set: Id, _room: usize, _errors: *mut c_void, cleared: Out<usize>) -> Result<()> {
    check(set).and(cleared.give(0))
}

#[api(EventSet, CantFree)]
fn H5ESfree_err_info(_count: usize, _errors: *mut c_void) -> Result<()> {
    Ok(())
}

/// Nothing is ever inserted, so the callback is never due.
#[api(EventSet, CantSet)]
fn H5ESregister_insert_func(set: Id, callback: *const c_void, _context: *mut c_void) -> Result<()> {
    if callback.is_null() { Err(bad_value!("the callback is null")) } else { check(set) }
}

#[api(EventSet, CantSet)]
fn H5ESregister_complete_func(set: Id, callback: *const c_void, context: *mut c_void) -> Result<()> {
    H5ESregister_insert_func(set, callback, context)
}

unsupported! { "it is for VOL connectors": H5ESinsert_request, H5ESget_requests }
