// The workloads. This file is compiled once for each engine, which it knows as `hdf5`.
// Its module also gives it `open`, which opens a run's file for reading.
// A reading step returns a digest of what it read, and a writing step 0.

use hdf5::types::VarLenUnicode;
use hdf5::{File, H5Type, Result};
use ndarray::{Array2, ArrayView1, s};

use crate::data::{Run, digest, digest_words};

#[derive(Clone, Copy, H5Type)]
#[repr(C)]
struct Particle {
    x: f64,
    y: f64,
    z: f64,
    id: i32,
    mass: f32,
    flags: u8,
}

#[derive(Clone, Copy, H5Type)]
#[repr(C)]
struct Summary {
    y: f32,
    id: i64,
}

pub fn step(name: &str, run: &mut Run) -> Result<u64> {
    match name {
        "write_contiguous" => write_array(run, &run.ramp(), None, false, &["data"]),
        "write_chunked" => write_array(run, &run.ramp(), Some((256, 512)), false, &["data"]),
        "write_small_chunks" => write_array(run, &run.ramp(), Some((64, 64)), false, &["data"]),
        "write_noisy" => write_array(run, &run.field(0.05, 0.0), Some((512, 512)), true, &["data"]),
        "write_rounded" => write_array(run, &run.field(0.05, 0.125), Some((512, 512)), true, &["data"]),
        "write_halves" => {
            let field = run.field(0.05, 0.0);
            write_array(
                run,
                &field.slice(s![..field.nrows() / 2, ..]).to_owned(),
                Some((512, 512)),
                true,
                &["0", "1"],
            )
        }
        "read_f64" => Ok(digest(run.timed(|run| open(run)?.dataset("data")?.read_raw::<f64>())?)),
        "read_f32" => Ok(digest(run.timed(|run| open(run)?.dataset("data")?.read_raw::<f32>())?)),
        "create_objects" => run.timed(create_objects),
        "walk_objects" => run.timed(walk_objects),
        "append" => run.timed(|run| append(run, 100_000, false)),
        "append_flushing" => run.timed(|run| append(run, 10_000, true)),
        "read_windows" => run.timed(read_windows).map(digest),
        "read_columns" => run.timed(read_columns).map(digest),
        "read_strided" => {
            let read = |run: &Run| open(run)?.dataset("data")?.read_slice_2d::<f64, _>(s![..;4, ..;4]);
            run.timed(read).map(digest)
        }
        "write_strings" => {
            let words: Vec<VarLenUnicode> =
                run.words().iter().map(|word| word.parse().expect("no NUL")).collect();
            run.timed(|run| write_vector(run, &words))
        }
        "read_strings" => {
            let words = run.timed(|run| open(run)?.dataset("data")?.read_raw::<VarLenUnicode>())?;
            Ok(digest_words(&words))
        }
        "write_records" => {
            let particle = |id| Particle { x: 1.0, y: f64::from(id) / 3.0, z: 2.0, id, mass: 0.5, flags: 1 };
            let particles = Vec::from_iter((0..run.scaled(2_000_000) as i32).map(particle));
            run.timed(|run| write_vector(run, &particles))
        }
        "read_members" => {
            let summaries = run.timed(|run| open(run)?.dataset("data")?.read_raw::<Summary>())?;
            Ok(digest(summaries.iter().flat_map(|it| [it.y.into(), it.id as f64])))
        }
        "read_on_two_threads" => Ok(digest(run.timed(read_on_two_threads)?.into_iter().flatten())),
        "read_halves" => Ok(digest(run.timed(read_halves)?.into_iter().flatten())),
        "write_tiny" => run.timed(|run| write_vector(run, &[0.5; 16])),
        "reopen" => {
            let read = |run: &Run| open(run)?.dataset("data")?.read_raw::<f64>();
            let all =
                run.timed(|run| (0..run.scaled(5000)).map(|_| read(run)).collect::<Result<Vec<_>>>())?;
            Ok(digest(all.into_iter().flatten()))
        }
        _ => pipelines::step(name, run),
    }
}

