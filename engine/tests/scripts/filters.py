"""Judges filters by raw chunks.

`write DIR` has libhdf5 filter one chunk for each case, and describes it in a line of DIR/cases.jsonl.
`check DIR` puts the chunks of DIR/ours.jsonl in their place, and has libhdf5 read them.
Bytes are in hex.
"""

import ctypes
import itertools
import json
import platform
import struct
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import h5py
import hdf5plugin  # noqa: F401
import numpy as np
import vbz_h5py_plugin
from h5py import h5d, h5p, h5s, h5t, h5z

Stage = tuple[int, tuple[int, ...]]
Shape = tuple[int, ...]
Array = np.ndarray[Any, Any]

DEFLATE, SHUFFLE, FLETCHER32, SZIP, NBIT, SCALE_OFFSET = range(1, 7)
BZIP2, LZF, BLOSC, LZ4, BITSHUFFLE, ZFP, ZSTD, BLOSC2 = 307, 32000, 32001, 32004, 32008, 32013, 32015, 32026
VBZ = 32020
NUMBERS = ["u1", "i1", "<i2", ">u2", "<u4", ">i4", "<i8", ">u8", "<f4", ">f4", "<f8", ">f8"]
PATTERNS = ["smooth", "noisy", "constant", "zeros", "random", "sparse"]
RANDOM = np.random.default_rng(1)


@dataclass
class Case:
    stages: list[Stage]
    type: h5t.TypeID
    shape: Shape
    raw: bytes
    fill: Array | None = None


def values(dtype: str, shape: Shape, pattern: str) -> bytes:
    kind, count = np.dtype(dtype), int(np.prod(shape))
    if pattern == "random":
        return RANDOM.bytes(count * kind.itemsize)
    if kind.kind not in "iuf":
        return np.resize(
            np.frombuffer(values("<i2", (count,), pattern), "u1"), count * kind.itemsize
        ).tobytes()
    wave = 40 * np.sin(np.arange(count) / 50) + (0 if kind.kind == "i" else 60)
    numbers = {
        "smooth": wave,
        "noisy": wave + RANDOM.uniform(-9, 9, count),
        "constant": np.full(count, 7),
        "zeros": np.zeros(count),
        "sparse": (RANDOM.random(count) < 0.03) * RANDOM.integers(1, 3, count),
    }
    return numbers[pattern].astype(kind).tobytes()


def grid(
    pipelines: list[list[Stage]], dtypes: list[str], shapes: list[Shape], share: float = 1
) -> Iterator[Case]:
    """A random `share` of all combinations."""
    for stages, dtype, shape, pattern in itertools.product(pipelines, dtypes, shapes, PATTERNS):
        if RANDOM.random() < share:
            yield Case(stages, h5t.py_create(np.dtype(dtype)), shape, values(dtype, shape, pattern))


def alone(filter_id: int, *params: tuple[int, ...]) -> list[list[Stage]]:
    return [[(filter_id, one)] for one in params]


