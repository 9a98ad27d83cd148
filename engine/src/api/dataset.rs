//! Datasets: creating them, their settings, and changing their size.

use std::ops::Range;

use ndarray::ArrayView;

use super::content::{Content, Elements};
use super::iteration::text;
use super::site::Role;
use super::{plans, translate};
use crate::data::{LayoutSpec, Source};
use crate::filters::Filter;
use crate::format::fill::FillValue;
use crate::format::{Axis, Dims, Region, Type};
use crate::object::ObjectKind;
use crate::open::Collective;
use crate::plist::dataset_create::{self, Fill, Layout};
use crate::plist::filters::Step;
use crate::plist::{DatasetAccess, DatasetCreate, LinkCreate, link_create};
use crate::ranks::{Arguments, digest};
use crate::selection::index;
use crate::types::OwnedDynValue;
use crate::{Container, Conversion, Datatype, Dimension, Extents, Group, H5Type, Ix, Result};

/// An array in a file. It is read and written through [`Container`].
///
/// ```
/// use ndarray::{arr1, arr2, s};
///
/// # let file = h5glass::File::in_memory()?;
/// let grid = file.new_dataset::<i32>().shape((3, 4)).fill_value(-1).create("grid")?;
/// grid.write_slice(&arr2(&[[1, 2], [3, 4]]), s![1.., 2..])?;
/// assert_eq!(grid.read_slice_1d::<f64, _>(s![2, ..])?, arr1(&[-1.0, -1.0, 3.0, 4.0]));
/// # Ok::<(), h5glass::Error>(())
/// ```
#[derive(Clone)]
pub struct Dataset(pub(crate) Container);

pub(super) struct NewDataset<'a> {
    pub datatype: &'a Datatype,
    pub extents: &'a Extents,
    pub creation: &'a dataset_create::Settings,
    pub access: Option<DatasetAccess>,
    pub elements: Option<Elements<'a>>,
    /// Whether the filters' parameters are stored as they are, not fitted to this dataset.
    pub keeps_parameters: bool,
}

impl Group {
    /// Creates a dataset with just these settings, where the builder would add choices of its own.
    /// It has no name until it is [linked](Self::link_object).
    ///
    /// The list may come from a dataset of any file. If that has a filter which cannot be written here,
    /// the new dataset has it too, and takes only [stored chunks](Dataset::write_chunk).
    pub fn create_dataset_exact(
        &self,
        datatype: &Datatype,
        extents: impl Into<Extents>,
        list: &DatasetCreate,
    ) -> Result<Dataset> {
        self.create_dataset_with(None, datatype, &extents.into(), list, None)
    }

    /// Like [`create_dataset_exact`](Self::create_dataset_exact), with an access list, and with a name that need
    /// not be UTF-8 and the list for its link.
    pub fn create_dataset_with(
        &self,
        link: Option<(&[u8], &LinkCreate)>,
        datatype: &Datatype,
        extents: &Extents,
        list: &DatasetCreate,
        access: Option<DatasetAccess>,
    ) -> Result<Dataset> {
        let creation = list.settings();
        let new = NewDataset { datatype, extents, creation, access, elements: None, keeps_parameters: false };
        match link {
            Some((name, link)) => self.make_dataset(Some(name), link.settings(), new),
            None => self.make_dataset(None, &Default::default(), new),
        }
    }

    /// Like [`dataset_with`](Self::dataset_with), by a name that need not be UTF-8.
    pub fn dataset_by_bytes(&self, name: &[u8], access: Option<&DatasetAccess>) -> Result<Dataset> {
        self.open_kind("dataset", name, Some(ObjectKind::Dataset), access).map(Container).map(Dataset)
    }

    /// Like [`create_dataset_exact`](Self::create_dataset_exact), for a copy that takes another dataset's
    /// [stored chunks](Dataset::write_chunk). The filters keep the parameters that `list` has from that dataset,
    /// so its datatype and chunk shape must be this one's too.
    pub fn create_dataset_for_chunks(
        &self,
        datatype: &Datatype,
        extents: impl Into<Extents>,
        list: &DatasetCreate,
    ) -> Result<Dataset> {
        let (creation, extents) = (list.settings(), &extents.into());
        if creation.filters.iter().any(Step::is_new) {
            return Err(invalid!("the list has a filter that does not come from a dataset"));
        }
        let new =
            NewDataset { datatype, extents, creation, access: None, elements: None, keeps_parameters: true };
        self.make_dataset(None, &Default::default(), new)
    }

    /// Refuses filters that this file could not apply.
    pub(super) fn check_filters(&self, steps: &[Step]) -> Result<()> {
        let codecs = self.site().file().store.codecs();
        match steps.iter().find(|step| step.is_new() && !codecs.can_encode(step.filter.id() as u16)) {
            Some(step) => Err(rejected!("Filter not available: {step:?}")),
            None => Ok(()),
        }
    }

