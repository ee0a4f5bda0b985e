"""Where libwavegen and gen are, and generator/wavegen.h in ctypes."""

import ctypes
import functools
import os
from collections.abc import Mapping
from ctypes import POINTER, c_char_p, c_double, c_int, c_int32, c_int64, c_size_t, c_void_p, py_object
from pathlib import Path
from typing import Any

from wavegen._errors import ConfigError, StreamError

OK, FAILED, INVALID, END, TIMEOUT = range(5)
ENDLESS = -1
WAIT_SECONDS = 0.1  # the longest wait in C, during which Python cannot handle Ctrl-C
FLOAT32, FLOAT64, FLOAT16 = range(3)

_PACKAGE = Path(__file__).resolve().parent
_BUNDLE = _PACKAGE / "_bundle"  # only in an installed package
_CHECKOUT = _PACKAGE.parent.parent  # or a `make dist` folder


TakeItems = ctypes.CFUNCTYPE(None, c_char_p, c_void_p, c_size_t)


class Scale(ctypes.Structure):
    _fields_ = (("channel", c_char_p), ("mean", c_double), ("std", c_double))


class Options(ctypes.Structure):
    _fields_ = (
        ("size", c_size_t),
        ("config_path", c_char_p),
        ("config_text", c_char_p),
        ("settings", POINTER(c_char_p)),
        ("split", c_char_p),
        ("device", c_char_p),
        ("batch_size", c_int64),
        ("start", c_int64),
        ("stop", c_int64),
        ("rank", c_int64),
        ("world_size", c_int64),
        ("drop_last", c_int64),
        ("prefetch", c_int64),
        ("threads", c_int64),
        ("streams", c_int64),
        ("memory", c_int64),
        ("indices", POINTER(c_int64)),
        ("index_count", c_int64),
        ("frames", POINTER(c_int64)),
        ("stride", c_int64),
        ("window", c_int64 * 2),
        ("channels", POINTER(c_char_p)),
        ("target_channels", POINTER(c_char_p)),
        ("scales", POINTER(Scale)),
        ("describe_only", c_int64),
        ("plan", c_char_p),
        ("cancel", POINTER(c_int)),
        ("like", c_void_p),
        ("inverse", c_int64),
        ("shuffle", c_int64),
    )


class Array(ctypes.Structure):
    _fields_ = (
        ("data", c_void_p),
        ("gpu", c_int32),
        ("bits", c_int32),
        ("dims", c_int32),
        ("shape", c_int64 * 7),
    )


class Batch(ctypes.Structure):
    _fields_ = (
        ("count", c_int64),
        ("x", POINTER(Array)),
        ("y", POINTER(Array)),
        ("samples", c_void_p),
        ("families", c_void_p),
        ("parameters", POINTER(c_char_p)),
        ("frames", c_void_p),
        ("traces", POINTER(Array)),
        ("trajectory", POINTER(Array)),
    )


class SolverOptions(ctypes.Structure):
    _fields_ = (
        ("size", c_size_t),
        ("config_path", c_char_p),
        ("config_text", c_char_p),
        ("settings", POINTER(c_char_p)),
        ("split", c_char_p),
        ("device", c_char_p),
        ("threads", c_int64),
        ("streams", c_int64),
        ("memory", c_int64),
        ("pairs_only", c_int64),
        ("plan", c_char_p),
        ("cancel", POINTER(c_int)),
    )


class Input(ctypes.Structure):
    _fields_ = (
        ("name", c_char_p),
        ("data", c_void_p),
        ("type", c_int32),
        ("on_gpu", c_int32),
        ("gpu", c_int32),
        ("dims", c_int32),
        ("shape", c_int64 * 5),
        ("strides", POINTER(c_int64)),
    )


class Inputs(ctypes.Structure):
    _fields_ = (
        ("size", c_size_t),
        ("arrays", POINTER(Input)),
        ("indices", c_void_p),
        ("index_count", c_int64),
        ("gradients", POINTER(c_char_p)),
        ("tape", c_int64),
    )


class Cotangents(ctypes.Structure):
    _fields_ = (("size", c_size_t), *((name, POINTER(Array)) for name in ("x", "y", "traces", "trajectory")))


class ShardFile(ctypes.Structure):
    """As in generator/api/shard_reader.c."""

    _fields_ = (
        ("items", c_char_p),
        ("offsets", POINTER(c_int64)),
        ("crcs", c_char_p),
        ("verified", c_void_p),
        ("file", c_int32),
        ("checksums", c_int32),
    )


