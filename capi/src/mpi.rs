//! The functions that take or give handles of MPI's, and the end of MPI.

use std::ptr::null_mut;
use std::sync::Once;

use h5glass::plist::FileAccess;
use h5glass::plist::file_access::{FileDriver, MpioDriver};
use h5glass::vfd::mpi::ffi::{self, MPI_Comm, MPI_Info};
use h5glass::vfd::{Mpi, Team};

use crate::h5p::{self, DriverChoice, FileAccessValues};
use crate::location::OpenFile;
use crate::prelude::*;

#[unsafe(no_mangle)]
#[unsafe(link_section = ".data.ids")]
static H5FD_mpi_opt_types_g: bool = true;

fn check(status: c_int) -> Result<()> {
    if status == 0 { Ok(()) } else { Err(failure!(Internal, Mpi, "MPI failed with the code {status}")) }
}

/// MPI deletes the attributes of `MPI_COMM_SELF` at the start of its end, the latest first. So this follows the first
/// open, by which MPI-IO and the engine have set theirs.
pub(crate) fn close_files_at_finalize() {
    extern "C" fn close(_: MPI_Comm, _: c_int, _: *mut c_void, _: *mut c_void) -> c_int {
        crate::h5::close_files("at the end of MPI");
        0
    }
    extern "C" fn never_copy(
        _: MPI_Comm,
        _: c_int,
        _: *mut c_void,
        _: *mut c_void,
        _: *mut c_void,
        is_copied: *mut c_int,
    ) -> c_int {
        // SAFETY: MPI passes a valid pointer.
        unsafe { is_copied.write(0) };
        0
    }
    static ARRANGED: Once = Once::new();
    // SAFETY: MPI is running, and the functions have the types that it expects.
    ARRANGED.call_once(|| unsafe {
        let mut key = 0;
        ffi::MPI_Comm_create_keyval(Some(never_copy), Some(close), &mut key, null_mut());
        ffi::MPI_Comm_set_attr(ffi::RSMPI_COMM_SELF, key, null_mut());
    });
}

fn set_ranks(list: Id, comm: MPI_Comm, info: MPI_Info, chooses_driver: bool) -> Result<()> {
    h5p::replace(list, |values: &mut FileAccessValues| {
        let driver = FileAccess::build().mpio(comm, Some(info)).finish()?.driver();
        if chooses_driver || values.driver.is_parallel() {
            values.driver = DriverChoice::Named(driver.clone());
        }
        values.ranks = Some(driver);
        Ok(())
    })
}

#[api(PropertyList, CantSet)]
fn H5Pset_fapl_mpio(list: Id, comm: MPI_Comm, info: MPI_Info) -> Result<()> {
    set_ranks(list, comm, info, true)
}

#[api(PropertyList, CantSet)]
fn H5Pset_mpi_params(list: Id, comm: MPI_Comm, info: MPI_Info) -> Result<()> {
    set_ranks(list, comm, info, false)
}

#[api(PropertyList, CantGet)]
fn H5Pget_fapl_mpio(list: Id, comm: Out<MPI_Comm>, info: Out<MPI_Info>) -> Result<()> {
    if !h5p::read::<FileAccessValues>(list)?.driver.is_parallel() {
        return Err(failure!(PropertyList, BadValue, "the list's driver is not MPI-IO"));
    }
    H5Pget_mpi_params(list, comm, info)
}

/// The program frees the copies that it gets.
#[api(PropertyList, CantGet)]
fn H5Pget_mpi_params(list: Id, comm: Out<MPI_Comm>, info: Out<MPI_Info>) -> Result<()> {
    let values = h5p::read::<FileAccessValues>(list)?;
    // SAFETY: the list keeps its handles valid, and the pointers are to locals.
    unsafe {
        let (mut comm_copy, mut info_copy) = (ffi::RSMPI_COMM_NULL, ffi::RSMPI_INFO_NULL);
        if let Some(FileDriver::Mpio(own)) = &values.ranks {
            if comm.is_wanted() {
                check(ffi::MPI_Comm_dup(own.comm, &mut comm_copy))?;
            }
            if info.is_wanted() && own.info != ffi::RSMPI_INFO_NULL {
                check(ffi::MPI_Info_dup(own.info, &mut info_copy))?;
            }
        }
        comm.set(comm_copy);
        info.set(info_copy);
    }
    Ok(())
}

#[api(File, CantSet)]
fn H5Fset_mpi_atomicity(file: Id, is_atomic: bool) -> Result<()> {
    Ok(ids::get::<OpenFile>(file)?.file.set_atomicity(is_atomic)?)
}

#[api(File, CantGet)]
fn H5Fget_mpi_atomicity(file: Id, is_atomic: Out<bool>) -> Result<()> {
    is_atomic.give(ids::get::<OpenFile>(file)?.file.atomicity()?)
}

/// Rank 0 runs `work` once all have come, and all learn how it went.
pub(crate) fn on_first_rank(ranks: &MpioDriver, work: impl FnOnce() -> Result<()>) -> Result<()> {
    // SAFETY: `ranks` keeps its handle valid.
    let team = Team::new(&unsafe { Mpi::from_raw(ranks.comm) }, FileAccess::try_new()?.rank_timeout())?;
    team.barrier()?;
    let outcome = if team.rank() == 0 { work() } else { Ok(()) };
    let told =
        team.broadcast(0, outcome.as_ref().err().map_or(Vec::new(), |it| it.0.text.to_string().into()))?;
    outcome?;
    if told.is_empty() {
        Ok(())
    } else {
        Err(failure!(Internal, Mpi, "rank 0 failed: {}", String::from_utf8_lossy(&told)))
    }
}
