//! The types that a thread has lately decoded. Most files use a few, for all their objects.

use std::cell::RefCell;
use std::sync::Arc;

use super::Type;
use crate::Result;
use crate::format::Sizes;
use crate::format::message::Body;

const KEPT: usize = 8;

thread_local! {
    static RECENT: RefCell<Vec<(Body, Sizes, Arc<Type>)>> = const { RefCell::new(Vec::new()) };
}

impl Type {
    /// Like [`decode`](Self::decode). A type without parts, which no limit concerns, may be one decoded before.
    pub fn decode_shared(message: &[u8], sizes: Sizes) -> Result<Arc<Self>> {
        let find = |recent: &RefCell<Vec<(Body, Sizes, Arc<Self>)>>| {
            recent.borrow().iter().find(|it| it.1 == sizes && *it.0 == *message).map(|it| Arc::clone(&it.2))
        };
        if let Ok(Some(ty)) = RECENT.try_with(find) {
            return Ok(ty);
        }
        let ty = Arc::new(Self::decode(message, sizes)?);
        if ty.children().next().is_none() && message.len() <= Body::new().inline_size() {
            _ = RECENT.try_with(|recent| {
                let mut recent = recent.borrow_mut();
                recent.truncate(KEPT - 1);
                recent.insert(0, (Body::from_slice(message), sizes, Arc::clone(&ty)));
            });
        }
        Ok(ty)
    }
}
