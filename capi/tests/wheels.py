"""Writes or reads files with clients of both ABIs in one process. See check-wheel."""

import os
import re
import sys
from pathlib import Path

import h5py
import hdf5plugin
import netCDF4
import numpy as np
import tables

FIELD = np.sin(np.arange(40_000) / 100).reshape(200, 200)
CUBE = np.arange(50 * 150 * 70).reshape(50, 150, 70)
# SZ has no built-in codec.
FILTERS = {"zstd": hdf5plugin.Zstd(), "blosc2": hdf5plugin.Blosc2(), "sz": hdf5plugin.SZ(absolute=1e-4)}

if sys.argv[1] == "write":
    with h5py.File("plugins.h5", "w") as file:
        for name, options in FILTERS.items():
            file.create_dataset(name, data=FIELD, chunks=(100, 200), **options)
    with netCDF4.Dataset("field.nc", "w") as file:
        file.createVariable("field", "f8", [file.createDimension(name, 200) for name in "yx"], compression="zlib")[:] = FIELD
    with tables.open_file("table.h5", "w") as file:
        file.create_carray("/", "field", obj=FIELD, filters=tables.Filters(5, "blosc"))
        file.create_carray("/", "cube", obj=CUBE, chunkshape=(45, 101, 67), filters=tables.Filters(1, "blosc2"))
    h5py.File("live.h5", "w", libver="latest").close()
    if h5py.version.hdf5_version_tuple < (2,):
        with h5py.File("live.h5", "a") as file:
            file.create_dataset("rows", data=FIELD, maxshape=(None, 200))
            file.swmr_mode = True
            assert file.libver[0] == "v110"

with h5py.File("plugins.h5") as file:
    for name in FILTERS:
        assert np.allclose(file[name], FIELD, rtol=0, atol=1e-4 if name == "sz" else 0), name
        assert file[name].id.get_chunk_info(0).filter_mask == 0, name
with netCDF4.Dataset("field.nc") as file:
    assert np.array_equal(file["field"][:], FIELD)
with tables.open_file("table.h5") as file:
    assert np.array_equal(file.root.field[:], FIELD)
    # PyTables decodes the blocks of such a slice itself.
    assert np.array_equal(file.root.cube[20:48, 7:120, 60:69], CUBE[20:48, 7:120, 60:69])
assert bool(re.search(r"/libhdf5(-|\.so)", Path("/proc/self/maps").read_text())) != ("H5GLASS_RUN_MARK" in os.environ)
