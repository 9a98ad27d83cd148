//! Other shapes.

use h5glass::{Extents, Result};

use crate::edit::{Editor, Holder, Table};
use crate::random::Random;

/// A shape may grow to this many bytes, or else to twice its size. An attribute of an old file must fit in 64 KiB.
const MOST_BYTES: usize = 48 << 10;

pub(super) fn change(editor: &mut Editor, holder: &Holder, random: &mut Random) -> Result<()> {
    let source = editor.container(holder)?;
    let old = source.space()?.extents()?;
    let new = other_than(&old, random);
    let room = (MOST_BYTES / source.stored_element_size().max(1)).max(old.size().saturating_mul(2));
    let count = new.dims().iter().try_fold(1_usize, |count, &dim| count.checked_mul(dim));
    let is_same = (new.dims(), new.is_null()) == (old.dims(), old.is_null());
    // The engine's limits bound what is read, but not the list of places to read.
    if is_same || count.is_none_or(|count| count > room.min(1 << 20)) {
        return Err("the shape does not suit".into());
    }
    let table = Table::reshaped(&source, new)?;
    drop(source);
    editor.replace(holder, table)
}

fn other_than(old: &Extents, random: &mut Random) -> Extents {
    let mut shape = old.dims();
    let (axis, other) = (random.below(shape.len()), random.below(shape.len()));
    match random.below(16) {
        0 => return random.pick(&[&Extents::Scalar, &Extents::Scalar, &Extents::Null]).clone(),
        1 | 2 => shape.insert(random.below(shape.len() + 1), random.pick(&[1, 1, 2, 3])),
        _ if shape.is_empty() => shape.push(random.pick(&[0, 1, 2, 3, 300])),
        3 => _ = shape.remove(axis),
        4 => shape.swap(axis, other),
        5 => shape = vec![old.size()],
        6..9 => shape[axis] = random.pick(&[0, 1, 2, 17, 65, 129, 257, 1025, 4097]),
        _ => {
            let dim = shape[axis];
            let near = [dim.saturating_sub(1), dim.saturating_add(1), dim / 2, dim.saturating_mul(2)];
            shape[axis] = random.pick(&near);
        }
    }
    if shape.is_empty() { Extents::Scalar } else { shape.into() }
}
