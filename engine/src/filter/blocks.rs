//! What the filters that cut a chunk into separately compressed blocks have in common.

use super::codec::to_param;
use crate::Result;

/// Appends what `write` does, after its length.
pub(super) fn with_len_prefix(
    to_bytes: fn(u32) -> [u8; 4],
    out: &mut Vec<u8>,
    write: impl FnOnce(&mut Vec<u8>) -> Result<()>,
) -> Result<()> {
    out.extend([0; 4]);
    let start = out.len();
    write(out)?;
    let prefix = to_bytes(to_param(out.len() - start, "a block's size")?);
    out[start - 4..start].copy_from_slice(&prefix);
    Ok(())
}

/// Appends `block` compressed if that is shorter, and otherwise as it is. Readers tell by the length.
pub(super) fn or_stored(
    block: &[u8],
    out: &mut Vec<u8>,
    compress: impl FnOnce(&[u8], &mut Vec<u8>) -> Result<()>,
) -> Result<()> {
    let start = out.len();
    compress(block, out)?;
    if out.len() - start >= block.len() {
        out.truncate(start);
        out.extend_from_slice(block);
    }
    Ok(())
}

/// Checks that `decompress` appends `len` bytes.
pub(super) fn exactly(
    len: usize,
    out: &mut Vec<u8>,
    decompress: impl FnOnce(&mut Vec<u8>) -> Result<()>,
) -> Result<()> {
    let start = out.len();
    decompress(out)?;
    match out.len() - start {
        found if found == len => Ok(()),
        found => Err(corrupt!("a block holds {found} bytes in place of {len}")),
    }
}
