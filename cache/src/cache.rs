//! The public operations.

use std::any::{Any, TypeId};
use std::fmt;
use std::sync::Arc;

use parking_lot::{Mutex, MutexGuard};

use crate::state::{State, Use};
use crate::{
    Backing, Config, Dump, Entry, Error, Event, Flags, Key, ReadGuard, Result, Sink, SinkId, Stats,
    WriteGuard,
};

/// A write-back cache of entries, bounded by their bytes.
///
/// An entry stays while it is protected or pinned, or has flush dependencies on others. Of the rest, the
/// least recently used go first. If too much has to stay, the cache exceeds its capacity. Dropping the cache
/// writes nothing, so [`flush`](Self::flush) it first.
///
/// The cache may be shared between threads, but never waits for a guard: a conflicting use is an
/// [`Error::Protected`]. It is for the caller to keep the writers of an entry apart from its readers, which
/// includes those that are still loading it.
pub struct Cache {
    pub(crate) state: Mutex<State>,
}

#[inline]
fn downcast<T: Entry>(value: Arc<dyn Entry>) -> Arc<T> {
    (value as Arc<dyn Any + Send + Sync>)
        .downcast()
        .unwrap_or_else(|_| unreachable!("the protect compared the types"))
}

impl Cache {
    /// Makes an empty cache. This allocates next to nothing.
    pub fn new(config: Config, backing: Arc<dyn Backing>) -> Result<Self> {
        Self::with_sinks(config, backing, Vec::new())
    }

    /// Makes an empty cache whose `sinks` see its creation. [`sinks`](Self::sinks) gives their ids.
    pub fn with_sinks(config: Config, backing: Arc<dyn Backing>, sinks: Vec<Box<dyn Sink>>) -> Result<Self> {
        config.validate()?;
        let mut state = State::new(backing);
        for sink in sinks {
            state.sinks.attach(sink);
        }
        state.set_config(config)?;
        state.sinks.emit(|| Event::Create);
        Ok(Self { state: Mutex::new(state) })
    }

    /// The entry at `key`, as a snapshot that later changes do not affect.
    ///
    /// On a miss `load` runs outside the cache's lock, and may itself use the cache. To sinks this is a
    /// protect for reading and its unprotect.
    #[inline]
    pub fn get<T: Entry, E: From<Error>>(
        &self,
        key: Key,
        load: impl FnOnce() -> Result<T, E>,
    ) -> Result<Arc<T>, E> {
        self.acquire(key, Use::Snapshot, load)
    }

