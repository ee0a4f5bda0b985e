"""Grids for oracle.py, and the matrices that carry arrays between them. Places count stored cells.

It shares no code with the product, which is the point: keep it that way.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

Array = np.ndarray
MIRRORS = {"wall": 1, "free": -1, "fixed": -1}


class Unchecked(Exception):
    """The file is valid, but does not hold enough for this comparison."""


@dataclass
class Problem:
    shape: tuple[int, ...]
    h: float
    dt: float
    steps: int
    frames: int = 2
    sides: tuple[tuple[str, str], ...] = (("periodic", "periodic"),) * 3
    equation: str = "acoustic"
    scheme: str = "verlet"
    order: int = 2
    refine: int = 1
    tolerance: float = 1e-3

    @classmethod
    def from_config(cls, config: dict[str, Any], h: float, dt: float, steps: int) -> Problem:
        shape, solver = tuple(config["grid"]["shape"]), config["solver"]
        boundary, equation = config["boundary"], config["equation"]
        axes = [boundary if isinstance(boundary, str) else boundary[a] for a in "xyz"[: len(shape)]]
        return cls(
            shape, h, dt, steps, config["time"]["frames"],
            tuple((s, s) if isinstance(s, str) else tuple(s) for s in axes),
            equation if isinstance(equation, str) else equation["type"],
            solver.get("scheme", "verlet"), solver.get("order", 2), solver.get("refine", 1),
            solver.get("tolerance", 1e-3),
        )  # fmt: skip

    def periodic(self, axis: int) -> bool:
        return self.sides[axis][0] == "periodic"

    def has_side(self, side: str) -> bool:
        return any(side in pair for pair in self.sides[: len(self.shape)])

    def centre(self, axis: int) -> float:
        """Where the first point lies, in cells."""
        return 0 if self.periodic(axis) else 0.5

    def points(self) -> list[Array]:
        lines = [(np.arange(n) + self.centre(a)) * self.h for a, n in enumerate(self.shape)]
        return list(np.meshgrid(*lines, indexing="ij", sparse=True))

    def times(self) -> Array:
        return np.linspace(0, self.dt * self.steps, self.frames)

    def line(self, axis: int, refine: int = 1, margin: int = 0) -> Line:
        """Of the main field. With a margin, each open side becomes a wall that lies so many cells away."""
        low, high = (margin * (side == "open") for side in self.sides[axis])
        signs = tuple(MIRRORS.get(side, int(margin > 0)) for side in self.sides[axis])
        cells = (low + self.shape[axis] + high) * refine
        return Line(cells, self.centre(axis) / refine - low, 1 / refine, () if self.periodic(axis) else signs)


def lagrange(nodes: Array, places: Array) -> Array:
    """[place, node]: the weights of the polynomial through the nodes."""
    apart, others = places[:, None, None] - nodes, ~np.eye(len(nodes), dtype=bool)
    return np.prod(np.where(others, apart, 1) / np.where(others, nodes[:, None] - nodes, 1), axis=2)


@dataclass(frozen=True)
class Line:
    """Evenly spaced points. Beyond each end an array is mirrored with a sign, or without signs it wraps."""

    count: int
    first: float
    step: float
    signs: tuple[int, ...]
    on_faces: bool = False  # the mirrors then lie on the end points

    def places(self) -> Array:
        return self.first + self.step * np.arange(self.count)

    def even(self) -> Line:
        return replace(self, signs=tuple(1 for _ in self.signs))

    def opposite(self) -> Line:
        """For the velocity along it."""
        return replace(self, signs=tuple(-sign for sign in self.signs))

    def faces(self) -> Line:
        count = self.count + bool(self.signs)
        return replace(self.opposite(), count=count, first=self.first - self.step / 2, on_faces=True)

    def matrix(self, indices: Array, weights: Any) -> Array:
        """From the weights of points that may lie beyond the ends; both are [output, term]."""
        last, gap = self.count - 1, 1 - self.on_faces
        while self.signs and (indices.min() < 0 or indices.max() > last):
            before, after = indices < 0, indices > last
            weights = weights * np.select([before, after], self.signs, 1)
            indices = np.select([before, after], [-gap - indices, 2 * last + gap - indices], indices)
        matrix = np.zeros((len(indices), self.count))
        np.add.at(matrix, (np.arange(len(indices))[:, None], indices % self.count), weights)
        return matrix

    def around(self, places: Array, taps: int) -> tuple[Array, Array]:
        """The indices of the nearest points, and how far each place lies after the first of them."""
        at = np.round((places - self.first) / self.step, 11)
        first = np.floor(at).astype(int) + 1 - taps // 2
        return first[:, None] + np.arange(taps), at - first

    def polynomial(self, places: Array, taps: int = 8) -> Array:
        indices, offsets = self.around(places, taps)
        return self.matrix(indices, lagrange(np.arange(taps), offsets))

    def stencil(self, places: Array, weights: Array) -> Array:
        """Weights for the points round each place, which is a point if their number is odd."""
        return self.matrix(self.around(places - len(weights) % 2 * self.step / 2, len(weights))[0], weights)

    def start(self, places: Array) -> Array:
        """What a stored start means between its points: a sinc of 48 taps under Kaiser's window."""
        indices, offsets = self.around(places, 48)
        apart = offsets[:, None] - np.arange(48)
        weights = np.sinc(apart) * np.i0(12 * np.sqrt(np.maximum(1 - (apart / 24) ** 2, 0)))
        return self.matrix(indices, weights / weights.sum(1, keepdims=True))

    def smooth(self, places: Array) -> Array:
        """Likewise a smooth material: a polynomial through points of the domain, held beyond its sides."""
        if not self.signs:
            return self.polynomial(places, 12)
        matrix = np.zeros((len(places), self.count))
        for row, at in zip(matrix, np.clip(places, 0, self.count) - 0.5, strict=True):
            before = int(np.floor(at + 1e-11)) + 1
            taps = np.clip(2 * min(before, self.count - before), 6, 12)
            nodes = np.arange(taps) + np.clip(before - taps // 2, 0, self.count - taps)
            row[nodes] = lagrange(nodes, np.array([at]))[0]
        return matrix

    def sharp(self, places: Array) -> Array:
        """Likewise a sharp one: the value of the cell that holds each place."""
        cells = np.floor(places - self.first + 0.5).astype(int)
        return np.eye(self.count)[np.clip(cells, 0, self.count - 1) if self.signs else cells % self.count]


def along(matrix: Array, axis: int, values: Array) -> Array:
    return np.moveaxis(np.tensordot(matrix, values, (1, axis)), 0, axis)


def transformed(matrices: list[Array], values: Array) -> Array:
    for axis, matrix in enumerate(matrices):
        values = along(matrix, axis, values)
    return values


class Banded:
    """`along`, for a square or nearly square matrix that is mostly zero and is used many times."""

    def __init__(self, matrix: Array, axis: int) -> None:
        self.axis, self.outputs, self.blocks = axis, len(matrix), []
        size = 24 if len(matrix) > 72 else len(matrix)
        for first in range(0, len(matrix), size):
            rows = slice(first, first + size)
            used = np.flatnonzero(matrix[rows].any(0) | ~matrix[rows].any())
            columns = slice(used[0], used[-1] + 1) if np.ptp(used) < 2 * len(used) else used
            self.blocks.append((rows, columns, matrix[rows, columns].copy()))

    def __call__(self, values: Array) -> Array:
        before, after = values.shape[: self.axis], values.shape[self.axis + 1 :]
        result = np.empty((*before, self.outputs, *after))
        if after:
            source, target = (x.reshape(*x.shape[: self.axis + 1], -1) for x in (values, result))
            for rows, columns, block in self.blocks:
                np.matmul(block, source[..., columns, :], out=target[..., rows, :])
        else:
            source, target = (x.reshape(-1, x.shape[-1]) for x in (values, result))
            for rows, columns, block in self.blocks:
                np.matmul(source[:, columns], block.T, out=target[:, rows])
        return result


def unfold(field: Array, problem: Problem, margin: int = 0, *, velocity_axis: int | None = None) -> Array:
    """Extend a field to a periodic one that evolves alike, until its waves cross the margins."""
    for axis in range(field.ndim):
        line = problem.line(axis, 1, margin)
        widths = [
            tuple(margin * (a == axis and side == "open") for side in problem.sides[a])
            for a in range(field.ndim)
        ]
        line, field = line.opposite() if axis == velocity_axis else line, np.pad(field, widths)
        if line.signs:
            low, high = line.signs
            field = np.concatenate([field, high * np.flip(field, axis)], axis)
            if low != high:
                field = np.concatenate([field, -field], axis)
    return field
