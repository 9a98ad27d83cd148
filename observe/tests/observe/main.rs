//! The recorder, the CLOG2 format and the reports.

#![cfg(test)]

mod clog2;
mod counters;
mod damage;
mod fake_clock;
mod figures;
mod findings;
mod libhdf5_logs;
mod merging;
mod outputs;
#[path = "../../examples/findings/programs/mod.rs"]
mod programs;
mod recording;
mod stored;
mod survival;

use std::collections::HashMap;
use std::path::Path;

use h5glass::{File, FileBuilder};
use h5glass_observe::analysis::Summary;
use h5glass_observe::clog2::{Body, Reader};
use h5glass_observe::{Report, TRACE_FILE, Trace};

fn traced(dir: impl AsRef<Path>) -> FileBuilder {
    let mut options = File::with_options();
    options.fapl().trace(dir);
    options
}

/// The summary of a trace that must be whole and fit for Jumpshot.
fn summary(dir: impl AsRef<Path>) -> Summary {
    check_rules(&std::fs::read(dir.as_ref().join(TRACE_FILE)).unwrap());
    let trace = Trace::load(dir).unwrap();
    assert_eq!(trace.problems(), [""; 0]);
    Report::new(&trace).summary
}

fn check_rules(file: &[u8]) {
    let mut reader = Reader::new(file).unwrap();
    let preamble = reader.preamble().clone();
    let (mut time, mut has_cargo, mut stacks) = (0.0, HashMap::new(), HashMap::<_, Vec<i32>>::new());
    for record in reader.by_ref().map(Result::unwrap) {
        assert!(record.time >= time && (record.thread as u32) < preamble.threads);
        assert!((record.rank as u32) < preamble.ranks);
        time = record.time;
        let stack = stacks.entry((record.rank, record.thread)).or_default();
        match record.body {
            Body::StateDef { start, end, legend, .. } => {
                has_cargo.extend([(start, false), (end, !legend.format.is_empty())])
            }
            Body::EventDef { event, .. } => _ = has_cargo.insert(event, true),
            Body::Bare { event } | Body::Cargo { event, .. } => {
                assert_eq!(has_cargo[&event], matches!(record.body, Body::Cargo { .. }));
                if event < 5000 && event % 2 == 0 {
                    assert!(!stack.contains(&event), "a state nests in itself");
                    stack.push(event);
                } else if event < 5000 {
                    assert_eq!(stack.pop(), Some(event - 1));
                }
            }
            _ => {}
        }
    }
    assert!(stacks.values().all(Vec::is_empty));
    assert_eq!(file.len() as u64, preamble.table_offset + 4 + 40 * reader.communicators().len() as u64);
}

fn count(rows: &[h5glass_observe::analysis::StateRow], name: &str) -> u64 {
    rows.iter().find(|row| row.name == name).map_or(0, |row| row.count)
}
