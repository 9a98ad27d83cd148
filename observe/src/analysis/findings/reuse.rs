//! How large a cache would have had to be.

use rustc_hash::FxHashMap;

use crate::schema::ChunkUse;

/// For each miss of the kind `miss` on a chunk that the same cache had seen before, how many chunks a
/// least-recently-used cache must hold to make it a hit. The result is sorted.
pub(super) fn needed_capacities(touches: &[Option<(u64, ChunkUse)>], miss: ChunkUse) -> Vec<u64> {
    let mut needed = Vec::new();
    for life in touches.split(Option::is_none) {
        // Has a 1 at each chunk's latest touch, so a sum over a range counts distinct chunks.
        let mut latest = PrefixSums(vec![0; life.len() + 1]);
        let mut positions = FxHashMap::default();
        for (position, &(chunk, how)) in life.iter().flatten().enumerate() {
            if let Some(previous) = positions.insert(chunk, position) {
                if how == miss {
                    needed.push((positions.len() as i64 - latest.before(previous)) as u64);
                }
                latest.add(previous, -1);
            }
            latest.add(position, 1);
        }
    }
    needed.sort_unstable();
    needed
}

/// A Fenwick tree.
struct PrefixSums(Vec<i64>);

impl PrefixSums {
    fn add(&mut self, position: usize, amount: i64) {
        let mut node = position + 1;
        while let Some(sum) = self.0.get_mut(node) {
            *sum += amount;
            node += node & node.wrapping_neg();
        }
    }

    fn before(&self, position: usize) -> i64 {
        std::iter::successors(Some(position), |&node| (node > 0).then(|| node & (node - 1)))
            .map(|node| self.0[node])
            .sum()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn counts_the_distinct_chunks_since_the_last_touch() {
        let load = |chunk| Some((chunk, ChunkUse::Load));
        let touches = [load(1), load(1), load(2), load(3), load(2), load(1), None, load(1), load(4), load(1)];
        assert_eq!(needed_capacities(&touches, ChunkUse::Load), [1, 2, 2, 3]);
        assert!(needed_capacities(&touches, ChunkUse::Modify).is_empty());
    }
}
