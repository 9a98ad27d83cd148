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
