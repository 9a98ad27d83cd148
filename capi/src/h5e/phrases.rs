//! The phrases by which programs tell libhdf5's errors apart. h5py gives them little else, so they test its messages.

/// The text of a function's own frame.
pub(super) fn of_function(name: &str) -> String {
    let deed = match name.trim_end_matches(['1', '2']) {
        "H5Fopen" => "open file",
        "H5Fcreate" => "create file",
        "H5Oopen" => "open object",
        "H5Gopen" => "open group",
        "H5Gcreate" => "create group",
        "H5Dopen" => "open dataset",
        "H5Dcreate" => "create dataset",
        "H5Aopen" | "H5Aopen_by_name" => "open attribute",
        "H5Acreate" | "H5Acreate_by_name" => "create attribute",
        "H5Olink" => return "unable to create link".into(),
        _ => return [name, " failed"].concat(),
    };
    ["unable to synchronously ", deed].concat()
}
