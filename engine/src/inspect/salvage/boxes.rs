//! Runs of elements as boxes.

use std::ops::Range;

/// A range for each axis.
pub(super) type Box = Vec<Range<u64>>;

/// The boxes that make up a run of the elements of `shape` in row-major order.
pub(super) fn of_run(run: Range<u64>, shape: &[u64]) -> Vec<Box> {
    let Some((_, inner)) = shape.split_first().filter(|_| !run.is_empty()) else {
        return if run.is_empty() { Vec::new() } else { vec![Vec::new()] };
    };
    let row: u64 = inner.iter().product();
    let within = |at: u64, part: Range<u64>| {
        of_run(part, inner).into_iter().map(move |rest| std::iter::once(at..at + 1).chain(rest).collect())
    };
    let (first, last) = (run.start.div_ceil(row), run.end / row);
    if first > last {
        return within(last, run.start % row..run.end % row).collect();
    }
    let head = within(run.start / row, run.start % row..if run.start.is_multiple_of(row) { 0 } else { row });
    let rows =
        (first < last).then(|| std::iter::once(first..last).chain(inner.iter().map(|&dim| 0..dim)).collect());
    head.chain(rows).chain(within(last, 0..run.end % row)).collect()
}

/// The number of an element in row-major order.
pub(super) fn number(place: &[u64], shape: &[u64]) -> u64 {
    place.iter().zip(shape).fold(0, |number, (at, dim)| number * dim + at)
}

/// The part of a box within `shape`, if there is any.
pub(super) fn clipped(whole: impl Iterator<Item = Range<u64>>, shape: &[u64]) -> Option<Box> {
    whole
        .zip(shape)
        .map(|(range, &dim)| Some(range.start..range.end.min(dim)).filter(|it| !it.is_empty()))
        .collect()
}

#[test]
fn a_run_is_covered_exactly() {
    let shape = [3, 2, 4];
    for run in (0..=24).flat_map(|start| (start..=24).map(move |end| start..end)) {
        let mut numbers = Vec::new();
        for part in of_run(run.clone(), &shape) {
            let visit = &mut |place: &[u64]| {
                numbers.push(number(place, &shape));
                Ok(())
            };
            crate::data::for_each_in(&part, visit).unwrap();
        }
        assert_eq!(numbers, Vec::from_iter(run));
    }
}
