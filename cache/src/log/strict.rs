//! Every event as one line of valid JSON.

use std::io::{self, Write};

use super::settings::{Setting, settings};
use crate::{Adaptation, Config, Event, Key, Reason, Record};

pub(super) fn write(out: &mut impl Write, record: &Record<'_>) -> io::Result<()> {
    let Record { sequence, elapsed, event, .. } = *record;
    write!(out, r#"{{"seq":{sequence},"ns":{},"timestamp":{}"#, elapsed.as_nanos(), super::unix_seconds())?;
    write!(out, r#","action":"{}""#, event.action())?;
    match *event {
        Event::LoggingStart
        | Event::LoggingStop
        | Event::Create
        | Event::Destroy
        | Event::Evict
        | Event::Flush => {}
        Event::SetConfig(ref config) => write_config(out, config)?,
        Event::Insert { key, flags, size } | Event::Protect { key, flags, size } => {
            write_key(out, key)?;
            write!(out, r#","flags":{},"size":{size}"#, flags.bits())?;
        }
        Event::Unprotect { key, flags } => {
            write_key(out, key)?;
            write!(out, r#","flags":{}"#, flags.bits())?;
        }
        Event::Dirty { address }
        | Event::Clean { address }
        | Event::Unserialized { address }
        | Event::Serialized { address }
        | Event::Pin { address }
        | Event::Unpin { address }
        | Event::Remove { address } => write!(out, r#","address":{address}"#)?,
        Event::Resize { address, new_size } => write!(out, r#","address":{address},"new_size":{new_size}"#)?,
        Event::Move { from, to } => {
            write!(
                out,
                r#","old_address":{},"new_address":{to},"type_id":{}"#,
                from.address,
                from.kind.id()
            )?;
        }
        Event::CreateFlushDependency { parent, child } | Event::DestroyFlushDependency { parent, child } => {
            write!(out, r#","parent_addr":{parent},"child_addr":{child}"#)?;
        }
        Event::Expunge { key } | Event::Hit { key } | Event::Miss { key } => write_key(out, key)?,
        Event::Load { key, size } | Event::EvictEntry { key, size } => {
            write_key(out, key)?;
            write!(out, r#","size":{size}"#)?;
        }
        Event::WriteBack { key, size, reason } => {
            write_key(out, key)?;
            let reason = if reason == Reason::Flush { "flush" } else { "eviction" };
            write!(out, r#","size":{size},"reason":"{reason}""#)?;
        }
        Event::Adapt { decision, hit_rate, old_capacity, new_capacity } => {
            write!(out, r#","decision":"{}","hit_rate":{hit_rate:?}"#, decision_name(decision))?;
            write!(out, r#","old_capacity":{old_capacity},"new_capacity":{new_capacity}"#)?;
        }
    }
    writeln!(out, r#","returned":{}}}"#, super::status(record))
}

fn write_key(out: &mut impl Write, key: Key) -> io::Result<()> {
    write!(out, r#","address":{},"type_id":{},"tag":"#, key.address, key.kind.id())?;
    match key.tag {
        Some(tag) => write!(out, "{tag}"),
        None => write!(out, "null"),
    }
}

fn write_config(out: &mut impl Write, config: &Config) -> io::Result<()> {
    let mut separator = r#","config":{"#;
    for (name, setting) in settings(config) {
        write!(out, r#"{separator}"{name}":"#)?;
        match setting {
            Setting::Switch(on) => write!(out, "{on}"),
            Setting::Whole(number) => write!(out, "{number}"),
            Setting::Fraction(number) if number.is_finite() => write!(out, "{number:?}"),
            Setting::Fraction(_) => write!(out, "null"),
        }?;
        separator = ",";
    }
    write!(out, "}}")
}

fn decision_name(decision: Adaptation) -> &'static str {
    match decision {
        Adaptation::NoChange => "no_change",
        Adaptation::Increase => "increase",
        Adaptation::FlashIncrease => "flash_increase",
        Adaptation::Decrease => "decrease",
        Adaptation::AtMaxSize => "at_max_size",
        Adaptation::AtMinSize => "at_min_size",
        Adaptation::NotFull => "not_full",
    }
}
