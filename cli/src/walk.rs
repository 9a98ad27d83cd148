//! Visits every path of a file once, depth first, without recursion.

use std::collections::HashMap;
use std::fs;
use std::io::{self, IsTerminal};
use std::path::Path;
use std::sync::Arc;

use h5glass::file::PathPolicy;
use h5glass::values::Reference;
use h5glass::vfd::{Stream, Url};
use h5glass::{
    Attribute, CommittedDatatype, Dataset, Error, ErrorKind, File, FileBuilder, Group, IndexType,
    IterationOrder, Link, LinkTarget, Location, LocationToken, LocationType, OpenMode,
};

use crate::report::{About, Failure, Result, SALVAGE_HINT};

/// The options of the commands that may follow a file to others.
#[derive(clap::Args)]
pub struct Opening {
    /// Which other files the file may name: storage-beside, any, within:DIR or deny
    ///
    /// The default is H5GLASS_PATH_POLICY, or else storage-beside: any HDF5 file, but external storage only in the
    /// folder of the file that names it.
    #[arg(long, value_name = "POLICY")]
    path_policy: Option<PathPolicy>,
}

impl Opening {
    pub fn options(&self) -> FileBuilder {
        let mut options = File::with_options();
        if let Some(policy) = &self.path_policy {
            options.fapl().path_policy(policy.clone());
        }
        options
    }

    /// Opens a file to read, even beside a SWMR writer. `-` is standard input, and the library opens URLs.
    pub fn open(&self, path: &Path) -> Result<File> {
        self.open_as(path, true)
    }

    /// Like [`open`](Self::open), but refuses a file that is still being written.
    pub fn open_finished(&self, path: &Path) -> Result<File> {
        self.open_as(path, false)
    }

    fn open_as(&self, path: &Path, follows_writer: bool) -> Result<File> {
        let mut options = self.options();
        if path == Path::new("-") {
            options.fapl().custom_driver(Arc::new(Stream::new(spooled_input().about("standard input")?)));
        }
        let opened = options.open(path).or_else(|error| match error.kind() {
            ErrorKind::InUse if follows_writer => options.open_as(path, OpenMode::ReadSWMR).or(Err(error)),
            _ => Err(error),
        });
        opened.map_err(|error| naming(path, &error))
    }
}

/// A file's structures lie in any order, so a pipe has to be stored before it can be read.
fn spooled_input() -> io::Result<fs::File> {
    if io::stdin().is_terminal() {
        return Err(io::Error::other("it is a terminal"));
    }
    let mut spool = tempfile::tempfile()?;
    io::copy(&mut io::stdin().lock(), &mut spool).map(|_| spool)
}

/// An input's name for messages and output. That of a URL lacks its secrets.
pub fn shown(path: &Path) -> String {
    Url::shown(path).display().to_string()
}

/// A failure that names its file once.
pub fn naming(path: &Path, error: &Error) -> Failure {
    let (name, cause) = (shown(path), error.to_string());
    let message = if cause.contains(&name) { cause } else { format!("{name}: {cause}") };
    Failure::Other(match error.kind() {
        _ if message.contains("h5glass salvage") => message,
        ErrorKind::Corrupt => format!("{message}; {SALVAGE_HINT}"),
        // Any other reason names the format that it has.
        ErrorKind::NotHdf5 if message.ends_with("not found") => {
            format!("{message}; if it was one, {SALVAGE_HINT}")
        }
        _ => message,
    })
}

/// An open object of any kind.
#[derive(Clone)]
pub enum Node {
    Group(Group),
    Dataset(Dataset),
    Datatype(CommittedDatatype),
}

impl Node {
    pub fn new(location: &Location) -> h5glass::Result<Self> {
        Ok(match location.loc_type()? {
            LocationType::Group => Self::Group(location.as_group()?),
            LocationType::Dataset => Self::Dataset(location.as_dataset()?),
            _ => Self::Datatype(location.as_datatype()?.try_into()?),
        })
    }

    pub fn location(&self) -> &Location {
        match self {
            Self::Group(group) => group,
            Self::Dataset(dataset) => dataset,
            Self::Datatype(datatype) => datatype,
        }
    }
}

pub enum Found {
    Object(Node),
    /// An object that was visited before, under this path.
    Again(String),
    /// A link that is not a hard one.
    Link(LinkTarget),
    Unreadable(Error),
}

pub struct Entry {
    pub path: String,
    pub found: Found,
    /// The group that holds the link, and the link; `None` where the walk starts.
    pub reached_by: Option<(LocationToken, Link)>,
}

/// The first path of each object, as its last name and its parent. Whole paths would take memory in the square
/// of the depth.
#[derive(Default)]
struct FirstPaths(HashMap<LocationToken, (Option<LocationToken>, Box<str>)>);

impl FirstPaths {
    fn get(&self, token: LocationToken) -> Option<String> {
        let steps = std::iter::successors(self.0.get(&token), |(parent, _)| self.0.get(parent.as_ref()?));
        let names: Vec<_> = steps.map(|(_, name)| name).collect();
        let (start, rest) = names.split_last()?;
        Some(rest.iter().rfold(start.to_string(), |path, name| joined(path, name)))
    }
}

/// The path from the root, without empty names and dots.
pub fn normalized(path: &str) -> String {
    path.split('/').filter(|name| !matches!(*name, "" | ".")).fold("/".to_owned(), joined)
}

pub fn joined(mut path: String, name: &str) -> String {
    if !path.ends_with('/') {
        path.push('/');
    }
    path + name
}

