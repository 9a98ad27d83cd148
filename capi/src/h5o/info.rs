//! What C is told of an object, and visiting all below one.

use std::ffi::c_ulong;

use h5glass::{IndexUsage, Location, LocationInfo, LocationType};

use super::H5O_token_t;
use crate::c::Opaque;
use crate::error::called;
use crate::h5l::{self, Position};
use crate::ids::Lent;
use crate::location;
use crate::prelude::*;

/// `H5O_INFO_HDR`.
const HEADER: c_uint = 0x8;
/// `H5O_INFO_META_SIZE`.
const INDEXES: c_uint = 0x10;
/// `H5O_INFO_ALL`, with those two.
const ALL: c_uint = 0x1f;

#[derive(Default)]
#[repr(C)]
pub(crate) struct H5_ih_info_t {
    index_size: u64,
    heap_size: u64,
}

#[derive(Default)]
#[repr(C)]
struct H5O_hdr_info_t {
    version: c_uint,
    nmesgs: c_uint,
    nchunks: c_uint,
    flags: c_uint,
    /// All bytes, and those of framing, of messages and of neither.
    space: [u64; 4],
    /// The types that are present, and shared.
    mesg: [u64; 2],
}

#[derive(Default)]
#[repr(C)]
struct H5O_native_info_t {
    hdr: H5O_hdr_info_t,
    /// Of the object, and of its attributes.
    meta_size: [H5_ih_info_t; 2],
}

#[repr(C)]
struct H5O_info2_t {
    fileno: c_ulong,
    token: H5O_token_t,
    r#type: c_int,
    rc: c_uint,
    atime: i64,
    mtime: i64,
    ctime: i64,
    btime: i64,
    num_attrs: u64,
}

#[repr(C)]
struct H5O_info1_t {
    fileno: c_ulong,
    addr: u64,
    r#type: c_int,
    rc: c_uint,
    atime: i64,
    mtime: i64,
    ctime: i64,
    btime: i64,
    num_attrs: u64,
    hdr: H5O_hdr_info_t,
    meta_size: [H5_ih_info_t; 2],
}

/// A struct that describes an object, with at least the `fields` that are asked for.
trait Description: Sized {
    const KNOWN_FIELDS: c_uint = ALL;
    /// Those that it has, and that only an open object can tell.
    const NATIVE_FIELDS: c_uint = HEADER | INDEXES;

    fn new(info: LocationInfo, native: H5O_native_info_t) -> Self;

    fn of(object: &Location, fields: c_uint) -> Result<Self> {
        Ok(Self::new(object.loc_info()?, H5O_native_info_t::measure(object, fields & Self::NATIVE_FIELDS)?))
    }

    fn check(fields: c_uint) -> Result<()> {
        if fields & !Self::KNOWN_FIELDS == 0 {
            Ok(())
        } else {
            Err(bad_value!("the fields {fields:#x} are unknown"))
        }
    }

    fn give(out: Out<Self>, object: Result<Location>, fields: c_uint) -> Result<()> {
        Self::check(fields).and_then(|()| out.give(Self::of(&object?, fields)?))
    }

    fn give_by_name(out: Out<Self>, place: Id, name: Text, fields: c_uint, access: Id) -> Result<()> {
        if fields & Self::NATIVE_FIELDS != 0 {
            return Self::give(out, named(place, name, access), fields);
        }
        Self::check(fields)?;
        out.give(Self::new(location::info(place, name.name("name")?, access)?, Default::default()))
    }
}

impl Description for H5O_info2_t {
    const NATIVE_FIELDS: c_uint = 0;

