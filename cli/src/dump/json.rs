//! JSON Lines, one record for each path. docs/cli.md has the keys.

use std::borrow::Cow;
use std::io::{self, Write};

use h5glass::datatype::{ByteOrder, TypeClass};
use h5glass::values::{Float, Reference, ReferenceKind, Value, Values};
use h5glass::{Attribute, Dataset, Datatype, Extents, LinkTarget, Location};
use serde_json::json;

use super::{Dump, Pieces};
use crate::describe;
use crate::report::{About, Result};
use crate::slab::{Slab, Span};
use crate::text::{Hex, Terminal};
use crate::walk::{self, Entry, Found, Node};

type Json = serde_json::Value;

fn lossy(bytes: &[u8]) -> Cow<'_, str> {
    String::from_utf8_lossy(bytes)
}

impl<W: Write> Dump<'_, W> {
    pub(super) fn json_record(&mut self, Entry { path, found, .. }: &Entry, part: Option<Slab>) -> Result {
        self.raw("{\"path\":")?.json(path.as_str())?;
        match found {
            Found::Object(node) => self.object(path, node, part)?,
            Found::Again(first) => self.field("kind", "hardlink")?.field("target", first.as_str())?,
            Found::Link(LinkTarget::Soft(target)) => {
                self.field("kind", "softlink")?.field("target", &*lossy(target))?
            }
            Found::Link(LinkTarget::External { file, path }) => self
                .field("kind", "externallink")?
                .field("file", &*lossy(file))?
                .field("target", &*lossy(path))?,
            Found::Link(_) => self.field("kind", "userlink")?,
            Found::Unreadable(error) => {
                self.report.failed(path, error);
                self.field("kind", "unreadable")?.field("error", &*error.to_string())?
            }
        };
        self.raw("}\n").map(drop)
    }

    fn raw(&mut self, text: &str) -> Result<&mut Self> {
        self.out.write_all(text.as_bytes())?;
        Ok(self)
    }

    fn json(&mut self, value: impl serde::Serialize) -> Result<&mut Self> {
        value
            .serialize(&mut serde_json::Serializer::with_formatter(&mut self.out, Terminal))
            .map_err(io::Error::from)?;
        Ok(self)
    }

    /// Starts a field that is not its object's first.
    fn key(&mut self, key: &str) -> Result<&mut Self> {
        self.raw(",\"")?.raw(key)?.raw("\":")
    }

    fn field(&mut self, key: &str, value: impl serde::Serialize) -> Result<&mut Self> {
        self.key(key)?.json(value)
    }

    fn list<T>(
        &mut self,
        items: impl IntoIterator<Item = T>,
        mut write: impl FnMut(&mut Self, T) -> Result,
    ) -> Result<&mut Self> {
        self.raw("[")?;
        for (index, item) in items.into_iter().enumerate() {
            write(self.raw(if index == 0 { "" } else { "," })?, item)?;
        }
        self.raw("]")
    }

    fn map<N: AsRef<[u8]>, T>(
        &mut self,
        items: impl IntoIterator<Item = (N, T)>,
        mut write: impl FnMut(&mut Self, T) -> Result,
    ) -> Result<&mut Self> {
        self.raw("{")?;
        for (index, (name, item)) in items.into_iter().enumerate() {
            write(
                self.raw(if index == 0 { "" } else { "," })?.json(&*lossy(name.as_ref()))?.raw(":")?,
                item,
            )?;
        }
        self.raw("}")
    }

    fn error(&mut self, path: &str, error: &h5glass::Error) -> Result<&mut Self> {
        self.report.failed(path, error);
        self.json(json!({ "error": error.to_string() }))
    }

    fn object(&mut self, path: &str, node: &Node, part: Option<Slab>) -> Result<&mut Self> {
        match node {
            Node::Group(_) => self.field("kind", "group")?,
            Node::Dataset(dataset) => self.field("kind", "dataset")?.dataset(path, dataset, part)?,
            Node::Datatype(committed) => {
                self.field("kind", "datatype")?.key("type")?.datatype(committed.as_datatype())?
            }
        };
        if let Some(comment) = node.location().comment() {
            self.field("comment", comment)?;
        }
        if self.with_attributes { self.attributes(path, node.location()) } else { Ok(self) }
    }

    fn dataset(&mut self, path: &str, dataset: &Dataset, part: Option<Slab>) -> Result<&mut Self> {
        let (extents, creation) = (dataset.space()?.extents()?, dataset.dcpl()?);
        self.key("type")?.datatype(&dataset.dtype()?)?.field("shape", shape(&extents))?;
        if !extents.is_null() {
            self.field("maxshape", extents.maxdims())?;
        }
        self.field("layout", describe::layout(creation.layout()))?;
        if let Some(chunk) = creation.chunk() {
            self.field("chunks", chunk)?;
        }
        let files: Vec<_> = creation.named_files().into_iter().map(lossy).collect();
        if !files.is_empty() {
            self.field("files", files)?;
        }
        self.field("filters", creation.filters().iter().map(|filter| filter.id()).collect::<Vec<_>>())?;
        if let Some(Slab(spans)) = &part {
            let span = |span: &Span| json!({ "start": span.start, "step": span.step, "count": span.count });
            self.field("slice", Vec::from_iter(spans.iter().map(span)))?;
        }
        if self.with_data {
            let pieces = Pieces::new(dataset, part, self.prints_all)?;
            self.key("data")?.data(path, &pieces)
        } else {
            Ok(self)
        }
    }

    /// A list cannot turn into an error halfway, so nothing is printed until every piece has been read once.
    fn data(&mut self, path: &str, pieces: &Pieces) -> Result<&mut Self> {
        let (mut first, mut done, total) = (None, 0, pieces.whole.len());
        for piece in pieces.read() {
            let values = match piece {
                Ok(values) => values,
                Err(error) => return self.error(path, &error),
            };
            done += values.len();
            self.progress.show(path, done / 8, total);
            first = (values.len() == total).then_some(values);
        }
        if let Some(values) = first {
            return self.values(&values);
        }
        self.raw("[")?;
        done = 0;
        for piece in pieces.read() {
            for value in &piece.about(path)? {
                self.raw(if done == 0 { "" } else { "," })?.value(value)?;
                done += 1;
            }
            self.progress.show(path, total / 8 + done / 8 * 7, total);
        }
        self.raw("]")
    }

    fn attributes(&mut self, path: &str, location: &Location) -> Result<&mut Self> {
        let attributes = match walk::attributes(location) {
            Ok(attributes) => attributes,
            Err(error) => {
                return self.key("attributes")?.raw("{}")?.key("attributes_error")?.error(path, &error);
            }
        };
        self.key("attributes")?;
        if !attributes.is_empty() && !walk::counts_attributes(location) {
            self.raw("{}")?.key("uncounted_attributes")?;
        }
        self.map(attributes, |dump, attribute| {
            match attribute {
                Ok(attribute) => dump.attribute(path, &attribute),
                Err(error) => dump.raw("{\"data\":")?.error(path, &error)?.raw("}"),
            }
            .map(drop)
        })
    }

    fn attribute(&mut self, path: &str, attribute: &Attribute) -> Result<&mut Self> {
        self.raw("{\"type\":")?.datatype(&attribute.dtype()?)?;
        self.field("shape", shape(&attribute.space()?.extents()?))?.key("data")?;
        match attribute.read_values(..) {
            Ok(values) => self.values(&values)?,
            Err(error) => self.error(path, &error)?,
        };
        self.raw("}")
    }

    fn datatype(&mut self, ty: &Datatype) -> Result<&mut Self> {
        let class = ty.class();
        self.raw("{\"class\":")?.json(class_name(class))?;
        if matches!(class, TypeClass::Enum | TypeClass::Array | TypeClass::VarLen | TypeClass::Complex) {
            self.key("base")?.datatype(&ty.base()?)?;
        }
        match class {
            TypeClass::Integer => self.number_type(ty)?.field("signed", ty.integer_layout()?.signed())?,
            TypeClass::Float | TypeClass::Bitfield => self.number_type(ty)?,
            TypeClass::Opaque => self.field("size", ty.size())?.field("tag", &*lossy(ty.opaque_tag()?))?,
            TypeClass::Time => self.field("size", ty.size())?,
            TypeClass::String => self
                .field("size", (!ty.is_variable_length()).then(|| ty.size()))?
                .field("charset", if ty.is_unicode() { "utf8" } else { "ascii" })?,
            TypeClass::Enum => {
                self.key("members")?.map(ty.enum_values()?, |dump, value| Ok(write!(dump.out, "{value}")?))?
            }
            TypeClass::Compound => {
                self.key("members")?.map(ty.member_types()?, |dump, ty| dump.datatype(&ty).map(drop))?
            }
            TypeClass::Array => self.field("shape", ty.array_shape()?)?,
            _ => self,
        }
        .raw("}")
    }

    fn number_type(&mut self, ty: &Datatype) -> Result<&mut Self> {
        self.field("size", ty.size())?;
        match ty.byte_order() {
            _ if ty.size() == 1 => Ok(self),
            ByteOrder::BigEndian => self.field("order", "big"),
            ByteOrder::Vax => self.field("order", "vax"),
            _ => self.field("order", "little"),
        }
    }

    fn values(&mut self, values: &Values) -> Result<&mut Self> {
        self.list(values, Self::value)
    }

    fn value(&mut self, value: Value) -> Result {
        match value {
            Value::Integer(integer) | Value::Bitfield(integer) => Ok(write!(self.out, "{integer}")?),
            Value::Enum(member) => Ok(write!(self.out, "{}", member.value())?),
            Value::Float(float) => self.float(float),
            Value::Complex(real, imaginary) => self.list([real, imaginary], Self::float).map(drop),
            Value::Opaque(bytes) | Value::Time(bytes) => Ok(write!(self.out, "\"{}\"", Hex(bytes))?),
            Value::String(text) => self.json(&*lossy(text)).map(drop),
            Value::Compound(members) => self.map(members, Self::value).map(drop),
            Value::Array(elements) | Value::VarLen(elements) => self.list(elements, Self::value).map(drop),
            Value::Reference(Some(reference)) => {
                let target = self.reference(reference);
                self.json(target).map(drop)
            }
            _ => self.raw("null").map(drop),
        }
    }

    fn float(&mut self, float: Float) -> Result {
        match float.to_f64() {
            f64::INFINITY => self.raw("\"Infinity\"").map(drop),
            f64::NEG_INFINITY => self.raw("\"-Infinity\"").map(drop),
            value if value.is_nan() => self.raw("\"NaN\"").map(drop),
            _ => Ok(write!(self.out, "{float}")?),
        }
    }

    fn reference(&mut self, reference: &Reference) -> Json {
        let Some((path, shape)) = self.targets.find(reference) else { return Json::Null };
        match reference.kind() {
            ReferenceKind::Region => {
                json!({ "path": path, "count": reference.region_size(shape), "bounds": reference.region_bounds(shape) })
            }
            ReferenceKind::Attribute => {
                json!({ "path": path, "attribute": reference.attribute().map(lossy).as_deref() })
            }
            _ => path.into(),
        }
    }
}

fn shape(extents: &Extents) -> Option<Vec<usize>> {
    (!extents.is_null()).then(|| extents.dims())
}

fn class_name(class: TypeClass) -> String {
    if class == TypeClass::VarLen { "vlen".into() } else { format!("{class:?}").to_lowercase() }
}
