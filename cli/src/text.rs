//! Text from a file, made safe to print.

use std::fmt::{self, Display, Write};
use std::io;

/// Shows bytes as text, with escapes for whatever could steer a terminal or is not UTF-8.
pub struct Escaped<'a>(pub &'a [u8]);

/// As [`Escaped`], between double quotes.
pub struct Quoted<'a>(pub &'a [u8]);

/// Control characters, and those that reorder the text around them.
fn is_unsafe(character: char) -> bool {
    character.is_control() || matches!(character, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

fn escape(bytes: &[u8], also: &[char], f: &mut fmt::Formatter<'_>) -> fmt::Result {
    for chunk in bytes.utf8_chunks() {
        for character in chunk.valid().chars() {
            if is_unsafe(character) || also.contains(&character) {
                character.escape_default().fmt(f)?;
            } else {
                f.write_char(character)?;
            }
        }
        chunk.invalid().escape_ascii().fmt(f)?;
    }
    Ok(())
}

impl Display for Escaped<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        escape(self.0, &[], f)
    }
}

impl Display for Quoted<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_char('"')?;
        escape(self.0, &['"', '\\'], f)?;
        f.write_char('"')
    }
}

/// Also escapes what JSON allows but a terminal would act on.
pub struct Terminal;

impl serde_json::ser::Formatter for Terminal {
    fn write_string_fragment<W: ?Sized + io::Write>(
        &mut self,
        out: &mut W,
        mut rest: &str,
    ) -> io::Result<()> {
        while let Some((at, character)) = rest.char_indices().find(|&(_, character)| is_unsafe(character)) {
            write!(out, "{}\\u{:04x}", &rest[..at], u32::from(character))?;
            rest = &rest[at + character.len_utf8()..];
        }
        out.write_all(rest.as_bytes())
    }
}

/// Two hexadecimal digits for each byte.
pub struct Hex<'a>(pub &'a [u8]);

impl Display for Hex<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.iter().try_for_each(|byte| write!(f, "{byte:02x}"))
    }
}

/// The items, with commas between them.
pub fn listed<T: Display>(items: impl IntoIterator<Item = T>) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(", ")
}

#[test]
fn only_harmless_text_passes() {
    assert_eq!(
        Escaped("ø \"\x1b[2J\n\u{9b}\u{202e}".as_bytes()).to_string(),
        r#"ø "\u{1b}[2J\n\u{9b}\u{202e}"#
    );
    assert_eq!(Quoted(b"a\"\\\xff").to_string(), r#""a\"\\\xff""#);
}
