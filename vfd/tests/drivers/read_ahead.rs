//! ReadAhead gives the bytes that Sec2 does.

use std::sync::Arc;

use h5glass_vfd::{Access, Driver, Label, Notice, ReadAhead, Sec2};
use proptest::collection::vec;
use proptest::prelude::*;

use super::{DATA, HEADER, seeded};

/// Pages that are this far apart take each other's place.
const KEPT: u64 = 32 << 20;

fn read(driver: &dyn Driver, at: u64, len: usize, label: Label) -> Vec<u8> {
    let mut bytes = vec![0xee; len];
    driver.read_at(at, &mut bytes, label).unwrap();
    bytes
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn across_pages_evictions_and_the_end(reads in vec((0..2u64, 0..22_000u64, 0..5000usize, any::<bool>()), 1..30)) {
        let path = tempfile::NamedTempFile::new().unwrap().into_temp_path();
        let plain = Sec2::open(&path, Access::ReadWrite).unwrap();
        for (start, modulus) in [(0, 251), (KEPT, 241)] {
            plain.write_at(start, &Vec::from_iter((0..20_000).map(|at| (at % modulus) as u8)), DATA).unwrap();
        }
        let ahead = ReadAhead::new(Arc::new(Sec2::open(&path, Access::ReadOnly).unwrap()));
        for (round, at, len, is_raw) in reads {
            let (at, label) = (round * KEPT + at, if is_raw { DATA } else { HEADER });
            prop_assert!(read(&ahead, at, len, label) == read(&plain, at, len, label));
        }
        prop_assert_eq!(read(&ahead, u64::MAX - 1, 4, HEADER), [0; 4]);
    }
}

#[test]
fn only_metadata_comes_from_a_page_and_a_notice_forgets_it() {
    let path = tempfile::NamedTempFile::new().unwrap().into_temp_path();
    let ahead = ReadAhead::new(Arc::new(Sec2::open(&path, Access::ReadOnly).unwrap()));
    for (stored, label, seen) in [(1, DATA, 1), (2, HEADER, 2), (4, DATA, 4), (3, HEADER, 2)] {
        std::fs::write(&path, [stored; 100]).unwrap();
        assert_eq!(read(&ahead, stored.into(), 1, label), [seen]);
    }
    ahead.notice(Notice::Changed);
    assert_eq!(read(&ahead, 0, 1, HEADER), [3]);
}
