//! One call that opened a file: what it asked for, its id, and the files that are mounted in it.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, OnceLock, Weak};

use h5glass::plist::file_access::{FileCloseDegree, MetadataCacheConfig};
use h5glass::{File, Group, Location};
use parking_lot::{Mutex, RwLock};

use crate::c::Numbered;
use crate::h5p::{self, FileAccessValues};
use crate::prelude::*;

/// The kinds of id that lie inside a file, in the order of closing.
const INSIDE: [Kind; 4] = [Kind::ATTRIBUTE, Kind::DATASET, Kind::GROUP, Kind::DATATYPE];

/// By the engine's numbers of the file and the opening.
static OPENINGS: RwLock<BTreeMap<(u64, u64), Weak<Opening>>> = RwLock::new(BTreeMap::new());
static MOUNT_COUNT: AtomicUsize = AtomicUsize::new(0);

thread_local! {
    /// The opening that a path has just led into, which no id holds yet.
    static REACHED: Cell<Option<Arc<Opening>>> = const { Cell::new(None) };
}

fn key_of(handle: &Location) -> (u64, u64) {
    (handle.file_number(), handle.opening())
}

/// It lasts for as long as a file, group or dataset id derives from it.
pub(crate) struct Opening {
    key: (u64, u64),
    pub access: FileAccessValues,
    /// The `H5F_ACC_` flags.
    pub flags: c_uint,
    pub metadata_cache: Mutex<MetadataCacheConfig>,
    /// The cache's hits and misses when the program last reset them.
    pub cache_counts: Mutex<[u64; 2]>,
    pub is_logging: AtomicBool,
    pub expects_no_attributes: AtomicBool,
    /// For `H5Fget_vfd_handle`, which gives a pointer to the number. PyTables reads 8 bytes there, so a zero follows it.
    pub descriptor: OnceLock<[c_int; 2]>,
    /// The same for a file in memory: the address of a copy of its bytes, and that copy.
    pub image: Mutex<(usize, Vec<u8>)>,
    file_id: Mutex<Id>,
    mounts: Mutex<Vec<(Group, Arc<OpenFile>)>>,
}

impl Drop for Opening {
    fn drop(&mut self) {
        MOUNT_COUNT.fetch_sub(self.mounts.get_mut().len(), Relaxed);
        let mut all = OPENINGS.write();
        if all.get(&self.key).is_some_and(|known| known.strong_count() == 0) {
            all.remove(&self.key);
        }
    }
}

impl Opening {
    pub fn of(handle: &Location) -> Option<Arc<Self>> {
        OPENINGS.read().get(&key_of(handle))?.upgrade()
    }

    pub fn new(file: &File, access: FileAccessValues, flags: c_uint) -> Arc<Self> {
        let opening = Arc::new(Self {
            key: key_of(file),
            metadata_cache: access.metadata_cache.clone().into(),
            is_logging: (access.cache_log.0 && access.cache_log.2).into(),
            expects_no_attributes: false.into(),
            cache_counts: Mutex::default(),
            descriptor: OnceLock::new(),
            image: Mutex::default(),
            file_id: Id::INVALID.into(),
            mounts: Mutex::default(),
            access,
            flags,
        });
        OPENINGS.write().insert(opening.key, Arc::downgrade(&opening));
        opening
    }

    /// Notes the settings of a file that an external link has opened.
    pub fn reach(file: &File, access: FileAccessValues, flags: c_uint) {
        if Self::of(file).is_none() {
            let _ = REACHED.try_with(|last| last.set(Some(Self::new(file, access, flags))));
        }
    }

    /// The first open's locking holds, so another that asks for different locking is refused.
    pub fn check_locking(file: &File, access: &FileAccessValues) -> Result<()> {
        let locking = |access: &FileAccessValues| {
            (access.uses_locks, access.uses_locks && access.ignores_missing_locks)
        };
        let number = file.file_number();
        let others =
            Vec::from_iter(OPENINGS.read().range((number, 0)..=(number, u64::MAX)).map(|(_, it)| it.clone()));
        match others.iter().filter_map(Weak::upgrade).all(|other| locking(&other.access) == locking(access)) {
            true => Ok(()),
            false => Err(failure!(File, CantOpenFile, "the file is open with other settings for locking")),
        }
    }

    pub fn register(self: Arc<Self>, file: File) -> Id {
        let id = ids::register(OpenFile { file, opening: self.clone() });
        *self.file_id.lock() = id;
        id
    }

    pub fn any_has_mounts() -> bool {
        MOUNT_COUNT.load(Relaxed) > 0
    }

