//! Writes a datatype message. Specification: IV.A.2.d.

use super::{Bits, Class, Float, MAX_TAG, Member, Order, ReferenceForm, Text, Type};
use crate::Result;
use crate::format::{Bounds, Encoder, Release, width_of};

impl Type {
    /// Appends the message, in the version of the low bound or else the lowest that holds this type.
    pub(crate) fn encode(&self, bounds: Bounds, out: &mut Vec<u8>) -> Result<()> {
        self.check().map_err(|fault| invalid!("invalid datatype: {fault}"))?;
        match self.lowest_version() {
            5 => bounds.require(Release::V200, "a complex datatype")?,
            4 => bounds.require(Release::V112, "a revised reference")?,
            3 => bounds.require(Release::V18, "a VAX float")?,
            _ => {}
        }
        let floor = match bounds.low {
            Release::Earliest => 1,
            Release::V18 | Release::V110 => 3,
            Release::V112 | Release::V114 => 4,
            Release::V200 => 5,
        };
        self.write(floor, out)
    }

    fn lowest_version(&self) -> u8 {
        let own = match self.class {
            Class::Complex(_) => 5,
            Class::Reference(ReferenceForm::Revised) => 4,
            Class::Float(float) if float.bits.order == Order::Vax => 3,
            Class::Array { .. } => 2,
            _ => 1,
        };
        self.children().map(Self::lowest_version).fold(own, u8::max)
    }

    /// Only the classes whose encoding changed between versions follow the floor.
    fn version(&self, floor: u8) -> u8 {
        match &self.class {
            Class::Compound(_) | Class::Array { .. } | Class::Enum { .. } => self.lowest_version().max(floor),
            Class::Sequence(base) => base.version(floor),
            _ => self.lowest_version(),
        }
    }

    fn write(&self, floor: u8, out: &mut Vec<u8>) -> Result<()> {
        let version = self.version(floor);
        let floor = floor.max(version);
        let (class, flags) = self.class_and_flags()?;
        out.u32(class | u32::from(version) << 4 | flags << 8).u32(self.size as u32);
        if let Some(bits) = self.bits() {
            out.u16(bits.offset).u16(bits.precision);
        }
        match &self.class {
            Class::Integer { .. } | Class::Bitfield(_) | Class::String(_) | Class::Reference(_) => {}
            Class::Float(float) => {
                out.u8(float.exponent_at).u8(float.exponent_bits);
                out.u8(float.mantissa_at).u8(float.mantissa_bits).u32(float.bias);
            }
            Class::Time { precision, .. } => {
                out.u16(*precision);
            }
            Class::Opaque { tag } => {
                out.bytes(tag).zeros(flags as usize - tag.len());
            }
            Class::Compound(members) => {
                for Member { name, offset, ty } in members {
                    write_name(name, version, out);
                    out.uint(*offset as u64, if version < 3 { 4 } else { width_of(self.size as u64) });
                    out.zeros(if version == 1 { 28 } else { 0 });
                    ty.write(floor, out)?;
                }
            }
            Class::Enum { base, variants } => {
                base.write(floor, out)?;
                variants.iter().for_each(|variant| write_name(&variant.name, version, out));
                out.extend(variants.iter().flat_map(|variant| &variant.value));
            }
            // libhdf5 records the references of a sequence at their size in memory, and its users count on it.
            Class::Sequence(base) if matches!(base.class, Class::Reference(_)) => {
                Self { size: base.room_in_sequence(), class: base.class.clone() }.write(floor, out)?;
            }
            Class::Sequence(base) | Class::Complex(base) => base.write(floor, out)?,
            Class::VarString(_) => Self::integer(1, false).write(floor, out)?,
            Class::Array { base, dims } => {
                out.u8(dims.len() as u8).zeros(if version < 3 { 3 } else { 0 });
                out.extend(dims.iter().flat_map(|dim| dim.to_le_bytes()));
                if version < 3 {
                    out.extend((0..dims.len() as u32).flat_map(u32::to_le_bytes));
                }
                base.write(floor, out)?;
            }
        }
        Ok(())
    }

    fn class_and_flags(&self) -> Result<(u32, u32)> {
        Ok(match &self.class {
            Class::Integer { bits, signed } => (0, bit_flags(*bits) | u32::from(*signed) << 3),
            Class::Float(float) => (1, float_flags(float)),
            Class::Time { order, .. } => (2, u32::from(*order == Order::Big)),
            Class::String(text) => (3, text_flags(*text)),
            Class::Bitfield(bits) => (4, bit_flags(*bits)),
            Class::Opaque { tag } if tag.len() > MAX_TAG => {
                return Err(invalid!("an opaque type's tag has {} bytes; {MAX_TAG} fit", tag.len()));
            }
            Class::Opaque { tag } => (5, tag.len().next_multiple_of(8) as u32),
            Class::Compound(members) if members.is_empty() => {
                return Err(invalid!("a compound type with no members cannot be stored"));
            }
            Class::Compound(members) => (6, member_count(members.len())?),
            Class::Reference(ReferenceForm::Object) => (7, 0),
            Class::Reference(ReferenceForm::Region) => (7, 1),
            Class::Reference(ReferenceForm::Revised) => (7, 0x12),
            Class::Enum { variants, .. } => (8, member_count(variants.len())?),
            Class::Sequence(_) => (9, 0),
            Class::VarString(text) => (9, 1 | text_flags(*text) << 4),
            Class::Array { .. } => (10, 0),
            Class::Complex(_) => (11, 1),
        })
    }
}

fn member_count(count: usize) -> Result<u32> {
    u16::try_from(count).map(u32::from).map_err(|_| invalid!("a type has {count} members; 65535 fit"))
}

fn bit_flags(bits: Bits) -> u32 {
    u32::from(bits.order != Order::Little) | u32::from(bits.ones_below) << 1 | u32::from(bits.ones_above) << 2
}

fn float_flags(float: &Float) -> u32 {
    bit_flags(float.bits)
        | u32::from(float.ones_between) << 3
        | (float.normalization as u32) << 4
        | u32::from(float.bits.order == Order::Vax) << 6
        | u32::from(float.sign_at) << 8
}

fn text_flags(text: Text) -> u32 {
    text.padding as u32 | (text.charset as u32) << 4
}

fn write_name(name: &[u8], version: u8, out: &mut Vec<u8>) {
    out.bytes(name).zeros(if version < 3 { 8 - name.len() % 8 } else { 1 });
}
