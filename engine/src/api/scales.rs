//! Dimension scales: datasets that give the coordinates along other datasets' axes.
//!
//! They are a convention on attributes, which netCDF-4 and h5py follow too.

use crate::datatype::StringPadding;
use crate::ranks::Arguments;
use crate::types::{VarLenArray, VarLenUnicode};
use crate::values::Values;
use crate::{Dataset, Datatype, H5Type, ObjectReference, ObjectReference1, ReferencedObject, Result};

const CLASS: &str = "CLASS";
const SCALE_CLASS: &str = "DIMENSION_SCALE";
const NAME: &str = "NAME";
/// On a dataset: for each axis, its scales.
const SCALES: &str = "DIMENSION_LIST";
/// On a scale: the axes that use it.
const USERS: &str = "REFERENCE_LIST";
const LABELS: &str = "DIMENSION_LABELS";

#[derive(Clone, Copy, PartialEq, H5Type)]
#[repr(C)]
struct User {
    dataset: ObjectReference1,
    dimension: u32,
}

/// Dimension scales.
///
/// ```
/// # let file = h5glass::File::in_memory()?;
/// let depth = file.new_dataset_builder().with_data(&[0.0, 5.0, 10.0]).create("depth")?;
/// let temperature = file.new_dataset_builder().with_data(&[18.1, 16.4, 9.9]).create("temperature")?;
/// depth.make_scale("depth")?;
/// temperature.attach_scale(0, &depth)?;
/// assert_eq!(temperature.scales(0)?[0].name(), "/depth");
/// # Ok::<(), h5glass::Error>(())
/// ```
impl Dataset {
    /// Marks this dataset as a scale. An empty `name` gives it none.
    pub fn make_scale(&self, name: &str) -> Result<()> {
        if self.attr_exists(SCALES)? {
            return Err(invalid!("{} has scales, so it cannot be one", self.name()));
        }
        if self.attr_exists(CLASS)? && !self.is_scale() {
            return Err(invalid!("{} has another CLASS, so it cannot be a scale", self.name()));
        }
        self.change("make_scale", None, &|arguments| _ = arguments.add("name", name), || {
            self.site().file().call(|| {
                for (attribute, text) in [(NAME, name), (CLASS, SCALE_CLASS)] {
                    let fixed = if text.is_ascii() { Datatype::fixed_ascii } else { Datatype::fixed_unicode };
                    let datatype =
                        fixed(text.len() + 1)?.with_string_padding(StringPadding::NullTerminated)?;
                    if !text.is_empty() {
                        self.set_attr_values(attribute, (), &Values::from_strings(&datatype, &[text])?)?;
                    }
                }
                Ok(())
            })
        })
    }

    /// Whether this dataset is a scale.
    pub fn is_scale(&self) -> bool {
        self.attr(CLASS).and_then(|class| class.read_string()).is_ok_and(|class| class == SCALE_CLASS)
    }

    /// The name that this scale was given, if any.
    pub fn scale_name(&self) -> Result<Option<String>> {
        self.attr_exists(NAME)?.then(|| self.attr(NAME)?.read_string()).transpose()
    }

    /// The scales of `axis`, in the order in which they were attached.
    pub fn scales(&self, axis: usize) -> Result<Vec<Self>> {
        let open = |reference: &ObjectReference1| match reference.dereference(self)? {
            ReferencedObject::Dataset(scale) => Ok(scale),
            _ => Err(corrupt!("a scale of {} is not a dataset", self.name())),
        };
        self.per_axis::<VarLenArray<ObjectReference1>>(SCALES, axis)?[axis].iter().map(open).collect()
    }

