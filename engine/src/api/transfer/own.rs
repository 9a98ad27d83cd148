//! Writes to which each rank of a parallel file brings its own number of boxes, rows or chunks.

use std::ops::Range;

use ndarray::ArrayView;

use super::super::container::Wanted;
use super::super::content::{Content, Elements};
use super::super::plans;
use crate::data::{GivenChunk, Memory, Placement, Source};
use crate::format::{Region, Type};
use crate::open::Collective;
use crate::ranks::{Arguments, Needs, Peers, words};
use crate::selection::index;
use crate::{Container, Conversion, Dataset, Error, H5Type, Ix, Result, Selection, Writer};

impl Container {
    /// Runs a collective write, of which the ranks compare only the name and the dataset.
    fn write_own<R>(&self, name: &'static str, body: impl FnOnce() -> Result<R>) -> Result<R> {
        let object = |arguments: &mut Arguments| self.site().add_to(arguments);
        self.site().file().together(Collective { needs: Needs::Vote, ..Collective::new(name, &object) }, body)
    }

    /// Checks that each view fits its selection, and that all can be stored.
    fn with_sources<T: H5Type, D: ndarray::Dimension>(
        &self,
        boxes: &[(ArrayView<T, D>, Result<Selection>)],
        limit: Conversion,
        write: impl FnOnce(&[(&Region, Source)], &Type) -> Result<()>,
    ) -> Result<()> {
        let writing = plans::writing(Elements::new::<T>(&[]), self.stored_type(), limit)?;
        let mut resolved = Vec::with_capacity(boxes.len());
        for (number, (view, selection)) in boxes.iter().enumerate() {
            let mut wanted = Wanted::NOTHING;
            let checked = selection.as_ref().map_err(Error::clone).and_then(|selection| {
                self.want(Some(selection).filter(|it| !it.is_all()), None, &mut wanted)?;
                if *view.shape() == *wanted.shape && view.len() == wanted.count {
                    return Ok(());
                }
                Err(rejected!(
                    "shape mismatch: the view has {:?}, and the selection {:?}",
                    view.shape(),
                    wanted.shape
                ))
            });
            checked.map_err(|error| error.within(format_args!("box {number}")))?;
            if !view.is_empty() {
                resolved.push((wanted, view.as_ptr(), Placement::of_view(view.shape(), view.strides())));
            }
        }
        let sources = resolved.iter().map(|(wanted, first, placement)| {
            let memory = Memory::placed(first.cast(), placement, size_of::<T>());
            // SAFETY: these are the elements of a view of `T`s, which the plan is for.
            Ok((&wanted.region, unsafe { Source::placed(&writing.plan, memory) }?))
        });
        write(&sources.collect::<Result<Vec<_>>>()?, &writing.memory)
    }
}

impl Writer<'_> {
    /// Writes each array to its selection, which has the same shape. Where they overlap, the later counts.
    ///
    /// With a collective [transfer list](Self::transfer) this is one call, in which each rank has any number of boxes,
    /// or none. Nothing is written unless all boxes fit.
    ///
    /// ```
    /// use ndarray::{Array2, arr2, s};
    ///
    /// # let file = h5glass::File::in_memory()?;
    /// let level = file.new_dataset::<i32>().shape((2, 3)).create("level")?;
    /// let (with_ghosts, small) = (Array2::from_elem((4, 4), 7), arr2(&[[9]]));
    /// let boxes = [(with_ghosts.slice(s![1..3, 1..3]), (0..2, 0..2)), (small.view(), (1..2, 2..3))];
    /// level.as_writer().write_boxes(boxes)?;
    /// assert_eq!(level.read_2d::<i32>()?, arr2(&[[7, 7, 0], [7, 7, 9]]));
    /// # Ok::<(), h5glass::Error>(())
    /// ```
    pub fn write_boxes<'b, A, T, S, D>(&self, boxes: impl IntoIterator<Item = (A, S)>) -> Result<()>
    where
        A: Into<ArrayView<'b, T, D>>,
        T: H5Type,
        S: TryInto<Selection>,
        Error: From<S::Error>,
        D: ndarray::Dimension,
    {
        let convert = |(view, selection): (A, S)| (view.into(), selection.try_into().map_err(Error::from));
        let (target, boxes) = (self.target, Vec::from_iter(boxes.into_iter().map(convert)));
        target.call("write", || {
            let (dataset, sharing) = (target.node().dataset(), target.sharing());
            let is_collective = target.announce(self.list.as_ref(), sharing);
            let write = || {
                target.as_dataset()?;
                target.with_sources(&boxes, self.conversion, |boxes, memory| {
                    match (target.peers(), dataset?) {
                        (Some(peers), dataset) => dataset.write_share(peers, boxes, memory, is_collective),
                        (None, dataset) => target.site().file().call(|| {
                            boxes
                                .iter()
                                .try_for_each(|(region, source)| dataset.write(region, *source, memory))
                        }),
                    }
                })
            };
            if is_collective { target.write_own("write", write) } else { write() }
        })
    }
}

