//! Lists of indices, members and batches.

use h5glass::{Batch, File, H5Type, Result};
use ndarray::{Array2, Axis, s};

#[test]
fn long_rows_can_repeat_and_lie_apart() -> Result<()> {
    let folder = tempfile::tempdir()?;
    let file = File::create(folder.path().join("rows.h5"))?;
    let grid = Array2::from_shape_fn((70_001, 3), |(row, column)| (row * 3 + column) as i32);
    let wide = file.new_dataset_builder().with_data(grid.t()).create("wide")?;
    let rows: Array2<f64> = wide.as_reader().read_along(Axis(0), &[2, 0, 0, 2])?;
    assert_eq!(rows, grid.t().select(Axis(0), &[2, 0, 0, 2]).mapv(f64::from));
    let tall = file
        .new_dataset_builder()
        .with_data(grid.slice(s![..;-1, ..]))
        .chunk((999, 2))
        .deflate(1)
        .create("tall")?;
    let columns: Array2<i32> = tall.as_reader().read_along(Axis(1), &[2, 0, 2])?;
    assert_eq!(columns, grid.slice(s![..;-1, ..]).select(Axis(1), &[2, 0, 2]));
    assert!(tall.as_reader().read_along::<i32, ndarray::Ix2>(Axis(1), &[3]).is_err());
    Ok(())
}

#[derive(Clone, Copy, Debug, PartialEq, H5Type)]
#[repr(C)]
struct Pair<A: H5Type, B: H5Type> {
    first: A,
    second: B,
}

#[derive(Clone, Copy, H5Type)]
#[repr(C)]
struct Single<B: H5Type> {
    second: B,
}

#[test]
fn members_that_are_not_stored_keep_their_values() -> Result<()> {
    let file = File::in_memory()?;
    let stored = [1_u8, 2].map(|second| Single { second: Single { second } });
    let dataset = file.new_dataset_builder().with_data(&stored).create("nested")?;
    let with = |second: f32| Pair { first: true, second: Pair { first: 7_u16, second } };
    let mut buffer = ndarray::arr1(&[with(0.0); 3]);
    dataset.as_reader().read_members_into(.., buffer.slice_mut(s![..;-2]))?;
    assert_eq!(buffer.to_vec(), [2.0, 0.0, 1.0].map(with));
    Ok(())
}

#[test]
fn a_batch_with_a_mistake_writes_nothing() -> Result<()> {
    let file = File::in_memory()?;
    let [x, y] = ["x", "y"].map(|name| file.new_dataset_builder().with_data(&[1, 2]).create(name).unwrap());
    let error = Batch::new().write(&x, &[3, 4], ..).write(&y, &[5], ..).run().unwrap_err().to_string();
    assert!(error.contains("/y") && error.contains("shape mismatch"), "{error}");
    let mut seen = [0; 2];
    Batch::new().write(&y, &[5], 1..).read(&y, .., &mut seen).run()?;
    assert_eq!((x.read_raw::<i32>()?, seen), (vec![1, 2], [1, 5]));
    Ok(())
}
