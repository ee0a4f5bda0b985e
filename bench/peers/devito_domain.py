"""Devito's fastest form, on one field with two buffers, and its generated C called directly.

p[n + 1] = 2 p[n] - p[n - 1] + (c dt / h)^2 sum over axes of D2 p
"""

import itertools
import time
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import devito
import numpy as np

from ..processes import cores
from .solid import SolidWork
from .work import Array, Work, second_difference

Place = tuple[Any, ...]  # an index for each axis
BLOCKS = [(8, 8), (16, 16), (32, 32), (64, 8)]
STAGGERED: dict[int, list[float]] = {
    2: [1],
    4: [9 / 8, -1 / 24],
    6: [75 / 64, -25 / 384, 3 / 640],
    8: [1225 / 1024, -245 / 3072, 49 / 5120, -5 / 7168],
}
# The layer takes the profile that suits the very sample: its nominal reflection, and the power of the depth.
PROFILES = list(itertools.product((1e-2, 1e-3, 1e-4, 1e-5, 1e-7, 1e-10), (2, 3)))


def moved(place: Place, axis: int, index: Any) -> Place:
    return (*place[:axis], index, *place[axis + 1 :])


class Domain:
    def __init__(self, shape: tuple[int, ...], order: int, sides: list[list[str]], steps: int):
        devito.configuration["language"] = "openmp" if len(cores()) > 1 else "C"
        devito.configuration["log-level"] = "ERROR"
        self.order, self.radius, self.sides, self.steps = order, order // 2, sides, steps
        self.grid = devito.Grid(shape=shape, dtype=np.float32)
        self.everywhere, self.t = self.grid.dimensions, self.grid.stepping_dim
        self.state: list[Array] = []
        self.p = self.field("p", buffers=2)

    def field(self, name: str, buffers: int = 1) -> Any:
        """The fewest buffers, updated in place, which spares memory traffic."""
        levels = {"time_order": buffers, "save": devito.Buffer(buffers)}
        field = devito.TimeFunction(name=name, grid=self.grid, space_order=self.radius, **levels)
        self.state.append(np.asarray(field.data_with_halo))
        return field

    def clear(self) -> None:
        for values in self.state:
            values.fill(0)

    def table(self, name: str, dimensions: Place, values: Array, dtype: Any = np.float32) -> Any:
        function = devito.Function(
            name=name, dimensions=dimensions, shape=values.shape, dtype=dtype, space_order=0
        )
        function.data[:] = values
        return function

    def second(self, place: Place, along: Sequence[int]) -> Any:
        weights = second_difference(self.order)
        ring = sum(
            w * sum(self.p[(self.t, *moved(place, a, place[a] + k))] for a in along for k in (j, -j))
            for j, w in enumerate(weights, 1)
        )
        return ring - 2 * len(along) * sum(weights) * self.p[(self.t, *place)]

    def ghosts(self, axis: int) -> Iterator[Any]:
        """The cells behind walls and periodic sides."""
        n = self.grid.shape[axis]
        for j in range(self.radius):
            for side, ghost, mirror in zip(self.sides[axis], (-1 - j, n + j), (j, n - 1 - j), strict=True):
                if side != "open":
                    indices = ghost, ghost % n if side == "periodic" else mirror
                    yield devito.Eq(*(self.p[(self.t, *moved(self.everywhere, axis, i))] for i in indices))

    def step(self, factor: Any) -> list[Any]:
        axes = range(self.grid.dim)
        after, now, before = (self.p[(self.t + k, *self.everywhere)] for k in (1, 0, -1))
        update = devito.Eq(after, 2 * now - before + factor * self.second(self.everywhere, axes))
        return [*(ghost for axis in axes for ghost in self.ghosts(axis)), update]

    def compiled(self, equations: list[Any]) -> Callable[[int, int], None]:
        """Takes a count of steps from a first one. `apply` would check its arguments for milliseconds."""
        operator = devito.Operator(equations)
        names = [parameter.name for parameter in operator.parameters]
        arguments = operator.arguments(time_m=0, time_M=self.steps - 1)

        def advance(first: int, count: int) -> None:
            arguments.update(time_m=first, time_M=first + count - 1)
            operator.cfunction(*(arguments[name] for name in names))

        def seconds_with(block: tuple[int, int]) -> float:
            arguments.update({name: block[name[0] == "y"] for name in names if name.endswith("_blk0_size")})
            began = time.perf_counter()
            advance(0, 2)
            return time.perf_counter() - began

        advance(0, 1)
        if self.grid.dim == 3:
            seconds_with(min(BLOCKS, key=seconds_with))
        return advance


