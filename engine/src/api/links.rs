//! A group's links: making, moving, removing and listing them.

use super::info::encoding;
use super::iteration::text;
use super::positions::Positioned;
use crate::format::link::{self, Target};
use crate::format::message::MessageType;
use crate::object::{Header, Ordered, group};
use crate::open::{Need, OpenFile};
use crate::plist::common::check_no_nul;
use crate::plist::{LinkCreate, link_create};
use crate::ranks::Arguments;
use crate::store::Named;
use crate::{
    Group, IndexType, IterationCursor, IterationOrder, Link, LinkInfo, LinkTarget, LinkType, Location,
    LocationToken, Result,
};

impl From<link::Link> for Link {
    fn from(link: link::Link) -> Self {
        let (link_type, target) = match link.target {
            Target::Hard(address) => (LinkType::Hard, LinkTarget::Hard(LocationToken(address))),
            Target::Soft(path) => (LinkType::Soft, LinkTarget::Soft(path)),
            Target::External { file, path } => (LinkType::External, LinkTarget::External { file, path }),
            Target::User { class, data } => (LinkType::External, LinkTarget::UserDefined { class, data }),
        };
        let info = LinkInfo {
            link_type,
            creation_order: link.order.map(|order| order as i64),
            char_encoding: encoding(link.utf8),
            #[cfg(all(feature = "metno-0-14", not(feature = "metno-0-15")))]
            is_utf8: link.utf8,
        };
        Self { name: link.name, info, target }
    }
}

impl Named for Link {
    fn name(&self) -> &[u8] {
        &self.name
    }
}

fn trace_name(header: &Header, link: &link::Link) {
    if let Target::Hard(object) = link.target {
        header.scope.probe().listed(header.scope.owner.0, &link.name, object.0);
    }
}

impl Positioned for Link {
    const ITEMS: MessageType = MessageType::LINK;
    const CALL: &'static str = "links";

    fn one(header: &Header, cursor: IterationCursor, spent: u64) -> Result<Option<(Self, u64)>> {
        let found = group::link_at(header, cursor.sorting(), cursor.position(), spent)?;
        Ok(found.inspect(|(link, _)| trace_name(header, link)).map(|(link, fetches)| (link.into(), fetches)))
    }

    fn all(file: Option<&OpenFile>, header: &Header, cursor: IterationCursor) -> Result<Vec<Self>> {
        let (sorting, mut links) = (cursor.sorting(), Vec::new());
        if sorting.by_creation && group::spec(header)?.link_order == Ordered::No {
            return Err(failure!(SymbolTable, NotFound, "the group does not track creation order"));
        }
        file.map_or(Ok(()), |file| file.foresee(Need::Links, header.scope.owner))?;
        group::for_each(header, &mut |link| {
            trace_name(header, &link);
            links.push(link);
            Ok(())
        })?;
        group::sort(header, sorting, &mut links)?;
        if let Some(file) = file {
            group::listed(header, &links);
            file.listed(header.scope.owner, sorting, &links);
        }
        Ok(links.into_iter().map(Link::from).collect())
    }
}

/// Changing links.
impl Group {
    /// Makes `link_name` lead to the path `target`, which need not exist. Missing parents are created.
    pub fn link_soft(&self, target: &str, link_name: &str) -> Result<()> {
        self.add_link(
            link_name.as_bytes(),
            Target::Soft(target.into()),
            &link_create::Settings::with_parents(),
        )
    }

    /// Makes `link_name` lead to the path `target` in another file.
    pub fn link_external(&self, target_file_name: &str, target: &str, link_name: &str) -> Result<()> {
        let target = Target::External { file: target_file_name.into(), path: target.into() };
        self.add_link(link_name.as_bytes(), target, &Default::default())
    }

    /// Gives the object at `target` the further name `link_name`.
    pub fn link_hard(&self, target: &str, link_name: &str) -> Result<()> {
        self.add_hard_link(
            &self.object(target).map_err(self.withdraw("link_hard"))?,
            link_name.as_bytes(),
            &Default::default(),
        )
    }

    /// Gives an open object of this file a name, which need not be UTF-8.
    pub fn link_object(&self, object: &Location, name: impl AsRef<[u8]>, list: &LinkCreate) -> Result<()> {
        self.add_hard_link(object, name.as_ref(), list.settings())
    }

