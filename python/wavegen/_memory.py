"""NumPy arrays over memory that is given back when their last view is gone."""

import ctypes
import math
import mmap
from collections import deque
from collections.abc import Callable
from ctypes import c_int, c_int64, c_size_t, c_void_p
from typing import Any

import numpy as np
from numpy.typing import NDArray

Placed = tuple[NDArray[Any], int]  # an array, and its address

_LEAST_BYTES = 32 << 10  # malloc reuses smaller blocks by itself
_IDLE_BYTES = 64 << 20  # the most that one Spares keeps
_MOST_MAPPINGS = 8192  # a process gets 65,530 by default, and cannot even start a thread without one
_MADV_POPULATE_READ = 22  # since Linux 5.14

# The mmap module would keep a file open for each mapping.
_libc = ctypes.CDLL(None)
_libc.mmap.restype, _libc.mmap.argtypes = c_void_p, (c_void_p, c_size_t, c_int, c_int, c_int, c_int64)
_libc.madvise.argtypes = (c_void_p, c_size_t, c_int)
_libc.munmap.argtypes = (c_void_p, c_size_t)
_mappings: set[tuple[int, int]] = set()  # the address and length of each


class Memory:
    """The base of the array that `np.asarray` makes of it. It keeps `owner`, and in the end releases that."""

    def __init__(
        self,
        address: int,
        shape: tuple[int, ...],
        dtype: str,
        owner: Any,
        release: Callable[[Any], None] | None = None,
    ) -> None:
        self.owner, self._release = owner, release
        self.__array_interface__ = {"version": 3, "data": (address, False), "shape": shape, "typestr": dtype}

    def __del__(self) -> None:
        if self._release:
            self._release(self.owner)


class Spares:
    """Reuses the memory of arrays of one size, since faulting in fresh pages costs more than reading does."""

    def __init__(self, dtype: np.dtype[Any]) -> None:
        self._dtype, self._name = dtype, dtype.str
        self.clear()

    def clear(self) -> None:
        self._idle: tuple[int, deque[Placed]] = (0, deque())  # their size, and the blocks

    def empty(self, shape: tuple[int, ...]) -> Placed:
        size = math.prod(shape) * self._dtype.itemsize
        if not _LEAST_BYTES <= size <= _IDLE_BYTES:
            array = np.empty(shape, self._dtype)
            return array, ctypes.addressof(ctypes.c_char.from_buffer(array.data)) if size else 0
        idle_size, idle = self._idle
        if idle_size != size:
            self._idle = _, idle = size, deque(maxlen=_IDLE_BYTES // size)
        try:
            block = idle.pop()
        except IndexError:
            block = (memory := np.empty(size, np.uint8)), memory.ctypes.data
        return np.asarray(Memory(block[1], shape, self._name, block, idle.append)), block[1]

    def __reduce__(self) -> tuple[Any, ...]:
        return Spares, (self._dtype,)


def _unmap(span: tuple[int, int], unmap: Any = _libc.munmap, forget: Any = _mappings.discard) -> None:
    """Its defaults outlast the module's names when Python exits."""
    forget(span)
    unmap(*span)


def map_array(file: int, offset: int, shape: tuple[int, ...], dtype: np.dtype[Any]) -> Placed | None:
    """A private view that may be written to, or None if the caller had better read the bytes."""
    if len(_mappings) >= _MOST_MAPPINGS or offset % dtype.itemsize:
        return None
    skip = offset % mmap.PAGESIZE
    length = skip + math.prod(shape) * dtype.itemsize
    address = _libc.mmap(
        None, length, mmap.PROT_READ | mmap.PROT_WRITE, mmap.MAP_PRIVATE, file, offset - skip
    )
    if address == c_void_p(-1).value:
        return None
    _mappings.add((address, length))
    memory = Memory(address + skip, shape, dtype.str, (address, length), _unmap)
    # Fetch just these pages, and now: a bad disk is then an error here, not a bus error in the training loop.
    if any(_libc.madvise(address, length, advice) for advice in (mmap.MADV_WILLNEED, _MADV_POPULATE_READ)):
        return None
    return np.asarray(memory), address + skip
