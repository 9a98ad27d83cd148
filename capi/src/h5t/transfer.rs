//! The way between a program's buffer and the engine.
//!
//! The engine converts, on all cores, unless the program has a say: then it moves the elements in the stored type, and
//! they are converted here. Those with members that the file lacks go through a dense copy in their own.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::Arc;

use h5glass::datatype::definition::{Class, Definition, ReferenceForm};
use h5glass::values::Values;
use h5glass::{Container, Datatype, Location};
use rustc_hash::FxHashMap;

use super::convert::convert_read;
use super::memory::{Elements, Slot, reallocate, zeros};
use super::native::checked;
use super::path::{Job, Path};
use super::{base_of, get, registry};
use crate::h5p::{self, Transfer};
use crate::h5r::H5R_ref_t;
use crate::prelude::*;

/// `ty` without the members that `other` lacks.
pub(super) fn common(ty: &Definition, other: &Definition) -> Definition {
    fn prune(ty: &mut Definition, other: &Definition) {
        if let (Class::Compound(members), Class::Compound(others)) = (&mut ty.class, &other.class) {
            let others = FxHashMap::from_iter(others.iter().map(|member| (&member.name, &member.ty)));
            members.retain(|member| others.contains_key(&member.name));
            members.iter_mut().for_each(|member| prune(&mut member.ty, others[&member.name]));
        } else if let (Some(base), Some(other)) = (base_of(ty), other.children().next()) {
            prune(base, other);
        }
    }
    let mut pruned = ty.clone();
    prune(&mut pruned, other);
    pruned
}

/// Adds the bytes of `ty`, which starts at `start`, that are not between members.
fn add_parts(ty: &Definition, start: usize, parts: &mut Vec<Range<usize>>) {
    match (&ty.class, parts.last_mut()) {
        (Class::Compound(members), _) => {
            members.iter().for_each(|member| add_parts(&member.ty, start + member.offset, parts))
        }
        (Class::Array { base, .. }, _) if base.any(&|ty| matches!(ty.class, Class::Compound(_))) => {
            (start..start + ty.size).step_by(base.size).for_each(|at| add_parts(base, at, parts));
        }
        (_, Some(last)) if last.end == start => last.end += ty.size,
        _ => parts.push(start..start + ty.size),
    }
}

/// Makes new elements the program's: their blocks go to its allocator, and their references get their `file`.
///
/// # Safety
/// The elements are valid, and alone own what they point at.
pub(super) unsafe fn hand_over(
    elements: Elements,
    transfer: &Transfer,
    file: Option<Arc<Location>>,
) -> Result<()> {
    // SAFETY: as the caller promises.
    unsafe {
        elements.for_each_slot(&mut |slot| match slot {
            Slot::Block(block, len) => reallocate(block, len, transfer),
            Slot::Reference(reference) => {
                file.iter().for_each(|file| H5R_ref_t::set_origin(reference, file));
                Ok(())
            }
        })
    }
}

/// Has `read` fetch the sources of `path`, and converts them into `targets`.
///
/// # Safety
/// `read` makes valid elements.
unsafe fn read_through(
    path: &Path,
    targets: &mut [u8],
    job: &Job,
    read: impl FnOnce(Elements) -> h5glass::Result<()>,
) -> Result<()> {
    let (count, size) = (targets.len() / path.to.size(), path.from.size());
    // After a failure, the program would take what is not yet converted for pointers.
    let has_pointers = [&path.from, &path.to].iter().any(|it| it.definition().has_addresses());
    if size <= path.to.size() && !has_pointers && !path.any(&Path::uses_target) {
        read(Elements::dense(&path.from, &mut targets[..count * size]))?;
        // SAFETY: as the caller promises.
        return unsafe { convert_read(path, targets, job) };
    }
    let mut sources = zeros(count, size)?;
    read(Elements::dense(&path.from, &mut sources))?;
    // SAFETY: as the caller promises.
    unsafe { path.run_in_strips(&sources, targets, job) }
}