    /// The file that hides the content of `group`.
    pub fn mounted_on(group: &Location) -> Option<Arc<OpenFile>> {
        let opening = Self::any_has_mounts().then(|| Self::of(group))??;
        opening
            .mounts
            .lock()
            .iter()
            .find(|(point, _)| point.token() == group.token())
            .map(|(_, file)| file.clone())
    }

    /// The opening that has this one mounted.
    pub fn host(&self) -> Option<(Arc<Self>, Group)> {
        let all = Vec::from_iter(Self::any_has_mounts().then(|| OPENINGS.read().clone())?.into_values());
        all.iter().filter_map(Weak::upgrade).find_map(|host| {
            let point = host.mounts.lock().iter().find(|(_, file)| file.opening.key == self.key)?.0.clone();
            Some((host, point))
        })
    }

    pub fn mount(self: Arc<Self>, point: Group, child: Arc<OpenFile>) -> Result<()> {
        let mut hosts = std::iter::successors(Some(self.clone()), |opening| Some(opening.host()?.0));
        if child.opening.host().is_some()
            || Self::mounted_on(&point).is_some()
            || hosts.any(|it| it.key.0 == child.opening.key.0)
        {
            return Err(failure!(
                File,
                Mount,
                "the file or the group is in use, or the mounts would form a cycle"
            ));
        }
        self.mounts.lock().push((point, child));
        MOUNT_COUNT.fetch_add(1, Relaxed);
        Ok(())
    }

    /// `group` is the root of the mounted file, or the group that it hides.
    pub fn unmount(group: &Location) -> Result<()> {
        let child = Self::mounted_on(group).map(|child| child.opening.clone());
        let child = child.or_else(|| Self::of(group).filter(|_| group.name_bytes() == b"/"));
        let host = child.as_ref().and_then(|child| child.host());
        let (host, point) = host.ok_or_else(|| failure!(File, Mount, "nothing is mounted there"))?;
        let _gone =
            Vec::from_iter(host.mounts.lock().extract_if(.., |(known, _)| known.token() == point.token()));
        MOUNT_COUNT.fetch_sub(1, Relaxed);
        Ok(())
    }

    pub fn mounted_files(&self) -> Vec<Arc<OpenFile>> {
        self.mounts.lock().iter().map(|(_, file)| file.clone()).collect()
    }
}

/// What a file's id stands for.
pub(crate) struct OpenFile {
    pub file: File,
    pub opening: Arc<Opening>,
}

impl OpenFile {
    /// The ids of `kinds` in this file: from any opening of it, or only from this one.
    pub fn ids_inside(&self, kinds: impl IntoIterator<Item = Kind>, is_local: bool) -> Vec<Id> {
        let is_inside =
            |key: (u64, u64)| key.0 == self.opening.key.0 && (!is_local || key == self.opening.key);
        let all = kinds.into_iter().flat_map(ids::all).filter(|id| !id.is_predefined());
        all.filter(|&id| {
            ids::find_any(id).and_then(|held| held.location()).is_some_and(|it| is_inside(key_of(&it)))
        })
        .collect()
    }
}

impl Held for OpenFile {
    fn what() -> &'static str {
        "a file"
    }

    fn kind(&self) -> Kind {
        Kind::FILE
    }

    fn location(&self) -> Option<Location> {
        Some(Location::clone(&self.file))
    }

    fn before_closing(&self, _: Id) -> Result<()> {
        match FileCloseDegree::from_c(self.opening.access.close_degree)? {
            FileCloseDegree::Semi if !self.ids_inside(INSIDE, true).is_empty() => {
                Err(failure!(File, CantCloseFile, "objects of the file are still open"))
            }
            FileCloseDegree::Strong => {
                self.ids_inside(INSIDE, true).into_iter().filter_map(ids::remove).try_for_each(Held::close)
            }
            _ => Ok(()),
        }
    }

    fn close(self: Arc<Self>) -> Result<()> {
        Ok(Arc::try_unwrap(self).map_or_else(|shared| shared.file.clone(), |own| own.file).close()?)
    }
}

/// One more reference to the id of the file that `handle` is in, or a new id if that has been closed.
pub(crate) fn file_id_of(handle: &Location) -> Result<Id> {
    let (known, file) = (Opening::of(handle), handle.file()?);
    if let Some(id) =
        known.as_ref().map(|opening| *opening.file_id.lock()).filter(|&id| ids::retain(id).is_ok())
    {
        return Ok(id);
    }
    let opening = match known {
        Some(opening) => opening,
        None => Opening::new(&file, h5p::kept_for_file(Id::DEFAULT)?, (!file.is_read_only()).into()),
    };
    Ok(opening.register(file))
}
