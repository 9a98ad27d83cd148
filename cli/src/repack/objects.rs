//! Copies the objects of a file and the links between them.
//!
//! Values that hold references wait for a second pass, when every target has its copy.

use std::collections::HashMap;

use h5glass::datatype::TypeClass;
use h5glass::plist::dataset_create::FillValue;
use h5glass::plist::{GroupCreateBuilder, LinkCreate};
use h5glass::values::{Reference, Values};
use h5glass::{
    Attribute, CommittedDatatype, Dataset, Datatype, File, Group, IndexType, LinkTarget, Location,
    LocationToken,
};

use super::filter::Choice;
use super::storage::{self, Transfer};
use crate::progress::Progress;
use crate::report::{About, Report, Result};
use crate::text::{Quoted, listed};
use crate::walk::{self, Entry, Found, NamedAttribute, Node, Targets, Walk};

/// How many datasets may wait on one another because each one's fill value refers to the next.
const MAX_FILL_CHAIN: usize = 16;

/// What is left to do for an object once its copy exists.
struct Contents {
    path: String,
    original: LocationToken,
    transfer: Option<Transfer>,
}

pub struct Repack<'a> {
    source: &'a File,
    copy: &'a File,
    filters: &'a [Choice],
    flattens: bool,
    /// A dataset that still names another file by a relative path.
    names_by_place: Option<String>,
    pub(super) report: &'a mut Report,
    pub(super) progress: Progress,
    /// From each original to its copy.
    copies: HashMap<LocationToken, LocationToken>,
    /// Copies that were needed before the walk came to them. They live only while they are open.
    early: Vec<Node>,
    waiting: Vec<Contents>,
    fill_chain: Vec<LocationToken>,
    targets: Option<Targets>,
}

impl<'a> Repack<'a> {
    pub fn new(
        source: &'a File,
        copy: &'a File,
        filters: &'a [Choice],
        flattens: bool,
        report: &'a mut Report,
    ) -> Self {
        let (copies, early, waiting, fill_chain, targets) = Default::default();
        Self {
            source,
            copy,
            filters,
            flattens,
            names_by_place: None,
            report,
            progress: Progress::new(true),
            copies,
            early,
            waiting,
            fill_chain,
            targets,
        }
    }

    /// Returns the path of a dataset that still names another file by a relative path, if one does.
    pub fn run(mut self) -> Result<Option<String>> {
        let walk = Walk::from(self.source, "/")?.in_creation_order();
        self.targets = Some(walk.targets());
        for entry in walk {
            self.progress.show(&entry.path, 0, 1);
            self.copy_entry(entry)?;
        }
        while let Some(contents) = self.waiting.pop() {
            let original = Node::new(&self.source.open_by_token(contents.original)?)?;
            let copy = Node::new(&self.copy.open_by_token(self.copies[&contents.original])?)?;
            self.fill(&contents.path, &original, &copy, contents.transfer)?;
        }
        Ok(self.names_by_place)
    }

    fn copy_entry(&mut self, Entry { path, found, reached_by }: Entry) -> Result {
        let Some((parent, link)) = reached_by else {
            let Found::Unreadable(error) = found else {
                let (original, copy) = (token(self.source)?, token(self.copy)?);
                self.copies.insert(original, copy);
                self.waiting.push(Contents { path, original, transfer: None });
                return Ok(());
            };
            return Err(error).about("the root group");
        };
        let parent = self.copy.open_by_token(self.copies[&parent])?.as_group()?;
        let settings = LinkCreate::build().char_encoding(link.info.char_encoding).finish()?;
        match (found, &link.target) {
            (Found::Unreadable(error), _) => {
                self.report.unreadable(&path, error);
                Ok(())
            }
            (Found::Object(original), LinkTarget::Hard(token)) if !self.copies.contains_key(token) => {
                let (copy, transfer) = self.create(&path, &original)?;
                parent.link_object(copy.location(), &link.name, &settings).about(&path)?;
                if !holds_references(&original) {
                    return self.fill(&path, &original, &copy, transfer);
                }
                self.waiting.push(Contents { path, original: *token, transfer });
                Ok(())
            }
            (_, LinkTarget::Hard(token)) => parent
                .link_object(&self.copy.open_by_token(self.copies[token])?, &link.name, &settings)
                .about(path),
            (_, target) => parent.create_link(&link.name, target, &settings).about(path),
        }
    }

    /// Makes an empty copy, with no link to it yet.
    fn create(&mut self, path: &str, original: &Node) -> Result<(Node, Option<Transfer>)> {
        let (copy, transfer) = match original {
            Node::Group(group) => (Node::Group(self.create_group(group).about(path)?), None),
            Node::Datatype(committed) => (
                Node::Datatype(self.copy.commit_datatype_anonymous(committed.as_datatype()).about(path)?),
                None,
            ),
            Node::Dataset(dataset) => {
                let (copy, transfer) = self.create_dataset(path, dataset)?;
                (Node::Dataset(copy), Some(transfer))
            }
        };
        self.copies.insert(token(original.location())?, token(copy.location())?);
        Ok((copy, transfer))
    }

    fn create_group(&self, original: &Group) -> h5glass::Result<Group> {
        let settings = GroupCreateBuilder::from_plist(&original.gcpl()?)?.obj_track_times(false).finish()?;
        self.copy.create_group_builder().set_gcpl(&settings).create(None)
    }

