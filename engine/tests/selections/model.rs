//! Seeded selections, each with the list of the elements that it should have.

use std::collections::BTreeSet;

use h5glass::{Dataspace, Pattern, SetOperation};
use ndarray::Dimension;

pub struct Dice(pub u64);

impl Dice {
    pub fn below(&mut self, end: usize) -> usize {
        self.0 = self.0.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        (self.0 >> 33) as usize % end
    }

    pub fn shape(&mut self) -> Vec<usize> {
        let rank = 1 + self.below(3);
        (0..rank).map(|_| 1 + self.below([300, 24, 9][rank - 1])).collect()
    }

    pub fn pattern(&mut self, shape: &[usize]) -> Vec<Pattern> {
        let along = |&size: &usize| {
            let start = self.below(size);
            let block = 1 + self.below(size - start) / (1 + self.below(3));
            let stride = block + self.below(4);
            let count = 1 + self.below((size - start - block) / stride + 1);
            let [start, stride, count, block] = [start, stride, count, block].map(|it| it as u64);
            Pattern { start, stride, count, block }
        };
        shape.iter().map(along).collect()
    }

    /// The steps that make a selection from nothing.
    pub fn steps(&mut self, shape: &[usize]) -> Vec<(SetOperation, Vec<Pattern>)> {
        use SetOperation::{Difference, ExclusiveOr, Intersection, Union};
        let step = |number| {
            let operations = [Union, Union, Union, Difference, ExclusiveOr, Intersection];
            (if number == 0 { Union } else { operations[self.below(6)] }, self.pattern(shape))
        };
        (0..6).map(step).collect()
    }

    /// The steps that leave some indices of some axes, as a list of columns does.
    fn lists(&mut self, shape: &[usize]) -> Vec<(SetOperation, Vec<Pattern>)> {
        let all = Vec::from_iter(shape.iter().map(|&size| Pattern::run(0, size as u64)));
        let mut steps =
            vec![(SetOperation::Union, if self.below(3) == 0 { self.pattern(shape) } else { all.clone() })];
        for _ in 0..self.below(12) {
            let (mut slice, axis) = (all.clone(), self.below(shape.len()).max(self.below(shape.len())));
            slice[axis] = Pattern::run(self.below(shape[axis]) as u64, 1);
            steps.push((SetOperation::Difference, slice));
        }
        steps
    }

    /// A selection of any kind, and its offsets in order.
    pub fn selection(&mut self, shape: &[usize]) -> (Dataspace, Vec<usize>) {
        let space = Dataspace::try_new(shape).unwrap();
        match self.below(8) {
            0 => (space.clone(), (0..space.size()).collect()),
            1 => {
                let offsets = Vec::from_iter((0..self.below(40)).map(|_| self.below(space.size())));
                (points(&space, &offsets), offsets)
            }
            2 | 3 => {
                let pattern = self.pattern(shape);
                (space.select_pattern(&pattern).unwrap(), offsets_of(shape, &pattern).into_iter().collect())
            }
            4 | 5 => combined(shape, &self.steps(shape)),
            _ => combined(shape, &self.lists(shape)),
        }
    }

    /// A selection of `count` elements in an array of some shape.
    pub fn selection_of(&mut self, count: usize) -> (Dataspace, Vec<usize>) {
        let side =
            (1..=count.max(1)).rfind(|side| count.is_multiple_of(*side) && side * side <= count).unwrap_or(1);
        let (shape, kind) = ([count / side + 2, 2 * side + 3], self.below(4));
        let space = Dataspace::try_new(shape).unwrap();
        if kind < 2 {
            let across = Pattern { start: 2, stride: 1 + kind as u64, count: side as u64, block: 1 };
            let pattern = [Pattern::run(1, (count / side) as u64), across];
            return (
                space.select_pattern(&pattern).unwrap(),
                offsets_of(&shape, &pattern).into_iter().collect(),
            );
        }
        let mut offsets = Vec::from_iter(0..space.size());
        (0..count).for_each(|at| offsets.swap(at, at + self.below(space.size() - at)));
        offsets.truncate(count);
        if kind == 2 {
            return (points(&space, &offsets), offsets);
        }
        offsets.sort_unstable();
        (space.select_union(offsets.iter().map(|at| (at / shape[1], at % shape[1]))).unwrap(), offsets)
    }
}

pub fn coordinates(shape: &[usize]) -> Vec<Vec<u64>> {
    ndarray::indices(shape).into_iter().map(|at| at.slice().iter().map(|&it| it as u64).collect()).collect()
}

fn points(space: &Dataspace, offsets: &[usize]) -> Dataspace {
    let all = coordinates(&space.shape());
    space.select_points(offsets.iter().flat_map(|&offset| all[offset].clone()).collect()).unwrap()
}

fn offsets_of(shape: &[usize], pattern: &[Pattern]) -> BTreeSet<usize> {
    let has = |(axis, &at): (&Pattern, &u64)| {
        (0..axis.count)
            .any(|block| (0..axis.block).contains(&at.wrapping_sub(axis.start + block * axis.stride)))
    };
    let all = coordinates(shape);
    (0..all.len()).filter(|&offset| pattern.iter().zip(&all[offset]).all(has)).collect()
}

pub fn combined(shape: &[usize], steps: &[(SetOperation, Vec<Pattern>)]) -> (Dataspace, Vec<usize>) {
    let (mut space, mut model) = (Dataspace::try_new(shape).unwrap().select_none(), BTreeSet::new());
    for alike in steps.chunk_by(|a, b| a.0 == b.0) {
        space =
            space.combine(alike[0].0, alike.iter().map(|(_, it)| space.select_pattern(it).unwrap())).unwrap();
    }
    let nothing = space.select_none();
    let step = |alike: &[(SetOperation, Vec<Pattern>)]| {
        (alike[0].0, alike.iter().map(|(_, it)| nothing.select_pattern(it).unwrap()).collect())
    };
    let in_turn =
        nothing.combine_in_turn(&Vec::from_iter(steps.chunk_by(|a, b| a.0 == b.0).map(step))).unwrap();
    assert_eq!(in_turn.selection_size(), space.selection_size());
    assert_eq!(in_turn.combine(SetOperation::ExclusiveOr, [&space]).unwrap().selection_size(), 0);
    for (operation, pattern) in steps {
        let other = offsets_of(shape, pattern);
        model = match operation {
            SetOperation::Union => &model | &other,
            SetOperation::Intersection => &model & &other,
            SetOperation::Difference => &model - &other,
            SetOperation::ExclusiveOr => &model ^ &other,
        };
    }
    (space, model.into_iter().collect())
}
