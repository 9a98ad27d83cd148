//! The layer that reads metadata a page at a time.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};
use std::{fmt, io};

use parking_lot::Mutex;

use crate::{
    BufferCounter, Cause, Driver, Extent, Flavor, Layer, Notice, ReadRequest, Request, WriteRequest,
};

const DEFAULT_CAPACITY: usize = 32 << 20;

/// Places for pages are made a shelf at a time.
const SHELF_LEN: usize = 64;
/// The first places need no shelf, and so a small file needs none.
const FIRST_PLACES: usize = 4;
/// Bounds the list of shelves, whatever capacity is asked for.
const MOST_PLACES: usize = 1 << 22;

#[derive(Default)]
struct Page {
    number: u64,
    /// Fewer than a page's at the end of the storage, and none in an empty place.
    bytes: Vec<u8>,
}

type Shelf = OnceLock<Box<[Mutex<Page>]>>;

/// A layer that takes few requests to read many small structures.
///
/// A read of metadata of up to half a page fetches the pages that it lies in, and those serve later reads until a
/// [`Notice::Changed`] or a write. Raw data is read from the storage each time, so that it is never out of date.
///
/// ```
/// use h5glass_vfd::{Access, Cause, Driver, Flavor, Label, ReadAhead, Sec2};
/// use std::sync::Arc;
///
/// # let path = tempfile::NamedTempFile::new()?.into_temp_path();
/// std::fs::write(&path, b"OHDR and its neighbour")?;
/// let (file, mut bytes) = (ReadAhead::new(Arc::new(Sec2::open(&path, Access::ReadOnly)?)), [0; 4]);
/// file.read_at(0, &mut bytes, Label::new(Flavor::OHdr, None, Cause::CacheMiss))?;
/// assert_eq!(&bytes, b"OHDR");
/// # Ok::<(), std::io::Error>(())
/// ```
pub struct ReadAhead {
    below: Arc<dyn Driver>,
    page_bits: u32,
    /// A power of two. A page has one place that it can be in.
    places: usize,
    keeps_raw_data: bool,
    counter: BufferCounter,
    /// The storage's length when last asked, or 0. No page reaches past it.
    known_len: AtomicU64,
    first: [Mutex<Page>; FIRST_PLACES],
    shelves: OnceLock<Box<[Shelf]>>,
}

impl ReadAhead {
    /// Keeps up to 32 MiB, in pages as large as the [cost of a request](crate::Capabilities::request_cost).
    pub fn new(below: Arc<dyn Driver>) -> Self {
        let page_bits = below.capabilities().request_cost.clamp(512, 4 << 20).ilog2();
        Self {
            below,
            page_bits,
            places: DEFAULT_CAPACITY >> page_bits,
            keeps_raw_data: false,
            counter: BufferCounter::default(),
            known_len: 0.into(),
            first: Default::default(),
            shelves: OnceLock::new(),
        }
    }

    /// Keeps up to so many bytes, and at least one page.
    pub fn with_capacity(self, capacity: usize) -> Self {
        let places = 1 << (capacity >> self.page_bits).clamp(1, MOST_PLACES).ilog2();
        Self { places, shelves: OnceLock::new(), ..self }
    }

    /// Treats raw data as it does metadata, at the risk of missing another process's changes.
    pub fn with_raw_data(self) -> Self {
        Self { keeps_raw_data: true, ..self }
    }

    /// Counts what it does.
    pub fn with_counter(self, counter: BufferCounter) -> Self {
        Self { counter, ..self }
    }

