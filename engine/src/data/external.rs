//! External storage: a contiguous dataset whose bytes are pieces of plain files.

use std::mem::MaybeUninit;
use std::ops::Range;
use std::sync::Arc;

use h5glass_vfd::{Cause, Driver, Flavor, Label};
use parking_lot::Mutex;

use super::DatasetRef;
use super::sieve::Stored;
use crate::format::external::{ExternalFiles, ExternalSlot};
use crate::format::{Length, UNLIMITED};
use crate::heap::LocalHeap;
use crate::limits::reserve;
use crate::object::quoted;
use crate::store::Scope;
use crate::{Error, Result};

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct ExternalPiece {
    pub name: Vec<u8>,
    pub offset: u64,
    /// The last piece's may be [`UNLIMITED`].
    pub len: u64,
}

pub(super) fn load(scope: Scope, files: &ExternalFiles) -> Result<Vec<ExternalPiece>> {
    let heap = LocalHeap::open(scope, files.heap)?;
    let piece = |slot: &ExternalSlot| {
        Ok(ExternalPiece { name: heap.string(slot.name.0)?, offset: slot.offset.0, len: slot.len.0 })
    };
    files.slots.iter().map(piece).collect()
}

pub(super) fn total_len(pieces: &[ExternalPiece]) -> u64 {
    pieces.iter().fold(0, |total, piece| piece.len.saturating_add(total))
}

pub(super) fn validate(scope: Scope, pieces: &[ExternalPiece], needed: u64) -> Result<()> {
    for piece in pieces {
        if piece.name.is_empty() || piece.name.contains(&0) {
            return Err(invalid!("{} cannot be the name of an external file", quoted(&piece.name)));
        }
        let len = if piece.len == UNLIMITED { 0 } else { piece.len };
        scope.sizes().check_length(piece.offset.max(len), "an external file's offset or size")?;
    }
    match total_len(pieces) {
        total if total < needed => {
            Err(invalid!("the external files hold {total} bytes, and the dataset may need {needed}"))
        }
        _ if pieces.len() * 3 * scope.sizes().length() > 0xff00 => {
            Err(invalid!("{} external files are too many", pieces.len()))
        }
        _ => Ok(()),
    }
}

pub(super) fn store(scope: Scope, pieces: &[ExternalPiece]) -> Result<ExternalFiles> {
    let names: usize = pieces.iter().map(|piece| (piece.name.len() + 1).next_multiple_of(8)).sum();
    let mut heap = LocalHeap::create(scope, 8 + names as u64)?;
    let mut slot = |piece: &ExternalPiece| {
        Ok(ExternalSlot {
            name: Length(heap.insert(&piece.name)?),
            offset: Length(piece.offset),
            len: Length(piece.len),
        })
    };
    let slots = pieces.iter().map(&mut slot).collect::<Result<_>>()?;
    Ok(ExternalFiles { heap: heap.address, slots })
}

/// The pieces during one transfer. One file is open at a time.
pub(super) struct External<'a> {
    dataset: DatasetRef<'a>,
    pieces: &'a [ExternalPiece],
    writable: bool,
    open: Mutex<Option<(usize, Arc<dyn Driver>)>>,
}

type Transfer<'a> = dyn FnMut(&dyn Driver, u64, Range<usize>) -> std::io::Result<()> + 'a;

impl<'a> External<'a> {
    pub fn new(dataset: DatasetRef<'a>, pieces: &'a [ExternalPiece], writable: bool) -> Self {
        Self { dataset, pieces, writable, open: None.into() }
    }

    /// Shows `transfer` each file, the offset in it, and the part of the request that lies there.
    fn for_each_piece(&self, mut at: u64, len: usize, transfer: &mut Transfer) -> Result<()> {
        let (mut done, mut open) = (0, self.open.lock());
        for (index, piece) in self.pieces.iter().enumerate() {
            let here = piece.len.saturating_sub(at).min((len - done) as u64) as usize;
            if here > 0 {
                if open.as_ref().is_some_and(|(known, _)| *known != index) {
                    self.close(open.take())?;
                }
                let blame = |error| self.blame(index, error);
                let (_, driver) = match &mut *open {
                    Some(known) => known,
                    None => open.insert((index, self.open_piece(piece).map_err(blame)?)),
                };
                let moved = transfer(&**driver, piece.offset.saturating_add(at), done..done + here);
                moved.map_err(|error| self.failed(index, error))?;
            }
            (at, done) = (at.saturating_sub(piece.len), done + here);
        }
        if done < len { Err(corrupt!("the external files end before the dataset does")) } else { Ok(()) }
    }

    fn open_piece(&self, piece: &ExternalPiece) -> Result<Arc<dyn Driver>> {
        self.dataset.host.open_raw(&piece.name, &self.dataset.access, self.writable)
    }

    /// Closes the last file. A write is complete only then.
    pub fn finish(&self) -> Result<()> {
        self.close(self.open.lock().take())
    }

    /// Syncing here, and not at the next commit, needs no file to stay open.
    fn close(&self, open: Option<(usize, Arc<dyn Driver>)>) -> Result<()> {
        let Some((index, driver)) = open.filter(|_| self.writable) else { return Ok(()) };
        let synced = if self.dataset.scope.syncs() { driver.sync() } else { Ok(()) };
        synced.and(driver.close()).map_err(|error| self.failed(index, error))
    }

    fn blame(&self, index: usize, error: Error) -> Error {
        error.within(format_args!("external file {}", quoted(&self.pieces[index].name)))
    }

    /// After a failed write the elements are neither old nor new, and no commit may vouch for them.
    fn failed(&self, index: usize, error: std::io::Error) -> Error {
        let error = self.blame(index, error.into());
        if self.writable { self.dataset.scope.poison(error) } else { error }
    }

    fn label(&self, cause: Cause) -> Label {
        Label::new(Flavor::Draw, Some(self.dataset.scope.owner.0), cause)
    }
}

impl Stored for External<'_> {
    fn read(&self, at: u64, buffer: &mut [MaybeUninit<u8>], cause: Cause) -> Result<()> {
        buffer.fill(MaybeUninit::new(0));
        // SAFETY: every byte was just set.
        let buffer = unsafe { buffer.assume_init_mut() };
        self.for_each_piece(at, buffer.len(), &mut |file, at, range| {
            file.read_at(at, &mut buffer[range], self.label(cause))
        })
    }

    fn read_onto(&self, at: u64, len: u64, out: &mut Vec<u8>, cause: Cause) -> Result<()> {
        let (start, len) = (out.len(), reserve(out, len)?);
        out.resize(start + len, 0);
        self.for_each_piece(at, len, &mut |file, at, range| {
            file.read_at(at, &mut out[start..][range], self.label(cause))
        })
    }

    fn write(&self, at: u64, bytes: &[u8], cause: Cause) -> Result<()> {
        self.for_each_piece(at, bytes.len(), &mut |file, at, range| {
            file.write_at(at, &bytes[range], self.label(cause))
        })
    }
}
