//! `H5T`: datatypes.

mod atomic;
mod committed;
mod composite;
mod convert;
mod exception;
mod float;
mod memory;
mod native;
mod path;
mod predefined;
mod registry;
mod text;
mod transfer;

use std::sync::OnceLock;

use h5glass::Datatype;
use h5glass::datatype::definition::{Class, Definition, Padding};
use parking_lot::RwLock;

pub(crate) use self::convert::H5Tconvert;
pub(crate) use self::memory::Elements;
pub(crate) use self::predefined::predefined;
pub(crate) use self::transfer::{give_value, read_into, take_value, write_from};
use crate::prelude::*;

/// `H5T_VARIABLE`.
const VARIABLE: usize = usize::MAX;

/// `H5T_class_t`.
mod class {
    use std::ffi::c_int;

    pub const STRING: c_int = 3;
    pub const OPAQUE: c_int = 5;
    pub const COMPOUND: c_int = 6;
    pub const ENUM: c_int = 8;
    pub const SEQUENCE: c_int = 9;
    pub const COUNT: c_int = 12;
}

fn class_of(ty: &Definition) -> c_int {
    match ty.class {
        Class::Integer { .. } => 0,
        Class::Float(_) => 1,
        Class::Time { .. } => 2,
        Class::String(_) | Class::VarString(_) => class::STRING,
        Class::Bitfield(_) => 4,
        Class::Opaque { .. } => class::OPAQUE,
        Class::Compound(_) => class::COMPOUND,
        Class::Reference(_) => 7,
        Class::Enum { .. } => class::ENUM,
        Class::Sequence(_) => class::SEQUENCE,
        Class::Array { .. } => 10,
        Class::Complex(_) => 11,
    }
}

/// Inside libhdf5, a string of variable length is a sequence.
fn inner_class_of(ty: &Definition) -> c_int {
    if matches!(ty.class, Class::VarString(_)) { class::SEQUENCE } else { class_of(ty) }
}

/// A program changes a type in steps, and it need only hold together when it is used.
#[derive(Clone)]
enum Form {
    Draft(Definition),
    Checked(Datatype),
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Lock {
    None,
    ReadOnly,
    /// It cannot be closed either.
    Immutable,
}

struct State {
    form: Form,
    lock: Lock,
}

impl Form {
    fn definition(&self) -> &Definition {
        match self {
            Form::Draft(definition) => definition,
            Form::Checked(datatype) => datatype.definition(),
        }
    }
}

struct Type(RwLock<State>);

impl Held for Type {
    fn what() -> &'static str {
        "a datatype"
    }

    fn kind(&self) -> Kind {
        Kind::DATATYPE
    }

    fn location(&self) -> Option<h5glass::Location> {
        self.committed()?.as_location().ok()
    }
}

impl Type {
    fn new(form: Form, lock: Lock) -> Self {
        Self(RwLock::new(State { form, lock }))
    }

    fn predefined(definition: Definition) -> Self {
        Self::new(Form::Draft(definition), Lock::Immutable)
    }

    fn checked(&self) -> Result<Datatype> {
        if let Form::Checked(datatype) = &self.0.read().form {
            return Ok(datatype.clone());
        }
        let mut state = self.0.write();
        if let Form::Checked(datatype) = &state.form {
            return Ok(datatype.clone());
        }
        let datatype = Datatype::from_definition(state.form.definition().clone())?;
        state.form = Form::Checked(datatype.clone());
        Ok(datatype)
    }

    /// The same, if that takes neither work nor waiting.
    #[inline]
    fn at_hand(&self) -> Option<Datatype> {
        if let Form::Checked(datatype) = &self.0.try_read()?.form { Some(datatype.clone()) } else { None }
    }

    fn committed(&self) -> Option<Datatype> {
        match &self.0.read().form {
            Form::Checked(datatype) if datatype.is_committed() => Some(datatype.clone()),
            _ => None,
        }
    }
}

