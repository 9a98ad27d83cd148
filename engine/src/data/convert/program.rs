//! A compiled conversion, and the loop that runs it.

use std::mem::MaybeUninit;
use std::ops::Range;
use std::{ptr, slice};

use smallvec::SmallVec;

use super::enumeration::EnumMap;
use super::heap::Context;
use super::number::{self, Native};
use super::padding::{Field, Repad};
use super::reference::ReferenceOp;
use super::sequence::SequenceOp;
use super::text::TextOp;
use crate::Result;
use crate::format::datatype::{Charset, Type};

/// How many bytes of elements each step covers before the next step has its turn.
const STRIP_BYTES: usize = 12 << 10;

/// Evenly spaced values to convert. Neither side need be aligned.
#[derive(Clone, Copy)]
pub(super) struct Run {
    pub src: *const u8,
    pub src_stride: usize,
    pub dst: *mut u8,
    pub dst_stride: usize,
    pub count: usize,
}

impl Run {
    #[inline(always)]
    pub fn pairs(self) -> impl Iterator<Item = (*const u8, *mut u8)> {
        (0..self.count).map(move |at| {
            (self.src.wrapping_add(at * self.src_stride), self.dst.wrapping_add(at * self.dst_stride))
        })
    }

    /// Consecutive runs of at most `len` values.
    pub fn strips(self, len: usize) -> impl Iterator<Item = Self> {
        (0..self.count).step_by(len).map(move |start| Self {
            count: len.min(self.count - start),
            ..self.offset(start * self.src_stride, start * self.dst_stride)
        })
    }

    fn offset(self, from: usize, to: usize) -> Self {
        Self { src: self.src.wrapping_add(from), dst: self.dst.wrapping_add(to), ..self }
    }

    /// Stores `convert` of each value.
    ///
    /// # Safety
    /// The run's values are `S`s, with room for `D`s.
    #[inline(always)]
    pub unsafe fn map<S, D>(self, convert: impl Fn(S) -> D) {
        // SAFETY: the caller's promise.
        let one = |(src, dst): (*const u8, *mut u8)| unsafe {
            dst.cast::<D>().write_unaligned(convert(src.cast::<S>().read_unaligned()));
        };
        // With strides that the compiler knows, the first loop is vectorised.
        if (self.src_stride, self.dst_stride) == (size_of::<S>(), size_of::<D>()) {
            Self { src_stride: size_of::<S>(), dst_stride: size_of::<D>(), ..self }.pairs().for_each(one);
        } else {
            self.pairs().for_each(one);
        }
    }

    /// Whether `test` holds for each source. It does not stop early, so that it can be vectorised.
    ///
    /// # Safety
    /// The run's values are `S`s.
    #[inline(always)]
    pub unsafe fn all<S>(self, test: impl Fn(S) -> bool) -> bool {
        // SAFETY: the caller's promise.
        let and = |all, (src, _): (*const u8, _)| all & test(unsafe { src.cast::<S>().read_unaligned() });
        if self.src_stride == size_of::<S>() {
            Self { src_stride: size_of::<S>(), ..self }.pairs().fold(true, and)
        } else {
            self.pairs().fold(true, and)
        }
    }
}

pub(super) enum Op {
    Copy(usize),
    Zero(usize),
    /// Reverses this many bytes.
    Swap(usize),
    Native(Native),
    /// Any number to any other, bit by bit.
    Number(Box<(Type, Type)>),
    Enum(Box<EnumMap>),
    Repad(Repad),
    Text(Box<TextOp>),
    Array {
        len: usize,
        element: Box<Program>,
    },
    Sequence(Box<SequenceOp>),
    Reference(Box<ReferenceOp>),
}

/// An operation on the part of each element that starts `from` bytes into the source.
pub(super) struct Step {
    pub from: usize,
    pub to: usize,
    pub op: Op,
}

pub(super) struct Program {
    pub steps: SmallVec<[Step; 1]>,
    pub src_size: usize,
    pub dst_size: usize,
    /// Whether some member of the destination is left alone.
    pub is_partial: bool,
}

impl Program {
    pub fn new(src_size: usize, dst_size: usize) -> Self {
        Self { steps: SmallVec::new(), src_size, dst_size, is_partial: false }
    }

