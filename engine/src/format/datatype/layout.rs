//! Resizes the slots of variable-length data and references, and checks that a type holds together.
//! Specification: IV.A.2.d.

use super::{Class, Float, MAX_DEPTH, Member, Order, ReferenceForm, Type};
use crate::Result;
use crate::format::Sizes;

const MAX_RANK: usize = 32;

impl Type {
    /// This type as a file with these `sizes` stores it.
    pub(crate) fn for_file(&self, sizes: Sizes) -> Result<Self> {
        self.with_slots(&|slot| slot.file_slot(sizes))
    }

    /// A decoded type as its elements are really stored. Before 1.12, libhdf5 gave the old references their size
    /// in memory whatever the width of addresses, and recorded that.
    pub(super) fn as_stored(&self, sizes: Sizes) -> Result<Self> {
        self.with_slots(&|slot| match slot.old_reference_size() {
            Some(size) if size == slot.size && sizes.offset() < 8 => slot,
            _ => slot.file_slot(sizes),
        })
    }

    fn old_reference_size(&self) -> Option<usize> {
        match self.class {
            Class::Reference(form) if form != ReferenceForm::Revised => Some(form.memory_size()),
            _ => None,
        }
    }

    fn file_slot(mut self, sizes: Sizes) -> Self {
        let heap_id = sizes.offset() + 4;
        self.size = match &mut self.class {
            Class::Reference(ReferenceForm::Object) => sizes.offset(),
            Class::Reference(ReferenceForm::Region) => heap_id,
            Class::Reference(ReferenceForm::Revised) => 2 + 4 + heap_id,
            Class::Sequence(base) => {
                // libhdf5 copies a sequence of old references to the heap as it is in memory.
                base.size = base.size.max(base.old_reference_size().unwrap_or(0));
                4 + heap_id
            }
            _ => 4 + heap_id,
        };
        self
    }

    /// The room that a sequence's heap object has for each element of this type. libhdf5 packs revised references
    /// at the start of an object that is as long as they are in memory.
    pub(crate) fn room_in_sequence(&self) -> usize {
        match self.class {
            Class::Reference(form) => self.size.max(form.memory_size()),
            _ => self.size,
        }
    }

    /// This type with slots of the sizes that they have in memory.
    pub(crate) fn for_memory(&self) -> Result<Self> {
        self.with_slots(&|slot| Self::memory_slot(slot.class))
    }

    /// A sequence, a variable-length string or a reference, as held in memory.
    pub fn memory_slot(class: Class) -> Self {
        let size = match class {
            Class::Reference(form) => form.memory_size(),
            Class::Sequence(_) => 2 * size_of::<usize>(),
            _ => size_of::<usize>(),
        };
        Self { size, class }
    }

    /// Replaces each slot by what `slot` makes of it. Later members move up or down, so gaps stay as they are.
    pub(crate) fn with_slots(&self, slot: &impl Fn(Self) -> Self) -> Result<Self> {
        let too_large = || over_limit!("a datatype's size overflows");
        Ok(match &self.class {
            Class::Reference(_) | Class::VarString(_) => slot(self.clone()),
            Class::Sequence(base) => {
                slot(Self { size: self.size, class: Class::Sequence(Box::new(base.with_slots(slot)?)) })
            }
            Class::Array { base, dims } => {
                Self::array(base.with_slots(slot)?, dims.clone()).ok_or_else(too_large)?
            }
            Class::Compound(members) if self.has_addresses() => {
                let (mut old_end, mut new_end) = (0, 0_usize);
                let mut moved = Vec::with_capacity(members.len());
                for member in by_offset(members) {
                    let gap = member.offset.saturating_sub(old_end);
                    let offset = new_end.checked_add(gap).ok_or_else(too_large)?;
                    let ty = member.ty.with_slots(slot)?;
                    old_end = member.offset.saturating_add(member.ty.size);
                    new_end = offset.checked_add(ty.size).ok_or_else(too_large)?;
                    moved.push(Member { name: member.name.clone(), offset, ty });
                }
                let size = new_end.checked_add(self.size.saturating_sub(old_end)).ok_or_else(too_large)?;
                Self { size, class: Class::Compound(moved) }
            }
            _ => self.clone(),
        })
    }

