"""A caller's arrays as the library's inputs, without a copy where it can read them as they are."""

import contextlib
import sys
from ctypes import c_int64
from typing import Any

import numpy as np

from wavegen._errors import ConfigError
from wavegen._native import Library

# DLPack's numbers.
_ON_HOST, _ON_GPU = (1, 3), (2, 13)  # plain and pinned; plain and managed
_INTEGERS, _DEFAULT_STREAM = (0, 1), 1

_TYPES = {4: 0, 8: 1, 2: 2}  # the wavegen_type of a float of so many bytes
_UNKNOWN_TYPE, _MOST_DIMS = -1, 5


def describe(name: str, array: Any) -> tuple[Any, object]:
    """The input, and the owner of its memory, which must be kept while that is read."""
    if "jax" in sys.modules and isinstance(array, sys.modules["jax"].core.Tracer):
        raise ConfigError(f"JAX is tracing {name}; call wavegen.jax.solve(solver, ...) in place of solver")
    if isinstance(array, np.ndarray) or not hasattr(array, "__dlpack__") or _is_on_many_devices(name, array):
        return _from_numpy(name, array)
    if hasattr(array, "resolve_neg"):  # PyTorch may hold a tensor's sign apart from its memory
        array = array.resolve_neg()
    # PyTorch exports only from its current device.
    is_on_torch_gpu = getattr(array, "is_cuda", False) and "torch" in sys.modules
    try:
        with sys.modules["torch"].cuda.device(array.device) if is_on_torch_gpu else contextlib.nullcontext():
            return _from_dlpack(name, array)
    except (BufferError, RuntimeError) as error:
        raise ConfigError(f"{name} cannot be shared through DLPack: {error}") from error


def _is_on_many_devices(name: str, array: Any) -> bool:
    """DLPack cannot describe a JAX array that is sharded or replicated, so NumPy gathers it."""
    if not getattr(array, "is_fully_addressable", True):
        raise ConfigError(f"{name} lies partly in other processes; pass this one's own part of it")
    return len(getattr(getattr(array, "sharding", None), "device_set", ())) > 1


def _from_numpy(name: str, values: Any) -> tuple[Any, object]:
    if np.ma.is_masked(values):
        raise ConfigError(f"{name} has masked values; fill them")
    try:
        array = np.asarray(values)
    except ValueError as error:
        raise ConfigError(f"{name} is not an array: {error}") from None
    if array.dtype.kind not in "fiu" and array.dtype.name != "bfloat16":
        raise ConfigError(f"{name} holds {array.dtype}; give real numbers")
    if array.dtype not in (np.float32, np.float64, np.float16) or not array.flags.aligned:
        array = array.astype(np.float64)
    strides = (c_int64 * array.ndim)(*(stride // array.itemsize for stride in array.strides))
    described = Library.get().Input(name.encode(), array.ctypes.data, _TYPES[array.itemsize], strides=strides)
    described.dims, described.shape = array.ndim, array.shape[:_MOST_DIMS]
    return described, array


def _from_dlpack(name: str, array: Any) -> tuple[Any, object]:
    """The capsule is only borrowed from, so its own destructor frees the tensor."""
    device = array.__dlpack_device__()[0]
    if device not in _ON_HOST + _ON_GPU:
        raise ConfigError(f"{name} is neither on the CPU nor on a CUDA device; move it to one")
    # The producer orders its work before that stream's, and the library then waits for the whole device.
    options = {"stream": _DEFAULT_STREAM} if device in _ON_GPU else {}
    try:
        capsule = array.__dlpack__(max_version=(1, 0), **options)
    except TypeError:  # from before DLPack 1.0
        capsule = array.__dlpack__(**options)
    described = Library.get().Input(name.encode(), type=_UNKNOWN_TYPE, on_gpu=device in _ON_GPU)
    if Library.get().describe(capsule, described) in _INTEGERS and device in _ON_HOST:
        return _from_numpy(name, np.from_dlpack(array))
    if described.type == _UNKNOWN_TYPE:
        raise ConfigError(f"{name} holds {getattr(array, 'dtype', 'another type')}; convert it to float32")
    return described, (array, capsule)
