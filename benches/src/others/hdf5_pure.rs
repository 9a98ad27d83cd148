//! The crate `hdf5-pure`, with its default features. It reads only whole rows, so it has no step for parts of them.

use hdf5_pure::{AttrValue, Dataset, DatasetBuilder, Error, File, FileBuilder, H5Element};
use ndarray::Array2;

use crate::data::{Run, digest, digest_words};

type Result<T> = std::result::Result<T, Error>;

pub fn step(name: &str, run: &mut Run) -> Result<Option<u64>> {
    Ok(Some(match name {
        "write_contiguous" => write_array(run, &run.ramp(), None, false)?,
        "write_chunked" => write_array(run, &run.ramp(), Some([256, 512]), false)?,
        "write_noisy" => write_array(run, &run.field(0.05, 0.0), Some([512, 512]), true)?,
        "write_rounded" => write_array(run, &run.field(0.05, 0.125), Some([512, 512]), true)?,
        "read_f64" => digest(run.timed(|run| open(run)?.read_f64())?),
        "read_f32" => digest(run.timed(|run| open(run)?.read_f32())?),
        "create_objects" => run.timed(create_objects)?,
        "walk_objects" => run.timed(walk_objects)?,
        "write_strings" => {
            let words = run.words();
            let words: Vec<&str> = words.iter().map(String::as_str).collect();
            run.timed(|run| write(run, |dataset| _ = dataset.with_vlen_strings(&words)))?
        }
        "read_strings" => digest_words(&run.timed(|run| open(run)?.read_string())?),
        "read_on_two_threads" => digest(run.timed(read_on_two_threads)?.into_iter().flatten()),
        "reopen" => {
            let all: Result<Vec<_>> =
                run.timed(|run| (0..run.scaled(5000)).map(|_| open(run)?.read_f64()).collect());
            digest(all?.into_iter().flatten())
        }
        _ => return Ok(None),
    }))
}

fn open(run: &Run) -> Result<Dataset> {
    File::open(&run.path)?.dataset("data")
}

fn write(run: &Run, fill: impl FnOnce(&mut DatasetBuilder)) -> Result<u64> {
    let mut file = FileBuilder::new();
    fill(file.create_dataset("data"));
    file.write(&run.path).map(|()| 0)
}

fn write_array<T: H5Element>(
    run: &mut Run,
    data: &Array2<T>,
    chunk: Option<[u64; 2]>,
    deflate: bool,
) -> Result<u64> {
    let fill = |dataset: &mut DatasetBuilder| {
        dataset.with_data(data.as_slice().expect("it is in standard layout"));
        dataset.with_shape(&[data.nrows() as u64, data.ncols() as u64]);
        chunk.map(|chunk| dataset.with_chunks(&chunk));
        deflate.then(|| dataset.with_shuffle().with_deflate(4));
    };
    run.timed(|run| write(run, fill))
}

fn create_objects(run: &Run) -> Result<u64> {
    let mut file = FileBuilder::new();
    for number in 0..run.scaled(20_000) {
        let mut group = file.create_group(&format!("group {number}"));
        group.create_dataset("data").with_f64_data(&[number as f64; 16]);
        group.set_attr("number", AttrValue::I64(number as i64));
        group.set_attr("time", AttrValue::F64(number as f64 / 2.0));
        group.set_attr("label", AttrValue::VarLenString("a label".into()));
        file.add_group(group.finish());
    }
    file.write(&run.path).map(|()| 0)
}

fn walk_objects(run: &Run) -> Result<u64> {
    let (file, mut sum) = (File::open(&run.path)?, 0u64);
    for (_, group) in file.root().iter_groups()? {
        let found = group.attrs()?;
        let attributes = [
            found["number"].as_i64().map(|number| number as f64),
            found["time"].as_f64(),
            found["label"].as_str().map(|label| label.len() as f64),
        ];
        let data = group.dataset("data")?.read_f64()?;
        sum = sum.wrapping_add(digest(data.into_iter().chain(attributes.into_iter().flatten())));
    }
    Ok(sum)
}

fn read_on_two_threads(run: &Run) -> Result<Vec<Vec<f32>>> {
    let file = &File::open(&run.path)?;
    std::thread::scope(|scope| {
        let threads = ["0", "1"].map(|name| scope.spawn(move || file.dataset(name)?.read_f32()));
        threads.into_iter().map(|thread| thread.join().expect("no panic")).collect()
    })
}
