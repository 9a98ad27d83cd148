//! h5glass and libhdf5 take turns at one file, and both agree with the model after each turn.

use std::io::Write;
use std::path::Path;
use std::process::{Command, Stdio};

use crate::engine::Session;
use crate::for_sequences;
use crate::model::{Model, View};
use crate::steps::{Choice, Step, Value};

const TURN_LEN: usize = 12;

/// Has libhdf5 look at the file, apply `steps`, and look again.
fn their_turn(path: &Path, low_bound: usize, steps: &[Step]) -> [View; 2] {
    let python = std::env::var_os("H5GLASS_PYTHON").expect("H5GLASS_PYTHON names a Python with h5py");
    let mut command = Command::new(python);
    command
        .arg(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/scripts/editing.py"))
        .arg(path)
        .arg(low_bound.to_string());
    let mut child = command
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .expect("Python runs");
    child
        .stdin
        .take()
        .expect("a pipe")
        .write_all(&serde_json::to_vec(steps).expect("JSON"))
        .expect("Python reads");
    let output = child.wait_with_output().expect("Python ends");
    if !output.status.success()
        && let Some(folder) = std::env::var_os("H5GLASS_TEST_KEEP")
    {
        std::fs::copy(path, Path::new(&folder).join("failed.h5")).expect("a copy");
    }
    assert!(
        output.status.success(),
        "libhdf5: {}: {}",
        output.status,
        String::from_utf8_lossy(&output.stderr)
    );
    serde_json::from_slice(&output.stdout).expect("two views")
}

/// libhdf5 refuses a large attribute in a version 1 header.
fn within_libhdf5s_means(mut step: Step) -> Step {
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
            let before = model.view();
            let mut resolve = |choice: &Choice| {
                let step = within_libhdf5s_means(choice.step(&model));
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
