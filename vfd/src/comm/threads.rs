//! Ranks that are threads of one process.

use std::collections::{HashMap, VecDeque};
use std::path::Path;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::SeqCst};
use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};
use std::{fmt, io};

use parking_lot::{Condvar, Mutex, MutexGuard};

use super::{Comm, check_rank, name_ranks};
use crate::{Access, Driver, Sec2};

/// How often a receiver lets others run before it sleeps, which costs the sender a system call.
const YIELDS: usize = 8;

/// One rank of a job whose ranks are threads. It needs no MPI.
///
/// ```
/// use h5glass_vfd::{Team, Threads};
/// use std::time::Duration;
///
/// std::thread::scope(|scope| {
///     for comm in Threads::group(4) {
///         scope.spawn(move || {
///             let team = Team::new(&comm, Duration::from_secs(60)).unwrap();
///             assert_eq!(team.exclusive_sum(10).unwrap(), 10 * team.rank() as u64);
///         });
///     }
/// });
/// ```
#[derive(Clone)]
pub struct Threads {
    rank: usize,
    group: Arc<Group>,
}

/// What a group and all its duplicates share.
#[derive(Default)]
struct Job {
    aborted: AtomicBool,
    groups: Mutex<Vec<Weak<Group>>>,
}

struct Group {
    job: Arc<Job>,
    mailboxes: Vec<Mailbox>,
    /// The duplicates that some ranks have yet to ask for, by their number.
    forming: Mutex<HashMap<u64, Forming>>,
    formed: Condvar,
}

struct Forming {
    group: Arc<Group>,
    present: Vec<bool>,
    arrivals: usize,
    /// Who was absent when a rank gave up.
    missed: Option<Vec<usize>>,
}

#[derive(Default)]
struct Mailbox {
    letters: Mutex<VecDeque<Letter>>,
    delivered: Condvar,
    duplicates: AtomicU64,
}

struct Letter {
    from: usize,
    tag: u32,
    bytes: Vec<u8>,
}

impl Threads {
    /// Makes the ranks of a job, in order. Give each to a thread.
    pub fn group(size: usize) -> Vec<Self> {
        let group = Group::new(&Arc::default(), size);
        (0..size).map(|rank| Self { rank, group: group.clone() }).collect()
    }

    fn check_running(&self) -> io::Result<()> {
        match self.group.job.aborted.load(SeqCst) {
            true => Err(io::Error::new(io::ErrorKind::ConnectionAborted, "a rank has aborted the job")),
            false => Ok(()),
        }
    }
}

impl Group {
    fn new(job: &Arc<Job>, size: usize) -> Arc<Self> {
        let group = Arc::new(Self {
            job: job.clone(),
            mailboxes: (0..size).map(|_| Mailbox::default()).collect(),
            forming: Mutex::default(),
            formed: Condvar::new(),
        });
        let mut groups = job.groups.lock();
        groups.retain(|group| group.strong_count() > 0);
        groups.push(Arc::downgrade(&group));
        group
    }
}

impl Comm for Threads {
    fn rank(&self) -> usize {
        self.rank
    }

    fn size(&self) -> usize {
        self.group.mailboxes.len()
    }

    fn duplicate(&self, patience: Duration) -> io::Result<Arc<dyn Comm>> {
        let (started, size) = (Instant::now(), self.size());
        let number = self.group.mailboxes[self.rank].duplicates.fetch_add(1, SeqCst);
        let mut all = self.group.forming.lock();
        let forming = all.entry(number).or_insert_with(|| Forming {
            group: Group::new(&self.group.job, size),
            present: vec![false; size],
            arrivals: 0,
            missed: None,
        });
        forming.present[self.rank] = true;
        forming.arrivals += 1;
        let group = forming.group.clone();
        if forming.arrivals == size && forming.missed.is_none() {
            all.remove(&number);
            self.group.formed.notify_all();
        }
        while let Some(Forming { present, missed, .. }) = all.get_mut(&number) {
            self.check_running()?;
            let left = patience.saturating_sub(started.elapsed());
            if left.is_zero() || missed.is_some() {
                let missed = missed.get_or_insert_with(|| (0..size).filter(|&rank| !present[rank]).collect());
                self.group.formed.notify_all();
                let problem = format!("{} did not come within {patience:?}", name_ranks(missed));
                return Err(io::Error::new(io::ErrorKind::TimedOut, problem));
            }
            self.group.formed.wait_for(&mut all, left);
        }
        self.check_running().map(|()| Arc::new(Self { rank: self.rank, group }) as _)
    }

    fn send(&self, to: usize, tag: u32, bytes: Vec<u8>) -> io::Result<()> {
        check_rank(to, self.size())?;
        self.check_running()?;
        let mailbox = &self.group.mailboxes[to];
        mailbox.letters.lock().push_back(Letter { from: self.rank, tag, bytes });
        mailbox.delivered.notify_all();
        Ok(())
    }

    fn receive(&self, from: Option<usize>, tag: u32, patience: Duration) -> io::Result<(usize, Vec<u8>)> {
        from.map_or(Ok(()), |from| check_rank(from, self.size()))?;
        let (started, mailbox) = (Instant::now(), &self.group.mailboxes[self.rank]);
        let is_wanted = |letter: &Letter| letter.tag == tag && from.is_none_or(|from| from == letter.from);
        let (mut letters, mut yields) = (mailbox.letters.lock(), 0);
        loop {
            self.check_running()?;
            if let Some(letter) = letters.iter().position(is_wanted).and_then(|at| letters.remove(at)) {
                return Ok((letter.from, letter.bytes));
            }
            let left = patience.saturating_sub(started.elapsed());
            if left.is_zero() {
                return Err(io::ErrorKind::TimedOut.into());
            } else if yields < YIELDS {
                yields += 1;
                MutexGuard::unlocked(&mut letters, std::thread::yield_now);
            } else {
                mailbox.delivered.wait_for(&mut letters, left);
            }
        }
    }

    fn open(&self, path: &Path, access: Access, _: &[(String, String)]) -> io::Result<Arc<dyn Driver>> {
        Ok(Arc::new(Sec2::open(path, access)?))
    }

    fn abort(&self) {
        self.group.job.aborted.store(true, SeqCst);
        let groups: Vec<_> = self.group.job.groups.lock().iter().filter_map(Weak::upgrade).collect();
        for group in groups {
            // Whoever holds a lock either sees the flag or is waiting by the time that it is free.
            drop(group.forming.lock());
            group.formed.notify_all();
            for mailbox in &group.mailboxes {
                drop(mailbox.letters.lock());
                mailbox.delivered.notify_all();
            }
        }
    }
}

impl fmt::Debug for Threads {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Threads").field("rank", &self.rank).field("size", &self.size()).finish()
    }
}
