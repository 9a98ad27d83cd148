//! The one way by which a public call reaches a file.

use crate::{Error, MajorErrorCode, MinorErrorCode, Result};

/// Runs the public call `name`, and names `subject` in front of any error.
#[inline]
pub(super) fn call<R>(
    name: &'static str,
    subject: impl FnOnce() -> String,
    body: impl FnOnce() -> Result<R>,
) -> Result<R> {
    body().map_err(|error| explain(error, name, subject()))
}

#[cold]
fn explain(error: Error, name: &'static str, subject: String) -> Error {
    match error {
        // hdf5-metno promises this message whole. It names the place in the type instead.
        Error::Internal(ref text) if text.starts_with("Cannot convert enum at ") => error,
        _ => error.within(subject).in_call(name, codes_of(name)),
    }
}

/// The codes that libhdf5 puts on top of the cause when this call fails.
fn codes_of(name: &str) -> Option<(MajorErrorCode, MinorErrorCode)> {
    use MajorErrorCode::{Attr, Dataset, Datatype, File, Link, ObjectHeader, Reference, SymbolTable};
    use MinorErrorCode as Minor;
    Some(match name {
        "open" | "recover" => (File, Minor::CantOpenFile),
        "flush" => (File, Minor::CantFlush),
        "close" => (File, Minor::CantCloseFile),
        "start_swmr" => (File, Minor::CantSet),
        "group" => (SymbolTable, Minor::CantOpenObj),
        "create_group" => (SymbolTable, Minor::CantCreate),
        "dataset" => (Dataset, Minor::CantOpenObj),
        "create_dataset" => (Dataset, Minor::CantCreate),
        "read" | "read_chunk" => (Dataset, Minor::ReadError),
        "write" | "write_chunk" | "append" => (Dataset, Minor::WriteError),
        "resize" => (Dataset, Minor::CantSet),
        "chunks" => (Dataset, Minor::BadIter),
        "committed_datatype" => (Datatype, Minor::CantOpenObj),
        "commit_datatype" => (Datatype, Minor::CantInit),
        "attr" | "attr_by_index" | "attr_info" => (Attr, Minor::CantOpenObj),
        "create_attr" => (Attr, Minor::CantCreate),
        "delete_attr" => (Attr, Minor::CantDelete),
        "create_link" | "link_hard" => (Link, Minor::CantCreate),
        "link" => (Link, Minor::CantGet),
        "links" => (Link, Minor::BadIter),
        "relink" => (Link, Minor::CantMove),
        "unlink" => (Link, Minor::CantDelete),
        "loc_info_by_name" | "loc_type_by_name" => (ObjectHeader, Minor::CantGet),
        "copy_to" => (ObjectHeader, Minor::CantCopy),
        "reference" => (Reference, Minor::CantGet),
        "dereference" => (Reference, Minor::CantOpenObj),
        _ => return None,
    })
}