    pub(super) fn make_dataset(
        &self,
        name: Option<&[u8]>,
        link: &link_create::Settings,
        new: NewDataset<'_>,
    ) -> Result<Dataset> {
        let chosen =
            new.access.as_ref().map(|list| translate::access(list.settings(), self.site().session()));
        let access = chosen.as_ref().unwrap_or(&self.site().session().dataset_access);
        let arguments = |arguments: &mut Arguments| {
            let (file, keeps) = (self.site().file(), new.keeps_parameters);
            let stored = new.datatype.add_to(arguments.add("shape", new.extents), file);
            arguments.add_digest("creation list", digest(&(new.creation, keeps)));
            new.elements
                .inspect(|&elements| Content::Elements(elements).add_to(arguments, &stored, &file.store));
        };
        let location = self.make(
            Collective::new("create_dataset", &arguments),
            name,
            link,
            new.access.clone(),
            |file| {
                let mut spec = translate::dataset_spec(new.creation, new.datatype, new.extents, file)?;
                spec.keep_stages |= new.keeps_parameters;
                // A type that cannot be converted is refused before anything changes.
                new.elements
                    .map(|elements| plans::writing(elements, &spec.ty, Conversion::Soft))
                    .transpose()?;
                if let Fill::Set(_) = new.creation.fill_value
                    && let Some(fill) = new.creation.fill_value.to_buffer(new.datatype.ty())?
                {
                    spec.fill = FillValue::Set(file.encode(&fill, &spec.ty)?);
                }
                new.creation
                    .external
                    .iter()
                    .filter(|it| it.is_trusted)
                    .for_each(|it| file.trust_storage(&it.name));
                let node = file.create_dataset(spec, access)?;
                let dataset = node.dataset()?;
                if let Some(elements) = new.elements {
                    let write = |source: Source, memory: &Type| dataset.write(&Region::All, source, memory);
                    Content::Elements(elements).as_source(&dataset.dataset.ty, Conversion::Soft, write)?;
                }
                Ok(node)
            },
        )?;
        Ok(Dataset(Container(location)))
    }
}

impl Dataset {
    /// The settings that the dataset was opened with.
    pub fn access_plist(&self) -> Result<DatasetAccess> {
        let mut list = match &self.site().role {
            Role::Dataset { access: Some(list), .. } => list.settings().clone(),
            _ => Default::default(),
        };
        let of_file = self.site().session().access.chunk_cache;
        let own = list.chunk_cache.get_or_insert(of_file);
        // These values stand for the file's.
        own.nslots = if own.nslots == usize::MAX { of_file.nslots } else { own.nslots };
        own.nbytes = if own.nbytes == usize::MAX { of_file.nbytes } else { own.nbytes };
        own.w0 = if own.w0 < 0.0 { of_file.w0 } else { own.w0 };
        Ok(DatasetAccess::from_settings(list))
    }

    /// Short for [`access_plist`](Self::access_plist).
    pub fn dapl(&self) -> Result<DatasetAccess> {
        self.access_plist()
    }

    /// The settings that the dataset was created with.
    pub fn create_plist(&self) -> Result<DatasetCreate> {
        self.call("create_plist", || {
            let spec = self.node().dataset()?.spec()?;
            let fill_value = match &spec.fill {
                FillValue::Undefined => Fill::Undefined,
                FillValue::Zero => Fill::Zero,
                FillValue::Set(stored) if stored.len() != spec.ty.size => {
                    return Err(corrupt!("the fill value has {} bytes, not {}", stored.len(), spec.ty.size));
                }
                FillValue::Set(stored) => Fill::from_buffer(&self.site().file().decode(&spec.ty, stored)?)?,
            };
            Ok(DatasetCreate::from_settings(dataset_create::Settings {
                fill_value,
                ..translate::dataset_settings(spec)
            }))
        })
    }

    /// Short for [`create_plist`](Self::create_plist).
    pub fn dcpl(&self) -> Result<DatasetCreate> {
        self.create_plist()
    }

    /// Whether some axis has no limit.
    pub fn is_resizable(&self) -> bool {
        self.space().is_ok_and(|space| space.is_resizable())
    }

    /// How the elements are laid out.
    pub fn layout(&self) -> Layout {
        self.node().dataset().map_or(Layout::Contiguous, |dataset| translate::layout(&dataset.layout()))
    }

    /// Whether the layout is chunked.
    pub fn is_chunked(&self) -> bool {
        self.layout() == Layout::Chunked
    }

    /// Whether the layout is virtual.
    pub fn is_virtual(&self) -> bool {
        self.node().dataset().is_ok_and(|dataset| dataset.is_virtual())
    }

    /// The shape of a chunk, if the layout is chunked.
    pub fn chunk(&self) -> Option<Vec<Ix>> {
        let LayoutSpec::Chunked { dims, .. } = self.node().dataset().ok()?.layout() else { return None };
        Some(dims.into_iter().map(index).collect())
    }

    /// The filters, in the order in which a write applies them.
    pub fn filters(&self) -> Vec<Filter> {
        let Ok(dataset) = self.node().dataset() else { return Vec::new() };
        dataset.stages.iter().map(|stage| Step::from_stage(stage).filter).collect()
    }

