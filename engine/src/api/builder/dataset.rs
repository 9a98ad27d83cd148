//! Building a dataset: first its type, then its shape or data, then its name.

use ndarray::ArrayView;

use super::{Chunk, DatasetType, Layered, Maybe, chunking};
use crate::api::content::Elements;
use crate::api::dataset::NewDataset;
use crate::filters::{BitshuffleCompressor, Blosc, BloscShuffle, Filter, H5Z_filter_t, SZip, ScaleOffset};
use crate::plist::dataset_access::VirtualView;
use crate::plist::dataset_create::{self, AllocTime, AttrCreationOrder, ChunkOpts, FillTime, Layout};
use crate::plist::filters::Step;
use crate::plist::{
    CharEncoding, DatasetAccess, DatasetAccessBuilder, DatasetCreate, DatasetCreateBuilder, LinkCreate,
    LinkCreateBuilder,
};
use crate::types::OwnedDynValue;
use crate::{Conversion, Dataset, Datatype, Dimension, Extents, Group, H5Type, Result, Selection};

#[derive(Clone)]
struct Options {
    parent: Group,
    access: Layered<DatasetAccess, DatasetAccessBuilder>,
    create: Layered<DatasetCreate, DatasetCreateBuilder>,
    link: Layered<LinkCreate, LinkCreateBuilder>,
    packed: bool,
    chunk: Option<Chunk>,
}

impl Options {
    fn creation(&self, datatype: &Datatype, extents: &Extents) -> Result<dataset_create::Settings> {
        let Layered { base, changes } = &self.create;
        self.parent.check_filters(changes.own_filters())?;
        Step::check_sense(changes.own_filters(), datatype.ty())?;
        let filtered =
            !changes.own_filters().is_empty() || base.as_ref().is_some_and(DatasetCreate::has_filters);
        let listed = || changes.own_chunk().or_else(|| base.as_ref()?.chunk()).map(Chunk::Exact);
        let wish = self.chunk.clone().or_else(listed);
        let Some(shape) = chunking::choose(wish.as_ref(), extents, datatype.size(), filtered)? else {
            return match changes.own_chunk() {
                None => changes.settings_over(base.as_ref()),
                Some(_) => changes.clone().no_chunk().settings_over(base.as_ref()),
            };
        };
        let mut changes = changes.clone();
        if !changes.has_fill_time() {
            changes.fill_time(FillTime::Alloc);
        }
        changes.chunk(shape).settings_over(base.as_ref())
    }

    fn create(
        &self,
        name: Option<&str>,
        element: &DatasetType,
        extents: &Extents,
        elements: Option<Elements<'_>>,
    ) -> Result<Dataset> {
        let withdraw = || self.parent.withdraw("create_dataset");
        let datatype = element.laid_out(self.packed).map_err(withdraw())?;
        let access = self.access.changes.settings_over(self.access.base.as_ref()).map_err(withdraw())?;
        let new = NewDataset {
            keeps_parameters: false,
            creation: &self.creation(&datatype, extents).map_err(withdraw())?,
            access: (access != Default::default()).then(|| DatasetAccess::from_settings(access)),
            datatype: &datatype,
            extents,
            elements,
        };
        self.parent.make_dataset(name.map(str::as_bytes), &self.link.settings().map_err(withdraw())?, new)
    }
}

/// A new dataset whose type is still to be chosen. Settings can be given at any stage.
///
/// ```
/// # let file = h5glass::File::in_memory()?;
/// let grid = ndarray::Array2::<f32>::ones((100, 100));
/// file.new_dataset_builder().with_data(&grid).chunk((50, 50)).shuffle().deflate(4).create("run/grid")?;
/// let log = file.new_dataset::<f64>().shape((0.., 3)).chunk((1024, 3)).create("run/log")?;
/// log.append(&[0.0, 0.5, 1.0])?;
/// # Ok::<(), h5glass::Error>(())
/// ```
#[derive(Clone)]
pub struct DatasetBuilder {
    options: Options,
}

