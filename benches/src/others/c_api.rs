//! libhdf5 without hdf5-metno, on the small operations, where the binding's own cost shows.

use std::ffi::{CStr, CString, c_char, c_void};
use std::ptr::{from_mut, from_ref, null, null_mut};

use hdf5_metno_sys::h5::{H5_index_t, H5_iter_order_t, H5free_memory, H5open};
use hdf5_metno_sys::h5i::{H5Idec_ref, hid_t};
use hdf5_metno_sys::h5p::H5P_DEFAULT as DEFAULT;
use hdf5_metno_sys::h5s::{H5S_ALL as ALL, H5S_UNLIMITED, H5S_class_t, H5S_seloper_t};
use hdf5_metno_sys::{h5a, h5d, h5f, h5g, h5l, h5p, h5s, h5t};

use crate::data::{Run, digest};

/// Calls libhdf5, which must succeed.
macro_rules! c {
    ($call:expr) => {{
        // SAFETY: each pointer is to a live local that has as many elements as the call's dataspace.
        let status = unsafe { $call };
        assert!(status >= 0, "{} failed", stringify!($call));
        status
    }};
}

struct Id(hid_t);

impl Drop for Id {
    fn drop(&mut self) {
        c!(H5Idec_ref(self.0));
    }
}

pub fn step(name: &str, run: &mut Run) -> Option<u64> {
    c!(H5open());
    Some(match name {
        "create_objects" => run.timed(create_objects),
        "walk_objects" => run.timed(walk_objects),
        "append" => run.timed(append),
        "read_windows" => digest(run.timed(read_windows)),
        "reopen" => {
            let read = |run: &Run| Vec::from_iter((0..run.scaled(5000)).map(|_| read_row(&open(run))));
            digest(run.timed(read).into_iter().flatten())
        }
        _ => return None,
    })
}

fn path(run: &Run) -> CString {
    CString::new(run.path.as_os_str().as_encoded_bytes()).expect("no NUL")
}

fn create(run: &Run) -> Id {
    Id(c!(h5f::H5Fcreate(path(run).as_ptr(), h5f::H5F_ACC_TRUNC, DEFAULT, DEFAULT)))
}

fn open(run: &Run) -> Id {
    Id(c!(h5f::H5Fopen(path(run).as_ptr(), h5f::H5F_ACC_RDONLY, DEFAULT)))
}

fn space(dims: &[u64]) -> Id {
    Id(c!(h5s::H5Screate_simple(dims.len() as i32, dims.as_ptr(), null())))
}

fn select(dataset: &Id, corner: [u64; 2], shape: [u64; 2]) -> Id {
    let space = Id(c!(h5d::H5Dget_space(dataset.0)));
    c!(h5s::H5Sselect_hyperslab(
        space.0,
        H5S_seloper_t::H5S_SELECT_SET,
        corner.as_ptr(),
        null(),
        shape.as_ptr(),
        null()
    ));
    space
}

fn double() -> hid_t {
    *hdf5_metno::globals::H5T_NATIVE_DOUBLE
}

fn integer() -> hid_t {
    *hdf5_metno::globals::H5T_NATIVE_INT64
}

fn string() -> Id {
    let string = Id(c!(h5t::H5Tcopy(*hdf5_metno::globals::H5T_C_S1)));
    c!(h5t::H5Tset_size(string.0, h5t::H5T_VARIABLE));
    c!(h5t::H5Tset_cset(string.0, h5t::H5T_cset_t::H5T_CSET_UTF8));
    string
}

fn data(parent: &Id) -> Id {
    Id(c!(h5d::H5Dopen2(parent.0, c"data".as_ptr(), DEFAULT)))
}

fn read_row(parent: &Id) -> [f64; 16] {
    let mut row = [0.0; 16];
    c!(h5d::H5Dread(data(parent).0, double(), ALL, ALL, DEFAULT, row.as_mut_ptr().cast()));
    row
}

