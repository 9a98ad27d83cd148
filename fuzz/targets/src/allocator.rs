//! Catches allocations past the limit. libFuzzer sees them only under a sanitizer, and the system grants
//! most that are never touched.

use std::alloc::{GlobalAlloc, Layout, System};
use std::backtrace::Backtrace;
use std::cell::Cell;

use h5glass::Limits;

/// A vector that grows may have room for twice what it holds.
const LARGEST: usize = 2 * Limits::fuzzing().memory as usize;

struct Watchful;

#[global_allocator]
static ALLOCATOR: Watchful = Watchful;

thread_local!(static IS_WATCHING: Cell<bool> = const { Cell::new(true) });

fn watch(size: usize) {
    // The backtrace allocates too.
    if size > LARGEST && IS_WATCHING.replace(false) {
        eprintln!("an allocation of {size} bytes is past the limit\n{}", Backtrace::force_capture());
        std::process::abort();
    }
}

// SAFETY: each call goes to the system's allocator as it is.
unsafe impl GlobalAlloc for Watchful {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        watch(layout.size());
        // SAFETY: the caller's promise.
        unsafe { System.alloc(layout) }
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        watch(layout.size());
        // SAFETY: the caller's promise.
        unsafe { System.alloc_zeroed(layout) }
    }

    unsafe fn realloc(&self, old: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        watch(size);
        // SAFETY: the caller's promise.
        unsafe { System.realloc(old, layout, size) }
    }

    unsafe fn dealloc(&self, old: *mut u8, layout: Layout) {
        // SAFETY: the caller's promise.
        unsafe { System.dealloc(old, layout) }
    }
}
