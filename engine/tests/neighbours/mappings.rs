//! Which elements a virtual dataset has.

use std::fs;

use h5glass::plist::{DatasetAccess, DatasetCreate};
use h5glass::{Dataspace, File, Hyperslab, Result, Selection, SliceOrIndex};
use ndarray::{Array2, Array3, arr1, arr2, s};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::{assert_fails, create, map_series, write_source};

const SIDE: usize = 9;

/// Start, step, count and block along one axis.
type Pattern = [usize; 4];

fn pattern() -> impl Strategy<Value = Pattern> {
    (0..SIDE, 0..3_usize, 1..SIDE, 1..=SIDE).prop_map(|(start, gap, count, block)| {
        let block = block.min(SIDE - start);
        [start, block + gap, count.min((SIDE - start - block) / (block + gap) + 1), block]
    })
}

fn slab(patterns: &[Pattern]) -> Hyperslab {
    let slice =
        |&[start, step, count, block]: &Pattern| SliceOrIndex::SliceCount { start, step, count, block };
    patterns.iter().map(slice).collect::<Vec<_>>().into()
}

fn coordinates([start, step, count, block]: Pattern) -> Vec<usize> {
    (0..count * block).map(|rank| start + rank / block * step + rank % block).collect()
}

fn points(patterns: [Pattern; 3]) -> Vec<[usize; 3]> {
    let [planes, rows, columns] = patterns.map(coordinates);
    let mut all = Vec::new();
    for (&plane, &row) in planes.iter().flat_map(|plane| rows.iter().map(move |row| (plane, row))) {
        all.extend(columns.iter().map(|&column| [plane, row, column]));
    }
    all
}

/// Adds a source for `target`, whose selection has the same shape, the same without axes of 1, every other
/// index of that, or one axis.
fn add_source(file: &File, number: usize, target: [Pattern; 3], form: u8) -> Result<(Dataspace, Vec<i32>)> {
    let lens = target.map(|[_, _, count, block]| count * block);
    let lens: Vec<_> = match form {
        0 | 1 => lens.to_vec(),
        2 => lens.into_iter().filter(|&len| len > 1).chain([1]).collect(),
        _ => vec![lens.iter().product()],
    };
    let step = if form == 1 { 2 } else { 1 };
    let shape: Vec<_> = lens.iter().map(|len| len * step + 1).collect();
    let all: Vec<_> = (0..shape.iter().product::<usize>()).map(|at| (10_000 * number + at) as i32).collect();
    let mut new = file.new_dataset::<i32>();
    if number % 2 == 1 {
        new = new.chunk(vec![2; shape.len()]).deflate(1);
    }
    let source = new.shape(&shape[..]).create(&*number.to_string())?;
    source.write_raw(&all)?;
    let taken = slab(&lens.iter().map(|&len| [1, step, len, 1]).collect::<Vec<_>>());
    let values = source.read_slice::<i32, _, ndarray::IxDyn>(taken.clone())?.into_iter().collect();
    Ok((source.space()?.select(taken)?, values))
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 48, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn any_selection_of_any_mappings_is_paired_by_rank(
        mappings in prop::collection::vec(([pattern(), pattern(), pattern()], 0..4_u8), 1..7),
        selections in prop::collection::vec([pattern(), pattern(), pattern()], 6),
    ) {
        let (file, whole) = (File::in_memory()?, Dataspace::try_new([SIDE; 3])?);
        let (mut model, mut list) = (Array3::from_elem([SIDE; 3], -1), DatasetCreate::build());
        for (number, &(target, form)) in mappings.iter().enumerate() {
            let (taken, values) = add_source(&file, number, target, form)?;
            list.virtual_map_spaces(".", &number.to_string(), &taken, &whole.select(slab(&target))?);
            points(target).into_iter().zip(values).for_each(|(point, value)| model[point] = value);
        }
        let new = file.new_dataset::<i32>().set_dcpl(&list.fill_value(-1).finish()?);
        let joined = new.shape([SIDE; 3]).create("joined")?;
        let planes = (0..SIDE).map(|plane| [[plane, 1, 1, 1], [0, 1, SIDE, 1], [0, 1, SIDE, 1]]);
        for selection in planes.chain(selections).chain(mappings.iter().map(|(target, _)| *target)) {
            let (mut points, slab) = (points(selection), slab(&selection));
            let mut wanted: Vec<_> = points.iter().map(|&point| model[point]).collect();
            let read = joined.read_slice::<i64, _, ndarray::Ix3>(slab.clone())?;
            prop_assert_eq!(&read.iter().map(|&value| value as i32).collect::<Vec<_>>(), &wanted);

            let written = joined.write_slice(&read.mapv(|value| value + 1), slab);
            prop_assert_eq!(written.is_ok(), !wanted.contains(&-1));
            if written.is_ok() {
                points.iter().for_each(|&point| model[point] += 1);
                wanted.iter_mut().for_each(|value| *value += 1);
            }
            points.reverse();
            wanted.reverse();
            let read = joined.read_slice_1d::<i32, _>(Selection::new(Array2::from(points)))?;
            prop_assert_eq!(read.to_vec(), wanted);
        }
        prop_assert_eq!(joined.read::<i32, ndarray::Ix3>()?, model);
    }
}

