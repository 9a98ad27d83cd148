//! What the file should hold, as plain maps and vectors.

use std::collections::BTreeMap;
use std::fmt::Debug;
use std::path::{Path, PathBuf};

use serde::Deserialize;

use crate::steps::{Layout, Step, Value};

/// The dataset that every virtual one shows. It is written, but never moved or unlinked.
pub const SOURCE: &str = "/source";

#[derive(Clone, Debug)]
enum Link {
    Hard(usize),
    Soft,
    External,
}

#[derive(Clone, Debug, Default)]
struct Object {
    attributes: BTreeMap<String, Value>,
    links: BTreeMap<String, Link>,
    array: Option<Array>,
}

#[derive(Clone, Debug)]
struct Array {
    shape: [usize; 2],
    elements: Vec<Value>,
    fill: Value,
    storage: Layout,
}

pub struct Model {
    pub folder: PathBuf,
    /// The root is first. Unlinked objects stay, out of reach.
    objects: Vec<Object>,
}

/// What anyone can see at one path.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default)]
pub struct Entry {
    pub kind: String,
    pub link_count: usize,
    pub attributes: BTreeMap<String, Value>,
    pub shape: Vec<usize>,
    pub elements: Vec<Value>,
}

/// All entries by path, the root's being empty.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(transparent)]
pub struct View(pub BTreeMap<String, Entry>);

impl View {
    pub fn assert_same(&self, found: &Self, when: &dyn Debug) {
        assert_eq!(Vec::from_iter(self.0.keys()), Vec::from_iter(found.0.keys()), "the paths after {when:?}");
        for ((path, expected), found) in self.0.iter().zip(found.0.values()) {
            assert_eq!(expected, found, "{path:?} after {when:?}");
        }
    }
}

fn split(path: &str) -> (&str, &str) {
    path.rsplit_once('/').expect("a path below the root")
}

impl Model {
    pub fn new(folder: &Path) -> Self {
        Self { folder: folder.to_owned(), objects: vec![Object::default()] }
    }

    fn id(&self, path: &str) -> usize {
        path.split('/').skip(1).fold(0, |id, name| match self.objects[id].links[name] {
            Link::Hard(id) => id,
            _ => panic!("{path} is not an object"),
        })
    }

    /// Every path and its link, the root first.
    fn walk(&self) -> Vec<(String, Link)> {
        let (mut all, mut next) = (vec![(String::new(), Link::Hard(0))], 0);
        while let Some((path, link)) = all.get(next).cloned() {
            if let Link::Hard(id) = link {
                all.extend(
                    self.objects[id]
                        .links
                        .iter()
                        .map(|(name, link)| (format!("{path}/{name}"), link.clone())),
                );
            }
            next += 1;
        }
        all
    }

    fn select<T>(&self, pick: impl Fn(String, Option<&Array>) -> Option<T>) -> Vec<T> {
        let object = |(path, link)| {
            if let Link::Hard(id) = link { pick(path, self.objects[id].array.as_ref()) } else { None }
        };
        self.walk().into_iter().filter_map(object).collect()
    }

    pub fn objects(&self) -> Vec<String> {
        self.select(|path, _| Some(path))
    }

    pub fn groups(&self) -> Vec<String> {
        self.select(|path, array| array.is_none().then_some(path))
    }

    pub fn datasets(&self) -> Vec<String> {
        self.select(|path, array| array.map(|_| path))
    }

    pub fn resizable(&self) -> Vec<(String, [Option<usize>; 2])> {
        self.select(
            |path, array| {
                if let Layout::Chunked { max, .. } = array?.storage { Some((path, max)) } else { None }
            },
        )
    }

    /// With whether each holds text.
    pub fn writable(&self) -> Vec<(String, bool)> {
        let can_write =
            |array: &&Array| !array.elements.is_empty() && !matches!(array.storage, Layout::External { .. });
        self.select(|path, array| {
            array.filter(can_write).map(|array| (path, matches!(array.fill, Value::Text(_))))
        })
    }

    /// The paths of a group's links that may be removed.
    pub fn members(&self, group: &str) -> Vec<String> {
        self.objects[self.id(group)]
            .links
            .keys()
            .map(|name| format!("{group}/{name}"))
            .filter(|path| path != SOURCE)
            .collect()
    }

    pub fn attribute_names(&self, path: &str) -> Vec<String> {
        self.objects[self.id(path)].attributes.keys().cloned().collect()
    }

    pub fn shape(&self, path: &str) -> [usize; 2] {
        self.objects[self.id(path)].array.as_ref().expect("a dataset").shape
    }

    /// The object that holds a dataset's elements.
    fn holder(&self, id: usize) -> usize {
        if let Some(Array { storage: Layout::Virtual, .. }) = self.objects[id].array {
            self.id(SOURCE)
        } else {
            id
        }
    }

