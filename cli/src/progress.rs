//! A progress bar on standard error, which appears only on a terminal and only once work has taken a while.

use std::io::{IsTerminal, stderr};
use std::sync::OnceLock;
use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

use crate::text::Escaped;

const PATIENCE: Duration = Duration::from_millis(500);

/// The one bar, once it is showing. Warnings have to get past it.
static BAR: OnceLock<ProgressBar> = OnceLock::new();

pub fn suspend<T>(print: impl FnOnce() -> T) -> T {
    match BAR.get() {
        Some(bar) => bar.suspend(print),
        None => print(),
    }
}

pub struct Progress {
    /// `None` if no bar is wanted.
    started: Option<Instant>,
}

impl Progress {
    pub fn new(is_wanted: bool) -> Self {
        Self { started: (is_wanted && stderr().is_terminal()).then(Instant::now) }
    }

    /// Shows that `done` of the `total` elements of the object at `path` have been dealt with.
    pub fn show(&self, path: &str, done: usize, total: usize) {
        if self.started.is_some_and(|started| started.elapsed() > PATIENCE) {
            let bar = BAR.get_or_init(|| {
                let style = ProgressStyle::with_template("{elapsed:>4} [{bar:30}] {percent:>3}% {wide_msg}");
                let style = style.unwrap_or_else(|_| ProgressStyle::default_bar()).progress_chars("=> ");
                ProgressBar::new(0).with_style(style).with_finish(ProgressFinish::AndClear)
            });
            bar.update(|state| {
                state.set_len(total as u64);
                state.set_pos(done as u64);
            });
            bar.set_message(Escaped(path.as_bytes()).to_string());
        }
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        BAR.get().inspect(|bar| bar.finish_and_clear());
    }
}
