//! A state of the program's own on the timeline.

use std::fmt::Display;
use std::marker::PhantomData;

use super::Recorder;
use super::lane::{Site, What};
use super::recorder::Shared;
use crate::clog2::Cargo;
use crate::schema::{Language, Note};

/// Ends its state when it is dropped, on the thread where that began.
#[must_use = "the state ends when this is dropped"]
#[derive(Debug)]
pub struct Span<'a>(&'a Recorder, Option<Site>, PhantomData<*const ()>);

impl Recorder {
    /// Begins a state that belongs to no file.
    pub fn state(&self, name: &'static str) -> Span<'_> {
        Span(self, self.record_edge(name, What::Begin), PhantomData)
    }

    /// The files that are opened from now on are used through this interface.
    pub fn speaks(&self, language: Language) {
        if self.0.is_in_its_process() {
            self.0.record(|pen| {
                pen.push(What::Note(Note::Language), Cargo::pack().i16(language as i16).finish())
            });
        }
    }

    pub(super) fn record_edge(&self, name: &'static str, edge: impl Fn(Site) -> What) -> Option<Site> {
        self.0.is_in_its_process().then(|| {
            self.0.record(|pen| {
                let site = pen.site(name, false);
                pen.push(edge(site), Cargo::default());
                site
            })
        })
    }
}

impl Span<'_> {
    /// The function that this state stands for fails. See [`Guard::fail`](crate::Guard::fail).
    #[cold]
    pub fn fail(&self, is_routine: bool, why: &dyn Display) {
        if self.0.0.is_in_its_process() {
            self.0.0.record_failure(is_routine, why);
            if !is_routine {
                self.0.0.spill();
            }
        }
    }
}

impl Shared {
    pub(super) fn record_failure(&self, is_routine: bool, why: &dyn Display) {
        let why = why.to_string();
        self.record(|pen| pen.note_with_text(Note::Failed, Cargo::pack().i16(is_routine.into()), &why));
    }
}

impl Drop for Span<'_> {
    fn drop(&mut self) {
        if let Some(site) = self.1.filter(|_| self.0.0.is_in_its_process()) {
            self.0.0.record(|pen| pen.push(What::End(site), Cargo::default()));
        }
    }
}
