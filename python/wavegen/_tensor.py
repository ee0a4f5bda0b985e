"""A stream's memory as arrays. Each holds a capsule, whose destructor gives the memory back."""

from typing import Any, NoReturn

import numpy as np
from numpy.typing import NDArray

from wavegen import _native
from wavegen._memory import Memory

_DLPACK_CUDA = 2


class DeviceArray:
    """An array in a GPU's memory. Hand it to `torch.from_dlpack`, `jax.dlpack.from_dlpack` or the like."""

    def __init__(self, capsule: object, gpu: int, shape: tuple[int, ...], dtype: str) -> None:
        self._capsule, self._gpu = capsule, gpu
        self.shape = shape
        self.dtype: np.dtype[Any] = np.dtype(dtype)

    @property
    def device(self) -> str:
        return f"cuda:{self._gpu}"

    @property
    def ndim(self) -> int:
        return len(self.shape)

    def __len__(self) -> int:
        return self.shape[0]

    def __repr__(self) -> str:
        return f"DeviceArray(shape={self.shape}, dtype={self.dtype}, device={self.device})"

    def __dlpack_device__(self) -> tuple[int, int]:
        return _DLPACK_CUDA, self._gpu

    def __dlpack__(
        self,
        *,
        stream: Any = None,  # needs no waiting for: the data is complete before its batch is delivered
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> Any:
        if copy or (dl_device is not None and tuple(dl_device) != self.__dlpack_device__()):
            raise BufferError(f"this array can only be shared on {self.device}; import it, then copy that")
        return _native.Library.get().share(self._capsule, max_version is not None and max_version[0] >= 1)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> NoReturn:
        raise TypeError(
            f"this array is on {self.device}; use torch.from_dlpack(array).cpu(), or device='cpu'"
        )

    def __reduce__(self) -> NoReturn:
        raise TypeError(f"an array on {self.device} cannot be pickled; run the Stream where it is used")


def share_array(batch: Any, pointer: Any, on_host: bool = False) -> NDArray[Any] | DeviceArray:
    """One of a native batch's arrays, without a copy. It outlives the batch.

    With `on_host`, one on a GPU is copied to the host.
    """
    capsule, array = _native.Library.get().wrap(batch, pointer), pointer.contents
    shape, dtype = tuple(array.shape[: array.dims]), f"<f{array.bits // 8}"
    if array.gpu >= 0 and on_host:
        library, copy = _native.Library.get(), np.empty(shape, dtype)
        library.check(library.batch_copy(batch, pointer, copy.ctypes.data))
        return copy
    if array.gpu >= 0:
        return DeviceArray(capsule, array.gpu, shape, dtype)
    return np.asarray(Memory(array.data, shape, dtype, capsule))
