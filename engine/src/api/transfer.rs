//! Reads and writes of a parallel file: which are collective, and what is reported of them.

mod own;

use h5glass_observe::Transfer;

use super::content::Content;
use super::site::Role;
use crate::data::{Sharing, Source};
use crate::dataset::{MpioActualTransferMode as Mode, MpioNoCollectiveCause as Cause, MpioTransferMode};
use crate::format::Region;
use crate::open::Collective;
use crate::plist::DatasetTransfer;
use crate::ranks::{self, Arguments, Needs, Peers};
use crate::{Container, Conversion, Location, Result};

impl Container {
    #[inline]
    fn peers(&self) -> Option<&Peers> {
        self.site().file().store.writers().peers()
    }

    /// How the ranks share it, if it is in a parallel file and no collective call is under way.
    #[inline]
    pub(super) fn sharing(&self) -> Option<Sharing> {
        self.site().file().store.writers().peers().filter(|peers| peers.role().is_none())?;
        match self.site().role {
            Role::Attribute(_) => Some(Sharing::Replicated),
            _ => self.node().dataset().ok().map(|dataset| dataset.sharing()),
        }
    }

    /// Tells the list and the trace how a transfer goes. Returns whether all ranks are to make it together.
    #[inline]
    pub(super) fn announce(&self, list: Option<&DatasetTransfer>, sharing: Option<Sharing>) -> bool {
        if (list.is_none() && sharing.is_none()) || matches!(self.site().role, Role::Attribute(_)) {
            return false;
        }
        let is_sole = |peers: &Peers| peers.is_lenient && peers.size() == 1;
        let wanted = list.is_some_and(|list| list.mpio() == MpioTransferMode::Collective)
            || (sharing == Some(Sharing::Filtered) && self.peers().is_some_and(is_sole));
        let fell_back =
            |why| (Mode::NoCollective, Cause::NotContiguousOrChunkedDataset, Transfer::FellBack(why));
        let (mode, cause, traced) = match sharing.filter(|_| wanted) {
            None => (Mode::NoCollective, Cause::SetIndependent, Transfer::Independent),
            Some(Sharing::Contiguous) => {
                (Mode::ContiguousCollective, Cause::Collective, Transfer::Collective)
            }
            Some(Sharing::Chunked | Sharing::Filtered) => {
                (Mode::ChunkCollective, Cause::Collective, Transfer::Collective)
            }
            Some(Sharing::External) => fell_back("external storage"),
            Some(Sharing::Virtual) => fell_back("a virtual layout"),
            Some(Sharing::Replicated) => {
                fell_back("a compact layout, or variable-length elements or references")
            }
        };
        list.inspect(|list| list.report(mode, cause));
        sharing.inspect(|_| self.site().file().store.probe().transferred(self.node().address.0, traced));
        wanted && sharing.is_some()
    }

    /// Writes to a parallel file. The other ranks must hear of a mistake too, so it waits until they have met.
    pub(super) fn write_as_rank(
        &self,
        list: Option<&DatasetTransfer>,
        sharing: Sharing,
        limit: Conversion,
        checked: Result<(Content, &Region)>,
    ) -> Result<()> {
        let (file, mut is_collective) = (self.site().file(), self.announce(list, Some(sharing)));
        if let Some(peers) = self.peers().filter(|peers| peers.is_lenient) {
            if let Role::Attribute(attribute) = &self.site().role {
                let hold = |source: Source, _: &_| self.node().hold_attribute(peers, attribute, source);
                return checked?.0.as_source(self.stored_type(), limit, hold);
            }
            is_collective |= sharing == Sharing::Replicated;
        }
        let own_share = self.peers().filter(|_| is_collective || sharing != Sharing::Replicated);
        let arguments = |arguments: &mut Arguments| {
            self.site().add_to(arguments);
            if let (None, Ok((content, region))) = (own_share, &checked) {
                content.add_to(arguments.add_debug("selection", region), self.stored_type(), &file.store);
            }
        };
        // A rank that is about to fail asks for the vote, at which the others hear of that before they write.
        let is_plain = |(content, region): &(Content, &Region)| {
            self.node().dataset().is_ok_and(|it| it.is_plain_share(region))
                && content.as_source(self.stored_type(), limit, |_, _| Ok(())).is_ok()
        };
        let needs =
            if !is_collective || checked.as_ref().is_ok_and(is_plain) { Needs::Nothing } else { Needs::Vote };
        let call = Collective {
            objection: checked.as_ref().err(),
            needs,
            may_part: true,
            ..Collective::new("write", &arguments)
        };
        file.together_if(is_collective || own_share.is_none(), call, || {
            let (content, region) = checked.clone()?;
            let Some(peers) = own_share else { return self.write_alike(&content, limit, region) };
            let write = |together| {
                content.as_source(self.stored_type(), limit, |source, memory| {
                    self.node().dataset()?.write_share(peers, &[(region, source)], memory, together)
                })
            };
            if is_collective && !peers.are_apart() {
                return write(true);
            }
            let _own = is_collective.then(|| peers.take_role(ranks::Role::Own));
            peers.in_turn(true, || write(false))
        })
    }

    /// Runs a public read. In a collective one, each rank does its own I/O and all share any failure.
    #[inline]
    pub(super) fn read_call<R>(
        &self,
        list: Option<&DatasetTransfer>,
        read: impl FnOnce() -> Result<R>,
    ) -> Result<R> {
        self.call("read", || {
            let file = self.site().file();
            let is_collective = self.announce(list, self.sharing());
            let Some(peers) = self.peers() else { return read() };
            let object = |arguments: &mut Arguments| self.site().add_to(arguments);
            file.together_if(
                is_collective,
                Collective { may_part: true, ..Collective::new("read", &object) },
                || {
                    let _own = is_collective.then(|| peers.take_role(ranks::Role::Own));
                    peers.in_turn(false, read)
                },
            )
        })
    }
}

impl Location {
    /// Runs a public read of metadata. With `all_coll_metadata_ops`, here or in the file's access list, all ranks make it,
    /// and rank 0 reads for them.
    #[inline]
    pub(super) fn looking_up<R>(
        &self,
        (call, name): (&'static str, &[u8]),
        is_collective: bool,
        read: impl FnOnce() -> Result<R>,
    ) -> Result<R> {
        let file = self.site().file();
        let is_wanted = || is_collective || self.site().session().access.all_coll_metadata_ops;
        match file.store.writers().peers().filter(|peers| is_wanted() && peers.role().is_none()) {
            Some(peers) => {
                let arguments =
                    |arguments: &mut Arguments| self.site().add_to(arguments.add_name("name", name));
                // A closed file fails without a word to the others.
                let body = || if peers.role().is_some() { peers.read_once(read) } else { read() };
                file.together(Collective::new(call, &arguments), body)
            }
            None => read(),
        }
    }

    /// Gives a dataset of a writable parallel file the space that its ranks need to write alone. It is a
    /// collective call if, and only if, any is lacking.
    pub(super) fn complete_storage(&self) -> Result<()> {
        let (store, dataset) = (&self.site().file().store, self.node().dataset()?);
        if store.writers().share_elements() && store.is_writable() && dataset.lacks_storage()? {
            let object = |arguments: &mut Arguments| self.site().add_to(arguments);
            return self
                .site()
                .file()
                .together(Collective::new("dataset", &object), || dataset.complete_storage());
        }
        Ok(())
    }
}
