//! Random sequences of edits, checked against a model: as they run, after crashes, and beside libhdf5.
//!
//! `H5GLASS_TEST_SCALE` multiplies the number of sequences, and `H5GLASS_TEST_SEED` picks other ones.

mod crashes;
mod damage;
mod disk;
mod engine;
#[cfg(unix)]
mod forks;
mod full_disk;
mod growth;
#[cfg(feature = "libhdf5-tests")]
mod libhdf5;
mod model;
mod ownership;
#[allow(clippy::unwrap_used)]
mod planted;
mod settings;
mod sharing;
#[allow(clippy::unwrap_used)]
mod soundness;
mod space;
mod steps;
mod unknown;
mod unmarked;

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed, TestRunner};

use crate::engine::Session;
use crate::model::Model;
use crate::settings::Settings;
use crate::steps::{Choice, Step};

fn variable(name: &str, default: u64) -> u64 {
    std::env::var(name).map_or(default, |value| value.parse().expect("a number"))
}

/// Runs `test` on `cases` random settings, each with up to `len` random choices of a step.
fn for_sequences(cases: u64, len: usize, test: impl Fn(Settings, &[Choice])) {
    let config = Config {
        cases: (cases * variable("H5GLASS_TEST_SCALE", 1)) as u32,
        rng_seed: RngSeed::Fixed(variable("H5GLASS_TEST_SEED", 1)),
        failure_persistence: None,
        max_shrink_time: variable("H5GLASS_TEST_SHRINK_MS", 20_000) as u32,
        ..Config::default()
    };
    let strategy =
        (settings::any_settings(), prop::collection::vec(any::<u64>().prop_map(Choice).no_shrink(), 1..len));
    let outcome = TestRunner::new(config).run(&strategy, |(settings, choices)| {
        test(settings, &choices);
        Ok(())
    });
    outcome.unwrap_or_else(|failure| panic!("{failure}"));
}

#[test]
fn the_file_follows_the_model() {
    for_sequences(60, 60, |settings, choices| {
        let folder = tempfile::tempdir().unwrap();
        let (path, mut model) = (folder.path().join("edited.h5"), Model::new(folder.path()));
        let mut session = Session::start(settings.builder().create(&path).unwrap(), &mut model);
        for (number, choice) in choices.iter().enumerate() {
            let step = choice.step(&model);
            session.apply(&step).unwrap_or_else(|error| panic!("{step:?}: {error}"));
            model.apply(&step);
            if let Step::Reopen = step {
                session.close().unwrap();
                soundness::assert_valid(&std::fs::read(&path).unwrap(), &step);
                session = Session::new(settings.builder().open_rw(&path).unwrap());
            }
            if number % 8 == 0 {
                model.view().assert_same(&session.view().unwrap(), &step);
            }
        }
        session.close().unwrap();
        soundness::assert_valid(&std::fs::read(&path).unwrap(), &"the end");
        model
            .view()
            .assert_same(&Session::new(settings.builder().open(&path).unwrap()).view().unwrap(), &"the end");
    });
}
