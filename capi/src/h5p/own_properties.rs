//! Properties that a program adds to a class or a list, by name. The library's own have no names here.

use std::collections::BTreeMap;
use std::ffi::CString;
use std::sync::Arc;

use super::{Class, List};
use crate::c::Opaque;
use crate::error::called;
use crate::prelude::*;

/// Told of a value that comes or goes with its list.
type OfValue = Option<unsafe extern "C" fn(Text, usize, *mut u8) -> c_int>;
/// Told of a value that is set, got or removed, and of its list.
type InList = Option<unsafe extern "C" fn(Id, Text, usize, *mut u8) -> c_int>;
type Compare = Option<unsafe extern "C" fn(*const u8, *const u8, usize) -> c_int>;

#[derive(Clone)]
pub(super) struct Property {
    name: CString,
    /// In words that are aligned for anything.
    words: Vec<u128>,
    size: usize,
    create: OfValue,
    set: InList,
    get: InList,
    delete: InList,
    copy: OfValue,
    compare: Compare,
    close: OfValue,
}

pub(super) type Properties = BTreeMap<CString, Property>;

impl Property {
    fn fill(&mut self, value: Array<u8>) -> Result<()> {
        let word =
            |bytes: &[u8]| u128::from_ne_bytes(std::array::from_fn(|at| bytes.get(at).copied().unwrap_or(0)));
        self.words = value.get(self.size, "value")?.chunks(16).map(word).collect();
        Ok(())
    }

    fn bytes(&self) -> impl Iterator<Item = u8> {
        self.words.iter().flat_map(|word| word.to_ne_bytes()).take(self.size)
    }

    fn tell(&mut self, callback: OfValue) -> Result<()> {
        let (name, value) = (Text::from(&*self.name), self.words.as_mut_ptr().cast());
        // SAFETY: the program has registered the function for this value.
        callback.map_or(Ok(()), |callback| called(unsafe { callback(name, self.size, value) }).map(drop))
    }

    fn tell_in(&mut self, list: Id, callback: InList) -> Result<()> {
        let (name, value) = (Text::from(&*self.name), self.words.as_mut_ptr().cast());
        // SAFETY: the program has registered the function for this value.
        callback
            .map_or(Ok(()), |callback| called(unsafe { callback(list, name, self.size, value) }).map(drop))
    }

    fn equals(&self, other: &Self) -> bool {
        let [ours, theirs] = [self, other].map(|property| property.words.as_ptr().cast());
        (&self.name, self.size) == (&other.name, other.size)
            // SAFETY: the program has registered the function for such values.
            && self.compare.map_or(self.words == other.words, |compare| unsafe { compare(ours, theirs, self.size) } == 0)
    }
}

/// Gives a new list, or a copy of `original`, its properties and its id.
pub(super) fn register(mut list: List, original: Option<Id>) -> Result<Id> {
    let mut properties = original.map_or_else(|| Ok(inherited(&list.class)), properties_of)?;
    properties
        .values_mut()
        .try_for_each(|it| it.tell(if original.is_some() { it.copy } else { it.create }))?;
    *list.properties.get_mut() = properties;
    let class = list.class.clone();
    let id = ids::register(list);
    for callbacks in class.lineage().filter_map(|class| class.callbacks) {
        // SAFETY: the program has given the class these functions for this.
        let status = unsafe {
            match (original, callbacks.create, callbacks.copy) {
                (None, (Some(create), context), _) => create(id, context),
                (Some(original), _, (Some(copy), context)) => copy(id, original, context),
                _ => 0,
            }
        };
        called(status).inspect_err(|_| _ = ids::remove(id))?;
    }
    Ok(id)
}

/// As in libhdf5, the callbacks cannot keep a list open.
pub(super) fn closing(list: &List, id: Id) {
    for (close, context) in list.class.lineage().filter_map(|class| class.callbacks).map(|it| it.close) {
        // SAFETY: the program has given the class this function for this.
        close.map(|close| unsafe { close(id, context) });
    }
    let properties = std::mem::take(&mut *list.properties.write());
    properties.into_values().for_each(|mut property| _ = property.tell(property.close));
}

