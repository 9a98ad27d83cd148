"""libhdf5's side of the tests of locks, SWMR and killed writers. Usage: sharing.py FUNCTION [PATH MODE]"""

import sys
import time
from pathlib import Path

import h5py
import numpy as np

ROWS = 1500
GROWING = {"array": {}, "filtered": {"compression": "gzip"}, "tree": {"maxshape": (None, None)}}


def opens(path, mode):
    try:
        h5py.File(path, mode).close()
        print(True)
    except OSError:
        print(False)


def hold(path, mode):
    with h5py.File(path, mode, libver="latest") as file:
        if mode == "w":
            file["flushed"] = [1, 2, 3]
            file.flush()
        print("ready", flush=True)
        sys.stdin.read()


def follow(path, _):
    """Read until all rows are there. Every row that the shape shows must be right."""
    with h5py.File(path, "r", swmr=True) as file:
        datasets, looks, deadline = [file[name] for name in GROWING], 0, time.monotonic() + 300
        print("ready", flush=True)
        while any(len(dataset) < ROWS for dataset in datasets):
            for dataset in datasets:
                dataset.refresh()
                rows = dataset[...]
                assert (rows == np.arange(1, len(rows) + 1)[:, None]).all(), dataset.name
            looks += 1
            assert time.monotonic() < deadline
    print(looks)


def append(path, _):
    with h5py.File(path, "w", libver="latest") as file:
        common = {"shape": (0, 3), "dtype": "i8", "chunks": (2, 3), "maxshape": (None, 3)}
        datasets = [file.create_dataset(name, **common | options) for name, options in GROWING.items()]
        file.swmr_mode = True
        print("ready", flush=True)
        sys.stdin.readline()
        for row in range(ROWS):
            for dataset in datasets:
                dataset.resize(row + 1, axis=0)
                dataset[row] = row + 1
                dataset.flush()
        sys.stdin.read()


def check_killed(file, flushed):
    """Return how many steps each object has. None may lack a flushed step, or one that the attribute counts."""
    counts = [int(file.attrs["last"][0]) + 1]
    assert counts[0] > flushed, f"{file.filename} has {counts[0]} steps, and step {flushed} was flushed"
    for name in ("plain", "packed"):
        counts.append(len(file[name]))
        assert np.array_equal(file[name][...], np.repeat(np.arange(counts[-1]), 8).reshape(-1, 8)), file.filename
    counts.append(len(file["text"]))
    assert list(file["text"].asstr()) == [f"step {step}" for step in range(counts[-1])], file.filename
    if "steps" in file:
        counts.append(len(file["steps"]))
        found = {name: group.attrs["step"][0] for name, group in file["steps"].items()}
        assert found == {str(step): step for step in range(counts[-1])}, file.filename
    assert min(counts) == counts[0], file.filename
    return counts


def judge_kills():
    """Print how many files were refused before recovery. After it, all objects are at one step."""
    refused = 0
    for line in sys.stdin.readlines():
        flushed, path = line.rstrip("\n").split(" ", 1)
        with h5py.File(path, "r+") as file:
            counts = check_killed(file, int(flushed))
            assert len(set(counts)) == 1, path
            file["plain"].resize(counts[0] + 4, axis=0)
            assert not file["plain"][counts[0] :].any(), f"{path} shows rows that were never flushed"
        try:
            file = h5py.File(Path(path).with_suffix(".untouched"), "r")
        except OSError:
            refused += 1
            continue
        with file:
            check_killed(file, int(flushed))
    print(refused)


if __name__ == "__main__":
    globals()[sys.argv[1]](*sys.argv[2:])
