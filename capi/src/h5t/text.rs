//! The properties of strings, and the tags of opaque types.

use std::ffi::c_char;

use h5glass::datatype::definition::{Charset, Class, Padding, Text as Characters};

use super::atomic::{innermost, lacks, set};
use super::inspect;
use crate::c::{Numbered, allocated_text, numbered};
use crate::prelude::*;

/// `H5T_OPAQUE_TAG_MAX`, which counts the NUL.
const TAG_ROOM: usize = 256;

numbered!(Charset, "character set" { 0 => Charset::Ascii, 1 => Charset::Utf8, });
numbered!(Padding, "padding of strings" { 0 => Padding::NulTerminated, 1 => Padding::Nul, 2 => Padding::Space, });

fn text(id: Id) -> Result<Characters> {
    inspect(id, |ty| match innermost(ty).class {
        Class::String(text) | Class::VarString(text) => Ok(text),
        _ => Err(lacks(ty, "text")),
    })
}

fn set_text(id: Id, change: impl FnOnce(&mut Characters)) -> Result<()> {
    set(id, |ty| {
        let (Class::String(text) | Class::VarString(text)) = &mut ty.class else {
            return Err(lacks(ty, "text"));
        };
        change(text);
        Ok(())
    })
}

#[api(Datatype, CantGet)]
fn H5Tget_cset(id: Id) -> Result<c_int> {
    Ok(text(id)?.charset.to_c())
}

#[api(Datatype, CantSet)]
fn H5Tset_cset(id: Id, charset: c_int) -> Result<()> {
    Charset::from_c(charset).and_then(|charset| set_text(id, |text| text.charset = charset))
}

#[api(Datatype, CantGet)]
fn H5Tget_strpad(id: Id) -> Result<c_int> {
    Ok(text(id)?.padding.to_c())
}

#[api(Datatype, CantSet)]
fn H5Tset_strpad(id: Id, padding: c_int) -> Result<()> {
    Padding::from_c(padding).and_then(|padding| set_text(id, |text| text.padding = padding))
}

#[api(Datatype, CantGet)]
fn H5Tis_variable_str(id: Id) -> Result<bool> {
    inspect(id, |ty| Ok(matches!(ty.class, Class::VarString(_))))
}

#[api(Datatype, CantGet)]
fn H5Tget_tag(id: Id) -> Result<*mut c_char> {
    inspect(id, |ty| match &innermost(ty).class {
        Class::Opaque { tag } => allocated_text(tag),
        _ => Err(lacks(ty, "tag")),
    })
}

#[api(Datatype, CantSet)]
fn H5Tset_tag(id: Id, new: Text) -> Result<()> {
    let new = new.bytes("tag")?;
    set(id, |ty| {
        let Class::Opaque { tag } = &mut ty.class else { return Err(lacks(ty, "tag")) };
        (new.len() < TAG_ROOM).then(|| *tag = new.into()).ok_or_else(|| bad_value!("the tag is too long"))
    })
}
