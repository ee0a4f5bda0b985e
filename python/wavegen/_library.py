"""The library's streams and solvers, for any thread and with Ctrl-C working."""

import _thread
import ctypes
import json
import os
import threading
import weakref
from collections.abc import Callable, Mapping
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
_LABELS = {"sample": ("samples", 8), "family": ("families", 4), "frame": ("frames", 4)}  # their bytes
_handles: "weakref.WeakSet[Handle]" = weakref.WeakSet()


def parse_drawn(texts: Any, count: int) -> Batch:
    return {"parameters": json.loads(b"[%s]" % b",".join(texts[:count]))}


class Handle:
    """An open "stream" or "solver". It is closed when its owner is collected, or else at exit.

    Any thread may close it while another waits for a batch.
    """

    def __init__(self, owner: object, kind: str, options: Mapping[str, Any]) -> None:
        self._library, self._kind = _native.Library.get(), kind
        self._lock, self._is_closed, self._info_text = threading.RLock(), False, b""
        self.pointer, self.process = ctypes.c_void_p(), os.getpid()
        self._finalizer = weakref.finalize(owner, self.close)
        _handles.add(self)
        self._open(options)
        self._read_info()

    def _call(self, verb: str, *arguments: Any) -> Any:
        return getattr(self._library, f"{self._kind}_{verb}")(*arguments)

    def _open(self, options: Mapping[str, Any]) -> None:
        """Reading and planning take long, so another thread does them while this one waits for Ctrl-C.

        That is a bare thread with a bare lock. Ctrl-C can leave those of `threading` and `concurrent` in
        disorder, and a read that hangs must not keep the interpreter from exiting.
        """
        cancel, running, failures = ctypes.c_int(), threading.Lock(), list[Exception]()

        def run() -> None:
            try:
                chosen = _native.make(self._library.Options, **options, cancel=ctypes.pointer(cancel))
                self._library.check(self._call("open", chosen, opened := ctypes.c_void_p()))
                self.pointer = opened
                if self._is_closed:
                    self.close()
            except Exception as failure:
                failures.append(failure)
            finally:
                running.release()

        running.acquire()
        try:
            _thread.start_new_thread(run, ())
            while not running.acquire(timeout=_native.WAIT_SECONDS):
                pass
            if failures:
                raise failures.pop()
        except BaseException as reason:
            cancel.value = 1
            self.close()
            if not isinstance(reason, Exception):
                running.acquire(timeout=_CANCEL_SECONDS)
            raise

    def _read_info(self) -> None:
        if (text := self._call("info", self.pointer)) != self._info_text:
            self._info_text = text
            self.info: Info = json.loads(text.decode(errors="surrogateescape"))

    def take_warnings(self) -> list[str]:
        """A solver's. Those of a stream are all in its info."""
        with self._lock:
            texts = iter(lambda: self._library.solver_warning(self.pointer), None)
            return [text.decode(errors="replace") for text in texts]

    def close(self) -> None:
        self._is_closed = True
        with self._lock:
            pointer = self.pointer  # which the opening thread may replace meanwhile
            address, pointer.value = pointer.value, None
            self._call("close", address)
            self._finalizer.detach()

    def take(self, drawn: ReadDrawn, on_host: bool = False) -> Batch | None:
        """The next batch; None if there are no more, or if the handle is closed meanwhile.

        A stream can go on after a KeyboardInterrupt.
        """
        library, is_stream = self._library, self._kind == "stream"
        pointer, status = ctypes.POINTER(library.Batch)(), _native.TIMEOUT
        wait = library.stream_next if is_stream else library.solver_wait
        try:
            while status == _native.TIMEOUT:
                with self._lock:
                    if self._is_closed:
                        return None
                    status = library.check(wait(self.pointer, _native.WAIT_SECONDS, pointer))
            if status == _native.END:
                self.close()
                return None
            batch = pointer.contents
            arrays = {"x": batch.x, "y": batch.y, "frames": batch.trajectory}
            arrays |= {
                name: batch.traces for name in self.info["arrays"] if name not in ("x", "y", "trajectory")
            }
            values = {key: share_array(pointer, array, on_host) for key, array in arrays.items() if array}
            for key, (member, size) in _LABELS.items() if is_stream else ():
                copy = ctypes.string_at(getattr(batch, member), batch.count * size)
                values[key] = np.frombuffer(bytearray(copy), f"i{size}")
            return values | drawn(batch.parameters, batch.count)
        finally:
            library.batch_release(pointer)

    def solve(self, inputs: Any, cotangents: Any, drawn: ReadDrawn, on_host: bool) -> Batch:
        """Threads take turns. However the call ends, the library then no longer reads the inputs."""
        library = self._library
        with self._lock:
            try:
                if cotangents is None:
                    library.check(library.solver_start(self.pointer, inputs))
                else:
                    library.check(library.solver_start_gradient(self.pointer, inputs, cotangents))
                result = self.take(drawn, on_host)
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
