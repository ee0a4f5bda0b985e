"""Training data for neural PDE solvers: read it from files, or solve it as it is needed."""

import importlib
import os
import sys
from typing import TYPE_CHECKING

from wavegen._errors import ConfigError, DatasetError, Error, GenError, StreamError, TuneError
from wavegen._native import version as _version

__version__: str = _version()
if sys.executable:  # gen and the library read SEG-Y and other formats with this Python
    os.environ["WAVEGEN_PYTHON"] = sys.executable
__all__ = ["ConfigError", "DatasetError", "Error", "GenError", "StreamError", "TuneError"]
__all__ += ["Dataset", "DeviceArray", "Solver", "Stream"]
__all__ += ["Picture", "generate", "plan", "preset", "preview", "tune"]

if TYPE_CHECKING:
    from wavegen._commands import Picture, generate, plan, preset, preview, tune
    from wavegen._dataset import Dataset
    from wavegen._solver import Solver
    from wavegen._stream import Stream
    from wavegen._tensor import DeviceArray
else:
    # Imported on first use, so that the gen command starts without NumPy and h5py.
    _MODULES = {"Dataset": "_dataset", "Stream": "_stream", "Solver": "_solver", "DeviceArray": "_tensor"}
    _MODULES |= dict.fromkeys(("Picture", "generate", "plan", "preset", "preview", "tune"), "_commands")

    def __getattr__(name: str) -> object:
        if name in ("torch", "jax", "transforms"):
            return importlib.import_module(f"wavegen.{name}")
        if name not in _MODULES:
            raise AttributeError(f"module 'wavegen' has no attribute {name!r}")
        return getattr(importlib.import_module(f"wavegen.{_MODULES[name]}"), name)

    def __dir__() -> list[str]:
        return [*__all__, "__version__"]
