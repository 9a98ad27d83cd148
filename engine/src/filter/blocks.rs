//! What the filters that cut a chunk into separately compressed blocks have in common.

use super::codec::to_param;
use super::spread::spread;
use crate::Result;
use crate::format::Decoder;

/// Takes the next block, which follows its length.
fn next_block<'a>(stream: &mut Decoder<'a>) -> Result<&'a [u8]> {
    let len = u32::from_be_bytes(stream.array()?);
    stream.take(len as usize)
}

/// Has `decode` append each block that [`next_block`] finds in `stored`, given its decoded length and a state of the
/// thread's. Returns what follows them.
pub(super) fn decode_blocks<'a, State: Default>(
    stored: &'a [u8],
    (len, block_len): (usize, usize),
    out: &mut Vec<u8>,
    decode: impl Fn(&[u8], usize, &mut State, &mut Vec<u8>) -> Result<()> + Sync,
) -> Result<Decoder<'a>> {
    if block_len == 0 {
        return Err(corrupt!("its blocks have no size"));
    }
    let after = |bytes: usize| {
        let mut stream = Decoder::new(stored);
        (0..bytes.div_ceil(block_len)).try_for_each(|_| next_block(&mut stream).map(drop)).map(|()| stream)
    };
    let rest = after(len)?;
    spread(len, block_len, out, |range, out| {
        let (mut stream, mut state) = (after(range.start)?, State::default());
        range.step_by(block_len).try_for_each(|start| {
            decode(next_block(&mut stream)?, block_len.min(len - start), &mut state, out)
        })
    })?;
    Ok(rest)
}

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
