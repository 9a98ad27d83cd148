//! The public API, as a program uses it.

mod additions;
mod datasets;
mod drivers;
mod environment;
mod errors;
mod files;
mod frames;
mod groups;
mod hostile;
mod limits;
mod lists;
mod loops;
mod mapped;
mod references;
mod reopened;
mod selections;
mod small;
mod stale;
mod text;
mod vast;
mod windows;

/// Asserts that a call fails with a message that contains every one of the given parts.
#[macro_export]
macro_rules! assert_fails {
    ($call:expr, $($part:expr),+) => {{
        let message = $call.map(drop).expect_err(stringify!($call)).to_string();
        $(assert!(message.contains($part), "{message:?} lacks {:?}", $part);)+
    }};
}
