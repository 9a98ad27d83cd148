//! Carries the messages of a team's operations, and ends them when a rank is absent, gone or out of step.
//!
//! All messages have one tag, so a rank that waits for anything also hears bad news at once.

use std::collections::{BTreeMap, VecDeque};
use std::io::{self, ErrorKind};
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::Traffic;
use super::message::{Label, Operation, garbled};
use crate::Comm;
use crate::comm::{check_rank, name_ranks};

const TAG: u32 = 32_767;
/// A roll call ends when nobody has answered for this long.
const ROLL_CALL: Duration = Duration::from_secs(1);
/// A rank that has not looked for bad news for this long does so before and after an operation.
const NEWS_INTERVAL: Duration = Duration::from_millis(1);
/// The kinds of error that keep their kind on the way to other ranks.
const KINDS: [ErrorKind; 3] = [ErrorKind::Other, ErrorKind::ConnectionAborted, ErrorKind::InvalidInput];

/// Why no operation from some number on can complete.
struct Failure {
    number: u64,
    kind: ErrorKind,
    text: String,
}

struct Letter {
    from: usize,
    operation: Operation,
    bytes: Vec<u8>,
}

pub(super) struct Post {
    comm: Arc<dyn Comm>,
    pub rank: usize,
    pub size: usize,
    pub traffic: Traffic,
    timeout: Duration,
    /// That of the current operation, and so how many have completed.
    number: u64,
    operation: Operation,
    /// What came before it was needed, by number and step.
    early: BTreeMap<(u64, u32), VecDeque<Letter>>,
    /// Those who have answered a roll call, and whether they were there in time.
    answers: BTreeMap<usize, bool>,
    failure: Option<Failure>,
    /// The other ranks know of the failure.
    has_told: bool,
    looked_for_news: Instant,
}

impl Post {
    pub fn new(comm: Arc<dyn Comm>, timeout: Duration) -> Self {
        Self {
            rank: comm.rank(),
            size: comm.size(),
            comm,
            traffic: Traffic::default(),
            timeout,
            number: 0,
            operation: Operation::Barrier,
            early: BTreeMap::new(),
            answers: BTreeMap::new(),
            failure: None,
            has_told: false,
            looked_for_news: Instant::now(),
        }
    }

    /// Does one operation.
    pub fn run<T>(
        &mut self,
        operation: Operation,
        steps: impl FnOnce(&mut Self) -> io::Result<T>,
    ) -> io::Result<T> {
        self.operation = operation;
        let result = self.look_for_news(false).and_then(|()| {
            let mut early = self.early.range(..(self.number + 1, 0)).flat_map(|(_, letters)| letters);
            if let Some(stray) = early.find(|letter| letter.operation != operation) {
                return Err(self.out_of_step(stray));
            }
            let result = steps(self)?;
            self.finish_sending()?;
            self.look_for_news(true).map(|()| result)
        });
        match &result {
            Ok(_) => self.number += 1,
            Err(error) => self.fail(error.kind(), error.to_string()),
        }
        result
    }

    /// The powers of two below the number of ranks. Each is a step, and the distance that its message goes.
    pub fn distances(&self) -> impl DoubleEndedIterator<Item = (u32, usize)> + use<> {
        (0..self.size.next_power_of_two().ilog2()).map(|step| (step, 1 << step))
    }

    pub fn send(&mut self, to: usize, step: u32, bytes: Vec<u8>) -> io::Result<()> {
        self.send_labelled(to, Label { number: self.number, step, operation: self.operation }, bytes)
    }

    /// The next message of a step, and its sender.
    pub fn receive(&mut self, step: u32) -> io::Result<(usize, Vec<u8>)> {
        if let Some(letter) = self.take_early(step) {
            return Ok((letter.from, letter.bytes));
        }
        let awaited = Label { number: self.number, step, operation: self.operation };
        loop {
            let Some((from, label, bytes)) = self.next_message(self.timeout)? else {
                return Err(self.call_the_roll(true));
            };
            if label == awaited {
                return Ok((from, bytes));
            }
            self.file(from, label, bytes)?;
            self.check_news(true)?;
        }
    }

    fn out_of_step(&self, letter: &Letter) -> io::Error {
        let problem = format!(
            "the ranks are out of step: rank {} is in {:?} and rank {} in {:?}",
            self.rank, self.operation, letter.from, letter.operation
        );
        io::Error::new(ErrorKind::InvalidInput, problem)
    }

    fn take_early(&mut self, step: u32) -> Option<Letter> {
        let letters = self.early.get_mut(&(self.number, step))?;
        let letter = letters.pop_front();
        if letters.is_empty() {
            self.early.remove(&(self.number, step));
        }
        letter
    }

    fn send_labelled(&mut self, to: usize, label: Label, mut bytes: Vec<u8>) -> io::Result<()> {
        check_rank(to, self.size)?;
        label.attach(&mut bytes);
        self.traffic.messages += 1;
        self.traffic.bytes += bytes.len() as u64;
        self.comm.send(to, TAG, bytes)
    }

