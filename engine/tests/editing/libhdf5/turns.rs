//! h5glass and libhdf5 take turns at one file, and both agree with the model after each turn.

use std::io::Write;
use std::path::Path;

use super::{output_of, python};
use crate::engine::Session;
use crate::for_sequences;
use crate::model::{Model, View};
use crate::settings::Settings;
use crate::steps::{Choice, Step, Value};

const TURN_LEN: usize = 12;

/// Has libhdf5 look at the file, apply `steps`, and look again.
fn their_turn(path: &Path, low_bound: usize, steps: &[Step]) -> [View; 2] {
    let mut child = python("editing.py").arg(path).arg(low_bound.to_string()).spawn().expect("Python runs");
    child
        .stdin
        .take()
        .expect("a pipe")
        .write_all(&serde_json::to_vec(steps).expect("JSON"))
        .expect("Python reads");
    serde_json::from_str(&output_of(child)).expect("two views")
}

/// libhdf5 refuses a large attribute in a version 1 header. And where messages are shared, its copy of a
/// dataset has too little room for the dataspace, so that a resize overruns its own buffer.
fn within_libhdf5s_means(mut step: Step, settings: Settings) -> Step {
    if settings.shared_messages && matches!(step, Step::Copy { .. }) {
        return Step::Flush;
    }
    if let Step::SetAttributes { values, .. } = &mut step {
        values.retain(|(_, value)| !matches!(value, Value::Numbers(numbers) if numbers.len() > 16_000));
    }
    step
}

#[test]
fn both_take_turns_at_editing() {
    for_sequences(24, 100, |settings, choices| {
        let folder = tempfile::tempdir().unwrap();
        let (path, mut model) = (folder.path().join("edited.h5"), Model::new(folder.path()));
        Session::start(settings.builder().create(&path).unwrap(), &mut model).close().unwrap();
        for round in choices.chunks(2 * TURN_LEN) {
            let (ours, theirs) = round.split_at(round.len().min(TURN_LEN));
            let mut session = Session::new(settings.builder().open_rw(&path).unwrap());
            model.view().assert_same(&session.view().unwrap(), &"libhdf5's turn, seen by h5glass");
            for choice in ours {
                let step = choice.step(&model);
                session.apply(&step).unwrap_or_else(|error| panic!("{step:?}: {error}"));
                model.apply(&step);
            }
            session.close().unwrap();
            // The file has libhdf5's structures too, so this tests the validator as much as the writer.
            let report = h5glass::inspect::check(&path).unwrap();
            assert_eq!(report.error_count(), 0, "{:#?}", report.problems());
            let before = model.view();
            let mut resolve = |choice: &Choice| {
                let step = within_libhdf5s_means(choice.step(&model), settings);
                model.apply(&step);
                step
            };
            let steps: Vec<Step> = theirs.iter().map(&mut resolve).collect();
            let [seen_before, seen_after] = their_turn(&path, settings.low_bound, &steps);
            before.assert_same(&seen_before, &"h5glass's turn, seen by libhdf5");
            model.view().assert_same(&seen_after, &"libhdf5's turn, seen by itself");
        }
        model
            .view()
            .assert_same(&Session::new(settings.builder().open(&path).unwrap()).view().unwrap(), &"the end");
    });
}
