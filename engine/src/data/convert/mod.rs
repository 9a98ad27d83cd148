//! Conversion between elements as a file stores them and as they are in memory.
//!
//! A pair of types is compiled once into a [`Program`]: a flat list of steps, one for each member. The steps
//! run one after another over strips of elements that stay in the CPU's cache, so each is a tight loop.

mod buffer;
mod compile;
mod enumeration;
mod fill;
mod heap;
mod members;
pub(crate) mod number;
mod padding;
mod pointers;
mod program;
mod reference;
mod sequence;
#[cfg(test)]
mod tests;
mod text;
#[cfg(test)]
#[cfg(feature = "libhdf5-tests")]
mod versus_libhdf5;

pub(crate) use buffer::Buffer;
use compile::{Compiler, Direction, Rules};
pub(crate) use fill::ListHeap;
use heap::Context;
pub(crate) use heap::{
    HeapReader, HeapWriter, copy_heap_objects, free_heap_objects, visit_heap_objects, zeroed,
};
pub(crate) use pointers::{Content, HeapUse, Pointer, for_each_pointer, update_addresses};
use program::Program;

use crate::Result;
use crate::format::datatype::{Class, Type};
use crate::types::owned;

/// How to turn stored elements into elements in memory.
pub(crate) struct ReadPlan {
    program: Program,
    memory: Type,
    rules: Rules,
    owns_memory: bool,
    is_copy: bool,
}

impl ReadPlan {
    /// A plan that yields Rust values: it refuses what is no valid enum, bool or string.
    pub fn new(file: &Type, memory: &Type) -> Result<Self> {
        Self::compile(file, memory, Rules::Rust)
    }

    /// A plan that keeps every bit wherever the two types agree, and validates nothing there.
    pub fn verbatim(file: &Type, memory: &Type) -> Result<Self> {
        Self::compile(file, memory, Rules::Verbatim)
    }

    /// A verbatim plan for C's layout, which refuses no value.
    pub fn untyped(file: &Type, memory: &Type) -> Result<Self> {
        Self::compile(file, memory, Rules::C)
    }

    fn compile(file: &Type, memory: &Type, rules: Rules) -> Result<Self> {
        let program = Compiler { direction: Direction::Read, rules }.program(file, memory)?;
        Ok(Self {
            is_copy: program.is_copy(),
            program,
            memory: memory.clone(),
            rules,
            owns_memory: owned::owns_memory(memory),
        })
    }

    /// The plan that yields the same elements from another stored type.
    pub fn for_stored(&self, file: &Type) -> Result<Self> {
        Self::compile(file, &self.memory, self.rules)
    }

    /// Whether bytes between the members in memory may be the caller's, and so must stay as they are.
    pub fn keeps_gaps(&self) -> bool {
        self.rules == Rules::C && self.memory.any(&|ty| matches!(ty.class, Class::Compound(_)))
    }

    /// Zeroes the slots that will own memory.
    ///
    /// # Safety
    /// `dst` has room for `count` elements.
    pub unsafe fn clear(&self, dst: *mut u8, count: usize) {
        if !self.keeps_gaps() {
            // SAFETY: the caller's promise.
            return unsafe { dst.write_bytes(0, count * self.memory_size()) };
        }
        // SAFETY: a slot lies inside its element.
        let mut zero = |ty: &Type, slot: *mut u8| unsafe { slot.write_bytes(0, ty.size) };
        owned::for_each_slot(&self.memory, dst, (count, self.memory_size()), &mut zero);
    }

    pub fn memory_type(&self) -> &Type {
        &self.memory
    }

    pub fn file_size(&self) -> usize {
        self.program.src_size
    }

    pub fn memory_size(&self) -> usize {
        self.program.dst_size
    }

    /// Whether stored bytes may be read straight into the buffer.
    pub fn is_copy(&self) -> bool {
        self.is_copy
    }

    /// Whether the buffer must be zeroed first, and [released](Self::release) after an error.
    pub fn owns_memory(&self) -> bool {
        self.owns_memory
    }

