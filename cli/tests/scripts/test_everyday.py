"""Has h5py, NumPy and h5diff judge diff, copy, export and repack --chunk. Usage: test_everyday.py H5GLASS"""

import csv
import io
import json
import subprocess
import sys
from pathlib import Path

import h5py
import hdf5plugin
import numpy as np
from h5py import h5d, h5s, h5t

RECORD = np.dtype([("id", ">u2"), ("t'ø", "S3"), ("pair", "f4", (2, 2)), ("in", [("z", "c16")])], align=True)
ARRAYS = {
    **{code: (np.arange(24).reshape(2, 3, 4) / 3).astype(code) for code in ["i1", ">i8", "u4", "f2", ">f4", "f8", "c8"]},
    "long": np.arange(1, 7, dtype=np.longdouble) / 3 * np.longdouble(10) ** np.array([0, 1, -1, 4000, -4000, 20]),
    "bool": np.array([True, False, True]),
    "bytes": np.array([b"a\0b", b"", b"abc"]),
    "opaque": np.array([b"\1\2", b"\0\0"], dtype="V2"),
    "record": np.array([(n, b"ab", [[n, 0.1], [2, 3]], (n * 1j,)) for n in range(3)], dtype=RECORD),
    "scalar": np.float64(2.5),
    "empty": np.zeros((0, 3), "i2"),
}
FILTERS = [
    {"compression": "gzip", "shuffle": True, "fletcher32": True},
    {"compression": "szip"},
    {"compression": "lzf"},
    {"scaleoffset": 0},
    {"scaleoffset": 5},
    *map(dict, [hdf5plugin.Blosc(), hdf5plugin.Blosc2(), hdf5plugin.Bitshuffle(), hdf5plugin.Zstd(), hdf5plugin.LZ4()]),
    dict(hdf5plugin.Zfp(reversible=True)),
]


def run(*arguments, status=0):
    done = subprocess.run([sys.argv[1], *arguments], capture_output=True, text=True)
    assert done.returncode == status, (arguments, done)
    return done.stdout


def write(name):
    file = h5py.File(name, "w")
    for key, array in ARRAYS.items():
        file[key] = array
    file["text"] = np.array(["ø", "", "longest"], dtype=h5py.string_dtype())
    file["named"] = np.array([(1, "one")], dtype=[("n", "i4"), ("name", h5py.string_dtype())])
    file["enum"] = np.array([7, 1], dtype=h5py.enum_dtype({"A": 1, "B": 7}, ">i2"))
    file.create_dataset("ragged", (2,), h5py.vlen_dtype("i4"))[1] = [1, 2]
    file.create_dataset("cells", (2,), np.dtype(("i2", (3,))))[...] = np.arange(6).reshape(2, 3)
    file["null"] = h5py.Empty("f4")
    odd = h5t.STD_I32BE.copy()
    odd.set_precision(17)
    odd.set_size(3)
    h5d.create(file.id, b"odd", odd, h5s.create_simple((2,))).write(h5s.ALL, h5s.ALL, np.array([-5, 6]))
    file["region"] = np.array([file["f8"].regionref[0, 1:]], dtype=h5py.regionref_dtype)
    return file


def test_export():
    write("a.h5").close()
    others = {"text": ["ø".encode(), b"", b"longest"], "named": [(1, b"one")], "enum": [7, 1], "odd": [-5, 6]}
    for key, expected in {**ARRAYS, **others, "cells": [[0, 1, 2], [3, 4, 5]], "null": []}.items():
        run("export", "a.h5", key, "out.npy")
        found = np.load("out.npy")
        assert found.tolist() == expected if isinstance(expected, list) else np.array_equal(found, expected), key
        assert key == "record" or key not in ARRAYS or found.dtype == expected.dtype, key
    run("export", "a.h5", "ragged", "out.npy", status=1)
    run("export", "a.h5", ">i8", "out.npy", "--slice", "-1,:,1::2")
    assert np.array_equal(np.load("out.npy"), ARRAYS[">i8"][-1, :, 1::2])
    run("export", "a.h5", ">f4", "out.bin")
    assert Path("out.bin").read_bytes() == ARRAYS[">f4"].tobytes()
    for key in ["i1", ">i8", "f2", ">f4", "f8", "long"]:
        run("export", "a.h5", key, "out.csv")
        found = np.loadtxt("out.csv", ARRAYS[key].dtype.newbyteorder("="), delimiter=",")
        assert np.array_equal(found.ravel(), ARRAYS[key].ravel()), key
    rows = list(csv.DictReader(io.StringIO(run("export", "a.h5", "record", "-", "--format=csv"))))
    assert [rows[2][column] for column in ["id", "t'ø", "pair[1]", "in.z.i"]] == ["2", "ab", "0.1", "2.0"]


def test_diff():
    write("a.h5").close()
    changes = {
        "long": np.nextafter(ARRAYS["long"][1], np.longdouble(9)),
        "bytes": b"\0x",
        "text": "x",
        "enum": 7,
        "ragged": [1, 3],
        "cells": [3, 4, 6],
        "record": np.array((1, b"ab", [[1, 0.1], [2, 4]], (1j,)), RECORD),
        "bool": True,
        "opaque": np.void(b"\0\1"),
    }
    with write("b.h5") as file:
        for key, value in changes.items():
            file[key][1] = value
        file["odd"].id.write(h5s.ALL, h5s.ALL, np.array([-5, 7]))
        file["region"][0] = file["f8"].regionref[1, 1:]
    records = [json.loads(line) for line in run("diff", "a.h5", "b.h5", "--json", status=1).splitlines()]
    assert {(it["path"][1:], it["count"]) for it in records} == {(key, 1) for key in [*changes, "odd", "region"]}, records
    run("copy", "a.h5", "/", "copy.h5", "/below")
    run("copy", "copy.h5", "/below", "back.h5", ".")
    run("diff", "a.h5", "back.h5")
    subprocess.run([Path(sys.executable).with_name("h5diff"), "a.h5", "back.h5"], check=True)


def test_chunks():
    with h5py.File("a.h5", "w") as file:
        for index, options in enumerate(FILTERS):
            file.create_dataset(str(index), data=np.arange(6000, dtype="i4").reshape(60, 100), chunks=(7, 100), **options)
    for options, chunks in [([], (7, 100)), (["--chunk=60x9"], (60, 9)), (["--chunk=1x2"], (1, 2))]:
        run("repack", "a.h5", "b.h5", *options)
        with h5py.File("a.h5") as old, h5py.File("b.h5") as new:
            for name in old:
                assert new[name].chunks == chunks and np.array_equal(old[name], new[name]), (name, options)
                assert options or old[name].id.read_direct_chunk((7, 0)) == new[name].id.read_direct_chunk((7, 0))


def test_live_writer():
    with h5py.File("live.h5", "w", libver="latest") as file:
        frames = file.create_dataset("frames", (0,), "i4", maxshape=(None,), chunks=(2,))
        file.swmr_mode = True
        for count in range(1, 4):
            frames.resize((count,))
            frames[-1] = count
            frames.flush()
            assert json.loads(run("dump", "--json", "live.h5", "frames"))["data"] == list(range(1, count + 1))


if __name__ == "__main__":
    for test in [test_export, test_diff, test_chunks, test_live_writer]:
        test()
