//! Copies the objects of a file and the links between them.
//!
//! Values that hold references wait for a second pass, when every target has its copy.

use std::collections::HashMap;
use std::fs;
use std::path::Path;

use h5glass::datatype::TypeClass;
use h5glass::plist::dataset_create::FillValue;
use h5glass::plist::{GroupCreateBuilder, LinkCreate};
use h5glass::values::{Reference, Values};
use h5glass::{
    Attribute, CommittedDatatype, Dataset, Datatype, File, Group, IndexType, LinkTarget, Location,
    LocationToken,
};

use super::rules::Rules;
use super::storage::{self, Transfer};
use crate::draft;
use crate::progress::Progress;
use crate::report::{self, About, Failure, Report, Result};
use crate::salvage::Marks;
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

/// The attributes that tie dimension scales to their datasets. Readers fail on an unset reference in one.
const SCALE_TIES: [&[u8]; 2] = [b"DIMENSION_LIST", b"REFERENCE_LIST"];

#[derive(Clone, Copy)]
pub struct Options<'a> {
    pub rules: &'a Rules,
    pub flattens: bool,
    /// Where temporary files go.
    pub folder: &'a Path,
}

pub struct Repack<'a, 's> {
    source: &'a File,
    copy: &'a File,
    pub(super) options: Options<'a>,
    /// There if the source is a rescued file, in which any object may turn out to be unreadable.
    pub(super) marks: Option<&'a mut Marks<'s>>,
    /// Whether all of the source is copied, to the same paths.
    is_whole: bool,
    /// How many references of the current object lead to what is not copied.
    strays: usize,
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

impl<'a, 's> Repack<'a, 's> {
    pub fn new(source: &'a File, copy: &'a File, options: Options<'a>, report: &'a mut Report) -> Self {
        let (copies, early, waiting, fill_chain, targets) = Default::default();
        Self {
            source,
            copy,
            options,
            marks: None,
            is_whole: false,
            strays: 0,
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

    pub fn marking(self, marks: &'a mut Marks<'s>) -> Self {
        Self { marks: Some(marks), ..self }
    }

    /// Gives the root of the copy all that the group has at which `walk` starts.
    pub fn copy_as_root(&mut self, walk: Walk) -> Result {
        self.is_whole = walk.start().token() == self.source.token();
        self.copy_from(walk, Some(Node::Group(self.copy.as_group()?))).map(drop)
    }

    /// Returns a copy, with no link to it, of the object at which `walk` starts.
    pub fn copy_unnamed(&mut self, walk: Walk) -> Result<Node> {
        self.copy_from(walk, None)
    }

    pub fn warn_of_relative_names(self, input: &Path, output: &Path) {
        let folder = |file: &Path| {
            let file = fs::canonicalize(file).unwrap_or_else(|_| file.into());
            fs::canonicalize(draft::folder_of(&file)).ok()
        };
        if let Some(path) = self.names_by_place.filter(|_| folder(input) != folder(output)) {
            report::warn(&format!(
                "{path} names other files by relative paths, and {} is in another folder; --flatten copies their values",
                output.display()
            ));
        }
    }

    fn copy_from(&mut self, walk: Walk, root: Option<Node>) -> Result<Node> {
        let mut walk = walk.in_creation_order();
        self.targets = Some(walk.targets());
        let (path, original) = match walk.next() {
            Some(Entry { path, found: Found::Object(original), .. }) => (path, original),
            Some(Entry { path, found: Found::Unreadable(error), .. }) => return Err(error).about(path),
            _ => unreachable!("a walk starts at an object"),
        };
        let (copy, transfer) = match root {
            Some(root) => (root, None),
            None => self.create(&path, &original)?,
        };
        let original = original.location().token();
        self.copies.insert(original, copy.location().token());
        self.waiting.push(Contents { path, original, transfer });
        for entry in walk {
            self.progress.show(&entry.path, 0, 1);
            self.copy_entry(entry)?;
        }
        while let Some(contents) = self.waiting.pop() {
            let original = Node::new(&self.source.open_by_token(contents.original)?)?;
            let copy = Node::new(&self.copy.open_by_token(self.copies[&contents.original])?)?;
            self.fill(&contents.path, &original, &copy, contents.transfer)?;
        }
        Ok(copy)
    }

    fn copy_entry(&mut self, Entry { path, found, reached_by }: Entry) -> Result {
        let Some((parent, link)) = reached_by else { return Ok(()) };
        let parent = self.copy.open_by_token(self.copies[&parent])?.as_group()?;
        let settings = LinkCreate::build().char_encoding(link.info.char_encoding).finish()?;
        match (found, &link.target) {
            (Found::Unreadable(error), _) => {
                self.report.failed(&path, &error);
                Ok(())
            }
            (Found::Object(original), LinkTarget::Hard(token)) if !self.copies.contains_key(token) => {
                let (copy, transfer) = match self.create(&path, &original) {
                    Err(Failure::Other(cause)) if self.marks.is_some() => {
                        self.report.unreadable(&path, cause);
                        return Ok(());
                    }
                    created => created?,
                };
                parent.link_object(copy.location(), &link.name, &settings).about(&path)?;
                if !holds_references(&original) {
                    return self.fill(&path, &original, &copy, transfer);
                }
                self.waiting.push(Contents { path, original: *token, transfer });
                Ok(())
            }
            (_, LinkTarget::Hard(token)) if !self.copies.contains_key(token) => Ok(()),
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
        let old = original.dcpl()?;
        // In the copy, "." would be a file that lacks the source, or has another dataset by its name.
        let loses_source = !self.is_whole && !self.is_in_place() && old.named_files().contains(&&b"."[..]);
        let (wish, flattens) = (self.options.rules.wish(original), self.options.flattens || loses_source);
        let (mut settings, transfer) = storage::plan(path, original, wish, flattens).about(path)?;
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
        if !datatype.is_committed() || self.is_in_place() {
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
            } else if self.is_whole {
                self.create_early(&target, &Node::new(&self.source.open_by_token(reference.token())?)?)?;
            }
        }
        Ok(())
    }

    fn is_in_place(&self) -> bool {
        self.source.file_number() == self.copy.file_number()
    }

    /// Points each reference at its target's copy. One that has none is unset, unless it can still reach the target.
    pub(super) fn retarget(&mut self, values: &mut Values) {
        let is_in_place = self.is_in_place();
        let mut moved = |reference: Reference| match self.copies.get(&reference.token()) {
            _ if reference.file().is_some() => Some(reference),
            Some(&copy) => Some(reference.with_token(copy)),
            None if is_in_place => Some(reference),
            None => {
                self.strays += usize::from(!self.is_whole || self.marks.is_some());
                None
            }
        };
        values.update_references(|slot| *slot = slot.take().and_then(&mut moved));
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
        if let (Node::Dataset(original), Node::Dataset(copy), Some(transfer)) = (original, copy, transfer) {
            self.copy_data(path, original, copy, transfer)?;
        }
        if let count @ 1.. = std::mem::take(&mut self.strays) {
            self.report.unreadable(
                path,
                format_args!("references to objects that are not copied are unset: {count}"),
            );
        }
        let marked = self
            .marks
            .as_mut()
            .map(|marks| marks.mark(path, original.location(), copy.location(), self.report));
        marked.unwrap_or(Ok(())).about(path)
    }

    fn copy_attribute(&mut self, path: &str, name: &[u8], original: &Attribute, owner: &Location) -> Result {
        // Zeros in place of values that cannot be read would pass for those.
        let Some(mut values) = self.report.readable(path, original.read_values(..)) else { return Ok(()) };
        let strays = self.strays;
        self.retarget(&mut values);
        if SCALE_TIES.contains(&name) && std::mem::replace(&mut self.strays, strays) > strays {
            let name = Quoted(name);
            self.report.unreadable(
                path,
                format_args!("{name} is left out, since it ties the dataset to one that is not copied"),
            );
            return Ok(());
        }
        let datatype = self.datatype_for(path, original.dtype()?)?;
        let builder =
            owner.new_attr_builder().empty_as(datatype).char_encoding(original.acpl()?.char_encoding());
        let copy = builder.shape(original.space()?.extents()?).create_bytes(name).about(path)?;
        if values.is_empty() { Ok(()) } else { copy.write_values(&values, ..).about(path) }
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
