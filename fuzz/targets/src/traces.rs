//! The readers of CLOG2 traces and of libhdf5's logs, and the reports on what they read.

use std::io::{Write, sink};

use h5glass::observe::clog2::{Body, Preamble, Reader};
use h5glass::observe::{Report, Trace};

fn report(input: &[u8]) {
    let Ok(trace) = Trace::read(input) else { return };
    let report = Report::new(&trace);
    // `sink` skips formatting, so the text goes to a vector.
    let written = match input.len() % 4 {
        0 => write!(Vec::new(), "{report}"),
        1 => report.write_json(sink()),
        2 => report.write_html(Vec::new()),
        _ => report.write_perfetto(Vec::new()),
    };
    written.expect("a report on any trace can be written");
}

/// Reads a CLOG2 file as records and as a trace.
pub fn clog2(input: &[u8]) {
    if Preamble::decode(input).is_err() && !input.starts_with(b"CLOG-") {
        return;
    }
    let mut format = String::new();
    for record in Reader::new(input).into_iter().flatten().flatten() {
        match record.body {
            Body::StateDef { legend, .. } | Body::EventDef { legend, .. } => format = legend.format,
            Body::Cargo { cargo, .. } => drop(cargo.values(&format)),
            _ => {}
        }
    }
    report(input);
}

/// Reads a driver's or a cache's log.
pub fn logs(input: &[u8]) {
    report(input);
}
