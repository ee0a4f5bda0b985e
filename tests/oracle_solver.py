"""The equations of the manual, solved with float64 NumPy for oracle.py.

A named scheme is modelled as it is documented. The true solution comes from Fourier's series where there is
one, and otherwise from spectral elements, a method that the product does not have.

It shares no code with the product, which is the point: keep it that way.
"""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.polynomial import legendre
from oracle_grid import MIRRORS, Array, Banded, Line, Problem, Unchecked, along, lagrange, transformed, unfold
from oracle_jumps import Axis, within_cells

STAGGERED = {
    2: [1.0],
    4: [9 / 8, -1 / 24],
    6: [75 / 64, -25 / 384, 3 / 640],
    8: [1225 / 1024, -245 / 3072, 49 / 5120, -5 / 7168],
}
COLLOCATED = {
    2: [-2, 1],
    4: [-5 / 2, 4 / 3, -1 / 12],
    6: [-49 / 18, 3 / 2, -3 / 20, 1 / 90],
    8: [-205 / 72, 8 / 5, -1 / 5, 8 / 315, -1 / 560],
}
Frame = dict[str, Array]


@dataclass
class Material:
    values: Array  # on the stored grid
    kind: str = "uniform"  # or "smooth" or "sharp"
    range: tuple[float, float] = (0, np.inf)
    fluid: Any = True  # of the density: which cells are not solid
    boundary: str = "wall"  # of those that are


@dataclass
class Run:
    """One simulation. Solving it fills in `traces`, and with emitters `peak`, its frames' largest norm."""

    start: Array
    motion: list[Array] = field(default_factory=list)  # the start's velocity
    emitters: list[dict[str, Any]] = field(default_factory=list)
    receivers: Any = ()
    every: int = 1
    traces: list[list[float]] = field(default_factory=list)
    peak: float = 0


def wavelet_at(wavelet: dict[str, Any], time: float) -> float:
    if wavelet["type"] == "file":
        raise Unchecked("a wavelet from a file")
    periods = wavelet["frequency"] * (time - wavelet["delay"])
    if wavelet["type"] == "ricker":
        return float((1 - 2 * (np.pi * periods) ** 2) * np.exp(-((np.pi * periods) ** 2)))
    window = np.sin(np.pi * np.clip(periods / wavelet["cycles"], 0, 1)) ** 2
    return float(np.sin(2 * np.pi * periods) * window)


def replaced(items: list[Any], index: int, item: Any) -> list[Any]:
    return [item if n == index else other for n, other in enumerate(items)]


# ---- Fourier's series


def fourier(problem: Problem, start: Array) -> tuple[list[Array], Array, Callable[[Array], Array]]:
    """The wavenumbers, the spectrum, and the way back."""
    spectrum = np.fft.fftn(unfold(start, problem))
    lines = [2 * np.pi * np.fft.fftfreq(n, problem.h) for n in spectrum.shape]
    domain = tuple(slice(n) for n in start.shape)
    return np.meshgrid(*lines, indexing="ij", sparse=True), spectrum, lambda s: np.fft.ifftn(s).real[domain]


def exact_waves(problem: Problem, run: Run, speed: float, density: float) -> Iterator[Frame]:
    k, p, back = fourier(problem, run.start)
    omega = speed * np.sqrt(sum(q**2 for q in k))
    # The points miss the slope of a wave of two cells.
    slopes = [1j * q * (np.abs(q) * problem.h < np.pi - 1e-9) for q in k]
    divergence = sum(
        slopes[a] * np.fft.fftn(unfold(v, problem, velocity_axis=a)) for a, v in enumerate(run.motion)
    )
    rate = -density * speed**2 * divergence
    for t in problem.times()[1:]:
        swing, rise = t * np.sinc(omega * t / np.pi), (t * np.sinc(omega * t / (2 * np.pi))) ** 2 / 2
        frame = {"pressure": back(p * np.cos(omega * t) + rate * swing)}
        for a, slope in enumerate(slopes):
            change = back(-slope * (p * swing + rate * rise) / density)
            frame[f"velocity_{'xyz'[a]}"] = change + (run.motion[a] if run.motion else 0)
        yield frame


def exact_advection(problem: Problem, start: Array, velocity: list[float]) -> Iterator[Frame]:
    k, spectrum, back = fourier(problem, start)
    for t in problem.times()[1:]:
        moved = spectrum
        for q, u in zip(k, velocity, strict=True):
            turn = np.exp(-1j * q * u * t)
            moved = moved * np.where(np.abs(q) * problem.h < np.pi - 1e-9, turn, turn.real)
        yield {"concentration": back(moved)}