    /// Makes `scale`, a dataset of the same file, a scale of `axis`. Nothing happens if it is one already.
    pub fn attach_scale(&self, axis: usize, scale: &Self) -> Result<()> {
        let (own, other) = (self.loc_info()?, scale.loc_info()?);
        if self.is_scale() || own.fileno != other.fileno || own.token == other.token {
            return Err(invalid!(
                "{} is a scale, or {} is itself or in another file",
                self.name(),
                scale.name()
            ));
        }
        self.per_axis::<VarLenArray<ObjectReference1>>(SCALES, axis)?;
        if !scale.is_scale() {
            scale.make_scale("")?;
        }
        self.link_scale(axis, scale, true).map(drop)
    }

    /// Undoes [`attach_scale`](Self::attach_scale).
    pub fn detach_scale(&self, axis: usize, scale: &Self) -> Result<()> {
        if self.loc_info()?.fileno == scale.loc_info()?.fileno && self.link_scale(axis, scale, false)? {
            return Ok(());
        }
        Err(not_found!("{} is not a scale of axis {axis} of {}", scale.name(), self.name()))
    }

    /// The label of `axis`, which is empty if it has none.
    pub fn axis_label(&self, axis: usize) -> Result<String> {
        Ok(self.per_axis::<VarLenUnicode>(LABELS, axis)?[axis].to_string())
    }

    /// Gives `axis` a label.
    pub fn set_axis_label(&self, axis: usize, label: &str) -> Result<()> {
        let mut labels = self.per_axis::<VarLenUnicode>(LABELS, axis)?;
        labels[axis] = label.parse().map_err(|error| invalid!("the label {label:?}: {error}"))?;
        self.replace_list(LABELS, &labels)
    }

    /// An attribute with one element for each axis, of which `axis` is one.
    fn per_axis<T: H5Type + Default>(&self, name: &str, axis: usize) -> Result<Vec<T>> {
        let rank = self.ndim();
        if axis >= rank {
            return Err(invalid!("{} has no axis {axis}", self.name()));
        }
        let mut list = self.list(name)?;
        list.resize_with(rank, T::default);
        Ok(list)
    }

    fn list<T: H5Type>(&self, name: &str) -> Result<Vec<T>> {
        if self.attr_exists(name)? { self.attr(name)?.read_raw() } else { Ok(Vec::new()) }
    }

    /// An empty list is no attribute at all.
    fn replace_list<T: H5Type>(&self, name: &str, list: &[T]) -> Result<()> {
        match list {
            [] if self.attr_exists(name)? => self.delete_attr(name),
            [] => Ok(()),
            _ => self.set_attr(name, list).map(drop),
        }
    }

    /// Updates both ends of the relation, and returns whether it held before.
    fn link_scale(&self, axis: usize, scale: &Self, attached: bool) -> Result<bool> {
        // One step for commits, and for other threads that change either list.
        let file = self.site().file();
        let arguments = |arguments: &mut Arguments| scale.site().add_to(arguments.add("axis", &axis));
        self.change(if attached { "attach_scale" } else { "detach_scale" }, None, &arguments, || {
            file.call(|| {
                let _turn = self.site().session().scale_turn.lock();
                self.update_lists(axis, scale, attached)
            })
        })
    }

    fn update_lists(&self, axis: usize, scale: &Self, attached: bool) -> Result<bool> {
        let mut per_axis = self.per_axis::<VarLenArray<ObjectReference1>>(SCALES, axis)?;
        let (mut scales, mut users) = (per_axis[axis].to_vec(), scale.list::<User>(USERS)?);
        let target: ObjectReference1 = scale.reference(".")?;
        let user = User { dataset: self.reference(".")?, dimension: axis as u32 };
        let was_attached = scales.contains(&target);
        if was_attached != attached {
            scales.retain(|&other| other != target);
            users.retain(|&other| other != user);
            scales.extend(attached.then_some(target));
            users.extend(attached.then_some(user));
            per_axis[axis] = VarLenArray::from_slice(&scales);
            scale.replace_list(USERS, &users)?;
            self.replace_list(
                SCALES,
                if per_axis.iter().all(|scales| scales.is_empty()) { &[] } else { &per_axis },
            )?;
        }
        Ok(was_attached)
    }
}
