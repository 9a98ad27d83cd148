//! The code of `docs/recipes.md`. It writes into the current folder.

use h5glass::file::{AttrCreationOrder, LinkCreationOrder};
use h5glass::{File, OpenMode, Result};
use ndarray::{Array2, s};

fn for_netcdf() -> Result<()> {
    let (links, attributes) = (LinkCreationOrder::Indexed, AttrCreationOrder::Indexed);
    let file = File::with_options()
        .with_fcpl(|list| list.link_creation_order(links).attr_creation_order(attributes))
        .create("series.nc")?;
    let variable = || file.new_dataset::<f64>().attr_creation_order(attributes);
    let time = variable().shape(0..).chunk(512).create("time")?;
    let depth = variable().shape(3).create("depth")?;
    let heat = variable().shape((0.., 3)).chunk((512, 3)).create("heat")?;
    for (axis, (scale, name)) in [(&time, "time"), (&depth, "depth")].into_iter().enumerate() {
        scale.make_scale(name)?;
        heat.attach_scale(axis, scale)?;
    }
    heat.set_attr_str("units", "K")?;
    depth.write(&[0.0, 10.0, 20.0])?;
    time.append(&[0.0])?;
    heat.append(&[290.0, 285.0, 280.0])?;
    file.close()
}

fn live_frames() -> Result<()> {
    let file = File::with_options().with_fapl(|list| list.libver_v110()).create("live.h5")?;
    let builder = file.new_dataset::<u16>().shape((0.., 64, 64)).chunk((1, 64, 64));
    let frames = builder.shuffle().deflate(4).create("frames")?;
    file.start_swmr()?;
    for number in 0..10 {
        frames.append(&Array2::<u16>::from_elem((64, 64), number))?;
        file.flush()?;
    }
    file.close()
}

fn last_frame() -> Result<()> {
    let frames = File::open_as("live.h5", OpenMode::ReadSWMR)?.dataset("frames")?;
    frames.refresh()?;
    let last: Array2<f32> = frames.read_slice_2d(s![frames.shape()[0] - 1, .., ..])?;
    println!("{}", last[[0, 0]]);
    Ok(())
}

fn without_a_disk() -> Result<()> {
    let file = File::in_memory()?;
    file.new_dataset_builder().with_data(&[1, 2, 3]).create("group/numbers")?;
    let bytes = file.to_bytes()?;
    println!("{:?}", File::from_bytes(bytes)?.dataset("group/numbers")?.read_raw::<i64>()?);
    Ok(())
}

fn main() -> Result<()> {
    for_netcdf()?;
    live_frames()?;
    last_frame()?;
    without_a_disk()
}
