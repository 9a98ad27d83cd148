//! What each rank of a team does and checks. The tests run it on threads and under MPI.

use std::io::ErrorKind;
use std::path::Path;
use std::time::Duration;

use h5glass_vfd::{Access, Cause, Comm, Flavor, Label, ReadRequest, Reduction, Team, WriteRequest};

pub const PATIENT: Duration = Duration::from_secs(120);
const DATA: Label = Label::new(Flavor::Draw, None, Cause::UserData);
/// For the test's own messages, outside the team.
const SIGNAL: u32 = 7;

/// Some are empty, and some too long for MPI to send before they are asked for.
fn letter(from: usize, to: usize) -> Vec<u8> {
    let len = [0, 3, 40, 100_000][(from + 2 * to) % if from + to < 8 { 4 } else { 3 }];
    (0..len).map(|at| (at + 3 * from + 5 * to) as u8).collect()
}

pub fn collectives(comm: &dyn Comm) {
    let team = Team::new(comm, PATIENT).unwrap();
    let (rank, size) = (team.rank(), team.size());
    let (r, n) = (rank as u64, size as u64);
    assert_eq!((rank, size), (comm.rank(), comm.size()));

    let (mut sums, mut maxima, before) = ([r, 1, u64::MAX], [r, n - r], team.traffic());
    team.reduce(&mut sums, Reduction::Sum).unwrap();
    let messages = team.traffic().messages - before.messages;
    assert!(messages <= u64::from(size.ilog2()) + 1);
    assert_eq!(team.traffic().bytes - before.bytes, messages * (24 + 13));
    team.reduce(&mut maxima, Reduction::Max).unwrap();
    assert_eq!((sums, maxima), ([n * (n - 1) / 2, n, n.wrapping_neg()], [n - 1, n]));
    assert_eq!(team.exclusive_sum(r + 1).unwrap(), r * (r + 1) / 2);
    assert_eq!(team.exclusive_max(r % 3 + 1).unwrap(), r.min(3));
    for root in [0, size / 2, size - 1] {
        assert_eq!(team.broadcast(root, letter(rank, 1)).unwrap(), letter(root, 1));
    }
    assert!(team.all_gather(letter(rank, 0)).unwrap().into_iter().eq((0..size).map(|from| letter(from, 0))));
    for round in 0..3 {
        let writes_to = |from: usize, to: usize| (from * 7 + to * 3 + round).is_multiple_of(2 + size / 4);
        let twice = |peer, from, to| [(peer, letter(from, to)), (peer, vec![round as u8])];
        let outgoing = (0..size).rev().filter(|&to| writes_to(rank, to)).flat_map(|to| twice(to, rank, to));
        let expected =
            (0..size).filter(|&from| writes_to(from, rank)).flat_map(|from| twice(from, from, rank));
        assert!(team.exchange(outgoing.collect()).unwrap().into_iter().eq(expected));
    }
    team.barrier().unwrap();
}

/// The last rank comes only once all the others have given up, and finds their messages waiting.
pub fn late_rank(comm: &dyn Comm) {
    let (last, outside) = (comm.size() - 1, Team::new(comm, PATIENT).unwrap());
    // A busy machine may keep the ranks from forming an impatient team.
    let form = || {
        outside.barrier().unwrap();
        let team = Team::new(comm, Duration::from_millis(300));
        let mut failed = [team.is_err().into()];
        outside.reduce(&mut failed, Reduction::Max).unwrap();
        team.ok().filter(|_| failed == [0])
    };
    let team = std::iter::repeat_with(form).take(50).flatten().next().unwrap();
    if comm.rank() == last {
        (0..last).for_each(|_| _ = outside.comm().receive(None, SIGNAL, PATIENT).unwrap());
    }
    let error = team.reduce(&mut [1], Reduction::Sum).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::TimedOut);
    assert!(error.to_string().contains(&format!(" {last} did not come")), "{error}");
    assert_eq!(team.barrier().unwrap_err().to_string(), error.to_string());
    if comm.rank() != last {
        outside.comm().send(last, SIGNAL, Vec::new()).unwrap();
    }
    outside.barrier().unwrap();
}

pub fn leaving_rank(comm: &dyn Comm) {
    let team = Team::new(comm, PATIENT).unwrap();
    // The root is gone before most ranks have its bytes.
    assert_eq!(team.broadcast(1, vec![team.rank() as u8; 200_000]).unwrap(), [1; 200_000]);
    if team.rank() != 1 {
        let error = team.exchange(vec![(1, vec![0; 1 << 20])]).unwrap_err();
        assert_eq!((error.kind(), &*error.to_string()), (ErrorKind::ConnectionAborted, "rank 1 has left"));
    }
}

pub fn ranks_out_of_step(comm: &dyn Comm) {
    let odd_one = comm.rank() == comm.size() - 1;
    let team = Team::new(comm, PATIENT).unwrap();
    let error = if odd_one { team.barrier() } else { team.reduce(&mut [1], Reduction::Max) }.unwrap_err();
    assert!(error.to_string().contains("out of step"), "{error}");

    let team = Team::new(comm, PATIENT).unwrap();
    let error = team.reduce(&mut vec![1; 1 + usize::from(odd_one)], Reduction::Max).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::InvalidInput, "{error}");
}

pub fn shared_file(comm: &dyn Comm, path: &Path) {
    let team = Team::new(comm, PATIENT).unwrap();
    let (rank, size) = (team.rank(), team.size());
    let hints = [("striping_unit".to_owned(), "65536".to_owned())];
    assert_eq!(comm.open(path, Access::ReadWrite, &hints).unwrap_err().kind(), ErrorKind::NotFound);
    team.barrier().unwrap();
    let file = comm.open(path, Access::Create, &hints).unwrap();
    assert_eq!(comm.open(path, Access::CreateNew, &[]).unwrap_err().kind(), ErrorKind::AlreadyExists);

    let (at, bytes) = (4 * rank as u64, [rank as u8 + 1; 2]);
    file.write_batch(&[WriteRequest::new(at, &bytes[..1], DATA), WriteRequest::new(at + 1, &bytes, DATA)])
        .unwrap();
    file.sync().unwrap();
    team.barrier().unwrap();
    file.sync().unwrap();
    let expected: Vec<_> = (1..=size as u8).flat_map(|n| [n, n, n, 0]).chain([0; 4]).collect();
    let mut read = vec![9; expected.len()];
    let (first, rest) = read.split_at_mut(2);
    file.read_batch(&[ReadRequest::new(0, first, DATA), ReadRequest::new(2, rest, DATA)]).unwrap();
    assert_eq!((&read, file.len().unwrap()), (&expected, 4 * size as u64 - 1));
    assert_eq!(std::fs::read(path).unwrap(), expected[..4 * size - 1]);
    for far in [1 << 33, u64::MAX - 2] {
        read.fill(9);
        file.read_at(far, &mut read, DATA).unwrap();
        assert!(read.iter().all(|&byte| byte == 0));
    }
    assert!(comm.open(path, Access::ReadOnly, &[]).unwrap().write_at(0, b"x", DATA).is_err());
    team.barrier().unwrap();
    file.set_len(2).unwrap();
    assert_eq!(file.len().unwrap(), 2);
}