    /// Makes a link of any kind, with a name that need not be UTF-8.
    pub fn create_link(&self, name: impl AsRef<[u8]>, target: &LinkTarget, list: &LinkCreate) -> Result<()> {
        let target = match target.clone() {
            LinkTarget::Hard(token) => {
                return self.link_object(
                    &self.open_by_token(token).map_err(self.withdraw("link_hard"))?,
                    name,
                    list,
                );
            }
            LinkTarget::Soft(path) => Target::Soft(path),
            LinkTarget::External { file, path } => Target::External { file, path },
            LinkTarget::UserDefined { class, data } => Target::User { class, data },
        };
        self.add_link(name.as_ref(), target, list.settings())
    }

    fn add_link(&self, name: &[u8], target: Target, link: &link_create::Settings) -> Result<()> {
        let arguments = |arguments: &mut Arguments| link.add_to(arguments.add_debug("target", &target));
        self.change("create_link", Some(name), &arguments, || {
            target.validate()?;
            self.site().file().call(|| self.place(name, link)?.link(target.clone()))
        })
    }

    fn add_hard_link(&self, object: &Location, name: &[u8], link: &link_create::Settings) -> Result<()> {
        let arguments = |arguments: &mut Arguments| {
            object.site().add_to(arguments);
            link.add_to(arguments);
        };
        self.change("link_hard", Some(name), &arguments, || {
            self.site().file().call(|| self.place(name, link)?.link_to(object.node()))?;
            // An object that was created without a name gets its first here.
            let (probe, address) = (self.site().file().store.probe(), object.node().address.0);
            match name.starts_with(b"/") {
                true => probe.reached(address, name),
                false => probe.listed(self.node().address.0, name, address),
            }
            Ok(())
        })
    }

    /// Moves the link `name` to `path`.
    pub fn relink(&self, name: &str, path: &str) -> Result<()> {
        self.move_by(name.as_bytes(), self, path.as_bytes(), &link_create::Settings::default())
    }

    /// Moves the link `name` to `path` from the group `to`. Neither name need be UTF-8.
    pub fn move_link(&self, name: &[u8], to: &Self, path: &[u8], list: &LinkCreate) -> Result<()> {
        self.move_by(name, to, path, list.settings())
    }

    fn move_by(&self, name: &[u8], to: &Self, path: &[u8], link: &link_create::Settings) -> Result<()> {
        let arguments = |arguments: &mut Arguments| {
            to.site().add_to(arguments.add_name("to", path));
            link.add_to(arguments);
        };
        self.change("relink", Some(name), &arguments, || {
            check_no_nul(path, "the name")?;
            let route = to.site().likely_path_to(path);
            let moved = || self.node().relink(name, to.place(path, link)?, &route);
            self.site().file().call(moved).inspect(|()| self.site().note_move(name, &route))
        })
    }

    /// Removes a link. An object is deleted when its last hard link and its last handle are gone.
    pub fn unlink(&self, name: &str) -> Result<()> {
        self.unlink_bytes(name.as_bytes())
    }

    /// The same with a name that need not be UTF-8.
    pub fn unlink_bytes(&self, name: &[u8]) -> Result<()> {
        self.change("unlink", Some(name), &|_| (), || {
            self.node().unlink(name).inspect(|()| _ = self.site().session().moves.link_removed())
        })
    }
}

/// Reading links. An iteration visits the links as they were at its start, so its callback may change them.
impl Group {
    /// Whether there is a link at `name`, wherever it leads.
    pub fn link_exists(&self, name: &str) -> bool {
        // As in libhdf5, the root counts as linked but a group's own "." does not.
        name.rsplit('/').next() != Some(".")
            && matches!(
                self.call_at("link_exists", name.as_bytes(), || self.node().link(name.as_bytes())),
                Ok(Some(_))
            )
    }

    /// The kind and marks of the link at `name`.
    pub fn link_info(&self, name: &str) -> Result<LinkInfo> {
        Ok(self.link(name)?.info)
    }

    /// All that is stored of the link at `name`, which need not be UTF-8. The link is not followed.
    pub fn link(&self, name: impl AsRef<[u8]>) -> Result<Link> {
        let name = name.as_ref();
        self.call_at("link", name, || {
            self.node().link(name)?.map(Link::from).ok_or_else(|| not_found!("there is no such link"))
        })
    }

