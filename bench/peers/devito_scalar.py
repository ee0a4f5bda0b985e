"""Devito on wavegen's named scheme, one sample at a time.

Open sides get a CPML whose equations run only in its own strips. It adds (c dt / h)^2 (D1 psi + zeta) for
each axis, where psi is the memory of the staggered difference D1 p, and zeta that of D2 p + D1 psi.
"""

import itertools
from collections.abc import Callable, Iterator
from typing import Any

import devito
import numpy as np

from .devito_common import Domain, Place, moved
from .solid import SolidWork
from .work import Array, Solver, Work

STAGGERED: dict[int, list[float]] = {
    2: [1],
    4: [9 / 8, -1 / 24],
    6: [75 / 64, -25 / 384, 3 / 640],
    8: [1225 / 1024, -245 / 3072, 49 / 5120, -5 / 7168],
}
# The layer takes the profile that suits the very sample: its nominal reflection, and the power of the depth.
PROFILES = list(itertools.product((1e-2, 1e-3, 1e-4, 1e-5, 1e-7, 1e-10), (2, 3)))


class Layer:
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


def from_start(domain: Domain, work: Work, equations: list[Any]) -> Callable[[], Array]:
    advance, stored = domain.compiled(equations), np.asarray(domain.p.data)[(slice(None), *work.inner)]

    def solve() -> Array:
        if work.is_open:
            domain.clear()
        stored[:] = work.pressure
        advance(0, work.steps)
        return np.asarray(stored[work.steps % 2])

    return solve


def from_shots(domain: Domain, work: Work, equations: list[Any]) -> Callable[[], Array]:
    survey, step, p, t = work.survey, domain.grid.time_dim, domain.p, domain.t
    assert survey
    corner = np.array([low for low, _ in work.pads])

    def cells(name: str, indices: Array) -> tuple[Any, list[Any], Place]:
        point = devito.Dimension(name)
        tables = [
            domain.table(f"{name}{a}", (point,), i, np.int32) for a, i in enumerate((indices + corner).T)
        ]
        return point, tables, tuple(table[point] for table in tables)

    source, position, at_source = cells("source", survey.shots[:1])
    receiver, _, at_receiver = cells("receiver", survey.receivers)
    signal = domain.table("signal", (step,), survey.signal)
    traces = domain.table("traces", (step, receiver), np.zeros(work.answer.shape[1:]))
    record = devito.Eq(traces[step, receiver], p[(t, *at_receiver)], implicit_dims=(step, receiver))
    inject = devito.Inc(p[(t + 1, *at_source)], signal[step], implicit_dims=(step, source))
    advance = domain.compiled([record, *equations, inject])
    amplitudes, recorded, *indices = (np.asarray(f.data) for f in (signal, traces, *position))
    result = np.empty_like(work.answer)

    def solve() -> Array:
        for shot, cell in zip(result, map(tuple, survey.shots), strict=True):
            domain.clear()
            amplitudes[:] = survey.signal * (work.dt * work.speed[cell]) ** 2
            for table, index in zip(indices, cell + corner, strict=True):
                table[0] = index
            advance(0, work.steps)
            shot[:] = recorded
        return result

    return solve


def solvers(work: Work, device: str, batch: int) -> Iterator[Solver]:
    values = (np.pad(work.speed, work.pads, "edge") * work.dt / work.spacing) ** 2
    domain = Domain(values.shape, work.order, work.sides, work.steps)
    table = None if work.uniform else domain.table("factor", domain.everywhere, values)

    def factor(place: Place) -> Any:
        """One that does not vary is folded into the code."""
        return float(values.flat[0]) if table is None else table[place]

    layer, equations = Layer(domain, work), domain.step(factor(domain.everywhere))
    for axis, pads in enumerate(work.pads):
        if any(pads) and work.absorbs:
            equations += layer.equations(axis, factor)
    solve = (from_shots if work.survey else from_start)(domain, work, equations)
    layer.tune(solve)
    yield Solver(solve, np.asarray, warm=True)
