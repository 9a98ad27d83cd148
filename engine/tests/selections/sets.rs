//! What dataspaces say of their selections.

use h5glass::{Dataspace, Result};

use crate::model::{Dice, coordinates};

fn offsets(space: &Dataspace) -> Vec<usize> {
    space.runs().unwrap().flatten().map(|offset| offset as usize).collect()
}

#[test]
fn a_selection_agrees_with_its_list_of_elements() -> Result<()> {
    for mut dice in (0..400).map(Dice) {
        let shape = dice.shape();
        let ((space, model), all) = (dice.selection(&shape), coordinates(&shape));
        assert_eq!((space.selection_size(), &offsets(&space)), (model.len(), &model));
        let bytes = space.encode()?;
        assert_eq!(offsets(&Dataspace::decode(&bytes)?), model);
        assert!((0..=bytes.len()).all(|known| Dataspace::encoded_len(&bytes[..known]) <= bytes.len()));
        assert_eq!(Dataspace::encoded_len(&bytes), bytes.len());

        let window = space.select_pattern(&dice.pattern(&shape))?.selection_bounds().unwrap();
        let is_inside =
            |at: &[u64]| (0..at.len()).all(|it| (window.first[it]..=window.last[it]).contains(&at[it]));
        assert_eq!(
            space.intersects(&window.first, &window.last),
            model.iter().any(|&it| is_inside(&all[it]))
        );

        let ((filter, allowed), (target, places)) = (dice.selection(&shape), dice.selection_of(model.len()));
        let partners =
            model.iter().zip(places).filter(|(own, _)| allowed.contains(own)).map(|(_, place)| place);
        assert_eq!(offsets(&space.project(&filter, &target)?), Vec::from_iter(partners));
    }
    Ok(())
}

#[test]
fn what_is_known_of_a_list_follows_its_changes_and_spares_its_clones() -> Result<()> {
    let mut space = Dataspace::try_new((10, 10))?.select_none();
    let facts = |space: &Dataspace| {
        let bounds = space.selection_bounds().unwrap();
        (space.selection_size(), [bounds.first, bounds.last].concat(), space.is_valid())
    };
    space.append_points(&[5, 6])?;
    assert_eq!(facts(&space), (1, vec![5, 6, 5, 6], true));
    space.append_points(&[7, 1, 2, 3])?;
    let earlier = space.clone();
    assert_eq!(offsets(&earlier), [56, 71, 23]);
    assert!(space.append_points(&[1]).is_err());
    space.append_points(&[0, 10])?;
    assert_eq!(
        [facts(&earlier), facts(&space)],
        [(3, vec![2, 1, 7, 6], true), (4, vec![0, 1, 7, 10], false)]
    );
    let mut blocks = space.select_union([(0..2, 0..2), (5..6, 3..9)])?;
    assert_eq!(facts(&blocks), (10, vec![0, 0, 5, 8], true));
    blocks.reselect_pattern(&[h5glass::Pattern::run(1, 2); 2])?;
    assert_eq!(facts(&blocks), (4, vec![1, 1, 2, 2], true));
    assert!(blocks.append_points(&[1, 1]).is_err());
    Ok(())
}
