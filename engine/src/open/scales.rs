//! Dimension scales: datasets that give the coordinates along other datasets' axes.
//!
//! They are a convention on attributes, which netCDF-4 and h5py follow too.

use std::sync::Arc;

use super::Node;
use crate::data::convert::{ReadPlan, WritePlan};
use crate::data::{Memory, Source};
use crate::format::datatype::{Charset, Class, Padding, Text};
use crate::format::{Dims, Space, Type};
use crate::object::{Attribute, ObjectKind, attribute};
use crate::types::references::AddressSlot;
use crate::types::{Reference, TypeDescriptor, VarLenArray, VarLenUnicode, before_nul};
use crate::{H5Type, Result};

const CLASS: &[u8] = b"CLASS";
const SCALE_CLASS: &[u8] = b"DIMENSION_SCALE";
const NAME: &[u8] = b"NAME";
/// On a dataset: for each axis, its scales.
const SCALES: &[u8] = b"DIMENSION_LIST";
/// On a scale: the axes that use it.
const USERS: &[u8] = b"REFERENCE_LIST";
const LABELS: &[u8] = b"DIMENSION_LABELS";

// SAFETY: it is the slot that this descriptor has in memory.
unsafe impl H5Type for AddressSlot {
    fn type_descriptor() -> TypeDescriptor {
        TypeDescriptor::Reference(Reference::Object)
    }
}

#[derive(Clone, Copy, PartialEq, H5Type)]
#[repr(C)]
struct User {
    dataset: AddressSlot,
    dimension: u32,
}

impl Node {
    /// Marks this dataset as a scale. An empty `name` gives it none.
    pub fn make_scale(&self, name: &[u8]) -> Result<()> {
        if self.has_attribute(SCALES)? {
            return Err(invalid!("it has scales, so it cannot be one"));
        }
        if self.has_attribute(CLASS)? && !self.is_scale() {
            return Err(invalid!("it has another CLASS, so it cannot be a scale"));
        }
        if name.contains(&0) {
            return Err(invalid!("the name of a scale cannot hold a NUL"));
        }
        self.file.call(|| self.set_text(NAME, name).and_then(|()| self.set_text(CLASS, SCALE_CLASS)))
    }

    pub fn is_scale(&self) -> bool {
        self.text(CLASS).is_ok_and(|class| class.as_deref() == Some(SCALE_CLASS))
    }

    pub fn scale_name(&self) -> Result<Option<Vec<u8>>> {
        self.text(NAME)
    }

    /// The scales of `axis`, in the order in which they were attached.
    pub fn scales(&self, axis: usize) -> Result<Vec<Self>> {
        let open = |slot: &AddressSlot| {
            let address = slot.get(self.file.store.sizes());
            let scale =
                address.map(|at| self.file.referenced(at, &self.file.session.dataset_access)).transpose()?;
            scale
                .filter(|it| it.kind == ObjectKind::Dataset)
                .ok_or_else(|| corrupt!("a scale is not a dataset"))
        };
        self.per_axis::<VarLenArray<AddressSlot>>(SCALES, axis)?[axis].iter().map(open).collect()
    }

    /// Makes `scale` a scale of `axis`. Nothing happens if it is one already.
    pub fn attach_scale(&self, axis: usize, scale: &Self) -> Result<()> {
        if self.is_scale() || !Arc::ptr_eq(&self.file, &scale.file) || self.address == scale.address {
            return Err(invalid!("it is a scale, or the scale is itself or in another file"));
        }
        self.link_scale(axis, scale, true).map(drop)
    }

    pub fn detach_scale(&self, axis: usize, scale: &Self) -> Result<()> {
        let was_attached = Arc::ptr_eq(&self.file, &scale.file) && self.link_scale(axis, scale, false)?;
        if was_attached { Ok(()) } else { Err(not_found!("that is not a scale of axis {axis}")) }
    }

    /// Updates both ends of the relation, and returns whether it held before.
    fn link_scale(&self, axis: usize, scale: &Self, attached: bool) -> Result<bool> {
        // One step for commits, and for other threads that change either list.
        self.file.call(|| {
            let _turn = self.file.session.scale_turn.lock();
            let mut per_axis = self.per_axis::<VarLenArray<AddressSlot>>(SCALES, axis)?;
            if attached && !scale.is_scale() {
                scale.make_scale(b"").map_err(|error| error.within("the scale"))?;
            }
            let (mut scales, mut users) = (per_axis[axis].to_vec(), scale.list::<User>(USERS)?);
            let target = AddressSlot::new(scale.address);
            let user = User { dataset: AddressSlot::new(self.address), dimension: axis as u32 };
            let was_attached = scales.contains(&target);
            if was_attached != attached {
                scales.retain(|&other| other != target);
                users.retain(|&other| other != user);
                scales.extend(attached.then_some(target));
                users.extend(attached.then_some(user));
                per_axis[axis] = VarLenArray::from_slice(&scales);
                scale.set_list(USERS, &users)?;
                self.set_list(
                    SCALES,
                    if per_axis.iter().all(|scales| scales.is_empty()) { &[] } else { &per_axis },
                )?;
            }
            Ok(was_attached)
        })
    }

