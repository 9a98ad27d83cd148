//! The superblock, or what can be worked out in place of it.

use std::sync::Arc;

use h5glass_vfd::Driver;

use super::objects::Rescue;
use super::reader::Reader;
use super::scan::HEADER;
use super::view::Patches;
use crate::Result;
use crate::format::message::{Extent, Message, MessageType};
use crate::format::superblock::{FanOuts, Status, Superblock};
use crate::format::symbol_table::Scratch;
use crate::format::{Address, Sizes, Structure, cache_image, parse};
use crate::store::{Settings, Store, find_superblock};

/// How many structures it takes to tell the widths of addresses and lengths.
const SAMPLE: usize = 64;
/// Where the extension is, if there is one, after a superblock with addresses of 8 bytes.
const USUAL_EXTENSION: Address = Address(48);
/// Old releases left a few bytes after the end of files that they had closed.
const MOST_PADDING: u64 = 16;

pub(super) struct Origin {
    pub store: Box<Store>,
    pub superblock: Superblock,
    pub is_guessed: bool,
    /// The message that leads to the shared messages.
    pub shared_table: Option<Message>,
}

pub(super) fn superblock(base: u64, sizes: Sizes, end: u64) -> Superblock {
    Superblock {
        version: 2,
        sizes,
        status: Status::empty(),
        fan_outs: FanOuts::default(),
        base,
        extension: Address::NONE,
        end,
        driver_info: Address::NONE,
        root: Address::NONE,
        root_scratch: Scratch::Empty,
    }
}

pub(super) fn image_of(structure: &impl Structure, sizes: Sizes) -> Vec<u8> {
    let mut image = Vec::new();
    structure.write_image(sizes, &mut image);
    image
}

impl Origin {
    pub fn of(driver: Arc<dyn Driver>) -> Result<Self> {
        let mut origin = match Self::open(driver.clone(), false) {
            Ok(origin) => origin,
            Err(error) if error.io_kind().is_some() => return Err(error),
            Err(error) => Self::guess(&driver)?.ok_or(error)?,
        };
        origin.read_extension();
        Ok(origin)
    }

    fn open(driver: Arc<dyn Driver>, is_guessed: bool) -> Result<Self> {
        let settings = Settings { ignore_write_flag: true, ..Settings::default() };
        let store = Store::open(driver, settings, Vec::new(), false)?;
        store.end_at_physical_end();
        let superblock = Superblock::clone(&*store.superblock()?);
        Ok(Self { store, superblock, is_guessed, shared_table: None })
    }

    fn assuming(driver: &Arc<dyn Driver>, base: u64, sizes: Sizes) -> Result<Self> {
        let (len, mut patches) = (driver.len()?, Patches::default());
        patches.put(0, image_of(&superblock(base, sizes, 0), sizes));
        Self::open(Arc::new(patches.over_driver(driver.clone(), base, len)), true)
    }

    /// Tries each length of the user block and each width, and takes those under which most pointers lead somewhere.
    fn guess(driver: &Arc<dyn Driver>) -> Result<Option<Self>> {
        let (len, plain, no_progress) =
            (driver.len()?, Self::assuming(driver, 0, Sizes::WIDE)?, &mut |_, _| {});
        let mut reader = Reader::new(&plain.store, no_progress);
        reader.scan(std::slice::from_ref(&(0..len)), SAMPLE);
        let marks = reader.marks.unwrap_or_default();
        let (Some(first), known_base) = (marks.of(HEADER).first(), find_superblock(&**driver, len).ok())
        else {
            return Ok(None);
        };
        let offsets = Vec::from_iter(marks.addresses().map(|address| address.0));
        let bases = [0].into_iter().chain((9..63).map(|bits| 1 << bits)).take_while(|&base| base < first.0);
        let mut best = (0, None);
        for base in bases.filter(|&base| known_base.is_none_or(|known| known == base)) {
            for (offset, length) in
                [(8, 8), (4, 4), (8, 4), (4, 8), (2, 2), (4, 2), (2, 4), (8, 2), (2, 8), (16, 16)]
            {
                let origin = Self::assuming(driver, base, Sizes { offset, length })?;
                let mut rescue = Rescue::new(Reader::new(&origin.store, no_progress), &origin);
                let headers = marks.of(HEADER).iter().take(SAMPLE).map(|at| Address(at.0 - base));
                let score =
                    rescue.score(headers, &offsets.iter().filter_map(|at| at.checked_sub(base)).collect());
                if score > best.0 {
                    best = (score, Some(origin));
                }
            }
        }
        Ok(best.1)
    }

    fn read_extension(&mut self) {
        let (sizes, no_progress) = (self.superblock.sizes, &mut |_, _| {});
        let mut reader = Reader::new(&self.store, no_progress);
        let address = if self.is_guessed { USUAL_EXTENSION } else { self.superblock.extension };
        let Some(header) = reader.header(address) else { return };
        let extent =
            header.find(MessageType::CACHE_IMAGE).and_then(|it| parse(it.body.get(1..)?, (sizes,)).ok());
        if let Some(mut image) = extent.and_then(|Extent { address, len }| reader.read(address, len.0)) {
            // A structure that cannot be put in its place is found to be lost later.
            for (home, bytes) in cache_image::decode(&mut image, sizes).unwrap_or_default() {
                _ = self.store.supersede(home, bytes);
            }
        }
        self.shared_table = header.find(MessageType::SHARED_TABLE).cloned();
        self.store.extend(None, self.shared_table.as_ref().and_then(|it| parse(&it.body, (sizes,)).ok()));
    }

    /// Whether its last writer may not have closed it, so that structures may be of different ages.
    pub fn is_unfinished(&self) -> bool {
        let Superblock { status, end, .. } = self.superblock;
        // A redo record is a whole commit, and releases before 1.8 left other flags in files that they had closed.
        !self.is_guessed
            && !self.store.was_recovered()
            && (status == Status::WRITE
                || self.is_swmr()
                || self.store.end().saturating_sub(end) > MOST_PADDING)
    }

    /// Such a writer uses no freed space again.
    pub fn is_swmr(&self) -> bool {
        self.superblock.version >= 3 && self.superblock.status.contains(Status::SWMR_WRITE)
    }

    pub fn findings(&self) -> Vec<String> {
        let (base, len, end) = (self.store.base(), self.store.end(), self.superblock.end);
        let Sizes { offset, length } = self.superblock.sizes;
        if self.is_guessed {
            return vec![format!(
                "the superblock is lost; the rest suits addresses of {offset} bytes, lengths of {length} and a user block of {base}"
            )];
        }
        let findings = [
            (
                len < end,
                format!(
                    "the file is cut off: it has {} of its {} bytes",
                    base + len,
                    base.saturating_add(end)
                ),
            ),
            (self.store.was_recovered(), "a commit was interrupted, and its redo record completes it".into()),
            (
                self.is_unfinished(),
                "its writer may not have closed it; what that had not flushed may be lost".into(),
            ),
            (
                self.is_unfinished() && len > end,
                format!("{} bytes follow the end that it records", len.saturating_sub(end)),
            ),
        ];
        findings.into_iter().filter_map(|(applies, finding)| applies.then_some(finding)).collect()
    }
}
