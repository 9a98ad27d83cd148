//! Reading and changing the structures and raw data of one object.

use std::mem::MaybeUninit;
use std::ops::{Deref, DerefMut};
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use h5glass_cache::{Entry, Key, WriteGuard};
use h5glass_observe::{Guard, Phase};
use h5glass_vfd::{Cause, Flavor, Label, Notice};

use super::kind::Content;
use super::{Kind, Store};
use crate::format::{Address, Sizes, Structure};
use crate::{Result, filter, limits};

/// The most zeros to write at a time.
const ZEROS_LEN: u64 = 1 << 20;

/// A structure as the cache holds it.
#[derive(Clone, Debug)]
pub(crate) struct Cached<T> {
    value: T,
    sizes: Sizes,
}

impl<T> Deref for Cached<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.value
    }
}

impl<T: Structure> Entry for Cached<T> {
    fn image_len(&self) -> usize {
        self.value.image_len(self.sizes)
    }

    fn serialize(&self, image: &mut Vec<u8>) -> std::io::Result<()> {
        // A B-tree's header may give its nodes gigabytes.
        image.try_reserve(self.image_len())?;
        self.value.write_image(self.sizes, image);
        Ok(())
    }
}

/// A structure that is being read.
pub(crate) type Ref<T> = Arc<Cached<T>>;

/// A structure that is being changed. Nothing else may fetch it until this is dropped.
pub(crate) struct Mut<'a, T: Structure>(WriteGuard<'a, Cached<T>>);

impl<T: Structure> Deref for Mut<'_, T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.0.value
    }
}

impl<T: Structure> DerefMut for Mut<'_, T> {
    fn deref_mut(&mut self) -> &mut T {
        &mut self.0.value
    }
}

/// When an overwrite of committed raw data reaches the file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Overwrite {
    /// At once, so that after a crash each byte is old or new.
    InPlace,
    /// With the next commit, for bytes that make sense only together with metadata.
    AtCommit,
    /// With the next commit, for numbers beyond the committed shape, which a later resize would uncover.
    Appended,
}

/// A store, and the object that all I/O through this value is labelled with.
///
/// The caller holds [`Store::read`] to fetch structures, and is inside [`Store::edit`] to change them
/// or the allocation. Raw I/O needs neither.
#[derive(Clone, Copy)]
pub(crate) struct Scope<'a> {
    pub store: &'a Store,
    /// The address of the object's header, or none for the file's own structures.
    pub owner: Address,
}

impl Deref for Scope<'_> {
    type Target = Store;

    fn deref(&self) -> &Store {
        self.store
    }
}

/// Without a `cause`, the structure is there but is not what its parent says.
#[cold]
fn unusable(cause: Option<crate::Error>, kind: Kind, address: Address) -> crate::Error {
    match cause {
        Some(error) => error.within(format_args!("{} at {address}", kind.name())),
        None => corrupt!("two structures disagree about the {} at {address}", kind.name()),
    }
}

impl<'a> Scope<'a> {
    fn label(self, flavor: Flavor, cause: Cause) -> Label {
        Label::new(flavor, self.owner.get().map(|owner| owner.0), cause)
    }

