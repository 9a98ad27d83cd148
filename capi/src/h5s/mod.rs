//! `H5S`: dataspaces.

mod extent;
mod iterator;
mod query;
mod select;

use std::sync::Arc;

use h5glass::{Dataspace, Selected, SetOperation};
use parking_lot::Mutex;

pub(crate) use self::extent::sizes;
use crate::prelude::*;

/// Changes that wait until the selection is next used. C makes one call for each block or point, and each would
/// otherwise copy all that came before.
#[derive(Clone, Default)]
enum Pending {
    #[default]
    Nothing,
    Hyperslabs(Vec<(SetOperation, Vec<Dataspace>)>),
    /// The coordinates of the points that go before the dataspace's, from the very last.
    EarlierPoints(Vec<u64>),
}

#[derive(Clone)]
struct State {
    dataspace: Dataspace,
    pending: Pending,
    /// `H5Soffset_simple`'s. It is empty unless it moves the selection.
    offset: Vec<i64>,
    /// Whether it was created as simple, and has not been given a shape yet.
    lacks_shape: bool,
}

impl State {
    fn new(dataspace: Dataspace) -> Self {
        Self { dataspace, pending: Pending::Nothing, offset: Vec::new(), lacks_shape: false }
    }

    fn check_shape(&self) -> Result<()> {
        if self.lacks_shape {
            Err(failure!(Args, BadValue, "the dataspace has not been given a shape"))
        } else {
            Ok(())
        }
    }

    fn settle(&mut self) -> Result<&Dataspace> {
        match &self.pending {
            Pending::Nothing => {}
            Pending::Hyperslabs(steps) => self.replace(self.dataspace.combine_in_turn(steps)?),
            Pending::EarlierPoints(reversed) => {
                let mut all = self.dataspace.select_points(reversed.iter().rev().copied().collect())?;
                if let Selected::Points(later) = self.dataspace.selected() {
                    all.append_points(later)?;
                }
                self.replace(all);
            }
        }
        Ok(&self.dataspace)
    }

    fn replace(&mut self, dataspace: Dataspace) {
        (self.dataspace, self.pending) = (dataspace, Pending::Nothing);
    }
}

struct Space(Mutex<State>);

impl Held for Space {
    fn what() -> &'static str {
        "a dataspace"
    }

    fn kind(&self) -> Kind {
        Kind::DATASPACE
    }
}

fn with<R>(id: Id, apply: impl FnOnce(&mut State) -> Result<R>) -> Result<R> {
    let space: Arc<Space> = ids::get(id)?;
    apply(&mut space.0.lock())
}

/// Like [`with`], and quicker, for what neither takes long nor uses ids.
#[inline]
fn briefly<R>(id: Id, mut apply: impl FnMut(&mut State) -> Result<R>) -> Result<R> {
    let done =
        ids::peek(id, |space: &Space| space.0.try_lock().map(|mut state| apply(&mut state)).transpose())?;
    done.map_or_else(|| with(id, apply), Ok)
}

/// What `look` makes of the state, if no changes wait.
#[inline]
fn if_settled<R>(id: Id, look: impl Fn(&State) -> Option<R>) -> Result<Option<R>> {
    briefly(id, |state| Ok(matches!(state.pending, Pending::Nothing).then(|| look(state)).flatten()))
}

/// The dataspace, with its selection moved by its offset.
pub(crate) fn get(id: Id) -> Result<Dataspace> {
    if let Some(dataspace) = if_settled(id, |state| {
        (state.offset.is_empty() && !state.lacks_shape).then(|| state.dataspace.clone())
    })? {
        return Ok(dataspace);
    }
    with(id, |state| {
        state.check_shape()?;
        state.settle()?;
        Ok(if state.offset.is_empty() {
            state.dataspace.clone()
        } else {
            state.dataspace.shifted(&state.offset)?
        })
    })
}

/// The dataspace, with its selection as it was made.
fn unmoved(id: Id) -> Result<Dataspace> {
    if_settled(id, |state| Some(state.dataspace.clone()))?
        .map_or_else(|| with(id, |state| state.settle().cloned()), Ok)
}

/// What `look` tells of a dataspace that has the shape, and any selection.
fn of_shape<R>(id: Id, look: impl Fn(&Dataspace) -> R) -> Result<R> {
    briefly(id, |state| Ok(look(&state.dataspace)))
}

/// The shape for a new dataset or attribute.
pub(crate) fn extents(id: Id) -> Result<h5glass::Extents> {
    briefly(id, |state| state.check_shape().and_then(|()| Ok(state.dataspace.extents()?)))
}

pub(crate) fn register(dataspace: Dataspace) -> Id {
    register_state(State::new(dataspace))
}

fn register_state(state: State) -> Id {
    ids::register(Space(state.into()))
}

#[api(Dataspace, CantCopy)]
fn H5Scopy(id: Id) -> Result<Id> {
    with(id, |state| state.settle().map(drop).map(|()| state.clone())).map(register_state)
}

#[api(Dataspace, CantDec)]
fn H5Sclose(id: Id) -> Result<()> {
    ids::close_plain::<Space>(id, Kind::DATASPACE)
}

#[api(Dataspace, CantEncode)]
fn H5Sencode2(id: Id, buffer: ArrayOut<u8>, room: Option<&mut usize>, file_access: Id) -> Result<()> {
    let room = room.ok_or_else(|| bad_value!("the pointer to the size is null"))?;
    let bytes = unmoved(id)?.encode_for(crate::h5p::format_versions(file_access)?)?;
    if buffer.is_wanted() && *room >= bytes.len() {
        buffer.set(*room, bytes);
    } else {
        *room = bytes.len();
    }
    Ok(())
}

#[api(Dataspace, CantEncode)]
fn H5Sencode1(id: Id, buffer: ArrayOut<u8>, room: Option<&mut usize>) -> Result<()> {
    H5Sencode2(id, buffer, room, Id::DEFAULT)
}

#[api(Dataspace, CantDecode)]
fn H5Sdecode(buffer: Array<u8>) -> Result<Id> {
    let mut known: &[u8] = &[];
    while let len = Dataspace::encoded_len(known)
        && len > known.len()
    {
        known = buffer.get(len.min(isize::MAX as usize), "buffer")?;
    }
    Ok(register(Dataspace::decode(known)?))
}
