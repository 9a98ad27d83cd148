//! Changing a dataspace's selection.

use h5glass::{Dataspace, Pattern, Selected, SetOperation};
use smallvec::SmallVec;

use super::{Pending, State, briefly, get, register, register_state, unmoved, with};
use crate::prelude::*;

/// `H5S_seloper_t`.
const SET: c_int = 0;
const OR: c_int = 1;
const AND: c_int = 2;
const XOR: c_int = 3;
const NOT_NEW: c_int = 4;
const NOT_OLD: c_int = 5;
const APPEND: c_int = 6;
const PREPEND: c_int = 7;

fn no_such_operation(operation: c_int) -> crate::error::Failure {
    failure!(Args, Unsupported, "{operation} is no operation on such a selection").alone()
}

fn is_unlimited(dataspace: &Dataspace) -> bool {
    matches!(dataspace.selected(), Selected::Regular(_)) && dataspace.block_count().is_none()
}

impl State {
    fn check_has_axes(&self) -> Result<()> {
        match self.dataspace.is_simple() {
            true => Ok(()),
            false => Err(bad_type!("a scalar or null dataspace has no parts to select")),
        }
    }

    /// `arrays` are the start, stride, count and block.
    fn select_hyperslab(&mut self, operation: c_int, arrays: [Array<u64>; 4]) -> Result<()> {
        self.check_has_axes()?;
        let [start, stride, count, block] = arrays.map(|array| array.optional(self.dataspace.ndim()));
        let (start, count) = start.zip(count).ok_or_else(|| bad_value!("the start or the count is null"))?;
        if stride.is_some_and(|stride| stride.contains(&0)) {
            return Err(bad_value!("a stride is 0"));
        }
        let pattern = |axis: usize| {
            let [stride, block] = [stride, block].map(|given| given.map_or(1, |given| given[axis]));
            Pattern { start: start[axis], stride, count: count[axis], block }
        };
        let mut axes = SmallVec::<[_; 4]>::new();
        (0..start.len()).for_each(|axis| axes.push(pattern(axis)));
        if operation == SET {
            return Ok(self.dataspace.reselect_pattern(&axes).map(|()| self.pending = Pending::Nothing)?);
        }
        self.apply(operation, self.dataspace.select_pattern(&axes)?)
    }

    fn apply(&mut self, operation: c_int, new: Dataspace) -> Result<()> {
        let operation = match operation {
            SET => {
                self.replace(new);
                return Ok(());
            }
            NOT_OLD => {
                let rest = new.combine(SetOperation::Difference, [self.settle()?])?;
                return self.apply(SET, self.dataspace.select_like(&rest)?);
            }
            OR => SetOperation::Union,
            AND => SetOperation::Intersection,
            XOR => SetOperation::ExclusiveOr,
            NOT_NEW => SetOperation::Difference,
            _ => return Err(no_such_operation(operation)),
        };
        if let Pending::Hyperslabs(steps) = &mut self.pending
            && !is_unlimited(&new)
        {
            match steps.last_mut() {
                Some((same, others)) if *same == operation => others.push(new),
                _ => steps.push((operation, vec![new])),
            }
            return Ok(());
        }
        let old = self.settle()?;
        match (old.selected(), operation) {
            (Selected::Points(_), _) => {
                return Err(failure!(Args, Unsupported, "points cannot be combined with a hyperslab"));
            }
            (Selected::Everything, SetOperation::Union) => {}
            (Selected::Nothing, SetOperation::Union | SetOperation::ExclusiveOr) => self.replace(new),
            _ if is_unlimited(old) || is_unlimited(&new) => {
                let combined = old.combine(operation, [new])?;
                self.replace(combined);
            }
            _ => self.pending = Pending::Hyperslabs(vec![(operation, vec![new])]),
        }
        Ok(())
    }

    fn select_points(&mut self, operation: c_int, new: &[u64]) -> Result<()> {
        let has_points = matches!(self.dataspace.selected(), Selected::Points(_));
        match (operation, &mut self.pending) {
            (APPEND, _) if has_points => self.dataspace.append_points(new)?,
            (PREPEND, Pending::EarlierPoints(reversed)) => reversed.extend(new.iter().rev()),
            (PREPEND, pending) if has_points => {
                *pending = Pending::EarlierPoints(new.iter().rev().copied().collect())
            }
            (SET | APPEND | PREPEND, _) => self.replace(self.dataspace.select_points(new.into())?),
            _ => return Err(no_such_operation(operation)),
        }
        Ok(())
    }
}

/// Gives the dataspace the selection that `make` derives from its shape.
fn select(id: Id, make: impl FnOnce(&Dataspace) -> h5glass::Result<Dataspace>) -> Result<()> {
    with(id, |state| state.apply(SET, make(&state.dataspace)?))
}

