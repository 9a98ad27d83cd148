//! Text from a file or a user, made safe to show.

use std::fmt::{self, Display, Write};

/// Shows bytes as text, with escapes for whatever could steer a terminal, reorder a line or is not UTF-8.
///
/// ```
/// use h5glass_observe::Escaped;
///
/// assert_eq!(Escaped("ø\x1b[2J\u{202e}".as_bytes()).to_string(), r"ø\u{1b}[2J\u{202e}");
/// assert_eq!(Escaped(b"a\n\xff").to_string(), r"a\n\xff");
/// ```
#[derive(Clone, Copy, Debug)]
pub struct Escaped<'a>(pub &'a [u8]);

impl Escaped<'_> {
    /// Whether this is a control character, a separator of lines, or one that sets the direction of text.
    pub fn is_needed_for(character: char) -> bool {
        character.is_control()
            || matches!(character, '\u{61c}' | '\u{200e}' | '\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
    }
}

impl Display for Escaped<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(plain) = str::from_utf8(self.0).ok().filter(|text| !text.contains(Self::is_needed_for)) {
            return f.write_str(plain);
        }
        for chunk in self.0.utf8_chunks() {
            for character in chunk.valid().chars() {
                if Self::is_needed_for(character) {
                    character.escape_default().fmt(f)?;
                } else {
                    f.write_char(character)?;
                }
            }
            chunk.invalid().escape_ascii().fmt(f)?;
        }
        Ok(())
    }
}
