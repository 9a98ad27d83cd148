//! Building an attribute: first its type, then its shape or data, then its name.

use ndarray::ArrayView;

use super::DatasetType;
use crate::api::attribute::NewAttribute;
use crate::api::content::{Content, Elements};
use crate::plist::CharEncoding;
use crate::{Attribute, Conversion, Extents, H5Type, Location, Result};

#[derive(Clone)]
struct Options {
    parent: Location,
    packed: bool,
    encoding: CharEncoding,
}

impl Options {
    fn create(
        &self,
        name: &[u8],
        element: &DatasetType,
        extents: &Extents,
        elements: Option<Elements<'_>>,
    ) -> Result<Attribute> {
        let datatype = &element.laid_out(self.packed).map_err(self.parent.withdraw("create_attr"))?;
        let (encoding, content) = (self.encoding, elements.map(Content::Elements));
        self.parent.make_attribute(NewAttribute {
            name,
            encoding,
            datatype,
            extents,
            content,
            replaces: false,
        })
    }
}

/// A new attribute whose type is still to be chosen.
///
/// ```
/// # let file = h5glass::File::in_memory()?;
/// file.new_attr_builder().with_data(&[1.0, 2.5]).create("origin")?;
/// file.new_attr::<u32>().create("step")?.write_scalar(&7)?;
/// # Ok::<(), h5glass::Error>(())
/// ```
#[derive(Clone)]
pub struct AttributeBuilder {
    options: Options,
}

/// A new attribute with a type but no data.
#[derive(Clone)]
pub struct AttributeBuilderEmpty {
    options: Options,
    element: DatasetType,
}

/// A new attribute with a type and a shape but no data.
#[derive(Clone)]
pub struct AttributeBuilderEmptyShape {
    options: Options,
    element: DatasetType,
    extents: Extents,
}

/// A new attribute with its data.
#[derive(Clone)]
pub struct AttributeBuilderData<'d, T, D> {
    options: Options,
    element: DatasetType,
    data: ArrayView<'d, T, D>,
    conversion: Conversion,
}

macro_rules! attribute_options {
    () => {
        /// Whether a compound's members are stored without padding.
        #[must_use]
        pub fn packed(mut self, packed: bool) -> Self {
            self.options.packed = packed;
            self
        }

        /// The character set that the name is marked with. The default is UTF-8.
        #[must_use]
        pub fn char_encoding(mut self, encoding: CharEncoding) -> Self {
            self.options.encoding = encoding;
            self
        }
    };
}

impl AttributeBuilder {
    /// A builder of an attribute of `parent`.
    pub fn new(parent: &Location) -> Self {
        Self { options: Options { parent: parent.clone(), packed: false, encoding: CharEncoding::Utf8 } }
    }

    /// Elements of type `T`.
    pub fn empty<T: H5Type>(self) -> AttributeBuilderEmpty {
        self.empty_as(T::type_descriptor())
    }

    /// Elements of a type chosen at run time.
    pub fn empty_as(self, dtype: impl Into<DatasetType>) -> AttributeBuilderEmpty {
        AttributeBuilderEmpty { options: self.options, element: dtype.into() }
    }

    /// The type, shape and values of `data`.
    pub fn with_data<'d, A, T, D>(self, data: A) -> AttributeBuilderData<'d, T, D>
    where
        A: Into<ArrayView<'d, T, D>>,
        T: H5Type,
        D: ndarray::Dimension,
    {
        self.with_data_as(data, T::type_descriptor())
    }

    /// The shape and values of `data`, converted to `dtype`.
    pub fn with_data_as<'d, A, T, D>(
        self,
        data: A,
        dtype: impl Into<DatasetType>,
    ) -> AttributeBuilderData<'d, T, D>
    where
        A: Into<ArrayView<'d, T, D>>,
        T: H5Type,
        D: ndarray::Dimension,
    {
        let Self { options } = self;
        AttributeBuilderData {
            options,
            element: dtype.into(),
            data: data.into(),
            conversion: Conversion::Soft,
        }
    }

    attribute_options!();
}

impl AttributeBuilderEmpty {
    /// The shape.
    pub fn shape<S: Into<Extents>>(self, extents: S) -> AttributeBuilderEmptyShape {
        AttributeBuilderEmptyShape { options: self.options, element: self.element, extents: extents.into() }
    }

    /// Makes a scalar attribute, all zeros.
    pub fn create<'n, T: Into<&'n str>>(self, name: T) -> Result<Attribute> {
        self.shape(()).create(name)
    }

    attribute_options!();
}

impl AttributeBuilderEmptyShape {
    /// Makes the attribute, all zeros.
    pub fn create<'n, T: Into<&'n str>>(&self, name: T) -> Result<Attribute> {
        self.create_bytes(name.into().as_bytes())
    }

    /// The same with a name that need not be UTF-8.
    pub fn create_bytes(&self, name: &[u8]) -> Result<Attribute> {
        self.options.create(name, &self.element, &self.extents, None)
    }

    attribute_options!();
}

impl<T: H5Type, D: ndarray::Dimension> AttributeBuilderData<'_, T, D> {
    conversion_options!();

    /// Makes the attribute with its data. After an error there is no attribute.
    pub fn create<'n, N: Into<&'n str>>(&self, name: N) -> Result<Attribute> {
        let elements = Elements::of(&self.data).convertible(&self.element, self.conversion);
        let elements = elements.map_err(self.options.parent.withdraw("create_attr"))?;
        self.options.create(name.into().as_bytes(), &self.element, &self.data.shape().into(), Some(elements))
    }

    attribute_options!();
}
