use std::io::Cursor;

use h5glass_observe::clog2::{Body, Cargo, Legend, Preamble, RECEIVE, Reader, Record, SEND, Value, Writer};
use h5glass_observe::{Report, Trace};
use proptest::prelude::*;

fn every_kind() -> Vec<Body> {
    vec![
        Body::StateDef { state: 301, start: 602, end: 603, legend: Legend::new("state", "red", "n=%d") },
        Body::EventDef { event: 5002, legend: Legend::new("event", "blue", "") },
        Body::ConstDef { name: "MPI_ANY_TAG".into(), value: -1 },
        Body::Bare { event: 602 },
        Body::Cargo { event: 603, cargo: Cargo::pack().i32(7).finish() },
        Body::Message { event: SEND, communicator: 0, rank: 1, tag: 2, size: 3 },
        Body::Collective { event: 4, root: 5, size: 6 },
        Body::Communicator { kind: 100, communicator: 1, rank: 2, world_rank: 3, id: [9; 32] },
        Body::SourceLocation { location: 1, line: 20, file: "main.rs".into() },
        Body::TimeShift { shift: -0.25 },
    ]
}

fn read(file: &[u8]) -> Vec<Record> {
    Reader::new(file).unwrap().map(Result::unwrap).collect()
}

#[test]
fn bytes_are_where_the_format_has_them() {
    let mut writer = Writer::with_block_size(Cursor::new(Vec::new()), 1024).unwrap();
    for body in every_kind() {
        writer.write(&Record { time: 1.5, communicator: 0, rank: 2, thread: 3, body }).unwrap();
    }
    let file = writer.finish().unwrap().into_inner();
    let preamble = String::from_utf8_lossy(&file[..1024]).trim_end_matches('\0').replace('\0', "|");
    assert_eq!(
        preamble,
        "CLOG-02.44|is_big_endian=|TRUE |is_finalzed=|TRUE |block_size=|1024|num_buffered_blocks=|128|\
         max_comm_world_size=|3|max_thread_count=|4|known_eventID_start=|0|user_eventID_start=|600|\
         known_solo_eventID_start=|-10|user_solo_eventID_start=|5000|known_stateID_count=|300|\
         user_stateID_count=|2|known_solo_eventID_count=|0|user_solo_eventID_count=|3|commtable_fptr=|0|1073741824|2048"
    );
    let int = |at: usize| i32::from_be_bytes(file[at..at + 4].try_into().unwrap());
    let layouts: [(usize, i32, &[i32]); 11] = [
        (136, 2, &[301, 602, 603, 0]),
        (128, 3, &[5002, 0]),
        (64, 4, &[-201, -1]),
        (32, 5, &[602, 0]),
        (64, 6, &[603, 0, 7]),
        (48, 7, &[-101, 0, 1, 2, 3, 0]),
        (40, 8, &[4, 5, 6, 0]),
        (72, 9, &[100, 1, 2, 3, 0x0909_0909]),
        (72, 10, &[1, 20]),
        (32, 11, &[0xbfd0_0000_u32 as i32, 0]),
        (24, 0, &[]),
    ];
    let mut at = 1024;
    for (len, kind, fields) in layouts {
        assert_eq!(int(at + 20), kind);
        assert_eq!((0..fields.len()).map(|field| int(at + 24 + 4 * field)).collect::<Vec<_>>(), fields);
        at += len;
    }
    assert_eq!(file[1024..1044], *b"\x3f\xf8\0\0\0\0\0\0\0\0\0\0\0\0\0\x02\0\0\0\x03");
    assert_eq!(
        (&file[1064..1068], &file[1088..1094], &file[1120..1125]),
        (&b"red\0"[..], &b"state\0"[..], &b"n=%d\0"[..])
    );
    assert_eq!((file.len(), int(2048), int(2088)), (2092, 1, 1));
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: proptest::test_runner::RngSeed::Fixed(6), failure_persistence: None, ..ProptestConfig::with_cases(64) })]

    #[test]
    fn the_file_is_complete_at_every_checkpoint(block_size in 160..700_usize, steps in prop::collection::vec((0..10_usize, 0..14_usize), 0..60)) {
        let kinds = every_kind();
        let file = tempfile::NamedTempFile::new().unwrap();
        let mut writer = Writer::with_block_size(file.as_file(), block_size).unwrap();
        let mut records = Vec::new();
        for (step, (kind, ending)) in steps.into_iter().enumerate() {
            records.push(Record::new(step as f64, kinds[kind].clone()));
            writer.write(&records[step]).unwrap();
            if ending < 7 {
                let ending = vec![Record::new(step as f64 + 9.0, kinds[4].clone()); ending * ending];
                writer.checkpoint(&ending).unwrap();
                let bytes = std::fs::read(&file).unwrap();
                prop_assert_eq!(read(&bytes), [&records[..], &ending].concat());
                prop_assert_eq!(bytes.len() as u64, Preamble::decode(&bytes).unwrap().table_offset + 44);
            }
        }
        writer.finish().unwrap();
        prop_assert_eq!(read(&std::fs::read(&file).unwrap()), records);
    }
}

