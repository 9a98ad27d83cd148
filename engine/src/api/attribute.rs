//! Attributes, and the calls on an object that reach them.

use std::sync::Arc;

use ndarray::ArrayView;

use super::content::{Content, Elements};
use super::info::encoding;
use super::iteration::text;
use super::positions::Positioned;
use super::site::Role;
use super::translate;
use crate::format::message::MessageType;
use crate::object::attribute::Describe;
use crate::object::{self, Header, attribute};
use crate::open::{Need, OpenAttribute, OpenFile};
use crate::plist::{AttributeCreate, CharEncoding};
use crate::ranks::Arguments;
use crate::store::Named;
use crate::values::Values;
use crate::{
    AttrInfo, AttributeBuilder, AttributeBuilderEmpty, Container, Conversion, Datatype, Extents, H5Type,
    IndexType, IterationCursor, IterationOrder, Location, Result,
};

/// A small named array that belongs to a group, a dataset or a committed datatype.
#[derive(Clone)]
pub struct Attribute(pub(crate) Container);

pub(super) struct NewAttribute<'a> {
    pub name: &'a [u8],
    pub encoding: CharEncoding,
    pub datatype: &'a Datatype,
    pub extents: &'a Extents,
    /// Without any, it holds zeros.
    pub content: Option<Content<'a>>,
    /// Whether it takes the place of one with the same name.
    pub replaces: bool,
}

impl Attribute {
    fn open(&self) -> &OpenAttribute {
        let Role::Attribute(open) = &self.site().role else {
            unreachable!("an attribute is only made with its role")
        };
        open
    }

    /// The attribute's own name. Its object's path is [`Location::name`].
    pub fn name(&self) -> String {
        text(self.name_bytes())
    }

    /// The same, as stored.
    pub fn name_bytes(&self) -> Vec<u8> {
        self.open().current_name()
    }

    /// The settings that the attribute was created with.
    pub fn create_plist(&self) -> Result<AttributeCreate> {
        AttributeCreate::build().char_encoding(encoding(self.open().utf8)).finish()
    }

    /// Short for [`create_plist`](Self::create_plist).
    pub fn acpl(&self) -> Result<AttributeCreate> {
        self.create_plist()
    }
}

/// Changing attributes.
impl Location {
    /// Starts an attribute whose elements are `T`.
    pub fn new_attr<T: H5Type>(&self) -> AttributeBuilderEmpty {
        self.new_attr_builder().empty::<T>()
    }

    /// Starts an attribute.
    pub fn new_attr_builder(&self) -> AttributeBuilder {
        AttributeBuilder::new(self)
    }

    /// Gives the object an attribute with the type, shape and values of `data`, in place of any of that name.
    /// Handles to that one see the new values, and fail if the type or the number of elements has changed.
    pub fn set_attr<'d, A, T, D>(&self, name: &str, data: A) -> Result<Attribute>
    where
        A: Into<ArrayView<'d, T, D>>,
        T: H5Type,
        D: ndarray::Dimension,
    {
        let data = data.into();
        let checked = || Ok((Datatype::laid_out(&T::type_descriptor(), false)?, Elements::of(&data)));
        let (datatype, elements) = checked().map_err(self.withdraw("create_attr"))?;
        self.replace_attribute(name.as_bytes(), &datatype, &data.shape().into(), Content::Elements(elements))
    }

    /// The same with elements of any datatype, and a name that need not be UTF-8.
    pub fn set_attr_values(
        &self,
        name: impl AsRef<[u8]>,
        shape: impl Into<Extents>,
        values: &Values,
    ) -> Result<Attribute> {
        self.replace_attribute(name.as_ref(), values.datatype(), &shape.into(), Content::Values(values))
    }

    fn replace_attribute(
        &self,
        name: &[u8],
        datatype: &Datatype,
        extents: &Extents,
        content: Content<'_>,
    ) -> Result<Attribute> {
        let encoding = encoding(!name.is_ascii() && str::from_utf8(name).is_ok());
        self.make_attribute(NewAttribute {
            name,
            encoding,
            datatype,
            extents,
            content: Some(content),
            replaces: true,
        })
    }

