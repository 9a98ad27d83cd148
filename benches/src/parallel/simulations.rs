//! The I/O of a stencil code and of an AMR code, on h5glass and on libhdf5's C API.

use std::ffi::CString;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::ptr::null;
use std::time::Instant;

use h5glass::dataset::{DatasetTransfer, MpioTransferMode};
use h5glass::vfd::mpi::ffi::RSMPI_INFO_NULL;
use h5glass::vfd::mpi::topology::SimpleCommunicator;
use h5glass::vfd::mpi::traits::{AsRaw, Communicator, CommunicatorCollectives};
use hdf5_metno_sys::h5i::{H5Idec_ref, hid_t};
use hdf5_metno_sys::h5p::H5P_DEFAULT as DEFAULT;
use hdf5_metno_sys::h5s::H5S_seloper_t::{self, H5S_SELECT_OR, H5S_SELECT_SET};
use hdf5_metno_sys::{h5, h5d, h5f, h5p, h5s, h5t};
use ndarray::{Array3, Ix3, SliceInfo, SliceInfoElem, s};

use crate::{Result, SIDE, digest};

/// How the field is dealt out.
#[derive(Clone, Copy)]
pub enum Mesh {
    /// One box for each rank, split along `axis`.
    Split { axis: usize, ghosts: usize },
    /// Cubes of this side with a layer of ghost cells, of which later ranks have more.
    Cubes(usize),
}

/// A name, a mesh, and whether it is read. The first is the measure for the others.
pub const ROWS: [(&str, Mesh, bool); 7] = [
    ("one slab", Mesh::Split { axis: 0, ghosts: 0 }, false),
    ("stencil, in slabs", Mesh::Split { axis: 0, ghosts: 2 }, false),
    ("stencil, interleaved", Mesh::Split { axis: 2, ghosts: 2 }, false),
    ("AMR, boxes of 32", Mesh::Cubes(32), false),
    ("AMR, boxes of 16", Mesh::Cubes(16), false),
    ("restart, in slabs", Mesh::Split { axis: 0, ghosts: 2 }, true),
    ("restart, interleaved", Mesh::Split { axis: 2, ghosts: 2 }, true),
];

/// A box of the field, with ghost cells around it.
#[derive(Clone, PartialEq)]
struct Patch {
    origin: [usize; 3],
    shape: [usize; 3],
    ghosts: usize,
    cells: Array3<f64>,
}

type Slice = SliceInfo<[SliceInfoElem; 3], Ix3, Ix3>;

impl Patch {
    fn new(origin: [usize; 3], shape: [usize; 3], ghosts: usize) -> Self {
        let mut patch =
            Self { origin, shape, ghosts, cells: Array3::from_elem(shape.map(|it| it + 2 * ghosts), -1.0) };
        let interior = patch.interior();
        for ((z, y, x), cell) in patch.cells.slice_mut(interior).indexed_iter_mut() {
            *cell = (((z + origin[0]) * SIDE + y + origin[1]) * SIDE + x + origin[2]) as f64;
        }
        patch
    }

    fn at(&self, [z, y, x]: [usize; 3]) -> Slice {
        s![z..z + self.shape[0], y..y + self.shape[1], x..x + self.shape[2]]
    }

    fn interior(&self) -> Slice {
        self.at([self.ghosts; 3])
    }
}

fn patches_of(mesh: Mesh, rank: usize, size: usize) -> Vec<Patch> {
    match mesh {
        Mesh::Split { axis, ghosts } => {
            let (mut origin, mut shape) = ([0; 3], [SIDE; 3]);
            origin[axis] = SIDE * rank / size;
            shape[axis] = SIDE * (rank + 1) / size - origin[axis];
            vec![Patch::new(origin, shape, ghosts)]
        }
        Mesh::Cubes(side) => {
            let along = SIDE / side;
            let scattered = |number: usize| (number as f64 * 0.618_033_988_75).fract();
            let own =
                (0..along.pow(3)).filter(|&it| (scattered(it).powf(0.8) * size as f64) as usize == rank);
            let origin = |number: usize| [number / along / along, number / along % along, number % along];
            own.map(|number| Patch::new(origin(number).map(|at| at * side), [side; 3], 1)).collect()
        }
    }
}

