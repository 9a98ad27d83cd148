//! Appends records to a table. Whatever has been flushed outlives a crash.

use h5glass::types::FixedAscii;
use h5glass::{File, H5Type, Result};

#[derive(Clone, Debug, H5Type)]
#[repr(C)]
struct Reading {
    step: u32,
    sensor: FixedAscii<8>,
    value: f64,
}

/// A reader may ask for any of the members, as any types that they convert to.
#[derive(Clone, Debug, H5Type)]
#[repr(C)]
struct JustValue {
    value: f32,
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let file = File::create(std::env::temp_dir().join("h5glass-append.h5"))?;
    let table = file.new_dataset::<Reading>().shape(0..).chunk(1024).create("readings")?;
    let sensor = FixedAscii::from_ascii("inlet")?;
    for step in 0..1000 {
        table.append(&[Reading { step, sensor, value: f64::from(step).sqrt() }])?;
        if step % 100 == 99 {
            file.flush()?;
        }
    }
    println!("{:?}", table.read_slice_1d::<Reading, _>(998..)?.to_vec());
    println!("{:?}", table.read_slice_1d::<JustValue, _>(998..)?.to_vec());
    Ok(())
}
