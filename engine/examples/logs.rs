//! Logs every I/O and cache operation of a small write.

use h5glass::cache::Style;
use h5glass::file::LogFlags;
use h5glass::vfd::LogStyle;
use h5glass::{File, Result};

fn main() -> Result<()> {
    let at = |name: &str| std::env::temp_dir().join(format!("h5glass-{name}"));
    let mut builder = File::with_options();
    builder.fapl().driver_log(at("io.log"), LogFlags::LOC_IO | LogFlags::NUM_IO, LogStyle::Compatible);
    builder.fapl().cache_log(at("cache.jsonl"), Style::Strict);

    let file = builder.create(at("logs.h5"))?;
    file.new_dataset_builder().with_data(&[1, 2, 3]).create("run/data")?;
    println!("{}", file.cache_dump());
    file.close()?;
    print!("{}", std::fs::read_to_string(at("io.log"))?);
    Ok(())
}
