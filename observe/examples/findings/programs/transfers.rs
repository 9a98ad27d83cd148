//! Needless work between a program's elements and the driver.

use h5glass::dataset::{AllocTime, FillTime};
use h5glass::{File, Result};
use ndarray::{Array2, s};

use super::{Program, Run, columns, field, noise};

/// Writes every eighth column of a contiguous table with long rows.
pub fn tiny_writes<'a>(run: &'a Run) -> Result<Program<'a>> {
    Ok(Box::new(move || {
        let table = run.options().create(run.path())?.new_dataset::<f32>().shape([256, 2048]);
        let table = table.create("table")?;
        if run.mended {
            return table.write(&Array2::from_shape_fn((256, 2048), |(_, at)| {
                if at % 8 == 0 { at as f32 } else { 0.0 }
            }));
        }
        (0..2048).step_by(8).try_for_each(|column| table.write_slice(&[column as f32; 256], s![.., column]))
    }))
}

/// Reads columns from a contiguous table with long rows.
pub fn tiny_reads<'a>(run: &'a Run) -> Result<Program<'a>> {
    File::create(run.path())?.new_dataset_builder().with_data(&field(256, 2048)).create("table")?;
    Ok(Box::new(move || columns(run, "table", 256)))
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

/// Reads counts from a dataset that stores them as floats.
pub fn conversion<'a>(run: &'a Run) -> Result<Program<'a>> {
    let file = File::create(run.path())?;
    let counts = if run.mended { file.new_dataset::<u32>() } else { file.new_dataset::<f32>() };
    counts.shape([1024, 4096]).create("counts")?.write(&field(1024, 4096))?;
    Ok(Box::new(move || {
        let counts = run.options().open(run.path())?.dataset("counts")?;
        (0..64)
            .try_for_each(|step| counts.read_slice_2d::<u32, _>(s![step * 16..step * 16 + 16, ..]).map(drop))
    }))
}

/// Makes room for far more frames than come.
pub fn unused_fill<'a>(run: &'a Run) -> Result<Program<'a>> {
    let (frame, room) = (field(512, 512), if run.mended { 0 } else { 64 });
    Ok(Box::new(move || {
        let frames = run.options().create(run.path())?.new_dataset::<f32>().shape((room.., 512, 512));
        let frames = frames.chunk((1, 512, 512)).alloc_time(Some(AllocTime::Early)).fill_value(f32::NAN);
        let frames = frames.create("frames")?;
        (0..2).try_for_each(|step| {
            frames.resize((room.max(step + 1), 512, 512))?;
            frames.write_slice(&frame, s![step, .., ..])
        })
    }))
}

/// Copies a compressed dataset by way of its elements.
pub fn recoded_copy<'a>(run: &'a Run) -> Result<Program<'a>> {
    let new =
        |file: &File| file.new_dataset::<u32>().shape((2048, 1024)).chunk((128, 1024)).shuffle().deflate(1);
    let counts = Array2::from_shape_fn((2048, 1024), |(row, column)| (row * column % 251) as u32);
    new(&File::create(run.path())?).create("counts")?.write(&counts)?;
    Ok(Box::new(move || {
        let file = run.options().open_rw(run.path())?;
        match file.dataset("counts")? {
            source if run.mended => source.copy_to(&file, "copy"),
            source => new(&file).create("copy")?.write(&source.read_2d::<u32>()?),
        }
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
