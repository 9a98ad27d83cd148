//! Link counts, and the deletion of objects that nothing refers to. All changes run inside an edit.

use h5glass_vfd::{Cause, Flavor, Label};
use rustc_hash::FxHashSet;

use super::OpenFile;
use crate::Result;
use crate::data::convert::free_heap_objects;
use crate::data::{Access, Dataset};
use crate::format::Address;
use crate::format::message::{MessageFlags, MessageType};
use crate::heap::GlobalHeap;
use crate::object::{Header, ObjectKind, attribute, group, shared};

impl OpenFile {
    pub(super) fn is_orphan(&self, address: Address) -> bool {
        self.objects.lock().slots.get(&address).is_some_and(|slot| slot.orphan)
    }

    pub fn link_count(&self, header: &Header) -> Result<u32> {
        if self.store.is_writable() && self.is_orphan(header.scope.owner) {
            Ok(0)
        } else {
            header.link_count()
        }
    }

    /// Counts one more link to an object, or one more user of a committed datatype.
    pub(super) fn add_link(&self, address: Address) -> Result<()> {
        if self.objects.lock().slots.get_mut(&address).is_some_and(|slot| std::mem::take(&mut slot.orphan)) {
            return Ok(());
        }
        let mut header = Header::open(self.store.of(address))?;
        header.set_link_count(header.link_count()?.saturating_add(1))
    }

    /// Counts one link fewer to each of `unused`, and deletes what is then unreachable and not open.
    pub(super) fn drop_links(&self, unused: Vec<Address>) -> Result<()> {
        if unused.is_empty() { Ok(()) } else { self.drop_links_except(unused, FxHashSet::default()) }
    }

    /// A damaged count can lead back to an object in `freed`, whose bytes are still in the file.
    fn drop_links_except(&self, mut unused: Vec<Address>, mut freed: FxHashSet<Address>) -> Result<()> {
        while let Some(address) = unused.pop() {
            let mut header = match Header::open(self.store.of(address)) {
                Ok(header) if !freed.contains(&address) && header.kind().is_ok() => header,
                Err(error) if error.io_kind().is_some() => return Err(error),
                // What we cannot or may not read is left where it is. Only its space is lost.
                _ => continue,
            };
            let count = header.link_count()?;
            if count > 1 {
                header.set_link_count(count - 1)?;
            } else if address != self.root
                && !(header.kind()? == ObjectKind::Datatype && self.is_from_julia()?)
            {
                // Another rank may have a handle.
                if !self.store.writers().may_act_alone() {
                    self.keep_slot(&header)?;
                }
                if !self.make_orphan(address) {
                    freed.insert(address);
                    Self::free(header, &mut unused)?;
                }
            }
        }
        Ok(())
    }

    /// JLD2 gives a committed datatype a count of one, however many use it. So none can be known to be unused.
    fn is_from_julia(&self) -> Result<bool> {
        const MARKS: [&[u8]; 2] = [b"Julia data file (HDF5)", b"HDF5-based Julia Data Format"];
        let mut start = [0; 32];
        if self.store.base() > 0 {
            self.store.driver().read_at(0, &mut start, Label::new(Flavor::Default, None, Cause::UserData))?;
        }
        Ok(MARKS.iter().any(|mark| start.starts_with(mark)))
    }

    /// Deletes an object that has neither links nor handles.
    pub(super) fn delete(&self, address: Address) -> Result<()> {
        let mut unused = Vec::new();
        Self::free(Header::open(self.store.of(address))?, &mut unused)?;
        self.drop_links_except(unused, FxHashSet::from_iter([address]))
    }

    /// Frees all that an object owns, and adds the objects that it refers to to `unused`.
    fn free(header: Header, unused: &mut Vec<Address>) -> Result<()> {
        let scope = header.scope;
        match header.kind()? {
            ObjectKind::Group => group::delete(&header, unused)?,
            // One that cannot be opened can still be unlinked. Only its space is lost.
            ObjectKind::Dataset => {
                if let Ok(dataset) = Dataset::open(&header, &Access::default()) {
                    scope.deleting(|| dataset.delete_storage(&header))?;
                }
            }
            ObjectKind::Datatype => {}
        }
        attribute::delete_all(&header, unused, &mut |it| {
            free_heap_objects(&it.ty, &it.data, &mut GlobalHeap::new(scope))
        })?;
        scope.probe().deleted(scope.owner.0);
        let counted = MessageFlags::SHARED | MessageFlags::SHAREABLE;
        // A fill value's heap objects stay: libhdf5 copies their IDs bit for bit, so they may be another's.
        for (_, message) in header
            .messages()
            .filter(|(_, it)| it.kind != MessageType::ATTRIBUTE && it.flags.intersects(counted))
        {
            shared::release(scope, message, unused)?;
        }
        header.delete()
    }
}
