//! The mmap driver.

use h5glass::{File, OpenMode, Selection};
use ndarray::{Array2, arr2, s};

#[test]
fn reads_what_the_plain_driver_does_and_never_writes() -> h5glass::Result<()> {
    let folder = tempfile::tempdir()?;
    let (path, grid) =
        (folder.path().join("grid.h5"), Array2::from_shape_fn((70, 50), |(y, x)| (y * 50 + x) as i32));
    let file = File::with_options().with_fcpl(|list| list.userblock(512)).create(&path)?;
    let builder = || file.new_dataset_builder().with_data(&grid);
    for (name, builder) in
        [("plain", builder()), ("chunked", builder().chunk((8, 7))), ("packed", builder().deflate(1))]
    {
        builder.create(name)?;
    }
    file.close()?;

    let mut builder = File::with_options();
    // SAFETY: only this test has the file.
    unsafe { builder.fapl().mmap() };
    for dataset in builder.open(&path)?.datasets()? {
        assert_eq!(dataset.read_2d::<i32>()?, grid);
        assert_eq!(dataset.read_slice_1d::<f64, _>(s![.., 49])?, grid.column(49).mapv(f64::from));
        assert_eq!(dataset.read_slice_2d::<i32, _>(s![3..;9, 1..;4])?, grid.slice(s![3..;9, 1..;4]));
        let corners = Selection::Points(arr2(&[[69, 49], [0, 0]]));
        assert_eq!(dataset.read_slice_1d::<i32, _>(corners)?.to_vec(), [3499, 0]);
    }
    for mode in [OpenMode::ReadWrite, OpenMode::Create, OpenMode::ReadSWMR] {
        assert!(builder.open_as(&path, mode).unwrap_err().to_string().contains("mmap"));
    }
    assert_eq!(File::open(&path)?.len(), 3);
    Ok(())
}
