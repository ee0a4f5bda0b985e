"""One run through a native stream."""

import ctypes
import json
import os
import threading
import warnings
import weakref
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from wavegen import _native
from wavegen._tensor import share_array

_passes: "weakref.WeakSet[Pass]" = weakref.WeakSet()


class _Handle:
    """A native stream. The lock lets any thread close it while another waits for a batch."""

    def __init__(self, options: Mapping[str, Any]) -> None:
        self.library = library = _native.Library.get()
        self.lock, self.closed = threading.RLock(), False
        self.pointer = library.open(library.stream_open, library.stream_close, _native.make_options(options))

    def info(self) -> dict[str, Any]:
        return dict(json.loads(self.library.stream_info(self.pointer).decode(errors="surrogateescape")))

    def close(self) -> None:
        self.closed = True
        with self.lock:
            address, self.pointer.value = self.pointer.value, None
            self.library.stream_close(address)


def inspect(options: Mapping[str, Any]) -> dict[str, Any]:
    """The info of a stream with these options, which solves nothing."""
    handle = _Handle(options)
    try:
        return handle.info()
    finally:
        handle.close()


class Pass(Iterator[dict[str, Any]]):
    """One run through a stream. It can go on after a KeyboardInterrupt."""

    def __init__(self, owner: object, options: Mapping[str, Any], parameters: bool) -> None:
        self.owner, self.handle, self._parameters = owner, _Handle(options), parameters
        self.close = weakref.finalize(self, self.handle.close)  # also at exit
        _passes.add(self)

    def __next__(self) -> dict[str, Any]:
        handle, batch = self.handle, ctypes.POINTER(_native.Batch)()
        try:
            while not handle.closed:
                with handle.lock:
                    status = handle.library.stream_next(handle.pointer, _native.WAIT_SECONDS, batch)
                    while warning := handle.library.stream_warning(handle.pointer):
                        warnings.warn(warning.decode(), stacklevel=2)
                if status == _native.OK:
                    return self._unpack(batch)
                if handle.closed or handle.library.check(status) == _native.END:
                    self.close()
            raise StopIteration
        finally:
            handle.library.batch_release(batch)

    def _unpack(self, pointer: Any) -> dict[str, Any]:
        batch = pointer.contents
        count = batch.count
        unpacked = {
            "x": share_array(pointer, batch.x),
            "y": share_array(pointer, batch.y),
            "sample": np.frombuffer(bytearray(ctypes.string_at(batch.samples, 8 * count)), np.int64),
            "family": np.frombuffer(bytearray(ctypes.string_at(batch.families, 4 * count)), np.int32),
            "frame": np.frombuffer(bytearray(ctypes.string_at(batch.frames, 4 * count)), np.int32),
        }
        if batch.traces:
            unpacked["traces"] = share_array(pointer, batch.traces)
        if self._parameters:
            return unpacked | {"parameters": [json.loads(text) for text in batch.parameters[:count]]}
        return unpacked


def close_passes(owner: object) -> None:
    for running in list(_passes):
        if running.owner is owner:
            running.close()


def _forget_locks() -> None:
    """The thread that held one does not exist in a forked child."""
    for running in _passes:
        running.handle.lock = threading.RLock()


os.register_at_fork(after_in_child=_forget_locks)