#[test]
fn a_source_that_is_mapped_whole_may_have_fewer_or_more_rows() -> Result<()> {
    let file = File::in_memory()?;
    let source = file.new_dataset::<i32>().shape((0.., 3)).chunk((2, 3)).create("source")?;
    let map = |name| file.new_dataset::<i32>().shape((3, 3)).virtual_map(".", name, (3, 3), .., (3, 3), ..);
    let joined = map("source").create("joined")?;
    source.append(&arr2(&[[1, 2, 3], [4, 5, 6]]))?;
    assert_eq!(joined.read_slice_2d::<i32, _>(s![..2, ..])?, arr2(&[[1, 2, 3], [4, 5, 6]]));
    joined.write_slice(&[7], s![1, 2..])?;
    assert_fails!(joined.read_slice_1d::<i32, _>(s![2, ..]), "has only 6 elements");
    assert_fails!(joined.write_raw(&[0; 9]), "has only 6 elements");

    source.append(&arr2(&[[8, 9, 10], [11, 12, 13]]))?;
    assert_eq!(joined.read_raw::<i32>()?, [1, 2, 3, 4, 5, 7, 8, 9, 10]);

    file.new_dataset::<i32>().shape((3, 4)).create("wider")?;
    assert_fails!(
        map("wider").create("shuffled")?.read_raw::<i32>(),
        "12 elements from its source for 9 places"
    );
    Ok(())
}

#[test]
fn a_series_is_read_as_it_is_now() -> Result<()> {
    let folder = tempfile::tempdir()?;
    let path = |number: i32| folder.path().join(format!("{number}.h5"));
    let file = File::create(folder.path().join("main.h5"))?;
    let series = map_series(&file, "%b.h5", 1)?;
    let row = |number: usize| series.read_slice_1d::<i32, _>(s![number, ..]);
    assert_eq!(series.absent_sources()?, [("0.h5".into(), "data".into())]);
    for number in 0..4 {
        assert_fails!(row(number as usize), "out of bounds");
        write_source(path(number), &[10 + number])?;
        assert_eq!(row(number as usize)?, arr1(&[10 + number]));
    }
    write_source(path(4), &[14])?;
    assert_eq!(series.read_slice_1d::<i32, _>(s![3.., 0])?, arr1(&[13, 14]));

    fs::remove_file(path(4))?;
    assert_eq!(series.shape(), [4, 1]);
    fs::remove_file(path(2))?;
    assert_fails!(row(2), "the shape is [2, 1]");
    fs::remove_file(path(0))?;
    assert!(series.read_raw::<i32>()?.is_empty());

    drop(series);
    let list = DatasetAccess::build().virtual_printf_gap(1).finish()?;
    let series = file.dataset_with("series", &list)?;
    assert_eq!(series.read_raw::<i32>()?, [-1, 11, -1, 13]);
    assert_eq!(
        series.absent_sources()?.into_iter().map(|(file, _)| file).collect::<Vec<_>>(),
        ["0.h5", "2.h5"]
    );
    Ok(())
}

#[test]
fn a_source_that_grows_or_shrinks_moves_the_end() -> Result<()> {
    let (file, mut list) = (File::in_memory()?, DatasetCreate::build());
    let endless = |start: usize, step: isize| -> Result<_> {
        Dataspace::try_new(2..)?.select_unlimited(Hyperslab::try_new(s![start..;step])?, 0)
    };
    for (start, name) in ["even", "odd"].into_iter().enumerate() {
        file.new_dataset::<i32>()
            .shape(0..)
            .chunk(4)
            .create(name)?
            .append(&[start as i32, start as i32 + 2])?;
        list.virtual_map_spaces(".", name, &endless(0, 1)?, &endless(start, 2)?);
    }
    let both = create(&file, "both", 0.., &list.fill_value(-1).finish()?)?;
    let at = |index: usize| both.read_slice_1d::<i32, _>(index..index + 1).map(|one| one[0]);
    assert_eq!(both.read_raw::<i32>()?, [0, 1, 2, 3]);
    file.dataset("odd")?.append(&[5])?;
    assert_eq!((at(5)?, at(4)?), (5, -1));
    file.dataset("even")?.append(&[4])?;
    assert_eq!(at(4)?, 4);
    file.dataset("odd")?.resize(1)?;
    assert_fails!(at(5), "the shape is [5]");
    assert_eq!(both.read_raw::<i32>()?, [0, 1, 2, -1, 4]);
    Ok(())
}

#[test]
fn reading_one_frame_concerns_only_its_own_source() -> Result<()> {
    const FRAMES: usize = 12;
    let folder = tempfile::tempdir()?;
    let path = folder.path().join("main.h5");
    let file = File::create(&path)?;
    (0..FRAMES)
        .try_for_each(|number| write_source(folder.path().join(format!("{number}.h5")), &[number as i32]))?;
    map_series(&file, "%b.h5", 1)?;
    file.close()?;

    let file = File::open(&path)?;
    let series = file.dataset("series")?;
    assert_eq!(series.shape(), [FRAMES, 1]);
    (0..FRAMES - 1)
        .filter(|&number| number != 7)
        .for_each(|it| fs::write(folder.path().join(format!("{it}.h5")), "junk").unwrap());
    assert_eq!(series.read_slice_1d::<i32, _>(s![7, ..])?, arr1(&[7]));
    assert_eq!(series.shape(), [FRAMES, 1]);
    assert_fails!(series.read_slice_1d::<i32, _>(s![8, ..]), "8.h5");
    Ok(())
}
