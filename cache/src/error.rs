//! The error type.

/// Why an operation on the cache failed.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A setting is out of range.
    #[error("invalid metadata cache configuration: {0}")]
    Config(String),
    /// No entry has this address.
    #[error("no cached entry has the address {0:#x}")]
    Absent(u64),
    /// An entry has this address already.
    #[error("a cached entry has the address {0:#x} already")]
    Occupied(u64),
    /// One address is in use as two different things, which a damaged file can cause.
    #[error("the address {address:#x} is used both for a {found} and for a different {wanted}")]
    WrongKind {
        /// The entry's address.
        address: u64,
        /// The name of the kind that was asked for.
        wanted: &'static str,
        /// The name of the kind that is cached.
        found: &'static str,
    },
    /// A guard holds the entry at this address in a way that excludes the operation.
    #[error("the cached entry at {0:#x} is in use")]
    Protected(u64),
    /// The entry at this address has no pin to take off.
    #[error("the cached entry at {0:#x} is not pinned")]
    NotPinned(u64),
    /// The entry at this address has changes that would be lost.
    #[error("the cached entry at {0:#x} is dirty")]
    Dirty(u64),
    /// These flags mean nothing to the operation.
    #[error("the flags {0:#x} do not apply to an insertion")]
    Flags(u32),
    /// A flush dependency cannot be created or destroyed.
    #[error("the flush dependency of {parent:#x} on {child:#x} {problem}")]
    Dependency {
        /// The entry that is written second.
        parent: u64,
        /// The entry that is written first.
        child: u64,
        /// What is wrong.
        problem: &'static str,
    },
    /// Serializing an entry or writing it back failed. It is still dirty.
    #[error("writing the {kind} at {address:#x}: {error}")]
    WriteBack {
        /// The entry's address.
        address: u64,
        /// The name of its kind.
        kind: &'static str,
        /// The cause.
        error: std::io::Error,
    },
}

/// The result of an operation on the cache.
pub type Result<T, E = Error> = std::result::Result<T, E>;