def general_cases() -> Iterator[Case]:
    pipelines: list[list[Stage]] = [
        *alone(DEFLATE, (0,), (1,), (4,), (9,)),
        *alone(SHUFFLE, ()),
        *alone(FLETCHER32, ()),
        *alone(BZIP2, (), (1,)),
        *alone(LZF, ()),
        *alone(LZ4, (), (8,), (1000,)),
        *alone(ZSTD, (), (1,), (12,), (2**32 - 5,)),
        *alone(BITSHUFFLE, (), (0, 2), (64, 0), (8, 2), (0, 3, 5), (256, 3, 1)),
        *alone(BLOSC, (), (0, 0, 0, 0, 0, 1, 1)),
        *alone(BLOSC, *[(0, 0, 0, 0, 1 + (code + s) % 7, s, code) for code in range(6) for s in range(3)]),
        *alone(
            BLOSC2,
            *[(0, 0, 0, 0, 5, s, code) for code in (0, 1, 4, 5) for s in range(5)],
            (0, 0, 0, 0, 0, 1, 1),
        ),
        *alone(BLOSC2, (0, 512, 0, 0, 5, 1, 0), (0, 512, 0, 0, 5, 3, 1)),
        [(SHUFFLE, ()), (DEFLATE, (4,)), (FLETCHER32, ())],
        [(FLETCHER32, ()), (SHUFFLE, ()), (LZF, ())],
        [(DEFLATE, (1,)), (SHUFFLE, ()), (BZIP2, (2,)), (ZSTD, (3,))],
    ]
    for stages in pipelines:
        truncates = stages[0][0] == BLOSC2 and stages[0][1][5] == 4
        dtypes = ["<f4", "<f8"] if truncates else ["u1", ">i2", "<f4", ">f8", "V3", "V16", "V21"]
        yield from grid([stages], dtypes, [(1,), (7,), (1001,), (9, 11, 13)], 0.15)
        yield from grid([stages], dtypes[:3], [(300, 401)], 0.06)
    yield from grid(alone(BLOSC, ()) + alone(SHUFFLE, ()), ["V300", "(3,)<i2"], [(50,)])
    yield from grid(alone(BLOSC2, (), (0, 4000, 0, 0, 5, 2, 1)), ["<f8", "(3,)<i2"], [(50,), (42, 30)], 0.5)
    yield from grid(alone(BLOSC2, (0, 0, 0, 0, 1, 1, 2)), ["<f4"], [(2, 10007), (6, 40, 300), (2,) * 9], 0.4)
    yield from grid(alone(LZF, ()), ["u1", ">i2", "<f8"], [(40,), (5000,)])
    yield from grid(alone(BLOSC, (0, 0, 0, 0, 9, 1, 0), (0, 0, 0, 0, 9, 2, 5)), ["<f4"], [(300001,)], 0.3)
    # Matches from as far back as BloscLZ and LZF reach, and a little farther.
    for period, stage in itertools.product(
        [8190, 8191, 8192, 8193, 73727, 73728], [(LZF, ()), (BLOSC, (0,) * 4 + (9, 0))]
    ):
        raw = (RANDOM.bytes(100) + bytes(period - 100)) * 3
        yield Case([stage], h5t.STD_U8LE, (len(raw),), raw)
    for size in (2, 720, 8192, 70001):
        yield Case([(FLETCHER32, ())], h5t.STD_U8LE, (size,), b"\xff" * size)


def ending_cases() -> Iterator[Case]:
    """Many short streams of few symbols, since the formats have rules for a stream's last matches."""
    pipelines = alone(BLOSC, *[(0, 0, 0, 0, level, 0, code) for code in range(3) for level in (1, 5, 9)])
    for stages, _ in itertools.product(pipelines + alone(LZ4, (200,)) + alone(LZF, ()), range(30)):
        count, symbols = int(RANDOM.integers(128, 300)), RANDOM.integers(2, 5)
        raw = RANDOM.integers(0, symbols, 16 * count).astype("u1").tobytes()
        yield Case(stages, h5t.py_create(np.dtype("V16")), (count,), raw)


def narrowed(base: h5t.TypeID, precision: int, offset: int) -> h5t.TypeID:
    narrow = base.copy()
    narrow.set_precision(precision)
    narrow.set_offset(offset)
    narrow.set_size(base.get_size())
    return narrow


def szip_cases() -> Iterator[Case]:
    options = alone(SZIP, *[(129 | method, pixels) for method in (4, 32) for pixels in (2, 8, 10, 32)])
    yield from grid(options, NUMBERS, [(32,), (37,), (20, 3), (3, 100), (9000,)], 0.2)
    for stages, (base, dtype, bits) in itertools.product(
        options,
        [
            (h5t.STD_U8LE, "u1", 5),
            (h5t.STD_U16BE, ">u2", 11),
            (h5t.STD_U32LE, "<u4", 20),
            (h5t.STD_U32BE, ">u4", 24),
        ],
    ):
        for step in (1, 50, 2**bits):
            walk = RANDOM.integers(-step, step + 1, 700).cumsum() % 2**bits
            yield Case(stages, narrowed(base, bits, 0), (700,), walk.astype(dtype).tobytes())


