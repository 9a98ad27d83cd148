//! What surrounds every exported function: the error stack, the trace, panics, and the value that C sees for a failure.

use std::ffi::{c_int, c_uint};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::LazyLock;

use h5glass_observe::Recorder;

use crate::c::Id;
use crate::error::{Codes, Failure, Result};
use crate::h5e;

static RECORDER: LazyLock<Option<Recorder>> = LazyLock::new(Recorder::from_environment);

pub(crate) struct Function {
    pub name: &'static str,
    /// Of the frame that a failure gets on top of its cause.
    pub codes: Codes,
    pub keeps_errors: bool,
}

impl Function {
    #[inline]
    pub fn run<T: Returned>(&'static self, body: impl FnOnce() -> Result<T>) -> T::C {
        if !self.keeps_errors {
            h5e::clear();
        }
        let traced = || {
            let state = RECORDER.as_ref().map(|recorder| {
                if matches!(self.name, "H5Fopen" | "H5Fcreate" | "H5Fopen_async" | "H5Fcreate_async") {
                    recorder.speaks(crate::abi::language_of_caller());
                }
                recorder.state(self.name)
            });
            // Programs find much out by calls that fail, but not by these.
            let is_routine = || !matches!(self.name, "H5Dread" | "H5Dwrite" | "H5Fflush");
            body().inspect_err(|failure| {
                _ = state.as_ref().inspect(|it| it.fail(is_routine(), &failure.0.text))
            })
        };
        let failure = match catch_unwind(AssertUnwindSafe(traced)) {
            Ok(Ok(value)) => return value.into_c(),
            Ok(Err(failure)) => failure,
            Err(panic) => panicked(&*panic),
        };
        T::failed(self.report(failure))
    }

    #[cold]
    fn report(&self, failure: Failure) -> c_int {
        let status = failure.0.status;
        // No panic may reach C, but an exception from the program's reporter must.
        let reporter = catch_unwind(AssertUnwindSafe(move || h5e::record(self, *failure.0))).ok().flatten();
        reporter.into_iter().for_each(h5e::Reporter::call);
        status
    }
}

#[cold]
fn panicked(panic: &(dyn std::any::Any + Send)) -> Failure {
    let text = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref::<&str>().copied());
    failure!(Internal, System, "h5glass panicked: {}", text.unwrap_or_default())
}

/// What a function returns, and what C gets for it.
pub(crate) trait Returned {
    type C;

    fn into_c(self) -> Self::C;
    fn failed(status: c_int) -> Self::C;
}

/// Names the C type of a `Result`.
pub(crate) trait Outcome {
    type C;
}

impl<T: Returned> Outcome for Result<T> {
    type C = T::C;
}

/// `haddr_t`, which is undefined after a failure.
pub(crate) struct FileAddress(pub Option<u64>);

macro_rules! returned {
    ($($ty:ty => $c:ty: |$value:pat_param| $into:expr, |$status:pat_param| $failed:expr;)+) => {$(
        impl Returned for $ty {
            type C = $c;

            #[inline]
            fn into_c(self) -> $c {
                let $value = self;
                $into
            }

            fn failed($status: c_int) -> $c {
                $failed
            }
        }
    )+};
}

returned! {
    () => c_int: |()| 0, |status| status;
    bool => c_int: |is_so| is_so.into(), |status| status;
    c_int => c_int: |number| number, |status| status;
    c_uint => c_uint: |number| number, |_| 0;
    Id => Id: |id| id, |_| Id::INVALID;
    isize => isize: |len| len, |_| -1;
    i64 => i64: |count| count, |_| -1;
    usize => usize: |size| size, |_| 0;
    u64 => u64: |size| size, |_| 0;
    FileAddress => u64: |FileAddress(address)| address.unwrap_or(u64::MAX), |_| u64::MAX;
}

impl<T> Returned for *mut T {
    type C = Self;

    fn into_c(self) -> Self {
        self
    }

    fn failed(_: c_int) -> Self {
        std::ptr::null_mut()
    }
}

/// Exports functions that only fail, with an error that names them. `docs/c-unsupported.md` is made from these tables.
///
/// A name is followed by its Rust return type unless that fails as -1.
macro_rules! unsupported {
    ($why:literal: $($name:ident $(-> $ty:ty)?),+ $(,)?) => {
        $(unsupported!(@one $why $name ($($ty)?));)+
    };
    (@one $why:literal $name:ident ()) => { unsupported!(@one $why $name (i64)); };
    (@one $why:literal $name:ident ($ty:ty)) => {
        #[h5glass_capi_macros::api(Lib, Unsupported)]
        fn $name() -> $crate::error::Result<$ty> {
            Err(failure!(Lib, Unsupported, "h5glass does not support {}: {}", stringify!($name), $why))
        }
    };
}
