//! Puts a program's own `tracing` spans on the timeline.

use tracing::Subscriber;
use tracing::span::Id;
use tracing_subscriber::Layer;
use tracing_subscriber::filter::filter_fn;
use tracing_subscriber::layer::Context;
use tracing_subscriber::registry::LookupSpan;

use super::lane::What;
use super::{Recorder, TARGET};

/// A `tracing-subscriber` layer that records each stay in a span as a state with the span's name.
///
/// It leaves out h5glass's own spans, which reach the recorder directly.
///
/// ```
/// use h5glass_observe::{Recorder, layer};
/// use tracing_subscriber::prelude::*;
///
/// # let dir = tempfile::tempdir()?;
/// tracing_subscriber::registry().with(layer(&Recorder::new(&dir))).init();
/// tracing::info_span!("solve").in_scope(|| { /* compute, and write a checkpoint */ });
/// # Ok::<(), std::io::Error>(())
/// ```
pub fn layer<S>(recorder: &Recorder) -> impl Layer<S> + use<S>
where
    S: Subscriber + for<'a> LookupSpan<'a>,
{
    Spans(recorder.clone())
        .with_filter(filter_fn(|metadata| metadata.is_span() && metadata.target() != TARGET))
}

struct Spans(Recorder);

impl<S: Subscriber + for<'a> LookupSpan<'a>> Layer<S> for Spans {
    fn on_enter(&self, id: &Id, context: Context<'_, S>) {
        if let Some(metadata) = context.metadata(id) {
            self.0.record_edge(metadata.name(), What::Begin);
        }
    }

    fn on_exit(&self, id: &Id, context: Context<'_, S>) {
        if let Some(metadata) = context.metadata(id) {
            self.0.record_edge(metadata.name(), What::End);
        }
    }
}
