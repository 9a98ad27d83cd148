//! The instruments say what `strace` sees, and change none of it.
#![cfg(test)]

mod programs;

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

use h5glass_observe::clog2::{Body, Reader};
use programs::{command, outcome};
use serde_json::Value;

/// The file's name, `read`, `write` or `truncate`, the address and the length.
type Access = (String, String, u64, u64);

fn sorted<T: Ord>(items: impl IntoIterator<Item = T>) -> Vec<T> {
    let mut items = Vec::from_iter(items);
    items.sort();
    items
}

fn base_name(path: &str) -> String {
    path.rsplit('/').next().unwrap().into()
}

/// Runs a program, and returns its outcome and the lines of `strace`, by thread.
fn traced(
    name: &str,
    folder: &Path,
    filters: &[&str],
    variables: &[(&str, &str)],
) -> (Result<String, String>, String) {
    fs::create_dir(folder.join("calls")).unwrap();
    let wrapper = [&["strace", "-ff", "-y", "-s0", "-o", "calls/thread"], filters].concat();
    let outcome = outcome(command(&wrapper, name, folder).envs(variables.iter().copied()));
    let threads = fs::read_dir(folder.join("calls")).unwrap();
    (outcome, threads.map(|thread| fs::read_to_string(thread.unwrap().path()).unwrap()).collect())
}

/// From a line such as `pread64(3</tmp/a.h5>, ""..., 4096, 0) = 4096`.
fn access(line: &str) -> Option<Access> {
    let (call, rest) = line.split_once('(')?;
    let path = rest.split_once('<')?.1.split_once('>')?.0;
    (path.ends_with(".h5") || path.ends_with(".raw")).then_some(())?;
    let (arguments, result) = rest.rsplit_once(" = ").unwrap();
    let mut numbers =
        arguments.trim_end().trim_end_matches(')').rsplit(", ").map(|number| number.parse().unwrap());
    let at = numbers.next().unwrap();
    let (action, len) = match call {
        "pread64" => ("read", numbers.next().unwrap()),
        "pwrite64" => ("write", numbers.next().unwrap()),
        "preadv" => ("read", result.parse().unwrap()),
        "pwritev" => ("write", result.parse().unwrap()),
        "ftruncate" => ("truncate", 0),
        _ => panic!("no instrument would show {line}"),
    };
    Some((base_name(path), action.into(), at, len))
}

fn system_calls(name: &str, folder: &Path, variables: &[(&str, &str)]) -> Vec<Access> {
    let all_io = "trace=read,write,readv,writev,pread64,pwrite64,preadv,pwritev,preadv2,pwritev2,ftruncate";
    let (outcome, lines) = traced(name, folder, &["-e", all_io], variables);
    outcome.unwrap();
    sorted(lines.lines().filter_map(access))
}

fn logged(log: &Path) -> Vec<Access> {
    let (mut files, mut accesses) = (BTreeMap::new(), Vec::new());
    for line in fs::read_to_string(log).unwrap().lines().map(|line| line.parse::<Value>().unwrap()) {
        let (number, action) = (|name| line[name].as_u64().unwrap(), line["action"].as_str().unwrap());
        let (at, len) = match action {
            "start" => {
                files.insert(number("open"), base_name(line["file"].as_str().unwrap()));
                continue;
            }
            "read" | "write" => (number("address"), number("size")),
            "truncate" => (number("size"), 0),
            _ => continue,
        };
        accesses.push((files[&number("open")].clone(), action.into(), at, len));
    }
    sorted(accesses)
}

/// The accesses without their files, and how many requests the engine made.
fn recorded(folder: &Path) -> (Vec<(String, u64, u64)>, usize) {
    let (mut names, mut accesses, mut asked) = (BTreeMap::new(), Vec::new(), 0);
    let mut solo_events = BTreeSet::new();
    for record in
        Reader::new(fs::File::open(folder.join("trace.clog2")).unwrap()).unwrap().map(Result::unwrap)
    {
        match record.body {
            Body::StateDef { end, legend, .. } => _ = names.insert(end, (legend.name, false)),
            Body::EventDef { event, legend } => _ = names.insert(event, (legend.name, true)),
            Body::Cargo { event, cargo } => {
                let (name, is_solo) = &names[&event];
                assert!(
                    !is_solo || solo_events.insert((record.thread, record.time.to_bits())),
                    "{name} shares its time"
                );
                let number = |at: usize| u64::from_be_bytes(*cargo.0[at..].first_chunk().unwrap());
                accesses
                    .extend(name.strip_prefix("I/O ").map(|action| (action.into(), number(12), number(20))));
                asked += usize::from(name.starts_with("asked "));
            }
            _ => {}
        }
    }
    (sorted(accesses), asked)
}

