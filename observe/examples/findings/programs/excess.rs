//! Programs that do far more than their elements need.

use h5glass::types::{FixedUnicode, VarLenUnicode};
use h5glass::{File, H5Type, Result, Selection};
use ndarray::{Array2, s};

use super::{Program, Run, columns, field, noise};

/// Reads columns from a contiguous table with short rows.
pub fn across_layout<'a>(run: &'a Run) -> Result<Program<'a>> {
    File::create(run.path())?.new_dataset_builder().with_data(&field(4096, 256)).create("table")?;
    Ok(Box::new(move || columns(run, "table", 64)))
}

/// Writes a cube step by step, and then reads the series of some of its places.
pub fn steps_then_series<'a>(run: &'a Run) -> Result<Program<'a>> {
    let frame = field(128, 128);
    Ok(Box::new(move || {
        let chunk = if run.mended { [128, 128, 2] } else { [1, 128, 128] };
        let cube = run.options().create(run.path())?.new_dataset::<f32>().shape([256, 128, 128]);
        let cube = cube.chunk(chunk).deflate(1).create("cube")?;
        (0..256).try_for_each(|step| cube.write_slice(&frame, s![step, .., ..]))?;
        drop(cube);
        let cube = run.options().open(run.path())?.dataset("cube")?;
        (0..16).try_for_each(|at| cube.read_slice_1d::<f32, _>(s![.., at * 8, at]).map(drop))
    }))
}

/// Reads the series of many places from a cube whose steps all fit the cache.
pub fn cached_series<'a>(run: &'a Run) -> Result<Program<'a>> {
    let cube = field(256 * 32, 32).into_shape_with_order((256, 32, 32))?;
    File::create(run.path())?
        .new_dataset_builder()
        .with_data(&cube)
        .chunk([1, 32, 32])
        .deflate(1)
        .create("cube")?;
    Ok(Box::new(move || {
        let cube = run.options().open(run.path())?.dataset("cube")?;
        if run.mended {
            return cube.read_raw::<f32>().map(drop);
        }
        (0..1024).try_for_each(|at| cube.read_slice_1d::<f32, _>(s![.., at / 32, at % 32]).map(drop))
    }))
}

/// Appends one record at a time.
pub fn small_calls<'a>(run: &'a Run) -> Result<Program<'a>> {
    Ok(Box::new(move || {
        let log =
            run.options().create(run.path())?.new_dataset::<f64>().shape(0..).chunk(16_384).create("log")?;
        let batch = vec![1.5; if run.mended { 8000 } else { 4 }];
        (0..40_000 / batch.len()).try_for_each(|_| log.append(&batch[..]).map(drop))
    }))
}

/// Lists every point of a box.
pub fn listed_elements<'a>(run: &'a Run) -> Result<Program<'a>> {
    File::create(run.path())?.new_dataset_builder().with_data(&field(1024, 1024)).create("field")?;
    let points =
        Array2::from_shape_fn((512 * 512, 2), |(at, axis)| if axis == 0 { at / 512 } else { at % 512 });
    Ok(Box::new(move || {
        let field = run.options().open(run.path())?.dataset("field")?;
        match run.mended {
            true => field.read_slice_2d::<f32, _>(s![..512, ..512]).map(drop),
            false => field.read_slice_1d::<f32, _>(Selection::Points(points)).map(drop),
        }
    }))
}

/// Reads a whole field for each of its first rows.
pub fn repeated_reads<'a>(run: &'a Run) -> Result<Program<'a>> {
    File::create(run.path())?.new_dataset_builder().with_data(&field(1024, 1024)).create("field")?;
    Ok(Box::new(move || {
        let field = run.options().open(run.path())?.dataset("field")?;
        (0..if run.mended { 1 } else { 20 }).try_for_each(|_| field.read_2d::<f32>().map(drop))
    }))
}

/// Writes the whole history again for each new step.
pub fn repeated_writes<'a>(run: &'a Run) -> Result<Program<'a>> {
    let data = field(64, 8192);
    Ok(Box::new(move || {
        let history =
            run.options().create(run.path())?.new_dataset::<f32>().shape(data.dim()).create("history")?;
        (0..64).try_for_each(|step| {
            let rows = s![if run.mended { step } else { 0 }..step + 1, ..];
            history.write_slice(data.slice(rows), rows)
        })
    }))
}

