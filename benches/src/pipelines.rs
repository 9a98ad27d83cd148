// Workloads from users' pipelines and bug reports. Like `workloads.rs`, this is compiled once for each engine.

use hdf5::plist::file_access::LibraryVersion;
use hdf5::{Dataset, File, IndexType, IterationCursor, IterationOrder, Result};
use ndarray::{Array2, Array3, ArrayView1, s};

use super::open;
use crate::data::{FRAME, Run, digest, digest_words};

const BY_NAME: (IndexType, IterationOrder) = (IndexType::Name, IterationOrder::Increasing);

pub fn step(name: &str, run: &mut Run) -> Result<u64> {
    match name {
        "write_zstd" => write_frames(run, 32015, &[3]),
        "write_blosc_zstd" => write_frames(run, 32001, &[0, 0, 0, 0, 2, 1, 5]),
        "write_bitshuffle_lz4" => write_frames(run, 32008, &[0, 2]),
        "write_lz4" => write_frames(run, 32004, &[0]),
        "write_blosc_lz4" => write_frames(run, 32001, &[0, 0, 0, 0, 5, 1, 1]),
        "write_frame_by_frame" => write_frame_by_frame(run),
        "read_frames" => Ok(digest(run.timed(|run| open(run)?.dataset("data")?.read_raw::<u16>())?)),
        "read_by_frame" => run.timed(read_by_frame).map(digest),
        "write_deep_sources" => write_deep_sources(run),
        "write_series" => write_series(run),
        "write_many_mappings" => write_many_mappings(run),
        "read_single_values" => run.timed(read_single_values).map(digest),
        "write_many_chunks" => write_many_chunks(run),
        "read_chunk_infos" => run.timed(read_chunk_infos).map(digest),
        "write_links" => write_links(run, LibraryVersion::V18, 3000).map(|_| 0),
        "read_link_by_link" => Ok(digest_words(&run.timed(read_link_by_link)?)),
        "write_attributes" => write_attributes(run),
        "read_by_index" => run.timed(read_by_index).map(digest),
        "move_and_name" => {
            let file = write_links(run, LibraryVersion::V18, 3000)?;
            run.timed(|run| move_and_name(run, file))
        }
        "unlink_a_third" => {
            let file = write_links(run, LibraryVersion::Earliest, 30_000)?;
            run.timed(|run| unlink_a_third(run, file))
        }
        "read_names" => Ok(digest_words(&open(run)?.member_names_by(BY_NAME.0, BY_NAME.1)?)),
        "append_deflated" => run.timed(append_deflated),
        _ => Err(format!("there is no step {name}").into()),
    }
}

fn write_frames(run: &mut Run, filter: i32, params: &[u32]) -> Result<u64> {
    let frames = run.frames();
    run.timed(|run| {
        let file = File::create(&run.path)?;
        let builder = file.new_dataset_builder().chunk((1, FRAME.0, FRAME.1)).add_filter(filter, params);
        builder.with_data(&frames).create("data")?;
        file.close().map(|()| 0)
    })
}

fn write_frame_by_frame(run: &mut Run) -> Result<u64> {
    let frames = run.frames();
    run.timed(|run| {
        let file = File::create(&run.path)?;
        let builder = file.new_dataset::<u16>().shape(frames.dim()).chunk((1, FRAME.0, FRAME.1));
        let dataset = builder.shuffle().deflate(1).create("data")?;
        frames
            .outer_iter()
            .enumerate()
            .try_for_each(|(at, frame)| dataset.write_slice(frame, s![at, .., ..]))?;
        drop(dataset);
        file.close().map(|()| 0)
    })
}

fn read_by_frame(run: &Run) -> Result<Vec<u16>> {
    let dataset = open(run)?.dataset("data")?;
    let sample = |frame: Array2<u16>| Vec::from_iter(frame.into_diag());
    let read = |number| dataset.read_slice_2d(s![number, .., ..]).map(sample);
    Ok((0..dataset.shape()[0]).map(read).collect::<Result<Vec<_>>>()?.concat())
}

/// Makes the file `number` of the sources, which lie beside the run's file.
fn write_source(run: &Run, number: usize, shape: [usize; 3], chunk: Option<[usize; 3]>) -> Result<String> {
    let name = format!("{number}.h5");
    let values = Array3::from_shape_fn(shape, |(z, y, x)| ((number + z * y + x * x) % 61) as u16);
    let file = File::create(run.path.with_file_name(&name))?;
    let builder =
        chunk.into_iter().fold(file.new_dataset_builder(), |builder, chunk| builder.chunk(chunk).deflate(4));
    builder.with_data(&values).create("data").map(|_| name)
}

