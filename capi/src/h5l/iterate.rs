//! Links in order: by their position, one after another, and all that lie below a group.

use std::ffi::CString;

use h5glass::{
    Group, IndexType, IterationCursor, IterationOrder, Link, LinkTarget, Location, LocationInfo, LocationType,
};
use rustc_hash::FxHashSet;

use super::info::{Info, info1, info2};
use crate::c::{Numbered, Opaque, numbered};
use crate::error::called;
use crate::ids::Lent;
use crate::prelude::*;
use crate::{h5g, location};

numbered!(IndexType, "index" { 0 => IndexType::Name, 1 => IndexType::CreationOrder, });
numbered!(IterationOrder, "order" {
    0 => IterationOrder::Increasing, 1 => IterationOrder::Decreasing, 2 => IterationOrder::Native,
});

/// The arguments by which the `_by_idx` functions name a link.
pub(crate) struct Position<'a> {
    pub place: Id,
    pub group: Text<'a>,
    pub index: c_int,
    pub order: c_int,
    pub number: u64,
    pub access: Id,
}

impl Position<'_> {
    pub fn link(&self) -> Result<(Group, Link)> {
        let group = h5g::open(self.place, self.group, self.access)?;
        let link = group.link_at(
            IndexType::from_c(self.index)?,
            IterationOrder::from_c(self.order)?,
            self.number,
        )?;
        Ok((group, link.ok_or_else(|| failure!(Args, BadValue, "the group has no link at {}", self.number))?))
    }

    pub fn object(&self) -> Result<Location> {
        let (group, link) = self.link()?;
        let group = Lent(location::register(Location::clone(&group))?);
        location::open(group.0, &link.name, self.access)
    }
}

fn with_text<R>(name: &[u8], run: impl FnOnce(Text) -> R) -> R {
    run(Text::from(&*CString::new(name).unwrap_or_default()))
}

/// Shows `visit` the links from `position` on, with an id of the group, until it returns something else than 0.
pub(crate) fn iterate(
    group: &Group,
    [index, order]: [c_int; 2],
    position: &mut u64,
    mut visit: impl FnMut(Id, Text, &Link) -> Result<c_int>,
) -> Result<c_int> {
    let (first, start) =
        (*position, IterationCursor::start(IndexType::from_c(index)?, IterationOrder::from_c(order)?));
    let (mut links, id) =
        (group.link_reader(start.skip(first))?, Lent(location::register(Location::clone(group))?));
    while let Some(link) = links.next_link()? {
        *position += 1;
        if let stop @ 1.. = called(with_text(&link.name, |name| visit(id.0, name, link))?)? {
            return Ok(stop);
        }
    }
    if first > 0 && *position == first {
        Err(failure!(Args, BadValue, "the group has no link at {first}"))
    } else {
        Ok(0)
    }
}

/// Shows `visit` each link below `top` with its path, depth first, and the info of an object that it is the first hard link to.
pub(crate) fn visit_below(
    top: &Group,
    [index, order]: [c_int; 2],
    mut visit: impl FnMut(Text, &Link, Option<LocationInfo>) -> Result<c_int>,
) -> Result<c_int> {
    let (index, order) = (IndexType::from_c(index)?, IterationOrder::from_c(order)?);
    // A group that does not track the order of creation is listed by name.
    let list = |group: &Group| {
        let by = |index| group.link_reader(IterationCursor::start(index, order));
        by(index).or_else(|_| by(IndexType::Name))
    };
    let (mut seen, mut path) = (FxHashSet::from_iter([top.token().address()]), Vec::new());
    let mut levels = vec![(top.clone(), list(top)?, 0)];
    while let Some((group, links, prefix_len)) = levels.last_mut() {
        let Some(link) = links.next_link()? else {
            levels.pop();
            continue;
        };
        path.truncate(*prefix_len);
        path.extend(&link.name);
        let is_new = matches!(link.target, LinkTarget::Hard(token) if seen.insert(token.address()));
        let info = is_new.then(|| group.object_info(&link.name)).transpose()?;
        // The callback may unlink it.
        let inner = info
            .filter(|it| it.loc_type == LocationType::Group)
            .map(|_| group.object(&link.name))
            .transpose()?;
        if let stop @ 1.. = called(with_text(&path, |path| visit(path, link, info))?)? {
            return Ok(stop);
        }
        if let Some(inner) = inner {
            path.push(b'/');
            let inner = inner.as_group()?;
            levels.push((inner.clone(), list(&inner)?, path.len()));
        }
    }
    Ok(0)
}

type Visit<U> = Option<unsafe extern "C" fn(Id, Text, *const Info<U>, Opaque) -> c_int>;

/// The program's callback, as a closure.
fn calling<U>(
    visit: Visit<U>,
    describe: fn(&Link) -> Result<Info<U>>,
    context: Opaque,
) -> Result<impl Fn(Id, Text, &Link) -> Result<c_int>> {
    let visit = visit.ok_or_else(|| bad_value!("the callback is null"))?;
    Ok(move |group, name: Text, link: &Link| {
        // SAFETY: the program has passed the function for this.
        describe(link).map(|info| unsafe { visit(group, name, &info, context) })
    })
}

/// The functions exist once for each version of the struct that describes a link.
macro_rules! versions {
    ($($iterate:ident $iterate_by_name:ident $visit:ident $visit_by_name:ident: $number:ty, $describe:ident;)+) => {$(
        #[api(Link, BadIter)]
        fn $iterate(group: Id, index: c_int, order: c_int, position: Option<&mut u64>, visit: Visit<$number>, context: Opaque) -> Result<c_int> {
            iterate(&h5g::get(group)?, [index, order], position.unwrap_or(&mut 0), calling(visit, $describe, context)?)
        }

        #[api(Link, BadIter)]
        fn $iterate_by_name(
            place: Id, name: Text, index: c_int, order: c_int, position: Option<&mut u64>, visit: Visit<$number>, context: Opaque, access: Id,
        ) -> Result<c_int> {
            let group = h5g::open(place, name, access)?;
            iterate(&group, [index, order], position.unwrap_or(&mut 0), calling(visit, $describe, context)?)
        }

        #[api(Link, BadIter)]
        fn $visit(group: Id, index: c_int, order: c_int, visit: Visit<$number>, context: Opaque) -> Result<c_int> {
            h5g::get(group).and_then(|_| $visit_by_name(group, c".".into(), index, order, visit, context, Id::DEFAULT))
        }

        #[api(Link, BadIter)]
        fn $visit_by_name(
            place: Id, name: Text, index: c_int, order: c_int, visit: Visit<$number>, context: Opaque, access: Id,
        ) -> Result<c_int> {
            let (top, visit) = (h5g::open(place, name, access)?, calling(visit, $describe, context)?);
            let id = Lent(location::register(Location::clone(&top))?);
            visit_below(&top, [index, order], |path, link, _| visit(id.0, path, link))
        }
    )+};
}

versions! {
    H5Literate1 H5Literate_by_name1 H5Lvisit1 H5Lvisit_by_name1: u64, info1;
    H5Literate2 H5Literate_by_name2 H5Lvisit2 H5Lvisit_by_name2: [u64; 2], info2;
}

#[api(Link, BadIter)]
fn H5Literate_async(
    _: Text,
    _: Text,
    _: c_uint,
    group: Id,
    index: c_int,
    order: c_int,
    position: Option<&mut u64>,
    visit: Visit<[u64; 2]>,
    context: Opaque,
    set: Id,
) -> Result<c_int> {
    crate::h5es::at_once(set, || H5Literate2(group, index, order, position, visit, context))
}
