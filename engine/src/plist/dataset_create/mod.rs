//! How a dataset is stored.

mod fill;
mod source;
mod storage;

pub(crate) use fill::{Element, Fill};
pub use source::VirtualSource;
pub(crate) use source::{Mapping, Source};
use std::collections::HashSet;
use std::hash::{Hash, Hasher};
pub(crate) use storage::ListedFile;

pub use storage::{AllocTime, ChunkOpts, ExternalFile, FillTime, FillValue, Layout, VirtualMapping};

use super::common::check_no_nul;
pub use super::common::{AttrCreationOrder, AttrPhaseChange};
use super::filters::{
    BitshuffleCompressor, Blosc, BloscShuffle, Filter, H5Z_filter_t, SZip, ScaleOffset, Step,
};
use crate::selection::MAX_RANK;
use crate::{Dataspace, Dimension, Extents, Result, Selection};

property_list! {
    /// How a dataset is stored. All of it is fixed at creation.
    DatasetCreate, DatasetCreateBuilder, class DatasetCreate;
    plain {
        /// Whether new space is given the fill value.
        fill_time / get_fill_time: FillTime = FillTime::IfSet, |fill_time: FillTime| fill_time;
        /// The layout, unless a chunk shape or a virtual mapping decides it.
        layout / get_layout: Layout = Layout::Contiguous, |layout: Layout| layout;
        /// Whether the dataset records when it was made and changed. On in a new list, but off in
        /// the dataset builders.
        obj_track_times / get_obj_track_times: bool = true, |track_times: bool| track_times;
        /// When attributes leave and return to the header.
        attr_phase_change / get_attr_phase_change: AttrPhaseChange = AttrPhaseChange::default(),
            |max_compact: u32, min_dense: u32| AttrPhaseChange { max_compact, min_dense };
        /// Whether the order in which attributes are made is kept.
        attr_creation_order / get_attr_creation_order: AttrCreationOrder = AttrCreationOrder::Untracked,
            |attr_creation_order: AttrCreationOrder| attr_creation_order;
    }
    private {
        alloc_time: Option<AllocTime> = None;
        fill_value: Fill = Fill::Zero;
        chunk: Option<Vec<usize>> = None;
        chunk_opts: ChunkOpts = ChunkOpts::empty();
    }
    appended {
        filters: Step;
        external: ListedFile;
        virtual_map: Mapping;
    }
}

/// For ranks to compare. Floats have no hash, so what may hold one counts by its text.
impl Hash for Settings {
    fn hash<H: Hasher>(&self, state: &mut H) {
        let Self {
            fill_time,
            layout,
            obj_track_times,
            attr_phase_change,
            attr_creation_order,
            alloc_time,
            fill_value,
            chunk,
            chunk_opts,
            filters,
            external,
            virtual_map,
        } = self;
        let allocation = alloc_time.map_or(u8::MAX, |time| time as u8);
        [*fill_time as u8, *layout as u8, (*obj_track_times).into(), *attr_creation_order as u8, allocation]
            .hash(state);
        (attr_phase_change.max_compact, attr_phase_change.min_dense, chunk, chunk_opts.bits()).hash(state);
        if *fill_value != Fill::Zero || filters.len() + external.len() + virtual_map.len() > 0 {
            format!("{:?}", (fill_value, filters, external, virtual_map)).hash(state);
        }
    }
}

impl Settings {
    fn check(&mut self) -> Result<()> {
        if !self.filters.is_empty() && self.chunk.is_none() {
            return Err(rejected!("Filter requires dataset to be chunked"));
        }
        Step::check_all(&self.filters)?;
        if let Some(chunk) = &self.chunk {
            require!(
                (1..=MAX_RANK).contains(&chunk.len()) && !chunk.contains(&0),
                "a chunk has 1 to {MAX_RANK} axes, none of them empty, which {chunk:?} does not"
            );
            self.layout = Layout::Chunked;
        }
        if !self.chunk_opts.is_empty() {
            require!(ChunkOpts::all().contains(self.chunk_opts), "{:?} is unknown", self.chunk_opts);
            require!(self.layout == Layout::Chunked, "chunk options need the chunked layout");
        }
        if !self.virtual_map.is_empty() {
            (self.layout, self.chunk) = (Layout::Virtual, None);
        }
        self.virtual_map.iter_mut().try_for_each(Mapping::resolve)?;
        for (at, ListedFile { name, size, .. }) in self.external.iter().enumerate() {
            check_no_nul(name, "the external file")?;
            require!(!name.is_empty(), "an external file needs a name");
            require!(
                *size > 0 || at + 1 == self.external.len(),
                "{} is unlimited, but not the last file",
                String::from_utf8_lossy(name)
            );
        }
        self.fill_value.check()?;
        self.attr_phase_change.check()
    }

