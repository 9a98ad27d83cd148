"""libhdf5's side of tests/pitfalls: the files on which HDF5 implementations go wrong, and a judge of copies.

  pitfalls.py make FOLDER [CASE]    write each case's files, in the earliest and the latest format
  pitfalls.py judge ORIGINAL COPY ...    compare each pair, and then edit the copy
  pitfalls.py FUNCTION PATH
"""

import ctypes
import itertools
import sys
from contextlib import contextmanager
from pathlib import Path

import h5py
import numpy as np
from h5py import h5a, h5d, h5f, h5p, h5s, h5t

LIB = ctypes.CDLL(h5py.defs.__file__)
BOUNDS = {"earliest": h5f.LIBVER_EARLIEST, "latest": h5f.LIBVER_LATEST}
CASES = {}


def case(write):
    CASES[write.__name__] = write
    return write


def call(name, identifier, *numbers):
    """For what h5py does not wrap."""
    assert getattr(LIB, name)(ctypes.c_int64(identifier.id), *map(ctypes.c_uint, numbers)) >= 0, name


def ramp(group, name, shape, dtype="i4", **options):
    """The tests know that a dataset named ramp holds each element's row-major number."""
    return group.create_dataset(f"ramp {name}", data=np.arange(np.prod(shape)).reshape(shape), dtype=dtype, **options)


def assortment(file, count=12):
    """A little of every structure."""
    for name, maxshape in {"fixed": (9, 7), "rows": (20, 7)}.items():
        ramp(file, name, (9, 7), chunks=(2, 3), maxshape=maxshape)
        ramp(file, f"{name} deflated", (9, 7), chunks=(2, 3), maxshape=maxshape, compression="gzip")
    ramp(file, "tree", (9, 7), chunks=(2, 3), maxshape=(None, None), compression="gzip")
    file["text"] = np.array(["", "a", "seven b", "eight by", "x" * 100], h5py.string_dtype())
    ragged = file.create_dataset("ragged", (3,), h5py.vlen_dtype("i2"))
    ragged[1] = [1, 2, 3]
    group = file.create_group("many")
    for number in range(count):
        group[f"link {number}"] = h5py.SoftLink(f"/{number}")
        group.attrs[f"attribute {number}"] = f"value {number}"


@case
def partial_reads(new):
    with new() as file:
        limits = [(13, 11, 5), (40, 30, 9), (None, 30, 9), (13, None, 9), (40, 11, None), (None, None, 5)]
        for (number, maxshape), compression in itertools.product(enumerate(limits), (None, "gzip")):
            ramp(file, f"{number} {compression}", (13, 11, 5), chunks=(4, 3, 2), maxshape=maxshape, compression=compression)
        early = h5p.create(h5p.DATASET_CREATE)
        early.set_alloc_time(h5d.ALLOC_TIME_EARLY)
        ramp(file, "implicit", (13, 11), chunks=(4, 3), maxshape=(40, 30), dcpl=early)
        ramp(file, "single", (13, 11), chunks=(13, 11), compression="gzip")
        ramp(file, "swapped", (130, 1100), ">i8")


@case
def array_thresholds(new):
    """Fixed arrays are paged past 1,024; extensible ones have blocks past 4, super blocks past 244, pages past 131,060."""
    with new() as file:
        for count in (1023, 1024, 1025, 2048, 2049):
            ramp(file, f"fixed {count}", (count,), chunks=(1,))
        ramp(file, "fixed deflated", (1025,), chunks=(1,), compression="gzip")
        for count in (4, 5, 20, 21, 244, 245, 2000):
            ramp(file, f"extensible {count}", (count,), chunks=(1,), maxshape=(None,))
        sparse = file.create_dataset("paged", (135_000,), "i1", chunks=(1,), maxshape=(None,))
        for at in (131_059, 131_060, 132_084, 134_999):
            sparse[at] = 1


@case
def deep_trees(new):
    """A leaf holds 45 names, and the count of records below a node needs another byte from depth 2."""
    with new() as file:
        for count in (45, 46, 1100, 1300, 30_000):
            group = file.create_group(str(count), track_order=count == 1300)
            for number in range(count):
                group.id.links.create_soft(b"%d" % number, b"/x")
        ramp(file, "chunks", (90, 80), chunks=(1, 1), maxshape=(None, None))


