//! Following a path. The engine does it, unless mounts, a link access list or a program's own links have a say.

use std::ffi::{CString, OsStr};
use std::os::unix::ffi::OsStrExt;
use std::sync::Arc;

use h5glass::vfd::Url;
use h5glass::{Group, IdType, LinkTarget, Location, LocationInfo};

use super::{Opening, get};
use crate::error::called;
use crate::h5p::{self, DriverChoice, INHERITED_FLAGS, LinkAccess};
use crate::ids::Lent;
use crate::prelude::*;
use crate::{h5f, h5l};

fn components(path: &[u8]) -> impl Iterator<Item = &[u8]> {
    path.split(|&byte| byte == b'/').filter(|name| !matches!(*name, b"" | b"."))
}

/// Follows a path one link at a time.
struct Walk {
    list: Id,
    access: Arc<LinkAccess>,
    hops: usize,
}

/// What a mount shows in place of `object`.
fn uncovered(object: Location) -> Result<Location> {
    Opening::mounted_on(&object).map_or(Ok(object), |child| uncovered(child.file.owner()?))
}

impl Walk {
    /// `None` if the engine can do it.
    fn if_needed(list: Id) -> Result<Option<Self>> {
        let access = (list != Id::DEFAULT).then(|| h5p::read::<LinkAccess>(list)).transpose()?;
        let is_plain = access.as_ref().is_none_or(|access| **access == LinkAccess::default());
        let is_needed = !is_plain || Opening::any_has_mounts() || h5l::has_own_classes();
        Ok(is_needed.then(|| Self { list, access: access.unwrap_or_default(), hops: 0 }))
    }

    fn start(from: Location, path: &[u8]) -> Result<Location> {
        // The id of a mounted file stands for the root of all.
        if !path.starts_with(b"/") && from.id_type() != IdType::H5I_FILE {
            return Ok(from);
        }
        let hosts =
            std::iter::successors(Opening::of(&from).and_then(|it| it.host()), |(host, _)| host.host());
        uncovered(hosts.last().map_or_else(|| from.file(), |(_, point)| point.file())?.owner()?)
    }

    fn follow(&mut self, from: Location, path: &[u8]) -> Result<Location> {
        components(path).try_fold(Self::start(from, path)?, |at, name| self.step(at.as_group()?, name))
    }

    fn step(&mut self, group: Group, name: &[u8]) -> Result<Location> {
        let target = group.link(name)?.target;
        self.hops += usize::from(!matches!(target, LinkTarget::Hard(_)));
        if self.hops > self.access.most_links {
            return Err(failure!(Link, NLinks, "too many links: more than {}", self.access.most_links));
        }
        match target {
            LinkTarget::Soft(path) => self.follow(Location::clone(&group), &path),
            LinkTarget::External { file, path } => {
                let root = self.open_linked(&group, &file, &path)?;
                self.follow(root, &path)
            }
            LinkTarget::UserDefined { class, data } => h5l::traverse(class, name, &group, &data, self.list),
            _ => uncovered(group.object(name)?),
        }
    }

    fn open_linked(&self, group: &Group, file: &[u8], path: &[u8]) -> Result<Location> {
        let (parent, opening) = (group.file()?, Opening::of(group));
        // Keys for S3 must not go to another server.
        let is_elsewhere =
            |url: Url| !Url::parse(parent.file_path()).is_some_and(|own| own.has_origin_of(&url));
        let keeps_keys = ![file, self.access.prefix.as_bytes()]
            .into_iter()
            .filter_map(|it| Url::parse(OsStr::from_bytes(it)))
            .any(is_elsewhere);
        let is_passed_on = |driver: &DriverChoice| {
            driver.is_one_file() || keeps_keys && matches!(driver, DriverChoice::Ros3(_))
        };
        let inherited = || opening.as_ref().map(|it| it.access.clone()).filter(|it| is_passed_on(&it.driver));
        let list = Lent(
            self.access.file_access.as_deref().cloned().or_else(inherited).unwrap_or_default().register()?,
        );
        let mut flags = match self.access.file_flags {
            INHERITED_FLAGS => h5f::intent(&parent, opening.as_deref()),
            flags => flags,
        };
        if let Some(callback) = self.access.before_external {
            let names = [parent.filename().as_bytes(), &group.name_bytes(), file, path]
                .map(|it| CString::new(it).unwrap_or_default());
            let [a, b, c, d] = names.each_ref().map(|name| Text::from(&**name));
            // SAFETY: the program has set the function for this.
            called(unsafe { callback(a, b, c, d, &mut flags, list.0, self.access.context) })?;
        }
        let found = group.locate_linked_file(file, self.access.prefix.as_bytes())?;
        let name = CString::new(found.as_os_str().as_bytes()).unwrap_or_default();
        let linked = h5f::open_file(Text::from(&*name), flags, list.0)?;
        Opening::reach(&linked, h5p::kept_for_file(list.0)?, flags);
        Ok(linked.owner()?)
    }
}

/// The group from which the engine can follow `path`.
fn group_for(from: Location, path: &[u8]) -> Result<Group> {
    Ok(from
        .as_group()
        .or_else(|error| if path.starts_with(b"/") { from.file()?.as_group() } else { Err(error) })?)
}

/// The object that `path` leads to from the id `from`, under the link access list `list`.
pub(crate) fn open(from: Id, path: &[u8], list: Id) -> Result<Location> {
    let from = get(from)?;
    match Walk::if_needed(list)? {
        Some(mut walk) => walk.follow(from, path),
        None if path == b"." => Ok(from),
        None => {
            let group = group_for(from, path)?;
            let object = group.object(path)?;
            if object.opening() != group.opening()
                && let Some(parent) = Opening::of(&group).filter(|it| {
                    it.access.driver.is_one_file() || matches!(it.access.driver, DriverChoice::Ros3(_))
                })
            {
                Opening::reach(&object.file()?, parent.access.clone(), parent.flags);
            }
            Ok(object)
        }
    }
}

/// The identity, counts and times of that object, which the engine can find without opening it.
pub(crate) fn info(from: Id, path: &[u8], list: Id) -> Result<LocationInfo> {
    if path == b"." || Walk::if_needed(list)?.is_some() {
        return Ok(open(from, path, list)?.loc_info()?);
    }
    Ok(group_for(get(from)?, path)?.object_info(path)?)
}

/// A group, and a path from it to the link that `path` names, which the engine can follow or create.
pub(crate) fn parent(from: Id, path: &[u8], list: Id) -> Result<(Group, &[u8])> {
    let from = get(from)?;
    let Some(mut walk) = Walk::if_needed(list)? else { return Ok((group_for(from, path)?, path)) };
    let (mut at, mut names) = (Walk::start(from, path)?.as_group()?, components(path).peekable());
    while let Some(name) = names.next() {
        if names.peek().is_none() || matches!(at.optional_link(name), Ok(None)) {
            return Ok((at, &path[name.as_ptr().addr() - path.as_ptr().addr()..]));
        }
        at = walk.step(at, name)?.as_group()?;
    }
    Ok((at, if path.starts_with(b"/") { b"/" } else { b"." }))
}