    pub(super) fn make_attribute(&self, new: NewAttribute<'_>) -> Result<Attribute> {
        let file = self.site().file();
        let arguments = |arguments: &mut Arguments| {
            arguments.add_name("name", new.name).add("shape", new.extents);
            let stored = new.datatype.add_to(arguments, file);
            arguments.add("UTF-8 name, replaces", &(new.encoding == CharEncoding::Utf8, new.replaces));
            new.content.inspect(|content| content.add_to(arguments, &stored, &file.store));
        };
        self.change("create_attr", None, &arguments, || {
            let (ty, committed) = new.datatype.stored_in(file)?;
            let (utf8, space) = (new.encoding == CharEncoding::Utf8, translate::space(new.extents)?);
            let attribute =
                object::Attribute { utf8, committed, ..object::Attribute::new(new.name, ty, space) };
            let open = match new.content {
                Some(content) => content.as_source(&attribute.ty.clone(), Conversion::Soft, |source, _| {
                    self.node().create_attribute(attribute, Some(source), new.replaces)
                }),
                None => self.node().create_attribute(attribute, None, new.replaces),
            }?;
            Ok(self.attribute_handle(open))
        })
    }

    fn attribute_handle(&self, open: Arc<OpenAttribute>) -> Attribute {
        Attribute(Container(Self::new(self.node().clone(), self.site().trail.clone(), Role::Attribute(open))))
    }

    /// Renames an attribute. Handles to it follow.
    pub fn rename_attr(&self, name: &str, new_name: &str) -> Result<()> {
        self.rename_attr_bytes(name.as_bytes(), new_name.as_bytes())
    }

    /// The same with names that need not be UTF-8.
    pub fn rename_attr_bytes(&self, name: &[u8], new_name: &[u8]) -> Result<()> {
        let names =
            |arguments: &mut Arguments| _ = arguments.add_name("name", name).add_name("new name", new_name);
        self.change("rename_attr", None, &names, || self.node().rename_attribute(name, new_name))
    }

    /// Deletes an attribute. Handles to it fail from now on, even if another gets its name.
    pub fn delete_attr(&self, name: &str) -> Result<()> {
        self.delete_attr_bytes(name.as_bytes())
    }

    /// The same with a name that need not be UTF-8.
    pub fn delete_attr_bytes(&self, name: &[u8]) -> Result<()> {
        self.change("delete_attr", None, &|arguments| _ = arguments.add_name("name", name), || {
            self.node().delete_attribute(name)
        })
    }
}

impl From<&object::Attribute> for AttrInfo {
    fn from(found: &object::Attribute) -> Self {
        Self {
            creation_order: found.order.map(u32::from),
            char_encoding: encoding(found.utf8),
            data_size: found.data_len(),
        }
    }
}

/// What a listing tells of an attribute beside its name.
pub(super) trait Told: Clone + Send + Sync + 'static {
    const DESCRIBE: Describe<Self>;
}

impl Told for () {
    const DESCRIBE: Describe<Self> = attribute::name_of;
}

impl Told for AttrInfo {
    const DESCRIBE: Describe<Self> = attribute::description_of;
}

impl<More: Told> Named for (Vec<u8>, More) {
    fn name(&self) -> &[u8] {
        &self.0
    }
}

impl<More: Told> Positioned for (Vec<u8>, More) {
    const ITEMS: MessageType = MessageType::ATTRIBUTE;
    const CALL: &'static str = "attrs";

    fn one(header: &Header, cursor: IterationCursor, spent: u64) -> Result<Option<(Self, u64)>> {
        attribute::at(header, cursor.sorting(), (cursor.position(), spent), More::DESCRIBE)
    }

    fn all(file: Option<&OpenFile>, header: &Header, cursor: IterationCursor) -> Result<Vec<Self>> {
        file.map_or(Ok(()), |file| file.foresee(Need::Attributes, header.scope.owner))?;
        attribute::sorted(header, cursor.sorting(), More::DESCRIBE)
    }
}

/// Reading attributes. An iteration visits them as they were at its start, so its callback may change them.
impl Location {
    /// Opens an attribute.
    pub fn attr(&self, name: &str) -> Result<Attribute> {
        self.attr_bytes(name.as_bytes())
    }

    /// The same with a name that need not be UTF-8.
    pub fn attr_bytes(&self, name: &[u8]) -> Result<Attribute> {
        let open = || Ok(self.attribute_handle(self.node().open_attribute(name)?));
        self.call("attr", || self.looking_up(("attr", name), false, open))
    }

    /// Whether the object has this attribute.
    pub fn attr_exists(&self, name: &str) -> Result<bool> {
        self.attr_exists_bytes(name.as_bytes())
    }

    /// The same with a name that need not be UTF-8.
    pub fn attr_exists_bytes(&self, name: &[u8]) -> Result<bool> {
        self.call("attr_exists", || self.node().with_header(|header| attribute::exists(header, name)))
    }