    /// The label of `axis`, which is empty if it has none.
    pub fn axis_label(&self, axis: usize) -> Result<String> {
        Ok(self.per_axis::<VarLenUnicode>(LABELS, axis)?[axis].to_string())
    }

    pub fn set_axis_label(&self, axis: usize, label: &str) -> Result<()> {
        self.file.call(|| {
            let _turn = self.file.session.scale_turn.lock();
            let mut labels = self.per_axis::<VarLenUnicode>(LABELS, axis)?;
            labels[axis] = label.parse().map_err(|error| invalid!("the label {label:?}: {error}"))?;
            self.set_list(LABELS, &labels)
        })
    }

    fn has_attribute(&self, name: &[u8]) -> Result<bool> {
        self.with_header(|header| attribute::exists(header, name))
    }

    /// An attribute with one element for each axis, of which `axis` is one.
    fn per_axis<T: H5Type + Default>(&self, name: &[u8], axis: usize) -> Result<Vec<T>> {
        let rank = self.dataset()?.space()?.dims.len();
        if axis >= rank {
            return Err(invalid!("it has no axis {axis}"));
        }
        let mut list = self.list(name)?;
        list.resize_with(rank, T::default);
        Ok(list)
    }

    /// A missing attribute is an empty list.
    fn list<T: H5Type>(&self, name: &[u8]) -> Result<Vec<T>> {
        let mut list = Vec::<T>::new();
        if self.has_attribute(name)? {
            let open = self.open_attribute(name)?;
            let (plan, count) = (ReadPlan::new(&open.ty, &Type::of::<T>()?)?, open.space.count());
            crate::limits::check_memory(count, size_of::<T>())?;
            list.reserve(count as usize);
            // SAFETY: the plan yields `T`s, and there is room for all that the read then initialises.
            unsafe {
                self.read_attribute(&open, &plan, Memory::dense(list.as_mut_ptr().cast(), count as usize))?;
                list.set_len(count as usize);
            }
        }
        Ok(list)
    }

    fn set_list<T: H5Type>(&self, name: &[u8], list: &[T]) -> Result<()> {
        if list.is_empty() {
            return if self.has_attribute(name)? { self.delete_attribute(name) } else { Ok(()) };
        }
        let (memory, dims) = (Type::of::<T>()?, Dims::from_elem(list.len() as u64, 1));
        let ty = memory.for_file(self.file.store.sizes())?;
        let plan = WritePlan::new(&memory, &ty)?;
        // SAFETY: the plan is for these elements.
        let source = unsafe { Source::new(&plan, list.as_ptr().cast(), list.len()) }?;
        let new = Attribute::new(name, ty.into(), Space { max: dims.clone(), dims, null: false });
        self.create_attribute(new, Some(source), true).map(drop)
    }

    /// An attribute that is one string, without its padding.
    fn text(&self, name: &[u8]) -> Result<Option<Vec<u8>>> {
        let found =
            self.has_attribute(name)?.then(|| self.with_header(|header| attribute::get(header, name)));
        let Some(found) = found.transpose()? else { return Ok(None) };
        match found.ty.class {
            Class::String(Text { padding, .. }) if found.space.count() == 1 => {
                let text = before_nul(&found.data);
                Ok(Some(if padding == Padding::Space { text.trim_ascii_end() } else { text }.to_vec()))
            }
            _ => match &self.list::<VarLenUnicode>(name)?[..] {
                [only] => Ok(Some(only.as_bytes().to_vec())),
                all => Err(corrupt!("it has {} strings in place of one", all.len())),
            },
        }
    }

    /// Empty text changes nothing.
    fn set_text(&self, name: &[u8], text: &[u8]) -> Result<()> {
        let charset = if text.is_ascii() { Charset::Ascii } else { Charset::Utf8 };
        let ty = Type {
            size: text.len() + 1,
            class: Class::String(Text { padding: Padding::NulTerminated, charset }),
        };
        let data = [text, b"\0"].concat().into();
        let new = Attribute { data, ..Attribute::new(name, ty.into(), Space::default()) };
        if text.is_empty() { Ok(()) } else { self.create_attribute(new, None, true).map(drop) }
    }
}
