//! `h5glass diff`.

mod data;
mod output;
mod types;
mod values;

use std::collections::{BTreeMap, HashSet};
use std::path::PathBuf;

use h5glass::{Container, Datatype, IndexType, IterationOrder, LinkTarget, Location, LocationToken};

use self::output::Output;
use self::values::{Comparer, Tally, Tolerance};
use crate::describe;
use crate::progress::Progress;
use crate::report::{Report, Result};
use crate::slab::Slab;
use crate::text::{Escaped, Quoted};
use crate::walk::{self, Node, Opening, Walk};

/// Compare the structure, attributes and values of two files.
#[derive(clap::Args)]
#[command(after_help = "\
How values are stored does not count: chunks, filters, byte order, padding and the format's version.
NaN equals NaN. With both tolerances, two numbers are the same if either allows it.
Exit status: 0 the same, 1 different, 2 trouble.

Examples:
  h5glass diff old.h5 new.h5
  h5glass diff old.h5 new.h5 /fields --relative 1e-6")]
pub struct Arguments {
    /// The first file
    a: PathBuf,
    /// The second file
    b: PathBuf,
    /// The object to compare, with all that is below it
    #[arg(default_value = "/")]
    path: String,
    /// Numbers are the same if |a - b| <= X
    #[arg(long, value_name = "X", default_value_t = 0.0, value_parser = not_negative)]
    tolerance: f64,
    /// Numbers are the same if |a - b| <= X |a|
    #[arg(long, value_name = "X", default_value_t = 0.0, value_parser = not_negative)]
    relative: f64,
    /// Let types differ where their values can be compared, as those of float32 and float64 can
    #[arg(long)]
    ignore_types: bool,
    /// How many differing values to list for each dataset or attribute
    #[arg(long, value_name = "N", default_value_t = 5)]
    show: usize,
    /// Print one JSON record a line, for programs
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    opening: Opening,
}

fn not_negative(text: &str) -> Result<f64, &'static str> {
    text.parse()
        .ok()
        .filter(|number: &f64| number.is_finite() && *number >= 0.0)
        .ok_or("it is not a number from 0 up")
}

/// An object, or one of its attributes.
#[derive(Clone, Copy)]
struct Place<'a> {
    path: &'a str,
    attribute: Option<&'a [u8]>,
}

struct Diff<'a> {
    ignores_types: bool,
    out: Output<'a>,
    report: &'a mut Report,
    comparer: Comparer,
    progress: Progress,
}

/// Sets `differs` before it prints, since the verdict stands whether or not anybody reads the details.
pub fn run(arguments: &Arguments, report: &mut Report, differs: &mut bool) -> Result {
    let Arguments { a, b, path, opening, .. } = arguments;
    let walks = [Walk::from(&opening.open(a)?, path)?, Walk::from(&opening.open(b)?, path)?];
    let tolerance = Tolerance { absolute: arguments.tolerance, relative: arguments.relative };
    let mut diff = Diff {
        ignores_types: arguments.ignore_types,
        out: Output::new([a, b], arguments.json, differs),
        report,
        comparer: Comparer { tolerance, targets: walks.each_ref().map(Walk::targets), shown: arguments.show },
        progress: Progress::new(true),
    };
    let starts = walks.each_ref().map(Walk::start);
    let (mut waiting, mut seen) =
        (vec![(walk::normalized(path), starts.map(Location::token))], HashSet::new());
    while let Some((path, tokens)) = waiting.pop() {
        // Each pair is compared once, which also ends a cycle.
        if !seen.insert(tokens) {
            continue;
        }
        diff.progress.show(&path, 0, 1);
        let opened = both([0, 1].map(|side| Node::new(&starts[side].open_by_token(tokens[side])?)));
        if let Some(nodes) = diff.report.readable(&path, opened) {
            waiting.extend(diff.objects(&path, &nodes)?.into_iter().rev());
        }
    }
    Ok(())
}

fn both<T>([a, b]: [h5glass::Result<T>; 2]) -> h5glass::Result<[T; 2]> {
    Ok([a?, b?])
}

/// What either side has under each name.
fn by_name<T>(sides: [impl IntoIterator<Item = (Vec<u8>, T)>; 2]) -> BTreeMap<Vec<u8>, [Option<T>; 2]> {
    let mut merged = BTreeMap::<_, [Option<T>; 2]>::new();
    for (side, items) in sides.into_iter().enumerate() {
        items.into_iter().for_each(|(name, item)| merged.entry(name).or_default()[side] = Some(item));
    }
    merged
}

fn kind_of(node: &Node) -> String {
    match node {
        Node::Group(_) => "group",
        Node::Dataset(_) => "dataset",
        Node::Datatype(_) => "datatype",
    }
    .into()
}

