"""Nested records as columns."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray


def _flatten(value: Any, path: str = "") -> Iterator[tuple[str, Any]]:
    if not isinstance(value, dict | list):
        yield path, value
        return
    for key, item in value.items() if isinstance(value, dict) else enumerate(value):
        yield from _flatten(item, f"{path}.{key}" if path else str(key))


def _column(cells: dict[int, Any], length: int) -> NDArray[Any]:
    values = np.array(list(cells.values()))
    if len(cells) == length:
        return values
    column = np.full(length, "", values.dtype) if values.dtype.kind == "U" else np.full(length, np.nan)
    column[list(cells)] = values
    return column


def tabulate(records: Iterable[dict[str, Any]]) -> dict[str, NDArray[Any]]:
    """Columns named by dotted paths. Where a record lacks one, it holds NaN or an empty string."""
    columns: dict[str, dict[int, Any]] = {}
    length = 0
    for record in records:
        for name, value in _flatten(record):
            if value is not None:
                columns.setdefault(name, {})[length] = value
        length += 1
    return {name: _column(cells, length) for name, cells in columns.items()}
