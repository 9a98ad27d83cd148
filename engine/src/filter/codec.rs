//! The trait behind every filter.

use crate::Result;
use crate::format::datatype::{Class, Order, Type};

/// A filter's implementation. One that is registered for a file takes the place of a built-in with its id.
///
/// `params` are the filter's `cd_values`. When they come from a file, they are as untrusted as its chunks.
/// Chunks are encoded and decoded on several threads at once.
///
/// ```
/// use h5glass::Result;
/// use h5glass::filters::{Codec, Decoded, Encoded};
///
/// /// Inverts every bit.
/// struct Invert;
///
/// impl Codec for Invert {
///     fn id(&self) -> u16 {
///         256
///     }
///     fn name(&self) -> &str {
///         "invert"
///     }
///     fn encode(&self, _params: &[u32], input: &[u8], out: &mut Vec<u8>) -> Result<Encoded> {
///         out.extend(input.iter().map(|byte| !byte));
///         Ok(Encoded::Output)
///     }
///     fn decode(&self, _params: &[u32], input: &[u8], _limit: usize, out: &mut Vec<u8>) -> Result<Decoded> {
///         out.extend(input.iter().map(|byte| !byte));
///         Ok(Decoded::Output)
///     }
/// }
/// ```
pub trait Codec: Send + Sync {
    /// The number that identifies the filter in files. 256 to 511 are free for private use.
    fn id(&self) -> u16;

    /// The name that is stored beside the id.
    fn name(&self) -> &str;

    /// Undoes the filter. `out` is empty.
    ///
    /// A chunk that decodes to more than `limit` bytes is damaged. Find that out before allocating them.
    fn decode(&self, params: &[u32], input: &[u8], limit: usize, out: &mut Vec<u8>) -> Result<Decoded>;

    /// Applies the filter. `out` is empty.
    ///
    /// After an error, the chunk is stored without this filter if that is optional.
    fn encode(&self, params: &[u32], input: &[u8], out: &mut Vec<u8>) -> Result<Encoded>;

    /// False for a filter that can only be read. New datasets are then refused it, and
    /// [`encode`](Self::encode) is never called.
    fn can_encode(&self) -> bool {
        true
    }

    /// False for a built-in filter that can do less than the C one. A [`CodecSource`] is then asked for one
    /// that does the rest.
    fn is_complete(&self) -> bool {
        self.can_encode()
    }

    /// Checks and completes `params` for a new dataset, like `can_apply` and `set_local` in libhdf5.
    ///
    /// They are either the user's, or those that an earlier call made for another dataset. An error refuses
    /// the dataset. So does `false`, which says that the filter does not suit these chunks, unless the
    /// filter is optional: then leave `params` such that [`encode`](Self::encode) fails.
    fn set_local(&self, _params: &mut Vec<u32>, _chunk: &ChunkInfo<'_>) -> Result<bool> {
        Ok(true)
    }

    /// The most that any writer makes of `len` bytes. It becomes the `limit` of the next filter.
    fn max_encoded_len(&self, _params: &[u32], len: usize) -> usize {
        len.saturating_mul(2).saturating_add(4096)
    }
}

/// Finds filters when they are needed, as a loader of plugins does.
pub trait CodecSource: Send + Sync {
    /// The filter with this number. It is asked only if the access list has none, and no [complete](Codec::is_complete) one is built in.
    fn find(&self, id: u16) -> Option<std::sync::Arc<dyn Codec>>;
}

/// Where [`Codec::encode`] left its result.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Encoded {
    /// In `out`.
    Output,
    /// In `out`, but if the filter is optional and that is no shorter than the input, it is skipped.
    OutputIfShorter,
    /// It is the input, followed by whatever is in `out`.
    InputThenOutput,
}

/// Where [`Codec::decode`] left its result.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Decoded {
    /// In `out`.
    Output,
    /// It is this many bytes from the start of the input.
    Input(usize),
}

/// What the elements of a chunk are, as far as filters tend to care.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ElementClass {
    /// Two's complement integers.
    Signed,
    /// Unsigned integers.
    Unsigned,
    /// Floating-point numbers.
    Float,
    /// Anything else.
    Other,
}

/// The chunks of a dataset that is being created.
#[derive(Clone, Copy, Debug)]
pub struct ChunkInfo<'a> {
    pub(super) ty: &'a Type,
    pub(super) shape: &'a [u64],
    pub(super) fill: Option<&'a [u8]>,
    pub(super) params_are_stored: bool,
}

impl ChunkInfo<'_> {
    /// The bytes of one element in the file.
    pub fn element_size(&self) -> usize {
        self.ty.size
    }

    /// The class of the elements.
    pub fn element_class(&self) -> ElementClass {
        match self.ty.class {
            Class::Integer { signed: true, .. } => ElementClass::Signed,
            Class::Integer { signed: false, .. } => ElementClass::Unsigned,
            Class::Float(_) => ElementClass::Float,
            _ => ElementClass::Other,
        }
    }

    /// Whether the elements are numbers that are stored with their most significant byte first.
    pub fn is_big_endian(&self) -> bool {
        self.ty.order() == Some(Order::Big)
    }

    /// The extent of a chunk in elements. The last dimension varies fastest.
    pub fn shape(&self) -> &[u64] {
        self.shape
    }

    /// The elements in a chunk.
    pub fn element_count(&self) -> u64 {
        self.shape.iter().fold(1, |count, &extent| count.saturating_mul(extent))
    }

    /// The dataset's fill value as it is stored, if it has its own.
    pub fn fill_value(&self) -> Option<&[u8]> {
        self.fill
    }

    /// Whether the filter's parameters are known to come from another dataset, and not from the user.
    pub fn params_are_stored(&self) -> bool {
        self.params_are_stored
    }
}

/// A size or count as one of a filter's parameters.
pub(super) fn to_param<T: TryInto<u32> + Copy + std::fmt::Display>(value: T, what: &str) -> Result<u32> {
    value.try_into().map_err(|_| invalid!("{what} is {value}, which is too large for this filter"))
}

#[cfg(any(feature = "lzf-codec", feature = "blosc-codec"))]
impl ChunkInfo<'_> {
    /// The bytes of a chunk, as a parameter.
    pub(super) fn size_param(&self) -> Result<u32> {
        to_param(self.element_count().saturating_mul(self.ty.size as u64), "the chunk's size")
    }
}
