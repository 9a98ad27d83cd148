//! Error classes, and the major and minor messages that belong to them.

use std::ffi::c_char;

use super::codes;
use crate::c::allocated_text;
use crate::ids::Predefined;
use crate::prelude::*;

pub(super) struct Class {
    pub name: Vec<u8>,
    pub library: Vec<u8>,
    pub version: Vec<u8>,
}

impl Held for Class {
    fn what() -> &'static str {
        "an error class"
    }

    fn kind(&self) -> Kind {
        Kind::ERROR_CLASS
    }
}

pub(super) struct Message {
    pub class: Id,
    pub is_minor: bool,
    pub text: Vec<u8>,
}

impl Held for Message {
    fn what() -> &'static str {
        "an error message"
    }

    fn kind(&self) -> Kind {
        Kind::ERROR_MESSAGE
    }
}

predefined! {
    fn own_class, Kind::ERROR_CLASS;
    H5E_ERR_CLS_g = Class { name: "HDF5".into(), library: "h5glass".into(), version: env!("CARGO_PKG_VERSION").into() },
}

pub(crate) fn predefined() -> Predefined {
    [own_class(), codes::messages()].concat()
}

#[api(ErrorApi, CantRegister)]
fn H5Eregister_class(name: Text, library: Text, version: Text) -> Result<Id> {
    let (name, library) = (name.bytes("class name")?.into(), library.bytes("library name")?.into());
    Ok(ids::register(Class { name, library, version: version.bytes("version")?.into() }))
}

#[api(ErrorApi, CantDec)]
fn H5Eunregister_class(class: Id) -> Result<()> {
    ids::close::<Class>(class)?;
    let is_orphan = |&id: &Id| ids::find::<Message>(id).is_some_and(|message| !ids::is_valid(message.class));
    ids::all(Kind::ERROR_MESSAGE).into_iter().filter(is_orphan).for_each(|id| _ = ids::remove(id));
    Ok(())
}

#[api(ErrorApi, CantGet, keeps_errors)]
fn H5Eget_class_name(class: Id, name: TextOut, room: usize) -> Result<isize> {
    Ok(name.set_text(room, &ids::get::<Class>(class)?.name))
}

#[api(ErrorApi, CantCreate)]
fn H5Ecreate_msg(class: Id, level: c_int, text: Text) -> Result<Id> {
    ids::get::<Class>(class)?;
    if !(0..=1).contains(&level) {
        return Err(bad_value!("{level} is neither H5E_MAJOR nor H5E_MINOR"));
    }
    Ok(ids::register(Message { class, is_minor: level == 1, text: text.bytes("message")?.into() }))
}

#[api(ErrorApi, CantDec)]
fn H5Eclose_msg(message: Id) -> Result<()> {
    ids::close::<Message>(message)
}

#[api(ErrorApi, CantGet, keeps_errors)]
fn H5Eget_msg(message: Id, level: Out<c_int>, text: TextOut, room: usize) -> Result<isize> {
    let message = ids::get::<Message>(message)?;
    level.set(message.is_minor.into());
    Ok(text.set_text(room, &message.text))
}

fn text_of(message: Id, is_minor: bool) -> Result<*mut c_char> {
    let message = ids::get::<Message>(message)?;
    if message.is_minor != is_minor {
        return Err(bad_value!("the message is a {} one", if is_minor { "major" } else { "minor" }));
    }
    allocated_text(&message.text)
}

#[api(ErrorApi, CantGet, keeps_errors)]
fn H5Eget_major(message: Id) -> Result<*mut c_char> {
    text_of(message, false)
}

#[api(ErrorApi, CantGet, keeps_errors)]
fn H5Eget_minor(message: Id) -> Result<*mut c_char> {
    text_of(message, true)
}
