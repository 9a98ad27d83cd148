//! Running a dataset's filters in order.

use std::borrow::Cow;
use std::fmt;
use std::sync::Arc;

use smallvec::SmallVec;

use super::buffer::{recycle, reserve, spare};
use super::registry::{Found, describe, unavailable};
use super::{ChunkInfo, Codec, CodecSource, Decoded, Encoded, Registry};
use crate::format::datatype::Type;
use crate::format::pipeline::{MAX_STAGES, Stage};
use crate::{Result, limits};

const COMPRESSORS: [u16; 8] = [1, 307, 32000, 32001, 32004, 32008, 32015, 32026];
/// Deflate and bzip2.
const SLOW_TO_ENCODE: [u16; 2] = [1, 307];
const SHUFFLE_AND_CHECKSUM: [u16; 2] = [2, 3];

/// Fits `stages` to a new dataset: the user's or another dataset's parameters in, those to store out.
///
/// `fill` is the fill value as stored; `None` stands for zeros.
pub(crate) fn prepare(
    stages: &mut [Stage],
    registry: &Registry,
    ty: &Type,
    chunk: &[u64],
    fill: Option<&[u8]>,
) -> Result<()> {
    for stage in stages {
        let Some(codec) = registry.find(stage.id) else {
            if stage.optional {
                continue;
            }
            return Err(unavailable(stage));
        };
        let name = describe(stage, Some(&*codec));
        if !codec.can_encode() {
            return Err(unsupported!("{name} can be read but not written"));
        }
        let info = ChunkInfo { ty, shape: chunk, fill, params_are_stored: !stage.name.is_empty() };
        let applies = codec.set_local(&mut stage.params, &info).map_err(|error| error.within(&name))?;
        if !applies && !stage.optional {
            return Err(invalid!("{name} cannot be applied to chunks of this datatype and shape"));
        }
        stage.name = codec.name().into();
    }
    Ok(())
}

/// A dataset's filters, ready to run on any thread.
#[derive(Clone)]
pub(crate) struct Chain {
    links: Vec<(Stage, Option<Found>)>,
    /// Where to find a filter for the chunks that an incomplete built-in one cannot read.
    sources: Vec<Arc<dyn CodecSource>>,
}

/// Puts `next` in the place of `data`, whose buffer is kept for later.
fn advance(data: &mut Cow<'_, [u8]>, next: Vec<u8>) {
    if let Cow::Owned(used) = std::mem::replace(data, Cow::Owned(next)) {
        recycle(used);
    }
}

impl Chain {
    /// An unknown filter is no error until a chunk needs it.
    pub fn new(stages: &[Stage], registry: &Registry) -> Self {
        let link = |stage: &Stage| (stage.clone(), registry.find_for(stage));
        Self { links: stages.iter().take(MAX_STAGES).map(link).collect(), sources: registry.sources.clone() }
    }

    /// Whether its filters are known to keep every bit and to take any bytes.
    pub fn is_lossless(&self) -> bool {
        self.links.iter().all(|(stage, codec)| {
            matches!(codec, Some(Found::BuiltIn(_)))
                && (COMPRESSORS.contains(&stage.id) || SHUFFLE_AND_CHECKSUM.contains(&stage.id))
        })
    }

    /// Whether it is lossless and compresses.
    pub fn only_compresses(&self) -> bool {
        self.is_lossless() && self.links.iter().any(|(stage, _)| COMPRESSORS.contains(&stage.id))
    }

    pub fn encodes_slowly(&self) -> bool {
        self.links.iter().any(|(stage, _)| SLOW_TO_ENCODE.contains(&stage.id))
    }

    /// Whether decoding ends with joining the byte planes of elements of `size` bytes. A caller that sets the lowest
    /// bit of `mask` gets the planes.
    pub fn ends_in_planes(&self, mask: u32, size: usize) -> bool {
        let is_shuffle = |stage: &Stage| stage.id == 2 && stage.params == [size as u32];
        matches!(self.links.first(), Some((stage, Some(Found::BuiltIn(_)))) if is_shuffle(stage))
            && mask & 1 == 0
            && size > 1
    }

    /// Undoes the filters whose bit in `mask` is clear, and returns exactly `decoded_len` bytes.
    pub fn decode(&self, stored: Vec<u8>, mask: u32, decoded_len: usize) -> Result<Vec<u8>> {
        self.decode_any(Cow::Owned(stored), mask, decoded_len).map(Cow::into_owned)
    }