def exact_heat(problem: Problem, start: Array, diffusivity: float) -> Iterator[Frame]:
    """For a start that is zero on its fixed sides."""
    k, spectrum, back = fourier(problem, start)
    for t in problem.times()[1:]:
        yield {"temperature": back(spectrum * np.exp(-diffusivity * t * sum(q**2 for q in k)))}


# ---- Waves on a grid


class Space:
    """The acoustic equation as p'' = modulus (div(buoyancy grad p) + sources), with lengths in stored cells.

    Each list has an item for each axis. Pressure lies at `nodes`, and its gradient at `between`.
    """

    nodes: list[Array]
    between: list[Array]
    volumes: list[Array]  # of the nodes
    gradient: list[Array]
    divergence: list[Array]
    second: list[Array] | None = None  # stands for the two where the density is uniform
    fluid: Any = True
    modulus: Array
    buoyancy: list[Array]

    def reader(self, axis: int, places: Array) -> Array:
        raise NotImplementedError

    def velocity(self, axis: int, potential: Array, motion: list[Array]) -> Array:
        """At the stored points: the start's, less the buoyancy times the potential's gradient."""
        raise NotImplementedError

    def __init__(self, problem: Problem) -> None:
        self.problem, self.axes = problem, range(len(problem.shape))
        self.stored = [problem.line(a) for a in self.axes]

    @functools.cached_property
    def onto_nodes(self) -> list[Array]:
        return [line.start(nodes) for line, nodes in zip(self.stored, self.nodes, strict=True)]

    @functools.cached_property
    def onto_stored(self) -> list[Array]:
        return [self.reader(a, line.places()) for a, line in enumerate(self.stored)]

    def start(self, values: Array) -> Array:
        return transformed(self.onto_nodes, values)

    def motion_between(self, axis: int, motion: list[Array]) -> Array:
        onto_between = self.stored[axis].opposite().start(self.between[axis])
        return transformed(replaced(self.onto_nodes, axis, onto_between), motion[axis])

    def operator(self) -> Callable[[Array], Array]:
        """From p to p'', without sources."""
        factor = self.modulus / self.problem.h**2 * (self.buoyancy[0].flat[0] if self.second else 1)
        outer = [Banded(matrix, a) for a, matrix in enumerate(self.second or self.divergence)]
        inner = [Banded(matrix, a) for a, matrix in enumerate(self.gradient)]

        def term(a: int, p: Array) -> Array:
            return outer[a](p if self.second else np.multiply(flux := inner[a](p), self.buoyancy[a], flux))

        def accelerate(p: Array) -> Array:
            total = term(0, p)
            for a in self.axes[1:]:
                total += term(a, p)
            return np.multiply(total, factor, total)

        return accelerate

    def point(self, position: Any) -> tuple[Any, Array, Array]:
        """The nodes round it, their weights in its value, and their volumes."""
        rows = [self.reader(a, np.array([position[a] / self.problem.h]))[0] for a in self.axes]
        used = [np.flatnonzero(row) for row in rows]
        weights, volumes = (
            functools.reduce(np.multiply.outer, [x[u] for x, u in zip(lines, used, strict=True)])
            for lines in (rows, self.volumes)
        )
        return np.ix_(*used), weights, volumes * self.problem.h ** len(rows)


def margin_of(problem: Problem, speed: Material) -> int:
    """Nothing comes back from so many cells beyond an open side."""
    return int(0.55 * speed.values.max() * problem.dt * problem.steps / problem.h) + 6


