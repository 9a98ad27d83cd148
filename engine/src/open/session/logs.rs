//! Which logs a file gets, and the files that they go to.

use std::collections::BTreeMap;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock, Weak};

use h5glass_cache::{Record, Sink, SinkId, Style};
use h5glass_vfd::{LogFile, LogFlags, LogStyle};
use parking_lot::Mutex;

use super::Session;
use crate::Result;
use crate::plist::file_access::{DriverChoice, DriverLog, FileDriver, Settings};

/// The logs that the environment asks for. They last as long as the process.
struct Asked {
    driver: Option<DriverLog>,
    cache: Option<(PathBuf, Style)>,
}

static ASKED: LazyLock<Result<Asked>> = LazyLock::new(|| {
    let driver_styles = [("compatible", LogStyle::Compatible), ("strict", LogStyle::Strict)];
    let cache_styles = [("json", Style::Json), ("trace", Style::Trace), ("strict", Style::Strict)];
    let driver = |path| -> Result<_> {
        let style = choice("H5GLASS_DRIVER_LOG_STYLE", &driver_styles)?;
        Ok(DriverLog { path: Some(path), flags: flags("H5GLASS_DRIVER_LOG_FLAGS")?, style, rank: None })
    };
    let cache = |path| choice("H5GLASS_CACHE_LOG_STYLE", &cache_styles).map(|style| (path, style));
    Ok(Asked {
        driver: path("H5GLASS_DRIVER_LOG").map(driver).transpose()?,
        cache: path("H5GLASS_CACHE_LOG").map(cache).transpose()?,
    })
});

fn text(variable: &str) -> Option<String> {
    std::env::var_os(variable).filter(|value| !value.is_empty()).map(|value| value.to_string_lossy().into())
}

fn path(variable: &str) -> Option<PathBuf> {
    let name = std::env::var_os(variable)?;
    let numbered = name.to_str().map(|name| name.replace("%p", &std::process::id().to_string()));
    std::path::absolute(numbered.map_or(name, Into::into)).ok()
}

/// The first is the default.
fn choice<T: Copy>(variable: &str, choices: &[(&str, T)]) -> Result<T> {
    let Some(given) = text(variable) else { return Ok(choices[0].1) };
    let found = choices.iter().find(|(name, _)| name.eq_ignore_ascii_case(&given));
    let names = || Vec::from_iter(choices.iter().map(|choice| choice.0));
    found.map(|choice| choice.1).ok_or_else(|| invalid!("{variable} is {given:?}, not one of {:?}", names()))
}

fn flags(variable: &str) -> Result<LogFlags> {
    let parse = |given: String| given.parse().map_err(|error| invalid!("{variable}: {error}"));
    text(variable).map_or(Ok(LogFlags::default()), parse)
}

pub(crate) fn add_from_environment(list: &mut Settings) -> Result<()> {
    let Asked { driver, cache } = ASKED.as_ref().map_err(Clone::clone)?;
    // The list may be that of another open file.
    list.driver_logs.extend(driver.clone().filter(|log| !list.driver_logs.contains(log)));
    list.cache_logs.extend(cache.clone().filter(|log| !list.cache_logs.contains(log)));
    Ok(())
}

/// Those of the list, and that of the driver called `log`.
pub(super) fn driver_logs(list: &Settings) -> impl Iterator<Item = DriverLog> {
    let own = matches!(list.driver, DriverChoice::Named(FileDriver::Log)).then(|| DriverLog {
        path: list.log_options.logfile.as_ref().map(Into::into),
        flags: list.log_options.flags,
        style: LogStyle::Compatible,
        rank: None,
    });
    own.into_iter().chain(list.driver_logs.iter().cloned())
}

