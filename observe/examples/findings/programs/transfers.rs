//! Needless work between a program's elements and the driver.

use h5glass::dataset::FillTime;
use h5glass::{File, Result};
use ndarray::s;

use super::{Program, Run, field, noise};

/// Writes every eighth column of a contiguous table with long rows.
pub fn tiny_writes<'a>(run: &'a Run) -> Result<Program<'a>> {
    Ok(Box::new(move || {
        let mut options = run.options();
        let file =
            options.with_fapl(|p| if run.mended { p.core_filebacked(true) } else { p }).create(run.path())?;
        let table = file.new_dataset::<f32>().shape([256, 2048]).create("table")?;
        (0..2048).step_by(8).try_for_each(|column| table.write_slice(&[column as f32; 256], s![.., column]))
    }))
}

/// Reads columns from a contiguous table with long rows.
pub fn tiny_reads<'a>(run: &'a Run) -> Result<Program<'a>> {
    File::create(run.path())?.new_dataset_builder().with_data(&field(256, 2048)).create("table")?;
    Ok(Box::new(move || {
        let file = run.options().with_fapl(|p| if run.mended { p.core() } else { p }).open(run.path())?;
        let table = file.dataset("table")?;
        (0..256).try_for_each(|column| table.read_slice_1d::<f32, _>(s![.., column]).map(drop))
    }))
}

/// Compresses random numbers.
pub fn useless_filter<'a>(run: &'a Run) -> Result<Program<'a>> {
    let data: Vec<_> = noise().map(|bits| bits & 0x7fff_ffff_ffff_ff7f).take(1 << 20).collect();
    Ok(Box::new(move || {
        let keys = run
            .options()
            .create(run.path())?
            .new_dataset_builder()
            .with_data(&data)
            .chunk(1 << 16)
            .deflate(6);
        if run.mended { keys.clear_filters() } else { keys }.create("keys").map(drop)
    }))
}

/// Reads counts, again and again, from a dataset that stores them as floats.
pub fn conversion<'a>(run: &'a Run) -> Result<Program<'a>> {
    let file = File::create(run.path())?;
    let counts = if run.mended { file.new_dataset::<u32>() } else { file.new_dataset::<f32>() };
    counts.shape([256, 4096]).create("counts")?.write(&field(256, 4096))?;
    Ok(Box::new(move || {
        let counts = run.options().open(run.path())?.dataset("counts")?;
        (0..256).try_for_each(|step| {
            counts.read_slice_2d::<u32, _>(s![step % 16 * 16..step % 16 * 16 + 16, ..]).map(drop)
        })
    }))
}

/// Writes every frame of a dataset that has a fill value.
pub fn wasted_fill<'a>(run: &'a Run) -> Result<Program<'a>> {
    let frame = field(512, 512);
    Ok(Box::new(move || {
        let frames =
            run.options().create(run.path())?.new_dataset::<f32>().shape([32, 512, 512]).fill_value(f32::NAN);
        let frames = if run.mended { frames.fill_time(FillTime::Never) } else { frames }.create("frames")?;
        (0..32).try_for_each(|step| frames.write_slice(&frame, s![step, .., ..]))
    }))
}