    /// Converts `count` elements.
    ///
    /// # Safety
    /// `dst` has room for them. What its slots held before is overwritten, not freed.
    pub unsafe fn run(
        &self,
        src: &[u8],
        dst: *mut u8,
        count: usize,
        heap: &mut dyn HeapReader,
    ) -> Result<()> {
        assert!(count.checked_mul(self.file_size()).is_some_and(|len| len <= src.len()));
        // SAFETY: `src` was just measured; the caller vouches for `dst`.
        unsafe { self.program.run_dense(src.as_ptr(), dst, count, &mut Context::reading(heap)) }
    }

    /// Frees what the elements own, and zeroes those slots.
    ///
    /// # Safety
    /// `dst` points at `count` elements, each of whose slots is zero or was set by [`run`](Self::run).
    pub unsafe fn release(&self, dst: *mut u8, count: usize) {
        // SAFETY: the caller's promise.
        unsafe { owned::release(&self.memory, dst, count) }
    }
}

/// How to turn elements in memory into stored elements.
pub(crate) struct WritePlan {
    program: Program,
    is_copy: bool,
    rules: Rules,
    can_refuse: bool,
}

impl WritePlan {
    /// A plan for Rust values. It stores zeros for their padding.
    pub fn new(memory: &Type, file: &Type) -> Result<Self> {
        Self::compile(memory, file, Rules::Rust)
    }

    /// A plan for elements whose every byte is initialised. It keeps them wherever the two types agree.
    pub fn verbatim(memory: &Type, file: &Type) -> Result<Self> {
        Self::compile(memory, file, Rules::Verbatim)
    }

    /// A verbatim plan for C's layout, in which text may get any mark and an enum have any value.
    pub fn untyped(memory: &Type, file: &Type) -> Result<Self> {
        Self::compile(memory, file, Rules::C)
    }

    fn compile(memory: &Type, file: &Type, rules: Rules) -> Result<Self> {
        let mut program = Compiler { direction: Direction::Write, rules }.program(memory, file)?;
        if !program.is_partial && !file.has_addresses() {
            program.copy_all_first();
        }
        Ok(Self { is_copy: program.is_copy(), can_refuse: program.can_refuse(), rules, program })
    }

    /// The plan that stores the same elements, of the type `memory`, as another type.
    pub fn for_stored(&self, memory: &Type, file: &Type) -> Result<Self> {
        Self::compile(memory, file, self.rules)
    }

    pub fn file_size(&self) -> usize {
        self.program.dst_size
    }

    pub fn memory_size(&self) -> usize {
        self.program.src_size
    }

    /// Whether the buffer's bytes may be written as they are.
    pub fn is_copy(&self) -> bool {
        self.is_copy
    }

    /// Whether some members of the file's type are left as they are.
    pub fn needs_background(&self) -> bool {
        self.program.is_partial
    }

    /// Whether [`check`](Self::check) can fail.
    pub fn can_refuse(&self) -> bool {
        self.can_refuse
    }

    /// Fails if [`run`](Self::run) would refuse one of `count` elements.
    ///
    /// # Safety
    /// `src` points at that many valid elements.
    #[inline]
    pub unsafe fn check(&self, src: *const u8, count: usize) -> Result<()> {
        // SAFETY: the caller's promise.
        if self.can_refuse { unsafe { self.program.rehearse(src, count) } } else { Ok(()) }
    }

    /// Converts `count` elements. If the plan needs a background or the file's type uses the heap, `dst` must
    /// hold the old elements or zeros; the heap objects of those that are replaced are removed.
    ///
    /// # Safety
    /// `src` points at that many valid elements.
    pub unsafe fn run(
        &self,
        src: *const u8,
        dst: &mut [u8],
        count: usize,
        heap: &mut dyn HeapWriter,
    ) -> Result<()> {
        assert!(count.checked_mul(self.file_size()).is_some_and(|len| len <= dst.len()));
        // SAFETY: `dst` was just measured; the caller vouches for `src`.
        unsafe { self.program.run_dense(src, dst.as_mut_ptr(), count, &mut Context::writing(heap)) }
    }
}
