use h5glass::{Dataspace, Extents, Hyperslab, Result, Selection, SliceOrIndex};
use ndarray::{Array, arr2, s};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::assert_fails;

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(5), failure_persistence: None, ..Default::default() })]

    #[test]
    fn slices_have_the_shapes_that_ndarray_gives(start in 0..=9usize, end in 0..=9usize, step in 1..5isize, row in 0..3usize) {
        let slice = s![row, start..end;step, ..];
        let expected = Array::<u8, _>::zeros((3, 9, 2)).slice(slice).shape().to_vec();
        prop_assert_eq!(Selection::try_new(slice)?.out_shape([3, 9, 2])?, expected);
    }

    #[test]
    fn decoding_damaged_bytes_never_panics(at in 0..100usize, byte: u8) {
        let mut bytes = Dataspace::try_new((9, 4..))?.select((1..7, 2))?.encode()?;
        let at = at % bytes.len();
        bytes[at] = byte;
        if let Ok(space) = Dataspace::decode(&bytes) {
            prop_assert!(!space.is_valid() || space.selection_size() <= space.size());
        }
    }
}

#[test]
fn selections_outside_the_shape_name_the_axis() -> Result<()> {
    let space = Dataspace::try_new((3, 4))?;
    assert_fails!(space.select((3, ..)), "index 3", "axis 0 with size 3");
    assert_fails!(space.select((.., 2..5)), "2..5", "axis 1 with size 4");
    assert_fails!(space.select(arr2(&[[0, 0], [1, 4]])), "index 4", "axis 1");
    assert_fails!(space.select(1..), "1 axes", "[3, 4]");
    let huge = SliceOrIndex::SliceCount { start: 1, step: usize::MAX, count: 3, block: 1 };
    assert_fails!(space.select((huge, ..)), "out of bounds");
    let overlapping = Hyperslab::new((.., ..)).set_block(1, 2)?;
    assert_fails!(space.select(overlapping), "overlap");
    assert_fails!(Selection::try_new(s![-1..]), "non-negative");
    Ok(())
}

#[test]
fn a_dataspace_gives_back_its_selection() -> Result<()> {
    let space = Dataspace::try_new((10, 20..))?;
    let blocks = Hyperslab::try_new(s![1..9;4, 3..4])?.set_block(0, 2)?;
    for selection in [Selection::All, (2..5, 0..7).into(), blocks.into(), arr2(&[[9, 1], [0, 0]]).into()] {
        let decoded = Dataspace::decode(space.select(&selection)?.encode()?)?;
        assert_eq!(decoded.extents()?, Extents::new((10, 20..)));
        assert_eq!(decoded.selection_size(), selection.out_shape([10, 20])?.iter().product::<usize>());
        assert_eq!(space.select(&selection)?.get_selection()?, selection);
    }
    assert_eq!(Dataspace::decode(Dataspace::try_new(Extents::Null)?.encode()?)?.size(), 0);
    assert_fails!(Dataspace::try_new((5, Some(4))), "exceeds its maximum");
    assert_fails!(Dataspace::try_new(vec![1; 33]), "32 axes");
    Ok(())
}
