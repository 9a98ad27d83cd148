//! One mapping of a virtual dataset, from the user's wish to the checked regions.

use super::VirtualMapping;
use crate::format::Region;
use crate::plist::common::check_no_nul;
use crate::{Dataspace, Extents, Result, Selection};

/// A mapping whose selections have been resolved against its shapes.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Source {
    pub file: Vec<u8>,
    pub dataset: Vec<u8>,
    pub from: (Extents, Region),
    pub to: (Extents, Region),
}

/// One mapping of a virtual dataset, with any selections and any names.
#[derive(Clone, Debug)]
pub struct VirtualSource {
    /// The source's file, or `.` for the same file.
    pub file: Vec<u8>,
    /// The source's path in that file.
    pub dataset: Vec<u8>,
    /// The elements that are taken.
    pub from: Dataspace,
    /// Where they appear.
    pub to: Dataspace,
}

/// A mapping as a builder holds it. Errors wait for `finish`.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Mapping {
    Wished(Box<VirtualMapping>),
    Resolved(Box<Source>),
}

impl Source {
    pub fn new(
        file: impl Into<Vec<u8>>,
        dataset: impl Into<Vec<u8>>,
        from: &Dataspace,
        to: &Dataspace,
    ) -> Self {
        let parts = |space: &Dataspace| (space.shape_ref().clone(), space.region().clone());
        Self { file: file.into(), dataset: dataset.into(), from: parts(from), to: parts(to) }
    }

    pub fn to_spaces(&self) -> VirtualSource {
        let [from, to] =
            [&self.from, &self.to].map(|(extents, region)| Dataspace::new(extents.clone(), region.clone()));
        VirtualSource { file: self.file.clone(), dataset: self.dataset.clone(), from, to }
    }

    fn check(&self) -> Result<()> {
        check_no_nul(&self.file, "the source file")?;
        check_no_nul(&self.dataset, "the source dataset")?;
        if [&self.from.1, &self.to.1].iter().any(|region| matches!(region, Region::Points { .. })) {
            return Err(unsupported!("HDF5 cannot map points in a virtual dataset"));
        }
        Ok(())
    }
}

impl Mapping {
    pub fn resolve(&mut self) -> Result<()> {
        if let Self::Wished(wish) = self {
            let from = Dataspace::try_new(&wish.src_extents)?.select(&wish.src_selection)?;
            let to = Dataspace::try_new(&wish.vds_extents)?.select(&wish.vds_selection)?;
            let (taken, placed) = (from.selection_size(), to.selection_size());
            if taken != placed {
                return Err(invalid!(
                    "{taken} elements of {} cannot be mapped to {placed}",
                    wish.src_dataset
                ));
            }
            *self =
                Self::Resolved(Box::new(Source::new(&*wish.src_filename, &*wish.src_dataset, &from, &to)));
        }
        self.source().map_or(Ok(()), Source::check)
    }

    /// Every mapping of a finished list has one.
    pub fn source(&self) -> Option<&Source> {
        match self {
            Self::Wished(_) => None,
            Self::Resolved(source) => Some(source),
        }
    }

    pub fn to_public(&self) -> Result<VirtualMapping> {
        Ok(match self {
            Self::Wished(wish) => VirtualMapping::clone(wish),
            Self::Resolved(source) => VirtualMapping::new(
                String::from_utf8_lossy(&source.file),
                String::from_utf8_lossy(&source.dataset),
                &source.from.0,
                Selection::from_region(&source.from.1)?,
                &source.to.0,
                Selection::from_region(&source.to.1)?,
            ),
        })
    }
}
