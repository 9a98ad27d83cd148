//! Filling new memory is mostly page faults, of which huge pages take 512 times fewer.

use std::collections::TryReserveError;

const HUGE_PAGE: usize = 2 << 20;

/// For a buffer that is about to be filled.
#[inline]
pub(crate) fn prefer(buffer: *mut u8, len: usize) {
    let skipped = buffer.align_offset(HUGE_PAGE);
    let len = len.saturating_sub(skipped) / HUGE_PAGE * HUGE_PAGE;
    #[cfg(target_os = "linux")]
    if len > 0 {
        // SAFETY: the range is inside the caller's buffer, and the advice changes no byte.
        unsafe { libc::madvise(buffer.wrapping_add(skipped).cast(), len, libc::MADV_HUGEPAGE) };
    }
    let _ = len;
}

/// Does what [`Vec::try_reserve_exact`] does.
#[inline]
pub(crate) fn reserve(buffer: &mut Vec<u8>, additional: usize) -> Result<(), TryReserveError> {
    if buffer.capacity() - buffer.len() < additional {
        buffer.try_reserve_exact(additional)?;
        prefer(buffer.spare_capacity_mut().as_mut_ptr().cast(), additional);
    }
    Ok(())
}
