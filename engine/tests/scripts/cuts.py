"""libhdf5's side of tests/editing/libhdf5/cuts.rs: for each file named on standard input, print what it holds.

A file that opens is then edited, as a user would who goes on after a crash. Its line has the view before and after.
"""

import json
import sys

import h5py
from editing import view


def go_on(file):
    objects = [file["/"]]
    file.visititems(lambda _, obj: objects.append(obj))
    for obj in objects:
        obj.attrs["added"] = "text"
        if isinstance(obj, h5py.Group):
            obj["added"] = h5py.SoftLink("/nowhere")
        elif obj.chunks and obj.maxshape[0] is None:
            obj.resize(len(obj) + 7, axis=0)
            obj[-7:] = "7" if obj.dtype.kind == "O" else 7


def judge(path):
    try:
        file = h5py.File(path, "r+")
    except OSError:
        return None
    with file:
        before = view(file["/"])
        go_on(file)
    with h5py.File(path, "r") as file:
        return [before, view(file["/"])]


if __name__ == "__main__":
    for line in sys.stdin:
        print(json.dumps(judge(line.rstrip("\n"))), flush=True)
