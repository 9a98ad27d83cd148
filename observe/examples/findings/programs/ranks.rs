//! Ranks that work badly together. They are threads here, and would do the same as the processes of an MPI job.

use std::sync::Barrier;
use std::time::Duration;

use h5glass::dataset::{DatasetTransfer, Layout, MpioTransferMode};
use h5glass::vfd::{Comm, Threads};
use h5glass::{File, FileBuilder, Result};
use ndarray::s;

use super::{Program, Run, field};

const RANKS: usize = 4;

/// Runs `work` on each rank, between creating and closing the file.
fn job<'a>(
    run: &'a Run,
    settings: impl Fn(&mut FileBuilder) + Sync + 'a,
    work: impl Fn(&File, usize) -> Result<()> + Sync + 'a,
) -> Result<Program<'a>> {
    Ok(Box::new(move || {
        let as_rank = |comm: Threads| {
            let (rank, mut options) = (comm.rank(), run.options());
            options.fapl().communicator(comm);
            settings(&mut options);
            let file = options.create(run.path())?;
            work(&file, rank).and_then(|()| file.close())
        };
        std::thread::scope(|scope| {
            let ranks: Vec<_> =
                Threads::group(RANKS).into_iter().map(|comm| scope.spawn(|| as_rank(comm))).collect();
            ranks.into_iter().try_for_each(|rank| rank.join().expect("no rank panics"))
        })
    }))
}

fn collective() -> Result<DatasetTransfer> {
    DatasetTransfer::build().mpio(MpioTransferMode::Collective).finish()
}

/// Rank 2 has most of the work of each step, for which a sleep stands.
pub fn straggler<'a>(run: &'a Run) -> Result<Program<'a>> {
    job(
        run,
        |_| (),
        |file, rank| {
            let items = if run.mended { 10 } else { [2, 2, 34, 2][rank] };
            let energy = file.new_dataset::<f64>().shape([10, RANKS, 1024]).create("energy")?;
            (0..10).try_for_each(|step| {
                std::thread::sleep(Duration::from_millis(items));
                energy.as_writer().transfer(&collective()?).write_slice(&[1.5; 1024], s![step, rank, ..])
            })
        },
    )
}

/// Rank 0 compresses and writes nearly all of a field.
pub fn unequal_bytes<'a>(run: &'a Run) -> Result<Program<'a>> {
    let data = field(2048, 1024);
    job(
        run,
        |_| (),
        move |file, rank| {
            let bounds = if run.mended { [0, 512, 1024, 1536, 2048] } else { [0, 1856, 1920, 1984, 2048] };
            let own = s![bounds[rank]..bounds[rank + 1], ..];
            let field =
                file.new_dataset::<f32>().shape(data.dim()).chunk([64, 1024]).deflate(4).create("field")?;
            field.as_writer().transfer(&collective()?).write_slice(data.slice(own), own)
        },
    )
}

/// Each rank has a quarter of the columns, and each chunk has whole rows.
pub fn shared_chunks<'a>(run: &'a Run) -> Result<Program<'a>> {
    let data = field(2048, 256);
    job(
        run,
        |_| (),
        move |file, rank| {
            let chunk = if run.mended { [1024, 256] } else { [256, 1024] };
            let field =
                file.new_dataset::<f32>().shape([2048, 1024]).chunk(chunk).fletcher32().create("field")?;
            field
                .as_writer()
                .transfer(&collective()?)
                .write_slice(&data, s![.., rank * 256..(rank + 1) * 256])
        },
    )
}

/// Each rank writes its four columns of a long table.
pub fn small_independent_writes<'a>(run: &'a Run) -> Result<Program<'a>> {
    let data = field(10_000, 4);
    job(
        run,
        |_| (),
        move |file, rank| {
            let mode = if run.mended { MpioTransferMode::Collective } else { MpioTransferMode::Independent };
            let transfer = DatasetTransfer::build().mpio(mode).finish()?;
            let table = file.new_dataset::<f32>().shape([10_000, 4 * RANKS]).create("table")?;
            table.as_writer().transfer(&transfer).write_slice(&data, s![.., rank * 4..(rank + 1) * 4])
        },
    )
}

/// They do so collectively, but the table is in an external file.
pub fn collective_fallback<'a>(run: &'a Run) -> Result<Program<'a>> {
    let (data, raw) = (field(10_000, 4), run.dir.join("table.raw").display().to_string());
    job(
        run,
        |_| (),
        move |file, rank| {
            let table = file.new_dataset::<f32>().shape([10_000, 4 * RANKS]);
            let table =
                if run.mended { table.layout(Layout::Contiguous) } else { table.external(&raw, 0, 640_000) };
            let own = s![.., rank * 4..(rank + 1) * 4];
            table.create("table")?.as_writer().transfer(&collective()?).write_slice(&data, own)
        },
    )
}

/// Each rank writes frames of one stripe, which start a few bytes after a boundary.
pub fn off_stripe<'a>(run: &'a Run) -> Result<Program<'a>> {
    let frame = field(512, 512);
    let settings = |options: &mut FileBuilder| {
        options.fapl().mpi_hint("striping_unit", "1048576");
        if run.mended {
            options.fapl().alignment(65536, 1048576);
        }
    };
    job(run, settings, move |file, rank| {
        let frames = file.new_dataset::<f32>().shape([32, 512, 512]).create("frames")?;
        (rank..32).step_by(RANKS).try_for_each(|number| frames.write_slice(&frame, s![number, .., ..]))
    })
}

/// Each step makes a dataset for a few values from each rank.
pub fn collective_metadata<'a>(run: &'a Run) -> Result<Program<'a>> {
    const STEPS: usize = 200;
    job(
        run,
        |_| (),
        |file, rank| {
            let probes = || file.new_dataset::<f64>().shape([STEPS, RANKS, 16]).create("probes");
            let probes = run.mended.then(probes).transpose()?;
            (0..STEPS).try_for_each(|step| match &probes {
                Some(probes) => probes.write_slice(&[1.5; 16], s![step, rank, ..]),
                None => {
                    let probes =
                        file.new_dataset::<f64>().shape([RANKS, 16]).create(&*format!("probes_{step}"))?;
                    probes.write_slice(&[1.5; 16], s![rank, ..])
                }
            })
        },
    )
}

/// Each rank reads all of a field, of which it needs a quarter.
pub fn read_by_every_rank<'a>(run: &'a Run) -> Result<Program<'a>> {
    let data = field(512, 2048);
    job(
        run,
        |_| (),
        move |file, rank| {
            let (field, own) = (
                file.new_dataset::<f32>().shape([2048, 2048]).create("field")?,
                s![rank * 512..(rank + 1) * 512, ..],
            );
            field.as_writer().transfer(&collective()?).write_slice(&data, own)?;
            if run.mended { field.read_slice_2d::<f32, _>(own) } else { field.read_2d() }.map(drop)
        },
    )
}

/// Each rank waits for the one before it to finish writing.
pub fn turns<'a>(run: &'a Run) -> Result<Program<'a>> {
    let (data, barrier) = (field(1024, 4096), Barrier::new(RANKS));
    job(
        run,
        |_| (),
        move |file, rank| {
            let field = file.new_dataset::<f32>().shape([RANKS, 1024, 4096]).create("field")?;
            let wait = |turns| (0..if run.mended { 0 } else { turns }).for_each(|_| _ = barrier.wait());
            wait(rank);
            let written = field.write_slice(&data, s![rank, .., ..]);
            wait(RANKS - rank);
            written
        },
    )
}
