//! Reads a dataset of three axes frame by frame. `benches/run-virtual` times it beside the same in C.
//!
//! `read_frames FILE DATASET` prints the seconds from open to close, and the sum of each frame's last value.

use std::time::Instant;

use h5glass::{File, Result};
use ndarray::s;

fn main() -> Result<()> {
    let [_, path, name] = &std::env::args().collect::<Vec<_>>()[..] else {
        return Err("usage: read_frames FILE DATASET".into());
    };
    let (start, mut sum) = (Instant::now(), 0_u64);
    {
        let frames = File::open(path)?.dataset(name)?;
        for number in 0..frames.shape().first().copied().unwrap_or(0) {
            let frame = frames.read_slice_2d::<u16, _>(s![number, .., ..])?;
            sum += frame.last().copied().map_or(0, u64::from);
        }
    }
    println!("{} {sum}", start.elapsed().as_secs_f64());
    Ok(())
}