    pub fn effective_alloc_time(&self) -> AllocTime {
        self.alloc_time.unwrap_or(match self.layout {
            Layout::Compact => AllocTime::Early,
            Layout::Contiguous => AllocTime::Late,
            Layout::Chunked | Layout::Virtual => AllocTime::Incr,
        })
    }
}

pipeline_methods!(DatasetCreate, DatasetCreateBuilder);

impl DatasetCreate {
    /// When elements get space: as set, or else as suits the layout.
    pub fn alloc_time(&self) -> AllocTime {
        self.settings().effective_alloc_time()
    }

    /// The shape of a chunk, if the layout is chunked.
    pub fn chunk(&self) -> Option<Vec<usize>> {
        (self.layout() == Layout::Chunked).then(|| self.settings().chunk.clone().unwrap_or_default())
    }

    /// The chunk options, if the layout is chunked.
    pub fn chunk_opts(&self) -> Option<ChunkOpts> {
        (self.layout() == Layout::Chunked).then_some(self.settings().chunk_opts)
    }

    /// The pieces of external storage, in order.
    pub fn external(&self) -> Vec<ExternalFile> {
        let public = |&ListedFile { ref name, offset, size, .. }| ExternalFile {
            name: String::from_utf8_lossy(name).into_owned(),
            offset,
            size,
        };
        self.settings().external.iter().map(public).collect()
    }

    /// The files of the external storage or of the virtual sources, each once and as stored. For a source, `.` is
    /// the dataset's own file, and `%b` is a number.
    pub fn named_files(&self) -> Vec<&[u8]> {
        let (list, mut seen) = (self.settings(), HashSet::new());
        let sources = list.virtual_map.iter().filter_map(Mapping::source).map(|source| &source.file[..]);
        list.external
            .iter()
            .map(|file| &file.name[..])
            .chain(sources)
            .filter(|&name| seen.insert(name))
            .collect()
    }

    /// The mappings of a virtual dataset. Empty for other layouts, and if a selection is irregular.
    pub fn virtual_map(&self) -> Vec<VirtualMapping> {
        self.get_virtual_map().unwrap_or_default()
    }

    /// The mappings of a virtual dataset, whatever their selections are.
    pub fn virtual_sources(&self) -> Vec<VirtualSource> {
        self.settings().virtual_map.iter().filter_map(Mapping::source).map(Source::to_spaces).collect()
    }

    #[doc(hidden)]
    pub fn get_virtual_map(&self) -> Result<Vec<VirtualMapping>> {
        match self.layout() {
            Layout::Virtual => self.settings().virtual_map.iter().map(Mapping::to_public).collect(),
            layout => Err(invalid!("the layout is {layout:?}, which has no mappings")),
        }
    }

    fallible_getters! {
        get_alloc_time = alloc_time -> AllocTime;
        get_chunk = chunk -> Option<Vec<usize>>;
        get_chunk_opts = chunk_opts -> Option<ChunkOpts>;
        get_external = external -> Vec<ExternalFile>;
    }
}

macro_rules! filter_setters {
    ($($name:ident $(<$shuffle:ident>)? ($($arg:ident: $ty:ty),*);)+) => {$(
        #[doc = concat!("Appends [`Filter::", stringify!($name), "`].")]
        pub fn $name$(<$shuffle: Into<BloscShuffle>>)?(&mut self, $($arg: $ty),*) -> &mut Self {
            self.push_filter(Filter::$name($($arg),*))
        }
    )+};
}

