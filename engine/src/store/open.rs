//! Starting a store on a new or an existing file.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use h5glass_cache::{Cache, Sink};
use h5glass_vfd::{Cause, Driver, Flavor, Label, Notice};

use super::device::Device;
use super::kind::Content;
use super::overlay::Fresh;
use super::space::Allocator;
use super::{Kind, Settings, Store};
use crate::Result;
use crate::format::free_space::SpaceInfo;
use crate::format::superblock::{FanOuts, SIGNATURE, Status, Superblock};
use crate::format::{Address, Release, Sizes};

/// How other formats that users mistake for HDF5 begin.
const LOOKALIKES: [(&[u8], &str); 6] = [
    (b"\x0e\x03\x13\x01", "an HDF4 file"),
    (b"CDF\x01", "a classic netCDF file"),
    (b"CDF\x02", "a classic netCDF file (64-bit offsets)"),
    (b"CDF\x05", "a classic netCDF file (CDF-5)"),
    (b"version https://git-lfs", "a Git LFS pointer; `git lfs pull` fetches the real file"),
    (b"MATLAB 5.0", "a MAT-file from before version 7.3"),
];

/// The superblock is at 0, 512, 1024, 2048 and so on.
pub(crate) fn find_superblock(driver: &dyn Driver, len: u64) -> Result<u64> {
    let label = Label::new(Flavor::Super, None, Cause::Open);
    for at in [0].into_iter().chain((9..63).map(|bits| 1 << bits)).take_while(|at| at + 8 <= len) {
        let mut signature = [0; 8];
        driver.read_at(at, &mut signature, label)?;
        if signature == SIGNATURE {
            return Ok(at);
        }
    }
    let mut start = vec![0; len.min(32) as usize];
    driver.read_at(0, &mut start, label)?;
    let reason = match LOOKALIKES.iter().find(|(magic, _)| start.starts_with(magic)) {
        Some((_, what)) => format!("it is {what}"),
        None if len == 0 => "it is empty".into(),
        None if SIGNATURE.starts_with(&start) => "it is cut off inside the signature".into(),
        None => "file signature not found".into(),
    };
    Err(failure!(File, NotHdf5, "not an HDF5 file: {reason}"))
}

impl Store {
    fn new(
        mut device: Device,
        settings: Settings,
        writable: bool,
        sinks: Vec<Box<dyn Sink>>,
    ) -> Result<Box<Self>> {
        device.follows = !settings.writers.is_leader();
        device.prefetch = settings.prefetch.clone();
        device.batch_len = device.prefetch.as_ref().map_or(device.batch_len, |it| it.batch_len());
        let device = Arc::new(device);
        let cache = Cache::with_sinks(settings.cache, device.clone(), sinks)?;
        cache.set_resists_scans(settings.cache_resists_scans);
        // It has several KiB, which each caller would copy.
        Ok(Box::new(Self {
            cache,
            allocator: Allocator::new(SpaceInfo::default(), settings.placement, 0, 0).into(),
            device,
            settings,
            sizes: Sizes::WIDE,
            fan_outs: FanOuts::default(),
            shared_table: None,
            writable,
            is_new: false,
            recovered: false,
            roomy_collections: Default::default(),
            known_gaps: Default::default(),
            known_links: Default::default(),
            listings: Default::default(),
            released: Default::default(),
            series: Default::default(),
            swmr_write: false.into(),
            gate: Default::default(),
            structure: Default::default(),
            changes: 0.into(),
            committed_changes: 0.into(),
            pending: Default::default(),
            last_written: Default::default(),
            slack: Default::default(),
            unflushed: Default::default(),
        }))
    }

    /// Starts an empty file with `superblock`, whose root the caller has yet to create.
    pub fn create(
        driver: Arc<dyn Driver>,
        settings: Settings,
        sinks: Vec<Box<dyn Sink>>,
        superblock: Superblock,
        info: SpaceInfo,
    ) -> Result<Box<Self>> {
        if driver.len()? > 0 {
            driver.set_len(0)?;
        }
        if superblock.base > 0 {
            driver.notice(Notice::Allocated { at: 0, len: superblock.base, flavor: Flavor::Default });
        }
        let mut store = Self::new(Device::new(driver, superblock.base, 0, false), settings, true, sinks)?;
        store.is_new = true;
        store.adopt(&superblock);
        store.set_space_info(info);
        store.global().create(Kind::Superblock, superblock)?;
        Ok(store)
    }

