//! The built-in filters, on chunks and parameters that come from a file.
//!
//! An input is a byte that chooses the filter, two for the chunk's size, one that counts the parameters, four
//! for each of those, and then the stored chunk.

use h5glass::filters::{Codec, Decoded, Encoded, built_in};

/// Those that do anything. From deflate to Zstandard only the framing is ours.
pub const FILTERS: [u16; 16] =
    [2, 3, 4, 5, 6, 32000, 32001, 32004, 32008, 32026, 1, 305, 307, 32013, 32015, 32020];

/// Those that give back any bytes, whatever their parameters.
const LOSSLESS: [u16; 7] = [1, 2, 3, 32000, 32001, 32004, 32008];

struct Case<'a> {
    codec: &'static dyn Codec,
    limit: usize,
    params: Vec<u32>,
    chunk: &'a [u8],
}

impl<'a> Case<'a> {
    fn parse(input: &'a [u8]) -> Option<Self> {
        let (&[filter, low, high, count], rest) = input.split_first_chunk()?;
        let (params, chunk) = rest.split_at_checked(4 * usize::from(count))?;
        Some(Self {
            codec: built_in(*FILTERS.get(usize::from(filter))?)?,
            limit: u16::from_le_bytes([low, high]).into(),
            params: params.as_chunks().0.iter().copied().map(u32::from_le_bytes).collect(),
            chunk,
        })
    }

    fn decode(&self, stored: &[u8], limit: usize) -> h5glass::Result<Vec<u8>> {
        let mut out = Vec::new();
        if let Decoded::Input(len) = self.codec.decode(&self.params, stored, limit, &mut out)? {
            return Ok(stored[..len].to_vec());
        }
        assert!(
            out.len() <= limit.max(stored.len()),
            "{} made {} bytes for {limit}",
            self.codec.name(),
            out.len()
        );
        Ok(out)
    }
}

/// The input that stands for one call of a decoder, if that fits.
pub(crate) fn input_for(id: u16, params: &[u32], chunk: &[u8], limit: usize) -> Option<Vec<u8>> {
    let mut input = vec![FILTERS.iter().position(|&known| known == id)? as u8];
    input.extend(u16::try_from(limit).ok()?.to_le_bytes());
    input.push(params.len().try_into().ok()?);
    input.extend(params.iter().flat_map(|param| param.to_le_bytes()).chain(chunk.iter().copied()));
    Some(input)
}

/// The filter that an input chooses, if that decodes it.
pub fn decodes(input: &[u8]) -> Option<u16> {
    let case = Case::parse(input)?;
    case.decode(case.chunk, case.limit).ok().map(|_| case.codec.id())
}

/// Decodes a chunk, and encodes it again with the same parameters, as an edit would.
pub fn filter(input: &[u8]) {
    let Some(case) = Case::parse(input) else { return };
    let raw = case.decode(case.chunk, case.limit).unwrap_or_else(|_| case.chunk.to_vec());
    // These encoders are mostly others' work, and slow to start.
    if raw.is_empty() || !case.codec.can_encode() || matches!(case.codec.id(), 307 | 32015 | 32020) {
        return;
    }
    let mut out = Vec::new();
    let stored = match case.codec.encode(&case.params, &raw, &mut out) {
        Ok(Encoded::InputThenOutput) => [&raw[..], &out].concat(),
        Ok(_) => out,
        Err(_) => return,
    };
    let again = case.decode(&stored, raw.len());
    if LOSSLESS.contains(&case.codec.id()) {
        assert!(again.as_ref().is_ok_and(|again| *again == raw), "{}: {:?}", case.codec.name(), again.err());
    }
}