#[test]
fn the_log_and_the_trace_have_the_system_calls_of_a_run_without_them() {
    const LOG: &[(&str, &str)] = &[
        ("H5GLASS_DRIVER_LOG", "log"),
        ("H5GLASS_DRIVER_LOG_FLAGS", "ALL"),
        ("H5GLASS_DRIVER_LOG_STYLE", "strict"),
    ];
    const TRACE: &[(&str, &str)] = &[("H5GLASS_TRACE", "trace")];
    const CACHE: &[(&str, &str)] = &[("H5GLASS_CACHE_LOG", "cache"), ("H5GLASS_CACHE_LOG_STYLE", "trace")];
    for (name, files) in programs::NAMES.into_iter().zip([1, 1, 1, 4, 2, 3]) {
        let plain = system_calls(name, tempfile::tempdir().unwrap().path(), &[]);
        assert_eq!(BTreeSet::from_iter(plain.iter().map(|access| &access.0)).len(), files, "{name}");
        for instruments in [&[LOG][..], &[TRACE], &[CACHE], &[LOG, TRACE, CACHE]] {
            let folder = tempfile::tempdir().unwrap();
            assert_eq!(
                system_calls(name, folder.path(), &instruments.concat()),
                plain,
                "{name} with {instruments:?}"
            );
            if instruments.contains(&LOG) {
                assert_eq!(logged(&folder.path().join("log")), plain, "{name}");
            }
            if instruments.contains(&TRACE) {
                let (accesses, asked) = recorded(&folder.path().join("trace"));
                assert_eq!(accesses, sorted(plain.iter().map(|it| (it.1.clone(), it.2, it.3))), "{name}");
                assert!(name != "objects" || asked > 3 * accesses.len(), "{asked} of {}", accesses.len());
            }
        }
    }
}

const DRIVERS: [(&str, &[&str]); 5] = [
    ("sec2", &["file.h5"]),
    ("core", &["file.h5"]),
    ("direct", &["file.h5"]),
    ("family", &["part0.h5", "part1.h5", "part2.h5"]),
    ("split", &["file.h5.meta", "file.h5.raw"]),
];

#[test]
fn the_folder_is_synced_after_each_new_file_is_made() {
    for (driver, files) in DRIVERS {
        let (outcome, lines) =
            traced(driver, tempfile::tempdir().unwrap().path(), &["-e", "trace=openat,fsync"], &[]);
        outcome.unwrap();
        let synced = lines
            .lines()
            .collect::<Vec<_>>()
            .iter()
            .rposition(|line| line.starts_with("fsync(") && line.contains("/new>"));
        for file in files {
            let made = lines
                .lines()
                .position(|line| line.contains("O_CREAT") && line.ends_with(&format!("{file}>")));
            assert!(made.is_some() && made < synced, "{driver}: {lines}");
        }
    }
}

/// This is how NFS reports an exceeded quota.
#[test]
fn close_returns_the_error_of_the_system_call() {
    for (driver, files) in DRIVERS {
        for file in files {
            let folder = tempfile::tempdir().unwrap();
            let path = folder.path().canonicalize().unwrap().join("new").join(file);
            let filters =
                ["-P", path.to_str().unwrap(), "-e", "trace=close", "-e", "inject=close:error=EDQUOT"];
            let said = traced(driver, folder.path(), &filters, &[]).0.unwrap_err();
            assert!(said.contains("quota"), "{driver}: {said}");
        }
    }
}

/// Each write of a session that edits the file is the last in turn.
#[test]
fn a_kill_during_the_core_drivers_save_leaves_a_whole_file() {
    let (mut kills, mut outcomes) = (0, BTreeSet::new());
    for write in 1.. {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("edited.h5");
        let file = h5glass::File::create(&path).unwrap();
        file.new_dataset_builder().with_data(&[1u8; 100_000]).create("old").unwrap();
        file.close().unwrap();
        let kill = format!("inject=pwrite64:signal=KILL:when={write}");
        let was_killed =
            traced("edit", folder.path(), &["-e", "trace=pwrite64", "-e", &kill], &[]).0.is_err();
        let file = h5glass::File::open(&path).unwrap();
        let names = file.member_names().unwrap();
        let (name, value) = if names == ["old"] { ("old", 1) } else { ("new", 2) };
        assert_eq!(names, [name]);
        assert!(file.dataset(name).unwrap().read_raw::<u8>().unwrap() == [value; 100_000]);
        outcomes.insert(name);
        if !was_killed {
            break;
        }
        kills += 1;
    }
    assert!(kills >= 2 && outcomes.len() == 2, "{kills} kills left {outcomes:?}");
}
