use h5glass::dataset::Layout;
use h5glass::types::VarLenUnicode;
use h5glass::{Conversion, Datatype, Extents, File, H5Type, Result};
use ndarray::{Array2, arr1, arr2, s};

use crate::assert_fails;

#[test]
fn chunks_are_chosen_as_hdf5_metno_does() -> Result<()> {
    let file = File::in_memory()?;
    let new = || file.new_dataset::<f32>();
    assert_eq!(new().shape((10, 20)).create(None)?.layout(), Layout::Contiguous);
    assert_eq!(new().shape((10, 20)).fletcher32().create(None)?.chunk(), Some(vec![10, 20]));
    assert_eq!(new().shape((0.., 1024)).create(None)?.chunk(), Some(vec![16 << 10, 1024]));
    assert_eq!(new().shape((100, 100, 100)).chunk_min_kb(16).create(None)?.chunk(), Some(vec![1, 40, 100]));
    assert_eq!(new().shape((0, 5)).create(None)?.chunk(), Some(vec![1, 1]));
    assert_fails!(new().shape(1..).no_chunk().create(None), "needs chunks");
    assert_fails!(new().shape(4).chunk(5).create(None), "exceed");
    assert_fails!(new().shape(4).deflate(1).shuffle().create(None), "before compression");
    assert_fails!(new().shape(4).add_filter(400, &[]).create(None), "400");
    Ok(())
}

#[test]
fn mismatches_name_the_dataset_and_change_nothing() -> Result<()> {
    let file = File::in_memory()?;
    let grid = arr2(&[[1, 2, 3], [4, 5, 6]]);
    let dataset = file.new_dataset_builder().with_data(&grid).create("g/grid")?;
    assert_fails!(dataset.read_1d::<i32>(), "/g/grid", "ndim mismatch");
    assert_fails!(dataset.read_2d::<VarLenUnicode>(), "/g/grid");
    assert_fails!(dataset.read_slice_1d::<i32, _>((2, ..)), "/g/grid", "axis 0");
    assert_fails!(dataset.as_reader().conversion(Conversion::NoOp).read_2d::<i64>(), "no-op");
    assert_fails!(dataset.write(&Array2::<i32>::zeros((3, 2))), "[3, 2]", "[2, 3]");
    assert_fails!(dataset.write(grid.t()), "shape mismatch");
    assert_fails!(dataset.write_slice(&[7, 8], (0, ..)), "shape mismatch");
    assert_fails!(dataset.resize(6), "/g/grid");
    assert_eq!(dataset.read_2d::<i32>()?, grid);

    let text = Datatype::from_type::<VarLenUnicode>()?;
    assert!(file.new_dataset_builder().with_data_as(&grid, text).create("failed").is_err());
    assert!(!file.link_exists("failed"));
    Ok(())
}

#[test]
fn empty_and_null_shapes_read_as_nothing() -> Result<()> {
    let file = File::in_memory()?;
    let null = file.new_dataset::<u8>().shape(Extents::Null).create("null")?;
    assert!(null.read_raw::<u8>()?.is_empty() && null.read_scalar::<u8>().is_err());
    assert!(null.write_scalar(&1u8).is_err());
    let grid = file.new_dataset::<u8>().shape((3, 4)).create("grid")?;
    assert_eq!(grid.read_slice_2d::<u8, _>(s![1..1, ..])?.dim(), (0, 4));
    let huge = file.new_dataset::<u64>().shape((1 << 30, 1 << 29)).chunk((1, 8)).create("huge")?;
    assert_fails!(huge.read_raw::<u64>(), "Limits::memory");
    Ok(())
}

#[test]
fn a_failed_read_leaves_valid_values_in_the_buffer() -> Result<()> {
    #[derive(Clone, Copy, Debug, PartialEq, H5Type)]
    #[repr(u8)]
    enum Level {
        Low = 1,
        High = 2,
    }
    let file = File::in_memory()?;
    let levels = file.new_dataset::<Level>().shape(3).create("levels")?;
    levels.write_slice(&[Level::Low], 0..1)?;
    let mut buffer = [Level::High; 3];
    assert!(levels.read_into_raw(&mut buffer).is_err());
    assert_eq!(buffer, [Level::High; 3]);
    assert_eq!(levels.read_slice_into(0..1, &mut buffer)?, 1);
    assert_eq!(buffer[0], Level::Low);
    Ok(())
}

#[test]
fn a_committed_type_is_shared_in_its_file_and_copied_to_others() -> Result<()> {
    let (file, other) = (File::in_memory()?, File::in_memory()?);
    let datatype = Datatype::from_type::<[u16; 2]>()?;
    file.commit_datatype("pair", &datatype)?;
    assert_fails!(file.commit_datatype("again", &datatype), "committed already");
    let shared = file.new_dataset_builder().empty_as(&datatype).create("shared")?;
    assert_eq!(shared.dtype()?.as_location()?.name(), "/pair");
    assert!(!other.new_dataset_builder().empty_as(&datatype).create("copied")?.dtype()?.is_committed());

    let nameless = file.commit_datatype_anonymous(&Datatype::from_type::<f32>()?)?;
    file.new_attr_builder().empty_as(&nameless).create("typed")?;
    drop(nameless);
    assert!(File::from_bytes(file.to_bytes()?)?.attr("typed")?.dtype()?.is_committed());
    Ok(())
}

#[test]
fn threads_share_one_dataset() -> Result<()> {
    let file = File::in_memory()?;
    let dataset = file.new_dataset::<usize>().shape((4, 100)).chunk((2, 7)).deflate(1).create("rows")?;
    std::thread::scope(|scope| {
        for row in 0..4 {
            let dataset = &dataset;
            scope.spawn(move || dataset.write_slice(&[row; 100], (row, ..)).unwrap());
        }
    });
    assert_eq!(dataset.read_slice_1d::<usize, _>((.., 99))?, arr1(&[0, 1, 2, 3]));
    Ok(())
}
