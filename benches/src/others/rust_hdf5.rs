//! The crate `rust-hdf5`, with its features `mmap`, `parallel` and `threadsafe`.

use ndarray::Array2;
use rust_hdf5::{H5Dataset, H5File, H5Type, Result};

use crate::data::{Run, digest, digest_words};

pub fn step(name: &str, run: &mut Run) -> Result<Option<u64>> {
    Ok(Some(match name {
        "write_contiguous" => write_array(run, &run.ramp(), None, false)?,
        "write_chunked" => write_array(run, &run.ramp(), Some([256, 512]), false)?,
        "write_noisy" => write_array(run, &run.field(0.05, 0.0), Some([512, 512]), true)?,
        "write_rounded" => write_array(run, &run.field(0.05, 0.125), Some([512, 512]), true)?,
        "read_f64" => digest(run.timed(|run| reading(run, H5Dataset::read_raw::<f64>))?),
        "read_f32" => digest(run.timed(|run| reading(run, H5Dataset::read_raw::<f32>))?),
        "create_objects" => run.timed(create_objects)?,
        "walk_objects" => run.timed(walk_objects)?,
        "append" => run.timed(append)?,
        "read_windows" => digest(run.timed(|run| {
            sums(run, run.windows().map(|(row, column)| [[row as u64, column as u64], [16, 16]]))
        })?),
        "read_columns" => digest(run.timed(|run| {
            sums(run, run.columns().map(|column| [[0, column as u64], [run.scaled(8192) as u64, 1]]))
        })?),
        "read_strided" => {
            // It refuses a selection of so many blocks, so each row is a read of its own.
            let rows = (0..run.scaled(8192) as u64).step_by(4);
            let row =
                |dataset: &H5Dataset, row| dataset.read_hyperslab(&[row, 0], &[4, 4], &[1, 1024], &[1, 1]);
            let read =
                |dataset: &H5Dataset| rows.map(|at| row(dataset, at)).collect::<Result<Vec<Vec<f64>>>>();
            digest(run.timed(|run| reading(run, read))?.into_iter().flatten())
        }
        "write_strings" => {
            let words = run.words();
            let words: Vec<&str> = words.iter().map(String::as_str).collect();
            run.timed(|run| writing(run, |file| file.write_vlen_strings("data", &words).map(drop)))?
        }
        "read_strings" => digest_words(&run.timed(|run| reading(run, H5Dataset::read_vlen_strings))?),
        "read_on_two_threads" => digest(run.timed(read_on_two_threads)?.into_iter().flatten()),
        "reopen" => {
            let read = |run: &Run| (0..run.scaled(5000)).map(|_| reading(run, H5Dataset::read_raw)).collect();
            let all: Result<Vec<Vec<f64>>> = run.timed(read);
            digest(all?.into_iter().flatten())
        }
        _ => return Ok(None),
    }))
}

fn reading<R>(run: &Run, read: impl FnOnce(&H5Dataset) -> Result<R>) -> Result<R> {
    read(&H5File::open(&run.path)?.dataset("data")?)
}

fn writing(run: &Run, write: impl FnOnce(&H5File) -> Result<()>) -> Result<u64> {
    let file = H5File::create(&run.path)?;
    write(&file)?;
    // The other engines do not wait for the disk either.
    file.close_no_sync().map(|()| 0)
}

fn write_array<T: H5Type>(
    run: &mut Run,
    data: &Array2<T>,
    chunk: Option<[u64; 2]>,
    deflate: bool,
) -> Result<u64> {
    let write = |file: &H5File| {
        let builder = file.new_dataset::<T>().shape([data.nrows() as u64, data.ncols() as u64]);
        let builder = chunk.iter().fold(builder, |builder, chunk| builder.chunk(chunk));
        let dataset = if deflate { builder.shuffle_deflate(4) } else { builder }.create("data")?;
        dataset.write_raw(data.as_slice().expect("it is in standard layout"))
    };
    run.timed(|run| writing(run, write))
}

/// The sum of each box, given by its corner and shape.
fn sums(run: &Run, boxes: impl Iterator<Item = [[u64; 2]; 2]>) -> Result<Vec<f64>> {
    reading(run, |dataset| {
        boxes.map(|[corner, shape]| Ok(dataset.read_slice::<f64>(&corner, &shape)?.iter().sum())).collect()
    })
}

fn create_objects(run: &Run) -> Result<u64> {
    writing(run, |file| {
        (0..run.scaled(20_000)).try_for_each(|number| {
            let group = file.create_group(&format!("group {number}"))?;
            group.new_dataset::<f64>().shape([16]).create("data")?.write_raw(&[number as f64; 16])?;
            group.set_attr_numeric("number", &(number as i64))?;
            group.set_attr_numeric("time", &(number as f64 / 2.0))?;
            group.set_attr_string("label", "a label")
        })
    })
}

fn walk_objects(run: &Run) -> Result<u64> {
    let (file, mut sum) = (H5File::open(&run.path)?, 0u64);
    let root = file.root_group();
    for name in root.group_names()? {
        let group = root.group(&name)?;
        let attributes = [
            group.attr("number")?.read_numeric::<i64>()? as f64,
            group.attr("time")?.read_numeric()?,
            group.attr_string("label")?.len() as f64,
        ];
        let data = file.dataset(&format!("{name}/data"))?.read_raw::<f64>()?;
        sum = sum.wrapping_add(digest(data.into_iter().chain(attributes)));
    }
    Ok(sum)
}

fn append(run: &Run) -> Result<u64> {
    writing(run, |file| {
        let builder = file.new_dataset::<f64>().shape([0, 16]).chunk(&[1024, 16]);
        let dataset = builder.max_shape(&[None, Some(16)]).create("data")?;
        (0..run.scaled(100_000)).try_for_each(|row| dataset.append(&[row as f64; 16]))
    })
}

fn read_on_two_threads(run: &Run) -> Result<Vec<Vec<f32>>> {
    let file = &H5File::open(&run.path)?;
    std::thread::scope(|scope| {
        let threads = ["0", "1"].map(|name| scope.spawn(move || file.dataset(name)?.read_raw::<f32>()));
        threads.into_iter().map(|thread| thread.join().expect("no panic")).collect()
    })
}