def nbit_cases() -> Iterator[Case]:
    bases = [h5t.STD_U8LE, h5t.STD_I16BE, h5t.STD_I32LE, h5t.STD_U32BE, h5t.STD_I64LE, h5t.STD_U64BE]
    types = [
        narrowed(base, precision, offset)
        for base in bases
        for precision, offset in [(1, 0), (3, 5), (8, 0), (9, 7), (8, 8), (20, 7), (33, 31), (63, 0)]
        if precision + offset <= 8 * base.get_size()
    ]
    odd, short = narrowed(h5t.STD_I32BE, 17, 4), narrowed(h5t.STD_U16LE, 9, 2)
    inner = h5t.create(h5t.COMPOUND, 8)
    inner.insert(b"a", 0, odd)
    inner.insert(b"b", 5, short)
    outer = h5t.create(h5t.COMPOUND, 60)
    outer.insert(b"text", 0, h5t.py_create(np.dtype("S5")))
    outer.insert(b"numbers", 6, h5t.array_create(short, (2, 3)))
    outer.insert(b"one", 20, inner)
    outer.insert(b"many", 30, h5t.array_create(inner, (3,)))
    types += [inner, outer, h5t.array_create(inner, (2,)), h5t.IEEE_F64BE, h5t.py_create(np.dtype("S3"))]
    for one, count in itertools.product(types, (1, 8, 101)):
        yield Case([(NBIT, ())], one, (count,), RANDOM.bytes(count * one.get_size()))


def scale_offset_cases() -> Iterator[Case]:
    shapes: list[Shape] = [(1,), (8,), (10, 21)]
    integers = grid(alone(SCALE_OFFSET, (2, 0), (2, 7), (2, 8)), NUMBERS[:8], shapes, 0.4)
    floats = grid(
        alone(SCALE_OFFSET, (0, 0), (0, 2), (0, 5), (0, 12), (0, 2**32 - 1)), NUMBERS[8:], shapes, 0.6
    )
    for case in itertools.chain(integers, floats):
        dtype = case.type.dtype
        if dtype.kind == "f" and not np.all(np.abs(np.frombuffer(case.raw, dtype)) < 1000):
            continue  # libhdf5's result is undefined if its arithmetic overflows.
        if RANDOM.random() < 0.5:
            case.fill = np.frombuffer(case.raw, dtype)[-1:].copy()
        yield case


def zfp_cases() -> Iterator[Case]:
    def real(mode: int, value: float) -> tuple[int, ...]:
        return (mode, 0, *struct.unpack("<II", struct.pack("<d", value)))

    modes = alone(
        ZFP,
        (),
        real(1, 8),
        real(1, 3.3),
        real(1, 40),
        (2, 0, 14),
        real(3, 0.01),
        (4, 0, 20, 900, 30, 2**32 - 9),
        (5,),
    )
    shapes: list[Shape] = [(2,), (101,), (9, 1, 14), (5, 6, 7), (3, 5, 2, 6)]
    for case in grid(modes, ["<f4", "<f8", "<i4", "<u8"], shapes, 0.5):
        numbers = np.frombuffer(case.raw, case.type.dtype)
        if case.stages[0][1] == (5,) or np.all(np.abs(numbers.astype("f8")) < 1000):
            yield case


def vbz_cases() -> Iterator[Case]:
    for version, size, differences, level in itertools.product((0, 1), (1, 2, 4), (0, 1), [(), (0,), (5,)]):
        stages = alone(VBZ, (version, size, differences, *level))
        yield from grid(stages, [f"<i{size}", f"<u{size}"], [(1,), (7,), (64,), (5003,)], 0.2)


def blosc2_plugin_cases() -> Iterator[Case]:
    """Byte delta. With several dimensions, the C filter cannot read what it writes."""
    pipelines = alone(BLOSC2, (0, 0, 0, 0, 5, 35, 5), (0, 600, 0, 0, 5, 35, 1))
    yield from grid(pipelines, ["u1", "<i2", "<f4", "<f8", "V3", "V300"], [(7,), (1001,), (70001,)], 0.2)


def elements(dataset: h5d.DatasetID) -> bytes:
    """The stored elements, unconverted."""
    buffer = np.zeros(int(np.prod(dataset.shape)) * dataset.get_type().get_size(), "u1")
    filter_id, _, params, _ = dataset.get_create_plist().get_filter(0)
    if filter_id == VBZ:
        decode_vbz(dataset.read_direct_chunk((0,))[1], params, buffer)
    else:
        dataset.read(h5s.ALL, h5s.ALL, buffer, mtype=dataset.get_type())
    return buffer.tobytes()


