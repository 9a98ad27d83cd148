//! A global heap collection. Specification: III.E.

use std::num::NonZeroUsize;
use std::ops::Range;

use super::{Decoder, Encoder, Seal, Sizes, Structure};
use crate::Result;

pub(crate) const MIN_COLLECTION_LEN: usize = 4096;

#[derive(Clone, Debug, Default)]
pub(crate) struct Collection {
    len: usize,
    /// The length of the collection's header and of each object's, which are the same.
    header_len: usize,
    /// The bits of a header's second word that are a length.
    len_mask: u64,
    /// The image up to the end of the last object. Removed objects leave holes.
    bytes: Vec<u8>,
    /// Where each object's header is, by index. Index 0 stands for the free space.
    objects: Vec<Option<NonZeroUsize>>,
    count: usize,
    /// The length that `bytes` has without its holes.
    used: usize,
}

fn header_len(sizes: Sizes) -> usize {
    (8 + sizes.length()).next_multiple_of(8)
}

/// A narrower length is followed by zeros.
#[inline]
fn put_header(head: u64, len: usize, header_len: usize, out: &mut Vec<u8>) {
    out.u64(head).u64(len as u64).zeros(header_len - 16);
}

impl Collection {
    pub fn new(len: usize, sizes: Sizes) -> Self {
        let mut collection = Self::without_bytes(len, sizes);
        collection.bytes.reserve_exact(len + 8);
        collection.append_header(u64::from_le_bytes(*b"GCOL\x01\0\0\0"), len);
        collection
    }

    fn without_bytes(len: usize, sizes: Sizes) -> Self {
        let (header_len, len_mask) = (header_len(sizes), u64::MAX >> (64 - 8 * sizes.length().min(8)));
        Self { len, header_len, len_mask, bytes: Vec::new(), objects: vec![None], count: 0, used: header_len }
    }

    #[inline]
    fn append_header(&mut self, head: u64, len: usize) {
        put_header(head, len, self.header_len, &mut self.bytes);
    }

    /// The least length from `least` on that objects of `len` bytes fill exactly.
    pub fn len_filled_by(len: usize, least: usize, sizes: Sizes) -> usize {
        let header = header_len(sizes);
        header + least.saturating_sub(header).max(1).next_multiple_of(header + len.next_multiple_of(8))
    }

    pub fn is_empty(&self) -> bool {
        self.count == 0
    }

    /// The length of the longest object that still fits, if any does.
    #[inline]
    pub fn room(&self) -> Option<usize> {
        let room = self.len.checked_sub(self.used + self.header_len)?;
        (self.count < usize::from(u16::MAX)).then_some(room / 8 * 8)
    }

    /// Where the bytes are of the object whose header is at `at`.
    #[inline]
    fn range(&self, at: NonZeroUsize) -> Range<usize> {
        let len = super::uint(&self.bytes[at.get() + 8..][..8]) & self.len_mask;
        at.get() + self.header_len..at.get() + self.header_len + len as usize
    }

    #[inline]
    pub fn object(&self, index: u32) -> Option<&[u8]> {
        Some(&self.bytes[self.range((*self.objects.get(index as usize)?)?)])
    }

    #[inline]
    pub fn has(&self, index: u32) -> bool {
        self.objects.get(index as usize).is_some_and(Option::is_some)
    }

    /// The index of each object, and where its bytes are in the image that was decoded.
    pub fn places(&self) -> impl Iterator<Item = (u16, Range<usize>)> {
        self.objects.iter().enumerate().filter_map(|(index, at)| Some((index as u16, self.range((*at)?))))
    }

    /// Adds an object for which there is [`room`](Self::room), and returns its index.
    #[inline]
    pub fn insert(&mut self, object: &[u8]) -> u32 {
        if self.bytes.len() > 2 * self.len {
            self.close_holes();
        }
        let (at, end) = (NonZeroUsize::new(self.bytes.len()), self.objects.len());
        // Searching for a vacant index is slow, so it waits until most are vacant.
        let crowded = end > (4 * (self.count + 1)).min(u16::MAX.into());
        let index =
            crowded.then(|| (1..end).find(|&index| self.objects[index].is_none())).flatten().unwrap_or(end);
        match self.objects.get_mut(index) {
            Some(vacant) => *vacant = at,
            None => self.objects.push(at),
        }
        let len = self.header_len + object.len().next_multiple_of(8);
        let end = self.bytes.len() + len;
        self.append_header(index as u64, object.len());
        // Padding by a whole word that is then cut off takes no call.
        self.bytes.bytes(object).u64(0).truncate(end);
        (self.used, self.count) = (self.used + len, self.count + 1);
        index as u32
    }

    #[inline]
    pub fn remove(&mut self, index: u32) {
        if let Some(at) = self.objects.get_mut(index as usize).and_then(Option::take) {
            self.used -= self.header_len + self.range(at).len().next_multiple_of(8);
            self.count -= 1;
        }
    }

    /// Ends a series of changes, so that the next index is the same whether or not the collection is read again.
    /// Until then no freed index comes back at once, which a second element with the same ID would free again.
    pub fn settle(&mut self) {
        while self.objects.len() > 1 && self.objects.pop_if(|last| last.is_none()).is_some() {}
    }

