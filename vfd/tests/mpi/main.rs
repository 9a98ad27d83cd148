//! Runs itself under `mpiexec`, once for each case and number of ranks. Arguments choose cases by name.

#![cfg(test)]

#[path = "../drivers/teamwork.rs"]
mod teamwork;

use std::io::ErrorKind;
use std::path::Path;
use std::process::Command;
use std::time::{Duration, Instant};

use h5glass_vfd::mpi::topology::{Color, SimpleCommunicator};
use h5glass_vfd::mpi::traits::*;
use h5glass_vfd::mpi::{self, ffi};
use h5glass_vfd::{Access, Cause, Comm, Flavor, Label, Mpi, Reduction, Team, mpi_hints};
use teamwork::PATIENT;

const DATA: Label = Label::new(Flavor::Draw, None, Cause::UserData);
const CASES: [(&str, &[usize]); 5] =
    [("ordinary", &[1, 2, 3, 4]), ("mistakes", &[2, 3]), ("absent", &[2]), ("abort", &[2]), ("misuse", &[2])];
/// These run only when named: the one needs 7 GiB of memory, and the other is a benchmark.
const ON_REQUEST: [(&str, &[usize]); 2] = [("huge", &[2]), ("latency", &[2, 4])];

fn main() {
    let args: Vec<_> = std::env::args().skip(1).collect();
    if let [flag, case, size, dir] = &args[..]
        && flag == "--as-rank"
    {
        return as_rank(case, size.parse().unwrap(), dir.as_ref());
    }
    let named: Vec<_> =
        CASES.into_iter().chain(ON_REQUEST).filter(|case| args.contains(&case.0.into())).collect();
    for (case, sizes) in if named.is_empty() { CASES.to_vec() } else { named } {
        for size in sizes.iter().map(usize::to_string) {
            let (dir, started) = (tempfile::tempdir().unwrap(), Instant::now());
            let mut command = Command::new("mpiexec");
            command.args(["-n", &size]).arg(std::env::current_exe().unwrap());
            let output = command.args(["--as-rank", case, &size]).arg(dir.path()).output().expect("mpiexec");
            let text = String::from_utf8_lossy(&output.stdout) + String::from_utf8_lossy(&output.stderr);
            assert_eq!(output.status.success(), case != "abort", "{case} on {size} ranks: {text}");
            assert!(
                started.elapsed() < PATIENT && !text.contains("panicked"),
                "{case} on {size} ranks: {text}"
            );
            println!("{case} on {size} ranks: ok in {:.1?}\n{text}", started.elapsed());
        }
    }
}

fn as_rank(case: &str, size: usize, dir: &Path) {
    let report = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| {
        report(panic);
        std::process::abort();
    }));
    let universe = mpi::initialize().unwrap();
    let world = universe.world();
    let comm = Mpi::new(&world);
    assert_eq!(comm.size(), size);
    match case {
        "ordinary" => {
            teamwork::collectives(&comm);
            teamwork::shared_file(&comm, &dir.join("shared"));
            teamwork::shared_file(&comm, &dir.join("12:30"));
            let half = Mpi::new(&world.split_by_color(Color::with_value(world.rank() % 2)).unwrap());
            assert_eq!((half.rank(), half.process_rank()), (comm.rank() / 2, Some(comm.rank())));
            // More than MPICH has contexts for.
            (0..if size == 2 { 2500 } else { 0 }).for_each(|_| drop(Team::new(&comm, PATIENT).unwrap()));
        }
        "mistakes" => {
            teamwork::late_rank(&comm);
            teamwork::leaving_rank(&comm);
            teamwork::ranks_out_of_step(&comm);
            teamwork::collectives(&comm);
            nothing_reaches_the_program(&world);
        }
        "absent" if comm.rank() == 0 => {
            assert_eq!(Team::new(&comm, Duration::from_millis(50)).unwrap_err().kind(), ErrorKind::TimedOut);
        }
        "abort" if comm.rank() == 0 => comm.abort(),
        "abort" => _ = comm.receive(None, 0, PATIENT),
        "misuse" => {
            let (team, file) = (Team::new(&comm, PATIENT).unwrap(), misuse(&world, &dir.join("file")));
            drop(universe);
            for error in [team.barrier().unwrap_err(), file.len().unwrap_err()] {
                assert!(error.to_string().contains("finalized"), "{error}");
            }
        }
        "huge" => huge(&comm, &dir.join("file")),
        "latency" => {
            let (team, started) = (Team::new(&comm, PATIENT).unwrap(), Instant::now());
            (0..20_000).for_each(|_| team.reduce(&mut [0; 4], Reduction::Max).unwrap());
            println!("{:?} a reduction", started.elapsed() / 20_000);
        }
        _ => {}
    }
}

