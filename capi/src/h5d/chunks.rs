//! A dataset's chunks as they are stored.

use h5glass::dataset::{ChunkIndex, ChunkInfo, Layout};

use super::get;
use crate::c::{Numbered, Opaque, numbered};
use crate::error::called;
use crate::prelude::*;
use crate::{h5p, h5s};

numbered!(ChunkIndex, "kind of index" {
    0 => ChunkIndex::BTree1, 1 => ChunkIndex::Single, 2 => ChunkIndex::Implicit, 3 => ChunkIndex::FixedArray,
    4 => ChunkIndex::ExtensibleArray, 5 => ChunkIndex::BTree2,
});

/// `H5D_chunk_iter_op_t`: the offset, filter mask, address and size.
type Visit = Option<unsafe extern "C" fn(*const u64, c_uint, u64, u64, Opaque) -> c_int>;

fn check_list(list: Id) -> Result<()> {
    h5p::check(list, h5p::H5P_CLS_DATASET_XFER_ID_g).map(drop)
}

/// As in libhdf5, its selection narrows nothing.
fn check_space(space: Id) -> Result<()> {
    if space == Id::DEFAULT { Ok(()) } else { h5s::get(space).map(drop) }
}

fn not_stored(offset: &[u64]) -> crate::error::Failure {
    failure!(Dataset, CantGet, "the chunk at {offset:?} is not stored")
}

fn describe(chunk: Option<&ChunkInfo>, mask: Out<c_uint>, address: Out<u64>, size: Out<u64>) {
    mask.set(chunk.map_or(0, |chunk| chunk.filter_mask));
    address.set(chunk.map_or(u64::MAX, |chunk| chunk.addr));
    size.set(chunk.map_or(0, |chunk| chunk.size));
}

#[api(Dataset, CantGet)]
fn H5Dget_chunk_index_type(id: Id, kind: Out<c_int>) -> Result<()> {
    kind.give(get(id)?.chunk_index()?.to_c())
}

#[api(Dataset, CantGet)]
fn H5Dget_num_chunks(id: Id, space: Id, count: Out<u64>) -> Result<()> {
    check_space(space)?;
    count.give(get(id)?.stored_chunk_count()? as u64)
}

#[api(Dataset, CantGet)]
fn H5Dget_chunk_info(
    id: Id,
    space: Id,
    index: usize,
    offset: ArrayOut<u64>,
    mask: Out<c_uint>,
    address: Out<u64>,
    size: Out<u64>,
) -> Result<()> {
    check_space(space)?;
    let dataset = get(id)?;
    let chunk = dataset.nth_stored_chunk(index)?;
    if chunk.is_none() && dataset.stored_chunk_count()? > 0 {
        return Err(failure!(Dataset, BadRange, "there is no chunk number {index}").alone());
    }
    describe(chunk.as_ref(), mask, address, size);
    chunk.into_iter().for_each(|chunk| offset.set(chunk.offset.len(), chunk.offset));
    Ok(())
}

/// The offset may be that of any element of the chunk.
#[api(Dataset, CantGet)]
fn H5Dget_chunk_info_by_coord(
    id: Id,
    offset: Array<u64>,
    mask: Out<c_uint>,
    address: Out<u64>,
    size: Out<u64>,
) -> Result<()> {
    let dataset = get(id)?;
    let (shape, sides) = (dataset.shape(), dataset.chunk().unwrap_or_default());
    let first = offset.get(shape.len(), "offset")?.iter().zip(sides).map(|(at, side)| at - at % side as u64);
    let first = Vec::from_iter(first);
    let is_outside = first.iter().zip(shape).any(|(&at, dim)| at >= dim as u64);
    describe(if is_outside { None } else { dataset.stored_chunk_at(&first)? }.as_ref(), mask, address, size);
    Ok(())
}