    /// Protects the entry at `key` for reading, loading it as [`get`](Self::get) does.
    pub fn protect<T: Entry, E: From<Error>>(
        &self,
        key: Key,
        load: impl FnOnce() -> Result<T, E>,
    ) -> Result<ReadGuard<'_, T>, E> {
        let value = self.acquire(key, Use::Read, load)?;
        Ok(ReadGuard { cache: self, address: key.address, value })
    }

    /// Protects the entry at `key` for writing, loading it as [`get`](Self::get) does.
    #[inline]
    pub fn protect_mut<T: Entry + Clone, E: From<Error>>(
        &self,
        key: Key,
        load: impl FnOnce() -> Result<T, E>,
    ) -> Result<WriteGuard<'_, T>, E> {
        let value = Some(self.acquire(key, Use::Write, load)?);
        Ok(WriteGuard { cache: self, address: key.address, value, flags: Flags::empty() })
    }

    /// Changes the entry at `key`, and makes `snapshot` what [`get`](Self::get) would return afterwards.
    ///
    /// It does what [`protect_mut`](Self::protect_mut) does, in fewer steps and without copying the entry for the
    /// sake of `snapshot`. `change` runs under the cache's lock. If it panics, the entry stays protected.
    #[inline]
    pub fn update<T: Entry + Clone, R, E: From<Error>>(
        &self,
        key: Key,
        snapshot: &mut Arc<T>,
        load: impl FnOnce() -> Result<T, E>,
        change: impl FnOnce(&mut T) -> R,
    ) -> Result<R, E> {
        let mut state = self.state.lock();
        *snapshot = downcast(match state.protect_write((key.address, key.kind.id()), &TypeId::of::<T>()) {
            Some(value) => value,
            None => MutexGuard::unlocked(&mut state, || self.load(key, Use::Write, load))?,
        });
        let result = change(Arc::make_mut(snapshot));
        state.unprotect_write(key.address, snapshot.clone(), Flags::DIRTIED, Some(snapshot.image_len()));
        Ok(result)
    }

    #[inline]
    fn acquire<T: Entry, E: From<Error>>(
        &self,
        key: Key,
        usage: Use,
        load: impl FnOnce() -> Result<T, E>,
    ) -> Result<Arc<T>, E> {
        let (entry, type_id) = ((key.address, key.kind.id()), TypeId::of::<T>());
        let cached = match usage {
            Use::Snapshot => self.snapshot(entry, &type_id),
            Use::Read => self.state.lock().protect(entry, type_id, usage, true),
            Use::Write => self.take_out(entry, &type_id),
        };
        cached.map_or_else(|| self.load(key, usage, load), Ok).map(downcast)
    }

    fn snapshot(&self, entry: (u64, u8), type_id: &TypeId) -> Option<Arc<dyn Entry>> {
        self.state.lock().protect(entry, *type_id, Use::Snapshot, true)
    }

    fn take_out(&self, entry: (u64, u8), type_id: &TypeId) -> Option<Arc<dyn Entry>> {
        self.state.lock().protect_write(entry, type_id)
    }

    pub(crate) fn unprotect_write(
        &self,
        address: u64,
        value: Arc<dyn Entry>,
        flags: Flags,
        size: Option<usize>,
    ) {
        self.state.lock().unprotect_write(address, value, flags, size);
    }

    #[inline(never)]
    fn load<T: Entry, E: From<Error>>(
        &self,
        key: Key,
        usage: Use,
        load: impl FnOnce() -> Result<T, E>,
    ) -> Result<Arc<dyn Entry>, E> {
        let type_id = TypeId::of::<T>();
        if let Some(arrived) = self.state.lock().protect_or_miss(&key, type_id, usage)? {
            return Ok(arrived);
        }
        let loaded = load().inspect_err(|_| self.state.lock().protect_failed(&key, usage))?;
        Ok(self.state.lock().protect_loaded(&key, Arc::new(loaded), type_id, usage)?)
    }

    /// Adds a new entry, dirty.
    pub fn insert<T: Entry>(&self, key: Key, value: T) -> Result<()> {
        self.insert_with(key, value, Flags::empty())
    }

    /// Adds a new entry, dirty and with one pin.
    pub fn insert_pinned<T: Entry>(&self, key: Key, value: T) -> Result<()> {
        self.insert_with(key, value, Flags::PIN)
    }

    /// Adds a new entry, dirty and with any of the flags that apply to an insertion.
    pub fn insert_with<T: Entry>(&self, key: Key, value: T, flags: Flags) -> Result<()> {
        let value = Arc::new(value);
        self.state.lock().insert(key, value, flags)
    }

    /// Whether an entry has this address. This does not count as a use.
    pub fn contains(&self, address: u64) -> bool {
        self.state.lock().table.peek(address).is_some()
    }

    /// Whether a flush has anything to write.
    pub fn has_dirty(&self) -> bool {
        self.state.lock().stats.dirty.entries > 0
    }

    /// Keeps an entry from being evicted. Pins add up.
    pub fn pin(&self, address: u64) -> Result<()> {
        self.logged(|state| state.pin(address), Event::Pin { address })
    }

    /// Takes one pin off.
    pub fn unpin(&self, address: u64) -> Result<()> {
        self.logged(|state| state.unpin(address), Event::Unpin { address })
    }

    /// Makes an entry dirty, as is needed after changing it through interior mutability.
    pub fn mark_dirty(&self, address: u64) -> Result<()> {
        self.logged(|state| state.mark_dirty(address), Event::Dirty { address })
    }

    /// Makes an entry clean without writing it.
    pub fn mark_clean(&self, address: u64) -> Result<()> {
        self.logged(|state| state.mark_clean(address), Event::Clean { address })
    }

    /// Serializes an entry now. Its next write-back uses that image, unless it is dirtied first.
    pub fn mark_serialized(&self, address: u64) -> Result<()> {
        self.logged(|state| state.prepare_image(address), Event::Serialized { address })
    }

    /// Discards the image that [`mark_serialized`](Self::mark_serialized) prepared.
    pub fn mark_unserialized(&self, address: u64) -> Result<()> {
        let discard = |state: &mut State| state.table.require(address).map(|slot| slot.image = None);
        self.logged(discard, Event::Unserialized { address })
    }

    /// Asks an entry for its size again, and makes it dirty. A [`WriteGuard`] does this by itself.
    pub fn resize(&self, address: u64) -> Result<()> {
        self.state.lock().measure(address)
    }

    /// Gives the entry at `from` the free address `to`, and makes it dirty. It must not be protected.
    pub fn move_entry(&self, from: Key, to: u64) -> Result<()> {
        self.logged(|state| state.move_entry(from, to), Event::Move { from, to })
    }

    /// Drops an entry unwritten, with its pins and dependencies, or returns false if there is none.
    ///
    /// It must not be protected.
    pub fn expunge(&self, address: u64) -> Result<bool> {
        self.state.lock().expunge(address)
    }

    /// Drops an entry that is neither dirty nor protected, with its pins and dependencies.
    pub fn remove(&self, address: u64) -> Result<()> {
        self.logged(|state| state.remove(address), Event::Remove { address })
    }

    /// Makes every write of `parent` wait until `child` and all that it depends on are clean.
    ///
    /// The parent stays in the cache as long as the dependency does. That ends when the child, written
    /// by then, is evicted, so a child that is loaded again needs a new one.
    pub fn create_flush_dependency(&self, parent: u64, child: u64) -> Result<()> {
        self.logged(|state| state.link(parent, child), Event::CreateFlushDependency { parent, child })
    }

    /// Ends a flush dependency.
    pub fn destroy_flush_dependency(&self, parent: u64, child: u64) -> Result<()> {
        self.logged(|state| state.unlink(parent, child), Event::DestroyFlushDependency { parent, child })
    }

    /// Writes every dirty entry: children before their parents, and otherwise by rising address.
    ///
    /// The time that this takes depends on the dirty entries and their children, not on the cache's size.
    pub fn flush(&self) -> Result<()> {
        let mut state = self.state.lock();
        let result = state.flush();
        state.sinks.report(result.is_ok(), || Event::Flush);
        state.sinks.flush();
        result
    }

    /// Evicts every entry that does not have to stay, writing the dirty ones.
    pub fn evict(&self) -> Result<()> {
        self.logged(|state| state.evict_where(|_| true), Event::Evict)
    }

    /// Does the same for the entries with this tag. It looks at every entry.
    pub fn evict_tagged(&self, tag: u64) -> Result<()> {
        self.evict_if(|key| key.tag == Some(tag))
    }

    /// Does the same for any choice of entries.
    pub fn evict_if(&self, is_chosen: impl Fn(&Key) -> bool) -> Result<()> {
        self.state.lock().evict_where(is_chosen)
    }

    #[inline]
    fn logged(&self, operation: impl FnOnce(&mut State) -> Result<()>, event: Event) -> Result<()> {
        let mut state = self.state.lock();
        let result = operation(&mut state);
        state.sinks.report(result.is_ok(), || event);
        result
    }

    /// The current settings.
    pub fn config(&self) -> Config {
        self.state.lock().sizing.config
    }

    /// Changes the settings and starts a new epoch. A smaller capacity takes effect at the next arrival.
    pub fn set_config(&self, config: Config) -> Result<()> {
        self.state.lock().set_config(config)
    }

    /// Whether to tell a scan from a cache that is too small. It is off at first, as in libhdf5.
    ///
    /// If so, an epoch that loads almost only new entries does not make the cache grow. And a full cache keeps
    /// a short entry that [`get`](Self::get) loads only when that comes for the second time.
    pub fn set_resists_scans(&self, resists: bool) {
        self.state.lock().set_resists_scans(resists);
    }

    /// Starts the current epoch again, and with it [`Stats::epoch_hit_rate`].
    pub fn reset_hit_rate(&self) {
        self.state.lock().sizing.reset_hit_rate();
    }

    /// Starts sending events to `sink`, beside any others.
    pub fn attach(&self, sink: Box<dyn Sink>) -> SinkId {
        self.state.lock().sinks.attach(sink)
    }

    /// Stops sending events to a sink, and gives it back to be attached again or [checked](Sink::flush).
    pub fn detach(&self, id: SinkId) -> Option<Box<dyn Sink>> {
        self.state.lock().sinks.detach(id)
    }

    /// The attached sinks, oldest first.
    pub fn sinks(&self) -> Vec<SinkId> {
        self.state.lock().sinks.ids()
    }

    /// Reports [`Event::Destroy`] and detaches all sinks, as dropping does, but returns their first error.
    pub fn close_sinks(&self) -> std::io::Result<()> {
        self.state.lock().close_sinks()
    }

    /// The counters as they are now.
    pub fn stats(&self) -> Stats {
        self.state.lock().snapshot()
    }

    /// The bytes that its entries take, without the cost of [`stats`](Self::stats).
    pub fn bytes(&self) -> usize {
        self.state.lock().bytes()
    }

    /// The entries as they are now.
    pub fn dump(&self) -> Dump {
        self.state.lock().dump()
    }
}

impl Drop for Cache {
    fn drop(&mut self) {
        let _ = self.state.get_mut().close_sinks();
    }
}

impl fmt::Debug for Cache {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Cache").finish_non_exhaustive()
    }
}
