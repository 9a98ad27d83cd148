//! The same jobs as MPI processes. The test program starts itself under `mpiexec`.

use std::io::Write;
use std::path::Path;
use std::process::{Command, Output};

use h5glass::vfd::{Mpi, mpi};

use crate::job::{Rank, collective};
use crate::{calls, faults, mistakes, own, program, storage};

fn launch(job: &str, size: usize, folder: &Path) -> Output {
    let mut command = Command::new("timeout");
    command.args(["600", "mpiexec", "-n", &size.to_string()]).arg(std::env::current_exe().unwrap());
    command.args(["--exact", "mpi::one_rank", "--ignored", "--nocapture"]);
    command.env("JOB", job).env("JOB_SIZE", size.to_string()).env("JOB_FOLDER", folder).output().unwrap()
}

fn run(job: &str, size: usize, folder: &Path) {
    let Output { status, stdout, stderr } = launch(job, size, folder);
    let text = String::from_utf8_lossy(&[stdout, stderr].concat()).into_owned();
    assert!(status.success() && text.matches("rank is done").count() == size, "{job}: {text}");
}

fn jobs() -> impl Iterator<Item = &'static (&'static str, fn(Rank))> {
    [calls::JOBS, mistakes::JOBS, faults::JOBS, crate::lenient::JOBS, own::JOBS, storage::JOBS]
        .into_iter()
        .flatten()
}

#[test]
#[ignore = "the other tests start it"]
fn one_rank() {
    let [job, size, folder] = ["JOB", "JOB_SIZE", "JOB_FOLDER"].map(|name| std::env::var(name).unwrap());
    let universe = mpi::initialize().unwrap();
    let mut rank = Rank::new(Mpi::new(&universe.world()), folder.as_ref());
    assert_eq!(rank.size.to_string(), size, "mpiexec belongs to another MPI");
    match job.split(' ').collect::<Vec<_>>()[..] {
        ["programs"] => {
            rank.comm.skew = [0.0, 1e4, -3.5, 0.25][rank.number];
            let mut builder = rank.builder();
            builder.fapl().trace(rank.folder.join(format!("trace {size}")));
            program::seeds(rank.size, 3).for_each(|seed| program::play_both(&rank, seed, builder.clone()));
            // Enough to fill the trace's buffers.
            let file = builder.create(rank.path()).unwrap();
            let dataset = file.new_dataset::<u8>().shape(rank.size).create("data").unwrap();
            (0..10_000).for_each(|_| dataset.write_slice(&[1], rank.number..rank.number + 1).unwrap());
            file.close().unwrap();
        }
        ["kill", victim, writes] => {
            if rank.number.to_string() == victim {
                faults::fail_after(&mut rank, writes.parse().unwrap(), die);
            }
            let mut log =
                std::fs::File::create(rank.folder.join(format!("flushed {}", rank.number))).unwrap();
            faults::checkpoints(&rank, &mut |_| log.write_all(b".").unwrap()).unwrap();
        }
        ["panic"] => {
            let file = rank.create();
            assert!(!rank.is_last(), "planted");
            file.close().unwrap();
        }
        ["names"] => names(&rank),
        ["large"] => large(&rank),
        _ => jobs().find(|(name, _)| *name == job).unwrap().1(rank),
    }
    println!("rank is done");
}

fn die() -> std::io::Error {
    // SAFETY: it takes no pointers.
    unsafe { libc::raise(libc::SIGKILL) };
    unreachable!()
}

