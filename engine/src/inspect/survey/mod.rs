//! One pass over all that a file's superblock leads to, which both the map and the report come from.
//!
//! It uses the engine's decoders and geometry, but follows pointers itself: a problem is noted where
//! it is found, and only what lies below it is left out.

mod ahead;
mod attributes;
mod chunks;
mod dataset;
mod dense;
mod elements;
mod file;
mod fractal;
mod group;
mod header;
mod load;
mod order;
mod shared;
mod trees;
mod unlinked;

use std::collections::VecDeque;
use std::fmt::Display;
use std::sync::Arc;

use h5glass_vfd::{Driver, Prefetch};
use rustc_hash::{FxHashMap, FxHashSet};

use super::{Code, Kind, Map, Report, Severity};
use crate::format::superblock::FanOuts;
use crate::format::{Address, Sizes};
use crate::limits::steps_for;
use crate::store::{Scope, Settings, Store};
use crate::{Error, ErrorKind, Limits, Result};

/// How many bytes may be decoded or read again for each byte of the file. Deflate gives at most 1,032.
const WORK_PER_BYTE: u64 = 1100;

/// A read counts as at least this many bytes.
const READ_COST: u64 = 256;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Purpose {
    Map,
    Check,
}

impl Purpose {
    /// Enough for any ordinary file of `len` bytes, and in proportion to that.
    fn limits_for(self, len: u64) -> Limits {
        let least_work = if self == Self::Map { 16 << 20 } else { 512 << 20 };
        let work = steps_for(len.saturating_mul(WORK_PER_BYTE).saturating_add(least_work));
        Limits { memory: 512 << 20, decoded_size: 256 << 20, work, ..Limits::default() }
    }
}

/// The links that lead to an object, and what its header says.
#[derive(Clone, Copy, Default)]
struct Links {
    found: u64,
    /// How many of those are users of a committed datatype.
    users: u64,
    stored: Option<u32>,
}

struct Survey<'a> {
    store: &'a Store,
    sizes: Sizes,
    fan_outs: FanOuts,
    purpose: Purpose,
    /// The end of allocation that the superblock records.
    end: u64,
    /// The object that is being visited.
    owner: Address,
    map: Map,
    report: Report,
    /// Counts all errors and refusals, also those that are not reported.
    errors: u64,
    /// Counts what limits have left out. Where that may be why something is not found, the file is not blamed.
    refusals: u64,
    /// Whether a limit left out any of the superblock's extension, which leads to the shared messages.
    is_extension_cut: bool,
    /// While set, structures are read without being claimed, and problems are left to a later visit.
    is_peeking: bool,
    /// An error of the storage itself, which ends the survey.
    failure: Option<Error>,
    /// How many more bytes of structures may be claimed. Only overlapping ones can use this up.
    room: u64,
    /// How many more bytes may be decoded, or read a second time.
    work: u64,
    limits: Limits,
    claimed: FxHashSet<(Address, Kind)>,
    /// Where in the cache image each of its structures is.
    relocated: FxHashMap<Address, Address>,
    objects: FxHashMap<Address, Links>,
    waiting: VecDeque<Address>,
    collections: elements::Collections,
    shared: shared::SharedMessages<'a>,
    unlinked: unlinked::Unlinked,
}

/// A lack of memory says nothing against the file.
fn code_for(error: &Error, otherwise: Code) -> Code {
    if error.is_over_limit() { Code::OverLimit } else { otherwise }
}

pub(super) fn run(
    driver: Arc<dyn Driver>,
    purpose: Purpose,
    limits: Option<Limits>,
) -> Result<(Map, Report)> {
    let file_len = driver.len()?;
    let limits = limits.unwrap_or_else(|| purpose.limits_for(file_len));
    limits.check()?;
    // The engine's decoders and its cache keep to the same sizes. Work and objects have accounts of their own here.
    limits.enforce_sizes(|| open_and_survey(driver, file_len, purpose, limits))
}

fn open_and_survey(
    driver: Arc<dyn Driver>,
    file_len: u64,
    purpose: Purpose,
    limits: Limits,
) -> Result<(Map, Report)> {
    let prefetch = Prefetch::suits(&driver.capabilities()).then(|| Arc::new(Prefetch::new(driver.clone())));
    let driver = prefetch.clone().map_or(driver, |layer| layer);
    let settings =
        Settings { verify_checksums: false, ignore_write_flag: true, prefetch, ..Settings::default() };
    let mut store = match Store::open(driver.clone(), settings, Vec::new(), false) {
        Ok(store) => store,
        Err(error) if error.io_kind().is_some() || error.kind() == ErrorKind::NotHdf5 => {
            return Err(error);
        }
        Err(error) => {
            let base = crate::store::find_superblock(&*driver, file_len)?;
            let (mut map, mut report) = (Map::new(file_len, base, Sizes::WIDE), Report::new());
            report.add(code_for(&error, Code::CannotOpen), base, None, &error);
            map.is_complete = false;
            map.finish(file_len);
            return Ok((map, report));
        }
    };
    let end = store.end();
    store.end_at_physical_end();
    if purpose != Purpose::Map {
        // The engine's own opening of a dataset is one of the checks, and needs this.
        let shared_table = Survey::new(&store, purpose, limits, end).peek_shared_table();
        store.extend(None, shared_table);
    }
    let mut survey = Survey::new(&store, purpose, limits, end);
    survey.file();
    survey.map.finish(store.base().saturating_add(end));
    survey.failure.map_or(Ok((survey.map, survey.report)), Err)
}

