//! `H5E`: error stacks. Each thread has one, which its calls empty and their failures fill.

mod codes;
mod messages;
mod phrases;
mod print;
mod push;

use std::cell::RefCell;
use std::ffi::{CString, c_char};
use std::mem::ManuallyDrop;

use parking_lot::Mutex;

pub(crate) use self::messages::predefined;
use crate::c::Opaque;
use crate::error::{Cause, Codes, called};
use crate::guard::Function;
use crate::prelude::*;

/// As in libhdf5, further frames are dropped.
const MOST_FRAMES: usize = 32;

type Report1 = unsafe extern "C-unwind" fn(Opaque) -> c_int;
type Report2 = unsafe extern "C-unwind" fn(Id, Opaque) -> c_int;

/// What is called when a function fails.
#[derive(Clone, Copy)]
pub(crate) enum Reporter {
    Printing,
    Old(Option<Report1>, Opaque),
    New(Option<Report2>, Opaque),
}

impl Reporter {
    /// It may leave by `longjmp` or an exception, so its callers must have nothing left to drop or undo.
    pub fn call(self) {
        match self {
            Self::Printing => _ = print::H5Eprint2(Id::DEFAULT, std::ptr::null_mut()),
            // SAFETY: the program has set the function for this.
            Self::Old(report, context) => _ = report.map(|report| unsafe { report(context) }),
            // SAFETY: as above.
            Self::New(report, context) => _ = report.map(|report| unsafe { report(Id::DEFAULT, context) }),
        }
    }
}

#[derive(Clone)]
struct Frame {
    class: Id,
    major: Id,
    minor: Id,
    line: c_uint,
    function: CString,
    file: CString,
    text: CString,
}

#[derive(Clone)]
struct Stack {
    /// The cause comes first.
    frames: Vec<Frame>,
    reporter: Reporter,
    pauses: u32,
}

impl Stack {
    const EMPTY: Self = Self { frames: Vec::new(), reporter: Reporter::Printing, pauses: 0 };

    fn push(&mut self, frame: Frame) {
        if self.pauses == 0 && self.frames.len() < MOST_FRAMES {
            self.frames.push(frame);
        }
    }
}

impl Held for Mutex<Stack> {
    fn what() -> &'static str {
        "an error stack"
    }

    fn kind(&self) -> Kind {
        Kind::ERROR_STACK
    }
}

/// Frees the thread's frames when it ends.
struct Sweeper;

impl Drop for Sweeper {
    fn drop(&mut self) {
        CURRENT.with(|stack| stack.borrow_mut().frames = Vec::new());
    }
}

thread_local! {
    /// It has no destructor, since programs make calls from their exit handlers.
    static CURRENT: ManuallyDrop<RefCell<Stack>> = const { ManuallyDrop::new(RefCell::new(Stack::EMPTY)) };
    static SWEEPER: Sweeper = const { Sweeper };
}

/// `action` must not call the program.
fn with_stack<R>(stack: Id, action: impl FnOnce(&mut Stack) -> R) -> Result<R> {
    match stack {
        Id::DEFAULT => Ok(with_current(action)),
        _ => Ok(action(&mut ids::get::<Mutex<Stack>>(stack)?.lock())),
    }
}

fn with_current<R>(action: impl FnOnce(&mut Stack) -> R) -> R {
    let _ = SWEEPER.try_with(|_| ());
    CURRENT.with(|stack| action(&mut stack.borrow_mut()))
}

#[inline]
pub(crate) fn clear() {
    CURRENT.with(|stack| stack.borrow_mut().frames.clear());
}

fn c_text(text: impl Into<Vec<u8>>) -> CString {
    let mut bytes = text.into();
    if bytes.contains(&0) {
        bytes.retain(|&byte| byte != 0);
    }
    CString::new(bytes).unwrap_or_default()
}

