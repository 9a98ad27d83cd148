//! A loop for each pair of the numbers that processors have.

use std::mem::MaybeUninit;

use super::extended::Extended;
use super::side::Side;
use crate::data::convert::program::Run;
use crate::format::datatype::{Class, Type};

type Kernel = unsafe fn(Run);

/// How many values are staged at a time on their way in or out.
const STAGE_LEN: usize = 256;

pub(super) trait Scalar: Copy {
    fn to<D: Scalar>(self) -> D;
    fn from_i64(value: i64) -> Self;
    fn from_u64(value: u64) -> Self;
    fn from_f64(value: f64) -> Self;

    #[inline(always)]
    fn from_f32(value: f32) -> Self {
        Self::from_f64(value.into())
    }

    fn from_extended(value: Extended) -> Self;
}

macro_rules! integers {
    ($from_wide:ident: $($ty:ty)*) => {$(
        impl Scalar for $ty {
            #[inline(always)]
            fn to<D: Scalar>(self) -> D {
                D::$from_wide(self.into())
            }

            #[inline(always)]
            fn from_i64(value: i64) -> Self {
                value.clamp(Self::MIN as i64, Self::MAX.try_into().unwrap_or(i64::MAX)) as Self
            }

            #[inline(always)]
            fn from_u64(value: u64) -> Self {
                value.min(Self::MAX as u64) as Self
            }

            #[inline(always)]
            fn from_f64(value: f64) -> Self {
                value as Self
            }

            #[inline(always)]
            fn from_extended(value: Extended) -> Self {
                value.truncated().clamp(Self::MIN.into(), Self::MAX.into()) as Self
            }
        }
    )*};
}

integers!(from_i64: i8 i16 i32 i64);
integers!(from_u64: u8 u16 u32 u64);

macro_rules! floats {
    ($($ty:ty: $from_self:ident $narrowed:ident)*) => {$(
        impl Scalar for $ty {
            #[inline(always)]
            fn to<D: Scalar>(self) -> D {
                D::$from_self(self)
            }

            #[inline(always)]
            fn from_i64(value: i64) -> Self {
                value as Self
            }

            #[inline(always)]
            fn from_u64(value: u64) -> Self {
                value as Self
            }

            #[inline(always)]
            fn from_f64(value: f64) -> Self {
                value as Self
            }

            #[inline(always)]
            fn from_extended(value: Extended) -> Self {
                value.$narrowed() as Self
            }
        }
    )*};
}

floats!(f32: from_f32 to_odd_double f64: from_f64 to_double);

/// IEEE 754 binary16, which files hold whether or not the `f16` feature is on.
#[derive(Clone, Copy)]
#[repr(transparent)]
struct Half(u16);

impl Half {
    const INFINITY: u16 = 0x7c00;
    /// The value of the lowest bit of a subnormal: 2^-24.
    const UNIT: f32 = 1.0 / 16_777_216.0;
}

impl Scalar for Half {
    #[inline(always)]
    fn to<D: Scalar>(self) -> D {
        let (sign, rest) = (u32::from(self.0 & 0x8000) << 16, self.0 & 0x7fff);
        let magnitude = match rest {
            0..0x400 => (f32::from(rest) * Self::UNIT).to_bits(),
            Self::INFINITY.. => u32::from(rest) << 13 | f32::INFINITY.to_bits(),
            _ => (u32::from(rest) << 13) + ((127 - 15) << 23),
        };
        D::from_f32(f32::from_bits(sign | magnitude))
    }

    fn from_i64(value: i64) -> Self {
        Self::from_f64(value as f64)
    }

    fn from_u64(value: u64) -> Self {
        Self::from_f64(value as f64)
    }

    #[inline]
    fn from_f64(value: f64) -> Self {
        let (sign, magnitude) = ((value.to_bits() >> 48) as u16 & 0x8000, value.abs());
        let units = magnitude / f64::from(Self::UNIT);
        let rest = if magnitude.is_nan() {
            Self::INFINITY | 0x200
        } else if units < 1024.0 {
            units.round_ties_even() as u16
        } else {
            // A carry out of the mantissa goes into the exponent, as it should.
            let bits = magnitude.to_bits() - ((1023 - 15) << 52);
            ((bits + (1 << 41) - 1 + (bits >> 42 & 1)) >> 42).min(Self::INFINITY.into()) as u16
        };
        Self(sign | rest)
    }

