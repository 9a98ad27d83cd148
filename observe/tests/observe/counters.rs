//! Traces that have only totals.

use std::path::Path;

use h5glass::dataset::{DatasetTransfer, MpioTransferMode};
use h5glass::{FileBuilder, Result};
use h5glass_observe::analysis::{Summary, Usage};
use h5glass_observe::{Fault, Recorder, Report, TRACE_FILE, Trace};
use h5glass_vfd::{Comm, Threads};
use ndarray::s;

use crate::{summary, traced};

fn program(options: &FileBuilder, path: &Path, (rank, ranks): (usize, usize), steps: usize) -> Result<()> {
    let (file, together) =
        (options.create(path)?, DatasetTransfer::build().mpio(MpioTransferMode::Collective).finish()?);
    let packed =
        file.new_dataset::<f32>().shape([ranks, 100]).chunk([ranks, 50]).deflate(4).create("packed")?;
    packed.as_writer().transfer(&together).write_slice(&[1.5_f32; 100], s![rank, ..])?;
    file.new_dataset::<u8>().shape([steps, ranks, 64]).create("series")?;
    for step in 0..steps {
        file.dataset("series")?.write_slice(&[1_u8; 64], s![step, rank, ..])?;
        packed.read_slice_1d::<f32, _>(s![rank, ..])?;
    }
    drop(packed);
    file.close()
}

fn run(ranks: usize, steps: usize, only_counts: bool) -> (Summary, u64) {
    let dir = tempfile::tempdir().unwrap();
    let (_recorder, path) = (only_counts.then(|| Recorder::counting(&dir)), &dir.path().join("a.h5"));
    std::thread::scope(|scope| {
        for comm in Threads::group(ranks) {
            let (rank, mut options) = (comm.rank(), traced(&dir));
            // A time that changes would be written too.
            options.fcpl().obj_track_times(false);
            if ranks > 1 {
                options.fapl().communicator(comm);
            }
            scope.spawn(move || program(&options, path, (rank, ranks), steps).unwrap());
        }
    });
    (summary(&dir), std::fs::metadata(dir.path().join(TRACE_FILE)).unwrap().len())
}

fn counts(it: &Usage) -> [u64; 14] {
    [
        it.calls,
        it.user_bytes_read,
        it.user_bytes_written,
        it.read.requests,
        it.read.bytes,
        it.written.requests,
        it.written.bytes,
        it.asked_read.requests,
        it.asked_written.bytes,
        it.collective_calls,
        it.independent_calls,
        it.sequential_requests,
        it.aligned_requests,
        it.filtered_bytes_stored,
    ]
}

#[test]
fn counters_give_the_totals_of_a_whole_trace() {
    for ranks in [1, 3] {
        let [whole, counted] = [false, true].map(|only_counts| run(ranks, 200, only_counts).0);
        assert_eq!((whole.has_only_counters, counted.has_only_counters), (false, true));
        let facts = |it: &Summary| {
            let objects = it.objects.iter().map(|row| {
                (
                    row.path.clone(),
                    counts(&row.usage),
                    row.chunk.clone(),
                    row.chunk_cache.as_ref().map(|it| it.hits),
                )
            });
            let mut objects = Vec::from_iter(objects);
            objects.sort();
            let ranks = Vec::from_iter(
                it.by_rank.iter().map(|row| (counts(&row.usage), row.sent.bytes, row.received.requests)),
            );
            (objects, ranks, it.request_sizes.clone(), it.files[0].opens, it.command.clone())
        };
        assert_eq!(facts(&counted), facts(&whole));
        assert!(
            counted.total.seconds > 0.0
                && counted.total.seconds <= ranks as f64 * counted.elapsed_seconds.unwrap() * 1.01
        );
    }
}

#[test]
fn their_size_does_not_grow_with_the_calls_or_the_opens() {
    assert_eq!(run(1, 5000, true).1, run(1, 10, true).1);
    let dir = tempfile::tempdir().unwrap();
    let _recorder = Recorder::counting(&dir);
    (0..300).for_each(|_| program(&traced(&dir), &dir.path().join("a.h5"), (0, 1), 2).unwrap());
    assert_eq!(summary(&dir).files[0].opens, 300);
    assert!(std::fs::metadata(dir.path().join(TRACE_FILE)).unwrap().len() < 70_000);
}

#[test]
fn they_show_a_failure_and_the_present_call() {
    let dir = tempfile::tempdir().unwrap();
    let recorder = Recorder::counting(&dir);
    let file = traced(&dir).create(dir.path().join("a.h5")).unwrap();
    file.new_dataset::<u8>().shape(4).create("a").unwrap().write_slice(&[1_u8], 9..10).unwrap_err();
    let _function = recorder.state("H5Dread");
    recorder.flush();
    let trace = Trace::load(&dir).unwrap();
    let report = Report::new(&trace);
    assert_eq!(
        (report.findings[0].fault, report.findings[0].object.as_deref()),
        (Fault::FailedCall, Some("/a"))
    );
    assert_eq!(report.summary.positions[0].call.as_deref(), Some("H5Dread"));
}
