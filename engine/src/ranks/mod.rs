//! What the ranks of a parallel file agree on, and how. See `docs/parallel.md`.
//!
//! A collective call is a series of steps, each one small reduction. A rank that fails goes straight to its
//! last step, which the others meet at whichever step is their next. So all stop there, with its error.

mod arguments;
mod driver;
mod failure;
mod heard;
mod held;
mod publish;
pub(crate) mod words;
mod writers;

use std::cell::RefCell;
use std::fmt;
use std::sync::{Arc, OnceLock, Weak};

use h5glass_observe::{Phase, Probe};
use h5glass_vfd::{Reduction, Team};
use parking_lot::{Mutex, ReentrantMutex, ReentrantMutexGuard};

pub(crate) use self::arguments::{Arguments, digest, quick_digest};
use self::heard::Heard;
pub(crate) use self::held::HeldWrites;
use self::publish::Publishing;
pub(crate) use self::writers::Writers;
use crate::{Error, Result};

/// What a rank is doing inside a collective call.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Role {
    /// The same as all others, with an empty cache. Rank 0 does all I/O for them.
    Opening,
    /// The same as all others. Rank 0 does all writes, and reads raw data for them.
    Alike,
    /// Its own part, with its own I/O.
    Own,
}

/// The point that a call has reached. All ranks must be at the same.
#[derive(Clone, Copy, Debug, Hash)]
pub(crate) enum Step {
    Opened,
    Share,
    Vote,
    /// On so many questions.
    Poll(usize),
    Written,
    Committed,
    /// With a digest of the file's state.
    End(u64),
}

/// What a rank needs of the others in a call, beyond its steps. Each includes those before it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Needs {
    #[default]
    Nothing,
    /// A vote on how to write.
    Vote,
    /// That the writes which it holds are stored first.
    Storing,
}

#[derive(Default)]
struct Call {
    role: Option<Role>,
    /// What has ended it. No rank takes a further step.
    failure: Option<Error>,
    /// Whether all ranks were in a call of the same name.
    is_met: bool,
    /// Whether their arguments differed, which the call allows.
    is_apart: bool,
    /// The most that any rank needed when they met.
    needs: Needs,
    /// The clock as all ranks see it, in seconds since 1970.
    time: u32,
    /// Whether it is a `flush`, which publishes on any storage.
    is_flushing: bool,
}

/// All ranks that have a file open.
pub(crate) struct Peers {
    team: Team,
    probe: Probe,
    /// One thread at a time speaks for the rank.
    call: ReentrantMutex<RefCell<Call>>,
    pub held: Mutex<HeldWrites>,
    /// The bytes in a stripe of the file, if a hint gives them.
    pub stripe: Option<u64>,
    /// Whether the ranks may do what libhdf5 lets them.
    pub is_lenient: bool,
    /// In the atomic mode, the file, which each independent transfer locks.
    pub turns: Mutex<Option<std::fs::File>>,
    /// There while rank 0 reads for the others.
    heard: Mutex<Option<Heard>>,
    /// The layer of the file's stack, if its storage needs one.
    publishing: OnceLock<Weak<Publishing>>,
}

impl fmt::Debug for Peers {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "rank {} of {}", self.rank(), self.size())
    }
}

/// Gives the thread a role until it is dropped.
#[must_use]
pub(crate) struct Turn<'a> {
    peers: &'a Peers,
    call: ReentrantMutexGuard<'a, RefCell<Call>>,
    outer: Option<Role>,
}

impl Drop for Turn<'_> {
    fn drop(&mut self) {
        self.call.borrow_mut().role = self.outer;
        if self.outer.is_none() {
            self.peers.abort_if_panicking();
        }
    }
}

impl Peers {
    pub fn new(team: Team, probe: Probe, held: HeldWrites, stripe: Option<u64>, is_lenient: bool) -> Self {
        let (call, turns, heard, publishing) = Default::default();
        Self { team, probe, call, held: held.into(), stripe, is_lenient, turns, heard, publishing }
    }

    pub fn rank(&self) -> usize {
        self.team.rank()
    }

    pub fn size(&self) -> usize {
        self.team.size()
    }

    /// Whether this is the rank that writes the metadata.
    pub fn leads(&self) -> bool {
        self.rank() == 0
    }

    pub fn team(&self) -> &Team {
        &self.team
    }

    /// The other ranks would wait for one that unwinds, and it for them when it finalises MPI.
    pub fn abort_if_panicking(&self) {
        if std::thread::panicking() {
            self.team.comm().abort();
        }
    }

    /// The calling thread's role, if it is inside a collective call.
    pub fn role(&self) -> Option<Role> {
        self.call.is_owned_by_current_thread().then(|| self.call.lock().borrow().role).flatten()
    }

