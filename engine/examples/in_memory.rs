//! Builds a file in memory, and opens its bytes again as a server and its client would.

use h5glass::{File, Result};

fn main() -> Result<()> {
    let file = File::in_memory()?;
    let time = file.new_dataset_builder().with_data(&[0.0, 60.0, 120.0]).create("time")?;
    let level = file.new_dataset_builder().with_data(&[3.1, 3.4, 3.2]).create("level")?;
    time.make_scale("seconds")?;
    level.attach_scale(0, &time)?;
    let bytes = file.to_bytes()?;
    println!("{} bytes to send", bytes.len());

    let level = File::from_bytes(bytes)?.dataset("level")?;
    let mut buffer = [0.0f32; 3];
    level.read_into_raw(&mut buffer)?;
    println!("{buffer:?} at {}", level.scales(0)?[0].read_1d::<f64>()?);
    Ok(())
}
