//! Calls that all ranks of a parallel file make together.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use h5glass_vfd::Coherence;

use super::OpenFile;
use crate::data::Access;
use crate::format::Address;
use crate::ranks::{Arguments, Needs, Peers, Role, Step, Turn, words};
use crate::{Error, Result};

/// A call that is collective if its file is parallel.
#[derive(Clone, Copy)]
pub(crate) struct Collective<'a> {
    pub name: &'static str,
    /// What must be the same on all ranks.
    pub arguments: &'a dyn Fn(&mut Arguments),
    /// Why this rank cannot go ahead, if so.
    pub objection: Option<&'a Error>,
    pub needs: Needs,
    /// Whether lenient ranks may give different arguments, and then each do their own.
    pub may_part: bool,
}

impl<'a> Collective<'a> {
    pub fn new(name: &'static str, arguments: &'a dyn Fn(&mut Arguments)) -> Self {
        Self { name, arguments, objection: None, needs: Needs::Nothing, may_part: false }
    }
}

impl OpenFile {
    /// Runs `body` on all ranks, which then all succeed or all fail. In a serial file it just runs `body`.
    #[inline]
    pub fn together<R>(
        self: &Arc<Self>,
        call: Collective<'_>,
        body: impl FnOnce() -> Result<R>,
    ) -> Result<R> {
        self.together_if(true, call, body)
    }

    #[inline]
    pub fn together_if<R>(
        self: &Arc<Self>,
        is_collective: bool,
        call: Collective<'_>,
        body: impl FnOnce() -> Result<R>,
    ) -> Result<R> {
        let turn = match self.store.writers().peers().filter(|_| is_collective) {
            Some(peers) => self.begin(peers, call)?.map(|turn| (peers, turn)),
            None => return body(),
        };
        let result = body();
        match turn {
            Some((peers, _turn)) => {
                self.end(peers, result.as_ref().map(drop).map_err(Error::clone)).and(result)
            }
            None => result,
        }
    }

    /// `None` for a part of another call, and for a closed file, which fails without a word to the others.
    fn begin<'a>(self: &Arc<Self>, peers: &'a Peers, call: Collective<'_>) -> Result<Option<Turn<'a>>> {
        if peers.role().is_some() || self.closed.load(Relaxed) {
            return Ok(None);
        }
        match call.name {
            "read" | "write" => {}
            "close" => self.store.probe().collective_close(),
            _ => self.store.probe().collective_metadata(),
        }
        let turn = peers.take_role(Role::Alike);
        let ready = call.objection.cloned().map_or_else(|| self.store.check_usable(), Err);
        let met = peers.meet(
            call.name,
            call.arguments,
            ready.map(|()| call.needs),
            call.may_part && peers.is_lenient,
        );
        match met.and_then(|()| if peers.needs() == Needs::Storing { self.store_held(peers) } else { Ok(()) })
        {
            Ok(()) => Ok(Some(turn)),
            Err(error) => self.end(peers, Err(error)).map(|()| None),
        }
    }

    fn end(&self, peers: &Peers, outcome: Result<()>) -> Result<()> {
        let store = &self.store;
        let outcome = outcome.and_then(|()| self.delete_unused_orphans(peers));
        store.count_all_as_written();
        // A rank's own raw I/O goes past the overlay, so raw data must not stay there.
        let wants_commit = store.is_writable() && (store.is_commit_due() || store.holds_raw());
        let agreed = match peers.agree(Step::End(store.state()), outcome.clone(), wants_commit) {
            Ok(true) => {
                let flushed = self.flush();
                peers.agree(Step::End(store.state()), flushed, false)
            }
            agreed => agreed,
        };
        agreed.map(drop).map_err(|error| {
            if !peers.can_go_on(
                store.state(),
                store.check_usable().is_err() || (store.is_writable() && store.holds_raw()),
            ) {
                store.poison(error.clone());
            }
            outcome.err().unwrap_or(error)
        })
    }

    /// Stores the writes that any rank holds.
    fn store_held(self: &Arc<Self>, peers: &Peers) -> Result<()> {
        let attributes = if peers.is_lenient { self.store_held_attributes(peers) } else { Ok(()) };
        let holds_chunks = self.session.access.hold_filtered_writes > 0;
        // The writes were reported as done, so losing them poisons the file.
        attributes
            .and_then(|()| if holds_chunks { self.store_held_chunks(peers) } else { Ok(()) })
            .map_err(|error| self.store.poison(error))
    }

