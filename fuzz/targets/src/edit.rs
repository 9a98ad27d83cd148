//! Opening a file for writing and changing everything in it.

use h5glass::values::Values;
use h5glass::{Dataset, File, Group, IndexType, IterationOrder, Location, OpenMode, Result};

use crate::read::{MAX_ATTRIBUTES, corner, objects};

/// Choices that depend on the input's length and last bytes, so that most mutations keep them.
struct Script(u64);

impl Script {
    fn below(&mut self, count: usize) -> usize {
        self.0 = self.0.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        (self.0 >> 33) as usize % count
    }
}

/// Makes a few changes to each object, deletes some, and commits.
pub fn edit(input: &[u8]) {
    let Ok(file) = crate::open(input, OpenMode::ReadWrite, crate::verifies_checksums(input)) else { return };
    let ending = input.last_chunk().copied().map_or(0, u64::from_le_bytes);
    let script = &mut Script(ending ^ input.len() as u64);
    let mut objects = objects(&file);
    for object in &objects {
        for _ in 0..2 {
            let _ = match (script.below(3), object.as_dataset(), object.as_group()) {
                (1.., Ok(dataset), _) => edit_dataset(&dataset, script),
                (1.., _, Ok(group)) => edit_group(&file, &group, script),
                _ => edit_attributes(object, script),
            };
        }
        if script.below(8) == 0 {
            let _ = file.flush();
        }
    }
    // An object that is open outlives its last link.
    objects.truncate(1 + script.below(2) * objects.len());
    for name in file.member_names().unwrap_or_default().iter().take(8).step_by(1 + script.below(3)) {
        let _ = file.unlink(name);
    }
    drop(objects);
    let _ = file.close();
}

fn edit_attributes(object: &Location, script: &mut Script) -> Result<()> {
    let mut names = object.attr_names()?;
    names.truncate(4 * MAX_ATTRIBUTES);
    let old = names.get(script.below(names.len() + 1)).map_or("new", String::as_str);
    match script.below(8) {
        0 => names.iter().try_for_each(|name| object.delete_attr(name)),
        1 => object.delete_attr(old),
        2 => object.rename_attr(old, "renamed"),
        3 => object.attr(old).and_then(|it| it.write_values(&it.read_values(..)?, ..)),
        4 => object.set_attr_str(old, "text").map(drop),
        5 => object.set_attr(old, &vec![1_u8; [3, 300, 5000][script.below(3)]]).map(drop),
        6 => (0..9).try_for_each(|number| object.set_attr(&format!("n{number}"), &[number]).map(drop)),
        _ => object.set_comment_bytes(b"edited"),
    }
}

fn edit_dataset(dataset: &Dataset, script: &mut Script) -> Result<()> {
    let (datatype, mut shape) = (dataset.dtype()?, dataset.space()?.shape());
    let action = script.below(6);
    if action >= 3 && !shape.is_empty() {
        let axis = script.below(shape.len());
        shape[axis] =
            [shape[axis] / 2, shape[axis].saturating_add(3), shape[axis].saturating_mul(9)][action - 3];
        dataset.resize(shape.clone())?;
    }
    let selection = corner(&shape, &datatype, script.below(2) == 0, 1 + script.below(2));
    let values = dataset.read_values(selection.clone())?;
    match script.below(4) {
        0 => dataset.write_values(&Values::zeroed(&datatype, values.len())?, selection),
        1 if dataset.is_chunked() => {
            let origin = vec![0; shape.len()];
            let (bytes, mask) = dataset.read_chunk(&origin)?.unwrap_or((vec![1; 8], 0));
            dataset.write_chunk(&origin, &bytes, mask)
        }
        _ => dataset.write_values(&values, selection),
    }
}

fn edit_group(file: &File, group: &Group, script: &mut Script) -> Result<()> {
    let links = group.links(IndexType::Name, IterationOrder::Native)?;
    let old = links.get(script.below(links.len() + 1)).map_or("new", |(name, _)| name);
    match script.below(9) {
        0 => group.create_group("b/c").map(drop),
        1 => group.new_dataset_builder().with_data(&[1, 2, 3]).chunk(2).create("numbers").map(drop),
        2 => (0..9).try_for_each(|number| group.link_soft("/", &format!("{number} soft"))),
        3 => group.link_hard(old, "again"),
        4 => group.link_external("other.h5", "/", "outside"),
        5 => group.relink(old, "/moved"),
        6 => links.iter().rev().take(40).try_for_each(|(name, _)| group.unlink(name)),
        7 => group.object(old)?.copy_to(file, "copy"),
        _ => {
            let dataset = group.dataset(old)?;
            group
                .create_dataset_exact(&dataset.dtype()?, dataset.space()?.extents()?, &dataset.dcpl()?)
                .map(drop)
        }
    }
}
