//! Steps and views through h5glass's public API.

use std::collections::VecDeque;

use h5glass::dataset::{AllocTime, FillTime};
use h5glass::plist::group_create::{AttrCreationOrder, LinkCreationOrder};
use h5glass::types::{TypeDescriptor, VarLenUnicode};
use h5glass::{
    Container, Dataset, Extent, File, IndexType, IterationOrder, LinkType, Location, LocationType, Result,
    SimpleExtents,
};
use ndarray::{Array2, s};

use crate::model::{Entry, Model, SOURCE, View};
use crate::steps::{Layout, Step, Value};

pub struct Session {
    pub file: File,
    /// The datasets last used stay open, so that steps meet cached chunks and unlinked objects.
    recent: VecDeque<Dataset>,
}

fn or_root(path: &str) -> &str {
    if path.is_empty() { "/" } else { path }
}

fn holds_text(container: &Container) -> Result<bool> {
    Ok(container.dtype()?.to_descriptor()? == TypeDescriptor::VarLenUnicode)
}

impl Session {
    pub fn new(file: File) -> Self {
        Self { file, recent: VecDeque::new() }
    }

    /// Gives a new file and its model the source dataset.
    pub fn start(file: File, model: &mut Model) -> Self {
        let mut session = Self::new(file);
        let step = Step::CreateDataset {
            path: SOURCE.into(),
            shape: [6, 7],
            fill: Value::Number(0),
            storage: Layout::Contiguous,
        };
        session.apply(&step).expect("the source can be created");
        model.apply(&step);
        session
    }

    pub fn close(self) -> Result<()> {
        drop(self.recent);
        self.file.close()
    }

    pub fn holds_unlinked(&self) -> bool {
        self.recent.iter().any(|dataset| dataset.loc_info().expect("an open dataset").num_links == 0)
    }

    fn dataset(&mut self, path: &str) -> Result<Dataset> {
        self.recent.push_front(self.file.dataset(path)?);
        self.recent.truncate(3);
        Ok(self.recent[0].clone())
    }

    fn object(&self, path: &str) -> Result<Location> {
        self.file.object(or_root(path))
    }

    fn create_dataset(&self, path: &str, shape: [usize; 2], fill: &Value, storage: &Layout) -> Result<()> {
        let mut builder = match fill {
            Value::Number(0) => self.file.new_dataset::<i32>(),
            Value::Number(fill) => self.file.new_dataset::<i32>().fill_value(*fill),
            _ => self.file.new_dataset::<VarLenUnicode>(),
        };
        // Unless told to, libhdf5 does not write zeros, and shows what reused space held before.
        builder = builder.fill_time(FillTime::Alloc);
        let mut limits = shape.map(Some);
        builder = match storage {
            Layout::Compact => builder.layout(h5glass::dataset::Layout::Compact),
            Layout::Contiguous => builder,
            Layout::External { file } => builder.external(file, 3, 4 * shape[0] * shape[1]),
            Layout::Virtual => builder.virtual_map(".", SOURCE, shape, .., shape, ..),
            Layout::Chunked { chunk, max, deflate, early } => {
                limits = *max;
                let builder = builder.chunk(*chunk).alloc_time(early.then_some(AllocTime::Early));
                if *deflate { builder.deflate(1) } else { builder }
            }
        };
        let dataset = builder
            .shape(SimpleExtents::new([0, 1].map(|axis| Extent::new(shape[axis], limits[axis]))))
            .create(path)?;
        if let Layout::External { .. } = storage {
            dataset.write_raw(&Vec::from_iter(0..dataset.size() as i32))?;
        }
        Ok(())
    }

