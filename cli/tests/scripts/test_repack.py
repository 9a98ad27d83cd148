"""Repacks a file from h5py with every filter, and checks each result with h5py. Usage: test_repack.py H5GLASS"""

import subprocess
import sys

import h5py
import hdf5plugin  # noqa: F401  (registers the third-party filters)
import numpy as np
from h5py import h5f, h5p

FILTERS = {
    "none": [],
    "shuffle deflate=1 fletcher32": [2, 1, 3],
    "szip": [4],
    "nbit": [5],
    "scaleoffset": [6],
    "bzip2": [307],
    "lzf": [32000],
    "blosc=zstd,3,bit": [32001],
    "blosc2=zstd,3,bit": [32026],
    "lz4": [32004],
    "bitshuffle": [32008],
    "bitshuffle=zstd": [32008],
    "zfp": [32013],
    "zstd": [32015],
}
ARRAYS = {
    "counts": np.arange(6000, dtype="<i4").reshape(60, 100) // 7,
    "big_endian": np.linspace(0, 1, 999, dtype=">f8"),
    "one": np.array([3], dtype="u1"),
    "records": np.array([(1, b"ab", [0.5, 2])] * 50, dtype=[("id", "u2"), ("tag", "S3"), ("pair", "f4", 2)]),
    "text": np.array([b"", "ø".encode()] * 20, dtype=h5py.string_dtype()),
}


def write_input():
    # Four-byte addresses change the size of every heap ID on the way to the copy.
    creation = h5p.create(h5p.FILE_CREATE)
    creation.set_sizes(4, 4)
    with h5py.File(h5f.create(b"in.h5", fcpl=creation)) as file:
        for name, array in ARRAYS.items():
            file[name] = array
        for name in ("x", "y"):
            file[name] = np.arange(60)
            file[name].make_scale(name)
            file["counts"].dims[0].attach_scale(file[name])
        file.create_dataset("external", data=[4, 5], external=[("bytes.bin", 0, 16)])
        layout = h5py.VirtualLayout((3,), "i8")
        layout[1:] = h5py.VirtualSource(".", "x", (60,))[8:10]
        file.create_virtual_dataset("virtual", layout, fillvalue=-1)


def check_output(ids, flat):
    with h5py.File("out.h5") as file:
        for name, array in ARRAYS.items():
            assert file[name].dtype == array.dtype and np.array_equal(file[name][()], array), name
        settings = file["counts"].id.get_create_plist()
        assert [settings.get_filter(index)[0] for index in range(settings.get_nfilters())] == ids
        assert [scale.name for scale in file["counts"].dims[0].values()] == ["/x", "/y"]
        assert list(file["external"]) == [4, 5] and (file["external"].external is None) == flat
        assert list(file["virtual"]) == [-1, 8, 9] and file["virtual"].is_virtual != flat


if __name__ == "__main__":
    write_input()
    for index, (names, ids) in enumerate(FILTERS.items()):
        options = [f"--libver={['earliest', 'v110', 'latest'][index % 3]}", *(f"--filter={n}" for n in names.split())]
        flat = index % 2 == 1
        options += ["--flatten"] * flat
        print(*options, flush=True)
        subprocess.run([sys.argv[1], "repack", "in.h5", "out.h5", *options], check=True)
        check_output(ids, flat)