/// Compresses small counts as hard as deflate can.
pub fn costly_filter<'a>(run: &'a Run) -> Result<Program<'a>> {
    let data = Vec::from_iter(noise().map(|bits| (bits % 8) as u32).take(1 << 18));
    Ok(Box::new(move || {
        let counts = run.options().create(run.path())?.new_dataset_builder().with_data(&data).chunk(1 << 16);
        if run.mended { counts.shuffle().deflate(1) } else { counts.deflate(9) }.create("counts").map(drop)
    }))
}

/// Takes the mass alone from the records of particles.
pub fn unused_members<'a>(run: &'a Run) -> Result<Program<'a>> {
    #[derive(H5Type, Clone)]
    #[repr(C)]
    struct Particle {
        mass: f64,
        state: [f64; 31],
    }
    #[derive(H5Type)]
    #[repr(C)]
    struct Mass {
        mass: f64,
    }
    const COUNT: usize = 1 << 17;
    let file = File::create(run.path())?;
    file.new_dataset_builder()
        .with_data(&vec![Particle { mass: 1.5, state: [0.5; 31] }; COUNT])
        .create("particles")?;
    file.new_dataset_builder().with_data(&vec![1.5; COUNT]).create("mass")?;
    Ok(Box::new(move || {
        let file = run.options().open(run.path())?;
        match run.mended {
            true => file.dataset("mass")?.read_raw::<f64>().map(drop),
            false => file.dataset("particles")?.read_raw::<Mass>().map(drop),
        }
    }))
}

/// Gives short series that may grow the chunks of a long one.
pub fn oversized_chunks<'a>(run: &'a Run) -> Result<Program<'a>> {
    Ok(Box::new(move || {
        let file = run.options().create(run.path())?;
        (0..40).try_for_each(|number| {
            let series = file.new_dataset::<f64>().shape(500..).chunk(if run.mended { 500 } else { 1 << 17 });
            series.create(&*format!("series_{number}"))?.write(&[1.5; 500])
        })
    }))
}

/// Stores short labels as strings of any length.
pub fn variable_length<'a>(run: &'a Run) -> Result<Program<'a>> {
    const LABELS: usize = 200_000;
    let variable = vec!["neuron".parse::<VarLenUnicode>().expect("it has no NUL"); LABELS];
    let fixed = vec!["neuron".parse::<FixedUnicode<8>>().expect("it fits"); LABELS];
    Ok(Box::new(move || {
        let labels = run.options().create(run.path())?.new_dataset_builder();
        if run.mended {
            labels.with_data(&fixed).create("labels")
        } else {
            labels.with_data(&variable).create("labels")
        }
        .map(drop)
    }))
}

/// Makes a dataset for each event.
pub fn many_objects<'a>(run: &'a Run) -> Result<Program<'a>> {
    Ok(Box::new(move || {
        let (file, events) = (run.options().create(run.path())?, field(2000, 16));
        if run.mended {
            return file.new_dataset_builder().with_data(&events).create("events").map(drop);
        }
        let create = |number| {
            file.new_dataset_builder().with_data(events.row(number)).create(&*format!("event_{number}"))
        };
        (0..2000).try_for_each(|number| create(number).map(drop))
    }))
}

/// Makes a file for each.
pub fn many_files<'a>(run: &'a Run) -> Result<Program<'a>> {
    Ok(Box::new(move || {
        let (files, events) = if run.mended { (1, field(200, 16)) } else { (200, field(1, 16)) };
        (0..files).try_for_each(|number| {
            let file = run.options().create(run.dir.join(format!("{number}-example.h5")))?;
            file.new_dataset_builder().with_data(&events).create("events").map(drop)
        })
    }))
}

/// Keeps a series in attributes.
pub fn metadata_loop<'a>(run: &'a Run) -> Result<Program<'a>> {
    Ok(Box::new(move || {
        let group = run.options().create(run.path())?.create_group("run")?;
        if run.mended {
            return group.new_dataset_builder().with_data(&[1.5; 3000]).create("energy").map(drop);
        }
        (0..3000).try_for_each(|step| {
            group.new_attr::<f64>().create(&*format!("energy_{step}"))?.write_scalar(&1.5)
        })
    }))
}
