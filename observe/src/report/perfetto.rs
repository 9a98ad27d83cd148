//! The Trace Event format: a rank is a process, and times are microseconds.

use std::collections::BTreeSet;
use std::io::{self, Write};

use serde_json::{Value, json};

use crate::Trace;
use crate::analysis::flavor_name;
use crate::trace::{Kind, Span};

pub(super) fn write(trace: &Trace, out: &mut dyn Write) -> io::Result<()> {
    out.write_all(br#"{"displayTimeUnit":"ns","traceEvents":["#)?;
    for (number, event) in events(trace).enumerate() {
        out.write_all(if number == 0 { b"\n" } else { b",\n" })?;
        serde_json::to_writer(&mut *out, &event)?;
    }
    out.write_all(b"\n]}\n")
}

fn events(trace: &Trace) -> impl Iterator<Item = Value> {
    let origin = trace.extent().map_or(0.0, |(start, _)| start);
    // Whole nanoseconds, so that rounding cannot make an inner span outlast the one around it.
    let nanos = move |time: f64| ((time - origin) * 1e9).round();
    // Perfetto takes 0 for the idle task, and needs thread ids that no other process has.
    let pid = |rank: i32| i64::from(rank) + 1;
    let at = move |(time, lane): (f64, u32), mut event: Value| {
        event["pid"] = pid(trace.lanes[lane as usize].rank).into();
        event["tid"] = (1_000_000 + lane).into();
        event["ts"] = (nanos(time) / 1e3).into();
        event
    };
    let ranks = trace.lanes.iter().map(|lane| lane.rank).collect::<BTreeSet<_>>().into_iter();
    let ranks = ranks.map(move |rank| json!({"ph": "M", "name": "process_name", "pid": pid(rank), "args": {"name": format!("rank {rank}")}}));
    let threads = (0..).zip(&trace.lanes).map(move |(number, lane)| {
        at((origin, number), json!({"ph": "M", "name": "thread_name", "args": {"name": lane.title()}}))
    });
    let mut spans: Vec<_> = trace.spans.iter().collect();
    spans.sort_by(|a, b| a.start.total_cmp(&b.start).then(a.depth.cmp(&b.depth)));
    let spans = spans.into_iter().map(move |span| {
        let ((category, args), duration) =
            (describe(trace, span), (nanos(span.end) - nanos(span.start)) / 1e3);
        let name = &trace.names[span.name as usize];
        at(
            (span.start, span.lane),
            json!({"ph": "X", "name": name, "cat": category, "dur": duration, "args": args}),
        )
    });
    let marks = trace.marks.iter().map(move |mark| {
        at((mark.time, mark.lane), json!({"ph": "i", "s": "t", "name": trace.names[mark.name as usize]}))
    });
    let messages = trace.messages.iter().enumerate().flat_map(move |(id, message)| {
        let flow = |phase| json!({"ph": phase, "bp": "e", "id": id, "name": "message", "cat": "message", "args": {"bytes": message.bytes}});
        [at(message.sent, flow("s")), at(message.received, flow("f"))]
    });
    ranks.chain(threads).chain(spans).chain(marks).chain(messages)
}

fn describe(trace: &Trace, span: &Span) -> (&'static str, Value) {
    let (category, mut args) = match span.kind {
        Kind::Call { read, written, .. } => ("call", json!({"read": read, "written": written})),
        Kind::Phase { bytes, stored, .. } => ("phase", json!({"bytes": bytes, "stored": stored})),
        Kind::Io(io) => {
            let (flavor, cause) = (flavor_name(io.flavor), io.cause.map(|cause| cause.name()));
            ("io", json!({"address": io.address, "bytes": io.len, "flavor": flavor, "cause": cause}))
        }
        Kind::Function => ("function", json!({})),
        Kind::Spill => ("trace", json!({})),
        Kind::Program => ("program", json!({})),
    };
    if let Some(object) = span.object.map(|object| &trace.objects[object as usize]) {
        args["file"] = trace.files[object.file as usize].path.as_str().into();
        args["object"] = object.path.as_str().into();
    }
    (category, args)
}
