"""Reads the formats that gen leaves to the field's libraries, and hands their arrays to it.

gen and its library carry this text and run it with `python -c` (generator/input/conversion.c), so it imports
nothing of the package. Standard input holds a line of JSON, and then paths that each end in a NUL. Standard
output gets a header and the values for each. A refusal is one line on standard error, and exit status 2.
"""

import contextlib
import csv
import json
import os
import re
import sys
import warnings
from collections.abc import Callable, Iterator, Mapping
from typing import Any, BinaryIO, NamedTuple

import numpy as np

HEADER_BYTES = 1024
STATUS_REFUSED = 2
NETCDF_FILLS = {"i2": -32767, "i4": -2147483647, "f4": 9.969209968386869e36, "f8": 9.969209968386869e36}


class Request(NamedTuple):
    """As in generator/input/input.h. `dataset` and `shape` are empty if the config has none."""

    dataset: str
    shape: list[int]
    dims: int
    keep_missing: int
    dt_is_typed: int
    dt: float


class Array(NamedTuple):
    values: Any
    names: tuple[str, ...] = ()  # of its axes
    stacks_any_way: bool = False  # in its format, the entries are as often last as first


class RefusalError(Exception):
    """The words that follow the file's name."""


def choose(shapes: Mapping[str, tuple[int, ...]], request: Request) -> str:
    """The array that `dataset` names, or else the only one with enough axes."""
    names = [name for name, shape in shapes.items() if sum(n != 1 for n in shape) >= min(request.dims, 2)]
    listed = ", ".join(f'"{name}"' for name in names[:8]) + ", ..." * (len(names) > 8)
    if request.dataset.strip("/") in shapes:
        return request.dataset.strip("/")
    if not names:
        raise RefusalError("holds no array with enough axes; check the path")
    if request.dataset:
        raise RefusalError(f'has no dataset "{request.dataset}"; it holds {listed}')
    if len(names) > 1:
        raise RefusalError(f'holds several arrays; set "dataset" to one of {listed}')
    return names[0]


def refuse_missing(values: Any, is_missing: Any, marker: str, request: Request) -> None:
    if not request.keep_missing and is_missing.any():
        place = [int(at) for at in np.unravel_index(is_missing.argmax(), is_missing.shape)]
        raise RefusalError(
            f"holds {values[tuple(place)]:.9g} at {place}, which {marker} marks as missing; fill in such "
            'values, or set "missing" to "keep" if they are meant'
        )


def check_step(step: float, request: Request) -> None:
    """A file's times may count in thousandths, as milliseconds do."""
    if not np.isclose([step, step / 1000], request.dt, rtol=0.01, atol=0).any():
        raise RefusalError(f'has a value every {step:g}, but the wavelet\'s "dt" is {request.dt:g}; set "dt"')


# ---- Files of named arrays


def read_npz(path: str, request: Request) -> Array:
    with np.load(path) as file:
        arrays = {request.dataset: file[request.dataset]} if request.dataset in file else {}
        for name in () if arrays else file:
            with contextlib.suppress(ValueError):  # it holds Python objects
                arrays[name] = np.asarray(file[name])
    return Array(arrays[choose({name: array.shape for name, array in arrays.items()}, request)])


