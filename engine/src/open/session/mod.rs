//! Opening a file as an access list says, and what is kept of that list while it is open.

mod driver;
mod logs;
mod moves;
mod neighbours;
mod ranks;
mod remote;
mod stack;

use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize};

use h5glass_observe::{Probe, Recorder};
use h5glass_vfd::{Access, BufferCounter, FileId, Url};
use parking_lot::{Mutex, MutexGuard};
use rustc_hash::FxHashMap;

pub(crate) use self::logs::{JsonLog, add_from_environment};
pub(crate) use self::remote::open_url;
use self::stack::{Opened, Traffic};
use super::policy::Policy;
use super::{Equipment, FileSpec, Locking, Mode, OpenFile, Opening, kept};
use crate::filter::Registry;
use crate::format::Address;
use crate::plist::file_access::{DriverChoice, Durability, FileCloseDegree, Settings};
use crate::ranks::{Peers, Writers};
use crate::store::{self, Placement};
use crate::{Result, data};

/// How often a SWMR reader tries, as in libhdf5.
const SWMR_READ_ATTEMPTS: u32 = 100;

/// What to do with the file at a path.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum OpenMode {
    /// Read it.
    Read,
    /// Read it while a SWMR writer adds to it.
    ReadSWMR,
    /// Read and change it.
    ReadWrite,
    /// Create it, replacing any that is there.
    Create,
    /// Create it, unless one is there.
    CreateExcl,
    /// Read and change it, creating it if there is none.
    Append,
}

pub(crate) struct Session {
    pub number: u64,
    writers: Writers,
    probe: Probe,
    pub access: Settings,
    /// For datasets that are opened without a list.
    pub dataset_access: data::Access,
    pub json_log: Mutex<JsonLog>,
    pub buffer_counter: BufferCounter,
    pub(super) policy: Policy,
    /// The version in which each remote object that it names was first read.
    pinned: Mutex<FxHashMap<Url, FileId>>,
    swmr_read: bool,
    pub moves: moves::Moves,
    file_handles: AtomicUsize,
    object_handles: AtomicUsize,
    is_shut: AtomicBool,
    /// Appends to one dataset take turns. Datasets share these locks by their address.
    appends: [Mutex<()>; 31],
    /// Held while the two lists of a dimension scale's relation change.
    pub scale_turn: Mutex<()>,
}

/// What is to be opened, and how.
struct Request<'a> {
    pub path: &'a Path,
    pub mode: OpenMode,
    pub access: Settings,
    policy: Policy,
    pub spec: Option<FileSpec>,
    recovering: bool,
}

impl Request<'_> {
    pub fn rights(&self) -> Access {
        match self.mode {
            OpenMode::Read | OpenMode::ReadSWMR => Access::ReadOnly,
            OpenMode::ReadWrite | OpenMode::Append => Access::ReadWrite,
            OpenMode::Create => Access::Create,
            OpenMode::CreateExcl => Access::CreateNew,
        }
    }

    fn creates(&self) -> bool {
        matches!(self.mode, OpenMode::Create | OpenMode::CreateExcl)
    }

    pub fn call_name(&self) -> &'static str {
        if self.creates() { "create_file" } else { "open_file" }
    }
}

fn has_path(list: &Settings) -> bool {
    matches!(
        list.driver,
        DriverChoice::Unset | DriverChoice::Named(_) | DriverChoice::Mapped | DriverChoice::Ranks(_)
    )
}

impl Session {
    /// `spec` is there in the modes that create, and if an empty file is to count as new. `Append` has been resolved into another mode.
    pub fn open(
        path: &Path,
        mode: OpenMode,
        access: Settings,
        spec: Option<FileSpec>,
        recovering: bool,
    ) -> Result<Arc<OpenFile>> {
        let policy = Policy::new(access.path_policy.as_ref(), has_path(&access).then_some(path))?;
        // Only the policy keeps the secrets of a URL.
        let path = &*Url::shown(path);
        let mut request = Request { path, mode, access, policy, spec, recovering };
        let access = &request.access;
        if access.driver == DriverChoice::Mapped && mode != OpenMode::Read {
            return Err(unsupported!("the mmap driver opens a file only with OpenMode::Read, not {mode:?}"));
        }
        if request.policy.url.is_some() {
            driver::check_takes_url(&request)?;
        }
        if let Some((comm, hints)) = access.ranks() {
            return Self::open_together(request, &*comm, &hints);
        }
        let recorder = access.trace.as_ref().map(Recorder::new).or_else(Recorder::from_environment);
        let probe = Probe::new(recorder.as_ref(), path.display());
        let mut timed = probe.call(request.call_name(), None);
        kept::making_room(|| driver::open(&mut request))
            .and_then(|opened| Self::start(request, opened, probe.clone(), Writers::default()))
            .inspect_err(|error| error.trace(&mut timed))
    }

