//! A filter in a list, and the rules for a pipeline of them.

use std::fmt;

use super::{Filter, ScaleOffset, raw};
use crate::Result;
use crate::format::datatype::{Class, Type};
use crate::format::pipeline::{MAX_STAGES, Stage};

/// One filter of a list. One that was read from a file keeps its stored form, so that a copy loses nothing.
#[derive(Clone, PartialEq)]
pub(crate) struct Step {
    pub filter: Filter,
    stored: Option<Stage>,
}

impl fmt::Debug for Step {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.filter.fmt(f)
    }
}

/// A filter as a file lists it.
///
/// ```
/// use h5glass::filters::{Filter, RawFilter};
/// use h5glass::plist::DatasetCreate;
///
/// let list = DatasetCreate::build().chunk(100).raw_filter(RawFilter::mandatory(&Filter::Deflate(4))).finish()?;
/// assert_eq!((list.raw_filters()[0].id, list.raw_filters()[0].is_optional), (1, false));
/// # Ok::<(), h5glass::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct RawFilter {
    /// Its registered number.
    pub id: u16,
    /// Whether a chunk that it fails on is stored without it. Otherwise the write fails.
    pub is_optional: bool,
    /// Empty until a dataset has completed the parameters.
    pub name: Vec<u8>,
    /// libhdf5's `cd_values`.
    pub params: Vec<u32>,
}

impl RawFilter {
    /// A filter that no chunk may skip.
    pub fn mandatory(filter: &Filter) -> Self {
        Self { is_optional: false, ..Step::new(filter.clone()).to_raw() }
    }
}

impl Step {
    pub fn from_raw(RawFilter { id, is_optional, name, params }: RawFilter) -> Self {
        Self::from_stage(&Stage { id, optional: is_optional, name, params })
    }

    pub fn to_raw(&self) -> RawFilter {
        let Stage { id, optional, name, params } = self.to_stage();
        RawFilter { id, is_optional: optional, name, params }
    }

    pub fn new(filter: Filter) -> Self {
        let filter = match filter {
            // Only where nothing is lost: parameters beyond those of the variant must reach the codec.
            Filter::User(id, ref params) => Filter::from_raw(id, params)
                .ok()
                .filter(|known| known.to_raw().1 == *params)
                .unwrap_or(filter),
            known => known,
        };
        Self { filter, stored: None }
    }

    pub fn from_stage(stage: &Stage) -> Self {
        let (id, params) = (stage.id.into(), &stage.params);
        let filter = Filter::from_raw(id, params).unwrap_or_else(|_| Filter::user(id, params));
        Self { filter, stored: Some(stage.clone()) }
    }

    pub fn is_new(&self) -> bool {
        self.stored.is_none()
    }

    pub fn to_stage(&self) -> Stage {
        self.stored.clone().unwrap_or_else(|| {
            let (id, params) = self.filter.to_raw();
            Stage { id: id as u16, optional: id != raw::FLETCHER32, name: Vec::new(), params }
        })
    }

    /// The checks that need neither a type nor a file.
    pub fn check_all(steps: &[Self]) -> Result<()> {
        require!(steps.len() <= MAX_STAGES, "{} filters are more than the {MAX_STAGES} allowed", steps.len());
        for Self { filter, .. } in steps.iter().filter(|step| step.is_new()) {
            let (id, params) = filter.to_raw();
            let rule = match (id, params.as_slice()) {
                (raw::DEFLATE, [] | [(10..), ..]) | (raw::BLOSC, [_, _, _, _, (10..), ..]) => {
                    "a level from 0 to 9"
                }
                (raw::SZIP, &[_, pixels, ..]) if pixels % 2 == 1 || !(2..=32).contains(&pixels) => {
                    "an even number of pixels in a block, from 2 to 32"
                }
                (1..=0xffff, _) => continue,
                _ => "a number from 1 to 65535",
            };
            return Err(invalid!("the filter {filter:?} needs {rule}"));
        }
        Ok(())
    }

    /// Refuses, as hdf5-metno's dataset builder does, pipelines that are legal but almost surely mistakes.
    pub fn check_sense(steps: &[Self], ty: &Type) -> Result<()> {
        let compresses = |id| [raw::DEFLATE, raw::SZIP, raw::LZF, raw::BLOSC, raw::ZFP].contains(&id);
        for (at, Self { filter, .. }) in steps.iter().enumerate().filter(|(_, step)| step.is_new()) {
            for Self { filter: earlier, .. } in &steps[..at] {
                let why = match (earlier.id(), filter.id()) {
                    (first, second) if first == second => "it is the same filter",
                    (first, second) if compresses(first) && compresses(second) => "both compress",
                    (first, raw::SHUFFLE) if compresses(first) => "shuffling helps only before compression",
                    (raw::SCALE_OFFSET, raw::FLETCHER32) => "the checksum would cover altered values",
                    (raw::FLETCHER32, raw::SZIP) => "szip needs whole elements",
                    _ => continue,
                };
                return Err(rejected!("the filter {filter:?} cannot follow {earlier:?}: {why}"));
            }
            match (filter, &ty.class) {
                (
                    Filter::ScaleOffset(ScaleOffset::Integer(_)),
                    Class::Integer { .. } | Class::Enum { .. },
                )
                | (Filter::ScaleOffset(ScaleOffset::FloatDScale(_)), Class::Float(_)) => {}
                (Filter::ScaleOffset(mode), _) => {
                    return Err(rejected!("the scale-offset mode {mode:?} does not apply to {ty}"));
                }
                _ => {}
            }
        }
        Ok(())
    }
}
