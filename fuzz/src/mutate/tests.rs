use std::collections::HashSet;

use h5glass::inspect::{self, Code, Kind};

use super::{Operation, mutate};
use crate::{fix_checksums, fix_checksums_at, generate};

fn samples() -> impl Iterator<Item = Vec<u8>> {
    (0..30).map(|seed| generate(seed).unwrap()).filter(|file| file.len() < 16 << 10)
}

#[test]
fn mutants_differ_are_repeatable_and_get_past_the_checksums() {
    let (mut operations, mut kinds, mut present) = (HashSet::new(), HashSet::new(), HashSet::new());
    let (mut count, mut unsealed, mut noticed) = (0, 0, 0);
    for file in samples() {
        present.extend(inspect::map_bytes(&file).unwrap().regions().iter().map(|region| region.kind()));
        for _ in 0..30 {
            let (mut mutant, mut again) = (file.clone(), file.clone());
            let changes = mutate(&mut mutant, count).unwrap();
            assert!(mutate(&mut again, count).unwrap() == changes && again == mutant && mutant != file);
            operations.extend(changes.iter().map(|change| change.operation));
            kinds.extend(changes.iter().map(|change| change.kind));
            let report = inspect::check_bytes(&mutant).unwrap();
            unsealed += u64::from(report.problems().iter().any(|problem| problem.code == Code::BadChecksum));
            noticed += u64::from(report.error_count() > 0);
            count += 1;
        }
    }
    assert_eq!(operations, [Operation::Field, Operation::Retarget, Operation::Splice].into());
    present.retain(|kind| kind.is_metadata() || *kind == Kind::Chunk);
    assert!(10 * present.intersection(&kinds).count() >= 8 * present.len(), "{kinds:?} of {present:?}");
    // Structures that a change has made overlap cannot always be sealed both.
    assert!(unsealed * 100 < count && noticed * 4 > count, "{unsealed} and {noticed} of {count}");
}

#[test]
fn mutants_of_mutants_stay_files() {
    for (start, mut file) in (0..).step_by(1000).zip(samples().take(4)) {
        for seed in start..start + 100 {
            mutate(&mut file, seed).unwrap();
            inspect::check_bytes(&file).unwrap();
        }
    }
}

#[test]
fn repair_restores_every_checksum_and_touches_nothing_else() {
    let (folder, mut algorithms) = (tempfile::tempdir().unwrap(), HashSet::new());
    let path = folder.path().join("broken.h5");
    for file in samples() {
        let (map, mut broken) = (inspect::map_bytes(&file).unwrap(), file.clone());
        assert_eq!(fix_checksums(&mut broken).unwrap(), 0);
        for checksum in map.checksums() {
            broken[checksum.offset() as usize] ^= 0x55;
            algorithms.insert(checksum.algorithm());
        }
        std::fs::write(&path, &broken).unwrap();
        assert_eq!(fix_checksums(&mut broken).unwrap(), map.checksums().count());
        assert_eq!(fix_checksums_at(&path).unwrap(), map.checksums().count());
        assert!(broken == file && std::fs::read(&path).unwrap() == file);
    }
    assert_eq!(algorithms.len(), inspect::Algorithm::ALL.len());
}

#[test]
fn any_input_is_taken() {
    let file = generate(1).unwrap();
    for len in 0..200 {
        let mut cut = file[..len].to_vec();
        assert_eq!(mutate(&mut cut, len as u64).is_ok(), cut != file[..len]);
        assert!(crate::libfuzzer_mutator(&mut cut, len, len / 2, len as u32, |_, size, _| size) <= len / 2);
    }
}