    fn new(info: LocationInfo, _: H5O_native_info_t) -> Self {
        let LocationInfo { fileno, token, loc_type, num_links, atime, mtime, ctime, btime, num_attrs } = info;
        let r#type =
            [LocationType::Group, LocationType::Dataset].iter().position(|&it| it == loc_type).unwrap_or(2)
                as c_int;
        let (token, rc, num_attrs) =
            (H5O_token_t::of(token.address()), num_links as c_uint, num_attrs as u64);
        Self { fileno, token, r#type, rc, atime, mtime, ctime, btime, num_attrs }
    }
}

impl H5O_native_info_t {
    fn measure(object: &Location, fields: c_uint) -> Result<Self> {
        let mut info = Self::default();
        if fields & HEADER != 0 {
            let it = object.header_usage()?;
            info.hdr = H5O_hdr_info_t {
                version: it.version.into(),
                nmesgs: it.messages as c_uint,
                nchunks: it.chunks as c_uint,
                flags: it.flags.into(),
                space: [it.total, it.total - it.in_messages - it.free, it.in_messages, it.free],
                mesg: [it.present, it.shared],
            };
        }
        if fields & INDEXES != 0 {
            let sizes = <[IndexUsage; 2]>::from(object.index_usage()?);
            info.meta_size =
                sizes.map(|usage| H5_ih_info_t { index_size: usage.index, heap_size: usage.heap });
        }
        Ok(info)
    }
}

impl Description for H5O_native_info_t {
    const KNOWN_FIELDS: c_uint = HEADER | INDEXES;