fn on_h5glass(world: &SimpleCommunicator, path: &Path, patches: &mut [Patch], reads: bool) -> Result<()> {
    let collective = DatasetTransfer::build().mpio(MpioTransferMode::Collective).finish()?;
    let mut builder = h5glass::File::with_options();
    builder.fapl().mpi(world);
    let file = if reads { builder.open(path) } else { builder.create(path) }?;
    if reads {
        let field = file.dataset("field")?;
        for patch in patches {
            let (place, interior) = (patch.at(patch.origin), patch.interior());
            field.as_reader().transfer(&collective).read_into_view(place, patch.cells.slice_mut(interior))?;
        }
    } else {
        let field = file.new_dataset::<f64>().shape([SIDE; 3]).create("field")?;
        let boxes = patches.iter().map(|it| (it.cells.slice(it.interior()), it.at(it.origin)));
        field.as_writer().transfer(&collective).write_boxes(boxes)?;
    }
    Ok(file.close()?)
}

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

fn select(space: &Id, operation: H5S_seloper_t, start: [usize; 3], shape: [usize; 3]) {
    let [start, shape] = [start, shape].map(|sizes| sizes.map(|size| size as u64));
    c!(h5s::H5Sselect_hyperslab(space.0, operation, start.as_ptr(), null(), shape.as_ptr(), null()));
}

fn selection(whole: [usize; 3], start: [usize; 3], shape: [usize; 3]) -> Id {
    let space = Id(c!(h5s::H5Screate_simple(3, whole.map(|size| size as u64).as_ptr(), null())));
    select(&space, H5S_SELECT_SET, start, shape);
    space
}

/// The interiors of cubes, which are in row-major order, in the order of their union.
fn packed(cubes: &[Patch]) -> Vec<f64> {
    let mut cells = Vec::with_capacity(cubes.iter().map(|cube| cube.shape.iter().product::<usize>()).sum());
    for layer in cubes.chunk_by(|a, b| a.origin[0] == b.origin[0]) {
        for z in 0..layer[0].shape[0] {
            for row in layer.chunk_by(|a, b| a.origin[1] == b.origin[1]) {
                for y in 0..row[0].shape[1] {
                    for Patch { cells: own, ghosts, shape, .. } in row {
                        let first = ((z + ghosts) * own.dim().1 + y + ghosts) * own.dim().2 + ghosts;
                        cells.extend_from_slice(&own.as_slice().unwrap_or_default()[first..first + shape[2]]);
                    }
                }
            }
        }
    }
    cells
}