    /// Opens the attribute at a position in an order.
    pub fn attr_by_index(
        &self,
        index_type: IndexType,
        iteration_order: IterationOrder,
        index: u64,
    ) -> Result<Attribute> {
        self.attr_bytes(&self.attr_name_by_index(index_type, iteration_order, index)?)
    }

    /// The name of the attribute at a position in an order. A loop over positions lists the attributes only once.
    pub fn attr_name_by_index(
        &self,
        index_type: IndexType,
        iteration_order: IterationOrder,
        index: u64,
    ) -> Result<Vec<u8>> {
        let cursor = IterationCursor::start(index_type, iteration_order).skip(index);
        self.call("attr_by_index", || match self.item_at(cursor)? {
            Some((name, ())) => Ok(name),
            None => Err(failure!(Args, BadValue, "the object has no attribute at {index}")),
        })
    }

    /// An attribute's marks and size.
    pub fn attr_info(&self, name: &str) -> Result<AttrInfo> {
        self.attr_info_bytes(name.as_bytes())
    }

    /// The same with a name that need not be UTF-8.
    pub fn attr_info_bytes(&self, name: &[u8]) -> Result<AttrInfo> {
        self.call("attr_info", || {
            self.node().with_header(|header| {
                attribute::outline_with(header, name, |found, _| AttrInfo::from(&found))
            })
        })
    }

    /// Every attribute's name, in the order of their bytes.
    pub fn attr_names(&self) -> Result<Vec<String>> {
        self.attr_names_by(IndexType::Name, IterationOrder::Increasing)
    }

    /// Every attribute's name.
    pub fn attr_names_by(
        &self,
        index_type: IndexType,
        iteration_order: IterationOrder,
    ) -> Result<Vec<String>> {
        Ok(self.attr_names_bytes(index_type, iteration_order)?.into_iter().map(text).collect())
    }

    /// The same, as stored.
    pub fn attr_names_bytes(
        &self,
        index_type: IndexType,
        iteration_order: IterationOrder,
    ) -> Result<Vec<Vec<u8>>> {
        let listed = self.listed_attrs("attr_names", index_type, iteration_order)?;
        Ok(listed.into_iter().map(|(name, ())| name).collect())
    }

    fn listed_attrs<More: Told>(
        &self,
        call: &'static str,
        index_type: IndexType,
        iteration_order: IterationOrder,
    ) -> Result<Vec<(Vec<u8>, More)>> {
        let (file, order) = (self.site().file(), IterationCursor::start(index_type, iteration_order));
        self.call(call, || self.node().with_header(|header| Positioned::all(Some(file), header, order)))
    }

    /// Every attribute's name, marks and size.
    pub fn attrs(
        &self,
        index_type: IndexType,
        iteration_order: IterationOrder,
    ) -> Result<Vec<(String, AttrInfo)>> {
        let listed = self.listed_attrs("attrs", index_type, iteration_order)?;
        Ok(listed.into_iter().map(|(name, info)| (text(name), info)).collect())
    }

    /// Calls `op` with each attribute, until it fails.
    pub fn iter_attrs<F>(
        &self,
        index_type: IndexType,
        iteration_order: IterationOrder,
        mut op: F,
    ) -> Result<()>
    where
        F: FnMut(&str, AttrInfo) -> Result<()>,
    {
        self.attrs(index_type, iteration_order)?.into_iter().try_for_each(|(name, info)| op(&name, info))
    }

    /// Calls `op` with each attribute until it returns something, and returns that.
    pub fn find_attr<B, F>(
        &self,
        index_type: IndexType,
        iteration_order: IterationOrder,
        op: F,
    ) -> Result<Option<B>>
    where
        F: FnMut(&str, AttrInfo) -> Result<Option<B>>,
    {
        Ok(self
            .iter_attrs_from(IterationCursor::start(index_type, iteration_order), op)?
            .map(|found| found.0))
    }

    /// The same from `cursor`. It also returns the cursor after the attribute that stopped it.
    pub fn iter_attrs_from<B, F>(
        &self,
        mut cursor: IterationCursor,
        mut op: F,
    ) -> Result<Option<(B, IterationCursor)>>
    where
        F: FnMut(&str, AttrInfo) -> Result<Option<B>>,
    {
        let mut attributes = self.attr_reader(cursor)?;
        while let Some((name, info)) = attributes.next_attr()? {
            cursor = cursor.skip(1);
            if let Some(found) = op(&String::from_utf8_lossy(name), info)? {
                return Ok(Some((found, cursor)));
            }
        }
        Ok(None)
    }
}