def matlab_arrays(variables: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for name, value in variables.items():
        if isinstance(value, dict):
            yield from matlab_arrays(value, f"{prefix}{name}/")
        elif isinstance(value, np.ndarray) and value.dtype.kind in "fiubc" and not name.startswith("__"):
            yield prefix + name, value


def read_matlab(path: str, request: Request) -> Array:
    import scipy.io

    arrays = dict(matlab_arrays(scipy.io.loadmat(path, appendmat=False, simplify_cells=True)))
    return Array(arrays[choose({name: a.shape for name, a in arrays.items()}, request)], stacks_any_way=True)


def unpack_netcdf(variable: Any, request: Request) -> Any:
    """By the CF conventions. SciPy's own masking knows neither limits nor the default fill value."""
    stored = variable.data
    kind = stored.dtype.str[1:]
    is_unsigned = kind[0] == "i" and getattr(variable, "_Unsigned", b"").lower() == b"true"
    numbers = stored.view(stored.dtype.str.replace("i", "u")) if is_unsigned else stored
    scale, offset = getattr(variable, "scale_factor", 1), getattr(variable, "add_offset", 0)
    values = numbers if (scale, offset) == (1, 0) else numbers * np.float64(scale) + np.float64(offset)
    defaults: dict[str, Any] = {"_FillValue": NETCDF_FILLS.get(kind, []), "missing_value": []}
    for name, default in defaults.items():
        markers = np.asarray(getattr(variable, name, default)).astype(stored.dtype)
        refuse_missing(numbers, np.isin(stored, markers), f"its {name}", request)
    either = getattr(variable, "valid_min", None), getattr(variable, "valid_max", None)
    is_outside = np.zeros(stored.shape, bool)
    for limit, passes in zip(getattr(variable, "valid_range", either), (np.less, np.greater), strict=True):
        if isinstance(limit, np.floating) and kind[0] == "i":  # it may be in either unit
            is_outside |= passes(numbers, limit) & passes(values, limit)
        elif limit is not None:
            is_outside |= passes(numbers, limit.astype(numbers.dtype))
    refuse_missing(numbers, is_outside, "its valid range", request)
    return values


def read_netcdf(path: str, request: Request) -> Array:
    import scipy.io

    with scipy.io.netcdf_file(path, mmap=False) as file:
        variables = {
            name: variable for name, variable in file.variables.items() if variable.typecode() != "c"
        }
        variable = variables[choose({name: variable.shape for name, variable in variables.items()}, request)]
        names = []
        for name in variable.dimensions:
            hints = (getattr(variables.get(name), key, b"").decode() for key in ("axis", "positive"))
            names.append(" ".join([*hints, name]))
        return Array(unpack_netcdf(variable, request), tuple(names))


# ---- Seismic traces


def arrange_traces(file: Any, request: Request) -> Array:
    """A cube if the headers or `shape` make one, and else a section."""
    import segyio

    traces = file.trace.raw[:].reshape(file.tracecount, -1)
    step = file.header[0][segyio.su.dt] * 1e-6
    if request.dims == 1 and step > 0 and not request.dt_is_typed:
        check_step(step, request)
    lines = [
        np.unique(file.attributes(at)[:], return_inverse=True) for at in (segyio.su.iline, segyio.su.xline)
    ]
    counts = [len(numbers) for numbers, _ in lines]
    places = lines[0][1] * counts[1] + lines[1][1]
    is_cube = min(counts) > 1 and counts[0] * counts[1] == len(np.unique(places)) == len(traces)
    names = ("inline", "crossline", "depth")
    if is_cube and request.shape in ([], [*counts, traces.shape[1]]):
        return Array(traces[np.argsort(places)].reshape(*counts, -1), names)
    if not request.shape and request.dims < 3:
        return Array(traces, ("trace", "depth"))
    if len(request.shape) == 3 and (request.shape[0] * request.shape[1], request.shape[2]) == traces.shape:
        return Array(traces.reshape(request.shape), names)
    raise RefusalError(
        f'has {len(traces)} traces of {traces.shape[1]} values; give "shape" as [inline, crossline, depth] '
        "for a cube whose headers do not number its lines, and leave it out for a section"
    )


def read_segy(path: str, request: Request) -> Array:
    import segyio

    with open(path, "rb") as file:
        file.seek(3224)  # the code of the samples' type, which is under 256
        endian = "big" if file.read(1) == b"\0" else "little"
    with segyio.open(path, ignore_geometry=True, endian=endian) as file:
        return arrange_traces(file, request)


def read_seismic_unix(path: str, request: Request) -> Array:
    """The file does not record its byte order. In the right one, all traces have the same length."""
    import segyio

    orders = []
    for endian in ("little", "big"):
        try:
            with segyio.su.open(path, ignore_geometry=True, endian=endian) as file:
                orders += [endian] * (len(np.unique(file.attributes(segyio.su.ns)[:])) == 1)
        except (RuntimeError, OSError, ValueError):
            continue
    if len(orders) != 1:
        raise RefusalError(
            f"reads as Seismic Unix in {'both byte orders' if orders else 'neither byte order'}; check that "
            "it is whole, or save it as SEG-Y"
        )
    with segyio.su.open(path, ignore_geometry=True, endian=orders[0]) as file:
        return arrange_traces(file, request)


# ---- Images and volumes


def read_nifti(path: str, _request: Request) -> Array:
    import nibabel

    image: Any = nibabel.load(path)
    return Array(np.asarray(image.dataobj), stacks_any_way=True)


def read_tiff(path: str, request: Request) -> Array:
    import tifffile

    with tifffile.TiffFile(path) as file:
        page = file.pages.first
        if page.samplesperpixel > 1 or page.photometric == tifffile.PHOTOMETRIC.PALETTE:
            raise RefusalError("is a picture in colour; save it as PNG, or as a TIFF of one channel")
        # Pages that were appended one at a time each make a series.
        values = np.stack([series.asarray() for series in file.series])
        if "GDAL_NODATA" in page.tags:
            refuse_missing(values, values == page.nodata, "its GDAL_NODATA", request)
    return Array(values)


# ---- Text


def number_in(cell: str) -> float | None:
    try:
        return float(cell.replace(",", ".").lower().replace("d", "e"))  # Fortran writes 1.5D+03
    except ValueError:
        return None


def split_lines(path: str) -> Iterator[tuple[int, list[str], str]]:
    """Each line's number, cells and delimiter. That is a semicolon, a tab, blanks or a comma."""
    with open(path, encoding="utf-8-sig") as file:
        # A comment's sign has a blank after it, unlike that of a spreadsheet's #N/A.
        stripped = (re.sub(r"#+\s.*", "", line).rstrip(" \t\n,;").lstrip() for line in file)
        lines = [(number, line) for number, line in enumerate(stripped, 1) if line]
    middle = re.sub('"[^"]*"', "0", lines[len(lines) // 2][1]) if lines else ""
    has_blanks = re.search(r"\d\.? +[-+.\d]", middle)
    delimiter = ";" if ";" in middle else "\t" if "\t" in middle else " " if has_blanks else ","
    for number, line in lines:
        yield number, next(csv.reader([line], delimiter=delimiter, skipinitialspace=True)), delimiter


def read_rows(path: str) -> Any:
    """The rows of numbers, below any titles."""
    rows: list[Any] = []
    grouped, has_decimals = "", False
    for number, cells, delimiter in split_lines(path):
        values = [number_in(cell) for cell in cells]
        is_mostly_words = values[0] is None and 2 * values.count(None) >= len(values)
        if not rows and is_mostly_words and not re.fullmatch(r"[\W\d]*\d\W*", cells[0]):
            continue
        if None in values:
            raise RefusalError(
                f'has "{cells[values.index(None)][:40]}" in line {number}; write a plain number'
            )
        if rows and len(values) != len(rows[0]):
            raise RefusalError(f"has {len(values)} numbers in line {number}, but {len(rows[0])} in the first")
        rows.append(np.array(values))
        # A sign that groups thousands in one country is the decimal point in another.
        for cell in () if has_decimals else cells:
            if re.fullmatch(rf"-?[1-9]\d?\d?[{'.,' if delimiter == ';' else ','}]\d\d\d", cell.strip()):
                grouped = grouped or f'"{cell}" in line {number}'
            else:
                has_decimals |= "," in cell or "." in cell
    if grouped and not has_decimals:
        raise RefusalError(
            f"has {grouped}, which may have decimals or thousands; save it with decimal points, commas "
            "between the numbers, and no separator of thousands"
        )
    if not rows:
        raise RefusalError("holds no rows of numbers; check the path")
    return np.array(rows)


def wavelet_of_columns(times: Any, values: Any, request: Request) -> Any:
    if np.array_equal(times - times[0], np.arange(len(times))) and times[0] in (0, 1):
        if not request.dt_is_typed:  # they may be the rows' numbers, or milliseconds
            check_step(1, request)
        return values
    step = (times[-1] - times[0]) / (len(times) - 1)
    if not np.abs(times - np.linspace(times[0], times[-1], len(times))).max() < step / 4:
        raise RefusalError("has two columns, but the first does not hold even times; resample the wavelet")
    check_step(step, request)
    return np.pad(values, (max(0, round(times[0] / step)), 0))


def read_text(path: str, request: Request) -> Array:
    rows = read_rows(path)
    if request.shape:
        if np.prod(request.shape) != rows.size:
            raise RefusalError(f'holds {rows.size} numbers, which is not {request.shape}; correct "shape"')
        return Array(rows.reshape(request.shape))
    if request.dims == 1 and rows.shape[1] == 2 and len(rows) > 2:
        return Array(wavelet_of_columns(rows[:, 0], rows[:, 1], request))
    for edge in (rows[0], rows[:, 0]):
        if request.dims > 1 and len(edge) > 3 and edge[0] in (0, 1) and (np.diff(edge) == 1).all():
            raise RefusalError("begins with the numbers of its rows or columns; save it without them")
    return Array(rows)


# ---- Any file


def find_reader(path: str) -> Callable[[str, Request], Array]:
    """By its first bytes, and by its name where a format has no signature."""
    with open(path, "rb") as file:
        start = file.read(3600)
    name = path.lower()
    # SEG-Y begins with lines of text that begin with C, in ASCII or EBCDIC, and then a binary header.
    is_segy = len(start) == 3600 and start[0] in b"C\xc3" and min(start[3224:3226]) == 0
    for reader, matches in {
        read_npz: start.startswith(b"PK\3\4") and not name.endswith((".xlsx", ".ods")),
        read_matlab: start.startswith(b"MATLAB 5") or name.endswith(".mat"),
        read_netcdf: start.startswith((b"CDF\1", b"CDF\2")),
        read_tiff: start.startswith((b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")),
        read_nifti: name.endswith((".nii", ".nii.gz")),
        read_seismic_unix: name.endswith(".su"),
        read_segy: is_segy or name.endswith((".sgy", ".segy")),
    }.items():
        if matches:
            return reader
    for signature, words in {
        b"\xff\xd8\xff": "a JPEG image; save it as PNG",
        b"PK\3\4": "a spreadsheet; save it as CSV",
        b"CDF\5": "a CDF-5 file; convert it with nccopy -k netCDF-4",
        b"\xff\xfe": "UTF-16 text; save it as UTF-8",
        b"\xfe\xff": "UTF-16 text; save it as UTF-8",
    }.items():
        if start.startswith(signature):
            raise RefusalError(f"is {words}")
    if re.search(rb"[\0-\x08]", start):
        raise RefusalError(
            'is in no format that gen reads; if it is raw binary, give its "dtype" and "shape"'
        )
    return read_text


def read(path: str, request: Request) -> Array:
    reader = find_reader(path)
    if request.dataset and reader not in (read_npz, read_matlab, read_netcdf):
        raise RefusalError('does not name its arrays; leave out "dataset"')
    if request.shape and reader not in (read_segy, read_seismic_unix, read_text):
        raise RefusalError('describes itself; leave out "shape"')
    array = reader(path, request)
    if array.values.dtype.kind not in "fiub" or array.values.dtype.itemsize > 8:
        raise RefusalError("does not hold real numbers; save it as floats of up to 64 bits or integers")
    return array


def write(array: Array, output: BinaryIO) -> None:
    """conversion_next, in conversion.c, describes the header."""
    names = array.names or [""] * array.values.ndim
    axes = (f"{n}_{re.sub('[^A-Za-z]+', '_', names[a])[:24]}" for a, n in enumerate(array.values.shape))
    header = " ".join([array.values.dtype.str, str(int(array.stacks_any_way)), *axes])
    output.write(header.encode().ljust(HEADER_BYTES, b"\0"))
    output.write(np.ascontiguousarray(array.values).reshape(-1).data)
    output.flush()


def convert(path: str, request: Request, output: BinaryIO) -> None:
    try:
        array = read(path, request)
    except (RefusalError, ImportError):  # for the second, gen gives the pip command
        raise
    except UnicodeDecodeError:
        raise RefusalError("is not UTF-8 text; save it as UTF-8") from None
    except Exception as error:  # each library has its own
        raise RefusalError(
            f"cannot be read ({error or type(error).__name__}); copy or save it again"
        ) from None
    try:
        write(array, output)
    except OSError as error:
        raise RefusalError(f"cannot be copied ({error}); set TMPDIR to a folder with room for it") from None


def main() -> None:
    warnings.simplefilter("ignore")
    output, sys.stdout = sys.stdout.buffer, sys.stderr  # so that no library's remark gets among the values
    request = Request(*json.loads(sys.stdin.buffer.readline()))
    for path in sys.stdin.buffer.read().split(b"\0")[:-1]:
        try:
            convert(os.fsdecode(path), request, output)
        except RefusalError as refusal:
            os.write(2, b"\n" + path + b" " + os.fsencode(" ".join(str(refusal).split())))
            os._exit(STATUS_REFUSED)  # without flushing an output that may be full


if __name__ == "__main__":
    main()
