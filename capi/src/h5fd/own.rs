//! A driver that the program has registered, as h5py does for Python's file objects.

use std::ffi::{CString, c_char, c_ulong};
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::sync::Arc;

use h5glass::vfd::{Capabilities, Driver, Label, Lock};
use parking_lot::ReentrantMutex;

use crate::c::Opaque;
use crate::error::called;
use crate::h5p::H5P_LST_DATASET_XFER_ID_g;
use crate::prelude::*;

type File = *mut H5FD_t;
/// A callback that is never called here.
type Unused = Opaque;

#[derive(Clone, Copy)]
#[repr(C)]
pub(super) struct H5FD_class_t {
    version: c_uint,
    pub value: c_int,
    name: Opaque,
    maxaddr: u64,
    fc_degree: c_int,
    terminate: Unused,
    sb_size: Unused,
    sb_encode: Unused,
    sb_decode: Unused,
    fapl_size: usize,
    fapl_get: Unused,
    fapl_copy: Option<unsafe extern "C" fn(*const c_void) -> Opaque>,
    fapl_free: Option<unsafe extern "C" fn(Opaque) -> c_int>,
    dxpl_size: usize,
    dxpl_copy: Unused,
    dxpl_free: Unused,
    open: Option<unsafe extern "C" fn(*const c_char, c_uint, Id, u64) -> File>,
    close: Option<unsafe extern "C" fn(File) -> c_int>,
    cmp: Unused,
    query: Option<unsafe extern "C" fn(File, *mut c_ulong) -> c_int>,
    get_type_map: Unused,
    alloc: Unused,
    free: Unused,
    get_eoa: Unused,
    set_eoa: Option<unsafe extern "C" fn(File, c_int, u64) -> c_int>,
    get_eof: Option<unsafe extern "C" fn(File, c_int) -> u64>,
    get_handle: Unused,
    read: Option<unsafe extern "C" fn(File, c_int, Id, u64, usize, *mut u8) -> c_int>,
    write: Option<unsafe extern "C" fn(File, c_int, Id, u64, usize, *const u8) -> c_int>,
    read_vector: Unused,
    write_vector: Unused,
    read_selection: Unused,
    write_selection: Unused,
    flush: Option<unsafe extern "C" fn(File, Id, bool) -> c_int>,
    truncate: Option<unsafe extern "C" fn(File, Id, bool) -> c_int>,
    lock: Option<unsafe extern "C" fn(File, bool) -> c_int>,
    unlock: Option<unsafe extern "C" fn(File) -> c_int>,
    del: Unused,
    ctl: Unused,
    fl_map: [c_int; 7],
}

/// The start of what a driver's `open` returns, which the library fills in.
#[repr(C)]
struct H5FD_t {
    driver_id: Id,
    cls: *const H5FD_class_t,
    fileno: c_ulong,
    access_flags: c_uint,
    feature_flags: c_ulong,
    maxaddr: u64,
    base_addr: u64,
    threshold: u64,
    alignment: u64,
    paged_aggr: bool,
}

pub(super) struct Registered {
    pub class: H5FD_class_t,
    pub name: CString,
}

impl Held for Registered {
    fn what() -> &'static str {
        "a driver"
    }

    fn kind(&self) -> Kind {
        Kind::DRIVER
    }
}

impl Registered {
    pub fn new(class: &H5FD_class_t) -> Result<Self> {
        let has_the_basics =
            [class.open.is_some(), class.close.is_some(), class.read.is_some(), class.write.is_some()];
        if class.version != 1
            || has_the_basics.contains(&false)
            || class.set_eoa.is_none()
            || class.get_eof.is_none()
        {
            return Err(bad_value!(
                "a driver has version 1, and open, close, read, write, set_eoa and get_eof"
            ));
        }
        if !class.alloc.0.is_null() || !class.sb_encode.0.is_null() {
            return Err(failure!(
                VirtualFileLayer,
                Unsupported,
                "a driver cannot allocate, or add to the superblock"
            ));
        }
        // SAFETY: the class's name is text.
        let name =
            (!class.name.0.is_null()).then(|| unsafe { std::ffi::CStr::from_ptr(class.name.0.cast()) });
        Ok(Self { class: *class, name: name.unwrap_or_default().into() })
    }

