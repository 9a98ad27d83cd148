//! Which release of libhdf5 the calling program was built for, and standing in for the library of that release.

mod audit;
mod clients;
mod language;

use std::ffi::c_void;
use std::sync::Arc;

use parking_lot::RwLock;

use self::clients::Client;
pub(crate) use self::language::language_of_caller;

/// The release whose ABI and defaults a caller expects.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Release(pub [u32; 3]);

/// The loaded objects that link a libhdf5. It ends the process if one of them cannot be served.
fn clients() -> Arc<[Client]> {
    static KNOWN: RwLock<Option<(u64, Arc<[Client]>)>> = RwLock::new(None);
    let loads = clients::count_loads();
    if let Some((_, known)) = KNOWN.read().as_ref().filter(|(then, _)| *then == loads) {
        return known.clone();
    }
    let found = Arc::<[Client]>::from(clients::find());
    if let Some(Client { name, needs, .. }) = found.iter().find(|client| client.release.is_none()) {
        // Some of its calls would come here, and others go to the library that it names.
        eprintln!("h5glass: {name:?} needs {needs:?}, and only the ABIs of HDF5 1.14 and 2.x are served");
        leave_mark();
        std::process::exit(1);
    }
    *KNOWN.write() = Some((loads, found.clone()));
    found
}

/// Ends the process if it holds a client of an older libhdf5.
pub(crate) fn refuse_older_clients() {
    clients();
}

/// Tells `h5glass run` that the library has been used.
pub(crate) fn leave_mark() {
    if let Some(path) = std::env::var_os("H5GLASS_RUN_MARK") {
        // It may have ended, and left a child behind.
        let _ = std::fs::remove_file(path);
    }
}

impl Release {
    pub const NEWEST: Self = Self([2, 2, 0]);

    /// The release of the nearest client on the thread's stack, which is looked at only if the clients differ.
    pub fn of_caller() -> Self {
        let clients = clients();
        let first = clients.first().and_then(|client| client.release);
        if clients.iter().all(|client| client.release == first) {
            return first.unwrap_or(Self::NEWEST);
        }
        let mut frames = [std::ptr::null_mut::<c_void>(); 48];
        // SAFETY: the array has room for so many.
        let count = unsafe { libc::backtrace(frames.as_mut_ptr(), frames.len() as _) };
        let owner = |frame: &*mut c_void| {
            clients.iter().find(|client| client.memory.contains(&frame.addr()))?.release
        };
        frames[..count as usize].iter().find_map(owner).unwrap_or(Self::NEWEST)
    }

    /// From a name such as `libhdf5.so.310.5.1`. One that ends early stands for the last release of its ABI.
    fn of_library(name: &str) -> Option<Self> {
        let numbers = name.split_once(".so.")?.1.split('.').map(|number| number.parse().ok());
        Some(Self(match numbers.collect::<Option<Vec<u32>>>()?[..] {
            [320, minor, patch] => [2, minor, patch],
            [320] => Self::NEWEST.0,
            [310, age, revision] => [1, 14, age + revision],
            [310] => [1, 14, 6],
            _ => return None,
        }))
    }
}

/// The tag in a name such as `libhdf5-9e18f0c6.so.320` or `libhdf5_serial.so.103`, if that is the C library's.
fn tag_of(name: &str) -> Option<&str> {
    let tag = name.strip_prefix("libhdf5")?.split_once(".so.")?.0;
    ["", "_serial", "_mpich", "_openmpi"].contains(&tag.split('-').next()?).then_some(tag)
}
