//! Gives the library libhdf5's name, so that a program which has it preloaded never maps the real one.

fn main() {
    if std::env::var("CARGO_CFG_TARGET_OS").is_ok_and(|system| system == "linux") {
        println!("cargo::rustc-cdylib-link-arg=-Wl,-soname,libhdf5.so.320");
    }
    // It is preloaded into shells and launchers too, which have no path to MPI of their own.
    #[cfg(feature = "mpio")]
    for folder in build_probe_mpi::probe().map_or(Vec::new(), |mpi| mpi.lib_paths) {
        println!("cargo::rustc-cdylib-link-arg=-Wl,-rpath,{}", folder.display());
    }
}
