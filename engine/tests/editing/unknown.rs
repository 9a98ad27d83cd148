//! Header messages of an unknown type are kept, marked or refused, as their flags demand.

use h5glass::{File, Result};

const COMMENT: &[u8] = b"a comment to disguise\0";
const UNKNOWN_TYPE: u8 = 99;

/// A file whose group has a message of an unknown type with `flags`. Version 1 headers have no checksum.
fn disguised(flags: u8) -> Result<(tempfile::NamedTempFile, impl Fn(&[u8]) -> Option<u8>)> {
    let path = tempfile::NamedTempFile::new()?;
    File::with_options()
        .with_fapl(|access| access.libver_earliest())
        .create(&path)?
        .create_group("g")?
        .set_comment("a comment to disguise")?;
    let header_of =
        |bytes: &[u8]| bytes.windows(COMMENT.len()).position(|window| window == COMMENT).map(|body| body - 8);
    let mut bytes = std::fs::read(&path)?;
    let at = header_of(&bytes).expect("the comment");
    (bytes[at], bytes[at + 4]) = (UNKNOWN_TYPE, flags);
    std::fs::write(&path, bytes)?;
    Ok((path, move |bytes: &[u8]| {
        header_of(bytes).filter(|&at| bytes[at] == UNKNOWN_TYPE).map(|at| bytes[at + 4])
    }))
}

#[test]
fn it_survives_edits_and_is_marked_if_it_asks() -> Result<()> {
    for (flags, after) in [(0, 0), (0x10, 0x30)] {
        let (path, flags_in) = disguised(flags)?;
        let group = File::open_rw(&path)?.group("g")?;
        (0..20).try_for_each(|number| group.set_attr(&number.to_string(), &[number]).map(drop))?;
        drop(group);
        assert_eq!(flags_in(&std::fs::read(&path)?), Some(after));
    }
    Ok(())
}

#[test]
fn it_can_forbid_writing_or_reading() -> Result<()> {
    for (flags, readable) in [(0x08, true), (0x80, false)] {
        let (path, _) = disguised(flags)?;
        assert_eq!(File::open(&path)?.group("g").is_ok(), readable);
        let error = File::open_rw(&path)?.group("g").expect_err("the message forbids it");
        assert!(error.to_string().contains("unknown type 99"), "{error}");
    }
    Ok(())
}
