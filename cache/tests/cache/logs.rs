//! The lines of each log style, and the reports.

use std::fs::read_to_string;
use std::path::Path;
use std::sync::Arc;

use h5glass_cache::{Cache, Config, Error, Flags, Key, Log, Sink, Style};
use serde_json::{Value, json};

use super::{BLOCK, Block, Disk, block, cache_with, key, loads};

/// Runs every operation once with all three styles attached, and returns the three logs.
fn logs(folder: &Path) -> [String; 3] {
    let styles = [(Style::Json, "json"), (Style::Trace, "trace"), (Style::Strict, "strict")];
    let sinks = styles
        .map(|(style, name)| Box::new(Log::create(style, folder.join(name), None).unwrap()) as Box<dyn Sink>);
    let cache = Cache::with_sinks(Config::default(), Arc::new(Disk::default()), sinks.into()).unwrap();
    cache.insert_with(key(0), block(48), Flags::PIN | Flags::FLUSH_LAST | Flags::FLUSH_COLLECTIVELY).unwrap();
    cache.get(key(0x30), loads(16)).unwrap();
    cache.protect_mut(key(0x30), loads(0)).unwrap().0.push(1);
    assert!(cache.get(key(0xff), || Err::<Block, _>(Error::Absent(0))).is_err());
    for mark in [
        Cache::mark_dirty,
        Cache::mark_clean,
        Cache::mark_serialized,
        Cache::mark_unserialized,
        Cache::pin,
        Cache::unpin,
    ] {
        mark(&cache, 0x30).unwrap();
    }
    cache.move_entry(key(0x30), 0xa0).unwrap();
    cache.create_flush_dependency(0, 0xa0).unwrap();
    cache.destroy_flush_dependency(0, 0xa0).unwrap();
    cache.expunge(0xa0).unwrap();
    cache.flush().unwrap();
    cache.evict().unwrap();
    cache.remove(0).unwrap();
    drop(cache);
    styles.map(|(_, name)| read_to_string(folder.join(name)).unwrap())
}

fn without_timestamps(text: &str) -> String {
    let strip = |line: &str| match line.strip_prefix("{\"timestamp\":") {
        Some(rest) => format!(
            "{}\n",
            rest.trim_start_matches(|digit: char| digit.is_ascii_digit()).strip_prefix(',').unwrap()
        ),
        None => format!("{line}\n"),
    };
    text.lines().map(strip).collect()
}

#[test]
fn the_json_style_has_all_22_messages() {
    let expected = r#"{
"HDF5 metadata cache log messages" : [
"action":"logging start"},
"action":"set_config","returned":0},
"action":"create","returned":0},
"action":"insert","address":0x0,"type_id":5,"flags":0xc04,"size":48,"returned":0},
"action":"protect","address":0x30,"type_id":5,"readwrite":"READ","size":16,"returned":0},
"action":"unprotect","address":0x30,"id":5,"flags":0,"returned":0},
"action":"protect","address":0x30,"type_id":5,"readwrite":"WRITE","size":16,"returned":0},
"action":"resize","address":0x30,"new_size":17,"returned":0},
"action":"unprotect","address":0x30,"id":5,"flags":2,"returned":0},
"action":"protect","address":0xff,"type_id":5,"readwrite":"READ","size":0,"returned":-1},
"action":"dirty","address":0x30,"returned":0},
"action":"clean","address":0x30,"returned":0},
"action":"serialized","address":0x30,"returned":0},
"action":"unserialized","address":0x30,"returned":0},
"action":"pin","address":0x30,"returned":0},
"action":"unpin","address":0x30,"returned":0},
"action":"move","old_address":0x30,"new_address":0xa0,"type_id":5,"returned":0},
"action":"create_fd","parent_addr":0x0,"child_addr":0xa0,"returned":0},
"action":"destroy_fd","parent_addr":0x0,"child_addr":0xa0,"returned":0},
"action":"expunge","address":0xa0,"type_id":5,"returned":0},
"action":"flush","returned":0},
"action":"evict","returned":0},
"action":"remove","address":0x0,"returned":0},
"action":"destroy"},
"action":"logging stop"}
]}
"#;
    assert_eq!(without_timestamps(&logs(tempfile::tempdir().unwrap().path())[0]), expected);
}

