//! Transfers whose type and whose selections, in the file and in memory, are all chosen at run time.

use super::container::Wanted;
use super::content::Content;
use super::plans;
use super::site::Role;
use crate::data::{Memory, Placement};
use crate::format::Region;
use crate::selection::index;
use crate::{Container, Dataspace, Datatype, Reader, Result, Writer};

/// Lends the elements that `selected` has of the array at `buffer`, or `count` that lie end to end there.
pub(super) fn with_memory<R>(
    buffer: *const u8,
    size: usize,
    selected: Option<&Dataspace>,
    count: usize,
    transfer: impl FnOnce(Memory) -> Result<R>,
) -> Result<R> {
    let Some(selected) = selected else { return transfer(Memory::dense(buffer, count)) };
    if let in_memory = selected.selection_size()
        && in_memory != count
    {
        return Err(invalid!("{in_memory} elements are selected in memory, and {count} in the file"));
    }
    if matches!(selected.region(), Region::All) {
        return transfer(Memory::dense(buffer, count));
    }
    let space = selected.stored_shape();
    space.byte_len(size)?;
    match Placement::of_selection(selected.region(), &space)? {
        Some(placement) => transfer(Memory::placed(buffer, &placement, size)),
        None => transfer(Memory::dense(buffer, 0)),
    }
}

impl Container {
    /// Like [`want`](Self::want), for the selection of a dataspace. The transfer checks that it is inside the shape.
    pub(super) fn want_selected(&self, selected: Option<&Dataspace>, out: &mut Wanted) -> Result<()> {
        let (count, region) = match (selected, &self.site().role) {
            (None, Role::Attribute(attribute)) => (Some(attribute.space.count()), Region::All),
            (_, Role::Attribute(_)) => {
                return Err(rejected!("an attribute is read and written whole, not by slices"));
            }
            (None, _) => return self.with_agreed_space(|space| self.want_in(space, None, None, out)),
            (Some(selected), _) => {
                let region = selected.pinned_region();
                (region.count(&[]), region)
            }
        };
        let count = count.map(index).filter(|&count| count < usize::MAX);
        out.count = count.ok_or_else(|| invalid!("an unlimited selection cannot be read or written"))?;
        out.selected.shape.push(out.count);
        out.selected.region = region;
        Ok(())
    }
}

impl Reader<'_> {
    /// Reads as C's `H5Dread` does: the elements that `in_file` selects go, in order and converted to `datatype`,
    /// to those that `in_memory` selects from the array at `buffer`.
    ///
    /// Without `in_file` everything is read. Of a virtual dataset, whose sources may grow at any time, that is the shape
    /// that the program last asked for or set, or else the stored one. Without `in_memory` the elements lie end to end.
    ///
    /// Elements have C's layout. Strings and sequences of variable length come from `malloc`, and a revised reference
    /// starts with an `Option<Box<`[`Reference`](crate::values::Reference)`>>`; all are the caller's to free. What
    /// is no member of an enum converts to all ones.
    ///
    /// ```
    /// use h5glass::{Dataspace, Datatype};
    ///
    /// # let file = h5glass::File::in_memory()?;
    /// let dataset = file.new_dataset_builder().with_data(&[1, 2, 3]).create("numbers")?;
    /// let (mut buffer, middle) = ([0.0; 4], Dataspace::try_new(4)?.select(1..3)?);
    /// let (datatype, first_two) = (Datatype::from_type::<f64>()?, dataset.space()?.select(..2)?);
    /// // SAFETY: the buffer has the shape of `middle`, and elements of that type.
    /// unsafe { dataset.as_reader().read_untyped(&datatype, buffer.as_mut_ptr().cast(), Some(&middle), Some(&first_two))? };
    /// assert_eq!(buffer, [0.0, 1.0, 2.0, 0.0]);
    /// # Ok::<(), h5glass::Error>(())
    /// ```
    ///
    /// # Safety
    /// The selected elements of `buffer` are valid for writes of `datatype`, and none is selected twice.
    pub unsafe fn read_untyped(
        &self,
        datatype: &Datatype,
        buffer: *mut u8,
        in_memory: Option<&Dataspace>,
        in_file: Option<&Dataspace>,
    ) -> Result<()> {
        self.source.read_call(self.list.as_ref(), || {
            let mut wanted = Wanted::NOTHING;
            self.source.want_selected(in_file, &mut wanted)?;
            let plan = plans::reading_untyped(datatype, self.source.stored_type(), self.conversion)?;
            with_memory(buffer, plan.memory_size(), in_memory, wanted.count, |memory| {
                // SAFETY: the plan is for the caller's type, and the caller vouches for the elements.
                unsafe { self.source.read_into(&wanted, &plan, memory) }
            })
        })
    }
}

impl Writer<'_> {
    /// Writes as C's `H5Dwrite` does. It is the inverse of [`Reader::read_untyped`].
    ///
    /// # Safety
    /// The selected elements of `buffer` are initialised values of `datatype`.
    pub unsafe fn write_untyped(
        &self,
        datatype: &Datatype,
        buffer: *const u8,
        in_memory: Option<&Dataspace>,
        in_file: Option<&Dataspace>,
    ) -> Result<()> {
        self.target.call("write", || {
            let mut wanted = Wanted::NOTHING;
            let checked = self.target.want_selected(in_file, &mut wanted).and_then(|()| {
                with_memory(buffer, datatype.size(), in_memory, wanted.count, |memory| {
                    Ok(self.store_checked(Ok((&Content::Untyped(datatype, memory), &wanted.region))))
                })
            });
            checked.unwrap_or_else(|mistake| self.store_checked(Err(mistake)))
        })
    }
}
