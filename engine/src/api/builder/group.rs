//! Building a group.

use super::{Layered, Maybe};
use crate::plist::{CharEncoding, GroupCreate, GroupCreateBuilder, LinkCreate, LinkCreateBuilder};
use crate::{Group, Result};

#[derive(Clone)]
struct Options {
    create: Layered<GroupCreate, GroupCreateBuilder>,
    link: Layered<LinkCreate, LinkCreateBuilder>,
}

/// Makes a group with settings other than the defaults.
#[derive(Clone)]
pub struct GroupBuilder {
    parent: Group,
    options: Options,
}

impl GroupBuilder {
    /// A builder whose relative names start at `parent`.
    pub fn new(parent: &Group) -> Self {
        let options = Options { create: Layered::default(), link: Layered::creating_parents() };
        Self { parent: parent.clone(), options }
    }

    list_access!(
        options.create: GroupCreate, GroupCreateBuilder,
        [set_create_plist, set_gcpl], [create_plist, gcpl], [with_create_plist, with_gcpl]
    );

    forward! { gcpl -> GroupCreateBuilder: obj_track_times(track_times: bool); }

    link_options!();

    /// Makes the group. With `None` it has no name, and is deleted with its last handle unless it is
    /// [linked](Group::link_object).
    pub fn create<'n, T: Into<Maybe<&'n str>>>(&self, name: T) -> Result<Group> {
        let Options { create, link } = &self.options;
        let settings = create
            .changes
            .settings_over(create.base.as_ref())
            .map_err(self.parent.withdraw("create_group"))?;
        self.parent.make_group(name.into().map(str::as_bytes), &link.settings()?, &settings)
    }
}
