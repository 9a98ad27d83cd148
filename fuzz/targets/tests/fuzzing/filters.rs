//! What others' codecs allocate, which this crate's allocator watches.

use h5glass::Result;
use h5glass::filters::built_in;

const BZIP2: u16 = 307;
const ZSTD: u16 = 32015;

#[test]
fn a_frame_gets_no_larger_window_than_its_chunk_needs() {
    for descriptor in 0..=u8::MAX {
        // One last block, of five raw bytes.
        let frame = [&[0x28, 0xb5, 0x2f, 0xfd, 0, descriptor, 5 << 3 | 1, 0, 0][..], b"small"].concat();
        let mut out = Vec::new();
        let decoded = built_in(ZSTD).unwrap().decode(&[], &frame, 5, &mut out).ok().map(|_| out);
        // A window of 2 GiB, which is the largest that libzstd writes.
        let largest = (31 - 10) << 3;
        assert_eq!(decoded, (descriptor <= largest).then(|| b"small".to_vec()), "{descriptor}");
    }
}

#[test]
fn no_level_takes_much_memory_for_a_small_chunk() -> Result<()> {
    for len in [1, 100, 5000, 70_000] {
        let chunk = Vec::from_iter((0..len).map(|at: u32| (at / 7 % 251) as u8));
        for (id, level) in (1..=22).map(|level| (ZSTD, level)).chain([(BZIP2, 9)]) {
            let (codec, mut stored, mut again) = (built_in(id).unwrap(), Vec::new(), Vec::new());
            codec.encode(&[level], &chunk, &mut stored)?;
            codec.decode(&[level], &stored, chunk.len(), &mut again)?;
            assert!(again == chunk);
        }
    }
    Ok(())
}
