//! Masks, optional filters and the user's own.

use std::sync::Arc;

use super::{Random, chain_for, stage};
use crate::Result;
use crate::filter::{Chain, ChunkInfo, Codec, CodecSource, Decoded, Encoded, Registry, prepare};
use crate::format::Type;
use crate::format::datatype::Class;
use crate::format::pipeline::Stage;

fn mandatory(id: u16, params: &[u32]) -> Stage {
    Stage { optional: false, ..stage(id, params) }
}

#[test]
fn a_masked_filter_is_not_undone() {
    let (_, chain) = chain_for(vec![stage(2, &[]), stage(3, &[])], &Type::integer(2, false), &[2]);
    assert_eq!(chain.decode(vec![1, 3, 2, 4], 0b10, 4).unwrap(), [1, 2, 3, 4]);
    assert_eq!(chain.decode(vec![1, 3, 2, 4], 0b11, 4).unwrap(), [1, 3, 2, 4]);
    assert!(
        chain.decode(vec![1, 3, 2, 4], 0b11, 6).unwrap_err().to_string().contains("4 bytes in place of 6")
    );
}

#[test]
fn an_unknown_filter_fails_only_where_it_is_needed() {
    let registry = Registry::default();
    let chain = Chain::new(&[stage(32024, &[])], &registry);
    assert_eq!(chain.encode(b"ab").unwrap(), (b"ab".to_vec(), 1));
    assert_eq!(chain.decode(b"ab".to_vec(), 1, 2).unwrap(), b"ab");
    assert!(chain.decode(b"ab".to_vec(), 0, 2).unwrap_err().to_string().contains("filter 32024 (SZ3)"));

    let mut stages = [Stage { name: b"mine; see there".to_vec(), ..mandatory(400, &[]) }];
    assert!(
        Chain::new(&stages, &registry).encode(b"ab").unwrap_err().to_string().contains("filter 400 (mine)")
    );
    assert!(prepare(&mut stages, &registry, &Type::integer(1, false), &[2], None).is_err());
}

#[test]
fn a_filter_that_gains_nothing_is_skipped_only_if_optional() {
    let (ty, raw) = (Type::integer(1, false), Random(1).bytes(256));
    assert_eq!(chain_for(vec![stage(4, &[32, 8])], &ty, &[256]).1.encode(&raw).unwrap(), (raw.clone(), 1));
    let (_, chain) = chain_for(vec![mandatory(4, &[32, 8])], &ty, &[256]);
    let (stored, mask) = chain.encode(&raw).unwrap();
    assert!(mask == 0 && stored.len() > raw.len());
    assert_eq!(chain.decode(stored, 0, 256).unwrap(), raw);
}

#[test]
fn a_filter_that_does_not_suit_the_type_is_skipped_only_if_optional() {
    let opaque = Type { size: 4, class: Class::Opaque { tag: Vec::new() } };
    for (id, params) in [(4, &[32, 8][..]), (6, &[2, 0]), (32013, &[])] {
        assert!(prepare(&mut [mandatory(id, params)], &Registry::default(), &opaque, &[16], None).is_err());
        // The parameters of a dataset that it did suit must not stay in force.
        let (stages, _) = chain_for(vec![stage(id, params)], &Type::integer(4, true), &[16]);
        assert_eq!(chain_for(stages, &opaque, &[16]).1.encode(&[0; 64]).unwrap(), (vec![0; 64], 1));
    }
}

#[test]
fn bad_settings_are_refused() {
    let refused: [(u16, &[u32]); 14] = [
        (1, &[10]),
        (1, &[]),
        (4, &[32, 7]),
        (4, &[32, 32]),
        (6, &[0, 2]),
        (6, &[2, 33]),
        (307, &[0]),
        (32001, &[0, 0, 0, 0, 10]),
        (32001, &[0, 0, 0, 0, 5, 1, 6]),
        (32008, &[12]),
        (32008, &[0, 1]),
        (32013, &[9]),
        (32022, &[3]),
        (32026, &[0, 0, 0, 0, 5, 1, 3]),
    ];
    for (id, params) in refused {
        let result =
            prepare(&mut [mandatory(id, params)], &Registry::default(), &Type::integer(4, true), &[16], None);
        assert!(result.unwrap_err().to_string().contains(&format!("filter {id}")), "{id} {params:?}");
    }
}

#[test]
fn fletcher32_accepts_the_old_byte_order_and_nothing_else() {
    let chain = Chain::new(&[stage(3, &[])], &Registry::default());
    // The words are 0x0102 and 0x0300, so the sums are 0x0402 and 0x0504.
    assert_eq!(chain.encode(&[1, 2, 3]).unwrap().0, [1, 2, 3, 0x02, 0x04, 0x04, 0x05]);
    assert_eq!(chain.decode(vec![1, 2, 3, 0x04, 0x02, 0x05, 0x04], 0, 3).unwrap(), [1, 2, 3]);
    assert!(chain.decode(vec![1, 2, 3, 0x05, 0x04, 0x04, 0x02], 0, 3).is_err());
}

