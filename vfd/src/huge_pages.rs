//! Filling new memory is mostly page faults, of which huge pages take 512 times fewer.

use std::collections::TryReserveError;

/// Asks for them in a buffer that is about to be filled, if it is long enough and the system has them.
#[inline]
pub fn prefer(buffer: *mut u8, len: usize) {
    const HUGE_PAGE: usize = 2 << 20;
    if len.saturating_sub(buffer.align_offset(HUGE_PAGE)) >= HUGE_PAGE {
        // From the start of its page: advice for a part of its mapping would split that, and growing would then copy it.
        #[cfg(target_os = "linux")]
        // SAFETY: the advice changes no byte.
        unsafe {
            let before = buffer.addr() % libc::sysconf(libc::_SC_PAGESIZE) as usize;
            libc::madvise(buffer.wrapping_sub(before).cast(), before + len, libc::MADV_HUGEPAGE);
        }
    }
}

/// Does what [`Vec::try_reserve_exact`] does, and [`prefer`]s them for a buffer that has grown.
///
/// # Errors
///
/// If there is not that much memory.
#[inline]
pub fn reserve(buffer: &mut Vec<u8>, additional: usize) -> Result<(), TryReserveError> {
    if buffer.capacity() - buffer.len() < additional {
        buffer.try_reserve_exact(additional)?;
        prefer(buffer.as_mut_ptr(), buffer.capacity());
    }
    Ok(())
}
