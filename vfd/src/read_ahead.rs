//! The driver that reads a file's metadata a page at a time.

use std::io;
use std::mem::MaybeUninit;
use std::path::Path;
use std::sync::OnceLock;

use parking_lot::Mutex;

use crate::sec2::os;
use crate::{Access, Driver, FileId, Flavor, Label, Pieces, Sec2};

const PAGE_LEN: usize = 4 << 10;

/// A page has one place that it can be in, among so many shelves of so many places: 32 MiB in all.
const SHELVES: usize = 128;
const PLACES: usize = 64;

/// The first pages have places of their own, so that a small file needs no shelf.
const FIRST_PAGES: usize = 4;

struct Page {
    number: u64,
    /// Fewer than a page's at the end of the file, and none in an empty place.
    bytes: Vec<u8>,
}

impl Page {
    const NONE: Self = Self { number: 0, bytes: Vec::new() };
}

type Shelf = [Mutex<Page>; PLACES];

/// An ordinary file, read-only, that takes few system calls to read many small objects from.
///
/// A small read of metadata fetches the 4 KiB pages that it lies in, and up to 32 MiB of those are kept. They serve
/// any later small read, of raw data too. If another process may have changed the file, [`refresh`](Driver::refresh)
/// forgets them.
///
/// ```
/// use h5glass_vfd::{Cause, Driver, Flavor, Label, ReadAhead};
///
/// # let path = tempfile::NamedTempFile::new()?.into_temp_path();
/// std::fs::write(&path, b"OHDR and its neighbour")?;
/// let (file, mut bytes) = (ReadAhead::open(&path)?, [0; 4]);
/// file.read_at(0, &mut bytes, Label::new(Flavor::OHdr, None, Cause::CacheMiss))?;
/// assert_eq!(&bytes, b"OHDR");
/// # Ok::<(), std::io::Error>(())
/// ```
pub struct ReadAhead {
    plain: Sec2,
    first: [Mutex<Page>; FIRST_PAGES],
    shelves: OnceLock<Box<[OnceLock<Box<Shelf>>; SHELVES]>>,
}

impl ReadAhead {
    /// Opens the file at `path` for reading.
    pub fn open(path: impl AsRef<Path>) -> io::Result<Self> {
        let plain = Sec2::open(path, Access::ReadOnly)?;
        Ok(Self { plain, first: [const { Mutex::new(Page::NONE) }; _], shelves: OnceLock::new() })
    }

    /// `None` if the page has no place yet, and none is to be `made`.
    #[inline]
    fn place_of(&self, number: usize, makes: bool) -> Option<&Mutex<Page>> {
        fn get<T>(cell: &OnceLock<T>, makes: bool, make: fn() -> T) -> Option<&T> {
            if makes { Some(cell.get_or_init(make)) } else { cell.get() }
        }
        self.first.get(number).or_else(|| {
            let shelves = get(&self.shelves, makes, || Box::new([const { OnceLock::new() }; _]))?;
            let shelf = get(&shelves[number / PLACES % SHELVES], makes, || {
                Box::new([const { Mutex::new(Page::NONE) }; _])
            })?;
            Some(&shelf[number % PLACES])
        })
    }

    /// Fills `buf`, which lies in one page. `None` if that is absent and not to be `fetched`, or cannot be read.
    fn copy(&self, at: u64, buf: &mut [MaybeUninit<u8>], fetches: bool) -> Option<()> {
        let (number, inside) = (at / PAGE_LEN as u64, at as usize % PAGE_LEN);
        let page = &mut *self.place_of(number as usize, fetches)?.lock();
        if page.number != number || page.bytes.is_empty() {
            fetches.then_some(())?;
            page.number = number;
            os::read_once_into(self.plain.file(), at - inside as u64, PAGE_LEN, &mut page.bytes);
        }
        buf.write_copy_of_slice(page.bytes.get(inside..inside + buf.len())?);
        Some(())
    }

    /// Returns whether the pages had all of `buf`. If not, a plain read deals with errors and the end of the file.
    fn serve(&self, at: u64, buf: &mut [MaybeUninit<u8>], label: Label) -> bool {
        // Raw data may lie anywhere, so its neighbours are not worth fetching.
        let fetches = !matches!(label.flavor, Flavor::Draw | Flavor::Default);
        if buf.len() > PAGE_LEN / 2 || i64::try_from(at).is_err() {
            return false;
        }
        let (first, second) = buf.split_at_mut(buf.len().min(PAGE_LEN - at as usize % PAGE_LEN));
        self.copy(at, first, fetches).is_some()
            && (second.is_empty() || self.copy(at + first.len() as u64, second, fetches).is_some())
    }
}

impl Driver for ReadAhead {
    fn read_at(&self, at: u64, buf: &mut [u8], label: Label) -> io::Result<()> {
        // SAFETY: the two types have one layout, and only initialised bytes are written.
        self.read_uninit(at, unsafe { &mut *(std::ptr::from_mut(buf) as *mut [MaybeUninit<u8>]) }, label)
            .map(drop)
    }

    fn read_uninit<'a>(
        &self,
        at: u64,
        buf: &'a mut [MaybeUninit<u8>],
        label: Label,
    ) -> io::Result<&'a mut [u8]> {
        match self.serve(at, buf, label) {
            // SAFETY: all of it has been written.
            true => Ok(unsafe { crate::driver::assume_init(buf) }),
            false => self.plain.read_uninit(at, buf, label),
        }
    }

    fn read_scattered<'a>(&self, at: u64, pieces: Pieces<'a>, label: Label) -> io::Result<Vec<&'a mut [u8]>> {
        self.plain.read_scattered(at, pieces, label)
    }

    fn write_at(&self, _: u64, _: &[u8], _: Label) -> io::Result<()> {
        Err(io::ErrorKind::ReadOnlyFilesystem.into())
    }

    fn len(&self) -> io::Result<u64> {
        self.plain.len()
    }

    fn set_len(&self, _: u64) -> io::Result<()> {
        Err(io::ErrorKind::ReadOnlyFilesystem.into())
    }

    fn refresh(&self) {
        let shelves =
            self.shelves.get().into_iter().flat_map(|shelves| shelves.iter().filter_map(OnceLock::get));
        self.first
            .iter()
            .chain(shelves.flat_map(|shelf| shelf.iter()))
            .for_each(|page| *page.lock() = Page::NONE);
    }

    fn close(&self) -> io::Result<()> {
        self.refresh();
        Ok(())
    }

    fn identity(&self) -> Option<FileId> {
        self.plain.identity()
    }

    fn lock(&self, exclusive: bool) -> io::Result<()> {
        self.plain.lock(exclusive)
    }

    fn unlock(&self) -> io::Result<()> {
        self.plain.unlock()
    }
}

impl std::fmt::Debug for ReadAhead {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple("ReadAhead").field(&self.plain).finish()
    }
}
