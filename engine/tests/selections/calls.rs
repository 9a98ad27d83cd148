//! Lists of indices, members and batches.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use h5glass::filters::{Codec, Decoded, Encoded};
use h5glass::types::TypeDescriptor;
use h5glass::{Batch, Datatype, File, H5Type, Result};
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

#[test]
fn an_untyped_read_leaves_the_bytes_between_members() -> Result<()> {
    let file = File::in_memory()?;
    let stored = Array2::from_elem((2, 1), Pair { first: 1_u32, second: 2_u32 });
    file.new_dataset_builder().with_data(&stored).create("column")?;
    let mapped = |builder: h5glass::DatasetBuilderEmptyShape, at: usize| {
        builder.virtual_map(".", "column", (2, 1), .., (2, 2), (.., at..at + 1))
    };
    let joined = (0..2).fold(file.new_dataset::<Pair<u32, u64>>().shape((2, 2)), mapped).create("joined")?;
    let TypeDescriptor::Compound(mut second) = Pair::<u32, u32>::type_descriptor() else { unreachable!() };
    second.fields.remove(0);
    second.fields[0].index = 0;
    let (second, mut buffer) =
        (Datatype::from_descriptor(&TypeDescriptor::Compound(second))?, [[9_u32; 2]; 4]);
    // SAFETY: the buffer has four elements of that size.
    unsafe { joined.as_reader().read_untyped(&second, buffer.as_mut_ptr().cast(), None, None)? };
    assert_eq!(buffer, [[9, 2]; 4]);
    Ok(())
}

/// A filter that changes nothing, and counts the chunks that it decodes.
struct Counting(Arc<AtomicUsize>);

impl Codec for Counting {
    fn id(&self) -> u16 {
        400
    }

    fn name(&self) -> &str {
        "counting"
    }

    fn decode(&self, _: &[u32], input: &[u8], _: usize, _: &mut Vec<u8>) -> Result<Decoded> {
        self.0.fetch_add(1, Relaxed);
        Ok(Decoded::Input(input.len()))
    }

    fn encode(&self, _: &[u32], _: &[u8], _: &mut Vec<u8>) -> Result<Encoded> {
        Ok(Encoded::InputThenOutput)
    }
}

#[test]
fn shuffled_indices_decode_each_chunk_once() -> Result<()> {
    let (folder, decoded) = (tempfile::tempdir()?, Arc::<AtomicUsize>::default());
    let file = File::with_options()
        .with_fapl(|list| list.codec(Arc::new(Counting(decoded.clone()))).chunk_cache(1, 0, 0.0))
        .create(folder.path().join("counted.h5"))?;
    let grid = Array2::from_shape_fn((400, 400), |(row, column)| (row * 400 + column) as i32);
    let dataset =
        file.new_dataset_builder().with_data(&grid).chunk((50, 100)).add_filter(400, &[]).create("grid")?;
    let shuffled = Vec::from_iter((0..500).map(|number| number * 79 % 400));
    for axis in [Axis(0), Axis(1)] {
        decoded.store(0, Relaxed);
        let taken: Array2<i32> = dataset.as_reader().read_along(axis, &shuffled)?;
        assert_eq!((taken, decoded.load(Relaxed)), (grid.select(axis, &shuffled), 32));
    }
    Ok(())
}
