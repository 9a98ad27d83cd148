//! The table of ids, which is the library's one global. No lock of it is held across I/O or a callback.

use std::any::Any;
use std::collections::hash_map;
use std::ffi::c_int;
use std::sync::atomic::{AtomicI64, Ordering::Relaxed};
use std::sync::{Arc, LazyLock};

use parking_lot::RwLock;
use rustc_hash::FxHashMap;

use crate::c::Id;
use crate::error::Result;

/// `H5I_type_t`. The program's own kinds follow the library's.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
#[repr(transparent)]
pub(crate) struct Kind(pub c_int);

impl Kind {
    pub const FILE: Self = Self(1);
    pub const GROUP: Self = Self(2);
    pub const DATATYPE: Self = Self(3);
    pub const DATASPACE: Self = Self(4);
    pub const DATASET: Self = Self(5);
    pub const ATTRIBUTE: Self = Self(7);
    pub const DRIVER: Self = Self(8);
    pub const CONNECTOR: Self = Self(9);
    pub const LIST_CLASS: Self = Self(10);
    pub const LIST: Self = Self(11);
    pub const ERROR_CLASS: Self = Self(12);
    pub const ERROR_MESSAGE: Self = Self(13);
    pub const ERROR_STACK: Self = Self(14);
    pub const SELECTION_ITERATOR: Self = Self(15);
    pub const EVENT_SET: Self = Self(16);
    pub const FIRST_OF_PROGRAM: Self = Self(17);
    pub const COUNT: usize = 128;
}

/// An id has its kind from this bit on, as libhdf5's has.
const KIND_SHIFT: u32 = 56;

/// Lower serial numbers are for the ids that the library's globals hold.
const FIRST_SERIAL: i64 = 1 << 16;

impl Id {
    pub const fn predefined(kind: Kind, index: usize) -> Self {
        Self((kind.0 as i64) << KIND_SHIFT | index as i64)
    }

    /// The kind that it has if it is valid.
    pub fn kind(self) -> Kind {
        Kind((self.0 >> KIND_SHIFT).max(0) as c_int)
    }

    pub fn is_predefined(self) -> bool {
        self.0 > 0 && self.0 & ((1 << KIND_SHIFT) - 1) < FIRST_SERIAL
    }
}

/// What an id stands for.
pub(crate) trait Held: Any + Send + Sync {
    /// What to call one in an error, such as "a dataset".
    fn what() -> &'static str
    where
        Self: Sized;

    fn kind(&self) -> Kind;

    /// Its handle, if it is in a file.
    fn location(&self) -> Option<h5glass::Location> {
        None
    }

    /// Runs before the last reference goes. After a failure the id stays valid.
    fn before_closing(&self, _id: Id) -> Result<()> {
        Ok(())
    }

    /// Runs once the id is gone. Calls on other threads may still have clones.
    fn close(self: Arc<Self>) -> Result<()> {
        Ok(())
    }
}

struct Entry {
    references: c_int,
    object: Arc<dyn Held>,
}

type Shelf = RwLock<FxHashMap<Id, Entry>>;

/// A shelf for each kind.
static TABLE: LazyLock<[Shelf; Kind::COUNT]> = LazyLock::new(|| {
    let mut table: [Shelf; Kind::COUNT] = std::array::from_fn(|_| Shelf::default());
    for (id, object) in crate::h5::predefined() {
        table[id.kind().0 as usize].get_mut().insert(id, Entry { references: 1, object });
    }
    table
});

fn shelf(kind: Kind) -> &'static Shelf {
    &TABLE[kind.0 as usize % Kind::COUNT]
}

/// Gives `object` an id that was never used before.
pub(crate) fn register(object: impl Held) -> Id {
    register_shared(Arc::new(object))
}

pub(crate) fn register_shared(object: Arc<dyn Held>) -> Id {
    static NEXT_SERIAL: AtomicI64 = AtomicI64::new(FIRST_SERIAL);
    let id = Id(Id::predefined(object.kind(), 0).0 | NEXT_SERIAL.fetch_add(1, Relaxed));
    shelf(id.kind()).write().insert(id, Entry { references: 1, object });
    id
}

/// `None` unless `id` is valid and stands for a `T`.
#[inline]
pub(crate) fn find<T: Held>(id: Id) -> Option<Arc<T>> {
    (find_any(id)? as Arc<dyn Any + Send + Sync>).downcast().ok()
}

#[inline]
pub(crate) fn find_any(id: Id) -> Option<Arc<dyn Held>> {
    Some(shelf(id.kind()).read().get(&id)?.object.clone())
}

#[inline]
pub(crate) fn get<T: Held>(id: Id) -> Result<Arc<T>> {
    find(id).ok_or_else(|| not_a(id, T::what()))
}

