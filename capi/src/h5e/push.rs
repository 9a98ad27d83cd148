//! A program's own frames.

use std::ffi::{CStr, CString, c_char};

use super::messages::{Class, H5E_ERR_CLS_g, Message};
use super::{Frame, with_stack};
use crate::error::{Major, Minor};
use crate::guard::Function;
use crate::prelude::*;

fn push(
    stack: Id,
    [file, function]: [Text; 2],
    line: c_uint,
    [class, major, minor]: [Id; 3],
    text: CString,
) -> Result<()> {
    ids::get::<Class>(class)?;
    [major, minor].into_iter().try_for_each(|message| ids::get::<Message>(message).map(drop))?;
    let [file, function] = [file, function].map(|text| text.optional().unwrap_or_default().into());
    with_stack(stack, |stack| stack.push(Frame { class, major, minor, line, function, file, text }))
}

#[api(ErrorApi, CantSet, keeps_errors)]
fn H5Epush1(file: Text, function: Text, line: c_uint, major: Id, minor: Id, text: Text) -> Result<()> {
    let text = text.optional().unwrap_or_default().into();
    push(Id::DEFAULT, [file, function], line, [H5E_ERR_CLS_g, major, minor], text)
}

unsafe extern "C" {
    fn vasprintf(text: *mut *mut c_char, format: Text, arguments: *mut c_void) -> c_int;
}

/// The named arguments of `H5Epush2`.
#[repr(C)]
struct Named<'a> {
    stack: Id,
    place: [Text<'a>; 2],
    /// The upper half of its register is undefined.
    line: u64,
    codes: [Id; 3],
    format: Text<'a>,
}

/// # Safety
/// `rest` points to a `va_list` of what the format asks for.
unsafe extern "C" fn push_formatted(named: &Named, rest: *mut c_void) -> c_int {
    static FUNCTION: Function =
        Function { name: "H5Epush2", codes: (Major::ErrorApi, Minor::CantSet), keeps_errors: true };
    FUNCTION.run(|| {
        let mut formatted = std::ptr::null_mut();
        named.format.bytes("message")?;
        // SAFETY: as the caller promises. After a success, the text is `malloc`'s and ends in a NUL.
        let text = unsafe {
            if vasprintf(&mut formatted, named.format, rest) < 0 {
                return Err(failure!(Resource, NoSpace, "the message cannot be formatted"));
            }
            let text = CStr::from_ptr(formatted).to_owned();
            libc::free(formatted.cast());
            text
        };
        push(named.stack, named.place, named.line as c_uint, named.codes, text)
    })
}

/// Rust cannot define a variadic function, so this builds `Named` and the `va_list` by hand.
///
/// The named arguments use up the integer registers, and the last two are on the stack. The frame holds `Named` at 0,
/// the vector registers at 64, and the `va_list` at 192.
#[cfg(target_arch = "x86_64")]
#[unsafe(naked)]
#[unsafe(no_mangle)]
unsafe extern "C" fn H5Epush2() {
    std::arch::naked_asm!(
        "sub rsp, 216",
        "mov [rsp], rdi", "mov [rsp + 8], rsi", "mov [rsp + 16], rdx",
        "mov [rsp + 24], rcx", "mov [rsp + 32], r8", "mov [rsp + 40], r9",
        "mov rax, [rsp + 224]", "mov [rsp + 48], rax", "mov rax, [rsp + 232]", "mov [rsp + 56], rax",
        ".irp n, 0, 1, 2, 3, 4, 5, 6, 7", "movaps [rsp + 64 + 16 * \\n], xmm\\n", ".endr",
        // Both offsets are at the end of the integer registers, where the vector registers start.
        "mov dword ptr [rsp + 192], 48", "mov dword ptr [rsp + 196], 48",
        "lea rax, [rsp + 240]", "mov [rsp + 200], rax",
        "lea rax, [rsp + 16]", "mov [rsp + 208], rax",
        "mov rdi, rsp", "lea rsi, [rsp + 192]", "call {push}",
        "add rsp, 216", "ret",
        push = sym push_formatted,
    )
}

/// The same. The frame holds `Named` at 0, the vector registers at 64, the `va_list` at 192, and the return at 224.
#[cfg(target_arch = "aarch64")]
#[unsafe(naked)]
#[unsafe(no_mangle)]
unsafe extern "C" fn H5Epush2() {
    std::arch::naked_asm!(
        "sub sp, sp, 240", "stp x29, x30, [sp, 224]",
        "stp x0, x1, [sp]", "stp x2, x3, [sp, 16]", "stp x4, x5, [sp, 32]", "stp x6, x7, [sp, 48]",
        "stp q0, q1, [sp, 64]", "stp q2, q3, [sp, 96]", "stp q4, q5, [sp, 128]", "stp q6, q7, [sp, 160]",
        "add x9, sp, 240", "add x1, sp, 192", "stp x9, x9, [sp, 192]", "str x1, [sp, 208]",
        "mov w9, -128", "stp wzr, w9, [sp, 216]",
        "mov x0, sp", "bl {push}",
        "ldp x29, x30, [sp, 224]", "add sp, sp, 240", "ret",
        push = sym push_formatted,
    )
}
