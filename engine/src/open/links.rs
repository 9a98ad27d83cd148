//! Paths: following them, and adding, removing and moving their last link.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use rustc_hash::FxHashSet;

use super::search::Purpose;
use super::{Node, OpenFile};
use crate::data::Access;
use crate::format::Address;
use crate::format::link::{Link, Target};
use crate::object::{GroupSpec, Header, ObjectKind, group, quoted};
use crate::{Result, limits};

/// How many soft and external links one path may lead through, as in libhdf5.
const MAX_HOPS: usize = 16;

/// A vacant name in a group.
pub(crate) struct Place<'a> {
    pub group: Node,
    name: &'a [u8],
    utf8: bool,
    /// The file's count of new links when the name was seen to be vacant.
    vacant_at: u64,
}

/// What a path has led to.
pub(crate) struct Found {
    pub node: Node,
    /// The path in the node's file, if an external link was on the way.
    pub path_outside: Option<Vec<u8>>,
}

impl From<Node> for Found {
    fn from(node: Node) -> Self {
        Self { node, path_outside: None }
    }
}

fn components(path: &[u8]) -> impl DoubleEndedIterator<Item = &[u8]> {
    path.split(|&byte| byte == b'/').filter(|name| !matches!(*name, b"" | b"."))
}

fn check_not_empty(path: &[u8]) -> Result<()> {
    if path.is_empty() { Err(invalid!("the name is empty")) } else { Ok(()) }
}

/// A path's parent and last name. The name is empty for the root and for ".".
fn split_last(path: &[u8]) -> Result<(&[u8], &[u8])> {
    check_not_empty(path)?;
    Ok(match components(path).next_back() {
        Some(name) => (&path[..name.as_ptr().addr() - path.as_ptr().addr()], name),
        None => (path, b""),
    })
}

fn missing(name: &[u8]) -> crate::Error {
    not_found!("object {} doesn't exist", quoted(name))
}

/// Where following a path within one file ends.
enum Reached {
    Object(Address),
    /// An external link's file, and the path that is left to follow there.
    Outside {
        file: Vec<u8>,
        path: Vec<u8>,
    },
}

impl OpenFile {
    /// Follows `path` from the group `at`, even if it starts with a slash. The caller holds the structure lock,
    /// and may have a group `open` that is on the way.
    fn descend(
        &self,
        mut at: Address,
        open: Option<&Node>,
        path: &[u8],
        hops: &mut usize,
    ) -> Result<Reached> {
        for name in components(path) {
            let header = open
                .filter(|open| open.address == at)
                .map_or_else(|| Header::open(self.store.of(at)), Node::header);
            let found = group::target(&header?, name);
            let target = found
                .map_err(|error| error.within(format_args!("looking for {}", quoted(name))))?
                .ok_or_else(|| missing(name))?;
            *hops += usize::from(!matches!(target, Target::Hard(_)));
            limits::check_depth(*hops, "soft and external links")?;
            let rest = &path[name.as_ptr_range().end.addr() - path.as_ptr().addr()..];
            match target {
                _ if *hops > MAX_HOPS => {
                    return Err(failure!(
                        Link,
                        NLinks,
                        "too many links: more than {MAX_HOPS} soft or external ones at {}",
                        quoted(name)
                    ));
                }
                Target::Hard(address) => at = address,
                Target::Soft(path) => {
                    let from = if path.starts_with(b"/") { self.root } else { at };
                    return self.descend(from, open, &[&path, rest].concat(), hops);
                }
                Target::External { file, path } => {
                    return Ok(Reached::Outside { file, path: [&path, rest].concat() });
                }
                Target::User { class, .. } => {
                    return Err(unsupported!("{} is a user-defined link of class {class}", quoted(name)));
                }
            }
        }
        Ok(Reached::Object(at))
    }

    /// Opens the dataset at `path` as the source of a virtual one.
    pub(super) fn open_source(
        self: &Arc<Self>,
        path: &[u8],
        access: &Access,
        purpose: Purpose,
    ) -> Result<Node> {
        check_not_empty(path)?;
        let (hold, generation) = (self.store.read()?, self.store.generation());
        let is_same = |(known, then, _): &&(Vec<u8>, u64, Address)| known == path && *then == generation;
        let known = self.objects.lock().last_source.as_ref().filter(is_same).map(|&(_, _, address)| address);
        if let Some(address) = known {
            return self.node_for(address, access, true);
        }
        if let Reached::Object(address) = self.descend(self.root, None, path, &mut 0)? {
            self.objects.lock().last_source = Some((path.into(), generation, address));
            return self.node_for(address, access, true);
        }
        drop(hold);
        self.follow(self.root, None, path, (access, purpose), 0).map(|found| found.node)
    }

    /// Opens what `path` leads to from the group `at`, in whichever file that is.
    fn follow(
        self: &Arc<Self>,
        at: Address,
        open: Option<&Node>,
        path: &[u8],
        (access, purpose): (&Access, Purpose),
        mut hops: usize,
    ) -> Result<Found> {
        let hold = self.store.read()?;
        let (name, path) = match self.descend(at, open, path, &mut hops)? {
            Reached::Object(address) => {
                return self.node_for(address, access, purpose.is_source()).map(Found::from);
            }
            Reached::Outside { file, path } => (file, path),
        };
        drop(hold);
        let file = self.find_linked(&name, purpose)?;
        let found = file.follow(file.root, None, &path, (access, purpose), hops)?;
        Ok(Found { path_outside: found.path_outside.or(Some(path)), ..found })
    }
}

