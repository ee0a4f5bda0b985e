"""Starts beside obstacles and jumps in density, for oracle.py. The density is 0 in a solid.

It shares no code with the product, which is the point: keep it that way.
"""

from __future__ import annotations

import math

import numpy as np
from oracle_grid import MIRRORS, Array, Line, Problem, along

SMOOTHING, TOUCHING, JUMP = 2.25, 1e-3, 0.2


class Axis:
    """What each cell gains from its two neighbours along a line. `sign` is that of the image in a solid."""

    def __init__(self, line: Line, axis: int, density: Array, sign: int) -> None:
        self.axis, cells = axis, np.arange(line.count)[:, None]
        self.shifts = [line.matrix(cells + by, 1) for by in (-1, 1)]
        nearest = np.add(cells, [-1, 1])
        nearest = np.clip(nearest, 0, line.count - 1) if line.signs else nearest % line.count
        others = [density.take(indices, axis) for indices in nearest.T]
        self.weights = [
            np.where((other > 0) | (sign < 0), 2 * density / np.maximum(density + other, 1e-300), 0)
            for other in others
        ]

    def rises(self, values: Array) -> list[Array]:
        return [
            w * (along(s, self.axis, values) - values) for s, w in zip(self.shifts, self.weights, strict=True)
        ]


def smoothed(problem: Problem, start: Array, density: Array, boundary: str) -> Array:
    """A drawn start as it is stored: cleared in the solids, and diffused if it touches one or a jump."""
    start, dims = start * (density > 0), start.ndim
    axes = [Axis(problem.line(a), a, density, MIRRORS[boundary]) for a in range(dims)]
    at_jump = np.any([np.abs(weight - 1) > JUMP for axis in axes for weight in axis.weights], axis=0)
    peak = 2.0 ** np.frexp(np.abs(start).max())[1]
    steps = 2 * math.ceil(2 * dims * SMOOTHING) if np.any(np.abs(start[at_jump]) > TOUCHING * peak) else 0
    for _ in range(steps):
        start = start + SMOOTHING / steps * sum(sum(axis.rises(start)) for axis in axes)
    return start


def within_cells(axis: Axis, values: Array, offsets: Array) -> Array:
    """The start at these offsets from each cell's centre, which then follow one another along the axis.

    It is the windowed sinc of the values that a cell would see if its own medium went on. Their even and odd
    parts obey Chebyshev's recurrence in the mean of a cell's neighbours.
    """
    sinc = Line(49, -24, 1, (0, 0)).start(offsets)
    total = np.multiply.outer(values, sinc[:, 24])
    even, odd = [values, values + sum(axis.rises(values)) / 2], [0 * values, values]
    for k in range(1, 25):
        before, after = axis.rises(odd[1])
        total += np.multiply.outer(even[1], sinc[:, 24 + k] + sinc[:, 24 - k])
        total += np.multiply.outer((after - before) / 2, sinc[:, 24 + k] - sinc[:, 24 - k])
        even, odd = ([x[1], 2 * x[1] + sum(axis.rises(x[1])) - x[0]] for x in (even, odd))
    total = np.moveaxis(total, -1, axis.axis + 1)
    return total.reshape(*values.shape[: axis.axis], -1, *values.shape[axis.axis + 1 :])
