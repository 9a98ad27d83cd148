//! The log driver's lines, flag by flag.

use std::io;
use std::sync::Arc;

use h5glass_vfd::{
    Access, Cause, Core, Driver, Flavor, Label, Log, LogFlags, LogOptions, LogStyle, Notice, Sec2,
};
use serde_json::{Value, json};

use super::{DATA, Text};

fn run(options: impl Into<LogOptions>) -> String {
    let text = Text::default();
    let mut options = options.into();
    options.open_time = Some(std::time::Duration::from_micros(7));
    let log = Log::new(Arc::new(Core::new()), options, Box::new(text.clone()));
    let header = Label::new(Flavor::OHdr, Some(48), Cause::Flush);
    log.notice(Notice::Allocated { at: 0, len: 100, flavor: Flavor::Default });
    log.write_at(48, &[1; 12], header).unwrap();
    log.write_at(48, &[1; 12], header).unwrap();
    log.notice(Notice::Allocated { at: 100, len: 50, flavor: Flavor::Draw });
    log.write_at(100, &[1; 50], DATA).unwrap();
    log.read_at(110, &mut [0; 10], DATA).unwrap();
    log.notice(Notice::Freed { at: 130, len: 20, flavor: Flavor::Draw });
    log.notice(Notice::Reused { at: 60, len: 8, flavor: Flavor::BTree });
    log.set_len(130).unwrap();
    log.close().unwrap();
    text.get()
}

/// Puts `#` for each number with six decimals.
fn without_times(text: &str) -> String {
    let mut pieces = text.split('.');
    let mut out = pieces.next().unwrap().to_owned();
    for piece in pieces {
        assert_eq!(piece.find(|character: char| !character.is_ascii_digit()), Some(6));
        out =
            format!("{}#{}", out.trim_end_matches(|character: char| character.is_ascii_digit()), &piece[6..]);
    }
    out
}

/// Each line with the flag that asks for it.
const LINES: [(u64, &str); 34] = [
    (0x800, "Open took: (# s)"),
    (0x1000, "Stat took: (# s)"),
    (0x40000, "         0-        99 (       100 bytes) (H5FD_MEM_DEFAULT) Allocated"),
    (0x4, "        48-        59 (        12 bytes) (H5FD_MEM_OHDR) Written (fresh) (#s @ #)"),
    (0x4, "        48-        59 (        12 bytes) (H5FD_MEM_OHDR) Written (#s @ #)"),
    (0x40000, "       100-       149 (        50 bytes) (H5FD_MEM_DRAW) Allocated"),
    (0x4, "       100-       149 (        50 bytes) (H5FD_MEM_DRAW) Written (#s @ #)"),
    (0x2, "       110-       119 (        10 bytes) (H5FD_MEM_DRAW) Read (#s @ #)"),
    (0x80000, "       130-       149 (        20 bytes) (H5FD_MEM_DRAW) Freed"),
    (0x1, "Truncate: To        130 (#s @ #)"),
    (0x20000, "Close took: (# s)"),
    (0x80, "Total number of read operations: 1"),
    (0x100, "Total number of write operations: 3"),
    (0x200, "Total number of seek operations: 0"),
    (0x400, "Total number of truncate operations: 1"),
    (0x2000, "Total time in read operations: # s"),
    (0x4000, "Total time in write operations: # s"),
    (0x8000, "Total time in seek operations: # s"),
    (0x10000, "Total time in truncate operations: # s"),
    (0x20, "Dumping write I/O information:"),
    (0x20, "\tAddr          0-        47 (        48 bytes) written to   0 times"),
    (0x20, "\tAddr         48-        59 (        12 bytes) written to   2 times"),
    (0x20, "\tAddr         60-        99 (        40 bytes) written to   0 times"),
    (0x20, "\tAddr        100-       129 (        30 bytes) written to   1 times"),
    (0x10, "Dumping read I/O information:"),
    (0x10, "\tAddr          0-       109 (       110 bytes) read from   0 times"),
    (0x10, "\tAddr        110-       119 (        10 bytes) read from   1 times"),
    (0x10, "\tAddr        120-       129 (        10 bytes) read from   0 times"),
    (0x40, "Dumping I/O flavor information:"),
    (0x40, "\tAddr          0-        47 (        48 bytes) flavor is H5FD_MEM_DEFAULT"),
    (0x40, "\tAddr         48-        59 (        12 bytes) flavor is H5FD_MEM_OHDR"),
    (0x40, "\tAddr         60-        67 (         8 bytes) flavor is H5FD_MEM_BTREE"),
    (0x40, "\tAddr         68-        99 (        32 bytes) flavor is H5FD_MEM_DEFAULT"),
    (0x40, "\tAddr        100-       129 (        30 bytes) flavor is H5FD_MEM_DRAW"),
];

