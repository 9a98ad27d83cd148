//! Finding a filter by its id.

use std::fmt;
use std::ops::Deref;
use std::sync::Arc;

use super::Codec;
use crate::format::pipeline::Stage;

const BUILT_IN: &[&dyn Codec] = &[
    #[cfg(feature = "deflate")]
    &super::deflate::Deflate,
    &super::shuffle::Shuffle,
    &super::fletcher32::Fletcher32,
    &super::szip::Szip,
    &super::nbit::NBit,
    &super::scale_offset::ScaleOffset,
    #[cfg(feature = "lzo")]
    &super::lzo::Lzo,
    #[cfg(feature = "bzip2")]
    &super::bzip2::Bzip2,
    #[cfg(feature = "lzf-codec")]
    &super::lzf::Lzf,
    #[cfg(feature = "blosc-codec")]
    &super::blosc::Blosc,
    #[cfg(feature = "lz4")]
    &super::lz4::Lz4,
    #[cfg(feature = "bitshuffle")]
    &super::bitshuffle::Bitshuffle,
    #[cfg(feature = "zfp-codec")]
    &super::zfp::Zfp,
    #[cfg(feature = "zstd")]
    &super::zstd::Zstd,
    #[cfg(feature = "zstd")]
    &super::vbz::Vbz,
    #[cfg(feature = "blosc2")]
    &super::blosc2::Blosc2,
    &super::quantize::BIT_GROOM,
    &super::quantize::GRANULAR_BIT_ROUND,
];

/// The implementation that this build has of a filter, to decode a stored chunk with or to wrap in your own.
pub fn built_in(id: u16) -> Option<&'static dyn Codec> {
    BUILT_IN.iter().find(|codec| codec.id() == id).copied()
}

/// The name of a well-known filter, and the cargo feature that provides it if one does.
fn well_known(id: u16) -> Option<(&'static str, Option<&'static str>)> {
    Some(match id {
        1 => ("deflate", Some("deflate")),
        305 => ("LZO", Some("lzo")),
        307 => ("bzip2", Some("bzip2")),
        32000 => ("LZF", Some("lzf")),
        32001 => ("Blosc", Some("blosc")),
        32002 => ("MAFISC", None),
        32004 => ("LZ4", Some("lz4")),
        32008 => ("bitshuffle", Some("bitshuffle")),
        32013 => ("ZFP", Some("zfp")),
        32015 => ("Zstandard", Some("zstd")),
        32017 => ("SZ", None),
        32018 => ("FCIDECOMP", None),
        32019 => ("JPEG", None),
        32020 => ("VBZ", Some("zstd")),
        32024 => ("SZ3", None),
        32026 => ("Blosc2", Some("blosc2")),
        32028 => ("SPERR", None),
        _ => return None,
    })
}

/// A stage for an error message: its id, and the short name of it if it has one.
pub(super) fn describe(stage: &Stage, codec: Option<&dyn Codec>) -> String {
    let stored = String::from_utf8_lossy(&stage.name);
    let name = match (codec, well_known(stage.id)) {
        (Some(codec), _) => codec.name(),
        (None, Some((name, _))) => name,
        (None, None) => &stored,
    };
    // Some names go on with a semicolon and a web address.
    match name.split(';').next().unwrap_or_default() {
        "" => format!("filter {}", stage.id),
        name => format!("filter {} ({})", stage.id, name.escape_debug()),
    }
}

pub(super) fn unavailable(stage: &Stage) -> crate::Error {
    let stage_name = describe(stage, None);
    match well_known(stage.id) {
        Some((_, Some(feature))) => {
            unsupported!("{stage_name} is not available without the feature `{feature}`")
        }
        _ => unsupported!("{stage_name} is not available"),
    }
}

#[derive(Clone)]
pub(super) enum Found {
    BuiltIn(&'static dyn Codec),
    Registered(Arc<dyn Codec>),
}

impl Deref for Found {
    type Target = dyn Codec;

    fn deref(&self) -> &Self::Target {
        match self {
            Self::BuiltIn(codec) => *codec,
            Self::Registered(codec) => &**codec,
        }
    }
}

/// The built-in filters, and the user's own for one file.
#[derive(Clone, Default)]
pub(crate) struct Registry {
    registered: Vec<Arc<dyn Codec>>,
    pub sources: Vec<Arc<dyn super::CodecSource>>,
}

impl Registry {
    /// Adds a filter, in place of any other with its id.
    pub fn register(&mut self, codec: Arc<dyn Codec>) {
        self.registered.retain(|known| known.id() != codec.id());
        self.registered.push(codec);
    }

    pub(super) fn find(&self, id: u16) -> Option<Found> {
        let registered =
            self.registered.iter().find(|codec| codec.id() == id).cloned().map(Found::Registered);
        let from_source = || self.sources.iter().find_map(|source| source.find(id)).map(Found::Registered);
        registered.or_else(|| match built_in(id) {
            Some(codec) if codec.is_complete() => Some(Found::BuiltIn(codec)),
            partial => from_source().or(partial.map(Found::BuiltIn)),
        })
    }

    /// The same for the chunks of a dataset. An incomplete built-in filter does them if it can write with these
    /// parameters, since it runs on all cores.
    pub(super) fn find_for(&self, stage: &Stage) -> Option<Found> {
        let suffices = |codec: &&dyn Codec| {
            !codec.is_complete()
                && codec.can_encode()
                && self.registered.iter().all(|codec| codec.id() != stage.id)
                && codec.encode(&stage.params, &[], &mut Vec::new()).is_ok()
        };
        built_in(stage.id).filter(suffices).map(Found::BuiltIn).or_else(|| self.find(stage.id))
    }

    /// Whether chunks with this filter can be read.
    pub fn is_available(&self, id: u16) -> bool {
        self.find(id).is_some()
    }

    pub fn can_encode(&self, id: u16) -> bool {
        self.find(id).is_some_and(|codec| codec.can_encode())
    }
}

/// Two registries are equal if they hold the very same filters.
impl PartialEq for Registry {
    fn eq(&self, other: &Self) -> bool {
        self.registered.len() == other.registered.len()
            && self.registered.iter().zip(&other.registered).all(|(a, b)| Arc::ptr_eq(a, b))
    }
}

impl Eq for Registry {}

impl fmt::Debug for Registry {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_map().entries(self.registered.iter().map(|codec| (codec.id(), codec.name()))).finish()
    }
}