/// Pushes the cause of a failure and the function's own frame. Gives the reporter, if that is to be called.
pub(crate) fn record(function: &Function, cause: Cause) -> Option<Reporter> {
    let frame = |(major, minor): Codes, text| Frame {
        class: messages::H5E_ERR_CLS_g,
        major: codes::of_major(major),
        minor: codes::of_minor(minor),
        line: 0,
        function: c_text(function.name),
        file: c"h5glass".into(),
        text: c_text(text),
    };
    let phrase = phrases::of_function(function.name);
    let codes = match cause.on_top {
        Some(codes) if codes == cause.codes => phrase.map(|_| function.codes),
        other => other.or(Some(function.codes)),
    };
    let on_top =
        codes.map(|codes| frame(codes, phrase.map_or_else(|| phrases::of_other(function.name), Into::into)));
    with_current(|stack| {
        stack.push(frame(cause.codes, cause.text));
        on_top.into_iter().for_each(|frame| stack.push(frame));
        (stack.pauses == 0 && cause.is_reported).then_some(stack.reporter)
    })
}

#[api(ErrorApi, CantCreate)]
fn H5Ecreate_stack() -> Result<Id> {
    Ok(ids::register(Mutex::new(Stack::EMPTY)))
}

#[api(ErrorApi, CantCreate, keeps_errors)]
fn H5Eget_current_stack() -> Result<Id> {
    let taken =
        with_current(|it| Stack { frames: std::mem::take(&mut it.frames), reporter: it.reporter, pauses: 0 });
    Ok(ids::register(Mutex::new(taken)))
}

#[api(ErrorApi, CantSet)]
fn H5Eset_current_stack(stack: Id) -> Result<()> {
    let frames = with_stack(stack, |stack| stack.frames.clone())?;
    with_current(|current| current.frames = frames);
    H5Eclose_stack(stack)
}

#[api(ErrorApi, CantAppend)]
fn H5Eappend_stack(to: Id, from: Id, closes_source: bool) -> Result<()> {
    let frames = ids::get::<Mutex<Stack>>(from)?.lock().frames.clone();
    let to = ids::get::<Mutex<Stack>>(to)?;
    frames.into_iter().for_each(|frame| to.lock().push(frame));
    if closes_source { H5Eclose_stack(from) } else { Ok(()) }
}

#[api(ErrorApi, CantDec)]
fn H5Eclose_stack(stack: Id) -> Result<()> {
    if stack == Id::DEFAULT { Ok(()) } else { ids::close::<Mutex<Stack>>(stack) }
}

#[api(ErrorApi, CantGet, keeps_errors)]
fn H5Eget_num(stack: Id) -> Result<isize> {
    with_stack(stack, |stack| stack.frames.len() as isize)
}

#[api(ErrorApi, CantRelease, keeps_errors)]
fn H5Epop(stack: Id, count: usize) -> Result<()> {
    with_stack(stack, |stack| stack.frames.truncate(stack.frames.len().saturating_sub(count)))
}

#[api(ErrorApi, CantSet, keeps_errors)]
fn H5Eclear2(stack: Id) -> Result<()> {
    H5Epop(stack, usize::MAX)
}

#[api(ErrorApi, CantSet)]
fn H5Eclear1() -> Result<()> {
    Ok(())
}

#[api(ErrorApi, CantGet, keeps_errors)]
fn H5Eis_paused(stack: Id, is_paused: Out<bool>) -> Result<()> {
    is_paused.give(with_stack(stack, |stack| stack.pauses > 0)?)
}

#[api(ErrorApi, CantSet, keeps_errors)]
fn H5Epause_stack(stack: Id) -> Result<()> {
    with_stack(stack, |stack| stack.pauses = stack.pauses.saturating_add(1))
}

#[api(ErrorApi, CantSet, keeps_errors)]
fn H5Eresume_stack(stack: Id) -> Result<()> {
    with_stack(stack, |stack| stack.pauses.checked_sub(1).map(|left| stack.pauses = left))?
        .ok_or_else(|| bad_range!("the stack is not paused"))
}

#[api(ErrorApi, CantSet, keeps_errors)]
fn H5Eset_auto2(stack: Id, report: Option<Report2>, context: Opaque) -> Result<()> {
    let is_own =
        report.is_some_and(|it| std::ptr::fn_addr_eq(it, print::report_2 as Report2)) && context.0.is_null();
    with_stack(stack, |stack| {
        stack.reporter = if is_own { Reporter::Printing } else { Reporter::New(report, context) }
    })
}

#[api(ErrorApi, CantSet, keeps_errors)]
fn H5Eset_auto1(report: Option<Report1>, context: Opaque) -> Result<()> {
    let is_own =
        report.is_some_and(|it| std::ptr::fn_addr_eq(it, print::report_1 as Report1)) && context.0.is_null();
    with_current(|stack| {
        stack.reporter = if is_own { Reporter::Printing } else { Reporter::Old(report, context) }
    });
    Ok(())
}

