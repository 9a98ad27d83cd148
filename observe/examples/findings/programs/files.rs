//! Files that are cached, flushed and opened badly.

use h5glass::file::MetadataCacheConfig;
use h5glass::{File, Result};
use ndarray::s;

use super::{Program, Run, field, noise};

const STEPS: usize = 2000;

/// Visits groups at random with a cache of 32 KiB.
pub fn metadata_cache<'a>(run: &'a Run) -> Result<Program<'a>> {
    const GROUPS: u64 = 1000;
    let file = File::create(run.path())?;
    (0..GROUPS).try_for_each(|number| {
        file.create_group(&number.to_string())?.set_attr_str("state", "done").map(drop)
    })?;
    Ok(Box::new(move || {
        let config = MetadataCacheConfig::fixed(if run.mended { 1 << 20 } else { 32 << 10 });
        let file = run.options().with_fapl(|p| p.mdc_config(&config)).open(run.path())?;
        noise()
            .take(10_000)
            .try_for_each(|bits| file.group(&(bits % GROUPS).to_string())?.attr("state").map(drop))
    }))
}

/// Flushes after each record of a log.
pub fn flush_loop<'a>(run: &'a Run) -> Result<Program<'a>> {
    Ok(Box::new(move || {
        let file = run.options().create(run.path())?;
        let log = file.new_dataset::<f64>().shape(0..).chunk(4096).create("log")?;
        for step in 0..STEPS {
            log.append(&[step as f64; 8])?;
            if !run.mended || step % 1000 == 0 {
                file.flush()?;
            }
        }
        Ok(())
    }))
}

/// Opens the file for each row that it reads.
pub fn reopen_file<'a>(run: &'a Run) -> Result<Program<'a>> {
    File::create(run.path())?.new_dataset_builder().with_data(&field(STEPS, 512)).create("table")?;
    Ok(Box::new(move || {
        let open = || run.options().open(run.path())?.dataset("table");
        let kept = run.mended.then(open).transpose()?;
        (0..STEPS).try_for_each(|row| {
            kept.clone().map_or_else(open, Ok)?.read_slice_1d::<f32, _>(s![row, ..]).map(drop)
        })
    }))
}

/// Opens a compressed dataset for each row that it appends, and so has its last chunk encoded each time.
pub fn reopen_dataset<'a>(run: &'a Run) -> Result<Program<'a>> {
    let data = field(STEPS, 512);
    Ok(Box::new(move || {
        let file = run.options().create(run.path())?;
        file.new_dataset::<f32>().shape((0.., 512)).chunk([100, 512]).deflate(1).create("table")?;
        let open = || file.dataset("table");
        let kept = run.mended.then(open).transpose()?;
        data.rows().into_iter().try_for_each(|row| kept.clone().map_or_else(open, Ok)?.append(row))
    }))
}
