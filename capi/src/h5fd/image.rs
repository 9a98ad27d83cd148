//! A file's bytes in memory that the program may manage itself, as netCDF and `H5LTopen_file_image` do.

use std::io;
use std::sync::Arc;

use h5glass::vfd::{Capabilities, Driver, Label};
use parking_lot::Mutex;

use crate::c::Opaque;
use crate::prelude::*;

/// `H5FD_file_image_op_t`: why a callback is called.
#[derive(Clone, Copy)]
#[repr(C)]
enum Occasion {
    ListSet = 1,
    ListGet = 3,
    ListClose,
    FileOpen,
    FileResize,
    FileClose,
}

#[derive(Clone, Copy)]
#[repr(C)]
pub(crate) struct H5FD_file_image_callbacks_t {
    image_malloc: Option<unsafe extern "C" fn(usize, Occasion, Opaque) -> Opaque>,
    image_memcpy: Option<unsafe extern "C" fn(Opaque, *const u8, usize, Occasion, Opaque) -> Opaque>,
    image_realloc: Option<unsafe extern "C" fn(Opaque, usize, Occasion, Opaque) -> Opaque>,
    image_free: Option<unsafe extern "C" fn(Opaque, Occasion, Opaque) -> c_int>,
    udata_copy: Option<unsafe extern "C" fn(Opaque) -> Opaque>,
    udata_free: Option<unsafe extern "C" fn(Opaque) -> c_int>,
    udata: Opaque,
}

type Callbacks = H5FD_file_image_callbacks_t;

fn checked(memory: Opaque, len: usize) -> Result<Opaque> {
    if memory.0.is_null() {
        Err(failure!(Resource, CantAlloc, "there is no memory for an image of {len} bytes"))
    } else {
        Ok(memory)
    }
}

impl Callbacks {
    pub const NONE: Self = Self {
        image_malloc: None,
        image_memcpy: None,
        image_realloc: None,
        image_free: None,
        udata_copy: None,
        udata_free: None,
        udata: Opaque::NULL,
    };

    fn duplicate(&self) -> Result<Self> {
        match (self.udata_copy, self.udata_free) {
            _ if self.udata.0.is_null() => Ok(*self),
            // SAFETY: the program has given the function for its context.
            (Some(copy), Some(_)) => Ok(Self { udata: checked(unsafe { copy(self.udata) }, 0)?, ..*self }),
            _ => Err(failure!(PropertyList, SetDisallowed, "a context needs udata_copy and udata_free")),
        }
    }

    /// The program's functions may give back `bytes` themselves.
    fn copy(&self, bytes: &[u8], occasion: Occasion) -> Result<Opaque> {
        let len = bytes.len();
        // SAFETY: the program has given the functions for this, and the new memory has room for the bytes.
        unsafe {
            let memory = self
                .image_malloc
                .map_or_else(|| Opaque(libc::malloc(len)), |it| it(len, occasion, self.udata));
            let memory = checked(memory, len)?;
            match self.image_memcpy {
                Some(copy) => {
                    checked(copy(memory, bytes.as_ptr(), len, occasion, self.udata), len).map(drop)?
                }
                None => memory.0.cast::<u8>().copy_from(bytes.as_ptr(), len),
            }
            Ok(memory)
        }
    }

    /// # Safety
    /// `memory` came from these callbacks, and is not used again.
    unsafe fn free(&self, memory: Opaque, occasion: Occasion) {
        // SAFETY: as the caller promises.
        unsafe {
            self.image_free
                .map_or_else(|| libc::free(memory.0), |free| _ = free(memory, occasion, self.udata))
        }
    }
}

/// Callbacks with a copy of their context.
struct Owned(Callbacks);

impl Drop for Owned {
    fn drop(&mut self) {
        // SAFETY: the program's function made the copy.
        self.0.udata_free.filter(|_| !self.0.udata.0.is_null()).map(|free| unsafe { free(self.0.udata) });
    }
}

#[derive(Clone)]
pub(crate) struct ImageCallbacks(Arc<Owned>);

impl PartialEq for ImageCallbacks {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

impl ImageCallbacks {
    pub fn new(given: &Callbacks) -> Result<Self> {
        given.duplicate().map(|own| Self(Arc::new(Owned(own))))
    }

    pub fn copy_for_program(&self) -> Result<Callbacks> {
        self.0.0.duplicate()
    }

