//! Virtual sources and link targets that stay open between uses.
//!
//! Keeping a file must not show. So a kept file that is idle and unwritten holds no lock, it is used again only if
//! the file at its path is unchanged, and it gives way to any other open of that file in this process.
//!
//! One table holds them all, since they draw on the process's descriptors and memory. A file is kept only for the
//! file that first opened it, which is older, so files that name each other cannot keep each other open.

use std::ffi::OsString;
use std::fs::Metadata;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::ops::Deref;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::time::{Duration, SystemTime};

use h5glass_vfd::{FileId, PerProcess, Url};
use lru::LruCache;
use parking_lot::Mutex;
use rustc_hash::FxBuildHasher;

use super::search::Purpose;
use super::{OpenFile, Session, registry};
use crate::Result;

/// About the most memory that the caches of kept files take, and also those of one file's idle sources.
pub(super) const MAX_BYTES: usize = 256 << 20;

/// By path, from the one that was used last.
type Table = LruCache<OsString, Entry, FxBuildHasher>;

static KEPT: PerProcess<Mutex<Table>> =
    PerProcess::new(|| Table::unbounded_with_hasher(FxBuildHasher).into());
static KEPT_BYTES: PerProcess<AtomicUsize> = PerProcess::new(AtomicUsize::default);

#[derive(Clone)]
struct Entry {
    file: Arc<OpenFile>,
    stamp: Stamp,
    /// Stands for the file that it is kept for.
    owner: Arc<Session>,
    is_source: bool,
}

/// A quarter of the descriptors that the process may have.
fn max_files() -> usize {
    const MOST: usize = 4096;
    #[cfg(unix)]
    {
        let mut limit = libc::rlimit { rlim_cur: 0, rlim_max: 0 };
        // SAFETY: the call only fills in `limit`.
        unsafe { libc::getrlimit(libc::RLIMIT_NOFILE, &mut limit) };
        usize::try_from(limit.rlim_cur / 4).map_or(MOST, |quarter| quarter.min(MOST))
    }
    #[cfg(not(unix))]
    MOST
}

/// Tells whether the file at a path is still the same, with the same content.
#[derive(Clone, Copy)]
pub(super) struct Stamp {
    identity: (u64, u64),
    len: u64,
    changed: Option<SystemTime>,
    /// File times advance in ticks. Until one has passed, another change may leave the stamp as it is.
    is_settled: bool,
}

impl Stamp {
    pub fn of(found: &Metadata) -> Self {
        #[cfg(unix)]
        let (identity, changed) = {
            use std::os::unix::fs::MetadataExt;
            let since_1970 = Duration::new(found.ctime().max(0) as u64, found.ctime_nsec() as u32);
            ((found.dev(), found.ino()), SystemTime::UNIX_EPOCH.checked_add(since_1970))
        };
        #[cfg(not(unix))]
        let (identity, changed) = ((0, 0), found.modified().ok());
        let is_settled = |changed: SystemTime| {
            let has_fraction =
                changed.duration_since(SystemTime::UNIX_EPOCH).is_ok_and(|it| it.subsec_nanos() > 0);
            changed
                .elapsed()
                .is_ok_and(|age| age > Duration::from_millis(if has_fraction { 25 } else { 2000 }))
        };
        Self { identity, len: found.len(), changed, is_settled: changed.is_some_and(is_settled) }
    }

    /// That of an open file, if its path still leads to it. A SWMR reader and a rank have none.
    pub fn of_file(file: &OpenFile) -> Option<Self> {
        let identity = file.identity.filter(|_| file.session.url().is_none())?;
        let stamp = Self::of(&file.path.metadata().ok()?);
        (identity == FileId::new(stamp.identity.0, stamp.identity.1)).then_some(stamp)
    }

    /// A remote file checks its version in each response. So it serves the same URL, secrets and all, for as long as
    /// the file that it is kept for stays open.
    pub fn of_url(url: &Url, owner: &Session) -> Self {
        let identity = (BuildHasherDefault::<DefaultHasher>::new().hash_one(url), owner.number);
        Self { identity, len: 0, changed: None, is_settled: true }
    }

