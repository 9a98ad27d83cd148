//! Handles to attributes. An attribute has no address, so its handles are told when its name changes hands.

use std::sync::{Arc, OnceLock, Weak};

use parking_lot::{Mutex, MutexGuard};
use rustc_hash::FxHashMap;

use crate::format::Address;
use crate::object::Attribute;

/// What a handle knows of an attribute.
pub(crate) struct OpenAttribute {
    /// As it was when the handle was made.
    attribute: Attribute,
    /// When the file's structure was such that it had the elements in `data`, if those were few enough to keep.
    pub(super) generation: Option<u64>,
    /// Its elements as they were last read, with the generation then.
    pub(super) last_read: Mutex<Option<(u64, Box<[u8]>)>>,
    /// Most handles never have one, and so take no lock.
    history: OnceLock<Mutex<History>>,
}

/// What has become of an attribute since its handle was made.
#[derive(Clone, Default)]
struct History {
    new_name: Option<Vec<u8>>,
    is_deleted: bool,
}

impl OpenAttribute {
    pub(super) fn new(attribute: Attribute, generation: Option<u64>) -> Arc<Self> {
        Arc::new(Self { attribute, generation, last_read: Mutex::default(), history: OnceLock::new() })
    }

    pub fn current_name(&self) -> Vec<u8> {
        let new_name = self.history.get().and_then(|history| history.lock().new_name.clone());
        new_name.unwrap_or_else(|| self.attribute.name.clone())
    }

    /// Whether it has been neither renamed nor deleted.
    #[inline]
    pub(super) fn has_first_name(&self) -> bool {
        self.history.get().is_none()
    }

    pub(super) fn is_deleted(&self) -> bool {
        self.history.get().is_some_and(|history| history.lock().is_deleted)
    }

    fn history(&self) -> MutexGuard<'_, History> {
        self.history.get_or_init(Mutex::default).lock()
    }
}

impl std::ops::Deref for OpenAttribute {
    type Target = Attribute;

    fn deref(&self) -> &Attribute {
        &self.attribute
    }
}

/// The handles to the attributes of one file.
#[derive(Default)]
pub(super) struct AttributeHandles {
    /// Those that are not in `by_name` yet. Most are dropped at once, and never get there.
    recent: Vec<(Address, Weak<OpenAttribute>)>,
    by_name: FxHashMap<(Address, Vec<u8>), Vec<Weak<OpenAttribute>>>,
    /// How many more handles may be added before the dropped ones are looked for.
    until_pruning: usize,
}

impl AttributeHandles {
    pub fn add(&mut self, object: Address, handle: &Arc<OpenAttribute>) {
        while self.recent.pop_if(|(_, handle)| handle.strong_count() == 0).is_some() {}
        if self.until_pruning == 0 {
            self.recent.retain(|(_, handle)| handle.strong_count() > 0);
            self.by_name.values_mut().for_each(|all| all.retain(|handle| handle.strong_count() > 0));
            self.by_name.retain(|_, all| !all.is_empty());
            let named: usize = self.by_name.values().map(Vec::len).sum();
            self.until_pruning = 256 + self.recent.len() + named + self.by_name.capacity();
        }
        self.until_pruning -= 1;
        self.recent.push((object, Arc::downgrade(handle)));
    }

    pub fn renamed(&mut self, object: Address, old: &[u8], new: &[u8]) {
        for handle in self.take(object, old) {
            handle.history().new_name = Some(new.to_vec());
            self.recent.push((object, Arc::downgrade(&handle)));
        }
    }

    pub fn deleted(&mut self, object: Address, name: &[u8]) {
        self.take(object, name).for_each(|handle| handle.history().is_deleted = true);
    }

    fn take(&mut self, object: Address, name: &[u8]) -> impl Iterator<Item = Arc<OpenAttribute>> + use<> {
        for (object, weak) in self.recent.drain(..) {
            if let Some(handle) = weak.upgrade() {
                self.by_name.entry((object, handle.current_name())).or_default().push(weak);
            }
        }
        self.by_name.remove(&(object, name.to_vec())).into_iter().flatten().filter_map(|weak| weak.upgrade())
    }
}
