mod chain;
#[cfg(feature = "deflate")]
mod deflate;
mod hostile;
#[cfg(feature = "libhdf5-tests")]
mod versus_libhdf5;

use crate::filter::{Chain, Registry, prepare};
use crate::format::Type;
use crate::format::pipeline::Stage;

/// An optional stage, as a user would ask for it.
fn stage(id: u16, params: &[u32]) -> Stage {
    Stage { id, optional: true, name: Vec::new(), params: params.to_vec() }
}

fn chain_for(mut stages: Vec<Stage>, ty: &Type, shape: &[u64]) -> (Vec<Stage>, Chain) {
    prepare(&mut stages, &Registry::default(), ty, shape, None).unwrap();
    let chain = Chain::new(&stages, &Registry::default());
    (stages, chain)
}

/// SplitMix64.
struct Random(u64);

impl Random {
    fn next(&mut self) -> u64 {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.0 ^ self.0 >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ mixed >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
        mixed ^ mixed >> 31
    }

    fn below(&mut self, end: usize) -> usize {
        (self.next() % end as u64) as usize
    }

    fn bytes(&mut self, len: usize) -> Vec<u8> {
        (0..len).map(|_| self.next() as u8).collect()
    }
}