/// A new communicator may get the context of one that a team has used.
fn nothing_reaches_the_program(world: &SimpleCommunicator) {
    for fresh in (0..8).map(|_| world.duplicate()).collect::<Vec<_>>() {
        assert!(fresh.any_process().immediate_probe().is_none());
    }
}

fn misuse(world: &SimpleCommunicator, path: &Path) -> std::sync::Arc<dyn h5glass_vfd::Driver> {
    let freed = Mpi::new(&world.duplicate());
    assert!(Team::new(&freed, PATIENT).unwrap_err().to_string().contains("freed"));
    // SAFETY: the null handle is valid.
    let null = unsafe { Mpi::from_raw(ffi::RSMPI_COMM_NULL) };
    assert!(Team::new(&null, PATIENT).unwrap_err().to_string().contains("MPI_COMM_NULL"));

    let comm = Mpi::new(world);
    let (file, other) = [(); 2].map(|()| comm.open(path, Access::Create, &[]).unwrap()).into();
    let error = std::thread::spawn(move || other.write_at(0, b"x", DATA).unwrap_err()).join().unwrap();
    assert!(error.to_string().contains("MPI_THREAD_SERIALIZED"), "{error}");
    let closed = comm.open(path, Access::Create, &[]).unwrap();
    let descriptors = || {
        let all = std::fs::read_dir("/proc/self/fd").unwrap();
        all.filter(|entry| entry.as_ref().unwrap().path().read_link().is_ok_and(|target| target == path))
            .count()
    };
    let before = descriptors();
    closed.close().unwrap();
    assert!(descriptors() < before && closed.len().unwrap_err().to_string().contains("closed"));
    let long = [("k".repeat(2000), "v".to_owned())];
    assert_eq!(comm.open(path, Access::Create, &long).unwrap_err().kind(), ErrorKind::InvalidInput);
    let full = comm.open("/dev/full".as_ref(), Access::ReadWrite, &[]);
    let error = full.and_then(|full| full.write_at(0, b"x", DATA)).unwrap_err();
    // Open MPI does not say why.
    assert!(
        error.kind() == ErrorKind::StorageFull
            || !mpi::environment::library_version().unwrap().contains("MPICH")
    );

    // SAFETY: MPI is running, and the strings are terminated.
    unsafe {
        let mut info = ffi::RSMPI_INFO_NULL;
        assert_eq!(mpi_hints(info).unwrap(), []);
        ffi::MPI_Info_create(&mut info);
        ffi::MPI_Info_set(info, c"cb_nodes".as_ptr(), c"2".as_ptr());
        assert_eq!(mpi_hints(info).unwrap(), [("cb_nodes".to_owned(), "2".to_owned())]);
        ffi::MPI_Info_free(&mut info);
    }
    file
}

fn huge(comm: &Mpi, path: &Path) {
    const LEN: usize = 9 << 28;
    let team = Team::new(comm, PATIENT).unwrap();
    let pattern: Vec<u8> = (0..251).cycle().take(251 << 12).collect();
    let is_right = |bytes: &[u8]| {
        bytes.len() == LEN && bytes.chunks(pattern.len()).all(|part| pattern.starts_with(part))
    };
    if team.rank() == 0 {
        let mut bytes = pattern.repeat(LEN / pattern.len() + 1);
        bytes.truncate(LEN);
        team.comm().send(1, 0, bytes).and_then(|()| team.comm().send(1, 0, vec![1])).unwrap();
    } else {
        let mut bytes = team.comm().receive(None, 0, PATIENT).unwrap().1;
        assert!(is_right(&bytes) && team.comm().receive(None, 0, PATIENT).unwrap().1 == [1]);
        let file = comm.open(path, Access::Create, &[]).unwrap();
        file.write_at(5, &bytes, DATA).unwrap();
        bytes.fill(0);
        file.read_at(5, &mut bytes, DATA).unwrap();
        assert!(is_right(&bytes));
    }
    team.barrier().unwrap();
}
