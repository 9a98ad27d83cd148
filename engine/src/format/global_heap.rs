//! A global heap collection.

use std::ops::Range;

use super::{Decoder, Seal, Sizes, Structure};
use crate::Result;

pub(crate) const MIN_COLLECTION_LEN: usize = 4096;

#[derive(Clone, Debug)]
pub(crate) struct Collection {
    len: usize,
    /// The length of the collection's header and of each object's, which are the same.
    header_len: usize,
    /// Holds the objects' bytes, and may hold those of removed ones.
    bytes: Vec<u8>,
    /// By index. Index 0 stands for the free space.
    objects: Vec<Option<Object>>,
    count: usize,
    used: usize,
}

#[derive(Clone, Debug)]
struct Object {
    bytes: Range<usize>,
    links: u16,
}

fn header_len(sizes: Sizes) -> usize {
    (8 + sizes.length()).next_multiple_of(8)
}

impl Collection {
    pub fn new(len: usize, sizes: Sizes) -> Self {
        let header_len = header_len(sizes);
        Self { len, header_len, bytes: Vec::new(), objects: vec![None], count: 0, used: header_len }
    }

    /// The least length of a collection that holds an object of `len` bytes.
    pub fn len_for(len: usize, sizes: Sizes) -> usize {
        2 * header_len(sizes) + len.next_multiple_of(8)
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

    #[inline]
    pub fn object(&self, index: u32) -> Option<&[u8]> {
        Some(&self.bytes[self.objects.get(index as usize)?.as_ref()?.bytes.clone()])
    }

    /// The index of each object, and where its bytes are in the image that was decoded.
    pub fn places(&self) -> impl Iterator<Item = (u16, Range<usize>)> {
        let objects = self.objects.iter().enumerate();
        objects.filter_map(|(index, object)| Some((index as u16, object.as_ref()?.bytes.clone())))
    }

    /// Adds an object for which there is [`room`](Self::room), and returns its index.
    #[inline]
    pub fn insert(&mut self, bytes: &[u8]) -> u32 {
        if self.bytes.len() > 2 * self.len {
            self.drop_removed_bytes();
        } else if self.bytes.is_empty() {
            self.bytes.reserve(self.len);
        }
        let object = Some(Object { bytes: self.bytes.len()..self.bytes.len() + bytes.len(), links: 0 });
        self.bytes.extend_from_slice(bytes);
        self.used += self.header_len + bytes.len().next_multiple_of(8);
        self.count += 1;
        // Searching for a vacant index is slow, so it waits until most are vacant.
        let crowded = self.objects.len() > (4 * self.count).min(u16::MAX.into());
        let vacant = crowded.then(|| (1..self.objects.len()).find(|&index| self.objects[index].is_none()));
        match vacant.flatten() {
            Some(index) => {
                self.objects[index] = object;
                index as u32
            }
            None => {
                self.objects.push(object);
                self.objects.len() as u32 - 1
            }
        }
    }

    pub fn remove(&mut self, index: u32) {
        if let Some(object) = self.objects.get_mut(index as usize).and_then(Option::take) {
            self.used = self.used.saturating_sub(self.header_len + object.bytes.len().next_multiple_of(8));
            self.count -= 1;
        }
    }

    #[cold]
    fn drop_removed_bytes(&mut self) {
        let old = std::mem::take(&mut self.bytes);
        for object in self.objects.iter_mut().flatten() {
            let start = self.bytes.len();
            self.bytes.extend_from_slice(&old[object.bytes.clone()]);
            object.bytes = start..self.bytes.len();
        }
    }
}

impl Structure for Collection {
    type Args = ();
    const GUESSES_LEN: bool = true;

    fn first_len((): (), _: Sizes) -> u64 {
        MIN_COLLECTION_LEN as u64
    }

    fn full_len(first: &[u8], (): (), sizes: Sizes) -> Result<u64> {
        let mut fields = Decoder::new(first);
        fields.signature(b"GCOL")?;
        fields.version(1..=1)?;
        fields.take(3)?;
        fields.length(sizes)
    }

    fn seal(_: &[u8], (): (), _: Sizes) -> Seal {
        Seal::None
    }

    fn decode(image: Vec<u8>, (): (), sizes: Sizes) -> Result<Self> {
        let mut heap = Self::new(image.len(), sizes);
        let mut at = heap.header_len;
        while let Some(header) = image.get(at..at + heap.header_len) {
            let mut fields = Decoder::new(header);
            let (index, links, _) = (usize::from(fields.u16()?), fields.u16()?, fields.u32()?);
            let len = fields.length(sizes)?;
            // Only the free space counts its own header.
            let start = if index == 0 { at } else { at + heap.header_len };
            if len > (image.len() - start) as u64 {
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
            at = start + len.next_multiple_of(8);
            if heap.objects.len() <= index {
                heap.objects.resize(index + 1, None);
            }
            heap.remove(index as u32);
            heap.objects[index] = Some(Object { bytes: start..start + len, links });
            heap.count += 1;
            heap.used += heap.header_len + len.next_multiple_of(8);
        }
        if heap.used > heap.len {
            return Err(corrupt!("its objects take more than its {} bytes", heap.len));
        }
        Ok(Self { bytes: image, ..heap })
    }

    fn image_len(&self, _: Sizes) -> usize {
        self.len
    }

    fn encode(&self, _: Sizes, out: &mut Vec<u8>) -> Seal {
        let start = out.len();
        out.resize(start + self.len, 0);
        let image = &mut out[start..];
        let put_header = |image: &mut [u8], at: usize, head: u64, len: usize| {
            // A narrower length is followed by zeros.
            image[at..at + 16].copy_from_slice([head, len as u64].map(u64::to_le_bytes).as_flattened());
        };
        put_header(image, 0, u64::from_le_bytes(*b"GCOL\x01\0\0\0"), self.len);
        let mut at = self.header_len;
        for (index, object) in self.objects.iter().enumerate() {
            let Some(Object { bytes, links }) = object else { continue };
            put_header(image, at, index as u64 | u64::from(*links) << 16, bytes.len());
            at += self.header_len;
            image[at..at + bytes.len()].copy_from_slice(&self.bytes[bytes.clone()]);
            at += bytes.len().next_multiple_of(8);
        }
        if self.len - at >= self.header_len {
            put_header(image, at, 0, self.len - at);
        }
        Seal::None
    }
}
