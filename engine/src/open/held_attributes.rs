//! Writes to attributes that a lenient rank makes alone. They wait for the next collective call.

use std::sync::Arc;

use super::{Node, OpenAttribute, OpenFile};
use crate::Result;
use crate::data::{Access, Parcel, Source};
use crate::format::Address;
use crate::ranks::{Peers, words};

impl Node {
    pub fn hold_attribute(&self, peers: &Peers, open: &OpenAttribute, source: Source) -> Result<()> {
        let store = &self.file.store;
        store.check_writable()?;
        let parcel = self.with_header(|header| {
            let stored = open.fetch(header)?;
            Parcel::pack(store, &open.ty, source, || match self.held_attribute(open) {
                Some(held) => Parcel(&held).decode(store, &open.ty),
                None => self.file.decode(&open.ty, &stored.data),
            })
        })?;
        peers.held.lock().attributes.insert((self.address, open.current_name()), parcel.into());
        Ok(())
    }

    #[inline]
    pub(super) fn held_attribute(&self, open: &OpenAttribute) -> Option<Arc<[u8]>> {
        let held = self.file.store.writers().peers()?.held.lock();
        held.attributes.get(&(self.address, open.current_name())).cloned()
    }
}

impl OpenFile {
    /// Of several ranks that have written one attribute, the lowest counts.
    pub(super) fn store_held_attributes(self: &Arc<Self>, peers: &Peers) -> Result<()> {
        let mut own = std::mem::take(&mut peers.held.lock().attributes);
        loop {
            let mut offer = Vec::new();
            for ((object, name), parcel) in &own {
                [&object.0.to_le_bytes(), &name[..], parcel]
                    .iter()
                    .for_each(|it| words::put_field(&mut offer, it));
            }
            let Some(taken) = peers.first_offer(offer)? else { return Ok(()) };
            for &[object, name, parcel] in Vec::from_iter(words::fields(&taken)).as_chunks().0 {
                let node = self.node(Address(crate::format::uint(object)), &Access::default())?;
                own.remove(&(node.address, name.into()));
                let attribute = node.open_attribute(name)?;
                let values = Parcel(parcel).decode(&self.store, &attribute.ty)?;
                let plan = values.write_plan(&attribute.ty)?;
                // SAFETY: the plan is for these elements.
                node.write_attribute(&attribute, unsafe {
                    Source::new(&plan, values.bytes().as_ptr(), values.len())
                }?)?;
            }
        }
    }
}
