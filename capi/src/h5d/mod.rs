//! `H5D`: datasets.

unsupported! {
    "it is not written yet":
    H5Dcreate2, H5Dcreate_async, H5Dcreate_anon, H5Dopen2, H5Dopen_async, H5Dget_space, H5Dget_space_async,
    H5Dget_space_status, H5Dget_type, H5Dget_create_plist, H5Dget_access_plist, H5Dget_storage_size -> u64,
    H5Dget_chunk_storage_size, H5Dget_num_chunks, H5Dget_chunk_info_by_coord, H5Dchunk_iter, H5Dget_chunk_info,
    H5Dget_offset, H5Dread, H5Dread_multi, H5Dread_async, H5Dread_multi_async, H5Dwrite, H5Dwrite_multi,
    H5Dwrite_async, H5Dwrite_multi_async, H5Dwrite_chunk, H5Dread_chunk2, H5Diterate, H5Dvlen_get_buf_size,
    H5Dfill, H5Dset_extent, H5Dset_extent_async, H5Dflush, H5Drefresh, H5Dscatter, H5Dgather, H5Dclose,
    H5Dclose_async, H5Ddebug, H5Dformat_convert, H5Dget_chunk_index_type, H5Dcreate1, H5Dopen1, H5Dextend,
    H5Dvlen_reclaim, H5Dread_chunk1,
}