    /// A file that this process is writing changes, but only by its own hand.
    pub fn holds_at(&self, path: &Path, is_written: bool) -> bool {
        path.metadata().map(|found| Self::of(&found)).is_ok_and(|now| {
            let is_unchanged = self.is_settled && (self.len, self.changed) == (now.len, now.changed);
            self.identity == now.identity && (is_written || is_unchanged)
        })
    }
}

/// A file's part in the table.
#[derive(Default)]
pub(super) struct Tenancy {
    state: Mutex<State>,
    /// These two spare other files the locks.
    was_kept: AtomicBool,
    has_kept_others: AtomicBool,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum State {
    /// Only the caller that opened it has it.
    #[default]
    Fresh,
    /// It is locked, and closes when its last user lets go, as any file does.
    Shared,
    Kept {
        leases: usize,
        is_locked: bool,
        bytes: usize,
    },
    /// It has left the table, and nothing may start to use it.
    Closing,
}

/// A use of a file, which is locked meanwhile even if it is kept.
pub(crate) struct Lease(Arc<OpenFile>);

impl Deref for Lease {
    type Target = Arc<OpenFile>;

    fn deref(&self) -> &Arc<OpenFile> {
        &self.0
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        let file = &self.0;
        let State::Kept { leases, is_locked, bytes } = &mut *file.tenancy.state.lock() else { return };
        *leases -= 1;
        if *leases == 0 && !file.store.is_inherited() {
            let before = std::mem::replace(
                bytes,
                file.idle_bytes() + file.store.cache().bytes() + file.store.prefetched_len(),
            );
            KEPT_BYTES.fetch_add(bytes.wrapping_sub(before), Relaxed);
            if *is_locked && !file.is_written() {
                *is_locked = false;
                file.unlock();
            }
        }
    }
}

/// Takes entries out of the table. Their files close, outside its lock, unless they are in use.
fn release(choose: impl FnOnce(&mut Table) -> Vec<Entry>) {
    let chosen = choose(&mut KEPT.lock());
    chosen.into_iter().for_each(|entry| _ = entry.file.tenancy.state.lock().end());
}

/// Takes out the entries that `is_wanted`, apart from the `spared` that were used last.
fn pop_where(kept: &mut Table, spared: usize, is_wanted: impl Fn(&Entry) -> bool) -> Vec<Entry> {
    let paths: Vec<_> =
        kept.iter().filter(|(_, it)| is_wanted(it)).skip(spared).map(|(path, _)| path.clone()).collect();
    paths.iter().filter_map(|path| kept.pop(path)).collect()
}

/// Opens something, after closing the kept files if the process has run out of descriptors.
pub(super) fn making_room<T>(mut open: impl FnMut() -> Result<T>) -> Result<T> {
    open().or_else(|error| {
        let cause =
            std::error::Error::source(&error).and_then(|cause| cause.downcast_ref::<std::io::Error>());
        if !matches!(cause.and_then(std::io::Error::raw_os_error), Some(libc::EMFILE | libc::ENFILE)) {
            return Err(error);
        }
        release(|kept| pop_where(kept, 0, |_| true));
        open()
    })
}

impl State {
    /// Makes sure that the file is not kept from now on. Returns whether it may still be used.
    fn end(&mut self) -> bool {
        if let Self::Kept { bytes, .. } = *self {
            KEPT_BYTES.fetch_sub(bytes, Relaxed);
        }
        let is_idle = matches!(self, Self::Kept { leases: 0, .. } | Self::Closing);
        *self = if is_idle { Self::Closing } else { Self::Shared };
        !is_idle
    }
}

impl OpenFile {
    /// A lease for a handle, if the file is kept. The caller has one already.
    #[inline]
    pub(super) fn lease_if_kept(self: &Arc<Self>) -> Option<Lease> {
        self.tenancy.was_kept.load(Relaxed).then(|| self.lease_kept(|| true)).flatten()
    }

