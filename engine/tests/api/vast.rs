//! Sparse datasets of 2^64 elements or more.

use h5glass::plist::file_access::LibraryVersion;
use h5glass::{Extent, File, Result, Selection};
use ndarray::{Array2, arr2, s};

use crate::assert_fails;

const SIDE: usize = 1 << 40;

#[test]
fn windows_that_are_two_to_the_64_apart_stay_apart() -> Result<()> {
    for low in [LibraryVersion::Earliest, LibraryVersion::V110] {
        for limit in [Some(SIDE), None] {
            let file = File::with_options()
                .with_fapl(|it| it.core_filebacked(false).libver_bounds(low, LibraryVersion::V200))
                .create("vast")?;
            let builder = file.new_dataset::<usize>().chunk((4, 4)).deflate(1);
            let dataset = builder.shape([Extent::new(SIDE, limit); 2]).create("sparse")?;
            let rows = [3, 3 + (1 << 24), 3 + (1 << 28), SIDE - 2];
            for row in rows {
                dataset.write_slice(&arr2(&[[row, 1], [2, 3]]), s![row..row + 2, 7..9])?;
            }
            drop(dataset);
            let bytes = file.to_bytes()?;
            assert!(h5glass::inspect::check_bytes(&bytes)?.problems().is_empty());
            let dataset = File::from_bytes(bytes)?.dataset("sparse")?;
            for row in rows {
                let window: Array2<usize> = dataset.read_slice(s![row..row + 2, 6..9])?;
                assert_eq!(window, arr2(&[[0, row, 1], [0, 2, 3]]));
            }
            assert_eq!((dataset.stored_chunk_count()?, dataset.size()), (14, usize::MAX));
            assert_fails!(dataset.read_raw::<usize>(), "no memory");
            let points = Selection::from(arr2(&[[3, 7], [rows[1], 7]]));
            assert_fails!(dataset.read_slice_1d::<usize, _>(points), "2^64", "points");
        }
    }
    Ok(())
}

#[test]
fn only_chunked_datasets_may_be_so_large() -> Result<()> {
    let file = File::in_memory()?;
    assert_fails!(
        file.new_dataset::<u8>().no_chunk().shape((SIDE, SIDE)).create("dense"),
        "2^64",
        "not chunked"
    );
    assert_fails!(file.new_attr::<u8>().shape((SIDE, SIDE)).create("attribute"), "2^63");
    Ok(())
}
