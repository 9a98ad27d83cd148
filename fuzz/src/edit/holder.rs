//! Datasets and attributes, as things with a shape and values.

use h5glass::filters::Filter;
use h5glass::plist::DatasetCreate;
use h5glass::values::{Value, Values};
use h5glass::{Container, Dataset, Extent, Extents, Result, Selection};
use ndarray::Array2;

use super::Editor;

/// An object, or one of its attributes.
#[derive(Clone)]
pub(crate) struct Holder {
    pub object: usize,
    pub attribute: Option<Vec<u8>>,
}

/// All that a dataset or an attribute holds.
pub(crate) struct Table {
    pub extents: Extents,
    pub values: Values,
}

impl Table {
    /// The places of elements in an array of `shape`, from their numbers in row-major order.
    pub fn points(shape: &[usize], numbers: &[usize]) -> Selection {
        let place = |(at, axis): (usize, usize)| {
            numbers[at] / shape[axis + 1..].iter().product::<usize>() % shape[axis]
        };
        match shape {
            [] => Selection::All,
            _ => Selection::Points(Array2::from_shape_fn((numbers.len(), shape.len()), place)),
        }
    }

    /// The first elements of `source` in another shape, over and over if that takes more.
    pub fn reshaped(source: &Container, extents: Extents) -> Result<Self> {
        let (datatype, count, present) = (source.plain_dtype(), extents.size(), source.size());
        if count == 0 || present == 0 {
            return Ok(Self { extents, values: Values::zeroed(&datatype, count)? });
        }
        let numbers = Vec::from_iter((0..present).cycle().take(count));
        let first = source.read_values(Self::points(&source.shape(), &numbers))?;
        // A scalar has no places to name twice.
        let values = match (first.as_bytes(), first.get(0)) {
            _ if first.len() == count => first,
            (Some(bytes), _) => Values::from_bytes(&datatype, bytes.repeat(count))?,
            (_, Some(Value::String(text))) => {
                Values::from_strings(&datatype, &vec![String::from_utf8_lossy(text); count])?
            }
            _ => Values::zeroed(&datatype, count)?,
        };
        Ok(Self { extents, values })
    }
}

impl Editor {
    pub fn container(&self, Holder { object, attribute }: &Holder) -> Result<Container> {
        let location = &self.objects[*object].location;
        match attribute {
            Some(name) => location.attr_bytes(name)?.as_container(),
            None => location.as_container(),
        }
    }

    /// Puts a new dataset or attribute in the place of one.
    pub fn replace(&mut self, holder: &Holder, Table { extents, values }: Table) -> Result<()> {
        let object = &self.objects[holder.object];
        if let Some(name) = &holder.attribute {
            return object.location.set_attr_values(name, extents, &values).map(drop);
        }
        let (extents, settings) = storage_like(&object.location.as_dataset()?, extents)?;
        let new = self.file.create_dataset_exact(values.datatype(), extents, &settings)?;
        if !values.is_empty() {
            new.write_values(&values, ..)?;
        }
        for name in &object.attributes {
            let old = object.location.attr_bytes(name)?;
            new.set_attr_values(name, old.space()?.extents()?, &old.read_values(..)?)?;
        }
        if let Some(comment) = object.location.comment_bytes()? {
            new.set_comment_bytes(&comment)?;
        }
        self.substitute(holder.object, new.as_location()?)
    }
}

/// The old chunks and unlimited axes if the rank stays, with the filters that take any element.
fn storage_like(old: &Dataset, extents: Extents) -> Result<(Extents, DatasetCreate)> {
    let (mut settings, shape) = (DatasetCreate::build(), extents.dims());
    settings.obj_track_times(false).attr_creation_order(old.dcpl()?.attr_creation_order());
    let Some(chunk) = old.chunk().filter(|chunk| chunk.len() == shape.len()) else {
        return Ok((extents, settings.finish()?));
    };
    let limits = old.space()?.maxdims();
    let axis =
        |(&dim, max): (&usize, &Option<usize>)| Extent::new(dim, max.and(Some(dim)).filter(|_| dim > 0));
    let is_general = |filter: &Filter| matches!(filter, Filter::Deflate(_) | Filter::Shuffle);
    settings.chunk(Vec::from_iter(chunk.iter().zip(&shape).map(|(&side, &dim)| side.min(dim.max(1)))));
    settings.set_filters(&Vec::from_iter(old.filters().into_iter().filter(is_general)));
    Ok((Vec::from_iter(shape.iter().zip(&limits).map(axis)).into(), settings.finish()?))
}