    pub fn push(&mut self, from: usize, to: usize, op: Op) {
        if let (Op::Copy(more), Some(Step { from: start, to: target, op: Op::Copy(len) })) =
            (&op, self.steps.last_mut())
            && (*start + *len, *target + *len) == (from, to)
        {
            *len += more;
            return;
        }
        self.is_partial |= matches!(&op, Op::Array { element, .. } if element.is_partial);
        self.steps.push(Step { from, to, op });
    }

    /// Adds the program of a member.
    pub fn append(&mut self, from: usize, to: usize, member: Self) {
        self.is_partial |= member.is_partial;
        for step in member.steps {
            self.push(from + step.from, to + step.to, step.op);
        }
    }

    /// Zeroes the bytes of the destination that are in none of its `members`.
    pub fn zero_between(&mut self, mut members: Vec<Range<usize>>) {
        members.sort_by_key(|member| member.start);
        let mut end = 0;
        for member in members.into_iter().chain(std::iter::once(self.dst_size..self.dst_size)) {
            if member.start > end {
                self.push(0, end, Op::Zero(member.start - end));
            }
            end = member.end;
        }
    }

    /// Replaces the copies of members that stay in their place by one of whole elements, which the other steps then
    /// overwrite. That takes a program whose steps set each byte once.
    pub fn copy_all_first(&mut self) {
        let stays = |step: &Step| matches!(step.op, Op::Copy(_)) && step.from == step.to;
        if self.src_size == self.dst_size && self.steps.iter().filter(|step| stays(step)).count() > 1 {
            self.steps.retain(|step| !stays(step));
            self.steps.insert(0, Step { from: 0, to: 0, op: Op::Copy(self.dst_size) });
        }
    }

    pub fn is_copy(&self) -> bool {
        matches!(self.steps[..], [Step { op: Op::Copy(len), .. }] if len == self.src_size && len == self.dst_size)
    }

    pub fn can_refuse(&self) -> bool {
        self.steps.iter().any(|step| step.op.can_refuse())
    }

    fn strip_len(&self) -> usize {
        (STRIP_BYTES / (self.src_size + self.dst_size)).max(1)
    }

    /// # Safety
    /// `src` points at `count` valid elements, and `dst` at room for as many, apart from them.
    pub unsafe fn run_dense(
        &self,
        src: *const u8,
        dst: *mut u8,
        count: usize,
        context: &mut Context,
    ) -> Result<()> {
        // SAFETY: the caller's promise.
        unsafe {
            self.run(Run { src, src_stride: self.src_size, dst, dst_stride: self.dst_size, count }, context)
        }
    }

    /// # Safety
    /// The run's sources are valid elements, and its destinations have room.
    unsafe fn run(&self, run: Run, context: &mut Context) -> Result<()> {
        if let [Step { from, to, op }] = &self.steps[..]
            && run.count > 0
            && (!context.is_rehearsal() || op.can_refuse())
        {
            // SAFETY: a step lies within its elements.
            return unsafe { op.run(run.offset(*from, *to), context) };
        }
        for strip in run.strips(self.strip_len()) {
            for Step { from, to, op } in &self.steps {
                if !context.is_rehearsal() || op.can_refuse() {
                    // SAFETY: a step lies within its elements.
                    unsafe { op.run(strip.offset(*from, *to), context) }?;
                }
            }
        }
        Ok(())
    }

    /// Runs the steps of a write that can refuse a value, and throws the results away.
    ///
    /// # Safety
    /// `src` points at `count` valid elements.
    pub unsafe fn rehearse(&self, src: *const u8, count: usize) -> Result<()> {
        if !self.can_refuse() {
            return Ok(());
        }
        let mut scratch = super::heap::zeroed(1, self.dst_size)?;
        let run = Run { src, src_stride: self.src_size, dst: scratch.as_mut_ptr(), dst_stride: 0, count };
        // SAFETY: every element goes to the one place that has room for it.
        unsafe { self.run(run, &mut Context::rehearsing()) }
    }
}

impl Op {
    pub fn repad(from: Field, to: Field, charset: Charset) -> Self {
        if from == to { Self::Copy(to.size) } else { Self::Repad(Repad::new(from, to, charset)) }
    }

