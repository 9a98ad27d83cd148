//! Reads a datatype message. Specification: IV.A.2.d.

use super::{
    Bits, Charset, Class, Float, Member, Normalization, Order, Padding, ReferenceForm, Text, Type, Variant,
};
use crate::format::{Decoder, Sizes, width_of};
use crate::{Result, limits};

/// The eight bytes that every type starts with, less the class.
#[derive(Clone, Copy)]
struct Header {
    version: u8,
    flags: u32,
    size: usize,
    depth: usize,
}

impl Type {
    /// Reads a message. Slots get the sizes that they have in this file, whatever the message says:
    /// libhdf5 records some at their size in memory.
    pub(crate) fn decode(message: &[u8], sizes: Sizes) -> Result<Self> {
        let decode = || {
            let ty = read_type(&mut Decoder::new(message), 0)?;
            ty.check().map_err(|fault| corrupt!("{fault}"))?;
            // Whoever has a type may make one element of it, outside any call.
            limits::check_memory(1, ty.size)?;
            if !ty.has_addresses() {
                return Ok(ty);
            }
            limits::check_memory(1, ty.for_memory()?.size)?;
            ty.as_stored(sizes)
        };
        decode().map_err(|error| error.within("datatype message"))
    }
}

fn read_type(input: &mut Decoder, depth: usize) -> Result<Type> {
    limits::check_depth(depth, "types")?;
    let (first, size) = (input.u32()?, input.u32()? as usize);
    let header = Header { version: (first >> 4 & 15) as u8, flags: first >> 8, size, depth };
    if !(1..=5).contains(&header.version) {
        return Err(corrupt!("version {} is unknown", header.version));
    }
    let flags = header.flags;
    let class = match first & 15 {
        0 => Class::Integer { bits: header.bits(input)?, signed: flags & 8 != 0 },
        1 => Class::Float(header.float(input)?),
        2 => Class::Time { order: header.order(), precision: input.u16()? },
        3 => Class::String(text(flags)?),
        4 => Class::Bitfield(header.bits(input)?),
        5 => header.opaque(input)?,
        6 => header.compound(input)?,
        7 => Class::Reference(match (flags & 15, flags >> 4 & 15) {
            (0, _) => ReferenceForm::Object,
            (1, _) => ReferenceForm::Region,
            (2..=4, 1) => ReferenceForm::Revised,
            (kind, version) => return Err(corrupt!("reference type {kind}, version {version} is unknown")),
        }),
        8 => header.enumeration(input)?,
        9 => match (flags & 15, header.child(input)?) {
            (0, base) => Class::Sequence(base),
            (1, _) => Class::VarString(text(flags >> 4)?),
            (kind, _) => return Err(corrupt!("variable-length type {kind} is unknown")),
        },
        10 => header.array(input)?,
        11 if flags == 1 => Class::Complex(header.child(input)?),
        11 => return Err(unsupported!("a complex type is not two like floats in rectangular form")),
        class => return Err(corrupt!("class {class} is unknown")),
    };
    Ok(Type { size, class })
}

fn text(flags: u32) -> Result<Text> {
    let padding = match flags & 15 {
        0 => Padding::NulTerminated,
        1 => Padding::Nul,
        2 => Padding::Space,
        other => return Err(corrupt!("string padding {other} is unknown")),
    };
    let charset = match flags >> 4 & 15 {
        0 => Charset::Ascii,
        1 => Charset::Utf8,
        other => return Err(corrupt!("character set {other} is unknown")),
    };
    Ok(Text { padding, charset })
}

impl Header {
    fn child(self, input: &mut Decoder) -> Result<Box<Type>> {
        read_type(input, self.depth + 1).map(Box::new)
    }

    fn order(self) -> Order {
        if self.flags & 1 == 0 { Order::Little } else { Order::Big }
    }