    /// An array type, unless its size overflows.
    pub fn array(base: Self, dims: Vec<u32>) -> Option<Self> {
        let size = dims.iter().try_fold(base.size, |size, &dim| size.checked_mul(dim as usize))?;
        Some(Self { size, class: Class::Array { base: Box::new(base), dims } })
    }

    /// Says what is wrong with this type, if anything. Conversion relies on all that is checked here.
    pub(crate) fn check(&self) -> Result<(), String> {
        self.check_at(0)
    }

    fn check_at(&self, depth: usize) -> Result<(), String> {
        if depth > MAX_DEPTH {
            return Err(format!("types nest more than {MAX_DEPTH} deep"));
        }
        self.children().try_for_each(|child| child.check_at(depth + 1))?;
        let size = self.size;
        if size == 0 || u32::try_from(size).is_err() {
            return Err(format!("a type of {size} bytes cannot be stored"));
        }
        match &self.class {
            Class::Integer { bits, .. } | Class::Bitfield(bits) => {
                let (offset, precision) = (u64::from(bits.offset), u64::from(bits.precision));
                if precision == 0 || offset + precision > size as u64 * 8 {
                    return Err(format!("{precision} bits from bit {offset} are no number of {size} bytes"));
                }
            }
            Class::Float(float) => check_float(float, size)?,
            Class::Compound(members) => check_members(members, size)?,
            Class::Enum { base, variants } => {
                if base.size != size || !matches!(base.class, Class::Integer { .. } | Class::Bitfield(_)) {
                    return Err(format!("the base of an enum of {size} bytes is no integer of that size"));
                }
                if variants.iter().any(|variant| variant.name.is_empty() || variant.name.contains(&0)) {
                    return Err("an enum member's name is empty or holds a NUL".into());
                }
            }
            Class::Array { base, dims } => {
                let expected = dims.iter().try_fold(base.size, |size, &dim| size.checked_mul(dim as usize));
                if dims.len() > MAX_RANK || expected != Some(size) {
                    return Err(format!(
                        "an array {dims:?} of {}-byte elements claims {size} bytes",
                        base.size
                    ));
                }
            }
            Class::Complex(base) if size != base.size * 2 || !matches!(base.class, Class::Float(_)) => {
                return Err(format!("a complex number of {size} bytes is not two floats"));
            }
            _ => {}
        }
        Ok(())
    }
}

fn by_offset(members: &[Member]) -> Vec<&Member> {
    let mut sorted: Vec<_> = members.iter().collect();
    sorted.sort_by_key(|member| member.offset);
    sorted
}

fn check_float(float: &Float, size: usize) -> Result<(), String> {
    let mut fields = [
        (float.sign_at, 1),
        (float.exponent_at, float.exponent_bits),
        (float.mantissa_at, float.mantissa_bits),
    ];
    fields.sort_unstable();
    let mut end = 0;
    for (at, width) in fields {
        if width == 0 || u64::from(at) < end {
            return Err("a float's sign, exponent and mantissa overlap, or one is empty".into());
        }
        end = u64::from(at) + u64::from(width);
    }
    if end > size as u64 * 8 {
        return Err(format!("a float of {size} bytes has a field that ends at bit {end}"));
    }
    if float.bits.order == Order::Vax && !size.is_multiple_of(2) {
        return Err(format!("a VAX float of {size} bytes is not made of 16-bit words"));
    }
    Ok(())
}

fn check_members(members: &[Member], size: usize) -> Result<(), String> {
    let mut end = 0;
    for member in by_offset(members) {
        let name = member.name.escape_ascii();
        if member.offset < end {
            return Err(format!("the member \"{name}\" overlaps another"));
        }
        end = member.offset.saturating_add(member.ty.size);
        if end > size {
            return Err(format!("the member \"{name}\" ends past its compound's {size} bytes"));
        }
        if member.name.contains(&0) {
            return Err(format!("the member name \"{name}\" holds a NUL"));
        }
    }
    let mut names: Vec<_> = members.iter().map(|member| &member.name).collect();
    names.sort_unstable();
    match names.windows(2).find(|pair| pair[0] == pair[1]) {
        Some(pair) => Err(format!("two members are named \"{}\"", pair[0].escape_ascii())),
        None => Ok(()),
    }
}