/// Starts the log afresh, unless an open file is being logged there. Then the two share it.
pub(super) fn open_driver_log(log: &DriverLog) -> Result<Arc<LogFile>> {
    static LIVE: Mutex<BTreeMap<Option<PathBuf>, Weak<LogFile>>> = Mutex::new(BTreeMap::new());
    let of_rank =
        |path: &PathBuf| log.rank.map_or(path.clone(), |rank| path.with_added_extension(rank.to_string()));
    let (path, mut live) =
        (log.path.as_ref().map(of_rank).map(std::path::absolute).transpose()?, LIVE.lock());
    live.retain(|_, file| file.strong_count() > 0);
    if let Some(file) = live.get(&path).and_then(Weak::upgrade) {
        return Ok(file);
    }
    let file = Arc::new(LogFile::new(match &path {
        // Without the I/O kind, which would make a missing folder look like a missing HDF5 file.
        Some(path) => Box::new(std::fs::File::create(path).map_err(|error| {
            failure!(VirtualFileLayer, Logging, "creating the log {}: {error}", path.display())
        })?),
        None => Box::new(io::stderr()),
    }));
    if ASKED.as_ref().is_ok_and(|asked| asked.driver.as_ref().is_some_and(|it| it.path == log.path)) {
        std::mem::forget(file.clone());
    }
    live.insert(path, Arc::downgrade(&file));
    Ok(file)
}

/// A cache log, which keeps others from taking its name.
struct CacheLog {
    log: h5glass_cache::Log,
    _claim: Arc<()>,
}

impl Sink for CacheLog {
    fn record(&mut self, record: &Record<'_>) {
        self.log.record(record);
    }

    fn flush(&mut self) -> io::Result<()> {
        self.log.flush()
    }
}

/// A log is of one cache. While its name is taken, the next ones get `-2`, `-3` and so on before the extension.
fn open_cache_log(style: Style, path: &Path, rank: Option<u32>) -> Result<Box<dyn Sink>> {
    /// By path and rank: what the open logs of that name hold, and how many logs have had it since none was open.
    type Claims = BTreeMap<(PathBuf, Option<u32>), (Weak<()>, u64)>;
    static CLAIMS: Mutex<Claims> = Mutex::new(BTreeMap::new());
    let (key, mut claims) = ((std::path::absolute(path).unwrap_or_default(), rank), CLAIMS.lock());
    claims.retain(|_, (claim, _)| claim.strong_count() > 0);
    let (shared, count) = claims.entry(key).or_default();
    let claim = shared.upgrade().unwrap_or_default();
    (*shared, *count) = (Arc::downgrade(&claim), *count + 1);
    let mut name = path.file_stem().unwrap_or_default().to_owned();
    name.push(format!("-{count}"));
    let numbered = path.with_file_name(name).with_added_extension(path.extension().unwrap_or_default());
    let log = h5glass_cache::Log::create(style, if *count == 1 { path } else { &numbered }, rank);
    let log = log.map_err(|error| failure!(Cache, Logging, "{error}"))?;
    if ASKED.as_ref().is_ok_and(|asked| asked.cache.as_ref().is_some_and(|it| it.0 == path)) {
        std::mem::forget(claim.clone());
    }
    Ok(Box::new(CacheLog { log, _claim: claim }))
}

/// The log that `mdc_log_options` sets up.
pub(crate) enum JsonLog {
    Absent,
    Paused(Box<dyn Sink>),
    /// Without an id it has run since the open, and is the cache's first sink.
    Running(Option<SinkId>),
}

/// A user's sink, which every file that is opened with its list shares.
struct SharedSink(Arc<Mutex<dyn Sink>>);

impl Sink for SharedSink {
    fn record(&mut self, record: &Record<'_>) {
        self.0.lock().record(record);
    }

    fn flush(&mut self) -> io::Result<()> {
        self.0.lock().flush()
    }
}

impl Session {
    /// The sinks that the cache has from its creation.
    pub(super) fn cache_sinks(&self) -> Result<Vec<Box<dyn Sink>>> {
        let (list, mut sinks) = (&self.access, Vec::new());
        let log = |style, path| open_cache_log(style, path, self.writers.rank());
        if list.mdc_log_options.is_enabled {
            let json = log(Style::Json, list.mdc_log_options.location.as_ref())?;
            *self.json_log.lock() = if list.mdc_log_options.start_on_access {
                sinks.push(json);
                JsonLog::Running(None)
            } else {
                JsonLog::Paused(json)
            };
        }
        if list.mdc_config.open_trace_file {
            sinks.push(log(Style::Trace, list.mdc_config.trace_file_name.as_ref())?);
        }
        for (path, style) in &list.cache_logs {
            sinks.push(log(*style, path)?);
        }
        for sink in &list.cache_sinks {
            sinks.push(Box::new(SharedSink(Arc::clone(&sink.0))));
        }
        Ok(sinks)
    }
}
