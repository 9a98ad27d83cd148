//! The filter pipeline message. Specification: IV.A.2.l.

use super::{Bounds, Decoder, Encoder, Release};
use crate::Result;

/// A chunk's filter mask has one bit for each.
pub(crate) const MAX_STAGES: usize = 32;

/// Filters below this id are libhdf5's own, and version 2 stores no name for them.
const FIRST_NAMED_ID: u16 = 256;

/// One filter of a pipeline, as stored.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Stage {
    pub id: u16,
    /// A chunk that an optional filter fails on is stored without it.
    pub optional: bool,
    pub name: Vec<u8>,
    pub params: Vec<u32>,
}

pub(crate) fn decode(body: &[u8]) -> Result<Vec<Stage>> {
    let mut fields = Decoder::new(body);
    let (version, count) = (fields.version(1..=2)?, usize::from(fields.u8()?));
    if count > MAX_STAGES {
        return Err(corrupt!("a pipeline of {count} filters is impossible"));
    }
    fields.take(if version == 1 { 6 } else { 0 })?;
    let mut stage = || {
        let id = fields.u16()?;
        let name_len = if version == 1 || id >= FIRST_NAMED_ID { fields.u16()? } else { 0 };
        let (optional, count) = (fields.u16()? & 1 != 0, fields.u16()?);
        let name = fields.take(name_len.into())?.iter().copied().take_while(|&byte| byte != 0).collect();
        let params = (0..count).map(|_| fields.u32()).collect::<Result<_>>()?;
        fields.take(if version == 1 && count % 2 == 1 { 4 } else { 0 })?;
        Ok(Stage { id, optional, name, params })
    };
    (0..count).map(|_| stage()).collect()
}

pub(crate) fn encode(stages: &[Stage], bounds: Bounds) -> Result<Vec<u8>> {
    if stages.len() > MAX_STAGES {
        return Err(invalid!("{} filters are more than the {MAX_STAGES} that HDF5 allows", stages.len()));
    }
    let padded = bounds.low < Release::V18;
    let mut out = vec![if padded { 1 } else { 2 }, stages.len() as u8];
    out.zeros(if padded { 6 } else { 0 });
    for stage in stages {
        let named = padded || stage.id >= FIRST_NAMED_ID;
        let mut name =
            if named && !stage.name.is_empty() { [&stage.name[..], b"\0"].concat() } else { vec![] };
        name.resize(name.len().next_multiple_of(if padded { 8 } else { 1 }), 0);
        out.u16(stage.id);
        if named {
            out.u16(name.len() as u16);
        }
        out.u16(stage.optional.into()).u16(stage.params.len() as u16).bytes(&name);
        for &param in &stage.params {
            out.u32(param);
        }
        out.zeros(if padded { stage.params.len() % 2 * 4 } else { 0 });
    }
    if out.len() > 0xfff8 {
        return Err(invalid!("the filters' names and parameters take more than 64 KiB"));
    }
    Ok(out)
}
