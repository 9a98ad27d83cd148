//! Measures what tracing costs, with the trace written. Files go to `TMPDIR`.
//!
//! ```text
//! cargo run --release -p h5glass-observe --example overhead [-- ROUNDS]
//! ```

use std::hint::black_box;
use std::path::Path;
use std::time::Instant;

use h5glass::types::VarLenUnicode;
use h5glass::{File, FileBuilder, Result};
use h5glass_observe::{Probe, Report, Trace};
use ndarray::Array2;

type Workload<'a> = (&'a str, &'a dyn Fn(&FileBuilder, &Path) -> Result<()>);

fn main() -> Result<()> {
    let rounds = std::env::args().nth(1).and_then(|rounds| rounds.parse().ok()).unwrap_or(21);
    let field = Array2::from_shape_fn((8192, 4096), |(y, x)| {
        (280.0 + 20.0 * (x as f32 / 200.0).sin() * (y as f32 / 150.0).cos())
            + ((x * 7919 + y * 104_729) % 1009) as f32 * 1e-4
    });
    let builder = |options: &FileBuilder, path: &Path| {
        Ok::<_, h5glass::Error>(options.create(path)?.new_dataset_builder())
    };
    let read =
        |options: &FileBuilder, path: &Path| options.open(path)?.dataset("field")?.read_2d::<f32>().map(drop);
    // Each read follows the write that makes its file.
    let workloads: [Workload; 7] = [
        ("Contiguous write, 128 MiB", &|options, path| {
            builder(options, path)?.with_data(&field).create("field").map(drop)
        }),
        ("Contiguous read", &read),
        ("Chunked write, 1 MiB chunks", &|options, path| {
            builder(options, path)?.with_data(&field).chunk([512, 512]).create("field").map(drop)
        }),
        ("Chunked read", &read),
        ("Shuffle and deflate write", &|options, path| {
            builder(options, path)?
                .with_data(&field)
                .chunk([512, 512])
                .shuffle()
                .deflate(4)
                .create("field")
                .map(drop)
        }),
        ("Shuffle and deflate read", &read),
        ("20,000 groups, each with a dataset and 3 attributes", &|options, path| {
            small_objects(&options.create(path)?)
        }),
    ];
    let (dir, idle_probe) = (tempfile::tempdir()?, idle_probe_seconds());
    println!("A call's probe that is switched off takes {:.2} ns.\n", idle_probe * 1e9);
    println!(
        "| Workload | Events | Off, ms | Traced, ms | Overhead | Probes when off |\n|---|---|---|---|---|---|"
    );
    for (name, workload) in workloads {
        let path = dir.path().join("file.h5");
        let (mut pairs, mut events) = (Vec::new(), 0);
        for round in 0..rounds {
            // Deleting a trace would leave the freeing of its blocks to a later round, which closes it.
            let (trace_dir, mut seconds) = (dir.path().join(format!("{name} {round}")), [0.0; 2]);
            for traced in [round % 2, 1 - round % 2] {
                let mut options = File::with_options();
                if traced == 1 {
                    options.fapl().trace(&trace_dir);
                }
                if !name.ends_with("read") {
                    _ = std::fs::remove_file(&path);
                }
                let start = Instant::now();
                workload(&options, &path)?;
                seconds[traced] = start.elapsed().as_secs_f64();
            }
            pairs.push(seconds);
            if round == 0 {
                events = Report::new(&Trace::load(&trace_dir)?).summary.events;
            }
        }
        let median = |value: fn(&[f64; 2]) -> f64| {
            let mut values: Vec<_> = pairs.iter().map(value).collect();
            values.sort_by(f64::total_cmp);
            values[values.len() / 2]
        };
        let (off, on, ratio) =
            (median(|pair| pair[0]), median(|pair| pair[1]), median(|pair| pair[1] / pair[0]));
        // A state is two events and one probe, so this is an upper bound.
        let idle = 100.0 * events as f64 * idle_probe / off;
        println!(
            "| {name} | {events} | {:.1} | {:.1} | {:+.1}% | {idle:.3}% |",
            off * 1e3,
            on * 1e3,
            100.0 * (ratio - 1.0)
        );
    }
    Ok(())
}

fn small_objects(file: &File) -> Result<()> {
    let unit: VarLenUnicode = "kelvin".parse().expect("it has no NUL");
    for number in 0..20_000_i64 {
        let group = file.create_group(&format!("sample_{number:05}"))?;
        group.new_dataset_builder().with_data(&[number as f64; 16]).create("values")?;
        group.new_attr::<i64>().create("number")?.write_scalar(&number)?;
        group.new_attr::<f64>().create("time")?.write_scalar(&(number as f64))?;
        group.new_attr::<VarLenUnicode>().create("unit")?.write_scalar(&unit)?;
    }
    Ok(())
}

fn idle_probe_seconds() -> f64 {
    const CALLS: u32 = 20_000_000;
    let probe = Probe::default();
    let time = |_| {
        let start = Instant::now();
        for _ in 0..CALLS {
            let _call = black_box(&probe).call("idle", None);
            black_box(());
        }
        start.elapsed().as_secs_f64() / f64::from(CALLS)
    };
    (0..5).map(time).fold(f64::MAX, f64::min)
}
