//! Programs with one fault planted in each, and their mended twins.
//!
//! ```text
//! cargo run --release -p h5glass-observe --example findings                       # the gain from each advice
//! cargo run --release -p h5glass-observe --example findings -- chunk-shape out    # a trace for `h5glass report out`
//! cargo run --release -p h5glass-observe --example findings -- chunk-shape out --mended
//! ```

mod programs;

use std::path::Path;
use std::process::ExitCode;
use std::time::Instant;

use h5glass::Result;
use h5glass_observe::{Report, Trace};
use programs::{EXAMPLES, Example, Run};

const REPEATS: usize = 7;

fn main() -> Result<ExitCode> {
    let arguments: Vec<_> = std::env::args().skip(1).collect();
    let named = |name: &str| EXAMPLES.iter().find(|example| example.name == name);
    match &arguments[..] {
        [] => benchmark()?,
        [name, dir, rest @ ..]
            if (rest.is_empty() || rest == ["--mended"])
                && let Some(example) = named(name) =>
        {
            std::fs::create_dir_all(dir)?;
            example.trace(Path::new(dir), !rest.is_empty())?;
        }
        _ => {
            let names: Vec<_> = EXAMPLES.iter().map(|example| example.name).collect();
            eprintln!("usage: findings [NAME DIR [--mended]]\nnames: {}", names.join(", "));
            return Ok(ExitCode::from(2));
        }
    }
    Ok(ExitCode::SUCCESS)
}

fn benchmark() -> Result<()> {
    println!(
        "| Example | First finding | At stake | Planted, ms | Mended, ms | Gain |\n|---|---|---|---|---|---|"
    );
    for example in EXAMPLES {
        let dir = tempfile::tempdir()?;
        example.trace(dir.path(), false)?;
        let trace = Trace::load(&dir)?;
        let first = Report::new(&trace).findings.into_iter().next();
        let (title, share) = first.map_or(("none", 0.0), |finding| (finding.title, 100.0 * finding.share));
        let (mut planted, mut mended) = (f64::MAX, f64::MAX);
        for _ in 0..REPEATS {
            planted = planted.min(milliseconds(example, false)?);
            mended = mended.min(milliseconds(example, true)?);
        }
        println!(
            "| `{}` | {title} | {share:.0}% | {planted:.1} | {mended:.1} | {:.1}× |",
            example.name,
            planted / mended
        );
    }
    Ok(())
}

/// Without a trace, and without preparing the input.
fn milliseconds(example: &Example, mended: bool) -> Result<f64> {
    let dir = tempfile::tempdir()?;
    let run = Run { dir: dir.path(), mended, traced: false };
    let program = (example.prepare)(&run)?;
    let start = Instant::now();
    program()?;
    Ok(start.elapsed().as_secs_f64() * 1e3)
}
