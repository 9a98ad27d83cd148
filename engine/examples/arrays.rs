//! Writes a compressed array with attributes, and reads part of it back.

use h5glass::{File, Result};
use ndarray::{Array2, s};

fn main() -> Result<()> {
    let path = std::env::temp_dir().join("h5glass-arrays.h5");
    let field = Array2::from_shape_fn((400, 600), |(y, x)| 280.0 + (x as f32 / 50.0).sin() * y as f32 / 40.0);

    let file = File::create(&path)?;
    let builder = file.new_dataset_builder().with_data(&field).chunk((100, 200)).shuffle().deflate(4);
    let dataset = builder.create("surface/temperature")?;
    dataset.set_attr_str("units", "K")?;
    dataset.set_attr("spacing", &[0.25, 0.25])?;
    drop(dataset);
    file.close()?;

    let dataset = File::open(&path)?.dataset("surface/temperature")?;
    let coarse = dataset.read_slice_2d::<f64, _>(s![..;200, ..;200])?;
    println!("{:?} values in {} bytes", dataset.shape(), dataset.storage_size());
    println!("every 200th, in {}:\n{coarse:.1}", dataset.attr("units")?.read_string()?);
    Ok(())
}
