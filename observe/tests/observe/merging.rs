//! The trace that ranks merge. The ranks are threads, and call the probes as the engine does.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering::SeqCst};
use std::time::Duration;
use std::{fs, io};

use h5glass_observe::clog2::{Body, Reader, Value};
use h5glass_observe::{Phase, Probe, Recorder, Report, TRACE_FILE, Trace};
use h5glass_vfd::{Access, Comm, Driver, Label, Team, Threads};

use crate::{count, summary, traced};

const PATIENT: Duration = Duration::from_secs(120);

/// Counts the bytes that each rank writes to the trace, and may have a wrong clock or a full disk.
#[derive(Clone, Debug)]
struct Rank {
    comm: Arc<dyn Comm>,
    skew: f64,
    /// Delays what this rank sends, which puts its clock's offset out by half as much.
    latency: Duration,
    process_rank: Option<usize>,
    written: Arc<AtomicU64>,
    /// How many of its next writes fail.
    failures: Arc<AtomicUsize>,
}

impl Comm for Rank {
    fn rank(&self) -> usize {
        self.comm.rank()
    }
    fn size(&self) -> usize {
        self.comm.size()
    }
    fn duplicate(&self, patience: Duration) -> io::Result<Arc<dyn Comm>> {
        Ok(Arc::new(Self { comm: self.comm.duplicate(patience)?, ..self.clone() }))
    }
    fn send(&self, to: usize, tag: u32, bytes: Vec<u8>) -> io::Result<()> {
        std::thread::sleep(self.latency);
        self.comm.send(to, tag, bytes)
    }
    fn receive(&self, from: Option<usize>, tag: u32, patience: Duration) -> io::Result<(usize, Vec<u8>)> {
        self.comm.receive(from, tag, patience)
    }
    fn open(&self, path: &Path, access: Access, hints: &[(String, String)]) -> io::Result<Arc<dyn Driver>> {
        Ok(Arc::new(Counted(self.comm.open(path, access, hints)?, self.clone())))
    }
    fn abort(&self) {
        self.comm.abort();
    }
    fn process_rank(&self) -> Option<usize> {
        self.process_rank
    }
    fn clock(&self) -> f64 {
        self.comm.clock() + self.skew
    }
}

#[derive(Debug)]
struct Counted(Arc<dyn Driver>, Rank);

impl Driver for Counted {
    fn read_at(&self, at: u64, buf: &mut [u8], label: Label) -> io::Result<()> {
        self.0.read_at(at, buf, label)
    }
    fn write_at(&self, at: u64, buf: &[u8], label: Label) -> io::Result<()> {
        if self.1.failures.fetch_update(SeqCst, SeqCst, |left| left.checked_sub(1)).is_ok() {
            return Err(io::ErrorKind::StorageFull.into());
        }
        self.1.written.fetch_add(buf.len() as u64, SeqCst);
        self.0.write_at(at, buf, label)
    }
    fn len(&self) -> io::Result<u64> {
        self.0.len()
    }
    fn set_len(&self, len: u64) -> io::Result<()> {
        self.0.set_len(len)
    }
}

fn ranks(size: usize) -> Vec<Rank> {
    let rank = |comm: Threads| Rank {
        skew: [3000.0, -500.0, 1000.0][comm.rank() % 3] * (comm.rank() + 1) as f64,
        comm: Arc::new(comm),
        latency: Duration::ZERO,
        process_rank: None,
        written: Arc::default(),
        failures: Arc::default(),
    };
    Threads::group(size).into_iter().map(rank).collect()
}

fn on(ranks: &[Rank], work: impl Fn(&Team) + Sync) {
    std::thread::scope(|scope| {
        for rank in ranks {
            scope.spawn(|| work(&Team::new(rank, PATIENT).unwrap()));
        }
    });
}

fn open(dir: &Path, team: &Team) -> Probe {
    Probe::for_rank(Some(&Recorder::new(dir)), "run.h5", team).unwrap()
}

