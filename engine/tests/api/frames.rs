//! Writes that threads help with, and compressed chunks that come in many small calls or as they are stored.

use h5glass::{File, Result};
use ndarray::{Array2, Array3, s};

const SHAPE: (usize, usize, usize) = (90, 50, 70);

/// Writes each frame in `pieces` calls, and now and then an earlier one again.
fn written(chunk: (usize, usize, usize), pieces: usize, cache_len: usize, threads: usize) -> Result<Vec<u8>> {
    let mut expected = Array3::from_shape_fn(SHAPE, |(frame, y, x)| (frame * 7919 + y * x) as u32);
    let (folder, mut options) = (tempfile::tempdir()?, File::with_options());
    options.fcpl().obj_track_times(false);
    options.fapl().threads(threads).chunk_cache(521, cache_len, 0.75);
    let (path, rows) = (folder.path().join("frames.h5"), SHAPE.1 / pieces);
    let file = options.create(&path)?;
    let frames = file.new_dataset::<u32>().shape(SHAPE).chunk(chunk).shuffle().deflate(1);
    let frames = frames.obj_track_times(false).create("frames")?;
    for frame in 0..SHAPE.0 {
        for top in (0..SHAPE.1).step_by(rows) {
            let piece = s![frame, top..top + rows, ..];
            frames.write_slice(expected.slice(piece), piece)?;
        }
        let earlier = s![frame - frame % 11, .., ..];
        if frame % 4 == 0 {
            expected.slice_mut(earlier).map_inplace(|value| *value ^= frame as u32);
            frames.write_slice(expected.slice(earlier), earlier)?;
        }
        assert!(frames.read_slice_2d::<u32, _>(earlier)? == expected.slice(earlier));
        if frame == 40 {
            file.flush()?;
        }
    }
    drop(frames);
    file.close()?;
    assert!(File::open(&path)?.dataset("frames")?.read::<u32, ndarray::Ix3>()? == expected);
    Ok(std::fs::read(path)?)
}

#[test]
fn frames_arrive_in_the_same_bytes_on_any_number_of_threads() -> Result<()> {
    for (chunk, pieces) in [((1, 50, 70), 1), ((1, 50, 70), 5), ((1, 16, 32), 1), ((2, 25, 70), 2)] {
        for cache_len in [100_000, 8 << 20] {
            let on = |threads| written(chunk, pieces, cache_len, threads);
            assert!(on(1)? == on(4)?, "{chunk:?} in {pieces} pieces, with a cache of {cache_len}");
        }
    }
    Ok(())
}

#[test]
fn a_long_write_that_converts_gives_the_same_bytes_on_any_number_of_threads() -> Result<()> {
    let values = Array2::from_shape_fn((701, 1003), |(y, x)| (y * 7919 + x) as u32);
    let written = |threads| -> Result<_> {
        let (folder, mut options) = (tempfile::tempdir()?, File::with_options());
        options.fcpl().obj_track_times(false);
        options.fapl().threads(threads);
        let path = folder.path().join("wide.h5");
        let file = options.create(&path)?;
        let wide = file.new_dataset::<f64>().shape((703, 1003)).obj_track_times(false).create("wide")?;
        wide.write_slice(&values, s![1..702, ..])?;
        let read = wide.read_2d::<u32>()?;
        assert!(read.slice(s![1..702, ..]) == values && read.row(0).sum() + read.row(702).sum() == 0);
        drop(wide);
        file.close()?;
        Ok(std::fs::read(path)?)
    };
    assert!(written(1)? == written(4)?);
    Ok(())
}

#[test]
fn a_call_of_several_batches_gives_the_same_bytes_on_any_number_of_threads() -> Result<()> {
    let values = Array3::from_shape_fn((1300, 3, 300), |(frame, y, x)| (frame * 7919 + y * x) as u32);
    let written = |threads| {
        let (path, mut options) = (tempfile::NamedTempFile::new()?.into_temp_path(), File::with_options());
        options.fcpl().obj_track_times(false);
        options.fapl().threads(threads);
        let builder = options.create(&path)?.new_dataset_builder().obj_track_times(false);
        builder.chunk((1, 2, 170)).shuffle().deflate(1).with_data(&values).create("d")?;
        assert!(options.open(&path)?.dataset("d")?.read::<u32, ndarray::Ix3>()? == values);
        Ok::<_, h5glass::Error>(std::fs::read(path)?)
    };
    assert!(written(1)? == written(4)?);
    Ok(())
}

