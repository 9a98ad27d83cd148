//! Sharing the blocks of one chunk among the threads that are idle.

use std::ops::Range;

use parking_lot::Mutex;

use super::buffer::{recycle, reserve, spare};
use crate::Result;
use crate::pool::Helpers;

/// A thread is worth waking for this many bytes.
#[cfg(feature = "lz4")]
const LEAST_SHARE: usize = 128 << 10;

/// Has `append` do the blocks of `len` bytes in all, as one range of bytes or as several on as many threads.
#[cfg(feature = "lz4")]
pub(super) fn spread(
    len: usize,
    block_len: usize,
    out: &mut Vec<u8>,
    append: impl Fn(Range<usize>, &mut Vec<u8>) -> Result<()> + Sync,
) -> Result<()> {
    let count = len.div_ceil(block_len);
    let Some(helpers) = Helpers::for_filter(count.min(len / LEAST_SHARE).saturating_sub(1)) else {
        return append(0..len, out);
    };
    in_shares(len, count.div_ceil(helpers.count + 1) * block_len, helpers, out, append)
}

/// The same for long blocks whose work may differ much. `append` gets them one by one.
#[cfg(feature = "deflate")]
pub(super) fn deal_out(
    len: usize,
    block_len: usize,
    out: &mut Vec<u8>,
    append: impl Fn(Range<usize>, &mut Vec<u8>) -> Result<()> + Sync,
) -> Result<()> {
    match Helpers::for_filter(len.div_ceil(block_len).saturating_sub(1)) {
        Some(helpers) => in_shares(len, block_len, helpers, out, append),
        None => {
            (0..len.max(1)).step_by(block_len).try_for_each(|at| append(at..len.min(at + block_len), out))
        }
    }
}

fn in_shares(
    len: usize,
    share: usize,
    helpers: Helpers,
    out: &mut Vec<u8>,
    append: impl Fn(Range<usize>, &mut Vec<u8>) -> Result<()> + Sync,
) -> Result<()> {
    let with_buffer = |start: usize| {
        let buffer = if start == 0 { std::mem::take(out) } else { spare(share) };
        (start..len.min(start + share), Mutex::new(buffer))
    };
    let shares = Vec::from_iter((0..len).step_by(share).map(with_buffer));
    let fill = |(range, buffer): &(Range<usize>, Mutex<Vec<u8>>), (): &mut ()| {
        let buffer = &mut *buffer.lock();
        reserve(buffer, range.len()).and_then(|()| append(range.clone(), buffer))
    };
    helpers.map(&shares, || (), fill, || ())?;
    let mut buffers = shares.into_iter().map(|(_, buffer)| buffer.into_inner());
    *out = buffers.next().unwrap_or_default();
    for buffer in buffers {
        out.extend_from_slice(&buffer);
        recycle(buffer);
    }
    Ok(())
}