/// A new dataset with a type but no data.
#[derive(Clone)]
pub struct DatasetBuilderEmpty {
    options: Options,
    element: DatasetType,
}

/// A new dataset with a type and a shape but no data.
#[derive(Clone)]
pub struct DatasetBuilderEmptyShape {
    options: Options,
    element: DatasetType,
    extents: Extents,
}

/// A new dataset with its data.
#[derive(Clone)]
pub struct DatasetBuilderData<'d, T, D> {
    options: Options,
    element: DatasetType,
    data: ArrayView<'d, T, D>,
    conversion: Conversion,
}

impl DatasetBuilder {
    /// A builder whose relative names start at `parent`.
    pub fn new(parent: &Group) -> Self {
        let options = Options {
            parent: parent.clone(),
            access: Layered::default(),
            create: Layered::default(),
            link: Layered::creating_parents(),
            packed: false,
            chunk: None,
        };
        Self { options }.obj_track_times(false)
    }

    /// Elements of type `T`.
    pub fn empty<T: H5Type>(self) -> DatasetBuilderEmpty {
        self.empty_as(T::type_descriptor())
    }

    /// Elements of a type chosen at run time.
    pub fn empty_as(self, dtype: impl Into<DatasetType>) -> DatasetBuilderEmpty {
        DatasetBuilderEmpty { options: self.options, element: dtype.into() }
    }

    /// The type, shape and values of `data`.
    pub fn with_data<'d, A, T, D>(self, data: A) -> DatasetBuilderData<'d, T, D>
    where
        A: Into<ArrayView<'d, T, D>>,
        T: H5Type,
        D: ndarray::Dimension,
    {
        self.with_data_as(data, T::type_descriptor())
    }

    /// The shape and values of `data`, converted to `dtype`.
    pub fn with_data_as<'d, A, T, D>(
        self,
        data: A,
        dtype: impl Into<DatasetType>,
    ) -> DatasetBuilderData<'d, T, D>
    where
        A: Into<ArrayView<'d, T, D>>,
        T: H5Type,
        D: ndarray::Dimension,
    {
        let Self { options } = self;
        DatasetBuilderData { options, element: dtype.into(), data: data.into(), conversion: Conversion::Soft }
    }
}

impl DatasetBuilderEmpty {
    /// The shape, with its limits.
    pub fn shape<S: Into<Extents>>(self, extents: S) -> DatasetBuilderEmptyShape {
        DatasetBuilderEmptyShape { options: self.options, element: self.element, extents: extents.into() }
    }

    /// Makes a scalar dataset.
    pub fn create<'n, T: Into<Maybe<&'n str>>>(self, name: T) -> Result<Dataset> {
        self.options.create(*name.into(), &self.element, &Extents::Scalar, None)
    }
}

impl DatasetBuilderEmptyShape {
    /// Makes the dataset. With `None` it has no name, and is deleted with its last handle unless it is
    /// [linked](Group::link_object).
    pub fn create<'n, T: Into<Maybe<&'n str>>>(&self, name: T) -> Result<Dataset> {
        self.options.create(*name.into(), &self.element, &self.extents, None)
    }
}

impl<T: H5Type, D: ndarray::Dimension> DatasetBuilderData<'_, T, D> {
    conversion_options!();

    /// Makes the dataset and writes the data. After an error there is no dataset.
    pub fn create<'n, N: Into<Maybe<&'n str>>>(&self, name: N) -> Result<Dataset> {
        let elements = Elements::of(&self.data).convertible(&self.element, self.conversion);
        let elements = elements.map_err(self.options.parent.withdraw("create_dataset"))?;
        self.options.create(*name.into(), &self.element, &self.data.shape().into(), Some(elements))
    }
}

