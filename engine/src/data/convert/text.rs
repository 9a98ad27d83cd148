//! Strings of fixed and variable length, in any pairing.

use std::{ptr, slice};

use super::compile::{Compiler, Direction, Rules, no_path};
use super::heap::{Context, Stored};
use super::padding::{Field, Repad};
use super::program::{Op, Run};
use crate::format::datatype::{Charset, Class, Type};
use crate::types::before_nul;
use crate::types::owned::{self, RawSequence};
use crate::{Result, limits};

/// Where one side of the conversion keeps its text.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Place {
    Fixed(Field),
    /// A stored slot of this many bytes.
    Heap(usize),
    /// A pointer to NUL-terminated text.
    Terminated,
    /// A [`RawSequence`], which may hold NULs.
    Counted,
}

pub(super) struct TextOp {
    from: Place,
    to: Place,
    dst: Type,
    charset: Charset,
    validates: bool,
}

impl TextOp {
    pub fn compile(compiler: Compiler, src: &Type, dst: &Type) -> Result<Op> {
        let reading = compiler.direction == Direction::Read;
        let side = |ty: &Type, in_file: bool| match ty.class {
            Class::String(text) => {
                Ok((Place::Fixed(Field { size: ty.size, padding: text.padding }), text.charset))
            }
            Class::VarString(text) if in_file && ty.size > 8 => Ok((Place::Heap(ty.size), text.charset)),
            Class::VarString(text) if !in_file && ty.size == size_of::<usize>() => {
                Ok((Place::Terminated, text.charset))
            }
            Class::VarString(text) if compiler.is_verbatim() && ty.size == size_of::<RawSequence>() => {
                Ok((Place::Counted, text.charset))
            }
            _ => Err(no_path(src, dst)),
        };
        let ((from, source_charset), (to, charset)) = (side(src, reading)?, side(dst, !reading)?);
        // Text is often not what its mark says, and stays as it is. It only may not get a new mark that is false.
        let validates = match (source_charset, charset) {
            (Charset::Utf8, Charset::Ascii) => compiler.rules != Rules::C,
            (Charset::Ascii, Charset::Utf8) => !reading && !compiler.is_verbatim(),
            _ => false,
        };
        Ok(match (from, to) {
            (Place::Fixed(from), Place::Fixed(to)) if !validates => Op::repad(from, to, charset),
            _ => Op::Text(Box::new(Self { from, to, dst: dst.clone(), charset, validates })),
        })
    }

    /// # Safety
    /// The run's values are of the types that this was made for.
    pub unsafe fn run(&self, run: Run, context: &mut Context) -> Result<()> {
        if let (Place::Terminated, Place::Heap(_), false) = (self.from, self.to, self.validates)
            && context.is_rehearsal()
            && !owned::may_have_huge_text()
        {
            return Ok(());
        }
        if let (Place::Fixed(from), Place::Fixed(to)) = (self.from, self.to) {
            // SAFETY: the caller's promise.
            return unsafe { self.check_and_repad(run, from, to, context) };
        }
        // SAFETY: the caller's promise: each value is what its `Place` says.
        run.pairs().try_for_each(|(src, dst)| unsafe {
            let text = match self.from {
                Place::Heap(size) => {
                    let text = match Stored::decode(slice::from_raw_parts(src, size)) {
                        Some(stored) => Some(stored.bytes(1, context.reader()?)?),
                        None => None,
                    };
                    limits::hand_out(text.map_or(0, <[u8]>::len) as u64)?;
                    return self.place(text, dst);
                }
                Place::Fixed(field) => Some(field.text(slice::from_raw_parts(src, field.size))),
                Place::Terminated => owned::c_text(src.cast::<*const u8>().read_unaligned()),
                Place::Counted => {
                    Some(RawSequence::at(src)).filter(|text| !text.data.is_null()).map(|text| text.bytes(1))
                }
            };
            let Place::Heap(size) = self.to else { return self.place(text, dst) };
            let slot = slice::from_raw_parts_mut(dst, size);
            context.clear(&self.dst, slot)?;
            text.map_or(Ok(()), |text| context.store(text.len(), self.validated(text)?, slot))
        })
    }

    /// # Safety
    /// The run's values are these fields.
    unsafe fn check_and_repad(&self, run: Run, from: Field, to: Field, context: &mut Context) -> Result<()> {
        let repad = Repad::new(from, to, self.charset);
        // SAFETY: the caller's promise. The sources are taken as one only where they are next to one another.
        unsafe {
            if run.src_stride != from.size
                || !slice::from_raw_parts(run.src, from.size * run.count).is_ascii()
            {
                let sources = run.pairs().map(|(src, _)| slice::from_raw_parts(src, from.size));
                sources
                    .filter(|it| !it.is_ascii())
                    .try_for_each(|it| self.validated(repad.text(it)).map(drop))?;
            }
            if context.is_rehearsal() { Ok(()) } else { Op::repad(from, to, self.charset).run(run, context) }
        }
    }

    #[inline]
    fn validated<'a>(&self, text: &'a [u8]) -> Result<&'a [u8]> {
        if !self.validates || text.is_ascii() || self.charset == Charset::Utf8 && str::from_utf8(text).is_ok()
        {
            return Ok(text);
        }
        let expected = if self.charset == Charset::Ascii { "ASCII" } else { "valid UTF-8" };
        Err(failure!(Datatype, CantConvert, "the string {} is not {expected}", excerpt(text)))
    }

    /// Puts `text` anywhere but in the heap. `None` is a string that was never written.
    ///
    /// # Safety
    /// `dst` has room for the destination's type.
    #[inline]
    unsafe fn place(&self, text: Option<&[u8]>, dst: *mut u8) -> Result<()> {
        let copy = |text| owned::allocate_text(self.validated(text)?);
        // SAFETY: the caller's promise; `fitted` returns no more than there is room for.
        unsafe {
            match self.to {
                Place::Fixed(field) => {
                    field.store(self.validated(fitted(text.unwrap_or_default(), field.room())?)?, dst);
                }
                Place::Counted => dst.cast::<RawSequence>().write_unaligned(match text {
                    Some(text) => RawSequence { len: text.len(), data: copy(text)? },
                    None => RawSequence::NULL,
                }),
                Place::Terminated => {
                    // What follows a NUL is never seen, so it matters only that it is not checked.
                    let text = if self.validates { text.map(before_nul) } else { text };
                    dst.cast::<*mut u8>().write_unaligned(text.map_or(Ok(ptr::null_mut()), copy)?);
                }
                Place::Heap(_) => unreachable!("`run` stores in the heap"),
            }
        }
        Ok(())
    }
}

/// libhdf5 has no rule for cutting a variable-length string, so one that is too long is refused.
fn fitted(text: &[u8], room: usize) -> Result<&[u8]> {
    match before_nul(text) {
        text if text.len() <= room => Ok(text),
        text => {
            Err(failure!(Datatype, CantConvert, "the string {} does not fit in {room} bytes", excerpt(text)))
        }
    }
}

fn excerpt(text: &[u8]) -> String {
    const SHOWN: usize = 40;
    format!(
        "\"{}\"{}",
        text[..text.len().min(SHOWN)].escape_ascii(),
        if text.len() > SHOWN { "..." } else { "" }
    )
}