    /// Where the elements start in the file, if they are contiguous and have been given space.
    pub fn offset(&self) -> Option<u64> {
        self.node().dataset().ok()?.offset()
    }

    /// What unwritten elements read as, unless that is undefined.
    pub fn fill_value(&self) -> Result<Option<OwnedDynValue>> {
        self.create_plist()?.get_fill_value(&self.plain_dtype().to_descriptor()?)
    }

    /// Grows or shrinks a chunked or virtual dataset within its limits. Elements that are cut off are lost.
    pub fn resize<D: Dimension>(&self, shape: D) -> Result<()> {
        let mut dims = Dims::new();
        shape.with_dims(&mut |sizes| sizes.iter().for_each(|&size| dims.push(size as u64)));
        self.resize_to(&dims)
    }

    fn resize_to(&self, dims: &[u64]) -> Result<()> {
        self.change("resize", None, &|arguments| _ = arguments.add("shape", dims), || {
            self.node().dataset()?.resize(dims)
        })
    }

    /// Grows the first axis and writes `data` at its end, as one step for other appenders and for a crash.
    ///
    /// `data` has the dataset's other axes, after one of any length or, for a single row, none.
    pub fn append<'d, A, T, D>(&self, data: A) -> Result<()>
    where
        A: Into<ArrayView<'d, T, D>>,
        T: H5Type,
        D: ndarray::Dimension,
    {
        let data = data.into();
        let content = Content::Elements(Elements::of(&data));
        let arguments = |arguments: &mut Arguments| {
            arguments.add("shape", data.shape());
            content.add_to(arguments, self.stored_type(), &self.site().file().store);
        };
        self.change("append", None, &arguments, || {
            let append = |source: Source, memory: &Type| self.append_elements(source, memory, data.shape());
            content.as_source(self.stored_type(), Conversion::Soft, append).map(drop)
        })
    }

    /// Returns the new rows.
    pub(super) fn append_elements(
        &self,
        source: Source,
        memory: &Type,
        shape: &[usize],
    ) -> Result<Range<u64>> {
        let dataset = self.node().dataset()?;
        let _turn = self.site().session().append_turn(self.node().address);
        let mut dims = dataset.space()?.dims;
        let count = Self::rows_in(shape, &dims)?;
        let rows = dims[0]..dims[0].saturating_add(count);
        let region = Self::region_of_rows(&rows, &dims);
        dims[0] = rows.end;
        self.site().file().call(|| {
            dataset.resize(&dims)?;
            dataset.write(if source.is_empty() { &Region::None } else { &region }, source, memory)
        })?;
        Ok(rows)
    }

    /// How many rows an array of `shape` adds to a dataset of `dims`.
    pub(super) fn rows_in(shape: &[usize], dims: &[u64]) -> Result<u64> {
        let is_row = |shape: &[usize]| shape.iter().map(|&size| size as u64).eq(dims.iter().skip(1).copied());
        match shape {
            _ if dims.is_empty() => Err(rejected!("it has no axis to append along")),
            [rows, rest @ ..] if is_row(rest) => Ok(*rows as u64),
            _ if is_row(shape) => Ok(1),
            _ => Err(rejected!("an array of shape {shape:?} cannot be appended to one of shape {dims:?}")),
        }
    }

    pub(super) fn region_of_rows(rows: &Range<u64>, dims: &[u64]) -> Region {
        let across = dims[1..].iter().map(|&size| Axis::run(0, size));
        Region::Regular([Axis::run(rows.start, rows.end - rows.start)].into_iter().chain(across).collect())
    }

    /// The file and the path of each source of a virtual dataset that does not exist now, and whose elements
    /// therefore read as the fill value. Sources that are virtual are searched too. Of a `%b` series, this gives
    /// the gaps, or the first name if there is no source at all.
    ///
    /// ```
    /// # let file = h5glass::File::in_memory()?;
    /// let joined = file.new_dataset::<i32>().shape(3).virtual_map(".", "later", 3, .., 3, ..).create("joined")?;
    /// assert_eq!(joined.absent_sources()?, [(".".to_owned(), "later".to_owned())]);
    /// # Ok::<(), h5glass::Error>(())
    /// ```
    pub fn absent_sources(&self) -> Result<Vec<(String, String)>> {
        let absent = self.call("absent_sources", || self.node().dataset()?.absent_sources())?;
        Ok(absent.into_iter().map(|(file, path)| (text(file), text(path))).collect())
    }

    /// Commits the dataset's file, which makes what was written visible to SWMR readers.
    pub fn flush(&self) -> Result<()> {
        self.call("flush", || self.site().file().flush_together())
    }

    /// Reads the dataset's shape and index again, to see what another process has flushed.
    ///
    /// Only with SWMR may that process be in the middle of a change.
    pub fn refresh(&self) -> Result<()> {
        self.call("refresh", || {
            self.site().file().release_kept();
            self.node().dataset()?.refresh()
        })
    }
}
