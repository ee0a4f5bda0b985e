"""Configs and their overrides, as text for gen and its library."""

import atexit
import functools
import hashlib
import json
import os
import shutil
import tempfile
from collections.abc import Mapping
from typing import Any

import numpy as np

from wavegen._errors import ConfigError

Config = str | os.PathLike[str] | Mapping[str, Any]


def _plain(value: Any) -> Any:
    """What JSON makes of NumPy's values, paths and other mappings."""
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if isinstance(value, Mapping):
        return dict(value)
    raise TypeError(f"a {type(value).__name__} has no place in it")


@functools.cache
def _array_folder(process: int) -> str:
    """It lasts as long as the process that made it, whatever its forks do."""
    folder = tempfile.mkdtemp(prefix="wavegen-")

    @atexit.register
    def remove() -> None:
        if os.getpid() == process:
            shutil.rmtree(folder, ignore_errors=True)

    return folder


def _save(values: Any) -> str:
    """As a .npy file named by its content, so that an array is saved once however often it is used."""
    array = np.ascontiguousarray(values)
    if array.dtype.kind not in "fiub" or np.ma.is_masked(values):
        raise TypeError("an array must hold real numbers, with none masked")
    name = hashlib.sha256(f"{array.dtype.str}{array.shape}".encode())
    name.update(array.reshape(-1).data)
    path = os.path.join(_array_folder(os.getpid()), f"array-{name.hexdigest()[:16]}.npy")
    if not os.path.exists(path):
        with tempfile.NamedTemporaryFile(dir=os.path.dirname(path), delete=False) as file:
            np.save(file, array)
        os.replace(file.name, path)
    return path


def _with_files(value: Any, keys: tuple[str, ...]) -> Any:
    """Saves each array that stands for a `path`, a wavelet, a material or a family. `keys` lead here."""
    if isinstance(value, Mapping):
        return {key: _with_files(member, (*keys, str(key))) for key, member in value.items()}
    if isinstance(value, list | tuple):
        return [_with_files(item, keys) for item in value]
    axes = getattr(value, "ndim", 0)
    if axes and keys[-1:] == ("path",):
        return _save(value)
    if axes and keys[-1:] == ("wavelet",):
        return {"type": "file", "path": _save(value)}
    if axes > 1 and {"medium", "families"} & set(keys):  # with its entries first, as a Solver takes them
        return {"type": "file", "path": _save(value), "transpose": False}
    return value


def as_json(value: Any, key: str = "") -> str:
    """`key` says where in a config the value stands, as an override does."""
    try:
        value = _with_files(value, tuple(key.replace("[", ".").split(".")))
        return json.dumps(value, default=_plain, allow_nan=False, ensure_ascii=False)
    except (TypeError, ValueError) as error:
        raise ConfigError(f"the config is not JSON: {error}") from None


def full_path(path: str | os.PathLike[str]) -> str:
    """No shell has expanded a leading tilde, which gen would take for a folder's name."""
    return os.path.expanduser(path)


def settings(overrides: Mapping[str, Any] | None) -> list[str]:
    return [f"{key}={as_json(value, key)}" for key, value in (overrides or {}).items()]


def config_options(config: Config, overrides: Mapping[str, Any] | None) -> dict[str, Any]:
    """The library's options that name a config."""
    if isinstance(config, Mapping):
        return {"config_text": as_json(config), "settings": settings(overrides)}
    return {"config_path": full_path(config), "settings": settings(overrides)}
