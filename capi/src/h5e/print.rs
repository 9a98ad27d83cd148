//! Printing a stack, in the shape that scripts expect of libhdf5's.

use std::io::Write;

use super::messages::{Class, Message};
use super::with_stack;
use crate::c::Opaque;
use crate::prelude::*;

unsafe extern "C" {
    static stderr: *mut libc::FILE;
}

#[api(ErrorApi, CantList, keeps_errors)]
pub(super) fn H5Eprint2(stack: Id, stream: *mut libc::FILE) -> Result<()> {
    let (mut out, mut last_class) = (Vec::new(), None);
    for (number, frame) in with_stack(stack, |stack| stack.frames.clone())?.iter().rev().enumerate() {
        if let Some(class) = ids::find::<Class>(frame.class).filter(|_| last_class != Some(frame.class)) {
            let [name, library, version] =
                [&class.name, &class.library, &class.version].map(|it| String::from_utf8_lossy(it));
            writeln!(out, "{name}-DIAG: Error detected in {library} ({version}):")?;
        }
        last_class = Some(frame.class);
        let [file, function, what] =
            [&frame.file, &frame.function, &frame.text].map(|it| it.to_string_lossy());
        writeln!(out, "  #{number:03}: {file} line {} in {function}(): {what}", frame.line)?;
        for (level, message) in [("major", frame.major), ("minor", frame.minor)] {
            let message =
                ids::find::<Message>(message).map(|message| message.text.clone()).unwrap_or_default();
            writeln!(out, "    {level}: {}", String::from_utf8_lossy(&message))?;
        }
    }
    // SAFETY: the stream is the caller's or the C library's, and the bytes are valid.
    unsafe {
        libc::fwrite(out.as_ptr().cast(), 1, out.len(), if stream.is_null() { stderr } else { stream })
    };
    Ok(())
}

#[api(ErrorApi, CantList, keeps_errors)]
fn H5Eprint1(stream: *mut libc::FILE) -> Result<()> {
    H5Eprint2(Id::DEFAULT, stream)
}

/// The default reporter, as `H5Eget_auto2` gives it.
pub(super) unsafe extern "C-unwind" fn report_2(stack: Id, stream: Opaque) -> c_int {
    H5Eprint2(stack, stream.0.cast()).map_or(-1, |()| 0)
}

pub(super) unsafe extern "C-unwind" fn report_1(stream: Opaque) -> c_int {
    H5Eprint1(stream.0.cast()).map_or(-1, |()| 0)
}
