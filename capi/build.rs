//! Gives the library libhdf5's name, so that a program which has it preloaded never maps the real one.

fn main() {
    if std::env::var("CARGO_CFG_TARGET_OS").is_ok_and(|system| system == "linux") {
        println!("cargo::rustc-cdylib-link-arg=-Wl,-soname,libhdf5.so.320");
    }
}