    /// Like [`decode`](Self::decode), for bytes that may be borrowed.
    pub fn decode_any<'a>(
        &self,
        mut data: Cow<'a, [u8]>,
        mask: u32,
        decoded_len: usize,
    ) -> Result<Cow<'a, [u8]>> {
        let mut steps = SmallVec::<[_; 4]>::new();
        limits::check_decoded(decoded_len as u64)?;
        let (mut limit, mut widest) = (decoded_len, 0);
        for (_, (stage, codec)) in self.links.iter().enumerate().filter(|(index, _)| mask >> index & 1 == 0) {
            let codec = codec.as_ref().ok_or_else(|| unavailable(stage))?;
            steps.push((stage, codec, limit));
            // Each filter's allowance would compound, and 32 of them could unfold a few bytes into terabytes.
            widest = codec.max_encoded_len(&stage.params, decoded_len).max(widest);
            limit = codec.max_encoded_len(&stage.params, limit).min(widest.saturating_mul(2));
        }
        for (stage, codec, limit) in steps.into_iter().rev() {
            let mut out = spare(limit);
            let decoded = codec.decode(&stage.params, &data, limit, &mut out).or_else(|error| {
                out.clear();
                let other =
                    self.stand_in(codec).and_then(|it| it.decode(&stage.params, &data, limit, &mut out).ok());
                other.ok_or_else(|| error.within(describe(stage, Some(&**codec))))
            });
            match decoded? {
                Decoded::Output => advance(&mut data, out),
                Decoded::Input(len) => {
                    recycle(out);
                    match &mut data {
                        Cow::Borrowed(bytes) => *bytes = &bytes[..len.min(bytes.len())],
                        Cow::Owned(bytes) => bytes.truncate(len),
                    }
                }
            }
        }
        if data.len() != decoded_len {
            return Err(corrupt!("it decodes to {} bytes in place of {decoded_len}", data.len()));
        }
        Ok(data)
    }

    fn stand_in(&self, codec: &Found) -> Option<Arc<dyn Codec>> {
        let Found::BuiltIn(codec) = codec else { return None };
        self.sources.iter().filter(|_| !codec.is_complete()).find_map(|source| source.find(codec.id()))
    }

    /// Applies the filters. The mask has a bit set for each optional one that was skipped.
    pub fn encode(&self, raw: &[u8]) -> Result<(Vec<u8>, u32)> {
        let mut data = Cow::Borrowed(raw);
        let mut mask = 0;
        for (index, (stage, codec)) in self.links.iter().enumerate() {
            let mut out = spare(data.len());
            let encoded = match codec.as_deref() {
                None => Err(unavailable(stage)),
                Some(codec) if !codec.can_encode() => {
                    Err(unsupported!("{} can be read but not written", describe(stage, Some(codec))))
                }
                Some(codec) => {
                    let encoded = codec.encode(&stage.params, &data, &mut out);
                    encoded.map_err(|error| error.within(describe(stage, Some(codec))))
                }
            };
            match encoded {
                Ok(Encoded::OutputIfShorter) if stage.optional && out.len() >= data.len() => {
                    mask |= 1 << index;
                    recycle(out);
                }
                Ok(Encoded::Output | Encoded::OutputIfShorter) => advance(&mut data, out),
                Ok(Encoded::InputThenOutput) => {
                    append(&mut data, &out)?;
                    recycle(out);
                }
                Err(error) if stage.optional => {
                    tracing::debug!(%error, "a chunk skips an optional filter");
                    mask |= 1 << index;
                }
                Err(error) => return Err(error),
            }
        }
        Ok((data.into_owned(), mask))
    }
}

fn append(data: &mut Cow<'_, [u8]>, suffix: &[u8]) -> Result<()> {
    if suffix.is_empty() {
        return Ok(());
    }
    if let Cow::Borrowed(bytes) = *data {
        let mut copy = spare(bytes.len() + suffix.len());
        reserve(&mut copy, bytes.len() + suffix.len())?;
        copy.extend_from_slice(bytes);
        *data = Cow::Owned(copy);
    }
    reserve(data.to_mut(), suffix.len())?;
    data.to_mut().extend_from_slice(suffix);
    Ok(())
}

impl fmt::Debug for Chain {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.links.iter().map(|(stage, _)| stage)).finish()
    }
}
