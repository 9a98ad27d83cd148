//! An open file as a graph of objects: handles, paths, link counts, and the files that it names.

mod attribute_handles;
mod attributes;
mod collective;
mod copy;
mod counts;
mod extension;
mod held_attributes;
mod idle;
mod kept;
mod ledger;
mod links;
mod node;
mod paths;
mod policy;
mod registry;
mod scales;
mod scout;
mod search;
mod session;
mod sweep;
mod tour;

use std::io::Write;
use std::mem::MaybeUninit;
use std::ops::Range;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};

use h5glass_cache::Sink;
use h5glass_observe::Escaped;
use h5glass_vfd::{Cause, Driver, FileId, Flavor, Label, Lock, Prefetch};
use parking_lot::Mutex;
use rustc_hash::FxHashSet;

use self::attribute_handles::AttributeHandles;
pub(crate) use self::attribute_handles::OpenAttribute;
pub(crate) use self::collective::Collective;
pub(crate) use self::copy::copy;
pub(crate) use self::extension::FileSpec;
use self::kept::Tenancy;
use self::ledger::Ledger;
pub(crate) use self::links::{Found, Place};
pub(crate) use self::node::Node;
use self::node::Objects;
pub(crate) use self::scout::Need;
use self::scout::Scout;
pub use self::session::OpenMode;
pub(crate) use self::session::{JsonLog, Session, add_from_environment, open_url};
use crate::Result;
use crate::data::Access;
use crate::format::{Address, Release};
use crate::limits::zeros;
use crate::store::{Settings, Store};

pub(crate) enum Mode {
    Read,
    /// With the settings for a file that turns out to be empty.
    Write(Option<Box<FileSpec>>),
    /// Empties the file, once it is locked.
    Create(Box<FileSpec>),
}

/// Whether to keep other processes out with `flock`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Locking {
    Required,
    /// Goes on where the file system has no locks.
    BestEffort,
    Off,
}

/// What a file gets unless it turns out to be open already, or locked.
pub(crate) struct Equipment {
    /// The layers over its driver.
    pub stack: Arc<dyn Driver>,
    /// The one among them that hears announcements.
    pub prefetch: Option<Arc<Prefetch>>,
    pub sinks: Vec<Box<dyn Sink>>,
}

pub(crate) struct Opening<'a> {
    pub driver: Arc<dyn Driver>,
    /// Opens with the same identity share one file.
    pub identity: Option<FileId>,
    /// As the user gave it. Empty for a file that has none.
    pub path: PathBuf,
    pub settings: Settings,
    pub locking: Locking,
    pub equip: &'a dyn Fn(Arc<dyn Driver>) -> Result<Equipment>,
    pub session: Arc<Session>,
}

pub(crate) struct OpenFile {
    pub store: Box<Store>,
    pub path: PathBuf,
    pub session: Arc<Session>,
    /// The folder that the file was in when it was opened.
    pub folder: Option<PathBuf>,
    root: Address,
    tenancy: Tenancy,
    ledger: Arc<Ledger>,
    /// The names that the program has given to external storage.
    trusted_storage: Mutex<FxHashSet<Box<[u8]>>>,
    locking: Locking,
    identity: Option<FileId>,
    objects: Mutex<Objects>,
    scout: Mutex<Scout>,
    attribute_handles: Mutex<AttributeHandles>,
    survey: Mutex<paths::Survey>,
    /// In a parallel file, the objects that have lost or never had their links, in the order of that.
    unlinked: Mutex<Vec<Address>>,
    /// Counts the links that were added or moved, any of which may have taken a vacant name.
    new_links: AtomicU64,
    /// Whether what the last writer left for itself alone has been taken over.
    taken_over: AtomicBool,
    closed: AtomicBool,
}

impl OpenFile {
    /// Opens a file, or shares it if this process has it open.
    pub fn open(opening: Opening, mode: Mode) -> Result<Arc<Self>> {
        registry::open(opening, mode)
    }

    fn start(opening: Opening, mode: Mode) -> Result<Self> {
        let Opening { driver, identity, path, mut settings, locking, equip, session } = opening;
        let writable = !matches!(mode, Mode::Read);
        if let Mode::Create(spec) = &mode {
            spec.superblock_version(settings.bounds)?;
        }
        registry::lock(&*driver, writable, locking)?;
        let absolute = session.url().is_none().then(|| std::path::absolute(&path).ok()).flatten();
        let home = absolute.as_ref().or(session.url().map(|_| &path));
        settings.home = home.map(|path| path.as_os_str().as_encoded_bytes().into());
        let Equipment { stack, prefetch, sinks } = equip(driver)?;
        settings.prefetch = prefetch;
        settings.is_new = matches!(mode, Mode::Create(_));
        let mode = match mode {
            Mode::Write(Some(spec)) if stack.len()? == 0 => Mode::Create(spec),
            mode => mode,
        };
        let store = match &mode {
            Mode::Create(spec) => extension::create(stack, settings, sinks, spec)?,
            _ => extension::open(stack, settings, sinks, writable)?,
        };
        if store.is_swmr_reader() && locking != Locking::Off {
            let _ = store.driver().lock(Lock::Released);
        }
        Ok(Self {
            root: store.superblock()?.root,
            folder: absolute.and_then(|mut path| path.pop().then_some(path)),
            taken_over: matches!(mode, Mode::Create(_)).into(),
            objects: Mutex::default(),
            scout: Mutex::default(),
            attribute_handles: Mutex::default(),
            survey: Mutex::default(),
            unlinked: Mutex::default(),
            new_links: 0.into(),
            closed: false.into(),
            store,
            path,
            session,
            tenancy: Tenancy::default(),
            ledger: Arc::default(),
            trusted_storage: Mutex::default(),
            locking,
            identity,
        })
    }