    fn start(
        request: Request,
        Opened { driver, took }: Opened,
        probe: Probe,
        writers: Writers,
    ) -> Result<Arc<OpenFile>> {
        static NEXT_NUMBER: AtomicU64 = AtomicU64::new(1);
        let (is_read_only, creates) = (request.rights() == Access::ReadOnly, request.creates());
        let Request { path, mode, access, policy, spec, recovering } = request;
        let traffic = match mode {
            OpenMode::Read => Traffic::Reading,
            OpenMode::ReadSWMR => Traffic::Following,
            _ => Traffic::Writing,
        };
        let session = Arc::new(Self {
            number: NEXT_NUMBER.fetch_add(1, Relaxed),
            writers,
            probe,
            dataset_access: data::Access { cache_bytes: access.chunk_cache.nbytes, ..Default::default() },
            buffer_counter: match access.page_buffer_size.buf_size {
                1.. if policy.url.is_none() => BufferCounter::started(),
                _ => BufferCounter::default(),
            },
            access,
            policy,
            pinned: Mutex::default(),
            json_log: Mutex::new(JsonLog::Absent),
            swmr_read: mode == OpenMode::ReadSWMR,
            moves: Default::default(),
            file_handles: 0.into(),
            object_handles: 0.into(),
            is_shut: false.into(),
            scale_turn: Mutex::default(),
            appends: Default::default(),
        });
        let (storage, locking) = (driver.capabilities(), session.locking());
        if storage.in_memory {
            session.probe.in_memory();
        } else if session.has_path() {
            session.probe.located(path);
        }
        let mut settings = store::Settings {
            ignore_write_flag: recovering,
            in_memory: storage.in_memory,
            lends: storage.request_cost == 0 && traffic == Traffic::Reading,
            keeps_elements: storage.request_cost > 0
                && traffic != Traffic::Following
                && locking != Locking::Off,
            ..session.store_settings()
        };
        if storage.caller_thread_only || !session.may_use_threads() {
            settings.threads = 1;
        }
        let opening = Opening {
            // A rank must see the file, and not the memory of a writer in this process.
            identity: storage.identity.filter(|_| session.writers.may_act_alone()),
            driver,
            path: path.to_owned(),
            settings,
            locking,
            session: session.clone(),
            equip: &|driver| {
                let (stack, prefetch) = session.stack(Opened { driver, took }, path, traffic)?;
                Ok(Equipment { stack, prefetch, sinks: session.cache_sinks()? })
            },
        };
        let mode = match spec.map(Box::new) {
            Some(spec) if creates => Mode::Create(spec),
            _ if is_read_only => Mode::Read,
            spec => Mode::Write(spec),
        };
        let file = session.access.limits.enforce(|| OpenFile::open(opening, mode))?;
        session.check_as_wary(&file.session).map(|()| file)
    }

    /// A file that this process has open keeps the settings that it was `first` opened with.
    fn check_as_wary(&self, first: &Self) -> Result<()> {
        let laxer = if !first.access.limits.are_within(&self.access.limits) {
            "higher limits"
        } else if !first.policy.satisfies(&self.policy) {
            "another path policy"
        } else if self.access.verify_checksums && !first.access.verify_checksums {
            "its checksums ignored"
        } else {
            return Ok(());
        };
        Err(failure!(File, FileOpen, "the file is already open with {laxer}"))
    }

    /// Where the file is, if it is remote.
    pub fn url(&self) -> Option<&Url> {
        self.policy.url.as_ref()
    }

    pub fn has_path(&self) -> bool {
        has_path(&self.access)
    }

    /// MPI may forbid other threads, and the ranks have the cores.
    fn may_use_threads(&self) -> bool {
        self.access.threads != 1 && self.writers.rank().is_none()
    }

