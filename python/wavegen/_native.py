"""Where libwavegen and gen are, and the library's declarations in ctypes."""

import ctypes
import functools
import os
import re
from ctypes import POINTER, c_char, c_char_p, c_double, c_int, c_int32, c_int64, c_size_t, c_void_p, py_object
from pathlib import Path
from typing import TYPE_CHECKING, Any

from wavegen._errors import ConfigError, StreamError

OK, FAILED, INVALID, END, TIMEOUT = range(5)
ENDLESS = -1
WAIT_SECONDS = 0.1  # the longest wait in C, during which Python cannot handle Ctrl-C

_PACKAGE = Path(__file__).resolve().parent
_BUNDLE = _PACKAGE / "_bundle"  # only in an installed package
_CHECKOUT = _PACKAGE.parent.parent  # or a `make dist` folder

_TYPES: dict[str, Any] = {"int": c_int, "int32_t": c_int32, "int64_t": c_int64, "size_t": c_size_t}
_TYPES |= {"char": c_char, "double": c_double, "wavegen_status": c_int, "PyObject": object}
_POINTERS = {None: c_void_p, c_char: c_char_p, object: py_object}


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


def _declared(text: str, types: dict[str, Any]) -> list[tuple[str, Any]]:
    """The names and types of a declaration such as `int64_t *a, b[2]`. An unknown type counts as void."""
    base, declarators = text.split(None, 1)
    found = []
    for stars, name, length in re.findall(r"([* ]*)(\w+)(?:\[(\d+)\])?", declarators):
        kind: Any = types.get(base)
        for _ in range(stars.count("*")):
            kind = _POINTERS.get(kind) or POINTER(kind)
        found.append((name, kind * int(length) if length else kind))
    return found


class Library:
    """What generator/wavegen.h and generator/api/python.h declare, as the library itself has their text.

    wavegen_options is `Options`, wavegen_stream_open is `stream_open`, and wavegen_python_read
    is `read`. All functions release the GIL, but for those that handle Python's objects.
    """

    def __init__(self, path: Path) -> None:
        free, holding, types = ctypes.CDLL(str(path)), ctypes.PyDLL(str(path)), dict(_TYPES)
        free.wavegen_python_headers.restype = c_char_p
        text = re.sub(r"//.*|#.*|\bconst\b", "", free.wavegen_python_headers().decode())
        prefix = re.compile("wavegen_(python_)?")
        for members, name in re.findall(r"typedef struct {([^}]*);\s*} (\w+);", text):
            fields = [field for member in members.split(";") for field in _declared(member, types)]
            types[name] = type(name, (ctypes.Structure,), {"_fields_": fields})
            setattr(self, prefix.sub("", name).title(), types[name])
        for head, arguments in re.findall(r"WAVEGEN_API ([^(]*)\(([^)]*)\)", text):
            [(name, result)] = _declared(head, types)
            function = (holding if "PyObject" in head + arguments else free)[name]
            function.restype = result
            function.argtypes = [
                _declared(each, types)[0][1] for each in arguments.split(",") if each != "void"
            ]
            setattr(self, prefix.sub("", name), function)

    if TYPE_CHECKING:

        def __getattr__(self, name: str) -> Any: ...

    @staticmethod
    @functools.cache
    def get() -> "Library":
        return Library(library_path())

    def check(self, status: int) -> int:
        if status in (FAILED, INVALID):
            kind = ConfigError if status == INVALID else StreamError
            raise kind(self.error().decode(errors="replace"))
        return status


def c_text(text: str) -> bytes:
    if "\0" in text:
        raise ConfigError(f"{text!r} holds a NUL character")
    return text.encode(errors="surrogateescape")


def make(struct: Any, /, **values: Any) -> Any:
    """One of the structs that have a size, from values that can be pickled. None leaves a member zero.

    A pointer's value is a NumPy array, which must be kept, or a sequence, which gets a last item of zeros.
    """
    made, kinds = struct(ctypes.sizeof(struct)), dict(struct._fields_)
    for name, value in values.items():
        if hasattr(value, "ctypes"):
            value = value.ctypes.data_as(kinds[name])
        elif isinstance(value, list | tuple) and hasattr(kinds[name], "contents"):
            items = (c_text(item) if isinstance(item, str) else item for item in value)
            value = (kinds[name]._type_ * (len(value) + 1))(*items)
        if value is not None:
            setattr(made, name, c_text(value) if isinstance(value, str) else value)
    return made
