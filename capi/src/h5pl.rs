//! `H5PL`: where plugins are looked for.

unsupported! {
    "it is not written yet":
    H5PLset_loading_state, H5PLget_loading_state, H5PLappend, H5PLprepend, H5PLreplace, H5PLinsert, H5PLremove,
    H5PLget, H5PLsize,
}