#[test]
fn all_flags_give_every_line_in_order() {
    assert_eq!(without_times(&run(LogFlags::ALL)).lines().collect::<Vec<_>>(), LINES.map(|(_, line)| line));
    assert_eq!(run(LogFlags::empty()), "");
}

#[test]
fn each_flag_alone_gives_its_own_lines() {
    for flag in (0..20).map(|bit| 1 << bit) {
        let own = LINES.iter().filter(|(wanted_by, _)| *wanted_by == flag);
        let expected: Vec<_> =
            own.map(|(_, line)| line.replace(" (fresh)", "").replace(" (#s @ #)", "")).collect();
        let text = without_times(&run(LogFlags::from_bits(flag).unwrap()));
        assert_eq!(text.lines().collect::<Vec<_>>(), expected, "{flag:#x}");
    }
}

#[test]
fn the_strict_style_is_json_with_owners_and_reuse() {
    let mut options = LogOptions::from(LogFlags::ALL);
    (options.style, options.file_name, options.rank) =
        (LogStyle::Strict, Some("a\"\\\né.h5".into()), Some(3));
    let lines: Vec<Value> = run(options).lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    assert!(lines.iter().enumerate().all(|(index, line)| line["seq"] == index));
    let fields = |action: &str, names: &[&str]| -> Value {
        let line = lines.iter().find(|line| line["action"] == action).unwrap();
        names.iter().map(|name| line[name].clone()).collect()
    };
    assert_eq!(fields("start", &["file", "rank"]), json!(["a\"\\\né.h5", 3]));
    assert_eq!(fields("write", &["address", "size", "object", "cause"]), json!([48, 12, 48, "flush"]));
    assert_eq!(fields("reuse", &["address", "size", "flavor"]), json!([60, 8, "H5FD_MEM_BTREE"]));
}

#[test]
fn counts_are_wide_and_maps_do_not_depend_on_the_size() {
    let text = Text::default();
    let log = Log::new(Arc::new(Core::new()), LogFlags::FILE_READ, Box::new(text.clone()));
    log.notice(Notice::Allocated { at: 0, len: 1 << 50, flavor: Flavor::Draw });
    (0..1300).for_each(|_| log.read_at((1 << 50) - 1, &mut [0], DATA).unwrap());
    drop(log);
    assert!(
        text.get().ends_with("1125899906842623-1125899906842623 (         1 bytes) read from 1300 times\n")
    );
}

#[test]
fn a_failed_write_is_logged_at_once() {
    let (file, text) = (tempfile::NamedTempFile::new().unwrap(), Text::default());
    let read_only = Arc::new(Sec2::open(&file, Access::ReadOnly).unwrap());
    let log = Log::new(read_only, LogFlags::LOC_IO, Box::new(text.clone()));
    assert!(log.write_at(4, b"ab", DATA).is_err());
    assert_eq!(text.get(), "Error! Writing:          4-         5 (         2 bytes)\n");
}

#[test]
fn a_broken_log_fails_the_close_and_nothing_else() {
    let log = Log::new(Arc::new(Core::new()), LogFlags::ALL, Box::new(io::Cursor::new([0; 4])));
    log.write_at(0, b"ab", DATA).unwrap();
    log.flush().unwrap();
    assert!(log.close().unwrap_err().to_string().contains("driver log"));
}