    fn from_extended(value: Extended) -> Self {
        Self::from_f64(value.to_odd_double())
    }
}

/// Evaluates to `Some($then)`, with `$name` the Rust type that has the layout `$ty`, byte order aside.
macro_rules! with_scalar {
    ($ty:expr, $name:ident => $then:expr) => {
        with_scalar!($ty, $name => $then; integers: (1, true) i8, (2, true) i16, (4, true) i32, (8, true) i64,
            (1, false) u8, (2, false) u16, (4, false) u32, (8, false) u64; floats: 2 Half, 4 f32, 8 f64)
    };
    ($ty:expr, $name:ident => $then:expr;
        integers: $($key:tt $integer:ty),*; floats: $($size:literal $float:ty),*) => {
        match $ty.class {
            Class::Integer { bits, signed } if bits.fills($ty.size) => match ($ty.size, signed) {
                $($key => { type $name = $integer; Some($then) })*
                _ => None,
            },
            Class::Float(float) if float.is_ieee($ty.size) => match $ty.size {
                $($size => { type $name = $float; Some($then) })*
                _ => None,
            },
            Class::Float(_) if Extended::is(&$ty) => { type $name = Extended; Some($then) }
            _ => None,
        }
    };
}

/// # Safety
/// The run's values are `S`s, with room for `D`s.
unsafe fn kernel<S: Scalar, D: Scalar>(run: Run) {
    // SAFETY: the caller's promise.
    unsafe { run.map(S::to::<D>) }
}

fn kernel_from<S: Scalar>(dst: &Type) -> Option<Kernel> {
    with_scalar!(dst, D => kernel::<S, D> as Kernel)
}

/// A conversion through a kernel, with a stage before or after it for a side that the kernel cannot take.
pub(in crate::data::convert) struct Native {
    kernel: Kernel,
    src: Side,
    dst: Side,
}

impl Native {
    pub fn new(src: &Type, dst: &Type) -> Option<Self> {
        let ((src, from), (dst, to)) = (Side::source(src)?, Side::destination(dst)?);
        let kernel = with_scalar!(from, S => kernel_from::<S>(&to)).flatten()?;
        Some(Self { kernel, src, dst })
    }

    pub fn one(&self, src: &[u8], dst: &mut [u8]) {
        assert_eq!((src.len(), dst.len()), (self.src.size, self.dst.size));
        let run = Run { src: src.as_ptr(), src_stride: 0, dst: dst.as_mut_ptr(), dst_stride: 0, count: 1 };
        // SAFETY: both were just measured, and any bits are a number.
        unsafe { self.run(run) }
    }

    /// # Safety
    /// The run's values have the sizes of the two numbers.
    pub unsafe fn run(&self, run: Run) {
        let (src, dst) = (&self.src, &self.dst);
        if src.staged_size().is_none() && dst.staged_size().is_none() {
            // SAFETY: the caller's promise.
            return unsafe { (self.kernel)(run) };
        }
        let mut stages = [[MaybeUninit::<u64>::uninit(); STAGE_LEN]; 2];
        let [before, after] = stages.each_mut().map(|stage| stage.as_mut_ptr().cast::<u8>());
        for strip in run.strips(STAGE_LEN) {
            let mut middle = strip;
            // SAFETY: a stage holds a strip of the widest numbers, and is written before it is read.
            unsafe {
                if let Some(size) = src.staged_size() {
                    src.unpack(Run { dst: before, dst_stride: size, ..strip });
                    (middle.src, middle.src_stride) = (before, size);
                }
                if let Some(size) = dst.staged_size() {
                    (self.kernel)(Run { dst: after, dst_stride: size, ..middle });
                    dst.pack(Run { src: after, src_stride: size, ..strip });
                } else {
                    (self.kernel)(middle);
                }
            }
        }
    }
}
