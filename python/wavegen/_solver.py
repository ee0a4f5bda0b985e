"""Solving batches that the caller holds."""

import ctypes
import os
import sys
import warnings
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from wavegen import _gradients, _inputs, _native
from wavegen._config import Config, config_options
from wavegen._errors import ConfigError
from wavegen._items import SolvedItems
from wavegen._library import Handle, parse_drawn
from wavegen._options import device_name, read_options, sample_indices


class Solver(SolvedItems):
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
        memory: The most bytes to work in, besides the results; by default 4.8e8 on a GPU, and for
            gradients a quarter of the free memory more, on a CPU at most 4e9.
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
        self._options = read_options({"threads": threads, "streams": streams, "memory": memory})
        self._options |= {"split": split, "device": device_name(device), "pairs_only": not frames}
        handle = Handle(self, "solver", self._options | config_options(config, overrides))
        self._handle: Handle | None = handle
        for warning in handle.take_warnings():
            warnings.warn(warning, stacklevel=2)
        super().__init__(handle.info, lambda _: handle.info, {}, normalize=False)
        self._take_info(handle.info)
        self.device: str = handle.info["devices"][0]
        self.description: str = handle.info["description"]

    def _own_handle(self) -> Handle:
        """A pickled copy and a forked child each open their own."""
        if self._closed:
            raise ConfigError("the solver is closed")
        if self._handle is None or self._handle.process != os.getpid():
            self._handle = Handle(self, "solver", self._options | self._source)
            self._handle.take_warnings()  # they were given when the Solver was made
        return self._handle

    def __call__(
        self,
        initial: Any = None,
        *,
        velocity: Any = None,
        speed: Any = None,
        density: Any = None,
        indices: Iterable[int] | None = None,
        **materials: Any,
    ) -> dict[str, Any]:
        """Solves n samples. The arrays are NumPy's, or any that have DLPack, as PyTorch's and JAX's do.

        Args:
            initial: The pressure, or another equation's field: [n, X, Y] or [n, 1, X, Y], on `grid.shape`.
            velocity: At the same points and time, as it is stored: [n, 2, X, Y] or [n, X, Y, 2].
            speed, density: Like `initial`; or [X, Y] for all samples, or [n] where each is uniform.
            indices: The samples of the config whose draws supply all that you leave out.
            materials: Likewise the config's others, such as `quality` or `shear_speed`; and `solid`, which
                is true or 1 in obstacles.

        Returns:
            A dict. `x` and `y` are as in a Stream's batch, `frames` is [n, frame, channel, X, Y], and with
            receivers `traces` is [n, shot, time, receiver]. On a GPU they are DeviceArrays. If a
            tensor requires a gradient they are tensors, which PyTorch can differentiate once.

        Raises:
            ConfigError: A wrong shape, a value that is not finite, a medium out of bounds, a wave that is
                crossing an open side, or arrays so rough that no affordable plan meets the tolerance; or a
                gradient that it cannot give.
            StreamError: A sample grows or does not fit its type; or memory or the device fell short.
        """
        given = {"initial": initial, "velocity": velocity, "speed": speed, "density": density, **materials}
        arrays = {name: array for name, array in given.items() if array is not None}
        if str(getattr(arrays.get("solid"), "dtype", "")).endswith("bool"):  # in any framework
            arrays["solid"] = arrays["solid"] * 1.0
        samples = sample_indices(indices)
        torch = sys.modules.get("torch")
        if torch and any(isinstance(array, torch.Tensor) for array in arrays.values()):
            from wavegen import _autograd

            if any(map(_autograd.is_differentiated, arrays.values())):
                return self._with_target_name(_autograd.solve(self, arrays, samples))
        return self._with_target_name(self._solve(arrays, samples))

    def _solve(
        self,
        arrays: Mapping[str, Any],
        indices: Any,
        gradients: tuple[str, ...] = (),
        tape: int = 0,
        cotangents: Mapping[str, Any] | None = None,
        on_host: bool = False,
    ) -> dict[str, Any]:
        """One call of the library. With cotangents, which must be dense, its `x` holds the gradients."""
        described = [_inputs.describe(name, array) for name, array in arrays.items()]
        library, samples = _native.Library.get(), sample_indices(indices)
        inputs = library.Inputs(ctypes.sizeof(library.Inputs), tape=tape)
        inputs.arrays = (library.Input * (len(described) + 1))(*(array for array, _owner in described))
        if gradients:
            inputs.gradients = (ctypes.c_char_p * (len(gradients) + 1))(*map(_native.c_text, gradients))
        if samples is not None:
            inputs.indices, inputs.index_count = samples.ctypes.data_as(type(inputs.indices)), len(samples)
        weights, _owners = (None, None) if cotangents is None else _gradients.describe_cotangents(cotangents)
        handle = self._own_handle()
        drawn = parse_drawn if self._parameters and weights is None else lambda *_: {}
        result = handle.solve(inputs, weights, drawn, on_host)
        for warning in handle.take_warnings():
            warnings.warn(warning, stacklevel=3)
        self.label_error = handle.info["label_error"]
        return result

    def _with_target_name(self, result: dict[str, Any]) -> dict[str, Any]:
        """Without later frames the target is an array with a name of its own, such as traces."""
        return result | {self.target_channels[0]: result["y"]} if len(self.times) < 2 else result

    def close(self) -> None:
        """Free its memory and threads. Its results stay valid."""
        self._closed = True
        if self._handle is not None:
            self._handle.close()

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_handle": None}

    def __repr__(self) -> str:
        return f"<wavegen.Solver of {self.config['name']}: {self.description}>"
