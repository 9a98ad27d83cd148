//! Finding the mappings that a selection touches, among thousands: a tree of nested bounding boxes.

use std::ops::Range;

use smallvec::SmallVec;

/// A range along each axis.
pub(super) type Bounds = SmallVec<[Range<u64>; 4]>;

pub(super) struct Index {
    bounds: Bounds,
    content: Content,
}

enum Content {
    Mapping(usize),
    Halves(Box<[Index; 2]>),
}

impl Index {
    /// Takes each mapping's number and bounds. `None` if there are none.
    pub fn new(mappings: &mut [(usize, Bounds)]) -> Option<Self> {
        let (number, mut bounds) = mappings.first()?.clone();
        if mappings.len() == 1 {
            return Some(Self { bounds, content: Content::Mapping(number) });
        }
        for (_, own) in &*mappings {
            for (all, own) in bounds.iter_mut().zip(own) {
                *all = all.start.min(own.start)..all.end.max(own.end);
            }
        }
        // Along the axis where they lie fewest deep, the halves overlap least.
        let depth = |axis: usize| {
            let len = |range: &Range<u64>| (range.end - range.start) as f64;
            mappings.iter().map(|(_, own)| len(&own[axis])).sum::<f64>() / len(&bounds[axis])
        };
        let middle = mappings.len() / 2;
        if let Some(axis) = (0..bounds.len()).min_by(|&a, &b| depth(a).total_cmp(&depth(b))) {
            mappings.select_nth_unstable_by_key(middle, |(_, own)| own[axis].start);
        }
        let (low, high) = mappings.split_at_mut(middle);
        Some(Self { bounds, content: Content::Halves(Box::new([Self::new(low)?, Self::new(high)?])) })
    }

    /// Adds the numbers of the mappings whose bounds meet `wanted`, in no order.
    pub fn find(&self, wanted: &[Range<u64>], found: &mut Vec<usize>) {
        if self
            .bounds
            .iter()
            .zip(wanted)
            .all(|(own, wanted)| own.start < wanted.end && wanted.start < own.end)
        {
            match &self.content {
                Content::Mapping(number) => found.push(*number),
                Content::Halves(halves) => halves.iter().for_each(|half| half.find(wanted, found)),
            }
        }
    }
}
