//! libhdf5's trace style.

use std::io::{self, Write};

use super::settings::{Setting, settings};
use crate::{Config, Event, Record};

/// What a trace remembers between lines.
#[derive(Default)]
pub(super) struct Trace {
    has_header: bool,
    /// The first configuration shows the name, as the one that opened the trace does in libhdf5.
    unannounced_name: Option<String>,
}

impl Trace {
    pub fn named(name: String) -> Self {
        Self { has_header: false, unannounced_name: Some(name) }
    }

    pub fn write(&mut self, out: &mut impl Write, record: &Record<'_>) -> io::Result<()> {
        if !std::mem::replace(&mut self.has_header, true) {
            writeln!(out, "### HDF5 metadata cache trace file version 1 ###")?;
        }
        match *record.event {
            Event::Flush => write!(out, "H5AC_flush"),
            Event::SetConfig(ref config) => self.write_config(out, config),
            Event::Insert { key, flags, size } => {
                write!(
                    out,
                    "H5AC_insert_entry {:#x} {} {:#x} {size}",
                    key.address,
                    key.kind.id(),
                    flags.bits()
                )
            }
            Event::Protect { key, flags, size } => {
                write!(out, "H5AC_protect {:#x} {} {:#x} {size}", key.address, key.kind.id(), flags.bits())
            }
            Event::Unprotect { key, flags } => {
                write!(out, "H5AC_unprotect {:#x} {} {:#x}", key.address, key.kind.id(), flags.bits())
            }
            Event::Dirty { address } => write!(out, "H5AC_mark_entry_dirty {address:#x}"),
            Event::Clean { address } => write!(out, "H5AC_mark_entry_clean {address:#x}"),
            Event::Unserialized { address } => write!(out, "H5AC_mark_entry_unserialized {address:#x}"),
            Event::Serialized { address } => write!(out, "H5AC_mark_entry_serialized {address:#x}"),
            Event::Pin { address } => write!(out, "H5AC_pin_protected_entry {address:#x}"),
            Event::Unpin { address } => write!(out, "H5AC_unpin_entry {address:#x}"),
            Event::Resize { address, new_size } => write!(out, "H5AC_resize_entry {address:#x} {new_size}"),
            Event::Move { from, to } => {
                write!(out, "H5AC_move_entry {:#x} {to:#x} {}", from.address, from.kind.id())
            }
            Event::CreateFlushDependency { parent, child } => {
                write!(out, "H5AC_create_flush_dependency {parent:#x} {child:#x}")
            }
            Event::DestroyFlushDependency { parent, child } => {
                write!(out, "H5AC_destroy_flush_dependency {parent:#x} {child:#x}")
            }
            Event::Expunge { key } => write!(out, "H5AC_expunge_entry {:#x} {}", key.address, key.kind.id()),
            Event::Remove { address } => write!(out, "H5AC_remove_entry {address:#x}"),
            _ => return Ok(()),
        }?;
        writeln!(out, " {}", super::status(record))
    }

    fn write_config(&mut self, out: &mut impl Write, config: &Config) -> io::Result<()> {
        let name = self.unannounced_name.take();
        let (report, opens) = (u8::from(config.rpt_fcn_enabled), u8::from(name.is_some()));
        write!(
            out,
            "H5AC_set_cache_auto_resize_config 1 {report} {opens} 0 \"{}\"",
            name.unwrap_or_default()
        )?;
        settings(config)[1..].iter().try_for_each(|(_, setting)| match *setting {
            Setting::Switch(on) => write!(out, " {}", u8::from(on)),
            Setting::Whole(number) => write!(out, " {number}"),
            Setting::Fraction(number) => write!(out, " {number:.6}"),
        })
    }
}
