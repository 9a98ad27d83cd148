//! The phrases by which programs tell libhdf5's errors apart. h5py gives them little else, so they test its messages.

/// The text of the frame of a function that has one even where an argument is wrong.
pub(super) fn of_function(name: &str) -> Option<&'static str> {
    Some(match name.trim_end_matches("_async").trim_end_matches(['1', '2']) {
        "H5Fopen" => "unable to synchronously open file",
        "H5Fcreate" => "unable to synchronously create file",
        "H5Freopen" => "unable to synchronously reopen file",
        "H5Fflush" => "unable to synchronously flush file",
        "H5Oopen" => "unable to synchronously open object",
        "H5Ocopy" => "unable to synchronously copy object",
        "H5Gopen" => "unable to synchronously open group",
        "H5Gcreate" => "unable to synchronously create group",
        "H5Dopen" => "unable to synchronously open dataset",
        "H5Dcreate" => "unable to synchronously create dataset",
        "H5Dget_space" => "unable to synchronously get dataspace",
        "H5Dset_extent" => "unable to synchronously change a dataset's dimensions",
        "H5Dread" => "can't synchronously read data",
        "H5Dwrite" => "can't synchronously write data",
        "H5Aopen" | "H5Aopen_by_name" | "H5Aopen_by_idx" => "unable to synchronously open attribute",
        "H5Acreate" | "H5Acreate_by_name" => "unable to synchronously create attribute",
        "H5Aexists" | "H5Aexists_by_name" => "can't synchronously determine if attribute exists",
        "H5Arename" | "H5Arename_by_name" => "can't synchronously rename attribute",
        "H5Lcreate_soft" => "unable to synchronously create soft link",
        "H5Lexists" => "unable to synchronously check link existence",
        "H5Tcommit" => "unable to commit datatype synchronously",
        "H5Topen" => "unable to open named datatype synchronously",
        _ => return None,
    })
}

/// The text of any other function's frame.
pub(super) fn of_other(name: &str) -> String {
    if name == "H5Olink" { "unable to create link".into() } else { [name, " failed"].concat() }
}
