//! Rescuing what a damaged file still holds.
//!
//! It follows all that the root leads to, scans the other bytes for structures, and adopts those whose place it can
//! prove. Freed space is full of outdated structures, so a lost one is never replaced by one that looks like it:
//! only its children are looked for. The result is a view of the file with new headers and indexes laid over it.

mod adopt_chunks;
mod arrays;
mod boxes;
mod btree1;
mod btree2;
mod dataset;
mod dense;
mod header;
mod heaps;
mod objects;
mod origin;
mod reader;
mod rebuild;
mod reuse;
mod scan;
mod symbols;
mod verify;
mod view;

use std::collections::HashMap;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use h5glass_vfd::{Access, Driver, Lock, Prefetch, Sec2, Url};

use self::objects::Rescue;
use self::origin::Origin;
use self::reader::Reader;
use super::Inspector;
use crate::open::open_url;
use crate::{LocationToken, Result};

/// What [`salvage`] has rescued. [`open`](Self::open) gives it as a file.
#[derive(Debug)]
pub struct Salvage {
    pub(crate) view: Arc<dyn Driver>,
    pub(crate) path: PathBuf,
    findings: Vec<String>,
    losses: HashMap<u64, Loss>,
}

/// What happened to one object.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Loss {
    /// In words.
    pub notes: Vec<String>,
    /// The boxes of a dataset, with a range for each axis, that read as the fill value and may have held others.
    pub missing: Vec<Vec<Range<u64>>>,
}

impl Salvage {
    /// What is wrong with the file as a whole, in words.
    pub fn findings(&self) -> &[String] {
        &self.findings
    }

    /// What happened to an object of the rescued file, if anything did.
    pub fn loss(&self, object: LocationToken) -> Option<&Loss> {
        self.losses.get(&object.address())
    }
}

/// Rescues what a damaged file still holds, and changes nothing in it. Objects without a path are in `/lost+found`.
///
/// `progress` is told how many bytes have been read, and the file's length. Memory grows with the number of objects
/// and chunks. Variable-length data is not checked: reading fails for an element whose heap is lost.
///
/// # Errors
///
/// The file cannot be read, a writer has locked it, or nothing in it looks like HDF5.
///
/// ```
/// # let dir = tempfile::tempdir()?;
/// # let path = dir.path().join("cut.h5");
/// let file = h5glass::File::create(&path)?;
/// let start = file.new_dataset_builder().with_data(&[7_u8; 9000]).create("counts")?.offset().unwrap();
/// file.close()?;
/// std::fs::File::options().write(true).open(&path)?.set_len(start + 8000)?;
///
/// let salvage = h5glass::inspect::salvage(&path, |_, _| {})?;
/// let counts = salvage.open()?.dataset("counts")?;
/// assert_eq!(salvage.loss(counts.token()).unwrap().missing[0][0], 8000..9000);
/// assert_eq!(counts.read_raw::<u8>()?[7999..8001], [7, 0]);
/// # Ok::<(), h5glass::Error>(())
/// ```
pub fn salvage(path: impl AsRef<Path>, mut progress: impl FnMut(u64, u64)) -> Result<Salvage> {
    let path = path.as_ref();
    rescue(path, &mut progress).map_err(|error| error.within(Url::shown(path).display()))
}

fn rescue(path: &Path, progress: &mut dyn FnMut(u64, u64)) -> Result<Salvage> {
    let driver: Arc<dyn Driver> = match Url::parse(path) {
        Some(url) => Arc::new(Prefetch::new(open_url(&url, &[])?)),
        None => Arc::new(Sec2::open(path, Access::ReadOnly)?),
    };
    if driver.lock(Lock::Shared).is_err_and(|error| error.kind() == std::io::ErrorKind::WouldBlock) {
        return Err(failure!(File, FileOpen, "a writer has locked the file"));
    }
    let origin = Origin::of(driver.clone())?;
    let mut rescue = Rescue::new(Reader::new(&origin.store, progress), &origin);
    // The map also follows what a rescue has no need of. Whatever erased such a structure may have taken values too.
    for address in Inspector::default().map_driver(driver).map(|map| map.unreadable).unwrap_or_default() {
        rescue.reader.lost::<()>(address);
    }
    rescue.find_objects();
    rescue.mend_global_heaps();
    if rescue.reader.has_found_erased_bytes() {
        // What was read before that was known may have been cut into.
        rescue = Rescue::new(rescue.reader.start_again(), &origin);
        rescue.find_objects();
        rescue.mend_global_heaps();
    }
    rescue.verify_values();
    let (patches, losses, findings) = rescue.rebuild()?;
    Ok(Salvage {
        view: Arc::new(patches.over_store(origin.store)),
        path: Url::shown(path).into(),
        findings,
        losses,
    })
}
