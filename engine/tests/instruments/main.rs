//! The stack of layers, and the logs in it. `strace.rs` compares them with the system's own record.
#![cfg(test)]

mod layers;
mod logs;
mod programs;
mod rounds;
