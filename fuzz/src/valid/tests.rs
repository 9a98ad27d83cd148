use std::collections::HashSet;

use h5glass::values::Value;
use h5glass::{File, Result, inspect};

use super::{Aspect, mutate_valid};
use crate::{generate, mutate};

#[test]
fn generations_of_mutants_are_valid_and_repeatable() {
    let mut seen = HashSet::new();
    for start in 0..40 {
        let mut file = generate(start).unwrap();
        for seed in start * 100..start * 100 + 8 {
            let (mutant, variation) = mutate_valid(&file, seed).unwrap();
            assert!(mutant != file && mutate_valid(&file, seed).unwrap().0 == mutant, "{seed}: {variation}");
            let report = inspect::check_bytes(&mutant).unwrap();
            assert_eq!(report.error_count(), 0, "{seed}: {variation}: {:?}", report.problems());
            seen.insert((variation.aspect, variation.attribute.is_some()));
            file = mutant;
        }
    }
    assert_eq!(seen.len(), 9, "{seen:?}");
}

#[test]
fn only_what_is_named_changes_and_links_and_references_follow() -> Result<()> {
    let file = File::in_memory()?;
    let grid =
        file.new_dataset_builder().with_data(&ndarray::arr2(&[[1, 2, 3], [4, 5, 6]])).create("a/grid")?;
    grid.set_attr_str("units", "m")?;
    file.link_hard("a/grid", "again")?;
    file.set_attr("points", &[file.reference::<h5glass::ObjectReference1>("a/grid")?])?;
    let (original, mut checked) = (file.to_bytes()?, 0);
    for seed in 0..150 {
        let (mutant, variation) = mutate_valid(&original, seed)?;
        if variation.attribute.is_some() || matches!(variation.aspect, Aspect::Removed) {
            continue;
        }
        let mutant = File::from_bytes(mutant)?;
        let new = mutant.dataset("a/grid")?;
        assert_eq!(
            (mutant.dataset("again")?.token(), &*new.attr("units")?.read_string()?),
            (new.token(), "m")
        );
        let points = mutant.attr("points")?.read_values(..)?;
        assert!(matches!(points.get(0), Some(Value::Reference(Some(it))) if it.token() == new.token()));
        let changed = (new.space()?.extents()? != grid.space()?.extents()?, new.dtype()? != grid.dtype()?);
        assert_eq!(changed, (variation.aspect == Aspect::Shape, variation.aspect == Aspect::Type), "{seed}");
        checked += 1;
    }
    assert!(checked > 30);
    Ok(())
}

#[test]
fn the_clock_does_not_show() -> Result<()> {
    for is_new in [false, true] {
        let bytes = std::sync::Arc::new(h5glass::vfd::Core::new());
        let mut options = File::with_options();
        options.fapl().custom_driver(bytes.clone());
        if is_new {
            options.fapl().libver_latest()
        } else {
            options.fapl().libver_earliest()
        };
        let file = options.create("")?;
        let dataset = file.new_dataset_builder().obj_track_times(true).with_data(&[1]).create("timed")?;
        assert_ne!(dataset.loc_info()?.ctime, 0);
        for seed in 0..20 {
            let mutant = File::from_bytes(mutate_valid(&file.to_bytes()?, seed)?.0)?;
            assert!(mutant.loc_info_by_name("timed").ok().is_none_or(|info| info.ctime == 0));
        }
    }
    Ok(())
}

#[test]
fn damage_is_an_error_at_worst() {
    let refused = (0..300).filter(|&seed| {
        let mut file = generate(seed % 50).unwrap();
        mutate(&mut file, seed).unwrap();
        mutate_valid(&file, seed).is_err()
    });
    assert!((10..250).contains(&refused.count()));
    assert!(mutate_valid(b"no HDF5", 0).is_err());
}
