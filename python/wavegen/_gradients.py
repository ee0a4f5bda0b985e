"""A Solver's gradients, as PyTorch and JAX both ask for them."""

import itertools
import os
from collections.abc import Mapping, Sequence
from typing import Any

from wavegen import _inputs, _native

_MEMBERS = {"x": "x", "y": "y", "frames": "trajectory"}  # any other result is the batch's traces
_tapes = itertools.count(int.from_bytes(os.urandom(3), "big"))


def new_tape() -> int:
    """A number that ties a call for gradients to its forward call. JAX holds it in 32 bits."""
    return next(_tapes) % (2**31 - 1) + 1


def describe_cotangents(cotangents: Mapping[str, Any]) -> tuple[Any, list[object]]:
    """From dense arrays by their results' keys. The list owns their memory."""
    library, arrays, owners = _native.Library.get(), {}, []
    for key, values in cotangents.items():
        flat, owner = _inputs.describe(key, values.reshape(-1))
        gpu, bits = flat.gpu if flat.on_gpu else -1, 8 * values.dtype.itemsize
        arrays[_MEMBERS.get(key, "traces")] = [(flat.data, gpu, bits, values.ndim, tuple(values.shape))]
        owners.append(owner)
    return _native.make(library.Cotangents, **arrays), owners


def split_gradients(
    gradients: Any, names: Sequence[str], shapes: Mapping[str, tuple[int, ...]]
) -> dict[str, Any]:
    """From the library's [n, channel, X, Y] to these shapes, summed over the axes that they lack."""
    dims, channel, split = gradients.ndim - 2, 0, {}
    for name in names:
        shape = shapes[name]
        count = dims if len(shape) == dims + 2 and 1 not in shape[1:] else 1  # a vector's components
        values = gradients[:, channel : channel + count]
        channel += count
        if len(shape) < 2:
            values = values.sum(tuple(range(len(shape), values.ndim)))
        elif len(shape) == dims:
            values = values.sum(0)
        elif len(shape) == dims + 2 and shape[1] != count:  # the components come last
            for axis in range(1, dims + 1):
                values = values.swapaxes(axis, axis + 1)
        split[name] = values.reshape(shape)
    return split
