//! The generator, and the fuzz targets on the inputs that once failed.

mod generator;
mod replay;
