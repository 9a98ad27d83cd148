"""libhdf5's side of tests/api_libhdf5: api.py FUNCTION PATH [ARGUMENT...]."""

import ctypes
import sys

import h5py
import numpy as np
from h5py import h5f, h5p, h5s


def open_set(path: str, driver: str, libver: str, mode: str) -> h5py.File:
    if driver != "multi":
        options = {"memb_size": 10_000} if driver == "family" else {"meta_ext": b".meta", "raw_ext": b".raw"}
        return h5py.File(path, mode, driver=driver, libver=libver, **options)
    # h5py does not wrap the multi driver, but its extension modules link the library that has it.
    access = h5p.create(h5p.FILE_ACCESS)
    access.set_libver_bounds(getattr(h5f, f"LIBVER_{libver.upper()}"), h5f.LIBVER_LATEST)
    set_multi = ctypes.CDLL(h5p.__file__).H5Pset_fapl_multi
    assert set_multi(ctypes.c_int64(access.id), None, None, None, None, False) >= 0
    name = path.encode()
    return h5py.File(h5f.create(name, fapl=access) if mode == "w" else h5f.open(name, h5f.ACC_RDWR, fapl=access))


def take_turn(path: str, driver: str, libver: str, mode: str) -> None:
    with open_set(path, driver, libver, mode) as file:
        turns = len(file)
        for turn in range(turns):
            group = file[str(turn)]
            assert group.attrs["note"] == f"turn {turn}"
            for name in ("flat", "chunked"):
                assert np.array_equal(group[name], np.arange(turn, turn + 3000))
        group = file.create_group(str(turns))
        group.attrs["note"] = f"turn {turns}"
        group["flat"] = np.arange(turns, turns + 3000, dtype="u8")
        group.create_dataset("chunked", data=group["flat"], chunks=(20,), compression=1)
        print(len(file))


def swap_scales(path: str) -> None:
    with h5py.File(path, "r+") as file:
        grid, x = file["grid"], file["x"]
        assert x.is_scale and h5py.h5ds.is_attached(grid.id, x.id, 1)
        assert [axis.keys() for axis in grid.dims] == [[], ["east"]]
        assert [axis.label for axis in grid.dims] == ["", "across"]
        grid.dims[1].detach_scale(x)
        file.create_dataset("y", (2,), "f4").make_scale("north")
        grid.dims[0].attach_scale(file["y"])
        grid.dims[0].label = "up"


def encode_spaces(_path: str) -> None:
    whole, none, points, blocks = (h5s.create_simple((10, 20), (10, h5s.UNLIMITED)) for _ in range(4))
    none.select_none()
    points.select_elements([(9, 1), (0, 0)])
    blocks.select_hyperslab((1, 3), (2, 3), (4, 3), (2, 1))
    long = h5s.create_simple((1 << 40,))
    long.select_hyperslab((5,), (1,), (1,), ((1 << 39) - 5,))
    for space in (h5s.create(h5s.SCALAR), h5s.create(h5s.NULL), whole, none, points, blocks, long):
        print(space.encode().hex())


if __name__ == "__main__":
    globals()[sys.argv[1]](*sys.argv[2:])
