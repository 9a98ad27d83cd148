//! Ranks whose storage fails, or that die.

use std::io;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::{AtomicI64, Ordering::Relaxed};
use std::time::Duration;

use h5glass::vfd::{Driver, Label, ReadRequest, Request, WriteRequest};
use h5glass::{File, Result};
use ndarray::{Array2, s};

use crate::job::{Rank, collective, jobs, on_threads_in};

jobs![an_io_error_reaches_all_ranks];

/// Does so many writes, and then calls `fault` in the middle of each.
#[derive(Debug)]
struct Failing {
    inner: Arc<dyn Driver>,
    writes_left: AtomicI64,
    fault: fn() -> io::Error,
}

impl Driver for Failing {
    fn read_at(&self, at: u64, buf: &mut [u8], label: Label) -> io::Result<()> {
        self.inner.read_at(at, buf, label)
    }

    fn write_at(&self, at: u64, buf: &[u8], label: Label) -> io::Result<()> {
        if self.writes_left.fetch_sub(1, Relaxed) > 0 {
            return self.inner.write_at(at, buf, label);
        }
        self.inner.write_at(at, &buf[..buf.len() / 2], label).and_then(|()| Err((self.fault)()))
    }

    fn len(&self) -> io::Result<u64> {
        self.inner.len()
    }

    fn set_len(&self, len: u64) -> io::Result<()> {
        self.inner.set_len(len)
    }
}

pub fn fail_after(rank: &mut Rank, writes: i64, fault: fn() -> io::Error) {
    rank.comm.wrap =
        Some(Arc::new(move |inner| Arc::new(Failing { inner, writes_left: writes.into(), fault })));
}

fn full() -> io::Error {
    io::ErrorKind::StorageFull.into()
}

const STEPS: u32 = 3;

/// Each step adds a dataset, replaces a compressed one, and flushes. `flushed` hears of those that did.
pub fn checkpoints(rank: &Rank, flushed: &mut dyn FnMut(u32)) -> Result<()> {
    let (file, shape, own) =
        (rank.builder().open_rw(rank.path())?, (8, 4 * rank.size), 4 * rank.number..4 * rank.number + 4);
    let latest = file.new_dataset::<u32>().shape(shape).chunk((2, 3)).deflate(1).create("latest")?;
    for step in 1..=STEPS {
        let values = Array2::from_elem((8, 4), step);
        latest.as_writer().transfer(&collective()).write_slice(&values, s![.., own.clone()])?;
        let dataset = file.new_dataset::<u32>().shape(shape).create(format!("step {step}").as_str())?;
        // Only this rank hears of an independent write's failure at once.
        let _ = dataset.write_slice(&values, s![.., own.clone()]);
        file.flush()?;
        flushed(step);
    }
    file.close()
}

/// The file must hold exactly some number of whole steps, and at least those that were `flushed`.
pub fn assert_is_a_checkpoint(path: &Path, flushed: u32) {
    let file = File::open(path).unwrap();
    let steps = (file.len() as u32).saturating_sub(1);
    assert!(steps >= flushed, "{steps} steps are left of {flushed}");
    for (name, step) in (1..=steps)
        .map(|step| (format!("step {step}"), step))
        .chain((steps > 0).then(|| ("latest".into(), steps)))
    {
        assert!(
            file.dataset(&name).unwrap().read_raw::<u32>().unwrap().iter().all(|&value| value == step),
            "{name}"
        );
    }
}

fn an_io_error_reaches_all_ranks(mut rank: Rank) {
    rank.create().close().unwrap();
    if rank.number == 1 {
        fail_after(&mut rank, 20, full);
    }
    let mut flushed = 0;
    let error = checkpoints(&rank, &mut |step| flushed = step).unwrap_err();
    assert!(
        error.io_kind() == Some(io::ErrorKind::StorageFull)
            && (rank.number == 1 || error.to_string().contains("rank 1"))
    );
    rank.barrier();
    assert_is_a_checkpoint(&rank.path(), flushed);
}

#[test]
fn a_failure_of_any_write_on_any_rank_leaves_a_checkpoint() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("shared.h5");
    for victim in 0..2 {
        let fails_after = |writes: &i64| {
            File::create(&path).unwrap();
            let outcomes = on_threads_in(folder.path(), 2, |mut rank| {
                if rank.number == victim {
                    fail_after(&mut rank, *writes, full);
                }
                let mut flushed = 0;
                (checkpoints(&rank, &mut |step| flushed = step).is_err(), flushed)
            });
            assert_eq!(outcomes[0], outcomes[1]);
            assert_is_a_checkpoint(&path, outcomes[0].1);
            outcomes[0].0
        };
        assert!((0..).take_while(fails_after).count() > 40);
    }
}

/// Holds rank 0 in the middle of its commits, and the others in their reads, and notes if the two ever overlap.
#[derive(Debug)]
struct Slow {
    below: Arc<dyn Driver>,
    leads: bool,
    /// Whether rank 0 is committing, and whether another rank has read meanwhile.
    flags: Arc<[AtomicBool; 2]>,
}

impl h5glass::vfd::Layer for Slow {
    fn below(&self) -> &dyn Driver {
        &*self.below
    }

    fn read_batch(&self, batch: &[ReadRequest<'_>]) -> io::Result<()> {
        if !self.leads && batch[0].extent().at == 0 {
            std::thread::sleep(Duration::from_millis(20));
        }
        self.flags[1].fetch_or(!self.leads && self.flags[0].load(Relaxed), Relaxed);
        self.below.read_batch(batch)
    }

    fn write_batch(&self, batch: &[WriteRequest<'_>]) -> io::Result<()> {
        if batch.iter().any(|write| !write.may_wait) && !self.flags[0].swap(true, Relaxed) {
            std::thread::sleep(Duration::from_millis(100));
        }
        self.below.write_batch(batch)
    }

    fn flush(&self) -> io::Result<()> {
        self.flags[0].fetch_and(!self.leads, Relaxed);
        self.below.flush()
    }
}

#[test]
fn no_rank_reads_while_rank_0_commits() {
    let (folder, flags) = (tempfile::tempdir().unwrap(), Arc::new([false, false].map(AtomicBool::new)));
    crate::job::on_threads_in(folder.path(), 2, |mut rank| {
        let (leads, flags) = (rank.number == 0, flags.clone());
        rank.comm.wrap = Some(Arc::new(move |below| Arc::new(Slow { below, leads, flags: flags.clone() })));
        let mut builder = rank.builder();
        builder.fapl().mdc_config(&h5glass::file::MetadataCacheConfig::fixed(1024));
        let file = builder.create(rank.path()).unwrap();
        // They push the superblock out of the cache.
        (0..30).for_each(|number| drop(file.create_group(&number.to_string()).unwrap()));
        file.close().unwrap();
    });
    assert!(!flags[1].load(Relaxed));
}
