//! Groups, committed types and links.

use h5glass::plist::LinkCreate;
use h5glass::plist::group_create::{AttrCreationOrder, LinkCreationOrder, LinkPhaseChange};
use h5glass::{Group, Location, Result};

use super::{Features, Maker};

impl Maker<'_, '_> {
    pub(super) fn add_group(&mut self, parent: &Group, name: &str) -> Result<Group> {
        let mut builder = parent.create_group_builder();
        let list = builder.gcpl().obj_track_times(false);
        if self.sometimes(Features::FORMAT_V18, 2) {
            let max_compact = self.dice.within(0..=2) as u32;
            list.link_phase_change(LinkPhaseChange { max_compact, min_dense: max_compact });
            list.attr_phase_change(max_compact, max_compact);
            if self.dice.one_in(2) {
                list.link_creation_order(
                    self.dice.pick(&[LinkCreationOrder::Indexed, LinkCreationOrder::Tracked]),
                );
                list.attr_creation_order(AttrCreationOrder::Indexed);
            }
            if self.sometimes(Features::FILTERS, 4) {
                list.deflate(4);
            }
        }
        let group = builder.create(name)?;
        self.groups.push(group.clone());
        Ok(group)
    }

    pub(super) fn add_committed_type(&mut self, parent: &Group, name: &str) -> Result<Location> {
        let datatype = self.plain_type(0)?;
        // One that is committed under a name records the time.
        let committed = parent.commit_datatype_anonymous(&datatype)?;
        parent.link_object(&committed, name, &LinkCreate::try_new()?)?;
        self.committed.push(committed.as_datatype().clone());
        parent.object(name)
    }

    pub(super) fn add_links(&mut self) -> Result<()> {
        if !self.has(Features::LINKS) && !self.has(Features::OTHER_FILES) {
            return Ok(());
        }
        let crowded = self.sometimes(Features::CROWDS, 12);
        let count = if crowded { self.dice.within(12..=150) } else { self.dice.pick(&[0, 0, 1, 2, 4, 10]) };
        let (home, mut names) = (self.dice.pick(&self.groups), Vec::new());
        for _ in 0..count {
            let name = self.name();
            let target = self.some_object()?.name();
            match self.dice.within(0..=5) {
                kind if self.has(Features::OTHER_FILES) && (kind == 5 || !self.has(Features::LINKS)) => {
                    home.link_external("elsewhere.h5", &target, &name)?;
                }
                0 | 1 => home.link_soft(&target, &name)?,
                2 => home.link_soft(self.dice.pick(&["nowhere", &name]), &name)?,
                _ => home.link_hard(&target, &name)?,
            }
            names.push(name);
        }
        if self.sometimes(Features::EDITS, 3) {
            names.iter().step_by(self.dice.within(1..=3)).try_for_each(|name| home.unlink(name))?;
        }
        Ok(())
    }

    pub(super) fn some_object(&mut self) -> Result<Location> {
        let index = self.dice.within(0..=self.groups.len() + self.datasets.len() - 1);
        match self.datasets.get(index) {
            Some(dataset) => dataset.as_location(),
            None => self.groups[index - self.datasets.len()].as_location(),
        }
    }
}
