//! Damaged chunks and parameters give an error or a whole chunk, and never a panic or an oversized buffer.

use super::{Random, chain_for, stage};
use crate::filter::{Chain, Registry};
use crate::format::Type;
use crate::format::datatype::{Bits, Class};
use crate::format::pipeline::Stage;

const SHAPE: [u64; 2] = [20, 30];
const LEN: usize = 20 * 30 * 4;

fn writable_stages() -> Vec<Stage> {
    let mut stages = vec![
        stage(1, &[4]),
        stage(2, &[]),
        stage(3, &[]),
        stage(4, &[32, 8]),
        stage(4, &[4, 10]),
        stage(5, &[]),
        stage(6, &[2, 0]),
        stage(307, &[1]),
        stage(32000, &[]),
        stage(32004, &[700]),
        stage(32008, &[]),
        stage(32008, &[64, 2]),
        stage(32008, &[0, 3, 1]),
        stage(32013, &[5]),
        stage(32015, &[]),
        stage(32020, &[0, 4, 1, 1]),
        stage(32020, &[1, 1, 1, 0]),
    ];
    stages.extend((0..6).map(|code| stage(32001, &[0, 0, 0, 0, 5, code % 3, code])));
    stages.extend([0, 1, 2, 3, 35].map(|transform| stage(32026, &[0, 500, 0, 0, 5, transform, 1])));
    stages.retain(|stage| crate::filter::is_built_in(stage.id));
    stages
}

fn damage(bytes: &mut Vec<u8>, random: &mut Random) {
    for _ in 0..=random.below(3) {
        // Headers hold the sizes, so they get half of the attention.
        let reach = if random.below(2) == 0 { 40 } else { usize::MAX };
        let at = random.below(bytes.len().min(reach));
        match random.below(8) {
            0 => bytes.truncate(at + 1),
            1 => bytes[at..].iter_mut().take(4).for_each(|byte| *byte = 0xff),
            2 => bytes[at..].iter_mut().take(4).for_each(|byte| *byte = 0),
            3 => bytes[at] = random.next() as u8,
            _ => bytes[at] ^= 1 << random.below(8),
        }
    }
}

pub(super) fn survives_damage(stage: &Stage, stored: &[u8], len: usize, random: &mut Random) {
    let codec = Registry::default().find(stage.id).unwrap();
    for _ in 0..400 {
        let (mut params, mut bytes) = (stage.params.clone(), stored.to_vec());
        if !params.is_empty() && random.below(3) == 0 {
            let at = random.below(params.len());
            params[at] =
                [0, u32::MAX, random.below(70) as u32, params[at] ^ 1 << random.below(32)][random.below(4)];
            params.truncate(1 + random.below(4 * params.len()));
        } else {
            damage(&mut bytes, random);
        }
        let mut out = Vec::new();
        let _ = codec.decode(&params, &bytes, len, &mut out);
        assert!(out.capacity() <= 2 * len.max(bytes.len()) + 2, "{stage:?} took {} bytes", out.capacity());
        // Editing a file encodes with the parameters that it holds.
        if params != stage.params {
            let _ =
                Chain::new(&[Stage { params, ..stage.clone() }], &Registry::default()).encode(&vec![1; len]);
        }
    }
}

#[test]
fn every_writable_filter_survives_damage() {
    let mut random = Random(5);
    let ty = Type {
        size: 4,
        class: Class::Integer { bits: Bits { precision: 20, ..Bits::filling(4) }, signed: false },
    };
    let value = |index: usize| if index % 200 < 80 { 0 } else { (index / 3 + random.below(2)) as u32 };
    let raw: Vec<u8> = (0..LEN / 4).map(value).flat_map(u32::to_ne_bytes).collect();
    for stage in writable_stages() {
        let (stages, chain) = chain_for(vec![Stage { optional: false, ..stage }], &ty, &SHAPE);
        let (stored, _) = chain.encode(&raw).unwrap();
        assert!(chain.decode(stored.clone(), 0, LEN).unwrap() == raw, "{stages:?}");
        assert!(chain.decode(stored.clone(), 0, LEN - 4).is_err(), "{stages:?}");
        assert!(chain.decode(stored[..stored.len() / 2].to_vec(), 0, LEN).is_err(), "{stages:?}");
        survives_damage(&stages[0], &stored, LEN, &mut random);
    }
}
