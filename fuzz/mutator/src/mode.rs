//! Which mutants a fuzzer gets.

use std::sync::LazyLock;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Mode {
    Damage,
    Valid,
    Both,
}

/// A fuzzer cannot pass options, and has no use for an error, so a wrong setting ends the process.
pub static MODE: LazyLock<Mode> =
    LazyLock::new(|| match &*std::env::var_os("H5GLASS_MUTATOR").unwrap_or_default().to_string_lossy() {
        "" | "both" => Mode::Both,
        "damage" => Mode::Damage,
        "valid" => Mode::Valid,
        other => {
            eprintln!("H5GLASS_MUTATOR is {other:?}, but must be damage, valid or both");
            std::process::exit(2)
        }
    });

impl Mode {
    /// A valid mutant, if it is the turn of one and one fits. In the mode `Valid` there is no other kind, so that the
    /// file may come back as it is.
    pub fn valid_mutant(self, file: &[u8], seed: u64, max_len: usize) -> Option<(Vec<u8>, &'static str)> {
        // The lowest bit is left to choose among the other kinds.
        if self == Self::Damage || self == Self::Both && seed & 6 != 0 {
            return None;
        }
        match h5glass_fuzz::mutate_valid(file, seed) {
            Ok((mutant, _)) if mutant.len() <= max_len => Some((mutant, "valid")),
            Ok(_) if self == Self::Valid => Some((file.into(), "unchanged")),
            Err(_) if self == Self::Valid => {
                generated(seed, max_len).or_else(|| Some((file.into(), "unchanged")))
            }
            _ => None,
        }
    }
}

pub fn generated(seed: u64, max_len: usize) -> Option<(Vec<u8>, &'static str)> {
    h5glass_fuzz::generate(seed).ok().filter(|file| file.len() <= max_len).map(|file| (file, "generated"))
}
