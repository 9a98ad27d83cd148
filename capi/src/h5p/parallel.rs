//! The settings of parallel files that need no handle of MPI's.

use h5glass::dataset::{MpioActualTransferMode, MpioTransferMode};
use h5glass::plist::DatasetTransfer;

use super::{FileAccessValues, LinkAccess, change, read, replace};
use crate::prelude::*;

/// `H5D_MPIO_SET_INDEPENDENT`.
const SET_INDEPENDENT: u32 = 1;

section! {
    /// All but the mode are hints.
    ParallelTransfer of H5P_CLS_DATASET_XFER_ID_g => {
        mode: c_int = 0,
        collective_option: c_int = 0,
        chunk_option: c_int = 0,
        chunks_per_rank: c_uint = 0,
        share_of_ranks: c_uint = 60,
        /// How the latest transfer went, and why not collectively.
        outcome: (MpioActualTransferMode, u32) = (MpioActualTransferMode::NoCollective, 0),
    }
}

accessors! { ParallelTransfer: H5Pset_dxpl_mpio H5Pget_dxpl_mpio(mode: c_int) if (0..=1).contains(&mode); }
accessors! { FileAccessValues: H5Pset_coll_metadata_write H5Pget_coll_metadata_write(writes_metadata_together: bool); }

macro_rules! hints {
    ($($set:ident($field:ident: $ty:ty);)+) => {$(
        #[api(PropertyList, CantSet)]
        fn $set(list: Id, $field: $ty) -> Result<()> {
            change(list, |values: &mut ParallelTransfer| {
                values.$field = $field;
                Ok(())
            })
        }
    )+};
}

hints! {
    H5Pset_dxpl_mpio_collective_opt(collective_option: c_int);
    H5Pset_dxpl_mpio_chunk_opt(chunk_option: c_int);
    H5Pset_dxpl_mpio_chunk_opt_num(chunks_per_rank: c_uint);
    H5Pset_dxpl_mpio_chunk_opt_ratio(share_of_ranks: c_uint);
}

/// Runs a transfer with the engine's list if `list` asks for a collective one, and notes there how it went.
#[inline]
pub(crate) fn transferring(list: Id, run: impl FnOnce(Option<&DatasetTransfer>) -> Result<()>) -> Result<()> {
    if list == Id::DEFAULT || !cfg!(feature = "mpio") {
        return run(None);
    }
    let (values, mut outcome) =
        (read::<ParallelTransfer>(list)?, (MpioActualTransferMode::NoCollective, SET_INDEPENDENT));
    if values.mode == 0 {
        run(None)?;
    } else {
        let collective = DatasetTransfer::build().mpio(MpioTransferMode::Collective).finish()?;
        run(Some(&collective))?;
        outcome = (collective.actual_io_mode()?, collective.no_collective_cause()?.global.bits());
    }
    if outcome == values.outcome || list.is_predefined() {
        return Ok(());
    }
    change(list, |values: &mut ParallelTransfer| {
        values.outcome = outcome;
        Ok(())
    })
}

#[api(PropertyList, CantGet)]
fn H5Pget_mpio_actual_io_mode(list: Id, mode: Out<c_int>) -> Result<()> {
    read::<ParallelTransfer>(list).map(|values| mode.set(values.outcome.0 as c_int))
}

/// `H5D_MPIO_LINK_CHUNK`, if there were chunks: all of them go in one operation.
#[api(PropertyList, CantGet)]
fn H5Pget_mpio_actual_chunk_opt_mode(list: Id, mode: Out<c_int>) -> Result<()> {
    let outcome = read::<ParallelTransfer>(list)?.outcome.0;
    mode.set((outcome == MpioActualTransferMode::ChunkCollective).into());
    Ok(())
}

#[api(PropertyList, CantGet)]
fn H5Pget_mpio_no_collective_cause(list: Id, local: Out<u32>, global: Out<u32>) -> Result<()> {
    read::<ParallelTransfer>(list)
        .map(|values| [local, global].iter().for_each(|cause| cause.set(values.outcome.1)))
}

/// A hint. Programs that set it still open objects alone, which libhdf5 forgives if it has them cached.
#[api(PropertyList, CantSet)]
fn H5Pset_all_coll_metadata_ops(list: Id, is_collective: bool) -> Result<()> {
    fn set(flag: &mut bool, to: bool) -> Result<()> {
        *flag = to;
        Ok(())
    }
    match read::<FileAccessValues>(list) {
        Ok(_) => replace(list, |values: &mut FileAccessValues| {
            set(&mut values.reads_metadata_together, is_collective)
        }),
        Err(_) => {
            replace(list, |values: &mut LinkAccess| set(&mut values.reads_metadata_together, is_collective))
        }
    }
}

#[api(PropertyList, CantGet)]
fn H5Pget_all_coll_metadata_ops(list: Id, is_collective: Out<bool>) -> Result<()> {
    let of_file = read::<FileAccessValues>(list).map(|values| values.reads_metadata_together);
    of_file.or_else(|_| Ok(read::<LinkAccess>(list)?.reads_metadata_together)).map(|it| is_collective.set(it))
}

#[cfg(not(feature = "mpio"))]
unsupported! {
    "this build lacks the feature `mpio`":
    H5Pset_fapl_mpio, H5Pget_fapl_mpio, H5Pset_mpi_params, H5Pget_mpi_params, H5Fset_mpi_atomicity, H5Fget_mpi_atomicity,
}
