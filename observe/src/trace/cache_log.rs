//! libhdf5's two styles of metadata cache log. The JSON style is not valid JSON.

use super::CacheLine;

/// Each action, its name in the trace style, and that line's fields: address, type, flags and size.
const ACTIONS: [(&str, &str, &str); 22] = [
    ("logging start", "", ""),
    ("logging stop", "", ""),
    ("create", "", ""),
    ("destroy", "", ""),
    ("evict", "", ""),
    ("flush", "flush", ""),
    ("set_config", "set_cache_auto_resize_config", ""),
    ("insert", "insert_entry", "ATFS"),
    ("protect", "protect", "ATFS"),
    ("unprotect", "unprotect", "ATF"),
    ("dirty", "mark_entry_dirty", "A"),
    ("clean", "mark_entry_clean", "A"),
    ("unserialized", "mark_entry_unserialized", "A"),
    ("serialized", "mark_entry_serialized", "A"),
    ("pin", "pin_protected_entry", "A"),
    ("unpin", "unpin_entry", "A"),
    ("resize", "resize_entry", "AS"),
    ("move", "move_entry", "AAT"),
    ("create_fd", "create_flush_dependency", "AA"),
    ("destroy_fd", "destroy_flush_dependency", "AA"),
    ("expunge", "expunge_entry", "AT"),
    ("remove", "remove_entry", "A"),
];

/// By type id.
const STRUCTURES: [&str; 30] = [
    "v1 B-tree node",
    "symbol table node",
    "local heap prefix",
    "local heap data block",
    "global heap",
    "object header",
    "object header continuation",
    "v2 B-tree header",
    "v2 B-tree internal node",
    "v2 B-tree leaf",
    "fractal heap header",
    "fractal heap direct block",
    "fractal heap indirect block",
    "free-space header",
    "free-space sections",
    "shared message table",
    "shared message list",
    "extensible array header",
    "extensible array index block",
    "extensible array super block",
    "extensible array data block",
    "extensible array page",
    "fixed array header",
    "fixed array data block",
    "fixed array page",
    "superblock",
    "driver information",
    "epoch marker",
    "proxy",
    "prefetched entry",
];

/// Whether the line opens or closes a log.
pub(super) fn is_framing(line: &str) -> bool {
    matches!(line, "{" | "]}")
        || line.starts_with("\"HDF5 metadata cache log")
        || line.starts_with("### HDF5 metadata cache")
}

pub(super) fn parse(line: &str) -> Option<CacheLine> {
    match line.strip_prefix("H5AC_") {
        Some(rest) => parse_trace(rest),
        None => parse_json(line.trim_end_matches(',').strip_prefix("{\"timestamp\":")?.strip_suffix('}')?),
    }
}

fn parse_trace(line: &str) -> Option<CacheLine> {
    let (name, rest) = line.split_once(' ')?;
    let (action, _, fields) = ACTIONS.into_iter().find(|(_, known, _)| *known == name)?;
    // The result comes last, so a line without it is cut off.
    rest.split(' ').nth(fields.len())?;
    let field = |letter| number(rest.split(' ').nth(fields.find(letter)?)?);
    Some(CacheLine { action, address: field('A'), structure: structure(field('T')), size: field('S') })
}

fn parse_json(members: &str) -> Option<CacheLine> {
    let member = |key: &str| {
        members.split(',').find_map(|member| member.strip_prefix('"')?.strip_prefix(key)?.strip_prefix("\":"))
    };
    let field = |keys: [&str; 2]| keys.into_iter().find_map(member).and_then(number);
    let name = member("action")?.trim_matches('"');
    Some(CacheLine {
        action: ACTIONS.into_iter().find(|(known, ..)| *known == name)?.0,
        address: field(["address", "old_address"]),
        structure: structure(field(["type_id", "id"])),
        size: field(["size", "new_size"]),
    })
}

fn structure(id: Option<u64>) -> Option<&'static str> {
    STRUCTURES.get(usize::try_from(id?).ok()?).copied()
}

fn number(text: &str) -> Option<u64> {
    text.strip_prefix("0x").map_or_else(|| text.parse(), |hex| u64::from_str_radix(hex, 16)).ok()
}
