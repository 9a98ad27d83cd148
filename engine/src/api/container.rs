//! What datasets and attributes have in common: a type, a shape and elements.

use std::sync::Arc;

use super::content::Content;
use super::site::Role;
use super::translate;
use crate::data::Memory;
use crate::data::convert::ReadPlan;
use crate::format::{Axis, Region, Space, Type};
use crate::selection::{Resolved, index};
use crate::{ByteReader, Conversion, Dataspace, Datatype, Ix, Location, Reader, Result, Selection, Writer};

/// A dataset or an attribute. Both dereference to this.
#[derive(Clone)]
pub struct Container(pub(crate) Location);

/// The elements that one transfer touches.
pub(super) struct Wanted {
    pub selected: Resolved,
    pub count: usize,
}

impl Wanted {
    pub const NOTHING: Self = Self { selected: Resolved::NOTHING, count: 0 };
}

impl std::ops::Deref for Wanted {
    type Target = Resolved;

    fn deref(&self) -> &Resolved {
        &self.selected
    }
}

impl Container {
    /// A reader that can be given a limit on conversions.
    pub fn as_reader(&self) -> Reader<'_> {
        Reader::new(self)
    }

    /// A writer that can be given a limit on conversions.
    pub fn as_writer(&self) -> Writer<'_> {
        Writer::new(self)
    }

    /// A dataset of bytes as a stream.
    pub fn as_byte_reader(&self) -> Result<ByteReader> {
        ByteReader::new(self)
    }

    /// The type of the elements.
    pub fn dtype(&self) -> Result<Datatype> {
        self.call("dtype", || {
            let committed = match &self.site().role {
                Role::Attribute(attribute) => attribute.committed,
                _ => self.node().dataset()?.committed,
            };
            self.datatype_from(self.stored_type(), committed)
        })
    }

    /// The shape as it is now, with everything selected.
    pub fn space(&self) -> Result<Dataspace> {
        Ok(Dataspace::new(translate::extents(&self.checked_space()?), Region::All))
    }

    #[doc(hidden)]
    pub fn get_shape(&self) -> Result<Vec<Ix>> {
        Ok(self.checked_space()?.dims.into_iter().map(index).collect())
    }

    /// The size of each axis. There are none for a scalar, a null dataspace or after an error.
    pub fn shape(&self) -> Vec<Ix> {
        self.get_shape().unwrap_or_default()
    }

    /// The number of axes.
    pub fn ndim(&self) -> usize {
        self.call("space", || self.with_agreed_space(|space| Ok(space.dims.len()))).unwrap_or(0)
    }

    /// The product of [`shape`](Self::shape). As in hdf5-metno that is 1 for a null dataspace, whose
    /// [`space`](Self::space) has the size 0.
    pub fn size(&self) -> usize {
        self.shape().into_iter().fold(1, usize::saturating_mul)
    }

    /// How many elements an [untyped transfer](crate::Reader::read_untyped) of everything has.
    pub fn element_count(&self) -> Result<usize> {
        self.call("space", || self.with_agreed_space(|space| Ok(index(space.count()))))
    }

    #[inline]
    pub(super) fn with_agreed_space<R>(&self, read: impl FnOnce(&Space) -> Result<R>) -> Result<R> {
        match &self.site().role {
            Role::Attribute(attribute) => read(&attribute.space),
            _ => self.node().dataset()?.with_agreed_space(read),
        }
    }

    /// Whether there is one element and no axis.
    pub fn is_scalar(&self) -> bool {
        self.checked_space().is_ok_and(|space| !space.null && space.dims.is_empty())
    }

    /// The bytes that the elements take in the file, apart from variable-length data.
    pub fn storage_size(&self) -> u64 {
        let size = self.call("storage_size", || match &self.site().role {
            Role::Attribute(attribute) => attribute.space.byte_len(attribute.ty.size),
            _ => self.node().dataset_to_walk()?.storage_size(),
        });
        size.unwrap_or(0)
    }

    fn checked_space(&self) -> Result<Space> {
        self.call("space", || self.current_space())
    }

    fn current_space(&self) -> Result<Space> {
        match &self.site().role {
            Role::Attribute(attribute) => Ok(attribute.space.clone()),
            _ => self.node().dataset()?.tell_space(),
        }
    }

    /// The bytes that an element takes in the file, not counting the variable-length data that it points at.
    pub fn stored_element_size(&self) -> usize {
        self.stored_type().size
    }

    pub(super) fn stored_type(&self) -> &Arc<Type> {
        match &self.site().role {
            Role::Attribute(attribute) => &attribute.ty,
            Role::Dataset { ty, .. } => ty,
            Role::File | Role::Object => unreachable!("a container is only made from a dataset or attribute"),
        }
    }

    /// Whether the file has the elements in just the form that `datatype` has in memory.
    pub fn stores_as(&self, datatype: &Datatype) -> bool {
        **self.stored_type() == *datatype.definition() && !datatype.definition().has_addresses()
    }

    /// The type of the elements, without opening it where it is committed.
    pub fn plain_dtype(&self) -> Datatype {
        Datatype::new(Arc::clone(self.stored_type()))
    }

    /// Resolves a selection, or everything, against the current shape. The result must have `rank` axes.
    /// `out` is [`Wanted::NOTHING`].
    pub(super) fn want(
        &self,
        selection: Option<&Selection>,
        rank: Option<usize>,
        out: &mut Wanted,
    ) -> Result<()> {
        match &self.site().role {
            Role::Attribute(attribute) => self.want_in(&attribute.space, selection, rank, out),
            _ => {
                let end_of = |axis| selection?.end_along(axis);
                self.node().dataset()?.with_space(end_of, |space| self.want_in(space, selection, rank, out))
            }
        }
    }

    #[inline]
    pub(super) fn want_in(
        &self,
        space: &Space,
        selection: Option<&Selection>,
        rank: Option<usize>,
        out: &mut Wanted,
    ) -> Result<()> {
        selection.unwrap_or(&Selection::All).resolve_into(&space.dims, &mut out.selected)?;
        let Resolved { region, shape } = &mut out.selected;
        if !matches!(region, Region::All) && matches!(self.site().role, Role::Attribute(_)) {
            return Err(rejected!("an attribute is read and written whole, not by slices"));
        }
        if let Some(rank) = rank.filter(|&rank| rank != shape.len()) {
            return Err(rejected!(
                "ndim mismatch: expected {rank}, got {} (the shape is {shape:?})",
                shape.len()
            ));
        }
        if space.null || shape.contains(&0) {
            *region = Region::None;
            return Ok(());
        }
        // A size that had no index of its own became the largest.
        let count = shape
            .iter()
            .try_fold(1_usize, |count, &size| count.checked_mul(size))
            .filter(|&it| it < usize::MAX);
        out.count = count.ok_or_else(|| over_limit!("there is no memory for elements of shape {shape:?}"))?;
        // Another thread may grow the dataset before the transfer starts, so "all" is pinned to this shape.
        if matches!(region, Region::All) && !space.dims.iter().eq(&space.max) {
            *region = Region::Regular(space.dims.iter().map(|&size| Axis::run(0, size)).collect());
        }
        Ok(())
    }

    /// Writes as the only writer, or as one of ranks that all write the same.
    #[inline]
    pub(super) fn write_alike(&self, content: &Content, limit: Conversion, region: &Region) -> Result<()> {
        content.as_source(self.stored_type(), limit, |source, memory| match &self.site().role {
            Role::Attribute(attribute) => self.node().write_attribute(attribute, source),
            _ => self.node().dataset()?.write(region, source, memory),
        })
    }

    /// # Safety
    /// `plan` reads the stored type, and `memory` has room for the wanted number of its elements.
    pub(super) unsafe fn read_into(&self, wanted: &Wanted, plan: &ReadPlan, memory: Memory) -> Result<()> {
        // SAFETY: the caller's promise.
        unsafe {
            match &self.site().role {
                Role::Attribute(it) => self.node().read_attribute(it, plan, memory),
                _ => self.node().dataset()?.read(&wanted.region, plan, memory),
            }
        }
    }
}