class Differences(Space):
    """A named scheme's. `in_flux_form` is for a uniform density; any other always has that form."""

    def __init__(self, problem: Problem, speed: Material, density: Material, in_flux_form: bool) -> None:
        super().__init__(problem)
        refine, order = problem.refine, problem.order
        self.lines = [problem.line(a, refine, margin_of(problem, speed) + 10) for a in self.axes]
        self.nodes = [line.places() for line in self.lines]
        self.between = [line.faces().places() for line in self.lines]
        self.volumes = [np.full(line.count, line.step) for line in self.lines]
        slope = refine * np.r_[-np.flip(STAGGERED[order]), STAGGERED[order]]
        self.gradient = [line.stencil(line.faces().places(), slope) for line in self.lines]
        self.divergence = [line.faces().stencil(line.places(), slope) for line in self.lines]
        if density.kind == "uniform" and not in_flux_form:
            bend = refine**2 * np.r_[np.flip(COLLOCATED[order][1:]), COLLOCATED[order]]
            self.second = [line.stencil(line.places(), bend) for line in self.lines]
        rho = self.sampled(density, 1)
        self.fluid = density.fluid
        fluid = self.sampled(Material(np.ones(problem.shape) * self.fluid, "sharp"), 1)
        rho *= fluid
        self.modulus = rho * self.sampled(speed, -2) ** 2
        self.buoyancy = []
        for a, line in enumerate(self.lines):
            mean, wide = (along(line.even().polynomial(self.between[a], n), a, rho) for n in (2, order))
            if problem.scheme == "chebyshev" and density.kind == "smooth":
                mean = np.maximum(wide, np.maximum(0.95 * mean, density.range[0]))
            wet = along(line.even().polynomial(self.between[a], 2), a, fluid)
            is_open = wet > (0.75 if density.boundary == "wall" else 0.25)
            self.buoyancy.append(is_open / np.where(is_open, mean, 1))

    def sampled(self, material: Material, power: int) -> Array:
        """A node takes the mean of a power of a sharp material over its cell, which lies in two at most."""
        pairs = zip(self.stored, self.nodes, strict=True)
        if material.kind == "smooth":
            return np.clip(transformed([s.smooth(x) for s, x in pairs], material.values), *material.range)
        quarter = 0.25 / self.problem.refine
        means = [(s.sharp(x - quarter) + s.sharp(x + quarter)) / 2 for s, x in pairs]
        return transformed(means, material.values**power) ** (1 / power)

    def reader(self, axis: int, places: Array) -> Array:
        return self.lines[axis].polynomial(places)

    def velocity(self, axis: int, potential: Array, motion: list[Array]) -> Array:
        values = -self.buoyancy[axis] * along(self.gradient[axis], axis, potential)
        values += self.motion_between(axis, motion) if motion else 0
        line, places = self.lines[axis], self.stored[axis].places()
        if self.problem.scheme == "chebyshev":
            matrix = line.faces().polynomial(places)
        else:
            matrix = line.opposite().polynomial(places) @ line.faces().polynomial(line.places(), 2)
        return transformed(replaced(self.onto_stored, axis, matrix), values)


