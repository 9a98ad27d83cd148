//! `H5PL`: where plugins are looked for, and loading the filters that they bring.

use std::collections::BTreeMap;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::sync::{Arc, LazyLock};

use h5glass::filters::Codec;
use libloading::Library;
use parking_lot::Mutex;

use crate::h5z::Foreign;
use crate::prelude::*;

/// `H5PL_FILTER_PLUGIN`, among the kinds that may be loaded.
const FILTERS: c_uint = 1;

static FOLDERS: LazyLock<Mutex<Vec<PathBuf>>> = LazyLock::new(|| {
    let list = std::env::var_os("HDF5_PLUGIN_PATH").unwrap_or("/usr/local/hdf5/lib/plugin".into());
    Mutex::new(std::env::split_paths(&list).filter(|folder| !folder.as_os_str().is_empty()).collect())
});

static ALLOWED: AtomicU32 = AtomicU32::new(0xffff);

/// What each library that was tried has brought. None is ever unloaded.
static TRIED: Mutex<BTreeMap<PathBuf, Option<Arc<Foreign>>>> = Mutex::new(BTreeMap::new());

fn allowed() -> c_uint {
    if std::env::var_os("HDF5_PLUGIN_PRELOAD").is_some_and(|list| list == "::") {
        0
    } else {
        ALLOWED.load(Relaxed)
    }
}

fn load(path: &Path) -> Option<Arc<Foreign>> {
    // SAFETY: the user has named the folder as one of plugins, which have these functions and classes.
    unsafe {
        let library = Library::new(path).ok()?;
        let kind = *library.get::<unsafe extern "C" fn() -> c_int>(b"H5PLget_plugin_type\0").ok()?;
        let class = *library.get::<unsafe extern "C" fn() -> *const c_void>(b"H5PLget_plugin_info\0").ok()?;
        std::mem::forget(library);
        (kind() == 0).then(|| Foreign::new(class()).ok().map(Arc::new))?
    }
}

pub(crate) fn find_filter(id: u16) -> Option<Arc<Foreign>> {
    let folders = if allowed() & FILTERS == 0 { Vec::new() } else { FOLDERS.lock().clone() };
    let entries = folders.iter().filter_map(|folder| folder.read_dir().ok()).flatten().flatten();
    let libraries = entries.filter(|it| {
        it.file_name().to_str().is_some_and(|name| name.starts_with("lib") && name.contains(".so"))
    });
    let brought = |path: PathBuf| {
        let known = TRIED.lock().get(&path).cloned();
        known.unwrap_or_else(|| {
            let loaded = load(&path);
            TRIED.lock().entry(path).or_insert(loaded).clone()
        })
    };
    libraries.filter_map(|entry| brought(entry.path())).find(|filter| filter.id() == id)
}

#[api(Plugin, CantSet)]
fn H5PLset_loading_state(kinds: c_uint) -> Result<()> {
    ALLOWED.store(kinds, Relaxed);
    Ok(())
}

#[api(Plugin, CantGet)]
fn H5PLget_loading_state(kinds: Out<c_uint>) -> Result<()> {
    kinds.give(allowed())
}

/// Runs `action` on the folders, if there is one at `index`.
fn at<R>(index: c_uint, action: impl FnOnce(&mut Vec<PathBuf>, usize) -> R) -> Result<R> {
    let folders = &mut *FOLDERS.lock();
    if (index as usize) < folders.len() {
        Ok(action(folders, index as usize))
    } else {
        Err(bad_range!("there is no folder at {index}"))
    }
}

#[api(Plugin, CantAppend)]
fn H5PLappend(folder: Text) -> Result<()> {
    folder.path().map(|folder| FOLDERS.lock().push(folder.into()))
}

#[api(Plugin, CantInsert)]
fn H5PLprepend(folder: Text) -> Result<()> {
    folder.path().map(|folder| FOLDERS.lock().insert(0, folder.into()))
}

#[api(Plugin, CantInsert)]
fn H5PLinsert(folder: Text, index: c_uint) -> Result<()> {
    let folder = folder.path()?;
    if index == 0 && FOLDERS.lock().is_empty() {
        FOLDERS.lock().push(folder.into());
        Ok(())
    } else {
        at(index, |folders, index| folders.insert(index, folder.into()))
    }
}

#[api(Plugin, CantInsert)]
fn H5PLreplace(folder: Text, index: c_uint) -> Result<()> {
    folder.path().and_then(|folder| at(index, |folders, index| folders[index] = folder.into()))
}

#[api(Plugin, CantDelete)]
fn H5PLremove(index: c_uint) -> Result<()> {
    at(index, Vec::remove).map(drop)
}

#[api(Plugin, BadValue)]
fn H5PLget(index: c_uint, folder: TextOut, room: usize) -> Result<isize> {
    at(index, |folders, index| folder.set_text(room, folders[index].as_os_str().as_bytes()))
}

#[api(Plugin, CantGet)]
fn H5PLsize(count: Out<c_uint>) -> Result<()> {
    count.give(FOLDERS.lock().len() as c_uint)
}
