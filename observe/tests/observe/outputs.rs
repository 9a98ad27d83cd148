use h5glass_observe::{Report, Trace};
use serde_json::Value;

use crate::traced;

const NAME: &str = "/<script>alert(1)<!--\u{1b}[2J\"/script>\u{9b}\u{202e}";

fn trace() -> Trace {
    let dir = tempfile::tempdir().unwrap();
    traced(&dir)
        .create(dir.path().join("a\u{1b}\u{2067}.h5"))
        .unwrap()
        .new_dataset_builder()
        .with_data(&[7_u8; 1000])
        .create(NAME)
        .unwrap();
    Trace::load(&dir).unwrap()
}

fn written(write: impl FnOnce(&mut Vec<u8>) -> std::io::Result<()>) -> String {
    let mut out = Vec::new();
    write(&mut out).unwrap();
    String::from_utf8(out).unwrap()
}

#[test]
fn names_cannot_steer_a_terminal_or_a_browser() {
    let trace = trace();
    let report = Report::new(&trace);
    assert!(report.to_string().contains(r"<script>alert(1)<!--\u{1b}[2J"));
    let page = written(|out| report.write_html(out));
    assert_eq!(
        (page.matches("<script").count(), page.matches("</script").count(), page.matches("<!--").count()),
        (2, 2, 0)
    );
    assert!(page.contains("script>alert(1)") && !page.contains("http:") && !page.contains("https:"));
    let json = written(|out| report.write_json(out));
    for output in [report.to_string(), page.replace("\\u001b", "\u{1b}"), json] {
        assert!(!output.contains(['\u{1b}', '\u{9b}', '\u{202e}', '\u{2067}']));
    }
}

#[test]
fn json_has_the_totals() {
    let json: Value = serde_json::from_str(&written(|out| Report::new(&trace()).write_json(out))).unwrap();
    assert_eq!(
        (&json["version"], &json["source"], &json["findings"]),
        (&1.into(), &"h5glass".into(), &Value::Array(Vec::new()))
    );
    let object = json["objects"].as_array().unwrap().iter().find(|object| object["path"] == NAME).unwrap();
    assert_eq!(object["user_bytes_written"], 1000);
}

#[test]
fn perfetto_gets_slices_that_nest() {
    let json: Value =
        serde_json::from_str(&written(|out| Report::new(&trace()).write_perfetto(out))).unwrap();
    let slices: Vec<_> =
        json["traceEvents"].as_array().unwrap().iter().filter(|event| event["ph"] == "X").collect();
    let mut ends = Vec::new();
    for slice in &slices {
        let [start, duration] = ["ts", "dur"].map(|key| (slice[key].as_f64().unwrap() * 1e3).round());
        ends.retain(|&end| end > start);
        assert!(ends.iter().all(|&end| start + duration <= end));
        ends.push(start + duration);
    }
    let data = slices.iter().find(|slice| slice["args"]["cause"] == "user_data").unwrap();
    assert_eq!(
        (&data["name"], &data["args"]["bytes"], &data["args"]["object"]),
        (&"I/O write".into(), &1000.into(), &NAME.into())
    );
}
