//! The lists for following links and for opening a dataset.

use std::path::Path;
use std::sync::Arc;

use h5glass::plist::DatasetAccess;
use h5glass::plist::dataset_access::{ChunkCache, VirtualView};

use super::{
    FileAccessValues, H5P_CLS_DATASET_ACCESS_ID_g, H5P_CLS_FILE_ACCESS_ID_g, List, change, read, replace,
};
use crate::c::{Numbered, Opaque, numbered};
use crate::prelude::*;

numbered!(VirtualView, "view" { 0 => VirtualView::FirstMissing, 1 => VirtualView::LastAvailable, });

/// `H5L_elink_traverse_t`: the parent's file and group, the child's file and object, its flags and its list.
pub(crate) type BeforeExternal =
    Option<unsafe extern "C" fn(Text, Text, Text, Text, *mut c_uint, Id, Opaque) -> c_int>;

/// `H5F_ACC_DEFAULT`: the flags of the file that has the link.
pub(crate) const INHERITED_FLAGS: c_uint = 0xffff;

section! {
    LinkAccess of H5P_CLS_LINK_ACCESS_ID_g => {
        most_links: usize = 16,
        prefix: String = String::new(),
        /// For the files that external links name.
        file_access: Option<Arc<FileAccessValues>> = None,
        file_flags: c_uint = INHERITED_FLAGS,
        before_external: BeforeExternal = None,
        context: Opaque = Opaque::NULL,
        reads_metadata_together: bool = false,
    }
}

accessors! { LinkAccess:
    H5Pset_nlinks H5Pget_nlinks(most_links: usize) if most_links > 0;
    H5Pset_elink_acc_flags H5Pget_elink_acc_flags(file_flags: c_uint)
        if [0, 1, 0x21, 0x40, INHERITED_FLAGS].contains(&file_flags);
    H5Pset_elink_cb H5Pget_elink_cb(before_external: BeforeExternal, context: Opaque)
        if before_external.is_some() || context.0.is_null();
}

text_accessors! { LinkAccess: H5Pset_elink_prefix H5Pget_elink_prefix(prefix); }

#[api(PropertyList, CantSet)]
fn H5Pset_elink_fapl(list: Id, file_access: Id) -> Result<()> {
    let values = (file_access != Id::DEFAULT).then(|| read(file_access)).transpose()?;
    replace(list, |access: &mut LinkAccess| {
        access.file_access = values;
        Ok(())
    })
}

#[api(PropertyList, CantGet)]
fn H5Pget_elink_fapl(list: Id) -> Result<Id> {
    let Some(values) = read::<LinkAccess>(list)?.file_access.clone() else { return Ok(Id::DEFAULT) };
    Ok(ids::register(List::of(H5P_CLS_FILE_ACCESS_ID_g)?.with(Arc::unwrap_or_clone(values))))
}

/// What stands for the file's setting in `H5Pset_chunk_cache`.
const FILES_CACHE: ChunkCache = ChunkCache { nslots: usize::MAX, nbytes: usize::MAX, w0: -1.0 };

/// `H5D_append_cb_t`.
pub(crate) type AfterAppend = Option<unsafe extern "C" fn(Id, *mut u64, Opaque) -> c_int>;

section! {
    DatasetAccessValues of H5P_CLS_DATASET_ACCESS_ID_g => {
        cache: ChunkCache = FILES_CACHE,
        external_prefix: String = String::new(),
        virtual_prefix: String = String::new(),
        view: c_int = 1,
        gap: u64 = 0,
        has_spatial_tree: bool = true,
        /// For `H5DOappend`, which gets them from the dataset's list.
        append_flush: (Vec<u64>, AfterAppend, Opaque) = (Vec::new(), None, Opaque::NULL),
    }
}

accessors! { DatasetAccessValues:
    H5Pset_virtual_view H5Pget_virtual_view(view: c_int) if (0..=1).contains(&view);
    H5Pset_virtual_printf_gap H5Pget_virtual_printf_gap(gap: u64) if gap != u64::MAX;
    H5Pset_virtual_spatial_tree H5Pget_virtual_spatial_tree(has_spatial_tree: bool);
}

text_accessors! { DatasetAccessValues:
    H5Pset_efile_prefix H5Pget_efile_prefix(external_prefix);
    H5Pset_virtual_prefix H5Pget_virtual_prefix(virtual_prefix);
}