impl Dataset {
    /// Like [`append`](Self::append), where each rank of a parallel file has rows of its own, or none. All ranks call it.
    ///
    /// The rows are added in the order of the ranks. Returns where this rank's are.
    ///
    /// ```
    /// # let file = h5glass::File::in_memory()?;
    /// let events = file.new_dataset::<u8>().shape(0..).create("events")?;
    /// assert_eq!(events.append_own(&[1, 2, 3])?, 0..3);
    /// # Ok::<(), h5glass::Error>(())
    /// ```
    pub fn append_own<'d, A, T, D>(&self, data: A) -> Result<Range<Ix>>
    where
        A: Into<ArrayView<'d, T, D>>,
        T: H5Type,
        D: ndarray::Dimension,
    {
        let data = data.into();
        let append = |source: Source, memory: &Type| match self.peers() {
            Some(peers) => self.append_share(peers, source, memory, data.shape()),
            None => self.append_elements(source, memory, data.shape()),
        };
        let content = Content::Elements(Elements::of(&data));
        let run = || content.as_source(self.stored_type(), Conversion::Soft, append);
        let rows = self.call("append", || self.write_own("append_own", run))?;
        Ok(index(rows.start)..index(rows.end))
    }

    fn append_share(
        &self,
        peers: &Peers,
        source: Source,
        memory: &Type,
        shape: &[usize],
    ) -> Result<Range<u64>> {
        let (dataset, file) = (self.node().dataset()?, self.site().file());
        let mut dims = dataset.space()?.dims;
        let rows = Self::rows_in(shape, &dims)?;
        let counts = Vec::from_iter(words::decode(&peers.gather(words::encode([rows]))?.concat()));
        let end_after = |counts: &[u64]| counts.iter().copied().fold(dims[0], u64::saturating_add);
        let own = end_after(&counts[..peers.rank()])..end_after(&counts[..=peers.rank()]);
        dims[0] = end_after(&counts);
        let region = if source.is_empty() { Region::None } else { Self::region_of_rows(&own, &dims) };
        file.call(|| {
            dataset.resize(&dims)?;
            // What the resize has erased waits in the overlay, where only a write that all ranks make can join it.
            if peers.any(file.store.holds_raw())? {
                dataset.write_replicated(peers, &[(&region, source)], memory)
            } else {
                dataset.write_share(peers, &[(&region, source)], memory, true)
            }
        })
        .map(|()| own)
    }

    /// Like [`write_chunk`](Self::write_chunk), for any number of chunks: each is its first element, its stored bytes and
    /// its filter mask. Nothing is written unless all fit.
    ///
    /// In a parallel file all ranks call it, each with chunks of its own, or none. Two ranks cannot give the same chunk.
    ///
    /// ```
    /// # let file = h5glass::File::in_memory()?;
    /// let frames = file.new_dataset::<u8>().shape(4).chunk(2).create("frames")?;
    /// frames.write_own_chunks(&[(&[2], &[7, 8], 0), (&[0], &[5, 6], 0)])?;
    /// assert_eq!(frames.read_raw::<u8>()?, [5, 6, 7, 8]);
    /// # Ok::<(), h5glass::Error>(())
    /// ```
    pub fn write_own_chunks(&self, chunks: &[(&[u64], &[u8], u32)]) -> Result<()> {
        let write = |chunks: &[GivenChunk]| match (self.peers(), self.node().dataset()?) {
            (Some(peers), dataset) => dataset.write_own_chunks(peers, chunks),
            (None, dataset) => dataset.write_chunks(chunks),
        };
        self.call("write_chunk", || self.write_own("write_own_chunks", || write(chunks)))
    }
}
