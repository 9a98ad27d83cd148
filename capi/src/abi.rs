//! Which release of libhdf5 the calling program was built for.

/// The release whose ABI and defaults a caller expects.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Release(pub [u32; 3]);

impl Release {
    pub const NEWEST: Self = Self([2, 2, 0]);

    pub fn of_caller() -> Self {
        Self::NEWEST
    }
}
