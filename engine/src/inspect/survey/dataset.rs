//! Datasets, in all layouts but the chunked one.

use super::Survey;
use super::header::Messages;
use crate::data::{Access, Dataset};
use crate::format::external::ExternalFiles;
use crate::format::fill::{Fill, FillValue};
use crate::format::layout::Layout;
use crate::format::message::MessageType;
use crate::format::{Address, HeapId, Seal, Space, Type, mapping, parse, pipeline};
use crate::inspect::{Code, Kind};
use crate::object::Header;

/// Contiguous elements are read this many bytes at a time.
const PIECE_LEN: u64 = 1 << 20;

impl Survey<'_> {
    /// `errors` is how many there were before the dataset's header was read.
    pub(super) fn dataset(&mut self, messages: &Messages, errors: u64) -> Option<()> {
        let (address, sizes, work) = (self.owner, self.sizes, self.work);
        let ty = self.datatype_in(messages);
        let space = self.decoded(messages, MessageType::DATASPACE, |body| Space::decode(body, sizes));
        let layout = self.decoded(messages, MessageType::LAYOUT, |body| Layout::decode(body, sizes));
        let stages = self.decoded(messages, MessageType::PIPELINE, pipeline::decode);
        let fill = match messages.has(MessageType::FILL) {
            true => self.decoded(messages, MessageType::FILL, Fill::decode).map(|fill| fill.value),
            false => self.decoded(messages, MessageType::OLD_FILL, FillValue::decode_old),
        };
        let shared_len = work - self.work;
        let external = self.decoded(messages, MessageType::EXTERNAL_FILES, |body| parse(body, (sizes,)));
        let is_external = external.is_some_and(|files| self.external_files(&files));
        if let Some(Layout::Virtual(id)) = layout.as_ref().filter(|_| self.failure.is_none()) {
            self.mappings(*id);
        }
        if self.is_checking()
            && self.errors == errors
            && !self.is_extension_cut
            && self.spend(shared_len.saturating_mul(16), address).is_some()
        {
            let opened = Header::open(self.scope()).and_then(|it| Dataset::open(&it, &Access::default()));
            // Storage that is out of bounds gets its own code below.
            let is_outside = matches!(layout, Some(Layout::Contiguous { address, len })
                if !address.is_none() && self.store.check_range(address, len.unwrap_or(1)).is_err());
            if let (Err(error), false) = (opened, is_outside) {
                self.note_error(Code::BadObject, address, &error);
            }
        }
        self.map.is_complete &= layout.is_some();
        let pointing = ty.as_deref().filter(|ty| ty.has_addresses());
        if let (Some(ty), Some(FillValue::Set(element))) = (pointing, &fill) {
            // libhdf5 copies a fill value's heap IDs bit for bit, also to other files.
            self.elements(ty, element, address, Code::DanglingReference);
        }
        let needed = ty.as_ref().zip(space.as_ref()).and_then(|(ty, space)| space.byte_len(ty.size).ok());
        match layout? {
            Layout::Compact(data) => {
                let len = data.len().min(needed? as usize);
                self.elements(pointing?, &data[..len], address, Code::BadHeapObject);
            }
            Layout::Contiguous { address, len } if !is_external => {
                let len = len.or(needed)?;
                self.claim(Kind::Contiguous, address.get()?, len)?;
                self.stored_elements(pointing?, address, len.min(needed?));
            }
            Layout::Chunked(chunking) if stages.is_some() || !messages.has(MessageType::PIPELINE) => {
                self.chunked(chunking, &space?, pointing, &stages.unwrap_or_default());
            }
            _ => {}
        }
        Some(())
    }

    fn stored_elements(&mut self, ty: &Type, address: Address, len: u64) -> Option<()> {
        let step = (PIECE_LEN / ty.size as u64).max(1) * ty.size as u64;
        for start in (0..len).step_by(step as usize) {
            let piece_len = step.min(len - start);
            self.spend(piece_len, address)?;
            let piece = self.read(address.plus(start), piece_len)?;
            self.elements(ty, &piece, address, Code::BadHeapObject);
        }
        Some(())
    }

    /// Returns whether there are any.
    fn external_files(&mut self, files: &ExternalFiles) -> bool {
        if let Some(mut names) = self.local_heap(files.heap) {
            for slot in &files.slots {
                self.own_string(&mut names, slot.name.0, self.owner);
            }
            self.check_spans(names.spans, files.heap);
        }
        !files.slots.is_empty()
    }

    fn mappings(&mut self, id: HeapId) -> Option<()> {
        id.collection.get()?;
        let (address, len) = self.global_object(id, self.owner, Code::BadHeapObject)?;
        self.spend(len.saturating_mul(16), address)?;
        let mut image = self.read(address, len)?;
        let checksum = self.verify(Seal::Last, &mut image, address, "the mappings");
        self.map.inner_checksums.extend(checksum);
        if self.is_checking() {
            let decoded = mapping::decode(image, self.sizes);
            let mappings = self.expect(decoded, Code::BadStructure, address, "the mappings")?;
            self.spend(mappings.iter().map(|it| (it.file.len() + it.dataset.len()) as u64).sum(), address)?;
        }
        Some(())
    }
}
