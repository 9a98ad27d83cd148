//! Opening a file with all ranks of a communicator.

use std::path::Path;
use std::sync::Arc;

use h5glass_observe::{Probe, Recorder};
use h5glass_vfd::{Access, Comm, Team};

use super::stack::Opened;
use super::{Request, Session, driver};
use crate::open::OpenFile;
use crate::ranks::{Arguments, HeldWrites, Needs, Peers, Role, Step, Writers};
use crate::{Error, OpenMode, Result};

impl Session {
    pub(super) fn open_together(
        mut request: Request,
        comm: &dyn Comm,
        hints: &[(String, String)],
    ) -> Result<Arc<OpenFile>> {
        request.access.driver_logs.iter_mut().for_each(|log| log.rank = Some(comm.rank() as u32));
        let (list, local) = (&request.access, comm.local_path(request.path));
        let team = Team::new(comm, list.rank_timeout)?;
        let recorder = list.trace.as_ref().map(Recorder::new).or_else(Recorder::from_environment);
        let probe = Probe::for_rank(recorder.as_ref(), request.path.display(), &team)?;
        let stripe = stripe(hints);
        stripe.into_iter().for_each(|bytes| probe.striped(bytes));
        hints.iter().for_each(|(key, value)| probe.hinted(key, value));
        let held = HeldWrites::new(list.hold_filtered_writes);
        let peers = Arc::new(Peers::new(team, probe.clone(), held, stripe, list.lenient_ranks));

        let (mut timed, _turn) = (probe.call(request.call_name(), None), peers.take_role(Role::Opening));
        let ready = match request.mode {
            OpenMode::ReadSWMR => Err(unsupported!("a parallel file cannot have a SWMR reader")),
            _ => Ok(()),
        };
        let given = std::mem::replace(&mut request.path, local);
        let arguments =
            |arguments: &mut Arguments| request.list_arguments(arguments.add("striping_unit", &stripe));
        let met = peers.meet("open", &arguments, ready.map(|()| Needs::Nothing), false);
        met.inspect_err(|error| error.trace(&mut timed))?;
        let opened = open_driver(&request, given, &peers, hints).and_then(|driver| {
            let file = Self::start(request, driver, probe.clone(), Writers::of_ranks(peers.clone()))?;
            file.finish_opening().map(|()| file)
        });
        let state = opened.as_ref().map(|file| file.store.state()).map_err(Error::clone);
        match peers.agree(Step::End(*state.as_ref().unwrap_or(&0)), state.map(drop), false) {
            Ok(_) => opened,
            Err(error) => opened.and_then(|file| Err(file.store.poison(error))),
        }
        .inspect_err(|error| error.trace(&mut timed))
    }
}

fn stripe(hints: &[(String, String)]) -> Option<u64> {
    let (_, bytes) = hints.iter().rfind(|(key, _)| key == "striping_unit")?;
    bytes.trim().parse().ok().filter(|&bytes| bytes > 0)
}

/// Rank 0 goes first, since it may have to create the file.
fn open_driver(request: &Request, path: &Path, peers: &Peers, hints: &[(String, String)]) -> Result<Opened> {
    let open = |rights| driver::timed(&request.access, || peers.team().comm().open(path, rights, hints));
    let first = peers.leads().then(|| open(request.rights())).transpose()?;
    peers.reach(Step::Opened)?;
    let rights = if request.rights() == Access::ReadOnly { Access::ReadOnly } else { Access::ReadWrite };
    let driver = first.map_or_else(|| open(rights), Ok)?;
    peers.reach(Step::Opened).map(|()| driver)
}

impl Request<'_> {
    /// All that decides what the ranks allocate, and when they meet.
    fn list_arguments(&self, arguments: &mut Arguments) {
        let list = &self.access;
        // Ranks may know one folder by different paths.
        let name = Path::new(self.path.file_name().unwrap_or_default());
        arguments.add("name", name).add_debug("mode", &self.mode);
        arguments.add_debug("libver_bounds", &list.libver_bounds).add_debug("alignment", &list.alignment);
        arguments.add("block sizes", &[list.meta_block_size, list.small_data_block_size]);
        arguments.add_debug("durability", &list.durability).add("verify_checksums", &list.verify_checksums);
        arguments.add("holds filtered writes", &(list.hold_filtered_writes > 0));
        arguments.add("all_coll_metadata_ops", &list.all_coll_metadata_ops);
        arguments
            .add("lenient_ranks", &list.lenient_ranks)
            .add("libver_follows_file", &list.libver_follows_file);
        arguments.add_settings("mdc_config", &list.mdc_config.to_config());
        arguments.add_digest("creation list", crate::ranks::digest(&format!("{:?}", self.spec)));
    }
}
