//! References in each stored form, to and from an address or a [`Reference`] in memory.

use std::{ptr, slice};

use super::compile::{Compiler, Direction, no_path};
use super::heap::{Context, Stored, decode_address, decode_id, encode_address};
use super::program::{Op, Program, Run};
use crate::format::Address;
use crate::format::datatype::{Class, ReferenceForm, Type};
use crate::format::reference::{Part, Reference, check_fits, is_inline};
use crate::types::owned::RawReference;
use crate::{Result, limits};

pub(super) struct ReferenceOp {
    compiler: Compiler,
    slot: Type,
    form: ReferenceForm,
    /// Whether memory holds a pointer to a [`Reference`], not an 8-byte address.
    is_boxed: bool,
    memory_size: usize,
}

impl ReferenceOp {
    pub fn compile(compiler: Compiler, mut program: Program, src: &Type, dst: &Type) -> Result<Program> {
        let (file, memory) = compiler.sides(src, dst);
        let (Class::Reference(form), Class::Reference(memory_form)) = (&file.class, &memory.class) else {
            return Err(no_path(src, dst));
        };
        let op = |form, slot: Type, memory_size| {
            let is_boxed = *memory_form == ReferenceForm::Revised;
            assert!(
                memory_size >= if is_boxed { size_of::<RawReference>() } else { 8 },
                "slots were not laid out"
            );
            Op::Reference(Box::new(Self { compiler, slot, form, is_boxed, memory_size }))
        };
        match (form, memory_form) {
            _ if form == memory_form && *form != ReferenceForm::Revised && src.size == dst.size => {
                program.push(0, 0, Op::Copy(src.size));
            }
            // In memory it is the stored heap ID, padded.
            (ReferenceForm::Region, ReferenceForm::Region) if file.size < memory.size => {
                program.push(0, 0, Op::Copy(file.size));
                program.push(0, file.size, Op::Zero(dst.size - file.size));
            }
            (ReferenceForm::Region, ReferenceForm::Object) | (_, ReferenceForm::Region) => {
                return Err(no_path(src, dst));
            }
            _ => program.push(0, 0, op(*form, file.clone(), memory.size)),
        }
        Ok(program)
    }

    /// # Safety
    /// The run's values are slots of the types that this was made for.
    pub unsafe fn run(&self, run: Run, context: &mut Context) -> Result<()> {
        let home = context.home();
        // SAFETY: the caller's promise.
        run.pairs().try_for_each(|(src, dst)| unsafe {
            if self.compiler.direction == Direction::Read {
                let target = self.decode(slice::from_raw_parts(src, self.slot.size), context)?;
                limits::hand_out(target.as_ref().map_or(0, Reference::memory_len) as u64)?;
                dst.write_bytes(0, self.memory_size);
                if self.is_boxed {
                    let boxed = |target| Box::into_raw(Box::new(Reference { home: home.clone(), ..target }));
                    dst.cast::<RawReference>().write_unaligned(target.map_or(ptr::null_mut(), boxed));
                } else if let Some(target) = target {
                    dst.cast::<u64>().write_unaligned(target.plain_address()?.0.to_le());
                }
                return Ok(());
            }
            let plain;
            let target = if self.is_boxed {
                src.cast::<RawReference>().read_unaligned().as_ref()
            } else {
                plain = object_at(decode_address(slice::from_raw_parts(src, 8)));
                plain.as_ref()
            };
            self.encode(target, home.as_deref(), slice::from_raw_parts_mut(dst, self.slot.size), context)
        })
    }

    fn decode(&self, slot: &[u8], context: &mut Context) -> Result<Option<Reference>> {
        match self.form {
            // In a slot that is wider than an address, libhdf5 leaves junk after it.
            ReferenceForm::Object => {
                Ok(object_at(decode_address(&slot[..context.address_width(slot.len())])))
            }
            ReferenceForm::Region => {
                let width = context.address_width(slot.len() - 4);
                let Some(id) = decode_id(&slot[..width + 4]) else { return Ok(None) };
                match context.reader()?.object(id).and_then(|object| Reference::decode_region(object, width))
                {
                    // Programs copy these between files bit for bit. What is left dangles, and libhdf5 reads it.
                    Err(error)
                        if self.compiler.is_verbatim()
                            && error.io_kind().is_none()
                            && !error.is_over_limit() =>
                    {
                        Ok(None)
                    }
                    decoded => decoded.map(Some),
                }
            }
            ReferenceForm::Revised => {
                let (head, rest) = ([slot[0], slot[1]], &slot[2..]);
                if is_inline(head) {
                    return Reference::decode_revised(head, rest).map(Some);
                }
                let Some(stored) = Stored::decode(rest) else { return Ok(None) };
                Reference::decode_revised(head, stored.bytes(1, context.reader()?)?).map(Some)
            }
        }
    }

    fn encode(
        &self,
        target: Option<&Reference>,
        home: Option<&[u8]>,
        slot: &mut [u8],
        context: &mut Context,
    ) -> Result<()> {
        if self.form == ReferenceForm::Revised {
            context.clear(&self.slot, slot)?;
        }
        slot.fill(0);
        let Some(target) = target else { return Ok(()) };
        match self.form {
            ReferenceForm::Object => {
                check_fits(target.plain_address()?, slot.len())?;
                encode_address(target.address, slot);
                Ok(())
            }
            ReferenceForm::Region => {
                let width = context.address_width(slot.len() - 4);
                context.insert(&target.encode_region(width, context.bounds())?, &mut slot[..width + 4])
            }
            ReferenceForm::Revised => {
                let (head, body) = target.encode_revised(home, slot.len() - 10, context.bounds())?;
                slot[..2].copy_from_slice(&head);
                if is_inline(head) {
                    slot[2..][..body.len()].copy_from_slice(&body);
                    return Ok(());
                }
                context.store(body.len(), &body, &mut slot[2..])
            }
        }
    }
}

fn object_at(address: Address) -> Option<Reference> {
    address.get().filter(|address| address.0 != 0).map(|address| Reference::new(address, Part::Object))
}
