//! libhdf5's JSON style, with its bare hexadecimal numbers.

use std::io::{self, Write};

use crate::{Event, Flags, Record};

pub(super) fn write(out: &mut impl Write, record: &Record<'_>) -> io::Result<()> {
    let event = record.event;
    match event {
        Event::LoggingStart => writeln!(out, "{{\n\"HDF5 metadata cache log messages\" : [")?,
        Event::Hit { .. }
        | Event::Miss { .. }
        | Event::Load { .. }
        | Event::WriteBack { .. }
        | Event::EvictEntry { .. }
        | Event::Adapt { .. } => return Ok(()),
        _ => {}
    }
    write!(out, r#"{{"timestamp":{},"action":"{}""#, super::unix_seconds(), event.action())?;
    match *event {
        Event::LoggingStart | Event::Destroy => return writeln!(out, "}},"),
        Event::LoggingStop => return writeln!(out, "}}\n]}}"),
        Event::Insert { key, flags, size } => {
            let (address, id) = (key.address, key.kind.id());
            write!(
                out,
                r#","address":{address:#x},"type_id":{id},"flags":{:#x},"size":{size}"#,
                flags.bits()
            )?;
        }
        Event::Protect { key, flags, size } => {
            let (address, id) = (key.address, key.kind.id());
            let mode = if flags == Flags::READ_ONLY { "READ" } else { "WRITE" };
            write!(out, r#","address":{address:#x},"type_id":{id},"readwrite":"{mode}","size":{size}"#)?;
        }
        Event::Unprotect { key, flags } => {
            write!(
                out,
                r#","address":{:#x},"id":{},"flags":{:x}"#,
                key.address,
                key.kind.id(),
                flags.bits()
            )?;
        }
        Event::Dirty { address }
        | Event::Clean { address }
        | Event::Unserialized { address }
        | Event::Serialized { address }
        | Event::Pin { address }
        | Event::Unpin { address }
        | Event::Remove { address } => write!(out, r#","address":{address:#x}"#)?,
        Event::Resize { address, new_size } => {
            write!(out, r#","address":{address:#x},"new_size":{new_size}"#)?
        }
        Event::Move { from, to } => {
            write!(
                out,
                r#","old_address":{:#x},"new_address":{to:#x},"type_id":{}"#,
                from.address,
                from.kind.id()
            )?;
        }
        Event::CreateFlushDependency { parent, child } | Event::DestroyFlushDependency { parent, child } => {
            write!(out, r#","parent_addr":{parent:#x},"child_addr":{child:#x}"#)?;
        }
        Event::Expunge { key } => {
            write!(out, r#","address":{:#x},"type_id":{}"#, key.address, key.kind.id())?
        }
        _ => {}
    }
    writeln!(out, r#","returned":{}}},"#, super::status(record))
}
