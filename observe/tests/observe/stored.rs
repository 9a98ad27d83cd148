//! Traces that a release recorded load whole in every later one.
//!
//! Each folder of `tests/stored/` holds what `record_traces` wrote with the commit of its name:
//!
//! ```sh
//! RELEASE=$(git rev-parse --short HEAD) cargo test -p h5glass-observe --test observe -- --ignored record_traces
//! ```

use std::path::Path;

use h5glass::dataset::{DatasetTransfer, MpioTransferMode};
use h5glass::vfd::{Comm, Threads};
use h5glass::{FileBuilder, Result};
use h5glass_observe::analysis::Summary;
use ndarray::s;

use crate::{count, summary, traced};

/// Writes and reads this rank's row, of 400 bytes.
fn program(options: &FileBuilder, rank: usize, ranks: usize) -> Result<()> {
    let file = options.create("run.h5")?;
    let field =
        file.new_dataset::<f32>().shape([ranks, 100]).chunk([ranks, 50]).deflate(4).create("field")?;
    let together = DatasetTransfer::build().mpio(MpioTransferMode::Collective).finish()?;
    field.as_writer().transfer(&together).write_slice(&[1.5_f32; 100], s![rank, ..])?;
    file.flush()?;
    field.read_slice_1d::<f32, _>(s![rank, ..])?;
    drop(field);
    file.close()
}

#[test]
#[ignore = "it adds a release's traces to the repository"]
fn record_traces() -> Result<()> {
    let folder = std::path::absolute("tests/stored")?.join(std::env::var("RELEASE").unwrap());
    let scratch = tempfile::tempdir()?;
    std::env::set_current_dir(&scratch)?;
    program(&traced(folder.join("serial")), 0, 1)?;
    std::thread::scope(|scope| {
        for comm in Threads::group(2) {
            let (rank, mut options) = (comm.rank(), traced(folder.join("parallel")));
            options.fapl().communicator(comm);
            scope.spawn(move || program(&options, rank, 2).unwrap());
        }
    });
    Ok(())
}

fn check_program(summary: &Summary, ranks: u64) {
    assert_eq!((summary.source, summary.ranks), ("h5glass", ranks));
    assert_eq!((summary.total.user_bytes_written, summary.total.user_bytes_read), (400 * ranks, 400 * ranks));
    assert_eq!(Vec::from_iter(summary.files.iter().map(|file| &file.path)), ["run.h5"]);
    let field = summary.objects.iter().find(|object| object.path == "/field").unwrap();
    assert_eq!((&field.shape[..], &field.chunk[..]), (&[ranks, 100][..], &[ranks, 50][..]));
    assert_eq!(field.filters, ["deflate"]);
    for call in ["create_dataset", "write", "flush", "read"] {
        assert_eq!(count(&summary.calls, call), ranks, "{call}");
    }
}

#[test]
fn traces_of_12e534c() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/stored/12e534c");
    for (name, ranks, events, written, sent) in
        [("serial", 1, 127, (10, 3967), 0), ("parallel", 2, 303, (10, 3973), 512)]
    {
        let summary = summary(folder.join(name));
        check_program(&summary, ranks);
        let total = &summary.total.written;
        assert_eq!(
            (summary.events, (total.requests, total.bytes), summary.messages.bytes),
            (events, written, sent)
        );
    }
}
