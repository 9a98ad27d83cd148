//! The errors that all ranks get.

use std::io::{self, ErrorKind};

use crate::Error;

/// The kinds that survive the way to another rank.
const KINDS: [ErrorKind; 8] = [
    ErrorKind::NotFound,
    ErrorKind::AlreadyExists,
    ErrorKind::PermissionDenied,
    ErrorKind::ReadOnlyFilesystem,
    ErrorKind::StorageFull,
    ErrorKind::QuotaExceeded,
    ErrorKind::TimedOut,
    ErrorKind::Other,
];

/// How many different calls, and runs of ranks for each, a message lists.
const MOST_LISTED: usize = 8;

pub(super) fn encode(error: &Error) -> Vec<u8> {
    let number = |kind| KINDS.iter().position(|known| *known == kind).unwrap_or(KINDS.len() - 1);
    let kinds = [error.kind() as u8, error.io_kind().map_or(u8::MAX, |kind| number(kind) as u8)];
    [&kinds, error.to_string().as_bytes()].concat()
}

/// The error keeps its kind, so that all ranks take the same branch on it.
pub(super) fn decode(rank: usize, bytes: &[u8]) -> Error {
    let (&[kind, io_kind], text) = bytes.split_first_chunk().unwrap_or((&[u8::MAX; 2], &[]));
    let text = format!("rank {rank} failed: {}", String::from_utf8_lossy(text));
    let error = match KINDS.get(usize::from(io_kind)) {
        Some(&io_kind) => io::Error::new(io_kind, text).into(),
        None => failure!(Internal, Mpi, "{text}"),
    };
    error.of_kind(crate::ErrorKind::ALL.get(usize::from(kind)).copied().unwrap_or_default())
}

pub(super) fn diverged() -> Error {
    failure!(Internal, Mpi, "the ranks made the same call, but it took a different course on some")
}

/// Says who called what. `calls` are by rank.
pub(super) fn mismatch(calls: &[Vec<u8>]) -> Error {
    let (mut groups, mut unlisted) = (Vec::<(&[u8], Vec<usize>)>::new(), 0);
    for (rank, call) in calls.iter().enumerate() {
        match groups.iter().position(|(known, _)| known == call) {
            Some(group) => groups[group].1.push(rank),
            None if groups.len() < MOST_LISTED => groups.push((call, vec![rank])),
            None => unlisted += 1,
        }
    }
    let describe = |(call, ranks): &(&[u8], Vec<usize>)| {
        format!("{} called {}", list(ranks), String::from_utf8_lossy(call))
    };
    let mut parts: Vec<_> = groups.iter().map(describe).collect();
    parts.extend((unlisted > 0).then(|| format!("{unlisted} more made other calls")));
    failure!(Internal, Mpi, "all ranks must make the same call, but {}", parts.join("; "))
}

/// Ascending ranks, as in "ranks 0-3, 7".
fn list(ranks: &[usize]) -> String {
    let mut runs: Vec<_> = ranks
        .chunk_by(|a, b| a + 1 == *b)
        .map(|run| match run {
            [first, .., last] => format!("{first}-{last}"),
            _ => run[0].to_string(),
        })
        .collect();
    if runs.len() > MOST_LISTED {
        runs.splice(MOST_LISTED.., [format!("... ({} in all)", ranks.len())]);
    }
    format!("{} {}", if ranks.len() == 1 { "rank" } else { "ranks" }, runs.join(", "))
}