#[test]
fn scale_offset_keeps_a_chunk_whole_if_it_is_not_finite() {
    let raw: Vec<u8> =
        [1.234, f32::NAN, f32::INFINITY, -5.0].into_iter().flat_map(f32::to_ne_bytes).collect();
    let (_, chain) = chain_for(vec![mandatory(6, &[0, 1])], &Type::ieee(4, 8), &[4]);
    assert_eq!(chain.decode(chain.encode(&raw).unwrap().0, 0, 16).unwrap(), raw);
}

#[cfg(feature = "lzo")]
#[test]
fn lzo_reads_literals_and_a_match() {
    // Four literals, 8 bytes from 4 back, and the end.
    let stream = vec![21, b'a', b'b', b'c', b'd', 0b1110_1100, 0, 0x11, 0, 0];
    let chain = Chain::new(&[stage(305, &[1, 23, 0])], &Registry::default());
    assert_eq!(chain.decode(stream.clone(), 0, 12).unwrap(), b"abcdabcdabcd");
    assert!(chain.decode(stream, 0, 11).is_err());
}

/// Adds the element size to each byte.
struct Add;

impl Codec for Add {
    fn id(&self) -> u16 {
        2
    }

    fn name(&self) -> &str {
        "add"
    }

    fn decode(&self, params: &[u32], input: &[u8], _: usize, out: &mut Vec<u8>) -> Result<Decoded> {
        out.extend(input.iter().map(|byte| byte - params[0] as u8));
        Ok(Decoded::Output)
    }

    fn encode(&self, params: &[u32], input: &[u8], out: &mut Vec<u8>) -> Result<Encoded> {
        out.extend(input.iter().map(|byte| byte + params[0] as u8));
        Ok(Encoded::Output)
    }

    fn set_local(&self, params: &mut Vec<u32>, chunk: &ChunkInfo<'_>) -> Result<bool> {
        *params = vec![chunk.element_size() as u32];
        Ok(chunk.shape() == [1])
    }
}

#[test]
fn a_registered_filter_takes_the_place_of_a_built_in() {
    let mut registry = Registry::default();
    registry.register(Arc::new(Add));
    let (ty, mut stages) = (Type::integer(2, false), [mandatory(2, &[])]);
    assert!(prepare(&mut stages, &registry, &ty, &[2], None).is_err());
    prepare(&mut stages, &registry, &ty, &[1], None).unwrap();
    assert_eq!(stages[0].name, b"add");
    let chain = Chain::new(&stages, &registry);
    assert_eq!(chain.encode(&[1, 5]).unwrap(), (vec![3, 7], 0));
    assert_eq!(chain.decode(vec![3, 7], 0, 2).unwrap(), [1, 5]);
}

#[cfg(feature = "bzip2")]
#[test]
fn bzip2_reads_a_full_block_of_a_larger_size_than_it_would_choose() {
    use std::io::Read;
    for len in [0, 79_968, 79_976, 80_004, 100_000, 160_000] {
        // Each four equal bytes take five in a block.
        let (plain, mut packed) =
            (Vec::from_iter((0..len).map(|at: usize| (at / 4 * 37 % 251) as u8)), Vec::new());
        bzip2::read::BzEncoder::new(&plain[..], bzip2::Compression::best()).read_to_end(&mut packed).unwrap();
        let chain = Chain::new(&[mandatory(307, &[9])], &Registry::default());
        assert_eq!(chain.encode(&plain).unwrap().0[4..], packed[4..]);
        assert!(chain.decode(packed, 0, len).unwrap() == plain);
    }
}

/// Stands for the C filter of Blosc2, with chunks that ours cannot read.
struct Reversing;

impl Codec for Reversing {
    fn id(&self) -> u16 {
        32026
    }

    fn name(&self) -> &str {
        "reversing"
    }

    fn decode(&self, params: &[u32], input: &[u8], _: usize, out: &mut Vec<u8>) -> Result<Decoded> {
        self.encode(params, input, out).map(|_| Decoded::Output)
    }

    fn encode(&self, _: &[u32], input: &[u8], out: &mut Vec<u8>) -> Result<Encoded> {
        out.extend(input.iter().rev());
        Ok(Encoded::Output)
    }
}

impl CodecSource for Reversing {
    fn find(&self, _: u16) -> Option<Arc<dyn Codec>> {
        Some(Arc::new(Self))
    }
}

#[test]
fn a_source_does_only_what_the_built_in_blosc2_cannot() {
    let mut registry = Registry::default();
    registry.sources.push(Arc::new(Reversing));
    let chain = |transform| Chain::new(&[stage(32026, &[1, 0, 1, 3, 5, transform, 1])], &registry);
    let (shuffling, truncating) = (chain(1), chain(4));
    assert!(shuffling.is_lossless() && !truncating.is_lossless());
    assert_eq!(truncating.encode(b"abc").unwrap(), (b"cba".to_vec(), 0));

    let (frame, mask) = shuffling.encode(b"abc").unwrap();
    assert!(mask == 0 && frame[2..].starts_with(b"b2frame"));
    assert_eq!(shuffling.decode(frame, 0, 3).unwrap(), b"abc");
    assert_eq!(shuffling.decode(b"cba".to_vec(), 0, 3).unwrap(), b"abc");
    assert!(Chain::new(&[stage(32001, &[])], &registry).decode(b"cba".to_vec(), 0, 3).is_err());
}