fn calls(probe: &Probe, name: &'static str, count: u64) {
    numbered_calls(probe, name, 1..=count);
}

/// Each call moves as many bytes as its number.
fn numbered_calls(probe: &Probe, name: &'static str, numbers: RangeInclusive<u64>) {
    for number in numbers {
        let _call = probe.call(name, Some(96));
        drop(probe.phase(Phase::Select, Some(96)));
        probe.moved(0, number);
    }
}

fn close(probe: &Probe, team: &Team) {
    let call = probe.call("close_file", None);
    probe.merge(team);
    drop((probe.phase(Phase::Wait, None), call));
    probe.close();
}

fn whole_file(dir: &Path, team: &Team, name: &'static str, count: u64) {
    let probe = open(dir, team);
    calls(&probe, name, count);
    close(&probe, team);
}

/// Checks that each rank has all its calls of `name` in the merged file, in order.
fn assert_merged(dir: &Path, name: &str, expected: impl IntoIterator<Item = u64>) {
    let (mut end, mut found) = (None, BTreeMap::<i32, u64>::new());
    for record in Reader::new(fs::File::open(dir.join(TRACE_FILE)).unwrap()).unwrap().map(Result::unwrap) {
        match record.body {
            Body::StateDef { end: event, legend, .. } if legend.name == name => end = Some(event),
            Body::Cargo { event, cargo } if Some(event) == end => {
                let seen = found.entry(record.rank).or_default();
                *seen += 1;
                assert_eq!(cargo.values("%l%d%l%l").unwrap()[3], Value::Integer(*seen as i64));
            }
            _ => {}
        }
    }
    assert_eq!(found, (0..).zip(expected).filter(|&(_, count)| count > 0).collect());
}

fn parts(dir: &Path) -> usize {
    fs::read_dir(dir)
        .unwrap()
        .filter(|entry| entry.as_ref().unwrap().file_name().to_string_lossy().starts_with("rank-"))
        .count()
}

#[test]
fn ranks_with_wrong_clocks_make_one_timeline() {
    for size in [1, 2, 3, 4, 256] {
        let (dir, started) = (tempfile::tempdir().unwrap(), std::time::Instant::now());
        on(&ranks(size), |team| {
            let probe = open(dir.path(), team);
            calls(&probe, "write", 20 + team.rank() as u64 % 7);
            calls(&probe, ["a name that only the even ranks have, and long", "odd"][team.rank() % 2], 1);
            probe.sent((team.rank() + 1) % size, 1000);
            team.barrier().unwrap();
            probe.received((team.rank() + size - 1) % size, 1000);
            close(&probe, team);
        });
        let (elapsed, summary, n) = (started.elapsed().as_secs_f64(), summary(&dir), size as u64);
        assert_merged(dir.path(), "write", (0..n).map(|rank| 20 + rank % 7));
        assert_merged(dir.path(), "odd", (0..n).map(|rank| rank % 2));
        assert_eq!((summary.ranks, count(&summary.calls, "close_file"), parts(dir.path())), (n, n, 0));
        assert_eq!((summary.messages.requests, summary.messages.bytes), (n, 1000 * n));
        // An offset is wrong by at most half of a round trip, and those were part of the run.
        assert!(summary.elapsed_seconds.unwrap() < 2.0 * elapsed);
    }
}

#[test]
fn a_long_trace_is_spilled_and_then_written_by_all_ranks() {
    let (dir, ranks) = (tempfile::tempdir().unwrap(), ranks(3));
    on(&ranks, |team| {
        // In step, since a stretch of time with one rank's records alone is too small a round for three writers.
        let (probe, each) = (open(dir.path(), team), [1000, 450, 0][team.rank()]);
        for step in 0..20 {
            numbered_calls(&probe, "write", step * each + 1..=(step + 1) * each);
            team.barrier().unwrap();
        }
        close(&probe, team);
    });
    assert_merged(dir.path(), "write", [20_000, 9000, 0]);
    assert_eq!((summary(&dir).ranks, parts(dir.path())), (3, 0));
    let len = fs::metadata(dir.path().join(TRACE_FILE)).unwrap().len();
    assert!(ranks.iter().all(|rank| rank.written.load(SeqCst) > len / 8));
}

