//! `h5glass demo`.

mod plate;

use std::fs;
use std::io::{Write, stdout};
use std::path::{Path, PathBuf};

use h5glass::cache::Style;
use h5glass::file::LogFlags;
use h5glass::observe::TRACE_FILE;
use h5glass::vfd::LogStyle;
use h5glass::{File, Group, ObjectReference1, ReferencedObject};
use ndarray::{Array1, Array2};

use crate::report::{About, Failure, Result};
use crate::text::Escaped;
use plate::{CELL_METRES, CELLS, DIFFUSIVITY, Plate, STEP_SECONDS, Sample};

const FRAMES: usize = 40;
const STEPS_PER_FRAME: usize = 25;
const TITLE: &str = "A laser spot crosses a 64 × 64 mm steel plate";

const DATA: &str = "demo.h5";
const PAGE: &str = "report.html";
const DRIVER_LOG: &str = "vfd.log";
const CACHE_LOG: &str = "cache.json.log";
const CACHE_TRACE: &str = "cache.trace";

/// Write a small simulation file with every log on, then read it back and check it.
#[derive(clap::Args)]
#[command(after_help = "\
Example:
  h5glass demo out && h5glass ls -r out/demo.h5 && head out/vfd.log")]
pub struct Arguments {
    /// The folder for the file and its logs. It is made if it is missing
    dir: PathBuf,
}

/// What was written, to compare with what is read.
#[derive(Default)]
struct Run {
    frames: Vec<Array2<f32>>,
    samples: Vec<Sample>,
}

pub fn run(Arguments { dir }: &Arguments) -> Result {
    fs::create_dir_all(dir).about(dir.display())?;
    let run = write(dir)?;
    check(dir, &run)?;
    crate::trace_report::write_page(dir, &dir.join(PAGE))?;

    let mut out = stdout().lock();
    writeln!(
        out,
        "Simulated {} steps of heat flow in a plate, and stored {FRAMES} frames.",
        run.samples.len()
    )?;
    writeln!(out, "Read the file back: every frame and every record matches.\n")?;
    for (name, content) in [
        (DATA, "the run: compressed frames, a table, attributes and links"),
        (DRIVER_LOG, "each read, write and allocation"),
        (CACHE_LOG, "each operation of the metadata cache, in libhdf5's JSON style"),
        (CACHE_TRACE, "the same, in libhdf5's trace style"),
        (TRACE_FILE, "each call, phase and I/O, timed, in MPE's CLOG2 format"),
        (PAGE, "that trace as a page to open in a browser"),
    ] {
        let path = dir.join(name);
        let kib = fs::metadata(&path).about(path.display())?.len().div_ceil(1024);
        writeln!(
            out,
            "  {:width$} {kib:>5} KiB  {content}",
            shown(&path),
            width = dir.as_os_str().len() + 15
        )?;
    }
    Ok(writeln!(
        out,
        "\nNext: h5glass ls -r {}\n      h5glass report {}",
        shown(&dir.join(DATA)),
        shown(dir)
    )?)
}

fn shown(path: &Path) -> String {
    Escaped(path.as_os_str().as_encoded_bytes()).to_string()
}

fn write(dir: &Path) -> h5glass::Result<Run> {
    let mut options = File::with_options();
    let access =
        options.fapl().trace(dir).driver_log(dir.join(DRIVER_LOG), LogFlags::ALL, LogStyle::Compatible);
    access.cache_log(dir.join(CACHE_LOG), Style::Json).cache_log(dir.join(CACHE_TRACE), Style::Trace);
    let file = options.create(dir.join(DATA))?;
    file.set_attr_str("title", TITLE)?;
    write_mesh(&file.create_group("mesh")?)?;
    let run = simulate(&file)?;
    file.link_soft("/fields/temperature", "result")?;
    file.close().map(|()| run)
}

fn write_mesh(mesh: &Group) -> h5glass::Result<()> {
    let centres = Array1::from_shape_fn(CELLS, |cell| (cell as f64 + 0.5) * CELL_METRES);
    for axis in ["x", "y"] {
        mesh.new_dataset_builder().with_data(&centres).create(axis)?.set_attr_str("units", "m")?;
    }
    mesh.set_attr_str("material", "mild steel")?;
    mesh.new_attr::<f64>().create("diffusivity_m2_per_s")?.write_scalar(&DIFFUSIVITY)
}

fn simulate(file: &File) -> h5glass::Result<Run> {
    let frames = file.new_dataset::<f32>().shape((0.., CELLS, CELLS)).chunk((1, CELLS, CELLS));
    let frames = frames.shuffle().deflate(4).create("fields/temperature")?;
    frames.set_attr_str("units", "K")?;
    frames
        .new_attr::<f64>()
        .create("frame_interval_s")?
        .write_scalar(&(STEP_SECONDS * STEPS_PER_FRAME as f64))?;
    let table =
        file.new_dataset::<Sample>().shape(0..).chunk(250).fletcher32().create("diagnostics/history")?;
    let source = file.reference::<ObjectReference1>("fields/temperature")?;
    table.new_attr::<ObjectReference1>().create("derived_from")?.write_scalar(&source)?;

    let (mut plate, mut run) = (Plate::new(), Run::default());
    for frame in 0..FRAMES {
        let first = run.samples.len();
        for _ in 0..STEPS_PER_FRAME {
            plate.advance();
            run.samples.push(plate.sample());
        }
        table.resize(run.samples.len())?;
        table.write_slice(&run.samples[first..], first..)?;
        frames.resize((frame + 1, CELLS, CELLS))?;
        frames.write_slice(&plate.kelvin, (frame, .., ..))?;
        run.frames.push(plate.kelvin.clone());
        // A checkpoint: a run that is killed later leaves a file that holds everything up to here.
        if frame % 10 == 9 {
            file.flush()?;
        }
    }
    Ok(run)
}

fn check(dir: &Path, run: &Run) -> Result {
    let path = dir.join(DATA);
    let file = File::with_options().with_fapl(|access| access.trace(dir)).open(&path)?;
    let (frames, table) = (file.dataset("result")?, file.dataset("diagnostics/history")?);
    let source = file.dereference(&table.attr("derived_from")?.read_scalar::<ObjectReference1>()?)?;
    let checks = [
        ("frames", frames.read_raw::<f32>()?.iter().eq(run.frames.iter().flatten())),
        ("table", table.read_raw::<Sample>()? == run.samples),
        ("title", file.attr("title")?.read_string()? == TITLE),
        (
            "reference",
            matches!(source, ReferencedObject::Dataset(source) if source.name() == "/fields/temperature"),
        ),
    ];
    match checks.into_iter().find(|(_, holds)| !holds) {
        Some((what, _)) => {
            Err(Failure::Other(format!("{}: the {what} did not read back as written", path.display())))
        }
        None => Ok(()),
    }
}
