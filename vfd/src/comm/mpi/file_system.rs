//! What the file system under MPI-IO needs, so that ranks neither miss nor undo each other's writes.

use std::fs::File;
use std::io;
use std::os::fd::AsRawFd;
use std::path::Path;

use crate::{Access, Coherence};

/// The numbers by which `statfs` names the file systems that are as coherent as POSIX requires.
const COHERENT: [u32; 12] = [
    0xef53,      // ext2, ext3, ext4
    0x5846_5342, // XFS
    0x9123_683e, // Btrfs
    0x2fc1_2fc1, // ZFS
    0xf2f5_2010, // F2FS
    0x0102_1994, // tmpfs
    0x8584_58f6, // ramfs
    0x794c_7630, // overlay
    0x0bd0_0bd0, // Lustre
    0x4750_4653, // GPFS
    0xaad7_aaea, // PanFS
    0x00c3_6400, // Ceph
];

/// NFS, and SMB under its three numbers. Their clients write whole cached pages back, stale bytes and all, unless the
/// file is locked.
const WRITES_PAGES: [u32; 4] = [0x6969, 0x517b, 0xff53_4d42, 0xfe53_4d42];

pub(super) struct FileSystem {
    pub coherence: Coherence,
    /// The file, if each access must lock it.
    locked: Option<File>,
}

/// A lock on the whole file. Taking it drops the client's cached pages, and releasing it sends the changed ones.
pub(super) struct Turn<'a>(&'a File);

impl FileSystem {
    pub fn of(prefix: Option<&str>, path: &Path, access: Access) -> io::Result<Self> {
        let is_among = |numbers: &[u32]| magic_number(path).is_some_and(|number| numbers.contains(&number));
        let writes_pages = prefix == Some("nfs") || is_among(&WRITES_PAGES);
        let is_mounted = prefix.is_none_or(|it| matches!(it, "ufs" | "xfs" | "lustre" | "gpfs" | "panfs"));
        let coherence =
            if is_mounted && is_among(&COHERENT) { Coherence::Usual } else { Coherence::AfterSync };
        let locks = writes_pages && access != Access::ReadOnly;
        let locked = locks.then(|| crate::sec2::open_options(Access::ReadWrite).open(path)).transpose()?;
        Ok(Self { coherence, locked })
    }

    /// Waits until no other rank reads or writes, where that is needed.
    pub fn take_turn(&self) -> io::Result<Option<Turn<'_>>> {
        let Some(file) = &self.locked else { return Ok(None) };
        set_lock(file, libc::F_WRLCK as _).map(|()| Some(Turn(file))).map_err(|error| {
            let problem =
                format!("ranks that share a file on NFS or SMB must lock it, which failed: {error}");
            io::Error::new(error.kind(), problem)
        })
    }
}

impl Drop for Turn<'_> {
    fn drop(&mut self) {
        // A write that fails here is reported by the next sync.
        let _ = set_lock(self.0, libc::F_UNLCK as _);
    }
}

/// It is a lock of the process and of the whole file, so that it cannot deadlock with those that MPI takes inside it.
fn set_lock(file: &File, kind: libc::c_short) -> io::Result<()> {
    // SAFETY: the struct is plain numbers, whose zeros mean from the start to any end.
    let lock = libc::flock { l_type: kind, ..unsafe { std::mem::zeroed() } };
    // SAFETY: the file is open, and the pointer is to a local.
    while unsafe { libc::fcntl(file.as_raw_fd(), libc::F_SETLKW, &raw const lock) } != 0 {
        let error = io::Error::last_os_error();
        if error.kind() != io::ErrorKind::Interrupted {
            return Err(error);
        }
    }
    Ok(())
}

#[cfg(target_os = "linux")]
fn magic_number(path: &Path) -> Option<u32> {
    let name = std::ffi::CString::new(path.as_os_str().as_encoded_bytes()).ok()?;
    // SAFETY: the struct is plain numbers, the name is terminated, and the pointer is to a local.
    unsafe {
        let mut facts: libc::statfs = std::mem::zeroed();
        (libc::statfs(name.as_ptr(), &mut facts) == 0).then_some(facts.f_type as u32)
    }
}

#[cfg(not(target_os = "linux"))]
fn magic_number(_: &Path) -> Option<u32> {
    None
}