    /// Opens a file as of its last commit. The caller applies what the superblock extension says.
    pub fn open(
        driver: Arc<dyn Driver>,
        settings: Settings,
        sinks: Vec<Box<dyn Sink>>,
        writable: bool,
    ) -> Result<Box<Self>> {
        let len = driver.len()?;
        let base = find_superblock(&*driver, len)?;
        let device = Device::new(driver, base, len, settings.swmr_read);
        let recovered = if settings.swmr_read {
            device.follow_record().map(|()| false)?
        } else {
            let is_live = writable && !settings.ignore_write_flag && device.has_swmr_writer()?;
            !is_live && device.recover(writable, settings.syncs)?
        };
        let mut store = Self::new(device, settings, writable, sinks)?;
        let superblock = store.superblock().map_err(|error| match len - base {
            _ if !recovered && store.device.mark().is_ok_and(|mark| mark.is_some()) => {
                corrupt!("a commit was interrupted, and the redo record that ended the file has been cut off")
            }
            ..48 => failure!(File, Truncated, "truncated file: it ends inside its superblock"),
            _ => error,
        })?;
        store.check_status(&superblock)?;
        store.recovered = recovered;
        store.adopt(&superblock);
        // With side files, libhdf5 records the end of the last of them.
        let end = if store.device.end_aside(superblock.end).is_some() { len - base } else { superblock.end };
        store.device.end.store(end, Relaxed);
        store.device.uncommitted.write().fresh = Fresh::from(end);
        store.device.driver.notice(Notice::Allocated {
            at: 0,
            len: base.saturating_add(end),
            flavor: Flavor::Default,
        });
        store.set_space_info(SpaceInfo::default());
        Ok(store)
    }

    fn adopt(&mut self, superblock: &Superblock) {
        (self.sizes, self.fan_outs) = (superblock.sizes, superblock.fan_outs);
        let Settings { bounds, bounds_follow_file, .. } = &mut self.settings;
        if *bounds_follow_file && superblock.version >= 2 {
            let needed = if superblock.version == 2 { Release::V18 } else { Release::V110 };
            bounds.low = bounds.low.max(needed).min(bounds.high);
        }
    }

    /// Fails if the file is shorter than its superblock says.
    pub fn check_length(&self) -> Result<()> {
        let (len, end) = (self.device.physical_end.load(Relaxed), self.end());
        // A writer that died may have recorded space that it never wrote.
        if len < end && !self.settings.swmr_read && !(self.settings.ignore_write_flag && self.is_marked()?) {
            let (len, expected) = (len + self.base(), end.saturating_add(self.base()));
            return Err(failure!(
                File,
                Truncated,
                "truncated file: it has {len} of its {expected} bytes; `h5glass salvage` rescues what is left"
            ));
        }
        Ok(())
    }

    /// Whether the superblock says that a writer has the file.
    pub fn is_marked(&self) -> Result<bool> {
        self.superblock().map(|it| it.version >= 3 && it.status.intersects(Status::all()))
    }

    fn check_status(&self, superblock: &Superblock) -> Result<()> {
        let status = if superblock.version < 3 { Status::empty() } else { superblock.status };
        let welcome = self.settings.swmr_read && status.contains(Status::SWMR_WRITE);
        if status.intersects(Status::all()) && !welcome && !self.settings.ignore_write_flag {
            return Err(failure!(
                File,
                FileOpen,
                "the file is already open for write{}; if that writer has died, `h5glass recover` clears its mark, and `h5glass salvage` checks what it left",
                if status.contains(Status::SWMR_WRITE) { ", with SWMR" } else { "" }
            ));
        }
        Ok(())
    }

    /// Chooses the file's space strategy, before anything is allocated.
    pub fn set_space_info(&mut self, info: SpaceInfo) {
        let last_address = Sizes { length: self.sizes.offset, ..self.sizes }.max_length().min(1 << 63) - 1;
        let limit = last_address.saturating_sub(self.base());
        let (end, allocator) = (self.end(), self.allocator.get_mut());
        (allocator.info, allocator.end, allocator.limit) = (info, end, limit);
    }

    pub fn space_info(&self) -> SpaceInfo {
        self.allocator.lock().info
    }

    /// Makes `bytes` the content at `address`: for reads now, and in the file from the next commit on.
    pub fn supersede(&self, address: Address, bytes: &[u8]) -> Result<()> {
        self.device.bounded(address.0, bytes.len() as u64)?;
        let label = Label::new(Flavor::Default, None, Cause::Flush);
        self.device.uncommitted.write().overlay.write(address.0, bytes, label, Content::Unknown);
        Ok(())
    }
}