    fn pass_on(&self, batch: &[ReadRequest<'_>]) -> io::Result<()> {
        self.counter.add(|it| &mut it.bypasses, batch.iter().map(|request| request.extent().label));
        self.below.read_batch(batch)
    }

    #[inline]
    fn place_of(&self, number: u64) -> &Mutex<Page> {
        fn empty<T: Default>(len: usize) -> Box<[T]> {
            std::iter::repeat_with(T::default).take(len).collect()
        }
        let place = number as usize & (self.places - 1);
        self.first.get(place).unwrap_or_else(|| {
            let shelves = self.shelves.get_or_init(|| empty(self.places.div_ceil(SHELF_LEN)));
            &shelves[place / SHELF_LEN].get_or_init(|| empty(SHELF_LEN))[place % SHELF_LEN]
        })
    }

    #[inline]
    fn serves(&self, extent: Extent) -> bool {
        let is_raw_data = extent.label.flavor == Flavor::Draw || extent.label.cause == Cause::UserData;
        // Bytes of no flavor, such as a redo record's, have no neighbours that are worth a page.
        let is_worth_a_page = extent.label.flavor != Flavor::Default || extent.end() <= 1 << self.page_bits;
        (self.keeps_raw_data || !is_raw_data) && extent.len <= 1 << (self.page_bits - 1) && is_worth_a_page
    }

    fn serve(&self, request: &ReadRequest<'_>) -> io::Result<()> {
        let (extent, page_len) = (request.extent(), 1 << self.page_bits);
        let len = match self.known_len.load(Relaxed) {
            0 => Layer::len(self)?,
            known => known,
        };
        if extent.end() > len {
            return self.pass_on(std::slice::from_ref(request));
        }
        while !request.is_filled() {
            let number = request.next_address() >> self.page_bits;
            let start = number << self.page_bits;
            let wanted =
                (request.next_address() - start) as usize..(extent.end() - start).min(page_len) as usize;
            let page = &mut *self.place_of(number).lock();
            if page.number != number || page.bytes.len() < wanted.end {
                self.counter.add(|it| &mut it.misses, [extent.label]);
                self.counter.add(|it| &mut it.evictions, (!page.bytes.is_empty()).then_some(extent.label));
                page.number = number;
                page.bytes.clear();
                self.below.read_onto(
                    start,
                    (len - start).min(page_len) as usize,
                    &mut page.bytes,
                    extent.label,
                )?;
            } else {
                self.counter.add(|it| &mut it.hits, [extent.label]);
            }
            request.put(&page.bytes[wanted]);
        }
        Ok(())
    }

    fn forget(&self) {
        self.known_len.store(0, Relaxed);
        let shelves = self.shelves.get().into_iter().flatten().filter_map(OnceLock::get);
        self.first.iter().chain(shelves.flatten()).for_each(|page| *page.lock() = Page::default());
    }
}

impl Layer for ReadAhead {
    fn below(&self) -> &dyn Driver {
        &*self.below
    }

    fn read_batch(&self, batch: &[ReadRequest<'_>]) -> io::Result<()> {
        let serves = |request: &ReadRequest<'_>| self.serves(request.extent());
        match batch {
            [only] if serves(only) => return self.serve(only),
            _ if !batch.iter().any(serves) => return self.pass_on(batch),
            _ => {}
        }
        batch.chunk_by(|a, b| serves(a) == serves(b)).try_for_each(|alike| match serves(&alike[0]) {
            true => alike.iter().try_for_each(|request| self.serve(request)),
            false => self.pass_on(alike),
        })
    }

    fn write_batch(&self, batch: &[WriteRequest<'_>]) -> io::Result<()> {
        let written = self.below.write_batch(batch);
        self.forget();
        written
    }

    fn len(&self) -> io::Result<u64> {
        self.below.len().inspect(|&len| self.known_len.store(len, Relaxed))
    }

    fn set_len(&self, len: u64) -> io::Result<()> {
        let changed = self.below.set_len(len);
        self.forget();
        changed
    }

    fn close(&self) -> io::Result<()> {
        self.forget();
        self.below.close()
    }

    fn notice(&self, notice: Notice) {
        if notice == Notice::Changed {
            self.forget();
        }
        self.below.notice(notice);
    }
}

impl fmt::Debug for ReadAhead {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("ReadAhead").field(&self.below).finish()
    }
}
