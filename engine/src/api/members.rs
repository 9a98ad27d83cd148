//! Reading some members of a compound, and leaving the others in memory as they are.

use std::ops::Range;

use ndarray::ArrayViewMut;

use super::container::Wanted;
use super::selected::check_same_shape;
use crate::data::Memory;
use crate::data::convert::ReadPlan;
use crate::format::Type;
use crate::format::datatype::{Class, Member};
use crate::{Error, H5Type, Reader, Result, Selection};

/// `memory` without the members that `stored` lacks. It lies at `offset`, and the bytes of what is left go to `kept`.
fn narrowed(memory: &Type, stored: &Type, offset: usize, kept: &mut Vec<Range<usize>>) -> Type {
    let (Class::Compound(own), Class::Compound(others)) = (&memory.class, &stored.class) else {
        kept.push(offset..offset + memory.size);
        return memory.clone();
    };
    let shared = own.iter().filter_map(|member| {
        let other = others.iter().find(|other| other.name == member.name)?;
        Some(Member { ty: narrowed(&member.ty, &other.ty, offset + member.offset, kept), ..member.clone() })
    });
    Type { size: memory.size, class: Class::Compound(shared.collect()) }
}

impl Reader<'_> {
    /// Like [`read_into_view`](Self::read_into_view), for compounds with members that the stored ones lack. Those keep
    /// their values. After an error nothing has changed.
    ///
    /// ```
    /// #[derive(Clone, Copy, h5glass::H5Type)]
    /// #[repr(C)]
    /// struct Old { time: f32 }
    ///
    /// #[derive(Clone, Copy, Debug, PartialEq, h5glass::H5Type)]
    /// #[repr(C)]
    /// struct New { time: f32, gain: f32 }
    ///
    /// # let file = h5glass::File::in_memory()?;
    /// let dataset = file.new_dataset_builder().with_data(&[Old { time: 0.5 }]).create("samples")?;
    /// let mut samples = [New { time: 0.0, gain: 1.0 }];
    /// dataset.as_reader().read_members_into(.., &mut samples)?;
    /// assert_eq!(samples, [New { time: 0.5, gain: 1.0 }]);
    /// # Ok::<(), h5glass::Error>(())
    /// ```
    pub fn read_members_into<'b, T, S, D>(
        &self,
        selection: S,
        view: impl Into<ArrayViewMut<'b, T, D>>,
    ) -> Result<()>
    where
        T: H5Type + Copy,
        S: TryInto<Selection>,
        Error: From<S::Error>,
        D: ndarray::Dimension,
    {
        let (selection, mut view) = (self.converted(selection)?, view.into());
        self.source.read_call(self.list.as_ref(), || {
            let (mut wanted, mut members, stored) = (Wanted::NOTHING, Vec::new(), self.source.stored_type());
            self.source.want(Some(&selection).filter(|selection| !selection.is_all()), None, &mut wanted)?;
            check_same_shape(view.shape(), &wanted)?;
            let memory = narrowed(&Type::of::<T>()?, stored, 0, &mut members);
            if members.is_empty() {
                return Err(failure!(
                    Datatype,
                    CantConvert,
                    "the two compounds have no member's name in common"
                ));
            }
            self.conversion.permit(self.source.plain_dtype().ty(), &memory)?;
            let (plan, mut read) =
                (ReadPlan::new(stored, &memory)?, super::buffer::with_room::<T>(wanted.count)?);
            // SAFETY: the plan's elements have the size of a `T`, and there is room for as many as are wanted.
            unsafe {
                self.source.read_into(
                    &wanted,
                    &plan,
                    Memory::dense(read.as_mut_ptr().cast(), wanted.count),
                )?
            };
            for (place, new) in view.iter_mut().zip(read.spare_capacity_mut()) {
                let (from, to) = (new.as_ptr().cast::<u8>(), std::ptr::from_mut(place).cast::<u8>());
                for Range { start, end } in &members {
                    // SAFETY: these bytes are a whole member of a `T`, to which the read has given a valid value.
                    unsafe { to.add(*start).copy_from_nonoverlapping(from.add(*start), end - start) };
                }
            }
            Ok(())
        })
    }
}
