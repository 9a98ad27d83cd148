//! Many short reads in one system call, as a column of a contiguous dataset needs.
//!
//! The kernel copies them out of a map of the file. This process never touches the map itself, so a file that is
//! cut short or a disk that fails gives an error, and not `SIGBUS`.

use std::fs::File;
use std::ops::Range;

use memmap2::{MmapOptions, MmapRaw};
use parking_lot::RwLock;

use crate::{ReadRequest, Request};

/// Setting up the pages for so many bytes of a map takes about as long as a few reads that it spares.
const MAPPED_PER_READ: u64 = 16 << 10;
/// A map's pages belong to the system's cache, but tools count those in use as this process's memory.
const LONGEST_MAP: u64 = 1 << 30;
/// `IOV_MAX`.
const MOST_PIECES: usize = 1024;

#[derive(Debug, Default)]
pub(super) struct ScatteredReads(RwLock<State>);

#[derive(Debug, Default)]
struct State {
    /// With the address of its first byte.
    map: Option<(u64, MmapRaw)>,
    /// Around all the reads so far, as long as one map could hold them.
    reached: Range<u64>,
    /// The reads that the map could not serve since it was made.
    missed: u64,
    has_failed: bool,
}

impl ScatteredReads {
    /// Fills the requests, or leaves some or all of them to the caller.
    pub fn try_fill(&self, file: &File, batch: &[ReadRequest<'_>]) {
        let extents = batch.iter().map(Request::extent);
        let (start, end) =
            extents.fold((u64::MAX, 0), |(start, end), it| (start.min(it.at), end.max(it.end())));
        let state = self.0.read();
        let copied = match &state.map {
            _ if state.has_failed => return,
            Some((at, map)) if *at <= start && end - at <= map.len() as u64 => {
                Some(batch.chunks(MOST_PIECES).all(|part| copy(map, *at, part)))
            }
            _ => None,
        };
        drop(state);
        match copied {
            Some(true) => {}
            Some(false) => *self.0.write() = State { has_failed: true, ..State::default() },
            None => self.0.write().count_misses(file, start..end, batch.len() as u64),
        }
    }

    pub fn forget(&self) {
        *self.0.write() = State::default();
    }
}

impl State {
    fn count_misses(&mut self, file: &File, range: Range<u64>, count: u64) {
        let both = self.reached.start.min(range.start)..self.reached.end.max(range.end);
        (self.reached, self.missed) = match self.reached.is_empty() || both.end - both.start > LONGEST_MAP {
            true => (range, count),
            false => (both, self.missed + count),
        };
        let Range { start, end } = self.reached;
        if end - start <= LONGEST_MAP.min(self.missed.saturating_mul(MAPPED_PER_READ)) {
            // The next column starts and ends a little further on, and a new map would have to set up all pages again.
            let margin = (end - start) / 8;
            let range = start.saturating_sub(margin)..end.saturating_add(margin);
            self.map = map(file, range.clone()).map(|map| (range.start, map));
            (self.missed, self.has_failed) = (0, self.map.is_none());
        }
    }
}

fn map(file: &File, range: Range<u64>) -> Option<MmapRaw> {
    let mut limit = libc::rlimit { rlim_cur: 0, rlim_max: 0 };
    // SAFETY: the pointer is to a local.
    unsafe { libc::getrlimit(libc::RLIMIT_AS, &raw mut limit) };
    // Where addresses are scarce, the program may need them.
    if limit.rlim_cur != libc::RLIM_INFINITY || usize::BITS < 64 {
        return None;
    }
    let len = (range.end - range.start) as usize;
    MmapOptions::new().offset(range.start).len(len).map_raw_read_only(file).ok()
}

/// Whether it has filled all of `batch`, which lies in the map that starts at address `at`. If not, it has filled none.
fn copy(map: &MmapRaw, at: u64, batch: &[ReadRequest<'_>]) -> bool {
    let piece = |request: &ReadRequest<'_>| libc::iovec {
        iov_base: map.as_mut_ptr().wrapping_add((request.next_address() - at) as usize).cast(),
        iov_len: request.unfilled().len(),
    };
    let pieces = Vec::from_iter(batch.iter().map(piece));
    // The kernel waits for each piece in turn. A prefetch never faults.
    #[cfg(target_arch = "x86_64")]
    for piece in &pieces {
        use std::arch::x86_64::{_MM_HINT_T1, _mm_prefetch};
        // SAFETY: every x86-64 has the instruction.
        unsafe { _mm_prefetch::<_MM_HINT_T1>(piece.iov_base.cast()) };
    }
    // The kernel pins the pages of each target, so there is only one.
    let mut joined = vec![0u8; pieces.iter().map(|piece| piece.iov_len).sum()];
    let target = libc::iovec { iov_base: joined.as_mut_ptr().cast(), iov_len: joined.len() };
    // SAFETY: the pieces are only read, and the target is this function's own.
    let copied =
        unsafe { libc::process_vm_writev(libc::getpid(), pieces.as_ptr(), pieces.len() as _, &target, 1, 0) };
    if usize::try_from(copied) != Ok(joined.len()) {
        return false;
    }
    let mut rest = &joined[..];
    for (request, piece) in batch.iter().zip(&pieces) {
        request.put(rest.split_off(..piece.iov_len).unwrap_or_default());
    }
    true
}