    /// A file that starts as `image`, and grows in steps of `increment`.
    pub fn open(&self, image: Option<&Image>, increment: usize) -> Result<ImageFile> {
        let (memory, len) = match image.map(Image::bytes) {
            Some(bytes) => (self.0.0.copy(bytes, Occasion::FileOpen)?, bytes.len()),
            None => (Opaque::NULL, 0),
        };
        let buffer = Buffer { callbacks: self.clone(), memory, len, room: len, end: Occasion::FileClose };
        Ok(ImageFile { buffer: buffer.into(), increment: increment.max(1) })
    }
}

struct Buffer {
    callbacks: ImageCallbacks,
    memory: Opaque,
    /// All of the room is initialised.
    room: usize,
    len: usize,
    end: Occasion,
}

impl Buffer {
    fn bytes(&self) -> &[u8] {
        if self.len == 0 {
            &[]
        } else {
            // SAFETY: so many bytes are there and initialised.
            unsafe { std::slice::from_raw_parts(self.memory.0.cast(), self.len) }
        }
    }

    /// What it grows by is zeros.
    fn resize(&mut self, len: usize, increment: usize) -> io::Result<()> {
        let (callbacks, mut cleared) = (&self.callbacks.0.0, len);
        if len > self.room {
            let room = len.checked_next_multiple_of(increment).ok_or(io::ErrorKind::FileTooLarge)?;
            // SAFETY: the memory came from these callbacks.
            let moved = unsafe {
                match callbacks.image_realloc {
                    Some(resize) => resize(self.memory, room, Occasion::FileResize, callbacks.udata),
                    None => Opaque(libc::realloc(self.memory.0, room)),
                }
            };
            self.memory = checked(moved, room).map_err(|_| io::ErrorKind::StorageFull)?;
            (self.room, cleared) = (room, room);
        }
        if cleared > self.len {
            // SAFETY: the range lies within the room.
            unsafe { self.memory.0.cast::<u8>().add(self.len).write_bytes(0, cleared - self.len) };
        }
        self.len = len;
        Ok(())
    }

    fn release(&mut self) {
        let memory = std::mem::replace(&mut self.memory, Opaque::NULL);
        (self.len, self.room) = (0, 0);
        if !memory.0.is_null() {
            // SAFETY: it came from these callbacks, and is forgotten.
            unsafe { self.callbacks.0.0.free(memory, self.end) };
        }
    }
}

impl Drop for Buffer {
    fn drop(&mut self) {
        self.release();
    }
}

/// The image in a list, which its copies share.
#[derive(Clone)]
pub(crate) struct Image(Arc<Buffer>);

impl PartialEq for Image {
    fn eq(&self, other: &Self) -> bool {
        self.bytes() == other.bytes()
    }
}

impl Image {
    pub fn new(bytes: &[u8], callbacks: Option<ImageCallbacks>) -> Result<Self> {
        let callbacks = callbacks.map_or_else(|| ImageCallbacks::new(&Callbacks::NONE), Ok)?;
        let (memory, len) = (callbacks.0.0.copy(bytes, Occasion::ListSet)?, bytes.len());
        Ok(Self(Arc::new(Buffer { callbacks, memory, len, room: len, end: Occasion::ListClose })))
    }

    pub fn bytes(&self) -> &[u8] {
        self.0.bytes()
    }

    pub fn copy_for_program(&self) -> Result<*mut c_void> {
        self.0.callbacks.0.0.copy(self.bytes(), Occasion::ListGet).map(|memory| memory.0)
    }
}

pub(crate) struct ImageFile {
    buffer: Mutex<Buffer>,
    increment: usize,
}

impl std::fmt::Debug for ImageFile {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("ImageFile")
    }
}

impl Driver for ImageFile {
    fn read_at(&self, at: u64, buf: &mut [u8], _: Label) -> io::Result<()> {
        let buffer = self.buffer.lock();
        let rest = buffer.bytes().get(at as usize..).unwrap_or_default();
        let (present, past_end) = buf.split_at_mut(rest.len().min(buf.len()));
        present.copy_from_slice(&rest[..present.len()]);
        past_end.fill(0);
        Ok(())
    }

    fn write_at(&self, at: u64, buf: &[u8], _: Label) -> io::Result<()> {
        let (buffer, end) = (&mut *self.buffer.lock(), (at as usize).checked_add(buf.len()));
        buffer.resize(end.ok_or(io::ErrorKind::FileTooLarge)?.max(buffer.len), self.increment)?;
        // SAFETY: the buffer now reaches to the end of the range.
        unsafe { buffer.memory.0.cast::<u8>().add(at as usize).copy_from(buf.as_ptr(), buf.len()) };
        Ok(())
    }

    fn len(&self) -> io::Result<u64> {
        Ok(self.buffer.lock().len as u64)
    }

    fn set_len(&self, len: u64) -> io::Result<()> {
        self.buffer.lock().resize(len as usize, self.increment)
    }

    fn close(&self) -> io::Result<()> {
        self.buffer.lock().release();
        Ok(())
    }

    fn capabilities(&self) -> Capabilities<'_> {
        let mut capabilities = Capabilities::default();
        (capabilities.in_memory, capabilities.request_cost) = (true, 0);
        capabilities
    }
}
