//! Datatypes: the layout and meaning of an element.

mod composite;
mod conversion;
mod converter;
pub mod definition;
mod enumeration;
mod layout;
mod number;
mod order;
mod string;
#[cfg(test)]
mod tests;

use std::fmt;
use std::ops::Deref;
use std::sync::{Arc, OnceLock};

pub use composite::CompoundMember;
pub use conversion::Conversion;
pub use converter::Converter;
pub use enumeration::{EncodedEnumVariant, EnumVariant};
pub use layout::{
    BitfieldLayout, BitfieldLayoutBuilder, FloatLayout, FloatLayoutBuilder, IntegerLayout,
    IntegerLayoutBuilder, Normalization, Padding,
};
pub use order::ByteOrder;
pub use string::StringPadding;

pub use super::CommittedDatatype;
use crate::format::Sizes;
use crate::format::datatype::{Class, Type};
use crate::handle::{Body, Handle, IdType, Object};
use crate::types::{H5Type, TypeDescriptor};
use crate::{Error, Location, Result};

/// The type of a dataset's or an attribute's elements. It never changes: the `with_` methods return a new one.
///
/// ```
/// use h5glass::datatype::{ByteOrder, Datatype, TypeClass};
///
/// let stored = Datatype::from_type::<f32>()?.with_byte_order(ByteOrder::BigEndian)?;
/// assert_eq!((stored.class(), stored.size()), (TypeClass::Float, 4));
/// assert!(stored.conv_to::<f64>().is_some());
/// # Ok::<(), h5glass::Error>(())
/// ```
#[derive(Clone)]
pub struct Datatype(Handle<DatatypeBody>);

pub(crate) struct DatatypeBody {
    /// With slots as they are in memory.
    ty: Arc<Type>,
    /// With slots as they are in the first file that it was stored in.
    stored: OnceLock<(Sizes, Arc<Type>)>,
    /// The object in a file that this type has been committed as.
    commit: OnceLock<Location>,
}

impl Body for DatatypeBody {
    fn id_type(&self) -> IdType {
        IdType::H5I_DATATYPE
    }
}

/// The kinds of datatype.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum TypeClass {
    /// A signed or unsigned integer.
    Integer,
    /// A floating-point number.
    Float,
    /// A date and time, in no defined encoding.
    Time,
    /// Text of fixed or variable length.
    String,
    /// A set of bits.
    Bitfield,
    /// Bytes that HDF5 does not interpret.
    Opaque,
    /// A struct of named members.
    Compound,
    /// A reference to an object, a region or an attribute.
    Reference,
    /// An integer with named values.
    Enum,
    /// A sequence of variable length.
    VarLen,
    /// An array of fixed shape.
    Array,
    /// A pair of floats.
    Complex,
}

impl TypeClass {
    fn of(ty: &Type) -> Self {
        match ty.class {
            Class::Integer { .. } => Self::Integer,
            Class::Float(_) => Self::Float,
            Class::Time { .. } => Self::Time,
            Class::String(_) | Class::VarString(_) => Self::String,
            Class::Bitfield(_) => Self::Bitfield,
            Class::Opaque { .. } => Self::Opaque,
            Class::Compound(_) => Self::Compound,
            Class::Reference(_) => Self::Reference,
            Class::Enum { .. } => Self::Enum,
            Class::Sequence(_) => Self::VarLen,
            Class::Array { .. } => Self::Array,
            Class::Complex(_) => Self::Complex,
        }
    }
}

impl Datatype {
    /// The datatype of `T`.
    pub fn from_type<T: H5Type>() -> Result<Self> {
        Type::of::<T>().map(Self::wrap)
    }

    /// The datatype that `desc` describes, in this machine's byte order.
    pub fn from_descriptor(desc: &TypeDescriptor) -> Result<Self> {
        Type::from_descriptor(desc).map(Self::wrap)
    }

    /// The descriptor of the nearest Rust type, which has no byte order, precision or string padding.
    ///
    /// Opaque, bitfield, time and complex types have none, nor have numbers of unusual sizes. Read those as
    /// [`Values`](crate::values::Values).
    pub fn to_descriptor(&self) -> Result<TypeDescriptor> {
        self.ty().to_descriptor()
    }