class Elements(Space):
    """Each stored cell is a spectral element, so a jump in the medium lies exactly between two."""

    def __init__(self, problem: Problem, speed: Material, density: Material, degree: int) -> None:
        super().__init__(problem)
        self.degree, self.density, self.fluid = degree, density, density.fluid
        self.lines = [problem.line(a, 1, margin_of(problem, speed)) for a in self.axes]
        top = legendre.Legendre.basis(degree)
        self.lobatto = np.r_[-1, top.deriv().roots(), 1] / 2  # from the cell's centre
        lumps = 1 / (degree * (degree + 1) * top(2 * self.lobatto) ** 2)
        gauss, weights = (x / 2 for x in legendre.leggauss(degree))
        slopes = self.slopes(gauss)
        stiffness = slopes.T @ (weights[:, None] * slopes) / np.sqrt(np.outer(lumps, lumps))
        jump = max(np.exp(np.abs(np.diff(np.log(density.values), axis=a)).max()) for a in self.axes)
        bound = len(self.axes) * np.linalg.eigvalsh(stiffness)[-1] * (jump if density.kind == "smooth" else 1)
        self.highest_frequency = 1.05 * np.sqrt(bound) * speed.values.max() / problem.h

        self.nodes, self.between, self.volumes, self.gradient, self.divergence = [], [], [], [], []
        self.shares = []  # of each stored cell in each node
        for stored, line in zip(self.stored, self.lines, strict=True):
            centres, cells = line.places(), np.arange(line.count)
            lumped = self.assembled(line, cells, lumps)
            volumes = lumped.sum(0)
            gradient = self.assembled(line, cells.repeat(degree), np.tile(slopes, (line.count, 1)))
            divergence = -gradient.T * np.tile(weights, line.count) / volumes[:, None]
            for end, sign in zip((0, -1), line.signs, strict=False):
                divergence[end] *= sign > 0  # the pressure on a free side stays zero
            nodes = np.r_[np.add.outer(centres, self.lobatto[:-1]).ravel(), centres[-1] + 0.5]
            self.nodes.append(nodes[: len(volumes)])
            self.between.append(np.add.outer(centres, gauss).ravel())
            self.volumes.append(volumes)
            self.gradient.append(gradient)
            self.divergence.append(divergence)
            self.shares.append((lumped / volumes).T @ stored.sharp(centres))
        if density.kind == "uniform":
            self.second = [d @ g for d, g in zip(self.divergence, self.gradient, strict=True)]
        mass = self.weighed([(density, -1), (speed, -2)])
        self.moves = mass > 0
        if density.boundary == "free":
            self.moves &= transformed(self.shares, 1.0 - density.fluid) == 0
        self.modulus = self.moves / np.where(self.moves, mass, 1)
        self.buoyancy = [self.weighed([(density, -1)], a) for a in self.axes]

    def start(self, values: Array) -> Array:
        """Beside jumps each element has its own values, of which a node takes the mean over the fluid."""
        if self.density.kind != "sharp":
            return super().start(values)
        holders = [s.sharp(line.places()) for s, line in zip(self.stored, self.lines, strict=True)]
        inside = [
            (line.places() >= 0) & (line.places() < s.count)
            for s, line in zip(self.stored, self.lines, strict=True)
        ]
        values = transformed([h * i[:, None] for h, i in zip(holders, inside, strict=True)], values)
        density = transformed(holders, self.density.values * self.density.fluid)
        joins = []
        for a, line in enumerate(self.lines):
            values = within_cells(
                Axis(line, a, density, MIRRORS[self.density.boundary]), values, self.lobatto
            )
            density, count = density.repeat(self.degree + 1, a), self.degree + 1
            joins.append(
                self.assembled(
                    line, np.arange(line.count).repeat(count), np.tile(np.eye(count), (line.count, 1))
                ).T
            )
        return (
            self.moves * transformed(joins, values) / np.maximum(transformed(joins, 1.0 * (density > 0)), 1)
        )

    def slopes(self, offsets: Array) -> Array:
        """[offset, node]: of the element's polynomials."""
        powers = np.arange(self.degree + 1)
        derivatives = powers * offsets[:, None] ** np.maximum(powers - 1, 0)
        return derivatives @ np.linalg.inv(self.lobatto[:, None] ** powers)

    def assembled(self, line: Line, cells: Array, weights: Array) -> Array:
        nodes = Line(line.count * self.degree + bool(line.signs), 0, 1, line.signs)
        return nodes.matrix(cells[:, None] * self.degree + np.arange(self.degree + 1), weights)

    def weighed(self, factors: list[tuple[Material, int]], between: int = -1) -> Array:
        """A product of powers of materials: at the nodes, but along one axis between them."""
        places = [self.between[a] if a == between else self.nodes[a] for a in self.axes]
        shares = [self.stored[a].sharp(places[a]) if a == between else self.shares[a] for a in self.axes]
        smooth = [line.smooth(x) for line, x in zip(self.stored, places, strict=True)]
        cells, product = np.ones(self.problem.shape) * self.density.fluid, np.ones(())
        for material, power in factors:
            if material.kind == "smooth":
                product = product * np.clip(transformed(smooth, material.values), *material.range) ** power
            else:
                cells = cells * material.values**power
        return product * transformed(shares, cells)

    def reader(self, axis: int, places: Array) -> Array:
        line = self.lines[axis]
        cells = np.floor(places - line.first + 0.5).astype(int)
        cells = np.clip(cells, 0, line.count - 1) if line.signs else cells
        matrix = self.assembled(line, cells, lagrange(self.lobatto, places - line.first - cells))
        for end, sign in zip((0, -1), line.signs, strict=False):
            matrix[:, end] *= sign > 0
        return matrix

    def velocity(self, axis: int, potential: Array, motion: list[Array]) -> Array:
        cells = np.rint(self.stored[axis].places() - self.lines[axis].first).astype(int)
        slope = self.assembled(self.lines[axis], cells, self.slopes(np.zeros(1)))
        change = -transformed(replaced(self.onto_stored, axis, slope), potential) / self.density.values
        return change + (motion[axis] if motion else 0)