#[test]
fn records_that_would_spoil_the_file_are_refused() {
    let mut writer = Writer::new(Cursor::new(Vec::new()));
    let at = |time| Record::new(time, Body::Bare { event: 600 });
    writer.write(&at(2.0)).unwrap();
    for bad in [
        at(1.0),
        at(f64::NAN),
        at(1e8),
        Record { communicator: 1, ..at(3.0) },
        Record { rank: -1, ..at(3.0) },
    ] {
        assert!(writer.write(&bad).is_err(), "{bad:?}");
    }
    assert_eq!(read(&writer.finish().unwrap().into_inner()), [at(2.0)]);
    assert!(Writer::with_block_size(Cursor::new(Vec::new()), 159).is_err());
}

#[test]
fn cargo_holds_every_code_and_cuts_text_between_characters() {
    let numbers = Cargo::pack().i16(-2).u32(0xbeef).u64(1 << 60).f32(1.5).f64(2.25).finish();
    let expected =
        [Value::Integer(-2), Value::Hex(0xbeef), Value::Hex(1 << 60), Value::Float(1.5), Value::Float(2.25)];
    assert_eq!(numbers.values("h=%h %x %X %e %Es").unwrap(), expected);
    let text = Cargo::pack().i64(1).i32(2).text(&format!("a{}", "é".repeat(20))).finish();
    assert_eq!(text.values("%l%d%s").unwrap()[2], Value::Text(format!("a{}", "é".repeat(8))));
    for format in ["%u", "%", "%l%l%l%l%h"] {
        assert_eq!(numbers.values(format), None);
    }
}

#[test]
fn a_foreign_trace_is_reported_by_state_with_late_definitions_and_messages() {
    let mut writer = Writer::new(Cursor::new(Vec::new()));
    writer.write_world(2).unwrap();
    let message = |event, rank| Body::Message { event, communicator: 0, rank, tag: 7, size: 100 };
    for (time, rank, body) in [
        (1.0, 0, Body::Bare { event: 600 }),
        (1.5, 1, Body::Bare { event: 600 }),
        (2.0, 0, message(SEND, 1)),
        (2.5, 1, message(RECEIVE, 0)),
        (3.0, 0, Body::Bare { event: 601 }),
        (4.5, 1, Body::Bare { event: 601 }),
        (
            4.5,
            0,
            Body::StateDef { state: 300, start: 600, end: 601, legend: Legend::new("select", "red", "") },
        ),
    ] {
        writer.write(&Record { rank, ..Record::new(time, body) }).unwrap();
    }
    let trace = Trace::read(&writer.finish().unwrap().into_inner()[..]).unwrap();
    let summary = Report::new(&trace).summary;
    assert_eq!((summary.source, summary.ranks, summary.elapsed_seconds), ("mpe", 2, Some(3.5)));
    assert_eq!(
        (summary.states[0].name.as_str(), summary.states[0].count, summary.states[0].seconds),
        ("select", 2, 5.0)
    );
    assert_eq!((summary.messages.requests, summary.messages.bytes, summary.phases.len()), (1, 100, 0));
}

#[test]
fn a_little_endian_spill_file_is_read_and_its_clock_corrected() {
    let mut preamble = Preamble::default();
    (preamble.big_endian, preamble.finalized, preamble.block_size) = (false, false, 256);
    let mut file = preamble.encode();
    let mut add = |time: f64, kind: i32, body: [u8; 8]| {
        file.extend([&time.to_le_bytes()[..], &[0; 12], &kind.to_le_bytes(), &body].concat());
    };
    add(0.0, 11, 1_f64.to_le_bytes());
    add(1.0, 5, 600_u64.to_le_bytes());
    add(1.5, 11, 3_f64.to_le_bytes());
    add(2.0, 5, 601_u64.to_le_bytes());
    let trace = Trace::read(&file[..]).unwrap();
    assert_eq!(Report::new(&trace).summary.states[0].seconds, 3.0);
    assert_eq!(trace.problems(), ["the log is cut off at byte 1152"]);
}
