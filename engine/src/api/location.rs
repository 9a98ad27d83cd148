//! Anything that is in a file.

use std::fmt;
use std::ops::Deref;
use std::sync::Arc;

use super::call::call;
use super::iteration::text;
use super::site::{Role, Site, Trail};
use super::translate;
use crate::handle::Handle;
use crate::object::{GroupSpec, Header, HeaderSpec, ObjectKind, attribute};
use crate::open::{self, Collective, Node, OpenFile, Place};
use crate::plist::common::check_no_nul;
use crate::plist::list::ListSettings;
use crate::plist::{CharEncoding, DatasetAccess, link_create, object_copy};
use crate::plist::{LinkCreate, ObjectCopy};
use crate::ranks::Arguments;
use crate::{File, LocationInfo, LocationToken, LocationType, Object, PropertyList, Result};

/// A file, group, dataset, committed datatype or attribute. Each of those dereferences to this.
#[derive(Clone)]
pub struct Location(pub(super) Handle<Site>);

impl Location {
    pub(super) fn new(node: Node, trail: Trail, role: Role) -> Self {
        Self(Handle::new(Site::new(node, trail, role)))
    }

    /// A handle to the object itself.
    pub(super) fn of_node(node: Node, trail: Trail, access: Option<DatasetAccess>) -> Result<Self> {
        let role = match node.kind {
            ObjectKind::Dataset => Role::Dataset { ty: Arc::clone(&node.dataset()?.ty), access },
            ObjectKind::Group | ObjectKind::Datatype => Role::Object,
        };
        Ok(Self::new(node, trail, role))
    }

    pub(super) fn site(&self) -> &Site {
        &self.0
    }

    pub(super) fn node(&self) -> &Node {
        &self.0.node
    }

    /// Runs `call` under the limits of this object's file.
    #[inline]
    pub(super) fn enforcing<R>(&self, call: impl FnOnce() -> R) -> R {
        self.0.file().store.limits().enforce(call)
    }

    /// Runs a public call on this object.
    #[inline]
    pub(super) fn call<R>(&self, name: &'static str, body: impl FnOnce() -> Result<R>) -> Result<R> {
        let mut timed = self.0.timed(name);
        call(name, || self.0.describe(None), || self.enforcing(body))
            .inspect_err(|error| error.trace(&mut timed))
    }

    /// Runs a public call on what `path` leads to from this object.
    #[inline]
    pub(super) fn call_at<R>(
        &self,
        name: &'static str,
        path: &[u8],
        body: impl FnOnce() -> Result<R>,
    ) -> Result<R> {
        let mut timed = self.0.timed(name);
        call(
            name,
            || self.0.describe(Some(path)),
            || check_no_nul(path, "the name").and_then(|()| self.enforcing(body)),
        )
        .inspect_err(|error| error.trace(&mut timed))
    }

    /// Runs a public call that changes the structure of this object, or of what `path` leads to from it. All ranks
    /// of a parallel file must make it, with the same `arguments`.
    #[inline]
    pub(super) fn change<R>(
        &self,
        name: &'static str,
        path: Option<&[u8]>,
        arguments: &dyn Fn(&mut Arguments),
        body: impl FnOnce() -> Result<R>,
    ) -> Result<R> {
        let all = |all: &mut Arguments| {
            self.0.add_to(all);
            path.inspect(|path| _ = all.add_name("name", path));
            arguments(all);
        };
        let checked =
            || path.map_or(Ok(()), |path| check_no_nul(path, "the name")).and_then(|()| self.enforcing(body));
        let mut timed = self.0.timed(name);
        call(name, || self.0.describe(path), || self.0.file().together(Collective::new(name, &all), checked))
            .inspect_err(|error| error.trace(&mut timed))
    }

    /// Gives up the public call `name` before it has begun. In a parallel file, all ranks then fail.
    pub(super) fn withdraw(&self, name: &'static str) -> impl FnOnce(crate::Error) -> crate::Error {
        move |error| self.0.file().withdraw(name, error)
    }