pub(super) fn are_equal(first: &List, second: &List) -> bool {
    let [first, second] = [first, second].map(|list| list.properties.read().clone());
    first.len() == second.len()
        && first.values().zip(second.values()).all(|(ours, theirs)| ours.equals(theirs))
}

fn inherited(class: &Class) -> Properties {
    let mut all = Properties::new();
    for ancestor in class.lineage() {
        ancestor
            .properties
            .read()
            .iter()
            .for_each(|(name, it)| _ = all.entry(name.clone()).or_insert(it.clone()));
    }
    all
}

/// A copy of those of a list or a class.
fn properties_of(id: Id) -> Result<Properties> {
    ids::find::<Class>(id)
        .map_or_else(|| Ok(ids::get::<List>(id)?.properties.read().clone()), |class| Ok(inherited(&class)))
}

fn find(id: Id, name: Text) -> Result<Property> {
    let name = name.name("property's name").map(|_| name.optional().unwrap_or_default())?;
    properties_of(id)?
        .remove(name)
        .ok_or_else(|| failure!(PropertyList, NotFound, "there is no property {name:?}"))
}

fn add(properties: &mut Properties, property: Property) -> Result<()> {
    if properties.contains_key(&property.name) {
        return Err(failure!(PropertyList, Exists, "there is a property {:?} already", property.name));
    }
    properties.insert(property.name.clone(), property);
    Ok(())
}

fn define(
    name: Text,
    size: usize,
    value: Array<u8>,
    of_value: [OfValue; 3],
    in_list: [InList; 3],
    compare: Compare,
) -> Result<Property> {
    let name = name.name("property's name").map(|_| name.optional().unwrap_or_default().into())?;
    let ([create, copy, close], [set, get, delete]) = (of_value, in_list);
    let mut property =
        Property { name, words: Vec::new(), size, create, set, get, delete, copy, compare, close };
    property.fill(value).map(|()| property)
}

#[api(PropertyList, CantRegister)]
fn H5Pregister2(
    class: Id,
    name: Text,
    size: usize,
    value: Array<u8>,
    create: OfValue,
    set: InList,
    get: InList,
    delete: InList,
    copy: OfValue,
    compare: Compare,
    close: OfValue,
) -> Result<()> {
    let property = define(name, size, value, [create, copy, close], [set, get, delete], compare)?;
    add(&mut ids::get::<Class>(class)?.properties.write(), property)
}

#[api(PropertyList, CantRegister)]
fn H5Pregister1(
    class: Id,
    name: Text,
    size: usize,
    value: Array<u8>,
    create: OfValue,
    set: InList,
    get: InList,
    delete: InList,
    copy: OfValue,
    close: OfValue,
) -> Result<()> {
    H5Pregister2(class, name, size, value, create, set, get, delete, copy, None, close)
}

#[api(PropertyList, CantRegister)]
fn H5Pinsert2(
    list: Id,
    name: Text,
    size: usize,
    value: Array<u8>,
    set: InList,
    get: InList,
    delete: InList,
    copy: OfValue,
    compare: Compare,
    close: OfValue,
) -> Result<()> {
    let property = define(name, size, value, [None, copy, close], [set, get, delete], compare)?;
    add(&mut ids::get::<List>(list)?.properties.write(), property)
}

#[api(PropertyList, CantRegister)]
fn H5Pinsert1(
    list: Id,
    name: Text,
    size: usize,
    value: Array<u8>,
    set: InList,
    get: InList,
    delete: InList,
    copy: OfValue,
    close: OfValue,
) -> Result<()> {
    H5Pinsert2(list, name, size, value, set, get, delete, copy, None, close)
}