impl<'a> Survey<'a> {
    fn new(store: &'a Store, purpose: Purpose, limits: Limits, end: u64) -> Self {
        let len = store.end();
        let mut map = Map::new(store.base() + len, store.base(), store.sizes());
        map.paths.room = len.saturating_mul(4).saturating_add(16 << 20);
        Self {
            store,
            sizes: store.sizes(),
            fan_outs: store.fan_outs(),
            purpose,
            end,
            owner: Address::NONE,
            map,
            report: Report::new(),
            errors: 0,
            refusals: 0,
            is_extension_cut: false,
            is_peeking: false,
            failure: None,
            room: len.saturating_mul(4),
            work: limits.work.saturating_mul(1 << 10),
            limits,
            claimed: Default::default(),
            relocated: Default::default(),
            objects: Default::default(),
            waiting: Default::default(),
            collections: Default::default(),
            shared: Default::default(),
            unlinked: Default::default(),
        }
    }

    fn scope(&self) -> Scope<'a> {
        self.store.of(self.owner)
    }

    fn is_checking(&self) -> bool {
        self.purpose != Purpose::Map
    }

    fn offset(&self, address: Address) -> u64 {
        address.plus(self.store.base()).0
    }

    fn object(&self) -> Option<u64> {
        self.owner.get().map(|owner| self.offset(owner))
    }

    /// Runs `visit` with `owner` as the object that regions and problems belong to.
    fn as_owner<R>(&mut self, owner: Address, visit: impl FnOnce(&mut Self) -> R) -> R {
        let before = std::mem::replace(&mut self.owner, owner);
        let result = visit(self);
        self.owner = before;
        result
    }

    fn peeking<R>(&mut self, visit: impl FnOnce(&mut Self) -> R) -> R {
        let before = std::mem::replace(&mut self.is_peeking, true);
        let result = visit(self);
        self.is_peeking = before;
        result
    }

    /// Notes a problem that does not keep the survey from going on.
    fn note(&mut self, code: Code, at: Address, details: impl Display) {
        let is_refusal = code == Code::OverLimit;
        if self.is_peeking && !is_refusal {
            return;
        }
        self.errors += u64::from(is_refusal || code.severity() == Severity::Error);
        self.refusals += u64::from(is_refusal);
        if matches!(code, Code::BadStructure | Code::BadChecksum) && !self.unlinked.is_current {
            self.map.unreadable.extend(at.get());
        }
        if self.is_checking() {
            let at = at.get().or(self.owner.get()).unwrap_or(Address(0));
            let is_excused = self.unlinked.is_current && code.severity() == Severity::Error;
            let code = if is_excused { Code::DanglingReference } else { code };
            self.report.add(code, self.offset(at), self.object(), &details);
        }
    }

    /// Like `note`, for an error of the engine's, which may be a limit's refusal.
    fn note_error(&mut self, code: Code, at: Address, error: &Error) {
        self.note(code_for(error, code), at, error);
    }

    /// Notes a problem that leaves something out.
    fn give_up<T>(&mut self, code: Code, at: Address, details: impl Display) -> Option<T> {
        self.map.is_complete &= self.is_peeking && code != Code::OverLimit;
        self.note(code, at, details);
        None
    }

    /// The value, or else a problem with what `what` names.
    fn expect<T>(&mut self, result: Result<T>, code: Code, at: Address, what: impl Display) -> Option<T> {
        result.map_or_else(
            |error| self.give_up(code_for(&error, code), at, format_args!("{what}: {error}")),
            Some,
        )
    }

    /// Asks for leave to decode, or read again, `len` bytes that are held in memory together.
    fn spend(&mut self, len: u64, at: Address) -> Option<()> {
        if let Some(left) = self.work.checked_sub(len).filter(|_| len <= self.limits.memory) {
            self.work = left;
            return Some(());
        }
        let (name, limit) = if len > self.limits.memory {
            ("memory", self.limits.memory)
        } else {
            ("work", self.limits.work)
        };
        self.give_up(
            Code::OverLimit,
            at,
            format_args!("{len} more bytes are past the limit of {limit} (Limits::{name})"),
        )
    }

    /// Counts a link to an object, or a user of a committed datatype, and sees that it is visited.
    fn link_to(&mut self, address: Address, is_user: bool) {
        if self.unlinked.is_current {
            return self.refer_to(address, self.owner);
        }
        let links = self.objects.entry(address).or_default();
        links.found += 1;
        links.users += u64::from(is_user);
        if links.found > 1 {
            return;
        }
        match self.limits.objects {
            limit if self.objects.len() as u64 > limit => {
                let details = format_args!("this object is past the limit of {limit} (Limits::objects)");
                self.give_up::<()>(Code::OverLimit, address, details);
            }
            _ => self.waiting.push_back(address),
        }
    }

    /// Compares a stored count of links or users with what was found, of which `users` use a datatype.
    fn compare_links(&mut self, stored: u32, found: u64, users: u64, at: Address, what: &str) {
        let code = match u64::from(stored).cmp(&found) {
            std::cmp::Ordering::Less if u64::from(stored) >= found - users => Code::UncountedUsers,
            std::cmp::Ordering::Less => Code::LinkCountLow,
            std::cmp::Ordering::Greater if self.map.is_complete => Code::LinkCountHigh,
            _ => return,
        };
        self.note(code, at, format_args!("{what} is {stored}, and {found} were found"));
    }
}
