"""Solving batches that the caller holds."""

import ctypes
import json
import os
import threading
import warnings
import weakref
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from wavegen import _inputs, _native
from wavegen._config import Config, as_json, c_text, config_options
from wavegen._errors import ConfigError
from wavegen._options import byte_count, device_name, plan_text, positions, sample_indices, whole
from wavegen._tensor import share_array


class _Handle:
    """A native solver, which belongs to the process that opened it. Threads take turns at it."""

    def __init__(self, options: Mapping[str, Any]) -> None:
        self.library = library = _native.Library.get()
        self.process, self.lock = os.getpid(), threading.Lock()
        self.pointer = library.open(
            library.solver_open, library.solver_close, _native.make_options(options, _native.SolverOptions)
        )
        self.info: dict[str, Any] = {}
        self._info_text = b""
        self._read_info()

    def _read_info(self) -> None:
        if (text := self.library.solver_info(self.pointer)) != self._info_text:
            self._info_text, self.info = text, json.loads(text.decode(errors="surrogateescape"))

    def take_warnings(self) -> list[str]:
        return [
            text.decode(errors="replace")
            for text in iter(lambda: self.library.solver_warning(self.pointer), None)
        ]

    def solve(self, inputs: _native.Inputs, batch: Any) -> list[str]:
        """Fills in the batch, and returns its warnings. However it ends, the inputs are no longer read."""
        library = self.library
        with self.lock:
            try:
                library.check(library.solver_start(self.pointer, inputs))
                while (
                    library.check(library.solver_wait(self.pointer, _native.WAIT_SECONDS, batch))
                    == _native.TIMEOUT
                ):
                    pass
                self._read_info()
                return self.take_warnings()
            finally:
                library.solver_cancel(self.pointer)

    def close(self) -> None:
        if self.process == os.getpid():
            with self.lock:
                address, self.pointer.value = self.pointer.value, None
                self.library.solver_close(address)