@case
def filter_masks(new):
    with new() as file:
        dataset = ramp(file, "skipped", (40,), chunks=(10,), shuffle=True, compression="gzip")
        plain = np.arange(40, dtype="<i4").reshape(4, 10)
        dataset.id.write_direct_chunk((10,), plain[1].tobytes(), 0b11)
        dataset.id.write_direct_chunk((20,), plain[2].view("u1").reshape(10, 4).T.tobytes(), 0b10)
        edges = h5p.create(h5p.DATASET_CREATE)
        edges.set_chunk((4, 4))
        call("H5Pset_chunk_opts", edges, 2)
        ramp(file, "raw edges", (10, 10), chunks=(4, 4), compression="gzip", dcpl=edges)


@case
def narrow_files(new):
    for offsets, lengths in itertools.product((2, 4, 8), repeat=2):
        with new(f"{offsets} {lengths}", lambda plist, sizes=(offsets, lengths): plist.set_sizes(*sizes)) as file:
            # With 2-byte lengths libhdf5 cannot read its own fractal heaps, so no group has over 8 members.
            assortment(file, 12 if lengths > 2 else 4)


@case
def small_nodes(new):
    def narrow(plist):
        call("H5Pset_sym_k", plist, 2, 1)
        call("H5Pset_istore_k", plist, 2)

    with new(configure=narrow) as file:
        assortment(file, 200)


