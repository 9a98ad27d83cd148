//! A reader-writer lock that a thread may take again while it holds it.

use std::cell::RefCell;
use std::mem::ManuallyDrop;

use parking_lot::{RwLock, RwLockReadGuard, RwLockWriteGuard};
use smallvec::SmallVec;

type Holdings = SmallVec<[(usize, bool); 16]>;

thread_local! {
    /// The address of each lock that this thread holds, and whether alone. It has no destructor, so
    /// files can still close while the thread's other locals are dropped.
    static HELD: ManuallyDrop<RefCell<Holdings>> = const { ManuallyDrop::new(RefCell::new(SmallVec::new_const())) };
}

#[derive(Debug, Default)]
pub(super) struct NestingLock(RwLock<()>);

/// Holds a lock, or nothing if the thread held it already.
#[must_use]
pub(crate) enum Hold<'a> {
    Nested,
    Shared { _guard: RwLockReadGuard<'a, ()> },
    Exclusive { _guard: RwLockWriteGuard<'a, ()> },
}

impl NestingLock {
    /// Whether this thread holds the lock alone. If it does not hold it at all, notes that it is about to.
    #[inline]
    fn enter(&self, exclusive: bool) -> Option<bool> {
        let address = std::ptr::from_ref(self).addr();
        HELD.with(|held| {
            let mut held = held.borrow_mut();
            let found = held.iter().find(|entry| entry.0 == address).map(|entry| entry.1);
            if found.is_none() {
                held.push((address, exclusive));
            }
            found
        })
    }

    pub fn is_held_here(&self) -> bool {
        HELD.with(|held| held.borrow().iter().any(|entry| entry.0 == std::ptr::from_ref(self).addr()))
    }

    #[inline]
    pub fn shared(&self) -> Hold<'_> {
        self.enter(false).map_or_else(|| Hold::Shared { _guard: self.0.read() }, |_| Hold::Nested)
    }

    /// `None` if this thread shares the lock, since waiting would never end.
    #[inline]
    pub fn exclusive(&self) -> Option<Hold<'_>> {
        match self.enter(true) {
            None => Some(Hold::Exclusive { _guard: self.0.write() }),
            Some(alone) => alone.then_some(Hold::Nested),
        }
    }
}

impl Hold<'_> {
    pub fn is_outermost(&self) -> bool {
        !matches!(self, Self::Nested)
    }
}

impl Drop for Hold<'_> {
    #[inline]
    fn drop(&mut self) {
        // Holds are locals that are never moved out of their scope, so they end in reverse order.
        if self.is_outermost() {
            HELD.with(|held| held.borrow_mut().pop());
        }
    }
}
