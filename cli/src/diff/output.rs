//! Prints differences, for people or as JSON.

use std::io::{self, Write, stdout};
use std::path::PathBuf;

use serde::Serialize;
use serde_json::{Serializer, Value as Json, json};

use super::Place;
use super::values::Tally;
use crate::progress;
use crate::report::Result;
use crate::text::{Escaped, Terminal};

pub struct Output<'a> {
    names: [String; 2],
    is_json: bool,
    differs: &'a mut bool,
}

impl<'a> Output<'a> {
    pub fn new(files: [&PathBuf; 2], is_json: bool, differs: &'a mut bool) -> Self {
        let names = files.map(|file| Escaped(file.as_os_str().as_encoded_bytes()).to_string());
        Self { names, is_json, differs }
    }

    pub(super) fn only_in(&mut self, place: Place, side: usize) -> Result {
        let record = json!({ "difference": "presence", "a": side == 0, "b": side == 1 });
        self.print(place, &format!("only in {}", self.names[side]), record)
    }

    pub(super) fn unequal(&mut self, place: Place, what: &str, [a, b]: [String; 2]) -> Result {
        let text = format!("the {what} is {a} in {}, and {b} in {}", self.names[0], self.names[1]);
        self.print(place, &text, json!({ "difference": what, "a": a, "b": b }))
    }

    pub(super) fn values(
        &mut self,
        place: Place,
        Tally { count, largest, first }: &Tally,
        total: usize,
    ) -> Result {
        let mut text = match count {
            0 => return Ok(()),
            1 if total == 1 => "the value differs".to_owned(),
            1 => format!("1 of {total} values differs"),
            _ => format!("{count} of {total} values differ"),
        };
        match largest {
            Some((distance, at)) if *count > 1 => text += &format!(", by at most {distance:?} at {at:?}"),
            Some((distance, _)) => text += &format!(" by {distance:?}"),
            None => {}
        }
        for (at, [a, b]) in first {
            text +=
                &if at.is_empty() { format!("\n  {a} and {b}") } else { format!("\n  {at:?} {a} and {b}") };
        }
        let amount = |distance: f64| if distance.is_finite() { json!(distance) } else { json!("Infinity") };
        let record = json!({
            "difference": "values",
            "count": count,
            "total": total,
            "largest": largest.as_ref().map(|(distance, at)| json!({ "by": amount(*distance), "at": at })),
            "first": Vec::from_iter(first.iter().map(|(at, [a, b])| json!({ "at": at, "a": a, "b": b }))),
        });
        self.print(place, &text, record)
    }

    fn print(&mut self, Place { path, attribute }: Place, text: &str, mut record: Json) -> Result {
        *self.differs = true;
        let mut line = Vec::new();
        if self.is_json {
            record["path"] = path.into();
            record["attribute"] = attribute.map(String::from_utf8_lossy).into();
            record
                .serialize(&mut Serializer::with_formatter(&mut line, Terminal))
                .map_err(io::Error::from)?;
        } else {
            let attribute = attribute.map_or(String::new(), |name| format!("@{}", Escaped(name)));
            write!(line, "{}{attribute}: {text}", Escaped(path.as_bytes()))?;
        }
        line.push(b'\n');
        Ok(progress::suspend(|| stdout().write_all(&line))?)
    }
}