fn write_deep_sources(run: &Run) -> Result<u64> {
    let (depth, file) = (run.scaled(128), File::create(&run.path)?);
    let (shape, whole) = ([depth, 128, 128], [4 * depth, 128, 128]);
    let mut builder = file.new_dataset::<u16>().shape(whole);
    for number in 0..4 {
        let (name, place) = (write_source(run, number, shape, Some([32, 128, 128]))?, number * depth);
        builder = builder.virtual_map(name, "data", shape, .., whole, (place..place + depth, .., ..));
    }
    builder.create("data").map(|_| 0)
}

fn write_series(run: &Run) -> Result<u64> {
    let shape = [4, 1, 256];
    (0..run.scaled(1000)).try_for_each(|number| write_source(run, number, shape, None).map(drop))?;
    crate::data::map_series(&run.path, shape).map(|()| 0).map_err(|error| error.to_string().into())
}

fn write_many_mappings(run: &Run) -> Result<u64> {
    let (count, file) = (run.scaled(4000), File::create(&run.path)?);
    let (shape, whole) = ([count, 1, 8], [count, 1, 8]);
    let (name, mut builder) = (write_source(run, 0, shape, None)?, file.new_dataset::<u16>().shape(whole));
    for row in 0..count {
        let from = row * 7 % count;
        builder = builder.virtual_map(
            &name,
            "data",
            shape,
            (from..from + 1, .., ..),
            whole,
            (row..row + 1, .., ..),
        );
    }
    builder.create("data").map(|_| 0)
}

fn read_single_values(run: &Run) -> Result<Vec<u16>> {
    let dataset = open(run)?.dataset("data")?;
    (0..dataset.shape()[0]).map(|row| Ok(dataset.read_slice_1d(s![row, 0, 3..4])?[0])).collect()
}

fn write_many_chunks(run: &Run) -> Result<u64> {
    let (file, values) = (File::create(&run.path)?, Vec::from_iter(0..16 * run.scaled(4000) as u32));
    file.new_dataset_builder().chunk(16).with_data(&values).create("data").map(|_| 0)
}

fn read_chunk_infos(run: &Run) -> Result<Vec<f64>> {
    let dataset: Dataset = open(run)?.dataset("data")?;
    let infos = (0..dataset.num_chunks().unwrap_or(0)).filter_map(|index| dataset.chunk_info(index));
    Ok(infos.map(|info| (info.addr + info.offset[0]) as f64).collect())
}

fn link_name(number: usize) -> String {
    format!("measurement number {number:06}")
}

fn write_links(run: &Run, low: LibraryVersion, count: usize) -> Result<File> {
    let file =
        File::with_options().with_fapl(|it| it.libver_bounds(low, LibraryVersion::V114)).create(&run.path)?;
    (0..run.scaled(count)).try_for_each(|number| file.create_group(&link_name(number)).map(drop))?;
    file.flush().map(|()| file)
}

fn read_link_by_link(run: &Run) -> Result<Vec<String>> {
    let (file, mut cursor, mut names) =
        (open(run)?, IterationCursor::start(BY_NAME.0, BY_NAME.1), Vec::new());
    for _ in 0..file.len() {
        let (name, next) =
            file.iter_visit_from(cursor, |name, _| Ok(Some(name.to_owned())))?.ok_or("no link")?;
        names.push(name);
        cursor = next;
    }
    Ok(names)
}

fn write_attributes(run: &Run) -> Result<u64> {
    let file = File::with_options().with_fapl(|it| it.libver_v18()).create(&run.path)?;
    for number in 0..run.scaled(1000) {
        file.new_attr::<u32>().create(&*link_name(number))?.write_scalar(&(number as u32))?;
    }
    Ok(0)
}

fn read_by_index(run: &Run) -> Result<Vec<u32>> {
    let file = open(run)?;
    (0..run.scaled(1000) as u64)
        .map(|index| file.attr_by_index(BY_NAME.0, BY_NAME.1, index)?.read_scalar())
        .collect()
}

fn move_and_name(run: &Run, file: File) -> Result<u64> {
    for number in 0..run.scaled(3000) {
        let (group, moved) = (file.group(&link_name(number))?, format!("/moved {number}"));
        file.relink(&link_name(number), &moved)?;
        assert_eq!(group.name(), moved);
    }
    file.close().map(|()| 0)
}

fn unlink_a_third(run: &Run, file: File) -> Result<u64> {
    (0..run.scaled(30_000)).step_by(3).try_for_each(|number| file.unlink(&link_name(number)))?;
    file.close().map(|()| 0)
}

fn append_deflated(run: &Run) -> Result<u64> {
    let file = File::create(&run.path)?;
    let dataset = file.new_dataset::<f64>().deflate(4).shape((0.., 16)).create("data")?;
    for row in 0..run.scaled(30) {
        dataset.resize((row + 1, 16))?;
        dataset.write_slice(ArrayView1::from(&[row as f64; 16]), s![row, ..])?;
    }
    drop(dataset);
    file.close().map(|()| 0)
}