    pub fn root(self: &Arc<Self>) -> Result<Node> {
        self.node(self.root, &Access::default()).map_err(|error| error.within("the root group"))
    }

    pub fn spec(&self) -> Result<FileSpec> {
        let _hold = self.store.read()?;
        FileSpec::of(&self.store)
    }

    /// Runs a call that changes the file. No commit sees a part of it.
    #[inline]
    pub fn call<R>(&self, change: impl FnOnce() -> Result<R>) -> Result<R> {
        let hold = self.store.enter()?;
        if !self.taken_over.load(Relaxed) {
            self.take_over()?;
        }
        let result = change();
        let is_outermost = hold.is_outermost();
        drop(hold);
        if is_outermost
            && result.is_ok()
            && self.store.released().is_due()
            && let Some(_drained) = self.store.drain_if_safe()
        {
            self.sweep()?;
        }
        // The ranks of a parallel file decide this together, when the call ends.
        if is_outermost
            && result.is_ok()
            && self.store.is_commit_due()
            && self.store.writers().may_act_alone()
            && let Some(_drained) = self.store.drain_if_safe()
        {
            self.flush()?;
        }
        result
    }

    #[cold]
    fn take_over(&self) -> Result<()> {
        self.store.edit(|| {
            if !self.taken_over.load(Relaxed) {
                extension::take_over(&self.store)?;
            }
            self.taken_over.store(true, Relaxed);
            Ok(())
        })
    }

    /// Commits: from now on a crash leaves at least this.
    pub fn flush(&self) -> Result<()> {
        if !self.store.is_writable() {
            return self.store.check_usable();
        }
        let _drained = self.store.drain()?;
        self.store.check_writable()?;
        self.store.limits().enforce_sizes(|| self.commit())
    }

    /// Commits, after the files that were written through this one.
    pub(super) fn flush_with_neighbours(&self) -> Result<()> {
        self.commit_neighbours().and(self.flush())
    }

    fn flush_datasets(&self) -> Result<()> {
        self.dirty_datasets()
            .into_iter()
            .try_for_each(|(address, dataset)| dataset.flush(self.store.of(address)))
    }

    fn commit(&self) -> Result<()> {
        self.flush_datasets()?;
        if self.store.has_changes() {
            self.store.edit(|| extension::store_driver_info(&self.store))?;
        }
        self.store.commit()
    }

    /// Commits, and closes the file if nothing else has it open.
    pub fn close(file: Arc<Self>) -> Result<()> {
        file.stop_being_kept();
        match Arc::try_unwrap(file) {
            Ok(file) => file.shut(),
            Err(file) if file.closed.load(Relaxed) || file.store.is_inherited() => Ok(()),
            Err(file) => {
                let _call = file.store.probe().call("close_file", None);
                file.flush_with_neighbours()
            }
        }
    }

    /// Commits and closes. Handles that are left fail from now on.
    pub fn shut(&self) -> Result<()> {
        self.shut_with_kept().and(if self.store.is_inherited() { Ok(()) } else { self.commit_neighbours() })
    }

    /// It waits for no other file that is in use, so a drop may come here while it holds locks.
    fn shut_with_kept(&self) -> Result<()> {
        if self.store.is_inherited() {
            return Ok(());
        }
        self.release_kept();
        self.report_closed(self.shut_alone())
    }

    fn shut_alone(&self) -> Result<()> {
        if let Some(left) = self.leave_ranks() {
            return left;
        }
        let _drained = self.store.drain()?;
        if self.closed.swap(true, Relaxed) {
            return Ok(());
        }
        let mut call = self.store.probe().call("close_file", None);
        let committed = if self.store.is_writable() { self.last_commit() } else { Ok(()) };
        let closed = committed.and(self.store.shut()).inspect_err(|error| error.trace(&mut call));
        // Closing the descriptor would do, but a handle or a forked child may keep that open.
        self.unlock();
        registry::forget(self.identity);
        self.store.trace_cache();
        drop(call);
        self.store.probe().close();
        closed
    }

    fn unlock(&self) {
        if self.locking != Locking::Off && !self.store.is_inherited() {
            let _ = self.store.driver().lock(Lock::Released);
        }
    }

