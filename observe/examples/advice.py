"""Runs h5py and netCDF4 programs through `h5glass run`, and scores the report's first finding on each.

Usage: advice.py H5GLASS [FILTER]

Each slow program has a twin that follows the advice, which must get no finding. The gain is the ratio of their
times without a trace. The Python needs h5py and netCDF4, linked to a shared libhdf5.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from typing import Any

import h5py
import netCDF4
import numpy as np

Program = Callable[[bool], None]
# By name: the expected fault or None, what makes the input, and the program. Both are told whether to be mended.
CASES: dict[str, tuple[str | None, Program | None, Program]] = {}
RANDOM = np.random.default_rng(1)


def case(fault: str | None, prepare: Program | None = None) -> Callable[[Program], None]:
    return lambda program: CASES.update({program.__name__: (fault, prepare, program)})


def field(*shape: int) -> Any:
    """Smooth values with a few digits, as a sensor gives them."""
    count = int(np.prod(shape))
    return (280 + 20 * np.sin(np.arange(count) / 500) + RANDOM.integers(0, 8, count) / 16).astype("f4").reshape(shape)


def stored(*shape: int, mended: Any = None, **options: Any) -> Program:
    def prepare(is_mended: bool) -> None:
        with h5py.File("a.h5", "w") as file:
            file.create_dataset("x", data=field(*shape), **options | ({"chunks": mended} if is_mended and mended else {}))

    return prepare


PACKED = {"compression": "gzip", "compression_opts": 1, "shuffle": True}


@case("costly_filter")
def deflate_9(mended: bool) -> None:
    with h5py.File("a.h5", "w") as file:
        options = PACKED if mended else {"compression": 9}
        file.create_dataset("x", data=RANDOM.poisson(3, (512, 1024)).astype("i4"), chunks=(128, 1024), **options)


@case("useless_filter")
def compressed_noise(mended: bool) -> None:
    with h5py.File("a.h5", "w") as file:
        file.create_dataset("x", data=RANDOM.random(1 << 21), compression=None if mended else "gzip")


@case("many_objects")
def tiny_datasets(mended: bool) -> None:
    with h5py.File("a.h5", "w") as file:
        if mended:
            file["events"] = np.ones((4000, 12))
        else:
            for number in range(4000):
                file[f"event_{number}"] = np.ones(12)


@case("across_layout", stored(4096, 512))
def columns(mended: bool) -> None:
    with h5py.File("a.h5") as file:
        table = file["x"][...] if mended else file["x"]
        for column in range(0, 512, 4):
            table[:, column]


@case("repeated_reads", stored(1024, 2048))
def whole_in_a_loop(mended: bool) -> None:
    with h5py.File("a.h5") as file:
        kept = file["x"][...] if mended else None
        for row in range(20):
            (file["x"][...] if kept is None else kept)[row].sum()


@case("repeated_writes")
def growing_history(mended: bool) -> None:
    history = field(100, 8192)
    with h5py.File("a.h5", "w") as file:
        dataset = file.create_dataset("x", history.shape, "f4")
        for step in range(1, 101):
            start = step - 1 if mended else 0
            dataset[start:step] = history[start:step]


@case("listed_elements", stored(1024, 1024))
def mask_of_a_box(mended: bool) -> None:
    mask = np.zeros((1024, 1024), bool)
    mask[100:900, 200:700] = True
    with h5py.File("a.h5") as file:
        file["x"][np.s_[100:900, 200:700] if mended else mask]


@case("reopen_loop")
def dataset_for_each_sample(mended: bool) -> None:
    with h5py.File("a.h5", "w") as file:
        file.create_dataset("x", (128, 20, 1024), "f4", chunks=(16, 20, 1024), **PACKED)
        kept = file["x"] if mended else None
        for number, sample in enumerate(field(128, 20, 1024)):
            (file["x"] if kept is None else kept)[number] = sample


@case("reopen_loop", stored(1000, 4096))
def file_for_each_row(mended: bool) -> None:
    for rows in [range(1000)] if mended else [range(row, row + 1) for row in range(1000)]:
        with h5py.File("a.h5") as file:
            table = file["x"]
            for row in rows:
                table[row]


@case("chunk_shape")
def steps_then_series(mended: bool) -> None:
    frames = field(256, 128, 128)
    with h5py.File("a.h5", "w") as file:
        cube = file.create_dataset("x", frames.shape, "f4", chunks=(128, 128, 1) if mended else (1, 128, 128), **PACKED)
        for step, frame in enumerate(frames):
            cube[step] = frame
    with h5py.File("a.h5") as file:
        cube = file["x"]
        for y, x in RANDOM.integers(0, 128, (30, 2)):
            cube[:, y, x]


@case("chunk_shape", stored(2048, 4096, chunks=(1024, 1024), mended=(1, 4096), **PACKED))
def rows_from_huge_chunks(_: bool) -> None:
    with h5py.File("a.h5") as file:
        table = file["x"]
        for _batch in range(8):
            table[np.sort(RANDOM.choice(2048, 4, replace=False))]


@case("chunk_cache", stored(1024, 8192, chunks=(256, 256), **PACKED))
def rows_through_tiles(mended: bool) -> None:
    with h5py.File("a.h5", rdcc_nbytes=(10 if mended else 1) << 20) as file:
        table = file["x"]
        for row in range(128):
            table[row]


@case("read_modify_write")
def frames_into_deep_chunks(mended: bool) -> None:
    frames = field(16, 256, 512)
    with h5py.File("a.h5", "w", rdcc_nbytes=(10 if mended else 1) << 20) as file:
        cube = file.create_dataset("x", frames.shape, "f4", chunks=(16, 64, 64), **PACKED)
        for step, frame in enumerate(frames):
            cube[step] = frame


@case("small_calls")
def append_each_row(mended: bool) -> None:
    batch = 5000 if mended else 1
    with h5py.File("a.h5", "w") as file:
        log = file.create_dataset("x", (0, 6), "f8", maxshape=(None, 6), chunks=(1024, 6))
        for end in range(batch, 5001, batch):
            log.resize(end, axis=0)
            log[end - batch :] = np.ones((batch, 6))


@case("small_calls", stored(20_000))
def read_each_element(mended: bool) -> None:
    with h5py.File("a.h5") as file:
        series = file["x"][...] if mended else file["x"]
        sum(series[at] for at in range(20_000))


@case("tiny_chunks")
def tiny_chunks(mended: bool) -> None:
    with h5py.File("a.h5", "w") as file:
        file.create_dataset("x", data=np.ones((1024, 1024), "f4"), chunks=(256, 256) if mended else (4, 4))


@case("flush_loop")
def flush_each_record(mended: bool) -> None:
    with h5py.File("a.h5", "w") as file:
        log = file.create_dataset("x", (800, 1024), "f4", chunks=(64, 1024), **PACKED)
        for step, record in enumerate(field(800, 1024)):
            log[step] = record
            if not mended or step % 100 == 0:
                file.flush()


@case("metadata_loop")
def series_in_attributes(mended: bool) -> None:
    with h5py.File("a.h5", "w") as file:
        if mended:
            file["energy"] = np.arange(1500.0)
        else:
            for step in range(1500):
                file.attrs[f"energy_{step}"] = float(step)


@case("many_files")
def file_for_each_sample(mended: bool) -> None:
    for number in range(1 if mended else 400):
        with h5py.File(f"sample_{number}.h5", "w") as file:
            file["x"] = np.ones((400 if mended else 1, 256))


@case("variable_length")
def many_strings(mended: bool) -> None:
    labels = [f"cell-{number}" for number in range(300_000)]
    with h5py.File("a.h5", "w") as file:
        file["x"] = np.array(labels, dtype="S" if mended else h5py.string_dtype())


def netcdf_cube(chunks: tuple[int, ...] | None, level: int = 1) -> None:
    with netCDF4.Dataset("a.nc", "w") as file:
        for name, size in (("time", None), ("y", 180), ("x", 360)):
            file.createDimension(name, size)
        variable = file.createVariable("t", "f4", ("time", "y", "x"), zlib=True, complevel=level, chunksizes=chunks)
        for step, frame in enumerate(field(320, 180, 360)):
            variable[step] = frame


@case("chunk_shape", lambda mended: netcdf_cube((64, 8, 8) if mended else None))
def netcdf_series(_: bool) -> None:
    with netCDF4.Dataset("a.nc") as file:
        for y, x in RANDOM.integers(0, 180, (8, 2)):
            file["t"][:, y, x]


@case("small_calls")
def netcdf_each_value(mended: bool) -> None:
    with netCDF4.Dataset("a.nc", "w") as file:
        file.createDimension("time", None)
        variable, batch = file.createVariable("t", "f8", ("time",)), 4000 if mended else 1
        for start in range(0, 4000, batch):
            variable[start : start + batch] = np.ones(batch)


@case(None)
def netcdf_steps(_: bool) -> None:
    netcdf_cube(None, level=4)


@case(None)
def checkpoints(_: bool) -> None:
    state = field(512, 1024)
    with h5py.File("a.h5", "w") as file:
        latest = file.create_dataset("latest", state.shape, "f4")
        for step in range(40):
            file[f"step_{step}/u"] = latest[...] = state
            file[f"step_{step}"].attrs.update(time=step / 10, unit="s")
            file.flush()


@case(None)
def default_gzip(_: bool) -> None:
    with h5py.File("a.h5", "a") as file:
        file.create_dataset("x", data=field(2048, 2048), compression="gzip")
        file.get("missing")
        file["x"][...]


@case(None, stored(256, 3, 128, 128, chunks=(1, 3, 128, 128), compression="lzf", shuffle=True))
def shuffled_epochs(_: bool) -> None:
    with h5py.File("a.h5") as file:
        for sample in np.concatenate([RANDOM.permutation(256) for _epoch in range(3)]):
            file["x"][sample]


@case(None, stored(4096, 4096))
def preview_and_windows(_: bool) -> None:
    with h5py.File("a.h5") as file:
        file["x"][::8, ::8]
        for y, x in RANDOM.integers(0, 3584, (20, 2)):
            file["x"][y : y + 512, x : x + 512]


@case(None)
def file_for_each_step(_: bool) -> None:
    for step in range(30):
        with h5py.File(f"step_{step}.h5", "w") as file:
            for name in "uvw":
                file.create_dataset(name, data=np.ones((512, 256)), dtype="f4")


def run(h5glass: str, name: str, mended: bool) -> tuple[float, list[Any]]:
    """The seconds without a trace, and the findings with one."""
    with tempfile.TemporaryDirectory() as folder:
        step = [sys.executable, os.path.abspath(__file__), "--step", name, str(int(mended))]

        def call(*command: str) -> str:
            return subprocess.check_output(command, cwd=folder, text=True)

        if CASES[name][1]:
            call(h5glass, "run", "--", *step, "1")
        call(h5glass, "run", "--trace", "trace", "--", *step, "2")
        findings = json.loads(call(h5glass, "report", "trace", "--json"))["findings"]
        return (float(call(h5glass, "run", "--", *step, "2")) if CASES[name][0] else 0.0), findings


def score(h5glass: str, wanted: str = "") -> bool:
    print("| Program | First finding | Code | Gain | Verdict |\n|---|---|---|---|---|")
    is_right = True
    for name, (fault, _, _) in CASES.items():
        if wanted in name:
            slow, findings = run(h5glass, name, False)
            quick, alarms = run(h5glass, name, True) if fault else (0.0, [])
            first = findings[0] if findings else {"fault": None, "call": ""}
            faults = [f"expected {fault}"] * (first["fault"] != fault) + [f"twin has {it['fault']}" for it in alarms]
            gain = f"{slow / quick:.1f}×" if fault else ""
            print(f"| `{name}` | {first['fault']} | `{first['call']}` | {gain} | {', '.join(faults) or 'right'} |")
            is_right &= not faults
    return is_right


if __name__ == "__main__":
    match sys.argv[1:]:
        case ["--step", chosen, is_twin, part]:
            started, steps = time.process_time(), [None, *CASES[chosen][1:]]
            if program := steps[int(part)]:
                program(is_twin == "1")
            print(time.process_time() - started)
        case [path, *only] if len(only) < 2:
            sys.exit(not score(os.path.abspath(path), *only))
        case _:
            sys.exit(__doc__)
