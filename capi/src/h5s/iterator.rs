//! Iterators over the runs of bytes that a selection has.

use std::ops::Range;

use h5glass::Runs;
use parking_lot::Mutex;

use super::get;
use crate::prelude::*;

/// `H5S_SEL_ITER_GET_SEQ_LIST_SORTED`: a list ends before a run that goes back.
const SORTED: c_uint = 1;
/// `H5S_SEL_ITER_SHARE_WITH_DATASPACE`, which is a hint.
const SHARED: c_uint = 2;

struct Position {
    runs: Runs,
    /// What was taken from `runs` and did not fit the last list.
    held: Range<u64>,
}

impl Position {
    fn at_start(space: Id) -> Result<Self> {
        Ok(Self { runs: get(space)?.runs()?, held: 0..0 })
    }

    /// Shows `visit` the runs of the next list.
    fn next_list(
        &mut self,
        mut most_runs: usize,
        mut most_elements: u64,
        is_sorted: bool,
        mut visit: impl FnMut(Range<u64>),
    ) {
        let mut last = None::<Range<u64>>;
        while most_elements > 0 {
            if self.held.is_empty() {
                let Some(next) = self.runs.next() else { break };
                self.held = next;
            }
            let run = self.held.start..self.held.end.min(self.held.start.saturating_add(most_elements));
            match &mut last {
                Some(last) if last.end == run.start => last.end = run.end,
                Some(last) if is_sorted && run.start < last.end => break,
                _ if most_runs == 0 => break,
                _ => {
                    most_runs -= 1;
                    last.replace(run.clone()).into_iter().for_each(&mut visit);
                }
            }
            (self.held.start, most_elements) = (run.end, most_elements - (run.end - run.start));
        }
        last.into_iter().for_each(visit);
    }
}

struct SelectionIterator {
    position: Mutex<Position>,
    element_size: u64,
    is_sorted: bool,
}

impl Held for SelectionIterator {
    fn what() -> &'static str {
        "a selection iterator"
    }

    fn kind(&self) -> Kind {
        Kind::SELECTION_ITERATOR
    }
}

#[api(Dataspace, CantInit)]
fn H5Ssel_iter_create(space: Id, element_size: usize, flags: c_uint) -> Result<Id> {
    let position = Position::at_start(space)?.into();
    if element_size == 0 || flags & !(SORTED | SHARED) != 0 {
        return Err(bad_value!("the element size is 0, or the flags {flags:#x} are unknown"));
    }
    Ok(ids::register(SelectionIterator {
        position,
        element_size: element_size as u64,
        is_sorted: flags & SORTED != 0,
    }))
}

#[api(Dataspace, CantGet)]
fn H5Ssel_iter_get_seq_list(
    id: Id,
    most_runs: usize,
    most_elements: usize,
    runs: Out<usize>,
    elements: Out<usize>,
    offsets: ArrayOut<u64>,
    lengths: ArrayOut<usize>,
) -> Result<()> {
    let SelectionIterator { position, element_size, is_sorted } = &*ids::get(id)?;
    if !(runs.is_wanted() && elements.is_wanted() && offsets.is_wanted() && lengths.is_wanted()) {
        return Err(bad_value!("the pointer for a result is null"));
    }
    let (mut offsets, mut lengths, mut run_count, mut element_count) = (offsets, lengths, 0, 0);
    position.lock().next_list(most_runs, most_elements as u64, *is_sorted, |run| {
        offsets.append(&[run.start * element_size]);
        lengths.append(&[((run.end - run.start) * element_size) as usize]);
        (run_count, element_count) = (run_count + 1, element_count + (run.end - run.start) as usize);
    });
    runs.set(run_count);
    elements.set(element_count);
    Ok(())
}

#[api(Dataspace, CantInit)]
fn H5Ssel_iter_reset(id: Id, space: Id) -> Result<()> {
    *ids::get::<SelectionIterator>(id)?.position.lock() = Position::at_start(space)?;
    Ok(())
}

#[api(Dataspace, CantDec)]
fn H5Ssel_iter_close(id: Id) -> Result<()> {
    ids::close::<SelectionIterator>(id)
}
