//! Compares elements.

use std::collections::BTreeMap;

use h5glass::LocationToken;
use h5glass::values::{Integer, Reference, Value, Values};

use crate::digits::{distance, distance_of_doubles};
use crate::dump::shown;
use crate::slab::Slab;
use crate::walk::Targets;

#[derive(Clone, Copy)]
pub struct Tolerance {
    pub absolute: f64,
    pub relative: f64,
}

/// How two elements that count as different differ.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Gap {
    NotInNumbers,
    By(f64),
}

impl Tolerance {
    #[inline]
    fn judge(self, first: f64, distance: f64) -> Option<Gap> {
        let is_allowed =
            distance <= self.absolute || distance.is_finite() && distance <= self.relative * first.abs();
        (!is_allowed).then_some(Gap::By(distance))
    }
}

/// The differences within one dataset or attribute.
#[derive(Default)]
pub struct Tally {
    pub count: usize,
    /// The largest difference of two numbers, and where it is.
    pub largest: Option<(f64, Vec<usize>)>,
    /// The first few by their coordinates, each with both values.
    pub first: BTreeMap<Vec<usize>, [String; 2]>,
}

pub struct Comparer {
    pub tolerance: Tolerance,
    pub targets: [Targets; 2],
    /// How many differences a tally lists.
    pub shown: usize,
}

/// What one piece adds to a [`Tally`], by the index in the piece.
#[derive(Default)]
struct Found {
    count: usize,
    largest: Option<(f64, usize)>,
    first: Vec<usize>,
}

impl Found {
    #[inline]
    fn note(&mut self, index: usize, gap: Option<Gap>, shown: usize) {
        let Some(gap) = gap else { return };
        self.count += 1;
        if self.first.len() < shown {
            self.first.push(index);
        }
        if let Gap::By(distance) = gap
            && self.largest.is_none_or(|(largest, _)| distance > largest)
        {
            self.largest = Some((distance, index));
        }
    }
}

impl Comparer {
    /// Adds the differences of both sides' `values` of `piece` to `tally`.
    pub fn compare(&mut self, piece: &Slab, values: &[Values; 2], tally: &mut Tally) {
        let found = self.find(values);
        tally.count += found.count;
        if let Some((distance, index)) = found.largest
            && tally.largest.as_ref().is_none_or(|(largest, _)| distance > *largest)
        {
            tally.largest = Some((distance, piece.coordinates(index)));
        }
        for index in found.first {
            let show = |side: usize| {
                Some(shown(values[side].iter().with_inner_nuls().nth(index)?, &mut self.targets[side]))
            };
            tally.first.insert(piece.coordinates(index), [0, 1].map(show).map(Option::unwrap_or_default));
            if tally.first.len() > self.shown {
                tally.first.pop_last();
            }
        }
    }

    fn find(&mut self, [a, b]: &[Values; 2]) -> Found {
        let (datatype, mut found) = (a.datatype(), Found::default());
        let bytes = a.as_bytes().zip(b.as_bytes()).filter(|_| datatype == b.datatype());
        match bytes {
            Some((ours, theirs)) if ours == theirs => {}
            Some(bytes) if datatype.is::<f64>() => self.floats(bytes, f64::from_ne_bytes, &mut found),
            Some(bytes) if datatype.is::<f32>() => {
                self.floats(bytes, |it| f32::from_ne_bytes(it).into(), &mut found)
            }
            Some((ours, theirs)) => {
                let pairs = ours.chunks(datatype.size()).zip(theirs.chunks(datatype.size()));
                for (index, _) in pairs.enumerate().filter(|(_, (ours, theirs))| ours != theirs) {
                    let [a, b] = [a, b].map(|values| values.iter().with_inner_nuls().nth(index));
                    found.note(index, a.zip(b).and_then(|(a, b)| self.gap(a, b)), self.shown);
                }
            }
            None => {
                for (index, (a, b)) in a.iter().with_inner_nuls().zip(b.iter().with_inner_nuls()).enumerate()
                {
                    found.note(index, self.gap(a, b), self.shown);
                }
            }
        }
        found
    }

