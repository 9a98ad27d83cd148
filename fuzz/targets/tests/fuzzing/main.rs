//! The generator, and the fuzz targets on the inputs that once failed.

mod filters;
mod generator;
mod replay;