/// Fills `elements` from `source` as the transfer list `list` says. `read` has the engine fill those that it is given.
///
/// # Safety
/// The elements may be written.
pub(crate) unsafe fn read_into(
    source: &Container,
    elements: Elements,
    list: Id,
    read: impl FnOnce(Elements) -> h5glass::Result<()>,
) -> Result<()> {
    if source.stores_as(elements.datatype) {
        return Ok(read(elements)?);
    }
    let (stored, wanted) = (source.plain_dtype(), elements.datatype.definition());
    let (path, transfer) = (registry::find(&stored, elements.datatype)?, h5p::read::<Transfer>(list)?);
    let filled = || checked(&common(wanted, stored.definition()));
    // SAFETY: as the caller promises; the sources are valid once the engine has read them.
    unsafe {
        if path.any(&|path| path.calls_back(&transfer)) {
            let job = &Job { list, transfer: &transfer, consumes: true };
            if let Some(run) = elements.as_run()? {
                read_through(&path, &mut *run, job, read)?;
            } else {
                let mut targets = elements.gather()?;
                read_through(&path, &mut targets, job, read)?;
                elements.scatter(&targets, std::slice::from_ref(&(0..wanted.size)))?;
            }
        } else if path.any(&Path::lacks_members) {
            let (filled, mut targets) = (filled()?, zeros(elements.count, wanted.size)?);
            read(Elements::dense(&filled, &mut targets))?;
            let mut parts = Vec::new();
            add_parts(filled.definition(), 0, &mut parts);
            elements.scatter(&targets, &parts)?;
        } else {
            read(elements)?;
        }
        let has_references = wanted.any(&|ty| ty.class == Class::Reference(ReferenceForm::Revised));
        if !has_references && transfer.allocate.is_none() {
            return Ok(());
        }
        let (datatype, file) = (&filled()?, source.file()?.as_location()?);
        hand_over(Elements { datatype, ..elements }, &transfer, Some(file.into()))
    }
}

/// Stores `elements` in `target` as the transfer list `list` says. `write` has the engine store those that it is given.
///
/// # Safety
/// The elements are valid.
pub(crate) unsafe fn write_from(
    target: &Container,
    elements: Elements,
    list: Id,
    write: impl FnOnce(Elements) -> h5glass::Result<()>,
) -> Result<()> {
    if target.stores_as(elements.datatype) {
        return Ok(write(elements)?);
    }
    let (stored, given) = (target.plain_dtype(), elements.datatype);
    if stored.definition() == given.definition() {
        return Ok(write(elements)?);
    }
    let transfer = h5p::read::<Transfer>(list)?;
    // A file can take what memory cannot: a revised reference as an original one to a region.
    if !registry::find(given, &stored).is_ok_and(|path| path.any(&|path| path.calls_back(&transfer))) {
        return Ok(write(elements)?);
    }
    // The engine keeps the stored members that it is not given.
    let has_members = stored.definition().any(&|ty| matches!(ty.class, Class::Compound(_)));
    let stored =
        if has_members { checked(&common(stored.definition(), given.definition()))? } else { stored };
    let (path, mut targets) = (registry::find(given, &stored)?, zeros(elements.count, stored.size())?);
    // SAFETY: as the caller promises; each target is zero or owns what it points at.
    unsafe {
        let sources = match elements.as_run()? {
            Some(run) => Cow::Borrowed(&*run),
            None => Cow::Owned(elements.gather()?),
        };
        let job = &Job { list, transfer: &transfer, consumes: false };
        let converted = path.run_in_strips(&sources, &mut targets, job);
        let targets = Elements::dense(&stored, &mut targets);
        converted.and_then(|()| Ok(write(targets)?)).and(targets.release(&Transfer::default()))
    }
}

/// A copy of the one element of the type `id` at `element`.
///
/// # Safety
/// `element` points to one, in C's layout.
pub(crate) unsafe fn take_value(id: Id, element: *const c_void) -> Result<Values> {
    // SAFETY: as the caller promises.
    Ok(unsafe { Values::from_untyped(&get(id)?, element.cast(), 1) }?)
}

/// Stores at `element`, in C's layout, the one element that `make` gives for the type `id`.
///
/// # Safety
/// `element` has room for one.
pub(crate) unsafe fn give_value(
    id: Id,
    make: impl FnOnce(&Datatype) -> Result<Values>,
    element: *mut c_void,
) -> Result<()> {
    // SAFETY: as the caller promises.
    Ok(unsafe { make(&get(id)?)?.to_untyped(element.cast()) }?)
}
