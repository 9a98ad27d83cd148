//! Output for people.

use std::fmt::{self, Write as _};
use std::io::Write;

use h5glass::values::{Reference, Value};
use h5glass::{Attribute, Dataset};

use super::{Dump, Pieces};
use crate::digits::AllDigits;
use crate::report::Result;
use crate::slab::Slab;
use crate::text::{Escaped, Hex, Quoted};
use crate::walk::{self, Entry, Found, Node, Targets};
use crate::{describe, ls};

const LINE_WIDTH: usize = 100;

/// Lays values out in lines, each of which starts with the coordinates of its first.
struct Lines<'a> {
    slab: &'a Slab,
    indent: &'static str,
    index: usize,
    column: usize,
}

impl<'a> Lines<'a> {
    fn new(slab: &'a Slab, indent: &'static str) -> Self {
        Self { slab, indent, index: 0, column: 0 }
    }

    fn push(&mut self, out: &mut impl Write, text: &str) -> Result {
        let starts_row = self.slab.0.last().is_none_or(|row| self.index.is_multiple_of(row.count));
        if starts_row || self.column + text.len() + 2 > LINE_WIDTH {
            self.end(out)?;
            let start = match &self.slab.coordinates(self.index)[..] {
                [] => self.indent.to_owned(),
                coordinates => format!("{}{coordinates:?} ", self.indent),
            };
            self.column = start.len() + text.len();
            write!(out, "{start}{text}")?;
        } else {
            self.column += text.len() + 2;
            write!(out, ", {text}")?;
        }
        self.index += 1;
        Ok(())
    }

    fn end(&mut self, out: &mut impl Write) -> Result {
        if std::mem::take(&mut self.column) > 0 {
            writeln!(out)?;
        }
        Ok(())
    }
}

impl<W: Write> Dump<'_, W> {
    pub(super) fn plain_entry(&mut self, entry: &Entry, part: Option<Slab>) -> Result {
        let path = &entry.path;
        writeln!(self.out, "{}  {}", Escaped(path.as_bytes()), ls::summary(entry, self.report))?;
        let Found::Object(node) = &entry.found else { return Ok(()) };
        if let Some(comment) = node.location().comment() {
            writeln!(self.out, "  # {}", Escaped(comment.as_bytes()))?;
        }
        for (name, attribute) in
            self.report.readable(path, walk::attributes(node.location())).unwrap_or_default()
        {
            if let Some(attribute) = self.report.readable(path, attribute) {
                self.plain_attribute(path, &name, &attribute)?;
            }
        }
        match node {
            Node::Dataset(dataset) if self.with_data => self.plain_data(path, dataset, part),
            _ => Ok(()),
        }
    }

    fn plain_attribute(&mut self, path: &str, name: &[u8], attribute: &Attribute) -> Result {
        let extents = attribute.space()?.extents()?;
        write!(self.out, "  @{}  {}", Escaped(name), describe::datatype(&attribute.dtype()?)?)?;
        if !extents.is_scalar() {
            write!(self.out, "  {}", describe::shape(&extents))?;
        }
        let values = self.report.readable(path, attribute.read_values(..));
        let texts: Vec<_> = values.iter().flatten().map(|value| shown(value, &mut self.targets)).collect();
        if extents.ndim() <= 1 && (1..=8).contains(&texts.len()) {
            return Ok(writeln!(self.out, " = {}", texts.join(", "))?);
        }
        writeln!(self.out)?;
        let whole = Slab::whole(&extents.dims());
        let mut lines = Lines::new(&whole, "    ");
        texts.iter().try_for_each(|text| lines.push(&mut self.out, text))?;
        lines.end(&mut self.out)
    }

    fn plain_data(&mut self, path: &str, dataset: &Dataset, part: Option<Slab>) -> Result {
        let pieces = Pieces::new(dataset, part, self.prints_all)?;
        let mut lines = Lines::new(&pieces.whole, "  ");
        for piece in pieces.read() {
            if piece.is_err() {
                lines.end(&mut self.out)?;
                writeln!(self.out, "  (unreadable)")?;
                self.out.flush()?;
            }
            let Some(values) = self.report.readable(path, piece) else { break };
            values
                .iter()
                .try_for_each(|value| lines.push(&mut self.out, &shown(value, &mut self.targets)))?;
            self.progress.show(path, lines.index, pieces.whole.len());
        }
        lines.end(&mut self.out)
    }
}

/// A value as people read it.
pub fn shown(value: Value, targets: &mut Targets) -> String {
    let mut text = String::new();
    // Writing to a `String` cannot fail.
    show(value, targets, &mut text).ok();
    text
}

fn show(value: Value, targets: &mut Targets, out: &mut String) -> fmt::Result {
    match value {
        Value::Integer(integer) => write!(out, "{integer}"),
        Value::Float(float) => write!(out, "{}", AllDigits(float)),
        Value::Complex(real, imaginary) => write!(out, "{}{:+}i", AllDigits(real), AllDigits(imaginary)),
        Value::Bitfield(bits) => match bits.to_u128() {
            Some(bits) => write!(out, "{bits:#x}"),
            None => write!(out, "{bits}"),
        },
        Value::Opaque(bytes) | Value::Time(bytes) => write!(out, "<{}>", Hex(bytes)),
        Value::String(text) => write!(out, "{}", Quoted(text)),
        Value::Enum(member) => match member.name() {
            Some(name) => write!(out, "{}", Escaped(name)),
            None => write!(out, "{}", member.value()),
        },
        Value::Compound(members) => {
            out.push('{');
            for (index, (name, value)) in members.enumerate() {
                write!(out, "{}{}: ", if index == 0 { "" } else { ", " }, Escaped(name))?;
                show(value, targets, out)?;
            }
            out.write_char('}')
        }
        Value::Array(elements) | Value::VarLen(elements) => {
            out.push('[');
            for (index, value) in elements.enumerate() {
                out.push_str(if index == 0 { "" } else { ", " });
                show(value, targets, out)?;
            }
            out.write_char(']')
        }
        Value::Reference(Some(reference)) => show_reference(reference, targets, out),
        _ => out.write_str("null"),
    }
}

fn show_reference(reference: &Reference, targets: &mut Targets, out: &mut String) -> fmt::Result {
    let Some((path, shape)) = targets.find(reference) else {
        return match reference.file() {
            Some(file) => write!(out, "&(in {})", Quoted(file)),
            None => out.write_str("&(dangling)"),
        };
    };
    write!(out, "&{}", Escaped(path.as_bytes()))?;
    if let Some(name) = reference.attribute() {
        write!(out, "@{}", Escaped(name))?;
    }
    match (reference.region_size(shape), reference.region_bounds(shape)) {
        (Some(count), Some((first, last))) => write!(out, "({count} elements in {first:?}..={last:?})"),
        (Some(_), None) => out.write_str("(no elements)"),
        _ => Ok(()),
    }
}
