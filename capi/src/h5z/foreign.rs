//! A filter that is written in C, as a codec.

use std::ffi::{CStr, c_char};

use h5glass::filters::{Codec, Decoded, Encoded};
use parking_lot::ReentrantMutex;

use crate::prelude::*;

pub(super) type OfDataset = Option<unsafe extern "C" fn(Id, Id, Id) -> c_int>;
type Run = unsafe extern "C" fn(c_uint, usize, *const c_uint, usize, *mut usize, *mut *mut c_void) -> usize;

/// `H5Z_FLAG_REVERSE`.
const DECODING: c_uint = 0x100;

#[repr(C)]
struct H5Z_class1_t {
    id: c_int,
    name: *const c_char,
    can_apply: OfDataset,
    set_local: OfDataset,
    filter: Option<Run>,
}

#[repr(C)]
struct H5Z_class2_t {
    version: c_int,
    id: c_int,
    encoder_present: c_uint,
    decoder_present: c_uint,
    name: *const c_char,
    can_apply: OfDataset,
    set_local: OfDataset,
    filter: Option<Run>,
}

pub(crate) struct Foreign {
    id: u16,
    name: String,
    encodes: bool,
    pub(super) can_apply: OfDataset,
    pub(super) set_local: OfDataset,
    run: Run,
    /// Nothing says that it is safe for threads.
    turn: ReentrantMutex<()>,
}

impl Foreign {
    /// # Safety
    /// `class` is null, or points to a class of either version. The first starts with a number that is not 1.
    pub unsafe fn new(class: *const c_void) -> Result<Self> {
        // SAFETY: as the caller promises.
        let (encodes, H5Z_class1_t { id, name, can_apply, set_local, filter }) = unsafe {
            match class.cast::<c_int>().as_ref() {
                None => return Err(bad_value!("the class is null")),
                Some(1) => {
                    let H5Z_class2_t { id, name, can_apply, set_local, filter, encoder_present, .. } =
                        class.cast::<H5Z_class2_t>().read();
                    (encoder_present != 0, H5Z_class1_t { id, name, can_apply, set_local, filter })
                }
                Some(_) => (true, class.cast::<H5Z_class1_t>().read()),
            }
        };
        // SAFETY: the class's name is text.
        let name = (!name.is_null()).then(|| unsafe { CStr::from_ptr(name) }.to_string_lossy().into());
        let (id, run) =
            (super::number(id)?, filter.ok_or_else(|| bad_value!("the filter's function is null"))?);
        Ok(Self {
            id,
            name: name.unwrap_or_default(),
            encodes,
            can_apply,
            set_local,
            run,
            turn: Default::default(),
        })
    }

    /// The function works on memory from `malloc`, which it may replace.
    fn apply(
        &self,
        flags: c_uint,
        params: &[u32],
        input: &[u8],
        limit: usize,
        out: &mut Vec<u8>,
    ) -> h5glass::Result<()> {
        let mut buffer = crate::c::allocated_text(input).map_err(std::io::Error::from)?.cast::<c_void>();
        let (mut room, _turn) = (input.len(), self.turn.lock());
        // SAFETY: the program has registered the function for this. It leaves `len` bytes in memory from `malloc`.
        let len = unsafe {
            let len = (self.run)(flags, params.len(), params.as_ptr(), input.len(), &mut room, &mut buffer);
            if (1..=limit).contains(&len) {
                out.extend_from_slice(std::slice::from_raw_parts(buffer.cast(), len));
            }
            libc::free(buffer);
            len
        };
        match len {
            0 => Err("the filter's function failed".into()),
            _ if len > limit => {
                Err(format!("the filter gave {len} bytes, where at most {limit} belong").into())
            }
            _ => Ok(()),
        }
    }
}

impl Codec for Foreign {
    fn id(&self) -> u16 {
        self.id
    }

    fn name(&self) -> &str {
        &self.name
    }

    fn decode(
        &self,
        params: &[u32],
        input: &[u8],
        limit: usize,
        out: &mut Vec<u8>,
    ) -> h5glass::Result<Decoded> {
        self.apply(DECODING, params, input, limit, out).map(|()| Decoded::Output)
    }

    fn encode(&self, params: &[u32], input: &[u8], out: &mut Vec<u8>) -> h5glass::Result<Encoded> {
        self.apply(0, params, input, usize::MAX, out).map(|()| Encoded::Output)
    }

    fn can_encode(&self) -> bool {
        self.encodes
    }
}