    pub fn features(&self) -> Result<c_ulong> {
        let mut features = 0;
        if let Some(query) = self.class.query {
            // SAFETY: a driver answers this without a file too.
            called(unsafe { query(std::ptr::null_mut(), &mut features) })?;
        }
        Ok(features)
    }
}

/// A copy of the settings that a list has for a driver.
struct Settings(Arc<Registered>, Opaque);

impl Drop for Settings {
    fn drop(&mut self) {
        // SAFETY: the driver's own function made the copy, or else `malloc` did.
        unsafe {
            match self.0.class.fapl_free {
                _ if self.1.0.is_null() => {}
                Some(free) => _ = free(self.1),
                None => libc::free(self.1.0),
            }
        }
    }
}

/// A list's choice of such a driver.
#[derive(Clone)]
pub(crate) struct OwnDriver {
    pub id: Id,
    settings: Arc<Settings>,
}

impl PartialEq for OwnDriver {
    fn eq(&self, other: &Self) -> bool {
        (self.id, self.settings.1) == (other.id, other.settings.1)
    }
}

impl OwnDriver {
    /// # Safety
    /// `settings` is null, or what the driver expects.
    pub unsafe fn new(id: Id, settings: *const c_void) -> Result<Self> {
        let driver = ids::get::<Registered>(id)?;
        let size = driver.class.fapl_size;
        // SAFETY: as the caller promises.
        let copy = unsafe {
            match driver.class.fapl_copy {
                _ if settings.is_null() => Opaque::NULL,
                Some(copy) => copy(settings),
                None => Opaque(
                    crate::c::allocated_text(std::slice::from_raw_parts(settings.cast(), size))?.cast(),
                ),
            }
        };
        Ok(Self { id, settings: Arc::new(Settings(driver, copy)) })
    }

    pub fn settings(&self) -> *mut c_void {
        self.settings.1.0
    }

    pub fn open(&self, path: &Path, flags: c_uint, list: Id) -> Result<Opened> {
        let (driver, name) =
            (self.settings.0.clone(), CString::new(path.as_os_str().as_bytes()).unwrap_or_default());
        let (cls, maxaddr) = (&raw const driver.class, driver.class.maxaddr);
        // SAFETY: the program has registered the function for this.
        let file = driver.class.open.map(|open| unsafe { open(name.as_ptr(), flags, list, maxaddr) });
        let file = file
            .filter(|file| !file.is_null())
            .ok_or_else(|| failure!(VirtualFileLayer, CantInit, "the driver did not open the file"))?;
        let (driver_id, access_flags) = (self.id, flags);
        let start = H5FD_t {
            driver_id,
            cls,
            fileno: 0,
            access_flags,
            feature_flags: 0,
            maxaddr,
            base_addr: 0,
            threshold: 1,
            alignment: 1,
            paged_aggr: false,
        };
        // SAFETY: what a driver opens starts with this struct.
        unsafe { file.write(start) };
        Ok(Opened {
            driver,
            file: ReentrantMutex::new(Opaque(file.cast()).into()),
            process: std::process::id(),
        })
    }
}

pub(crate) struct Opened {
    driver: Arc<Registered>,
    /// Null once it is closed. One callback runs at a time, and it may call the library.
    file: ReentrantMutex<std::cell::Cell<Opaque>>,
    process: u32,
}

impl std::fmt::Debug for Opened {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.driver.name.fmt(f)
    }
}

