"""Converts elements with libhdf5's H5Tconvert.

Each line of the input is a source datatype message, a destination one and the elements, all in hex.
Each line of the output is the converted elements.
"""

import ctypes
import sys

import h5py
from h5py import h5t

LIB = ctypes.CDLL(h5py.defs.__file__)
LIB.H5Tconvert.argtypes = [ctypes.c_int64] * 2 + [ctypes.c_size_t] + [ctypes.c_void_p] * 2 + [ctypes.c_int64]
# H5Tdecode wants the message's type and an encoding version in front.
PREFIX = bytes([3, 0])


def convert(source_message: bytes, target_message: bytes, elements: bytes) -> bytes:
    source, target = h5t.decode(PREFIX + source_message), h5t.decode(PREFIX + target_message)
    count = len(elements) // source.get_size()
    room = count * max(source.get_size(), target.get_size()) + 1
    buffer, background = ctypes.create_string_buffer(elements, room), ctypes.create_string_buffer(room)
    if LIB.H5Tconvert(source.id, target.id, count, buffer, background, 0) < 0:
        raise RuntimeError("H5Tconvert failed")
    return buffer.raw[: count * target.get_size()]


if __name__ == "__main__":
    for line in sys.stdin.readlines():
        print(convert(*map(bytes.fromhex, line.split())).hex())