class Layer:
    """A CPML whose equations run only in its own strips.

    For each axis it adds (c dt / h)^2 (D1 psi + zeta), where psi is the memory of the staggered difference
    D1 p, and zeta that of D2 p + D1 psi.
    """

    def __init__(self, domain: Domain, work: Work | SolidWork):
        self.domain, self.work = domain, work
        self.tables: list[tuple[Array, Array, Array]] = []  # depth, and what a memory keeps and gains

    def strips(self, axis: int, reach: int) -> Iterator[Place]:
        """The layer's cells at each end of an axis, and `reach` more. It has one more face than cells."""
        x, kinds = self.domain.everywhere[axis], (devito.SubDimension.left, devito.SubDimension.right)
        for cells, kind, end in zip(self.work.pads[axis], kinds, "lr", strict=True):
            if cells:
                yield moved(self.domain.everywhere, axis, kind(f"{x.name}{end}{reach}", x, cells + reach))

    def difference(self, field: Any, t: Any, place: Place, axis: int, onto_faces: bool) -> Any:
        """Face i lies between cells i - 1 and i."""
        x = place[axis] + (0 if onto_faces else 1)
        return sum(
            w * (field[(t, *moved(place, axis, x + j))] - field[(t, *moved(place, axis, x - 1 - j))])
            for j, w in enumerate(STAGGERED[self.work.order])
        )

    def memory(self, name: str, axis: int, on_faces: bool) -> tuple[Any, Callable[[Place, Any], Any]]:
        """Also the equation that updates it, for a place and a difference there."""
        domain, (low, high), n = self.domain, self.work.pads[axis], self.domain.grid.shape[axis]
        at = np.arange(n) - 0.5 * on_faces
        depth = np.maximum((low - at) * bool(low), (at - (n - 1 - high)) * bool(high)) / self.work.layer
        memory, x = domain.field(name), domain.everywhere[axis]
        kept, gained = (domain.table(f"{name}_{part}", (x,), 0 * at) for part in ("kept", "gained"))
        self.tables.append((np.clip(depth, 0, 1), np.asarray(kept.data), np.asarray(gained.data)))

        def update(place: Place, difference: Any) -> Any:
            value = kept[place[axis]] * memory[(domain.t, *place)] + gained[place[axis]] * difference
            return devito.Eq(memory[(domain.t + 1, *place)], value)

        return memory, update

    def equations(self, axis: int, factor: Callable[[Place], Any]) -> Iterator[Any]:
        p, t = self.domain.p, self.domain.t
        (psi, update_psi), (zeta, update_zeta) = (
            self.memory(f"{name}{axis}", axis, name == "psi") for name in ("psi", "zeta")
        )
        for strip, wider in zip(self.strips(axis, 1), self.strips(axis, self.domain.radius), strict=True):
            of_psi, at = self.difference(psi, t + 1, wider, axis, onto_faces=False), (t + 1, *wider)
            yield update_psi(strip, self.difference(p, t, strip, axis, onto_faces=True))
            yield update_zeta(wider, self.domain.second(wider, [axis]) + of_psi)
            yield devito.Eq(p[at], p[at] + factor(wider) * (of_psi + zeta[at]))

    def set_profile(self, reflection: float, power: int) -> None:
        work = self.work
        for depth, kept, gained in self.tables:
            sigma = -(power + 1) * work.speed.max() * np.log(reflection) / (2 * work.layer * work.spacing)
            sigma *= depth**power
            decay = sigma + np.pi * work.layer_frequency * (1 - depth)
            kept[:], gained[:] = np.exp(-decay * work.dt), sigma / decay * np.expm1(-decay * work.dt)

    def tune(self, solve: Callable[[], Array]) -> None:
        def error_with(profile: tuple[float, int]) -> float:
            self.set_profile(*profile)
            return self.work.error(solve())

        if self.tables:
            self.set_profile(*min(PROFILES, key=error_with))