impl Opened {
    /// Runs the driver's `callback`, if it has one, on the open file.
    fn call<F>(&self, name: &str, callback: Option<F>, run: impl FnOnce(F, File) -> c_int) -> io::Result<()> {
        let file = self.file.lock();
        if file.get().0.is_null() {
            return Err(io::Error::other("the driver has closed the file"));
        }
        match callback.map(|callback| run(callback, file.get().0.cast())) {
            Some(..0) => Err(io::Error::other(format!("the driver's {name} failed"))),
            _ => Ok(()),
        }
    }

    /// Drivers refuse to go past the end of allocation, which they are told.
    fn allow(&self, end: u64) -> io::Result<()> {
        // SAFETY: the program has registered the function for its open files.
        self.call("set_eoa", self.driver.class.set_eoa, |set, file| unsafe { set(file, 0, end) })
    }
}

impl Driver for Opened {
    fn read_at(&self, at: u64, buf: &mut [u8], label: Label) -> io::Result<()> {
        let (_turn, list) = (self.file.lock(), H5P_LST_DATASET_XFER_ID_g);
        // A driver may leave what lies past the end as it is.
        buf.fill(0);
        self.allow(at.saturating_add(buf.len() as u64))?;
        // SAFETY: as in `allow`, and the buffer has that length.
        self.call("read", self.driver.class.read, |read, file| unsafe {
            read(file, label.flavor as c_int, list, at, buf.len(), buf.as_mut_ptr())
        })
    }

    fn write_at(&self, at: u64, buf: &[u8], label: Label) -> io::Result<()> {
        let (_turn, list) = (self.file.lock(), H5P_LST_DATASET_XFER_ID_g);
        self.allow(at.saturating_add(buf.len() as u64))?;
        // SAFETY: as in `allow`, and the buffer has that length.
        self.call("write", self.driver.class.write, |write, file| unsafe {
            write(file, label.flavor as c_int, list, at, buf.len(), buf.as_ptr())
        })
    }

    fn len(&self) -> io::Result<u64> {
        let mut len = 0;
        self.call("get_eof", self.driver.class.get_eof, |get, file| {
            // SAFETY: as in `allow`.
            len = unsafe { get(file, 0) };
            -c_int::from(len == u64::MAX)
        })?;
        Ok(len)
    }

    fn set_len(&self, len: u64) -> io::Result<()> {
        let _turn = self.file.lock();
        // Truncating does not extend every kind of storage.
        if len > self.len()? {
            return self.write_at(
                len - 1,
                &[0],
                Label::new(Default::default(), None, h5glass::vfd::Cause::Flush),
            );
        }
        self.allow(len)?;
        // SAFETY: as in `allow`.
        self.call("truncate", self.driver.class.truncate, |cut, file| unsafe {
            cut(file, H5P_LST_DATASET_XFER_ID_g, false)
        })
    }

    fn flush(&self) -> io::Result<()> {
        // SAFETY: as in `allow`.
        self.call("flush", self.driver.class.flush, |flush, file| unsafe {
            flush(file, H5P_LST_DATASET_XFER_ID_g, false)
        })
    }

    fn close(&self) -> io::Result<()> {
        let file = self.file.lock();
        // SAFETY: as in `allow`, and the file is not used again.
        let closed = self.call("close", self.driver.class.close, |close, file| unsafe { close(file) });
        file.set(Opaque::NULL);
        closed
    }

    fn lock(&self, lock: Lock) -> io::Result<()> {
        match lock {
            Lock::Released => {
                // SAFETY: as in `allow`.
                self.call("unlock", self.driver.class.unlock, |unlock, file| unsafe { unlock(file) })
            }
            // SAFETY: as in `allow`.
            _ => self.call("lock", self.driver.class.lock, |take, file| unsafe {
                take(file, lock == Lock::Exclusive)
            }),
        }
    }

    fn capabilities(&self) -> Capabilities<'_> {
        let mut capabilities = Capabilities::default();
        capabilities.caller_thread_only = true;
        capabilities
    }
}

/// An open that fails never closes its driver.
impl Drop for Opened {
    fn drop(&mut self) {
        if self.process == std::process::id() {
            let _ = self.close();
        }
    }
}
