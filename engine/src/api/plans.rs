//! Conversions between Rust types and stored types, remembered so that small transfers need not compile them.

use std::any::TypeId;
use std::rc::Rc;
use std::sync::Arc;
use std::thread::LocalKey;

use super::content::Elements;
use crate::data::convert::{ReadPlan, WritePlan};
use crate::format::Type;
use crate::recent::Recent;
use crate::{Conversion, Datatype, H5Type, Result};

type Plans<Plan, Memory = TypeId> = Recent<((Memory, Conversion), Arc<Type>), Rc<Plan>>;

/// A write plan, and the type in memory that it starts from.
pub(super) struct Writing {
    pub plan: WritePlan,
    pub memory: Type,
}

thread_local! {
    static READS: Plans<ReadPlan> = const { Recent::new() };
    static WRITES: Plans<Writing> = const { Recent::new() };
    static UNTYPED_READS: Plans<ReadPlan, Arc<Type>> = const { Recent::new() };
    static UNTYPED_WRITES: Plans<Writing, Arc<Type>> = const { Recent::new() };
}

#[inline]
fn remembered<Plan, Memory: PartialEq + Clone>(
    recent: &'static LocalKey<Plans<Plan, Memory>>,
    (memory, limit): (&Memory, Conversion),
    stored: &Arc<Type>,
    compile: impl FnOnce(&Type) -> Result<Plan>,
) -> Result<Rc<Plan>> {
    if let Some(plan) = Recent::find(recent, |(key, ty)| key.1 == limit && key.0 == *memory && ty == stored) {
        return Ok(plan);
    }
    let plan = Rc::new(compile(Datatype::new(Arc::clone(stored)).ty())?);
    Recent::keep(recent, ((memory.clone(), limit), Arc::clone(stored)), Rc::clone(&plan));
    Ok(plan)
}

pub(super) fn reading<T: H5Type>(stored: &Arc<Type>, limit: Conversion) -> Result<Rc<ReadPlan>> {
    remembered(&READS, (&TypeId::of::<T>(), limit), stored, |stored_in_memory| {
        let memory = Type::of::<T>()?;
        limit.permit(stored_in_memory, &memory)?;
        ReadPlan::new(stored, &memory)
    })
}

pub(super) fn writing(elements: Elements<'_>, stored: &Arc<Type>, limit: Conversion) -> Result<Rc<Writing>> {
    remembered(&WRITES, (&elements.type_id, limit), stored, |stored_in_memory| {
        let memory = (elements.memory_type)()?;
        limit.permit(&memory, stored_in_memory)?;
        Ok(Writing { plan: WritePlan::new(&memory, stored)?, memory })
    })
}

/// C converts enums whatever members they have, so only a stricter limit is checked.
fn permit_untyped(limit: Conversion, from: &Type, to: &Type) -> Result<()> {
    if limit < Conversion::Soft { limit.permit(from, to) } else { Ok(()) }
}

pub(super) fn reading_untyped(
    datatype: &Datatype,
    stored: &Arc<Type>,
    limit: Conversion,
) -> Result<Rc<ReadPlan>> {
    remembered(&UNTYPED_READS, (datatype.ty(), limit), stored, |stored_in_memory| {
        permit_untyped(limit, stored_in_memory, datatype.ty())?;
        ReadPlan::untyped(stored, datatype.ty())
    })
}

pub(super) fn writing_untyped(
    datatype: &Datatype,
    stored: &Arc<Type>,
    limit: Conversion,
) -> Result<Rc<Writing>> {
    let memory = datatype.ty();
    remembered(&UNTYPED_WRITES, (memory, limit), stored, |stored_in_memory| {
        permit_untyped(limit, memory, stored_in_memory)?;
        Ok(Writing { plan: WritePlan::untyped(memory, stored)?, memory: Type::clone(memory) })
    })
}
