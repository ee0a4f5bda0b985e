"""Devito's generated C with OpenMP, between walls. It solves one sample at a time."""

from collections.abc import Iterator
from typing import Any

import devito
import numpy as np

from .work import Solver, Work


def coefficient(name: str, grid: Any, values: Any) -> Any:
    if isinstance(values, float):
        return values
    function = devito.Function(name=name, grid=grid, space_order=0)
    function.data[:] = values
    return function


def solvers(work: Work, device: str, batch: int) -> Iterator[Solver]:
    devito.configuration["language"], devito.configuration["log-level"] = "openmp", "ERROR"
    grid = devito.Grid(shape=work.pressure.shape, dtype=np.float32)
    axes = grid.dimensions

    def field(name: str) -> Any:
        """One buffer, updated in place, which halves the memory traffic."""
        return devito.TimeFunction(name=name, grid=grid, space_order=1, save=devito.Buffer(1))

    p, v = field("p"), [field(f"v{x.name}") for x in axes]
    updates = []
    for x, u, values in zip(axes, v, work.kicks(), strict=True):
        kick = coefficient(f"kick{x.name}", grid, values)
        updates.append(devito.Eq(u.forward, u - kick * (p - p.subs(x, x - 1))))
    if work.uniform:  # the first face is a wall, and the last lies in the halo, which stays zero
        updates += [devito.Eq(u.forward.subs(x, 0), 0) for x, u in zip(axes, v, strict=True)]
    divergence = sum(u.forward.subs(x, x + 1) - u.forward for x, u in zip(axes, v, strict=True))
    updates.append(devito.Eq(p.forward, p - coefficient("drift", grid, work.drift()) * divergence))
    operator = devito.Operator(updates)

    def solve(steps: int = work.steps) -> Any:
        p.data[0] = work.pressure
        for u in v:
            u.data[0] = 0
        operator.apply(time_m=0, time_M=steps - 1)
        return p.data[0]

    solve(1)
    yield Solver(solve, np.asarray, warm=True)
