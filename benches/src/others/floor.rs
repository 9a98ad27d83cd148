//! Plain I/O of as many bytes as a step must move, or the codecs alone. There is no result to compare.

use std::fs::File;
use std::hint::black_box;
use std::os::unix::fs::FileExt;

use h5glass::filters::built_in;
use memmap2::{Advice, Mmap, MmapMut};
use ndarray::Array2;

use crate::Result;
use crate::data::Run;

const ROW_LEN: usize = 4096 * 8;
const CHUNK_LEN: usize = 512 * 512 * 4;

pub fn step(name: &str, run: &mut Run) -> Result<Option<u64>> {
    let rows = run.scaled(8192);
    match name {
        "write_contiguous" | "write_chunked" => write(run, rows * ROW_LEN)?,
        "append" => write(run, run.scaled(100_000) * 128)?,
        "write_noisy" => encode_all(run, &run.field(0.05, 0.0)),
        "write_rounded" => encode_all(run, &run.field(0.05, 0.125)),
        "read_f32" | "read_on_two_threads" => decode_all(run),
        "read_f64" => drop(run.timed(|run| read(run, rows * ROW_LEN))?),
        "read_windows" => run.timed(read_windows)?,
        "read_columns" => {
            run.timed(|run| touch(run, run.columns().flat_map(|at| (0..rows).map(move |row| (row, at)))))?
        }
        "read_strided" => run.timed(read_every_fourth_row)?,
        "reopen" => {
            let reopen = |run: &Run| File::open(&run.path)?.read_exact_at(&mut [0; 128], 0);
            run.timed(|run| (0..run.scaled(5000)).try_for_each(|_| reopen(run)))?;
        }
        _ => return Ok(None),
    }
    Ok(Some(0))
}

fn write(run: &mut Run, len: usize) -> Result<()> {
    let bytes = vec![1; len];
    Ok(run.timed(|run| std::fs::write(&run.path, &bytes))?)
}

/// Gives each core its stretch of `items`, with the number of the first.
fn on_all_cores<T: Send>(items: &mut [T], work: impl Fn(usize, &mut [T]) + Sync) {
    let len = items.len().div_ceil(std::thread::available_parallelism().map_or(1, usize::from));
    std::thread::scope(|scope| {
        for (number, stretch) in items.chunks_mut(len).enumerate() {
            let work = &work;
            scope.spawn(move || work(number * len, stretch));
        }
    });
}

fn read(run: &Run, len: usize) -> Result<MmapMut> {
    let (file, mut bytes) = (File::open(&run.path)?, MmapMut::map_anon(len)?);
    bytes.advise(Advice::HugePage)?;
    on_all_cores(&mut bytes, |at, part| {
        file.read_exact_at(part, at as u64).expect("the file is long enough")
    });
    Ok(bytes)
}

/// One request for each window, from its first row to its last in a chunk of 64 × 64.
fn read_windows(run: &Run) -> Result<()> {
    let (file, mut bytes) = (File::open(&run.path)?, [0; 15 * 512 + 128]);
    let place =
        |(row, column): (usize, usize)| row / 64 * 64 * ROW_LEN + column / 64 * 64 * 512 + row % 48 * 512;
    Ok(run.windows().try_for_each(|corner| file.read_exact_at(&mut bytes, place(corner) as u64))?)
}

fn touch(run: &Run, elements: impl Iterator<Item = (usize, usize)>) -> Result<()> {
    // SAFETY: nothing else uses the benchmark's file.
    let bytes = unsafe { Mmap::map(&File::open(&run.path)?) }?;
    black_box(elements.fold(0, |all, (row, column)| all ^ bytes[row * ROW_LEN + column * 8]));
    Ok(())
}

fn read_every_fourth_row(run: &Run) -> Result<()> {
    let (file, mut rows) = (File::open(&run.path)?, Vec::from_iter((0..run.scaled(8192)).step_by(4)));
    on_all_cores(&mut rows, |_, rows| {
        let mut bytes = vec![0; ROW_LEN];
        rows.iter().for_each(|row| {
            file.read_exact_at(&mut bytes, (row * ROW_LEN) as u64).expect("it is long enough")
        });
    });
    Ok(())
}

fn chunks_of(field: &Array2<f32>) -> Vec<Vec<u8>> {
    let chunks = field.exact_chunks((512, 512)).into_iter();
    chunks.map(|chunk| chunk.iter().flat_map(|value| value.to_le_bytes()).collect()).collect()
}

/// Shuffles and deflates each chunk in place.
fn encode(chunks: &mut [Vec<u8>]) {
    let [deflate, shuffle] = [1, 2].map(|id| built_in(id).expect("it is built in"));
    on_all_cores(chunks, |_, chunks| {
        let mut shuffled = Vec::new();
        for chunk in chunks {
            shuffled.clear();
            shuffle.encode(&[4], chunk, &mut shuffled).expect("any bytes will do");
            chunk.clear();
            deflate.encode(&[4], &shuffled, chunk).expect("any bytes will do");
        }
    });
}

fn encode_all(run: &mut Run, field: &Array2<f32>) {
    let mut chunks = chunks_of(field);
    run.timed(|_| encode(&mut chunks));
}

/// Inflates the run's stored chunks, and undoes their shuffle.
fn decode_all(run: &mut Run) {
    let read = || -> h5glass::Result<Vec<Vec<u8>>> {
        let mut chunks = Vec::new();
        for dataset in h5glass::File::open(&run.path)?.datasets()? {
            for chunk in dataset.stored_chunks()? {
                chunks.extend(dataset.read_chunk(&chunk.offset)?.map(|(bytes, _)| bytes));
            }
        }
        Ok(chunks)
    };
    let mut chunks = read().expect("libhdf5 has written them");
    let [deflate, shuffle] = [1, 2].map(|id| built_in(id).expect("it is built in"));
    run.timed(|_| {
        on_all_cores(&mut chunks, |_, chunks| {
            let (mut shuffled, mut plain) = (Vec::new(), Vec::new());
            for chunk in chunks {
                shuffled.clear();
                plain.clear();
                deflate.decode(&[4], chunk, CHUNK_LEN, &mut shuffled).expect("it is whole");
                shuffle.decode(&[4], &shuffled, CHUNK_LEN, &mut plain).expect("it is whole");
            }
        })
    });
}
