//! `H5S`: dataspaces.

use h5glass::Dataspace;

use crate::prelude::*;

struct Space(Dataspace);

impl Held for Space {
    fn what() -> &'static str {
        "a dataspace"
    }

    fn kind(&self) -> Kind {
        Kind::DATASPACE
    }
}

pub(crate) fn get(id: Id) -> Result<Dataspace> {
    Ok(ids::get::<Space>(id)?.0.clone())
}

pub(crate) fn register(dataspace: Dataspace) -> Id {
    ids::register(Space(dataspace))
}

unsupported! {
    "it is not written yet":
    H5Sclose, H5Scombine_hyperslab, H5Scombine_select, H5Scopy, H5Screate, H5Screate_simple, H5Sdecode,
    H5Sencode2, H5Sextent_copy, H5Sextent_equal, H5Sget_regular_hyperslab, H5Sget_select_bounds,
    H5Sget_select_elem_npoints, H5Sget_select_elem_pointlist, H5Sget_select_hyper_blocklist,
    H5Sget_select_hyper_nblocks, H5Sget_select_npoints, H5Sget_select_type, H5Sget_simple_extent_dims,
    H5Sget_simple_extent_ndims, H5Sget_simple_extent_npoints, H5Sget_simple_extent_type,
    H5Sis_regular_hyperslab, H5Sis_simple, H5Smodify_select, H5Soffset_simple, H5Ssel_iter_close,
    H5Ssel_iter_create, H5Ssel_iter_get_seq_list, H5Ssel_iter_reset, H5Sselect_adjust, H5Sselect_all,
    H5Sselect_copy, H5Sselect_elements, H5Sselect_hyperslab, H5Sselect_intersect_block, H5Sselect_none,
    H5Sselect_project_intersection, H5Sselect_shape_same, H5Sselect_valid, H5Sset_extent_none,
    H5Sset_extent_simple, H5Sencode1,
}
