//! Variable-length sequences. A variable-length string also passes for a sequence of bytes.

use std::slice;

use super::compile::{Compiler, Direction, no_path};
use super::heap::{Context, Stored, zeroed};
use super::program::{Program, Run};
use crate::format::datatype::{Class, Type};
use crate::types::owned::{self, RawSequence};
use crate::{Result, limits};

pub(super) struct SequenceOp {
    direction: Direction,
    slot: Type,
    element: Program,
    /// Bytes of the heap object for each element.
    room: usize,
    is_nested: bool,
}

impl SequenceOp {
    pub fn new(compiler: Compiler, src: &Type, dst: &Type) -> Result<Self> {
        let (file, memory) = compiler.sides(src, dst);
        let Class::Sequence(memory_base) = &memory.class else { return Err(no_path(src, dst)) };
        let file_base = match &file.class {
            Class::Sequence(base) => base,
            _ if matches!(memory_base.class, Class::Integer { .. }) && memory_base.size == 1 => memory_base,
            _ => return Err(no_path(src, dst)),
        };
        assert!(memory.size == size_of::<RawSequence>() && file.size > 8, "slots were not laid out");
        let (from, to) = compiler.sides(file_base, memory_base);
        let element = compiler.program(from, to)?;
        Ok(Self {
            direction: compiler.direction,
            slot: file.clone(),
            element,
            room: file_base.room_in_sequence(),
            is_nested: file_base.has_addresses(),
        })
    }

    /// # Safety
    /// The run's values are slots of the types that this was made for.
    pub unsafe fn run(&self, run: Run, context: &mut Context) -> Result<()> {
        let mut scratch = Vec::new();
        // SAFETY: the caller's promise.
        run.pairs().try_for_each(|(src, dst)| unsafe {
            match self.direction {
                Direction::Read => self.read(slice::from_raw_parts(src, self.slot.size), dst.cast(), context),
                Direction::Write => {
                    let slot = slice::from_raw_parts_mut(dst, self.slot.size);
                    self.write(RawSequence::at(src), slot, &mut scratch, context)
                }
            }
        })
    }

    /// # Safety
    /// `dst` may be written.
    unsafe fn read(&self, slot: &[u8], dst: *mut RawSequence, context: &mut Context) -> Result<()> {
        let Some(stored) = Stored::decode(slot).filter(|stored| stored.len > 0) else {
            // SAFETY: the caller's promise.
            unsafe { dst.write_unaligned(RawSequence::NULL) };
            return Ok(());
        };
        let (len, bytes) = (stored.len, stored.bytes(self.room, context.reader()?)?);
        limits::hand_out(len.saturating_mul(self.element.dst_size.max(self.room)) as u64)?;
        let data = owned::allocate(len, self.element.dst_size, !self.element.is_copy())?;
        // SAFETY: `bytes` was measured and `data` made for `len` elements. The slot owns the zeroed elements
        // before any is converted, so a failure leaks nothing.
        unsafe {
            dst.write_unaligned(RawSequence { len, data });
            if !self.is_nested {
                return self.element.run_dense(bytes.as_ptr(), data, len, &mut Context::without_heap());
            }
            let bytes = bytes.to_vec();
            context.nesting.enter(stored.id)?;
            self.element.run_dense(bytes.as_ptr(), data, len, context)?;
        }
        context.nesting.leave();
        Ok(())
    }

    /// # Safety
    /// `src` holds valid elements.
    unsafe fn write(
        &self,
        src: RawSequence,
        slot: &mut [u8],
        scratch: &mut Vec<u8>,
        context: &mut Context,
    ) -> Result<()> {
        context.clear(&self.slot, slot)?;
        if src.len == 0 {
            return Ok(());
        }
        // SAFETY: the caller's promise. Elements that can be copied have no padding.
        let object = unsafe {
            if context.is_rehearsal() {
                self.element.rehearse(src.data, src.len)?;
                &[]
            } else if self.element.is_copy() {
                src.bytes(self.element.src_size)
            } else {
                *scratch = zeroed(src.len, self.room)?;
                self.element.run_dense(src.data, scratch.as_mut_ptr(), src.len, context)?;
                &scratch[..]
            }
        };
        context.store(src.len, object, slot)
    }
}