/// A type that holds together, though it may have no members yet.
fn checked(id: Id) -> Result<Datatype> {
    /// These never change or go, and so need no lock.
    static PREDEFINED: [OnceLock<Datatype>; 128] = [const { OnceLock::new() }; _];
    let place = usize::try_from(id.0.wrapping_sub(Id::predefined(Kind::DATATYPE, 0).0)).ok();
    let place = place.and_then(|index| PREDEFINED.get(index));
    if let Some(known) = place.and_then(OnceLock::get) {
        return Ok(known.clone());
    }
    let datatype =
        ids::peek(id, |ty: &Type| Ok(ty.at_hand()))?.map_or_else(|| ids::get::<Type>(id)?.checked(), Ok)?;
    place.inspect(|place| _ = place.set(datatype.clone()));
    Ok(datatype)
}

/// A type that elements can have.
pub(crate) fn get(id: Id) -> Result<Datatype> {
    let datatype = checked(id)?;
    match &datatype.definition().class {
        Class::Compound(members) if members.is_empty() => Err(bad_type!("the compound has no members")),
        Class::Enum { variants, .. } if variants.is_empty() => Err(bad_type!("the enum has no members")),
        _ => Ok(datatype),
    }
}

/// The type, if `id` is that of a committed one.
fn committed(id: Id) -> Option<Datatype> {
    ids::find::<Type>(id)?.committed()
}

/// An id for a type that comes from a file, and so cannot be changed.
pub(crate) fn register(datatype: Datatype) -> Id {
    ids::register(Type::new(Form::Checked(datatype), Lock::ReadOnly))
}

fn register_draft(definition: Definition) -> Id {
    ids::register(Type::new(Form::Draft(definition), Lock::None))
}

fn inspect<R>(id: Id, look: impl FnOnce(&Definition) -> Result<R>) -> Result<R> {
    look(ids::get::<Type>(id)?.0.read().form.definition())
}

fn definition(id: Id) -> Result<Definition> {
    inspect(id, |ty| Ok(ty.clone()))
}

/// `change` leaves the type as it was if it fails.
fn edit(id: Id, change: impl FnOnce(&mut Definition) -> Result<()>) -> Result<()> {
    let held = ids::get::<Type>(id)?;
    let state = &mut *held.0.write();
    match &mut state.form {
        _ if state.lock != Lock::None => Err(bad_value!("the datatype is read-only")),
        Form::Draft(definition) => change(definition),
        Form::Checked(datatype) => {
            let mut definition = datatype.definition().clone();
            change(&mut definition).map(|()| state.form = Form::Draft(definition))
        }
    }
}

/// What an enum, an array, a sequence or a complex number is made of.
fn base_of(ty: &mut Definition) -> Option<&mut Definition> {
    match &mut ty.class {
        Class::Enum { base, .. }
        | Class::Array { base, .. }
        | Class::Sequence(base)
        | Class::Complex(base) => Some(base),
        _ => None,
    }
}

/// Equality as libhdf5 has it, for which all strings of variable length are alike.
fn are_equal(first: &Definition, second: &Definition) -> bool {
    fn forget_text(ty: &mut Definition) {
        match &mut ty.class {
            Class::VarString(text) => {
                (text.padding, text.charset) = (Padding::Nul, h5glass::datatype::definition::Charset::Ascii);
            }
            Class::Compound(members) => members.iter_mut().for_each(|member| forget_text(&mut member.ty)),
            _ => base_of(ty).into_iter().for_each(forget_text),
        }
    }
    first.same_as(second)
        || first.size == second.size && first.any(&|ty| matches!(ty.class, Class::VarString(_))) && {
            let mut both = [first.clone(), second.clone()];
            both.iter_mut().for_each(forget_text);
            both[0].same_as(&both[1])
        }
}

#[api(Datatype, CantInit)]
fn H5Tcreate(class: c_int, size: usize) -> Result<Id> {
    let class = match class {
        _ if size == 0 => return Err(bad_value!("the size must be positive")),
        class::STRING => {
            let mut string = predefined::character(Padding::NulTerminated);
            return atomic::resize(&mut string, size).map(|()| register_draft(string));
        }
        _ if size == VARIABLE => return Err(bad_value!("only a string can have a variable size")),
        class::OPAQUE => Class::Opaque { tag: Vec::new() },
        class::COMPOUND => Class::Compound(Vec::new()),
        class::ENUM if matches!(size, 1 | 2 | 4 | 8) => {
            Class::Enum { base: Box::new(Definition::integer(size, true)), variants: Vec::new() }
        }
        _ => {
            return Err(failure!(
                Datatype,
                Unsupported,
                "no type of class {class} and {size} bytes can be made so"
            ));
        }
    };
    Ok(register_draft(Definition { size, class }))
}

