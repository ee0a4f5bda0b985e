"""Devito on Virieux's staggered velocities and stresses, with a CPML that runs only in its own strips.

Each field has one buffer. The rows round the receivers are copied at each step, and interpolated untimed.
"""

from collections.abc import Iterator
from typing import Any

import devito
import numpy as np

from .devito_common import Domain
from .devito_scalar import Layer
from .solid import SolidWork
from .work import Array, Solver

TAPS = 8
PROFILE = 1e-5, 2  # of the layer: the best of devito_scalar's


def weights(places: Array, cells: int) -> Array:
    """Lagrange's, as [place, cell]."""
    table = np.zeros((len(places), cells))
    for row, place in zip(table, places, strict=True):
        nodes = int(np.floor(place)) + 1 - TAPS // 2 + np.arange(TAPS)
        for node in nodes:
            row[node] = np.prod([(place - other) / (node - other) for other in nodes if other != node])
    return table


def coefficients(work: SolidWork, sample: int) -> dict[str, Array]:
    """Times dt / h. Face i lies before cell i."""
    c, s, rho = (np.pad(a[sample], work.pads, "edge") for a in (work.speed, work.shear_speed, work.density))

    def on_faces(values: Array, axis: int) -> Array:
        return np.asarray((values + np.roll(values, 1, axis)) / 2)

    tables = {"lam": rho * (c**2 - 2 * s**2), "stiff": rho * c**2}
    tables |= {"mu": 1 / on_faces(on_faces(1 / (rho * s**2), 0), 1)}
    tables |= {f"light{axis}": 1 / on_faces(rho, axis) for axis in (0, 1)}
    return {name: values * work.dt / work.spacing for name, values in tables.items()}


def solvers(work: SolidWork, device: str, batch: int) -> Iterator[Solver]:
    media = [coefficients(work, sample) for sample in range(len(work.speed))]
    shape = media[0]["mu"].shape
    domain = Domain(shape, work.order, [["open"] * 2] * 2, work.steps)
    layer, t, (x, y), step = Layer(domain, work), domain.t, domain.everywhere, domain.grid.time_dim
    table = {name: domain.table(name, (x, y), values) for name, values in media[0].items()}
    vx, vy, xx, yy, xy = (domain.field(name) for name in ("vx", "vy", "xx", "yy", "xy"))
    # Each difference: its field, axis, whether it lands on faces, and what it changes by which coefficient.
    stresses = [(vx, 0, False, {xx: "stiff", yy: "lam"}), (vy, 1, False, {xx: "lam", yy: "stiff"})]
    stresses += [(vx, 1, True, {xy: "mu"}), (vy, 0, True, {xy: "mu"})]
    velocities = [(xx, 0, True, {vx: "light0"}), (xy, 1, False, {vx: "light0"})]
    velocities += [(xy, 0, False, {vy: "light1"}), (yy, 1, True, {vy: "light1"})]

    def half_step(differences: list[Any]) -> Iterator[Any]:
        changes: dict[Any, Any] = {}
        for field, axis, on_faces, targets in differences:
            slope = layer.difference(field, t, (x, y), axis, on_faces)
            for target, name in targets.items():
                changes[target] = changes.get(target, 0) + table[name] * slope
        yield from (devito.Eq(field[t + 1, x, y], field[t, x, y] + by) for field, by in changes.items())
        for field, axis, on_faces, targets in differences:
            memory, update = layer.memory(f"{field.name}_{axis}", axis, on_faces)
            for strip in layer.strips(axis, 1):
                yield update(strip, layer.difference(field, t, strip, axis, on_faces))
                for target, name in targets.items():
                    at = (t + 1, *strip)
                    yield devito.Eq(target[at], target[at] + table[name][strip] * memory[at])

    first = int(work.layer + work.receivers[0, 0]) + 1 - TAPS // 2
    row, probes = devito.Dimension("row"), []
    signal = domain.table("signal", (step,), work.signal)
    pushes = [domain.table(f"push{a}", (row, y), np.zeros((TAPS + 1, shape[1]))) for a in (0, 1)]
    heard = [
        domain.table(f"heard{a}", (step, row, y), np.zeros((work.steps, TAPS + 1, shape[1]))) for a in (0, 1)
    ]
    for v, push, rows in zip((vx, vy), pushes, heard, strict=True):
        at = (t + 1, first + row, y)
        probes += [
            devito.Eq(v[at], v[at] + signal * push, implicit_dims=(step, row, y)),
            devito.Eq(rows, v[at]),
        ]
    advance = domain.compiled([*half_step(velocities), *probes, *half_step(stresses)])
    layer.set_profile(*PROFILE)

    def spread(places: Array, component: int) -> Array:
        """[place, row, y]"""
        across, along = (weights(places[:, a] + work.layer + (a == component) / 2, shape[a]) for a in (0, 1))
        return across[:, first : first + TAPS + 1, None] * along[:, None]

    sent = [spread(work.shots, a) * work.force[a] * work.spacing for a in (0, 1)]
    kept = np.zeros((*work.answer.shape[:3], 2, TAPS + 1, shape[1]), np.float32)

    def solve() -> Array:
        for medium, of_sample in zip(media, kept, strict=True):
            for name, values in medium.items():
                table[name].data[:] = values
            for shot, of_shot in enumerate(of_sample):
                domain.clear()
                for a in (0, 1):
                    pushes[a].data[:] = sent[a][shot] * medium[f"light{a}"][first : first + TAPS + 1]
                advance(0, work.steps)
                for a in (0, 1):
                    of_shot[1:, a] = np.asarray(heard[a].data)[work.every - 1 : -1 : work.every]
        return kept

    def traces(rows: Array) -> Array:
        parts = [
            np.tensordot(rows[..., a, :, :], spread(work.receivers, a), ([-2, -1], [1, 2])) for a in (0, 1)
        ]
        return np.stack(parts, -1)

    yield Solver(solve, traces, warm=True)
