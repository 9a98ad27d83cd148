//! Writes the inputs that a target starts from: `seeds TARGET DIR [HDF5 FILE...]`.
//!
//! The filter target also takes the chunks of the given files, for the filters that h5glass cannot write.

use std::path::PathBuf;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let mut arguments = std::env::args().skip(1);
    let (Some(target), Some(dir)) = (arguments.next(), arguments.next().map(PathBuf::from)) else {
        return Err("usage: seeds TARGET DIR [HDF5 FILE...]".into());
    };
    let count = match &*target {
        "redo" | "clog2" | "logs" => 20,
        _ => 1000,
    };
    let generated = (0..count).map(|seed| h5glass_fuzz_targets::seeds(&target, seed));
    let given = arguments.map(|path| h5glass_fuzz_targets::chunks(&std::fs::read(path)?));
    let inputs = generated.chain(given).collect::<Result<Vec<_>, _>>()?;
    std::fs::create_dir_all(&dir)?;
    for (number, input) in inputs.iter().flatten().enumerate() {
        std::fs::write(dir.join(format!("seed-{number}")), input)?;
    }
    Ok(())
}