    /// `None` if it is no longer kept. That ends here if another process has locked it or it is not current, so
    /// no thread can take a lease on what another is about to find stale.
    fn lease_kept(self: &Arc<Self>, is_current: impl FnOnce() -> bool) -> Option<Lease> {
        let state = &mut *self.tenancy.state.lock();
        let State::Kept { leases, is_locked, .. } = state else { return None };
        // A SWMR reader holds no lock, and a forked child would take its parent's.
        let needs_lock = !self.store.is_swmr_reader() && !self.store.is_inherited();
        // The lock comes first, so that no writer can come between the look at the stamp and the use.
        if needs_lock && !*is_locked {
            *is_locked =
                registry::lock(&**self.store.driver(), self.store.is_writable(), self.locking).is_ok();
        }
        if (needs_lock && !*is_locked) || !is_current() {
            state.end();
            return None;
        }
        *leases += 1;
        Some(Lease(self.clone()))
    }

    /// The kept file of this path, if opening it again would give the same.
    pub(super) fn take_kept(&self, path: &Path, purpose: Purpose) -> Option<Lease> {
        let Entry { file, stamp, owner, .. } = KEPT.lock().get(Url::shown(path).as_os_str())?.clone();
        let is_alike = Arc::ptr_eq(&owner, &self.session) || owner.opens_like(&self.session);
        let may_do = match file.store.is_writable() {
            true => self.opens_writable(purpose),
            false => !(purpose.may_write() && self.opens_writable(purpose)),
        };
        let lease = file.lease_kept(|| match Url::parse(path) {
            Some(url) => stamp.identity == Stamp::of_url(&url, &self.session).identity,
            None => is_alike && may_do && stamp.holds_at(path, file.is_written()),
        });
        if lease.is_none() {
            file.stop_being_kept();
        }
        trim(usize::MAX);
        lease.inspect(|file| self.answer_for(file, purpose))
    }

    /// Keeps a file that this one has just opened, unless something else has it open too.
    pub(super) fn keep(&self, file: Arc<Self>, purpose: Purpose, stamp: Option<Stamp>) -> Lease {
        self.answer_for(&file, purpose);
        let (is_source, max_links) =
            (purpose.is_source(), self.session.access.elink_file_cache_size as usize);
        let Some(stamp) = stamp.filter(|_| (is_source || max_links > 0) && !file.store.was_recovered())
        else {
            return Lease(file);
        };
        release(|kept| {
            let state = &mut *file.tenancy.state.lock();
            if *state != State::Fresh {
                return Vec::new();
            }
            *state = State::Kept { leases: 1, is_locked: !file.store.is_swmr_reader(), bytes: 0 };
            file.tenancy.was_kept.store(true, Relaxed);
            self.tenancy.has_kept_others.store(true, Relaxed);
            let entry = Entry { file: file.clone(), stamp, owner: self.session.clone(), is_source };
            let mut gone = Vec::from_iter(kept.put(file.path.clone().into(), entry));
            if !is_source {
                gone.extend(pop_where(kept, max_links, |it| !it.is_source && self.owns(it)));
            }
            gone
        });
        trim(max_files());
        Lease(file)
    }

    fn owns(&self, entry: &Entry) -> bool {
        Arc::ptr_eq(&entry.owner, &self.session)
    }

    /// Lets go of the files that are kept for this one.
    pub fn release_kept(&self) {
        if self.tenancy.has_kept_others.load(Relaxed) {
            release(|kept| pop_where(kept, 0, |entry| self.owns(entry)));
        }
    }

    /// Makes sure that this file is not kept from now on. Returns whether it may still be used: one that was
    /// kept and idle closes as soon as the caller lets go.
    pub(super) fn stop_being_kept(self: &Arc<Self>) -> bool {
        // A forked child has a table of its own.
        let is_usable = self.store.is_inherited() || self.tenancy.state.lock().end();
        if self.tenancy.was_kept.load(Relaxed) {
            release(|kept| {
                let is_own =
                    kept.peek(self.path.as_os_str()).is_some_and(|entry| Arc::ptr_eq(&entry.file, self));
                is_own.then(|| kept.pop(self.path.as_os_str())).flatten().into_iter().collect()
            });
        }
        is_usable
    }
}

/// Releases the files that were used longest ago, while there are too many or they take too much memory.
fn trim(max_files: usize) {
    let is_over = |len: usize| len > max_files || (len > 1 && KEPT_BYTES.load(Relaxed) > MAX_BYTES);
    let pop_excess = || Some(KEPT.lock()).filter(|kept| is_over(kept.len()))?.pop_lru();
    while let Some((_, oldest)) = pop_excess() {
        oldest.file.tenancy.state.lock().end();
    }
}