fn create_objects(run: &Run) -> u64 {
    let (file, row, string) = (create(run), space(&[16]), string());
    let scalar = Id(c!(h5s::H5Screate(H5S_class_t::H5S_SCALAR)));
    for number in 0..run.scaled(20_000) {
        let name = CString::new(format!("group {number}")).expect("no NUL");
        let group = Id(c!(h5g::H5Gcreate2(file.0, name.as_ptr(), DEFAULT, DEFAULT, DEFAULT)));
        let dataset =
            Id(c!(h5d::H5Dcreate2(group.0, c"data".as_ptr(), double(), row.0, DEFAULT, DEFAULT, DEFAULT)));
        c!(h5d::H5Dwrite(dataset.0, double(), ALL, ALL, DEFAULT, [number as f64; 16].as_ptr().cast()));
        let set = |name: &CStr, ty: hid_t, value: *const c_void| {
            let attribute = Id(c!(h5a::H5Acreate2(group.0, name.as_ptr(), ty, scalar.0, DEFAULT, DEFAULT)));
            c!(h5a::H5Awrite(attribute.0, ty, value));
        };
        set(c"number", integer(), from_ref(&(number as i64)).cast());
        set(c"time", double(), from_ref(&(number as f64 / 2.0)).cast());
        set(c"label", string.0, from_ref(&c"a label".as_ptr()).cast());
    }
    0
}

unsafe extern "C" fn note_name(
    _: hid_t,
    name: *const c_char,
    _: *const h5l::H5L_info2_t,
    names: *mut c_void,
) -> i32 {
    // SAFETY: libhdf5 passes a terminated name, and the vector that `walk_objects` gave it.
    unsafe { (*names.cast::<Vec<CString>>()).push(CStr::from_ptr(name).into()) };
    0
}

fn walk_objects(run: &Run) -> u64 {
    let (file, string, mut names, mut sum) = (open(run), string(), Vec::<CString>::new(), 0u64);
    let (index, order) = (H5_index_t::H5_INDEX_NAME, H5_iter_order_t::H5_ITER_NATIVE);
    c!(h5l::H5Literate2(file.0, index, order, null_mut(), Some(note_name), from_mut(&mut names).cast()));
    for name in names {
        let group = Id(c!(h5g::H5Gopen2(file.0, name.as_ptr(), DEFAULT)));
        let get = |name: &CStr, ty: hid_t, value: *mut c_void| {
            let attribute = Id(c!(h5a::H5Aopen(group.0, name.as_ptr(), DEFAULT)));
            c!(h5a::H5Aread(attribute.0, ty, value));
        };
        let (mut number, mut time, mut label) = (0i64, 0f64, null_mut::<c_char>());
        get(c"number", integer(), from_mut(&mut number).cast());
        get(c"time", double(), from_mut(&mut time).cast());
        get(c"label", string.0, from_mut(&mut label).cast());
        // SAFETY: libhdf5 has just allocated the string.
        let len = unsafe { CStr::from_ptr(label) }.count_bytes();
        c!(H5free_memory(label.cast()));
        sum = sum.wrapping_add(digest(read_row(&group).into_iter().chain([number as f64, time, len as f64])));
    }
    sum
}

fn append(run: &Run) -> u64 {
    let (file, row) = (create(run), space(&[1, 16]));
    let list = Id(c!(h5p::H5Pcreate(*hdf5_metno::globals::H5P_DATASET_CREATE)));
    c!(h5p::H5Pset_chunk(list.0, 2, [1024, 16].as_ptr()));
    let empty = Id(c!(h5s::H5Screate_simple(2, [0, 16].as_ptr(), [H5S_UNLIMITED, 16].as_ptr())));
    let dataset =
        Id(c!(h5d::H5Dcreate2(file.0, c"data".as_ptr(), double(), empty.0, DEFAULT, list.0, DEFAULT)));
    for number in 0..run.scaled(100_000) as u64 {
        c!(h5d::H5Dset_extent(dataset.0, [number + 1, 16].as_ptr()));
        let end = select(&dataset, [number, 0], [1, 16]);
        c!(h5d::H5Dwrite(dataset.0, double(), row.0, end.0, DEFAULT, [number as f64; 16].as_ptr().cast()));
    }
    0
}

fn read_windows(run: &Run) -> Vec<f64> {
    let (file, memory, mut window) = (open(run), space(&[16, 16]), [0.0; 256]);
    let dataset = data(&file);
    let sum = |(row, column)| {
        let selected = select(&dataset, [row as u64, column as u64], [16, 16]);
        c!(h5d::H5Dread(dataset.0, double(), memory.0, selected.0, DEFAULT, window.as_mut_ptr().cast()));
        window.iter().sum()
    };
    run.windows().map(sum).collect()
}