    pub fn take_role(&self, role: Role) -> Turn<'_> {
        let call = self.call.lock();
        let outer = call.borrow_mut().role.replace(role);
        Turn { peers: self, call, outer }
    }

    /// The time of the current call.
    pub fn time(&self) -> u32 {
        self.call.lock().borrow().time
    }

    /// The most that any rank needs in the current call.
    pub fn needs(&self) -> Needs {
        self.call.lock().borrow().needs
    }

    /// Whether the ranks are in the current call with different arguments.
    pub fn are_apart(&self) -> bool {
        self.call.lock().borrow().is_apart
    }

    /// Runs an independent transfer. In the atomic mode, no other rank's overlaps one that `writes`.
    pub fn in_turn<R>(&self, writes: bool, transfer: impl FnOnce() -> Result<R>) -> Result<R> {
        let turns = self.turns.lock();
        let Some(file) = &*turns else {
            drop(turns);
            return transfer();
        };
        if writes { file.lock() } else { file.lock_shared() }?;
        let result = transfer();
        file.unlock().map_err(Error::from).and(result)
    }

    /// Whether all ranks came to the latest call, whatever became of it.
    pub fn have_met(&self) -> bool {
        self.call.lock().borrow().is_met
    }

    /// Sends and receives, unless the call has ended. A failure ends it.
    fn talk<R>(&self, talk: impl FnOnce(&Team) -> Result<R>) -> Result<R> {
        let call = self.call.lock();
        call.borrow().failure.clone().map_or(Ok(()), Err)?;
        let _wait = self.probe.phase(Phase::Wait, None);
        talk(&self.team).inspect_err(|error| call.borrow_mut().failure = Some(error.clone()))
    }

    fn publishing(&self) -> Option<Arc<Publishing>> {
        self.publishing.get()?.upgrade()
    }

    /// Lets the others see this rank's writes after the next step.
    fn publish(&self) -> Result<()> {
        let Some(publishing) = self.publishing() else { return Ok(()) };
        let is_flushing = self.call.lock().borrow().is_flushing;
        publishing.before_step(is_flushing)
    }

    /// The reduction of a step.
    fn step(&self, team: &Team, values: &mut [u64]) -> Result<()> {
        team.reduce(values, Reduction::Max)?;
        self.publishing().inspect(|it| it.after_step(self.call.lock().borrow().is_flushing));
        Ok(())
    }

    /// Runs the call `flush`.
    pub fn flushing<R>(&self, flush: impl FnOnce() -> R) -> R {
        let call = self.call.lock();
        call.borrow_mut().is_flushing = true;
        let result = flush();
        call.borrow_mut().is_flushing = false;
        result
    }

    /// The first step. It fails unless all ranks make the same call and are `ready` for it. If they `may_part`, their
    /// arguments may differ.
    pub fn meet(
        &self,
        name: &str,
        arguments: &dyn Fn(&mut Arguments),
        ready: Result<Needs>,
        may_part: bool,
    ) -> Result<()> {
        let (named, given) = (quick_digest(name), Arguments::digest(arguments));
        let time = crate::store::seconds_since_1970().into();
        let needs = if self.held.lock().is_empty() {
            ready.as_ref().copied().unwrap_or_default()
        } else {
            Needs::Storing
        };
        let ready = ready.map(drop).and(self.publish());
        let mut values = [self.blame(&ready), named, !named, given, !given, time, needs as u64];
        let call = self.call.lock();
        (call.borrow_mut().failure, call.borrow_mut().is_met) = (None, false);
        self.talk(|team| {
            self.step(team, &mut values)?;
            let [blamed, most_named, least_named, most_given, least_given, time, needs] = values;
            let is_met = most_named == !least_named;
            (call.borrow_mut().is_met, call.borrow_mut().time) = (is_met, time as u32);
            if is_met && blamed != 0 {
                return Err(self.spread(blamed, ready.err()));
            }
            call.borrow_mut().is_apart = most_given != !least_given;
            if !is_met || (self.are_apart() && !may_part) {
                let calls = team.all_gather(Arguments::text(name, arguments).into_bytes())?;
                return Err(failure::mismatch(&calls));
            }
            call.borrow_mut().needs = [Needs::Nothing, Needs::Vote, Needs::Storing][needs.min(2) as usize];
            Ok(())
        })
    }

    /// A later step. Returns the first failure of any rank, or else whether any `votes`.
    pub fn agree(&self, step: Step, outcome: Result<()>, votes: bool) -> Result<bool> {
        self.agree_on_most(step, outcome, votes.into()).map(|most| most != 0)
    }

    fn agree_on_most(&self, step: Step, outcome: Result<()>, vote: u64) -> Result<u64> {
        let (step, outcome) = (quick_digest(&step), outcome.and(self.publish()));
        let mut values = [self.blame(&outcome), step, !step, vote];
        self.talk(|team| {
            self.step(team, &mut values)?;
            match values {
                [0, most, least, voted] if most == !least => Ok(voted),
                [0, ..] => Err(failure::diverged()),
                [blamed, ..] => Err(self.spread(blamed, outcome.err())),
            }
        })
    }

    /// The least number that any rank has.
    pub fn least(&self, own: Option<u64>) -> Result<Option<u64>> {
        let most = self.agree_on_most(Step::Vote, Ok(()), own.map_or(0, |own| !own))?;
        Ok((most != 0).then_some(!most))
    }

    /// Replaces each of as many numbers on all ranks with the largest in its place.
    pub fn most(&self, values: &mut [u64]) -> Result<()> {
        self.reach(Step::Poll(values.len()))?;
        self.talk(|team| Ok(team.reduce(values, Reduction::Max)?))
    }

    /// The largest number of a lower rank, or 0. It must follow a step at once.
    pub fn most_below(&self, own: u64) -> Result<u64> {
        self.talk(|team| Ok(team.exclusive_max(own)?))
    }

    /// Waits for all ranks to reach `step`.
    pub fn reach(&self, step: Step) -> Result<()> {
        self.agree(step, Ok(()), false).map(drop)
    }

    /// Whether any rank says so.
    pub fn any(&self, is_so: bool) -> Result<bool> {
        self.agree(Step::Vote, Ok(()), is_so)
    }

    /// For each of as many questions on all ranks, whether any says yes.
    pub fn any_of(&self, answers: impl IntoIterator<Item = bool>) -> Result<Vec<bool>> {
        let mut values: Vec<u64> = answers.into_iter().map(u64::from).collect();
        self.most(&mut values)?;
        Ok(values.into_iter().map(|value| value != 0).collect())
    }

    /// Rank 0 runs `make`, and all get the bytes.
    pub fn share_of_leader(&self, make: impl FnOnce() -> Result<Vec<u8>>) -> Result<Vec<u8>> {
        let made = if self.leads() { make() } else { Ok(Vec::new()) };
        self.agree(Step::Share, made.as_ref().map(drop).map_err(Error::clone), false)?;
        self.talk(|team| Ok(team.broadcast(0, made?)?))
    }

    /// The bytes of the lowest rank that has any.
    pub fn first_offer(&self, own: Vec<u8>) -> Result<Option<Vec<u8>>> {
        let first = self.least((!own.is_empty()).then_some(self.rank() as u64))?;
        first.map(|rank| self.talk(|team| Ok(team.broadcast(rank as usize, own)?))).transpose()
    }

    /// Runs `read`, which takes no step, on all ranks. The others are given what rank 0 has read for it.
    pub fn read_once<R>(&self, read: impl FnOnce() -> Result<R>) -> Result<R> {
        let _own = self.take_role(Role::Own);
        let run = |heard| {
            *self.heard.lock() = Some(heard);
            (read(), self.heard.lock().take().unwrap_or_default())
        };
        if self.leads() {
            let (result, heard) = run(Heard::default());
            return self.share_of_leader(|| Ok(heard.encode())).and(result);
        }
        run(Heard::decode(&self.share_of_leader(|| Ok(Vec::new()))?)).0
    }

    /// Each rank's bytes, by rank.
    pub fn gather(&self, own: Vec<u8>) -> Result<Vec<Vec<u8>>> {
        self.reach(Step::Share)?;
        self.talk(|team| Ok(team.all_gather(own)?))
    }

    /// Delivers parcels to the ranks that they name. Returns this rank's, by sender.
    pub fn exchange(&self, parcels: Vec<(usize, Vec<u8>)>) -> Result<Vec<(usize, Vec<u8>)>> {
        let foreign = |(rank, _): &&(usize, Vec<u8>)| *rank != self.rank();
        self.reach(Step::Share)?;
        parcels.iter().filter(foreign).for_each(|(to, bytes)| self.probe.sent(*to, bytes.len() as u64));
        let received = self.talk(|team| Ok(team.exchange(parcels)?))?;
        received
            .iter()
            .filter(foreign)
            .for_each(|(from, bytes)| self.probe.received(*from, bytes.len() as u64));
        Ok(received)
    }

    /// After a failed call: whether the file is still whole, and in the same `state`, on all ranks.
    pub fn can_go_on(&self, state: u64, is_poisoned: bool) -> bool {
        let is_poisoned = is_poisoned || self.publishing().is_some_and(|it| it.has_failed());
        let (_wait, mut values) = (self.probe.phase(Phase::Wait, None), [is_poisoned.into(), state, !state]);
        self.team.reduce(&mut values, Reduction::Max).is_ok() && values == [0, state, !state]
    }

    /// A number whose maximum over all ranks names the first that has failed, or is 0.
    fn blame(&self, outcome: &Result<()>) -> u64 {
        if outcome.is_ok() { 0 } else { (self.size() - self.rank()) as u64 }
    }

    /// Gives the error of the `blamed` rank to those that have none of their own.
    fn spread(&self, blamed: u64, own: Option<Error>) -> Error {
        let rank = self.size() - blamed as usize;
        let told = self.team.broadcast(rank, own.as_ref().map(failure::encode).unwrap_or_default());
        own.unwrap_or_else(|| told.map_or_else(Error::from, |bytes| failure::decode(rank, &bytes)))
    }
}