fn names(rank: &Rank) {
    let folder = rank.folder.join("run 12:30");
    std::fs::create_dir_all(&folder).unwrap();
    let cases = [("", "plain.h5"), ("", "a:b.h5"), ("ufs:", "c:d.h5"), ("UFS:", "e.h5"), ("nfs:", "f.h5")];
    for (prefix, name) in cases {
        let (path, mut builder) = (folder.join(name), rank.builder());
        let given = format!("{prefix}{}", path.display());
        builder.fapl().mpi_hint("striping_unit", "65536").durability(h5glass::file::Durability::Power);
        builder.create_excl(&given).unwrap().close().unwrap();
        assert_eq!(
            builder.create_excl(&given).unwrap_err().io_kind(),
            Some(std::io::ErrorKind::AlreadyExists)
        );
        let file = builder.create(&given).unwrap();
        assert_eq!(Path::new(&file.filename()), path);
        let dataset = file.new_dataset::<usize>().shape(rank.size).create("data").unwrap();
        dataset.write_slice(&[rank.number], rank.number..=rank.number).unwrap();
        file.close().unwrap();
        for file in [builder.open(&given), h5glass::File::open(&path)].map(Result::unwrap) {
            assert!(file.dataset("data").unwrap().read_raw::<usize>().unwrap().into_iter().eq(0..rank.size));
        }
        rank.barrier();
    }
    // MPI is given the hints before the file exists, so one that it cannot take leaves none.
    let refused =
        rank.builder().with_fapl(|list| list.mpi_hint("striping_unit", " ")).create(folder.join("g.h5"));
    crate::job::assert_fails(refused, &["hint"]);
    assert_eq!(folder.read_dir().unwrap().count(), cases.len());
}

/// One rank moves more bytes than MPI can count in one call.
fn large(rank: &Rank) {
    let (file, len) = (rank.create(), (1 << 28) + 1000);
    let dataset = file.new_dataset::<u64>().shape(len).create("large").unwrap();
    let own = if rank.is_last() { 0..len } else { 0..0 };
    let mut values = vec![0; own.len()];
    values.iter_mut().enumerate().step_by(4099).for_each(|(at, value)| *value = at as u64 + 1);
    dataset.as_writer().transfer(&collective()).write_slice(&values, own.clone()).unwrap();
    assert!(
        dataset.as_reader().transfer(&collective()).read_slice_1d::<u64, _>(own).unwrap().as_slice()
            == Some(&values)
    );
    assert_eq!(dataset.read_slice_1d::<u64, _>(65488 * 4099..).unwrap()[0], 65488 * 4099 + 1);
    file.close().unwrap();
}

#[test]
fn passes_the_jobs_that_threads_do() {
    jobs().for_each(|(job, _)| run(job, 3, tempfile::tempdir().unwrap().path()));
}

#[test]
fn any_number_of_ranks_writes_what_one_process_does() {
    let folder = tempfile::tempdir().unwrap();
    (1..=4).for_each(|size| run("programs", size, folder.path()));
    #[cfg(feature = "libhdf5-tests")]
    crate::libhdf5::assert_twins(folder.path(), (1..=4).flat_map(|size| program::seeds(size, 3)).count());
    #[cfg(feature = "libhdf5-tests")]
    for size in 1..=4 {
        let facts = crate::libhdf5::checked_trace(&folder.path().join(format!("trace {size}")), size);
        assert!(
            facts["states"]
                .as_object()
                .unwrap()
                .values()
                .all(|states| states["write"].as_u64() > Some(10_000))
        );
    }
}

#[test]
fn names_may_have_prefixes_and_colons() {
    run("names", 2, tempfile::tempdir().unwrap().path());
}

#[test]
fn a_transfer_may_exceed_two_gibibytes() {
    run("large", 2, tempfile::tempdir().unwrap().path());
}

#[test]
fn a_rank_that_is_killed_in_a_write_leaves_a_checkpoint() {
    for (victim, writes) in (0..2).flat_map(|victim| (1..42).step_by(8).map(move |writes| (victim, writes))) {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("shared.h5");
        h5glass::File::create(&path).unwrap();
        let status = launch(&format!("kill {victim} {writes}"), 2, folder.path()).status;
        assert!(!status.success() && status.code() != Some(124), "{status}");
        let flushed =
            |rank| folder.path().join(format!("flushed {rank}")).metadata().map_or(0, |it| it.len() as u32);
        faults::assert_is_a_checkpoint(&path, flushed(0).max(flushed(1)));
    }
}

#[test]
fn a_panic_on_one_rank_ends_the_job() {
    let status = launch("panic", 2, tempfile::tempdir().unwrap().path()).status;
    assert!(!status.success() && status.code() != Some(124), "{status}");
}