/// The list, and a copy of its property, which must have a value.
fn with_value(list: Id, name: Text) -> Result<(Arc<List>, Property)> {
    let found = (ids::get(list)?, find(list, name)?);
    if found.1.size == 0 {
        Err(bad_value!("the property {:?} has no value", found.1.name))
    } else {
        Ok(found)
    }
}

#[api(PropertyList, CantSet)]
fn H5Pset(id: Id, name: Text, value: Array<u8>) -> Result<()> {
    let (list, mut old) = with_value(id, name)?;
    let mut new = old.clone();
    new.fill(value)?;
    new.tell_in(id, new.set)?;
    old.tell_in(id, old.delete)?;
    list.properties.write().insert(old.name, new);
    Ok(())
}

#[api(PropertyList, CantGet)]
fn H5Pget(id: Id, name: Text, value: ArrayOut<u8>) -> Result<()> {
    let (_, mut property) = with_value(id, name)?;
    if !value.is_wanted() {
        return Err(bad_value!("the pointer for the value is null"));
    }
    property.tell_in(id, property.get).map(|()| value.set(property.size, property.bytes()))
}

#[api(PropertyList, CantDelete)]
fn H5Premove(id: Id, name: Text) -> Result<()> {
    let (list, mut property) = (ids::get::<List>(id)?, find(id, name)?);
    property.tell_in(id, property.delete).map(|()| _ = list.properties.write().remove(&property.name))
}

#[api(PropertyList, CantDelete)]
fn H5Punregister(id: Id, name: Text) -> Result<()> {
    let (class, name) = (ids::get::<Class>(id)?, find(id, name)?.name);
    let removed = class.properties.write().remove(&name);
    removed.map(drop).ok_or_else(|| failure!(PropertyList, NotFound, "the property {name:?} is a parent's"))
}

#[api(PropertyList, CantCopy)]
fn H5Pcopy_prop(to: Id, from: Id, name: Text) -> Result<()> {
    let mut property = find(from, name)?;
    if to.kind() != from.kind() {
        return Err(bad_type!("a property is copied between two lists or two classes"));
    }
    if let Some(class) = ids::find::<Class>(to) {
        class.properties.write().insert(property.name.clone(), property);
        return Ok(());
    }
    let (list, exists) = (ids::get::<List>(to)?, H5Pexist(to, name)?);
    if exists {
        H5Premove(to, name)?;
    }
    property.tell(if exists { property.copy } else { property.create })?;
    add(&mut list.properties.write(), property)
}

#[api(PropertyList, CantGet)]
fn H5Pexist(id: Id, name: Text) -> Result<bool> {
    name.name("property's name")?;
    Ok(properties_of(id)?.contains_key(name.optional().unwrap_or_default()))
}

#[api(PropertyList, CantGet)]
fn H5Pget_size(id: Id, name: Text, size: Out<usize>) -> Result<()> {
    size.give(find(id, name)?.size)
}

#[api(PropertyList, CantGet)]
fn H5Pget_nprops(id: Id, count: Out<usize>) -> Result<()> {
    count.give(
        ids::find::<Class>(id)
            .map_or_else(|| properties_of(id).map(|all| all.len()), |it| Ok(it.properties.read().len()))?,
    )
}

#[api(PropertyList, BadIter)]
fn H5Piterate(
    id: Id,
    position: Option<&mut c_int>,
    visit: Option<unsafe extern "C" fn(Id, Text, Opaque) -> c_int>,
    context: Opaque,
) -> Result<c_int> {
    let (visit, mut start) = (visit.ok_or_else(|| bad_value!("the callback is null"))?, 0);
    let position = position.unwrap_or(&mut start);
    for name in properties_of(id)?.keys().skip((*position).max(0) as usize) {
        // SAFETY: the program has passed the function for this.
        if let stop @ 1.. = called(unsafe { visit(id, Text::from(&**name), context) })? {
            return Ok(stop);
        }
        *position += 1;
    }
    Ok(0)
}
