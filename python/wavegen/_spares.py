"""Reuses the memory of arrays that are gone, since faulting in fresh pages costs more than the read does."""

import math
import weakref
from collections import deque
from typing import Any

import numpy as np
from numpy.typing import NDArray

_LEAST_BYTES = 32 << 10  # malloc reuses smaller blocks by itself
_IDLE_BYTES = 64 << 20  # the most that one Spares keeps


class Spares:
    """For arrays that mostly have one size. Memory returns when the last view of its array is gone."""

    def __init__(self) -> None:
        self.clear()

    def clear(self) -> None:
        self._idle: tuple[int, deque[NDArray[np.uint8]]] = (0, deque())  # their size, and the blocks

    def empty(self, shape: tuple[int, ...], dtype: np.dtype[Any]) -> NDArray[Any]:
        size = math.prod(shape) * dtype.itemsize
        if not _LEAST_BYTES <= size <= _IDLE_BYTES:
            return np.empty(shape, dtype)
        idle_size, idle = self._idle
        if idle_size != size:
            self._idle = _, idle = size, deque(maxlen=_IDLE_BYTES // size)
        try:
            memory = idle.pop()
        except IndexError:
            memory = np.empty(size, np.uint8)
        # Through a memoryview, so that views count as views of this array and not of the memory.
        array = np.frombuffer(memory.data, dtype)
        weakref.finalize(array, idle.append, memory).atexit = False
        return array.reshape(shape)

    def __reduce__(self) -> tuple[type["Spares"], tuple[()]]:
        return Spares, ()
