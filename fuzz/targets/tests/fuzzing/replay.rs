use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use h5glass::Result;
use h5glass_fuzz_targets::{FILTERS, TARGETS, decodes, seeds};

#[test]
fn inputs_that_once_failed_pass() -> Result<()> {
    let mut count = 0;
    for folder in fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("failed"))? {
        let folder = folder?;
        let (_, target) = TARGETS.iter().find(|(name, _)| folder.file_name() == *name).unwrap();
        for input in fs::read_dir(folder.path())? {
            let path = input?.path();
            println!("{}", path.display());
            target(&fs::read(path)?);
            count += 1;
        }
    }
    assert!(count > 0);
    Ok(())
}

#[test]
fn each_target_has_seeds_and_passes_them() -> Result<()> {
    for (name, target) in TARGETS {
        let inputs = (0..12).map(|seed| seeds(name, seed)).collect::<Result<Vec<_>>>()?.concat();
        assert!(!inputs.is_empty(), "{name}");
        inputs.iter().for_each(|input| target(input));
    }
    Ok(())
}

#[test]
fn the_filter_target_decodes_with_each_filter_that_the_generator_uses() -> Result<()> {
    const NOT_GENERATED: [u16; 3] = [305, 32020, 32026];
    let mut missing: BTreeSet<_> = FILTERS.into_iter().filter(|id| !NOT_GENERATED.contains(id)).collect();
    for seed in 0..1000 {
        seeds("filter", seed)?
            .iter()
            .filter_map(|input| decodes(input))
            .for_each(|id| _ = missing.remove(&id));
        if missing.is_empty() {
            return Ok(());
        }
    }
    panic!("{missing:?}");
}
