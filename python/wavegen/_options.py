"""From Python's arguments to the library's options, which have the same names."""

import numbers
import operator
import sys
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from wavegen._errors import ConfigError

Names = str | Iterable[str]


def whole(name: str, value: Any, least: int = 1) -> int:
    """None becomes the library's 0, which asks for the default."""
    if value is not None and not (isinstance(value, numbers.Integral) and least <= int(value) < 2**63):
        raise ConfigError(f"{name} is {value}, and must be a whole number, at least {least} and below 2**63")
    return int(value or 0)


def _byte_count(name: str, value: Any) -> int:
    if value is not None and not (isinstance(value, numbers.Real) and 1 <= float(value) < 2**63):
        raise ConfigError(f"{name} is {value!r}, and must be a number of bytes, such as 2e9")
    return int(float(value or 0))


def _two(name: str, value: Any, least: int, form: str) -> tuple[int, int] | None:
    if value is None:
        return None
    try:
        first, second = map(operator.index, value)
        if least <= min(first, second) and max(first, second) < 2**63:
            return first, second
    except (TypeError, ValueError):
        pass
    raise ConfigError(f"{name} is {value}, and must be two {form}")


def _names(_: str, names: Names | None) -> list[str] | None:
    if isinstance(names, set | frozenset):  # whose order differs between processes
        return sorted(map(str, names))
    return None if names is None else [names] if isinstance(names, str) else list(map(str, names))


def sample_indices(indices: Iterable[int] | None) -> NDArray[np.int64] | None:
    if indices is None:
        return None
    given = np.array(indices if hasattr(indices, "__array__") or np.isscalar(indices) else list(indices))
    if given.ndim != 1 or (given.size and given.dtype.kind not in "iu"):
        raise ConfigError("indices must be a list of whole numbers, such as [7, 3, 900]")
    return given.astype(np.int64)


_READERS: dict[str, Callable[[str, Any], Any]] = {
    "frames": partial(_two, least=-(2**63), form="numbers of frames, such as (0, -1)"),
    "window": partial(_two, least=1, form="sizes of at least 1, such as (4, 1)"),
    "start": partial(whole, least=0),
    "indices": lambda _, indices: sample_indices(indices),
    "memory": _byte_count,
    **dict.fromkeys(("stride", "batch_size", "stop", "prefetch", "threads", "streams"), whole),
    **dict.fromkeys(("channels", "target_channels"), _names),
    **dict.fromkeys(("inverse", "drop_last", "shuffle"), lambda _, value: bool(value)),
}


def read_options(arguments: Mapping[str, Any]) -> dict[str, Any]:
    """Those of a function's arguments that the library takes, once they are known to fit its types."""
    return {name: _READERS[name](name, value) for name, value in arguments.items() if name in _READERS}


def device_name(device: object) -> str:
    """Plain "cuda" means what it does to a running PyTorch, so each rank gets its own GPU."""
    torch = sys.modules.get("torch")
    if str(device) in ("cuda", "auto") and torch is not None and torch.cuda.is_initialized():
        return f"cuda:{torch.cuda.current_device()}"
    return str(device)