    fn floats<const SIZE: usize>(
        &self,
        (a, b): (&[u8], &[u8]),
        load: impl Fn([u8; SIZE]) -> f64,
        found: &mut Found,
    ) {
        for (index, (&a, &b)) in a.as_chunks().0.iter().zip(b.as_chunks().0).enumerate() {
            found.note(
                index,
                self.tolerance.judge(load(a), distance_of_doubles(load(a), load(b))),
                self.shown,
            );
        }
    }

    fn gap(&mut self, a: Value, b: Value) -> Option<Gap> {
        let (tolerance, unless) = (self.tolerance, |is_same: bool| (!is_same).then_some(Gap::NotInNumbers));
        match (a, b) {
            (Value::Integer(a), Value::Integer(b)) => tolerance.judge(nearest(&a), integer_distance(&a, &b)),
            (Value::Float(a), Value::Float(b)) => tolerance.judge(a.to_f64(), distance(a, b)),
            (Value::Integer(a), Value::Float(b)) => {
                tolerance.judge(nearest(&a), mixed_distance(&a, b.to_f64()))
            }
            (Value::Float(a), Value::Integer(b)) => {
                tolerance.judge(a.to_f64(), mixed_distance(&b, a.to_f64()))
            }
            (Value::Complex(a, ai), Value::Complex(b, bi)) => {
                tolerance.judge(a.to_f64().hypot(ai.to_f64()), distance(a, b).hypot(distance(ai, bi)))
            }
            (Value::Enum(a), Value::Enum(b)) => {
                unless(a.name() == b.name() && (a.name().is_some() || a == b))
            }
            (Value::Compound(ours), Value::Compound(theirs)) => {
                let [ours, theirs] = [ours, theirs].map(|members| BTreeMap::from_iter(members).into_values());
                self.widest(ours.zip(theirs))
            }
            (Value::Array(a), Value::Array(b)) | (Value::VarLen(a), Value::VarLen(b))
                if a.len() == b.len() =>
            {
                self.widest(a.zip(b))
            }
            (Value::Reference(Some(a)), Value::Reference(Some(b))) => unless(self.lead_to_the_same(a, b)),
            (Value::Reference(a), Value::Reference(b)) => unless(
                [(0, a), (1, b)].into_iter().all(|(side, it)| it.is_none_or(|it| self.dangles(side, it))),
            ),
            (a, b) => unless(a == b),
        }
    }

    fn widest<'a>(&mut self, pairs: impl Iterator<Item = (Value<'a>, Value<'a>)>) -> Option<Gap> {
        pairs
            .filter_map(|(a, b)| self.gap(a, b))
            .reduce(|widest, gap| if gap > widest { gap } else { widest })
    }

    fn dangles(&mut self, side: usize, reference: &Reference) -> bool {
        reference.file().is_none() && self.targets[side].find(reference).is_none()
    }

    /// Objects are the same if their first paths are.
    fn lead_to_the_same(&mut self, a: &Reference, b: &Reference) -> bool {
        if a.file().is_some() || b.file().is_some() {
            return a.has_same_target(b);
        }
        let [ours, theirs] = &mut self.targets;
        let part = |reference: &Reference| reference.clone().with_token(LocationToken::from_address(0));
        ours.find(a).map(|(path, _)| path) == theirs.find(b).map(|(path, _)| path)
            && part(a).has_same_target(&part(b))
    }
}

fn nearest(integer: &Integer) -> f64 {
    integer
        .to_i128()
        .map_or_else(|| integer.to_string().parse().unwrap_or(f64::INFINITY), |small| small as f64)
}

fn integer_distance(a: &Integer, b: &Integer) -> f64 {
    match a.to_i128().zip(b.to_i128()) {
        Some((a, b)) => a.abs_diff(b) as f64,
        None if a == b => 0.0,
        None => (nearest(a) - nearest(b)).abs().max(1.0),
    }
}

/// A large integer and its nearest double may differ.
fn mixed_distance(integer: &Integer, float: f64) -> f64 {
    match float.fract() == 0.0 && float.abs() < i128::MAX as f64 {
        true => integer_distance(integer, &(float as i128).into()),
        false => distance_of_doubles(nearest(integer), float),
    }
}
