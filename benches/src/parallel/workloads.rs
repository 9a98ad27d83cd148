// The parallel workloads. This file is compiled once for each engine, which it knows as `hdf5`.

use hdf5::dataset::{DatasetTransfer, FillTime, MpioTransferMode};
use hdf5::{File, Result};
use ndarray::s;

use crate::{SIDE, Share, Workload};

pub(crate) fn write(file: File, workload: Workload, share: &Share) -> Result<()> {
    let Share { rank, size, .. } = *share;
    let collective = DatasetTransfer::build().mpio(MpioTransferMode::Collective).finish()?;
    match workload {
        Workload::Particles => {
            let count = share.particles.len();
            for number in 0..8 {
                let dataset =
                    file.new_dataset::<f32>().shape(count * size).create(&*format!("array {number}"))?;
                dataset
                    .as_writer()
                    .transfer(&collective)
                    .write_slice(&share.particles, rank * count..(rank + 1) * count)?;
            }
        }
        Workload::Field { axis, chunked, deflated } => {
            // The builder would have libhdf5 write fill values first, which its C API does not.
            let builder = file.new_dataset::<f64>().shape([SIDE; 3]).fill_time(FillTime::Never);
            let builder = if chunked { builder.chunk([64; 3]) } else { builder };
            let dataset = if deflated { builder.shuffle().deflate(4) } else { builder }.create("field")?;
            let mut own = [0..SIDE, 0..SIDE, 0..SIDE];
            own[axis] = SIDE * rank / size..SIDE * (rank + 1) / size;
            let [zs, ys, xs] = own;
            dataset.as_writer().transfer(&collective).write_slice(&share.field, s![zs, ys, xs])?;
        }
        Workload::SmallDatasets => {
            for number in 0..2000 {
                let dataset =
                    file.new_dataset::<f64>().shape(16 * size).create(&*format!("data {number}"))?;
                let values = [(number + rank) as f64; 16];
                dataset.as_writer().transfer(&collective).write_slice(&values, 16 * rank..16 * (rank + 1))?;
                dataset.new_attr::<i64>().create("number")?.write_scalar(&(number as i64))?;
                dataset.new_attr::<f64>().create("time")?.write_scalar(&(number as f64 / 2.0))?;
            }
        }
    }
    file.close()
}
