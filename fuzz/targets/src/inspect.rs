//! The map and the validator.

use h5glass::Limits;
use h5glass::inspect::Inspector;

/// Maps and checks a file. The map must cover every byte, however damaged they are.
pub fn inspect(input: &[u8]) {
    let inspector = Inspector::with_limits(Limits::fuzzing());
    let Ok(map) = inspector.map_bytes(input) else { return };
    let end = map.regions().iter().fold(0, |end, region| {
        assert!(region.range().start <= end, "no region holds byte {end}");
        region.range().end.max(end)
    });
    assert_eq!(end, input.len() as u64);
    inspector.check_bytes(input).expect("what can be mapped can be checked");
}
