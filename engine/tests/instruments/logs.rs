//! Which logs a file gets, and that they change nothing.

use std::fs;
use std::path::Path;

use h5glass::cache::Style;
use h5glass::file::MetadataCacheConfig;
use h5glass::vfd::{LogFlags, LogStyle};
use h5glass::{File, Result};

use crate::programs::{NAMES, command, outcome};

fn text(path: impl AsRef<Path>) -> String {
    fs::read_to_string(path).unwrap()
}

#[test]
fn a_second_open_leaves_the_live_logs_alone() -> Result<()> {
    let dir = tempfile::tempdir()?;
    let at = |name| dir.path().join(name);
    let mut options = File::with_options();
    options.fapl().driver_log(at("io.log"), LogFlags::LOC_IO, LogStyle::Compatible);
    options.fapl().cache_log(at("cache.log"), Style::Strict);
    let first = options.create(at("first.h5"))?;
    first.flush()?;
    let before = [text(at("io.log")), text(at("cache.log"))];
    assert!(before.iter().all(|log| !log.is_empty()));

    options.open_rw(at("first.h5"))?.close()?;
    options.open(at("missing.h5")).unwrap_err();
    options.create(at("second.h5"))?.close()?;
    first.create_group("later")?;
    first.close()?;
    let (io, cache) = (text(at("io.log")), text(at("cache.log")));
    assert!(io.starts_with(&before[0]) && cache.starts_with(&before[1]));
    let switches = Vec::from_iter(io.lines().filter(|line| line.starts_with("File: ")));
    assert_eq!(switches, ["second.h5", "first.h5"].map(|name| format!("File: {:?}", at(name))));
    for log in [cache, text(at("cache-2.log"))] {
        assert_eq!(log.matches("\"create\"").count(), 1);
    }

    options.open(at("first.h5"))?.close()?;
    assert!(!text(at("io.log")).contains("Written"));
    Ok(())
}

#[test]
fn a_trace_file_leaves_the_eviction_policy_as_it_is() -> Result<()> {
    let dir = tempfile::tempdir()?;
    let path = dir.path().join("many.h5");
    let file = File::create(&path)?;
    for number in 0..4000 {
        file.create_group(&number.to_string())?.set_attr("ballast", &[0u8; 700])?;
    }
    file.close()?;
    let walk = |config: &MetadataCacheConfig| -> Result<_> {
        let file = File::with_options().with_fapl(|list| list.mdc_config(config)).open(&path)?;
        for name in (0..8000).map(|number| (number % 4000).to_string()) {
            file.group(&name)?;
        }
        let stats = file.cache_stats();
        Ok((stats.total.misses, stats.total.evictions, stats.capacity))
    };
    let trace_file_name = dir.path().join("trace").to_str().unwrap().to_owned();
    let traced = MetadataCacheConfig { open_trace_file: true, trace_file_name, ..Default::default() };
    let usual = walk(&MetadataCacheConfig::default())?;
    assert_eq!(walk(&traced)?, usual);
    // Any setting that is not an instrument does bring libhdf5's policy.
    assert_ne!(walk(&MetadataCacheConfig { max_size: 31 << 20, ..Default::default() })?, usual);
    Ok(())
}

#[test]
fn the_environment_turns_logs_on_for_every_open() {
    let dir = tempfile::tempdir().unwrap();
    let variables = [
        ("H5GLASS_DRIVER_LOG", "io.log"),
        ("H5GLASS_DRIVER_LOG_FLAGS", "0x4|h5fd_log_num_io"),
        ("H5GLASS_CACHE_LOG", "cache.json"),
    ];
    outcome(command(&[], NAMES[0], dir.path()).envs(variables)).unwrap();
    let io = text(dir.path().join("io.log"));
    assert!(io.contains(") Written") && !io.contains(") Read"));
    assert_eq!(io.matches("Total number of read operations").count(), 2);
    assert!(text(dir.path().join("cache.json")).contains("\"insert\""));
    assert!(!text(dir.path().join("cache-2.json")).contains("\"insert\""));

    for variable in ["H5GLASS_DRIVER_LOG_FLAGS", "H5GLASS_DRIVER_LOG_STYLE", "H5GLASS_CACHE_LOG_STYLE"] {
        let said =
            outcome(command(&[], NAMES[0], dir.path()).envs(variables).env(variable, "loud")).unwrap_err();
        assert!(said.contains(variable) && said.contains("loud"), "{said}");
    }
}

#[cfg(unix)]
#[test]
fn a_forked_child_does_not_repeat_its_parents_lines() -> Result<()> {
    let dir = tempfile::tempdir()?;
    outcome(command(&[], "fork", dir.path()).env("H5GLASS_TRACE", "trace")).unwrap();
    for log in ["io.log", "cache.log"].map(|name| text(dir.path().join(name))) {
        let numbers =
            log.lines().map(|line| line.parse::<serde_json::Value>().unwrap()["seq"].as_u64().unwrap());
        assert!(log.lines().count() > 3 && numbers.eq(0..log.lines().count() as u64), "{log}");
    }
    Ok(())
}
