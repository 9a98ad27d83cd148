//! A run as the reports see it, whichever kind of log it came from.

mod cache_log;
mod driver_log;
mod model;
mod subjects;
mod timeline;

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Read};
use std::path::Path;

pub(crate) use model::*;

use self::timeline::Loader;
use crate::TRACE_FILE;
use crate::clog2::{Preamble, Reader};
use crate::marker::Marker;
use crate::part_name::PartName;
use crate::schema::State;

/// A loaded trace, ready for a [`Report`](crate::Report).
#[derive(Debug, Default)]
pub struct Trace {
    pub(crate) source: Source,
    pub(crate) problems: Vec<String>,
    pub(crate) events: u64,
    pub(crate) lanes: Vec<Lane>,
    /// Of states and marks.
    pub(crate) names: Vec<String>,
    /// In the order of their ends.
    pub(crate) spans: Vec<Span>,
    pub(crate) asked: Vec<Asked>,
    pub(crate) marks: Vec<Mark>,
    pub(crate) messages: Vec<Message>,
    pub(crate) files: Vec<FileFacts>,
    pub(crate) objects: Vec<Object>,
    pub(crate) cache_log: Vec<CacheLine>,
    pub(crate) failures: Vec<Failure>,
    /// The first and the last time of a trace that has only totals.
    pub(crate) counted: Option<(f64, f64)>,
    /// Time 0, in nanoseconds since 1970.
    pub(crate) epoch: Option<i64>,
    pub(crate) command: Option<String>,
    pub(crate) hosts: BTreeMap<i32, String>,
    /// The ranks that are running or were killed.
    pub(crate) unended: BTreeSet<i32>,
    /// When each rank last wrote while it went on.
    pub(crate) last_heard: BTreeMap<i32, f64>,
}

impl Trace {
    /// Loads a trace folder, a CLOG2 file of h5glass or MPE, or an I/O or cache log of libhdf5.
    ///
    /// Damage is no error while anything can be read: see [`problems`](Self::problems).
    pub fn load(path: impl AsRef<Path>) -> io::Result<Self> {
        let path = path.as_ref();
        if !path.is_dir() {
            return Self::read(File::open(path)?);
        }
        let parts = PartName::all_in(path);
        let markers = Marker::all_in(path).filter(|marker| marker.process != std::process::id());
        let unended = BTreeSet::from_iter(markers.map(|marker| marker.rank as i32));
        let mut trace = match File::open(path.join(TRACE_FILE)) {
            merged if !parts.is_empty() || !unended.is_empty() => {
                Self::read_with_parts(merged.ok(), path, &parts)
            }
            Ok(file) => Self::read(file)?,
            Err(error) => {
                let hint = "H5GLASS_TRACE=DIR makes a program record one";
                let problem = format!("cannot open its {TRACE_FILE} ({hint}): {error}");
                return Err(io::Error::new(error.kind(), problem));
            }
        };
        trace.unended.extend(unended);
        trace.mention_other_processes(path);
        Ok(trace)
    }

    /// Loads any of the same files from a stream.
    pub fn read(mut input: impl Read) -> io::Result<Self> {
        let mut start = Vec::new();
        input.by_ref().take(Preamble::LEN as u64).read_to_end(&mut start)?;
        let has = |text: &[u8]| start.windows(text.len()).any(|window| window == text);
        if !(start.starts_with(b"CLOG-") || has(b"_eventID_start=\0")) {
            return Self::read_text(BufReader::new(start.chain(input)));
        }
        let (preamble, mut loader) = (Preamble::decode(&start), Loader::default());
        loader.read(Reader::with_preamble(input, preamble.as_ref().cloned().unwrap_or_default()), None);
        let mut trace = loader.finish();
        match preamble {
            Ok(_) => Ok(trace),
            Err(error) => {
                trace.problems.insert(0, format!("{error}, so the usual block size is assumed"));
                if trace.events == 0 { Err(error) } else { Ok(trace) }
            }
        }
    }

    /// For a source that has only one level of requests.
    fn take_accesses_as_asked(&mut self) {
        self.asked.extend(self.spans.iter().filter_map(|span| match (span.kind, span.object) {
            (Kind::Io(io @ Io { state: State::Read | State::Write, .. }), Some(object)) => {
                Some(Asked { lane: span.lane, object, io, count: 1 })
            }
            _ => None,
        }));
    }

    /// False if the program is still running, or was killed.
    pub fn is_complete(&self) -> bool {
        self.unended.is_empty()
    }

    /// What was cut off or damaged, and so is missing.
    pub fn problems(&self) -> &[String] {
        &self.problems
    }

    /// What ranks have not merged is in files of their own.
    fn read_with_parts(merged: Option<File>, dir: &Path, parts: &[PartName]) -> Self {
        let merged = merged.filter(|file| file.metadata().is_ok_and(|metadata| metadata.len() > 0));
        let merged = merged.map(|file| (TRACE_FILE.to_owned(), Ok(file), None));
        let open = |part: &PartName| {
            (part.to_string(), File::open(dir.join(part.to_string())), Some(part.rank as i32))
        };
        let mut loader = Loader::default();
        for (name, file, rank) in merged.into_iter().chain(parts.iter().map(open)) {
            match file.and_then(Reader::new) {
                Ok(reader) => loader.read(reader, rank),
                Err(error) => loader.complain(format!("cannot read {name}: {error}")),
            }
        }
        loader.finish()
    }

    fn read_text(mut input: impl BufRead) -> io::Result<Self> {
        /// A file with this many lines and none that we know is no log.
        const PATIENCE: u64 = 10_000;
        const LONGEST_LINE: u64 = 4096;
        let mut driver = driver_log::Parser::default();
        let (mut cache, mut bytes, mut is_cache_log, mut unknown) = (Vec::new(), Vec::new(), false, 0);
        while input.by_ref().take(LONGEST_LINE).read_until(b'\n', &mut bytes)? > 0 {
            let line = String::from_utf8_lossy(&bytes);
            let line = line.trim();
            if let Some(parsed) = cache_log::parse(line) {
                cache.push(parsed);
            } else if cache_log::is_framing(line) {
                is_cache_log |= line.len() > 2;
            } else if !line.is_empty() && !driver.take(line) {
                unknown += 1;
            }
            if unknown > PATIENCE && cache.is_empty() && driver.lines() == 0 {
                break;
            }
            bytes.clear();
        }
        let mut trace = if driver.lines() > 0 {
            driver.finish()
        } else if is_cache_log || !cache.is_empty() {
            Self { source: Source::CacheLog, ..Self::default() }
        } else {
            let problem = "it is neither a CLOG2 trace nor an I/O or cache log of libhdf5";
            return Err(io::Error::new(io::ErrorKind::InvalidData, problem));
        };
        trace.events += cache.len() as u64;
        trace.cache_log = cache;
        if unknown > 0 {
            trace
                .problems
                .push(format!("lines that are cut off or of no known kind were skipped: {unknown}"));
        }
        Ok(trace)
    }

    fn mention_other_processes(&mut self, dir: &Path) {
        let names = fs::read_dir(dir)
            .into_iter()
            .flatten()
            .flatten()
            .filter_map(|entry| entry.file_name().into_string().ok());
        let others =
            names.filter(|name| name != TRACE_FILE && name.starts_with("trace.") && name.ends_with(".clog2"));
        if let Some(example) = others.min() {
            self.problems.push(format!("other processes have traces of their own here, such as {example}"));
        }
    }
}
