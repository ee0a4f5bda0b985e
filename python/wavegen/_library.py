"""The library's streams, and its two calls for reading files."""

import ctypes
import functools
import json
import os
import threading
import weakref
from collections.abc import Mapping
from ctypes import c_char, c_char_p, c_size_t, c_uint32, c_void_p
from typing import Any

import numpy as np
from numpy.typing import NDArray

from wavegen import _native
from wavegen._tensor import share_array

_TakeText = ctypes.CFUNCTYPE(None, c_char_p)
_streams: "weakref.WeakSet[NativeStream]" = weakref.WeakSet()


@functools.cache
def _calls() -> ctypes.CDLL:
    calls = ctypes.CDLL(str(_native.library_path()))
    calls.wavegen_python_items.argtypes = c_void_p, c_char_p, _TakeText
    calls.wavegen_python_crc32.argtypes = c_uint32, c_void_p, c_size_t
    calls.wavegen_python_crc32.restype = c_uint32
    return calls


def crc32(crc: int, values: NDArray[Any], start: int, size: int) -> int:
    """Continues it over some bytes of a contiguous array."""
    continued: int = _calls().wavegen_python_crc32(
        crc, ctypes.byref(c_char.from_buffer(values.data, start)), size
    )
    return continued


def describe_items(manifest: Mapping[str, Any], options: Mapping[str, Any]) -> dict[str, Any]:
    library, chosen = _native.Library.get(), _native.make_options(options)
    texts: list[bytes] = []
    outputs = json.dumps({key: manifest[key] for key in ("outputs", "dtype")}).encode()
    library.check(_calls().wavegen_python_items(ctypes.byref(chosen), outputs, _TakeText(texts.append)))
    return dict(json.loads(texts[0]))


class NativeStream:
    """An open stream. The lock lets any thread close it while another waits for a batch."""

    def __init__(self, options: Mapping[str, Any]) -> None:
        self._library = library = _native.Library.get()
        self._lock, self._is_closed = threading.RLock(), False
        self.pointer = library.open(library.stream_open, library.stream_close, _native.make_options(options))
        _streams.add(self)

    def info(self) -> dict[str, Any]:
        return dict(json.loads(self._library.stream_info(self.pointer).decode(errors="surrogateescape")))

    def close(self) -> None:
        self._is_closed = True
        with self._lock:
            address, self.pointer.value = self.pointer.value, None
            self._library.stream_close(address)

    def next(self, with_parameters: bool) -> dict[str, Any] | None:
        """None at the end. It can go on after a KeyboardInterrupt."""
        library, batch = self._library, ctypes.POINTER(_native.Batch)()
        try:
            while not self._is_closed:
                with self._lock:
                    status = library.stream_next(self.pointer, _native.WAIT_SECONDS, batch)
                if status == _native.OK:
                    return _unpack(batch, with_parameters)
                if self._is_closed or library.check(status) == _native.END:
                    self.close()
            return None
        finally:
            library.batch_release(batch)


def _unpack(pointer: Any, with_parameters: bool) -> dict[str, Any]:
    batch = pointer.contents
    count = batch.count
    unpacked: dict[str, Any] = {
        "x": share_array(pointer, batch.x),
        "y": share_array(pointer, batch.y),
        "sample": np.frombuffer(bytearray(ctypes.string_at(batch.samples, 8 * count)), np.int64),
        "family": np.frombuffer(bytearray(ctypes.string_at(batch.families, 4 * count)), np.int32),
        "frame": np.frombuffer(bytearray(ctypes.string_at(batch.frames, 4 * count)), np.int32),
    }
    if batch.traces:
        unpacked["traces"] = share_array(pointer, batch.traces)
    if with_parameters:
        unpacked["parameters"] = [json.loads(text) for text in batch.parameters[:count]]
    return unpacked


def open_for(owner: object, options: Mapping[str, Any]) -> NativeStream:
    """A stream that is closed when its owner is collected, or else at exit."""
    stream = NativeStream(options)
    weakref.finalize(owner, stream.close)
    return stream


def _renew_locks() -> None:
    """The thread that held one does not exist in a forked child."""
    for stream in _streams:
        stream._lock = threading.RLock()


os.register_at_fork(after_in_child=_renew_locks)