    /// For each path whose elements are overwritten in place, the object that holds them.
    pub fn overwritten_in_place(&self) -> BTreeMap<String, usize> {
        let in_place = |array: &Array| {
            matches!(
                (&array.fill, &array.storage),
                (
                    Value::Number(_),
                    Layout::Contiguous | Layout::Virtual | Layout::Chunked { deflate: false, .. }
                )
            )
        };
        self.select(|path, array| {
            array.filter(|array| in_place(array)).map(|_| (path.clone(), self.holder(self.id(&path))))
        })
        .into_iter()
        .collect()
    }

    fn link(&mut self, path: &str, link: Link) {
        let (parent, name) = split(path);
        let parent = self.id(parent);
        self.objects[parent].links.insert(name.into(), link);
    }

    fn unlink(&mut self, path: &str) -> Link {
        let (parent, name) = split(path);
        let parent = self.id(parent);
        self.objects[parent].links.remove(name).expect("a link")
    }

    fn add(&mut self, object: Object) -> usize {
        self.objects.push(object);
        self.objects.len() - 1
    }

    fn copy(&mut self, id: usize, copies: &mut BTreeMap<usize, usize>) -> usize {
        if let Some(&copy) = copies.get(&id) {
            return copy;
        }
        let mut object = self.objects[id].clone();
        for link in object.links.values_mut() {
            if let Link::Hard(member) = link {
                *member = self.copy(*member, copies);
            }
        }
        *copies.entry(id).or_insert(self.add(object))
    }

    fn attributes(&mut self, path: &str) -> &mut BTreeMap<String, Value> {
        let id = self.id(path);
        &mut self.objects[id].attributes
    }

    fn array(&mut self, path: &str) -> &mut Array {
        let id = self.holder(self.id(path));
        self.objects[id].array.as_mut().expect("a dataset")
    }

    pub fn apply(&mut self, step: &Step) {
        match step.clone() {
            Step::CreateGroup { path, .. } => {
                let id = self.add(Object::default());
                self.link(&path, Link::Hard(id));
            }
            Step::CreateDataset { path, shape, fill, storage } => {
                let counts = matches!(storage, Layout::External { .. });
                let elements = (0..shape[0] * shape[1])
                    .map(|at| if counts { Value::Number(at as i32) } else { fill.clone() })
                    .collect();
                let id = self.add(Object {
                    array: Some(Array { shape, elements, fill, storage }),
                    ..Object::default()
                });
                self.link(&path, Link::Hard(id));
            }
            Step::Write { path, start, stride, count, values } => {
                let array = self.array(&path);
                for (at, value) in values.into_iter().enumerate() {
                    let (row, column) =
                        (start[0] + at / count[1] * stride[0], start[1] + at % count[1] * stride[1]);
                    array.elements[row * array.shape[1] + column] = value;
                }
            }
            Step::Resize { path, shape } => {
                let array = self.array(&path);
                let element = |at: usize| match (at / shape[1], at % shape[1]) {
                    (row, column) if row < array.shape[0] && column < array.shape[1] => {
                        array.elements[row * array.shape[1] + column].clone()
                    }
                    _ => array.fill.clone(),
                };
                (array.elements, array.shape) = ((0..shape[0] * shape[1]).map(element).collect(), shape);
            }
            Step::HardLink { path, target } => self.link(&path, Link::Hard(self.id(&target))),
            Step::SoftLinks { paths } => paths.iter().for_each(|path| self.link(path, Link::Soft)),
            Step::ExternalLink { path } => self.link(&path, Link::External),
            Step::Unlink { paths } => paths.iter().for_each(|path| _ = self.unlink(path)),
            Step::Move { from, to } => {
                let link = self.unlink(&from);
                self.link(&to, link);
            }
            Step::Copy { from, to } => {
                let copy = self.copy(self.id(&from), &mut BTreeMap::new());
                self.link(&to, Link::Hard(copy));
            }
            Step::SetAttributes { path, values } => self.attributes(&path).extend(values),
            Step::RenameAttribute { path, from, to } => {
                let value = self.attributes(&path).remove(&from).expect("an attribute");
                self.attributes(&path).insert(to, value);
            }
            Step::DeleteAttributes { path, names } => {
                self.attributes(&path).retain(|name, _| !names.contains(name))
            }
            Step::Flush | Step::Reopen => {}
        }
    }

    pub fn view(&self) -> View {
        let all = self.walk();
        let entry = |link: &Link| match *link {
            Link::Soft => Entry { kind: "soft".into(), ..Entry::default() },
            Link::External => Entry { kind: "external".into(), ..Entry::default() },
            Link::Hard(id) => {
                let array = self.objects[self.holder(id)].array.as_ref();
                Entry {
                    kind: if array.is_some() { "dataset" } else { "group" }.into(),
                    link_count: all
                        .iter()
                        .filter(|(_, other)| matches!(other, Link::Hard(other) if *other == id))
                        .count(),
                    attributes: self.objects[id].attributes.clone(),
                    shape: array.map_or(Vec::new(), |array| array.shape.to_vec()),
                    elements: array.map_or(Vec::new(), |array| array.elements.clone()),
                }
            }
        };
        View(all.iter().map(|(path, link)| (path.clone(), entry(link))).collect())
    }
}
