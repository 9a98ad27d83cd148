//! Generate and mutate HDF5 files, to fuzz any program that reads them.
