"""libhdf5's side of tests/api_libhdf5/sizes.rs: common kinds of data under each compressor."""

import sys

import h5py
import hdf5plugin
import numpy as np

BYTES = 1 << 18


def kinds():
    random = np.random.default_rng(1)
    y, x = np.mgrid[:128, :512]
    field = (280 + 20 * np.sin(x / 200) * np.cos(y / 150) + 0.05 * random.uniform(-1, 1, x.shape)).ravel()
    words = [bytes(random.integers(97, 123, length, "u1")) for length in random.integers(2, 10, 3000)]
    count = BYTES // 4
    table = np.zeros(count, "i4,f4,i4")
    table["f0"], table["f1"], table["f2"] = np.arange(count), random.random(count), random.integers(0, 9999, count)
    return {f"ramp {kind}": np.arange(100_000, 100_000 + count).astype(kind) for kind in ("i4", "i8", "f4", "f8")} | {
        "times": 1.7e9 + 0.01 * np.arange(count),
        "constant": np.full(count, -999, "f4"),
        "zeros": np.zeros(count, "i4"),
        "sorted indices": np.cumsum(random.integers(1, 50, count)).astype("i4"),
        "indices": random.integers(0, 30_000, count).astype("i4"),
        "repeated indices": (np.arange(count) // 10).astype("i4"),
        "periodic mask": (np.arange(BYTES) % 7 == 0).astype("u1"),
        "sparse mask": (random.random(BYTES) < 0.02).astype("u1"),
        "low counts": random.poisson(1, 2 * count).astype("u2"),
        "normal noise": np.random.default_rng(3).normal(size=count).astype("f4"),
        "noise with gaps": np.where(y.ravel() % 64 < 5, -999, np.random.default_rng(4).normal(size=count)).astype("f4"),
        "half floats": np.random.default_rng(5).normal(size=2 * count).astype("f2"),
        "grainy picture": np.random.default_rng(6).normal(128, 40, BYTES).clip(0, 255).astype("u1"),
        "high counts": random.poisson(100, 2 * count).astype("u2"),
        "text": np.frombuffer(b" ".join(words[at] for at in random.zipf(1.3, count) % 3000), "u1"),
        "names": np.array([b"cell_%07d" % at for at in range(count)], "S16"),
        "noisy field": field.astype("f4"),
        "rounded field": np.round(field, 2),
        "table": table,
        "minutes": 1_700_000_000 + 60 * np.arange(count),
        "few minutes": 1_700_000_000 + 60 * np.arange(1024),
        "latitudes": np.repeat(np.linspace(-90, 90, 50, dtype="f4"), 200),
        "slope": (3 * y + x)[:50, :200].ravel().astype("f4"),
        "labels": random.integers(0, 50, (13, 52), "u1")[y // 10, x // 10].ravel(),
        "chequers": ((y // 8 + x // 8) % 2).ravel().astype("f4"),
    }


def cases():
    for kind, values in kinds().items():
        values = values[: BYTES // values.itemsize]
        for level in (1, 4, 6):
            for shuffle in (False, True):
                yield f"{kind}, deflate {level}, {shuffle}", values, {"compression": level, "shuffle": shuffle}
        for shuffle in (False, True):
            yield f"{kind}, lzf, {shuffle}", values, {"compression": "lzf", "shuffle": shuffle}
        if kind in ("labels", "chequers", "slope", "low counts"):
            yield f"{kind}, blosclz", values, hdf5plugin.Blosc("blosclz")
        if kind in ("sorted indices", "half floats", "high counts"):
            yield f"{kind}, blosc2", values, hdf5plugin.Blosc2("zstd", 3)
        if kind.endswith("counts") or kind in ("text", "ramp i4", "half floats", "grainy picture"):
            yield f"{kind}, zstd 3", values, hdf5plugin.Zstd(3)
            yield f"{kind}, zstd 19", values[: len(values) // 8], hdf5plugin.Zstd(19)
            yield f"{kind}, lz4hc", values, hdf5plugin.Blosc("lz4hc", 5)
    # No size is asked of these. They take every level of Zstandard and LZ4HC, and the blocks that threads share.
    random = np.random.default_rng(2)
    for number in range(120):
        pieces = [random.integers(0, 2 ** random.integers(1, 9), random.integers(1, 300), "u1") for _ in range(20)]
        values = np.concatenate([pieces[at] for at in random.integers(0, 20, random.integers(1, 150))])
        yield f"random {number}, zstd", values, hdf5plugin.Zstd(1 + number % 22)
        yield f"random {number}, lz4hc", values, hdf5plugin.Blosc("lz4hc", 1 + number % 9, 0)
    # Runs of one byte around data that is short, that repeats from far back, or that is longer than the window.
    for number in range(60):
        head, tail = (np.full(random.choice([0, 100, 40_000, 131_072, 300_001]), fill, "u1") for fill in (0, number % 3))
        middle = random.poisson(random.choice([0.001, 2, 1e4]), random.choice([0, 1, 300, 70_000, 400_000])).astype("u1")
        values = np.concatenate([head, middle, middle, tail, [number % 3] * 64]).astype("u1")
        yield f"random runs {number}", values, hdf5plugin.Zstd([1, 3, 7][number // 20])
    # Grain is coded a second time, with the search for distant repeats. The longest exceed the usual window.
    for number in range(44):
        grain = [random.normal(128, 40, random.integers(3000, 60_000)).astype("u1") for _ in range(8)]
        count = 90 if number < 3 else random.integers(1, 8)
        values = np.concatenate([np.full(40_000 * (number % 2), 0, "u1"), *(grain[at] for at in random.integers(0, 8, count))])
        yield f"random grain {number}", values, hdf5plugin.Zstd(1 + number % 22)
    blocks = [hdf5plugin.Blosc("lz4", 1, 2), hdf5plugin.Blosc("zstd", 1), hdf5plugin.LZ4(50_000)]
    for number, codec in enumerate(blocks + [hdf5plugin.Bitshuffle(0, name, 1) for name in ("none", "lz4", "zstd")]):
        yield f"random frame {number}", random.poisson(3, 300_013).astype("u2"), codec


if __name__ == "__main__":
    with h5py.File(sys.argv[2], "w" if sys.argv[1] == "write" else "r") as file:
        for name, values, storage in cases():
            if sys.argv[1] == "write":
                file.create_dataset(name, data=values, chunks=values.shape, **storage)
            else:
                assert file[name][:].tobytes() == values.tobytes(), name
