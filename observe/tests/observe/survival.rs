//! What the trace of a program that has not ended says, and of one whose calls fail.

use std::path::Path;
use std::sync::Barrier;
use std::time::{Duration, Instant};

use h5glass_observe::{Fault, Phase, Probe, Recorder, Report, Trace};
use h5glass_vfd::{Comm, Threads};

use crate::{count, summary, traced};

fn faults(dir: impl AsRef<Path>) -> Vec<Fault> {
    Report::new(&Trace::load(dir).unwrap()).findings.iter().map(|finding| finding.fault).collect()
}

#[test]
fn each_flush_writes_the_trace() {
    let dir = tempfile::tempdir().unwrap();
    let file = traced(&dir).create(dir.path().join("a.h5")).unwrap();
    for flushes in 1..=3 {
        file.flush().unwrap();
        let summary = summary(&dir);
        assert_eq!((count(&summary.calls, "flush"), summary.is_incomplete), (flushes, true));
        assert_eq!(
            (summary.positions[0].call.as_deref(), summary.positions[0].after.as_deref()),
            (None, Some("flush"))
        );
    }
    file.close().unwrap();
    assert!(!summary(&dir).is_incomplete && summary(&dir).positions.is_empty());
}

#[test]
fn a_call_that_hangs_is_written_without_any_flush() {
    let dir = tempfile::tempdir().unwrap();
    let probe = Probe::new(Some(&Recorder::new(&dir)), "a.h5");
    probe.opened(96, b"/field");
    let _hung = (probe.call("write", Some(96)), probe.phase(Phase::Wait, None));
    let started = Instant::now();
    while !faults(&dir).contains(&Fault::Stuck) {
        assert!(started.elapsed() < Duration::from_secs(120), "the trace was never written");
        std::thread::sleep(Duration::from_millis(100));
    }
    let trace = Trace::load(&dir).unwrap();
    let report = Report::new(&trace);
    let position = &report.summary.positions[0];
    assert_eq!(
        (position.call.as_deref(), position.object.as_deref(), position.is_waiting),
        (Some("write"), Some("/field"), true)
    );
    assert!(report.to_string().starts_with("This trace is incomplete"));
}

#[test]
fn a_marker_of_another_process_makes_a_trace_incomplete() {
    let dir = tempfile::tempdir().unwrap();
    traced(&dir).create(dir.path().join("a.h5")).unwrap().close().unwrap();
    assert!(Trace::load(&dir).unwrap().is_complete());
    std::fs::write(dir.path().join(format!("running-0.{}", std::process::id() + 1)), "").unwrap();
    assert!(!Trace::load(&dir).unwrap().is_complete());
}

#[test]
fn looking_for_a_missing_name_is_a_failure_only_if_nothing_follows() {
    let dir = tempfile::tempdir().unwrap();
    let file = traced(&dir).create(dir.path().join("a.h5")).unwrap();
    file.dataset("a").unwrap_err();
    Recorder::new(&dir).flush();
    assert_eq!(faults(&dir), [Fault::FailedCall]);
    let dataset = file.new_dataset::<u8>().shape(4).create("a").unwrap();
    Recorder::new(&dir).flush();
    assert_eq!(faults(&dir), []);
    dataset.write_slice(&[1_u8], 9..10).unwrap_err();
    dataset.write(&[1_u8; 4]).unwrap();
    drop((dataset, file));
    assert_eq!(faults(&dir), [Fault::FailedCall]);
}

#[test]
fn a_call_that_times_out_is_the_first_finding_and_no_imbalance() {
    let (dir, done) = (tempfile::tempdir().unwrap(), Barrier::new(2));
    let as_rank = |comm: Threads| {
        let mut options = traced(&dir);
        options.fapl().communicator(comm.clone()).rank_timeout(Duration::from_secs(3));
        let file = options.create(dir.path().join("a.h5")).unwrap();
        let field = file.new_dataset::<u8>().shape(8 << 20).create("field").unwrap();
        if comm.rank() == 0 {
            field.write(&vec![1_u8; 8 << 20]).unwrap();
            file.create_group("alone").unwrap_err();
        }
        done.wait();
    };
    std::thread::scope(|scope| {
        Threads::group(2).into_iter().for_each(|comm| _ = scope.spawn(|| as_rank(comm)))
    });
    let findings = Report::new(&Trace::load(&dir).unwrap()).findings;
    assert_eq!((findings[0].fault, findings[0].rank), (Fault::FailedCall, Some(0)));
    assert!(
        findings[0].evidence.starts_with("create_group failed") && findings[0].evidence.contains("rank 1"),
        "{findings:#?}"
    );
    assert!(findings.iter().all(|it| !matches!(it.fault, Fault::UnequalBytes | Fault::Straggler)));
}