@case
def shared_messages(new):
    """The index is a list up to 50 messages, and then a tree."""

    def share(plist):
        call("H5Pset_shared_mesg_nindexes", plist, 2)
        call("H5Pset_shared_mesg_index", plist, 0, 1 << 1 | 1 << 3, 1)
        call("H5Pset_shared_mesg_index", plist, 1, 1 << 5 | 1 << 11 | 1 << 12, 1)

    for count in (10, 300):
        with new(str(count), share) as file:
            for number in range(count):
                dataset = ramp(file, number, (1 + number // 2,), chunks=(1,), compression="gzip", fillvalue=number // 3)
                dataset.attrs["alike"] = np.arange(number // 2 + 1)
    with new("committed") as file:
        file["kind"] = np.dtype([("a", ">i2"), ("b", "f8")])
        group = file.create_group("users")
        group.create_dataset("data", data=np.ones(3, file["kind"].dtype), dtype=file["kind"])
        group.attrs.create("attribute", np.ones(2, file["kind"].dtype), dtype=file["kind"])


def small_float(sign, exponent, mantissa):
    kind = h5t.IEEE_F32LE.copy()
    kind.set_fields(sign, mantissa, exponent, 0, mantissa)
    kind.set_precision(sign + 1)
    kind.set_size(1)
    kind.set_ebias((1 << exponent - 1) - 1)
    return kind


@case
def conversions(new):
    """Each dataset has what libhdf5 makes of it as doubles in an attribute."""
    kinds = {"E5M2": small_float(7, 5, 2), "E4M3": small_float(7, 4, 3), "E3M2": small_float(5, 3, 2)}
    kinds |= {"E2M1": small_float(3, 2, 1), "half": h5t.IEEE_F16BE, "long": h5t.NATIVE_LDOUBLE}
    for base, precision, offset in ((h5t.STD_I32BE, 19, 7), (h5t.STD_U16LE, 9, 5), (h5t.STD_I64LE, 33, 30)):
        kind = kinds[f"{precision} bits at {offset}"] = base.copy()
        kind.set_precision(precision)
        kind.set_offset(offset)
    with new() as file:
        for name, kind in kinds.items():
            dataset = h5d.create(file.id, name.encode(), kind, h5s.create_simple((9,)))
            values = np.array([0, 1, -1, 0.5, 1.5, -2, 3, 2, -3.0])
            dataset.write(h5s.ALL, h5s.ALL, values)
            dataset.read(h5s.ALL, h5s.ALL, values)
            h5a.create(dataset, b"as doubles", h5t.NATIVE_DOUBLE, h5s.create_simple((9,))).write(values)


@case
def compounds(new):
    with new() as file:
        for size in (255, 256, 257, 65_535, 65_536, 65_537):
            kind = np.dtype({"names": ["first", "last"], "formats": ["u1", "<u2"], "offsets": [0, size - 2], "itemsize": size})
            file[str(size)] = np.array([(1, 2), (3, 4)], kind)


@case
def attributes(new):
    """Storage turns dense past 8; an attribute leaves the heap's blocks past 4,096 bytes, and a header past 65,535."""
    with new() as file:
        for count in (8, 9, 1500):
            group = file.create_group(str(count))
            for number in range(count):
                group.attrs[str(number)] = number
        group = file.create_group("large", track_order=True)
        for size in (*range(4030, 4070, 3), 65_400, *range(65_480, 65_500, 3), 65_536, 200_000):
            group.attrs[str(size)] = np.arange(size).astype("u1")


@case
def empty_values(new):
    with new() as file:
        group = file.create_group("empty")
        group.attrs.update({"string": "", "fixed": np.bytes_(""), "null": h5py.Empty("f4"), "none": np.zeros((0, 3))})
        group.update({"string": "", "null": h5py.Empty("i2"), "none": np.zeros((3, 0))})


@case
def strictness(new):
    """Chunk dimensions on both sides of each width of their field, and elements whose stored size is not that in memory."""
    with new() as file:
        for size in (255, 256, 65_535, 65_536):
            ramp(file, size, (size + 1,), chunks=(size,), maxshape=(None,), compression="gzip")
        file.create_dataset("text", data=["a", "b", "c"], chunks=(2,), maxshape=(None,))


@case
def compressed_groups(new):
    with new() as file:
        plist = h5p.create(h5p.GROUP_CREATE)
        call("H5Pset_deflate", plist, 6)
        group = h5py.h5g.create(file.id, b"compressed", gcpl=plist)
        for number in range(700):
            group.links.create_soft(b"link %d" % number, b"/target" * (1000 if number == 5 else 2))


@case
def odd_names(new):
    with new() as file:
        group = file.create_group("names")
        for name in (b"caf\xe9", b"\xff\xfe", "\u00e9".encode(), b"x" * 70_000):
            h5py.h5g.create(group.id, name)


@case
def moved_superblock(new):
    with new() as file:
        assortment(file)
        path = Path(file.filename)
    path.write_bytes(b"#" * 1024 + path.read_bytes())


def make(folder, only=None):
    for name, (bound_name, bound) in itertools.product([only] if only else CASES, BOUNDS.items()):

        @contextmanager
        def new(variant="", configure=None, stem=f"{name} {bound_name}", bound=bound):
            create, access = h5p.create(h5p.FILE_CREATE), h5p.create(h5p.FILE_ACCESS)
            access.set_libver_bounds(bound, h5f.LIBVER_LATEST)
            if configure:
                configure(create)
            with h5py.File(h5f.create(bytes(Path(folder, f"{stem} {variant}.h5")), fcpl=create, fapl=access)) as file:
                yield file

        CASES[name](new)


def same_values(ours, theirs):
    if isinstance(theirs, np.ndarray) and theirs.dtype == object:
        return ours.shape == theirs.shape and all(map(same_values, ours.flat, theirs.flat))
    return np.array_equal(ours, theirs) if isinstance(theirs, np.ndarray) else ours == theirs


def names(group):
    found = []
    group.links.iterate(found.append)
    assert len(found) == group.get_num_objs()
    return sorted(found)


def as_doubles(dataset):
    values = np.zeros(dataset.shape)
    dataset.id.read(h5s.ALL, h5s.ALL, values)
    return values


def compare(original, copy):
    assert sorted(original.attrs) == sorted(copy.attrs), original.name
    for name, value in original.attrs.items():
        assert same_values(copy.attrs[name], value), f"{original.name}: {name}"
    if isinstance(original, h5py.Dataset):
        assert original.id.get_type() == copy.id.get_type(), original.name
        assert (original.shape, original.maxshape) == (copy.shape, copy.maxshape), original.name
        read = as_doubles if "as doubles" in original.attrs else lambda dataset: dataset[()]
        assert same_values(read(copy), read(original)), original.name
    if isinstance(original, h5py.Group):
        assert names(original.id) == names(copy.id), original.name
        for name in names(original.id):
            if original.id.links.get_info(name).type == h5py.h5l.TYPE_HARD:
                compare(original[name], copy[name])
            else:
                assert original.id.links.get_val(name) == copy.id.links.get_val(name), name


def edit(path):
    """A structure that is only nearly right reads back, and breaks when libhdf5 adds to it or frees it."""
    with h5py.File(path, "r+") as file:
        # Files with 2-byte fields have little room.
        count, expected = (2 if 2 in file.id.get_create_plist().get_sizes() else 20), {}
        for name in names(file.id)[:15]:
            obj = file[name]
            expected[name] = (len(obj.attrs) + count, len(obj) + count if isinstance(obj, h5py.Group) else 0)
            for number in range(count):
                obj.attrs[f"edit {number}"] = number
                if isinstance(obj, h5py.Group):
                    obj[f"edit {number}"] = h5py.SoftLink("/x")
            if name.startswith(b"ramp") and obj.maxshape[0] is None:
                obj.resize(len(obj) + 9, axis=0)
                obj[-1] = -1
    with h5py.File(path, "r+") as file:
        for name, counts in expected.items():
            obj = file[name]
            assert (len(list(obj.attrs)), len(names(obj.id)) if isinstance(obj, h5py.Group) else 0) == counts, name
            if name.startswith(b"ramp") and obj.maxshape[0] is None:
                assert (obj[-1] == -1).all() and not obj[-9:-1].any(), name
        for name in names(file.id):
            file.id.unlink(name)


def judge(*paths):
    for original, copy in zip(paths[::2], paths[1::2], strict=True):
        print(copy, file=sys.stderr)
        with h5py.File(original) as theirs, h5py.File(copy) as ours:
            compare(theirs["/"], ours["/"])
        edit(copy)


def past_4_gib(path):
    """Check what h5glass put past 4 GiB, and add to it. Most of the file is a hole."""
    with h5py.File(path, "r+") as file:
        assert file["hole"][-3:].tolist() == [1, 2, 3] and file["ours"].id.get_chunk_info(0).byte_offset > 1 << 32
        assert file["ours"].asstr()[...].tolist() == ["past", "4 GiB"]
        file.create_dataset("theirs", data=["also", "past"], chunks=(1,), compression="gzip")


def virtual_edges(path):
    """Mappings past a source's end, and no fill time. Each dataset has what libhdf5 reads in an attribute."""
    with h5py.File(path, "w") as file:
        file.create_dataset("short", data=[1, 2], chunks=(2,), maxshape=(None,), fillvalue=9)
        file["whole"] = [1, 2, 3, 4]
        Path(path).with_name("broken.h5").write_bytes(b"not HDF5")
        for name, source, fill_time in (("past", b"short", h5d.FILL_TIME_IFSET), ("never", b"whole", h5d.FILL_TIME_NEVER)):
            plist, space = h5p.create(h5p.DATASET_CREATE), h5s.create_simple((6,))
            plist.set_fill_value(np.array(-1))
            plist.set_fill_time(fill_time)
            space.select_hyperslab((0,), (1,), block=(4,))
            plist.set_virtual(space, b".", source, space)
            dataset = h5py.Dataset(h5d.create(file.id, name.encode(), h5t.NATIVE_INT64, space, dcpl=plist))
            dataset.attrs["expected"] = dataset[...]
        layout = h5py.VirtualLayout((8,), "i8")
        layout[:4], layout[4:] = h5py.VirtualSource(file["whole"]), h5py.VirtualSource("broken.h5", "x", (4,))
        file.create_virtual_dataset("half broken", layout)


def copied_fill_value(path):
    """libhdf5 copies the heap ID in a fill value bit for bit."""
    with h5py.File(path, "w") as file:
        file.create_dataset("original", (3,), h5py.string_dtype(), fillvalue="unset")
        file.copy("original", "copy")


def shared_heap_objects(path):
    """Chunks that are copied as they are stored, and region references that H5Ocopy copies bit for bit."""
    with h5py.File(path, "w", libver="latest") as file:
        words = ["alpha", "beta", "gamma", "delta"]
        text = file.create_dataset("text", data=words, dtype=h5py.string_dtype(), chunks=2)
        copy = file.create_dataset("group/copy", (4,), h5py.string_dtype(), chunks=2)
        for start in (0, 2):
            copy.id.write_direct_chunk((start,), text.id.read_direct_chunk((start,))[1])

        def sequence(array, count):
            return np.array([count, array.ctypes.data], np.uintp)

        def hid(name):
            return ctypes.c_int64.in_dll(LIB, name)

        nested_type, creation = h5t.vlen_create(h5t.vlen_create(h5t.NATIVE_UINT8)), h5p.create(h5p.DATASET_CREATE)
        creation.set_chunk((1,))
        nested = h5d.create(file.id, b"nested", nested_type, h5s.create_simple((1,), (2,)), creation)
        first, second = np.array([1, 2, 3], "u1"), np.array([4, 5], "u1")
        inner = np.concatenate([sequence(first, 3), sequence(second, 2)])
        outer, default = sequence(inner, 2), ctypes.c_int64(0)

        def write(dataset, datatype, pointer):
            assert LIB.H5Dwrite(dataset, datatype, default, default, default, pointer) >= 0

        write(ctypes.c_int64(nested.id), ctypes.c_int64(nested_type.id), ctypes.c_void_p(outer.ctypes.data))
        nested.set_extent((2,))
        nested.write_direct_chunk((1,), nested.read_direct_chunk((0,))[1])

        selection, scalar, reference = text.id.get_space(), h5s.create(h5s.SCALAR), ctypes.create_string_buffer(64)
        selection.select_hyperslab((1,), (2,))
        root, space, revised = ctypes.c_int64(file.id.id), ctypes.c_int64(scalar.id), hid("H5T_STD_REF_g")
        assert LIB.H5Rcreate_region(root, b"text", ctypes.c_int64(selection.id), default, reference) >= 0
        LIB.H5Dcreate2.restype = ctypes.c_int64
        regions = ctypes.c_int64(LIB.H5Dcreate2(root, b"regions", revised, space, default, default, default))
        write(regions, revised, reference)
        assert LIB.H5Rdestroy(reference) == LIB.H5Dclose(regions) == 0
        file.copy("regions", "regions copy")


def emptied_single_chunks(path):
    """The emptied datasets still point at their chunks, whose space another takes."""
    with h5py.File(path, "w", libver="v110") as file:
        for name, compression in {"plain": None, "deflated": "gzip"}.items():
            file.create_dataset(name, data=np.arange(4000), chunks=(4000,), compression=compression)
        file["last"] = np.ones(4000)
    with h5py.File(path, "a") as file:
        offset = file["plain"].id.get_chunk_info(0).byte_offset
        file["plain"].resize((0,))
        file["deflated"].resize((0,))
        assert file.create_dataset("heir", data=np.full(4500, 5)).id.get_offset() == offset


def native_order(path):
    with h5py.File(path) as file:
        root = file["/"].id
        root.links.iterate(lambda name: print(name.decode()), order=h5py.h5.ITER_NATIVE)
        h5a.iterate(root, lambda name: print(name.decode()), order=h5py.h5.ITER_NATIVE)


def verdicts(_):
    """Print whether libhdf5 takes each setting on standard input."""
    classes = {"file": h5p.FILE_CREATE, "group": h5p.GROUP_CREATE, "dataset": h5p.DATASET_CREATE}
    for line in sys.stdin:
        kind, setter, *numbers = line.split()
        plist = h5p.create(classes[kind])
        arguments = (ctypes.c_uint64(int(number)) for number in numbers)
        print(str(getattr(LIB, f"H5Pset_{setter}")(ctypes.c_int64(plist.id), *arguments) >= 0).lower())


if __name__ == "__main__":
    globals()[sys.argv[1]](*sys.argv[2:])
