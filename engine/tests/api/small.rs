//! Small transfers, whose elements may wait in memory, among large ones and changes of shape.

use h5glass::plist::dataset_create::Layout;
use h5glass::types::VarLenUnicode;
use h5glass::{Dataset, File, Result};
use ndarray::{Array2, arr2, s};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

const COLUMNS: usize = 24;
const FILL: i32 = -7;

#[derive(Clone, Copy, Debug)]
enum Kind {
    Compact,
    Contiguous,
    Chunked { shape: (usize, usize), deflates: bool },
}

#[derive(Clone, Copy, Debug)]
enum Step {
    /// Goes along by single elements or by rows, and reads each, adds to it, or both.
    Walk {
        from: usize,
        step: isize,
        count: usize,
        by_rows: bool,
        reads: bool,
        writes: bool,
    },
    Block {
        top: usize,
        left: usize,
        rows: usize,
        writes: bool,
    },
    Resize(usize, usize),
    Flush,
    Reopen,
}

fn steps() -> impl Strategy<Value = Step> {
    let walk = (0..100_000usize, -3..40isize, 1..150usize, any::<[bool; 3]>());
    prop_oneof![
        6 => walk.prop_map(|(from, step, count, [by_rows, reads, writes])| {
            Step::Walk { from, step, count, by_rows, reads, writes }
        }),
        3 => (0..2000usize, 0..COLUMNS, 1..400usize, any::<bool>())
            .prop_map(|(top, left, rows, writes)| Step::Block { top, left, rows, writes }),
        2 => (1..600usize, 1..=COLUMNS).prop_map(|(rows, columns)| Step::Resize(rows, columns)),
        1 => Just(Step::Flush),
        1 => Just(Step::Reopen),
    ]
}

fn take(step: Step, dataset: &Dataset, model: &mut Array2<i32>) -> Result<()> {
    let (height, width) = model.dim();
    match step {
        Step::Walk { from, step, count, by_rows, reads, writes } => {
            for at in
                (0..count).map(|number| from.wrapping_add_signed(step * number as isize) % (height * width))
            {
                let (row, column) = if by_rows { (at % height, 0) } else { (at / width, at % width) };
                let part = s![row..=row, column..if by_rows { width } else { column + 1 }];
                if reads && at % 5 == 0 {
                    assert_eq!(dataset.read_slice_2d::<f64, _>(part)?, model.slice(part).mapv(f64::from));
                } else if reads {
                    assert_eq!(dataset.read_slice_2d::<i32, _>(part)?, model.slice(part));
                }
                if writes {
                    model.slice_mut(part).map_inplace(|value| *value += 1 + at as i32 % 9);
                    match at % 7 {
                        0 => dataset.write_slice(&model.slice(part).mapv(i64::from), part)?,
                        _ => dataset.write_slice(model.slice(part), part)?,
                    }
                }
            }
        }
        Step::Block { top, left, rows, writes } => {
            let part = s![top % height..height.min(top % height + rows), left % width / 2 * (rows % 2)..];
            if writes {
                model.slice_mut(part).map_inplace(|value| *value ^= rows as i32);
                dataset.write_slice(model.slice(part), part)?;
            }
            assert_eq!(dataset.read_slice_2d::<i32, _>(part)?, model.slice(part));
        }
        Step::Resize(rows, columns) if dataset.is_chunked() => {
            dataset.resize((rows, columns))?;
            *model = Array2::from_shape_fn((rows, columns), |at| model.get(at).copied().unwrap_or(FILL));
        }
        Step::Flush => {
            let copy = File::from_bytes(dataset.file()?.to_bytes()?)?;
            assert_eq!(copy.dataset("d")?.read_2d::<i32>()?, *model);
        }
        Step::Resize(..) | Step::Reopen => {}
    }
    Ok(())
}

fn kinds() -> impl Strategy<Value = (Kind, usize)> {
    let shapes = prop::sample::select(vec![(1, 24), (7, 5), (40, 24), (200, 24)]);
    prop_oneof![
        1 => Just((Kind::Compact, 30)),
        3 => prop::sample::select(vec![30, 2000]).prop_map(|rows| (Kind::Contiguous, rows)),
        4 => (shapes, any::<bool>()).prop_map(|(shape, deflates)| (Kind::Chunked { shape, deflates }, 500)),
    ]
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(3), cases: 96, failure_persistence: None, ..Default::default() })]

    #[test]
    fn each_read_has_all_earlier_writes(
        (kind, rows) in kinds(),
        memory in prop::sample::select(vec![1000, 40_000, 1 << 20]),
        steps in prop::collection::vec(steps(), 25),
    ) {
        let (path, mut options) = (tempfile::NamedTempFile::new()?.into_temp_path(), File::with_options());
        options.fapl().sieve_buf_size(memory / 4).chunk_cache(521, memory, 0.75);
        let (mut model, builder) = (Array2::from_elem((rows, COLUMNS), FILL), options.create(&path)?.new_dataset::<i32>().fill_value(FILL));
        let mut dataset = match kind {
            Kind::Compact => builder.layout(Layout::Compact).shape(model.dim()).create("d"),
            Kind::Contiguous => builder.shape(model.dim()).create("d"),
            Kind::Chunked { shape, deflates } => {
                if deflates { builder.shuffle().deflate(1) } else { builder }.chunk(shape).shape((rows.., COLUMNS..)).create("d")
            }
        }?;
        for step in steps {
            take(step, &dataset, &mut model)?;
            if matches!(step, Step::Reopen) {
                drop(dataset);
                dataset = options.open_rw(&path)?.dataset("d")?;
            }
        }
        prop_assert_eq!(&dataset.read_2d::<i32>()?, &model);
        drop(dataset);
        prop_assert_eq!(File::open(&path)?.dataset("d")?.read_2d::<i32>()?, model);
        prop_assert!(h5glass::inspect::check_bytes(&std::fs::read(&path)?)?.problems().is_empty());
    }
}