    /// Times a phase of the work on this object.
    #[inline]
    pub fn phase(self, phase: Phase) -> Guard<'a> {
        self.store.probe().phase(phase, self.owner.get().map(|owner| owner.0))
    }

    #[inline]
    fn key(self, kind: Kind, address: Address) -> Key {
        Key::new(address.0, kind.for_cache(), self.owner.get().map(|owner| owner.0))
    }

    #[inline]
    pub fn get<T: Structure>(self, kind: Kind, address: Address, args: T::Args) -> Result<Ref<T>> {
        let found = self.cache.get(self.key(kind, address), move || self.load(kind, address, args));
        Self::checked(found, |cached: &Ref<T>| cached.fits(args), kind, address)
    }

    pub fn modify<T: Structure>(self, kind: Kind, address: Address, args: T::Args) -> Result<Mut<'a, T>> {
        self.note_change();
        let found =
            self.store.cache.protect_mut(self.key(kind, address), move || self.load(kind, address, args));
        Self::checked(found.map(Mut), |cached: &Mut<T>| cached.fits(args), kind, address)
    }

    /// Changes a structure that the caller is reading, and brings `held` up to date. `change` must not use the store.
    #[inline]
    pub fn update<T: Structure, R>(
        self,
        (kind, address, args): (Kind, Address, T::Args),
        held: &mut Ref<T>,
        change: impl FnOnce(&mut T) -> R,
    ) -> Result<R> {
        self.note_change();
        let load = move || self.load(kind, address, args);
        let change = |cached: &mut Cached<T>| cached.fits(args).then(|| change(&mut cached.value));
        match self.cache.update(self.key(kind, address), held, load, change) {
            Ok(Some(result)) => Ok(result),
            other => Err(unusable(other.err(), kind, address)),
        }
    }

    #[inline(always)]
    fn checked<R>(
        found: Result<R>,
        fits: impl FnOnce(&R) -> bool,
        kind: Kind,
        address: Address,
    ) -> Result<R> {
        match found {
            Ok(found) if fits(&found) => Ok(found),
            other => Err(unusable(other.err(), kind, address)),
        }
    }

    /// A reader beside a SWMR writer may catch a structure half written, and tries again.
    #[inline(never)]
    fn load<T: Structure>(self, kind: Kind, address: Address, args: T::Args) -> Result<Cached<T>> {
        let _phase = self.phase(Phase::Load);
        let mut attempt = 1;
        loop {
            if self.settings.swmr_read {
                self.device.forget_finished_record()?;
            }
            match self.load_once(kind, address, args) {
                Err(_) if attempt < self.settings.read_attempts => attempt += 1,
                loaded => return loaded.map(|value| Cached { value, sizes: self.sizes }),
            }
            std::thread::sleep(std::time::Duration::from_micros(10 << attempt.min(7)));
        }
    }

    fn load_once<T: Structure>(self, kind: Kind, address: Address, args: T::Args) -> Result<T> {
        let (label, sizes) = (self.label(kind.flavor(), Cause::CacheMiss), self.sizes);
        let mut len = T::first_len(args, sizes);
        if T::GUESSES_LEN {
            len = len.min(self.device.end_near(address.0)?.saturating_sub(address.0).max(1));
        }
        let mut image = Vec::new();
        self.device.read_onto(address.0, len, &mut image, label)?;
        match T::full_len(&image, args, sizes)? {
            full if full > len => self.device.read_onto(address.0 + len, full - len, &mut image, label)?,
            full => image.truncate(full as usize),
        }
        limits::spend(limits::steps_for(image.len() as u64))?;
        if self.settings.verify_checksums {
            T::seal(&image, args, sizes).verify(&mut image)?;
        }
        T::decode(image, args, sizes)
    }

    /// Gives a new structure space, and returns its address.
    pub fn create<T: Structure>(self, kind: Kind, value: T) -> Result<Address> {
        let len = value.image_len(self.sizes) as u64;
        limits::check_memory(len, 1)?;
        let address = self.allocate(len, kind.flavor())?;
        self.put(kind, address, value).map(|()| address)
    }

    /// Puts a new structure into space that it already has.
    pub fn put<T: Structure>(self, kind: Kind, address: Address, value: T) -> Result<()> {
        self.note_change();
        // A dangling reference may have had what was here before loaded again.
        self.cache.expunge(address.0)?;
        Ok(self.cache.insert(self.key(kind, address), Cached { value, sizes: self.sizes })?)
    }

    /// Forgets a structure, and frees the `len` bytes at its address.
    pub fn delete(self, kind: Kind, address: Address, len: usize) -> Result<()> {
        self.forget(address)?;
        self.free(address, len as u64, kind.flavor())
    }

    /// Drops a structure from the cache without writing it.
    pub fn forget(self, address: Address) -> Result<()> {
        self.note_change();
        Ok(self.cache.expunge(address.0).map(drop)?)
    }

    /// Forgets what another process may have changed of the owner, so that it is read again.
    pub fn forget_owned(self) -> Result<()> {
        let _hold = self.structure.exclusive();
        self.note_change();
        self.forget_all_listings();
        self.forget_links();
        self.driver().notice(Notice::Changed);
        if self.settings.swmr_read {
            self.device.follow_record()?;
        }
        self.device.follow_growth()?;
        // Whichever object first needed a collection, this one's new strings may be in it.
        let collection = Kind::GlobalHeap.for_cache();
        Ok(self.cache.evict_if(|key| key.tag == Some(self.owner.0) || key.kind == collection)?)
    }

    pub fn read_raw(self, address: Address, buffer: &mut [MaybeUninit<u8>], cause: Cause) -> Result<()> {
        self.device.read(address.0, buffer, self.label(Flavor::Draw, cause))
    }

    /// About how many bytes are worth one batch.
    #[inline]
    pub fn batch_len(self) -> u64 {
        self.device.batch_len
    }

    /// Fills each buffer from its address, in one batch.
    pub fn read_raw_batch(self, parts: &mut [(u64, &mut [MaybeUninit<u8>])], cause: Cause) -> Result<()> {
        self.device.read_batch(parts, self.label(Flavor::Draw, cause))
    }

    /// The bytes at each address and length, read for the program in one batch. They go to buffers that were recycled.
    pub fn read_raw_vecs(
        self,
        extents: impl Iterator<Item = (Address, u64)> + Clone,
    ) -> Result<Vec<Vec<u8>>> {
        let mut all = Vec::from_iter(extents.clone().map(|(_, len)| filter::spare(len as usize)));
        let mut parts = Vec::with_capacity(all.len());
        for (bytes, (address, len)) in all.iter_mut().zip(extents.clone()) {
            let len = limits::reserve(bytes, len)?;
            parts.push((address.0, &mut bytes.spare_capacity_mut()[..len]));
        }
        self.read_raw_batch(&mut parts, Cause::UserData)?;
        // SAFETY: the batch has filled so many bytes of each.
        all.iter_mut().zip(extents).for_each(|(bytes, (_, len))| unsafe { bytes.set_len(len as usize) });
        Ok(all)
    }

    /// Raw data from `address` to the end of allocation, if the driver lends it and nothing supersedes it.
    #[inline]
    pub fn lend_raw(self, address: Address) -> Option<&'a [u8]> {
        let bytes = (self.settings.lends && !self.holds_raw())
            .then(|| self.store.driver().capabilities().bytes)??;
        let [start, end] =
            [address.0, self.end()].map(|at| usize::try_from(at.checked_add(self.base())?).ok());
        bytes.get(start?..end?)
    }

    /// Appends `len` bytes of raw data to `out`.
    pub fn read_raw_onto(self, address: Address, len: u64, out: &mut Vec<u8>, cause: Cause) -> Result<()> {
        self.device.read_onto(address.0, len, out, self.label(Flavor::Draw, cause))
    }

    pub fn read_raw_vec(self, address: Address, len: u64, cause: Cause) -> Result<Vec<u8>> {
        let mut bytes = Vec::new();
        self.read_raw_onto(address, len, &mut bytes, cause).map(|()| bytes)
    }

    pub fn write_raw(self, address: Address, bytes: &[u8], cause: Cause, when: Overwrite) -> Result<()> {
        let label = self.label(Flavor::Draw, cause);
        match when {
            Overwrite::InPlace => self.device.write_in_place(address.0, bytes, label),
            Overwrite::AtCommit => self.device.write_or_hold(address.0, bytes, label, Content::Elements),
            Overwrite::Appended => self.device.write_or_hold(address.0, bytes, label, Content::Appended),
        }
    }

    /// How many bytes at the start of newly allocated space may hold something. What the file has never reached does not.
    pub fn used_before(self, address: Address, len: u64) -> u64 {
        if self.allocator.lock().take_untouched(address.0..address.plus(len).0) {
            return 0;
        }
        let reached = self.device.end_aside(address.0).unwrap_or(self.device.physical_end.load(Relaxed));
        reached.saturating_sub(address.0).min(len)
    }

    /// Makes newly allocated space read as zeros.
    pub fn zero_raw(self, address: Address, len: u64) -> Result<()> {
        let end = address.0 + self.used_before(address, len);
        let zeros = vec![0; end.saturating_sub(address.0).min(ZEROS_LEN) as usize];
        for start in (address.0..end).step_by(ZEROS_LEN as usize) {
            let zeros = &zeros[..(end - start).min(ZEROS_LEN) as usize];
            self.write_raw(Address(start), zeros, Cause::Fill, Overwrite::InPlace)?;
        }
        Ok(())
    }
}
