//! The global heap object that lists a virtual dataset's mappings. Specification: III.F.

use super::selection::Region;
use super::{Bounds, Decoder, Encoder, Seal, Sizes};
use crate::{Result, limits};

const EARLIER_FILE: u8 = 1;
const EARLIER_DATASET: u8 = 2;
const SAME_FILE: u8 = 4;

/// A mapping can repeat an earlier one's name, however long, in a few bytes.
const MAX_REPEATED_NAME_BYTES: usize = 256 << 20;

/// Says that the elements of `target` in a virtual dataset are those of `source` in another dataset.
#[derive(Clone, Debug)]
pub(crate) struct Mapping {
    /// `.` is the virtual dataset's own file. In both names `%b` is a block's number, and `%%` is `%`.
    pub file: Vec<u8>,
    pub dataset: Vec<u8>,
    pub source: Region,
    pub target: Region,
}

pub(crate) fn decode(mut image: Vec<u8>, sizes: Sizes) -> Result<Vec<Mapping>> {
    Seal::Last.verify(&mut image)?;
    let mut fields = Decoder::new(&image);
    let version = fields.version(0..=1)?;
    let mut mappings: Vec<Mapping> = Vec::new();
    let mut name_bytes = 0;
    for _ in 0..fields.length(sizes)? {
        let flags = if version == 1 { fields.u8()? } else { 0 };
        let mut name = |earlier: u8, of: fn(&Mapping) -> &Vec<u8>| {
            if flags & earlier == 0 {
                return fields.c_string().map(<[u8]>::to_vec);
            }
            let index = fields.length(sizes)?;
            let mapping = usize::try_from(index).ok().and_then(|index| mappings.get(index));
            mapping.map(of).cloned().ok_or_else(|| corrupt!("a mapping takes its name from a later one"))
        };
        let file = if flags & SAME_FILE != 0 { b".".to_vec() } else { name(EARLIER_FILE, |it| &it.file)? };
        let dataset = name(EARLIER_DATASET, |it| &it.dataset)?;
        name_bytes += file.len() + dataset.len();
        limits::check_memory(name_bytes as u64, 1)?;
        if name_bytes > image.len() + MAX_REPEATED_NAME_BYTES {
            return Err(over_limit!("the mappings repeat more than 256 MiB of names"));
        }
        let (source, target) = (Region::decode(&mut fields)?, Region::decode(&mut fields)?);
        mappings.push(Mapping { file, dataset, source, target });
    }
    Ok(mappings)
}

pub(crate) fn encode(mappings: &[Mapping], sizes: Sizes, bounds: Bounds) -> Result<Vec<u8>> {
    let mut out = vec![0];
    out.length(mappings.len() as u64, sizes);
    for mapping in mappings {
        out.bytes(&mapping.file).u8(0).bytes(&mapping.dataset).u8(0);
        mapping.source.encode(bounds, &mut out)?;
        mapping.target.encode(bounds, &mut out)?;
    }
    Seal::Last.apply(out.zeros(4));
    Ok(out)
}