impl Diff<'_> {
    /// Returns the members that two groups both have.
    fn objects(&mut self, path: &str, nodes: &[Node; 2]) -> Result<Vec<(String, [LocationToken; 2])>> {
        let (place, locations) = (Place { path, attribute: None }, nodes.each_ref().map(Node::location));
        if kind_of(&nodes[0]) != kind_of(&nodes[1]) {
            return self.out.unequal(place, "kind", nodes.each_ref().map(kind_of)).map(|()| Vec::new());
        }
        if let Some(comments) = self.report.readable(path, both(locations.map(Location::comment_bytes)))
            && comments[0] != comments[1]
        {
            let shown =
                comments.map(|comment| comment.map_or("none".into(), |text| Quoted(&text).to_string()));
            self.out.unequal(place, "comment", shown)?;
        }
        self.attributes(path, locations)?;
        match nodes {
            [Node::Group(a), Node::Group(b)] => return self.links(path, [a, b]),
            [Node::Dataset(a), Node::Dataset(b)] if self.are_comparable(place, [a, b])? => {
                let mut tally = Tally::default();
                let compared = self.datasets(path, [a, b], &mut tally);
                self.report.readable(path, compared);
                self.out.values(place, &tally, a.size())?;
            }
            [Node::Datatype(a), Node::Datatype(b)] => {
                _ = self.types(place, [a.as_datatype(), b.as_datatype()])?
            }
            _ => {}
        }
        Ok(Vec::new())
    }

    fn links(
        &mut self,
        path: &str,
        groups: [&h5glass::Group; 2],
    ) -> Result<Vec<(String, [LocationToken; 2])>> {
        let links = both(groups.map(|group| group.stored_links(IndexType::Name, IterationOrder::Increasing)));
        let links = self.report.readable(path, links).unwrap_or_default();
        let mut members = Vec::new();
        for (name, targets) in
            by_name(links.map(|links| links.into_iter().map(|link| (link.name, link.target))))
        {
            let path = walk::joined(path.into(), &String::from_utf8_lossy(&name));
            let place = Place { path: &path, attribute: None };
            match targets {
                [Some(LinkTarget::Hard(a)), Some(LinkTarget::Hard(b))] => members.push((path, [a, b])),
                [Some(a), Some(b)] if a == b => {}
                [Some(a), Some(b)] => self.out.unequal(place, "link", [&a, &b].map(describe::link))?,
                [a, _] => self.out.only_in(place, usize::from(a.is_none()))?,
            }
        }
        Ok(members)
    }

    fn attributes(&mut self, path: &str, owners: [&Location; 2]) -> Result {
        let listed = self.report.readable(path, both(owners.map(walk::attributes))).unwrap_or_default();
        for (name, attributes) in by_name(listed) {
            let (place, subject) =
                (Place { path, attribute: Some(&name) }, format!("{path}@{}", Escaped(&name)));
            let opened = match attributes {
                [Some(a), Some(b)] => self.report.readable(&subject, both([a, b])),
                [a, _] => self.out.only_in(place, usize::from(a.is_none())).map(|()| None)?,
            };
            if let Some([a, b]) = &opened
                && self.are_comparable(place, [a, b])?
                && let Some(values) =
                    self.report.readable(&subject, both([a, b].map(|it| it.read_values(..))))
            {
                let mut tally = Tally::default();
                self.comparer.compare(&Slab::whole(&a.shape()), &values, &mut tally);
                self.out.values(place, &tally, a.size())?;
            }
        }
        Ok(())
    }

    /// Compares shapes and types, and says whether they let the values be compared.
    fn are_comparable(&mut self, place: Place, [a, b]: [&Container; 2]) -> Result<bool> {
        let shapes =
            both([a, b].map(|it| it.space().map(|space| (!space.is_null()).then(|| space.shape()))))?;
        let has_one_shape = shapes[0] == shapes[1];
        if !has_one_shape {
            let shown = shapes.map(|shape| shape.map_or("null".into(), |shape| format!("{shape:?}")));
            self.out.unequal(place, "shape", shown)?;
        }
        Ok(self.types(place, [&a.dtype()?, &b.dtype()?])? && has_one_shape)
    }

    fn types(&mut self, place: Place, [a, b]: [&Datatype; 2]) -> Result<bool> {
        let likeness = types::likeness(a.definition(), b.definition());
        let least = if self.ignores_types { types::Likeness::Comparable } else { types::Likeness::Same };
        if likeness < least {
            self.out.unequal(place, "type", both([a, b].map(describe::datatype))?)?;
        }
        Ok(likeness > types::Likeness::Unlike)
    }
}
