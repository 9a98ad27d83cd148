//! Cuts an array into pieces that are small enough to hold in memory.

use h5glass::{Datatype, Hyperslab, Selection, SliceOrIndex};

const SLAB_BYTES: usize = 16 << 20;
/// What an element of variable length is taken to need, since that is unknown until it is read.
const VARIABLE_ELEMENT_BYTES: usize = 1 << 10;

/// How many elements of a type to hold at a time.
pub fn budget(datatype: &Datatype) -> usize {
    let size = datatype.size() + if datatype.is_variable_length() { VARIABLE_ELEMENT_BYTES } else { 0 };
    (SLAB_BYTES / size).max(1)
}

/// The number of elements in a shape, or `usize::MAX`.
pub fn volume(shape: &[usize]) -> usize {
    shape.iter().fold(1, |volume, &dim| volume.saturating_mul(dim))
}

/// Evenly spaced indexes along one axis.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Span {
    pub start: usize,
    pub step: usize,
    pub count: usize,
}

/// A box of elements: one span for each axis.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Slab(pub Vec<Span>);

impl Slab {
    pub fn whole(shape: &[usize]) -> Self {
        Self(shape.iter().map(|&count| Span { start: 0, step: 1, count }).collect())
    }

    /// The part of the chunk at `offset` that lies within `shape`.
    pub fn chunk(offset: &[u64], chunk: &[usize], shape: &[usize]) -> Self {
        let span = |((&start, &len), &dim): ((&u64, &usize), &usize)| {
            let start = usize::try_from(start).unwrap_or(usize::MAX);
            Span { start, step: 1, count: len.min(dim.saturating_sub(start)) }
        };
        Self(offset.iter().zip(chunk).zip(shape).map(span).collect())
    }

    pub fn shape(&self) -> Vec<usize> {
        self.0.iter().map(|span| span.count).collect()
    }

    pub fn len(&self) -> usize {
        volume(&self.shape())
    }

    pub fn selection(&self) -> Selection {
        if self.0.is_empty() {
            return Selection::All;
        }
        let slice = |&Span { start, step, count }| SliceOrIndex::SliceCount { start, step, count, block: 1 };
        Hyperslab::from(self.0.iter().map(slice).collect::<Vec<_>>()).into()
    }

    /// The coordinates of this slab's element `index`, counted in row-major order.
    pub fn coordinates(&self, mut index: usize) -> Vec<usize> {
        let mut coordinates = vec![0; self.0.len()];
        for (coordinate, span) in coordinates.iter_mut().zip(&self.0).rev() {
            *coordinate = span.start + index % span.count * span.step;
            index /= span.count;
        }
        coordinates
    }

    /// Pieces of about `budget` elements, each made of whole `unit`s: at least one, however large that is.
    pub fn in_units(&self, unit: &[usize], budget: usize) -> impl Iterator<Item = Self> + use<> {
        self.tiles(self.piece_shape(unit, budget))
    }

    /// The shape of the first piece of [`in_units`](Self::in_units).
    pub fn piece_shape(&self, unit: &[usize], budget: usize) -> Vec<usize> {
        let shape = self.shape();
        let mut piece: Vec<_> = unit.iter().zip(&shape).map(|(&unit, &dim)| unit.min(dim).max(1)).collect();
        for (axis, &dim) in shape.iter().enumerate().rev() {
            piece[axis] = (piece[axis] * (budget / volume(&piece)).max(1)).min(dim.max(1));
            if piece[axis] < dim {
                break;
            }
        }
        piece
    }

    /// Pieces whose elements, one piece after another, are in row-major order. They hold whole rows of chunks
    /// if those take a few `budget`s at most, since any other cut has a chunk decoded more than once.
    pub fn in_order(&self, chunk: Option<&[usize]>, budget: usize) -> impl Iterator<Item = Self> + use<> {
        let single = vec![1; self.0.len()];
        match self.row_of_chunks(chunk.unwrap_or_default()) {
            None => self.in_units(&single, budget),
            Some(row) if volume(&row) > budget * 4 => self.in_units(&single, budget * 4),
            Some(row) => self.in_units(&row, budget),
        }
    }