    fn store_held_chunks(self: &Arc<Self>, peers: &Peers) -> Result<()> {
        let own = words::encode(peers.held.lock().datasets().map(|address| address.0));
        let all: BTreeSet<_> = peers.gather(own)?.iter().flat_map(|bytes| words::decode(bytes)).collect();
        let store = |address| self.node(Address(address), &Access::default())?.dataset()?.store_held(peers);
        all.into_iter().try_for_each(store).and_then(|()| peers.reach(Step::Written))
    }

    /// Deletes the objects that have no link, and no handle on any rank. That may orphan others.
    fn delete_unused_orphans(&self, peers: &Peers) -> Result<()> {
        while !self.closed.load(Relaxed) {
            let orphans = self.orphans();
            if orphans.is_empty() {
                break;
            }
            let used = peers.any_of(orphans.iter().map(|&(_, has_handles)| has_handles))?;
            if !used.contains(&false) {
                break;
            }
            let mut unused = orphans.iter().zip(used).filter(|(_, is_used)| !is_used);
            self.call(|| {
                self.store.edit(|| unused.try_for_each(|(&(address, _), _)| self.delete_orphan(address)))
            })?;
        }
        Ok(())
    }

    /// Returns `error`, which keeps this rank from making the call `name`, once the others have heard of it.
    #[cold]
    pub fn withdraw(self: &Arc<Self>, name: &'static str, error: Error) -> Error {
        let call = Collective { objection: Some(&error), ..Collective::new(name, &|_| ()) };
        self.together(call, || Ok(())).err().unwrap_or(error)
    }

    /// Commits, as a collective call if the file is parallel and writable.
    pub fn flush_together(self: &Arc<Self>) -> Result<()> {
        let flush = || {
            self.together_if(self.store.is_writable(), Collective::new("flush", &|_| ()), || {
                self.flush_with_neighbours()
            })
        };
        self.store.writers().peers().map_or_else(flush, |peers| peers.flushing(flush))
    }

    /// Makes each rank's independent transfers take turns with the others', or no longer.
    pub fn set_atomicity(self: &Arc<Self>, peers: &Peers, is_atomic: bool) -> Result<()> {
        let arguments = |arguments: &mut Arguments| _ = arguments.add("atomic", &is_atomic);
        let turns = self.together(Collective::new("set_atomicity", &arguments), || {
            if is_atomic && self.store.driver().capabilities().coherence == Coherence::AfterSync {
                return Err(unsupported!("the atomic mode needs a coherent file system"));
            }
            Ok(is_atomic.then(|| std::fs::File::open(&self.path)).transpose()?)
        })?;
        *peers.turns.lock() = turns;
        Ok(())
    }

    /// The end of a collective open: what a rank alone must not be the first to need.
    pub fn finish_opening(self: &Arc<Self>) -> Result<()> {
        self.root()?;
        if self.store.is_writable() { self.call(|| Ok(())) } else { Ok(()) }
    }

    /// Closes a parallel file under its open handles, since the ranks could not agree on when the last goes.
    pub fn close_together(self: &Arc<Self>, peers: &Peers) -> Result<()> {
        if self.closed.load(Relaxed) {
            return Ok(());
        }
        let mut call = self.store.probe().call("close_file", None);
        let closed = self.together(Collective::new("close", &|_| ()), || {
            let _drained = self.store.drain()?;
            let committed = if self.store.is_writable() { self.last_commit() } else { Ok(()) };
            self.closed.store(true, Relaxed);
            self.store.trace_cache();
            committed.and(self.store.shut())
        });
        let closed = closed.and(self.leave(peers)).inspect_err(|error| error.trace(&mut call));
        drop(call);
        if peers.have_met() {
            self.store.probe().merge(peers.team());
        }
        self.store.probe().close();
        closed
    }

    /// Closes a parallel file without the others, and returns how that went. `None` for any other file.
    pub(super) fn leave_ranks(&self) -> Option<Result<()>> {
        let left = self.leave(self.store.writers().peers()?);
        self.store.probe().close();
        Some(left)
    }

    /// Ends this rank's use of the file without the others. Rank 0 commits, since it has all the metadata.
    fn leave(&self, peers: &Peers) -> Result<()> {
        if self.closed.swap(true, Relaxed) {
            return Ok(());
        }
        let _turn = peers.take_role(Role::Own);
        let commits = peers.leads() && self.store.is_writable();
        let committed =
            if commits { self.store.drain().and_then(|_drained| self.last_commit()) } else { Ok(()) };
        if !peers.held.lock().is_empty() {
            // A drop has nobody to return an error to, and most programs have no subscriber.
            eprintln!(
                "h5glass: {peers:?} lost the writes that it held, since {:?} was not closed by all ranks",
                self.path
            );
        }
        committed.and(self.store.shut())
    }
}