    /// Appends the header and the objects, and returns where each of those now is.
    fn pack(&self, out: &mut Vec<u8>) -> Vec<Option<NonZeroUsize>> {
        let start = out.len();
        out.bytes(&self.bytes[..self.header_len]);
        let mut put = |at: NonZeroUsize| {
            let (new, range) = (out.len() - start, self.range(at));
            out.bytes(&self.bytes[at.get()..range.end]).zeros(range.len().next_multiple_of(8) - range.len());
            NonZeroUsize::new(new)
        };
        self.objects.iter().map(|&at| put(at?)).collect()
    }

    #[cold]
    fn close_holes(&mut self) {
        let mut bytes = Vec::with_capacity(self.used);
        self.objects = self.pack(&mut bytes);
        self.bytes = bytes;
    }
}

impl Structure for Collection {
    /// How long it is likely to be, or 0.
    type Args = usize;
    const GUESSES_LEN: bool = true;

    fn first_len(likely: usize, _: Sizes) -> u64 {
        likely.max(MIN_COLLECTION_LEN) as u64
    }

    fn full_len(first: &[u8], _: usize, sizes: Sizes) -> Result<u64> {
        let mut fields = Decoder::new(first);
        fields.signature(b"GCOL")?;
        fields.version(1..=1)?;
        fields.take(3)?;
        fields.length(sizes)
    }

    fn seal(_: &[u8], _: usize, _: Sizes) -> Seal {
        Seal::None
    }

    fn decode(mut image: Vec<u8>, _: usize, sizes: Sizes) -> Result<Self> {
        image.shrink_to(image.len() + image.len() / 4);
        let mut heap = Self { len: image.len(), bytes: image, ..Self::without_bytes(0, sizes) };
        let (mut at, mut end) = (heap.header_len, heap.header_len);
        while let Some(header) = heap.bytes.get(at..at + heap.header_len) {
            let mut fields = Decoder::new(header);
            let (index, len) = (usize::from(fields.u64()? as u16), fields.length(sizes)?);
            // Only the free space counts its own header.
            let start = if index == 0 { at } else { at + heap.header_len };
            if len > (heap.len - start) as u64 {
                return Err(corrupt!("object {index} of {len} bytes runs past the collection's end"));
            }
            let len = len as usize;
            if index == 0 {
                if len < heap.header_len {
                    break;
                }
                at += len;
                continue;
            }
            if index == heap.objects.len() {
                heap.objects.push(NonZeroUsize::new(at));
            } else {
                heap.remove(index as u32);
                heap.objects.resize(heap.objects.len().max(index + 1), None);
                heap.objects[index] = NonZeroUsize::new(at);
            }
            end = start + len.next_multiple_of(8);
            (heap.count, heap.used, at) = (heap.count + 1, heap.used + end - at, end);
        }
        if heap.used > heap.len {
            return Err(corrupt!("its objects take more than its {} bytes", heap.len));
        }
        heap.bytes.resize(end, 0);
        Ok(heap)
    }

    fn image_len(&self, _: Sizes) -> usize {
        self.len
    }

    fn encode(&self, _: Sizes, out: &mut Vec<u8>) -> Seal {
        if self.bytes.len() == self.used {
            out.bytes(&self.bytes);
        } else {
            self.pack(out);
        }
        if self.len - self.used >= self.header_len {
            put_header(0, self.len - self.used, self.header_len, out);
        }
        Seal::None
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use proptest::prelude::*;

    use super::*;

    #[test]
    fn freeing_one_id_twice_spares_the_object_that_came_between() {
        let mut collection = Collection::new(400, Sizes::WIDE);
        let [_, shared] = [b"a", b"b"].map(|object| collection.insert(object));
        collection.remove(shared);
        let new = collection.insert(b"c");
        collection.remove(shared);
        assert_eq!(collection.object(new), Some(&b"c"[..]));
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(1), ..Default::default() })]

        /// The ranks of a parallel file read a collection again at different times.
        #[test]
        fn reading_it_again_changes_no_object_and_no_later_index(
            length in prop::sample::select(vec![2, 4, 8, 16]),
            steps in prop::collection::vec((0..3, 0..12u32, prop::collection::vec(any::<u8>(), 0..40)), 0..100),
        ) {
            let sizes = Sizes { offset: 8, length };
            let (mut kept, mut reread, mut model) = (Collection::new(400, sizes), Collection::new(400, sizes), BTreeMap::new());
            for (action, index, object) in steps {
                if action == 0 && kept.room().is_some_and(|room| room >= object.len()) {
                    let index = kept.insert(&object);
                    prop_assert_eq!(reread.insert(&object), index);
                    prop_assert_eq!(model.insert(index, object), None);
                } else {
                    kept.remove(index);
                    reread.remove(index);
                    model.remove(&index);
                }
                kept.settle();
                let mut image = Vec::new();
                [&kept, &reread][action as usize % 2].write_image(sizes, &mut image);
                reread = Collection::decode(image, 0, sizes).unwrap();
                for index in 0..100 {
                    let expected = model.get(&index).map(Vec::as_slice);
                    prop_assert_eq!((kept.object(index), reread.object(index)), (expected, expected));
                }
            }
        }
    }
}