    pub(super) fn find(&self, path: &[u8]) -> Result<Node> {
        self.node().open(path, &self.0.session().dataset_access).map(|found| found.node)
    }

    /// Finds the vacant name `path`, creating its parents if `link` says so.
    pub(super) fn place<'a>(&self, path: &'a [u8], link: &link_create::Settings) -> Result<Place<'a>> {
        let header = HeaderSpec { track_times: true, ..HeaderSpec::default() };
        let parents = link.create_intermediate_group.then(|| GroupSpec { header, ..GroupSpec::default() });
        self.node().place(path, parents.as_ref(), link.char_encoding == CharEncoding::Utf8)
    }

    /// The path by which the object was opened, from the last external link on; after that has been moved or unlinked,
    /// another that leads to it; and if none does, nothing. An attribute's location has its object's path.
    pub fn name(&self) -> String {
        text(self.name_bytes())
    }

    /// The same, as stored.
    pub fn name_bytes(&self) -> Vec<u8> {
        self.call("name", || self.0.current_path()).unwrap_or_default()
    }

    /// The name with which the object's file was opened.
    pub fn filename(&self) -> String {
        self.0.file().path.to_string_lossy().into_owned()
    }

    /// The folder that the object's file was in when it was opened, for which `${ORIGIN}` stands in a prefix.
    pub fn folder(&self) -> Option<&std::path::Path> {
        self.0.file().folder.as_deref()
    }

    /// A new handle to the object's file.
    pub fn file(&self) -> Result<File> {
        self.call("file", || File::of(self.0.file(), self.opening()))
    }

    /// The object's comment, if it has one.
    pub fn comment(&self) -> Option<String> {
        self.comment_bytes().ok()?.map(text)
    }

    /// The object's comment as it is stored, which need not be UTF-8.
    pub fn comment_bytes(&self) -> Result<Option<Vec<u8>>> {
        Ok(self.call("comment", || self.node().comment())?.filter(|comment| !comment.is_empty()))
    }

    /// Sets the object's comment, or removes it if `comment` is empty.
    pub fn set_comment_bytes(&self, comment: &[u8]) -> Result<()> {
        self.change("set_comment", None, &|arguments| _ = arguments.add_name("comment", comment), || {
            check_no_nul(comment, "the comment")?;
            self.node().set_comment(Some(comment).filter(|comment| !comment.is_empty()))
        })
    }

    /// Gives the object a comment.
    #[deprecated(note = "attributes do the same, and more tools show them")]
    pub fn set_comment(&self, comment: &str) -> Result<()> {
        self.set_comment_bytes(comment.as_bytes())
    }

    /// Removes the object's comment.
    #[deprecated(note = "attributes do the same, and more tools show them")]
    pub fn clear_comment(&self) -> Result<()> {
        self.change("clear_comment", None, &|_| (), || self.node().set_comment(None))
    }

    /// The object's identity, counts and times.
    pub fn loc_info(&self) -> Result<LocationInfo> {
        self.call("loc_info", || self.node().with_header(|header| info(self.0.file(), header)))
    }

    /// The object's kind.
    pub fn loc_type(&self) -> Result<LocationType> {
        Ok(translate::location_type(self.node().kind))
    }

    /// [`loc_info`](Self::loc_info) of what `name` leads to.
    pub fn loc_info_by_name(&self, name: &str) -> Result<LocationInfo> {
        self.call_at("loc_info_by_name", name.as_bytes(), || {
            self.node().with_header_at(name.as_bytes(), info)
        })
    }

    /// [`loc_type`](Self::loc_type) of what `name` leads to.
    pub fn loc_type_by_name(&self, name: &str) -> Result<LocationType> {
        let kind = || self.node().with_header_at(name.as_bytes(), |_, header| header.kind());
        self.call_at("loc_type_by_name", name.as_bytes(), kind).map(translate::location_type)
    }

    /// Opens the object of this file that `token` identifies.
    pub fn open_by_token(&self, token: LocationToken) -> Result<Self> {
        self.call("open_by_token", || {
            Self::of_node(
                self.0.file().referenced(token.0, &self.0.session().dataset_access)?,
                self.nameless(),
                None,
            )
        })
    }

    /// Copies the object, and all that is under it, to `dst_name` from `dst_loc`, which may be in another file.
    pub fn copy_to(&self, dst_loc: &Self, dst_name: &str) -> Result<()> {
        self.copy_to_with_props(dst_loc, dst_name, None, None)
    }

    /// The same with an [`ObjectCopy`](crate::plist::ObjectCopy) and a [`LinkCreate`](crate::plist::LinkCreate).
    pub fn copy_to_with_props(
        &self,
        dst_loc: &Self,
        dst_name: &str,
        ocpypl: Option<&PropertyList>,
        lcpl: Option<&PropertyList>,
    ) -> Result<()> {
        self.copy_as(dst_loc, dst_name.as_bytes(), || Ok((settings_of(ocpypl)?, settings_of(lcpl)?)))
    }

    /// The same with typed lists, and a name that need not be UTF-8.
    pub fn copy_with(&self, to: &Self, name: &[u8], copy: &ObjectCopy, link: &LinkCreate) -> Result<()> {
        self.copy_as(to, name, || Ok((copy.settings().clone(), link.settings().clone())))
    }

    fn copy_as(
        &self,
        dst_loc: &Self,
        dst_name: &[u8],
        lists: impl FnOnce() -> Result<(object_copy::Settings, link_create::Settings)>,
    ) -> Result<()> {
        let (from, to) = (&self.0.file().store, dst_loc.0.file());
        // Only rank 0's copy is stored, so the others must have the same original.
        let is_common = from.writers().share_elements()
            || (!from.is_writable() && !from.is_in_memory() && self.0.session().has_path());
        let lists = match is_common || to.store.writers().may_act_alone() {
            true => lists(),
            false => Err(unsupported!(
                "a copy into a parallel file must come from one, or from a file on disk that is open read-only"
            )),
        };
        let (copy, link): (object_copy::Settings, _) =
            lists.map_err(|error| to.withdraw("copy_to", error))?;
        let subject =
            || format!("copying {} to {}", self.0.describe(None), dst_loc.0.describe(Some(dst_name)));
        let mut timed = self.0.timed("copy_to");
        let arguments = |arguments: &mut Arguments| {
            self.0.add_to(arguments.add_name("from", from.home().as_deref().unwrap_or_default()));
            dst_loc.0.add_to(arguments.add_name("to", dst_name));
            arguments.add_settings("copy list", &copy).add_settings("link list", &link);
        };
        let place = || dst_loc.place(dst_name, &link);
        let run = || self.enforcing(|| open::copy(self.node(), dst_loc.node(), place, copy.clone()));
        call("copy_to", subject, || dst_loc.0.file().together(Collective::new("copy_to", &arguments), run))
            .inspect_err(|error| error.trace(&mut timed))
    }
}

fn settings_of<S: ListSettings + Clone + Default>(list: Option<&PropertyList>) -> Result<S> {
    let Some(list) = list else { return Ok(S::default()) };
    list.settings().cloned().ok_or_else(|| rejected!("{list:?} is not of the class {}", S::default().class()))
}

pub(super) fn info(file: &OpenFile, header: &Header) -> Result<LocationInfo> {
    let [atime, mtime, ctime, btime] = header.times().unwrap_or_default().map(i64::from);
    Ok(LocationInfo {
        fileno: file.session.number,
        token: LocationToken(header.scope.owner),
        loc_type: translate::location_type(header.kind()?),
        num_links: file.link_count(header)? as usize,
        atime,
        mtime,
        ctime,
        btime,
        num_attrs: attribute::count(header)? as usize,
    })
}

impl Deref for Location {
    type Target = Object;

    fn deref(&self) -> &Object {
        self.0.object()
    }
}

impl fmt::Debug for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.debug(f, "location", || Some(format!("\"{}\"", self.name())))
    }
}