    fn bits(self, input: &mut Decoder) -> Result<Bits> {
        Ok(Bits {
            order: self.order(),
            offset: input.u16()?,
            precision: input.u16()?,
            ones_below: self.flags & 2 != 0,
            ones_above: self.flags & 4 != 0,
        })
    }

    fn float(self, input: &mut Decoder) -> Result<Float> {
        let mut bits = self.bits(input)?;
        if self.version >= 3 && self.flags & 0x40 != 0 {
            if bits.order == Order::Little {
                return Err(corrupt!("a float has the reserved byte order"));
            }
            bits.order = Order::Vax;
        }
        Ok(Float {
            bits,
            ones_between: self.flags & 8 != 0,
            normalization: match self.flags >> 4 & 3 {
                0 => Normalization::None,
                1 => Normalization::TopBitSet,
                2 => Normalization::Implied,
                _ => return Err(corrupt!("a float has the reserved normalization")),
            },
            sign_at: (self.flags >> 8) as u8,
            exponent_at: input.u8()?,
            exponent_bits: input.u8()?,
            mantissa_at: input.u8()?,
            mantissa_bits: input.u8()?,
            bias: input.u32()?,
        })
    }

    fn opaque(self, input: &mut Decoder) -> Result<Class> {
        let field = input.take((self.flags & 0xff) as usize)?;
        if !field.len().is_multiple_of(8) {
            return Err(corrupt!("an opaque type's tag takes {} bytes, not a multiple of 8", field.len()));
        }
        Ok(Class::Opaque { tag: field.iter().copied().take_while(|&byte| byte != 0).collect() })
    }

    fn name(self, input: &mut Decoder) -> Result<Vec<u8>> {
        let name = input.c_string()?;
        if self.version < 3 {
            input.take(7 - name.len() % 8)?;
        }
        Ok(name.to_vec())
    }

    fn compound(self, input: &mut Decoder) -> Result<Class> {
        let members: Vec<_> = (0..self.flags & 0xffff).map(|_| self.member(input)).collect::<Result<_>>()?;
        if members.is_empty() {
            return Err(corrupt!("a compound type has no members"));
        }
        Ok(Class::Compound(members))
    }

    fn member(self, input: &mut Decoder) -> Result<Member> {
        let name = self.name(input)?;
        let offset = input.uint(if self.version < 3 { 4 } else { width_of(self.size as u64) })? as usize;
        // Version 1 predates the array class: a member has up to four dimensions of its own.
        let mut dims = Vec::new();
        if self.version == 1 {
            let rank = usize::from(input.u8()?);
            input.take(11)?;
            let all = [input.u32()?, input.u32()?, input.u32()?, input.u32()?];
            dims.extend(all.get(..rank).ok_or_else(|| corrupt!("a compound member has {rank} dimensions"))?);
        }
        let mut ty = read_type(input, self.depth + 1)?;
        if !dims.is_empty() {
            ty = Type::array(ty, dims).ok_or_else(|| corrupt!("an array member's size overflows"))?;
        }
        Ok(Member { name, offset, ty })
    }

    fn enumeration(self, input: &mut Decoder) -> Result<Class> {
        let base = self.child(input)?;
        let names: Vec<_> = (0..self.flags & 0xffff).map(|_| self.name(input)).collect::<Result<_>>()?;
        let variant = |name| Ok(Variant { name, value: input.take(base.size)?.to_vec() });
        let variants = names.into_iter().map(variant).collect::<Result<_>>()?;
        Ok(Class::Enum { base, variants })
    }

    fn array(self, input: &mut Decoder) -> Result<Class> {
        let rank = usize::from(input.u8()?);
        let (reserved, permutation) = if self.version < 3 { (3, 4 * rank) } else { (0, 0) };
        input.take(reserved)?;
        let dims = (0..rank).map(|_| input.u32()).collect::<Result<_>>()?;
        input.take(permutation)?;
        Ok(Class::Array { base: self.child(input)?, dims })
    }
}
