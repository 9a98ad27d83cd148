//! Gives a recorded trace the times of a model machine, so that its findings are the same in every run.

use std::collections::{BTreeMap, HashMap};
use std::fs::File;
use std::io::Cursor;
use std::path::Path;

use h5glass_observe::clog2::{Body, Cargo, Reader, Record, Writer};
use h5glass_observe::{TRACE_FILE, Trace};

/// The seconds that a rank spends in the program before a call of this name.
pub type Pause<'a> = &'a dyn Fn(i32, &str) -> f64;

/// The seconds of a state's own work.
fn cost(name: &str, cargo: &Cargo, dataset: Dataset) -> f64 {
    let [first, second] = [12, 20].map(|at| u64::from_be_bytes(*cargo.0[at..].first_chunk().unwrap()) as f64);
    match name {
        "I/O read" | "I/O write" => 2e-6 + second / 2e9,
        "filter: encode" => 1e-5 + first / [2e9, 5e7, 2e6][usize::from(dataset.level.div_ceil(6))],
        "filter: decode" => 5e-6 + first / 4e8,
        "convert" => first / 5e8,
        "read" | "write" | "append" => 1e-6 + (first + second) / 1e10,
        "create_file" | "open_file" | "close_file" | "commit" => 3e-5,
        "create_dataset" | "create_group" | "create_attr" | "load metadata" | "wait" => 1e-5,
        "select" => 3e-7 + dataset.pieces * 3e-8,
        "index" | "allocate" => 3e-7,
        _ => 2e-6,
    }
}

/// What the notes have said of the last dataset and its selection.
#[derive(Clone, Copy, Default)]
struct Dataset {
    level: u8,
    pieces: f64,
}

#[derive(Default)]
struct Rank {
    dataset: Dataset,
    time: f64,
    records: std::collections::VecDeque<Record>,
}

/// Each rank must have had one thread, and all must have waited for each other equally often.
pub fn retimed(dir: &Path, pause: Pause) -> Trace {
    let (mut names, mut timed, mut ranks) = (HashMap::new(), Vec::new(), BTreeMap::<i32, Rank>::new());
    for record in Reader::new(File::open(dir.join(TRACE_FILE)).unwrap()).unwrap().map(Result::unwrap) {
        match &record.body {
            Body::Bare { .. } | Body::Cargo { .. } | Body::Message { .. } => {
                ranks.entry(record.rank).or_default().records.push_back(record);
            }
            body => {
                if let Body::StateDef { start, legend, .. } | Body::EventDef { event: start, legend } = body {
                    names.insert(*start, legend.name.clone());
                }
                timed.push(Record { time: 0.0, ..record });
            }
        }
    }
    let name_of =
        |event: i32| names.get(&if event < 5000 { event & !1 } else { event }).map_or("", String::as_str);
    while ranks.values().any(|rank| !rank.records.is_empty()) {
        // Each rank runs up to the end of its next wait, which the last one to come decides.
        let latest = ranks.values().map(|rank| rank.time).fold(0.0, f64::max);
        for (&number, rank) in &mut ranks {
            rank.time = latest;
            while let Some(record) = rank.records.pop_front() {
                let (seconds, waits) = match &record.body {
                    Body::Bare { event } => (pause(number, name_of(*event)), name_of(*event) == "wait"),
                    Body::Cargo { event: event @ ..5000, cargo } => {
                        (cost(name_of(*event), cargo, rank.dataset), false)
                    }
                    Body::Cargo { event, cargo } => {
                        match name_of(*event) {
                            "dataset" => rank.dataset.level = cargo.0[19],
                            "box" => rank.dataset.pieces = 1.0,
                            "part" => {
                                rank.dataset.pieces =
                                    u32::from_be_bytes(*cargo.0[8..].first_chunk().unwrap()).into()
                            }
                            _ => {}
                        }
                        let of_chunk = if cargo.0[21] == 0 { 1e-7 } else { 6e-7 };
                        (if name_of(*event) == "chunk" { of_chunk } else { 0.0 }, false)
                    }
                    Body::Message { size, .. } => (f64::from(*size) / 1e9, false),
                    _ => (0.0, false),
                };
                rank.time += seconds;
                timed.push(Record { time: rank.time, ..record });
                if waits {
                    break;
                }
            }
        }
    }
    timed.sort_by(|a, b| a.time.total_cmp(&b.time));
    let mut writer = Writer::new(Cursor::new(Vec::new()));
    timed.iter().for_each(|record| writer.write(record).unwrap());
    Trace::read(&writer.finish().unwrap().into_inner()[..]).unwrap()
}