#[api(Dataspace, CantDelete)]
fn H5Sselect_all(id: Id) -> Result<()> {
    select(id, |dataspace| dataspace.select(..))
}

#[api(Dataspace, CantDelete)]
fn H5Sselect_none(id: Id) -> Result<()> {
    select(id, |dataspace| Ok(dataspace.select_none()))
}

#[api(Dataspace, CantCopy)]
fn H5Sselect_copy(target: Id, source: Id) -> Result<()> {
    let (selected, offset) = with(source, |state| Ok((state.settle()?.clone(), state.offset.clone())))?;
    with(target, |state| {
        state.replace(state.dataspace.select_like(&selected)?);
        state.offset = if offset.len() == state.dataspace.ndim() { offset } else { Vec::new() };
        Ok(())
    })
}

#[api(Dataspace, CantInit)]
fn H5Sselect_hyperslab(
    id: Id,
    operation: c_int,
    start: Array<u64>,
    stride: Array<u64>,
    count: Array<u64>,
    block: Array<u64>,
) -> Result<()> {
    let select = |state: &mut State| state.select_hyperslab(operation, [start, stride, count, block]);
    if operation == SET { briefly(id, select) } else { with(id, select) }
}

#[api(Dataspace, CantInit)]
fn H5Scombine_hyperslab(
    id: Id,
    operation: c_int,
    start: Array<u64>,
    stride: Array<u64>,
    count: Array<u64>,
    block: Array<u64>,
) -> Result<Id> {
    let mut state = with(id, |state| Ok(state.clone()))?;
    state.select_hyperslab(operation, [start, stride, count, block]).map(|()| register_state(state))
}

/// Combines the hyperslabs of `first` with those of `second`.
fn combine_hyperslabs(first: &mut State, operation: c_int, second: &Dataspace) -> Result<()> {
    if !(OR..=NOT_OLD).contains(&operation) {
        return Err(no_such_operation(operation));
    }
    let has_hyperslabs = |it: &Dataspace| matches!(it.selected(), Selected::Regular(_) | Selected::Irregular);
    let is_growing = matches!(&first.pending, Pending::Hyperslabs(steps) if matches!(steps[..], [(SetOperation::Union, _)]))
        && has_hyperslabs(&first.dataspace);
    if !(is_growing || has_hyperslabs(first.settle()?))
        || !has_hyperslabs(second)
        || first.dataspace.ndim() != second.ndim()
    {
        return Err(bad_value!("both dataspaces must have hyperslabs of one rank selected"));
    }
    first.apply(operation, second.clone())
}

#[api(Dataspace, CantInit)]
fn H5Smodify_select(first: Id, operation: c_int, second: Id) -> Result<()> {
    let second = unmoved(second)?;
    with(first, |state| combine_hyperslabs(state, operation, &second))
}

#[api(Dataspace, CantInit)]
fn H5Scombine_select(first: Id, operation: c_int, second: Id) -> Result<Id> {
    let mut state = with(first, |state| Ok(state.clone()))?;
    combine_hyperslabs(&mut state, operation, &unmoved(second)?).map(|()| register_state(state))
}

#[api(Dataspace, CantDelete)]
fn H5Sselect_elements(id: Id, operation: c_int, count: usize, coordinates: Array<u64>) -> Result<()> {
    with(id, |state| {
        state.check_has_axes()?;
        let new = count.checked_mul(state.dataspace.ndim()).and_then(|len| coordinates.optional(len));
        let new =
            new.filter(|new| !new.is_empty()).ok_or_else(|| bad_value!("there are no points to select"))?;
        state.select_points(operation, new)
    })
}

#[api(Dataspace, CantInit)]
fn H5Soffset_simple(id: Id, offset: Array<i64>) -> Result<()> {
    with(id, |state| {
        state.check_has_axes()?;
        let offset =
            offset.optional(state.dataspace.ndim()).filter(|offset| offset.iter().any(|&it| it != 0));
        state.offset = offset.unwrap_or_default().into();
        Ok(())
    })
}

#[api(Dataspace, CantSet)]
fn H5Sselect_adjust(id: Id, offset: Array<i64>) -> Result<()> {
    with(id, |state| {
        let offset =
            offset.optional(state.dataspace.ndim()).ok_or_else(|| bad_value!("the offset is null"))?;
        let moved = state.settle()?.shifted(&Vec::from_iter(offset.iter().map(|it| it.saturating_neg())))?;
        state.apply(SET, moved)
    })
}

#[api(Dataspace, CantClip)]
fn H5Sselect_project_intersection(source: Id, target: Id, filter: Id) -> Result<Id> {
    Ok(register(get(source)?.project(&get(filter)?, &get(target)?)?))
}
