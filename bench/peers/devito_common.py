"""Devito's fastest form, on one field with two buffers, and its generated C called directly.

p[n + 1] = 2 p[n] - p[n - 1] + (c dt / h)^2 sum over axes of D2 p
"""

import time
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import devito
import numpy as np

from ..native import cores
from .work import Array, second_difference

Place = tuple[Any, ...]  # an index for each axis
BLOCKS = [(8, 8), (16, 16), (32, 32), (64, 8)]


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
        field = devito.TimeFunction(
            name=name,
            grid=self.grid,
            space_order=self.radius,
            time_order=buffers,
            save=devito.Buffer(buffers),
        )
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