impl Node {
    /// Opens the object at `path`, through soft and external links.
    pub fn open(&self, path: &[u8], access: &Access) -> Result<Found> {
        check_not_empty(path)?;
        self.search(path, access)
    }

    fn follow(&self, path: &[u8], access: &Access) -> Result<Self> {
        self.search(path, access).map(|found| found.node)
    }

    fn search(&self, path: &[u8], access: &Access) -> Result<Found> {
        let at = self.start_of(path);
        if at == self.address && components(path).next().is_none() {
            return Ok(self.clone().into());
        }
        self.file.follow(at, Some(self), path, (access, Purpose::Link), 0)
    }

    /// Lends the header of the object at `path`, and its file. Within this file that opens nothing.
    pub fn with_header_at<R>(
        &self,
        path: &[u8],
        read: impl FnOnce(&OpenFile, &Header) -> Result<R>,
    ) -> Result<R> {
        check_not_empty(path)?;
        let (file, hold) = (&self.file, self.file.store.read()?);
        if let Reached::Object(address) = file.descend(self.start_of(path), Some(self), path, &mut 0)? {
            file.foresee(super::Need::Header, address)?;
            return read(file, &Header::open(file.store.of(address))?);
        }
        drop(hold);
        let found = self.follow(path, &file.session.dataset_access)?;
        found.with_header(|header| read(&found.file, header))
    }

    fn start_of(&self, path: &[u8]) -> Address {
        if path.starts_with(b"/") { self.file.root } else { self.address }
    }

    /// Whether `path` leads here from the root of this object's file.
    pub fn is_at(&self, path: &[u8]) -> bool {
        let (file, access) = (&self.file, &self.file.session.dataset_access);
        match file.store.read().and_then(|_hold| file.descend(file.root, None, path, &mut 0)) {
            Ok(Reached::Object(address)) => address == self.address,
            Ok(Reached::Outside { .. }) => {
                file.follow(file.root, None, path, (access, Purpose::Link), 0).is_ok_and(
                    |Found { node, .. }| node.address == self.address && Arc::ptr_eq(&node.file, file),
                )
            }
            Err(_) => false,
        }
    }

    /// The last link of `path` itself. `None` if it or a group on the way does not exist.
    pub fn link(&self, path: &[u8]) -> Result<Option<Link>> {
        let (parent, name) = split_last(path)?;
        match self.follow(parent, &Access::default()) {
            Ok(parent) if name.is_empty() => Ok(Some(Link {
                name: path.into(),
                utf8: false,
                order: None,
                target: Target::Hard(parent.address),
            })),
            Ok(parent) if parent.kind == ObjectKind::Group => {
                parent.with_header(|header| group::find(header, name))
            }
            Err(error) if !error.is_not_found() => Err(error),
            _ => Ok(None),
        }
    }

