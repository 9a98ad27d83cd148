//! Header messages of an unknown type are kept, marked or refused, as their flags demand.

use h5glass::{File, Result};

const COMMENT: &str = "a comment to disguise";
const UNKNOWN_TYPE: u8 = 99;

/// A file whose group has a message of an unknown type with `flags`. Version 1 headers have no checksum.
#[expect(deprecated, reason = "a comment is the simplest message to disguise")]
fn disguised(flags: u8) -> Result<tempfile::NamedTempFile> {
    let path = tempfile::NamedTempFile::new()?;
    let file = File::with_options().with_fapl(|access| access.libver_earliest()).create(&path)?;
    file.create_group("g")?.set_comment(COMMENT)?;
    file.close()?;
    let mut bytes = std::fs::read(&path)?;
    let at = message_start(&bytes);
    (bytes[at], bytes[at + 4]) = (UNKNOWN_TYPE, flags);
    std::fs::write(&path, bytes)?;
    Ok(path)
}

fn message_start(bytes: &[u8]) -> usize {
    bytes.windows(COMMENT.len()).position(|window| window == COMMENT.as_bytes()).expect("the comment") - 8
}

#[test]
fn it_survives_edits_and_is_marked_if_it_asks() -> Result<()> {
    for (flags, after) in [(0, 0), (0x10, 0x30)] {
        let path = disguised(flags)?;
        let group = File::open_rw(&path)?.group("g")?;
        (0..20).try_for_each(|number| group.set_attr(&number.to_string(), &[number]).map(drop))?;
        drop(group);
        let bytes = std::fs::read(&path)?;
        let at = message_start(&bytes);
        assert_eq!((bytes[at], bytes[at + 4]), (UNKNOWN_TYPE, after));
    }
    Ok(())
}

#[test]
fn it_can_forbid_writing_or_reading() -> Result<()> {
    for (flags, readable) in [(0x08, true), (0x80, false)] {
        let path = disguised(flags)?;
        assert_eq!(File::open(&path)?.group("g").is_ok(), readable);
        let error = File::open_rw(&path)?.group("g").expect_err("the message forbids it");
        assert!(error.to_string().contains("unknown type 99"), "{error}");
        let file = File::open_rw(&path)?;
        assert!(file.unlink("g").is_err() && file.link_exists("g"));
        file.close()?;
    }
    Ok(())
}
