//! zlib-rs's encoder, through the C interface, which alone lets its search be tuned.

use std::cell::Cell;
use std::ffi::c_int;

use libz_rs_sys as zlib;

use super::WINDOW_BITS;
use super::search::Search;
use crate::Result;
use crate::filter::buffer::reserve;

/// The only level of zlib-rs that finds repeats of three bytes.
const THOROUGH_LEVEL: u32 = 9;

/// At levels 1 to 3 zlib skips the inside of a match. A search that does not must look further to get past runs.
const WIDE_EFFORTS: [[c_int; 4]; 3] = [[4, 4, 258, 8], [4, 5, 258, 12], [4, 6, 258, 32]];

/// What zlib's levels 1 to 8 give `deflateTune`: the good, lazy and nice lengths, and the longest chain.
const EFFORTS: [[c_int; 4]; 8] = [
    [4, 4, 8, 4],
    [4, 5, 16, 8],
    [4, 6, 32, 32],
    [4, 4, 16, 16],
    [8, 16, 32, 32],
    [8, 16, 128, 128],
    [8, 32, 128, 256],
    [32, 128, 258, 1024],
];

thread_local! {
    // Setting one up costs more than a small chunk does.
    static STREAMS: [Cell<Option<Stream>>; 2] = const { [Cell::new(None), Cell::new(None)] };
}

/// It is initialised, and has no buffers between calls.
struct Stream {
    raw: Box<zlib::z_stream>,
    level: u32,
}

fn check(status: c_int) -> Result<c_int> {
    if status < 0 { Err(invalid!("zlib failed with status {status}")) } else { Ok(status) }
}

impl Stream {
    fn new(level: u32) -> Result<Self> {
        let (mut raw, without_header) = (Box::<zlib::z_stream>::default(), -c_int::from(WINDOW_BITS));
        let (version, size) = (zlib::zlibVersion(), size_of::<zlib::z_stream>() as c_int);
        // SAFETY: the struct has its defaults, and the version is the library's own.
        let status = unsafe {
            zlib::deflateInit2_(
                &mut *raw,
                level as c_int,
                zlib::Z_DEFLATED,
                without_header,
                8,
                0,
                version,
                size,
            )
        };
        check(status).map(|_| Self { raw, level })
    }

    fn restart(&mut self, effort: Option<[c_int; 4]>, history: &[u8]) -> Result<()> {
        // SAFETY: the stream is initialised, and `history` has so many bytes.
        unsafe {
            check(zlib::deflateReset(&mut *self.raw))?;
            if let Some([good, lazy, nice, chain]) = effort {
                check(zlib::deflateTune(&mut *self.raw, good, lazy, nice, chain))?;
            }
            if !history.is_empty() {
                check(zlib::deflateSetDictionary(&mut *self.raw, history.as_ptr(), history.len() as _))?;
            }
        }
        Ok(())
    }

    /// Takes from the start of `input` and appends to `out`. Returns whether `flush` is complete.
    fn feed(&mut self, input: &mut &[u8], flush: c_int, out: &mut Vec<u8>) -> Result<bool> {
        // A fixed amount of space, so that the output cannot depend on the buffer's past.
        let room = input.len() + input.len() / 8 + 48;
        reserve(out, room)?;
        let raw = &mut *self.raw;
        (raw.next_in, raw.avail_in) = (input.as_ptr(), input.len() as _);
        (raw.next_out, raw.avail_out) = (out.spare_capacity_mut().as_mut_ptr().cast(), room as _);
        // SAFETY: both buffers have those lengths, and zlib fills the second from its start.
        let status = unsafe {
            let status = check(zlib::deflate(raw, flush))?;
            out.set_len(out.len() + room - raw.avail_out as usize);
            status
        };
        *input = &input[input.len() - raw.avail_in as usize..];
        Ok(if flush == zlib::Z_FINISH { status == zlib::Z_STREAM_END } else { raw.avail_out > 0 })
    }
}

impl Drop for Stream {
    fn drop(&mut self) {
        // SAFETY: the stream is initialised.
        unsafe { zlib::deflateEnd(&mut *self.raw) };
    }
}

/// Appends blocks that may refer back to `history` and that end on a byte boundary. `bytes` are at most a piece.
pub(super) fn compress(
    history: &[u8],
    mut bytes: &[u8],
    (level, search): (u32, Search),
    is_last: bool,
    out: &mut Vec<u8>,
) -> Result<()> {
    let (level, effort) = match search {
        // zlib-rs gives up Huffman coding at level 1, where zlib's level 1 is like its level 2.
        Search::Quick => (level.max(2), None),
        Search::Wide if level as usize <= WIDE_EFFORTS.len() => {
            (THOROUGH_LEVEL, Some(WIDE_EFFORTS[level as usize - 1]))
        }
        _ => (THOROUGH_LEVEL, EFFORTS.get(level as usize - 1).copied()),
    };
    let kept = STREAMS.try_with(|kept| kept[usize::from(search != Search::Quick)].take()).ok().flatten();
    let mut stream = kept.filter(|kept| kept.level == level).map_or_else(|| Stream::new(level), Ok)?;
    stream.restart(effort, history)?;
    while !stream.feed(&mut bytes, if is_last { zlib::Z_FINISH } else { zlib::Z_SYNC_FLUSH }, out)? {}
    let _ = STREAMS.try_with(|kept| kept[usize::from(search != Search::Quick)].set(Some(stream)));
    Ok(())
}
