"""Devito."""

from collections.abc import Callable, Iterator
from typing import Any

import devito
import numpy as np

from .devito_domain import Domain, Layer, Place
from .solid import SolidWork
from .work import Array, Form, LabelWork, Work

TAPS = 8
ELASTIC_PROFILE = 1e-5, 2  # of the layer: the best of those that it tries for sound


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


def scalar(work: Work, device: str, batch: int) -> Iterator[Form]:
    """The task's own scheme, one sample at a time."""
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
    yield Form(solve, np.asarray, warm=True)


def labels(work: LabelWork, device: str, batch: int) -> Iterator[Form]:
    """With the Bessel sum. Only the last steps have a weight, so they alone also add to it."""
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

    yield Form(solve, np.asarray, warm=True)


def lagrange(places: Array, cells: int) -> Array:
    """Weights of interpolation, as [place, cell]."""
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


def elastic(work: SolidWork, device: str, batch: int) -> Iterator[Form]:
    """Virieux's staggered velocities and stresses, with one buffer each.

    The rows round the receivers are copied at each step, and interpolated untimed.
    """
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
    layer.set_profile(*ELASTIC_PROFILE)

    def spread(places: Array, component: int) -> Array:
        """[place, row, y]"""
        across, along = (lagrange(places[:, a] + work.layer + (a == component) / 2, shape[a]) for a in (0, 1))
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

    yield Form(solve, traces, warm=True)