#[test]
fn copies_and_virtual_datasets_see_elements_that_wait() -> Result<()> {
    let path = tempfile::NamedTempFile::new()?.into_temp_path();
    let file = File::create(&path)?;
    for layout in [Layout::Compact, Layout::Contiguous] {
        let name = format!("{layout:?}");
        let dataset = file.new_dataset_builder().layout(layout).with_data(&[0u8; 6]).create(&*name)?;
        let view = file.new_dataset::<u8>().shape(6).virtual_map(".", &name, 6, .., 6, ..).create(None)?;
        (0..6).try_for_each(|at| dataset.write_slice(&[at as u8], at..at + 1))?;
        assert_eq!(view.read_raw::<u8>()?, [0, 1, 2, 3, 4, 5]);
        view.write_slice(&[9u8], 2..3)?;
        (3..6).try_for_each(|at| dataset.write_slice(&[7u8], at..at + 1))?;
        assert_eq!(dataset.read_slice_1d::<u8, _>(arr2(&[[2]]))?.to_vec(), [9]);
        dataset.copy_to(&file, &format!("copy of {name}"))?;
        assert_eq!(file.dataset(&format!("copy of {name}"))?.read_raw::<u8>()?, [0, 1, 9, 7, 7, 7]);
    }
    Ok(())
}

/// Without the lock, another process may be writing the elements in between.
#[test]
fn elements_wait_only_in_a_file_that_is_locked() -> Result<()> {
    use std::io::{Seek, SeekFrom, Write};

    let path = tempfile::NamedTempFile::new()?.into_temp_path();
    let offset =
        File::create(&path)?.new_dataset_builder().with_data(&[0u8; 40]).create("d")?.offset().unwrap();
    let mut other = std::fs::OpenOptions::new().write(true).open(&path)?;
    let dataset =
        File::with_options().with_fapl(|list| list.file_locking(false)).open_rw(&path)?.dataset("d")?;
    for at in (0..40).step_by(2) {
        dataset.write_slice(&[1u8], at..at + 1)?;
        other.seek(SeekFrom::Start(offset + at as u64 + 1)).and_then(|_| other.write_all(&[2]))?;
        assert_eq!(dataset.read_slice_1d::<u8, _>(at + 1..at + 2)?[0], 2);
    }
    drop(dataset);
    assert_eq!(File::open(&path)?.dataset("d")?.read_raw::<u8>()?, [1, 2].repeat(20));
    Ok(())
}

#[test]
fn single_strings_are_read_as_last_written() -> Result<()> {
    let dir = tempfile::tempdir()?;
    let file = File::create(dir.path().join("words.h5"))?;
    let words = file.new_dataset::<VarLenUnicode>().shape(40).create("words")?;
    for round in 0..3 {
        for at in 0..40 {
            let word: VarLenUnicode = format!("word {at} of round {round}").parse().unwrap();
            words.write_slice(std::slice::from_ref(&word), at..at + 1)?;
            assert_eq!(words.read_slice_1d::<VarLenUnicode, _>(at..at + 1)?[0], word);
        }
        file.flush()?;
    }
    drop((words, file));
    let words = File::open(dir.path().join("words.h5"))?.dataset("words")?;
    for at in 0..38 {
        let found = words.read_slice_1d::<VarLenUnicode, _>(s![at..at + 3; 1 + at as isize % 2])?;
        assert_eq!(found[found.len() - 1].as_str(), format!("word {} of round 2", at + 2));
    }
    Ok(())
}

#[test]
fn a_handle_that_has_read_an_attribute_sees_the_next_write() -> Result<()> {
    let file = File::in_memory()?;
    (0..10).try_for_each(|number| file.set_attr(&number.to_string(), &[0u8]).map(drop))?;
    for len in [1, 100, 4090, 5000] {
        let (writer, reader) = (file.set_attr("a", &vec![0u8; len])?, file.attr("a")?);
        for value in 1..4 {
            writer.write(&vec![value; len])?;
            assert!(
                [&reader, &reader, &writer].iter().all(|it| it.read_raw::<u8>().unwrap() == vec![value; len])
            );
        }
    }
    Ok(())
}

#[test]
fn a_huge_attribute_is_rewritten_and_found_by_its_name() -> Result<()> {
    let (file, long_name) = (File::in_memory()?, "n".repeat(500));
    let names = ["a", "ab", &long_name];
    for round in 0..4u32 {
        for (number, name) in (0..).zip(names) {
            let values = vec![round * 3 + number; 20_000];
            if round == 0 {
                file.set_attr(name, &values).map(drop)
            } else {
                file.attr(name)?.write(&values)
            }?;
        }
        let committed = (round % 2 == 1).then(|| File::from_bytes(file.to_bytes()?)).transpose()?;
        for (number, name) in (0..).zip(names) {
            let read = committed.as_ref().unwrap_or(&file).attr(name)?.read_raw::<u32>()?;
            assert!(read == vec![round * 3 + number; 20_000] && !file.attr_exists("abc")?);
        }
    }
    Ok(())
}