macro_rules! dataset_options {
    () => {
        /// Whether a compound's members are stored without padding.
        #[must_use]
        pub fn packed(mut self, packed: bool) -> Self {
            self.options.packed = packed;
            self
        }

        /// Chunks of this shape.
        #[must_use]
        pub fn chunk<S: Dimension>(mut self, chunk: S) -> Self {
            self.options.chunk = Some(Chunk::Exact(chunk.dims()));
            self
        }

        /// Chunks of about `size` KiB. Filters and unlimited axes get 64 MiB if nothing else is said.
        #[must_use]
        pub fn chunk_min_kb(mut self, size: usize) -> Self {
            self.options.chunk = Some(Chunk::MinKB(size));
            self
        }

        /// No chunks, which rules out filters and unlimited axes.
        #[must_use]
        pub fn no_chunk(mut self) -> Self {
            self.options.chunk = Some(Chunk::None);
            self
        }

        list_access!(
            options.access: DatasetAccess, DatasetAccessBuilder,
            [set_access_plist, set_dapl], [access_plist, dapl], [with_access_plist, with_dapl]
        );

        forward! { dapl -> DatasetAccessBuilder:
            chunk_cache(nslots: usize, nbytes: usize, w0: f64);
            efile_prefix(prefix: &str);
            virtual_view(view: VirtualView);
            virtual_printf_gap(gap_size: usize);
            all_coll_metadata_ops(is_collective: bool);
        }

        list_access!(
            options.create: DatasetCreate, DatasetCreateBuilder,
            [set_create_plist, set_dcpl], [create_plist, dcpl], [with_create_plist, with_dcpl]
        );

        forward! { dcpl -> DatasetCreateBuilder:
            set_filters(filters: &[Filter]);
            add_filter(id: H5Z_filter_t, cdata: &[u32]);
            clear_filters();
            deflate(level: u8);
            shuffle();
            fletcher32();
            szip(coding: SZip, px_per_block: u8);
            nbit();
            scale_offset(mode: ScaleOffset);
            lzf();
            zstd(level: i8);
            lz4();
            bitshuffle(compressor: BitshuffleCompressor);
            blosc(complib: Blosc, clevel: u8, shuffle: impl Into<BloscShuffle>);
            blosc_blosclz(clevel: u8, shuffle: impl Into<BloscShuffle>);
            blosc_lz4(clevel: u8, shuffle: impl Into<BloscShuffle>);
            blosc_lz4hc(clevel: u8, shuffle: impl Into<BloscShuffle>);
            blosc_snappy(clevel: u8, shuffle: impl Into<BloscShuffle>);
            blosc_zlib(clevel: u8, shuffle: impl Into<BloscShuffle>);
            blosc_zstd(clevel: u8, shuffle: impl Into<BloscShuffle>);
            zfp_rate(rate: f64, chunk_dims: Vec<usize>, n_bytes: u8);
            zfp_accuracy(accuracy: f64, chunk_dims: Vec<usize>, n_bytes: u8);
            zfp_precision(precision: u8, chunk_dims: Vec<usize>, n_bytes: u8);
            zfp_reversible(chunk_dims: Vec<usize>, n_bytes: u8);
            alloc_time(alloc_time: Option<AllocTime>);
            fill_time(fill_time: FillTime);
            fill_value[V: Into<OwnedDynValue>](fill_value: V);
            no_fill_value();
            layout(layout: Layout);
            chunk_opts(opts: ChunkOpts);
            external(name: &str, offset: usize, size: usize);
            virtual_map[
                F: AsRef<str>, N: AsRef<str>,
                E1: Into<Extents>, S1: Into<Selection>, E2: Into<Extents>, S2: Into<Selection>
            ](src_filename: F, src_dataset: N, src_extents: E1, src_selection: S1, vds_extents: E2, vds_selection: S2);
            obj_track_times(track_times: bool);
            attr_phase_change(max_compact: u32, min_dense: u32);
            attr_creation_order(attr_creation_order: AttrCreationOrder);
        }

        link_options!();
    };
}

impl DatasetBuilder {
    dataset_options!();
}

impl DatasetBuilderEmpty {
    dataset_options!();
}

impl DatasetBuilderEmptyShape {
    dataset_options!();
}

impl<T: H5Type, D: ndarray::Dimension> DatasetBuilderData<'_, T, D> {
    dataset_options!();
}
