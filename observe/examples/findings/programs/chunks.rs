//! Chunks of the wrong shape or size, and caches that are too small for them.

use h5glass::{File, Result};
use ndarray::s;

use super::{Program, Run, columns, field};

/// Reads columns from a dataset that is chunked by rows.
pub fn shape<'a>(run: &'a Run) -> Result<Program<'a>> {
    File::create(run.path())?
        .new_dataset_builder()
        .with_data(&field(2048, 2048))
        .chunk([1, 2048])
        .create("field")?;
    Ok(Box::new(move || columns(run, "field", 64)))
}

/// The cache that libhdf5 1.x has by default, or the one that the report asks for.
fn cache_bytes(run: &Run) -> usize {
    if run.mended { 3 << 20 } else { 1 << 20 }
}

/// Reads rows from compressed tiles. A row of tiles has 2 MiB.
pub fn cache<'a>(run: &'a Run) -> Result<Program<'a>> {
    let data = field(512, 4096);
    File::create(run.path())?
        .new_dataset_builder()
        .with_data(&data)
        .chunk([128, 256])
        .deflate(1)
        .create("field")?;
    Ok(Box::new(move || {
        let file =
            run.options().with_fapl(|p| p.chunk_cache(8191, cache_bytes(run), 0.75)).open(run.path())?;
        let field = file.dataset("field")?;
        (0..256).try_for_each(|row| field.read_slice_1d::<f32, _>(s![row, ..]).map(drop))
    }))
}

/// Writes rows to the same tiles.
pub fn read_modify_write<'a>(run: &'a Run) -> Result<Program<'a>> {
    let data = field(128, 4096);
    Ok(Box::new(move || {
        let file =
            run.options().with_fapl(|p| p.chunk_cache(8191, cache_bytes(run), 0.75)).create(run.path())?;
        let field =
            file.new_dataset::<f32>().shape([512, 4096]).chunk([128, 256]).deflate(1).create("field")?;
        (0..128).try_for_each(|row| field.write_slice(data.row(row), s![row, ..]))
    }))
}

/// Writes a long series in chunks of eight values.
pub fn tiny<'a>(run: &'a Run) -> Result<Program<'a>> {
    let data = vec![1.5; 200_000];
    Ok(Box::new(move || {
        let chunk = if run.mended { 32768 } else { 8 };
        run.options()
            .create(run.path())?
            .new_dataset_builder()
            .with_data(&data)
            .chunk(chunk)
            .create("series")
            .map(drop)
    }))
}
