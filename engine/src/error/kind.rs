//! What kind of cause an error has.

use super::MinorErrorCode;

macro_rules! kinds {
    ($($(#[$doc:meta])* $kind:ident,)+) => {
        /// What went wrong, for code to match on. [`Error::kind`](super::Error::kind) gives it.
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum ErrorKind {
            $($(#[$doc])* $kind,)+
        }

        impl ErrorKind {
            /// In the order of their discriminants.
            pub(crate) const ALL: &[Self] = &[$(Self::$kind),+];
        }
    };
}

kinds! {
    /// A path or a name in the file leads nowhere. A missing file is [`Io`](Self::Io).
    NotFound,
    /// A link or an attribute has that name already.
    AlreadyExists,
    /// The call's arguments or settings are wrong, or do not suit the object. Nothing was changed.
    InvalidInput,
    /// One datatype cannot be converted to the other, or a value does not fit it.
    Conversion,
    /// The file has no HDF5 signature.
    NotHdf5,
    /// The file is cut off, or its bytes break the format's rules.
    Corrupt,
    /// The file or the request is valid, but needs something that h5glass lacks, such as a filter.
    Unsupported,
    /// Going on would pass one of the [`Limits`](crate::Limits), or memory ran out.
    OverLimit,
    /// The [path policy](crate::file::PathPolicy) does not allow a file that this file names.
    Forbidden,
    /// The file is open for reading only.
    ReadOnly,
    /// The file is locked, marked by a writer, or open in a way that excludes this call.
    InUse,
    /// The operating system or the driver failed. The error's `source` is its [`std::io::Error`].
    Io,
    /// The ranks of a parallel file did not make the same call.
    RanksDisagree,
    /// None of the above. A later release may give such an error a kind of its own.
    #[default]
    Other,
}

impl ErrorKind {
    /// The kind of a cause to which libhdf5 gives this code.
    pub(super) fn usual_for(code: MinorErrorCode) -> Self {
        use MinorErrorCode as Code;
        match code {
            Code::NotFound => Self::NotFound,
            Code::Exists | Code::AlreadyExists => Self::AlreadyExists,
            Code::BadValue | Code::BadRange | Code::BadType => Self::InvalidInput,
            Code::CantInit | Code::CantInsert | Code::CantSet => Self::InvalidInput,
            Code::CantConvert => Self::Conversion,
            Code::NotHdf5 => Self::NotHdf5,
            Code::CantDecode | Code::Truncated => Self::Corrupt,
            Code::Unsupported => Self::Unsupported,
            Code::NoSpace | Code::NLinks => Self::OverLimit,
            Code::Path => Self::Forbidden,
            Code::FileOpen | Code::CantCloseFile => Self::InUse,
            Code::Mpi => Self::RanksDisagree,
            _ => Self::Other,
        }
    }
}
