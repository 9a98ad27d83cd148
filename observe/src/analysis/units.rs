//! Numbers for people.

pub(crate) fn seconds(seconds: f64) -> String {
    match seconds {
        0.0 => "0".into(),
        ..0.9995e-3 => scaled(seconds * 1e6, "µs"),
        ..0.9995 => scaled(seconds * 1e3, "ms"),
        _ => scaled(seconds, "s"),
    }
}

pub(crate) fn bytes(bytes: impl Into<f64>) -> String {
    let mut value = bytes.into();
    if value < 1024.0 {
        return format!("{value:.0} B");
    }
    for unit in ["KiB", "MiB", "GiB"] {
        value /= 1024.0;
        if value < 1024.0 {
            return scaled(value, unit);
        }
    }
    scaled(value / 1024.0, "TiB")
}

/// Three significant digits.
fn scaled(value: f64, unit: &str) -> String {
    let decimals = usize::from(value < 99.95) + usize::from(value < 9.995);
    format!("{value:.decimals$} {unit}")
}

pub(crate) fn count(count: u64) -> String {
    let digits = count.to_string();
    let groups: Vec<_> = digits.as_bytes().rchunks(3).rev().map(String::from_utf8_lossy).collect();
    groups.join(",")
}

pub(crate) fn plural(number: u64, noun: &str) -> String {
    format!("{} {noun}{}", count(number), if number == 1 { "" } else { "s" })
}

pub(crate) fn percent(share: f64) -> String {
    format!("{:.*}%", usize::from(share < 0.0995 || (0.99..1.0).contains(&share)), 100.0 * share)
}

pub(crate) fn shape(sides: &[u64]) -> String {
    sides.iter().map(u64::to_string).collect::<Vec<_>>().join("×")
}

pub(crate) fn rate(bytes_per_second: f64) -> String {
    bytes(bytes_per_second) + "/s"
}

/// Such as `0 to 2, 5`. The numbers ascend.
pub(crate) fn numbers(numbers: &[u64]) -> String {
    const MOST_RUNS: usize = 8;
    let runs = numbers.chunk_by(|a, b| b - a <= 1).map(|run| match run {
        [first, .., last] if first != last => format!("{first} to {last}"),
        _ => run[0].to_string(),
    });
    let mut runs = Vec::from_iter(runs.take(MOST_RUNS + 1));
    runs.get_mut(MOST_RUNS).into_iter().for_each(|last| *last = "and more".into());
    runs.join(", ")
}
