//! A state of the program's own on the timeline.

use std::marker::PhantomData;

use super::Recorder;
use super::lane::{Site, What};
use crate::clog2::Cargo;

/// Ends its state when it is dropped, on the thread where that began.
#[must_use = "the state ends when this is dropped"]
#[derive(Debug)]
pub struct Span<'a>(&'a Recorder, &'static str, PhantomData<*const ()>);

impl Recorder {
    /// Begins a state that belongs to no file.
    pub fn state(&self, name: &'static str) -> Span<'_> {
        self.record_edge(name, What::Begin);
        Span(self, name, PhantomData)
    }

    pub(super) fn record_edge(&self, name: &'static str, edge: fn(Site) -> What) {
        self.0.record(|pen| {
            let site = pen.site(name, false);
            pen.push(edge(site), Cargo::default());
        });
    }
}

impl Drop for Span<'_> {
    fn drop(&mut self) {
        self.0.record_edge(self.1, What::End);
    }
}
