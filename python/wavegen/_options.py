"""From Python's arguments to the library's options."""

import numbers
import operator
import sys
from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from wavegen._errors import ConfigError


def whole(name: str, value: int | None, least: int) -> int:
    """None becomes the library's 0, which asks for the default."""
    if value is None:
        return 0
    if not isinstance(value, numbers.Integral) or not least <= value < 2**63:
        raise ConfigError(f"{name} is {value}, and must be a whole number, at least {least} and below 2**63")
    return operator.index(value)


def byte_count(name: str, value: float | None) -> int:
    if value is not None and not (isinstance(value, numbers.Real) and 1 <= value < 2**63):
        raise ConfigError(f"{name} is {value!r}, and must be a number of bytes, such as 2e9")
    return int(value or 0)


def device_name(device: object) -> str:
    """Plain "cuda" means what it does to a running PyTorch, so each rank gets its own GPU."""
    torch = sys.modules.get("torch")
    if str(device) in ("cuda", "auto") and torch is not None and torch.cuda.is_initialized():
        return f"cuda:{torch.cuda.current_device()}"
    return str(device)


def sample_indices(indices: Iterable[int] | None) -> NDArray[np.int64] | None:
    if indices is None:
        return None
    given = np.array(indices if hasattr(indices, "__array__") or np.isscalar(indices) else list(indices))
    if given.ndim != 1 or (given.size and given.dtype.kind not in "iu"):
        raise ConfigError("indices must be a list of whole numbers, such as [7, 3, 900]")
    return given.astype(np.int64)
