"""Parts of files as arrays, without a copy. The mmap module would keep a file open for each of them."""

import ctypes
import math
import mmap
from ctypes import c_int, c_int64, c_size_t, c_void_p
from typing import Any

import numpy as np
from numpy.typing import NDArray

_MADV_POPULATE_READ = 22  # since Linux 5.14
_FAILED = c_void_p(-1).value

_libc = ctypes.CDLL(None)
_libc.mmap.restype, _libc.mmap.argtypes = c_void_p, (c_void_p, c_size_t, c_int, c_int, c_int, c_int64)
_libc.madvise.argtypes = (c_void_p, c_size_t, c_int)
_libc.munmap.argtypes = (c_void_p, c_size_t)


class _Mapping:
    __array_interface__: dict[str, Any]
    live = 0  # a rough count is enough

    def __init__(self, address: int, length: int) -> None:
        self._unmap, self._span = _libc.munmap, (address, length)
        _Mapping.live += 1

    def __del__(self) -> None:
        self._unmap(*self._span)
        type(self).live -= 1


# A process gets 65,530 mappings by default, and cannot even start a thread without one.
_MOST_LIVE = 8192


def map_array(file: int, offset: int, shape: tuple[int, ...], dtype: np.dtype[Any]) -> NDArray[Any] | None:
    """A private view that may be written to, or None if the caller had better read the bytes."""
    if _Mapping.live >= _MOST_LIVE or offset % dtype.itemsize:
        return None
    skip = offset % mmap.PAGESIZE
    length = skip + math.prod(shape) * dtype.itemsize
    address = _libc.mmap(
        None, length, mmap.PROT_READ | mmap.PROT_WRITE, mmap.MAP_PRIVATE, file, offset - skip
    )
    if address == _FAILED:
        return None
    mapping = _Mapping(address, length)
    # Fetch just these pages, and now: a bad disk is then an error here, not a bus error in the training loop.
    if any(_libc.madvise(address, length, advice) for advice in (mmap.MADV_WILLNEED, _MADV_POPULATE_READ)):
        return None
    interface = {"version": 3, "data": (address + skip, False), "shape": shape, "typestr": dtype.str}
    mapping.__array_interface__ = interface
    return np.asarray(mapping)
