//! Reads and writes over all layouts, with and without conversion.

use std::path::Path;

use h5glass::dataset::Layout;
use h5glass::types::VarLenUnicode;
use h5glass::{Dataset, File, H5Type, Result};
use ndarray::{ArrayD, ArrayViewMutD, Axis, ShapeBuilder, Slice};

use crate::model::Dice;

/// An element that stands for a number.
pub trait Element: H5Type + Clone + PartialEq + std::fmt::Debug {
    fn of(number: i32) -> Self;
}

impl Element for i32 {
    fn of(number: i32) -> Self {
        number
    }
}

impl Element for f64 {
    fn of(number: i32) -> Self {
        number.into()
    }
}

impl Element for VarLenUnicode {
    fn of(number: i32) -> Self {
        if number == 0 { String::new() } else { number.to_string() }.parse().unwrap()
    }
}

pub const LAYOUTS: usize = 6;

fn create<Stored: H5Type>(
    file: &File,
    folder: &Path,
    seed: u64,
    shape: &[usize],
    dice: &mut Dice,
) -> Result<Dataset> {
    let (builder, name) = (file.new_dataset::<Stored>().shape(shape), format!("{seed}"));
    let chunk = Vec::from_iter(shape.iter().map(|&size| 1 + dice.below(size)));
    let raw = folder.join(format!("{seed}.raw"));
    match seed as usize % LAYOUTS {
        0 => builder,
        1 => builder.layout(Layout::Compact),
        2 => builder.chunk(chunk),
        3 => builder.chunk(chunk).shuffle().deflate(1),
        4 => {
            std::fs::write(&raw, vec![0; 1 << 14])?;
            builder.external(raw.to_str().unwrap(), 0, 1 << 14)
        }
        _ => {
            let source = format!("source of {seed}");
            builder.clone().chunk(chunk).create(&*source)?;
            builder.virtual_map(".", source, shape, .., shape, ..)
        }
    }
    .create(&*name)
}

/// Lends a view of `shape` that is interior, strided, reversed or in Fortran order, and checks that nothing around
/// it changes.
fn with_view<T: Element>(
    shape: &[usize],
    dice: &mut Dice,
    visit: impl FnOnce(ArrayViewMutD<T>) -> Result<()>,
) -> Result<()> {
    let steps = Vec::from_iter(shape.iter().map(|_| [1, 1, 2, -1, -2][dice.below(5)] as isize));
    let outer = Vec::from_iter(shape.iter().zip(&steps).map(|(size, step)| size * step.unsigned_abs() + 2));
    let mut array = ArrayD::from_elem(outer.set_f(dice.below(2) == 0), T::of(-1));
    let inside = |axis: ndarray::AxisDescription| Slice::new(1, Some(-1), steps[axis.axis.index()]);
    visit(array.slice_each_axis_mut(inside))?;
    array.slice_each_axis_mut(inside).fill(T::of(-1));
    assert!(array.iter().all(|element| *element == T::of(-1)));
    Ok(())
}

/// Makes the dataset named `seed`, and returns the numbers that it should have in the end.
pub fn exercise<Stored: H5Type, T: Element>(file: &File, folder: &Path, seed: u64) -> Result<Vec<i32>> {
    let dice = &mut Dice(seed);
    let shape = dice.shape();
    let dataset = create::<Stored>(file, folder, seed, &shape, dice)?;
    let (reader, writer, mut model) = (dataset.as_reader(), dataset.as_writer(), vec![0; dataset.size()]);
    for round in 1..=4 {
        let (in_file, offsets) = dice.selection(&shape);
        let (in_memory, places) = dice.selection_of(offsets.len());
        let number = |at: usize| round * 10_000 + at as i32;
        writer.write_gathered(
            &Vec::from_iter((0..in_memory.size()).map(number).map(T::of)),
            &in_memory,
            &in_file,
        )?;
        offsets.iter().zip(places).for_each(|(&offset, place)| model[offset] = number(place));

        let (in_file, offsets) = dice.selection(&shape);
        let (in_memory, places) = dice.selection_of(offsets.len());
        let [mut buffer, mut expected] = [(); 2].map(|()| vec![T::of(-1); in_memory.size()]);
        reader.read_scattered(&in_file, &mut buffer, &in_memory)?;
        offsets.iter().zip(places).for_each(|(&offset, place)| expected[place] = T::of(model[offset]));
        assert_eq!(buffer, expected, "seed {seed}");

        let (in_file, offsets) = dice.selection(&shape);
        let rows = (1..8).rfind(|rows| offsets.len().is_multiple_of(*rows)).unwrap();
        with_view(&[rows, offsets.len() / rows], dice, |mut view| {
            view.iter_mut().enumerate().for_each(|(at, place)| *place = T::of(-number(at)));
            writer.write_selected(&view, &in_file)
        })?;
        offsets.iter().enumerate().for_each(|(at, &offset)| model[offset] = -number(at));

        let whole = ArrayD::from_shape_vec(&*shape, model.iter().map(|&it| T::of(it)).collect())?;
        with_view::<T>(&shape, dice, |mut view| {
            reader.read_into_view(.., &mut view).map(|()| assert_eq!(view, whole, "seed {seed}"))
        })?;
        let axis = dice.below(shape.len());
        let mut indices = Vec::from_iter((0..dice.below(12)).map(|_| dice.below(shape[axis])));
        if round % 2 == 0 {
            indices.sort_unstable();
            indices.dedup();
        }
        assert_eq!(
            reader.read_along::<T, ndarray::IxDyn>(Axis(axis), &indices)?,
            whole.select(Axis(axis), &indices)
        );
    }
    Ok(model)
}

fn run<Stored: H5Type, T: Element>(seeds: std::ops::Range<u64>) -> Result<()> {
    let folder = tempfile::tempdir()?;
    let file = File::create(folder.path().join("selections.h5"))?;
    seeds.into_iter().try_for_each(|seed| exercise::<Stored, T>(&file, folder.path(), seed).map(drop))
}

#[test]
fn copied_elements_agree_with_the_model() -> Result<()> {
    run::<i32, i32>(0..120)
}

#[test]
fn converted_elements_agree_with_the_model() -> Result<()> {
    run::<i32, f64>(120..240)
}

#[test]
fn strings_agree_with_the_model() -> Result<()> {
    run::<VarLenUnicode, VarLenUnicode>(240..300)
}