    /// The least box that is a run of elements in row-major order and cuts no chunk, if it is more than an element.
    pub fn row_of_chunks(&self, chunk: &[usize]) -> Option<Vec<usize>> {
        let heights = chunk.iter().zip(&self.0).map(|(chunk, span)| (chunk / span.step).min(span.count));
        let (axis, height) = heights.enumerate().find(|&(_, height)| height > 1)?;
        Some([&vec![1; axis][..], &[height], &self.shape()[axis + 1..]].concat())
    }

    /// The elements that `piece` selects from an array of this slab's elements.
    pub fn part(&self, piece: &Self) -> Self {
        let span = |(whole, piece): (&Span, &Span)| Span {
            start: whole.start + piece.start * whole.step,
            step: whole.step * piece.step,
            count: piece.count,
        };
        Self(self.0.iter().zip(&piece.0).map(span).collect())
    }

    /// The box cut across its first axis that has more than one index.
    pub fn halves(&self) -> Option<[Self; 2]> {
        let axis = self.0.iter().position(|span| span.count > 1)?;
        let ([mut first, mut second], Span { start, step, count }) =
            ([self.clone(), self.clone()], self.0[axis]);
        first.0[axis].count = count / 2;
        second.0[axis] = Span { start: start + count / 2 * step, step, count: count - count / 2 };
        Some([first, second])
    }

    /// The parts of a box that lie in one chunk each.
    pub fn cut_along(&self, chunk: &[usize]) -> Vec<Self> {
        let ends = Vec::from_iter(self.0.iter().map(|span| span.start + span.count));
        let mut parts = crate::tiling::touched(&ends, chunk, std::slice::from_ref(self));
        for (span, own) in parts.iter_mut().flat_map(|part| part.0.iter_mut().zip(&self.0)) {
            let before = own.start.saturating_sub(span.start);
            (span.start, span.count) = (span.start + before, span.count - before);
        }
        parts
    }

    fn tiles(&self, piece: Vec<usize>) -> impl Iterator<Item = Self> + use<> {
        let whole = self.0.clone();
        let mut next = (self.len() > 0).then(|| vec![0; whole.len()]);
        std::iter::from_fn(move || {
            let corner = next.as_mut()?;
            let span = |axis: usize| Span {
                start: whole[axis].start + corner[axis] * whole[axis].step,
                step: whole[axis].step,
                count: piece[axis].min(whole[axis].count - corner[axis]),
            };
            let tile = Self((0..whole.len()).map(span).collect());
            match (0..whole.len()).rfind(|&axis| whole[axis].count - corner[axis] > piece[axis]) {
                Some(axis) => {
                    corner[axis] += piece[axis];
                    corner[axis + 1..].fill(0);
                }
                None => next = None,
            }
            Some(tile)
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn elements(slabs: impl Iterator<Item = Slab>) -> Vec<Vec<usize>> {
        slabs.flat_map(|slab| (0..slab.len()).map(move |index| slab.coordinates(index))).collect()
    }

    #[test]
    fn pieces_cover_a_slab_once() {
        let mut strided = Slab::whole(&[5, 7, 3]);
        strided.0[1] = Span { start: 2, step: 2, count: 7 };
        for slab in [strided, Slab::whole(&[5, 7, 3]), Slab::whole(&[5, 0, 3])] {
            let all = elements([slab.clone()].into_iter());
            for budget in [1, 2, 7, 22, 50, 1000] {
                for chunk in [[1, 1, 1], [2, 4, 2], [1, 4, 9], [9, 1, 1]] {
                    assert_eq!(elements(slab.in_order(Some(&chunk), budget)), all);
                    assert!(slab.in_order(Some(&chunk), budget).all(|piece| piece.len() <= 4 * budget));
                    let mut unordered = elements(slab.in_units(&chunk, budget));
                    unordered.sort();
                    assert_eq!(unordered, all);
                }
            }
        }
        assert_eq!(Slab::whole(&[]).in_order(None, 1).count(), 1);
    }

    #[test]
    fn pieces_are_whole_chunks_within_the_budget() {
        for piece in Slab::whole(&[100, 100]).in_units(&[10, 7], 300) {
            assert!(piece.len() <= 300 && piece.0[0].start % 10 == 0 && piece.0[1].start % 7 == 0);
        }
    }
}