/// A call takes one buffer, so several boxes are copied into one and written as their union.
fn on_libhdf5(world: &SimpleCommunicator, path: &Path, patches: &mut [Patch], reads: bool) -> Result<()> {
    let (name, field) = (CString::new(path.as_os_str().as_bytes())?, c"field".as_ptr());
    c!(h5::H5open());
    let (double, access) = (*h5t::H5T_NATIVE_DOUBLE, Id(c!(h5p::H5Pcreate(*h5p::H5P_CLS_FILE_ACCESS))));
    c!(h5p::H5Pset_fapl_mpio(access.0, world.as_raw(), RSMPI_INFO_NULL));
    let list = Id(c!(h5p::H5Pcreate(*h5p::H5P_CLS_DATASET_XFER)));
    c!(h5p::H5Pset_dxpl_mpio(list.0, h5p::H5FD_mpio_xfer_t::H5FD_MPIO_COLLECTIVE));
    let place = selection([SIDE; 3], [0; 3], [0; 3]);
    let file = Id(match reads {
        true => c!(h5f::H5Fopen(name.as_ptr(), h5f::H5F_ACC_RDONLY, access.0)),
        false => c!(h5f::H5Fcreate(name.as_ptr(), h5f::H5F_ACC_TRUNC, DEFAULT, access.0)),
    });
    let dataset = Id(match reads {
        true => c!(h5d::H5Dopen2(file.0, field, DEFAULT)),
        false => c!(h5d::H5Dcreate2(file.0, field, double, place.0, DEFAULT, DEFAULT, DEFAULT)),
    });
    if let [patch] = patches {
        let memory = selection(patch.cells.dim().into(), [patch.ghosts; 3], patch.shape);
        let (place, cells) = (selection([SIDE; 3], patch.origin, patch.shape), patch.cells.as_mut_ptr());
        match reads {
            true => c!(h5d::H5Dread(dataset.0, double, memory.0, place.0, list.0, cells.cast())),
            false => c!(h5d::H5Dwrite(dataset.0, double, memory.0, place.0, list.0, cells.cast())),
        };
        return Ok(());
    }
    patches.iter().for_each(|patch| select(&place, H5S_SELECT_OR, patch.origin, patch.shape));
    let cells = packed(patches);
    let memory = selection([1, 1, cells.len()], [0; 3], [1, 1, cells.len()]);
    c!(h5d::H5Dwrite(dataset.0, double, memory.0, place.0, list.0, cells.as_ptr().cast()));
    Ok(())
}

/// A figure of this process's memory, in MiB.
fn memory(name: &str) -> Result<f64> {
    let status = std::fs::read_to_string("/proc/self/status")?;
    let line = status.lines().find_map(|line| line.strip_prefix(name)).ok_or("Linux does not tell")?;
    Ok(line.trim_matches(|it: char| !it.is_ascii_digit()).parse::<f64>()? / 1024.0)
}

/// For h5glass and for libhdf5: the milliseconds of the best run, and the most MiB that a run added to rank 0.
pub fn compare(
    world: &SimpleCommunicator,
    folder: &Path,
    mesh: Mesh,
    reads: bool,
    runs: usize,
) -> Result<[[f64; 2]; 2]> {
    let (rank, size) = (world.rank() as usize, world.size() as usize);
    let (expected, paths) = (patches_of(mesh, rank, size), ["h5glass", "libhdf5"].map(|it| folder.join(it)));
    let (mut patches, mut figures) = (expected.clone(), [[f64::INFINITY, 0.0]; 2]);
    if reads {
        // Each reads what the other has written.
        on_libhdf5(world, &paths[0], &mut patches, false)?;
        on_h5glass(world, &paths[1], &mut patches, false)?;
    }
    for side in (0..runs.max(1)).flat_map(|_| [0, 1]) {
        if reads {
            patches.iter_mut().for_each(|patch| patch.cells.fill(-1.0));
        } else if rank == 0 && paths[side].exists() {
            std::fs::remove_file(&paths[side])?;
        }
        // SAFETY: it takes no pointers. Memory that the allocator had kept would not show as added.
        unsafe { libc::malloc_trim(0) };
        std::fs::write("/proc/self/clear_refs", "5")?;
        let before = memory("VmRSS")?;
        world.barrier();
        let start = Instant::now();
        match side {
            0 => on_h5glass(world, &paths[0], &mut patches, reads)?,
            _ => on_libhdf5(world, &paths[1], &mut patches, reads)?,
        }
        world.barrier();
        let [time, added] = &mut figures[side];
        (*time, *added) =
            (time.min(start.elapsed().as_secs_f64() * 1e3), added.max(memory("VmHWM")? - before));
        if patches != expected {
            return Err("a read has left other values".into());
        }
    }
    if rank == 0 && digest(&paths[0])? != digest(&paths[1])? {
        return Err("the engines' files differ".into());
    }
    world.barrier();
    Ok(figures)
}