#[test]
fn stored_chunks_move_in_batches_and_the_last_of_a_repeated_one_counts() -> Result<()> {
    let folder = tempfile::tempdir()?;
    let file = File::create(folder.path().join("chunks.h5"))?;
    let dataset = file.new_dataset::<u8>().shape(40).chunk(10).deflate(1).create("data")?;
    let given: [(&[u64], &[u8], u32); 4] =
        [(&[0], &[1; 10], 1), (&[20], &[2; 10], 1), (&[20], &[3; 10], 1), (&[10], &[4; 10], 1)];
    dataset.write_own_chunks(&given)?;
    let stored = |value: u8| Some((vec![value; 10], 1));
    assert_eq!(dataset.read_chunks(&[&[20], &[30], &[0], &[10]])?, [stored(3), None, stored(1), stored(4)]);
    assert!(dataset.read_chunks(&[&[0], &[5]]).is_err());
    dataset.copy_to(&file, "copy")?;
    assert_eq!(file.dataset("copy")?.read_raw::<u8>()?, [[1; 10], [4; 10], [3; 10], [0; 10]].concat());
    Ok(())
}

#[test]
fn a_chunk_that_is_decoded_ahead_is_the_right_one_and_fails_only_its_own_call() -> Result<()> {
    const DAMAGED: usize = 41;
    let values = Array3::from_shape_fn(SHAPE, |(frame, y, x)| (frame * 7919 + y * x) as u32);
    let path = tempfile::NamedTempFile::new()?.into_temp_path();
    let builder = File::create(&path)?.new_dataset_builder().chunk((1, 50, 70)).deflate(1);
    builder.with_data(&values).create("frames")?.write_own_chunks(&[(
        &[DAMAGED as u64, 0, 0],
        &[7; 9],
        0,
    )])?;
    let frames = File::open(&path)?.dataset("frames")?;
    let (all, jumps) = (0..SHAPE.0, (0..300).map(|call| (call / 9 * 31 + call % 9) % SHAPE.0));
    for frame in all.clone().chain(all.clone().rev()).chain(all.skip(2).step_by(3)).chain(jumps) {
        let part = s![frame, frame % 2.., ..];
        let expected = (frame != DAMAGED).then(|| values.slice(part).to_owned());
        assert!(frames.read_slice_2d::<u32, _>(part).ok() == expected, "frame {frame}");
    }
    Ok(())
}

#[test]
fn shrinking_step_by_step_erases_what_was_cut_and_what_lay_beyond_the_edge() -> Result<()> {
    let file = File::in_memory()?;
    let grid =
        file.new_dataset::<u8>().shape((6.., 5..)).chunk((8, 8)).deflate(1).fill_value(9u8).create("grid")?;
    grid.write_own_chunks(&[(&[0, 0], &[1; 64], 1)])?;
    for shape in [(5, 5), (5, 4), (7, 6)] {
        grid.resize(shape)?;
    }
    grid.write_slice(&[2; 6], s![6, ..])?;
    for shape in [(7, 5), (6, 5), (4, 7), (8, 8)] {
        grid.resize(shape)?;
    }
    assert_eq!(
        grid.read_2d::<u8>()?,
        Array2::from_shape_fn((8, 8), |(y, x)| if y.max(x) < 4 { 1 } else { 9 })
    );
    Ok(())
}

#[test]
fn chunks_that_nearly_fill_the_cache_and_are_written_again_wait_there() -> Result<()> {
    let (path, mut options) = (tempfile::NamedTempFile::new()?.into_temp_path(), File::with_options());
    options.fapl().chunk_cache(521, 100_000, 0.75);
    let file = options.create(&path)?;
    let state = file.new_dataset::<u64>().shape(11_000).chunk(1000).deflate(1).create("state")?;
    state.write(&[0u64; 11_000])?;
    let noise = Vec::from_iter((0..11_000u64).map(|at| at.wrapping_mul(0x9e37_79b9_7f4a_7c15)));
    state.write(&noise)?;
    assert!(file.size() < 20_000);
    file.flush()?;
    assert!(file.size() > 80_000 && state.read_raw::<u64>()? == noise);
    Ok(())
}
