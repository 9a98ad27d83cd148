//! Datasets of every layout and chunk index.

use h5glass::dataset::{AllocTime, AttrCreationOrder, ChunkOpts, DatasetCreateBuilder, FillTime, Layout};
use h5glass::plist::LinkCreate;
use h5glass::{Dataset, Datatype, Extent, Extents, Group, Hyperslab, Result, Selection, SliceOrIndex};

use super::elements::{Element, Kind};
use super::{Features, Maker};

/// The first element of an extensible array that lies in a block with pages.
const FIRST_PAGED: usize = 131_060;

fn block(start: &[usize], count: &[usize]) -> Selection {
    let slice = |(&start, &count)| SliceOrIndex::SliceCount { start, step: 1, count, block: 1 };
    Hyperslab::from(start.iter().zip(count).map(slice).collect::<Vec<_>>()).into()
}

fn extents(shape: &[usize], max: &[Option<usize>]) -> Extents {
    shape.iter().zip(max).map(|(&dim, &max)| Extent::new(dim, max)).collect::<Vec<_>>().into()
}

impl Maker<'_, '_> {
    /// One to three axes, with about as many elements as two of `longest`.
    pub(super) fn shape(&mut self, longest: usize) -> Vec<usize> {
        let rank = self.dice.pick(&[1, 2, 1, 2, 3]);
        let longest = [4 * longest, longest, longest.div_ceil(2)][rank - 1];
        (0..rank).map(|_| self.dice.within(1..=longest)).collect()
    }

    fn list(&mut self) -> DatasetCreateBuilder {
        let mut list = DatasetCreateBuilder::new();
        list.obj_track_times(false);
        if self.sometimes(Features::FORMAT_V18 | Features::ATTRIBUTES, 5) {
            list.attr_phase_change(1, 1);
            list.attr_creation_order(
                self.dice.pick(&[AttrCreationOrder::Untracked, AttrCreationOrder::Indexed]),
            );
        }
        list
    }

    fn create(
        &mut self,
        (parent, name): (&Group, &str),
        datatype: &Datatype,
        extents: Extents,
        list: &DatasetCreateBuilder,
    ) -> Result<Dataset> {
        let dataset = parent.create_dataset_exact(datatype, extents, &list.finish()?)?;
        parent.link_object(&dataset, name, &LinkCreate::try_new()?)?;
        self.datasets.push(dataset.clone());
        Ok(dataset)
    }

    pub(super) fn add_dataset(&mut self, parent: &Group, name: &str) -> Result<Dataset> {
        let (mut list, place) = (self.list(), (parent, name));
        if self.sometimes(Features::CHUNKS | Features::CROWDS, 14) {
            return self.add_many_chunks(place, list);
        }
        if self.has(Features::CHUNKS) && !self.dice.one_in(3) {
            return self.add_chunked(place, list);
        }
        if self.sometimes(Features::OTHER_FILES, 10) {
            // With no elements, the file is whole without the others.
            list.external("first.raw", 0, 64).external("second.raw", 16, 64);
            let datatype = self.integer()?;
            return self.create(place, &datatype, extents(&[0], &[Some(8)]), &list);
        }
        let element = self.element()?;
        let extents = match self.dice.within(0..=11) {
            11 if self.has(Features::FORMAT_V18) => Extents::Null,
            10 => [0, 3].into(),
            9 => Extents::Scalar,
            _ => self.shape(5).into(),
        };
        let is_compact =
            extents.size() * element.datatype.size() < 8000 && self.sometimes(Features::COMPACT, 3);
        if is_compact {
            list.layout(Layout::Compact);
        }
        self.choose_fill(&mut list, &element, !is_compact)?;
        let dataset = self.create(place, &element.datatype, extents, &list)?;
        self.write(&dataset, &element).map(|()| dataset)
    }

    fn add_chunked(&mut self, place: (&Group, &str), mut list: DatasetCreateBuilder) -> Result<Dataset> {
        let shape = self.shape(10);
        let (is_single, growth) = (self.dice.one_in(5), self.dice.within(0..=4));
        let mut chunk = shape.clone();
        let mut max: Vec<_> = shape.iter().copied().map(Some).collect();
        if !is_single {
            chunk.iter_mut().for_each(|dim| *dim = self.dice.within(dim.div_ceil(3)..=*dim));
            let axis = self.dice.within(0..=shape.len() - 1);
            match growth {
                0 | 1 => {}
                2 => max[axis] = None,
                3 => max.fill(None),
                _ => max[axis] = Some(shape[axis] + 5),
            }
        }
        list.chunk(&chunk);
        let is_filtered =
            self.features.intersects(Features::FILTERS | Features::PLUGIN_FILTERS) && !self.dice.one_in(3);
        let element = if is_filtered { self.add_filters(&mut list, &chunk)? } else { self.element()? };
        if is_filtered && self.sometimes(Features::FORMAT_V110, 8) {
            list.chunk_opts(ChunkOpts::DONT_FILTER_PARTIAL_CHUNKS);
        }
        self.choose_fill(&mut list, &element, true)?;
        let dataset = self.create(place, &element.datatype, extents(&shape, &max), &list)?;
        self.write(&dataset, &element)?;
        if self.sometimes(Features::EDITS, 4) {
            let resized =
                |(&dim, max): (&usize, &Option<usize>)| self.dice.within(1..=max.unwrap_or(dim + 4));
            dataset.resize(shape.iter().zip(&max).map(resized).collect::<Vec<_>>())?;
        }
        Ok(dataset)
    }

