"""Has libhdf5 compare each `parallel *.h5` in a folder with `serial *.h5`."""

import sys
from pathlib import Path

import h5py


def values(dataset):
    array = dataset[()]
    if array.dtype != object:
        return array.tobytes()
    return [value if isinstance(value, bytes) else value.tolist() for value in array.flat]


def content(path):
    found = {}

    def note(name, item):
        data = (item.dtype.str, item.shape, item.chunks, values(item)) if isinstance(item, h5py.Dataset) else None
        found[name] = (dict(item.attrs), data)

    with h5py.File(path, "r") as file:
        file.visititems(note)
    return found


paths = sorted(Path(sys.argv[1]).glob("parallel *.h5"))
for path in paths:
    parallel, serial = content(path), content(path.with_name(path.name.replace("parallel", "serial")))
    assert parallel and parallel == serial, f"{path.name} differs"
print(len(paths), "equal")
