//! Buffers that pass from chunk to chunk, since fresh memory costs a page fault every 4 KiB.

use std::cell::RefCell;

use h5glass_vfd::huge_pages;

use crate::Result;

/// A thread keeps the first number of buffers, and up to the second if all together are no longer than one may be.
const MAX_SPARES: (usize, usize) = (4, 32);
const MAX_SPARE_BYTES: usize = 8 << 20;

thread_local! {
    static SPARES: RefCell<Vec<Vec<u8>>> = const { RefCell::new(Vec::new()) };
}

/// An empty buffer: a spare one with room for about `len` bytes, or else one with no room at all.
pub(crate) fn spare(len: usize) -> Vec<u8> {
    let fits = |buffer: &Vec<u8>| (len..=len.saturating_add(len / 4 + 1024)).contains(&buffer.capacity());
    let take = |spares: &RefCell<Vec<_>>| {
        let mut spares = spares.borrow_mut();
        spares.iter().rposition(fits).map(|index| spares.remove(index))
    };
    SPARES.try_with(take).ok().flatten().unwrap_or_default()
}

/// Keeps a buffer for the next chunk of this thread.
pub(crate) fn recycle(mut buffer: Vec<u8>) {
    if (1..=MAX_SPARE_BYTES).contains(&buffer.capacity()) {
        buffer.clear();
        // A thread that is exiting has no use for it.
        let _ = SPARES.try_with(|spares| {
            let mut spares = spares.borrow_mut();
            spares.push(buffer);
            while spares.len() > MAX_SPARES.1
                || spares.len() > MAX_SPARES.0
                    && spares.iter().map(Vec::capacity).sum::<usize>() > MAX_SPARE_BYTES
            {
                spares.remove(0);
            }
        });
    }
}

pub(super) fn reserve(buffer: &mut Vec<u8>, additional: usize) -> Result<()> {
    huge_pages::reserve(buffer, additional)
        .map_err(|_| over_limit!("no memory for a chunk of {additional} bytes"))
}

/// Appends `len` zeros and returns them.
pub(super) fn grow(buffer: &mut Vec<u8>, len: usize) -> Result<&mut [u8]> {
    let start = buffer.len();
    reserve(buffer, len)?;
    buffer.resize(start + len, 0);
    Ok(&mut buffer[start..])
}

/// Checks the size that a stream claims to decode to.
pub(super) fn claimed_len(claim: impl Into<u64>, limit: usize) -> Result<usize> {
    let claim = claim.into();
    let len = usize::try_from(claim).ok().filter(|&len| len <= limit);
    len.ok_or_else(|| corrupt!("it claims to hold {claim} bytes, and the chunk has room for {limit}"))
}