#[api(Dataset, CantGet)]
fn H5Dget_chunk_storage_size(id: Id, offset: Array<u64>, size: Out<u64>) -> Result<()> {
    let dataset = get(id)?;
    let offset = offset.get(dataset.ndim(), "offset")?;
    size.give(match dataset.stored_chunk_at(offset)? {
        Some(chunk) => chunk.size,
        None if dataset.stored_chunk_count()? == 0 => 0,
        None => return Err(not_stored(offset)),
    })
}

#[api(Dataset, BadIter)]
fn H5Dchunk_iter(id: Id, list: Id, visit: Visit, context: Opaque) -> Result<c_int> {
    let visit = visit.ok_or_else(|| bad_value!("the callback is null"))?;
    check_list(list)?;
    let mut status = 0;
    get(id)?.chunks_visit(|chunk| {
        // SAFETY: the program has given the function for this.
        status = unsafe { visit(chunk.offset.as_ptr(), chunk.filter_mask, chunk.addr, chunk.size, context) };
        (status != 0).into()
    })?;
    called(status)
}

#[api(Dataset, WriteError)]
fn H5Dwrite_chunk(
    id: Id,
    list: Id,
    mask: u32,
    offset: Array<u64>,
    size: usize,
    bytes: Array<u8>,
) -> Result<()> {
    let dataset = get(id)?;
    check_list(list)?;
    Ok(dataset.write_chunk(offset.get(dataset.ndim(), "offset")?, bytes.get(size, "buffer")?, mask)?)
}

/// Gives only the size if the buffer is null or too small.
#[api(Dataset, ReadError)]
fn H5Dread_chunk2(
    id: Id,
    list: Id,
    offset: Array<u64>,
    mask: Out<u32>,
    buffer: ArrayOut<u8>,
    room: Option<&mut usize>,
) -> Result<()> {
    let (dataset, room) = (get(id)?, room.ok_or_else(|| bad_value!("the pointer to the size is null"))?);
    check_list(list)?;
    let offset = offset.get(dataset.ndim(), "offset")?;
    if !buffer.is_wanted() {
        let chunk = dataset.stored_chunk_at(offset)?.ok_or_else(|| not_stored(offset))?;
        *room = chunk.size as usize;
        return mask.give(chunk.filter_mask);
    }
    let (bytes, skipped) = dataset.read_chunk(offset)?.ok_or_else(|| not_stored(offset))?;
    if std::mem::replace(room, bytes.len()) >= bytes.len() {
        buffer.set(bytes.len(), bytes);
    }
    mask.give(skipped)
}

#[api(Dataset, ReadError)]
fn H5Dread_chunk1(id: Id, list: Id, offset: Array<u64>, mask: Out<u32>, buffer: ArrayOut<u8>) -> Result<()> {
    if !buffer.is_wanted() {
        return Err(bad_value!("the buffer is null"));
    }
    let mut room = usize::MAX;
    H5Dread_chunk2(id, list, offset, mask, buffer, Some(&mut room))
}

/// The name that 1.14 has for it.
#[api(Dataset, ReadError)]
fn H5Dread_chunk(id: Id, list: Id, offset: Array<u64>, mask: Out<u32>, buffer: ArrayOut<u8>) -> Result<()> {
    H5Dread_chunk1(id, list, offset, mask, buffer)
}

/// Prints where the elements are, for `h5ls --address`.
#[api(Dataset, CantGet)]
fn H5Ddebug(id: Id) -> Result<()> {
    let (dataset, mut text) = (get(id)?, String::new());
    if dataset.layout() == Layout::Contiguous {
        text += &format!("    Address:   {}\n", dataset.offset().unwrap_or(u64::MAX));
    } else if dataset.layout() == Layout::Chunked {
        text += "           Flags    Bytes     Address Offset\n";
        for ChunkInfo { offset, filter_mask, addr, size, .. } in dataset.stored_chunks()? {
            text += &format!("      {filter_mask:#010x} {size:8} {addr:11} {offset:?}\n");
        }
    }
    // SAFETY: the format takes a length and so many characters. C's stream keeps the order of the program's output.
    unsafe { libc::printf(c"%.*s".as_ptr(), text.len() as c_int, text.as_ptr()) };
    Ok(())
}
