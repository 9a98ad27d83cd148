//! What hdf5-metno tells of the library beneath it.

/// The version of a libhdf5 release.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Version {
    /// The first number.
    pub major: u8,
    /// The second.
    pub minor: u8,
    /// The third.
    pub micro: u8,
}

/// The libhdf5 release whose format, defaults and behaviour h5glass has.
pub const HDF5_VERSION: Version = Version { major: 2, minor: 2, micro: 0 };

/// [`HDF5_VERSION`] as a tuple.
pub fn library_version() -> (u8, u8, u8) {
    (HDF5_VERSION.major, HDF5_VERSION.minor, HDF5_VERSION.micro)
}

/// Always true.
pub fn is_library_threadsafe() -> bool {
    true
}

/// Runs `func` while no other thread is inside `sync`. It may be nested.
///
/// h5glass itself never takes this lock, so calls that are made outside of `sync` go on meanwhile.
pub fn sync<T, F: FnOnce() -> T>(func: F) -> T {
    static TURN: parking_lot::ReentrantMutex<()> = parking_lot::ReentrantMutex::new(());
    let _turn = TURN.lock();
    func()
}