def leap(space: Space, run: Run, stride: int, substeps: int) -> Iterator[tuple[Array, Array]]:
    """The pressure and its integral after each `stride` configured steps, which take `substeps` leaps.

    Verlet and leapfrog keep their errors. Other leaps are of fourth order, by Lax and Wendroff's correction.
    """
    problem, accelerate = space.problem, space.operator()
    dt, is_plain = problem.dt * stride / substeps, problem.scheme in ("verlet", "leapfrog")
    sources = [(e, *space.point(e["position"])) for e in run.emitters]

    def driven(total: Array, times: dict[float, float]) -> Array:
        for emitter, nodes, weights, volumes in sources:
            sound = sum(weight * wavelet_at(emitter["wavelet"], t) for t, weight in times.items())
            total[nodes] += emitter["amplitude"] * sound * space.modulus[nodes] * weights / volumes
        return total

    def kick(p: Array, t: float) -> Array:
        """p(t + dt) - 2 p(t) + p(t - dt)"""
        bend = driven(accelerate(p), {t: 1})
        bend *= dt**2
        if not is_plain:
            more = driven(accelerate(bend), {t - dt: 1, t: -2, t + dt: 1})
            bend += np.multiply(more, dt**2 / 12, more)
        return bend

    p = space.start(run.start)
    p, rate = np.ascontiguousarray(p), np.zeros(p.shape)
    for a in range(len(run.motion)):
        rate -= space.modulus * along(space.divergence[a], a, space.motion_between(a, run.motion)) / problem.h
    bend = kick(p, 0)
    change = dt * rate + (0 if is_plain else dt**3 / 6 * accelerate(rate))  # over the leap before
    if problem.scheme != "leapfrog":
        change -= dt**2 / 2 * accelerate(p) if is_plain else bend / 2
    total = p / 2 if problem.scheme != "leapfrog" else p.copy()
    yield p, 0 * p
    for step in range(1, problem.steps // stride * substeps + 1):
        change += bend
        p += change
        total += p
        bend = kick(p, step * dt)
        if step % substeps == 0:
            correction = 0 if is_plain else (change + bend / 2 - dt * rate) / 12  # Euler and Maclaurin's
            yield p, dt * (total - p / 2 - correction)


def waves(space: Space, run: Run) -> Iterator[Frame]:
    """Frames 1, 2, ..."""
    problem = space.problem
    between_frames = problem.steps // (problem.frames - 1)
    stride = 1 if run.emitters or len(run.receivers) else between_frames
    if isinstance(space, Elements):
        substeps = int(space.highest_frequency * problem.dt * stride / 3.4) + 1
    else:
        parts = 1 if problem.scheme != "chebyshev" else 256 if problem.tolerance < 1e-7 else 24
        substeps = stride * problem.refine * parts
    receivers = [space.point(position) for position in run.receivers]
    for n, (p, integral) in enumerate(leap(space, run, stride, substeps)):
        if n * stride % run.every == 0:
            run.traces.append([float(np.vdot(weights, p[nodes])) for nodes, weights, _ in receivers])
        if run.emitters and n % 4 == 0:
            run.peak = max(run.peak, float(np.linalg.norm(transformed(space.onto_stored, p))))
        if n and n * stride % between_frames == 0:
            frame = {"pressure": transformed(space.onto_stored, p)}
            for a in space.axes:
                frame[f"velocity_{'xyz'[a]}"] = space.velocity(a, integral / problem.h, run.motion)
            yield {name: values * space.fluid for name, values in frame.items()}


# ---- The named schemes of advection and heat


def stepped(
    problem: Problem, start: Array, substeps: int, rule: Callable[[Array], Iterator[Array]]
) -> Iterator[Array]:
    """`rule` gives each step from a start on the finer grid."""
    stored, fine = ([problem.line(a, r).even() for a in range(start.ndim)] for r in (1, problem.refine))
    steps = rule(transformed([s.start(f.places()) for s, f in zip(stored, fine, strict=True)], start))
    back = [f.polynomial(s.places()) for s, f in zip(stored, fine, strict=True)]
    for _ in range(problem.frames - 1):
        for _ in range(problem.steps // (problem.frames - 1) * substeps):
            values = next(steps)
        yield transformed(back, values)


def advection(problem: Problem, start: Array, velocity: list[float]) -> Iterator[Frame]:
    def rule(f: Array) -> Iterator[Array]:
        older, share = f, 0.5
        while True:
            change = sum(u * (np.roll(f, -1, a) - np.roll(f, 1, a)) for a, u in enumerate(velocity))
            older, f, share = f, older - share * problem.dt / problem.h * change, 1
            yield f

    return ({"concentration": f} for f in stepped(problem, start, problem.refine, rule))


def heat(problem: Problem, start: Array, diffusivity: float) -> Iterator[Frame]:
    def rule(f: Array) -> Iterator[Array]:
        moving = np.ones(f.shape)
        for axis in range(f.ndim):
            for end, side in zip((0, -1), problem.sides[axis], strict=False):
                if side == "fixed":
                    np.moveaxis(moving, axis, 0)[end] = 0
        while True:
            laplacian = sum(
                np.take(f, np.arange(n) + d, a, mode="wrap" if problem.periodic(a) else "clip") - f
                for a, n in enumerate(f.shape) for d in (-1, 1)
            )  # fmt: skip
            f = f + moving * diffusivity * problem.dt / problem.h**2 * laplacian
            yield f

    return ({"temperature": f} for f in stepped(problem, start, problem.refine**2, rule))