    /// A drop comes here too, outside any call and so outside its limits.
    fn last_commit(&self) -> Result<()> {
        self.store.limits().enforce_sizes(|| self.wind_up())
    }

    fn wind_up(&self) -> Result<()> {
        let store = &self.store;
        // A rank that leaves alone cannot know whether others still write to them.
        if store.writers().are_all_here() {
            self.delete_open_orphans()?;
        }
        self.sweep()?;
        if store.is_swmr_writer() {
            store.edit(|| {
                store.set_swmr_writer(false);
                Ok(())
            })?;
        }
        self.flush()?;
        if store.was_changed() && self.taken_over.load(Relaxed) {
            store.edit(|| extension::store_free_space(store))?;
        }
        if store.has_changes() { self.flush() } else { Ok(()) }
    }

    /// Lets readers in that open the file for SWMR.
    pub fn start_swmr(&self) -> Result<()> {
        let store = &self.store;
        store.writers().check_alone("a SWMR writer")?;
        self.call(|| {
            store.edit(|| {
                if store.superblock()?.version < 3 || store.bounds().low < Release::V110 {
                    return Err(invalid!("SWMR needs a file and a low version bound of 1.10 or later"));
                }
                if store.is_swmr_writer() {
                    return Err(invalid!("the file is in SWMR writing mode already"));
                }
                store.set_swmr_writer(true);
                Ok(())
            })
        })?;
        self.flush()?;
        self.unlock();
        Ok(())
    }

    /// Clears the mark that a dead writer left in the superblock. Returns whether there was one.
    pub fn clear_write_flag(&self) -> Result<bool> {
        let store = &self.store;
        let marked = store.edit(|| {
            // A dead writer may have put objects past the end that it last recorded.
            if store.is_marked()? { store.allocate_to_physical_end().map(|()| true) } else { Ok(false) }
        })?;
        self.flush().map(|()| marked)
    }

    pub fn free_bytes(&self) -> Result<u64> {
        let _hold = self.store.read()?;
        Ok(self
            .stored_free_ranges()?
            .iter()
            .fold(self.store.free_bytes(), |sum, it| sum.saturating_add(it.end - it.start)))
    }

    /// The free ranges of the file, by address.
    pub fn free_sections(&self) -> Result<Vec<Range<u64>>> {
        let _hold = self.store.read()?;
        let mut ranges = [self.store.free_sections(), self.stored_free_ranges()?].concat();
        ranges.sort_unstable_by_key(|range| range.start);
        Ok(ranges)
    }

    /// Those in the file's managers, until a writer takes them over.
    fn stored_free_ranges(&self) -> Result<Vec<Range<u64>>> {
        let mut ranges = Vec::new();
        for manager in self.store.space_info().managers.into_iter().filter_map(Address::get) {
            let (_, sections) = self.store.stored_sections(manager)?;
            ranges.extend(sections.iter().map(|it| it.start..it.start.saturating_add(it.len)));
        }
        Ok(ranges)
    }

    /// The file as a commit leaves it, user block included.
    pub fn to_bytes(&self) -> Result<Vec<u8>> {
        let _drained = self.store.drain()?;
        self.flush()?;
        let (_hold, mut bytes) = (self.store.read()?, zeros(self.store.base())?);
        if !bytes.is_empty() {
            self.store.driver().read_at(0, &mut bytes, Label::new(Flavor::Default, None, Cause::UserData))?;
        }
        self.store.read_all_onto(&mut bytes).map(|()| bytes)
    }

    /// The length of the same without the user block, which goes to the start of `buffer` if it fits.
    pub fn copy_image(&self, buffer: &mut [MaybeUninit<u8>]) -> Result<usize> {
        let _drained = self.store.drain()?;
        self.flush()?;
        let (_hold, len) = (self.store.read()?, crate::selection::index(self.store.end()));
        buffer.get_mut(..len).map_or(Ok(()), |room| self.store.read_start(room)).map(|()| len)
    }
}

impl Drop for OpenFile {
    fn drop(&mut self) {
        let is_heard = self.is_written() && self.ledger.is_heard();
        let was_closed = self.closed.load(Relaxed);
        let Some(error) = self.shut_with_kept().err().filter(|_| !is_heard && !was_closed) else { return };
        self.tell_unheard(&error);
    }
}

impl OpenFile {
    /// Reports what went wrong in a drop: through `tracing`, or else on standard error if changes are lost.
    #[cold]
    pub fn tell_unheard(&self, error: &crate::Error) {
        let (file, is_lasting) = (
            Escaped(self.path.as_os_str().as_encoded_bytes()),
            !self.store.is_in_memory() || self.identity.is_some(),
        );
        if tracing::enabled!(tracing::Level::ERROR) {
            tracing::error!(%file, %error, "closing an HDF5 file failed");
        } else if self.store.is_writable() && is_lasting {
            // `eprintln!` would panic if standard error is on the same full disk.
            let _ = writeln!(std::io::stderr(), "h5glass: closing \"{file}\" failed: {error}");
        }
    }
}
