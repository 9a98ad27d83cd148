//! Classes of link that a program registers.

use std::collections::BTreeMap;
use std::ffi::CString;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use h5glass::{Group, Link, LinkTarget, Location};
use parking_lot::Mutex;

use super::info::{EXTERNAL, unpack};
use crate::c::Opaque;
use crate::error::called;
use crate::h5p::{H5P_LST_DATASET_XFER_ID_g, H5P_LST_LINK_ACCESS_ID_g};
use crate::ids::Lent;
use crate::location;
use crate::prelude::*;

/// Told of a link's name, a group or its file, and its data.
type Tell = Option<unsafe extern "C" fn(Text, Id, *const u8, usize) -> c_int>;

#[derive(Clone, Copy)]
#[repr(C)]
struct H5L_class_t {
    version: c_int,
    id: c_int,
    comment: Opaque,
    create_func: Option<unsafe extern "C" fn(Text, Id, *const u8, usize, Id) -> c_int>,
    move_func: Tell,
    copy_func: Tell,
    trav_func: Option<unsafe extern "C" fn(Text, Id, *const u8, usize, Id, Id) -> Id>,
    del_func: Tell,
    query_func: Option<unsafe extern "C" fn(Text, *const u8, usize, *mut u8, usize) -> isize>,
}

static CLASSES: Mutex<BTreeMap<u8, H5L_class_t>> = Mutex::new(BTreeMap::new());
static HAS_ANY: AtomicBool = AtomicBool::new(false);

pub(crate) fn has_own_classes() -> bool {
    HAS_ANY.load(Relaxed)
}

fn class(number: u8) -> Result<H5L_class_t> {
    CLASSES
        .lock()
        .get(&number)
        .copied()
        .ok_or_else(|| failure!(Link, NotRegistered, "the class of link {number} is not registered"))
}

fn own_number(number: c_int) -> Result<u8> {
    u8::try_from(number)
        .ok()
        .filter(|_| number > EXTERNAL)
        .ok_or_else(|| bad_value!("{number} is not a class of the program's own"))
}

fn c_name(name: &[u8]) -> CString {
    CString::new(name).unwrap_or_default()
}

fn lend(group: &Group) -> Result<Lent> {
    location::register(Location::clone(group)).map(Lent)
}

pub(crate) fn traverse(number: u8, name: &[u8], group: &Group, data: &[u8], access: Id) -> Result<Location> {
    let (name, group) = (c_name(name), lend(group)?);
    let access = if access == Id::DEFAULT { H5P_LST_LINK_ACCESS_ID_g } else { access };
    // SAFETY: the program has registered the function for this.
    let follow = |it: unsafe extern "C" fn(Text, Id, *const u8, usize, Id, Id) -> Id| unsafe {
        it(Text::from(&*name), group.0, data.as_ptr(), data.len(), access, H5P_LST_DATASET_XFER_ID_g)
    };
    location::get(Lent(class(number)?.trav_func.map_or(Id::INVALID, follow)).0)
}

/// What the class says that a link's value is.
pub(super) fn query(number: u8, name: &[u8], data: &[u8]) -> Result<Vec<u8>> {
    let Some(query) = class(number).ok().and_then(|class| class.query_func) else { return Ok(Vec::new()) };
    let name = c_name(name);
    let ask = |room: *mut u8, len| {
        // SAFETY: the program has registered the function for this, and the room is as given.
        usize::try_from(unsafe { query(Text::from(&*name), data.as_ptr(), data.len(), room, len) })
    };
    let failed = |_| failure!(Link, Callback, "the link's class gave no value");
    let mut value = vec![0; ask(std::ptr::null_mut(), 0).map_err(failed)?];
    ask(value.as_mut_ptr(), value.len()).map_err(failed).map(|_| value)
}

fn tell(
    link: &Link,
    name: &[u8],
    pick: fn(H5L_class_t) -> Tell,
    place: impl FnOnce() -> Result<Lent>,
) -> Result<()> {
    let LinkTarget::UserDefined { class: number, data } = &link.target else { return Ok(()) };
    let Some(callback) = pick(class(*number)?) else { return Ok(()) };
    let place = place()?;
    // SAFETY: the program has registered the function for this.
    called(unsafe { callback(Text::from(&*c_name(name)), place.0, data.as_ptr(), data.len()) }).map(drop)
}

pub(super) fn moved(link: &Link, name: &[u8], group: &Group, is_copy: bool) -> Result<()> {
    tell(link, name, if is_copy { |class| class.copy_func } else { |class| class.move_func }, || lend(group))
}

pub(super) fn deleting(link: &Link, group: &Group) -> Result<()> {
    tell(link, &link.name, |class| class.del_func, || location::file_id_of(group).map(Lent))
}

#[api(Link, CantInit)]
fn H5Lcreate_ud(
    place: Id,
    name: Text,
    number: c_int,
    data: Array<u8>,
    len: usize,
    list: Id,
    access: Id,
) -> Result<()> {
    let data = data.get(len, "link's data")?;
    if number == EXTERNAL {
        let [file, path] = unpack(data)?.map(Vec::from);
        return super::create(place, name, &LinkTarget::External { file, path }, list, access);
    }
    let number = own_number(number)?;
    let callback = class(number)?.create_func;
    super::create(place, name, &LinkTarget::UserDefined { class: number, data: data.into() }, list, access)?;
    let (group, rest) = location::parent(place, name.name("name")?, access)?;
    let (id, rest_text) = (lend(&group)?, c_name(rest));
    // SAFETY: the program has registered the function for this.
    let status =
        callback.map_or(0, |tell| unsafe { tell(Text::from(&*rest_text), id.0, data.as_ptr(), len, list) });
    called(status).map(drop).inspect_err(|_| _ = group.unlink_bytes(rest))
}

#[api(Link, NotRegistered)]
fn H5Lregister(class: Option<&H5L_class_t>) -> Result<()> {
    let class = class.filter(|class| class.version == 1 && class.trav_func.is_some());
    let class =
        class.ok_or_else(|| bad_value!("a class of link has version 1 and a function to follow it"))?;
    CLASSES.lock().insert(own_number(class.id)?, *class);
    HAS_ANY.store(true, Relaxed);
    Ok(())
}

#[api(Link, NotRegistered)]
fn H5Lunregister(number: c_int) -> Result<()> {
    let number = own_number(number)?;
    class(number).map(|_| _ = CLASSES.lock().remove(&number))
}

#[api(Link, NotFound)]
fn H5Lis_registered(number: c_int) -> Result<bool> {
    let number = u8::try_from(number).map_err(|_| bad_value!("{number} is no class of link"))?;
    Ok(c_int::from(number) == EXTERNAL || class(number).is_ok())
}