/// A group whose links have not all been visited.
struct Level {
    group: LocationToken,
    path_len: usize,
    links: std::vec::IntoIter<Link>,
}

pub struct Walk {
    start: Location,
    has_started: bool,
    max_depth: usize,
    order: IndexType,
    path: String,
    levels: Vec<Level>,
    first_paths: FirstPaths,
}

impl Walk {
    /// A walk over the object at `path` and all below it, with each group's names in byte order.
    pub fn from(file: &File, path: &str) -> Result<Self> {
        let path = normalized(path);
        Ok(Self::at(
            file.object(path.as_bytes()).map_err(|error| naming(Path::new(&file.filename()), &error))?,
            path,
        ))
    }

    fn at(start: Location, path: String) -> Self {
        let (levels, first_paths) = Default::default();
        Self {
            start,
            has_started: false,
            max_depth: usize::MAX,
            order: IndexType::Name,
            path,
            levels,
            first_paths,
        }
    }

    pub fn start(&self) -> &Location {
        &self.start
    }

    pub fn one_level(self) -> Self {
        Self { max_depth: 1, ..self }
    }

    /// Follows the order in which links were made, in the groups that know it.
    pub fn in_creation_order(self) -> Self {
        Self { order: IndexType::CreationOrder, ..self }
    }

    /// The references of the file that is being walked, which an external link may have led into.
    pub fn targets(&self) -> Targets {
        Targets { anywhere: self.start.clone(), first_paths: None, known: HashMap::new() }
    }

    fn enter(
        &mut self,
        token: LocationToken,
        parent: Option<LocationToken>,
        name: &str,
    ) -> h5glass::Result<Node> {
        let node = Node::new(&self.start.open_by_token(token)?)?;
        if let (Node::Group(group), true) = (&node, self.levels.len() < self.max_depth) {
            let mut links = group.stored_links(IndexType::Name, IterationOrder::Increasing)?;
            if self.order == IndexType::CreationOrder {
                links.sort_by_key(|link| link.info.creation_order);
            }
            self.levels.push(Level { group: token, path_len: self.path.len(), links: links.into_iter() });
        }
        self.first_paths.0.insert(token, (parent, name.into()));
        Ok(node)
    }
}

impl Iterator for Walk {
    type Item = Entry;

    fn next(&mut self) -> Option<Entry> {
        if !std::mem::replace(&mut self.has_started, true) {
            let path = self.path.clone();
            let node = self.start.loc_info().and_then(|info| self.enter(info.token, None, &path));
            return Some(Entry {
                path,
                found: node.map_or_else(Found::Unreadable, Found::Object),
                reached_by: None,
            });
        }
        let (parent, link) = loop {
            let level = self.levels.last_mut()?;
            if let Some(link) = level.links.next() {
                self.path.truncate(level.path_len);
                break (level.group, link);
            }
            self.levels.pop();
        };
        let name = String::from_utf8_lossy(&link.name);
        self.path = joined(std::mem::take(&mut self.path), &name);
        let found = match &link.target {
            &LinkTarget::Hard(token) => match self.first_paths.get(token) {
                Some(first) => Found::Again(first),
                None => self.enter(token, Some(parent), &name).map_or_else(Found::Unreadable, Found::Object),
            },
            other => Found::Link(other.clone()),
        };
        Some(Entry { path: self.path.clone(), found, reached_by: Some((parent, link)) })
    }
}

/// Says where references lead. The file is walked when the first one is looked up.
pub struct Targets {
    anywhere: Location,
    first_paths: Option<FirstPaths>,
    known: HashMap<LocationToken, Option<(String, Vec<usize>)>>,
}

impl Targets {
    /// The first path of the target and, for a dataset, its shape; `None` if no path of this file leads there.
    pub fn find(&mut self, reference: &Reference) -> Option<(&str, &[usize])> {
        if reference.file().is_some() {
            return None;
        }
        let (token, anywhere) = (reference.token(), &self.anywhere);
        let first_paths = self.first_paths.get_or_insert_with(|| {
            let Ok(root) = anywhere.file().and_then(|file| file.object(b"/")) else {
                return FirstPaths::default();
            };
            let mut walk = Walk::at(root, "/".into());
            walk.by_ref().for_each(drop);
            walk.first_paths
        });
        let (path, shape) = self
            .known
            .entry(token)
            .or_insert_with(|| {
                let path = first_paths.get(token)?;
                let dataset = anywhere.open_by_token(token).and_then(|target| target.as_dataset());
                Some((path, dataset.map(|dataset| dataset.shape()).unwrap_or_default()))
            })
            .as_ref()?;
        Some((path, shape))
    }
}

/// An attribute's name, and the attribute if it opens.
pub type NamedAttribute = (Vec<u8>, h5glass::Result<Attribute>);

/// An object's attributes in byte order of their names.
pub fn attributes(location: &Location) -> h5glass::Result<Vec<NamedAttribute>> {
    attributes_by(location, IndexType::Name)
}

pub fn attributes_by(location: &Location, order: IndexType) -> h5glass::Result<Vec<NamedAttribute>> {
    let open = |name: Vec<u8>| {
        let attribute = location.attr_bytes(&name);
        (name, attribute)
    };
    Ok(location.attr_names_bytes(order, IterationOrder::Increasing)?.into_iter().map(open).collect())
}

/// False for an object whose attributes lack the message that counts them, as JLD2 writes them. libhdf5 and its
/// tools then report none.
pub fn counts_attributes(location: &Location) -> bool {
    !location.loc_info().is_ok_and(|info| info.num_attrs == 0)
}
