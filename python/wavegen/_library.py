"""The library's streams and solvers, for any thread and with Ctrl-C working; and its calls for a Dataset."""

import ctypes
import functools
import json
import os
import threading
import weakref
from collections.abc import Callable, Mapping
from concurrent.futures import Future, wait
from ctypes import c_void_p
from typing import Any

import numpy as np

from wavegen import _native
from wavegen._errors import ConfigError
from wavegen._tensor import share_array

Batch = dict[str, Any]
Info = dict[str, Any]
# Gives a batch's entries that come from the JSON of what was drawn for its items, as so many C strings.
ReadDrawn = Callable[[Any, int], Batch]

_CANCEL_SECONDS = 1.0  # for an opening to notice Ctrl-C
_handles: "weakref.WeakSet[_Handle]" = weakref.WeakSet()


def describe_items(manifest: Mapping[str, Any], options: Mapping[str, Any]) -> Info:
    """The items that these options choose from a dataset. Its "struct" has the bytes of the library's own."""
    library, info = _native.Library.get(), Info()

    def take(text: bytes, struct: int, size: int) -> None:
        info.update(json.loads(text), struct=ctypes.string_at(struct, size))

    outputs = json.dumps({key: manifest[key] for key in ("outputs", "dtype")}).encode()
    library.check(library.items(_native.make_options(options), outputs, _native.TakeItems(take)))
    return info


def _open(
    opener: Callable[..., int], closer: Callable[[c_void_p], None], options: ctypes.Structure
) -> c_void_p:
    """Reading and planning take long, so another thread does them while this one waits for Ctrl-C."""
    library, cancel = _native.Library.get(), ctypes.c_int()
    options.cancel = ctypes.pointer(cancel)
    opened: Future[c_void_p] = Future()

    def run() -> None:
        try:
            library.check(opener(options, pointer := c_void_p()))
            opened.set_result(pointer)
        except Exception as failure:
            opened.set_exception(failure)

    try:
        # A daemon, so that a read that hangs keeps neither the caller nor the interpreter waiting.
        threading.Thread(target=run, name="wavegen-open", daemon=True).start()
        while wait([opened], _native.WAIT_SECONDS).not_done:
            pass
    except BaseException:
        cancel.value = 1
        opened.add_done_callback(lambda _: None if opened.exception() else closer(opened.result()))
        wait([opened], _CANCEL_SECONDS)
        raise
    return opened.result()


class _Handle:
    """An open stream or solver. It is closed when its owner is collected, or else at exit.

    Any thread may close it while another waits for a batch.
    """

    info: Info

    def __init__(self, owner: object, opener: Any, closer: Any, options: ctypes.Structure) -> None:
        self._library, self._closer = _native.Library.get(), closer
        self._lock, self._is_closed = threading.RLock(), False
        self.pointer, self.process = _open(opener, closer, options), os.getpid()
        self._finalizer = weakref.finalize(owner, self.close)
        _handles.add(self)

    def close(self) -> None:
        self._is_closed = True
        with self._lock:
            address, self.pointer.value = self.pointer.value, None
            self._closer(address)
            self._finalizer.detach()

    def _take(self, waiter: Any, unpack: Callable[[Info, Any], Batch], drawn: ReadDrawn) -> Batch | None:
        """Waits for a batch. None if there are no more, or if the handle is closed meanwhile."""
        library, batch, status = self._library, ctypes.POINTER(_native.Batch)(), _native.TIMEOUT
        try:
            while status == _native.TIMEOUT:
                with self._lock:
                    if self._is_closed:
                        return None
                    status = library.check(waiter(self.pointer, _native.WAIT_SECONDS, batch))
            if status == _native.END:
                self.close()
                return None
            return unpack(self.info, batch) | drawn(batch.contents.parameters, batch.contents.count)
        finally:
            library.batch_release(batch)


def parse_drawn(texts: Any, count: int) -> Batch:
    return {"parameters": json.loads(b"[%s]" % b",".join(texts[:count]))}


def _arrays(info: Info, pointer: Any, on_host: bool = False) -> Batch:
    batch = pointer.contents
    arrays = {"x": batch.x, "y": batch.y, "frames": batch.trajectory}
    arrays |= {name: batch.traces for name in info["arrays"] if name not in ("x", "y", "trajectory")}
    return {key: share_array(pointer, array, on_host) for key, array in arrays.items() if array}


def _arrays_and_labels(info: Info, pointer: Any) -> Batch:
    batch, unpacked = pointer.contents, _arrays(info, pointer)
    unpacked["sample"] = np.frombuffer(bytearray(ctypes.string_at(batch.samples, 8 * batch.count)), np.int64)
    unpacked["family"] = np.frombuffer(bytearray(ctypes.string_at(batch.families, 4 * batch.count)), np.int32)
    unpacked["frame"] = np.frombuffer(bytearray(ctypes.string_at(batch.frames, 4 * batch.count)), np.int32)
    return unpacked


class NativeStream(_Handle):
    def __init__(self, owner: object, options: Mapping[str, Any]) -> None:
        library = _native.Library.get()
        super().__init__(owner, library.stream_open, library.stream_close, _native.make_options(options))
        self.info = json.loads(library.stream_info(self.pointer).decode(errors="surrogateescape"))

    def next(self, drawn: ReadDrawn) -> Batch | None:
        """None at the end. It can go on after a KeyboardInterrupt."""
        return self._take(self._library.stream_next, _arrays_and_labels, drawn)


class NativeSolver(_Handle):
    def __init__(self, owner: object, options: Mapping[str, Any]) -> None:
        library, chosen = _native.Library.get(), _native.make_options(options, _native.SolverOptions)
        super().__init__(owner, library.solver_open, library.solver_close, chosen)
        self._info_text = b""
        self._read_info()

    def _read_info(self) -> None:
        if (text := self._library.solver_info(self.pointer)) != self._info_text:
            self._info_text = text
            self.info = json.loads(text.decode(errors="surrogateescape"))

    def take_warnings(self) -> list[str]:
        with self._lock:
            texts = iter(lambda: self._library.solver_warning(self.pointer), None)
            return [text.decode(errors="replace") for text in texts]

    def solve(
        self,
        inputs: _native.Inputs,
        drawn: ReadDrawn,
        cotangents: _native.Cotangents | None,
        on_host: bool,
    ) -> Batch:
        """Threads take turns. However the call ends, the library then no longer reads the inputs."""
        library = self._library
        with self._lock:
            try:
                if cotangents is None:
                    library.check(library.solver_start(self.pointer, inputs))
                else:
                    library.check(library.solver_start_gradient(self.pointer, inputs, cotangents))
                result = self._take(library.solver_wait, functools.partial(_arrays, on_host=on_host), drawn)
            finally:
                library.solver_cancel(self.pointer)
            if result is None:
                raise ConfigError("the solver is closed")
            self._read_info()
            return result


def _renew_locks() -> None:
    """The thread that held one does not exist in a forked child."""
    for handle in _handles:
        handle._lock = threading.RLock()


os.register_at_fork(after_in_child=_renew_locks)
