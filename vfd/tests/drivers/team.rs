//! Teams of threads.

use std::io::ErrorKind;
use std::time::Duration;

use h5glass_vfd::{Comm, Team, Threads};

use crate::teamwork::{self, PATIENT};

fn on_ranks(size: usize, work: impl Fn(&dyn Comm) + Sync) {
    std::thread::scope(|scope| {
        for comm in Threads::group(size) {
            let work = &work;
            scope.spawn(move || work(&comm));
        }
    });
}

#[test]
fn collectives_give_every_rank_the_right_result() {
    (1..=9).chain([13, 256]).for_each(|size| on_ranks(size, teamwork::collectives));
}

#[test]
fn a_late_rank_is_named_and_fails_too() {
    [2, 5].into_iter().for_each(|size| on_ranks(size, teamwork::late_rank));
}

#[test]
fn a_rank_that_leaves_fails_only_what_it_has_not_done() {
    [2, 3, 7, 64].into_iter().for_each(|size| on_ranks(size, teamwork::leaving_rank));
}

#[test]
fn different_operations_are_an_error_on_all_ranks() {
    [2, 3, 4, 7].into_iter().for_each(|size| on_ranks(size, teamwork::ranks_out_of_step));
}

#[test]
fn ranks_share_a_file() {
    let dir = tempfile::tempdir().unwrap();
    on_ranks(3, |comm| teamwork::shared_file(comm, &dir.path().join("shared")));
}

#[test]
fn a_team_does_not_form_without_all_ranks() {
    for comm in Threads::group(3) {
        let error = Team::new(&comm, Duration::from_millis(10)).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::TimedOut);
        assert_eq!(error.to_string(), "ranks 1 and 2 did not come within 10ms");
    }
}

#[test]
fn an_abort_ends_all_waits() {
    on_ranks(4, |comm| {
        let waited = Team::new(comm, PATIENT).and_then(|team| match comm.rank() {
            0 => {
                comm.abort();
                team.barrier()
            }
            1 => comm.duplicate(PATIENT).map(drop),
            _ => team.barrier(),
        });
        assert_eq!(waited.unwrap_err().to_string(), "a rank has aborted the job");
    });
}
