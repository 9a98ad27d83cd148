//! Batches of many short reads, which `Sec2` comes to serve from a map.

use std::fs;

use h5glass_vfd::{Access, Driver, ReadRequest, Sec2};

use crate::DATA;

const ROWS: usize = 1500;
const ROW_LEN: usize = 1000;

fn column(driver: &(dyn Driver + 'static), at: usize) -> Vec<[u8; 3]> {
    let mut pieces = vec![[9; 3]; ROWS];
    let request = |(row, piece)| ReadRequest::new((row * ROW_LEN + at) as u64, piece, DATA);
    let batch = Vec::from_iter(pieces.iter_mut().map(|piece| &mut piece[..]).enumerate().map(request));
    driver.fill(&batch).unwrap();
    pieces
}

#[test]
fn columns_follow_a_file_that_changes_and_is_cut_short() {
    let path = tempfile::NamedTempFile::new().unwrap().into_temp_path();
    let driver = Sec2::open(&path, Access::ReadOnly).unwrap();
    for (round, rows) in [ROWS, ROWS, ROWS / 3, ROWS].into_iter().enumerate() {
        let bytes = Vec::from_iter((0..rows * ROW_LEN).map(|at| (at % 251 + round) as u8));
        fs::write(&path, &bytes).unwrap();
        for at in [0, 500, 7, 997] {
            let piece = |row: usize| bytes.get(row * ROW_LEN + at..).and_then(<[u8]>::first_chunk).copied();
            assert!(column(&driver, at).into_iter().eq((0..ROWS).map(|row| piece(row).unwrap_or_default())));
        }
        #[cfg(all(target_os = "linux", target_pointer_width = "64"))]
        if round == 1 {
            assert!(fs::read_to_string("/proc/self/maps").unwrap().contains(path.to_str().unwrap()));
        }
    }
}
