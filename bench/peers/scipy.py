"""The Helmholtz equation in 2D by SciPy's sparse LU, which shares nothing with wavegen.

With x stretched by s = 1 + i sigma / omega in a perfectly matched layer, d²/dx² becomes
    (1 / s²) d²/dx² - (s' / s³) d/dx
Both derivatives are Taylor's central differences. The top is free, by odd images; other sides are open.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import interpolate, sparse, special
from scipy.sparse.linalg import splu

from ..truth import distances
from .work import Array, Form, Task, second_difference

TAPS = 12
MARGIN = 4  # of a layer's cells absorb nothing, since interpolation reaches into them


@dataclass(frozen=True)
class Mesh:
    cells: int  # along each side of the domain
    order: int
    layer: int  # cells beyond each open side

    def places(self, axis: int) -> Array:
        """In sides of the domain."""
        return (np.arange(-self.layer * axis, self.cells + self.layer) + 0.5) / self.cells

    def _folded(self, axis: int, rows: Array, columns: Array, weights: Array) -> Any:
        """A matrix whose columns count cells from the domain's edge, and may lie beyond the mesh."""
        rows, columns, weights = (np.ravel(part) for part in np.broadcast_arrays(rows, columns, weights))
        if axis == 0:
            weights, columns = np.where(columns < 0, -weights, weights), np.maximum(columns, -1 - columns)
        columns, size = columns + self.layer * axis, len(self.places(axis))
        kept = (columns >= 0) & (columns < size)
        return sparse.csr_array((weights[kept], (rows[kept], columns[kept])), (rows.max() + 1, size))

    def reading(self, axis: int, places: Array) -> Any:
        """From the mesh to these places, by a windowed sinc."""
        index = np.asarray(places)[:, None] * self.cells - 0.5
        columns = np.floor(index).astype(int) + np.arange(1 - TAPS // 2, 1 + TAPS // 2)
        nearness = np.sqrt(np.maximum(1 - (2 * (columns - index) / TAPS) ** 2, 0))
        window = special.i0(8 * nearness) / special.i0(8)
        return self._folded(axis, np.arange(len(index))[:, None], columns, np.sinc(columns - index) * window)

    def second_derivative(self, axis: int, wavenumber: float) -> Any:
        """`wavenumber` is the least, in radians a side."""
        radius, x = self.order // 2, self.places(axis)[:, None]
        weights = np.array(second_difference(self.order))  # the first derivative's are j / 2 times these
        first = np.arange(-radius, radius + 1) / 2 * (second := np.r_[weights[::-1], 0, weights])
        second[radius] = -second.sum()
        thickness, margin = (self.layer - MARGIN) / self.cells, MARGIN / self.cells
        depth = (x - np.clip(x, -margin, 1 + margin)) / thickness
        peak = 24j / (thickness * wavenumber)  # so that the way in and out takes a wave down by exp(-12)
        s, slope = 1 + peak * abs(depth) ** 3, 3 * peak * depth * abs(depth) / thickness
        rows = np.arange(len(x))[:, None]
        columns = rows - self.layer * axis + np.arange(-radius, radius + 1)
        return self._folded(
            axis, rows, columns, second * (self.cells / s) ** 2 - first * self.cells * slope / s**3
        )

    def solve(self, wavenumbers: Array, source: Array, stored: int) -> Array:
        """P on a stored grid, for a source of 1. Lengths are in sides; wavenumbers lie on the mesh."""
        down, across = (self.second_derivative(axis, wavenumbers.min()) for axis in (0, 1))
        matrix = sparse.kronsum(across, down) + sparse.diags_array(wavenumbers.ravel() ** 2)
        delta = np.outer(*(self.reading(axis, source[axis : axis + 1]).toarray() for axis in (0, 1)))
        factors = splu(matrix.tocsc(), "MMD_AT_PLUS_A", 0.001, options={"SymmetricMode": True})
        field = factors.solve(-delta.ravel().astype(complex) * self.cells**2).reshape(delta.shape)
        places = (np.arange(stored) + 0.5) / stored
        return np.asarray(self.reading(0, places) @ field @ self.reading(1, places).T)


@dataclass
class SpectrumWork(Task):
    """Lengths are in sides of the domain."""

    speed: Array  # [sample, x, y]
    source: Array
    frequencies: Array
    meshes: list[Mesh]  # one for each frequency
    answer: Array  # [sample, frequency, x, y]

    def error(self, fields: Array) -> float:
        """Of a sample's worst frequency. The direct solve has no near field, so that is left out."""
        cells = self.speed.shape[-1]
        far = np.linalg.norm(np.indices((cells, cells)).T + 0.5 - self.source * cells, axis=-1).T > 8
        return float(distances(fields[..., far], self.answer[..., far], 2).max(1).mean())

    def wavenumbers(self, sample: int, frequency: float, mesh: Mesh) -> Array:
        """As in wavegen, the medium goes on beyond a side with its value on that side."""
        stored = (np.arange(len(self.speed[sample])) + 0.5) / len(self.speed[sample])
        spline = interpolate.RectBivariateSpline(stored, stored, self.speed[sample], [0, 1, 0, 1], 5, 5)
        return np.asarray(2 * np.pi * frequency / spline(*(mesh.places(axis).clip(0, 1) for axis in (0, 1))))


def sparse_lu(work: SpectrumWork, device: str, batch: int) -> Iterator[Form]:
    """Putting the medium on the meshes is not timed."""
    meshes, cells = work.meshes, work.speed.shape[-1]
    media = [
        [work.wavenumbers(sample, *pair) for pair in zip(work.frequencies, meshes, strict=True)]
        for sample in range(batch)
    ]

    def solve() -> list[list[Array]]:
        return [
            [mesh.solve(k, work.source, cells) for mesh, k in zip(meshes, own, strict=True)] for own in media
        ]

    yield Form(solve, np.asarray, warm=True)