def make_options(plain: Mapping[str, Any], struct: type[ctypes.Structure] = Options) -> ctypes.Structure:
    """From values that can be pickled: sequences in place of pointers, and None for what is not set."""
    options = {name: value for name, value in plain.items() if value is not None}
    for name, kind in (
        ("settings", c_char_p),
        ("channels", c_char_p),
        ("target_channels", c_char_p),
        ("scales", Scale),
    ):
        if name in options:
            options[name] = (kind * (len(options[name]) + 1))(*options[name])  # the last stays NULL
    if "frames" in options:
        options["frames"] = (c_int64 * 2)(*options["frames"])
    if "indices" in options:
        options["index_count"] = len(options["indices"])
        options["indices"] = options["indices"].ctypes.data_as(POINTER(c_int64))
    return struct(size=ctypes.sizeof(struct), **options)


def _first_file(*candidates: Path) -> Path:
    for path in candidates:
        if path.is_file():
            return path
    places = ", ".join(str(path.parent) for path in candidates)
    raise FileNotFoundError(f"{candidates[0].name} is in none of {places}; run `make`, or `pip install .`")


def library_path() -> Path:
    """The package's own library, else the one that WAVEGEN_LIBRARY names, else the checkout's."""
    name = "libwavegen.so"
    bundled = _BUNDLE / "lib" / name
    if named := os.environ.get("WAVEGEN_LIBRARY"):
        return _first_file(bundled, Path(named).absolute())
    build = _CHECKOUT / os.environ.get("WAVEGEN_BUILD", "build")
    return _first_file(bundled, build / name, _CHECKOUT / "lib" / name)


def program_path() -> Path:
    folder = library_path().parent
    return _first_file(folder / "gen", folder.parent / "bin" / "gen")


def version() -> str:
    """From the header if that is at hand, so that importing the package loads no library."""
    for path in (_BUNDLE / "version.h", _CHECKOUT / "generator" / "version.h"):
        if path.is_file():
            return path.read_text().split('"')[1]
    try:
        return str(Library.get().version().decode())
    except OSError:
        return "unknown"


class Library:
    """The C functions. All release the GIL, but for those that handle capsules."""

    def __init__(self, path: Path) -> None:
        free, holding = ctypes.CDLL(str(path)), ctypes.PyDLL(str(path))

        def declare(name: str, result: Any, *arguments: Any, source: ctypes.CDLL = free) -> Any:
            function = source["wavegen_" + name]
            function.restype, function.argtypes = result, arguments
            return function

        self.version = declare("version", c_char_p)
        self.error = declare("error", c_char_p)
        self.stream_open = declare("stream_open", c_int, POINTER(Options), POINTER(c_void_p))
        self.stream_info = declare("stream_info", c_char_p, c_void_p)
        self.stream_next = declare("stream_next", c_int, c_void_p, c_double, POINTER(POINTER(Batch)))
        self.stream_close = declare("stream_close", None, c_void_p)
        self.solver_open = declare("solver_open", c_int, POINTER(SolverOptions), POINTER(c_void_p))
        self.solver_info = declare("solver_info", c_char_p, c_void_p)
        self.solver_start = declare("solver_start", c_int, c_void_p, POINTER(Inputs))
        self.solver_start_gradient = declare(
            "solver_start_gradient", c_int, c_void_p, POINTER(Inputs), POINTER(Cotangents)
        )
        self.solver_wait = declare("solver_wait", c_int, c_void_p, c_double, POINTER(POINTER(Batch)))
        self.solver_cancel = declare("solver_cancel", None, c_void_p)
        self.solver_warning = declare("solver_warning", c_char_p, c_void_p)
        self.solver_close = declare("solver_close", None, c_void_p)
        self.batch_release = declare("batch_release", None, POINTER(Batch))
        self.batch_copy = declare("batch_copy", c_int, POINTER(Batch), POINTER(Array), c_void_p)
        self.items = declare("python_items", c_int, POINTER(Options), c_char_p, TakeItems)
        self.read = declare(
            "python_read", c_int, c_void_p, c_int64, c_int, c_int, c_void_p, c_int, *[c_void_p] * 3
        )
        self.drawn = declare(
            "python_drawn",
            c_int,
            POINTER(c_char_p),
            c_int64,
            c_char_p,
            c_void_p,
            c_int,
            c_int,
            c_void_p,
            c_int,
        )
        self.describe = declare("python_describe", c_int, py_object, POINTER(Input), source=holding)
        self.wrap = declare("python_wrap", py_object, POINTER(Batch), POINTER(Array), source=holding)
        self.share = declare("python_share", py_object, py_object, c_int, source=holding)

    @staticmethod
    @functools.cache
    def get() -> "Library":
        return Library(library_path())

    def check(self, status: int) -> int:
        if status in (FAILED, INVALID):
            kind = ConfigError if status == INVALID else StreamError
            raise kind(self.error().decode(errors="replace"))
        return status
