//! Parts of unfiltered datasets on disk. How they are read depends on the lengths of their rows and gaps.

use h5glass::plist::file_access::LibraryVersion;
use h5glass::{File, Result};
use ndarray::{Array3, s};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

const SHAPE: (usize, usize, usize) = (3, 20, 700);

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(7), cases: 40, failure_persistence: None, ..Default::default() })]

    #[test]
    fn a_window_has_what_ndarray_gives(
        chunk in prop::option::of((1..=3usize, 2..=20usize, prop::sample::select(vec![9, 64, 128, 350, 700]))),
        windows in prop::collection::vec(((0..3usize, 0..20usize, 0..700usize), (1..3usize, 1..20usize, 1..700usize), 1..3isize), 12),
    ) {
        let values = Array3::from_shape_fn(SHAPE, |(z, y, x)| (z * 100_000 + y * 1000 + x) as u64);
        let path = tempfile::NamedTempFile::new()?.into_temp_path();
        let builder = File::create(&path)?.new_dataset_builder();
        chunk.into_iter().fold(builder, |builder, chunk| builder.chunk(chunk)).with_data(&values).create("d")?;
        let dataset = File::open(&path)?.dataset("d")?;
        prop_assert!(dataset.read::<u64, ndarray::Ix3>()? == values);
        for ((z, y, x), (depth, height, width), step) in windows {
            let window = s![z..SHAPE.0.min(z + depth), y..SHAPE.1.min(y + height);step, x..SHAPE.2.min(x + width)];
            prop_assert!(dataset.read_slice::<u64, _, ndarray::Ix3>(window)? == values.slice(window), "{window:?}");
        }
    }
}

#[test]
fn long_elements_come_in_the_order_of_their_points() -> Result<()> {
    let path = tempfile::NamedTempFile::new()?.into_temp_path();
    let values = Vec::from_iter((0..6u8).map(|value| [value; 2048]));
    let dataset = File::create(&path)?.new_dataset_builder().with_data(&values).create("d")?;
    for points in [vec![3, 1, 2], vec![1, 1, 2], vec![4, 4, 2, 3]] {
        let expected = Vec::from_iter(points.iter().map(|&at| values[at]));
        assert!(dataset.read_slice_1d::<[u8; 2048], _>(points)?.to_vec() == expected);
    }
    Ok(())
}

#[test]
fn the_last_of_many_writes_to_one_point_wins() -> Result<()> {
    for chunk in [None, Some(100)] {
        let folder = tempfile::tempdir()?;
        let file = File::create(folder.path().join("points.h5"))?;
        let builder =
            chunk.into_iter().fold(file.new_dataset_builder(), |builder, chunk| builder.chunk(chunk));
        let dataset = builder.with_data(&[0u64; 200]).create("points")?;
        let points = dataset.space()?.select_points((0..3000).map(|number| 5 + number % 3).collect())?;
        dataset.as_writer().write_selected(&Vec::from_iter(0..3000u64), &points)?;
        assert_eq!(dataset.read_raw::<u64>()?[4..9], [0, 2997, 2998, 2999, 0]);
    }
    Ok(())
}

#[test]
fn a_refresh_sees_past_what_was_read_ahead() -> Result<()> {
    let path = tempfile::NamedTempFile::new()?.into_temp_path();
    let offset = File::create(&path)?.new_dataset_builder().with_data(&[1u8]).create("d")?.offset().unwrap();
    let dataset = File::open(&path)?.dataset("d")?;
    assert_eq!(dataset.read_raw::<u8>()?, [1]);
    let mut bytes = std::fs::read(&path)?;
    bytes[offset as usize] = 2;
    std::fs::write(&path, bytes)?;
    dataset.refresh()?;
    assert_eq!(dataset.read_raw::<u8>()?, [2]);
    Ok(())
}

#[test]
fn chunks_that_share_a_remembered_place_are_told_apart() -> Result<()> {
    let values = Array3::from_shape_fn(SHAPE, |(z, y, x)| (z * 100_000 + y * 1000 + x) as u64);
    let path = tempfile::NamedTempFile::new()?.into_temp_path();
    File::create(&path)?.new_dataset_builder().chunk((1, 7, 30)).with_data(&values).create("d")?;
    // The second cache has room for the places of 16 of the 216 chunks.
    for cache in [1 << 20, 8 << 10] {
        let dataset =
            File::with_options().with_fapl(|it| it.chunk_cache(1, cache, 0.0)).open(&path)?.dataset("d")?;
        for call in 0..1500 {
            let (y, x) = (call * 11 % 17, call * 97 % 691);
            let window = s![call % 3, y..y + 3, x..x + 9];
            assert!(dataset.read_slice_2d::<u64, _>(window)? == values.slice(window), "{window:?}");
        }
    }
    Ok(())
}

#[test]
fn many_small_reads_find_all_chunks_at_once_and_fail_only_where_the_index_is_damaged() -> Result<()> {
    const SIDE: usize = 60;
    let value = |y: usize, x: usize| if y % 7 == 3 { 0 } else { (1 + y * SIDE + x) as u32 };
    for (low, leaf) in [(LibraryVersion::Earliest, &b"TREE\x01\0"[..]), (LibraryVersion::V110, b"BTLF")] {
        let path = tempfile::NamedTempFile::new()?.into_temp_path();
        let file =
            File::with_options().with_fapl(|it| it.libver_bounds(low, LibraryVersion::V200)).create(&path)?;
        let dataset = file.new_dataset::<u32>().chunk((1, 1)).shape((SIDE.., SIDE..)).create("d")?;
        for y in (0..SIDE).filter(|&y| value(y, 0) > 0) {
            dataset.write_slice(&Vec::from_iter((0..SIDE).map(|x| value(y, x))), s![y, ..])?;
        }
        drop((dataset, file));
        let failures_and_look_ups = || {
            let (file, mut failures) = (File::open(&path)?, 0);
            let dataset = file.dataset("d")?;
            for (y, x) in
                (0..SIDE * SIDE).map(|call| call * 1013 % (SIDE * SIDE)).map(|at| (at / SIDE, at % SIDE))
            {
                match dataset.read_slice_1d::<u32, _>(s![y, x..=x]) {
                    Ok(read) => assert_eq!(read[0], value(y, x)),
                    Err(_) => failures += 1,
                }
            }
            Ok::<_, h5glass::Error>((failures, file.cache_stats().total.read_protects as usize))
        };
        let (failures, look_ups) = failures_and_look_ups()?;
        assert!(failures == 0 && look_ups < SIDE * SIDE, "{failures} failures, {look_ups} look-ups");

        let mut bytes = std::fs::read(&path)?;
        let at = bytes.windows(leaf.len()).position(|start| start == leaf).unwrap();
        bytes[at] = b'?';
        std::fs::write(&path, bytes)?;
        assert!((1..SIDE * SIDE / 10).contains(&failures_and_look_ups()?.0));
    }
    Ok(())
}
