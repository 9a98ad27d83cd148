//! Conversions between Rust types and stored types, remembered so that small transfers need not compile them.

use std::any::TypeId;
use std::cell::RefCell;
use std::rc::Rc;
use std::sync::Arc;
use std::thread::LocalKey;

use super::content::Elements;
use crate::data::convert::{ReadPlan, WritePlan};
use crate::format::Type;
use crate::{Conversion, Datatype, H5Type, Result};

/// How many plans each thread keeps for each direction.
const KEPT: usize = 16;

type Recent<Plan> = RefCell<Vec<((TypeId, Conversion), Arc<Type>, Rc<Plan>)>>;

/// A write plan, and the type in memory that it starts from.
pub(super) struct Writing {
    pub plan: WritePlan,
    pub memory: Type,
}

thread_local! {
    static READS: Recent<ReadPlan> = const { RefCell::new(Vec::new()) };
    static WRITES: Recent<Writing> = const { RefCell::new(Vec::new()) };
}

#[inline]
fn remembered<Plan>(
    recent: &'static LocalKey<Recent<Plan>>,
    key: (TypeId, Conversion),
    stored: &Arc<Type>,
    compile: impl FnOnce(&Type) -> Result<Plan>,
) -> Result<Rc<Plan>> {
    let find = |recent: &Recent<Plan>| {
        let recent = recent.borrow();
        recent.iter().find(|(other, ty, _)| *other == key && ty == stored).map(|(.., plan)| Rc::clone(plan))
    };
    // A thread that is ending has no locals any more, and compiles each time.
    if let Ok(Some(plan)) = recent.try_with(find) {
        return Ok(plan);
    }
    let plan = Rc::new(compile(Datatype::new(Arc::clone(stored)).ty())?);
    let _ = recent.try_with(|recent| {
        let mut recent = recent.borrow_mut();
        recent.truncate(KEPT - 1);
        recent.insert(0, (key, Arc::clone(stored), Rc::clone(&plan)));
    });
    Ok(plan)
}

pub(super) fn reading<T: H5Type>(stored: &Arc<Type>, limit: Conversion) -> Result<Rc<ReadPlan>> {
    remembered(&READS, (TypeId::of::<T>(), limit), stored, |stored_in_memory| {
        let memory = Type::of::<T>()?;
        limit.permit(stored_in_memory, &memory)?;
        ReadPlan::new(stored, &memory)
    })
}

pub(super) fn writing(elements: Elements<'_>, stored: &Arc<Type>, limit: Conversion) -> Result<Rc<Writing>> {
    remembered(&WRITES, (elements.type_id, limit), stored, |stored_in_memory| {
        let memory = (elements.memory_type)()?;
        limit.permit(&memory, stored_in_memory)?;
        Ok(Writing { plan: WritePlan::new(&memory, stored)?, memory })
    })
}