def decode_vbz(chunk: bytes, params: tuple[int, ...], out: Array) -> None:
    """Calls the plugin's decoder itself: it reports a buffer of no size, which libhdf5 2.2 refuses."""
    folder = vbz_h5py_plugin.get_vbz_resource_path()
    decode = ctypes.CDLL(f"{folder}/libvbz_hdf_plugin_{platform.machine()}.so").vbz_decompress_sized
    version, size, differences, level = (*params, 1)[:4]
    options = struct.pack("?III", differences, size, level, version)
    if decode(chunk, len(chunk), ctypes.c_void_p(out.ctypes.data), out.size, options) != out.size:
        raise OSError("VBZ cannot decode the chunk")


def write(folder: Path) -> None:
    cases = [*general_cases(), *szip_cases(), *nbit_cases(), *scale_offset_cases(), *zfp_cases()]
    cases += [*vbz_cases(), *blosc2_plugin_cases(), *ending_cases()]
    with h5py.File(folder / "chunks.h5", "w", libver="v110") as file:
        for number, case in enumerate(cases):
            creation = h5p.create(h5p.DATASET_CREATE)
            creation.set_chunk(case.shape)
            for filter_id, params in case.stages:
                creation.set_filter(filter_id, h5z.FLAG_OPTIONAL, params)
            if case.fill is not None:
                creation.set_fill_value(case.fill)
            dataset = h5d.create(
                file.id, b"%d" % number, case.type.copy(), h5s.create_simple(case.shape), creation
            )
            dataset.write(h5s.ALL, h5s.ALL, np.frombuffer(case.raw, "u1"), mtype=case.type)
    with h5py.File(folder / "chunks.h5") as file, open(folder / "cases.jsonl", "w") as out:
        for number, case in enumerate(cases):
            dataset = h5d.open(file.id, b"%d" % number)
            creation = dataset.get_create_plist()
            stored = [creation.get_filter(index) for index in range(creation.get_nfilters())]
            mask, chunk = dataset.read_direct_chunk((0,) * len(case.shape))
            line = {
                "number": number,
                "type": case.type.encode()[2:].hex(),
                "shape": case.shape,
                "fill": None if case.fill is None else case.fill.tobytes().hex(),
                "stages": case.stages,
                "stored_stages": [
                    (filter_id, params, name.decode()) for filter_id, _, params, name in stored
                ],
                "raw": case.raw.hex(),
                "mask": mask,
                "chunk": chunk.hex(),
                "decoded": elements(dataset).hex(),
            }
            print(json.dumps(line), file=out)


def check(folder: Path) -> None:
    ours = [json.loads(line) for line in (folder / "ours.jsonl").read_text().splitlines()]
    with h5py.File(folder / "chunks.h5", "r+") as file:
        for line in ours:
            theirs = h5d.open(file.id, b"%d" % line["number"])
            creation = theirs.get_create_plist()
            # Blosc2's C filter does not get all of its own long elements back after a byte delta.
            is_blosc2 = creation.get_filter(0)[0] == BLOSC2
            line["expected"] = bytes.fromhex(line["raw"]) if is_blosc2 else elements(theirs)
            # The bitshuffle and ZFP filters cannot complete their own parameters twice, so reuse the dataset.
            # A chunk of another size first makes libhdf5 record the new mask.
            origin = (0,) * len(creation.get_chunk())
            theirs.write_direct_chunk(origin, bytes(len(line["chunk"]) // 2 + 1), line["mask"])
            theirs.write_direct_chunk(origin, bytes.fromhex(line["chunk"]), line["mask"])
    with h5py.File(folder / "chunks.h5") as file:
        for line in ours:
            dataset = h5d.open(file.id, b"%d" % line["number"])
            mask, chunk = dataset.read_direct_chunk((0,) * dataset.rank)
            try:
                agrees = (mask, chunk.hex(), elements(dataset)) == (
                    line["mask"],
                    line["chunk"],
                    line["expected"],
                )
            except OSError:
                agrees = False
            print(line["number"], "agrees" if agrees else "differs")


if __name__ == "__main__":
    np.seterr(all="ignore")
    {"write": write, "check": check}[sys.argv[1]](Path(sys.argv[2]))
