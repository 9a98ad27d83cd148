//! Opening a file and reading everything in it.

use std::hint::black_box;

use h5glass::datatype::TypeClass;
use h5glass::types::{VarLenArray, VarLenUnicode};
use h5glass::values::{Value, Values};
use h5glass::{
    Container, Dataset, Datatype, File, Hyperslab, IndexType, IterationOrder, LinkTarget, Location, OpenMode,
    Result, Selection, SliceOrIndex,
};

/// The limits bound each call. These bound the number of calls, and keep the ones that succeed short.
pub(crate) const MAX_OBJECTS: usize = 12;
pub(crate) const MAX_ATTRIBUTES: usize = 6;
const MAX_FOLLOWED_LINKS: usize = 8;
const MAX_VALUES: usize = 24;
const MAX_BYTES: usize = 2048;

/// Opens a file and reads it. Most inputs have their checksums ignored.
pub fn read(input: &[u8]) {
    let _ = crate::open(input, OpenMode::Read, crate::verifies_checksums(input)).map(|file| read_file(&file));
}

/// The same with checksums verified, as in a user's program.
pub fn read_checked(input: &[u8]) {
    let _ = crate::open(input, OpenMode::Read, true).map(|file| read_file(&file));
}

/// The objects that links lead to, each once, starting with the root.
pub(crate) fn objects(file: &File) -> Vec<Location> {
    let (mut found, mut seen): (Vec<_>, Vec<_>) = (file.as_location().into_iter().collect(), Vec::new());
    seen.extend(file.loc_info().map(|info| info.token));
    let (mut next, mut followed) = (0, 0);
    while let Some(group) = found.get(next).map(|object| object.as_group()) {
        next += 1;
        let Ok(group) = group else { continue };
        for link in group.stored_links(IndexType::Name, IterationOrder::Native).unwrap_or_default() {
            match link.target {
                LinkTarget::Hard(token) if seen.len() < MAX_OBJECTS && !seen.contains(&token) => {
                    seen.push(token);
                    found.extend(group.object(&link.name).or_else(|_| group.open_by_token(token)));
                }
                _ if followed < MAX_FOLLOWED_LINKS => {
                    followed += 1;
                    let _ = group.object(&link.name);
                }
                _ => {}
            }
        }
    }
    found
}

pub(crate) fn read_file(file: &File) {
    let _ = (file.create_plist(), file.free_sections(), file.read_userblock());
    for object in objects(file) {
        let _ = (object.loc_info(), object.comment_bytes());
        let _ = object.attr_by_index(IndexType::CreationOrder, IterationOrder::Decreasing, 0);
        let names = object.attr_names_bytes(IndexType::Name, IterationOrder::Native).unwrap_or_default();
        for name in names.iter().take(MAX_ATTRIBUTES) {
            let _ = object.attr_bytes(name).and_then(|attribute| read_elements(&attribute, &Selection::All));
        }
        if let Ok(dataset) = object.as_dataset() {
            let _ = read_dataset(&dataset);
        } else if let Ok(group) = object.as_group() {
            let _ = (group.info(), group.create_plist());
        } else if let Ok(datatype) = object.as_datatype() {
            describe(&datatype);
        }
    }
}

/// A few elements at one end of a dataset, or all of a small one.
pub(crate) fn corner(shape: &[usize], datatype: &Datatype, at_end: bool, step: usize) -> Selection {
    let mut room = (MAX_BYTES / datatype.size()).clamp(1, 128);
    let mut slices: Vec<_> = (shape.iter().rev())
        .map(|&dim| {
            let count = dim.div_ceil(step).min(room);
            room /= count.max(1);
            let start = if at_end { dim - (count * step).min(dim) } else { 0 };
            SliceOrIndex::SliceCount { start, step, count, block: 1 }
        })
        .collect();
    slices.reverse();
    if shape.is_empty() { Selection::All } else { Hyperslab::from(slices).into() }
}

fn read_dataset(dataset: &Dataset) -> Result<()> {
    let (datatype, shape) = (dataset.dtype()?, dataset.space()?.shape());
    if let Ok(list) = dataset.create_plist() {
        let _ = (list.filters(), list.virtual_map(), list.fill_values(&datatype));
    }
    let _ = (dataset.storage_size(), dataset.offset(), dataset.scales(0), dataset.axis_label(0));
    if let Some(chunk) = dataset.stored_chunks().unwrap_or_default().last() {
        let _ = dataset.read_chunk(&chunk.offset);
    }
    let _ = read_elements(dataset, &corner(&shape, &datatype, false, 1));
    let _ = dataset.read_values(corner(&shape, &datatype, true, 2));
    // Whatever is far too large must be refused at once.
    if dataset.size() > 1 << 24 {
        assert!(dataset.read_values(..).is_err(), "a read went past the limit on memory");
    }
    Ok(())
}

fn describe(datatype: &Datatype) {
    let _ = black_box((datatype.to_string(), datatype.to_descriptor(), datatype.byte_order()));
}

/// As they are stored, and converted.
fn read_elements(source: &Container, selection: &Selection) -> Result<()> {
    let (datatype, mut budget) = (source.dtype()?, MAX_VALUES);
    describe(&datatype);
    let values: Values = source.read_values(selection.clone())?;
    values.iter().take(MAX_VALUES).for_each(|value| look_at(source, &value, &mut budget));
    let wanted = match datatype.class() {
        TypeClass::Integer | TypeClass::Enum if datatype.size() % 2 == 0 => Datatype::from_type::<i16>(),
        TypeClass::Integer | TypeClass::Float => Datatype::from_type::<f64>(),
        TypeClass::String => {
            let _ = source.read_values_as(selection.clone(), &Datatype::fixed_unicode(5)?);
            Datatype::from_type::<VarLenUnicode>()
        }
        _ if datatype.is_variable_length() && datatype.base().is_ok() => {
            Datatype::from_type::<VarLenArray<f32>>()
        }
        _ => Datatype::from_descriptor(&datatype.to_descriptor()?),
    };
    source.read_values_as(selection.clone(), &wanted?).map(drop)
}

fn look_at(place: &Location, value: &Value<'_>, budget: &mut usize) {
    let Some(left) = budget.checked_sub(1) else { return };
    *budget = left;
    match value.clone() {
        Value::Integer(number) | Value::Bitfield(number) => drop(black_box(number.to_string())),
        Value::Float(number) | Value::Complex(number, _) => _ = black_box(number.to_f64()),
        Value::Enum(member) => _ = black_box(member.name()),
        Value::Compound(members) => members.take(left).for_each(|(_, value)| look_at(place, &value, budget)),
        Value::Array(items) | Value::VarLen(items) => {
            items.take(left).for_each(|item| look_at(place, &item, budget))
        }
        Value::Reference(Some(reference)) => {
            *budget = left.saturating_sub(8);
            let Ok(target) = place.resolve(reference).and_then(|target| target.as_dataset()) else { return };
            let shape = target.shape();
            let _ = black_box(reference.region_bounds(&shape));
            if reference.region_size(&shape).is_some_and(|count| count <= 128) {
                let _ = reference.selection().and_then(|region| target.read_values(region));
            }
        }
        _ => {}
    }
}
