//! The last few results of a pure function, which each thread keeps for itself.

use std::cell::RefCell;
use std::thread::LocalKey;

const KEPT: usize = 16;

/// The newest come first. A thread that is ending has no locals any more, and so finds and keeps nothing.
pub(crate) struct Recent<Key, Value>(RefCell<Vec<(Key, Value)>>);

impl<Key, Value: Clone> Recent<Key, Value> {
    pub const fn new() -> Self {
        Self(RefCell::new(Vec::new()))
    }

    #[inline]
    pub fn find(local: &'static LocalKey<Self>, is_wanted: impl Fn(&Key) -> bool) -> Option<Value> {
        let find =
            |recent: &Self| recent.0.borrow().iter().find(|it| is_wanted(&it.0)).map(|it| it.1.clone());
        local.try_with(find).ok()?
    }

    pub fn keep(local: &'static LocalKey<Self>, key: Key, value: Value) {
        _ = local.try_with(|recent| {
            let mut recent = recent.0.borrow_mut();
            recent.truncate(KEPT - 1);
            recent.insert(0, (key, value));
        });
    }
}
