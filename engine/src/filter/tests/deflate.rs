//! Sparing stretches the search must cost nothing in size, and output must be reproducible.

use super::Random;
use crate::filter::deflate::{deflate, inflate};

fn deflated(input: &[u8], level: u32) -> Vec<u8> {
    let mut out = Vec::new();
    deflate(input, level, &mut out).unwrap();
    out
}

/// The bits of random bytes are counted, which leaves an entropy of 2.54 bits. A search makes those larger.
#[test]
fn shuffled_counts_come_near_their_entropy() {
    let counts = Random(5).bytes(400_000).into_iter().map(|byte| byte.count_ones() as u8);
    let planes = Vec::from_iter(counts.chain(std::iter::repeat_n(0, 400_000)));
    for level in [1, 4, 6, 9] {
        let bits = 8.0 * deflated(&planes, level).len() as f64 / 400_000.0;
        assert!(bits < 2.54 * 1.05, "level {level}: {bits}");
    }
}

#[test]
fn probing_costs_under_two_percent() {
    let mut random = Random(2);
    let noise = random.bytes(200_000);
    let uneven = Vec::from_iter(noise.iter().map(|byte| byte % 200));
    let padded_rows = |used: usize, len: usize| -> Vec<u8> {
        noise.iter().enumerate().map(|(at, &byte)| if at % len < used { byte } else { 0 }).collect()
    };
    let inputs = [
        noise.clone(),
        (0..200_000).map(|index| index as u8).collect(),
        noise[..20_001].repeat(10),
        noise[..31_000].repeat(6),
        uneven.clone(),
        noise.chunks(24).flat_map(|piece| [piece, piece].concat()).collect(),
        noise.chunks(6).flat_map(|piece| [piece, piece].concat()).collect(),
        [&noise[..70_000], &[7; 50_000], &noise[70_000..]].concat(),
        padded_rows(240, 256),
        padded_rows(3900, 4096),
        noise[..5000].to_vec(),
        noise[..20_001].repeat(250),
        [&noise.repeat(10)[..], &[7; 2_194_305]].concat(),
        uneven[..30_000].repeat(10),
        uneven.iter().flat_map(|&byte| [byte % 8, 0]).collect(),
        [&uneven[..2000], &[0, 0xc0, 0x79, 0xc4].repeat(5000), &uneven[2000..]].concat(),
        [&uneven[..150_000], &uneven[135_000..]].concat(),
    ];
    for (number, input) in inputs.iter().enumerate() {
        let ours = deflated(input, 6);
        let mut plain = vec![0; zlib_rs::compress_bound(input.len())];
        let plain = zlib_rs::compress_slice(&mut plain, input, zlib_rs::DeflateConfig::new(6)).0.len();
        assert!(ours.len() <= plain + plain / 50, "input {number}: {} against {plain}", ours.len());
        let mut back = Vec::new();
        inflate(&ours, input.len(), &mut back).unwrap();
        assert!(back == *input, "input {number}");
    }
}

/// A thread that has a share of a Blosc chunk starts with an empty buffer, and another does not.
#[test]
fn output_depends_neither_on_helpers_nor_on_what_the_buffer_holds() {
    let kinds: [fn(u64) -> u64; 5] = [
        |at| at % 1500,
        |at| at / 100,
        |at| at / 37 % 5 * (at % 700),
        |at| at % 900 / 7,
        |at| (at / 8 + at / 4096) % 2,
    ];
    for ((number, kind), count) in
        kinds.into_iter().enumerate().zip([60_000, 60_000, 60_000, 60_000, 600_000])
    {
        let input = Vec::from_iter((0..count).flat_map(|at| kind(at).to_le_bytes()));
        let (alone, mut helped) = (deflated(&input, 4), vec![0; 1 << 20]);
        crate::pool::allowing(3, || deflate(&input, 4, &mut helped)).unwrap();
        assert!(helped[1 << 20..] == alone, "kind {number}");
    }
}

#[test]
fn noise_goes_into_blocks_of_the_largest_size() {
    assert_eq!(deflated(&Random(3).bytes(4 * 65535), 4).len(), 2 + 4 * (5 + 65535) + 4);
}

#[test]
fn output_does_not_depend_on_what_the_thread_did_before() {
    let mut random = Random(4);
    for round in 0..1500 {
        let level = [1, 4, 6, 9][round / 375];
        let len = if round % 25 == 0 { 60_000 + random.below(20_000) } else { 1 + random.below(3000) };
        let alphabet = 2 + random.below(3) as u8;
        let input: Vec<u8> = random.bytes(len).iter().map(|byte| byte % alphabet).collect();
        let fresh = std::thread::scope(|scope| scope.spawn(|| deflated(&input, level)).join().unwrap());
        assert!(deflated(&input, level) == fresh, "round {round}");
    }
}

/// netCDF puts the checksum before the filters that shrink.
#[test]
fn a_checksum_after_the_planes_changes_no_choice() {
    for seed in 0..16 {
        let mut random = Random(seed);
        let values = Vec::from_iter(
            (0..100_000).map(|_| (random.below(2048).div_ceil(2) as f64 / 1024.0).to_le_bytes()),
        );
        let planes = Vec::from_iter((0..8).flat_map(|plane| values.iter().map(move |value| value[plane])));
        let checked = [&planes[..], &random.bytes(4)].concat();
        let added = deflated(&checked, 6).len() as isize - deflated(&planes, 6).len() as isize;
        assert!((1..16).contains(&added), "seed {seed}: {added} bytes");
    }
}
