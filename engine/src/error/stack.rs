//! The chain of causes inside an error.

use std::ops::Deref;
use std::panic::{AssertUnwindSafe, Location};
use std::sync::Arc;
use std::{fmt, io};

use h5glass_observe::Escaped;

use super::{ErrorKind, MajorErrorCode, MinorErrorCode, Result};

/// One step on the way from a call down to the cause of its failure.
#[derive(Clone, Debug)]
pub struct ErrorFrame {
    text: String,
    call: &'static str,
    major: MajorErrorCode,
    minor: MinorErrorCode,
    source: &'static Location<'static>,
}

impl ErrorFrame {
    /// What was being done, or in the last frame what went wrong.
    pub fn desc(&self) -> &str {
        &self.text
    }

    /// The same as [`desc`](Self::desc).
    pub fn description(&self) -> &str {
        &self.text
    }

    /// The public call that failed, such as `Group::dataset`. Empty if no file was involved.
    pub fn func(&self) -> &str {
        self.call
    }

    /// The part of the library.
    pub fn major_code(&self) -> MajorErrorCode {
        self.major
    }

    /// The kind of failure.
    pub fn minor_code(&self) -> MinorErrorCode {
        self.minor
    }

    /// The line of h5glass's source that added this frame.
    pub fn line(&self) -> usize {
        self.source.line() as usize
    }

    /// The file of h5glass's source that added this frame.
    pub fn file_name(&self) -> &str {
        self.source.file()
    }

    /// The text together with the call and both codes.
    pub fn detail(&self) -> Option<String> {
        let call = if self.call.is_empty() { "h5glass" } else { self.call };
        Some(format!("Error in {call}(): {} [{}: {}]", self.text, self.major, self.minor))
    }
}

/// The frames of an error, from the call down to the cause.
#[derive(Clone, Debug, Default)]
pub struct ExpandedErrorStack {
    frames: Vec<ErrorFrame>,
    message: String,
    pub(super) kind: ErrorKind,
    /// Shared since errors are `Clone`, and never changed.
    pub(super) io_error: Option<Arc<AssertUnwindSafe<io::Error>>>,
}

impl ExpandedErrorStack {
    /// The frame nearest to the caller.
    pub fn top(&self) -> Option<&ErrorFrame> {
        self.frames.first()
    }

    /// Each frame's major code.
    pub fn major_codes(&self) -> impl DoubleEndedIterator<Item = MajorErrorCode> + '_ {
        self.frames.iter().map(|frame| frame.major)
    }

    /// Each frame's minor code.
    pub fn minor_codes(&self) -> impl DoubleEndedIterator<Item = MinorErrorCode> + '_ {
        self.frames.iter().map(|frame| frame.minor)
    }

    /// Whether any frame has this major code.
    pub fn contains_major(&self, code: MajorErrorCode) -> bool {
        self.frames.iter().any(|frame| frame.major == code)
    }

    /// Whether any frame has this minor code.
    pub fn contains_minor(&self, code: MinorErrorCode) -> bool {
        self.frames.iter().any(|frame| frame.minor == code)
    }

    /// The whole message: every frame's text, joined by colons.
    pub fn description(&self) -> &str {
        if self.frames.is_empty() { "unknown library error" } else { &self.message }
    }

    /// The top frame's [`detail`](ErrorFrame::detail).
    pub fn detail(&self) -> Option<String> {
        self.top()?.detail()
    }
}

impl Deref for ExpandedErrorStack {
    type Target = [ErrorFrame];

    fn deref(&self) -> &[ErrorFrame] {
        &self.frames
    }
}

/// The causes of an [`Error::HDF5`](super::Error::HDF5).
#[derive(Clone, Debug)]
pub struct ErrorStack(pub(super) Box<ExpandedErrorStack>);

impl ErrorStack {
    /// Gives access to the frames. It never fails.
    pub fn expand(self) -> Result<ExpandedErrorStack> {
        Ok(*self.0)
    }

    #[track_caller]
    pub(super) fn new(major: MajorErrorCode, minor: MinorErrorCode, text: String) -> Self {
        let text = escaped(text);
        let frames =
            vec![ErrorFrame { text: text.clone(), call: "", major, minor, source: Location::caller() }];
        let kind = ErrorKind::usual_for(minor);
        Self(Box::new(ExpandedErrorStack { frames, message: text, kind, io_error: None }))
    }

    pub(super) fn frames(&self) -> &ExpandedErrorStack {
        &self.0
    }

    /// Adds a frame on top, with the codes of the one beneath.
    #[track_caller]
    pub(super) fn push(&mut self, text: String) {
        let Some(&ErrorFrame { call, major, minor, .. }) = self.0.top() else { return };
        let text = escaped(text);
        self.0.message = [&text, ": ", &self.0.message].concat();
        self.0.frames.insert(0, ErrorFrame { text, call, major, minor, source: Location::caller() });
    }

    pub(super) fn set_call(&mut self, call: &'static str, codes: Option<(MajorErrorCode, MinorErrorCode)>) {
        self.0.frames.iter_mut().for_each(|frame| frame.call = call);
        if let (Some(top), Some(codes)) = (self.0.frames.first_mut(), codes) {
            (top.major, top.minor) = codes;
        }
    }
}

/// Programs probe for names by failing to open them, so the usual text is not copied.
fn escaped(text: String) -> String {
    let is_plain = text.bytes().fold(true, |all, byte| all & matches!(byte, b' '..=b'~'));
    if is_plain { text } else { Escaped(text.as_bytes()).to_string() }
}

impl fmt::Display for ErrorStack {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.0.description())
    }
}
