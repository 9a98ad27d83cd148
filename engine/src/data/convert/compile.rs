//! Decides whether and how one type converts to another.

use rustc_hash::FxHashMap;

use super::enumeration::EnumMap;
use super::number;
use super::program::{Op, Program};
use super::reference::ReferenceOp;
use super::sequence::SequenceOp;
use super::text::TextOp;
use crate::format::datatype::{Class, Member, Type};
use crate::{Error, Result};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Direction {
    Read,
    Write,
}

#[derive(Clone, Copy)]
pub(super) struct Compiler {
    pub direction: Direction,
    pub rules: Rules,
}

/// What the memory side holds.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Rules {
    Rust,
    /// Bytes: all are initialised, and any may be invalid.
    Verbatim,
    /// Bytes too. As in libhdf5, text is never validated, and what is no member of an enum becomes all ones.
    C,
}

pub(super) fn no_path(src: &Type, dst: &Type) -> Error {
    failure!(Datatype, CantConvert, "no conversion paths found from {src} to {dst}")
}

impl Compiler {
    pub fn is_verbatim(self) -> bool {
        self.rules != Rules::Rust
    }

    /// The types of the file and of memory, in that order.
    pub fn sides<'a>(self, src: &'a Type, dst: &'a Type) -> (&'a Type, &'a Type) {
        if self.direction == Direction::Read { (src, dst) } else { (dst, src) }
    }

    pub fn program(self, src: &Type, dst: &Type) -> Result<Program> {
        let mut program = Program::new(src.size, dst.size);
        if self.is_copy(src, dst) {
            program.push(0, 0, Op::Copy(src.size));
            return Ok(program);
        }
        let op = match (&src.class, &dst.class) {
            (Class::Compound(from), Class::Compound(to)) => return self.compound(program, from, to),
            (Class::Complex(_), _) | (_, Class::Complex(_)) => return self.complex(program, src, dst),
            (Class::Array { .. }, Class::Array { .. }) => self.array(src, dst)?,
            (Class::Enum { variants: from, .. }, Class::Enum { variants: to, .. }) => {
                Op::Enum(Box::new(EnumMap::new((src.size, from), (dst.size, to), self.rules != Rules::C)))
            }
            (Class::Enum { base, .. }, _) if dst.bits().is_some() => return self.program(base, dst),
            (Class::String(_) | Class::VarString(_), Class::String(_) | Class::VarString(_)) => {
                TextOp::compile(self, src, dst)?
            }
            (Class::Sequence(_) | Class::VarString(_), Class::Sequence(_) | Class::VarString(_)) => {
                Op::Sequence(Box::new(SequenceOp::new(self, src, dst)?))
            }
            (Class::Reference(_), Class::Reference(_)) => {
                return ReferenceOp::compile(self, program, src, dst);
            }
            (Class::Time { precision, .. }, Class::Time { precision: other, .. })
                if (src.size, precision) == (dst.size, other) =>
            {
                Op::Swap(src.size)
            }
            _ => number::op(src, dst).ok_or_else(|| no_path(src, dst))?,
        };
        program.push(0, 0, op);
        Ok(program)
    }

    /// Whether the bytes can move with nothing to convert, validate or leave out.
    fn is_copy(self, src: &Type, dst: &Type) -> bool {
        let needs_care = |ty: &Type| match ty.class {
            Class::Reference(_) | Class::Sequence(_) | Class::VarString(_) => true,
            Class::Enum { .. } | Class::String(_) => !self.is_verbatim() && self.direction == Direction::Read,
            Class::Compound(_) => !self.is_verbatim(),
            _ => false,
        };
        !src.any(&needs_care) && src.same_as(dst)
    }

    fn compound(self, mut program: Program, from: &[Member], to: &[Member]) -> Result<Program> {
        let sources: FxHashMap<_, _> = from.iter().map(|member| (&member.name, member)).collect();
        let mut targets: Vec<_> = to.iter().collect();
        targets.sort_by_key(|member| member.offset);
        for target in targets {
            let name = target.name.escape_ascii();
            match sources.get(&target.name) {
                Some(source) => {
                    let member = self.program(&source.ty, &target.ty);
                    let member = member.map_err(|error| error.within(format_args!("member \"{name}\"")))?;
                    program.append(source.offset, target.offset, member);
                }
                None if self.direction == Direction::Write => program.is_partial = true,
                None => {
                    return Err(failure!(
                        Datatype,
                        CantConvert,
                        "the stored compound has no member \"{name}\""
                    ));
                }
            }
        }
        match self.direction {
            Direction::Write if program.steps.is_empty() && self.rules != Rules::C => {
                return Err(failure!(
                    Datatype,
                    CantConvert,
                    "the two compounds have no member's name in common"
                ));
            }
            Direction::Write => {
                program.zero_between(to.iter().map(|it| it.offset..it.offset + it.ty.size).collect());
            }
            // Padding may be read along with members that all stay where they are.
            Direction::Read => {
                let in_place =
                    program.steps.iter().all(|step| matches!(step.op, Op::Copy(_)) && step.from == step.to);
                if in_place && self.rules != Rules::C && program.src_size == program.dst_size {
                    program.steps.clear();
                    program.push(0, 0, Op::Copy(program.src_size));
                }
            }
        }
        Ok(program)
    }

    /// Nested arrays match one array of all their dimensions, which is how Rust has to spell it.
    fn array(self, src: &Type, dst: &Type) -> Result<Op> {
        let ((from, from_dims), (to, to_dims)) = (flattened(src), flattened(dst));
        if from_dims != to_dims {
            return Err(no_path(src, dst));
        }
        self.repeated(from, to, src.size / from.size)
    }

    fn repeated(self, src: &Type, dst: &Type, len: usize) -> Result<Op> {
        let element = Box::new(self.program(src, dst)?);
        Ok(if element.is_copy() { Op::Copy(len * src.size) } else { Op::Array { len, element } })
    }

    fn complex(self, mut program: Program, src: &Type, dst: &Type) -> Result<Program> {
        match (parts(src), parts(dst), &src.class, &dst.class) {
            (Some(_), Some(_), Class::Complex(from), Class::Complex(to)) => {
                program.push(0, 0, self.repeated(from, to, 2)?);
            }
            (Some(from), Some(to), ..) => {
                for ((from, src), (to, dst)) in from.into_iter().zip(to) {
                    program.append(from, to, self.program(src, dst)?);
                }
                if self.direction == Direction::Write {
                    program.zero_between(to.map(|(offset, part)| offset..offset + part.size).into());
                }
            }
            // As in C, a real number takes the real part.
            (.., Class::Complex(base), _) if dst.bits().is_some() => {
                program.append(0, 0, self.program(base, dst)?)
            }
            (.., Class::Complex(base)) if src.bits().is_some() => {
                program.append(0, 0, self.program(src, base)?);
                program.push(0, base.size, Op::Zero(base.size));
            }
            _ => return Err(no_path(src, dst)),
        }
        Ok(program)
    }
}

fn flattened(mut ty: &Type) -> (&Type, Vec<u32>) {
    let mut all = Vec::new();
    while let Class::Array { base, dims } = &ty.class {
        all.extend(dims);
        ty = base;
    }
    (ty, all)
}

/// The offsets and types of the real and imaginary parts, if `ty` can stand for a complex number.
fn parts(ty: &Type) -> Option<[(usize, &Type); 2]> {
    let found = match &ty.class {
        Class::Complex(base) | Class::Array { base, .. } if ty.size == base.size * 2 => {
            [(0, &**base), (base.size, &**base)]
        }
        Class::Compound(members) if members.len() == 2 => {
            let part = |name: &[u8]| {
                let member = members
                    .iter()
                    .find(|member| !member.name.is_empty() && name.starts_with(&member.name))?;
                Some((member.offset, &member.ty))
            };
            [part(b"real")?, part(b"imaginary")?]
        }
        _ => return None,
    };
    found.iter().all(|(_, part)| matches!(part.class, Class::Float(_))).then_some(found)
}