#[test]
fn later_files_add_to_the_trace_without_rewriting_it() {
    let (dir, ranks) = (tempfile::tempdir().unwrap(), ranks(2));
    on(&ranks, |team| whole_file(dir.path(), team, "write", 3000));
    // This one brings a new state, and so a new header.
    on(&ranks, |team| whole_file(dir.path(), team, "read", 1));
    let written = || ranks.iter().map(|rank| rank.written.swap(0, SeqCst)).sum::<u64>();
    let len = written() / 2;
    on(&ranks, |team| (0..3).for_each(|_| whole_file(dir.path(), team, "read", 1)));
    assert!(written() < len / 2);
    assert_merged(dir.path(), "write", [3000; 2]);
    let summary = summary(&dir);
    assert_eq!((count(&summary.calls, "read"), summary.files[0].opens, parts(dir.path())), (8, 5, 0));
}

#[test]
fn serial_files_and_overlapping_parallel_ones_lose_nothing() {
    let dir = tempfile::tempdir().unwrap();
    let serial = |name: &str| drop(traced(&dir).create(dir.path().join(name)).unwrap());
    serial("before.h5");
    on(&ranks(3), |team| {
        let (first, second) = (open(dir.path(), team), open(dir.path(), team));
        calls(&first, "write", 5);
        let outer = second.call("read", None);
        close(&first, team);
        serial(&format!("between-{}.h5", team.rank()));
        second.moved(7, 0);
        drop(outer);
        team.barrier().unwrap();
        close(&second, team);
    });
    assert_eq!(parts(dir.path()), 0);
    serial("after.h5");
    assert_merged(dir.path(), "write", [5; 3]);
    let summary = summary(&dir);
    assert_eq!((summary.files.len(), summary.total.user_bytes_read, parts(dir.path())), (6, 21, 1));
}

#[test]
fn teams_that_merge_at_the_same_time_keep_each_others_events() {
    // The teams share rank 1 and misjudge its clock in opposite directions.
    for slow in [[0, 1], [1, 0]] {
        let dir = tempfile::tempdir().unwrap();
        let started = std::sync::Barrier::new(5);
        std::thread::scope(|scope| {
            for (size, name, slow) in [(2, "write", slow[0]), (3, "read", slow[1])] {
                let (dir, started, mut ranks) = (dir.path(), &started, ranks(size));
                ranks[slow].latency = Duration::from_millis(10);
                scope.spawn(move || {
                    on(&ranks, |team| {
                        let probe = open(dir, team);
                        calls(&probe, name, 4000);
                        let _unfinished = probe.call("flush", None);
                        started.wait();
                        close(&probe, team);
                    });
                });
            }
        });
        assert_merged(dir.path(), "write", [4000; 2]);
        assert_merged(dir.path(), "read", [4000; 3]);
        assert_eq!((summary(&dir).files[0].opens, parts(dir.path())), (2, 0));
    }
}

#[test]
fn a_merge_is_not_the_work_of_the_function_around_it() {
    let (dir, mut ranks) = (tempfile::tempdir().unwrap(), ranks(2));
    ranks[1].latency = Duration::from_millis(20);
    let (recorder, whole) = (Recorder::new(&dir), std::sync::OnceLock::new());
    on(&ranks, |team| {
        let (probe, started) = (open(dir.path(), team), std::time::Instant::now());
        let function = (team.rank() == 0).then(|| recorder.state("H5Fclose"));
        close(&probe, team);
        if let Some(function) = function {
            drop((function, recorder.state("H5close")));
            whole.set(started.elapsed().as_secs_f64()).unwrap();
        }
    });
    recorder.flush();
    let row = summary(&dir).functions.into_iter().find(|row| row.name == "H5Fclose").unwrap();
    // In the merge, rank 0 waits for five or more of the other's messages.
    assert!(row.seconds <= whole.get().unwrap() - 0.1, "{row:?} of {whole:?}");
}

