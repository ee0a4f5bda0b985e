"""A caller's arrays as the library's inputs, without a copy where it can read them as they are."""

import contextlib
import ctypes
import sys
from ctypes import POINTER, c_char_p, c_int32, c_int64, c_uint8, c_uint16, c_uint32, c_uint64, c_void_p
from typing import Any

import numpy as np

from wavegen import _native
from wavegen._errors import ConfigError

# DLPack's numbers.
_ON_HOST, _ON_GPU = (1, 3), (2, 13)  # plain and pinned; plain and managed
_TYPES = {
    (2, 32): _native.FLOAT32,
    (2, 64): _native.FLOAT64,
    (2, 16): _native.FLOAT16,
    (4, 16): _native.BFLOAT16,
}
_FLOAT, _INTEGERS = 2, (0, 1)
_DEFAULT_STREAM = 1
_MOST_DIMS = 5


class _Tensor(ctypes.Structure):
    _fields_ = (
        ("data", c_void_p),
        ("device_type", c_int32),
        ("device_id", c_int32),
        ("ndim", c_int32),
        ("code", c_uint8),
        ("bits", c_uint8),
        ("lanes", c_uint16),
        ("shape", POINTER(c_int64)),
        ("strides", POINTER(c_int64)),
        ("byte_offset", c_uint64),
    )


class _VersionedTensor(ctypes.Structure):
    _fields_ = (
        ("version", c_uint32 * 2),
        ("manager", c_void_p),
        ("deleter", c_void_p),
        ("flags", c_uint64),
        ("tensor", _Tensor),
    )


_capsule_name = ctypes.PYFUNCTYPE(c_char_p, ctypes.py_object)(("PyCapsule_GetName", ctypes.pythonapi))
_capsule_pointer = ctypes.PYFUNCTYPE(c_void_p, ctypes.py_object, c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


def describe(name: str, array: Any) -> tuple[_native.Input, object]:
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


def _input(name: str, shape: Any, dims: int, **members: Any) -> _native.Input:
    return _native.Input(name.encode(), dims=dims, shape=tuple(shape[: min(dims, _MOST_DIMS)]), **members)


def _from_numpy(name: str, values: Any) -> tuple[_native.Input, object]:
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
    kind = _TYPES[_FLOAT, 8 * array.itemsize]
    return _input(name, array.shape, array.ndim, data=array.ctypes.data, type=kind, strides=strides), array


def _from_dlpack(name: str, array: Any) -> tuple[_native.Input, object]:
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
    label = _capsule_name(capsule)
    address = _capsule_pointer(capsule, label)
    tensor = (
        _Tensor.from_address(address)
        if label == b"dltensor"
        else _VersionedTensor.from_address(address).tensor
    )
    if tensor.code in _INTEGERS and device in _ON_HOST:
        return _from_numpy(name, np.from_dlpack(array))
    if (tensor.code, tensor.bits) not in _TYPES or tensor.lanes != 1:
        raise ConfigError(f"{name} holds {getattr(array, 'dtype', 'another type')}; convert it to float32")
    described = _input(
        name,
        tensor.shape,
        tensor.ndim,
        data=(tensor.data or 0) + tensor.byte_offset,
        type=_TYPES[tensor.code, tensor.bits],
        on_gpu=device in _ON_GPU,
        gpu=tensor.device_id,
        strides=tensor.strides,
    )
    return described, (array, capsule)
