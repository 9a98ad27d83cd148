//! The map and the validator.

use h5glass::inspect::{check_bytes, map_bytes};

/// Maps and checks a file. The map must cover every byte, however damaged they are.
pub fn inspect(input: &[u8]) {
    // They take no limits, so a chunk may have as much room as it declares.
    crate::allocator::unwatched(|| {
        let Ok(map) = map_bytes(input) else { return };
        let end = map.regions().iter().fold(0, |end, region| {
            assert!(region.range().start <= end, "no region holds byte {end}");
            region.range().end.max(end)
        });
        assert_eq!(end, input.len() as u64);
        check_bytes(input).expect("what can be mapped can be checked");
    });
}
