//! libhdf5's C ABI on the h5glass engine. See `docs/c-library.md`.
//!
//! This crate only translates: ids to handles, structs to values, and errors to stacks. There is a module for each
//! prefix of the API. A function is plain Rust under [`api`](h5glass_capi_macros::api), with the arguments of `c.rs`.

#![cfg(target_os = "linux")]
#![allow(non_snake_case, non_upper_case_globals, reason = "libhdf5's names")]

#[macro_use]
mod error;
#[macro_use]
mod guard;
#[macro_use]
mod ids;

mod abi;
mod c;
mod h5;
mod h5a;
mod h5d;
mod h5e;
mod h5es;
mod h5f;
mod h5fd;
mod h5g;
mod h5i;
mod h5l;
mod h5o;
mod h5p;
mod h5pl;
mod h5r;
mod h5s;
mod h5t;
mod h5vl;
mod h5z;
mod location;
#[cfg(feature = "mpio")]
mod mpi;
mod tools;

/// What nearly every module needs.
mod prelude {
    pub(crate) use std::ffi::{c_int, c_uint, c_void};

    pub(crate) use h5glass_capi_macros::api;

    pub(crate) use crate::c::{Array, ArrayOut, Id, Out, Text, TextOut};
    pub(crate) use crate::error::Result;
    pub(crate) use crate::ids::{self, Held, Kind};
}
