//! The arguments of a collective call: as a digest to compare, or as text once the digests differ.

use std::fmt::{self, Debug, Display, Write};
use std::hash::{BuildHasher, DefaultHasher, Hash, Hasher};

use rustc_hash::FxBuildHasher;

/// The most bytes of one argument that a message shows.
const LONGEST_TEXT: usize = 400;

/// The same number on all ranks that run the same program.
pub(crate) fn digest(value: &(impl Hash + ?Sized)) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}

/// The same for the few words that each step compares, where only chance can make two alike.
pub(crate) fn quick_digest(value: &(impl Hash + ?Sized)) -> u64 {
    FxBuildHasher.hash_one(value)
}

pub(crate) enum Arguments {
    Digest(DefaultHasher),
    Text(Vec<String>),
}

struct TextHasher<'a>(&'a mut DefaultHasher);

impl Write for TextHasher<'_> {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        self.0.write(text.as_bytes());
        Ok(())
    }
}

impl Arguments {
    pub(super) fn digest(list: &dyn Fn(&mut Self)) -> u64 {
        let mut arguments = Self::Digest(DefaultHasher::new());
        list(&mut arguments);
        if let Self::Digest(hasher) = arguments { hasher.finish() } else { 0 }
    }

    pub(super) fn text(name: &str, list: &dyn Fn(&mut Self)) -> String {
        let mut arguments = Self::Text(Vec::new());
        list(&mut arguments);
        if let Self::Text(parts) = arguments { format!("{name}({})", parts.join(", ")) } else { name.into() }
    }

    /// An argument that is `compared` in one form and `shown` in another.
    pub fn add_as(&mut self, label: &str, compared: &(impl Hash + ?Sized), shown: impl Display) -> &mut Self {
        match self {
            Self::Digest(hasher) => compared.hash(hasher),
            Self::Text(parts) => {
                let mut text = format!("{label}: {shown}");
                if text.len() > LONGEST_TEXT {
                    let whole = digest(&text) as u32;
                    text.truncate(text.floor_char_boundary(LONGEST_TEXT));
                    text += &format!("... (digest {whole:08x})");
                }
                parts.push(text);
            }
        }
        self
    }

    pub fn add(&mut self, label: &str, value: &(impl Hash + Debug + ?Sized)) -> &mut Self {
        self.add_as(label, value, format_args!("{value:?}"))
    }

    pub fn add_name(&mut self, label: &str, name: &[u8]) -> &mut Self {
        self.add_as(label, name, fmt::from_fn(|f| write!(f, "{:?}", String::from_utf8_lossy(name))))
    }

    /// An argument too large to show.
    pub fn add_digest(&mut self, label: &str, digest: u64) -> &mut Self {
        self.add_as(label, &digest, format_args!("digest {:08x}", digest as u32))
    }

    /// An argument that can only be compared as text.
    pub fn add_debug(&mut self, label: &str, value: &impl Debug) -> &mut Self {
        if let Self::Digest(hasher) = self {
            _ = write!(TextHasher(hasher), "{value:?}");
            return self;
        }
        self.add_as(label, &(), format_args!("{value:?}"))
    }

    /// Settings, which a message leaves out while they are the defaults.
    pub fn add_settings<S: Debug + Default + PartialEq>(&mut self, label: &str, settings: &S) -> &mut Self {
        if *settings == S::default() { self } else { self.add_debug(label, settings) }
    }
}
