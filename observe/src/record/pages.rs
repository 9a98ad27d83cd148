//! A file in memory that grows by pages of a lane's block, and so into the memory that those give up.

use std::io;
use std::ops::Range;

use h5glass_vfd::{Driver, Label};
use parking_lot::Mutex;

use super::lane::BLOCK_BYTES as PAGE;

#[derive(Debug, Default)]
pub(super) struct Pages(Mutex<Vec<Vec<u8>>>);

/// For each page that `len` bytes from `at` touch: its number, where they start in it, and which they are.
fn pieces(at: u64, len: usize) -> impl Iterator<Item = (usize, usize, Range<usize>)> {
    let (start, end) = (at as usize, at as usize + len);
    (start / PAGE..end.div_ceil(PAGE)).map(move |page| {
        let (from, to) = (start.max(page * PAGE), end.min((page + 1) * PAGE));
        (page, from % PAGE, from - start..to - start)
    })
}

impl Driver for Pages {
    fn read_at(&self, at: u64, buf: &mut [u8], _: Label) -> io::Result<()> {
        let pages = self.0.lock();
        for (page, from, range) in pieces(at, buf.len()) {
            let stored = pages.get(page).and_then(|page| page.get(from..)).unwrap_or_default();
            let (present, absent) = buf[range.clone()].split_at_mut(stored.len().min(range.len()));
            present.copy_from_slice(&stored[..present.len()]);
            absent.fill(0);
        }
        Ok(())
    }

    fn write_at(&self, at: u64, buf: &[u8], _: Label) -> io::Result<()> {
        let mut pages = self.0.lock();
        for (page, from, range) in pieces(at, buf.len()) {
            let count = pages.len().max(page + 1);
            pages.resize_with(count, || Vec::with_capacity(PAGE));
            let page = &mut pages[page];
            page.resize(page.len().max(from), 0);
            let (inside, beyond) = buf[range.clone()].split_at(range.len().min(page.len() - from));
            page[from..][..inside.len()].copy_from_slice(inside);
            page.extend_from_slice(beyond);
        }
        Ok(())
    }

    fn len(&self) -> io::Result<u64> {
        let pages = self.0.lock();
        Ok(pages.last().map_or(0, |last| (pages.len() - 1) * PAGE + last.len()) as u64)
    }

    fn set_len(&self, _: u64) -> io::Result<()> {
        Err(io::ErrorKind::Unsupported.into())
    }
}