    /// Finds the group that is to hold `path`'s last name. With `intermediate`, creates missing groups.
    pub fn place<'a>(
        &self,
        path: &'a [u8],
        intermediate: Option<&GroupSpec>,
        utf8: bool,
    ) -> Result<Place<'a>> {
        let (parent, name) = split_last(path)?;
        if name.is_empty() {
            return Err(exists!("{}: that name already exists", quoted(path)));
        }
        if path.contains(&0) {
            return Err(invalid!("the path {} holds a NUL", quoted(path)));
        }
        let group = match (self.follow(parent, &Access::default()), intermediate) {
            (Err(error), Some(spec)) if error.is_not_found() => self.create_groups(parent, spec, utf8)?,
            (found, _) => found?,
        };
        let check =
            |header: &Header| group::check_vacant(header, name).map(|()| group.file.new_links.load(Relaxed));
        Ok(Place { vacant_at: group.with_header(check)?, group, name, utf8 })
    }

    fn create_groups(&self, path: &[u8], spec: &GroupSpec, utf8: bool) -> Result<Self> {
        let mut group = if path.starts_with(b"/") { self.file.root()? } else { self.clone() };
        for name in components(path) {
            // Under one lock, so that threads that need the same group do not collide.
            let file = group.file.clone();
            if group.link(name)?.is_none() {
                // As in libhdf5, it keeps its links in the way that its parent does.
                let spec = &GroupSpec { header: spec.header, ..group.with_header(group::spec)? };
                group.edit(|header| match group::find(header, name)? {
                    Some(_) => Ok(()),
                    None => Place { group: group.clone(), name, utf8, vacant_at: u64::MAX }
                        .link_to(&file.create_group(spec)?),
                })?;
            }
            group = group.follow(name, &Access::default())?;
        }
        Ok(group)
    }

    /// Removes a link, and the object if that was its last.
    pub fn unlink(&self, path: &[u8]) -> Result<()> {
        let (parent, name) = split_last(path)?;
        let parent = self.follow(parent, &Access::default())?;
        parent.edit(|header| {
            let target = group::target(header, name)?.ok_or_else(|| missing(name))?;
            // An object that may not be changed keeps its link count, and so its link.
            if let Target::Hard(address) = target
                && let Err(error) = Header::open(header.scope.store.of(address))
                && error.kind() == crate::ErrorKind::Unsupported
            {
                return Err(error);
            }
            group::remove(header, name)?;
            parent.file.drop_links(if let Target::Hard(address) = target {
                vec![address]
            } else {
                Vec::new()
            })
        })
    }

    /// Counts a link that no group has, or takes one away.
    pub fn count_link(&self, is_added: bool) -> Result<()> {
        let file = &self.file;
        self.edit(|_| match is_added {
            true => file.add_link(self.address),
            false if file.is_orphan(self.address) => Err(invalid!("the object has no link left")),
            false => file.drop_links(vec![self.address]),
        })
    }

    /// Moves a link to `place`, whose absolute path is likely to be `route`.
    pub fn relink(&self, path: &[u8], place: Place, route: &[u8]) -> Result<()> {
        let (parent, name) = split_last(path)?;
        let parent = self.follow(parent, &Access::default())?;
        if !Arc::ptr_eq(&parent.file, &place.group.file) {
            return Err(invalid!("a link cannot move to another file"));
        }
        place.group.edit(|header| {
            let source = || Header::open(parent.file.store.of(parent.address));
            let target = group::target(&source()?, name)?.ok_or_else(|| missing(name))?;
            if let Target::Hard(address) = target
                && !parent.file.leads_around(route, (parent.address, name), place.group.address)
            {
                parent.file.check_not_inside(address, (parent.address, name), place.group.address)?;
            }
            place.take(header)?;
            if let Target::Hard(address) = target {
                parent.file.note_parent(address, place.group.address, place.name);
            }
            group::insert(header, Link { name: place.name, utf8: place.utf8, order: None, target })?;
            group::remove(&mut source()?, name)
        })
    }
}

impl OpenFile {
    /// Whether the hard links of `route` reach `destination` without the `avoided` one. That spares a search.
    fn leads_around(&self, route: &[u8], avoided: (Address, &[u8]), destination: Address) -> bool {
        let step =
            |at: Address, name: &[u8]| match group::target(&Header::open(self.store.of(at)).ok()?, name) {
                Ok(Some(Target::Hard(next))) if (at, name) != avoided => Some(next),
                _ => None,
            };
        let mut names = components(route);
        let mut visited = std::iter::successors(Some(self.root), |&at| step(at, names.next()?));
        // A move within a group changes nothing that leads to it.
        destination == avoided.0 || visited.any(|at| at == destination)
    }

    /// Moving a group's only link into the group's own subtree would cut all of it off.
    fn check_not_inside(
        &self,
        moved: Address,
        (from, name): (Address, &[u8]),
        destination: Address,
    ) -> Result<()> {
        if Header::open(self.store.of(moved))?.kind()? != ObjectKind::Group {
            return Ok(());
        }
        let reaches = |start: Address| {
            let (mut seen, mut todo) = (FxHashSet::from_iter([start]), vec![start]);
            while let Some(at) = todo.pop().filter(|_| !seen.contains(&destination)) {
                let header = Header::open(self.store.of(at))?;
                if header.kind()? == ObjectKind::Group {
                    group::for_each(&header, &mut |link| {
                        match link.target {
                            Target::Hard(to) if (at, &link.name[..]) != (from, name) && seen.insert(to) => {
                                todo.push(to)
                            }
                            _ => {}
                        }
                        Ok(())
                    })?;
                }
            }
            Ok::<_, crate::Error>(seen.contains(&destination))
        };
        if reaches(moved)? && !reaches(self.root)? {
            return Err(invalid!("{} cannot move into itself", quoted(name)));
        }
        Ok(())
    }
}

impl Place<'_> {
    /// Fails if another link has taken the name meanwhile. `header` is the group's, under the structure lock.
    fn take(&self, header: &Header) -> Result<()> {
        let is_untouched = self.group.file.new_links.fetch_add(1, Relaxed) == self.vacant_at;
        if is_untouched { Ok(()) } else { group::check_vacant(header, self.name) }
    }

    /// Adds a hard link to an object of the same file.
    pub fn link_to(&self, node: &Node) -> Result<()> {
        if !Arc::ptr_eq(&node.file, &self.group.file) {
            return Err(failure!(Link, BadValue, "a hard link cannot lead to another file"));
        }
        self.link(Target::Hard(node.address))
    }

    pub fn link(&self, target: Target) -> Result<()> {
        target.validate()?;
        self.group.edit(|header| {
            self.take(header)?;
            let counted = if let Target::Hard(address) = target { Some(address) } else { None };
            group::insert(header, Link { name: self.name, utf8: self.utf8, order: None, target })?;
            let (file, Some(address)) = (&self.group.file, counted) else { return Ok(()) };
            file.note_first_parent(address, self.group.address, self.name);
            file.add_link(address)
        })
    }
}
