"""Ordinary h5py and netCDF4 programs. `workloads.py NAME FILE` prints the seconds that one took and what it computed."""

import sys
import time
from collections.abc import Callable

import h5py
import netCDF4
import numpy as np

RANDOM = np.random.default_rng(1)
FIELD = (np.sin(np.arange(4096 * 4096) / 5000) * 100 + RANDOM.normal(0, 0.1, 4096 * 4096)).astype("f4").reshape(4096, -1)
CORNERS = RANDOM.integers(0, 4080, (20_000, 2)).tolist()
WORDS = np.array([f"sample {number} of the run" for number in range(300_000)], dtype=object)
ROW = np.arange(16.0)


def write_contiguous(path: str) -> None:
    with h5py.File(path, "w") as file:
        file["field"] = FIELD


def write_chunked(path: str) -> None:
    with h5py.File(path, "w") as file:
        file.create_dataset("field", data=FIELD, chunks=(64, 64))


def write_deflate(path: str) -> None:
    with h5py.File(path, "w") as file:
        file.create_dataset("field", data=FIELD, chunks=(512, 512), shuffle=True, compression=4)


def read_field(path: str) -> float:
    with h5py.File(path) as file:
        return float(file["field"][...][::61].sum(dtype="f8"))


def read_windows(path: str) -> float:
    with h5py.File(path) as file:
        field = file["field"]
        return sum(float(field[row : row + 16, column : column + 16][3, 5]) for row, column in CORNERS)


def create_objects(path: str) -> None:
    with h5py.File(path, "w") as file:
        for number in range(3000):
            dataset = file.create_group(f"group {number}").create_dataset("values", data=ROW + number)
            dataset.attrs.update(step=number, time=number / 2)


def walk_objects(path: str) -> float:
    with h5py.File(path) as file:
        datasets = (group["values"] for group in file.values())
        return sum(float(dataset[...].sum() + dataset.attrs["step"] + dataset.attrs["time"]) for dataset in datasets)


def append_rows(path: str) -> None:
    with h5py.File(path, "w") as file:
        rows = file.create_dataset("field", (0, 16), "f8", maxshape=(None, 16), chunks=(256, 16))
        for number in range(10_000):
            rows.resize(number + 1, axis=0)
            rows[number] = ROW + number


def write_strings(path: str) -> None:
    with h5py.File(path, "w") as file:
        file.create_dataset("words", data=WORDS, dtype=h5py.string_dtype())


def read_strings(path: str) -> float:
    with h5py.File(path) as file:
        return sum(map(len, file["words"][...]))


def netcdf_write_deflate(path: str) -> None:
    with netCDF4.Dataset(path, "w") as file:
        axes = [file.createDimension(name, 4096) for name in "yx"]
        file.createVariable("field", "f4", axes, compression="zlib", chunksizes=(512, 512))[:] = FIELD


def netcdf_read_field(path: str) -> float:
    with netCDF4.Dataset(path) as file:
        file.set_auto_mask(False)
        return float(file["field"][:][::61].sum(dtype="f8"))


def netcdf_create_variables(path: str) -> None:
    with netCDF4.Dataset(path, "w") as file:
        axis = file.createDimension("x", 16)
        variables = [file.createVariable(f"v{number}", "f8", [axis]) for number in range(200)]
        for number, variable in enumerate(variables):
            variable.units = "K"
            variable[:] = ROW + number


def netcdf_open_variables(path: str) -> float:
    total = 0.0
    for number in range(20):
        with netCDF4.Dataset(path) as file:
            total += float(file[f"v{number}"][:].sum())
    return total


if __name__ == "__main__":
    workload: Callable[[str], float | None] = globals()[sys.argv[1]]
    start = time.perf_counter()
    result = workload(sys.argv[2])
    print(time.perf_counter() - start, result)
