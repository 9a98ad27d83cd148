//! Which datasets each `--chunk` and `--filter` is for.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::str::FromStr;

use h5glass::{Dataset, File, LocationToken};

use super::filter::{self, Choice};
use super::storage;
use crate::report::{Failure, Result};
use crate::walk::{Found, Node, Walk};

/// `[PATH:]VALUE`. No value has a colon, so a path may.
#[derive(Clone, Debug)]
pub struct Scoped<T> {
    path: Option<String>,
    value: T,
}

impl<T: FromStr<Err = String>> FromStr for Scoped<T> {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (path, value) = text.rsplit_once(':').map_or((None, text), |(path, value)| (Some(path), value));
        Ok(Self { path: path.map(str::to_owned), value: value.parse()? })
    }
}

/// One `--chunk`.
#[derive(Clone, Debug)]
pub struct ChunkShape(Vec<usize>);

impl FromStr for ChunkShape {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let sides = text.split(['x', 'X']).map(|side| side.parse().ok().filter(|&side| side > 0));
        let fault = || format!("\"{text}\" is not a shape of positive numbers, such as 64x64");
        sides.collect::<Option<_>>().map(Self).ok_or_else(fault)
    }
}

/// What the user asks of one dataset.
#[derive(Clone, Copy)]
pub struct Wish<'a> {
    pub chunk: Option<&'a [usize]>,
    /// With none, it keeps its own.
    pub filters: &'a [Choice],
}

#[derive(Default)]
pub struct Rules {
    common_filters: Vec<Choice>,
    filters: HashMap<LocationToken, Vec<Choice>>,
    chunks: HashMap<LocationToken, Vec<usize>>,
}

/// The arrays at and below a path that the copy will store, each with its rank.
struct Scope {
    start: LocationToken,
    arrays: Vec<(LocationToken, usize)>,
}

impl Scope {
    fn of(file: &File, path: &str, flattens: bool) -> Result<Self> {
        let walk = Walk::from(file, path)?;
        if walk.start().file_number() != file.file_number() {
            return Err(Failure::Other(format!("{path} is in another file, which is not repacked")));
        }
        let (start, mut arrays) = (walk.start().token(), Vec::new());
        for entry in walk {
            if let Found::Object(Node::Dataset(dataset)) = entry.found
                && dataset.ndim() > 0
                && (flattens || !storage::can_stay_outside(&dataset)?)
            {
                arrays.push((dataset.token(), dataset.ndim()));
            }
        }
        Ok(Self { start, arrays })
    }

    /// Narrower scopes come later, and so win.
    fn precedence(&self) -> impl Ord + use<> {
        (Reverse(self.arrays.len()), self.arrays.first().is_some_and(|&(only, _)| only == self.start))
    }
}

fn no_effect(option: &str, what: &str, path: &str) -> Failure {
    Failure::Other(format!(
        "{option} finds no {what} in {path}; virtual and externally stored datasets count only with --flatten"
    ))
}

impl Rules {
    /// Fails on an option with a path, or a shape, that no dataset would take.
    pub fn new(
        file: &File,
        chunks: &[Scoped<ChunkShape>],
        filters: &[Scoped<Choice>],
        flattens: bool,
    ) -> Result<Self> {
        let mut rules = Self::default();
        let mut shapes = Vec::new();
        for Scoped { path, value: ChunkShape(shape) } in chunks {
            let scope = Scope::of(file, path.as_deref().unwrap_or("/"), flattens)?;
            if scope.arrays.iter().all(|&(_, rank)| rank != shape.len()) {
                let what = format!("array of rank {}", shape.len());
                return Err(no_effect("--chunk", &what, path.as_deref().unwrap_or("the file")));
            }
            shapes.push((path.is_some(), scope, shape));
        }
        shapes.sort_by_key(|(has_path, scope, _)| (*has_path, scope.precedence()));
        for (_, scope, shape) in shapes {
            let suited = scope.arrays.into_iter().filter(|&(_, rank)| rank == shape.len());
            rules.chunks.extend(suited.map(|(token, _)| (token, shape.clone())));
        }

        let mut pipelines = Vec::<(Scope, Vec<Choice>)>::new();
        for Scoped { path, value } in filters {
            let Some(path) = path else {
                rules.common_filters.push(value.clone());
                continue;
            };
            let scope = Scope::of(file, path, flattens)?;
            let takes_it = |&(token, _): &(LocationToken, usize)| {
                let dataset = file.open_by_token(token).and_then(|object| object.as_dataset());
                dataset.is_ok_and(|dataset| rules.suits(value, &dataset))
            };
            if !scope.arrays.iter().any(takes_it) {
                return Err(no_effect("--filter", "array that its filter applies to", path));
            }
            match pipelines.iter_mut().find(|(known, _)| known.start == scope.start) {
                Some((_, pipeline)) => pipeline.push(value.clone()),
                None => pipelines.push((scope, vec![value.clone()])),
            }
        }
        for pipeline in pipelines.iter().map(|(_, pipeline)| pipeline).chain([&rules.common_filters]) {
            filter::check_order(pipeline).map_err(|fault| Failure::Usage(fault.into()))?;
        }
        pipelines.sort_by_key(|(scope, _)| scope.precedence());
        for (scope, pipeline) in pipelines {
            rules.filters.extend(scope.arrays.into_iter().map(|(token, _)| (token, pipeline.clone())));
        }
        Ok(rules)
    }

    fn suits(&self, choice: &Choice, dataset: &Dataset) -> bool {
        let chunk = self.chunks.get(&dataset.token()).cloned().or_else(|| dataset.chunk());
        let chunk = chunk.unwrap_or_else(|| dataset.shape());
        matches!(choice, Choice::None)
            || dataset.dtype().is_ok_and(|datatype| choice.filter_for(&datatype, &chunk).is_some())
    }

    pub fn wish(&self, dataset: &Dataset) -> Wish<'_> {
        let token = dataset.token();
        Wish {
            chunk: self.chunks.get(&token).map(Vec::as_slice),
            filters: self.filters.get(&token).unwrap_or(&self.common_filters),
        }
    }
}
