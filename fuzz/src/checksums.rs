//! Making a file's checksums right.

use std::fs::File;
use std::io::{Read, Seek, SeekFrom, Write};
use std::path::Path;

use h5glass::Result;
use h5glass::inspect::{self, Checksum, Kind, Map};

/// Structures that overlap can undo each other's repair for ever.
const MAX_PASSES: usize = 4;

/// Makes every checksum right that a reader would meet, and returns how many were wrong.
///
/// Those are the checksums of metadata, of virtual datasets' mappings, and of chunks whose last filter is
/// Fletcher-32. One that another filter has compressed stays as it is. Nothing else changes.
///
/// Fails if `file` has no HDF5 signature.
///
/// ```
/// # let dir = tempfile::tempdir()?;
/// # let path = dir.path().join("new.h5");
/// h5glass::File::with_options().with_fapl(|list| list.libver_latest()).create(&path)?.close()?;
/// let good = std::fs::read(&path)?;
/// let mut file = good.clone();
/// file[47] ^= 1; // The superblock ends with its checksum.
/// assert_eq!(h5glass_fuzz::fix_checksums(&mut file)?, 1);
/// assert_eq!(file, good);
/// # Ok::<(), h5glass::Error>(())
/// ```
pub fn fix_checksums(file: &mut [u8]) -> Result<usize> {
    fix(file).map(|(count, _)| count)
}

/// Like [`fix_checksums`], for a file on disk, which it changes in place and never loads whole.
pub fn fix_checksums_at(path: impl AsRef<Path>) -> Result<usize> {
    let path = path.as_ref();
    fix(&mut OnDisk(path, File::options().read(true).write(true).open(path)?)).map(|(count, _)| count)
}

pub(crate) trait Repairable {
    fn map(&self) -> Result<Map>;

    /// Says whether the checksum was wrong.
    fn repair(&mut self, checksum: &Checksum) -> Result<bool>;
}

impl Repairable for [u8] {
    fn map(&self) -> Result<Map> {
        inspect::map_bytes(self)
    }

    fn repair(&mut self, checksum: &Checksum) -> Result<bool> {
        let span = checksum.span();
        Ok(self.get_mut(span.start as usize..span.end as usize).is_some_and(|bytes| checksum.repair(bytes)))
    }
}

struct OnDisk<'a>(&'a Path, File);

impl Repairable for OnDisk<'_> {
    fn map(&self) -> Result<Map> {
        inspect::map(self.0)
    }

    fn repair(&mut self, checksum: &Checksum) -> Result<bool> {
        let (span, mut file, mut bytes) = (checksum.span(), &self.1, Vec::new());
        file.seek(SeekFrom::Start(span.start))?;
        file.take(span.end - span.start).read_to_end(&mut bytes)?;
        if !checksum.repair(&mut bytes) {
            return Ok(false);
        }
        file.seek(SeekFrom::Start(checksum.offset()))?;
        file.write_all(&bytes[(checksum.offset() - span.start) as usize..][..4])?;
        Ok(true)
    }
}

/// Returns how many checksums were wrong, and the last map that was made.
pub(crate) fn fix<F: Repairable + ?Sized>(file: &mut F) -> Result<(usize, Map)> {
    let (mut repaired, mut passes) = (Vec::new(), 0);
    loop {
        let (map, before) = (file.map()?, repaired.len());
        // Chunks that overlap could otherwise make this quadratic.
        let mut room = map.file_len().saturating_mul(8);
        for checksum in map.checksums().filter(|checksum| checksum.is_valid() != Some(true)) {
            let Some(left) = room.checked_sub(checksum.span().end - checksum.span().start) else { continue };
            room = left;
            repaired.extend(file.repair(checksum)?.then_some(checksum.offset()));
        }
        // Only there can one checksum cover another.
        let is_nested =
            !map.overlaps().is_empty() || map.regions().iter().any(|it| it.kind() == Kind::CacheImage);
        passes += 1;
        if repaired.len() == before || !is_nested || passes == MAX_PASSES {
            repaired.sort_unstable();
            repaired.dedup();
            return Ok((repaired.len(), map));
        }
    }
}
