"""libhdf5's side of tests/selections. Each line of the file `cases` has the arguments for one call."""

import ast
import sys
from pathlib import Path

import h5py
from h5py import h5s

OPERATIONS = {
    "Union": h5s.SELECT_OR,
    "Intersection": h5s.SELECT_AND,
    "Difference": h5s.SELECT_NOTB,
    "ExclusiveOr": h5s.SELECT_XOR,
}


def check_values(seed, numbers):
    with h5py.File("selections.h5") as file:
        assert file[str(seed)][...].ravel().tolist() == numbers, seed


def blocks_of(space):
    return space.get_select_hyper_blocklist().tolist() if space.get_select_npoints() else []


def check_blocks(shape, steps, offsets, blocks, encoded):
    space = h5s.create_simple(tuple(shape))
    space.select_none()
    for operation, axes in steps:
        start, stride, count, block = zip(*axes, strict=True)
        space.select_hyperslab(start, count, stride, block, OPERATIONS[operation])
    assert space.get_select_npoints() == len(offsets), (shape, steps)
    assert blocks_of(h5s.decode(bytes(encoded))) == blocks, (shape, steps)
    assert blocks_of(h5s.decode(space.encode())) == blocks, (shape, steps)


if __name__ == "__main__":
    cases = Path("cases").read_text().splitlines()
    for case in cases:
        globals()[sys.argv[1]](*ast.literal_eval(case))
    print(len(cases))
