//! The web page. All that comes from the trace, but for the title, is in one JSON element, which the script shows only as text.

use std::io::{self, Write};

use base64::prelude::{BASE64_STANDARD, Engine};
use h5glass_vfd::Flavor;
use serde_json::{Value, json};

use super::heat::{Activity, activities};
use super::tables::object_name;
use super::{Report, printable};
use crate::Trace;
use crate::analysis::{flavor_name, units};
use crate::schema::CAUSES;
use crate::trace::{Io, Kind, Span};

const PAGE: &str = include_str!("page/page.html");
const STYLE: &str = include_str!("page/page.css");
const SCRIPTS: [&str; 8] = [
    include_str!("page/common.js"),
    include_str!("page/tables.js"),
    include_str!("page/timeline.js"),
    include_str!("page/chart.js"),
    include_str!("page/lanes.js"),
    include_str!("page/offsets.js"),
    include_str!("page/heat.js"),
    include_str!("page/main.js"),
];

/// The longest spans are kept. These take about 100 MB of the page.
const MOST_SPANS: usize = 2_000_000;
const MOST_POINTS: usize = 100_000;
const MOST_ROWS: usize = 50_000;
/// No object, flavor or cause.
const NONE: u32 = u32::MAX;

pub(super) fn write(report: &Report, out: &mut dyn Write) -> io::Result<()> {
    let (summary, findings) = (&report.summary, report.findings.iter());
    let findings = findings
        .map(|finding| json!({"place": finding.place(), "stake": finding.stake(), "code": Vec::from_iter(finding.call_lines()), "finding": finding}));
    let mut data = json!({
        "title": summary.title(),
        "incomplete": summary.incompleteness(),
        "circumstances": summary.circumstances(),
        "overview": summary.overview(),
        "accounting": report.accounting(),
        "comparison": report.comparison.as_ref().map(|it| json!({"overview": it.overview(), "tables": it.tables(MOST_ROWS)})),
        "problems": summary.problems,
        "findings": summary.is_diagnosable().then(|| findings.collect::<Vec<_>>()),
        "tables": summary.tables(MOST_ROWS),
        "sizes": summary.request_sizes.iter().map(|row| json!([units::bytes(row.up_to_bytes as f64), row.reads, row.writes])).collect::<Vec<_>>(),
        "timed": summary.elapsed_seconds.is_some(),
        "hasRanks": !summary.by_rank.is_empty(),
        "waits": summary.wait_seconds > 0.0,
        "timeline": (!summary.has_only_counters).then(|| timeline(report.trace)),
    });
    make_printable(&mut data);
    // With no `<` left, nothing in a name can end the element.
    let data = data.to_string().replace('<', "\\u003c");
    let script = SCRIPTS.concat();
    let page = PAGE.replace("{title}", &entities(&printable(&summary.title())));
    write!(
        out,
        "{page}<style>\n{STYLE}</style>\n<script id=\"data\" type=\"application/json\">{data}</script>\n"
    )?;
    write!(out, "<script>\n\"use strict\";\n{script}</script>\n</body>\n</html>\n")
}

fn entities(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;")
}

fn make_printable(value: &mut Value) {
    match value {
        Value::String(text) => *text = printable(text),
        Value::Array(items) => items.iter_mut().for_each(make_printable),
        Value::Object(members) => members.values_mut().for_each(make_printable),
        _ => {}
    }
}