    fn create_dataset(&mut self, path: &str, original: &Dataset) -> Result<(Dataset, Transfer)> {
        let datatype = self.datatype_for(path, original.dtype()?)?;
        let (mut settings, transfer) = storage::plan(original, self.filters, self.flattens).about(path)?;
        let old = original.dcpl()?;
        let is_relative = |name: &&[u8]| *name != b"." && !name.starts_with(b"/");
        if transfer == Transfer::Nothing && old.named_files().iter().any(is_relative) {
            self.names_by_place.get_or_insert_with(|| path.into());
        }
        if datatype.contains(TypeClass::Reference)
            && old.fill_value_defined() == FillValue::UserDefined
            && let Some(mut fill) = old.fill_values(&datatype).about(path)?
        {
            self.fill_chain.push(token(original)?);
            self.create_targets(path, &mut fill)?;
            self.fill_chain.pop();
            self.retarget(&mut fill);
            settings.fill_values(&fill);
        }
        let extents = original.space()?.extents()?;
        let copy = settings.finish().and_then(|settings| match transfer {
            Transfer::Values | Transfer::Nothing => {
                self.copy.create_dataset_exact(&datatype, extents, &settings)
            }
            _ => self.copy.create_dataset_for_chunks(&datatype, extents, &settings),
        });
        Ok((copy.about(path)?, transfer))
    }

    /// Copies an object that something needs before the walk has come to it, if the walk ever does.
    fn create_early(&mut self, path: &str, original: &Node) -> Result {
        let token = token(original.location())?;
        if !self.copies.contains_key(&token) {
            let (copy, transfer) = self.create(path, original)?;
            self.early.push(copy);
            self.waiting.push(Contents { path: path.into(), original: token, transfer });
        }
        Ok(())
    }

    /// The same type, or the copy of a committed one.
    fn datatype_for(&mut self, path: &str, datatype: Datatype) -> Result<Datatype> {
        if !datatype.is_committed() {
            return Ok(datatype);
        }
        let original = CommittedDatatype::try_from(datatype)?;
        let token = token(&original)?;
        self.create_early(&format!("the datatype of {path}"), &Node::Datatype(original))?;
        Ok(self.copy.open_by_token(self.copies[&token])?.as_datatype()?)
    }

    /// A fill value is set when its dataset is made, so its references cannot wait.
    fn create_targets(&mut self, path: &str, fill: &mut Values) -> Result {
        let mut references = Vec::new();
        fill.update_references(|reference| references.extend(reference.clone()));
        for reference in references {
            let found = self.targets.as_mut().and_then(|targets| targets.find(&reference));
            let Some(target) = found.map(|(target, _)| target.to_owned()) else { continue };
            if self.fill_chain.contains(&reference.token()) || self.fill_chain.len() > MAX_FILL_CHAIN {
                self.report.unreadable(path, "its fill value refers back to it, and is left unset");
            } else {
                self.create_early(&target, &Node::new(&self.source.open_by_token(reference.token())?)?)?;
            }
        }
        Ok(())
    }

    /// Points each reference at its target's copy. One into another file stays; one that dangles is unset.
    pub(super) fn retarget(&self, values: &mut Values) {
        let moved = |reference: Reference| match reference.file() {
            Some(_) => Some(reference),
            None => self.copies.get(&reference.token()).map(|&copy| reference.with_token(copy)),
        };
        values.update_references(|slot| *slot = slot.take().and_then(moved));
    }

    /// Copies an object's comment, attributes and values.
    fn fill(&mut self, path: &str, original: &Node, copy: &Node, transfer: Option<Transfer>) -> Result {
        if let Some(comment) = original.location().comment_bytes().about(path)? {
            copy.location().set_comment_bytes(&comment).about(path)?;
        }
        let attributes = walk::attributes_by(original.location(), IndexType::CreationOrder)
            .or_else(|_untracked| walk::attributes(original.location()));
        let mut attributes = self.report.readable(path, attributes).unwrap_or_default();
        if !attributes.is_empty() && !walk::counts_attributes(original.location()) {
            let names = listed(attributes.drain(..).map(|(name, _)| Quoted(&name).to_string()));
            self.report.unreadable(
                path,
                format_args!("attributes that the object's header does not count are left out: {names}"),
            );
        }
        for (name, attribute) in attributes {
            if let Some(attribute) = self.report.readable(path, attribute) {
                self.copy_attribute(path, &name, &attribute, copy.location())?;
            }
        }
        match (original, copy, transfer) {
            (Node::Dataset(original), Node::Dataset(copy), Some(transfer)) => {
                self.copy_data(path, original, copy, transfer)
            }
            _ => Ok(()),
        }
    }

    fn copy_attribute(&mut self, path: &str, name: &[u8], original: &Attribute, owner: &Location) -> Result {
        let datatype = self.datatype_for(path, original.dtype()?)?;
        let builder =
            owner.new_attr_builder().empty_as(datatype).char_encoding(original.acpl()?.char_encoding());
        let copy = builder.shape(original.space()?.extents()?).create_bytes(name).about(path)?;
        match self.report.readable(path, original.read_values(..)) {
            Some(mut values) if !values.is_empty() => {
                self.retarget(&mut values);
                copy.write_values(&values, ..).about(path)
            }
            _ => Ok(()),
        }
    }
}

fn token(location: &Location) -> h5glass::Result<LocationToken> {
    Ok(location.loc_info()?.token)
}

/// Whether an object or one of its attributes does. All of it then waits, which keeps the attributes in order.
fn holds_references(node: &Node) -> bool {
    let refers =
        |datatype: h5glass::Result<Datatype>| datatype.is_ok_and(|ty| ty.contains(TypeClass::Reference));
    let attribute_refers =
        |(_, attribute): NamedAttribute| refers(attribute.and_then(|attribute| attribute.dtype()));
    matches!(node, Node::Dataset(dataset) if refers(dataset.dtype()))
        || walk::attributes(node.location()).is_ok_and(|all| all.into_iter().any(attribute_refers))
}