#[api(ErrorApi, CantGet, keeps_errors)]
fn H5Eget_auto2(stack: Id, report: Out<Option<Report2>>, context: Out<Opaque>) -> Result<()> {
    let found = match with_stack(stack, |stack| stack.reporter)? {
        Reporter::Printing => (Some(print::report_2 as Report2), Opaque::NULL),
        Reporter::New(report, context) => (report, context),
        Reporter::Old(..) => return Err(failure!(ErrorApi, CantGet, "the reporter was set by H5Eset_auto1")),
    };
    report.set(found.0);
    context.set(found.1);
    Ok(())
}

#[api(ErrorApi, CantGet, keeps_errors)]
fn H5Eget_auto1(report: Out<Option<Report1>>, context: Out<Opaque>) -> Result<()> {
    let found = match with_current(|stack| stack.reporter) {
        Reporter::Printing => (Some(print::report_1 as Report1), Opaque::NULL),
        Reporter::Old(report, context) => (report, context),
        Reporter::New(..) => return Err(failure!(ErrorApi, CantGet, "the reporter was set by H5Eset_auto2")),
    };
    report.set(found.0);
    context.set(found.1);
    Ok(())
}

#[api(ErrorApi, CantGet, keeps_errors)]
fn H5Eauto_is_v2(stack: Id, is_new: Out<c_uint>) -> Result<()> {
    is_new.give(with_stack(stack, |stack| !matches!(stack.reporter, Reporter::Old(..)))?.into())
}

#[repr(C)]
struct H5E_error1_t {
    maj_num: Id,
    min_num: Id,
    func_name: *const c_char,
    file_name: *const c_char,
    line: c_uint,
    desc: *const c_char,
}

#[repr(C)]
struct H5E_error2_t {
    cls_id: Id,
    maj_num: Id,
    min_num: Id,
    line: c_uint,
    func_name: *const c_char,
    file_name: *const c_char,
    desc: *const c_char,
}

/// Callers keep the texts' pointers until the stack is next cleared, so they must be those of the stack itself.
fn walk<T>(
    stack: Id,
    direction: c_int,
    describe: impl Fn(&Frame) -> T,
    visit: Option<unsafe extern "C" fn(c_uint, *const T, Opaque) -> c_int>,
    context: Opaque,
) -> Result<c_int> {
    const DOWNWARD: c_int = 1;
    let Some(visit) = visit else { return Ok(0) };
    for number in 0.. {
        let next = with_stack(stack, |Stack { frames, .. }| match direction {
            DOWNWARD => frames.iter().nth_back(number).map(&describe),
            _ => frames.get(number).map(&describe),
        });
        let Some(frame) = next? else { break };
        // SAFETY: the program has passed the function for this.
        if let stop @ 1.. = called(unsafe { visit(number as c_uint, &frame, context) })? {
            return Ok(stop);
        }
    }
    Ok(0)
}

#[api(ErrorApi, CantList, keeps_errors)]
fn H5Ewalk2(
    stack: Id,
    direction: c_int,
    visit: Option<unsafe extern "C" fn(c_uint, *const H5E_error2_t, Opaque) -> c_int>,
    context: Opaque,
) -> Result<c_int> {
    let describe = |frame: &Frame| H5E_error2_t {
        cls_id: frame.class,
        maj_num: frame.major,
        min_num: frame.minor,
        line: frame.line,
        func_name: frame.function.as_ptr(),
        file_name: frame.file.as_ptr(),
        desc: frame.text.as_ptr(),
    };
    walk(stack, direction, describe, visit, context)
}

#[api(ErrorApi, CantList, keeps_errors)]
fn H5Ewalk1(
    direction: c_int,
    visit: Option<unsafe extern "C" fn(c_uint, *const H5E_error1_t, Opaque) -> c_int>,
    context: Opaque,
) -> Result<c_int> {
    let describe = |frame: &Frame| H5E_error1_t {
        maj_num: frame.major,
        min_num: frame.minor,
        func_name: frame.function.as_ptr(),
        file_name: frame.file.as_ptr(),
        line: frame.line,
        desc: frame.text.as_ptr(),
    };
    walk(Id::DEFAULT, direction, describe, visit, context)
}
