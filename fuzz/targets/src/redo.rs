//! Recovery from the redo record at the end of a file.

use h5glass::inspect::lookup3;
use h5glass::{File, OpenMode};

pub(crate) const MAGIC: &[u8] = b"\x89H5GREDO";
pub(crate) const TRAILER_LEN: usize = 28;

/// Gives the record right checksums, since otherwise it is taken for one that was never finished.
fn seal(file: &mut [u8]) -> Option<()> {
    let (before, trailer) = file.split_last_chunk_mut::<TRAILER_LEN>()?;
    let start = usize::try_from(u64::from_le_bytes(*trailer[12..].first_chunk()?)).ok()?;
    let body = before.get(start..).map_or(0, lookup3);
    trailer[20..24].copy_from_slice(&body.to_le_bytes());
    let own = lookup3(&trailer[..24]);
    trailer[24..].copy_from_slice(&own.to_le_bytes());
    Some(())
}

/// A reader lays the record over the file and a writer applies it. Both must see the same.
pub fn redo(input: &[u8]) {
    let mut file = input.to_vec();
    seal(&mut file);
    let names = |file: File| file.member_names().ok();
    let [overlaid, applied] =
        [OpenMode::Read, OpenMode::ReadWrite].map(|mode| crate::open(&file, mode, false).map(names));
    if let (Ok(Some(overlaid)), Ok(Some(applied))) = (overlaid, applied) {
        assert_eq!(overlaid, applied);
    }
}