/// Like [`get`], and quicker. `look` runs under the table's lock, so it must neither wait for long nor use ids.
#[inline]
pub(crate) fn peek<T: Held, R>(id: Id, look: impl FnOnce(&T) -> Result<R>) -> Result<R> {
    let shelf = shelf(id.kind()).read();
    let found = shelf.get(&id).and_then(|entry| (&*entry.object as &dyn Any).downcast_ref()).map(look);
    drop(shelf);
    found.unwrap_or_else(|| Err(not_a(id, T::what())))
}

#[cold]
pub(crate) fn not_a(id: Id, what: &str) -> crate::error::Failure {
    bad_type!(
        "not {what}: the id {} is {}",
        id.0,
        if is_valid(id) { "of another kind" } else { "invalid or closed" }
    )
}

pub(crate) fn is_valid(id: Id) -> bool {
    shelf(id.kind()).read().contains_key(&id)
}

/// The valid ids of a kind, oldest first.
pub(crate) fn all(kind: Kind) -> Vec<Id> {
    let mut ids = Vec::from_iter(shelf(kind).read().keys().copied());
    ids.sort_unstable();
    ids
}

fn unknown(id: Id) -> crate::error::Failure {
    failure!(Id, BadId, "the id {} is invalid or closed", id.0)
}

pub(crate) fn references(id: Id) -> Result<c_int> {
    shelf(id.kind()).read().get(&id).map(|entry| entry.references).ok_or_else(|| unknown(id))
}

/// Counts one more reference, and returns how many there are.
pub(crate) fn retain(id: Id) -> Result<c_int> {
    let mut shelf = shelf(id.kind()).write();
    let entry = shelf.get_mut(&id).ok_or_else(|| unknown(id))?;
    entry.references = entry.references.saturating_add(1);
    Ok(entry.references)
}

/// Counts one reference fewer, and returns how many are left. With the last, it closes all but a predefined id.
pub(crate) fn release(id: Id) -> Result<c_int> {
    let object = {
        let mut shelf = shelf(id.kind()).write();
        let entry = shelf.get_mut(&id).ok_or_else(|| unknown(id))?;
        if entry.references > 1 || id.is_predefined() {
            entry.references = (entry.references - 1).max(1);
            return Ok(entry.references);
        }
        entry.object.clone()
    };
    object.before_closing(id)?;
    drop(object);
    remove(id).map_or(Ok(()), Held::close).map(|()| 0)
}

/// What each `H5?close` does.
pub(crate) fn close<T: Held>(id: Id) -> Result<()> {
    peek(id, |_: &T| Ok(())).and_then(|()| release(id)).map(drop)
}

/// The same in one step, for a kind that has only `T`s, which do nothing when they close.
pub(crate) fn close_plain<T: Held>(id: Id, kind: Kind) -> Result<()> {
    let mut shelf = shelf(kind).write();
    match shelf.entry(id) {
        hash_map::Entry::Occupied(entry) if entry.get().references == 1 && !id.is_predefined() => {
            let _object = entry.remove();
            drop(shelf);
            Ok(())
        }
        _ => {
            drop(shelf);
            close::<T>(id)
        }
    }
}

/// Makes an id invalid, however many references it has, and leaves closing to the caller.
pub(crate) fn remove(id: Id) -> Option<Arc<dyn Held>> {
    let entry = shelf(id.kind()).write().remove(&id);
    entry.map(|entry| entry.object)
}

/// An id that is lent to a callback, and released when this is dropped.
pub(crate) struct Lent(pub Id);

impl Drop for Lent {
    fn drop(&mut self) {
        // The callback may have closed it.
        let _ = release(self.0);
    }
}

pub(crate) type Predefined = Vec<(Id, Arc<dyn Held>)>;

/// Exports globals that hold ids of one kind. They are constants, so programs may copy them when they are loaded.
macro_rules! globals {
    (enum $index:ident, $kind:expr; $($name:ident,)+) => {
        #[allow(non_camel_case_types, clippy::enum_variant_names)]
        enum $index { $($name,)+ }

        $(
            #[unsafe(no_mangle)]
            // Writable, because PyPI's hdf5plugin assigns each its own value.
            #[unsafe(link_section = ".data.ids")]
            pub(crate) static $name: $crate::c::Id = $crate::c::Id::predefined($kind, $index::$name as usize);
        )+
    };
}

/// The same, with a function that lists what they stand for. That runs while the table is made, so it must not use it.
macro_rules! predefined {
    ($visibility:vis fn $list:ident, $kind:expr; $($name:ident = $object:expr,)+) => {
        globals! { enum $list, $kind; $($name,)+ }

        $visibility fn $list() -> $crate::ids::Predefined {
            vec![$(($name, std::sync::Arc::new($object) as _),)+]
        }
    };
}
