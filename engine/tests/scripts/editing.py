"""libhdf5's side of tests/editing: apply the steps on standard input to a file, and print it before and after."""

import json
import sys

import h5py
import numpy as np

VERSIONS = ["earliest", "v108", "v110", "v112", "v114", "latest"]
SOURCE = "/source"


def plain(values):
    return [it.decode() if isinstance(it, bytes) else it for it in np.asarray(values).ravel().tolist()]


def view(obj, path=""):
    attributes = {name: it if isinstance(it, str) else plain(it) for name, it in obj.attrs.items()}
    assert len(attributes) == len(obj.attrs)
    entry = {"kind": "group", "link_count": h5py.h5o.get_info(obj.id).rc, "attributes": attributes}
    if isinstance(obj, h5py.Dataset):
        return {path: entry | {"kind": "dataset", "shape": obj.shape, "elements": plain(obj[...])}}
    entries = {path: entry}
    assert len(list(obj)) == len(obj)
    for name in obj:
        kind = {h5py.SoftLink: "soft", h5py.ExternalLink: "external"}.get(type(obj.get(name, getlink=True)))
        entries |= {f"{path}/{name}": {"kind": kind}} if kind else view(obj[name], f"{path}/{name}")
    return entries


def create_dataset(file, path, shape, fill, storage):
    shape, layout = tuple(shape), storage["layout"]
    if layout == "virtual":
        mapping = h5py.VirtualLayout(shape, "i4")
        mapping[...] = h5py.VirtualSource(".", SOURCE, shape)
        file.create_virtual_dataset(path, mapping)
        return
    options = {"dtype": h5py.string_dtype()} if fill == "" else {"dtype": "i4", "fillvalue": fill or None}
    options["dcpl"] = h5py.h5p.create(h5py.h5p.DATASET_CREATE)
    options["fill_time"] = "alloc"
    if layout == "compact":
        options["dcpl"].set_layout(h5py.h5d.COMPACT)
    if layout == "external":
        count = shape[0] * shape[1]
        options |= {"external": [(storage["file"], 3, 4 * count)], "data": np.arange(count)}
    if layout == "chunked":
        options |= {"chunks": tuple(storage["chunk"]), "maxshape": tuple(storage["max"])}
        options["compression"] = "gzip" if storage["deflate"] else None
        if storage["early"]:
            options["dcpl"].set_alloc_time(h5py.h5d.ALLOC_TIME_EARLY)
    file.create_dataset(path, shape, **options)


def apply(file, step, path="", **fields):
    match step, fields:
        case "create_group", {"ordered": ordered}:
            file.create_group(path, track_order=ordered)
        case "create_dataset", _:
            create_dataset(file, path, **fields)
        case "write", {"start": start, "stride": stride, "count": count, "values": values}:
            place = tuple(slice(a, a + (n - 1) * s + 1, s) for a, s, n in zip(start, stride, count, strict=True))
            file[path][place] = np.array(values, file[path].dtype).reshape(count)
        case "resize", {"shape": shape}:
            file[path].resize(shape)
        case "hard_link", {"target": target}:
            file[path] = file[target]
        case "soft_links", {"paths": paths}:
            for each in paths:
                file[each] = h5py.SoftLink("/nowhere")
        case "external_link", _:
            file[path] = h5py.ExternalLink("nowhere.h5", "/x")
        case "unlink", {"paths": paths}:
            for each in paths:
                del file[each]
        case "move", {"from": old, "to": new}:
            file.move(old, new)
        case "copy", {"from": old, "to": new}:
            file.copy(old, new)
        case "set_attributes", {"values": values}:
            attributes = file[path or "/"].attrs
            for name, value in values:
                if name in attributes:
                    del attributes[name]
                attributes[name] = value if isinstance(value, str) else np.array(value, "i4")
        case "rename_attribute", {"from": old, "to": new}:
            h5py.h5a.rename(file[path or "/"].id, old.encode(), new.encode())
        case "delete_attributes", {"names": names}:
            for name in names:
                del file[path or "/"].attrs[name]
        case "flush" | "reopen", _:
            file.flush()
        case _:
            raise ValueError(step)


def main(path, version):
    steps = json.load(sys.stdin)
    with h5py.File(path, "r+", libver=(VERSIONS[version], "latest")) as file:
        before = view(file["/"])
        for step in steps:
            apply(file, **step)
    with h5py.File(path, "r") as file:
        print(json.dumps([before, view(file["/"])]))


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]))
