//! Handles to attributes. An attribute has no address, so its handles are told when its name changes hands.

use std::sync::{Arc, Weak};

use parking_lot::Mutex;
use rustc_hash::FxHashMap;

use crate::format::Address;
use crate::object::Attribute;

/// What a handle knows of an attribute.
pub(crate) struct OpenAttribute {
    /// As it was when the handle was made.
    attribute: Attribute,
    /// When the file's structure was such that it had the elements in `data`, if those were few enough to keep.
    pub(super) generation: Option<u64>,
    pub(super) history: Mutex<History>,
}

/// What has become of an attribute since its handle was made.
#[derive(Clone, Default)]
pub(super) struct History {
    pub new_name: Option<Vec<u8>>,
    pub is_deleted: bool,
}

impl OpenAttribute {
    pub(super) fn new(attribute: Attribute, generation: Option<u64>) -> Arc<Self> {
        Arc::new(Self { attribute, generation, history: Mutex::default() })
    }

    pub fn current_name(&self) -> Vec<u8> {
        self.history.lock().new_name.as_ref().unwrap_or(&self.attribute.name).clone()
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
            handle.history.lock().new_name = Some(new.to_vec());
            self.recent.push((object, Arc::downgrade(&handle)));
        }
    }

    pub fn deleted(&mut self, object: Address, name: &[u8]) {
        self.take(object, name).for_each(|handle| handle.history.lock().is_deleted = true);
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
