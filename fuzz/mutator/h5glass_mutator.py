"""h5glass's HDF5 mutator. A result depends on the bytes and the seed alone; a failure raises ValueError.

It loads the library that H5GLASS_MUTATOR_LIBRARY names, or else libh5glass_mutator.so from the loader's path.
"""

from __future__ import annotations

import ctypes
import os
from collections.abc import Callable
from ctypes import c_char, c_char_p, c_size_t, c_ssize_t, c_uint, c_uint64

_library = ctypes.CDLL(os.environ.get("H5GLASS_MUTATOR_LIBRARY", "libh5glass_mutator.so"))
_library.h5glass_mutator_error.restype = c_char_p


def _function(name: str, *arguments: type) -> Callable[..., int]:
    function = _library[name]
    function.argtypes, function.restype = [c_char_p, *arguments], c_ssize_t

    def checked(*values: object) -> int:
        if (result := int(function(*values))) < 0:
            raise ValueError(_library.h5glass_mutator_error().decode())
        return result

    return checked


_mutate = _function("h5glass_mutate", c_size_t, c_uint64)
_mutate_valid = _function("h5glass_mutate_valid", c_size_t, c_size_t, c_uint64)
_generate = _function("h5glass_generate", c_size_t, c_uint64)
_fix_checksums = _function("h5glass_fix_checksums", c_size_t)
_custom_mutator = _function("LLVMFuzzerCustomMutator", c_size_t, c_size_t, c_uint)


def _buffer(file: bytes, room: int = 0) -> ctypes.Array[c_char]:
    return ctypes.create_string_buffer(bytes(file), max(len(file), room))


def _grown(file: bytes, call: Callable[[ctypes.Array[c_char]], int]) -> bytes:
    buffer = _buffer(file, len(file) + (1 << 16))
    while (length := call(buffer)) > len(buffer):
        buffer = _buffer(file, length)
    return ctypes.string_at(buffer, length)


def mutate(file: bytes, seed: int) -> bytes:
    """The file with damaged structures and right checksums."""
    _mutate(buffer := _buffer(file), len(file), seed)
    return buffer.raw


def mutate_valid(file: bytes, seed: int) -> bytes:
    """A valid file with another shape, type, value or attribute."""
    return _grown(file, lambda buffer: _mutate_valid(buffer, len(file), len(buffer), seed))


def generate(seed: int) -> bytes:
    """A small valid file of random structure."""
    return _grown(b"", lambda buffer: _generate(buffer, len(buffer), seed))


def fix_checksums(file: bytes) -> bytes:
    """The file with every checksum made right."""
    _fix_checksums(buffer := _buffer(file), len(file))
    return buffer.raw


def custom_mutator(data: bytes, max_size: int, seed: int) -> bytes:
    """For `atheris.Setup(..., custom_mutator=custom_mutator)`. H5GLASS_MUTATOR chooses the mutants."""
    buffer = _buffer(data, max_size)
    return ctypes.string_at(buffer, _custom_mutator(buffer, len(data), max_size, seed))