    fn new(_: LocationInfo, native: Self) -> Self {
        native
    }
}

impl Description for H5O_info1_t {
    fn new(info: LocationInfo, H5O_native_info_t { hdr, meta_size }: H5O_native_info_t) -> Self {
        let H5O_info2_t { fileno, token, r#type, rc, atime, mtime, ctime, btime, num_attrs } =
            Description::new(info, Default::default());
        let addr = token.address();
        Self { fileno, addr, r#type, rc, atime, mtime, ctime, btime, num_attrs, hdr, meta_size }
    }
}

fn named(place: Id, name: Text, access: Id) -> Result<Location> {
    location::open(place, name.name("name")?, access)
}

/// The three ways to name the object, for each struct.
macro_rules! getters {
    ($($get:ident $by_name:ident $by_index:ident: $info:ty;)+) => {$(
        #[api(ObjectHeader, CantGet)]
        fn $get(object: Id, info: Out<$info>, fields: c_uint) -> Result<()> {
            Description::give(info, location::get(object), fields)
        }

        #[api(ObjectHeader, CantGet)]
        fn $by_name(place: Id, name: Text, info: Out<$info>, fields: c_uint, access: Id) -> Result<()> {
            Description::give_by_name(info, place, name, fields, access)
        }

        #[api(ObjectHeader, CantGet)]
        fn $by_index(
            place: Id, group: Text, index: c_int, order: c_int, number: u64, info: Out<$info>, fields: c_uint, access: Id,
        ) -> Result<()> {
            Description::give(info, Position { place, group, index, order, number, access }.object(), fields)
        }
    )+};
}

getters! {
    H5Oget_info2 H5Oget_info_by_name2 H5Oget_info_by_idx2: H5O_info1_t;
    H5Oget_info3 H5Oget_info_by_name3 H5Oget_info_by_idx3: H5O_info2_t;
    H5Oget_native_info H5Oget_native_info_by_name H5Oget_native_info_by_idx: H5O_native_info_t;
}

#[api(ObjectHeader, CantGet)]
fn H5Oget_info_by_name_async(
    _: Text,
    _: Text,
    _: c_uint,
    place: Id,
    name: Text,
    info: Out<H5O_info2_t>,
    fields: c_uint,
    access: Id,
    set: Id,
) -> Result<()> {
    crate::h5es::at_once(set, || H5Oget_info_by_name3(place, name, info, fields, access))
}

#[api(ObjectHeader, CantGet)]
fn H5Oget_info1(object: Id, info: Out<H5O_info1_t>) -> Result<()> {
    H5Oget_info2(object, info, ALL)
}

#[api(ObjectHeader, CantGet)]
fn H5Oget_info_by_name1(place: Id, name: Text, info: Out<H5O_info1_t>, access: Id) -> Result<()> {
    H5Oget_info_by_name2(place, name, info, ALL, access)
}

#[api(ObjectHeader, CantGet)]
fn H5Oget_info_by_idx1(
    place: Id,
    group: Text,
    index: c_int,
    order: c_int,
    number: u64,
    info: Out<H5O_info1_t>,
    access: Id,
) -> Result<()> {
    H5Oget_info_by_idx2(place, group, index, order, number, info, ALL, access)
}

type Visit<T> = Option<unsafe extern "C" fn(Id, Text, *const T, Opaque) -> c_int>;

/// Shows the program `top` as ".", and then each object below it once.
fn visit_all<T: Description>(
    top: Location,
    sorting: [c_int; 2],
    visit: Visit<T>,
    context: Opaque,
    fields: c_uint,
) -> Result<c_int> {
    let visit = T::check(fields).and(visit.ok_or_else(|| bad_value!("the callback is null")))?;
    if !(0..=1).contains(&sorting[0]) || !(0..=2).contains(&sorting[1]) {
        return Err(bad_value!("{sorting:?} is no index and order"));
    }
    let id = Lent(location::register(top.clone())?);
    // SAFETY: the program has passed the function for this.
    let show = |path: Text, info: T| unsafe { visit(id.0, path, &info, context) };
    let describe = |info: LocationInfo| match fields & T::NATIVE_FIELDS {
        0 => Ok(T::new(info, Default::default())),
        native => {
            H5O_native_info_t::measure(&top.open_by_token(info.token)?, native).map(|it| T::new(info, it))
        }
    };
    match (called(show(c".".into(), T::of(&top, fields)?))?, top.as_group()) {
        (0, Ok(group)) => h5l::visit_below(&group, sorting, |path, _, info| {
            info.map_or(Ok(0), |info| Ok(show(path, describe(info)?)))
        }),
        (status, _) => Ok(status),
    }
}

#[api(ObjectHeader, BadIter)]
fn H5Ovisit3(
    top: Id,
    index: c_int,
    order: c_int,
    visit: Visit<H5O_info2_t>,
    context: Opaque,
    fields: c_uint,
) -> Result<c_int> {
    visit_all(location::get(top)?, [index, order], visit, context, fields)
}

#[api(ObjectHeader, BadIter)]
fn H5Ovisit2(
    top: Id,
    index: c_int,
    order: c_int,
    visit: Visit<H5O_info1_t>,
    context: Opaque,
    fields: c_uint,
) -> Result<c_int> {
    visit_all(location::get(top)?, [index, order], visit, context, fields)
}

#[api(ObjectHeader, BadIter)]
fn H5Ovisit1(
    top: Id,
    index: c_int,
    order: c_int,
    visit: Visit<H5O_info1_t>,
    context: Opaque,
) -> Result<c_int> {
    H5Ovisit2(top, index, order, visit, context, ALL)
}

#[api(ObjectHeader, BadIter)]
fn H5Ovisit_by_name3(
    place: Id,
    name: Text,
    index: c_int,
    order: c_int,
    visit: Visit<H5O_info2_t>,
    context: Opaque,
    fields: c_uint,
    access: Id,
) -> Result<c_int> {
    visit_all(named(place, name, access)?, [index, order], visit, context, fields)
}

#[api(ObjectHeader, BadIter)]
fn H5Ovisit_by_name2(
    place: Id,
    name: Text,
    index: c_int,
    order: c_int,
    visit: Visit<H5O_info1_t>,
    context: Opaque,
    fields: c_uint,
    access: Id,
) -> Result<c_int> {
    visit_all(named(place, name, access)?, [index, order], visit, context, fields)
}

#[api(ObjectHeader, BadIter)]
fn H5Ovisit_by_name1(
    place: Id,
    name: Text,
    index: c_int,
    order: c_int,
    visit: Visit<H5O_info1_t>,
    context: Opaque,
    access: Id,
) -> Result<c_int> {
    H5Ovisit_by_name2(place, name, index, order, visit, context, ALL, access)
}