/// `None` if the list changes nothing.
pub(crate) fn dataset_access(id: Id) -> Result<Option<DatasetAccess>> {
    let Some(list) = super::check(id, H5P_CLS_DATASET_ACCESS_ID_g)? else { return Ok(None) };
    let values = list.section::<DatasetAccessValues>();
    if *values == DatasetAccessValues::default() {
        return Ok(None);
    }
    let (mut builder, ChunkCache { nslots, nbytes, w0 }) = (DatasetAccess::build(), values.cache);
    builder
        .efile_prefix(&values.external_prefix)
        .virtual_prefix(&values.virtual_prefix)
        .chunk_cache(nslots, nbytes, w0);
    Ok(Some(
        builder
            .virtual_view(Numbered::from_c(values.view)?)
            .virtual_printf_gap(values.gap as usize)
            .finish()?,
    ))
}

/// `given` is what the dataset was opened with, of which the engine keeps only a part. `origin` is its file's folder.
pub(crate) fn of_dataset_access(
    list: &DatasetAccess,
    given: Option<&DatasetAccessValues>,
    origin: Option<&Path>,
) -> Result<Id> {
    let expanded = |prefix: String| match prefix.strip_prefix("${ORIGIN}").zip(origin.and_then(Path::to_str))
    {
        Some((rest, folder)) => format!("{folder}/{rest}"),
        None => prefix,
    };
    let values = DatasetAccessValues {
        cache: list.chunk_cache(),
        external_prefix: expanded(list.efile_prefix()),
        virtual_prefix: expanded(list.virtual_prefix()),
        view: list.virtual_view().to_c(),
        gap: list.virtual_printf_gap() as u64,
        ..given.cloned().unwrap_or_default()
    };
    Ok(ids::register(List::of(H5P_CLS_DATASET_ACCESS_ID_g)?.with(values)))
}

#[api(PropertyList, CantSet)]
fn H5Pset_chunk_cache(list: Id, nslots: usize, nbytes: usize, w0: f64) -> Result<()> {
    if w0 > 1.0 || w0.is_nan() {
        return Err(bad_value!("the weight {w0} is above 1"));
    }
    change(list, |values: &mut DatasetAccessValues| {
        values.cache = ChunkCache { nslots, nbytes, w0: if w0 < 0.0 { FILES_CACHE.w0 } else { w0 } };
        Ok(())
    })
}

#[api(PropertyList, CantGet)]
fn H5Pget_chunk_cache(list: Id, slots: Out<usize>, bytes: Out<usize>, weight: Out<f64>) -> Result<()> {
    let (own, usual) = (read::<DatasetAccessValues>(list)?.cache, FileAccessValues::default().chunk_cache);
    slots.set(if own.nslots == FILES_CACHE.nslots { usual.nslots } else { own.nslots });
    bytes.set(if own.nbytes == FILES_CACHE.nbytes { usual.nbytes } else { own.nbytes });
    weight.set(if own.w0 < 0.0 { usual.w0 } else { own.w0 });
    Ok(())
}

#[api(PropertyList, CantSet)]
fn H5Pset_append_flush(
    list: Id,
    rank: c_uint,
    boundary: Array<u64>,
    callback: AfterAppend,
    context: Opaque,
) -> Result<()> {
    if !(1..=32).contains(&rank) || (callback.is_none() && !context.0.is_null()) {
        return Err(bad_value!("a boundary has 1 to 32 dimensions, and a context needs a callback"));
    }
    let boundary = boundary.get(rank as usize, "boundary")?.to_vec();
    change(list, |values: &mut DatasetAccessValues| {
        values.append_flush = (boundary, callback, context);
        Ok(())
    })
}

#[api(PropertyList, CantGet)]
fn H5Pget_append_flush(
    list: Id,
    room: c_uint,
    boundary: ArrayOut<u64>,
    callback: Out<AfterAppend>,
    context: Out<Opaque>,
) -> Result<()> {
    let found = &read::<DatasetAccessValues>(list)?.append_flush;
    boundary.set(room as usize, found.0.iter().copied().chain(std::iter::repeat(0)));
    callback.set(found.1);
    context.set(found.2);
    Ok(())
}