    /// The same with `None` if there is no such link, which is quicker than an error.
    pub fn optional_link(&self, name: impl AsRef<[u8]>) -> Result<Option<Link>> {
        let name = name.as_ref();
        self.call_at("link", name, || Ok(self.node().link(name)?.map(Link::from)))
    }

    /// Where the file is that an external link of this group names, with `prefix` as one more place to look.
    pub fn locate_linked_file(&self, name: &[u8], prefix: &[u8]) -> Result<std::path::PathBuf> {
        self.call("locate_linked_file", || self.site().file().locate_linked(name, prefix))
    }

    /// All that is stored of every link.
    pub fn stored_links(&self, index_type: IndexType, iteration_order: IterationOrder) -> Result<Vec<Link>> {
        let (file, order) = (self.site().file(), IterationCursor::start(index_type, iteration_order));
        self.call("links", || self.node().with_header(|header| Link::all(Some(file), header, order)))
    }

    /// Every link's name, kind and marks.
    pub fn links(
        &self,
        index_type: IndexType,
        iteration_order: IterationOrder,
    ) -> Result<Vec<(String, LinkInfo)>> {
        let links = self.stored_links(index_type, iteration_order)?;
        Ok(links.into_iter().map(|link| (text(link.name), link.info)).collect())
    }

    /// Every link's name, in the [order of storage](IterationOrder::Native).
    pub fn member_names(&self) -> Result<Vec<String>> {
        self.member_names_by(IndexType::Name, IterationOrder::Native)
    }

    /// Every link's name.
    pub fn member_names_by(
        &self,
        index_type: IndexType,
        iteration_order: IterationOrder,
    ) -> Result<Vec<String>> {
        Ok(self.stored_links(index_type, iteration_order)?.into_iter().map(|link| text(link.name)).collect())
    }

    /// Calls `op` with each link, until it fails.
    #[cfg(not(all(feature = "metno-0-14", not(feature = "metno-0-15"))))]
    pub fn iter_visit<F>(
        &self,
        index_type: IndexType,
        iteration_order: IterationOrder,
        mut op: F,
    ) -> Result<()>
    where
        F: FnMut(&str, LinkInfo) -> Result<()>,
    {
        self.links(index_type, iteration_order)?.into_iter().try_for_each(|(name, info)| op(&name, info))
    }

    /// [`iter_visit`](Self::iter_visit) in the order of storage.
    #[cfg(not(all(feature = "metno-0-14", not(feature = "metno-0-15"))))]
    pub fn iter_visit_default<F>(&self, op: F) -> Result<()>
    where
        F: FnMut(&str, LinkInfo) -> Result<()>,
    {
        self.iter_visit(IndexType::Name, IterationOrder::Native, op)
    }

    /// Calls `op` with each link until it returns something, and returns that.
    pub fn find_link<B, F>(
        &self,
        index_type: IndexType,
        iteration_order: IterationOrder,
        op: F,
    ) -> Result<Option<B>>
    where
        F: FnMut(&str, LinkInfo) -> Result<Option<B>>,
    {
        Ok(self
            .iter_visit_from(IterationCursor::start(index_type, iteration_order), op)?
            .map(|found| found.0))
    }

    /// The same from `cursor`. It also returns the cursor after the link that stopped it.
    pub fn iter_visit_from<B, F>(
        &self,
        mut cursor: IterationCursor,
        mut op: F,
    ) -> Result<Option<(B, IterationCursor)>>
    where
        F: FnMut(&str, LinkInfo) -> Result<Option<B>>,
    {
        let mut links = self.link_reader(cursor)?;
        while let Some(link) = links.next_link()? {
            cursor = cursor.skip(1);
            if let Some(found) = op(&String::from_utf8_lossy(&link.name), link.info)? {
                return Ok(Some((found, cursor)));
            }
        }
        Ok(None)
    }
}

impl link_create::Settings {
    pub(super) fn add_to(&self, arguments: &mut Arguments) {
        let is_utf8 = self.char_encoding == crate::plist::CharEncoding::Utf8;
        arguments.add("creates parents, UTF-8 name", &(self.create_intermediate_group, is_utf8));
    }
}
