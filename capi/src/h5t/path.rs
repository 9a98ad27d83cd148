//! The way from one type in memory to another, through the program's functions where it has any.

use std::cell::UnsafeCell;
use std::sync::Arc;

use h5glass::Datatype;
use h5glass::datatype::Converter;
use h5glass::datatype::definition::{Class, Definition, Member, ReferenceForm};
use rustc_hash::FxHashMap;

use super::memory::{Elements, hvl_t, no_memory, zeros};
use super::native::checked;
use super::{exception, registry};
use crate::c::Opaque;
use crate::h5p::Transfer;
use crate::h5r::H5R_ref_t;
use crate::ids::Lent;
use crate::prelude::*;

/// `H5T_conv_t`: both types, the path's data, the count, the strides of both buffers, the buffers and the list.
pub(super) type Function =
    unsafe extern "C" fn(Id, Id, *mut H5T_cdata_t, usize, usize, usize, *mut u8, *mut u8, Id) -> c_int;

/// `H5T_cmd_t`.
const INITIALIZE: c_int = 0;
pub(super) const CONVERT: c_int = 1;
const FREE: c_int = 2;

/// `H5T_BKG_YES`.
const NEEDS_BACKGROUND: c_int = 2;

#[repr(C)]
pub(super) struct H5T_cdata_t {
    pub command: c_int,
    need_bkg: c_int,
    recalc: bool,
    r#priv: Opaque,
}

/// About how many bytes of a transfer the program's functions get at a time, so that the copies on the way stay in the cache.
const STRIP_LEN: usize = 128 << 10;

/// What all steps of one conversion share.
pub(super) struct Job<'a> {
    pub list: Id,
    pub transfer: &'a Transfer,
    /// Whether the sources are ours, so that what they point at is freed.
    pub consumes: bool,
}

/// With the member's offsets on both sides.
type MemberPath = (usize, usize, Arc<Path>);

pub(super) enum Step {
    Copy,
    Engine(Box<Converter>),
    Registered {
        function: Function,
        is_hard: bool,
    },
    Reference,
    /// The members that both have, and the sources' other members.
    Compound(Vec<MemberPath>, Vec<(usize, Datatype)>),
    Array(Arc<Path>),
    Sequence(Arc<Path>),
}

pub(super) struct Path {
    pub from: Datatype,
    pub to: Datatype,
    pub step: Step,
    pub data: UnsafeCell<H5T_cdata_t>,
}

// SAFETY: once a path is shared, only the program's function uses its data.
unsafe impl Sync for Path {}

fn between(from: &Definition, to: &Definition) -> Result<Arc<Path>> {
    registry::find(&checked(from)?, &checked(to)?)
}

fn compound(from: &[Member], to: &[Member]) -> Result<Step> {
    let targets = FxHashMap::from_iter(to.iter().map(|member| (&member.name, member)));
    let (mut common, mut others) = (Vec::new(), Vec::new());
    for source in from {
        match targets.get(&source.name) {
            Some(target) => common.push((source.offset, target.offset, between(&source.ty, &target.ty)?)),
            None if source.ty.has_addresses() => others.push((source.offset, checked(&source.ty)?)),
            None => {}
        }
    }
    Ok(Step::Compound(common, others))
}

/// Copies `len` bytes of each element. Each side has its elements, their size, and the offset of those bytes.
fn copy_each(from: (&[u8], usize, usize), to: (&mut [u8], usize, usize), len: usize) {
    let pairs = from.0.chunks_exact(from.1).zip(to.0.chunks_exact_mut(to.1));
    macro_rules! copy {
        ($len:expr) => {
            pairs.for_each(|(source, target)| {
                target[to.2..][..$len].copy_from_slice(&source[from.2..][..$len])
            })
        };
    }
    // A constant length turns each copy into one move.
    match len {
        1 => copy!(1),
        2 => copy!(2),
        4 => copy!(4),
        8 => copy!(8),
        _ => copy!(len),
    }
}

/// The `len` bytes at `offset` of each element of `size` bytes.
fn column(elements: &[u8], size: usize, offset: usize, len: usize) -> Result<Vec<u8>> {
    let mut column = zeros(elements.len() / size, len)?;
    copy_each((elements, size, offset), (&mut column, len, 0), len);
    Ok(column)
}

/// Whether two members are copied, and the second follows the first on both sides.
fn are_one_copy((from, to, first): &MemberPath, (next_from, next_to, next): &MemberPath) -> bool {
    let len = first.from.size();
    matches!((&first.step, &next.step), (Step::Copy, Step::Copy))
        && (from + len, to + len) == (*next_from, *next_to)
}