impl DatasetCreateBuilder {
    filter_setters! {
        shuffle();
        szip(coding: SZip, px_per_block: u8);
        nbit();
        scale_offset(mode: ScaleOffset);
        lzf();
        zstd(level: i8);
        lz4();
        bitshuffle(compressor: BitshuffleCompressor);
        blosc<T>(complib: Blosc, clevel: u8, shuffle: T);
        blosc_blosclz<T>(clevel: u8, shuffle: T);
        blosc_lz4<T>(clevel: u8, shuffle: T);
        blosc_lz4hc<T>(clevel: u8, shuffle: T);
        blosc_snappy<T>(clevel: u8, shuffle: T);
        blosc_zlib<T>(clevel: u8, shuffle: T);
        blosc_zstd<T>(clevel: u8, shuffle: T);
        zfp_accuracy(accuracy: f64, chunk_dims: Vec<usize>, n_bytes: u8);
        zfp_rate(rate: f64, chunk_dims: Vec<usize>, n_bytes: u8);
        zfp_precision(precision: u8, chunk_dims: Vec<usize>, n_bytes: u8);
        zfp_reversible(chunk_dims: Vec<usize>, n_bytes: u8);
    }

    /// When elements get space. `None` leaves it to the layout.
    pub fn alloc_time(&mut self, alloc_time: Option<AllocTime>) -> &mut Self {
        self.alloc_time = Some(alloc_time);
        self
    }

    /// Chooses the chunked layout, with chunks of this shape.
    pub fn chunk<D: Dimension>(&mut self, chunk: D) -> &mut Self {
        self.chunk = Some(Some(chunk.dims()));
        self
    }

    /// Takes back this builder's chunk shape.
    pub fn no_chunk(&mut self) -> &mut Self {
        self.chunk = None;
        self
    }

    /// Options of the chunked layout.
    pub fn chunk_opts(&mut self, opts: ChunkOpts) -> &mut Self {
        self.chunk_opts = Some(opts);
        self
    }

    /// Appends an [`ExternalFile`].
    pub fn external(&mut self, name: &str, offset: usize, size: usize) -> &mut Self {
        self.external.push(ListedFile { name: name.as_bytes().into(), offset, size, is_trusted: true });
        self
    }

    /// Chooses the virtual layout, and appends a [`VirtualMapping`].
    pub fn virtual_map<F, D, E1, S1, E2, S2>(
        &mut self,
        src_filename: F,
        src_dataset: D,
        src_extents: E1,
        src_selection: S1,
        vds_extents: E2,
        vds_selection: S2,
    ) -> &mut Self
    where
        F: AsRef<str>,
        D: AsRef<str>,
        E1: Into<Extents>,
        S1: Into<Selection>,
        E2: Into<Extents>,
        S2: Into<Selection>,
    {
        let wish = VirtualMapping::new(
            src_filename,
            src_dataset,
            src_extents,
            src_selection,
            vds_extents,
            vds_selection,
        );
        self.virtual_map.push(Mapping::Wished(Box::new(wish)));
        self
    }

    /// Like [`virtual_map`](Self::virtual_map), with selections that may be
    /// [unlimited](Dataspace::select_unlimited). In the names, `%b` is the number of an unlimited block.
    pub fn virtual_map_spaces(
        &mut self,
        src_filename: &str,
        src_dataset: &str,
        src_space: &Dataspace,
        vds_space: &Dataspace,
    ) -> &mut Self {
        let source = Source::new(src_filename, src_dataset, src_space, vds_space);
        self.virtual_map.push(Mapping::Resolved(Box::new(source)));
        self
    }

    /// Chooses the virtual layout, and appends a mapping.
    pub fn virtual_source(&mut self, VirtualSource { file, dataset, from, to }: &VirtualSource) -> &mut Self {
        self.virtual_map.push(Mapping::Resolved(Box::new(Source::new(&file[..], &dataset[..], from, to))));
        self
    }

    /// Takes back this builder's layout, chunks, filters, mappings and allocation time.
    pub fn clear_layout(&mut self) -> &mut Self {
        (self.layout, self.chunk, self.chunk_opts, self.alloc_time) = (None, None, None, None);
        self.virtual_map.clear();
        self.clear_filters()
    }

    /// Takes back those and the external files.
    /// What remains of a list from [`from_plist`](Self::from_plist) suits a copy that is stored another way.
    pub fn clear_storage(&mut self) -> &mut Self {
        self.external.clear();
        self.clear_layout()
    }

    pub(crate) fn own_filters(&self) -> &[Step] {
        &self.filters
    }

    pub(crate) fn own_chunk(&self) -> Option<Vec<usize>> {
        self.chunk.clone()?
    }

    pub(crate) fn has_fill_time(&self) -> bool {
        self.fill_time.is_some()
    }
}