    fn store_settings(&self) -> store::Settings {
        let (list, mut codecs) = (&self.access, Registry::default());
        codecs.sources.extend(list.codec_sources.iter().map(|source| Arc::clone(&source.0)));
        list.codecs.iter().for_each(|codec| codecs.register(Arc::clone(&codec.0)));
        store::Settings {
            bounds: list.libver_bounds.to_bounds(),
            bounds_follow_file: list.libver_follows_file,
            cache: list.mdc_config.to_config(),
            cache_resists_scans: list.mdc_config.resists_scans(),
            placement: Placement {
                alignment: list.alignment.alignment,
                alignment_threshold: list.alignment.threshold,
                metadata_block: list.meta_block_size,
                raw_block: list.small_data_block_size,
            },
            syncs: list.durability == Durability::Power,
            swmr_read: self.swmr_read,
            read_attempts: if self.swmr_read {
                list.metadata_read_attempts.unwrap_or(SWMR_READ_ATTEMPTS)
            } else {
                1
            },
            verify_checksums: list.verify_checksums,
            ignore_write_flag: false,
            threads: list.threads,
            writers: self.writers.clone(),
            limits: list.limits,
            in_memory: false,
            lends: false,
            keeps_elements: false,
            sieve_len: list.sieve_buf_size as u64,
            prefetch: None,
            probe: self.probe.clone(),
            codecs,
            home: None,
            is_new: false,
        }
    }

    fn locking(&self) -> Locking {
        match std::env::var("HDF5_USE_FILE_LOCKING").as_deref() {
            _ if self.writers.share_elements() => Locking::Off,
            Ok("FALSE" | "0") => Locking::Off,
            Ok("TRUE" | "1") => Locking::Required,
            Ok("BEST_EFFORT") => Locking::BestEffort,
            _ if self.access.file_locking => Locking::BestEffort,
            _ => Locking::Off,
        }
    }

    pub fn append_turn(&self, dataset: Address) -> MutexGuard<'_, ()> {
        self.appends[(dataset.0 % self.appends.len() as u64) as usize].lock()
    }

    /// The ranks, if one may hold writes that only all together can store. Dropping the file is then collective.
    fn peers_at_drop(&self) -> Option<&Peers> {
        self.writers.peers().filter(|_| self.access.hold_filtered_writes > 0 || self.access.lenient_ranks)
    }

    /// Most files need no handles counted.
    fn counter(&self, of_files: bool) -> Option<&AtomicUsize> {
        let counts = matches!(self.access.fclose_degree, FileCloseDegree::Semi | FileCloseDegree::Strong)
            || self.peers_at_drop().is_some();
        counts.then_some(if of_files { &self.file_handles } else { &self.object_handles })
    }

    pub fn handle_opened(&self, is_file: bool) {
        self.counter(is_file).map(|count| count.fetch_add(1, SeqCst));
    }

    pub fn handle_closed(&self, is_file: bool, file: &Arc<OpenFile>) -> Result<()> {
        if self.counter(is_file).is_none_or(|count| count.fetch_sub(1, SeqCst) > 1) {
            return Ok(());
        }
        let is_strong = is_file && self.access.fclose_degree == FileCloseDegree::Strong;
        let is_unused = self.file_handles.load(SeqCst) == 0 && self.object_handles.load(SeqCst) == 0;
        match self
            .peers_at_drop()
            .filter(|peers| (file.store.is_writable() || peers.is_lenient) && !std::thread::panicking())
        {
            Some(peers) if (is_strong || is_unused) && !self.mark_shut() => file.close_together(peers),
            _ if is_strong => self.shut(file),
            _ => Ok(()),
        }
    }

    pub fn has_one_file_handle(&self) -> bool {
        self.file_handles.load(Acquire) == 1
    }

    pub fn object_handles(&self) -> usize {
        self.object_handles.load(Acquire)
    }

    /// Closes the file under its open objects.
    pub fn shut(&self, file: &Arc<OpenFile>) -> Result<()> {
        if self.mark_shut() { Ok(()) } else { file.shut() }
    }

    /// Returns whether it was marked before.
    pub fn mark_shut(&self) -> bool {
        self.is_shut.swap(true, AcqRel)
    }

    pub fn is_shut(&self) -> bool {
        self.is_shut.load(Acquire)
    }
}
