//! Numbers that are one cheap step away from one that the processor has.

use std::slice;

use crate::data::convert::program::{Run, swap};
use crate::format::datatype::{Bits, Class, Float, Order, Type};

enum Form {
    Native,
    Swapped,
    /// An integer of up to 8 bytes with an odd size or unused bits. It is staged in 64 bits.
    Packed {
        bits: Bits,
        signed: bool,
    },
    /// The upper half of an `f32`. Only a source can be this, since the other way has to round.
    Brain {
        is_swapped: bool,
    },
}

/// The source or the destination of a conversion.
pub(super) struct Side {
    pub size: usize,
    form: Form,
}

impl Side {
    /// The side, and the type that a kernel then sees, byte order aside.
    pub fn destination(ty: &Type) -> Option<(Self, Type)> {
        let size = ty.size;
        let plain = if size > 1 && ty.order()? != Order::NATIVE { Form::Swapped } else { Form::Native };
        let (form, staged) = match ty.class {
            Class::Integer { bits, signed } if size <= 8 && !(bits.fills(size) && size.is_power_of_two()) => {
                (Form::Packed { bits, signed }, Type::integer(8, signed))
            }
            Class::Integer { .. } | Class::Float(_) => (plain, ty.clone()),
            _ => return None,
        };
        Some((Self { size, form }, staged))
    }

    pub fn source(ty: &Type) -> Option<(Self, Type)> {
        let is_brain = |float: Float| {
            let brain = Float::ieee(2, 8);
            float.bits.order != Order::Vax
                && float == Float { bits: Bits { order: float.bits.order, ..brain.bits }, ..brain }
        };
        match ty.class {
            Class::Float(float) if ty.size == 2 && is_brain(float) => {
                let form = Form::Brain { is_swapped: float.bits.order != Order::NATIVE };
                Some((Self { size: 2, form }, Type::ieee(4, 8)))
            }
            _ => Self::destination(ty),
        }
    }

    /// The size of a value in its stage, if it needs one.
    #[inline]
    pub fn staged_size(&self) -> Option<usize> {
        match self.form {
            Form::Native => None,
            Form::Swapped => Some(self.size),
            Form::Packed { .. } => Some(8),
            Form::Brain { .. } => Some(4),
        }
    }

    /// # Safety
    /// The run goes from this side's values to their stage.
    pub unsafe fn unpack(&self, run: Run) {
        // SAFETY: the caller's promise.
        unsafe {
            match self.form {
                Form::Native | Form::Swapped => swap(run, self.size),
                Form::Brain { is_swapped } => {
                    run.map(|half: u16| u32::from(if is_swapped { half.swap_bytes() } else { half }) << 16);
                }
                Form::Packed { bits, signed } => {
                    for (src, dst) in run.pairs() {
                        let value = bits.extract(slice::from_raw_parts(src, self.size), signed);
                        dst.cast::<u64>().write_unaligned(value);
                    }
                }
            }
        }
    }

    /// # Safety
    /// The run goes from their stage to this side's values.
    pub unsafe fn pack(&self, run: Run) {
        let Form::Packed { bits, signed } = self.form else {
            // SAFETY: the caller's promise.
            return unsafe { swap(run, self.size) };
        };
        let (below, mask) = (!(u64::MAX << bits.offset), u64::MAX >> (64 - bits.precision));
        let above = !(mask << bits.offset | below);
        let padding = if bits.ones_below { below } else { 0 } | if bits.ones_above { above } else { 0 };
        let highest = (mask >> 1) as i64;
        for (src, dst) in run.pairs() {
            // SAFETY: the caller's promise.
            let value = unsafe { src.cast::<u64>().read_unaligned() };
            let clamped =
                if signed { (value as i64).clamp(!highest, highest) as u64 & mask } else { value.min(mask) };
            for (index, byte) in
                (clamped << bits.offset | padding).to_le_bytes()[..self.size].iter().enumerate()
            {
                // SAFETY: the index is below the side's size.
                unsafe {
                    dst.add(if bits.order == Order::Big { self.size - 1 - index } else { index }).write(*byte)
                };
            }
        }
    }
}