class Solver:
    """Solves batches of your own initial fields and media, within the config's `solver.tolerance`.

    The config fixes the grid, the times and what is stored. It may lack `samples` and `families`. A medium
    that you pass must lie within the config's bounds, which {"type": "given", "range": [1, 2]} states.
    A sample with shorter waves takes a finer plan, which is made when it is first needed.
    `label_error` is as for a Dataset, and is the largest of the plans so far.

    Args:
        config: A config file's path, or its content as a dict.
        device: "cpu", "cuda", "cuda:1" or "auto".
        frames: Whether results have `frames`. Without them, those between the first and last are not stored.
        split: Whose draws supply what a call leaves out.
        parameters: Add `parameters` to each result: a list of all that was drawn.
        overrides: Changes to the config, as in {"grid.shape": [64, 64]}.
        threads: By default all that the process may use.
        streams: CUDA streams.
        memory: The most bytes to work in, besides the results; by default 4.8e8 on a GPU.
    """

    def __init__(
        self,
        config: Config,
        device: object = "cpu",
        *,
        frames: bool = True,
        split: str = "train",
        parameters: bool = False,
        overrides: Mapping[str, Any] | None = None,
        threads: int | None = None,
        streams: int | None = None,
        memory: float | None = None,
    ) -> None:
        if not isinstance(frames, bool | np.bool_):
            raise ConfigError(
                f"frames is {frames!r}, and must be True or False; time.frames gives their number"
            )
        self._parameters, self._closed = parameters, False
        self._options: dict[str, Any] = {
            "split": c_text(split),
            "device": c_text(device_name(device)),
            "threads": whole("threads", threads, 1),
            "streams": whole("streams", streams, 1),
            "memory": byte_count("memory", memory),
            "pairs_only": not frames,
        }
        self._handle: _Handle | None = None
        handle = self._open(self._options | config_options(config, overrides))
        for warning in handle.take_warnings():
            warnings.warn(warning, stacklevel=2)
        info = handle.info
        # Another process must not depend on the file, the dict or the working directory staying as they are.
        self._options["config_text"] = c_text(as_json(info["config"]))
        self._options["plan"] = plan_text(info)
        self.label_error: float | None = info["label_error"]
        self.config: dict[str, Any] = info["config"]
        self.shape: tuple[int, ...] = tuple(info["shape"])
        self.dtype: np.dtype[Any] = np.dtype(info["dtype"])
        self.times: NDArray[Any] = np.arange(info["frames"]) * (
            info["dt"] * info["steps"] / (info["frames"] - 1)
        )
        self.trace_times: NDArray[Any] = np.arange(info.get("trace_rows", 0)) * info.get("trace_dt", 0.0)
        self.shot_positions = positions(info, "shot_positions")
        self.receiver_positions = positions(info, "receiver_positions")
        self.input_channels: tuple[str, ...] = tuple(info["input_channels"])
        self.target_channels: tuple[str, ...] = tuple(info["target_channels"])
        self.device: str = info["devices"][0]
        self.description: str = info["description"]

    def _open(self, options: Mapping[str, Any]) -> _Handle:
        self._handle = handle = _Handle(options)
        weakref.finalize(self, handle.close).atexit = False  # at exit, a daemon thread may hold its lock
        return handle

    def _own_handle(self) -> _Handle:
        if self._closed:
            raise ConfigError("the solver is closed")
        handle = self._handle
        if handle is None or handle.process != os.getpid():
            handle = self._open(self._options)
            handle.take_warnings()  # they were given when the Solver was made
        return handle

    def __call__(
        self,
        initial: Any = None,
        *,
        velocity: Any = None,
        speed: Any = None,
        density: Any = None,
        indices: Iterable[int] | None = None,
    ) -> dict[str, Any]:
        """Solves n samples. The arrays are NumPy's, or any that have DLPack, as PyTorch's and JAX's do.

        Args:
            initial: The pressure, or another equation's field: [n, X, Y] or [n, 1, X, Y], on `grid.shape`.
            velocity: At the same points and time, as it is stored: [n, 2, X, Y] or [n, X, Y, 2].
            speed, density: Like `initial`; or [X, Y] for all samples, or [n] where each is uniform.
            indices: The samples of the config whose draws supply all that you leave out.

        Returns:
            A dict. `x` and `y` are as in a Stream's batch, `frames` is [n, frame, channel, X, Y], and with
            receivers `traces` is [n, shot, time, receiver]. On a GPU they are DeviceArrays.

        Raises:
            ConfigError: A wrong shape, a value that is not finite, a medium out of bounds, a wave that is
                crossing an open side, or arrays so rough that no affordable plan meets the tolerance.
            StreamError: A sample grows or does not fit its type; or memory or the device fell short.
        """
        given = {"initial": initial, "velocity": velocity, "speed": speed, "density": density}
        described = [_inputs.describe(name, array) for name, array in given.items() if array is not None]
        arrays = (_native.Input * (len(described) + 1))(*(array for array, _owner in described))
        inputs = _native.Inputs(ctypes.sizeof(_native.Inputs), arrays)
        if (samples := sample_indices(indices)) is not None:
            inputs.indices, inputs.index_count = samples.ctypes.data, len(samples)
        handle, batch = self._own_handle(), ctypes.POINTER(_native.Batch)()
        try:
            for warning in handle.solve(inputs, batch):
                warnings.warn(warning, stacklevel=2)
            self.label_error = handle.info["label_error"]
            return self._unpack(batch)
        finally:
            handle.library.batch_release(batch)

    def _unpack(self, pointer: Any) -> dict[str, Any]:
        batch = pointer.contents
        arrays = {"x": batch.x, "y": batch.y, "frames": batch.trajectory, "traces": batch.traces}
        if not len(self.times):  # shots, whose target is their traces
            arrays["traces"] = batch.y
        result: dict[str, Any] = {key: share_array(pointer, array) for key, array in arrays.items() if array}
        if self._parameters:
            result["parameters"] = [json.loads(text) for text in batch.parameters[: batch.count]]
        return result

    def close(self) -> None:
        """Free its memory and threads. Its results stay valid."""
        self._closed = True
        if self._handle is not None:
            self._handle.close()

    def __enter__(self) -> "Solver":
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_handle": None}

    def __repr__(self) -> str:
        return f"<wavegen.Solver of {self.config['name']}: {self.description}>"