    pub fn apply(&mut self, step: &Step) -> Result<()> {
        match step {
            Step::CreateGroup { path, ordered: false } => self.file.create_group(path).map(drop),
            Step::CreateGroup { path, ordered: true } => {
                let mut builder = self.file.create_group_builder();
                builder
                    .gcpl()
                    .link_creation_order(LinkCreationOrder::Indexed)
                    .attr_creation_order(AttrCreationOrder::Indexed);
                builder.create(path.as_str()).map(drop)
            }
            Step::CreateDataset { path, shape, fill, storage } => {
                self.create_dataset(path, *shape, fill, storage)
            }
            Step::Write { path, start, stride, count, values } => {
                let dataset = self.dataset(path)?;
                let end = [0, 1].map(|axis| start[axis] + (count[axis] - 1) * stride[axis] + 1);
                let (place, values) = (
                    s![start[0]..end[0]; stride[0], start[1]..end[1]; stride[1]],
                    Array2::from_shape_vec(*count, values.clone())?,
                );
                match holds_text(&dataset)? {
                    true => dataset.write_slice(
                        &values.map(|it| {
                            if let Value::Text(text) = it {
                                text.parse().expect("text")
                            } else {
                                VarLenUnicode::new()
                            }
                        }),
                        place,
                    ),
                    false => dataset.write_slice(
                        &values.map(|it| if let Value::Number(number) = it { *number } else { 0 }),
                        place,
                    ),
                }
            }
            Step::Resize { path, shape } => self.dataset(path)?.resize(*shape),
            Step::HardLink { path, target } => self.file.link_hard(target, path),
            Step::SoftLinks { paths } => {
                paths.iter().try_for_each(|path| self.file.link_soft("/nowhere", path))
            }
            Step::ExternalLink { path } => self.file.link_external("nowhere.h5", "/x", path),
            Step::Unlink { paths } => paths.iter().try_for_each(|path| self.file.unlink(path)),
            Step::Move { from, to } => self.file.relink(from, to),
            Step::Copy { from, to } => self.object(from)?.copy_to(&self.file, to),
            Step::SetAttributes { path, values } => {
                let object = self.object(path)?;
                // One that has room for the numbers is overwritten through a handle.
                let with_room = |name: &str, len: usize| {
                    object.attr(name).ok().filter(|it| it.shape() == [len] && it.plain_dtype().is::<i32>())
                };
                values.iter().try_for_each(|(name, value)| match value {
                    Value::Numbers(numbers) if let Some(old) = with_room(name, numbers.len()) => {
                        old.write(numbers)
                    }
                    Value::Text(text) => object.set_attr_str(name, text).map(drop),
                    Value::Numbers(numbers) => object.set_attr(name, numbers).map(drop),
                    Value::Number(_) => unreachable!("attributes hold lists"),
                })
            }
            Step::RenameAttribute { path, from, to } => self.object(path)?.rename_attr(from, to),
            Step::DeleteAttributes { path, names } => {
                names.iter().try_for_each(|name| self.object(path)?.delete_attr(name))
            }
            Step::Flush => self.file.flush(),
            Step::Reopen => Ok(()),
        }
    }

    pub fn view(&self) -> Result<View> {
        let (mut view, mut todo) = (View::default(), vec![String::new()]);
        while let Some(path) = todo.pop() {
            let object = self.object(&path)?;
            let info = object.loc_info()?;
            let mut entry = Entry { kind: "group".into(), link_count: info.num_links, ..Entry::default() };
            for name in object.attr_names()? {
                let attribute = object.attr(&name)?;
                let value = if holds_text(&attribute)? {
                    Value::Text(attribute.read_string()?)
                } else {
                    Value::Numbers(attribute.read_raw()?)
                };
                entry.attributes.insert(name, value);
            }
            if info.loc_type == LocationType::Dataset {
                let dataset = self.file.dataset(&path)?;
                (entry.kind, entry.shape) = ("dataset".into(), dataset.shape());
                entry.elements = match holds_text(&dataset)? {
                    true => dataset.read_strings()?.into_iter().map(Value::Text).collect(),
                    false => dataset.read_raw()?.into_iter().map(Value::Number).collect(),
                };
            } else {
                for (name, link) in
                    self.file.group(or_root(&path))?.links(IndexType::Name, IterationOrder::Increasing)?
                {
                    let path = format!("{path}/{name}");
                    match link.link_type {
                        LinkType::Hard => todo.push(path),
                        LinkType::Soft => {
                            drop(view.0.insert(path, Entry { kind: "soft".into(), ..Entry::default() }))
                        }
                        _ => drop(view.0.insert(path, Entry { kind: "external".into(), ..Entry::default() })),
                    }
                }
            }
            view.0.insert(path, entry);
        }
        Ok(view)
    }
}
