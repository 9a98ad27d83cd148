//! The text that libhdf5's log driver writes.

use h5glass_vfd::Flavor;
use rustc_hash::FxHashMap;

use super::{FileFacts, Io, Kind, Lane, Object, Source, Span, Trace};
use crate::schema::{Language, State};

/// Lines that repeat what the requests say, or that the report has no use for.
const OTHER_LINES: [&str; 9] = [
    "Open took:",
    "Stat took:",
    "Close took:",
    "Total number of",
    "Total time in",
    "Dumping ",
    "Addr ",
    "Seek:",
    "Error! ",
];
const STATES: [State; 3] = [State::Read, State::Write, State::Truncate];

struct Logged {
    io: Io,
    file: u32,
    /// The start and the duration, if the log has them.
    timing: Option<(f64, f64)>,
}

#[derive(Default)]
pub(super) struct Parser {
    lines: u64,
    requests: Vec<Logged>,
    /// A log on standard error goes on over several opens.
    opens: u32,
    /// In a log that several files share, their numbers by name, and that of the present one.
    files: (FxHashMap<String, u32>, u32),
}

impl Parser {
    pub fn lines(&self) -> u64 {
        self.lines
    }

    /// Returns whether the line belongs to such a log.
    pub fn take(&mut self, line: &str) -> bool {
        if let Some(name) = line.strip_prefix("File: \"") {
            let next = self.files.0.len() as u32 + 1;
            self.files.1 = *self.files.0.entry(name.trim_end_matches('"').into()).or_insert(next);
            self.lines += 1;
            return true;
        }
        self.opens += u32::from(line.starts_with("Open took:"));
        let is_known =
            OTHER_LINES.iter().any(|start| line.starts_with(start)) || self.request(line).is_some();
        self.lines += u64::from(is_known);
        is_known
    }

    fn request(&mut self, line: &str) -> Option<()> {
        let (state, address, len, flavor) = if let Some(rest) = line.strip_prefix("Truncate: To") {
            (State::Truncate, rest.split_whitespace().next()?.parse().ok()?, 0, Flavor::Default)
        } else {
            // The last byte of a range is sometimes wrong, and its size is not.
            let (address, rest) = line.split_once('-')?;
            let (len, rest) = rest.split_once('(')?.1.split_once(" bytes) (")?;
            let (flavor, rest) = rest.split_once(") ")?;
            let state = match rest.split_whitespace().next()? {
                "Read" => State::Read,
                "Written" => State::Write,
                "Allocated" | "Freed" => return Some(()),
                _ => return None,
            };
            let flavor = Flavor::ALL.into_iter().find(|known| known.name() == flavor)?;
            (
                state,
                address.trim().parse().ok()?,
                len.trim().parse().ok().filter(|&len| len < 1 << 44)?,
                flavor,
            )
        };
        let io = Io {
            state,
            address,
            len,
            flavor,
            cause: None,
            open: self.opens,
            is_sequential: false,
            is_aligned: false,
        };
        self.requests.push(Logged { io, file: self.files.1, timing: timing(line) });
        Some(())
    }

    pub fn finish(self) -> Trace {
        let first = self.requests.iter().find_map(|logged| logged.timing).map(|(start, _)| start);
        let mut time = 0.0;
        let span = |Logged { io, file, timing }| {
            let (start, own) = match (timing, first) {
                (Some((start, duration)), Some(first)) => ((start - first).max(time), duration),
                (_, Some(_)) => (time, 0.0),
                (_, None) => (time + 1.0, 0.0),
            };
            time = start + own;
            let name = STATES.iter().position(|&state| state == io.state).unwrap_or(0) as u32;
            Span {
                start,
                end: time,
                own,
                count: 1,
                is_unfinished: false,
                busy: own,
                lane: 0,
                depth: 0,
                name,
                object: Some(file),
                kind: Kind::Io(io),
            }
        };
        let mut names = Vec::from_iter(self.files.0.into_iter().map(|(name, number)| (number, name)));
        names.sort_unstable();
        let opens = if names.is_empty() { self.opens.max(1).into() } else { 1 };
        let paths = ["(the logged file)".into()].into_iter().chain(names.into_iter().map(|(_, name)| name));
        let files = Vec::from_iter(paths.map(|path| FileFacts {
            path,
            opens,
            language: Language::C,
            ..FileFacts::default()
        }));
        let mut trace = Trace {
            source: if first.is_some() { Source::DriverLog } else { Source::UntimedDriverLog },
            events: self.lines,
            lanes: vec![Lane { rank: 0, thread: 0, name: String::new() }],
            names: STATES.iter().map(|state| state.definition().name.into()).collect(),
            spans: self.requests.into_iter().map(span).collect(),
            objects: (0..files.len() as u32).map(|file| Object { file, ..Object::default() }).collect(),
            files,
            ..Trace::default()
        };
        trace.take_accesses_as_asked();
        trace
    }
}

/// The start and the duration, from an ending such as ` (0.000029s @ 546.555123)`.
fn timing(line: &str) -> Option<(f64, f64)> {
    let (duration, start) = line.strip_suffix(')')?.rsplit_once('(')?.1.split_once("s @ ")?;
    let seconds = |text: &str| text.parse().ok().filter(|seconds| (0.0..1e12).contains(seconds));
    Some((seconds(start)?, seconds(duration)?))
}