    /// Chunks of one byte, enough of them or far enough apart for an index's outer structures.
    fn add_many_chunks(&mut self, place: (&Group, &str), mut list: DatasetCreateBuilder) -> Result<Dataset> {
        let (shape, max, start, count) = match self.dice.within(0..=8) {
            0 | 1 => (vec![10, 11], vec![None, None], vec![0, 0], vec![10, 11]),
            2 | 3 => (vec![1030], vec![Some(1030)], vec![self.dice.pick(&[1026, 1022])], vec![4]),
            4..=6 => (vec![600], vec![None], vec![self.dice.within(0..=560)], vec![40]),
            _ => (vec![FIRST_PAGED + 4], vec![None], vec![FIRST_PAGED], vec![4]),
        };
        list.chunk(vec![1; shape.len()]);
        if self.sometimes(Features::FILTERS, 3) {
            list.fletcher32();
        }
        let element = Element::plain(Datatype::from_type::<u8>()?);
        let dataset = self.create(place, &element.datatype, extents(&shape, &max), &list)?;
        dataset.write_values(&self.values(&element, count.iter().product())?, block(&start, &count))?;
        Ok(dataset)
    }

    fn choose_fill(
        &mut self,
        list: &mut DatasetCreateBuilder,
        element: &Element,
        may_wait: bool,
    ) -> Result<()> {
        if !self.sometimes(Features::FILL_VALUES, 2) {
            return Ok(());
        }
        if element.kind == Kind::Bytes && !self.dice.one_in(3) {
            list.fill_values(&self.values(element, 1)?);
        }
        if self.dice.one_in(3) {
            list.fill_time(FillTime::Alloc);
        }
        if may_wait {
            list.alloc_time(self.dice.pick(&[None, Some(AllocTime::Early), Some(AllocTime::Late)]));
        }
        Ok(())
    }

    /// Writes all elements, a block of them or none.
    fn write(&mut self, dataset: &Dataset, element: &Element) -> Result<()> {
        let (shape, total) = (dataset.shape(), dataset.space()?.size());
        match self.dice.within(0..=7) {
            7 => Ok(()),
            5 | 6 if total > 1 => {
                let start: Vec<_> = shape.iter().map(|dim| self.dice.within(0..=dim - 1)).collect();
                let count: Vec<_> =
                    shape.iter().zip(&start).map(|(dim, at)| self.dice.within(1..=dim - at)).collect();
                dataset.write_values(&self.values(element, count.iter().product())?, block(&start, &count))
            }
            _ => dataset.write_values(&self.values(element, total)?, ..),
        }
    }

    /// Rows or columns that come from datasets of their own, with some left unmapped.
    pub(super) fn add_virtual(&mut self, parent: &Group, name: &str) -> Result<Dataset> {
        let (mut list, element) = (self.list(), Element::plain(self.integer()?));
        let (rows, columns) = (self.dice.within(1..=3), self.dice.within(1..=5));
        let grows = self.sometimes(Features::CHUNKS, 3);
        let whole = extents(&[rows, columns], &[Some(rows), Some(columns).filter(|_| !grows)]);
        let part = extents(&[columns], &[Some(columns).filter(|_| !grows)]);
        let along = match grows {
            true => SliceOrIndex::Unlimited { start: 0, step: 1, block: 1 },
            false => SliceOrIndex::SliceCount { start: 0, step: 1, count: columns, block: 1 },
        };
        for row in (0..rows).step_by(self.dice.within(1..=2)) {
            let (source_name, mut source_list) = (self.name(), self.list());
            if grows {
                source_list.chunk(2);
            }
            let source =
                self.create((parent, &source_name), &element.datatype, part.clone(), &source_list)?;
            self.write(&source, &element)?;
            let (from, to) =
                (Hyperslab::from(vec![along]), Hyperslab::from(vec![SliceOrIndex::Index(row), along]));
            list.virtual_map(".", source.name(), part.clone(), from, whole.clone(), to);
        }
        if self.sometimes(Features::FILL_VALUES, 2) {
            list.fill_values(&self.values(&element, 1)?);
        }
        self.create((parent, name), &element.datatype, whole, &list)
    }
}