#[test]
fn the_trace_style_has_its_17_messages() {
    let folder = tempfile::tempdir().unwrap();
    let expected = r#"### HDF5 metadata cache trace file version 1 ###
H5AC_set_cache_auto_resize_config 1 0 1 0 "NAME" 1 1 2097152 0.010000 33554432 1048576 50000 1 0.900000 2.000000 1 1.400000 0.250000 1 4194304 3 0.999000 0.900000 1 1048576 3 1 0.100000 262144 1 0
H5AC_insert_entry 0x0 5 0xc04 48 0
H5AC_protect 0x30 5 0x80 16 0
H5AC_unprotect 0x30 5 0x0 0
H5AC_protect 0x30 5 0x0 16 0
H5AC_resize_entry 0x30 17 0
H5AC_unprotect 0x30 5 0x2 0
H5AC_protect 0xff 5 0x80 0 -1
H5AC_mark_entry_dirty 0x30 0
H5AC_mark_entry_clean 0x30 0
H5AC_mark_entry_serialized 0x30 0
H5AC_mark_entry_unserialized 0x30 0
H5AC_pin_protected_entry 0x30 0
H5AC_unpin_entry 0x30 0
H5AC_move_entry 0x30 0xa0 5 0
H5AC_create_flush_dependency 0x0 0xa0 0
H5AC_destroy_flush_dependency 0x0 0xa0 0
H5AC_expunge_entry 0xa0 5 0
H5AC_flush 0
H5AC_remove_entry 0x0 0
"#;
    assert_eq!(
        logs(folder.path())[1],
        expected.replace("NAME", folder.path().join("trace").to_str().unwrap())
    );
}

#[test]
fn the_strict_style_is_json_and_has_what_the_others_lack() {
    let [_, _, text] = logs(tempfile::tempdir().unwrap().path());
    let lines: Vec<Value> = text.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    assert!(lines.iter().enumerate().all(|(index, line)| line["seq"] == index));
    assert!(lines.is_sorted_by_key(|line| line["ns"].as_u64().unwrap()));
    let fields = |action: &str, names: &[&str]| -> Value {
        let line = lines.iter().find(|line| line["action"] == action).unwrap();
        names.iter().map(|name| line[name].clone()).collect()
    };
    assert_eq!(fields("set_config", &["config"])[0]["flash_multiple"], 1.4);
    assert_eq!(fields("protect", &["address", "tag", "flags"]), json!([48, 4, 128]));
    assert_eq!(fields("write_back", &["address", "size", "reason"]), json!([0, 48, "flush"]));
    for action in ["miss", "load", "hit"] {
        assert_eq!(fields(action, &["address", "type_id"]), json!([48, 5]));
    }
}

#[test]
fn a_log_that_is_restarted_appends_a_second_document() {
    let folder = tempfile::tempdir().unwrap();
    let (cache, _) = cache_with(Config::default());
    let mut sink: Box<dyn Sink> =
        Box::new(Log::create(Style::Json, folder.path().join("log"), Some(2)).unwrap());
    for _ in 0..2 {
        let id = cache.attach(sink);
        cache.flush().unwrap();
        sink = cache.detach(id).unwrap();
        cache.evict().unwrap();
    }
    let document = "{\n\"HDF5 metadata cache log messages\" : [\n\"action\":\"logging start\"},\n\
                    \"action\":\"flush\",\"returned\":0},\n\"action\":\"logging stop\"}\n]}\n";
    assert_eq!(
        without_timestamps(&read_to_string(folder.path().join("RANK_2.log")).unwrap()),
        document.repeat(2)
    );
}

#[test]
fn a_trace_takes_the_rank_last_and_refuses_names_that_it_cannot_quote() {
    let folder = tempfile::tempdir().unwrap();
    Log::create(Style::Trace, folder.path().join("log"), Some(2)).unwrap();
    assert!(folder.path().join("log.2").exists());
    assert!(Log::create(Style::Trace, folder.path().join("a\"b"), None).is_err());
}

#[test]
fn a_broken_log_fails_only_its_own_close() {
    let (cache, _) = cache_with(Config::default());
    cache.attach(Box::new(Log::new(Style::Json, Box::new(std::io::Cursor::new([0; 4])))));
    cache.flush().unwrap();
    assert!(cache.close_sinks().unwrap_err().to_string().contains("cache log"));
}

#[test]
fn the_dump_and_the_statistics_print_their_rows() {
    let (cache, _) = cache_with(Config::default());
    cache.insert_pinned(Key::new(0x30, BLOCK, None), block(147)).unwrap();
    let _guard = cache.protect(key(0xa0), loads(8)).unwrap();
    (0..3).for_each(|_| drop(cache.get(key(0xa0), loads(8))));
    let dump = cache.dump().to_string();
    assert_eq!(
        dump.lines().skip(2).collect::<Vec<_>>(),
        [
            "    0   0x              30                  N/A     147     1     5 block                             0 1 1",
            "    1   0x              a0   0x              10       8     1     5 block                             1 0 0",
        ]
    );
    let report = format!("{:#}", cache.stats());
    assert_eq!(report.matches("= 3 / 1 / 75.000000\n").count(), 2);
    assert!(report.contains("= 155 (155) / 2 (2)\n") && report.contains("Stats on block:"));
}