fn timeline(trace: &Trace) -> Option<Value> {
    let (origin, end) = trace.extent()?;
    let mut spans: Vec<_> = activities(trace).collect();
    if spans.len() > MOST_SPANS {
        spans.select_nth_unstable_by(MOST_SPANS, |(a, _), (b, _)| {
            (b.end - b.start).total_cmp(&(a.end - a.start))
        });
        spans.truncate(MOST_SPANS);
    }
    // A row's spans do not overlap, so the page finds those in view by bisection.
    spans.sort_by(|(a, _), (b, _)| {
        (a.lane, a.depth).cmp(&(b.lane, b.depth)).then(a.start.total_cmp(&b.start))
    });
    let change = |[from, to]: [Activity; 2]| (from as u8) << 2 | to as u8;
    let (spans, changes): (Vec<&Span>, Vec<_>) =
        spans.into_iter().map(|(span, both)| (span, change(both))).unzip();
    let rows = spans
        .chunk_by(|a, b| (a.lane, a.depth) == (b.lane, b.depth))
        .map(|row| [row[0].lane, row[0].depth, row.len() as u32]);
    let mut kinds = vec!["program"; trace.names.len()];
    for span in &spans {
        kinds[span.name as usize] = match span.kind {
            Kind::Call { .. } => "call",
            Kind::Function => "function",
            Kind::Program => "program",
            Kind::Phase { .. } | Kind::Io(_) | Kind::Spill => "builtin",
        };
    }
    let io = |span: &Span| if let Kind::Io(io) = span.kind { Some(io) } else { None };
    let cause = |io: Io| CAUSES.iter().position(|&cause| Some(cause) == io.cause);
    let bytes = |span: &Span| match span.kind {
        Kind::Call { read, written, .. } => read + written,
        Kind::Phase { bytes, .. } | Kind::Io(Io { len: bytes, .. }) => bytes,
        Kind::Function | Kind::Spill | Kind::Program => 0,
    };
    let marks = trace.marks.iter().take(MOST_POINTS).map(|mark| (mark.time - origin, mark.lane, mark.name));
    let messages = trace
        .messages
        .iter()
        .take(MOST_POINTS)
        .map(|one| (one.sent.0 - origin, one.sent.1, one.received.0 - origin, one.received.1));
    let points = [trace.marks.len(), trace.messages.len()].map(|len| len.saturating_sub(MOST_POINTS));
    Some(json!({
        "duration": end - origin,
        "omitted": trace.spans.len() - spans.len() + points[0] + points[1],
        "lanes": trace.lanes.iter().map(|lane| (lane.rank, lane.thread, lane.title())).collect::<Vec<_>>(),
        "rows": rows.collect::<Vec<_>>(),
        "names": trace.names,
        "kinds": kinds,
        "files": trace.files.iter().map(|file| &file.path).collect::<Vec<_>>(),
        "objects": trace.objects.iter().map(|one| (one.file, object_name(&trace.files[one.file as usize].path, &one.path, trace.files.len()))).collect::<Vec<_>>(),
        "flavors": Flavor::ALL.map(flavor_name),
        "causes": CAUSES.map(|cause| cause.name().replace('_', " ")),
        "marks": marks.collect::<Vec<_>>(),
        "messages": messages.collect::<Vec<_>>(),
        "change": BASE64_STANDARD.encode(changes),
        "start": column(&spans, |span| (span.start - origin).to_le_bytes()),
        "length": column(&spans, |span| ((span.end - span.start) as f32).to_le_bytes()),
        "name": column(&spans, |span| span.name.to_le_bytes()),
        "object": column(&spans, |span| span.object.unwrap_or(NONE).to_le_bytes()),
        "bytes": column(&spans, |span| (bytes(span) as f32).to_le_bytes()),
        "address": column(&spans, |span| io(span).map_or(0.0, |io| io.address as f64).to_le_bytes()),
        "flavor": column(&spans, |span| [io(span).map_or(NONE as u8, |io| io.flavor as u8)]),
        "cause": column(&spans, |span| [io(span).and_then(cause).map_or(NONE as u8, |cause| cause as u8)]),
    }))
}

/// One value of each span, for a typed array.
fn column<const N: usize>(spans: &[&Span], value: impl Fn(&Span) -> [u8; N]) -> String {
    BASE64_STANDARD.encode(spans.iter().flat_map(|span| value(span)).collect::<Vec<_>>())
}
