//! A reader-writer lock that a thread may take again while it holds it.

use std::cell::{Cell, RefCell};
use std::mem::ManuallyDrop;

use parking_lot::lock_api::{self, RwLock, RwLockReadGuard, RwLockWriteGuard};
use parking_lot::{Mutex, RawRwLock, RawRwLockRecursive};

/// The address of a lock, plus one if it is held alone.
type Holding = usize;

/// The locks that a thread holds, in the order in which it took them.
struct Held {
    count: Cell<usize>,
    first: [Cell<Holding>; 8],
    others: RefCell<Vec<Holding>>,
}

thread_local! {
    /// It has no destructor, so files can still close while the thread's other locals are dropped.
    static HELD: ManuallyDrop<Held> = const {
        ManuallyDrop::new(Held { count: Cell::new(0), first: [const { Cell::new(0) }; _], others: RefCell::new(Vec::new()) })
    };
}

impl Held {
    #[inline(always)]
    fn find(&self, lock: usize) -> Option<Holding> {
        let Some(held) = self.first.get(..self.count.get()) else { return self.find_among_many(lock) };
        held.iter().map(Cell::get).find(|holding| holding & !1 == lock)
    }

    #[cold]
    fn find_among_many(&self, lock: usize) -> Option<Holding> {
        let others = self.others.borrow();
        self.first.iter().map(Cell::get).chain(others.iter().copied()).find(|holding| holding & !1 == lock)
    }

    #[inline(always)]
    fn push(&self, holding: Holding) {
        match self.first.get(self.count.replace(self.count.get() + 1)) {
            Some(place) => place.set(holding),
            None => self.change_others(Some(holding)),
        }
    }

    #[inline(always)]
    fn pop(&self) {
        if self.count.replace(self.count.get() - 1) > self.first.len() {
            self.change_others(None);
        }
    }

    /// Adds one, or with `None` removes the last.
    #[cold]
    fn change_others(&self, added: Option<Holding>) {
        let mut others = self.others.borrow_mut();
        match added {
            Some(holding) => others.push(holding),
            None => _ = others.pop(),
        }
        others.shrink_to_fit();
    }
}

pub(super) struct NestingLock<R = RawRwLock>(RwLock<R, ()>);

impl<R: lock_api::RawRwLock> Default for NestingLock<R> {
    fn default() -> Self {
        Self(RwLock::new(()))
    }
}

/// Holds a lock, or nothing if the thread held it already.
#[must_use]
pub(crate) enum Hold<'a, R: lock_api::RawRwLock = RawRwLock> {
    Nested,
    Shared { _guard: RwLockReadGuard<'a, R, ()> },
    Exclusive { _guard: RwLockWriteGuard<'a, R, ()> },
}

impl<R: lock_api::RawRwLock> NestingLock<R> {
    /// Whether this thread holds the lock alone. If it does not hold it at all, notes that it is about to.
    #[inline(always)]
    fn enter(&self, exclusive: bool) -> Option<bool> {
        let address = std::ptr::from_ref(self).addr();
        let found = HELD.with(|held| held.find(address));
        if found.is_none() {
            HELD.with(|held| held.push(address + usize::from(exclusive)));
        }
        found.map(|holding| holding != address)
    }

    pub fn is_held_here(&self) -> bool {
        HELD.with(|held| held.find(std::ptr::from_ref(self).addr()).is_some())
    }

    #[inline]
    pub fn shared(&self) -> Hold<'_, R> {
        self.enter(false).map_or_else(|| Hold::Shared { _guard: self.0.read() }, |_| Hold::Nested)
    }

    /// `None` if this thread shares the lock, since waiting would never end.
    #[inline]
    pub fn exclusive(&self) -> Option<Hold<'_, R>> {
        match self.enter(true) {
            None => Some(Hold::Exclusive { _guard: self.0.write() }),
            Some(alone) => alone.then_some(Hold::Nested),
        }
    }
}

impl<R: lock_api::RawRwLock> Hold<'_, R> {
    pub fn is_outermost(&self) -> bool {
        !matches!(self, Self::Nested)
    }
}

impl<R: lock_api::RawRwLock> Drop for Hold<'_, R> {
    #[inline]
    fn drop(&mut self) {
        // Holds are locals that are never moved out of their scope, so they end in reverse order.
        if self.is_outermost() {
            HELD.with(|held| held.pop());
        }
    }
}

/// The first lock of a file: shared by the calls that change it, and exclusive to a commit.
///
/// A call in one file may lead to a call in another, in any order. So a thread that holds any lock waits for no
/// commit that has yet to start, since that may be waiting for a thread that waits for this one.
#[derive(Default)]
pub(super) struct Gate {
    /// It lets a call in whenever another is inside.
    lock: NestingLock<RawRwLockRecursive>,
    /// Held by a commit that waits, to stop the calls that can be stopped.
    turnstile: Mutex<()>,
}

pub(crate) type GateHold<'a> = Hold<'a, RawRwLockRecursive>;

fn holds_any() -> bool {
    HELD.with(|held| held.count.get() > 0)
}

impl Gate {
    #[inline]
    pub fn shared(&self) -> GateHold<'_> {
        if self.turnstile.is_locked() && !holds_any() {
            drop(self.turnstile.lock());
        }
        self.lock.shared()
    }

    /// `None` if this thread shares the lock.
    pub fn exclusive(&self) -> Option<GateHold<'_>> {
        let _turn = (!self.lock.is_held_here()).then(|| self.turnstile.lock());
        self.lock.exclusive()
    }

    /// Also `None` if this thread holds another lock and would have to wait.
    pub fn exclusive_if_safe(&self) -> Option<GateHold<'_>> {
        if !holds_any() {
            return self.exclusive();
        }
        let guard = self.lock.0.try_write()?;
        self.lock.enter(true);
        Some(Hold::Exclusive { _guard: guard })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn hold_all(locks: &[NestingLock], held: usize) {
        for (number, lock) in locks.iter().enumerate() {
            assert_eq!(lock.is_held_here(), number < held);
        }
        let Some(next) = locks.get(held) else { return };
        let is_alone = held.is_multiple_of(2);
        let hold = if is_alone { next.exclusive().unwrap() } else { next.shared() };
        hold_all(locks, held + 1);
        assert!(hold.is_outermost() && !next.shared().is_outermost());
        assert_eq!(next.exclusive().is_some(), is_alone);
        drop(hold);
        assert!(!next.is_held_here());
    }

    #[test]
    fn a_thread_knows_how_it_holds_each_of_many_locks() {
        hold_all(&<[NestingLock; 20]>::default(), 0);
    }
}
