//! Fractal heaps.

use std::ops::Range;

use super::Survey;
use super::order::Ascending;
use crate::format::fractal_heap::FractalHeapHeader;
use crate::format::pipeline;
use crate::format::{Address, Block, BlockShape};
use crate::heap::{FractalHeap, HeapBlock};
use crate::inspect::{Code, Kind};

/// A heap whose structures have been visited, and whose objects are being read.
pub(super) struct Heap<'a> {
    pub inner: FractalHeap<'a>,
    pub spans: Spans,
    /// How many objects an index lists.
    pub listed: u64,
    /// Whether all its blocks could be read. If not, objects are missing for a reason that is known.
    is_whole: bool,
}

/// Ranges of one heap's offsets, each with whether it is free.
#[derive(Default)]
pub(super) struct Spans(Vec<(u64, u64, bool)>);

impl Spans {
    pub fn add(&mut self, range: Range<u64>, is_free: bool) {
        self.0.push((range.start, range.end, is_free));
    }
}

impl Heap<'_> {
    /// Notes that an index lists the object `id`.
    pub fn list(&mut self, id: &[u8]) {
        self.listed += 1;
        if let Some((offset, len)) = self.inner.managed_span(id) {
            self.spans.add(offset..offset.saturating_add(len), false);
        }
    }
}

impl<'a> Survey<'a> {
    /// `id_len` is the room that the heap's index has for an ID.
    pub(super) fn fractal_heap(&mut self, address: Address, id_len: usize) -> Option<Heap<'a>> {
        let kind = Kind::FractalHeapHeader;
        let header = self.load::<FractalHeapHeader>(kind, address, ())?;
        let inner =
            self.expect(FractalHeap::open(self.scope(), address), Code::BadStructure, address, kind)?;
        let mut heap = Heap { inner, spans: Spans::default(), listed: 0, is_whole: true };
        let walked = heap.inner.walk_admitted(&mut |block| {
            let is_sound = self.heap_block(&heap.inner, &block).is_some();
            heap.is_whole &= is_sound;
            is_sound
        });
        self.expect(walked, Code::BadStructure, address, kind);
        let sections =
            header.free_space.get().and_then(|manager| self.free_space(manager)).unwrap_or_default();
        // The other classes stand for blocks that do not exist.
        for section in sections.into_iter().filter(|section| section.class == 0) {
            heap.spans.add(section.start..section.start.saturating_add(section.len), true);
        }
        if let Some(tree) = header.huge_tree.get() {
            let mut order = Ascending::new(false);
            self.btree2(tree, heap.inner.record_form(), &mut |survey, node, record| {
                if !order.item(heap.inner.record_key(record)) {
                    survey.note(Code::KeyOrder, node, "the records of huge objects are out of order");
                }
                if let Ok(place) = heap.inner.decode_place(record) {
                    survey.claim(Kind::FractalHeapHuge, place.address, place.stored_len);
                }
            });
        }
        if heap.inner.id_len() > id_len {
            return self.give_up(Code::BadStructure, address, "the heap's IDs do not fit its index");
        }
        if let Some(stages) = header.filtered.and_then(|it| pipeline::decode(&it.pipeline).ok())
            && let Some(stage) = stages.iter().find(|it| !it.optional && !self.has_filter(it))
        {
            return self.give_up(
                Code::UnknownFilter,
                address,
                format_args!("filter {} is not available", stage.id),
            );
        }
        Some(heap)
    }

    fn heap_block(&mut self, heap: &FractalHeap, block: &HeapBlock) -> Option<()> {
        let kind = if block.is_direct { Kind::FractalHeapDirect } else { Kind::FractalHeapIndirect };
        if let BlockShape { signature: None, len, .. } = block.shape {
            // Filtered. Reading its objects decodes it.
            self.first_visit(kind, block.address)?;
            return self.claim(kind, block.address, len as u64);
        }
        let bytes = self.load::<Block>(kind, block.address, block.shape)?.bytes;
        if !bytes[5..].starts_with(&heap.prefix_fields(block.offset)) {
            let details = format_args!(
                "the {kind} does not say that it is at offset {} of the heap at {}",
                block.offset, heap.address
            );
            self.note(Code::WrongPointer, block.address, details);
        }
        Some(())
    }

    /// The object `id`, which a record in the node at `at` names.
    pub(super) fn heap_object(&mut self, heap: &mut Heap, id: &[u8; 8], at: Address) -> Option<Vec<u8>> {
        let id = &id[..heap.inner.id_len()];
        let object = match heap.inner.read_cost(id) {
            Ok(cost) => self.spend(cost, at).map(|()| heap.inner.read(id).map(Vec::from))?,
            Err(error) => Err(error),
        };
        if !heap.is_whole {
            return object.ok();
        }
        self.expect(object, Code::BadHeapObject, at, "a record's object")
    }

    /// Checks a heap against all that its index lists.
    pub(super) fn check_heap(&mut self, heap: &mut Heap) {
        let (header, address) = (heap.inner.header(), heap.inner.address);
        let counts = [header.managed_count, header.huge_count, header.tiny_count];
        let stored = counts.iter().fold(0u64, |sum, count| sum.saturating_add(count.0));
        if stored != heap.listed {
            let details =
                format_args!("the heap counts {stored} objects, and its index lists {}", heap.listed);
            self.note(Code::StaleStatistic, address, details);
        }
        self.check_spans(std::mem::take(&mut heap.spans), address);
    }

    /// Checks that no two ranges of the heap at `heap` share bytes.
    pub(super) fn check_spans(&mut self, Spans(mut spans): Spans, heap: Address) {
        spans.sort_unstable();
        let (mut reached, mut was_free) = (0, false);
        for (start, end, is_free) in spans.into_iter().filter(|(start, end, _)| start < end) {
            if start < reached {
                let (code, what) = match is_free || was_free {
                    true => (Code::FreeSpaceInUse, "is listed as free, and is in use or listed again"),
                    false => (Code::Overlap, "belongs to two objects"),
                };
                self.note(code, heap, format_args!("offset {start} of the heap {what}"));
            }
            (reached, was_free) = (reached, was_free).max((end, is_free));
        }
    }
}
