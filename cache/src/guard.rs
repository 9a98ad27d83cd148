//! Entries in use.

use std::ops::{Deref, DerefMut};
use std::sync::Arc;

use crate::{Cache, Entry, Flags};

/// An entry that is protected for reading: it stays in the cache and cannot change until this drops.
#[derive(Debug)]
pub struct ReadGuard<'a, T> {
    pub(crate) cache: &'a Cache,
    pub(crate) address: u64,
    pub(crate) value: Arc<T>,
}

impl<T> Deref for ReadGuard<'_, T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.value
    }
}

impl<T> Drop for ReadGuard<'_, T> {
    fn drop(&mut self) {
        self.cache.state.lock().unprotect_read(self.address);
    }
}

/// An entry that is protected for writing: nothing else can reach it until this drops.
///
/// Mutable access makes the entry dirty. It changes the entry in place, unless an `Arc` from
/// [`Cache::get`] is still alive; that then keeps the old value.
#[derive(Debug)]
pub struct WriteGuard<'a, T: Entry> {
    pub(crate) cache: &'a Cache,
    pub(crate) address: u64,
    /// `None` only during the drop.
    pub(crate) value: Option<Arc<T>>,
    pub(crate) flags: Flags,
}

impl<T: Entry> WriteGuard<'_, T> {
    /// Ends the protection and drops the entry from the cache, unwritten.
    pub fn delete(mut guard: Self) {
        guard.flags |= Flags::DELETED;
    }
}

impl<T: Entry> Deref for WriteGuard<'_, T> {
    type Target = T;

    fn deref(&self) -> &T {
        self.value.as_ref().expect("a live guard holds its entry")
    }
}

impl<T: Entry + Clone> DerefMut for WriteGuard<'_, T> {
    #[inline]
    fn deref_mut(&mut self) -> &mut T {
        self.flags |= Flags::DIRTIED;
        Arc::make_mut(self.value.as_mut().expect("a live guard holds its entry"))
    }
}

impl<T: Entry> Drop for WriteGuard<'_, T> {
    #[inline]
    fn drop(&mut self) {
        if let Some(value) = self.value.take() {
            let size = (self.flags == Flags::DIRTIED).then(|| value.image_len());
            self.cache.unprotect_write(self.address, value, self.flags, size);
        }
    }
}