#[api(Datatype, CantCopy)]
fn H5Tcopy(id: Id) -> Result<Id> {
    let form = match id.kind() {
        Kind::DATASET => Form::Checked(crate::location::get(id)?.as_dataset()?.dtype()?.transient()),
        _ => match &ids::get::<Type>(id)?.0.read().form {
            Form::Checked(datatype) => Form::Checked(datatype.transient()),
            draft => draft.clone(),
        },
    };
    Ok(ids::register(Type::new(form, Lock::None)))
}

#[api(Id, BadId, asynchronous)]
fn H5Tclose(id: Id) -> Result<()> {
    if ids::get::<Type>(id)?.0.read().lock == Lock::Immutable {
        return Err(bad_value!("the datatype is immutable"));
    }
    ids::release(id).map(drop)
}

#[api(Datatype, CantCompare)]
fn H5Tequal(first: Id, second: Id) -> Result<bool> {
    let first = ids::get::<Type>(first)?.0.read().form.clone();
    inspect(second, |second| Ok(are_equal(first.definition(), second)))
}

#[api(Datatype, CantInit)]
fn H5Tlock(id: Id) -> Result<()> {
    if committed(id).is_some() {
        return Err(bad_value!("a committed datatype cannot be locked"));
    }
    ids::get::<Type>(id).map(|held| held.0.write().lock = Lock::Immutable)
}

#[api(Datatype, CantGet)]
fn H5Tget_class(id: Id) -> Result<c_int> {
    inspect(id, |ty| Ok(class_of(ty)))
}

#[api(Datatype, CantGet)]
fn H5Tget_size(id: Id) -> Result<usize> {
    inspect(id, |ty| Ok(ty.size))
}

#[api(Datatype, CantGet)]
fn H5Tdetect_class(id: Id, class: c_int) -> Result<bool> {
    if !(0..class::COUNT).contains(&class) {
        return Err(bad_value!("{class} is no class of datatype"));
    }
    // Only as a member does a string of variable length count as a sequence too.
    let has_member = |ty: &Definition| {
        matches!(ty.class, Class::Compound(_)) && ty.children().any(|member| inner_class_of(member) == class)
    };
    inspect(id, |ty| Ok(ty.any(&|ty| class_of(ty) == class || has_member(ty))))
}

#[api(Datatype, CantEncode)]
fn H5Tencode(id: Id, buffer: ArrayOut<u8>, room: *mut usize) -> Result<()> {
    // SAFETY: the caller passes the size of its buffer there.
    let room = unsafe { room.as_mut() }.ok_or_else(|| bad_value!("the pointer to the size is null"))?;
    let bytes = ids::get::<Type>(id)?.checked()?.encode()?;
    match buffer.is_wanted() && *room >= bytes.len() {
        true => buffer.set(*room, bytes),
        false => *room = bytes.len(),
    }
    Ok(())
}

#[api(Datatype, CantDecode)]
fn H5Tdecode2(buffer: Array<u8>, len: usize) -> Result<Id> {
    let datatype = Datatype::decode(buffer.get(len.min(u32::MAX as usize), "buffer")?)?;
    Ok(ids::register(Type::new(Form::Checked(datatype), Lock::None)))
}

/// Only the encoding says where it ends, and decoding looks no further.
#[api(Datatype, CantDecode)]
fn H5Tdecode1(buffer: Array<u8>) -> Result<Id> {
    H5Tdecode2(buffer, usize::MAX)
}

#[api(Datatype, CantDecode)]
fn H5Tdecode(buffer: Array<u8>) -> Result<Id> {
    H5Tdecode1(buffer)
}
