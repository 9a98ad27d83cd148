"""libhdf5's side of tests/editing/growth.rs: print the longest that a file gets. Usage: growth.py PATH UPDATE ROUNDS"""

import sys
from pathlib import Path

import h5py
import numpy as np


def remove(file, name):
    if name in file:
        del file[name]


def replace_dataset(file, number):
    remove(file, "d")
    file["d"] = np.full(1 << 20, number, "u1")


def append(file, number, count, **options):
    if number == 0:
        file.create_dataset("d", (0,), "f8", maxshape=(None,), chunks=(4096,), **options)
    file["d"].resize(((number + 1) * count,))
    file["d"][-count:] = np.sin(np.arange(number * count, (number + 1) * count))


def append_deflated(file, number):
    append(file, number, 10, compression="gzip")


def append_plain(file, number):
    append(file, number, 4096)


def overwrite_string(file, number):
    file.attrs.modify("note", f"round {number}")


def overwrite_strings_in_turn(file, number):
    for name in [number % 50] if number else range(50):
        file.attrs.modify(f"note {name}", f"round {number}")


def overwrite_element(file, number):
    if number == 0:
        file.create_dataset("d", data=["first"] * 500, chunks=(100,))
    file["d"][number * 7 % 500] = f"at {number}"


def replace_strings(file, number):
    remove(file, "d")
    file["d"] = ["x" * ((at + number) % 40) for at in range(200)]


def add_small_dataset(file, number):
    file[str(number)] = np.full(4, number, "u8")


def rotate_groups(file, number):
    remove(file, str(number - 12))
    file[f"{number}/d"] = np.ones(10_000 + number * 37 % 10_000, "u1")


def lengths(path, update, rounds):
    for number in range(rounds):
        with h5py.File(path, "a", libver=("v108", "latest")) as file:
            update(file, number)
        yield path.stat().st_size


if __name__ == "__main__":
    print(max(lengths(Path(sys.argv[1]), globals()[sys.argv[2]], int(sys.argv[3]))))