    /// Files one message, and tells whether there was one.
    fn fetch(&mut self, patience: Duration) -> io::Result<bool> {
        let Some((from, label, bytes)) = self.next_message(patience)? else { return Ok(false) };
        self.file(from, label, bytes).map(|()| true)
    }

    fn next_message(&mut self, patience: Duration) -> io::Result<Option<(usize, Label, Vec<u8>)>> {
        let (from, mut bytes) = match self.comm.receive(None, TAG, patience) {
            Err(error) if error.kind() == ErrorKind::TimedOut => return Ok(None),
            other => other?,
        };
        Ok(Some((from, Label::detach(&mut bytes).ok_or_else(|| garbled(from))?, bytes)))
    }

    fn file(
        &mut self,
        from: usize,
        Label { number, step, operation }: Label,
        bytes: Vec<u8>,
    ) -> io::Result<()> {
        match operation {
            Operation::Present | Operation::Late => {
                self.answers.insert(from, operation == Operation::Present);
            }
            Operation::Broken if self.failure.as_ref().is_some_and(|known| known.number <= number) => {}
            Operation::Broken => {
                let kind = KINDS.get(step as usize).copied().unwrap_or(ErrorKind::Other);
                self.failure = Some(Failure { number, kind, text: String::from_utf8_lossy(&bytes).into() });
            }
            _ if number == self.number && operation != self.operation && self.answers.is_empty() => {
                return Err(self.out_of_step(&Letter { from, operation, bytes }));
            }
            _ => self.early.entry((number, step)).or_default().push_back(Letter { from, operation, bytes }),
        }
        Ok(())
    }

    /// The program may compute for long after an operation, so nothing may still depend on this rank.
    fn finish_sending(&mut self) -> io::Result<()> {
        let mut waited = Duration::ZERO;
        loop {
            match self.comm.finish_sending(10 * NEWS_INTERVAL) {
                Err(error) if error.kind() == ErrorKind::TimedOut => waited += 10 * NEWS_INTERVAL,
                other => return other,
            }
            self.look_for_news(true)?;
            if waited >= self.timeout {
                return Err(self.call_the_roll(true));
            }
        }
    }

    /// What a late rank needs may all be there, ahead of the news that the others have given up.
    fn look_for_news(&mut self, is_in_time: bool) -> io::Result<()> {
        let now = Instant::now();
        if !self.has_told && now - self.looked_for_news >= NEWS_INTERVAL.min(self.timeout) {
            self.looked_for_news = now;
            while self.fetch(Duration::ZERO)? {}
        }
        self.check_news(is_in_time)
    }

    fn check_news(&mut self, is_in_time: bool) -> io::Result<()> {
        if !self.has_told && !self.answers.is_empty() {
            return Err(self.call_the_roll(is_in_time));
        }
        match &self.failure {
            Some(failure) if failure.number <= self.number => {
                Err(io::Error::new(failure.kind, failure.text.clone()))
            }
            _ => Ok(()),
        }
    }

    /// Tells all ranks that this one has given up, and learns which others were waiting.
    #[cold]
    fn call_the_roll(&mut self, is_in_time: bool) -> io::Error {
        let operation = if is_in_time { Operation::Present } else { Operation::Late };
        let (rank, label) = (self.rank, Label { number: self.number, step: 0, operation });
        for other in (0..self.size).filter(|&other| other != rank) {
            _ = self.send_labelled(other, label, Vec::new());
        }
        self.answers.insert(rank, is_in_time);
        while self.answers.len() < self.size && self.fetch(ROLL_CALL).unwrap_or(false) {}
        let absent: Vec<_> = (0..self.size).filter(|rank| self.answers.get(rank) != Some(&true)).collect();
        let text = match absent.is_empty() {
            true => format!("all ranks came, but they did not finish within {:?}", self.timeout),
            false => format!("{} did not come within {:?}", name_ranks(&absent), self.timeout),
        };
        self.failure = Some(Failure { number: self.number, kind: ErrorKind::TimedOut, text: text.clone() });
        self.has_told = true;
        io::Error::new(ErrorKind::TimedOut, text)
    }

    /// Tells the ranks at each distance, who pass it on when they fail in turn.
    #[cold]
    fn fail(&mut self, kind: ErrorKind, text: String) {
        let Failure { number, kind, text } = match self.failure.take() {
            Some(earlier) if earlier.number <= self.number => earlier,
            _ => Failure { number: self.number, kind, text },
        };
        if !self.has_told {
            let step = KINDS.iter().position(|&known| known == kind).unwrap_or(0) as u32;
            let (rank, size, label) =
                (self.rank, self.size, Label { number, step, operation: Operation::Broken });
            let both_ways = |(_, distance)| [(rank + distance) % size, (rank + size - distance) % size];
            let mut neighbours: Vec<_> = self.distances().flat_map(both_ways).collect();
            neighbours.sort_unstable();
            neighbours.dedup();
            self.has_told =
                neighbours.into_iter().all(|to| self.send_labelled(to, label, text.clone().into()).is_ok());
        }
        self.failure = Some(Failure { number, kind, text });
    }
}

impl Drop for Post {
    fn drop(&mut self) {
        self.fail(ErrorKind::ConnectionAborted, format!("rank {} has left", self.rank));
    }
}