    fn can_refuse(&self) -> bool {
        match self {
            Self::Copy(_) | Self::Zero(_) | Self::Swap(_) | Self::Native(_) | Self::Number(_) => false,
            Self::Repad(_) => false,
            Self::Enum(map) => map.refuses,
            Self::Array { element, .. } => element.can_refuse(),
            Self::Text(_) | Self::Sequence(_) | Self::Reference(_) => true,
        }
    }

    /// # Safety
    /// The run's values are of the types that this was compiled for.
    pub unsafe fn run(&self, run: Run, context: &mut Context) -> Result<()> {
        // SAFETY: the caller's promise. Numbers have no padding bytes, so all of theirs are initialised.
        unsafe {
            match self {
                Self::Copy(len) => copy(run, *len),
                Self::Zero(len) => zero(run, *len),
                Self::Swap(len) => swap(run, *len),
                Self::Native(native) => native.run(run),
                Self::Number(types) => {
                    let (from, to) = &**types;
                    for (src, dst) in run.pairs() {
                        dst.write_bytes(0, to.size);
                        let dst = slice::from_raw_parts_mut(dst, to.size);
                        number::convert(from, slice::from_raw_parts(src, from.size), to, dst);
                    }
                }
                Self::Enum(map) => map.run(run)?,
                Self::Repad(repad) => repad.run(run),
                Self::Text(text) => text.run(run, context)?,
                Self::Array { len, element } => repeat(run, *len, element, context)?,
                Self::Sequence(sequence) => sequence.run(run, context)?,
                Self::Reference(reference) => reference.run(run, context)?,
            }
        }
        Ok(())
    }
}

/// # Safety
/// Each value of the run has `len` bytes on both sides.
pub(super) unsafe fn copy(run: Run, len: usize) {
    use std::convert::identity;
    // SAFETY: the caller's promise.
    unsafe {
        match len {
            _ if (run.src_stride, run.dst_stride) == (len, len) => {
                ptr::copy_nonoverlapping(run.src, run.dst, len * run.count);
            }
            1 => run.map(identity::<MaybeUninit<u8>>),
            2 => run.map(identity::<MaybeUninit<u16>>),
            4 => run.map(identity::<MaybeUninit<u32>>),
            8 => run.map(identity::<MaybeUninit<u64>>),
            16 => run.map(identity::<MaybeUninit<u128>>),
            _ => run.pairs().for_each(|(src, dst)| ptr::copy_nonoverlapping(src, dst, len)),
        }
    }
}

/// # Safety
/// Each destination of the run has `len` bytes.
unsafe fn zero(run: Run, len: usize) {
    // SAFETY: the caller's promise. Reading a `()` touches no memory.
    unsafe {
        match len {
            1 => run.map(|()| [0_u8; 1]),
            2 => run.map(|()| [0_u8; 2]),
            3 => run.map(|()| [0_u8; 3]),
            4 => run.map(|()| [0_u8; 4]),
            5 => run.map(|()| [0_u8; 5]),
            6 => run.map(|()| [0_u8; 6]),
            7 => run.map(|()| [0_u8; 7]),
            _ => run.pairs().for_each(|(_, dst)| dst.write_bytes(0, len)),
        }
    }
}

/// # Safety
/// Each value of the run has `len` bytes on both sides.
pub(super) unsafe fn swap(run: Run, len: usize) {
    // SAFETY: the caller's promise.
    unsafe {
        match len {
            2 => run.map(u16::swap_bytes),
            4 => run.map(u32::swap_bytes),
            8 => run.map(u64::swap_bytes),
            _ => {
                for (src, dst) in run.pairs() {
                    (0..len).for_each(|at| dst.add(at).write(src.add(len - 1 - at).read()));
                }
            }
        }
    }
}

/// # Safety
/// Each value of the run is an array of `len` of `element`'s types.
unsafe fn repeat(run: Run, len: usize, element: &Program, context: &mut Context) -> Result<()> {
    let (src_size, dst_size) = (element.src_size, element.dst_size);
    // SAFETY: each of the three orders visits exactly the arrays' elements.
    unsafe {
        if (run.src_stride, run.dst_stride) == (len * src_size, len * dst_size) {
            element.run_dense(run.src, run.dst, len * run.count, context)
        } else if len < run.count.min(16) {
            (0..len).try_for_each(|at| element.run(run.offset(at * src_size, at * dst_size), context))
        } else {
            run.pairs().try_for_each(|(src, dst)| element.run_dense(src, dst, len, context))
        }
    }
}
