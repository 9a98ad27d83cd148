use std::io::sink;

use h5glass_observe::{Report, TRACE_FILE, Trace};
use ndarray::s;

use crate::{count, traced};

const BLOCK: usize = 65536;
const WRITES: u64 = 600;

/// Three blocks or more.
fn whole_trace() -> Vec<u8> {
    let dir = tempfile::tempdir().unwrap();
    let file = traced(&dir).create(dir.path().join("a.h5")).unwrap();
    let dataset =
        file.new_dataset::<u8>().shape([WRITES as usize, 8]).chunk([4, 4]).deflate(1).create("a").unwrap();
    (0..WRITES as usize).for_each(|row| dataset.write_slice(&[1_u16; 8], s![row, ..]).unwrap());
    drop((file, dataset));
    std::fs::read(dir.path().join(TRACE_FILE)).unwrap()
}

fn writes_and_problems(bytes: &[u8]) -> (u64, String) {
    let trace = Trace::read(bytes).unwrap();
    (count(&Report::new(&trace).summary.calls, "write"), trace.problems().join("; "))
}

#[test]
fn a_trace_that_is_cut_off_gives_what_it_has() {
    let (whole, mut before) = (whole_trace(), 0);
    assert_eq!(writes_and_problems(&whole), (WRITES, String::new()));
    for len in (1024..whole.len()).step_by(9973).chain([whole.len() - 1]) {
        let (writes, problems) = writes_and_problems(&whole[..len]);
        assert!(writes >= before && problems.contains("cut off"), "{len}: {problems}");
        assert!(writes > 0 || len < 20_000);
        before = writes;
    }
    assert_eq!(before, WRITES);
    assert!(Trace::read(&whole[..500]).unwrap_err().to_string().contains("ends inside the CLOG2 preamble"));
}

#[test]
fn damage_costs_only_its_block() {
    let whole = whole_trace();
    for byte in [0, 0xee] {
        let mut bytes = whole.clone();
        bytes[1024 + BLOCK..][..200].fill(byte);
        let (writes, problems) = writes_and_problems(&bytes);
        assert!((WRITES / 2..WRITES).contains(&writes), "{writes}");
        assert!(problems.starts_with("the record at byte 66560 is damaged"), "{problems}");
    }
    let mut bytes = whole;
    bytes[..60].fill(b'?');
    let (writes, problems) = writes_and_problems(&bytes);
    assert!(writes == WRITES && problems.contains("does not start with CLOG-02.44"));
}

#[test]
fn no_damage_makes_a_report_panic() {
    let (whole, mut state) = (whole_trace(), 1_u64);
    let mut random = |below: usize| {
        state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        (state >> 33) as usize % below
    };
    for round in 0..150 {
        let mut bytes = whole[..20_000].to_vec();
        for _ in 0..1 + round % 12 {
            let at = 1024 + random(bytes.len() - 1032);
            let len = [1, 1, 4, 8][random(4)];
            bytes[at / len * len..][..len].fill([0, 1, 0x7f, 0xff, random(256) as u8][random(5)]);
        }
        let trace = Trace::read(&bytes[..]).unwrap();
        let report = Report::new(&trace);
        assert!(!trace.problems().is_empty() && report.to_string().contains("event"));
        report.write_json(sink()).and(report.write_html(sink())).and(report.write_perfetto(sink())).unwrap();
    }
}

#[test]
fn other_files_are_refused() {
    for bytes in [&b""[..], b"{\n\"a\": 1}", b"\x89HDF\r\n\x1a\n", &[0xff; 50_000]] {
        assert!(Trace::read(bytes).unwrap_err().to_string().contains("neither a CLOG2 trace"));
    }
    assert!(Trace::load(tempfile::tempdir().unwrap()).unwrap_err().to_string().contains("H5GLASS_TRACE"));
}
