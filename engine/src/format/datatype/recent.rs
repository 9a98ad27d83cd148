//! The types that a thread has lately decoded or encoded. Most files use a few, for all their objects.
//! Specification: IV.A.2.d.
//!
//! Only types without parts are kept, since no limit concerns those.

use std::rc::Rc;
use std::sync::Arc;

use super::Type;
use crate::Result;
use crate::format::message::Body;
use crate::format::{Bounds, Sizes};
use crate::recent::Recent;

thread_local! {
    static DECODED: Recent<(Body, Sizes), Arc<Type>> = const { Recent::new() };
    static ENCODED: Recent<(Arc<Type>, Bounds), Rc<[u8]>> = const { Recent::new() };
}

impl Type {
    fn has_parts(&self) -> bool {
        self.children().next().is_some()
    }

    /// Like [`decode`](Self::decode), but the type may be one that was decoded before.
    pub(crate) fn decode_shared(message: &[u8], sizes: Sizes) -> Result<Arc<Self>> {
        if let Some(ty) = Recent::find(&DECODED, |key| key.1 == sizes && *key.0 == *message) {
            return Ok(ty);
        }
        let ty = Arc::new(Self::decode(message, sizes)?);
        if !ty.has_parts() && message.len() <= Body::new().inline_size() {
            Recent::keep(&DECODED, (Body::from_slice(message), sizes), Arc::clone(&ty));
        }
        Ok(ty)
    }

    /// The message that [`encode`](Self::encode) makes.
    pub(crate) fn encode_shared(self: &Arc<Self>, bounds: Bounds) -> Result<Rc<[u8]>> {
        if let Some(message) = Recent::find(&ENCODED, |key| Arc::ptr_eq(&key.0, self) && key.1 == bounds) {
            return Ok(message);
        }
        let mut message = Vec::with_capacity(32);
        self.encode(bounds, &mut message)?;
        let message = Rc::from(message);
        if !self.has_parts() {
            Recent::keep(&ENCODED, (Arc::clone(self), bounds), Rc::clone(&message));
        }
        Ok(message)
    }
}
