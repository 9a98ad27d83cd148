//! Link counts, and the deletion of objects that nothing refers to. All of it runs inside an edit.

use super::OpenFile;
use crate::Result;
use crate::data::convert::free_heap_objects;
use crate::data::{Access, Dataset};
use crate::format::Address;
use crate::format::fill::FillValue;
use crate::format::message::{MessageFlags, MessageType};
use crate::heap::GlobalHeap;
use crate::object::{Header, ObjectKind, attribute, group, shared};

impl OpenFile {
    pub(super) fn is_orphan(&self, address: Address) -> bool {
        self.objects.lock().get(&address).is_some_and(|slot| slot.orphan)
    }

    /// Counts one more link to an object, or one more user of a committed datatype.
    pub(super) fn add_link(&self, address: Address) -> Result<()> {
        if self.objects.lock().get_mut(&address).is_some_and(|slot| std::mem::take(&mut slot.orphan)) {
            return Ok(());
        }
        let mut header = Header::open(self.store.of(address))?;
        header.set_link_count(header.link_count()?.saturating_add(1))
    }

    /// Counts one link fewer to each of `unused`, and deletes what is then unreachable and not open.
    pub(super) fn drop_links(&self, mut unused: Vec<Address>) -> Result<()> {
        while let Some(address) = unused.pop() {
            let mut header = Header::open(self.store.of(address))?;
            let count = header.link_count()?;
            if count > 1 {
                header.set_link_count(count - 1)?;
            } else if address != self.root
                && self.objects.lock().get_mut(&address).map(|slot| slot.orphan = true).is_none()
            {
                Self::free(header, &mut unused)?;
            }
        }
        Ok(())
    }

    /// Deletes an object that has neither links nor handles.
    pub(super) fn delete(&self, address: Address) -> Result<()> {
        let mut unused = Vec::new();
        Self::free(Header::open(self.store.of(address))?, &mut unused)?;
        self.drop_links(unused)
    }

    /// Frees all that an object owns, and adds the objects that it refers to to `unused`.
    fn free(header: Header, unused: &mut Vec<Address>) -> Result<()> {
        let scope = header.scope;
        let mut fill = None;
        match header.kind()? {
            ObjectKind::Group => group::delete(&header, unused)?,
            // One that cannot be opened can still be unlinked. Only its space is lost.
            ObjectKind::Dataset => {
                if let Ok(dataset) = Dataset::open(&header, &Access::default()) {
                    fill = Some((dataset.ty.clone(), dataset.fill.value.clone()));
                    dataset.delete_storage(&header)?;
                }
            }
            ObjectKind::Datatype => {}
        }
        attribute::delete_all(&header, unused, &mut |it| {
            free_heap_objects(&it.ty, &it.data, &mut GlobalHeap::new(scope))
        })?;
        scope.probe().deleted(scope.owner.0);
        let counted = MessageFlags::SHARED | MessageFlags::SHAREABLE;
        for (_, message) in header.messages().filter(|(_, it)| it.kind != MessageType::ATTRIBUTE) {
            let was_last =
                !message.flags.intersects(counted) || shared::release(scope, message, unused)?.is_some();
            if let (MessageType::FILL, true, Some((ty, FillValue::Set(element)))) =
                (message.kind, was_last, &fill)
            {
                free_heap_objects(ty, element, &mut GlobalHeap::new(scope))?;
            }
        }
        header.delete()
    }
}