#[test]
fn solo_events_keep_distinct_times() {
    let (dir, mut ranks) = (tempfile::tempdir().unwrap(), ranks(2));
    // The second file misjudges a clock by far more than its events take, and so they pile up.
    for slow in [0, 1] {
        ranks
            .iter_mut()
            .enumerate()
            .for_each(|(at, rank)| rank.latency = Duration::from_millis(if at == slow { 10 } else { 0 }));
        on(&ranks, |team| {
            let probe = open(dir.path(), team);
            (0..500).for_each(|_| probe.shaped(96, &[1; 8], &[1; 8]));
            close(&probe, team);
        });
    }
    let records =
        Reader::new(fs::File::open(dir.path().join(TRACE_FILE)).unwrap()).unwrap().map(Result::unwrap);
    let solo = records.filter(|record| matches!(record.body, Body::Cargo { event: 5000.., .. }));
    let mut moments = Vec::from_iter(solo.map(|record| (record.rank, record.time.to_bits())));
    moments.sort_unstable();
    assert!(moments.len() >= 16_000 && moments.windows(2).all(|pair| pair[0] != pair[1]));
}

#[test]
fn a_process_keeps_its_rank_in_the_whole_job() {
    let dir = tempfile::tempdir().unwrap();
    on(&[Rank { process_rank: Some(2), ..ranks(1).remove(0) }], |team| {
        whole_file(dir.path(), team, "write", 3)
    });
    assert_merged(dir.path(), "write", [0, 0, 3]);
    assert_eq!(summary(&dir).ranks, 1);
}

#[test]
fn all_ranks_trace_if_one_does() {
    let dirs = [(); 2].map(|()| tempfile::tempdir().unwrap());
    on(&ranks(3), |team| {
        assert!(Probe::for_rank(None, "run.h5", team).unwrap().recorder().is_none());
        let recorder = team.rank().checked_sub(1).map(|at| Recorder::new(&dirs[at]));
        let probe = Probe::for_rank(recorder.as_ref(), "run.h5", team).unwrap();
        calls(&probe, "write", 2);
        close(&probe, team);
    });
    assert_merged(dirs[0].path(), "write", [2; 3]);
}

#[test]
fn a_failed_merge_leaves_the_trace_as_it_was_and_the_parts_beside_it() {
    let (dir, ranks) = (tempfile::tempdir().unwrap(), ranks(3));
    on(&ranks, |team| whole_file(dir.path(), team, "write", 4000));
    let before = fs::read(dir.path().join(TRACE_FILE)).unwrap();
    ranks[1].failures.store(1, SeqCst);
    on(&ranks, |team| {
        whole_file(dir.path(), team, "read", 10);
        team.barrier().unwrap();
    });
    assert!(fs::read(dir.path().join(TRACE_FILE)).unwrap() == before);
    let summary = summary(&dir);
    assert_eq!((count(&summary.calls, "write"), count(&summary.calls, "read")), (12_000, 30));
}

#[test]
fn ranks_that_never_merge_can_be_reported() {
    let dir = tempfile::tempdir().unwrap();
    on(&ranks(3), |team| {
        let probe = open(dir.path(), team);
        calls(&probe, "write", 10);
        if team.rank() != 1 {
            close(&probe, team);
        }
    });
    let summary = Report::new(&Trace::load(&dir).unwrap()).summary;
    assert_eq!((summary.ranks, count(&summary.calls, "write"), summary.problems.len()), (3, 30, 0));

    // Another run, to which the folder is new, starts afresh.
    let other = tempfile::tempdir().unwrap();
    for entry in fs::read_dir(&dir).unwrap().map(Result::unwrap) {
        fs::copy(entry.path(), other.path().join(entry.file_name())).unwrap();
    }
    on(&ranks(2), |team| whole_file(other.path(), team, "read", 1));
    let summary = crate::summary(&other);
    assert_eq!((summary.ranks, count(&summary.calls, "write")), (2, 0));
}
