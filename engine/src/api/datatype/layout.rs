//! The bit layouts of integers, bitfields and floats, and their builders.
//!
//! The messages are those that programs written for hdf5-metno match on.

use std::ops::Range;

use super::ByteOrder;
use crate::{Error, Result};

/// What the unused bits of a number are set to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Padding {
    /// Zeros.
    Zero,
    /// Ones.
    One,
    /// Whatever was there. The file format cannot record this, so no datatype can be made with it.
    Background,
}

/// How a float's mantissa is scaled.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Normalization {
    /// A leading 1 is not stored, as in IEEE 754.
    Implied,
    /// The leading bit is stored, and is 1 in all but zero.
    MsbSet,
    /// The leading bit is stored, and may be 0.
    None,
}

/// Defines a layout and its builder. A required field has the name that messages give it; any other, a default.
macro_rules! layout {
    ($(#[$doc:meta])* $layout:ident, $builder:ident, $kind:literal {
        $(#[$about:meta] $field:ident: $ty:ty = $name:literal,)* ; $(#[$default_about:meta] $optional:ident: $optional_ty:ty = $default:expr,)*
    }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub struct $layout {
            $(pub(super) $field: $ty,)*
            $(pub(super) $optional: $optional_ty,)*
        }

        impl $layout {
            /// A builder with nothing set.
            pub const fn builder() -> $builder {
                $builder::new()
            }

            /// A builder that starts from this layout.
            pub const fn to_builder(&self) -> $builder {
                $builder { $($field: Some(self.$field),)* $($optional: self.$optional,)* }
            }

            $(#[$about] pub const fn $field(&self) -> $ty { self.$field })*
            $(#[$default_about] pub const fn $optional(&self) -> $optional_ty { self.$optional })*
        }

        #[doc = concat!("Makes a [`", stringify!($layout), "`].")]
        #[derive(Clone, Debug)]
        pub struct $builder {
            $($field: Option<$ty>,)*
            $($optional: $optional_ty,)*
        }

        impl Default for $builder {
            fn default() -> Self {
                Self::new()
            }
        }

        impl $builder {
            /// A builder with nothing set.
            pub const fn new() -> Self {
                Self { $($field: None,)* $($optional: $default,)* }
            }

            $(
                #[$about]
                /// Required.
                pub const fn $field(&mut self, $field: $ty) -> &mut Self {
                    self.$field = Some($field);
                    self
                }
            )*

            $(
                #[$default_about]
                /// Zero by default.
                pub const fn $optional(&mut self, $optional: $optional_ty) -> &mut Self {
                    self.$optional = $optional;
                    self
                }
            )*

            /// The layout, if it is complete and its fields fit together.
            pub fn build(&self) -> Result<$layout> {
                let fault = |text: &str| Error::Internal(format!("{} {text}", $kind));
                let layout = $layout {
                    $($field: self.$field.ok_or_else(|| fault(concat!($name, " is required")))?,)*
                    $($optional: self.$optional,)*
                };
                let significant = span(layout.bit_offset, layout.bit_precision);
                let rules = [
                    (layout.size > 0, "storage size must be positive"),
                    (layout.bit_precision > 0, "bit precision must be positive"),
                    (significant.end <= u64::from(layout.size) * 8, "significant bits exceed the storage size"),
                ];
                match rules.into_iter().chain(layout.own_rules(significant)).find(|&(holds, _)| !holds) {
                    Some((_, broken)) => Err(fault(broken)),
                    None => Ok(layout),
                }
            }
        }
    };
}

/// Adds the fields that every number has.
macro_rules! number_layout {
    ($(#[$doc:meta])* $layout:ident, $builder:ident, $kind:literal { $($required:tt)* } { $($optional:tt)* }) => {
        layout! { $(#[$doc])* $layout, $builder, $kind {
            /// The size in bytes.
            size: u32 = "storage size",
            /// The order of the bytes.
            byte_order: ByteOrder = "byte order",
            /// How many bits are significant.
            bit_precision: u16 = "bit precision",
            $($required)*;
            /// The position of the lowest significant bit.
            bit_offset: u16 = 0,
            /// The bits below the significant ones.
            low_padding: Padding = Padding::Zero,
            /// The bits above the significant ones.
            high_padding: Padding = Padding::Zero,
            $($optional)*
        }}
    };
}

number_layout! {
    /// Where an integer's bits are.
    ///
    /// ```
    /// use h5glass::datatype::{ByteOrder, Datatype, IntegerLayout};
    ///
    /// let mut sample = IntegerLayout::builder();
    /// sample.size(3).byte_order(ByteOrder::BigEndian).signed(true).bit_precision(20);
    /// assert_eq!(Datatype::from_integer_layout(&sample.build()?)?.size(), 3);
    /// # Ok::<(), h5glass::Error>(())
    /// ```
    IntegerLayout, IntegerLayoutBuilder, "Integer" {
        /// Whether it is in two's complement.
        signed: bool = "signedness",
    } {}
}

number_layout! {
    /// Where a bitfield's bits are.
    BitfieldLayout, BitfieldLayoutBuilder, "Bitfield" {} {}
}

number_layout! {
    /// Where a float's fields are. Positions count from the element's lowest bit.
    FloatLayout, FloatLayoutBuilder, "Float" {
        /// The position of the sign bit.
        sign_position: u8 = "sign position",
        /// The position of the exponent's lowest bit.
        exponent_position: u8 = "exponent position",
        /// The exponent's size in bits.
        exponent_size: u8 = "exponent size",
        /// The position of the mantissa's lowest bit.
        mantissa_position: u8 = "mantissa position",
        /// The mantissa's size in bits.
        mantissa_size: u8 = "mantissa size",
        /// What is subtracted from the stored exponent.
        exponent_bias: u32 = "exponent bias",
        /// How the mantissa is scaled.
        normalization: Normalization = "normalization",
    } {
        /// The significant bits that are in no field.
        internal_padding: Padding = Padding::Zero,
    }
}

/// Whether something holds, and what to say if it does not.
type Rule = (bool, &'static str);

fn span<T: Into<u64> + Copy>(start: T, len: T) -> Range<u64> {
    start.into()..start.into() + len.into()
}

impl IntegerLayout {
    fn own_rules(&self, _: Range<u64>) -> [Rule; 0] {
        []
    }
}

impl BitfieldLayout {
    fn own_rules(&self, _: Range<u64>) -> [Rule; 0] {
        []
    }
}

impl FloatLayout {
    fn own_rules(&self, significant: Range<u64>) -> [Rule; 8] {
        let sign = span(self.sign_position, 1);
        let exponent = span(self.exponent_position, self.exponent_size);
        let mantissa = span(self.mantissa_position, self.mantissa_size);
        let inside = |field: &Range<u64>| significant.start <= field.start && field.end <= significant.end;
        let apart = |a: &Range<u64>, b: &Range<u64>| a.end <= b.start || b.end <= a.start;
        [
            (!exponent.is_empty(), "exponent size must be positive"),
            (!mantissa.is_empty(), "mantissa size must be positive"),
            (inside(&sign), "sign bit is outside the significant bits"),
            (inside(&exponent), "exponent field is outside the significant bits"),
            (inside(&mantissa), "mantissa field is outside the significant bits"),
            (apart(&sign, &exponent), "sign bit overlaps the exponent field"),
            (apart(&sign, &mantissa), "sign bit overlaps the mantissa field"),
            (apart(&exponent, &mantissa), "exponent and mantissa fields overlap"),
        ]
    }
}
