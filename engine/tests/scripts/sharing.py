"""libhdf5's side of the tests of locks, SWMR and killed writers. Usage: sharing.py FUNCTION [PATH MODE]"""

import os
import signal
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


def check_killed(path, flushed):
    with h5py.File(path, "r") as file:
        count = int(file.attrs["last"][0]) + 1
        assert count > flushed, f"{path} has {count} steps, and step {flushed} was flushed"
        for name in ("plain", "packed"):
            assert np.array_equal(file[name][...], np.repeat(np.arange(count), 8).reshape(-1, 8)), f"{path}: {name}"
        assert list(file["text"].asstr()) == [f"step {step}" for step in range(count)], path
        found = {name: group.attrs["step"][0] for name, group in file["steps"].items()}
        assert found == {str(step): step for step in range(count)}, path


def is_whole(path, flushed):
    """In a process of its own, since libhdf5 may crash or hang on a half-applied commit."""
    child = os.fork()
    if not child:
        signal.alarm(20)
        try:
            check_killed(path, flushed)
            os._exit(0)
        finally:
            os._exit(1)
    return os.waitpid(child, 0)[1] == 0


def judge_kills():
    """Print how many files were whole before recovery. Only one with a redo record may not have been."""
    whole = 0
    for line in sys.stdin.readlines():
        flushed, replayed, path = line.rstrip("\n").split(" ", 2)
        check_killed(path, int(flushed))
        was_whole = is_whole(Path(path).with_suffix(".untouched"), int(flushed))
        assert was_whole or replayed == "true", path
        whole += was_whole
    print(whole)


if __name__ == "__main__":
    globals()[sys.argv[1]](*sys.argv[2:])
