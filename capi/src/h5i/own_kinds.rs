//! Kinds of id that a program registers for pointers of its own, as packet tables do.

use std::collections::BTreeMap;
use std::sync::Arc;

use parking_lot::Mutex;

use crate::c::Opaque;
use crate::error::called;
use crate::prelude::*;

type Free = unsafe extern "C" fn(Opaque, *mut *mut c_void) -> c_int;
type Search = unsafe extern "C" fn(Opaque, Id, Opaque) -> c_int;
type Visit = unsafe extern "C" fn(Id, Opaque) -> c_int;

#[derive(Clone, Copy)]
struct OwnKind {
    references: c_int,
    free: Option<Free>,
}

static KINDS: Mutex<BTreeMap<Kind, OwnKind>> = Mutex::new(BTreeMap::new());

struct Own {
    kind: Kind,
    pointer: Opaque,
    free: Option<Free>,
}

impl Held for Own {
    fn what() -> &'static str {
        "an id of the program's own kind"
    }

    fn kind(&self) -> Kind {
        self.kind
    }

    fn before_closing(&self, _: Id) -> Result<()> {
        // SAFETY: the program has registered the function for such pointers.
        self.free.map_or(Ok(0), |free| called(unsafe { free(self.pointer, std::ptr::null_mut()) })).map(drop)
    }
}

fn check_own(kind: Kind) -> Result<()> {
    match kind {
        Kind(..=0) => Err(bad_range!("{} is no kind of id", kind.0)),
        _ if kind < Kind::FIRST_OF_PROGRAM => {
            Err(failure!(Id, BadGroup, "the kind {} is the library's", kind.0))
        }
        _ => Ok(()),
    }
}

fn with_kind<R>(kind: Kind, action: impl FnOnce(&mut OwnKind) -> R) -> Result<R> {
    check_own(kind)?;
    KINDS.lock().get_mut(&kind).map(action).ok_or_else(|| bad_range!("the kind {} is not registered", kind.0))
}

#[api(Id, CantRegister)]
fn H5Iregister_type2(_reserved: c_uint, free: Option<Free>) -> Result<c_int> {
    let mut kinds = KINDS.lock();
    let vacant =
        (Kind::FIRST_OF_PROGRAM.0..Kind::COUNT as c_int - 1).map(Kind).find(|it| !kinds.contains_key(it));
    let kind = vacant.ok_or_else(|| failure!(Id, NoSpace, "all kinds of id are taken"))?;
    kinds.insert(kind, OwnKind { references: 1, free });
    Ok(kind.0)
}

#[api(Id, CantRegister)]
fn H5Iregister_type1(_hash_size: usize, reserved: c_uint, free: Option<Free>) -> Result<c_int> {
    H5Iregister_type2(reserved, free)
}

/// Its name in 1.14.
#[api(Id, CantRegister)]
fn H5Iregister_type(_hash_size: usize, reserved: c_uint, free: Option<Free>) -> Result<c_int> {
    H5Iregister_type2(reserved, free)
}

#[api(Id, CantGet)]
fn H5Itype_exists(kind: Kind) -> Result<bool> {
    check_own(kind).map(|()| KINDS.lock().contains_key(&kind))
}

#[api(Id, CantRegister)]
fn H5Iregister(kind: Kind, pointer: Opaque) -> Result<Id> {
    Ok(ids::register(Own { kind, pointer, free: with_kind(kind, |it| it.free)? }))
}

fn own(id: Id, kind: Kind) -> Result<Option<Arc<Own>>> {
    with_kind(kind, |_| ()).map(|()| ids::find::<Own>(id).filter(|own| own.kind == kind))
}

#[api(Id, CantGet)]
fn H5Iobject_verify(id: Id, kind: Kind) -> Result<*mut c_void> {
    Ok(own(id, kind)?.map_or(Opaque::NULL, |own| own.pointer).0)
}

#[api(Id, CantRemove)]
fn H5Iremove_verify(id: Id, kind: Kind) -> Result<*mut c_void> {
    Ok(own(id, kind)?.filter(|_| ids::remove(id).is_some()).map_or(Opaque::NULL, |own| own.pointer).0)
}

#[api(Id, CantCount)]
fn H5Inmembers(kind: Kind, count: Out<u64>) -> Result<()> {
    with_kind(kind, |_| ()).map(|()| count.set(ids::all(kind).len() as u64))
}

#[api(Id, CantRelease)]
fn H5Iclear_type(kind: Kind, force: bool) -> Result<()> {
    with_kind(kind, |_| ())?;
    for id in ids::all(kind) {
        // A free function may close other ids.
        let Some(own) =
            ids::find::<Own>(id).filter(|_| force || ids::references(id).is_ok_and(|count| count == 1))
        else {
            continue;
        };
        if own.before_closing(id).is_ok() || force {
            ids::remove(id);
        }
    }
    Ok(())
}

#[api(Id, CantRelease)]
fn H5Idestroy_type(kind: Kind) -> Result<()> {
    H5Iclear_type(kind, true).map(|()| _ = KINDS.lock().remove(&kind))
}

fn count_references(kind: Kind, change: c_int) -> Result<c_int> {
    with_kind(kind, |it| {
        it.references = it.references.saturating_add(change);
        it.references
    })
}

#[api(Id, CantGet)]
fn H5Iget_type_ref(kind: Kind) -> Result<c_int> {
    count_references(kind, 0)
}

#[api(Id, CantInc)]
fn H5Iinc_type_ref(kind: Kind) -> Result<c_int> {
    count_references(kind, 1)
}

#[api(Id, CantDec)]
fn H5Idec_type_ref(kind: Kind) -> Result<c_int> {
    match count_references(kind, -1)? {
        0 => H5Idestroy_type(kind).map(|()| 0),
        left => Ok(left),
    }
}

#[api(Id, BadIter)]
fn H5Isearch(kind: Kind, matches: Option<Search>, key: Opaque) -> Result<*mut c_void> {
    let matches = with_kind(kind, |_| matches)?.ok_or_else(|| bad_value!("the callback is null"))?;
    for (id, own) in ids::all(kind).into_iter().filter_map(|id| Some((id, ids::find::<Own>(id)?))) {
        // SAFETY: the program has passed the function for this.
        if called(unsafe { matches(own.pointer, id, key) })? > 0 {
            return Ok(own.pointer.0);
        }
    }
    Ok(std::ptr::null_mut())
}

#[api(Id, BadIter)]
fn H5Iiterate(kind: Kind, visit: Option<Visit>, context: Opaque) -> Result<()> {
    let visit = visit.ok_or_else(|| bad_value!("the callback is null"))?;
    if !(1..Kind::FIRST_OF_PROGRAM.0).contains(&kind.0) {
        with_kind(kind, |_| ())?;
    }
    for id in ids::all(kind).into_iter().filter(|&id| !id.is_predefined() && ids::is_valid(id)) {
        // SAFETY: the program has passed the function for this.
        if called(unsafe { visit(id, context) })? > 0 {
            break;
        }
    }
    Ok(())
}