fn write_array<T: H5Type>(
    run: &mut Run,
    data: &Array2<T>,
    chunk: Option<(usize, usize)>,
    deflate: bool,
    names: &[&str],
) -> Result<u64> {
    run.timed(|run| {
        let file = File::create(&run.path)?;
        for &name in names {
            let builder =
                chunk.into_iter().fold(file.new_dataset_builder(), |builder, chunk| builder.chunk(chunk));
            if deflate { builder.shuffle().deflate(4) } else { builder }.with_data(data).create(name)?;
        }
        file.close().map(|()| 0)
    })
}

fn write_vector<T: H5Type>(run: &Run, data: &[T]) -> Result<u64> {
    let file = File::create(&run.path)?;
    file.new_dataset_builder().with_data(data).create("data")?;
    file.close().map(|()| 0)
}

fn create_objects(run: &Run) -> Result<u64> {
    let (file, label) = (File::create(&run.path)?, "a label".parse::<VarLenUnicode>().expect("no NUL"));
    for number in 0..run.scaled(20_000) {
        let group = file.create_group(&format!("group {number}"))?;
        group.new_dataset_builder().with_data(&[number as f64; 16]).create("data")?;
        group.new_attr::<i64>().create("number")?.write_scalar(&(number as i64))?;
        group.new_attr::<f64>().create("time")?.write_scalar(&(number as f64 / 2.0))?;
        group.new_attr::<VarLenUnicode>().create("label")?.write_scalar(&label)?;
    }
    file.close().map(|()| 0)
}

fn walk_objects(run: &Run) -> Result<u64> {
    let (file, mut sum) = (open(run)?, 0u64);
    for name in file.member_names()? {
        let group = file.group(&name)?;
        let attributes = [
            group.attr("number")?.read_scalar::<i64>()? as f64,
            group.attr("time")?.read_scalar()?,
            group.attr("label")?.read_scalar::<VarLenUnicode>()?.len() as f64,
        ];
        sum =
            sum.wrapping_add(digest(group.dataset("data")?.read_raw::<f64>()?.into_iter().chain(attributes)));
    }
    Ok(sum)
}

fn append(run: &Run, rows: usize, flush: bool) -> Result<u64> {
    let file = File::create(&run.path)?;
    let dataset = file.new_dataset::<f64>().chunk((1024, 16)).shape((0.., 16)).create("data")?;
    for row in 0..run.scaled(rows) {
        dataset.resize((row + 1, 16))?;
        dataset.write_slice(ArrayView1::from(&[row as f64; 16]), s![row, ..])?;
        if flush {
            file.flush()?;
        }
    }
    drop(dataset);
    file.close().map(|()| 0)
}

fn read_windows(run: &Run) -> Result<Vec<f64>> {
    let dataset = open(run)?.dataset("data")?;
    let window = |(row, column)| dataset.read_slice_2d::<f64, _>(s![row..row + 16, column..column + 16]);
    run.windows().map(|corner| Ok(window(corner)?.sum())).collect()
}

fn read_columns(run: &Run) -> Result<Vec<f64>> {
    let dataset = open(run)?.dataset("data")?;
    run.columns().map(|column| Ok(dataset.read_slice_1d::<f64, _>(s![.., column])?.sum())).collect()
}

fn read_halves(run: &Run) -> Result<Vec<Vec<f32>>> {
    let file = open(run)?;
    ["0", "1"].into_iter().map(|name| file.dataset(name)?.read_raw()).collect()
}

fn read_on_two_threads(run: &Run) -> Result<Vec<Vec<f32>>> {
    let file = &open(run)?;
    std::thread::scope(|scope| {
        let threads = ["0", "1"].map(|name| scope.spawn(move || file.dataset(name)?.read_raw::<f32>()));
        threads.into_iter().map(|thread| thread.join().expect("no panic")).collect()
    })
}
