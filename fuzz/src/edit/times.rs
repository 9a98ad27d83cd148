//! The times in object headers, which would make a result depend on the clock.

use h5glass::Result;
use h5glass::inspect::{self, Kind};

const MODIFICATION_TIME: u16 = 0x12;
/// The flag of a version 2 header whose prefix has four times.
const HAS_TIMES: u8 = 0x20;

pub(super) fn erase(file: &mut [u8]) -> Result<()> {
    let map = inspect::map_bytes(file)?;
    for region in map.regions().iter().filter(|region| region.kind() == Kind::ObjectHeader) {
        if let [b'O', b'H', b'D', b'R', _, flags, rest @ ..] = &mut file[region.range().start as usize..]
            && *flags & HAS_TIMES != 0
            && let Some(times) = rest.first_chunk_mut::<16>()
        {
            times.fill(0);
        }
    }
    for message in map.messages().iter().filter(|message| message.type_number == MODIFICATION_TIME) {
        if let Some(seconds) = file[message.body.start as usize..message.body.end as usize].get_mut(4..8) {
            seconds.fill(0);
        }
    }
    crate::fix_checksums(file).map(drop)
}