    /// Whether this is exactly the datatype of `T`.
    pub fn is<T: H5Type>(&self) -> bool {
        Type::of::<T>().is_ok_and(|ty| ty.same_as(self.ty()))
    }

    /// The size of an element in memory, in bytes.
    pub fn size(&self) -> usize {
        self.ty().size
    }

    /// What kind of type this is.
    pub fn class(&self) -> TypeClass {
        TypeClass::of(self.ty())
    }

    /// Whether this type, or one inside it, is of the class `class`.
    pub fn contains(&self, class: TypeClass) -> bool {
        self.ty().any(&|ty| TypeClass::of(ty) == class)
    }

    /// Whether this type, or one inside it, is a string or a sequence of variable length.
    pub fn is_variable_length(&self) -> bool {
        self.ty().any(&|ty| matches!(ty.class, Class::Sequence(_) | Class::VarString(_)))
    }

    /// Whether this type is an object in a file, which datasets and attributes share.
    pub fn is_committed(&self) -> bool {
        self.0.commit.get().is_some()
    }

    /// A handle for a type with slots of any size.
    pub(crate) fn new(ty: Arc<Type>) -> Self {
        // Decoding has shown that the type has a layout in memory.
        let resized = ty.has_addresses().then(|| ty.for_memory().ok()).flatten();
        Self::wrap(resized.map_or(ty, Arc::new))
    }

    pub(crate) fn with_commit(ty: Arc<Type>, commit: Location) -> Self {
        let datatype = Self::new(ty);
        datatype.set_commit(commit);
        datatype
    }

    /// Marks this handle and its clones as committed, unless they already are.
    pub(crate) fn set_commit(&self, commit: Location) {
        self.0.commit.get_or_init(|| commit);
    }

    pub(crate) fn commit(&self) -> Option<&Location> {
        self.0.commit.get()
    }

    pub(crate) fn from_object(object: &Object) -> Option<Self> {
        object.downcast().map(Self)
    }

    /// The type, with slots as they are in memory.
    pub(crate) fn ty(&self) -> &Arc<Type> {
        &self.0.ty
    }

    /// The type, with slots as they are in a file with these `sizes`.
    pub(crate) fn for_file(&self, sizes: Sizes) -> Result<Arc<Type>> {
        let (ty, known) = (self.ty(), &self.0.stored);
        if let Some((_, stored)) = known.get().filter(|(other, _)| *other == sizes) {
            return Ok(Arc::clone(stored));
        }
        let stored = if ty.has_addresses() { Arc::new(ty.for_file(sizes)?) } else { Arc::clone(ty) };
        known.get_or_init(|| (sizes, Arc::clone(&stored)));
        Ok(stored)
    }

    fn wrap(ty: impl Into<Arc<Type>>) -> Self {
        Self(Handle::new(DatatypeBody { ty: ty.into(), stored: OnceLock::new(), commit: OnceLock::new() }))
    }

    fn checked(ty: Type) -> Result<Self> {
        ty.check().map_err(|fault| failure!(Datatype, BadValue, "{fault}"))?;
        Ok(Self::wrap(ty))
    }
}

/// Programs written for hdf5-metno match on `Error::Internal` and its text for mistakes of this kind.
fn expected(kind: &str) -> Error {
    Error::Internal(format!("Expected {kind} datatype"))
}

fn member_name(name: &str) -> Result<Vec<u8>> {
    if name.contains('\0') {
        return Err(Error::Internal(format!("null byte in string: {name:?}")));
    }
    if name.is_empty() {
        return Err(invalid!("a member's name is empty"));
    }
    Ok(name.into())
}

fn utf8_name(name: &[u8]) -> Result<String> {
    let invalid =
        |_| Error::Internal(format!("the member name \"{}\" is not valid UTF-8", name.escape_ascii()));
    String::from_utf8(name.to_vec()).map_err(invalid)
}

impl Deref for Datatype {
    type Target = Object;

    fn deref(&self) -> &Object {
        self.0.object()
    }
}

impl PartialEq for Datatype {
    fn eq(&self, other: &Self) -> bool {
        self.ty().same_as(other.ty())
    }
}

impl fmt::Display for Datatype {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.to_descriptor() {
            Ok(descriptor) => descriptor.fmt(f),
            Err(_) => self.ty().fmt(f),
        }
    }
}

impl fmt::Debug for Datatype {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "<HDF5 datatype: {self}>")
    }
}
