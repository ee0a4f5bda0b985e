"""Devito with the Bessel sum, on periodic samples. The change of grid is left out of its time.

Only the last steps have a weight, so they alone run the operator that also adds to the sum.
"""

from collections.abc import Iterator

import devito
import numpy as np

from .devito_common import Domain
from .work import Array, LabelWork, Solver


def solvers(work: LabelWork, device: str, batch: int) -> Iterator[Solver]:
    weights, cells = work.weights, work.pressure.shape[-1]
    domain = Domain((cells, cells), work.order, [["periodic"] * 2] * 2, len(weights))
    factor, total = (domain.table(name, domain.everywhere, 0 * work.speed[0]) for name in ("factor", "total"))
    weight, step = domain.table("weight", (domain.grid.time_dim,), weights), domain.step(factor)
    add = devito.Eq(total, total + weight * domain.p[(domain.t, *domain.everywhere)])
    advance, advance_and_add = domain.compiled(step), domain.compiled([*step, add])
    factors, starts = (a.astype(np.float32) for a in ((work.speed * work.dt * cells) ** 2, work.pressure))
    p, coefficients, sums = (np.asarray(function.data) for function in (domain.p, factor, total))
    first, labels = int(np.flatnonzero(weights)[0]), np.empty_like(starts)

    def solve() -> Array:
        for sample, start in enumerate(starts):
            p[:], coefficients[:], sums[:] = start, factors[sample], 0
            advance(0, 1)
            p[1] = (p[1] + start) / 2  # from rest, the first step is half as long
            advance(1, first - 1)
            advance_and_add(first, len(weights) - first)
            labels[sample] = sums
        return labels

    yield Solver(solve, np.asarray, warm=True)
