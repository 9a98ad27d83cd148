//! Text from a file, made safe to print.

use std::fmt::{self, Display, Write};
use std::io;

pub use h5glass::observe::Escaped;

/// As [`Escaped`], between double quotes.
pub struct Quoted<'a>(pub &'a [u8]);

impl Display for Quoted<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_char('"')?;
        for piece in self.0.split_inclusive(|byte| b"\"\\".contains(byte)) {
            match piece {
                [text @ .., last @ (b'"' | b'\\')] => write!(f, "{}\\{}", Escaped(text), char::from(*last))?,
                text => Escaped(text).fmt(f)?,
            }
        }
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
        while let Some((at, character)) =
            rest.char_indices().find(|&(_, character)| Escaped::is_needed_for(character))
        {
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