impl Path {
    pub fn new(from: Datatype, to: Datatype) -> Result<Self> {
        let data = |command, need_bkg| H5T_cdata_t { command, need_bkg, recalc: false, r#priv: Opaque::NULL };
        let mut path = Self { from, to, step: Step::Copy, data: data(CONVERT, 0).into() };
        let (from, to) = (path.from.definition(), path.to.definition());
        if from.same_as(to) && !from.has_addresses() {
            return Ok(path);
        }
        for candidate in registry::candidates(&path.from, &path.to) {
            let (function, is_hard) = (candidate.function, candidate.is_hard);
            path.data = data(INITIALIZE, 0).into();
            // SAFETY: this command takes no elements.
            if unsafe { path.call(function, 0, [std::ptr::null_mut(); 2], Id::DEFAULT) }.is_ok() {
                path.data.get_mut().command = CONVERT;
                path.step = Step::Registered { function, is_hard };
                return Ok(path);
            }
            // That is how a function declines.
            crate::h5e::clear();
        }
        path.step = match (&from.class, &to.class) {
            (Class::Compound(from), Class::Compound(to)) => compound(from, to)?,
            (Class::Array { base: from, dims }, Class::Array { base: to, dims: other }) if dims == other => {
                Step::Array(between(from, to)?)
            }
            (Class::Sequence(from), Class::Sequence(to)) => Step::Sequence(between(from, to)?),
            (Class::Reference(ReferenceForm::Revised), Class::Reference(ReferenceForm::Revised)) => {
                Step::Reference
            }
            (Class::Reference(form), Class::Reference(other)) if form == other => Step::Copy,
            _ => Step::Engine(Converter::new(&path.from, &path.to)?.into()),
        };
        let needs_background = match &path.step {
            Step::Array(element) => element.needs_background(),
            step => matches!(step, Step::Compound(..)),
        };
        path.data = data(CONVERT, if needs_background { NEEDS_BACKGROUND } else { 0 }).into();
        Ok(path)
    }

    pub fn needs_background(&self) -> bool {
        // SAFETY: a function says so when it is initialised.
        unsafe { (*self.data.get()).need_bkg == NEEDS_BACKGROUND }
    }

    /// The program's function, if this step is one that needs no second buffer.
    pub fn function_in_place(&self) -> Option<Function> {
        let Step::Registered { function, .. } = self.step else { return None };
        // SAFETY: a function says so when it is initialised.
        unsafe { (*self.data.get()).need_bkg == 0 }.then_some(function)
    }

    /// Whether `test` holds for this path or one inside it.
    pub fn any(&self, test: &dyn Fn(&Self) -> bool) -> bool {
        test(self)
            || match &self.step {
                Step::Compound(members, _) => members.iter().any(|(.., member)| member.any(test)),
                Step::Array(element) | Step::Sequence(element) => element.any(test),
                _ => false,
            }
    }

    /// Whether the program has a say in this step.
    pub fn calls_back(&self, transfer: &Transfer) -> bool {
        match self.step {
            Step::Registered { .. } => true,
            Step::Engine(_) => transfer.on_exception.is_some(),
            _ => false,
        }
    }

    /// Whether the target of this step has members that its source lacks.
    pub fn lacks_members(&self) -> bool {
        matches!((&self.step, &self.to.definition().class),
            (Step::Compound(common, _), Class::Compound(wanted)) if common.len() < wanted.len())
    }

    /// Whether this step leaves some of its target as it is: members that the source lacks, and the gaps, where
    /// a struct has the fields that its type does not name.
    fn is_partial(&self) -> bool {
        matches!(&self.step, Step::Compound(members, _)
            if members.iter().map(|(.., member)| member.to.size()).sum::<usize>() < self.to.size())
    }

    /// # Safety
    /// The buffers are as `function` needs them for `count` elements.
    pub unsafe fn call(
        &self,
        function: Function,
        count: usize,
        buffers: [*mut u8; 2],
        list: Id,
    ) -> Result<()> {
        let [from, to] = [&self.from, &self.to].map(|datatype| Lent(super::register(datatype.clone())));
        let list = if list == Id::DEFAULT { crate::h5p::H5P_LST_DATASET_XFER_ID_g } else { list };
        // SAFETY: as the caller promises.
        let status =
            unsafe { function(from.0, to.0, self.data.get(), count, 0, 0, buffers[0], buffers[1], list) };
        if status < 0 {
            return Err(failure!(
                Datatype,
                CantConvert,
                "the program's conversion of {} to {} failed",
                self.from,
                self.to
            ));
        }
        Ok(())
    }

    /// Whether this step looks at what its target held, or keeps some of that.
    pub fn uses_target(&self) -> bool {
        self.is_partial() || matches!(self.step, Step::Registered { .. }) && self.needs_background()
    }

    /// How many elements of a transfer to convert at a time.
    pub fn strip_count(&self) -> usize {
        STRIP_LEN.div_ceil(self.from.size().max(self.to.size()))
    }

    /// Does what [`run`](Self::run) does, for the elements of a transfer.
    ///
    /// # Safety
    /// The sources are valid elements.
    pub unsafe fn run_in_strips(&self, sources: &[u8], targets: &mut [u8], job: &Job) -> Result<()> {
        let [from_len, to_len] = [&self.from, &self.to].map(|datatype| datatype.size() * self.strip_count());
        let mut strips = sources.chunks(from_len).zip(targets.chunks_mut(to_len));
        // SAFETY: as the caller promises.
        strips.try_for_each(|(sources, targets)| unsafe { self.run(sources, targets, job) })
    }

    /// Converts `sources` into as many `targets`, which hold the background.
    ///
    /// # Safety
    /// The sources are valid elements.
    pub unsafe fn run(&self, sources: &[u8], targets: &mut [u8], job: &Job) -> Result<()> {
        let (from_size, to_size) = (self.from.size(), self.to.size());
        let count = sources.len() / from_size;
        assert_eq!(targets.len(), count * to_size);
        let release = |datatype: &Datatype, bytes: &[u8]| {
            if !job.consumes || !datatype.definition().has_addresses() {
                return Ok(());
            }
            let elements = Elements { datatype, buffer: bytes.as_ptr().cast_mut(), selected: None, count };
            // SAFETY: they are sources that nothing needs any more. Releasing does not write to them.
            unsafe { elements.release(&Transfer::default()) }
        };
        // SAFETY: both sides have `count` elements, and the parts of valid elements are valid.
        unsafe {
            match &self.step {
                _ if count == 0 => {}
                Step::Copy => targets.copy_from_slice(sources),
                Step::Engine(converter) => {
                    converter.convert_untyped(sources.as_ptr(), targets.as_mut_ptr(), count)?;
                    exception::report(self, sources, targets, job.transfer)?;
                    release(&self.from, sources)?;
                }
                Step::Registered { function, .. }
                    if from_size <= to_size && self.function_in_place().is_some() =>
                {
                    targets[..sources.len()].copy_from_slice(sources);
                    self.call(*function, count, [targets.as_mut_ptr(), std::ptr::null_mut()], job.list)?;
                }
                Step::Registered { function, .. } => {
                    let mut in_place = zeros(count, from_size.max(to_size))?;
                    in_place[..sources.len()].copy_from_slice(sources);
                    self.call(*function, count, [in_place.as_mut_ptr(), targets.as_mut_ptr()], job.list)?;
                    targets.copy_from_slice(&in_place[..targets.len()]);
                }
                Step::Reference => {
                    for (source, target) in
                        sources.chunks_exact(from_size).zip(targets.chunks_exact_mut(to_size))
                    {
                        target
                            .as_mut_ptr()
                            .cast::<H5R_ref_t>()
                            .write_unaligned(H5R_ref_t::copy(source.as_ptr().cast()));
                    }
                    release(&self.from, sources)?;
                }
                Step::Compound(members, others) => {
                    for together in members.chunk_by(are_one_copy) {
                        let (from, to, member) = &together[0];
                        let len = together.iter().map(|(.., member)| member.to.size()).sum();
                        if matches!(member.step, Step::Copy) {
                            copy_each((sources, from_size, *from), (targets, to_size, *to), len);
                            continue;
                        }
                        let given = column(sources, from_size, *from, member.from.size())?;
                        let mut values = match member.needs_background() {
                            true => column(targets, to_size, *to, len)?,
                            false => zeros(count, len)?,
                        };
                        member.run(&given, &mut values, job)?;
                        copy_each((&values, len, 0), (targets, to_size, *to), len);
                    }
                    for (from, datatype) in others.iter().filter(|_| job.consumes) {
                        release(datatype, &column(sources, from_size, *from, datatype.size())?)?;
                    }
                }
                Step::Array(element) => element.run(sources, targets, job)?,
                Step::Sequence(element) => {
                    for (source, target) in
                        sources.chunks_exact(from_size).zip(targets.chunks_exact_mut(to_size))
                    {
                        let converted =
                            element.run_sequence(source.as_ptr().cast::<hvl_t>().read_unaligned(), job)?;
                        target.as_mut_ptr().cast::<hvl_t>().write_unaligned(converted);
                    }
                }
            }
        }
        Ok(())
    }

    /// # Safety
    /// `source` is a valid sequence of this path's elements.
    unsafe fn run_sequence(&self, source: hvl_t, job: &Job) -> Result<hvl_t> {
        let hvl_t { len, p: sources } = source;
        if len == 0 || sources.is_null() {
            return Ok(hvl_t { len: 0, p: std::ptr::null_mut() });
        }
        // SAFETY: as the caller promises; the new block has been made for `len` targets.
        unsafe {
            let p = libc::calloc(len, self.to.size()).cast::<u8>();
            if p.is_null() {
                return Err(no_memory(len.saturating_mul(self.to.size())));
            }
            let targets = std::slice::from_raw_parts_mut(p, len * self.to.size());
            self.run(std::slice::from_raw_parts(sources, len * self.from.size()), targets, job)
                .inspect_err(|_| libc::free(p.cast()))?;
            if job.consumes {
                libc::free(sources.cast());
            }
            Ok(hvl_t { len, p })
        }
    }
}

impl Drop for Path {
    fn drop(&mut self) {
        if let Step::Registered { function, .. } = self.step {
            self.data.get_mut().command = FREE;
            // SAFETY: this command takes no elements. Nothing can be done about its failure.
            let _ = unsafe { self.call(function, 0, [std::ptr::null_mut(); 2], Id::DEFAULT) };
        }
    }
}
