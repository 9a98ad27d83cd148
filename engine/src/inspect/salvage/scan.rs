//! Looking for structures in bytes that nothing is known to lead to.

use std::ops::Range;

use rustc_hash::FxHashMap;

use super::reader::Reader;
use crate::format::message::MessageType;
use crate::format::{Address, Decoder, Sizes};

/// Headers of version 1 have no signature, and are listed under this one too.
pub(super) const HEADER: &[u8; 4] = b"OHDR";

const WINDOW_LEN: u64 = 1 << 20;
/// How many bytes it takes to recognise any structure, and to read which header it belongs to.
const LOOK_LEN: usize = 40;

/// The addresses of what looks like a structure, in order: by signature, and by the header that it names if it does.
#[derive(Default)]
pub(super) struct Marks(FxHashMap<([u8; 4], Address), Vec<Address>>);

impl Marks {
    pub fn of(&self, signature: &[u8; 4]) -> &[Address] {
        self.belonging_to(Address::NONE, signature)
    }

    pub fn belonging_to(&self, header: Address, signature: &[u8; 4]) -> &[Address] {
        self.0.get(&(*signature, header)).map_or(&[], Vec::as_slice)
    }

    pub fn addresses(&self) -> impl Iterator<Item = Address> {
        self.0.values().flatten().copied()
    }
}

fn recognise(bytes: &[u8], sizes: Sizes) -> Option<([u8; 4], Address)> {
    let signature = *bytes.first_chunk()?;
    let owner_at = match &signature {
        b"OHDR" | b"OCHK" | b"TREE" | b"SNOD" | b"HEAP" | b"GCOL" | b"FRHP" | b"BTIN" | b"BTLF" => {
            return Some((signature, Address::NONE));
        }
        b"FHDB" => 5,
        b"EAIB" | b"EASB" | b"EADB" | b"FADB" => 6,
        _ => return is_old_header(bytes).then_some((*HEADER, Address::NONE)),
    };
    Some((signature, Decoder::new(bytes.get(owner_at..)?).address(sizes).ok()?))
}

/// The prefix of a header with messages and links, and the frame of its first message.
fn is_old_header(bytes: &[u8]) -> bool {
    let Some(&[1, 0, c0, c1, l0, l1, _, 0, len, _, _, 0, 0, 0, 0, 0, kind, 0, size, _, _, 0, 0, 0]) =
        bytes.first_chunk()
    else {
        return false;
    };
    c0 | c1 > 0 && l0 | l1 > 0 && (len | size) % 8 == 0 && MessageType(kind.into()).is_known()
}

impl Reader<'_> {
    /// Stops soon after it has `most` marks.
    pub fn scan(&mut self, ranges: &[Range<u64>], most: usize) {
        let (mut marks, mut count) = (Marks::default(), 0);
        let windows = ranges.iter().flat_map(|range| {
            range.clone().step_by(WINDOW_LEN as usize).map(|start| (start, WINDOW_LEN.min(range.end - start)))
        });
        for (start, len) in windows {
            let bytes = self.read_at_most(Address(start), len + LOOK_LEN as u64).unwrap_or_default();
            for at in 0..bytes.len().min(len as usize) {
                if let 1 | b'B'..=b'T' = bytes[at]
                    && let Some(key) = recognise(&bytes[at..], self.sizes)
                {
                    marks.0.entry(key).or_default().push(Address(start + at as u64));
                    count += 1;
                }
            }
            if count >= most {
                break;
            }
        }
        self.marks = Some(marks);
    }
}
