//! What every handle has in common.

use std::any::Any;
use std::fmt;
use std::marker::PhantomData;
use std::ops::Deref;
use std::panic::{RefUnwindSafe, UnwindSafe};
use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering};

/// The kind of thing that a handle stands for, named and numbered as in libhdf5.
#[allow(non_camel_case_types)]
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum IdType {
    /// A handle whose file was closed under it.
    H5I_BADID = -1,
    /// A file.
    H5I_FILE = 1,
    /// A group.
    H5I_GROUP = 2,
    /// A datatype, committed or not.
    H5I_DATATYPE = 3,
    /// A dataspace.
    H5I_DATASPACE = 4,
    /// A dataset.
    H5I_DATASET = 5,
    /// An attribute.
    H5I_ATTR = 7,
    /// A property list.
    H5I_GENPROP_LST = 11,
}

/// What a handle holds. Clones of the handle share it.
pub(crate) trait Body: Any + Send + Sync {
    fn id_type(&self) -> IdType;

    fn is_valid(&self) -> bool {
        true
    }
}

struct Shared<B: ?Sized> {
    id: i64,
    body: B,
}

/// Any handle. All the others dereference to it.
///
/// A clone is cheap and is the same handle: it has the same [`id`](Self::id).
#[derive(Clone)]
pub struct Object(Arc<Shared<dyn Body>>);

// A panic in the middle of a change poisons the file, so no broken state can be observed after one.
impl UnwindSafe for Object {}
impl RefUnwindSafe for Object {}

impl Object {
    /// A positive number that no other handle of this process has had, except this one's clones.
    pub fn id(&self) -> i64 {
        self.0.id
    }

    /// How many clones of this handle exist, itself included. Zero if it is not valid.
    pub fn refcount(&self) -> u32 {
        if self.is_valid() { u32::try_from(Arc::strong_count(&self.0)).unwrap_or(u32::MAX) } else { 0 }
    }

    /// False once the handle's file has been closed under it by the strong close degree.
    pub fn is_valid(&self) -> bool {
        self.0.body.is_valid()
    }

    /// The kind of thing that the handle stands for.
    pub fn id_type(&self) -> IdType {
        if self.is_valid() { self.0.body.id_type() } else { IdType::H5I_BADID }
    }

    pub(crate) fn body<B: Body>(&self) -> Option<&B> {
        (&self.0.body as &dyn Any).downcast_ref()
    }

    /// The same handle with its type known, if it holds a `B`.
    pub(crate) fn downcast<B: Body>(&self) -> Option<Handle<B>> {
        self.body::<B>().map(|_| Handle { object: self.clone(), body: PhantomData })
    }
}

impl fmt::Debug for Object {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(if self.is_valid() { "<HDF5 object>" } else { "<HDF5 object: invalid id>" })
    }
}

/// An [`Object`] that is known to hold a `B`, and dereferences to it.
///
/// A public handle wraps one of these, and its own `Deref` returns [`object`](Self::object).
pub(crate) struct Handle<B> {
    object: Object,
    body: PhantomData<fn() -> B>,
}

impl<B: Body> Handle<B> {
    pub fn new(body: B) -> Self {
        static NEXT_ID: AtomicI64 = AtomicI64::new(1);
        let id = NEXT_ID.fetch_add(1, Ordering::Relaxed);
        Self { object: Object(Arc::new(Shared { id, body })), body: PhantomData }
    }

    /// Its body, unless a clone shares that.
    pub fn get_mut(&mut self) -> Option<&mut B> {
        (&mut Arc::get_mut(&mut self.object.0)?.body as &mut dyn Any).downcast_mut()
    }

    pub fn object(&self) -> &Object {
        &self.object
    }
}

impl<B> Clone for Handle<B> {
    fn clone(&self) -> Self {
        Self { object: self.object.clone(), body: PhantomData }
    }
}

impl<B: Body> Deref for Handle<B> {
    type Target = B;

    #[inline]
    fn deref(&self) -> &B {
        // SAFETY: `new` and `downcast` make a `Handle<B>` only of a `B`.
        unsafe { &*std::ptr::from_ref(&self.object.0.body).cast() }
    }
}
